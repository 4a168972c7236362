// The subcommands, and the linker that they share.
#pragma once

#include "src/cli/arguments.hpp"

namespace cli {

exit_status run_link(const arguments& given);
exit_status run_compile(const arguments& given);
exit_status run_inspect(const arguments& given);
exit_status run_doctor(const arguments& given);
exit_status run_doctor_on_file(const arguments& given);
// It returns only if it does not become the program.
exit_status run_program(const arguments& given);
exit_status run_cache(const arguments& given);

jw::linker_config make_config(const arguments& given);
jw::result<jw::any_linker> make_linker(const arguments& given, const jw::linker_config& config);
// Makes the primary context current if the route turns out to need one.
jw::result<jw::linked_image> link_in_context(const jw::any_linker& linker, const jw::code_library& inputs,
                                             const jw::link_options& options);

}  // namespace cli
