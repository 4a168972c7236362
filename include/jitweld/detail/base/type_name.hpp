// The names of types, without RTTI.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "jitweld/detail/base/text.hpp"

JITWELD_BEGIN
namespace detail {

template <class T>
std::string_view signature_naming() {
#ifdef _MSC_VER
  return __FUNCSIG__;
#else
  return __PRETTY_FUNCTION__;
#endif
}

// The compiler spells out the type between the same two texts as it does `double`.
template <class T>
std::string type_name() {
  const std::string_view known = signature_naming<double>();
  const std::string_view signature = signature_naming<T>();
  const std::size_t start = known.rfind("double");
  std::string name(trim(signature.substr(start, signature.size() - known.size() + std::string_view("double").size())));
  for (const std::string_view scope : {"{anonymous}::", "(anonymous namespace)::", "`anonymous namespace'::"})
    name = replace_all(name, scope, "");
  return replace_all(name, "__int64", "long long");
}

}  // namespace detail

JITWELD_END
