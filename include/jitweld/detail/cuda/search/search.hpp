// Finding one tool: trying its candidates in order, and recording why each other one was passed over.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "jitweld/api/core/result.hpp"
#include "jitweld/detail/cuda/search/roots.hpp"

JITWELD_BEGIN
namespace detail {

// Why a version is not the one wanted; empty if it is. Without a perfect candidate, a tolerable one beats the rest.
struct version_mismatch {
  std::string why;
  bool tolerable = false;
};

// For a tool that feeds `partner`: the same release, or else an older one of its major version.
inline version_mismatch against(const tool_report& partner, cuda_version version) {
  if (!partner.version || version == *partner.version) return {};
  const bool older = version < *partner.version;
  return {cat({"it is ", version, ", and ", to_string(partner.which), " is ", *partner.version}),
          older && major_of(version) == major_of(*partner.version)};
}

// For a tool whose output the driver loads.
inline version_mismatch against_driver(const tool_report& driver, cuda_version version) {
  if (!driver.version || major_of(version) <= major_of(*driver.version)) return {};
  return {cat({"it is ", version, ", and the driver loads only CUDA ", major_of(*driver.version), " and older"})};
}

struct tool_search {
  tool which = tool::driver;
  std::string wanted;  // the file's name, for the message
  std::string remedy;
  std::vector<std::string> candidates;  // paths; a bare name asks the system's loader
  std::vector<std::string> places;

  // A path from the caller. It gets a folder, so that it is never taken for a bare name.
  void only_at(const std::string& path) { places = candidates = {os::is_absolute(path) ? path : "./" + path}; }
};

// An error's message says why the candidate is of no use; an empty one, that there is no such file.
using tool_opener = function_ref<result<found_tool>(const std::string&)>;
using version_judge = function_ref<version_mismatch(cuda_version)>;

inline found_tool choose(const tool_search& search, tool_opener open, version_judge fit_of) {
  found_tool best;
  version_mismatch best_fit;
  std::vector<std::string> passed_over;
  for (const std::string& candidate : search.candidates) {
    if (best.version && best_fit.why.empty()) {
      const bool is_other = os::is_absolute(candidate) && candidate != best.path;
      if (is_other) add_once(passed_over, candidate + ": it comes later in the search");
      continue;
    }
    const result<found_tool> next = open(candidate);
    if (!next) {
      if (!next.error().message().empty()) add_once(passed_over, cat({candidate, ": ", next.error().message()}));
      continue;
    }
    if (next->path == best.path) continue;
    const version_mismatch fit = fit_of(*next->version);
    if (best.version && !fit.why.empty() && (!fit.tolerable || best_fit.tolerable)) {
      add_once(passed_over, cat({next->path, ": ", fit.why}));
      continue;
    }
    if (best.version) add_once(passed_over, cat({best.path, ": ", best_fit.why}));
    best = *next;
    best_fit = fit;
  }
  best.which = search.which;
  best.passed_over = std::move(passed_over);
  if (best.version) return best;
  best.missing = cat({to_string(search.which), " (", search.wanted, ") was not found in: ", join(search.places), ". "});
  for (const std::string& note : best.passed_over) best.missing += cat({"Passed over ", note, ". "});
  best.missing += search.remedy;
  return best;
}

// The root of a tool that was found in a toolkit; empty otherwise.
inline std::string toolkit_of(const found_tool& found) {
  return found.version && found.library.find_symbol == nullptr ? root_of(found.path) : "";
}

inline constexpr const char* name_a_toolkit =
    " If it is installed elsewhere, set CUDA_HOME or JITWELD_TOOLKIT to that folder.";

}  // namespace detail

JITWELD_END
