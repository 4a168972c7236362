// Telling which variables of unoptimised PTX are read-only literals that the compiler made, and so may be copied.
//
// Most are known by their names. But __unnamed_N is both the name of a function, as assert() passes it, and a temporary
// that a reference is bound to, which code may write. So it counts only if its address goes nowhere but to an
// assertion.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jitweld/detail/code/ptx/lexer.hpp"
#include "jitweld/detail/code/ptx/module.hpp"
#include "jitweld/detail/code/symbols/compiler_names.hpp"

JITWELD_BEGIN
namespace detail {

// Follows the addresses of unnamed variables through the registers of one function.
class address_tracker {
 public:
  // Marks those whose address is used for anything but an assertion.
  static void mark_escapes(const ptx_module& source, const ptx_item& function, std::vector<bool>& escapes) {
    address_tracker tracker(escapes);
    for (const std::uint32_t used : source.table.symbols[function.symbol].uses) {
      if (is_unnamed(source.table.symbols[used])) tracker.holders_[source.table.symbols[used].name] = {used};
    }
    // A loop can use a register above the line that sets it, so this goes on until no register gains an address.
    for (bool has_grown = !tracker.holders_.empty(); has_grown;) has_grown = tracker.read_statements(function.text);
  }

 private:
  explicit address_tracker(std::vector<bool>& escapes) : escapes_(escapes) {}

  bool read_statements(std::string_view text) {
    bool has_grown = false;
    std::vector<std::string_view> statement;
    ptx_lexer tokens(text);
    for (std::string_view token = tokens.next(); !token.empty(); token = tokens.next()) {
      if (token != ";") {
        statement.push_back(token);
        continue;
      }
      has_grown = read_statement(statement) || has_grown;
      statement.clear();
    }
    mark(std::exchange(arguments_, {}));
    return has_grown;
  }

  // True if a register has gained an address.
  bool read_statement(const std::vector<std::string_view>& statement) {
    const auto has = [&statement](std::string_view token) {
      return std::find(statement.begin(), statement.end(), token) != statement.end();
    };
    std::set<std::uint32_t> mentioned;
    for (const std::string_view token : statement) {
      if (const auto found = holders_.find(token); found != holders_.end())
        mentioned.insert(found->second.begin(), found->second.end());
    }
    // Such a statement ends in: destination, source.
    const std::size_t size = statement.size();
    if ((has("mov") || has("cvta")) && size > 3 && statement[size - 2] == "," && is_ptx_name(statement[size - 3])) {
      if (mentioned.empty()) return false;
      std::set<std::uint32_t>& held = holders_[statement[size - 3]];
      return std::exchange(held, mentioned) != mentioned;
    }
    if (has("st") && has(".param")) {
      arguments_.insert(mentioned.begin(), mentioned.end());
      return false;
    }
    mark(mentioned);
    if (has("call")) {
      const std::set<std::uint32_t> passed = std::exchange(arguments_, {});
      if (!has("__assertfail")) mark(passed);
    }
    return false;
  }

  void mark(const std::set<std::uint32_t>& variables) {
    for (const std::uint32_t variable : variables) escapes_[variable] = true;
  }

  std::vector<bool>& escapes_;
  std::unordered_map<std::string_view, std::set<std::uint32_t>> holders_;  // the variables themselves, and registers
  std::set<std::uint32_t> arguments_;                                      // of the next call
};

// For each symbol.
inline std::vector<bool> find_read_only_literals(const ptx_module& source) {
  const std::vector<symbol_table::node>& symbols = source.table.symbols;
  std::vector<bool> escapes(symbols.size());
  for (const ptx_item& item : source.items) {
    if (item.defines && is_code_symbol(symbols[item.symbol].kind)) address_tracker::mark_escapes(source, item, escapes);
    if (is_code_symbol(symbols[item.symbol].kind)) continue;
    for (const std::uint32_t used : symbols[item.symbol].uses) escapes[used] = true;
  }
  std::vector<bool> literals;
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    const symbol& one = symbols[i];
    const bool is_first_value = one.kind == symbol_kind::global && is_initial_value(one);
    literals.push_back(has_name_of_literal(one) || is_first_value || (is_unnamed(one) && !escapes[i]));
  }
  return literals;
}

}  // namespace detail

JITWELD_END
