// The command line's words, parsed.
#pragma once

#include <jitweld/jitweld.hpp>
#include <string>
#include <vector>

namespace cli {

namespace jw = jitweld;

enum class command { link, inspect, doctor, help, version };

struct arguments {
  command what = command::help;
  std::vector<std::string> files;
  jw::link_options options;
  std::string output;
  std::string backend;
  std::vector<std::string> toolkits;
  std::string cache_directory;
  unsigned jobs = 0;
  bool explain = false;
  bool json = false;
};

// An error means wrong usage.
jw::result<arguments> parse(const std::vector<std::string>& words);
std::string usage();

}  // namespace cli
