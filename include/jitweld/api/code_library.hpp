// Libraries: immutable groups of inputs and of other libraries.
#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "jitweld/api/kind_traits.hpp"

JITWELD_BEGIN
namespace detail {

struct library_node;
using library_ptr = std::shared_ptr<const library_node>;

// Holds one of the two.
struct library_member {
  input_ptr code;
  library_ptr library;
};

struct library_node {
  std::vector<library_member> members;
  std::string runtime_name;  // not empty: linked only when needed
  bool is_function = false;  // made by device_function(), so runtime_name is a symbol that it must define
  std::size_t depth = 1;
};

inline library_ptr make_node(library_node node) {
  for (const library_member& member : node.members) {
    if (member.library) node.depth = std::max(node.depth, member.library->depth + 1);
  }
  return share(std::move(node));
}

}  // namespace detail

class code_library {
 public:
  // An input, a variant of inputs, or another library.
  class item {
   public:
    template <class Code, std::enable_if_t<detail::is_code<Code> || detail::is_code_variant<Code>, int> = 0>
    item(const Code& code) : member_{detail::input_of(code), nullptr} {}
    item(const code_library& library) : member_{nullptr, library.state_} {}

   private:
    friend code_library;
    detail::library_member member_;
  };

  // Collects items one at a time. Not thread-safe; the libraries that it builds are.
  class builder {
   public:
    builder& add(const item& more) {
      node_.members.push_back(more.member_);
      return *this;
    }
    code_library build() const { return detail::access::make<code_library>(detail::make_node(node_)); }

   private:
    detail::library_node node_;
  };

  code_library() : state_(detail::make_node({})) {}
  code_library(std::initializer_list<item> items) : state_(node_of(items)) {}
  template <class T, std::enable_if_t<std::is_convertible_v<const T&, item>, int> = 0>
  code_library(const std::vector<T>& items) : state_(node_of(items)) {}
  code_library(detail::access /*key*/, const detail::library_ptr& state) : state_(state) {}
  // Moving copies it, so that a value which was moved from stays whole.
  code_library(const code_library&) = default;
  code_library& operator=(const code_library&) = default;

 private:
  friend detail::access;

  template <class Range>
  static detail::library_ptr node_of(const Range& items) {
    builder all;
    for (const auto& one : items) all.add(one);
    return all.build().state_;
  }

  detail::library_ptr state_;
};

namespace detail {

inline code_library on_demand(std::string name, const code_library& content, bool is_function) {
  if (name.empty()) name = "runtime library";
  return access::make<code_library>(make_node({{{nullptr, access::state(content)}}, std::move(name), is_function}));
}

}  // namespace detail

// A library that is linked only when an input is needing(name), or leaves one of its symbols undefined.
inline code_library runtime_library(std::string name, const code_library& content) {
  return detail::on_demand(std::move(name), content, false);
}

// Declares an external device function. `definition` is linked only when an input calls `symbol`.
inline code_library device_function(std::string symbol, const code_library& definition) {
  return detail::on_demand(std::move(symbol), definition, true);
}

JITWELD_END
