// The deep checks of one link: reading every symbol before the vendor's tool runs, and its output after.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "jitweld/inspect/inspect.hpp"
#include "jitweld/inspect/kernel_resources.hpp"
#include "jitweld/inspect/ptx_prune.hpp"
#include "jitweld/inspect/symbol_graph.hpp"
#include "jitweld/link/routing.hpp"
#include "jitweld/link/vendor_log.hpp"

JITWELD_BEGIN
namespace detail {

// Stands for the names that a failed link needed, when its log does not tell them.
inline constexpr const char* any_name = "*";

// Call read(), check() and then run(), stopping at the first error.
class checked_link {
 public:
  checked_link(const routing& chosen, link_job job)
      : chosen_(chosen), job_(std::move(job)), wanted_kernels_(job_.options.kernels) {}

  const link_job& job() const { return job_; }
  // After a failure: the undefined names, which a runtime library may supply.
  const std::vector<std::string>& missing_names() const { return missing_; }

  result<void> read() {
    const std::size_t count = chosen_.units.size();
    job_.units.resize(count);
    tables_.resize(count);
    // Starting threads would cost more than reading a small link.
    const executor workers = chosen_.link.ptx_bytes > 256 << 10 ? job_.config.executor : executor{1};
    if (auto all = parallel_for(workers, count, [this](std::size_t i) { return read_unit(i); }); !all) return all;
    std::vector<named_table> named;
    for (std::size_t i = 0; i < count; ++i) {
      const prepared_unit& unit = *chosen_.units[i].unit;
      named.push_back({unit.name, tables_[i].get(), unit.hidden});
      if (!tables_[i]) unchecked_.push_back(unit.name);
    }
    graph_ = std::make_unique<symbol_graph>(std::move(named));
    return {};
  }

  const symbol_graph& graph() const { return *graph_; }

  result<void> check() {
    if (auto agreed = graph_->check_conflicts(); !agreed) return agreed;
    graph_->mark_live(wanted_kernels_);
    bool has_spare_kernel = !graph_->is_complete();
    graph_->for_each([&](symbol_graph::place at, const symbol& one) {
      if (one.kind != symbol_kind::kernel || !one.defined) return;
      if (graph_->is_hidden(at)) return static_cast<void>(hidden_.insert(one.name));
      known_kernels_.push_back(one.name);
      if (graph_->live(at.input)[at.index]) expected_.insert(one.name);
    });
    if (graph_->is_complete()) {
      if (auto known = check_wanted(known_kernels_); !known) return known;
      if (!graph_->undefined().empty()) {
        for (const symbol_graph::place at : graph_->maybe_undefined()) missing_.push_back(graph_->at(at).name);
        return graph_->undefined_error(graph_->undefined().front());
      }
    }
    if (wanted_kernels_.empty() || chosen_.way == nullptr) return {};
    for (std::size_t i = 0; i < job_.units.size(); ++i) {
      if (auto pruned = prune(i); !pruned) return pruned;
      has_spare_kernel = has_spare_kernel || !job_.units[i].parsed || !job_.units[i].parsed->indivisible.empty();
    }
    // The vendor's matching is by substring, so it is used only for what could not be pruned here.
    if (!has_spare_kernel) job_.options.kernels.clear();
    return {};
  }

  result<link_product> run() {
    if (chosen_.way == nullptr) return verify({job_.units[0].content.owned(), {}, {}, {}});
    if (job_.lto || chosen_.link.kinds.has(code_kind::ptx))
      job_.config.events({event_kind::compile_started, job_.options.name});
    result<link_output> output = chosen_.way->link(job_);
    if (!output) return diagnose(output.error());
    // nvJitLink and the driver can report success over an error in the log.
    if (std::vector<diagnostic> notes = parse_log(output->error_log, {}); first_error(notes) != nullptr) {
      return diagnose(vendor_failure(chosen_.way->name, "the link", 0, output->error_log, std::move(notes),
                                     error_kind::link_failed));
    }
    return verify(std::move(*output));
  }

 private:
  result<void> read_unit(std::size_t i) {
    const entry& code = chosen_.units[i].code;
    link_unit& unit = job_.units[i];
    unit = {chosen_.units[i].unit->name, code.kind, code.payload, nullptr};
    if (code.packed != packing::none) {
      unit.kind = code_kind::fatbin;
      unit.content = fatbin_of(code);
    } else if (code.kind == code_kind::cubin) {
      result<symbol_table> table = read_cubin_symbols(unit.name, code.payload.view());
      if (!table) return table.error();
      tables_[i] = std::make_shared<const symbol_table>(std::move(*table));
    } else if (code.kind == code_kind::ptx) {
      result<std::string> text = clean_ptx(unit.name, code.payload.view());
      if (!text) return text.error();
      if (chosen_.lower_to && code.ptx_version > *chosen_.lower_to) set_ptx_version(*text, *chosen_.lower_to);
      if (auto parsed = set_text(unit, std::move(*text)); !parsed) return parsed;
      if (unit.parsed->unreadable.empty()) tables_[i] = {unit.parsed, &unit.parsed->table};
    }
    return {};
  }

  static result<void> set_text(link_unit& unit, std::string text) {
    unit.content = std::move(text);
    result<ptx_module> parsed = ptx_reader::read(unit.name, unit.content);
    if (!parsed) return parsed.error();
    unit.parsed = std::make_shared<const ptx_module>(std::move(*parsed));
    return {};
  }

  result<void> prune(std::size_t i) {
    link_unit& unit = job_.units[i];
    std::string text = unit.parsed ? prune_ptx(*unit.parsed, graph_->live(i)) : "";
    return text.empty() ? result<void>() : set_text(unit, std::move(text));
  }

  result<void> check_wanted(const std::vector<std::string>& present) const {
    for (const std::string& name : wanted_kernels_) {
      if (is_listed(present, name)) continue;
      std::vector<std::string> shown;
      for (const std::string& one : present) {
        if (contains(one, name)) shown.insert(shown.begin(), quoted_symbol(one));
        if (!contains(one, name) && shown.size() < 8) shown.push_back(quoted_symbol(one));
      }
      shown.resize(std::min<std::size_t>(shown.size(), 8));
      return fail(error_kind::unknown_kernel, {"no input has a kernel named '", name, "'. Give the exact, mangled name",
                                               shown.empty() ? "" : "; there are: ", join(shown), "."});
    }
    return {};
  }

  // Up to 12.8, nvJitLink writes the cause of a failure to stderr, and not to its log.
  error diagnose(const error& failure) {
    const auto with_log = [&failure](error_kind kind, const std::string& message) {
      return error(kind, message, failure.vendor_status(), failure.log(), failure.diagnostics());
    };
    if (failure.kind() == error_kind::undefined_symbol) {
      for (const diagnostic& note : failure.diagnostics()) {
        if (note.level == severity::error) missing_.emplace_back(first_quoted(note.message));
      }
      const std::string hint = missing_.empty() ? "" : graph_->hint_for(missing_.front());
      return with_log(failure.kind(), replace_all(failure.message(), "Add the input that defines it.", hint));
    }
    if (failure.kind() != error_kind::link_failed || first_error(failure.diagnostics()) != nullptr ||
        failure.log().empty())
      return failure;

    const std::vector<symbol_graph::place> suspects = graph_->maybe_undefined();
    for (const symbol_graph::place at : suspects) missing_.push_back(graph_->at(at).name);
    if (!graph_->is_complete()) missing_.emplace_back(any_name);
    if (!suspects.empty() && graph_->is_complete())
      return with_log(error_kind::undefined_symbol, graph_->undefined_error(suspects[0]).message());
    const std::string excess = register_excess();
    if (!excess.empty()) return with_log(error_kind::register_limit, excess);
    if (chosen_.env.nvjitlink.value_or(never) > cuda(12, 8)) return failure;
    return with_log(failure.kind(), replace_all(failure.message(), "The log has the details.",
                                                "Before 12.9 it writes the cause to standard error; look there."));
  }

  std::string register_excess() const {
    unsigned limit = job_.options.max_registers;
    std::string caller = "a kernel";
    std::optional<symbol_graph::place> widest;
    graph_->for_each([&](symbol_graph::place at, const symbol_table::node& one) {
      if (!graph_->live(at.input)[at.index]) return;
      if (one.register_cap != 0 && (limit == 0 || one.register_cap < limit)) {
        limit = one.register_cap;
        caller = quoted_symbol(one.name);
      }
      if (one.kind == symbol_kind::function && (!widest || one.registers > graph_->at(*widest).registers)) widest = at;
    });
    if (limit == 0 || !widest || graph_->at(*widest).registers <= limit) return {};
    return cat({caller, " is limited to ", limit, " registers, but ", quoted_symbol(graph_->at(*widest).name), " in ",
                graph_->input_of(*widest), " takes ", graph_->at(*widest).registers,
                ". Raise the limit, or compile the function with the same one."});
  }

  result<std::vector<kernel_info>> kernels_in(const bytes& code) const {
    const std::string name = cat({"the output of ", chosen_.way == nullptr ? "the link" : chosen_.way->name});
    if (job_.options.output == output_kind::cubin) return read_kernels(name, code.view());
    const result<ptx_module> parsed = ptx_reader::read(name, code);
    if (!parsed) return parsed.error();
    std::vector<kernel_info> kernels;
    for (const symbol& one : parsed->table.symbols) {
      if (one.kind == symbol_kind::kernel && one.defined) kernels.emplace_back().name = one.name;
    }
    return kernels;
  }

  result<link_product> verify(link_output output) const {
    const auto wrong = [&output](error_kind kind, std::initializer_list<text_piece> message) {
      return error(kind, cat(message), 0, output.error_log);
    };
    result<std::vector<kernel_info>> found = kernels_in(output.code);
    if (!found) return wrong(error_kind::link_failed, {found.error().message()});
    std::sort(found->begin(), found->end(), [](const kernel_info& x, const kernel_info& y) { return x.name < y.name; });

    link_product product{output.code, output.info_log, output.error_log, output.warnings, {}, unchecked_, {}};
    std::vector<std::string> names;
    for (kernel_info& kernel : *found) {
      if (hidden_.count(kernel.name) != 0) continue;
      // nvJitLink 12.4 and 12.6 let this through when a callee adds the excess.
      if (kernel.shared_bytes > 48 << 10 && job_.target.suffix == arch_suffix::none && chosen_.way != nullptr) {
        return wrong(error_kind::limit_exceeded,
                     {quoted_symbol(kernel.name), " uses ", kernel.shared_bytes,
                      " bytes of static shared memory, and 49152 is the most. Use dynamic shared memory."});
      }
      if (!wanted_kernels_.empty() && !is_listed(wanted_kernels_, kernel.name) && expected_.count(kernel.name) == 0) {
        product.warnings.push_back(
            warning({}, {"the kernel ", quoted_symbol(kernel.name), " was not asked for, but could not be left out"}));
      }
      if (!names.empty() && names.back() == kernel.name) {
        product.warnings.push_back(warning({}, {"several inputs have a static kernel ", quoted_symbol(kernel.name),
                                                "; rename one to load it by name"}));
      }
      names.push_back(kernel.name);
      product.kernels.push_back(std::move(kernel));
    }
    for (const std::string& name : known_kernels_) {
      if (expected_.count(name) == 0 || std::binary_search(names.begin(), names.end(), name)) continue;
      return wrong(error_kind::link_failed,
                   {"the linker reported success, but dropped the kernel ", quoted_symbol(name),
                    ". Check its input with inspect(), or try another backend."});
    }
    if (auto known = check_wanted(names); !known) return known.error();
    for (const link_unit& unit : job_.units) {
      if (!unit.parsed || unit.parsed->unreadable.empty()) continue;
      product.warnings.push_back(warning(unit.name, {"its symbols were not checked, as ", unit.parsed->unreadable}));
    }
    add_spills(product.info_log, product.kernels);
    if (chosen_.way != nullptr) product.notes = chosen_.way->describe(job_);
    return product;
  }

  const routing& chosen_;
  link_job job_;
  std::vector<std::string> wanted_kernels_;
  std::vector<std::shared_ptr<const symbol_table>> tables_;  // null where unreadable
  std::unique_ptr<symbol_graph> graph_;
  std::vector<std::string> unchecked_;
  std::vector<std::string> known_kernels_;
  std::unordered_set<std::string> expected_;
  std::unordered_set<std::string> hidden_;
  std::vector<std::string> missing_;
};

}  // namespace detail

JITWELD_END
