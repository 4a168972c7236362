// The jitweld command line.
#include <cstdio>
#include <jitweld/worker.hpp>
#include <new>

#include "jitweld/detail/source/header_maker.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/report.hpp"
#include "src/common/cache_server.hpp"

namespace cli {
namespace {

exit_status run(const arguments& given) {
  if (given.files.size() > jw::limits::inputs)
    return report_failure(given, jw::detail::too_many("the command line", "inputs"));
  try {
    if (given.what == command::link || given.what == command::compile) {
      const exit_status status = given.what == command::link ? run_link(given) : run_compile(given);
      if (given.options.use_cache) programs::server_of_process().print_warning();
      std::fflush(nullptr);
      jw::detail::header_maker::of_process().wait_until_idle();
      return status;
    }
    if (given.what == command::inspect) return run_inspect(given);
    if (given.what == command::run) return run_program(given);
    if (given.what == command::doctor) return given.files.empty() ? run_doctor(given) : run_doctor_on_file(given);
    return run_cache(given);
  } catch (const std::bad_alloc&) {
    return report_failure(given, {jw::error_kind::limit_exceeded,
                                  "there is not enough memory. Raise the process's limit, or lower --jobs."});
  }
}

// Each print goes unchecked, and the stream remembers a failure.
exit_status check_standard_output(exit_status status) {
  if ((std::fflush(stdout) == 0 && std::ferror(stdout) == 0) || status != exit_status::success) return status;
  return print_error({jw::error_kind::bad_option,
                      "standard output cannot be written. Check that it is open, and that its disk has room."});
}

}  // namespace
}  // namespace cli

int main(int argc, char** argv) {
  jitweld::serve_if_worker(argc, argv);
  const std::variant<cli::arguments, cli::exit_status> parsed = cli::parse({argv + 1, argv + argc});
  const auto* given = std::get_if<cli::arguments>(&parsed);
  const cli::exit_status status = given != nullptr ? cli::run(*given) : std::get<cli::exit_status>(parsed);
  return static_cast<int>(cli::check_standard_output(status));
}
