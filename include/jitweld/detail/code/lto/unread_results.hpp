// Finds the declared functions whose result no caller reads, in PTX as NVVM writes it.
#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jitweld/detail/code/ptx/lexer.hpp"
#include "jitweld/detail/code/ptx/module.hpp"
#include "jitweld/detail/code/symbols/signature.hpp"

JITWELD_BEGIN
namespace detail {

inline bool is_import_with_scalar_result(const symbol_table::node& one) {
  if (one.defined || one.kind != symbol_kind::function || one.address_taken || one.signature.empty()) return false;
  std::string_view letters = one.signature;
  const std::string_view returned = take_type(letters);
  return returned.size() == 1 && returned != "v";
}

// Each call has a block of its own, where the only registers after the callee's name are those that take the result.
inline void mark_unread_results(const std::vector<ptx_item>& items, symbol_table& table) {
  for (symbol_table::node& one : table.symbols) one.result_is_unread = is_import_with_scalar_result(one);
  for (const ptx_item& item : items) {
    if (!item.defines) continue;
    std::unordered_map<std::string_view, symbol_table::node*> callees;
    for (const std::uint32_t used : table.symbols[item.symbol].uses) {
      if (table.symbols[used].result_is_unread) callees.emplace(table.symbols[used].name, &table.symbols[used]);
    }
    if (callees.empty()) continue;

    std::unordered_map<std::string_view, unsigned> mentions;
    std::vector<std::pair<symbol_table::node*, std::string_view>> results;
    symbol_table::node* callee = nullptr;
    ptx_lexer tokens(item.text);
    for (std::string_view token = tokens.next(); !token.empty(); token = tokens.next()) {
      if (token[0] == '%') {
        ++mentions[token];
        if (callee != nullptr) results.emplace_back(callee, token);
      } else if (token == "}") {
        callee = nullptr;
      } else if (const auto found = callees.find(token); found != callees.end()) {
        callee = found->second;
      }
    }
    for (const auto& [function, name] : results) function->result_is_unread &= mentions[name] == 1;
  }
}

}  // namespace detail

JITWELD_END
