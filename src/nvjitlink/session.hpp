// One nvJitLinkHandle. jitweld does its link, until it meets what only the vendor can do or tell; then the vendor's
// library gets all the calls so far, and every later one.
#pragma once

#include <cstddef>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "src/nvjitlink/vendor.hpp"

namespace drop_in {

// Not thread-safe, as the vendor's handles are not.
class session {
 public:
  explicit session(const jw::result<vendor>& real) : vendor_(real) {}
  session(const session&) = delete;
  session& operator=(const session&) = delete;
  ~session();

  status create(const std::vector<std::string>& words);
  status add(input_type type, const void* data, std::size_t size, const char* name);
  status add_file(input_type type, const char* path);
  status complete();
  status get_size(product which, std::size_t* size);
  status get(product which, void* buffer);

 private:
  struct input {
    input_type type;
    std::string name;  // the vendor keeps a pointer to it
    jw::linkable_code code;
  };

  std::optional<std::vector<std::string>> exact_kernels() const;
  bool is_for_vendor(const jw::error& failure) const;
  status refuse(status code, const jw::error& failure);
  status hand_over();
  std::optional<std::string_view> own(product which) const;

  const jw::result<vendor>& vendor_;
  void* handle_ = nullptr;  // the vendor's
  bool is_handed_over_ = false;
  jw::link_options options_;
  std::list<input> inputs_;
  bool has_ltoir_ = false;
  bool is_complete_ = false;
  status failure_ = status::success;  // of a refusal of our own, which is final
  std::optional<jw::linked_image> image_;
  std::string ptx_;
  std::string error_log_;
  std::string info_log_;
};

}  // namespace drop_in
