// From the PTX of a job to a partition: large modules are cut into pieces, and tiny ones are batched.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jitweld/detail/ptx/batch.hpp"
#include "jitweld/detail/ptx/whole_program.hpp"
#include "jitweld/detail/support/link_record.hpp"
#include "jitweld/detail/toolkit/ptxas_threads.hpp"

JITWELD_BEGIN
namespace detail {

// One compile.
struct piece {
  std::vector<std::size_t> units;  // several for a batch
  std::size_t size = 0;
  bool suits_threads = false;  // it has several kernels, and ptxas's own threads would not change them
  // Null if it has its units whole. Their parsed modules own both.
  const ptx_cut* cut = nullptr;
  const cut_piece* part = nullptr;

  compile_cost cost() const { return part != nullptr ? part->cost : size / bytes_per_instruction; }
};

struct partition {
  std::vector<piece> pieces;  // by their first unit
  std::vector<std::string> notes;
  std::vector<std::string> real_kernels;  // set if the pieces have stubs too
};

// What the tools of a staged backend can do.
struct split_abilities {
  bool drops_kernels = false;
  bool links_whole_programs = false;
};

inline constexpr cuda_version first_extensible_ptxas = cuda(13, 0);

inline bool is_whole_program(const link_job& job) { return job.options.codegen != codegen_mode::relocatable; }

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
    for (const symbol& one : table.symbols) {
      ++counts[one.name];
      add_if(kernels, one.kind == symbol_kind::kernel && one.defined, one.name);
    }
  }
};

// Every PTX unit of the job is parsed. For a whole program it has one unit.
class ptx_splitter {
 public:
  static partition split(const link_job& job, split_abilities tools) {
    ptx_splitter splitter(job, tools);
    const std::vector<bool> is_batched = splitter.batch_tiny_units();
    for (std::size_t i = 0; i < job.units.size(); ++i) {
      if (job.units[i].parsed && !is_batched[i]) splitter.split_unit(i);
    }
    std::stable_sort(splitter.made_.pieces.begin(), splitter.made_.pieces.end(),
                     [](const piece& x, const piece& y) { return x.units[0] < y.units[0]; });
    return std::move(splitter.made_);
  }

 private:
  ptx_splitter(const link_job& job, split_abilities tools) : job_(job), tools_(tools) {}

  std::vector<bool> batch_tiny_units() {
    std::vector<const ptx_module*> modules;
    for (const link_unit& unit : job_.units) modules.push_back(job_.options.debug ? nullptr : unit.parsed.get());
    std::vector<bool> is_batched(modules.size());
    for (std::vector<std::size_t>& batch : ptx_batcher::batch(modules)) {
      piece& one = made_.pieces.emplace_back(piece{std::move(batch)});
      for (const std::size_t position : one.units) {
        is_batched[position] = true;
        one.size += job_.units[position].content.size();
      }
    }
    if (!made_.pieces.empty())
      made_.notes.push_back(cat({std::count(is_batched.begin(), is_batched.end(), true),
                                 " small inputs were compiled in ", made_.pieces.size(), " batches"}));
    return is_batched;
  }

  // Empty if nothing forbids it.
  std::string why_not_split(const ptx_module& source) const {
    if (job_.options.codegen == codegen_mode::whole_program) return "the option codegen asks for one compile";
    if (!source.indivisible.empty()) return source.indivisible;
    if (job_.options.debug) return "the debugger shows its lines";
    if (is_whole_program(job_)) {
      return tools_.links_whole_programs
                 ? why_not_extensible(source)
                 : cat({"whole-program code is cut only from CUDA ", first_extensible_ptxas, " on"});
    }
    const auto is_contested = [](const symbol_table::node& one) {
      return one.defined && one.address_taken && one.binding == symbol_binding::weak;
    };
    return job_.lto && any_of(source.table.symbols, is_contested)
               ? "it takes the address of a weak function that the LTO-IR may define too"
               : "";
  }

  cut_rules rules_for(const ptx_module& source) {
    if (is_whole_program(job_)) return {true};
    if (!names_) names_.emplace(job_);
    cut_rules rules{false, tools_.drops_kernels && names_->is_complete && !any_of(names_->kernels, could_match_a_stub)};
    for (std::uint32_t i = 0; i < source.table.symbols.size(); ++i) {
      const symbol& one = source.table.symbols[i];
      if (!is_device_variable(one.kind) || one.binding != symbol_binding::local || is_literal(one)) continue;
      if (!names_->is_complete || names_->counts.at(one.name) > 1) rules.kept_static.push_back(i);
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

  static std::size_t count_kernels(const ptx_module& source, const std::vector<std::uint32_t>& symbols) {
    const auto is_kernel = [&source](std::uint32_t one) {
      return source.table.symbols[one].kind == symbol_kind::kernel;
    };
    return static_cast<std::size_t>(std::count_if(symbols.begin(), symbols.end(), is_kernel));
  }

  void add_whole(std::size_t position) {
    const link_unit& unit = job_.units[position];
    const bool is_exact = job_.options.codegen == codegen_mode::whole_program;
    made_.pieces.push_back({{position}, unit.content.size(), !is_exact && is_free_of_calls(unit)});
  }

  void split_unit(std::size_t position) {
    const link_unit& unit = job_.units[position];
    const ptx_module& source = *unit.parsed;
    if (unit.content.size() < piece_bytes) return add_whole(position);
    if (const std::string obstacle = why_not_split(source); !obstacle.empty()) {
      made_.notes.push_back(cat({unit.name, ": not split, as ", obstacle}));
      return add_whole(position);
    }
    const ptx_cut& cut = cut_of(unit);
    for (const std::string& note : cut.notes) made_.notes.push_back(cat({unit.name, ": ", note}));
    const auto has_kernel = [&source](const cut_piece& part) { return count_kernels(source, part.home) != 0; };
    if (is_whole_program(job_) && std::count_if(cut.pieces.begin(), cut.pieces.end(), has_kernel) == 1)
      return add_whole(position);
    if (cut.pieces.size() > 1) made_.notes.push_back(cat({unit.name, ": compiled as ", cut.pieces.size(), " pieces"}));
    for (const cut_piece& part : cut.pieces) {
      const bool has_calls = any_of(part.home, [&source](std::uint32_t one) { return !is_free_of_calls(source, one); });
      made_.pieces.push_back({{position}, part.size, !has_calls && count_kernels(source, part.home) > 1, &cut, &part});
      if (!part.stubs.empty() && made_.real_kernels.empty()) made_.real_kernels = names_->kernels;
    }
  }

  const link_job& job_;
  split_abilities tools_;
  std::optional<job_names> names_;  // read at the first cut
  partition made_;
};

}  // namespace detail

JITWELD_END
