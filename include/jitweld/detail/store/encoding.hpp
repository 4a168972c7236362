// The stored form of a link's parts, shared by the cache and by serialisation.
// A change here needs a new version of both formats; see docs/formats.md.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "jitweld/api/linked_image.hpp"
#include "jitweld/detail/store/wire.hpp"

JITWELD_BEGIN
namespace detail {

inline void encode(encoder& out, const link_product& product) {
  out.text(product.code.view()).text(product.info_log).text(product.error_log).diagnostics(product.warnings);
  out.number(product.kernels.size());
  for (const kernel_info& kernel : product.kernels) {
    out.text(kernel.name).number(kernel.registers);
    out.number(kernel.shared_bytes).number(kernel.constant_bytes).number(kernel.local_bytes);
    out.flag(kernel.spill_store_bytes.has_value());
    out.number(kernel.spill_store_bytes.value_or(0)).number(kernel.spill_load_bytes.value_or(0));
  }
  out.texts(product.unchecked).texts(product.notes);
}

inline link_product decode_product(decoder& in) {
  link_product product{in.blob(), in.text(), in.text(), in.diagnostics(), {}, {}, {}};
  for (std::size_t left = in.count(); left != 0 && in.ok(); --left) {
    kernel_info kernel{in.text(), in.small(), in.number(), in.number(), in.number(), {}, {}};
    const bool spills_known = in.flag();
    const std::uint64_t stores = in.number();
    const std::uint64_t loads = in.number();
    if (spills_known) {
      kernel.spill_store_bytes = stores;
      kernel.spill_load_bytes = loads;
    }
    product.kernels.push_back(std::move(kernel));
  }
  product.unchecked = in.texts();
  product.notes = in.texts();
  return product;
}

inline void encode(encoder& out, const std::vector<lowered_name>& names) {
  out.number(names.size());
  for (const lowered_name& name : names) out.text(name.expression).text(name.symbol);
}

inline std::vector<lowered_name> decode_names(decoder& in) {
  std::vector<lowered_name> names;
  for (std::size_t left = in.count(); left != 0 && in.ok(); --left) names.push_back({in.text(), in.text()});
  return names;
}

}  // namespace detail

JITWELD_END
