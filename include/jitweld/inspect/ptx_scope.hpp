// Which symbol a name in PTX means. A parameter or a local variable hides the module's symbol until its block ends.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "jitweld/core/hash_table.hpp"
#include "jitweld/inspect/ptx_types.hpp"

JITWELD_BEGIN
namespace detail {

class ptx_scope {
 public:
  // The symbol's index, which for a new name is the next one.
  std::uint32_t declare(std::string_view name) {
    if (symbols_.add(name, static_cast<std::uint32_t>(symbols_.size()))) times_hidden_.push_back(0);
    return symbols_[name];
  }

  // Null if there is none, or it is hidden.
  const std::uint32_t* find(std::string_view name) const {
    const std::uint32_t* found = symbols_.find(name);
    return found != nullptr && times_hidden_[*found] == 0 ? found : nullptr;
  }

  // `depth` is that of the block; a function's body is 1.
  void declare_local(std::string_view name, std::size_t depth) {
    const std::uint32_t* found = symbols_.find(name);
    if (found == nullptr) return;
    hidden_.push_back({*found, depth});
    ++times_hidden_[*found];
  }

  // `tokens` is just past the state space of a declaration, such as .reg.
  void declare_locals(ptx_lexer tokens, std::size_t depth) {
    ptx_type type;
    for (std::string_view name = read_type_and_name(tokens, type); is_ptx_name(name); name = tokens.next()) {
      // `r<4>` declares r0 to r3, and not r.
      if (!tokens.accept("<")) {
        declare_local(name, depth);
      } else if (!leading_number(tokens.next()) || tokens.next() != ">") {
        return;
      }
      if (!read_dimensions(tokens, type) || !tokens.accept(",")) return;
    }
  }

  void leave_block(std::size_t depth) {
    while (!hidden_.empty() && hidden_.back().depth >= depth) --times_hidden_[hidden_.pop_back().symbol];
  }

 private:
  struct hidden_name {
    std::uint32_t symbol;
    std::size_t depth;
  };

  hash_map<std::uint32_t> symbols_;
  vector<std::uint32_t> times_hidden_;  // for each symbol
  vector<hidden_name> hidden_;
};

}  // namespace detail

JITWELD_END
