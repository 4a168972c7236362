// The symbols of all the inputs of a link, resolved against each other as the vendor's linker does.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "jitweld/api/core/result.hpp"
#include "jitweld/detail/code/symbols/signature.hpp"
#include "jitweld/detail/code/symbols/table.hpp"

JITWELD_BEGIN
namespace detail {

struct named_table {
  std::string_view input;
  const symbol_table* table = nullptr;  // null where the symbols cannot be read
  bool hidden = false;                  // its kernels are the vendor's own, and are kept only if launched
  bool is_ptx = false;
  bool is_ltoir = false;  // the optimiser may remove any use, and floating-point parameters show only their size
};

// The linker leaves these for the driver to supply at load time.
inline bool driver_supplies(std::string_view name) {
  for (const std::string_view start : {"__cuda_syscall", "cnp", "cudaGraph", "__nv_ptx_builtin_", ".nv."}) {
    if (starts_with(name, start)) return true;
  }
  return name == "vprintf" || name == "vfprintf" || name == "malloc" || name == "free" || name == "__assertfail" ||
         name == "__profile";
}

inline bool is_dynamic_shared(const symbol& one) { return one.kind == symbol_kind::shared && one.size == 0; }

inline bool is_driver_function(const symbol& one) {
  return !one.defined && one.binding == symbol_binding::strong && is_code_symbol(one.kind) && driver_supplies(one.name);
}

// It views the tables, which must outlive it.
class symbol_graph {
 public:
  struct place {
    std::uint32_t input = 0;
    std::uint32_t index = 0;
  };

  // Add every input before asking anything.
  void add(const named_table& input) {
    const auto position = static_cast<std::uint32_t>(inputs_.size());
    const std::size_t count = input.table == nullptr ? 0 : input.table->symbols.size();
    inputs_.push_back(input);
    live_.push_back(std::vector<bool>(count));
    for (std::uint32_t index = 0; index < count; ++index) {
      const symbol& one = input.table->symbols[index];
      if (one.name.empty() || !one.defined || one.binding == symbol_binding::local) continue;
      definitions& known = definitions_[one.name];
      if (known.all.empty() || (one.binding == symbol_binding::strong && !known.is_strong)) {
        known.winner = {position, index};
        known.is_strong = one.binding == symbol_binding::strong;
      }
      known.all.push_back({position, index});
    }
  }

  const symbol_table::node& at(place where) const { return inputs_[where.input].table->symbols[where.index]; }
  std::string_view input_of(place where) const { return inputs_[where.input].input; }
  bool is_hidden(place where) const { return inputs_[where.input].hidden; }
  bool is_complete() const {
    return !any_of(inputs_, [](const named_table& one) { return one.table == nullptr; });
  }
  bool has_ltoir() const {
    return any_of(inputs_, [](const named_table& one) { return one.is_ltoir; });
  }
  const std::vector<named_table>& inputs() const { return inputs_; }
  const std::vector<bool>& live(std::size_t input) const { return live_[input]; }

  // The definitions that the linker may choose for a name that is not static.
  std::vector<place> candidates_for(place name) const {
    const definitions* found = at(name).binding == symbol_binding::local ? nullptr : definitions_of(at(name).name);
    if (found == nullptr) return {};
    return found->is_strong ? std::vector{found->winner} : found->all;
  }

  void for_each(function_ref<void(place, const symbol_table::node&)> visit) const {
    for (std::uint32_t input = 0; input < inputs_.size(); ++input) {
      const symbol_table* table = inputs_[input].table;
      for (std::uint32_t index = 0; table != nullptr && index < table->symbols.size(); ++index) {
        if (!table->symbols[index].name.empty()) visit(place{input, index}, table->symbols[index]);
      }
    }
  }

  // Two strong definitions, or two views of a symbol that disagree. nvJitLink 12.6 and later lets both through.
  result<void> check_conflicts() const {
    result<void> outcome;
    for_each([this, &outcome](place here, const symbol_table::node& one) {
      // ptxas drops the declaration of a function that nothing calls.
      const bool is_dropped = !one.defined && is_code_symbol(one.kind) && !one.used;
      if (!outcome || one.binding == symbol_binding::local || is_dropped) return;
      if (const definitions* found = definitions_of(one.name)) outcome = compare(here, found->winner);
    });
    return outcome;
  }

  // Marks what the wanted kernels, or all kernels, and the initialisers of variables reach.
  void mark_live(const std::vector<std::string>& wanted) {
    const std::unordered_set<std::string_view> names(wanted.begin(), wanted.end());
    const bool complete = is_complete();
    std::vector<place> pending;
    for_each([&](place here, const symbol_table::node& one) {
      const bool is_kernel = one.kind == symbol_kind::kernel;
      const bool is_root = is_kernel ? (wanted.empty() ? !is_hidden(here) : names.count(one.name) != 0)
                                     : one.kind != symbol_kind::function;
      if (one.defined && is_root) pending.push_back(here);
    });
    for (std::uint32_t input = 0; input < inputs_.size(); ++input) {
      if (inputs_[input].table == nullptr) continue;
      for (const std::uint32_t index : inputs_[input].table->used_by_data) pending.push_back({input, index});
    }
    spread(std::move(pending));
    for_each([this](place here, const symbol_table::node& one) {
      if (live_[here.input][here.index] && is_unresolved(one)) undefined_.push_back(here);
    });
    if (complete && !has_ltoir()) return;
    // Code that cannot be read or pruned may call any function that others can see.
    pending = {};
    for_each([&pending](place here, const symbol_table::node& one) {
      if (one.kind == symbol_kind::function && one.binding != symbol_binding::local) pending.push_back(here);
    });
    spread(std::move(pending));
  }

  // Needed by live code and defined by no input that could be read.
  const std::vector<place>& undefined() const { return undefined_; }

  // The linker also refuses a variable that is only declared, and the code that cannot be read may call anything.
  std::vector<place> maybe_undefined() const {
    std::vector<place> found;
    for_each([&](place here, const symbol_table::node& one) {
      if (is_unresolved(one) && (!is_code_symbol(one.kind) || live_[here.input][here.index])) found.push_back(here);
    });
    return found;
  }

  // The functions, such as malloc, that live code calls and only the driver defines.
  std::vector<std::string> left_to_driver() const {
    std::vector<std::string> names;
    for_each([&](place here, const symbol_table::node& one) {
      if (live_[here.input][here.index] && is_driver_function(one) && definitions_of(one.name) == nullptr)
        add_once(names, one.name);
    });
    return names;
  }

  std::vector<std::string> names_at(const std::vector<place>& places) const {
    std::vector<std::string> names;
    for (const place where : places) names.push_back(at(where).name);
    return names;
  }

 private:
  // Of one name.
  struct definitions {
    std::vector<place> all;
    place winner;  // the first strong one, or else the first
    bool is_strong = false;
  };

  const definitions* definitions_of(std::string_view name) const {
    const auto found = definitions_.find(name);
    return found == definitions_.end() ? nullptr : &found->second;
  }

  bool is_unresolved(const symbol& one) const {
    return !one.defined && one.binding == symbol_binding::strong && !is_dynamic_shared(one) &&
           !driver_supplies(one.name) && definitions_of(one.name) == nullptr;
  }

  result<void> compare(place here, place there) const {
    if (here.input == there.input) return {};
    const symbol_table::node& one = at(here);
    const symbol_table::node& other = at(there);
    if (one.defined && one.binding == symbol_binding::strong) {
      return fail(error_kind::duplicate_symbol,
                  {"the ", to_string(one.kind), " ", quoted_symbol(one.name), " is defined in both ", input_of(there),
                   " and ", input_of(here), ". Remove one definition, or make it static, inline or .weak."});
    }
    const auto differ = [&](const std::string& mine, const std::string& theirs) {
      return fail(error_kind::prototype_mismatch, {quoted_symbol(one.name), " is ", mine, " in ", input_of(here),
                                                   ", but ", theirs, " in ", input_of(there), ". ", make_them_agree});
    };
    // A cubin does not mark a kernel that it only declares.
    if (one.kind != other.kind && (one.defined || !is_code_symbol(one.kind) || !is_code_symbol(other.kind))) {
      return differ(cat({"a ", to_string(one.kind)}), cat({"a ", to_string(other.kind)}));
    }
    const auto letters = [&](const symbol_table::node& function) {
      const bool by_size = inputs_[here.input].is_ltoir || inputs_[there.input].is_ltoir;
      // numba-cuda declares a void function as returning a pointer, which the optimiser mends if no call reads it.
      const bool is_void = function.result_is_unread && inputs_[there.input].is_ltoir && other.signature[0] == 'v';
      const std::string known = is_void ? "v" + function.signature.substr(1) : function.signature;
      return by_size ? sizes_only(known) : known;
    };
    if (one.kind == symbol_kind::function && other.kind == symbol_kind::function && !one.signature.empty() &&
        !other.signature.empty() && !may_be_same(letters(one), letters(other))) {
      return differ(signature_text(one.signature), signature_text(other.signature));
    }
    if (one.managed != other.managed) return one.managed ? differ("managed", "not") : differ("not managed", "managed");
    const bool merges = one.binding == symbol_binding::common && other.binding == symbol_binding::common;
    if (one.size != other.size && one.size != 0 && other.size != 0 && !merges && one.kind != symbol_kind::other) {
      return differ(cat({one.size, " bytes"}), cat({other.size, " bytes"}));
    }
    return {};
  }

  void spread(std::vector<place> pending) {
    while (!pending.empty()) {
      const place here = pending.back();
      pending.pop_back();
      if (live_[here.input].empty() || live_[here.input][here.index]) continue;
      const symbol_table::node& one = at(here);
      const definitions* found = one.binding == symbol_binding::local ? nullptr : definitions_of(one.name);
      if (found != nullptr && found->is_strong) {
        pending.push_back(found->winner);
        // The linker never reads a weak definition that comes after the strong one.
        if (one.defined && found->winner.input < here.input) continue;
      } else if (found != nullptr && expanded_.insert(one.name).second) {
        // Among weak definitions the linker picks by register count, so any of them may be the one.
        append(pending, found->all);
      }
      live_[here.input][here.index] = true;
      for (const std::uint32_t used : one.uses) pending.push_back({here.input, used});
    }
  }

  std::vector<named_table> inputs_;
  std::unordered_map<std::string_view, definitions> definitions_;
  std::unordered_set<std::string_view> expanded_;  // the names whose weak definitions were all followed
  std::vector<std::vector<bool>> live_;
  std::vector<place> undefined_;
};

}  // namespace detail

JITWELD_END
