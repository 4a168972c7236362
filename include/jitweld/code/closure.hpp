// Flattening libraries into the list that a link works on.
#pragma once

#include <string>
#include <vector>

#include "jitweld/code/code_library.hpp"
#include "jitweld/core/hash_table.hpp"

JITWELD_BEGIN
namespace detail {

struct listed_input {
  input_ptr code;
  std::string name;
  std::string runtime_library;  // the one that brought it in; empty if none did
};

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

  const vector<listed_input>& inputs() const { return inputs_; }
  const vector<library_ptr>& on_demand() const { return on_demand_; }
  const std::vector<std::string>& opened() const { return opened_; }

  vector<bound_hooks> hooks() const {
    vector<bound_hooks> all;
    hash_set met;
    for (const listed_input& one : inputs_) {
      for (const auto& pair : one.code->hooks) {
        if (met.add(key_for(pair.get()))) all.push_back({pair, one.name, one.runtime_library});
      }
    }
    return all;
  }

 private:
  void visit(const library_ptr& library, const std::string& owner) {
    if (!seen_.add(key_for(library.get()))) return;
    if (library->runtime_name.empty()) return visit_members(*library, owner);
    on_demand_.push_back(library);
  }

  void visit_members(const library_node& library, const std::string& owner) {
    for (const library_member& member : library.members) {
      if (member.library) {
        visit(member.library, owner);
      } else if (inputs_.size() <= limits::inputs && seen_.add(key_for(member.code.get()))) {
        inputs_.push_back({member.code, name_of(*member.code, inputs_.size()), owner});
      }
    }
  }

  result<void> check_count() const {
    if (inputs_.size() <= limits::inputs) return {};
    return fail(error_kind::limit_exceeded, {"a link takes at most ", limits::inputs, " inputs. Make several links."});
  }

  vector<listed_input> inputs_;
  vector<library_ptr> on_demand_;
  std::vector<std::string> opened_;
  hash_set seen_;
};

}  // namespace detail

JITWELD_END
