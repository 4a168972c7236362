// The probe that lets a deployment overrule another through environment variables.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/base/function_ref.hpp"
#include "jitweld/detail/os/platform.hpp"
#include "jitweld/policy/contracts.hpp"
#include "jitweld/probe/system.hpp"

JITWELD_BEGIN
namespace detail {

// The word that the variable holds; the first when it is unset.
inline result<std::string_view> word_from(const char* variable, std::initializer_list<std::string_view> words) {
  const std::string value = os::environment_variable(variable);
  std::vector<std::string> allowed;
  for (std::string_view word : words) {
    if (value.empty() || value == word) return word;
    allowed.emplace_back(word);
  }
  return fail(error_kind::bad_option, {variable, " is '", value, "'. Set it to one of: ", join(allowed), "."});
}

inline result<std::optional<cuda_version>> version_from(const char* variable) {
  const std::string value = os::environment_variable(variable);
  const std::optional<cuda_version> version = leading_version(value, cuda);
  if (value.empty() || (version && to_string(*version) == value && *version >= cuda(11, 0))) return version;
  return fail(
      error_kind::bad_option,
      {variable, " is '", value, "'. Set it to a CUDA release from 11.0, as MAJOR.MINOR: for example 12.4 or 13.0."});
}

inline result<environment> overrule(function_ref<result<environment>(const detector&)> inner,
                                    const detector& installed) {
  const auto mvc = word_from("JITWELD_MVC", {"auto", "on", "off"});
  if (!mvc) return mvc.error();
  const auto backend = word_from("JITWELD_BACKEND", {"auto", "nvjitlink", "ptxas", "ptxcompiler", "nvlink", "driver"});
  if (!backend) return backend.error();
  const auto driver = version_from("JITWELD_DRIVER_VERSION");
  if (!driver) return driver.error();
  const auto toolkit = version_from("JITWELD_TOOLKIT_VERSION");
  if (!toolkit) return toolkit.error();

  result<environment> env =
      *driver && *toolkit ? inner([&] { return with_versions(*driver, **toolkit); }) : inner(installed);
  if (!env) return env;
  if (*driver) env->driver = *driver;
  if (*toolkit) {
    environment stated = with_versions(env->driver, **toolkit);
    stated.mvc = env->mvc;
    stated.backend = env->backend;
    *env = stated;
  }
  if (*mvc != "auto") env->mvc = *mvc == "on" ? mvc_mode::on : mvc_mode::off;
  if (*backend != "auto") env->backend = *backend;
  return env;
}

}  // namespace detail

// Reads the variables at each call. With both versions given, `Inner` is shown those, and nothing is searched for.
template <class Inner = system_probe>
struct env_probe {
  static constexpr abilities<env_probe> can = detail::declares<Inner>(ability::partial_view)
                                                  ? abilities<env_probe>{ability::partial_view}
                                                  : abilities<env_probe>{};

  Inner inner;

  result<environment> probe(const detector& installed) const {
    return detail::overrule([this](const detector& machine) -> result<environment> { return inner.probe(machine); },
                            installed);
  }
};

JITWELD_END
