// From the PTX of a job to a partition: large modules are cut into pieces, and tiny ones are batched.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/detail/ptx/batch.hpp"
#include "jitweld/detail/support/link_record.hpp"
#include "jitweld/detail/toolkit/ptxas_threads.hpp"

JITWELD_BEGIN
namespace detail {

// One compile.
struct piece {
  std::vector<std::size_t> units;                     // several for a batch
  std::optional<std::vector<std::uint32_t>> symbols;  // those at home in it; unset if it has its units whole
  std::size_t size = 0;
  bool suits_threads = false;  // it has several kernels, and ptxas's own threads would not change them
};

struct partition {
  std::vector<piece> pieces;  // by their first unit
  std::vector<std::string> notes;
};

// Empty if nothing forbids it.
inline std::string why_not_split(const ptx_module& source, const link_job& job) {
  if (!source.indivisible.empty()) return source.indivisible;
  if (job.options.debug) return "the debugger shows its lines";
  const auto is_contested = [](const symbol_table::node& one) {
    return one.defined && one.address_taken && one.binding == symbol_binding::weak;
  };
  return job.lto && any_of(source.table.symbols, is_contested)
             ? "it takes the address of a weak function that the LTO-IR may define too"
             : "";
}

// The cut depends on the module alone, which remembers it.
inline std::shared_ptr<const ptx_cut> cut_of(const link_unit& unit, const record_ptr& record) {
  if (std::shared_ptr<const ptx_cut> known = unit.parsed->cut.get()) return known;
  return unit.parsed->cut.set(
      share(timed(record, link_step::cut, unit.name, [&unit] { return ptx_cutter::cut(*unit.parsed); })));
}

inline void split_unit(const link_job& job, std::size_t position, partition& into) {
  const link_unit& unit = job.units[position];
  const bool is_large = unit.content.size() >= piece_bytes;
  const std::string obstacle = is_large ? why_not_split(*unit.parsed, job) : "";
  if (!obstacle.empty()) into.notes.push_back(cat({unit.name, ": not split, as ", obstacle}));
  const std::shared_ptr<const ptx_cut> cut = is_large && obstacle.empty() ? cut_of(unit, job.config.record) : nullptr;
  if (!cut) {
    into.pieces.push_back({{position}, {}, unit.content.size(), is_free_of_calls(unit)});
    return;
  }
  if (cut->pieces.size() > 1) into.notes.push_back(cat({unit.name, ": compiled as ", cut->pieces.size(), " pieces"}));
  for (const std::string& note : cut->notes) into.notes.push_back(cat({unit.name, ": ", note}));
  for (std::size_t i = 0; i < cut->pieces.size(); ++i) {
    const std::vector<std::uint32_t>& symbols = cut->pieces[i];
    const auto is_kernel = [&unit](std::uint32_t one) {
      return unit.parsed->table.symbols[one].kind == symbol_kind::kernel;
    };
    const bool has_calls = any_of(symbols, [&unit](std::uint32_t one) { return !is_free_of_calls(*unit.parsed, one); });
    into.pieces.push_back({{position},
                           symbols,
                           cut->sizes[i],
                           !has_calls && std::count_if(symbols.begin(), symbols.end(), is_kernel) > 1});
  }
}

// Every PTX unit of `job` is parsed.
inline partition split_ptx(const link_job& job) {
  std::vector<const ptx_module*> modules;
  for (const link_unit& unit : job.units) modules.push_back(job.options.debug ? nullptr : unit.parsed.get());
  partition made;
  std::vector<bool> is_batched(modules.size());
  for (std::vector<std::size_t>& batch : ptx_batcher::batch(modules)) {
    piece& one = made.pieces.emplace_back(piece{std::move(batch), {}, 0, false});
    for (const std::size_t position : one.units) {
      is_batched[position] = true;
      one.size += job.units[position].content.size();
    }
  }
  if (!made.pieces.empty())
    made.notes.push_back(cat({std::count(is_batched.begin(), is_batched.end(), true), " small inputs were compiled in ",
                              made.pieces.size(), " batches"}));
  for (std::size_t i = 0; i < job.units.size(); ++i) {
    if (job.units[i].parsed && !is_batched[i]) split_unit(job, i, made);
  }
  std::stable_sort(made.pieces.begin(), made.pieces.end(),
                   [](const piece& x, const piece& y) { return x.units[0] < y.units[0]; });
  return made;
}

}  // namespace detail

JITWELD_END
