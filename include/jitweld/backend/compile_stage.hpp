// The first half of a staged link: cutting PTX into pieces, and compiling them in parallel behind the cache.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/backend/flags.hpp"
#include "jitweld/backend/ptxas_threads.hpp"
#include "jitweld/inspect/link_check.hpp"
#include "jitweld/inspect/ptx_cut.hpp"
#include "jitweld/inspect/ptx_piece.hpp"
#include "jitweld/link/cached.hpp"
#include "jitweld/link/identity.hpp"
#include "jitweld/link/inlined_names.hpp"
#include "jitweld/link/vendor_log.hpp"

JITWELD_BEGIN
namespace detail {

struct erased_compiler {
  std::string identity;  // empty: nothing is cached
  bool has_threads = false;
  function_ref<result<link_output>(const compile_job&)> compile;
};

// No pieces: the unit is compiled whole.
inline ptx_cut cut_of(const link_unit& unit, const link_job& job) {
  if (!unit.parsed || unit.content.size() < piece_bytes) return {};
  if (!unit.parsed->indivisible.empty()) return {{}, {}, {unit.parsed->indivisible}};
  if (job.options.debug) return {{}, {}, {"the debugger shows its lines"}};
  const auto is_contested = [](const symbol_table::node& one) {
    return one.defined && one.address_taken && one.binding == symbol_binding::weak;
  };
  if (job.lto && any_of(unit.parsed->table.symbols, is_contested)) {
    return {{}, {}, {"it takes the address of a weak function that the LTO-IR may define too"}};
  }
  return ptx_cutter::cut(*unit.parsed);
}

inline std::vector<std::string> describe_cuts(const link_job& job) {
  std::vector<std::string> notes;
  for (const link_unit& unit : job.units) {
    const ptx_cut cut = cut_of(unit, job);
    if (cut.pieces.size() > 1) notes.push_back(cat({unit.name, ": compiled as ", cut.pieces.size(), " pieces"}));
    for (const std::string& note : cut.notes)
      notes.push_back(cat({unit.name, cut.pieces.empty() ? ": not split, as " : ": ", note}));
  }
  return notes;
}

// The result has the units for the linker, in the caller's order, and the compiler's logs.
struct compiled_stage {
  std::vector<link_unit> units;
  link_output logs;
};

inline void append_logs(link_output& to, const link_output& more) {
  to.info_log += more.info_log;
  to.error_log += more.error_log;
  append(to.warnings, more.warnings);
}

class compile_stage {
 public:
  static result<compiled_stage> run(const link_job& job, const erased_compiler& compiler) {
    compile_stage stage(job, compiler);
    if (auto all = stage.compile_all(); !all) return all.error();
    return stage.collect();
  }

 private:
  struct task {
    std::size_t unit = 0;
    shared<const ptx_piece_writer> writer;  // null for a whole unit
    vector<std::uint32_t> symbols;
    std::size_t size = 0;
    bool threaded = false;
    shared<const result<link_output>> outcome;  // null until it has run
  };

  compile_stage(const link_job& job, const erased_compiler& compiler)
      : job_(job), compiler_(compiler), flags_(ptxas_flags_for(job)) {
    add_to(flags_, "-c");
    for (std::size_t i = 0; i < job.units.size(); ++i) {
      const link_unit& unit = job.units[i];
      if (unit.kind != code_kind::ptx) continue;
      ptx_cut cut = cut_of(unit, job);
      if (cut.pieces.empty()) {
        tasks_.push_back(
            {i, nullptr, {}, unit.content.size(), is_free_of_calls(unit) && wants_threads(unit.content.size(), 2), {}});
        continue;
      }
      const shared<const ptx_piece_writer> writer(new ptx_piece_writer(*unit.parsed));
      for (std::size_t piece = 0; piece < cut.pieces.size(); ++piece) {
        std::size_t kernels = 0;
        bool has_calls = false;
        for (const std::uint32_t symbol : cut.pieces[piece]) {
          if (unit.parsed->table.symbols[symbol].kind == symbol_kind::kernel) ++kernels;
          has_calls = has_calls || !is_free_of_calls(*unit.parsed, symbol);
        }
        tasks_.push_back({i,
                          writer,
                          std::move(cut.pieces[piece]),
                          cut.sizes[piece],
                          !has_calls && wants_threads(cut.sizes[piece], kernels),
                          {}});
      }
    }
  }

  // What could not be cut is left to ptxas's own threads, which work on one function each.
  bool wants_threads(std::size_t size, std::size_t kernels) const {
    return compiler_.has_threads && kernels > 1 && size >= threaded_ptx_bytes && !sets_threads(job_.options);
  }

  // The largest start first. After a failure only earlier units go on, so the first faulty input is the one reported.
  result<void> compile_all() {
    const vector<std::size_t> order = sorted_positions(
        tasks_.size(), [this](std::size_t x, std::size_t y) { return tasks_[x].size > tasks_[y].size; });
    std::mutex mutex;
    std::size_t first_failed = npos;
    std::size_t done = 0;
    return parallel_for(job_.config.executor, order.size(), [&](std::size_t i) -> result<void> {
      task& one = tasks_[order[i]];
      if (is_cancelled(job_.options.cancel)) return cancelled_error();
      if (const std::lock_guard<std::mutex> lock(mutex); one.unit > first_failed) return {};
      one.outcome = share(compile(one));
      const std::lock_guard<std::mutex> lock(mutex);
      if (*one.outcome) {
        job_.config.events({event_kind::progress, job_.units[one.unit].name, ++done, order.size()});
      } else {
        first_failed = std::min(first_failed, one.unit);
      }
      return {};
    });
  }

  result<link_output> compile(const task& one) const {
    const link_unit& unit = job_.units[one.unit];
    ptx_piece piece = one.writer ? one.writer->write(one.symbols) : ptx_piece{};
    const bytes text = one.writer ? bytes(std::move(piece.text)) : unit.content;

    cache_key key;
    if (!compiler_.identity.empty() && !reaches_outside(job_.options.ptxas_flags)) {
      key = {encoder().text("piece").text(compiler_.identity).texts(flags_).flag(one.threaded).take(), {text}};
    }
    const auto make = [&]() -> result<link_output> {
      compile_job work{job_, unit.name, text.view(), flags_};
      if (one.threaded) work.flags.push_back(threads_flag(job_.config.executor));
      result<link_output> made = compiler_.compile(work);
      if (made && one.threaded && has_helpers(made->code))
        made = compiler_.compile({job_, unit.name, text.view(), flags_});
      if (!made) return made;
      if (auto whole = read_elf("the cubin made of " + unit.name, made->code.view()); !whole)
        return error(error_kind::compile_failed, whole.error().message());
      if (one.threaded) made->code = forget_threads(made->code);
      return made;
    };
    const auto write = [](encoder& out, const link_output& made) {
      out.text(made.code.view()).text(made.info_log).text(made.error_log);
    };
    const auto read = [](decoder& in) { return link_output{in.blob(), in.text(), in.text(), {}}; };
    result<link_output> made = cached<link_output>(job_.config, key, unit.name, job_.options.cancel, make, write, read);
    if (!made) return made;
    for (std::string* log : {&made->info_log, &made->error_log}) {
      if (one.writer) *log = with_source_lines(*log, piece.runs, unit.content.view());
      append(made->warnings, parse_log(tool::ptxas, *log, unit.name));
    }
    return made;
  }

  result<compiled_stage> collect() const {
    compiled_stage stage;
    const task* next = tasks_.begin();
    for (std::size_t i = 0; i < job_.units.size(); ++i) {
      if (job_.units[i].kind != code_kind::ptx) stage.units.push_back(link_unit(job_.units[i]));
      const task* const first = next;
      const task* failed = nullptr;
      for (; next != tasks_.end() && next->unit == i; ++next) {
        if (failed == nullptr && next->outcome && !*next->outcome) failed = next;
      }
      const result<void> added = failed == nullptr ? add_cubins(first, next, stage) : add_whole(*failed, stage);
      if (!added) return added.error();
    }
    return stage;
  }

  result<void> add_cubins(const task* first, const task* last, compiled_stage& stage) const {
    for (; first != last; ++first) {
      const result<link_output> made = first->outcome ? *first->outcome : compile(*first);
      if (!made) return made.error();
      stage.units.push_back({job_.units[first->unit].name, code_kind::cubin, made->code, nullptr});
      append_logs(stage.logs, *made);
    }
    return {};
  }

  // A failure is told by the whole unit, in the caller's own lines and labels. A crash or a deadline leaves no
  // diagnostics, and is not tried again.
  result<void> add_whole(const task& failed, compiled_stage& stage) const {
    if (!failed.writer || failed.outcome->error().diagnostics().empty()) return failed.outcome->error();
    const task whole{failed.unit, nullptr, {}, 0, false, {}};
    if (auto added = add_cubins(&whole, &whole + 1, stage); !added) return added;
    stage.logs.warnings.push_back(
        warning(job_.units[failed.unit].name, {"its pieces did not compile, so it was compiled whole"}));
    return {};
  }

  const link_job& job_;
  const erased_compiler& compiler_;
  std::vector<std::string> flags_;
  vector<task> tasks_;  // in the order of the units
};

// The pieces tell more than the PTX that they came from: their shared memory, and their line tables.
inline result<bytes> checked_against_pieces(const bytes& code, const link_job& cubins) {
  const result<linked_cubin> linked = read_linked_cubin({}, code.view());
  if (!linked) return code;  // the link's own check reports it
  std::vector<symbol_table> tables(cubins.units.size());
  std::vector<named_table> inputs;
  for (std::size_t i = 0; i < tables.size(); ++i) {
    const link_unit& unit = cubins.units[i];
    if (unit.kind != code_kind::cubin) continue;
    result<symbol_table> table = read_cubin_symbols(unit.name, unit.content.view());
    if (!table) return table.error();
    tables[i] = std::move(*table);
    inputs.push_back({unit.name, &tables[i]});
  }
  if (auto right = link_check::run(*linked, inputs); !right) return right.error();
  return with_inlined_names_mended(code, linked->file, cubins.units);
}

inline result<link_output> link_staged(const link_job& job, const erased_compiler& compiler,
                                       function_ref<result<link_output>(const link_job&)> link) {
  result<compiled_stage> stage = compile_stage::run(job, compiler);
  if (!stage) return stage.error();
  if (is_cancelled(job.options.cancel)) return cancelled_error();
  const link_job cubins{job.config, job.options, job.target, job.lto, std::move(stage->units)};
  result<link_output> output = link(cubins);
  if (!output) return output;
  const result<bytes> code = checked_against_pieces(output->code, cubins);
  if (!code) return code.error();
  stage->logs.code = *code;
  append_logs(stage->logs, *output);
  return std::move(stage->logs);
}

}  // namespace detail

JITWELD_END
