// The jitweld command line: a complete program on the public API alone.
#include "examples/cli/commands.hpp"
#include "examples/cli/report.hpp"

int main(int argc, char** argv) {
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
}
