// The seven kinds of linkable code. Each is an immutable value that is cheap to copy and safe to share.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

#include "jitweld/api/input.hpp"
#include "jitweld/detail/os/file.hpp"

JITWELD_BEGIN
namespace detail {

// What a public type is built from lives apart, so that a user's unqualified calls never find detail's helpers.
namespace exposed {

template <class Code, code_kind Kind>
class basic_code {
  template <class Char>
  using if_sizeless =
      std::enable_if_t<std::is_same_v<Char, char> && Kind != code_kind::ptx && Kind != code_kind::cuda_source, int>;

 public:
  static constexpr code_kind kind = Kind;

  explicit basic_code(bytes content) : basic_code(std::string(), std::move(content)) {}
  // The name appears in messages. Without one, a link calls the input "input2.ptx", by its position.
  basic_code(std::string name, bytes content)
      : state_(share(input{Kind, std::move(name), std::move(content), {}, {}, {}})) {}
  basic_code(std::string name, const void* data, std::size_t size) : basic_code(std::move(name), bytes(data, size)) {}
  template <class Char, if_sizeless<Char> = 0>
  basic_code(std::string name, const Char* data) : basic_code(std::move(name), bytes(data)) {
    static_assert(sizeof(Char) == 0, "jitweld: binary code would be cut at its first NUL. Give {name, data, size}.");
  }
  template <class Char, if_sizeless<Char> = 0>
  explicit basic_code(const Char* data) : basic_code(std::string(), data) {}
  basic_code(access /*key*/, input state) : state_(share(std::move(state))) {}
  // Moving copies it, so that a value which was moved from stays whole.
  basic_code(const basic_code&) = default;
  basic_code& operator=(const basic_code&) = default;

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
  std::shared_ptr<const input> state_;
};

}  // namespace exposed

using exposed::basic_code;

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

  // Replaces any earlier options.
  [[nodiscard]] cuda_source with_options(source_options options) const {
    detail::input changed = *detail::access::state<basic_code>(*this);
    changed.source = std::move(options);
    return detail::access::make<cuda_source>(std::move(changed));
  }
};

using linkable_code = std::variant<ptx, cuda_source, cubin, fatbin, object, archive, ltoir>;

JITWELD_END
