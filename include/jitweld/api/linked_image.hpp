// What a link returns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jitweld/api/core/result.hpp"
#include "jitweld/api/core/symbol.hpp"
#include "jitweld/api/hooks.hpp"
#include "jitweld/api/link_plan.hpp"
#include "jitweld/api/options.hpp"

JITWELD_BEGIN

// A kernel's use of resources after linking, with what it calls. Sizes are in bytes.
struct kernel_info {
  std::string name;
  unsigned registers = 0;
  std::uint64_t shared_bytes = 0;    // static
  std::uint64_t constant_bytes = 0;  // its own banks: parameters and the compiler's constants
  std::uint64_t local_bytes = 0;     // a thread's stack; its own frame where recursion leaves the total open
  // Of the kernel's own code. Unset for a kernel that arrived as a cubin.
  std::optional<std::uint64_t> spill_store_bytes;
  std::optional<std::uint64_t> spill_load_bytes;
};

class linked_image;

namespace detail {

// The part of an image that depends on the link's key alone, and so is cached.
struct link_product {
  bytes code;
  std::string info_log;
  std::string error_log;
  std::vector<diagnostic> warnings;
  std::vector<kernel_info> kernels;
  std::vector<std::string> unchecked;
  std::vector<std::string> notes;
};

inline std::optional<std::string> find_lowered(const std::vector<lowered_name>& names, std::string_view expression) {
  for (const lowered_name& name : names) {
    if (name.expression == expression) return name.symbol;
  }
  return std::nullopt;
}

using parameter_sizes = std::vector<std::size_t>;

struct image_contents {
  std::vector<symbol> variables;
  std::unordered_map<std::string, parameter_sizes> parameters;  // by kernel
};

struct image_state {
  link_product product;
  std::string name;
  output_kind kind = output_kind::cubin;
  arch target;
  link_plan plan;
  std::vector<lowered_name> lowered;
  std::vector<bound_hooks> hooks;
  // Set by the maker of the image, so that a file which only loads it compiles no reader of PTX or cubins.
  result<image_contents> (*read_contents)(const linked_image&) = nullptr;
};

}  // namespace detail

// Immutable, cheap to copy and safe to share. It owns all that it shows, and outlives its linker and its inputs.
class linked_image {
 public:
  linked_image(detail::access /*key*/, detail::image_state state) : state_(detail::share(std::move(state))) {}
  // Moving copies it, so that a value which was moved from stays whole.
  linked_image(const linked_image&) = default;
  linked_image& operator=(const linked_image&) = default;

  // The cubin, or PTX text without a closing NUL.
  const bytes& code() const { return state_->product.code; }
  output_kind kind() const { return state_->kind; }
  arch target() const { return state_->target; }
  const std::string& name() const { return state_->name; }

  // Whether the option quick spared it the full LTO link, so that its kernels may be slower.
  bool is_quick() const { return state_->plan.quick; }

  const std::string& info_log() const { return state_->product.info_log; }
  const std::string& error_log() const { return state_->product.error_log; }
  const std::vector<diagnostic>& warnings() const& { return state_->product.warnings; }
  // The inputs whose symbols could not be checked in full, such as LTO-IR.
  const std::vector<std::string>& unchecked() const& { return state_->product.unchecked; }
  const link_plan& plan() const& { return state_->plan; }

  // Sorted by name. In PTX output only the names are known.
  const std::vector<kernel_info>& kernels() const& { return state_->product.kernels; }
  // A temporary image gives copies, so that a range-for over one of these is safe.
  const std::vector<diagnostic> warnings() const&& { return warnings(); }
  const std::vector<std::string> unchecked() const&& { return unchecked(); }
  const link_plan plan() const&& { return plan(); }
  const std::vector<kernel_info> kernels() const&& { return kernels(); }

  // The symbol for one of the source's name expressions.
  std::optional<std::string> lowered_name(std::string_view expression) const {
    return detail::find_lowered(state_->lowered, expression);
  }

 private:
  friend detail::access;
  std::shared_ptr<const detail::image_state> state_;
};

namespace detail {
inline result<image_contents> contents_of(const linked_image& image) {
  return access::state(image)->read_contents(image);
}

inline std::string image_text(const linked_image& image) { return image.name().empty() ? "the image" : image.name(); }

namespace exposed {

// The same for link(...)->kernels(), where -> would hide that the image is a temporary.
struct temporary_image : linked_image {
  const temporary_image* operator->() const { return this; }
  const std::vector<diagnostic> warnings() const { return linked_image::warnings(); }
  const std::vector<std::string> unchecked() const { return linked_image::unchecked(); }
  const link_plan plan() const { return linked_image::plan(); }
  const std::vector<kernel_info> kernels() const { return linked_image::kernels(); }
};

}  // namespace exposed

template <>
struct temporary_access<linked_image> {
  static exposed::temporary_image of(const linked_image& image) { return {image}; }
};

}  // namespace detail

JITWELD_END
