// The encoding of stored data: 64-bit little-endian numbers, and byte strings after their length.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/api/core/bytes.hpp"
#include "jitweld/api/core/error.hpp"
#include "jitweld/detail/base/binary.hpp"

JITWELD_BEGIN
namespace detail {

class encoder {
 public:
  encoder& number(std::uint64_t value) {
    out_.append(reinterpret_cast<const char*>(&value), sizeof value);
    return *this;
  }
  encoder& flag(bool value) { return number(value ? 1 : 0); }
  template <class Enum>
  encoder& choice(Enum value) {
    return number(static_cast<std::uint64_t>(value));
  }
  encoder& text(std::string_view value) {
    number(value.size());
    out_ += value;
    return *this;
  }
  encoder& texts(const std::vector<std::string>& values) {
    number(values.size());
    for (const std::string& value : values) text(value);
    return *this;
  }
  encoder& diagnostics(const std::vector<diagnostic>& notes) {
    number(notes.size());
    for (const diagnostic& note : notes) choice(note.level).text(note.input).number(note.line).text(note.message);
    return *this;
  }

  void reserve(std::size_t size) { out_.reserve(size); }
  std::string take() { return std::move(out_); }

 private:
  std::string out_;
};

// After a read that does not fit, every read gives zero or nothing and ok() is false.
class decoder {
 public:
  explicit decoder(bytes in) : in_(std::move(in)) {}

  bool ok() const { return ok_; }
  bool finished() const { return ok_ && at_ == in_.size(); }

  std::uint64_t number(std::uint64_t most = UINT64_MAX) {
    const std::uint64_t value = u64_at(in_.view(), at_);
    return advance(8) && require(value <= most) ? value : 0;
  }
  bool flag() { return number(1) != 0; }
  unsigned small() { return static_cast<unsigned>(number(UINT32_MAX)); }
  template <class Enum>
  Enum choice(Enum last) {
    return static_cast<Enum>(number(static_cast<std::uint64_t>(last)));
  }
  // The length of a list. Every element takes at least one number, which bounds it.
  std::size_t count() { return number((in_.size() - at_) / 8); }

  bytes blob() {
    const std::uint64_t size = number();
    return advance(size) ? in_.slice(at_ - size, size) : bytes{};
  }
  std::string text() { return std::string(blob().view()); }
  std::vector<std::string> texts() {
    std::vector<std::string> values;
    for (std::size_t left = count(); left != 0 && ok_; --left) values.push_back(text());
    return values;
  }
  std::vector<diagnostic> diagnostics() {
    std::vector<diagnostic> notes;
    for (std::size_t left = count(); left != 0 && ok_; --left)
      notes.push_back({choice(severity::error), text(), small(), text()});
    return notes;
  }

  bool require(bool condition) { return ok_ = ok_ && condition; }

 private:
  bool advance(std::uint64_t size) {
    if (require(fits(in_.view(), at_, size))) at_ += size;
    return ok_;
  }

  bytes in_;
  std::size_t at_ = 0;
  bool ok_ = true;
};

}  // namespace detail

JITWELD_END
