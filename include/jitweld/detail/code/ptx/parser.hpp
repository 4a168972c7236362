// Reads the declarations of PTX in one pass. It does not judge instructions: ptxas does.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/code/formats/entry.hpp"
#include "jitweld/detail/code/formats/text_file.hpp"
#include "jitweld/detail/code/ptx/body.hpp"
#include "jitweld/detail/code/ptx/module.hpp"
#include "jitweld/detail/code/ptx/scope.hpp"

JITWELD_BEGIN
namespace detail {

class ptx_parser {
 public:
  // `text` is clean.
  static result<ptx_module> parse(std::string_view name, const bytes& text) {
    ptx_parser reader(text);
    while (!reader.tokens_.peek().empty()) {
      if (reader.statement()) continue;
      const unsigned line = line_at(text.view(), reader.statement_start_);
      if (reader.tokens_.start() == text.size()) return broken(name, {"it ends inside what begins on line ", line});
      ptx_module unread;
      unread.text = text;
      unread.unreadable = unread.indivisible = cat({"line ", line, " was not understood"});
      return unread;
    }
    return std::move(reader.module_);
  }

 private:
  explicit ptx_parser(const bytes& text) : state_{ptx_lexer(text.view()), {}, {}, {}} { module_.text = text; }

  std::string_view span(std::size_t from, std::size_t to) const { return module_.text.view().substr(from, to - from); }
  std::string_view since(std::size_t from) const { return span(from, tokens_.end()); }
  bool statement() {
    std::string_view word = tokens_.next();
    statement_start_ = tokens_.start();
    if (word == ".version" || word == ".target" || word == ".address_size" || word == ".pragma") return preamble(word);
    if (word == ".file") return file();
    if (word == ".section") return section();
    if (word == ".alias") return alias();
    if (word == ";") return true;

    const bool is_extern = word == ".extern";
    symbol_binding binding = symbol_binding::local;
    if (is_extern || word == ".visible") binding = symbol_binding::strong;
    if (word == ".weak") binding = symbol_binding::weak;
    if (word == ".common") binding = symbol_binding::common;
    if (binding != symbol_binding::local) word = tokens_.next();

    if (word == ".entry") return function(symbol_kind::kernel, binding);
    if (word == ".func") return function(symbol_kind::function, binding);

    const std::size_t head = tokens_.start();
    for (; word == ".align" || word == ".attribute"; word = tokens_.next()) {
      if (word == ".align" ? !leading_number(tokens_.next()) : !skip_parentheses(tokens_)) return false;
    }
    if (word == ".global") return variable(head, symbol_kind::global, binding, !is_extern);
    if (word == ".const") return variable(head, symbol_kind::constant, binding, !is_extern);
    if (word == ".shared") return variable(head, symbol_kind::shared, binding, !is_extern);
    return false;
  }

  bool preamble(std::string_view directive) {
    do {
      if (tokens_.next() == "debug") state_.keep_whole("it holds debug information");
    } while (tokens_.accept(","));
    if (directive == ".version") tokens_.next();
    if (directive == ".pragma" && tokens_.next() != ";") return false;
    if (!module_.items.empty()) state_.keep_whole("it changes its target or a pragma half-way");
    module_.preamble.push_back(since(statement_start_));
    return true;
  }

  bool file() {
    const std::string_view index = tokens_.next();
    const std::size_t from = tokens_.end();
    if (!starts_with(tokens_.next(), "\"")) return false;
    while (starts_with(tokens_.peek(), "\"")) tokens_.next();
    while (tokens_.accept(",")) tokens_.next();
    module_.files.push_back({index, since(from)});
    return true;
  }

  bool section() {
    const bool holds_strings = tokens_.next() == ".debug_str";
    if (tokens_.next() != "{") return false;
    std::vector<ptx_named_text>& strings = module_.debug_strings;
    std::size_t from = npos;
    for (std::string_view token = tokens_.next(); token != "}"; token = tokens_.next()) {
      if (token.empty()) return false;
      if (holds_strings && is_ptx_name(token) && tokens_.accept(":")) {
        strings.push_back({token, {}});
        from = tokens_.end();
      } else if (from == npos || is_ptx_name(token)) {
        state_.keep_whole("it holds debug information");
      } else {
        strings.back().text = since(from);
      }
    }
    return true;
  }

  bool alias() {
    const std::uint32_t* name = names_.find(tokens_.next());
    if (name == nullptr || tokens_.next() != ",") return false;
    const std::uint32_t* original = names_.find(tokens_.next());
    if (original == nullptr || tokens_.next() != ";") return false;
    symbol& second_name = module_.table.symbols[*name];
    second_name.defined = true;
    // ptxas makes a weak alias as strong as its original.
    if (module_.table.symbols[*original].binding == symbol_binding::strong &&
        second_name.binding == symbol_binding::weak) {
      second_name.binding = symbol_binding::strong;
    }
    module_.traits[*name].pinned = module_.traits[*original].pinned = true;
    state_.note_use(*name, *original);
    module_.items.push_back({*name, true, since(statement_start_), {}, {}});
    return true;
  }

  std::uint32_t declare(std::string_view name, symbol_kind kind, symbol_binding binding, bool defines) {
    const std::uint32_t index = names_.declare(name);
    const bool is_new = index == module_.table.symbols.size();
    if (is_new) {
      module_.table.symbols.emplace_back().name = name;
      module_.traits.push_back({});
      state_.last_user.push_back(UINT32_MAX);
      state_.has_percent_names |= name[0] == '%';
    }
    symbol& known = module_.table.symbols[index];
    if (defines && known.defined) state_.keep_whole("it defines a name twice");
    if (is_new || defines) {
      known.kind = kind;
      // A definition without linkage keeps that of its earlier declaration.
      if (is_new || binding != symbol_binding::local) known.binding = binding;
    }
    known.defined = known.defined || defines;
    return index;
  }

  static bool starts_statement(std::string_view word) {
    constexpr std::string_view words = " .visible .extern .weak .common .entry .func .global .const .shared .alias ";
    return starts_with(word, ".") && contains(words, cat({" ", word, " "}));
  }

  bool function(symbol_kind kind, symbol_binding binding) {
    const std::size_t head = tokens_.start();
    ptx_traits traits;
    traits.pinned = tokens_.accept(".attribute");
    if (traits.pinned && !skip_parentheses(tokens_)) return false;
    ptx_parameters parameters;
    if (!read_parameters(tokens_, parameters)) return false;
    traits.has_several_results = parameters.names.size() > 1;
    if (parameters.letters.empty()) parameters.letters = "v";
    const std::string_view name = tokens_.next();
    if (!is_ptx_name(name) || !read_parameters(tokens_, parameters)) return false;

    launch_bounds bounds;
    std::string_view word;
    std::size_t head_end = tokens_.end();
    // ptxas takes a declaration without its semicolon.
    for (; !starts_statement(tokens_.peek()); head_end = tokens_.end()) {
      word = tokens_.next();
      if (word == "{" || word == ";") break;
      if (word.empty()) return false;
      if (word == ".pragma") {
        while (tokens_.next() != ";") {
          if (tokens_.start() == tokens_.end()) return false;
        }
      }
      bounds.read(word, tokens_);
    }
    const std::string_view declaration = span(head, head_end);
    const bool defines = word == "{";
    const std::uint32_t index = declare(name, kind, binding, defines);
    symbol_table::node& declared = module_.table.symbols[index];
    if (kind == symbol_kind::function) declared.signature = parameters.letters;
    if (defines) {
      declared.register_cap = static_cast<unsigned>(bounds.max_registers);
      traits.register_limit = bounds.register_limit();
      for (const std::string_view parameter : parameters.names) names_.declare_local(parameter, 1);
      if (!ptx_body_reader::read(state_, index, traits)) return false;
      traits.pinned |= module_.traits[index].pinned;
      module_.traits[index] = traits;
    }
    module_.items.push_back({index, defines, since(statement_start_), name, declaration});
    return true;
  }

  bool variable(std::size_t head, symbol_kind kind, symbol_binding binding, bool defines) {
    ptx_type type;
    bool is_list = false;
    for (std::string_view name = read_type_and_name(tokens_, type);; name = tokens_.next()) {
      if (!is_ptx_name(name) || !read_dimensions(tokens_, type)) return false;
      if (binding == symbol_binding::local && tokens_.accept("<")) {
        // A numbered set of static variables: nothing outside sees them, but their uses are not followed.
        state_.keep_whole("it declares a numbered set of variables");
        tokens_.next();
        if (tokens_.next() != ">") return false;
      }
      const std::string_view declaration = since(head);
      const std::uint32_t index = declare(name, type.is_opaque ? symbol_kind::other : kind, binding, defines);
      std::string_view token = tokens_.next();
      if (token == "=") token = initialiser(index, type);
      symbol_table::node& declared = module_.table.symbols[index];
      if (defines || declared.size == 0) declared.size = type.element * type.count;
      declared.managed = contains(declaration, ".managed");
      if (token == ",") {
        state_.keep_whole("it declares several variables in one statement");
        module_.traits[index].pinned = is_list = true;
        continue;
      }
      module_.traits[index].pinned = is_list || contains(declaration, ".unified");
      module_.items.push_back({index, defines, since(statement_start_), name, declaration});
      return token == ";";
    }
  }

  // Returns the token that ends it. An array of open size gets the size of a flat list.
  std::string_view initialiser(std::uint32_t variable, ptx_type& type) {
    const bool is_open = type.count == 0 && type.dimensions == 1;
    if (is_open) type.count = 1;
    for (std::size_t depth = 0;;) {
      const std::string_view token = tokens_.next();
      if (is_open && depth == 1 && token == ",") ++type.count;
      if (token.empty() || token == ";" || (depth == 0 && token == ",")) return token;
      if (token == "{") ++depth;
      if (token == "}" && depth != 0) --depth;
      if (const std::uint32_t* used = state_.symbol_named(token)) {
        state_.note_address(variable, *used);
      }
    }
  }

  ptx_reading state_;
  ptx_lexer& tokens_ = state_.tokens;
  ptx_module& module_ = state_.module;
  ptx_scope& names_ = state_.names;
  std::size_t statement_start_ = 0;
};

}  // namespace detail

JITWELD_END
