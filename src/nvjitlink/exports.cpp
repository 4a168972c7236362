// nvJitLink's C functions, under their plain names and under those of each minor version of NVJITLINK_MAJOR.
#include "src/nvjitlink/c_api.hpp"

using drop_in::input_type;
using drop_in::product;
using drop_in::session;
using drop_in::status;

namespace {
constexpr drop_in::major_version major_exported{NVJITLINK_MAJOR};
}

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-reserved-identifier, readability-identifier-naming)
#define ALIAS(name, suffix)                   \
  extern "C" [[gnu::alias("nvJitLink" #name), \
               gnu::visibility("default")]] decltype(nvJitLink##name) __nvJitLink##name##suffix;

// clang-format off
#if NVJITLINK_MAJOR == 12
#define ALIASES(name) \
  ALIAS(name, _12_0) ALIAS(name, _12_1) ALIAS(name, _12_2) ALIAS(name, _12_3) ALIAS(name, _12_4) \
  ALIAS(name, _12_5) ALIAS(name, _12_6) ALIAS(name, _12_7) ALIAS(name, _12_8) ALIAS(name, _12_9)
#else
#define ALIASES(name) \
  ALIAS(name, _13_0) ALIAS(name, _13_1) ALIAS(name, _13_2) ALIAS(name, _13_3) ALIAS(name, _13_4) ALIAS(name, _13_5)
#endif

#define EXPORT(name, parameters, call) \
  extern "C" [[gnu::visibility("default")]] status nvJitLink##name parameters { return drop_in::call; } \
  ALIASES(name)

#define EXPORT_PRODUCT(name, which) \
  EXPORT(Get##name##Size, (session* handle, std::size_t* size), get_size(handle, which, size)) \
  EXPORT(Get##name, (session* handle, void* buffer), get(handle, which, buffer))

EXPORT(Create, (session** handle, std::uint32_t count, const char* const* options),
       create(major_exported, handle, count, options))
EXPORT(Destroy, (session** handle), destroy(handle))
EXPORT(AddData, (session* handle, input_type type, const void* data, std::size_t size, const char* name),
       add_data(handle, type, data, size, name))
EXPORT(AddFile, (session* handle, input_type type, const char* path), add_file(handle, type, path))
EXPORT(Complete, (session* handle), complete(handle))
EXPORT_PRODUCT(LinkedCubin, product::cubin)
EXPORT_PRODUCT(LinkedPtx, product::ptx)
EXPORT_PRODUCT(ErrorLog, product::error_log)
EXPORT_PRODUCT(InfoLog, product::info_log)
#if NVJITLINK_MAJOR >= 13
EXPORT_PRODUCT(LinkedLTOIR, product::ltoir)
#endif
// clang-format on

extern "C" [[gnu::visibility("default")]] status nvJitLinkVersion(unsigned* major, unsigned* minor) {
  return drop_in::version(major_exported, major, minor);
}
// NOLINTEND(bugprone-macro-parentheses, bugprone-reserved-identifier, readability-identifier-naming)
