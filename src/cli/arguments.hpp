// The command line's words, parsed.
#pragma once

#include <cstdint>
#include <jitweld/compiled.hpp>
#include <string>
#include <variant>
#include <vector>

namespace cli {

namespace jw = jitweld;

enum class command { link, compile, inspect, doctor, run, cache_stats, cache_clear, cache_prune };

// As a file, it is standard input or output.
inline constexpr std::string_view standard_stream = "-";

// One --arch. In a fatbin, compute_90 asks for PTX.
struct output_target {
  jw::arch target;
  jw::output_kind kind = jw::output_kind::cubin;

  friend bool operator==(output_target x, output_target y) { return x.target == y.target && x.kind == y.kind; }
};

struct run_flags {
  bool only_mvc = false;
  bool lower_ptx = false;
  bool verbose = false;
  bool print_env = false;
  std::vector<std::string> program;  // with its arguments
};

struct arguments {
  command what = command::link;
  std::vector<std::string> files;
  bool text_is_cuda = false;
  jw::link_options options;
  std::vector<output_target> targets;  // the option target has the first
  jw::code_kind emit = jw::code_kind::cubin;
  std::string output;
  std::string depfile;
  std::string trace;
  std::string backend;
  std::vector<std::string> toolkits;
  std::string cache_directory;
  std::uint64_t max_cache_bytes = jw::cache_options().disk_bytes;
  unsigned jobs = 0;
  bool explain = false;
  bool json = false;
  run_flags run;
};

enum class exit_status : int {
  success = 0,
  failure = 1,
  wrong_usage = 2,
  program_not_runnable = 126,
  program_not_found = 127
};

// A status if there is nothing more to do: the help, the version or the wrong usage has then been printed.
std::variant<arguments, exit_status> parse(const std::vector<std::string>& words);

}  // namespace cli
