// Noticing code that was given twice.
#pragma once

#include <cstddef>
#include <string>

#include "jitweld/code/closure.hpp"
#include "jitweld/inspect/outline.hpp"
#include "jitweld/link/contracts.hpp"

JITWELD_BEGIN
namespace detail {

inline bool same_source(const listed_input& x, const listed_input& y) {
  const source_options& a = x.code->source;
  const source_options& b = y.code->source;
  const auto same_header = [](const source_header& p, const source_header& q) {
    return p.name == q.name && p.text == q.text;
  };
  return x.code->content == y.code->content && os::directory_of(x.name) == os::directory_of(y.name) &&
         a.include_dirs == b.include_dirs && a.defines == b.defines && a.name_expressions == b.name_expressions &&
         a.flags == b.flags && same_items(a.headers, b.headers, same_header);
}

inline bool same_unit(const alternatives& x, const alternatives& y) {
  const auto same_entry = [](const entry& p, const entry& q) {
    return p.target == q.target && p.part_offset == q.part_offset && p.payload == q.payload;
  };
  return same_items(x.entries, y.entries, same_entry);
}

// Tells whether a thing was met before. Hashing would be most of a cached link's time, so the first thing of each size
// is never hashed.
class repeat_finder {
 public:
  // `same` compares the thing with an earlier one, given its `index`.
  bool is_repeat(const bytes& main_content, std::size_t index, function_ref<bool(std::size_t)> same) {
    const std::string size = key_for(main_content.size());
    if (first_by_size_.add(size, index)) return false;
    if (same(first_by_size_[size])) return true;
    vector<std::size_t>& alike = by_hash_[key_for(hash(main_content.view()))];
    for (const std::size_t earlier : alike) {
      if (same(earlier)) return true;
    }
    alike.push_back(index);
    return false;
  }

 private:
  hash_map<std::size_t> first_by_size_;
  hash_map<vector<std::size_t>> by_hash_;
};

}  // namespace detail
JITWELD_END
