// Which symbol a name in PTX means. A parameter or a local variable hides the module's symbol until its block ends.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "jitweld/detail/code/ptx/types.hpp"

JITWELD_BEGIN
namespace detail {

class ptx_scope {
 public:
  // The symbol's index, which for a new name is the next one.
  std::uint32_t declare(std::string_view name) {
    const auto [known, is_new] = symbols_.try_emplace(name, static_cast<std::uint32_t>(symbols_.size()));
    if (is_new) times_hidden_.push_back(0);
    return known->second;
  }

  // Null if there is none, or it is hidden.
  const std::uint32_t* find(std::string_view name) const {
    const auto found = symbols_.find(name);
    return found != symbols_.end() && times_hidden_[found->second] == 0 ? &found->second : nullptr;
  }

  // `depth` is that of the block; a function's body is 1.
  void declare_local(std::string_view name, std::size_t depth) {
    const auto found = symbols_.find(name);
    if (found == symbols_.end()) return;
    hidden_.push_back({found->second, depth});
    ++times_hidden_[found->second];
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
    for (; !hidden_.empty() && hidden_.back().depth >= depth; hidden_.pop_back())
      --times_hidden_[hidden_.back().symbol];
  }

 private:
  struct hidden_name {
    std::uint32_t symbol;
    std::size_t depth;
  };

  std::unordered_map<std::string_view, std::uint32_t> symbols_;  // the names view the module's text
  std::vector<std::uint32_t> times_hidden_;                      // for each symbol
  std::vector<hidden_name> hidden_;
};

}  // namespace detail

JITWELD_END
