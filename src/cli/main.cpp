// The jitweld command line.
#include <jitweld/worker.hpp>
#include <new>

#include "src/cli/commands.hpp"
#include "src/cli/report.hpp"

namespace {

int run(int argc, char** argv) {
  const auto given = cli::parse({argv + 1, argv + argc});
  if (!given) {
    cli::print("jitweld: " + given.error().message() + "\nSee jitweld --help.\n", stderr);
    return 2;
  }
  switch (given->what) {
    case cli::command::link:
      return cli::run_link(*given);
    case cli::command::inspect:
      return cli::run_inspect(*given);
    case cli::command::doctor:
      return cli::run_doctor(*given);
    case cli::command::version:
      std::printf("jitweld %d.%d.%d\n", JITWELD_VERSION_MAJOR, JITWELD_VERSION_MINOR, JITWELD_VERSION_PATCH);
      return 0;
    case cli::command::help:
      cli::print(cli::usage());
      return 0;
  }
  return 2;
}

}  // namespace

int main(int argc, char** argv) {
  jitweld::serve_if_worker(argc, argv);
  try {
    return run(argc, argv);
  } catch (const std::bad_alloc&) {
    std::fputs("error[limit-exceeded]: there is not enough memory. Raise the process's limit, or lower --jobs.\n",
               stderr);
    return 1;
  }
}
