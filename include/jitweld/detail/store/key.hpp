// A cache key, and the stored form of a key with its value.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/base/hash.hpp"
#include "jitweld/detail/store/wire.hpp"

JITWELD_BEGIN
namespace detail {

// Covers the layout of entries and the meaning of keys and values. docs/formats.md says when it changes.
inline constexpr std::uint64_t cache_format = 1;

// Part of every key. Raise it with any change to jitweld that can alter the code that it returns.
inline constexpr std::uint64_t code_revision = 4;

// A large part of a key, shared and not copied.
struct key_part {
  key_part(const bytes& given) : content(given), digest(hash(given.view())) {}
  // `known` may be any digest that depends on the content alone.
  key_part(const bytes& given, std::uint64_t known) : content(given), digest(known) {}

  friend bool operator==(const key_part& x, const key_part& y) { return x.content == y.content; }

  bytes content;
  std::uint64_t digest;
};

struct cache_key {
  std::string fields;  // encoded
  std::vector<key_part> contents;

  // An empty key stands for what must not be cached.
  bool empty() const { return fields.empty() && contents.empty(); }

  std::uint64_t digest() const {
    std::uint64_t value = hash(fields, code_revision);
    for (const key_part& part : contents) value = hash({}, value ^ part.digest);
    return value;
  }
  std::uint64_t size() const {
    std::uint64_t total = fields.size();
    for (const key_part& part : contents) total += part.content.size();
    return total;
  }
  friend bool operator==(const cache_key& x, const cache_key& y) {
    return x.fields == y.fields && x.contents == y.contents;
  }
};

inline std::string stored_fields(const cache_key& key) { return encoder().number(code_revision).take() + key.fields; }

inline constexpr std::string_view cache_magic = "jitweld cache";

inline std::string encode_entry(const cache_key& key, const bytes& value) {
  encoder out;
  out.reserve(key.size() + value.size() + 8 * key.contents.size() + 128);
  out.text(cache_magic).number(cache_format).text(stored_fields(key)).number(key.contents.size());
  for (const key_part& part : key.contents) out.text(part.content.view());
  return out.text(value.view()).number(hash(value.view())).take();
}

// The key needs no checksum: it is compared whole.
inline std::optional<bytes> decode_entry(const bytes& entry, const cache_key& key) {
  decoder in(entry.owned());
  in.require(in.blob().view() == cache_magic && in.number() == cache_format && in.blob().view() == stored_fields(key));
  in.require(in.number() == key.contents.size());
  for (const key_part& part : key.contents) in.require(in.blob() == part.content);
  bytes value = in.blob();
  in.require(in.number() == hash(value.view()));
  if (!in.finished()) return std::nullopt;
  return value;
}

}  // namespace detail

JITWELD_END
