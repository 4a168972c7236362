// Immutable bytes that are cheap to copy.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "jitweld/detail/base/lazy.hpp"

JITWELD_BEGIN

// Owns its content, shared between copies, unless it was made by borrow().
class bytes {
 public:
  bytes() = default;
  bytes(std::string content) : state_(detail::share(std::move(content))), view_(*state_) {}
  bytes(std::string_view content) : bytes(std::string(content)) {}
  bytes(const char* text) : bytes(std::string(text == nullptr ? "" : text)) {}
  bytes(const void* data, std::size_t size) : bytes(std::string_view(static_cast<const char*>(data), size)) {}
  template <class Byte, std::enable_if_t<sizeof(Byte) == 1, int> = 0>
  bytes(const std::vector<Byte>& content) : bytes(content.data(), content.size()) {}
  // Moving copies it, so that a value which was moved from stays whole.
  bytes(const bytes&) = default;
  bytes& operator=(const bytes&) = default;

  // Makes no copy: the content must stay unchanged while any input made from it is in use.
  static bytes borrow(std::string_view content) {
    bytes borrowed;
    borrowed.view_ = content;
    return borrowed;
  }
  // A temporary string would be gone at once.
  template <class String, std::enable_if_t<std::is_same_v<std::remove_const_t<String>, std::string>, int> = 0>
  static bytes borrow(String&&) = delete;
  static bytes borrow(const void* data, std::size_t size) { return borrow({static_cast<const char*>(data), size}); }

  const char* data() const { return view_.data(); }
  std::size_t size() const { return view_.size(); }
  bool empty() const { return view_.empty(); }
  std::string_view view() const { return view_; }

  // A part that shares the owner.
  bytes slice(std::size_t offset, std::size_t size) const {
    bytes part = *this;
    part.view_ = view_.substr(offset < view_.size() ? offset : view_.size(), size);
    return part;
  }

  // The same content, safe to keep: copies only what is borrowed.
  bytes owned() const { return state_ ? *this : bytes(view_); }

  friend bool operator==(const bytes& x, const bytes& y) {
    return x.size() == y.size() && (x.data() == y.data() || x.view_ == y.view_);
  }
  friend bool operator!=(const bytes& x, const bytes& y) { return !(x == y); }

 private:
  friend detail::access;
  std::shared_ptr<const std::string> state_;  // null if the content is borrowed
  std::string_view view_;
};

namespace detail {

// Whether the content is owned, and a NUL follows it.
inline bool is_c_string(const bytes& content) {
  return access::state(content) && content.data()[content.size()] == '\0';
}

// The memory that a copy keeps alive.
inline std::size_t retained_size(const bytes& content) {
  return access::state(content) ? access::state(content)->capacity() : 0;
}

// The same content, safe to keep, and keeping little else alive.
inline bytes compacted(const bytes& content) {
  const bool is_tight = access::state(content) && retained_size(content) <= content.size() + content.size() / 8 + 64;
  return is_tight ? content : bytes(content.view());
}

}  // namespace detail

JITWELD_END
