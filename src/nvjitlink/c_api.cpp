#include "src/nvjitlink/c_api.hpp"

#include <algorithm>
#include <memory>

#include "src/nvjitlink/session.hpp"

namespace drop_in {
namespace {

template <class Needed, class Work>
status guarded(const Needed* needed, const Work& work) noexcept {
  if (needed == nullptr) return status::null_input;
  try {
    return work();
  } catch (...) {
    return status::internal;
  }
}

// jitweld's search for nvJitLink passes over a library that has this note, and so never takes the drop-in for the real
// one.
struct elf_note {
  std::uint32_t name_size = sizeof jw::detail::os::drop_in_note;
  std::uint32_t content_size = 0;
  std::uint32_t type = 0;
  char name[sizeof jw::detail::os::drop_in_note] = {};

  constexpr elf_note() {
    for (std::size_t i = 0; i < sizeof name; ++i) name[i] = jw::detail::os::drop_in_note[i];
  }
};
[[gnu::used, gnu::section(".note.jitweld"), gnu::aligned(4)]] constexpr elf_note note;

}  // namespace

// As the vendor's does, a failed call still gives a handle, which has the log.
status create(major_version major, session** handle, std::uint32_t count, const char* const* options) noexcept {
  return guarded(handle, [&] {
    *handle = nullptr;
    if (options == nullptr || std::count(options, options + count, nullptr) != 0) return status::null_input;
    auto made = std::make_unique<session>(vendor::of(major));
    const status created = made->create({options, options + count});
    *handle = made.release();
    return created;
  });
}

status destroy(session** handle) noexcept {
  return guarded(handle == nullptr ? nullptr : *handle, [handle] {
    delete std::exchange(*handle, nullptr);
    return status::success;
  });
}

status add_data(session* handle, input_type type, const void* data, std::size_t size, const char* name) noexcept {
  return guarded(handle, [&] { return handle->add(type, data, size, name); });
}

status add_file(session* handle, input_type type, const char* path) noexcept {
  return guarded(handle, [&] { return handle->add_file(type, path); });
}

status complete(session* handle) noexcept {
  return guarded(handle, [handle] { return handle->complete(); });
}

status get_size(session* handle, product which, std::size_t* size) noexcept {
  return guarded(handle, [&] { return handle->get_size(which, size); });
}

status get(session* handle, product which, void* buffer) noexcept {
  return guarded(handle, [&] { return handle->get(which, buffer); });
}

status version(major_version of, unsigned* major, unsigned* minor) noexcept {
  return guarded(major == nullptr ? nullptr : minor, [&] {
    const jw::result<vendor>& real = vendor::of(of);
    // No handle exists yet to hold a log.
    if (!real) std::fprintf(stderr, "jitweld: %s\n", real.error().message().c_str());
    if (!real) return status::internal;
    *major = static_cast<unsigned>(jw::major_of(*real->library.version));
    *minor = static_cast<unsigned>(jw::minor_of(*real->library.version));
    return status::success;
  });
}

}  // namespace drop_in
