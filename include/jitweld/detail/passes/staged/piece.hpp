// One run of the PTX compiler: a unit, a part of one, or a batch of several.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/api/job.hpp"
#include "jitweld/detail/code/cut/piece_text.hpp"
#include "jitweld/detail/passes/linker.hpp"

JITWELD_BEGIN
namespace detail {

struct piece {
  std::vector<std::size_t> units;  // several for a batch
  compile_cost cost = 0;
  bool uses_threads = false;  // those of ptxas, which work on one function each
  // Null for one unit as it is. It views the parsed units, and is thread-safe.
  std::function<ptx_piece()> write = nullptr;
  std::vector<std::string> kernels = {};  // of a part

  bool is_batch() const { return units.size() > 1; }
  bool is_part() const { return write && !is_batch(); }
  bool differs_from_plain_run() const { return write || uses_threads; }
};

inline piece whole_unit(const link_job& job, std::size_t position, bool uses_threads = false) {
  return {{position}, job.units[position].content.size() / bytes_per_instruction, uses_threads};
}

// In a job, automatic means a whole program that may be cut, and whole_program one that may not.
inline bool is_whole_program(const link_job& job) { return job.options.codegen != codegen_mode::relocatable; }

inline std::vector<std::string> kernel_names(const ptx_module& source, const std::vector<std::uint32_t>& symbols) {
  std::vector<std::string> names;
  for (const std::uint32_t index : symbols)
    add_if(names, source.table.symbols[index].kind == symbol_kind::kernel, source.table.symbols[index].name);
  return names;
}

// Notes for the plan.
inline constexpr std::string_view cutting_is_off = "the link is made the plain way";

inline std::string not_cut_note(const link_unit& unit, std::string_view why) {
  return cat({unit.name, ": not split, as ", why});
}

inline std::string cut_note(const link_unit& unit, std::size_t pieces) {
  return cat({unit.name, ": compiled as ", pieces, " pieces"});
}

}  // namespace detail

JITWELD_END
