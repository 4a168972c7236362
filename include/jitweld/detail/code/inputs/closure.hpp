// Flattening libraries into the list that a link works on.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "jitweld/api/code_library.hpp"

JITWELD_BEGIN
namespace detail {

struct listed_input {
  input_ptr code;
  std::string name;
  std::string runtime_library;  // the one that brought it in; empty if none did
};

inline constexpr const char* device_runtime_name = "cudadevrt";

// Inputs in order, each once, and the runtime libraries met on the way, which are not opened.
class closure {
 public:
  result<void> add(const library_ptr& library) {
    if (library->depth > limits::nesting) {
      return fail(error_kind::limit_exceeded,
                  {"libraries are nested ", library->depth, " deep, and the limit is ", limits::nesting,
                   ". Collect them with code_library::builder instead of wrapping one in the next."});
    }
    visit(library, {});
    return check_count();
  }

  // Adds the content of a runtime library.
  result<void> open(const library_ptr& library) {
    add_once(opened_, library->runtime_name);
    visit_members(*library, library->runtime_name);
    return check_count();
  }

  // Opens the libraries that inputs are marked as needing, but for the device runtime, which depends on the route.
  result<void> open_marked() {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const listed_input input = inputs_[i];
      for (const std::string& name : input.code->needed_libraries) {
        if (is_listed(opened_, name)) continue;
        const auto found = std::find_if(on_demand_.begin(), on_demand_.end(),
                                        [&name](const library_ptr& one) { return one->runtime_name == name; });
        if (found != on_demand_.end()) {
          if (auto opened = open(library_ptr(*found)); !opened) return opened;
        } else if (name != device_runtime_name) {
          return fail(error_kind::bad_input,
                      {input.name, " needs the runtime library '", name, "', which is not among the inputs. Add it."});
        }
      }
    }
    return {};
  }

  // Of two with one name, the first.
  std::vector<library_ptr> unopened() const {
    std::vector<library_ptr> closed;
    std::unordered_set<std::string_view> taken(opened_.begin(), opened_.end());
    for (const library_ptr& library : on_demand_) {
      if (taken.insert(library->runtime_name).second) closed.push_back(library);
    }
    return closed;
  }

  const std::vector<listed_input>& inputs() const { return inputs_; }
  const std::vector<library_ptr>& on_demand() const { return on_demand_; }
  const std::vector<std::string>& opened() const { return opened_; }

  std::vector<bound_hooks> hooks() const {
    std::vector<bound_hooks> all;
    std::unordered_set<const hook_pair*> met;
    for (const listed_input& one : inputs_) {
      for (const auto& pair : one.code->hooks) {
        if (met.insert(pair.get()).second) all.push_back({pair, one.name, one.runtime_library});
      }
    }
    return all;
  }

 private:
  void visit(const library_ptr& library, const std::string& owner) {
    if (!seen_.insert(library.get()).second) return;
    if (library->runtime_name.empty()) return visit_members(*library, owner);
    on_demand_.push_back(library);
  }

  void visit_members(const library_node& library, const std::string& owner) {
    for (const library_member& member : library.members) {
      if (member.library) {
        visit(member.library, owner);
      } else if (inputs_.size() <= limits::inputs && seen_.insert(member.code.get()).second) {
        inputs_.push_back({member.code, name_of(*member.code, inputs_.size()), owner});
      }
    }
  }

  result<void> check_count() const {
    if (inputs_.size() <= limits::inputs) return {};
    return fail(error_kind::limit_exceeded, {"a link takes at most ", limits::inputs, " inputs. Make several links."});
  }

  std::vector<listed_input> inputs_;
  std::vector<library_ptr> on_demand_;
  std::vector<std::string> opened_;
  std::unordered_set<const void*> seen_;
};

}  // namespace detail

JITWELD_END
