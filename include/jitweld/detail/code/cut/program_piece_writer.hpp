// Writing one piece of a whole program: the module without the code that other pieces have.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "jitweld/detail/code/cut/piece_text.hpp"
#include "jitweld/detail/code/cut/program_cut.hpp"
#include "jitweld/detail/code/cut/stubs.hpp"

JITWELD_BEGIN
namespace detail {

// Made once for a module and its cut, which must outlive it. write() is thread-safe.
class program_piece_writer {
 public:
  program_piece_writer(const ptx_module& source, const program_cut& cut)
      : source_(source),
        lines_(cut.lines),
        large_arrays_(cut.large_arrays.begin(), cut.large_arrays.end()),
        copier_(source, literal_names::kept),
        first_items_(source.table.symbols.size()) {
    for (auto item = source.items.rbegin(); item != source.items.rend(); ++item) first_items_[item->symbol] = &*item;
    for (const layout_stub& stub : cut.stubs) stubs_.emplace(first_items_[stub.kernel], stub_text(stub, stubs_.size()));
  }

  ptx_piece write(const program_piece& piece) const {
    std::vector<bool> is_present;
    for (const symbol& one : source_.table.symbols) is_present.push_back(!is_code_symbol(one.kind) || !one.defined);
    for (const std::uint32_t kernel : piece.kernels) is_present[kernel] = true;
    for (const std::uint32_t function : piece.functions) is_present[function] = true;
    return lines_ == piece_lines::in_place ? write_in_place(is_present) : write_compacted(piece, is_present);
  }

 private:
  // One line. Each call is in a branch of its own, since one that does not return would make the later ones dead code.
  std::string stub_text(const layout_stub& stub, std::size_t number) const {
    std::string text = cat({".entry ", stub_prefix, number, "() { .reg .pred %stub_skips; .reg .b32 %stub_thread; ",
                            "mov.u32 %stub_thread, %tid.x; "});
    for (std::size_t i = 0; i < stub.uses.size(); ++i) {
      const symbol& used = source_.table.symbols[stub.uses[i]];
      const std::string use = is_dynamic_shared(used) ? cat({"st.volatile.shared.u8 [", used.name, "], 0;"})
                                                      : std::string(trim(call_text(*first_items_[stub.uses[i]])));
      text += cat({"setp.ne.u32 %stub_skips, %stub_thread, ", i, "; @%stub_skips bra $stub_", i, "; ", use, " $stub_",
                   i, ": "});
    }
    return text + "ret; }";
  }

  // What stands for an item that the piece does not have.
  std::string_view stand_in(const ptx_item& item) const {
    const auto stub = stubs_.find(&item);
    return stub == stubs_.end() ? std::string_view() : stub->second;
  }

  ptx_piece write_in_place(const std::vector<bool>& is_present) const {
    std::string text;
    const char* copied = source_.text.data();
    for (const ptx_item& item : source_.items) {
      if (is_present[item.symbol]) continue;
      text.append(copied, item.text.data()).append(stand_in(item)).append(line_ends_of(item.text));
      copied = item.text.data() + item.text.size();
    }
    text.append(copied, source_.text.data() + source_.text.size());
    return {std::move(text), {}};
  }

  static void add_line(std::string_view line, piece_draft& out) {
    out.piece.text.append(line) += '\n';
    ++out.line;
  }

  ptx_piece write_compacted(const program_piece& piece, const std::vector<bool>& is_present) const {
    const bool holds_data = piece.kernels.empty();
    piece_draft out;
    copier_.copy_preamble(out);
    // Without any kernel, ptxas would leave out sections that every other piece has.
    if (holds_data) add_line(stub_text({}, stubs_.size()), out);
    for (const ptx_item& item : source_.items) {
      if (!holds_data && large_arrays_.count(&item) != 0) {
        copier_.copy(*with_first_value_only(item), "", "};\n", out);
      } else if (is_present[item.symbol]) {
        copier_.copy(item.text, "", "\n", out);
      } else if (const std::string_view stub = stand_in(item); !stub.empty()) {
        add_line(stub, out);
      }
    }
    return std::move(out.piece);
  }

  const ptx_module& source_;
  piece_lines lines_;
  std::unordered_set<const ptx_item*> large_arrays_;
  statement_copier copier_;
  std::vector<const ptx_item*> first_items_;  // for each symbol
  std::unordered_map<const ptx_item*, std::string> stubs_;
};

}  // namespace detail

JITWELD_END
