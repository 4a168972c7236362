// Merging .nv.compat, which tells the driver on what other targets it may finalise the code.
#pragma once

#include <cstddef>

#include "jitweld/detail/code/merge/model.hpp"

JITWELD_BEGIN
namespace detail {

// These two sum up the kernels of a cubin. How they do it is inferred from what ptxas writes.
inline constexpr elf::attribute highest_instruction_class{0x02};
inline constexpr elf::attribute allowed_finalisations{0x0B};  // a mask

// Adds the records of one more piece. All others must be equal.
inline result<void> merge_compatibility(named_section& merged, const named_section& piece) {
  if (merged.attributes.size() != piece.attributes.size()) return pieces_differ_in(merged.name);
  for (std::size_t i = 0; i < merged.attributes.size(); ++i) {
    named_attribute& total = merged.attributes[i];
    const named_attribute& more = piece.attributes[i];
    if (total.code != more.code || total.format != more.format || total.rest.size() != more.rest.size())
      return pieces_differ_in(merged.name);
    if (total.code == highest_instruction_class) {
      if (u16_at(more.rest, 0) > u16_at(total.rest, 0)) total.rest = more.rest;
    } else if (total.code == allowed_finalisations) {
      for (std::size_t at = 0; at < total.rest.size(); ++at)
        total.rest[at] = static_cast<char>(total.rest[at] & more.rest[at]);
    } else if (total.rest != more.rest) {
      return pieces_differ_in(merged.name);
    }
  }
  return {};
}

}  // namespace detail

JITWELD_END
