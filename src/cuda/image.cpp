#include "src/cuda/image.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <jitweld/detail/releases/compared.hpp>

namespace proxy {
namespace {

// __fatBinC_Wrapper_t, of fatbinary_section.h.
struct fatbin_wrapper {
  static constexpr std::string_view magic_text = "\xB1\x43\x62\x46";
  enum class layout : int { none = 0, one_fatbin = 1, with_units = 2 };

  int magic;
  layout version;
  const char* fatbin;
  const char* const* units;  // ends with null
};

constexpr std::string_view fatbin_magic = "\x50\xED\x55\xBA";

// An image comes with no size, and may be a short string: this stops at its NUL.
bool begins_with(const char* image, std::string_view magic) {
  return std::strncmp(image, magic.data(), magic.size()) == 0;
}

// A damaged fatbin may claim any size. The kernel tells of a hole in the range, and of a guard page at its end.
bool is_readable(const char* start, std::uint64_t size) {
  const auto page_size = static_cast<std::uintptr_t>(::getpagesize());
  const std::uintptr_t into_page = reinterpret_cast<std::uintptr_t>(start) % page_size;
  if (::msync(const_cast<char*>(start - into_page), into_page + size, MS_ASYNC) != 0) return false;
  // This call reads a signal mask before it refuses the request, and so changes nothing.
  constexpr int no_such_request = -1;
  constexpr std::size_t mask_size = 8;
  return ::syscall(SYS_rt_sigprocmask, no_such_request, start + size - mask_size, nullptr, mask_size) == 0 ||
         errno != EFAULT;
}

std::optional<code_unit> unit_of_fatbin(const jw::bytes& fatbin) {
  jw::result<std::vector<jw::detail::fatbin_content>> read = jw::detail::read_fatbins({}, fatbin);
  if (!read || read->size() != 1 || read->front().has_tile_ir) return std::nullopt;
  return code_unit{{{}, std::move(read->front().entries)}};
}

std::optional<code_unit> unit_of_fatbin(const char* fatbin) {
  constexpr std::size_t header_size = 16;
  if (fatbin == nullptr || !is_readable(fatbin, header_size) || !begins_with(fatbin, fatbin_magic)) return std::nullopt;
  const std::uint64_t body_size = jw::detail::u64_at({fatbin, header_size}, 8);
  if (body_size > jw::limits::input_bytes || !is_readable(fatbin, header_size + body_size)) return std::nullopt;
  return unit_of_fatbin(jw::bytes::borrow(fatbin, header_size + body_size));
}

// The driver reads up to the first NUL.
std::optional<code_unit> unit_of_ptx(const jw::bytes& content) {
  const jw::bytes text = content.slice(0, content.view().find('\0'));
  if (!jw::detail::looks_like_ptx(text.view())) return std::nullopt;
  const jw::result<jw::detail::entry> header = jw::detail::read_ptx_header({}, text);
  if (!header) return std::nullopt;
  return code_unit{{{}, {*header}}};
}

std::optional<module_image> image_of(std::optional<code_unit> unit) {
  if (!unit) return std::nullopt;
  return module_image{std::move(*unit), {}};
}

std::optional<module_image> image_of(const fatbin_wrapper& wrapper) {
  std::optional<module_image> image = image_of(unit_of_fatbin(wrapper.fatbin));
  if (!image || wrapper.version == fatbin_wrapper::layout::one_fatbin) return image;
  if (wrapper.version != fatbin_wrapper::layout::with_units) return std::nullopt;
  for (const char* const* fatbin = wrapper.units; fatbin != nullptr && *fatbin != nullptr; ++fatbin) {
    std::optional<code_unit> unit = unit_of_fatbin(*fatbin);
    if (!unit) return std::nullopt;
    if (!unit->entries.empty()) image->rdc_units.push_back(std::move(*unit));
  }
  return image;
}

bool is_of_type(input_type type, jw::code_kind kind) {
  constexpr jw::code_kind kinds[] = {jw::code_kind::cubin, jw::code_kind::ptx, jw::code_kind::fatbin,
                                     jw::code_kind::object, jw::code_kind::archive};
  return type >= input_type::cubin && type <= input_type::archive && kinds[static_cast<int>(type)] == kind;
}

}  // namespace

std::optional<module_image> read_image(const void* image) {
  const char* const start = static_cast<const char*>(image);
  if (start == nullptr || begins_with(start, "\177ELF")) return std::nullopt;
  if (begins_with(start, fatbin_magic)) return image_of(unit_of_fatbin(start));
  if (!begins_with(start, fatbin_wrapper::magic_text))
    return image_of(unit_of_ptx(jw::bytes::borrow(std::string_view(start))));
  fatbin_wrapper wrapper{};
  std::memcpy(&wrapper, start, sizeof wrapper);
  return image_of(wrapper);
}

std::optional<module_image> read_image(const jw::bytes& file_content) {
  return image_of(jw::detail::looks_like_fatbin(file_content.view()) ? unit_of_fatbin(file_content)
                                                                     : unit_of_ptx(file_content));
}

std::optional<std::vector<code_unit>> read_link_input(input_type type, const jw::bytes& content) {
  if (!is_of_type(type, jw::detail::kind_of_content(content.view()))) return std::nullopt;
  if (type == input_type::ptx) {
    const std::optional<code_unit> unit = unit_of_ptx(content);
    return unit ? std::optional(std::vector{*unit}) : std::nullopt;
  }
  const jw::result<jw::detail::outline> outline = jw::detail::read_outline({}, content);
  if (!outline || !outline->with_tile_ir.empty() || !outline->non_relocatable.empty()) return std::nullopt;
  std::vector<code_unit> units;
  for (const jw::detail::translation_unit& unit : outline->units) units.push_back({unit});
  return units;
}

std::optional<jw::bytes> read_regular_file(const char* path) {
  if (path == nullptr || !jw::detail::os::status_of(path).is_regular) return std::nullopt;
  const jw::result<jw::bytes> content = jw::detail::os::read_file(path);
  return content ? std::optional(*content) : std::nullopt;
}

std::optional<std::vector<std::string>> recorded_ptxas_flags(const jw::detail::entry& ptx) {
  using jw::detail::is_listed;
  std::vector<std::string> flags;
  for (const std::string_view word : jw::detail::split(ptx.flags_for_driver, ' ')) {
    if (!jw::detail::starts_with(word, "-") && !flags.empty()) {
      flags.back().append("=").append(word);
    } else if (!is_listed({"--compile-only", "-c", "-v", "--verbose"}, word)) {
      flags.emplace_back(word == "--generate-line-info" ? "-lineinfo" : word);
    }
  }
  for (const std::string& flag : flags) {
    const bool is_known =
        !jw::detail::first_uncompared_flag({flag}) ||
        is_listed({"-g", "--device-debug", "--dont-merge-basicblocks", "--return-at-end", "-Ofc", "--Ofast-compile",
                   "--device-stack-protector", "--split-compile", "-split-compile"},
                  jw::detail::before(flag, "="));
    if (!is_known) return std::nullopt;
  }
  return flags;
}

}  // namespace proxy
