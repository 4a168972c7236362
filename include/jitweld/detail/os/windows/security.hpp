// Who may write to a file on Windows.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "jitweld/detail/base/binary.hpp"
#include "jitweld/detail/os/windows/unicode.hpp"

JITWELD_BEGIN
namespace detail::os::win32 {

// The security identifier at this offset, as "S-1-5-18".
inline std::string sid_at(std::string_view data, std::uint64_t at) {
  std::uint64_t authority = 0;
  for (std::uint64_t i = 2; i < 8; ++i) authority = authority << 8 | u8_at(data, at + i);
  std::string text = cat({"S-1-", authority});
  for (std::uint64_t i = 0; i < u8_at(data, at + 1); ++i) text += cat({"-", u32_at(data, at + 8 + 4 * i)});
  return text;
}

// Empty if it cannot be told.
inline const std::string& user_sid() {
  static const std::string sid = []() -> std::string {
    constexpr dword query = 0x8;
    constexpr int token_user = 1;
    handle opened = nullptr;
    if (api().open_token(api().this_process(), query, &opened) == 0) return {};
    const owned_handle token(opened);
    const char* user[32] = {};  // a pointer to the identifier, and room for it
    dword size = 0;
    if (api().token_facts(token.get(), token_user, user, sizeof user, &size) == 0) return {};
    return sid_at({user[0], api().sid_size(user[0])}, 0);
  }();
  return sid;
}

// Access for this user, the system and the administrators alone. The descriptor lives as long as the process.
inline security_attributes private_access() {
  static void* const descriptor = [] {
    const std::wstring rules = widen(cat({"D:P(A;OICI;FA;;;", user_sid(), ")(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)"}));
    void* parsed = nullptr;
    return api().parse_security(rules.c_str(), 1, &parsed, nullptr) != 0 ? parsed : nullptr;
  }();
  security_attributes attributes;
  attributes.descriptor = descriptor;
  return attributes;
}

// Takes a security descriptor in its self-relative form.
inline bool is_trusted_descriptor(std::string_view descriptor) {
  const std::uint32_t owner = u32_at(descriptor, 4);
  const std::uint32_t rules = u32_at(descriptor, 16);
  if (owner == 0 || rules == 0) return false;  // without a list of rules everyone may write
  // This user, the system, the administrators.
  if (!is_listed({user_sid(), "S-1-5-18", "S-1-5-32-544"}, sid_at(descriptor, owner))) return false;

  constexpr dword change_rules = 0x40000, change_owner = 0x80000;
  constexpr dword writing = write_data | append_data | change_rules | change_owner | generic_write | generic_all;
  std::uint64_t at = std::uint64_t{rules} + 8;
  for (unsigned left = u16_at(descriptor, rules + 4); left != 0; --left, at += u16_at(descriptor, at + 2)) {
    const bool allows_writing = u8_at(descriptor, at) == 0 && (u32_at(descriptor, at + 4) & writing) != 0;
    // Everyone, interactive users, authenticated users, users.
    if (allows_writing && is_listed({"S-1-1-0", "S-1-5-4", "S-1-5-11", "S-1-5-32-545"}, sid_at(descriptor, at + 8))) {
      return false;
    }
  }
  return true;
}

inline bool is_trusted(const std::wstring& path) {
  constexpr dword owner_and_rules = 0x1 | 0x4;
  std::string descriptor(512, '\0');
  for (dword size = 0;; descriptor.resize(size)) {
    const auto room = static_cast<dword>(descriptor.size());
    if (api().file_security(path.c_str(), owner_and_rules, descriptor.data(), room, &size) != 0) break;
    if (size <= room) return false;
  }
  return is_trusted_descriptor(descriptor);
}

}  // namespace detail::os::win32

JITWELD_END
