// What NVRTC has read for a source whose includes no scan can follow.
#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "jitweld/detail/store/wire.hpp"

JITWELD_BEGIN
namespace detail {

// It holds names and no content. A scan looks each name up anew, so a key shows an edit, and also a new file that
// shadows one of these.
struct header_reads {
  std::set<std::string> spellings;  // every name that may have been written after #include
  // The paths of those that lie in an include folder. A macro may have spelt the whole path, though none was seen to.
  std::set<std::string> paths;

  bool includes(const header_reads& other) const {
    return std::includes(spellings.begin(), spellings.end(), other.spellings.begin(), other.spellings.end()) &&
           std::includes(paths.begin(), paths.end(), other.paths.begin(), other.paths.end());
  }

  void add(const header_reads& more) {
    spellings.insert(more.spellings.begin(), more.spellings.end());
    paths.insert(more.paths.begin(), more.paths.end());
  }
};

inline void encode(encoder& out, const header_reads& reads) {
  out.texts({reads.spellings.begin(), reads.spellings.end()}).texts({reads.paths.begin(), reads.paths.end()});
}

inline void decode(decoder& in, header_reads& reads) {
  for (std::set<std::string>* names : {&reads.spellings, &reads.paths}) {
    for (std::string& name : in.texts()) names->insert(names->end(), std::move(name));
  }
}

}  // namespace detail

JITWELD_END
