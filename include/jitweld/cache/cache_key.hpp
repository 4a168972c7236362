// A cache key, and the stored form of a key with its value.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "jitweld/core/hash.hpp"
#include "jitweld/core/wire.hpp"

JITWELD_BEGIN
namespace detail {

// Covers the layout of entries and the meaning of keys and values. docs/formats.md says when it changes.
inline constexpr std::uint64_t cache_format = 1;

// Part of every key. Raise it with any change to jitweld that can alter the code that it returns.
inline constexpr std::uint64_t code_revision = 1;

struct cache_key {
  std::string fields;      // encoded
  vector<bytes> contents;  // large parts, shared and not copied

  // An empty key stands for what must not be cached.
  bool empty() const { return fields.empty() && contents.empty(); }

  std::uint64_t digest() const {
    std::uint64_t value = hash(fields, code_revision);
    for (const bytes& part : contents) value = hash(part.view(), value);
    return value;
  }
  std::uint64_t size() const {
    std::uint64_t total = fields.size();
    for (const bytes& part : contents) total += part.size();
    return total;
  }
  friend bool operator==(const cache_key& x, const cache_key& y) {
    return x.fields == y.fields &&
           same_items(x.contents, y.contents, [](const bytes& p, const bytes& q) { return p == q; });
  }
};

inline std::string stored_fields(const cache_key& key) { return encoder().number(code_revision).take() + key.fields; }

inline constexpr std::string_view cache_magic = "jitweld cache";

inline std::string encode_entry(const cache_key& key, const bytes& value) {
  encoder out;
  out.reserve(key.size() + value.size() + 8 * key.contents.size() + 128);
  out.text(cache_magic).number(cache_format).text(stored_fields(key)).number(key.contents.size());
  for (const bytes& part : key.contents) out.text(part.view());
  return out.text(value.view()).number(hash(value.view())).take();
}

// The key needs no checksum: it is compared whole.
inline std::optional<bytes> decode_entry(const bytes& entry, const cache_key& key) {
  decoder in(entry.owned());
  in.require(in.blob().view() == cache_magic && in.number() == cache_format && in.blob().view() == stored_fields(key));
  in.require(in.number() == key.contents.size());
  for (const bytes& part : key.contents) in.require(in.blob() == part);
  bytes value = in.blob();
  in.require(in.number() == hash(value.view()));
  if (!in.finished()) return std::nullopt;
  return value;
}

}  // namespace detail

JITWELD_END
