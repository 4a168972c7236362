// How NVRTC compiles CUDA source.
#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/api/core/bytes.hpp"

JITWELD_BEGIN

struct source_header {
  std::string name;  // as written in #include
  bytes text;
};

namespace detail {

struct bundle_facts;

struct bundle_state {
  std::vector<source_header> headers;
  lazy<bundle_facts> facts = {};
  lazy<std::string> digest = {};  // of the texts as they were given
};

}  // namespace detail

// Headers that many sources share. They are read and hashed once, and a cache entry holds only their digest.
// Immutable, cheap to copy and safe to share.
class header_bundle {
 public:
  explicit header_bundle(std::vector<source_header> headers)
      : state_(detail::share(detail::bundle_state{std::move(headers)})) {}
  explicit header_bundle(std::initializer_list<source_header> headers) : header_bundle(std::vector(headers)) {}
  // Moving copies it, so that a value which was moved from stays whole.
  header_bundle(const header_bundle&) = default;
  header_bundle& operator=(const header_bundle&) = default;

  const std::vector<source_header>& headers() const { return state_->headers; }

 private:
  friend detail::access;
  std::shared_ptr<const detail::bundle_state> state_;
};

enum class language_standard : unsigned char { cpp11 = 11, cpp14 = 14, cpp17 = 17, cpp20 = 20, cpp23 = 23 };

inline std::string to_string(language_standard standard) { return "c++" + std::to_string(static_cast<int>(standard)); }

struct source_options {
  std::vector<std::string> include_dirs;
  std::vector<std::string> defines;  // "NAME" or "NAME=VALUE", each one string
  std::vector<source_header> headers;
  std::vector<std::string> name_expressions;  // "kernel<int>", "&table"; see linked_image::lowered_name
  std::vector<std::string> flags;             // passed to NVRTC as they are

  std::vector<header_bundle> bundles = {};                   // searched after `headers`
  std::optional<language_standard> standard = std::nullopt;  // unset: NVRTC's default, which is C++17
  bool fast_math = false;
  bool default_device = false;   // a function without __host__ or __device__ is a device function
  bool standard_headers = true;  // <cstdint> and the like, built on libcu++
};

namespace detail {

inline constexpr language_standard language_standards[] = {language_standard::cpp11, language_standard::cpp14,
                                                           language_standard::cpp17, language_standard::cpp20,
                                                           language_standard::cpp23};

struct lowered_name {
  std::string expression;
  std::string symbol;
};

}  // namespace detail

JITWELD_END
