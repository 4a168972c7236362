// From a partition to cubins: its pieces are compiled in parallel, behind the cache.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/detail/stages/split_ptx.hpp"
#include "jitweld/detail/store/cached.hpp"
#include "jitweld/detail/toolkit/flags.hpp"
#include "jitweld/detail/toolkit/identity.hpp"
#include "jitweld/detail/toolkit/log_reader.hpp"

JITWELD_BEGIN
namespace detail {

struct erased_compiler {
  std::string identity;  // empty: nothing is cached
  bool has_threads = false;
  function_ref<result<link_output>(const compile_job&)> compile;
};

// The units for the linker, in the caller's order, and the compiler's logs.
struct compiled_pieces {
  std::vector<link_unit> units;
  link_output logs;
  bool has_parts = false;  // some unit is a part of a module
};

inline void append_logs(link_output& to, const link_output& more) {
  to.info_log += more.info_log;
  to.error_log += more.error_log;
  append(to.warnings, more.warnings);
}

// The cache's copy serves inputs of any name, so a warning about the input itself is kept without one.
struct compiled_piece : link_output {};

inline void encode(encoder& out, const compiled_piece& made) {
  out.text(made.code.view()).text(made.info_log).text(made.error_log).diagnostics(made.warnings);
}
inline void decode(decoder& in, compiled_piece& made) { made = {{in.blob(), in.text(), in.text(), in.diagnostics()}}; }

// Thread-safe.
class piece_compiler {
 public:
  piece_compiler(const link_job& job, const erased_compiler& compiler)
      : job_(job), compiler_(compiler), writers_(job.units.size()) {}

  std::string name_of(const piece& one) const {
    const std::string& first = job_.units[one.units[0]].name;
    return one.units.size() == 1 ? first : cat({first, " and ", one.units.size() - 1, " more"});
  }

  result<link_output> compile(const piece& one) const {
    const link_unit& unit = job_.units[one.units[0]];
    const std::string name = name_of(one);
    ptx_piece written = write(one);
    const bytes text = written.text.empty() ? unit.content : bytes(std::move(written.text));
    // What could not be cut is left to ptxas's own threads, which work on one function each.
    const bool threaded =
        one.suits_threads && one.size >= threaded_ptx_bytes && compiler_.has_threads && !sets_threads(job_.options);
    std::vector<std::string> flags = ptxas_flags_for(job_);
    add_if(flags, !is_whole_program(job_), "-c");
    add_if(flags, is_whole_program(job_) && one.part != nullptr, "-ewp");
    cache_key key;
    if (!compiler_.identity.empty() && !reaches_outside(job_.options.ptxas_flags)) {
      key = {encoder().text("piece").text(compiler_.identity).texts(flags).flag(threaded).take(), {text}};
    }
    const auto make = [&] {
      return in_slot(job_.config, job_.options.cancel, [&] {
        return timed(job_.config.record, compile_step(link_step::compile_piece, name, text.size(), kernels_of(one)),
                     [&] { return run_compiler({job_, name, text.view(), flags}, threaded); });
      });
    };
    result<compiled_piece> made = cached<compiled_piece>({job_.config, key, job_.options.cancel, name}, make);
    if (!made) return made.error();
    for (diagnostic& note : made->warnings) {
      if (!note.input.empty()) continue;
      note.input = name;
      if (note.line != 0) note.line = source_line(written.runs, unit.content.view(), note.line);
    }
    for (std::string* log : {&made->info_log, &made->error_log}) {
      if (one.part != nullptr) *log = with_source_lines(*log, written.runs, unit.content.view());
      append(made->warnings, parse_log(tool::ptxas, *log, name));
    }
    return link_output(std::move(*made));
  }

 private:
  // Empty for one whole unit.
  ptx_piece write(const piece& one) const {
    if (one.units.size() > 1) {
      std::vector<const ptx_module*> modules;
      for (const std::size_t position : one.units) modules.push_back(job_.units[position].parsed.get());
      return {ptx_piece_writer::write_together(modules), {}};
    }
    if (one.part == nullptr) return {};
    const lazy<ptx_piece_writer>& shared = writers_[one.units[0]];
    const std::shared_ptr<const ptx_piece_writer> known = shared.get();
    return (known ? known
                  : shared.set(share(ptx_piece_writer(*job_.units[one.units[0]].parsed, *one.cut, one.units[0]))))
        ->write(*one.part);
  }

  // Empty unless it is a part of a module.
  std::vector<std::string> kernels_of(const piece& one) const {
    std::vector<std::string> kernels;
    if (one.part == nullptr) return kernels;
    for (const std::uint32_t index : one.part->home) {
      const symbol& member = job_.units[one.units[0]].parsed->table.symbols[index];
      add_if(kernels, member.kind == symbol_kind::kernel, member.name);
    }
    return kernels;
  }

  result<compiled_piece> run_compiler(const compile_job& plain, bool threaded) const {
    const std::string& name = plain.name;
    compile_job work = plain;
    if (threaded) work.flags.push_back(threads_flag(job_.config));
    result<link_output> made = compiler_.compile(work);
    if (made && threaded && has_helpers(made->code)) made = compiler_.compile(plain);
    if (!made) return made.error();
    if (auto whole = read_elf("the cubin made of " + name, made->code.view()); !whole)
      return error(error_kind::compile_failed, whole.error().message());
    if (threaded) made->code = forget_threads(made->code);
    for (diagnostic& note : made->warnings) {
      if (note.input == name) note.input.clear();
    }
    return compiled_piece{std::move(*made)};
  }

  const link_job& job_;
  const erased_compiler& compiler_;
  std::vector<lazy<ptx_piece_writer>> writers_;  // for each unit
};

using piece_outcomes = std::vector<std::optional<result<link_output>>>;

// The slowest start first. After a failure only earlier units go on, so the first faulty input is the one reported.
inline result<piece_outcomes> compile_in_parallel(const link_job& job, const std::vector<piece>& pieces,
                                                  const piece_compiler& compiler) {
  std::vector<std::size_t> order(pieces.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&pieces](std::size_t x, std::size_t y) { return pieces[x].cost() > pieces[y].cost(); });
  piece_outcomes outcomes(pieces.size());
  std::atomic<std::size_t> first_failed{npos};
  std::mutex progress;
  std::size_t done = 0;
  const result<void> all = parallel_for(job.config, order.size(), [&](std::size_t i) -> result<void> {
    const piece& one = pieces[order[i]];
    if (is_cancelled(job.options.cancel)) return cancelled_error();
    if (one.units[0] > first_failed) return {};
    const bool succeeded = outcomes[order[i]].emplace(compiler.compile(one)).has_value();
    const std::lock_guard<std::mutex> lock(progress);
    if (succeeded) job.config.events({event_kind::progress, job.units[one.units[0]].name, ++done, order.size()});
    if (!succeeded) first_failed = std::min(first_failed.load(), one.units[0]);
    return {};
  });
  if (!all) return all.error();
  return outcomes;
}

// Adds the pieces from `first` to `last`, which have the same units. A failure, and any message about a batch, is told
// by each whole unit, in the caller's own lines and labels. A crash or a deadline leaves no diagnostics, and is final.
inline result<void> collect(const link_job& job, const piece_compiler& compiler, const std::vector<piece>& pieces,
                            piece_outcomes& outcomes, std::size_t first, std::size_t last, compiled_pieces& into) {
  const auto add = [&into](const std::string& name, const link_output& made) {
    into.units.push_back({name, code_kind::cubin, made.code, nullptr});
    append_logs(into.logs, made);
  };
  const bool is_batch = pieces[first].units.size() > 1;
  bool needs_whole = false;
  for (std::size_t i = first; i < last && !needs_whole; ++i) {
    const result<link_output>& made = outcomes[i] ? *outcomes[i] : outcomes[i].emplace(compiler.compile(pieces[i]));
    const bool is_whole = !is_batch && pieces[i].part == nullptr;
    if (!made && (is_whole || made.error().diagnostics().empty())) return made.error();
    needs_whole = !made || (is_batch && !made->warnings.empty());
  }
  for (std::size_t i = first; i < last && !needs_whole; ++i) add(compiler.name_of(pieces[i]), **outcomes[i]);
  into.has_parts |= !needs_whole && pieces[first].part != nullptr;
  for (const std::size_t position : needs_whole ? pieces[first].units : std::vector<std::size_t>()) {
    const result<link_output> made = compiler.compile({{position}});
    if (!made) return made.error();
    add(job.units[position].name, *made);
    if (!is_batch)
      into.logs.warnings.push_back(
          warning(job.units[position].name, {"its pieces did not compile, so it was compiled whole"}));
  }
  return {};
}

inline result<compiled_pieces> compile_pieces(const link_job& job, const std::vector<piece>& pieces,
                                              const erased_compiler& erased) {
  const piece_compiler compiler(job, erased);
  result<piece_outcomes> outcomes = compile_in_parallel(job, pieces, compiler);
  if (!outcomes) return outcomes.error();
  compiled_pieces made;
  for (std::size_t position = 0, next = 0; position < job.units.size(); ++position) {
    if (job.units[position].kind != code_kind::ptx) made.units.push_back(job.units[position]);
    const std::size_t first = next;
    while (next < pieces.size() && pieces[next].units[0] == position) ++next;
    if (auto added = first == next ? result<void>() : collect(job, compiler, pieces, *outcomes, first, next, made);
        !added)
      return added.error();
  }
  return made;
}

}  // namespace detail

JITWELD_END
