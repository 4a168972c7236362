// Immutable bytes that are cheap to copy.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "jitweld/core/shared.hpp"

JITWELD_BEGIN

// Owns its content, shared between copies, unless it was made by borrow().
class bytes {
 public:
  bytes() = default;
  bytes(std::string content) : owner_(detail::share(std::move(content))), view_(*owner_) {}
  bytes(std::string_view content) : bytes(std::string(content)) {}
  bytes(const char* text) : bytes(std::string(text == nullptr ? "" : text)) {}
  bytes(const void* data, std::size_t size) : bytes(std::string_view(static_cast<const char*>(data), size)) {}
  template <class Byte, std::enable_if_t<sizeof(Byte) == 1, int> = 0>
  bytes(const std::vector<Byte>& content) : bytes(content.data(), content.size()) {}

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
  bytes owned() const { return owner_ ? *this : bytes(view_); }

  friend bool operator==(const bytes& x, const bytes& y) {
    return x.size() == y.size() && (x.data() == y.data() || x.view_ == y.view_);
  }
  friend bool operator!=(const bytes& x, const bytes& y) { return !(x == y); }

 private:
  detail::shared<const std::string> owner_;
  std::string_view view_;
};

JITWELD_END
