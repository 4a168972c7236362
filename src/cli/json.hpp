// Writing JSON.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cli {

// An encoded value.
class json {
 public:
  json() = default;
  json(bool value) : text_(value ? "true" : "false") {}
  json(std::uint64_t number) : text_(std::to_string(number)) {}
  json(unsigned number) : text_(std::to_string(number)) {}
  json(int number) : text_(std::to_string(number)) {}
  json(const char* value) : json(std::string_view(value)) {}
  json(const std::string& value) : json(std::string_view(value)) {}
  // File names need not be UTF-8, and JSON must be: a stray byte becomes U+FFFD.
  json(std::string_view value) : text_("\"") {
    while (!value.empty()) {
      const auto byte = static_cast<unsigned char>(value[0]);
      const std::size_t size = character_size(value);
      if (size == 0) {
        text_ += "\\ufffd";
      } else if (byte < 0x20 || byte == '"' || byte == '\\') {
        text_ += std::string("\\u00") + "0123456789abcdef"[byte >> 4] + "0123456789abcdef"[byte & 15];
      } else {
        text_ += value.substr(0, size);
      }
      value.remove_prefix(size == 0 ? 1 : size);
    }
    text_ += '"';
  }
  template <class T>
  json(const std::optional<T>& value) : json(value ? json(*value) : json()) {}

  static json object(std::initializer_list<std::pair<const char*, json>> fields) {
    return list(fields, "{", "}",
                [](const auto& field) { return json(field.first).text_ + ": " + field.second.text_; });
  }
  template <class Range, class Convert>
  static json array(const Range& items, Convert convert) {
    return list(items, "[", "]", [&convert](const auto& item) { return json(convert(item)).text_; });
  }
  static json array(const std::vector<std::string>& texts) {
    return array(texts, [](const std::string& one) { return one; });
  }

  const std::string& text() const { return text_; }

 private:
  template <class Range, class Write>
  static json list(const Range& items, const char* open, const char* close, Write write) {
    json all;
    all.text_ = open;
    for (const auto& item : items) all.text_ += (all.text_.size() == 1 ? "" : ", ") + write(item);
    all.text_ += close;
    return all;
  }

  // 0 if `text` does not start with valid UTF-8.
  static std::size_t character_size(std::string_view text) {
    const auto byte = [text](std::size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0; };
    const int lead = byte(0);
    const std::size_t size = lead < 0x80   ? 1
                             : lead < 0xC2 ? 0
                             : lead < 0xE0 ? 2
                             : lead < 0xF0 ? 3
                             : lead < 0xF5 ? 4
                                           : 0;
    for (std::size_t i = 1; i < size; ++i) {
      const int low = i > 1 ? 0x80 : lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
      const int high = i > 1 ? 0xBF : lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
      if (byte(i) < low || byte(i) > high) return 0;
    }
    return size;
  }

  std::string text_ = "null";
};

}  // namespace cli
