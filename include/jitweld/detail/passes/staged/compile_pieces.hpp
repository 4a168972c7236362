// From pieces to cubins: they are compiled in parallel, behind the cache.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/detail/cuda/calls/flags.hpp"
#include "jitweld/detail/cuda/calls/ptxas_threads.hpp"
#include "jitweld/detail/cuda/logs/log_reader.hpp"
#include "jitweld/detail/cuda/search/identity.hpp"
#include "jitweld/detail/passes/staged/piece.hpp"
#include "jitweld/detail/store/cached.hpp"
#include "jitweld/detail/store/shared_for.hpp"

JITWELD_BEGIN
namespace detail {

struct erased_compiler {
  std::string identity;  // empty: nothing is cached
  cuda_version version{};
  std::function<result<link_output>(const compile_job&)> compile;
};

inline void append_logs(link_output& to, const link_output& more) {
  to.info_log += more.info_log;
  to.error_log += more.error_log;
  append(to.warnings, more.warnings);
  to.may_cache = to.may_cache && more.may_cache;
}

// The cache's copy serves inputs of any name, so a warning about the input itself is kept without one.
struct compiled_piece : link_output {};

inline void encode(encoder& out, const compiled_piece& compiled) {
  out.text(compiled.code.view()).text(compiled.info_log).text(compiled.error_log).diagnostics(compiled.warnings);
}
inline void decode(decoder& in, compiled_piece& compiled) {
  compiled = {{in.blob(), in.text(), in.text(), in.diagnostics()}};
}

// Thread-safe.
class piece_compiler {
 public:
  piece_compiler(const link_job& job, const erased_compiler& compiler) : job_(job), compiler_(compiler) {}

  std::string name_of(const piece& part) const {
    const std::string& first = job_.units[part.units[0]].name;
    return part.units.size() == 1 ? first : cat({first, " and ", part.units.size() - 1, " more"});
  }

  result<link_output> compile(const piece& part, work_round* round) const {
    const link_unit& unit = job_.units[part.units[0]];
    const std::string name = name_of(part);
    ptx_piece written = part.write ? part.write() : ptx_piece();
    const bytes text = written.text.empty() ? unit.content : bytes(std::move(written.text));
    const bool threaded = part.uses_threads;
    std::vector<std::string> flags = ptxas_flags_for(job_, unit);
    add_if(flags, !is_whole_program(job_), "-c");
    cache_key key;
    if (!compiler_.identity.empty() && !reaches_outside(job_.options.ptxas_flags)) {
      key = {encoder().text("piece").text(compiler_.identity).texts(flags).flag(threaded).take(), {text}};
    }
    const auto make = [&] {
      return in_slot(job_.config, job_.options.cancel, [&] {
        return timed(job_.config.record, compile_step(link_step::compile_piece, name, text.size(), part.kernels),
                     [&] { return run_compiler({job_, name, text.view(), flags}, threaded); });
      });
    };
    result<compiled_piece> compiled =
        cached<compiled_piece>({job_.config, key, job_.options.cancel, name, {}, round}, make,
                               [](const compiled_piece& fresh) { return fresh.may_cache; });
    if (!compiled) return compiled.error();
    for (diagnostic& note : compiled->warnings) {
      if (!note.input.empty()) continue;
      note.input = name;
      if (note.line != 0) note.line = source_line(written.runs, unit.content.view(), note.line);
    }
    for (std::string* log : {&compiled->info_log, &compiled->error_log}) {
      if (part.is_part()) *log = with_source_lines(*log, written.runs, unit.content.view());
      append(compiled->warnings, parse_log(tool::ptxas, *log, name));
    }
    return link_output(std::move(*compiled));
  }

 private:
  result<compiled_piece> run_compiler(const compile_job& plain, bool threaded) const {
    const std::string& name = plain.name;
    compile_job request = plain;
    if (threaded) request.flags.push_back(threads_flag(job_.config));
    result<link_output> compiled = compiler_.compile(request);
    if (compiled && threaded && !is_whole_program(job_) && has_helpers(compiled->code))
      compiled = compiler_.compile(plain);
    if (!compiled) return compiled.error();
    if (auto whole = read_elf("the cubin made of " + name, compiled->code.view()); !whole)
      return error(error_kind::compile_failed, whole.error().message());
    if (threaded) compiled->code = forget_threads(compiled->code);
    for (diagnostic& note : compiled->warnings) {
      if (note.input == name) note.input.clear();
    }
    return compiled_piece{std::move(*compiled)};
  }

  const link_job& job_;
  const erased_compiler& compiler_;
};

// In the order of the pieces. The slowest start first. After a failure only earlier units go on, so the first faulty
// input is the one reported.
inline result<std::vector<link_output>> compile_pieces(const link_job& job, const std::vector<piece>& pieces,
                                                       const piece_compiler& compiler) {
  std::vector<std::size_t> order(pieces.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&pieces](std::size_t x, std::size_t y) { return pieces[x].cost > pieces[y].cost; });
  std::vector<std::optional<result<link_output>>> outcomes(pieces.size());
  std::atomic<std::size_t> first_failed{npos};
  std::mutex progress;
  std::size_t done = 0;
  const result<void> all = shared_for(job.config, order.size(), [&](std::size_t i, work_round* round) -> result<void> {
    const piece& part = pieces[order[i]];
    if (is_cancelled(job.options.cancel)) return cancelled_error();
    if (part.units[0] > first_failed) return {};
    result<link_output> compiled = compiler.compile(part, round);
    if (!compiled && is_deferred(compiled.error())) return compiled.error();
    const bool succeeded = outcomes[order[i]].emplace(std::move(compiled)).has_value();
    const std::lock_guard<std::mutex> lock(progress);
    if (succeeded) job.config.events({event_kind::progress, job.units[part.units[0]].name, ++done, order.size()});
    if (!succeeded) first_failed = std::min(first_failed.load(), part.units[0]);
    return {};
  });
  if (!all) return all.error();
  std::vector<link_output> outputs;
  for (std::optional<result<link_output>>& outcome : outcomes) {
    if (!*outcome) return outcome->error();
    outputs.push_back(std::move(**outcome));
  }
  end_stage(job.config.record, link_step::compile_pieces);
  return outputs;
}

}  // namespace detail
JITWELD_END
