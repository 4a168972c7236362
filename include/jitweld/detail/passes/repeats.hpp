// Recognising an input that is given twice.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "jitweld/detail/options/table.hpp"
#include "jitweld/detail/os/path.hpp"
#include "jitweld/detail/passes/units.hpp"

JITWELD_BEGIN
namespace detail {

// Tells whether an equal thing was met before.
template <class Thing>
class repeat_finder {
 public:
  explicit repeat_finder(bool (*same)(const Thing&, const Thing&)) : same_(same) {}

  // `thing` must outlive this object.
  bool is_repeat(const Thing& thing, std::uint64_t digest) {
    std::vector<const Thing*>& alike = met_[digest];
    if (any_of(alike, [&](const Thing* earlier) { return same_(*earlier, thing); })) return true;
    alike.push_back(&thing);
    return false;
  }

 private:
  bool (*same_)(const Thing&, const Thing&);
  std::unordered_map<std::uint64_t, std::vector<const Thing*>> met_;
};

inline bool same_headers(const std::vector<source_header>& x, const std::vector<source_header>& y) {
  return same_items(
      x, y, [](const source_header& p, const source_header& q) { return p.name == q.name && p.text == q.text; });
}

inline bool same_source(const listed_input& x, const listed_input& y) {
  const source_options& x_options = x.code->source;
  const source_options& y_options = y.code->source;
  const auto same_bundle = [](const header_bundle& p, const header_bundle& q) {
    return same_headers(p.headers(), q.headers());
  };
  // The folder of a source is searched for its includes.
  return x.code->content == y.code->content && os::directory_of(x.name) == os::directory_of(y.name) &&
         flags_of(x_options) == flags_of(y_options) && same_headers(x_options.headers, y_options.headers) &&
         same_items(x_options.bundles, y_options.bundles, same_bundle);
}

inline bool same_unit(const translation_unit& x, const translation_unit& y) {
  return same_items(x.entries, y.entries, [](const entry& p, const entry& q) {
    return p.target == q.target && p.part_offset == q.part_offset && p.payload == q.payload;
  });
}

}  // namespace detail
JITWELD_END
