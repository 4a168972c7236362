// Compiling the name expressions of a whole program in batches at once, and caching each by itself.
//
// Every batch also gives the source's variables, functions and plain kernels, and its warnings. The batches are joined
// only if they all agree on those, but for variables that no code uses. The result then has the machine code of one
// compile, so neither the number of batches nor the cache can change the output. Otherwise the source gets one compile.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/releases/compared.hpp"
#include "jitweld/detail/source/compiled_names.hpp"
#include "jitweld/detail/source/nvrtc_run.hpp"

JITWELD_BEGIN
namespace detail {

class name_dealer {
 public:
  // The arguments are those of nvrtc_run.
  static result<checked_output> compile(const prepared_source& source, const include_scan& scan, bool has_key) {
    name_dealer dealer(source, scan, has_key);
    return dealer.may_deal() ? dealer.deal() : dealer.compile_batch(source.texts.options.name_expressions);
  }

 private:
  using name_list = std::vector<std::string>;

  name_dealer(const prepared_source& source, const include_scan& scan, bool has_key)
      : source_(source),
        request_(source.request),
        config_(request_.config),
        scan_(scan),
        has_key_(has_key),
        names_(source) {}

  result<checked_output> compile_batch(const name_list& names) const {
    return nvrtc_run::compile(source_, scan_, has_key_, names);
  }

  // Without a seed, each process would give the statics other names.
  bool may_deal() const {
    return request_.is_whole_program && request_.output == code_kind::ptx && names_.size() > 1 &&
           request_.options.codegen == codegen_mode::automatic && source_.seed_flag() && !source_.records_paths() &&
           scan_.obstacle.empty() && has_only_known_flags(source_.texts.options.flags) &&
           optimisation_mode(source_.flags()).empty() && !why_not_compared(*source_.nvrtc.version, request_.target, {});
  }

  // Each batch starts a worker and reads the headers again, which a few light kernels do not repay.
  std::size_t count_batches(std::size_t names) const {
    constexpr std::size_t most_batches = 8;
    constexpr std::size_t least_heavy_names = 4;
    constexpr std::size_t least_light_names = 16;
    constexpr std::size_t heavy_bytes = 16 << 10;
    std::size_t size = source_.texts.text.size();
    for (const included_file& file : scan_.files) size += file.content.size();
    for (const source_header& header : source_.texts.options.headers) size += header.text.size();
    const bool is_heavy = scan_.includes_cub_or_thrust || !source_.texts.bundles.empty() || size >= heavy_bytes;
    if (names < (is_heavy ? least_heavy_names : least_light_names) || worker_program(config_.toolchain).empty())
      return 1;
    return std::min<std::size_t>({names, jobs_of(config_), most_batches});
  }

  result<checked_output> deal() {
    if (has_key_ && (scan_.is_complete || scan_.reads)) {
      if (auto found = names_.load(scan_); !found) return found.error();
    }
    const name_list missing = names_.missing();
    std::vector<name_list> batches(count_batches(missing.size()));
    for (std::size_t i = 0; i < missing.size(); ++i) batches[i % batches.size()].push_back(missing[i]);
    if (batches[0].size() == names_.size()) return compile_at_once();
    if (!names_.do_batches_agree()) return compile_at_once(disagreement);

    std::vector<checked_output> outputs(batches.size());
    const result<void> done = parallel_for(config_, batches.size(), [&](std::size_t i) -> result<void> {
      result<checked_output> made = compile_batch(batches[i]);
      if (!made) return made.error();
      outputs[i] = std::move(*made);
      return {};
    });
    // Only one compile of all the names can say what is wrong with the source.
    if (!done) return is_final(done.error()) ? done.error() : compile_at_once("a batch failed");

    checked_output& first = outputs[0];
    for (std::size_t i = 0; i < batches.size(); ++i) {
      if (!names_.add(batches[i], outputs[i].output)) return compile_at_once(disagreement);
      first.output.is_repeatable = first.output.is_repeatable && outputs[i].output.is_repeatable;
    }
    if (auto stored = store(names_, first); !stored) return stored.error();
    if (!names_.join_into(first.output)) return compile_at_once(disagreement);
    remark(config_.record, remark_kind::note,
           {request_.name, ": ", missing.size(), " of its ", names_.size(), " name expressions were compiled, in ",
            batches.size(), batches.size() == 1 ? " batch" : " batches"});
    return std::move(first);
  }

  static constexpr std::string_view disagreement = "they differ in their variables, functions or warnings";

  // Its output gets the form that a join would give it.
  result<checked_output> compile_at_once(std::string_view why = {}) const {
    if (!why.empty())
      remark(config_.record, remark_kind::note, {request_.name, ": its name expressions get one compile, as ", why});
    result<checked_output> made = compile_batch(source_.texts.options.name_expressions);
    compiled_names all(source_);
    if (!made || !all.add(all.missing(), made->output)) return made;
    if (auto stored = store(all, *made); !stored) return stored.error();
    all.join_into(made->output);
    return made;
  }

  result<void> store(compiled_names& names, const checked_output& made) const {
    if (!has_key_ || !made.output.is_repeatable) return {};
    return names.store(made.wider_scan ? *made.wider_scan : scan_);
  }

  const prepared_source& source_;
  const source_request& request_;
  const linker_config& config_;
  const include_scan& scan_;
  const bool has_key_;
  compiled_names names_;
};

}  // namespace detail

JITWELD_END
