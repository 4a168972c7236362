// The seven kinds of linkable code. Each is an immutable value that is cheap to copy and safe to share.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "jitweld/code/hooks.hpp"
#include "jitweld/core/kind.hpp"
#include "jitweld/core/options.hpp"
#include "jitweld/os/file.hpp"

JITWELD_BEGIN
namespace detail {

struct input {
  code_kind kind = code_kind::ptx;  // as declared; for all but CUDA source the content decides
  std::string name;
  bytes content;
  source_options source;
  std::vector<std::string> needed_libraries;
  vector<shared<const hook_pair>> hooks;
};

template <class Code, code_kind Kind>
class basic_code {
 public:
  static constexpr code_kind kind = Kind;

  explicit basic_code(bytes content) : basic_code(std::string(), std::move(content)) {}
  // The name appears in messages. Without one, a link calls the input "input2.ptx", by its position.
  basic_code(std::string name, bytes content)
      : state_(share(input{Kind, std::move(name), std::move(content), {}, {}, {}})) {}
  basic_code(access /*key*/, input state) : state_(share(std::move(state))) {}

  static result<Code> from_file(const std::string& path) {
    result<bytes> content = os::read_file(path);
    if (!content) return content.error();
    return Code(path, std::move(*content));
  }

  const std::string& name() const { return state_->name; }
  const bytes& content() const { return state_->content; }

  [[nodiscard]] Code with_hooks(setup_hook setup, teardown_hook teardown = nullptr) const {
    input changed = *state_;
    changed.hooks.push_back(share(hook_pair{std::move(setup), std::move(teardown)}));
    return access::make<Code>(std::move(changed));
  }

  // Links the runtime library of this name even if no symbol calls for it. "cudadevrt" is always known.
  [[nodiscard]] Code needing(std::string runtime_library) const {
    input changed = *state_;
    changed.needed_libraries.push_back(std::move(runtime_library));
    return access::make<Code>(std::move(changed));
  }

 private:
  friend access;
  shared<const input> state_;
};

}  // namespace detail

struct ptx : detail::basic_code<ptx, code_kind::ptx> {
  using basic_code::basic_code;
};
struct cubin : detail::basic_code<cubin, code_kind::cubin> {
  using basic_code::basic_code;
};
struct fatbin : detail::basic_code<fatbin, code_kind::fatbin> {
  using basic_code::basic_code;
};
struct object : detail::basic_code<object, code_kind::object> {
  using basic_code::basic_code;
};
struct archive : detail::basic_code<archive, code_kind::archive> {
  using basic_code::basic_code;
};
struct ltoir : detail::basic_code<ltoir, code_kind::ltoir> {
  using basic_code::basic_code;
};

// #include "..." looks beside the source, so give it its path as its name.
struct cuda_source : detail::basic_code<cuda_source, code_kind::cuda_source> {
  using basic_code::basic_code;

  [[nodiscard]] cuda_source with_options(source_options options) const {
    detail::input changed = *detail::access::state<basic_code>(*this);
    changed.source = std::move(options);
    return detail::access::make<cuda_source>(std::move(changed));
  }
};

using linkable_code = std::variant<ptx, cuda_source, cubin, fatbin, object, archive, ltoir>;

namespace detail {

using input_ptr = shared<const input>;

template <class T, class = void>
inline constexpr bool is_code = false;
template <class T>
inline constexpr bool is_code<T, std::enable_if_t<std::is_base_of_v<basic_code<T, T::kind>, T>>> = true;

template <class T>
inline constexpr bool is_code_variant = false;
template <class... Code>
inline constexpr bool is_code_variant<std::variant<Code...>> = (is_code<Code> && ...);

// The kinds that a kind, or a variant of kinds, can hold.
template <class T, class = void>
inline constexpr kind_set kinds_of = {};
template <class T>
inline constexpr kind_set kinds_of<T, std::enable_if_t<is_code<T>>> = {T::kind};
template <class... Code>
inline constexpr kind_set kinds_of<std::variant<Code...>, void> = (kinds_of<Code> | ...);

template <class Code, code_kind Kind>
input_ptr input_of(const basic_code<Code, Kind>& code) {
  return access::state(code);
}
template <class... Code>
input_ptr input_of(const std::variant<Code...>& code) {
  input_ptr held;
  (..., (std::holds_alternative<Code>(code) ? void(held = input_of(*std::get_if<Code>(&code))) : void()));
  return held;
}

// The reverse of input_of(). `Variant` is linkable_code, as a parameter so that it is compiled only where it is used.
template <class Variant, std::size_t Index = 0>
Variant make_code(input state) {
  using Code = std::variant_alternative_t<Index, Variant>;
  if constexpr (Index + 1 < std::variant_size_v<Variant>) {
    if (state.kind != Code::kind) return make_code<Variant, Index + 1>(std::move(state));
  }
  return Variant(std::in_place_index<Index>, access{}, std::move(state));
}

template <class Variant>
using if_linkable_code = std::enable_if_t<std::is_same_v<Variant, linkable_code>, Variant>;

constexpr std::string_view extension_of(code_kind kind) {
  constexpr std::string_view extensions[] = {".ptx", ".cu", ".cubin", ".fatbin", ".o", ".a", ".ltoir"};
  return extensions[static_cast<unsigned>(kind)];
}

inline std::string name_of(const input& code, std::size_t position = 0) {
  return code.name.empty() ? cat({"input", position + 1, extension_of(code.kind)}) : code.name;
}

}  // namespace detail

JITWELD_END
