// From the PTX of a job for relocatable code to a partition: large modules are cut into pieces, and tiny ones are
// batched.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jitweld/detail/code/cut/batch.hpp"
#include "jitweld/detail/code/cut/emit.hpp"
#include "jitweld/detail/code/ptx/dynamic_shared.hpp"
#include "jitweld/detail/cuda/calls/flags.hpp"
#include "jitweld/detail/cuda/calls/ptxas_threads.hpp"
#include "jitweld/detail/passes/staged/piece.hpp"
#include "jitweld/detail/releases/compared.hpp"
#include "jitweld/detail/work/link_record.hpp"

JITWELD_BEGIN
namespace detail {

struct partition {
  std::vector<piece> pieces;  // by their first unit
  std::vector<std::string> notes;
  std::vector<std::string> real_kernels;  // set if the pieces have stubs too
};

// What the strategy allows, and what the tools of a staged backend can do.
struct split_limits {
  ptx_cutting cutting = ptx_cutting::none;
  bool linker_removes_kernels = false;
  cuda_version compiler{};
};

// The names of all the units of a job, which a cut must not clash with.
struct job_names {
  std::unordered_map<std::string, unsigned> counts;  // of the units that have each
  std::vector<std::string> kernels;
  bool is_complete = true;

  explicit job_names(const link_job& job) {
    for (const link_unit& unit : job.units) {
      if (unit.parsed && unit.parsed->unreadable.empty()) {
        add(unit.parsed->table);
      } else if (unit.kind == code_kind::cubin) {
        const result<symbol_table> table = read_cubin_symbols(unit.name, unit.content.view());
        if (table) add(*table);
        is_complete &= static_cast<bool>(table);
      } else {
        is_complete = false;
      }
    }
  }

 private:
  void add(const symbol_table& table) {
    for (const symbol& declared : table.symbols) {
      ++counts[declared.name];
      add_if(kernels, declared.kind == symbol_kind::kernel && declared.defined, declared.name);
    }
  }
};

// Every PTX unit of the job is parsed.
class ptx_splitter {
 public:
  static partition split(const link_job& job, split_limits limits) {
    ptx_splitter splitter(job, limits);
    const std::vector<bool> is_batched = splitter.batch_tiny_units();
    for (std::size_t i = 0; i < job.units.size(); ++i) {
      if (job.units[i].parsed && !is_batched[i]) splitter.split_unit(i);
    }
    std::stable_sort(splitter.parts_.pieces.begin(), splitter.parts_.pieces.end(),
                     [](const piece& x, const piece& y) { return x.units[0] < y.units[0]; });
    return std::move(splitter.parts_);
  }

 private:
  ptx_splitter(const link_job& job, split_limits limits) : job_(job), limits_(limits) {}

  // What forbids every shortcut for this unit.
  std::optional<std::string> why_plain(const link_unit& unit) const {
    if (limits_.cutting == ptx_cutting::none) return std::string(cutting_is_off);
    if (job_.options.debug) return "the debugger shows its lines";
    return why_not_compared(limits_.compiler, job_.target, ptxas_flags_for(job_, unit));
  }

  std::vector<bool> batch_tiny_units() {
    std::vector<const ptx_module*> modules;
    std::vector<std::string> flags;
    for (const link_unit& unit : job_.units) {
      const bool may_batch = makes_pieces(limits_.cutting) && !why_plain(unit);
      modules.push_back(may_batch ? unit.parsed.get() : nullptr);
      flags.push_back(join(unit.ptxas_flags, " "));
    }
    std::vector<bool> is_batched(modules.size());
    for (std::vector<std::size_t>& batch : ptx_batcher::batch(modules, flags)) {
      piece& batched = parts_.pieces.emplace_back(piece{std::move(batch)});
      std::vector<const ptx_module*> members;
      for (const std::size_t position : batched.units) {
        is_batched[position] = true;
        batched.cost += job_.units[position].content.size() / bytes_per_instruction;
        members.push_back(modules[position]);
      }
      batched.write = [members] { return ptx_piece{ptx_piece_writer::write_together(members), {}}; };
    }
    if (!parts_.pieces.empty())
      parts_.notes.push_back(cat({std::count(is_batched.begin(), is_batched.end(), true),
                                  " small inputs were compiled in ", parts_.pieces.size(), " batches"}));
    return is_batched;
  }

  std::optional<std::string> why_not_split(const link_unit& unit) const {
    const ptx_module& source = *unit.parsed;
    if (!source.indivisible.empty()) return source.indivisible;
    if (!makes_pieces(limits_.cutting)) return std::string(cutting_is_off);
    if (std::optional<std::string> why = why_plain(unit)) return why;
    std::set<std::uint64_t> alignments;
    add_dynamic_alignments(source, alignments);
    if (alignments.size() > 1 && aliases_dynamic_arrays(source)) return std::string(dynamic_arrays_obstacle);
    const auto is_contested = [](const symbol_table::node& declared) {
      return declared.defined && declared.address_taken && declared.binding == symbol_binding::weak;
    };
    if (job_.lto && any_of(source.table.symbols, is_contested))
      return "it takes the address of a weak function that the LTO-IR may define too";
    return std::nullopt;
  }

  cut_rules rules_for(const ptx_module& source) {
    if (!names_) names_.emplace(job_);
    const bool may_add_stubs = limits_.cutting == ptx_cutting::pieces && limits_.linker_removes_kernels;
    cut_rules rules{may_add_stubs && names_->is_complete && !any_of(names_->kernels, could_match_a_stub)};
    for (std::uint32_t i = 0; i < source.table.symbols.size(); ++i) {
      const symbol& declared = source.table.symbols[i];
      if (!is_device_variable(declared.kind) || declared.binding != symbol_binding::local || is_literal(declared))
        continue;
      if (!names_->is_complete || names_->counts.at(declared.name) > 1) rules.kept_static.push_back(i);
    }
    return rules;
  }

  // The module remembers it.
  const ptx_cut& cut_of(const link_unit& unit) {
    const cut_rules rules = rules_for(*unit.parsed);
    const auto make = [&] { return ptx_cutter::cut(*unit.parsed, rules); };
    for (const lazy<ptx_cut>* slot = &unit.parsed->cuts;; slot = &slot->get()->next) {
      if (!slot->get()) slot->set(share(timed(job_.config.record, link_step::cut, unit.name, make)));
      if (slot->get()->rules == rules) return *slot->get();
    }
  }

  void add_whole(std::size_t position) {
    const link_unit& unit = job_.units[position];
    const bool uses_threads = unit.content.size() >= threaded_ptx_bytes && is_free_of_calls(unit) && !why_plain(unit);
    parts_.pieces.push_back(whole_unit(job_, position, uses_threads));
  }

  void split_unit(std::size_t position) {
    const link_unit& unit = job_.units[position];
    const ptx_module& source = *unit.parsed;
    if (unit.content.size() < piece_bytes) return add_whole(position);
    if (const std::optional<std::string> obstacle = why_not_split(unit)) {
      parts_.notes.push_back(not_cut_note(unit, *obstacle));
      return add_whole(position);
    }
    const ptx_cut& cut = cut_of(unit);
    for (const std::string& note : cut.notes) parts_.notes.push_back(cat({unit.name, ": ", note}));
    if (cut.pieces.size() > 1) parts_.notes.push_back(cut_note(unit, cut.pieces.size()));
    const auto writer = std::make_shared<const ptx_piece_writer>(source, cut, position);
    for (const cut_piece& part : cut.pieces) {
      std::vector<std::string> kernels = kernel_names(source, part.home);
      const bool has_calls =
          any_of(part.home, [&source](std::uint32_t index) { return !is_free_of_calls(source, index); });
      const bool uses_threads = part.size >= threaded_ptx_bytes && !has_calls && kernels.size() > 1;
      parts_.pieces.push_back(
          {{position}, part.cost, uses_threads, [writer, &part] { return writer->write(part); }, std::move(kernels)});
      if (!part.stubs.empty() && parts_.real_kernels.empty()) parts_.real_kernels = names_->kernels;
    }
  }

  const link_job& job_;
  split_limits limits_;
  std::optional<job_names> names_;  // read at the first cut
  partition parts_;
};

}  // namespace detail

JITWELD_END
