// One run of a backend, with every symbol read before it and its output checked after.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/inspect/ptx_prune.hpp"
#include "jitweld/inspect/weak_definitions.hpp"
#include "jitweld/link/diagnose.hpp"
#include "jitweld/link/vendor_failure.hpp"
#include "jitweld/link/verify.hpp"

JITWELD_BEGIN
namespace detail {

// Call check() and then, if it passed, run().
class checked_link {
 public:
  checked_link(const routing& chosen, link_job job)
      : chosen_(chosen), job_(std::move(job)), forecast_{job_.options.kernels, {}, {}} {}

  const link_job& job() const { return job_; }
  // After a failure: the undefined names, which a runtime library may supply.
  const std::vector<std::string>& missing_names() const { return missing_; }

  result<void> check() {
    if (auto all = read(); !all) return all;
    if (auto agreed = graph_.check_conflicts(); !agreed) return agreed;
    graph_.mark_live(forecast_.wanted);
    std::vector<std::string> defined;
    graph_.for_each([&](symbol_graph::place at, const symbol& one) {
      if (one.kind != symbol_kind::kernel || !one.defined) return;
      if (graph_.is_hidden(at)) return static_cast<void>(forecast_.hidden.add(one.name));
      defined.push_back(one.name);
      if (graph_.live(at.input)[at.index]) forecast_.expected.push_back(one.name);
    });
    if (graph_.is_complete()) {
      if (auto known = check_wanted(forecast_.wanted, defined); !known) return known;
      if (!graph_.undefined().empty()) {
        missing_ = graph_.names_at(graph_.maybe_undefined());
        return undefined_error(graph_, graph_.undefined()[0]);
      }
    }
    if (chosen_.way == nullptr) return {};
    if (auto pruned = forecast_.wanted.empty() ? result<void>() : prune(); !pruned) return pruned;
    return resolve_weak_definitions();
  }

  result<link_product> run() {
    const result<link_output> output = link();
    if (!output) {
      diagnosis found = diagnose(output.error(), graph_, job_.options.max_registers);
      missing_ = std::move(found.missing);
      return found.failure;
    }
    result<link_product> product = verify(*output, forecast_, graph_.inputs(), chosen_, job_);
    if (!product) return product;
    for (std::size_t i = 0; i < job_.units.size(); ++i) {
      const link_unit& unit = job_.units[i];
      if (table_of(i) != nullptr) continue;
      product->unchecked.push_back(unit.name);
      if (!unit.parsed) continue;
      product->warnings.push_back(warning(unit.name, {"its symbols were not checked, as ", unit.parsed->unreadable}));
    }
    if (graph_.is_complete()) append(product->warnings, unknown_variables());
    return product;
  }

 private:
  // What a unit was before pruning; at most one is set.
  struct original {
    shared<const symbol_table> of_cubin;
    shared<const ptx_module> of_ptx;
  };

  // Null where the symbols cannot be read.
  const symbol_table* table_of(std::size_t i) const {
    const original& unit = originals_[i];
    return unit.of_ptx && unit.of_ptx->unreadable.empty() ? &unit.of_ptx->table : unit.of_cubin.get();
  }

  result<void> read() {
    for (const chosen_unit& one : chosen_.units) {
      job_.units.push_back({one.unit->name, one.code.kind, one.code.payload, nullptr});
    }
    originals_.resize(job_.units.size());
    // Starting threads would cost more than reading a small link.
    const executor workers = chosen_.link.ptx_bytes > 256 << 10 ? job_.config.executor : executor{1};
    const auto read_one = [this](std::size_t i) { return read_unit(i); };
    if (auto all = parallel_for(workers, job_.units.size(), read_one); !all) return all;
    for (std::size_t i = 0; i < job_.units.size(); ++i) {
      graph_.add({chosen_.units[i].unit->name, table_of(i), chosen_.units[i].unit->hidden,
                  originals_[i].of_ptx && !chosen_.units[i].unit->from_source});
    }
    return {};
  }

  result<void> read_unit(std::size_t i) {
    const entry& code = chosen_.units[i].code;
    link_unit& unit = job_.units[i];
    if (code.packed != packing::none) {
      unit.kind = code_kind::fatbin;
      unit.content = fatbin_of(code);
    } else if (code.kind == code_kind::cubin) {
      result<symbol_table> table = read_cubin_symbols(unit.name, code.payload.view());
      if (!table) return table.error();
      originals_[i].of_cubin = share(std::move(*table));
    } else if (code.kind == code_kind::ptx) {
      result<std::string> text = clean_ptx(unit.name, code.payload.view());
      if (!text) return text.error();
      if (chosen_.lower_to && code.ptx_version > *chosen_.lower_to) set_ptx_version(*text, *chosen_.lower_to);
      if (auto parsed = set_text(unit, std::move(*text)); !parsed) return parsed;
      originals_[i].of_ptx = unit.parsed;
    }
    return {};
  }

  static result<void> set_text(link_unit& unit, std::string text) {
    unit.content = std::move(text);
    result<ptx_module> parsed = ptx_reader::read(unit.name, unit.content);
    if (!parsed) return parsed.error();
    unit.parsed = share(std::move(*parsed));
    return {};
  }

  result<void> prune() {
    bool has_spare_kernel = false;
    for (std::size_t i = 0; i < job_.units.size(); ++i) {
      link_unit& unit = job_.units[i];
      has_spare_kernel = has_spare_kernel || !unit.parsed || !unit.parsed->indivisible.empty();
      std::string text = unit.parsed ? prune_ptx(*unit.parsed, graph_.live(i)) : "";
      if (text.empty()) continue;
      if (auto parsed = set_text(unit, std::move(text)); !parsed) return parsed;
    }
    // The vendor's matching is by substring, so it is used only for what could not be pruned here.
    if (!has_spare_kernel) job_.options.kernels.clear();
    return {};
  }

  result<void> resolve_weak_definitions() {
    std::vector<weak_input> inputs;
    for (std::size_t i = 0; i < job_.units.size(); ++i) {
      const ptx_module* ptx = table_of(i) != nullptr ? job_.units[i].parsed.get() : nullptr;
      inputs.push_back({ptx != nullptr ? &ptx->table : table_of(i), ptx});
    }
    const discarded_copies discarded = weak_resolver::resolve(inputs, job_.options.max_registers);
    for (std::size_t i = 0; i < discarded.size(); ++i) {
      if (discarded[i].empty()) continue;
      if (auto parsed = set_text(job_.units[i], without_definitions(*inputs[i].ptx, discarded[i])); !parsed)
        return parsed;
    }
    return {};
  }

  // A misspelt name lets the linker remove the variable that was meant.
  std::vector<diagnostic> unknown_variables() const {
    std::vector<diagnostic> notes;
    if (job_.options.variables.empty()) return notes;
    hash_set defined;
    graph_.for_each([&defined](symbol_graph::place /*at*/, const symbol& one) {
      if (one.defined && !is_code_symbol(one.kind)) defined.add(one.name);
    });
    for (const std::string& name : job_.options.variables) {
      if (contains(name, "*") || defined.has(name)) continue;
      notes.push_back(warning({}, {"no input has a variable named '", name, "'; give the exact, mangled name"}));
    }
    return notes;
  }

  result<link_output> link() const {
    if (chosen_.way == nullptr) return link_output{job_.units[0].content.owned(), {}, {}, {}};
    if (job_.lto || chosen_.link.kinds.has(code_kind::ptx)) {
      job_.config.events({event_kind::compile_started, job_.options.name});
    }
    result<link_output> output = chosen_.way->link(job_);
    if (!output) return output;
    // nvJitLink and the driver can report success over an error in the log.
    std::vector<diagnostic> notes = parse_log(tool::nvjitlink, output->error_log, {});
    if (first_error(notes) == nullptr) return output;
    return vendor_failure({tool::nvjitlink, chosen_.way->name}, "the link", 0, output->error_log, std::move(notes),
                          error_kind::link_failed);
  }

  const routing& chosen_;
  link_job job_;
  kernel_forecast forecast_;
  vector<original> originals_;
  symbol_graph graph_;  // views the originals
  std::vector<std::string> missing_;
};

}  // namespace detail

JITWELD_END
