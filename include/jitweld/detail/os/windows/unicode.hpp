// Between jitweld's text (UTF-8, paths with /) and Win32's (UTF-16, paths with \).
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "jitweld/detail/base/text.hpp"
#include "jitweld/detail/os/windows/api.hpp"

JITWELD_BEGIN
namespace detail::os::win32 {

inline constexpr unsigned utf8_code_page = 65001;

inline std::wstring widen(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  const auto room = static_cast<int>(text.size());
  wide.resize(static_cast<std::size_t>(api().to_utf16(utf8_code_page, 0, text.data(), room, wide.data(), room)));
  return wide;
}

inline std::string narrow(std::wstring_view wide) {
  std::string text(3 * wide.size(), '\0');
  const int size = api().from_utf16(utf8_code_page, 0, wide.data(), static_cast<int>(wide.size()), text.data(),
                                    static_cast<int>(text.size()), nullptr, nullptr);
  text.resize(static_cast<std::size_t>(size));
  return text;
}

// For calls that fill a buffer, and answer with at least its size when it is too small. Empty on a failure.
template <class Fill>
std::wstring filled_by(Fill fill) {
  for (std::wstring text(256, L'\0');; text.resize(4 * text.size())) {
    const dword size = fill(text.data(), static_cast<dword>(text.size()));
    if (size < text.size()) return text.substr(0, size);
  }
}

// As the system's own variables give one: with a drive or a server.
inline bool is_full_path(std::string_view path) { return path.find(':') == 1 || starts_with(path, "\\\\"); }

// Absolute; with the prefix that lifts the limit of 260 characters where that is near.
inline std::wstring native_path(std::string_view path) {
  const std::wstring given = widen(path);
  std::wstring full =
      filled_by([&](wchar_t* into, dword room) { return api().full_path(given.c_str(), room, into, nullptr); });
  if (full.size() < 240 || full.compare(0, 4, LR"(\\?\)") == 0 || full.compare(0, 4, LR"(\\.\)") == 0) return full;
  return full[0] == L'\\' ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

inline std::string portable_path(std::wstring_view native) {
  const std::string path = replace_all(narrow(native), "\\", "/");
  if (starts_with(path, "//?/UNC/")) return "/" + path.substr(7);
  return starts_with(path, "//?/") && path.find(':') == 5 ? path.substr(4) : path;
}

}  // namespace detail::os::win32

JITWELD_END
