// jitweld compile
#include <filesystem>

#include "src/cli/commands.hpp"
#include "src/cli/files.hpp"
#include "src/cli/report.hpp"

namespace cli {

exit_status run_compile(const arguments& asked) {
  arguments given = asked;
  const std::string& file = given.files[0];
  if (given.output.empty() && file != standard_stream)
    given.output =
        std::filesystem::path(file).filename().replace_extension(jw::detail::extension_of(given.emit)).string();
  if (given.output.empty() && !given.json) given.output = standard_stream;
  if (auto distinct = check_outputs(given); !distinct) return report_failure(given, distinct.error());

  const jw::result<jw::linkable_code> code = read_input(given, file);
  if (!code) return report_failure(given, code.error());
  const auto* source = std::get_if<jw::cuda_source>(&*code);
  if (source == nullptr)
    return report_failure(given, {jw::error_kind::bad_input, file + " is not CUDA source. Give it to jitweld link."});
  const jw::result<jw::any_linker> linker = make_linker(given, make_config(given));
  const jw::result<jw::compiled_source> made =
      linker ? linker->compile(*source, given.emit, given.options) : linker.error();
  if (!made) return report_failure(given, made.error());
  print_warnings(made->warnings());
  if (auto written = write_output(given, made->content(), made->headers()); !written)
    return report_failure(given, written.error());
  if (given.json) {
    print(line_of({{"ok", true},
                   {"output", given.output.empty() ? json() : json(given.output)},
                   {"kind", to_string(given.emit)},
                   {"bytes", made->content().size()},
                   {"lowered_names", lowered_json(given, *made)},
                   {"warnings", diagnostics_json(made->warnings())}}));
  }
  return exit_status::success;
}

}  // namespace cli
