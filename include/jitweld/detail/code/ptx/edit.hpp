// Changing a parsed module without parsing it again. Lines keep their numbers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/api/core/version.hpp"
#include "jitweld/detail/code/ptx/lexer.hpp"
#include "jitweld/detail/code/ptx/module.hpp"

JITWELD_BEGIN
namespace detail {

struct text_edit {
  std::string_view span;  // of the module's text
  std::string replacement;
};

// `edits` is in the order of the text. A view inside an edited span is left for the caller to set.
inline ptx_module with_edits(const ptx_module& source, const std::vector<text_edit>& edits) {
  std::string text;
  std::vector<std::pair<const char*, std::size_t>> anchors{{source.text.data(), 0}};  // where unchanged text resumes
  for (const text_edit& edit : edits) {
    text.append(anchors.back().first, edit.span.data()).append(edit.replacement);
    anchors.emplace_back(edit.span.data() + edit.span.size(), text.size());
  }
  text.append(anchors.back().first, source.text.data() + source.text.size());

  ptx_module edited = source;
  edited.text = std::move(text);
  const auto offset_of = [&](const char* old) {
    const auto anchor = std::upper_bound(anchors.begin(), anchors.end(), std::pair(old, npos)) - 1;
    return std::min(anchor->second + static_cast<std::size_t>(old - anchor->first), edited.text.size());
  };
  const auto move_view = [&](std::string_view& view) {
    if (view.empty()) return;
    const std::size_t start = offset_of(view.data());
    view = edited.text.view().substr(start, offset_of(view.data() + view.size()) - start);
  };
  for (std::string_view& line : edited.preamble) move_view(line);
  for (ptx_item& item : edited.items) {
    for (std::string_view* view : {&item.text, &item.name, &item.declaration}) move_view(*view);
  }
  for (auto* list : {&edited.files, &edited.debug_strings}) {
    for (ptx_named_text& one : *list) {
      move_view(one.name);
      move_view(one.text);
    }
  }
  return edited;
}

inline ptx_module with_version(const ptx_module& source, ptx_isa version) {
  ptx_lexer tokens(source.text.view());
  tokens.next();
  tokens.next();
  const std::size_t start = tokens.start();
  tokens.next();
  return with_edits(source, {{source.text.view().substr(start, tokens.end() - start), to_string(version)}});
}

inline std::string line_ends_of(std::string_view text) {
  std::string ends(static_cast<std::size_t>(std::count(text.begin(), text.end(), '\n')), '\n');
  return ends;
}

// Takes these definitions out of the table, with what only they used.
inline void forget_definitions(ptx_module& edited, const std::vector<bool>& gone) {
  std::vector<symbol_table::node>& symbols = edited.table.symbols;
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    symbols[i].used = symbols[i].address_taken = false;
    if (!gone[i]) continue;
    symbols[i].defined = false;
    symbols[i].binding = symbol_binding::strong;
    symbols[i].uses.clear();
    symbols[i].addresses.clear();
    edited.traits[i] = {};
  }
  for (const symbol_table::node& user : symbols) {
    for (const std::uint32_t used : user.uses) symbols[used].used = true;
    for (const std::uint32_t used : user.addresses)
      symbols[used].address_taken = symbols[used].kind == symbol_kind::function;
  }
}

// The text on one line, without comments.
inline std::string on_one_line(std::string_view text) {
  std::string line;
  ptx_lexer tokens(text);
  for (std::size_t end = 0; !tokens.peek().empty(); end = tokens.end()) {
    const std::string_view token = tokens.next();
    line.append(tokens.start() == end ? "" : " ").append(token);
  }
  return line;
}

// The module with these symbols only declared.
inline ptx_module without_definitions(const ptx_module& source, const std::vector<bool>& discarded) {
  constexpr std::string_view linkage = ".extern ";
  std::vector<text_edit> edits;
  for (const ptx_item& item : source.items) {
    if (!discarded[item.symbol]) continue;
    std::string text = cat({linkage, on_one_line(item.declaration), ";"});
    if (item.defines && !source.indivisible.empty() && is_code_symbol(source.table.symbols[item.symbol].kind)) {
      // Debug information names the labels in the body, which therefore stays, as a static function that nothing calls.
      const char* name_end = item.name.data() + item.name.size();
      text.append(item.declaration.data(), name_end)
          .append("$discarded")
          .append(name_end, item.text.data() + item.text.size());
    } else {
      text += line_ends_of(item.text);
    }
    edits.push_back({item.text, std::move(text)});
  }
  ptx_module edited = with_edits(source, edits);
  for (ptx_item& item : edited.items) {
    if (discarded[item.symbol])
      item = {item.symbol, false, item.text, {}, before(item.text.substr(linkage.size()), ";")};
  }
  forget_definitions(edited, discarded);
  return edited;
}

}  // namespace detail

JITWELD_END
