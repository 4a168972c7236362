// Using ptxas's own threads, with an output that does not depend on their number.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "jitweld/api/job.hpp"
#include "jitweld/api/options.hpp"
#include "jitweld/detail/code/formats/cubin_symbols.hpp"
#include "jitweld/detail/code/formats/elf.hpp"
#include "jitweld/detail/code/ptx/module.hpp"
#include "jitweld/detail/work/scheduler.hpp"

JITWELD_BEGIN
namespace detail {

// Below this much PTX, ptxas's own threads cost more than they save.
inline constexpr std::size_t threaded_ptx_bytes = std::size_t{128} << 10;

// The threads do not change a whole program. In relocatable code, ptxas then compiles a caller without knowing its
// callee, which adds registers. So there they are used only for PTX without calls, and the result is checked, since
// ptxas also adds calls of its own.
inline bool is_free_of_calls(const ptx_module& source, std::uint32_t symbol) {
  return !source.table.symbols[symbol].defined || !involves_calls(source, symbol);
}

inline bool is_free_of_calls(const link_unit& unit) {
  if (!unit.parsed || !unit.parsed->unreadable.empty()) return false;
  for (std::uint32_t i = 0; i < unit.parsed->table.symbols.size(); ++i) {
    if (!is_free_of_calls(*unit.parsed, i)) return false;
  }
  return true;
}

inline bool has_helpers(const bytes& cubin) {
  const result<symbol_table> table = read_cubin_symbols({}, cubin.view());
  return table && any_of(table->symbols, [](const symbol& one) {
           return one.kind == symbol_kind::function && starts_with(one.name, "__cuda_");
         });
}

// ptxas records its flags in the cubin. The count stays one digit, so that forget_threads() can even it out,
// and is never 1, with which ptxas lays the file out differently.
inline std::string threads_flag(const linker_config& config) {
  return cat({"--split-compile=", std::clamp(jobs_of(config), 2U, 9U)});
}

inline bytes forget_threads(const bytes& code) {
  const result<elf_file> elf = read_elf({}, code.view());
  const std::string_view note = elf ? elf->section(".note.nv.tkinfo") : std::string_view{};
  constexpr std::string_view flag = "-split-compile ";
  if (!contains(note, flag)) return code;
  std::string evened(code.view());
  const auto base = static_cast<std::size_t>(note.data() - code.data());
  for (std::size_t at = note.find(flag); at != npos && at + flag.size() < note.size(); at = note.find(flag, at + 1)) {
    evened[base + at + flag.size()] = '0';
  }
  return evened;
}

}  // namespace detail
JITWELD_END
