// Reads the body of a PTX function for the names that it uses, and for its traits.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/code/ptx/instructions.hpp"
#include "jitweld/detail/code/ptx/scope.hpp"

JITWELD_BEGIN
namespace detail {

// What reading a module keeps between its statements.
struct ptx_reading {
  ptx_lexer tokens;
  ptx_module module;
  ptx_scope names;
  std::vector<std::uint32_t> last_user;  // for each symbol
  bool has_percent_names = false;

  void keep_whole(std::string_view why) {
    if (module.indivisible.empty()) module.indivisible = why;
  }

  // The module's symbol that the last token names; null if it names none.
  const std::uint32_t* symbol_named(std::string_view token) const {
    if (!is_ptx_name(token) || (token[0] == '%' && !has_percent_names) || tokens.before_dot()) return nullptr;
    return names.find(token);
  }

  void note_use(std::uint32_t user, std::uint32_t used) {
    if (std::exchange(last_user[used], user) == user) return;
    module.table.symbols[user].uses.push_back(used);
    module.table.symbols[used].used = true;
  }

  void note_address(std::uint32_t user, std::uint32_t used) {
    note_use(user, used);
    symbol_table::node& target = module.table.symbols[used];
    target.address_taken = target.kind == symbol_kind::function;
    symbol_table::node& taker = module.table.symbols[user];
    if (target.address_taken || !is_code_symbol(taker.kind)) taker.addresses.push_back(used);
  }
};

class ptx_body_reader {
 public:
  // Starts after the opening brace. False if the text ends first.
  static bool read(ptx_reading& state, std::uint32_t function, ptx_traits& traits) {
    ptx_body_reader reader(state, function, traits);
    if (!reader.statements()) return false;
    reader.note_shared_memory();
    return true;
  }

 private:
  ptx_body_reader(ptx_reading& state, std::uint32_t function, ptx_traits& traits)
      : state_(state), tokens_(state.tokens), function_(function), traits_(traits) {}

  bool statements() {
    for (std::size_t depth = 1; depth != 0;) {
      if (!state_.has_percent_names) tokens_.skip_operands();
      const std::string_view token = tokens_.next();
      if (token.empty()) return false;
      if (token[0] == '{') {
        ++depth;
      } else if (token[0] == '}') {
        state_.names.leave_block(depth--);
      } else if (token[0] == '.') {
        directive(token, depth);
      } else if (token == "call") {
        call();
      } else if (const std::uint32_t* found = state_.symbol_named(token)) {
        state_.note_address(function_, *found);
      } else {
        instruction(token);
      }
    }
    return true;
  }

  void directive(std::string_view word, std::size_t depth) {
    if (word == ".reg" || word == ".param" || word == ".local" || word == ".shared") {
      if (word == ".shared" && tokens_.begins_statement()) declare_shared();
      if (tokens_.begins_statement()) state_.names.declare_locals(tokens_, depth);
    } else if (word == ".align" && tokens_.begins_statement()) {
      ptx_lexer rest = tokens_;
      rest.next();
      const std::string_view space = rest.next();
      traits_.declares_shared |= space == ".shared";
      traits_.declares_state |= space == ".global" || space == ".const";
      state_.names.declare_locals(rest, depth);
    } else if (word == ".global" || word == ".const") {
      traits_.declares_state |= tokens_.begins_statement();
    } else if (word == ".callprototype" || word == ".calltargets") {
      traits_.calls_indirectly = true;
    } else if (word == ".file" || word == ".extern" || word == ".func" || word == ".entry") {
      state_.keep_whole("it has a module-wide declaration inside a function");
    }
    traits_.declares_shared |= word == ".shared";
  }

  void declare_shared() {
    ptx_lexer rest = tokens_;
    ptx_type type;
    const std::string_view name = read_type_and_name(rest, type);
    if (read_dimensions(rest, type)) shared_.push_back({std::string(name), type.element * type.count});
  }

  // call.uni (result), target, (arguments)
  void call() {
    read_qualifiers(tokens_);
    if (tokens_.peek() == "(" && skip_parentheses(tokens_)) tokens_.accept(",");
    if (!is_ptx_name(tokens_.peek())) return;
    const std::uint32_t* target = state_.symbol_named(tokens_.next());
    if (target != nullptr) state_.note_use(function_, *target);
    traits_.calls_indirectly |= target == nullptr;
  }

  void instruction(std::string_view opcode) {
    if (opcode == "bra" || opcode == "brx" || opcode == "ret" || opcode == "exit") {
      // A guard is skipped as an operand, so it shows only as the text before the opcode.
      if (opcode == "brx" || tokens_.is_guarded()) ++traits_.conditional_branches;
      has_branched_ = true;
    } else if (may_call_helper(opcode) && tokens_.before_dot()) {
      traits_.helpers |= helpers_of(opcode, read_qualifiers(tokens_));
    } else if (!has_branched_ && opcode == "st" && !tokens_.is_guarded()) {
      always_stores_shared_ |= contains(read_qualifiers(tokens_), ".shared");
    }
  }

  // ptxas drops shared variables that only dead code names. A function that always stores to shared memory keeps at
  // least its smallest.
  void note_shared_memory() {
    symbol_table& table = state_.module.table;
    symbol_table::node& function = table.symbols[function_];
    for (const std::uint32_t used : function.uses) {
      const symbol& variable = table.symbols[used];
      if (variable.kind == symbol_kind::shared) shared_.push_back({variable.name, variable.size});
    }
    function.names_shared = !shared_.empty();
    if (shared_.empty() || !always_stores_shared_) return;
    const auto by_size = [](const shared_variable& x, const shared_variable& y) { return x.size < y.size; };
    function.shared_variables = {*std::min_element(shared_.begin(), shared_.end(), by_size)};
  }

  ptx_reading& state_;
  ptx_lexer& tokens_;
  std::uint32_t function_;
  ptx_traits& traits_;
  std::vector<shared_variable> shared_;
  bool has_branched_ = false;
  bool always_stores_shared_ = false;
};

}  // namespace detail

JITWELD_END
