// CUDA source to PTX, LTO-IR or a cubin, behind the cache. Only a linker that takes cuda_source refers to this.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/api/compiled_source.hpp"
#include "jitweld/detail/source/handed_flags.hpp"
#include "jitweld/detail/source/name_dealer.hpp"
#include "jitweld/detail/store/cached.hpp"

JITWELD_BEGIN
namespace detail {

struct nvrtc_product : source_product {
  // Of a whole program: NVRTC may have taken an extern variable for a definition.
  bool may_define_externs = false;
};

inline constexpr auto is_repeatable = [](const source_entry& entry) { return entry.output.is_repeatable; };

class source_compiler {
 public:
  explicit source_compiler(source_request request) : source_(std::move(request)) {}

  // If the round defers it, the next call goes on where this one stopped.
  result<nvrtc_product> compile(work_round* round = nullptr) {
    if (!source_.scan) {
      if (auto ready = source_.read_texts(); !ready) return ready.error();
      source_.read_headers();
    }
    result<nvrtc_output> output = look_up(round);
    if (!output && has_lost_bundled_header(output.error())) {
      wider_scan_.reset();
      source_.read_headers();
      output = look_up(round);
    }
    for (const included_file& file : scan().files) config_.record->note_header(file.place, file.content);
    if (!output) return output.error();
    return nvrtc_product{product_of(*output), may_define_externs(*output)};
  }

 private:
  static constexpr std::size_t most_hops = 16;  // a store that mixes up its entries could lead in a circle

  const include_scan& scan() const { return wider_scan_ ? *wider_scan_ : *source_.scan; }

  // The headers that came out of NVRTC may have been removed since they were listed. A new scan unpacks them again.
  bool has_lost_bundled_header(const error& failure) const {
    return scan().toolkit && scan().toolkit->has_bundled && contains(failure.log(), "open source file") &&
           has_new_tree(config_, scan());
  }

  cached_step step_for(const result<cache_key>& key) const {
    return {config_, key ? *key : cache_key(), request_.options.cancel, request_.name,
            key ? "" : key.error().message()};
  }

  // It follows the entries that name further headers, until it has the output.
  result<nvrtc_output> look_up(work_round* round) {
    for (std::size_t hops = 0;; ++hops) {
      // The first entry of an incomplete scan never has the output. So it serves any name expressions, and counts as
      // neither a hit nor a miss.
      const bool is_index = !scan().is_complete && !scan().reads;
      const result<cache_key> key = source_.key(scan(), is_index ? "index" : source_.encoded_names());
      if (!key) note_not_cached(request_, key.error().message());
      cached_step step = step_for(hops < most_hops ? key : cache_key());
      step.round = round;
      if (is_index && !step.key.empty()) step.subject.reset();

      bool has_compiled = false;
      const auto make = [&] {
        has_compiled = true;
        return compile_for(step);
      };
      result<source_entry> entry = cached<source_entry>(step, make, is_repeatable);
      if (!entry) return entry.error();
      if (has_compiled || !entry->further_reads) return std::move(entry->output);
      wider_scan_ = source_.scan->with(*entry->further_reads);
    }
  }

  // If NVRTC has read more than the key of `step` holds, the output is stored here under a key that holds it all.
  result<source_entry> compile_for(const cached_step& step) {
    result<checked_output> made = name_dealer::compile(source_, scan(), !step.key.empty());
    if (!made) return made.error();
    source_entry entry{std::nullopt, std::move(made->output)};
    const bool is_wider = made->wider_scan.has_value();
    if (is_wider) wider_scan_ = std::move(made->wider_scan);
    if (step.key.empty() || (step.subject && !is_wider)) return entry;

    // This also reports the miss, if `step` did not.
    cached_step whole = step_for(source_.key(scan(), source_.encoded_names()));
    if (!is_repeatable(entry) && !whole.key.empty()) whole.key.fields += "is never stored";
    if (step.subject) whole.subject.reset();
    whole.shared = sharing::stored;
    const auto just_made = [&entry]() -> result<source_entry> { return entry; };
    if (auto stored = cached<source_entry>(whole, just_made, is_repeatable); !stored) return stored.error();
    if (is_wider) entry.further_reads = *scan().reads;
    return entry;
  }

  // NVRTC says so only in a warning, which may have been turned off.
  bool may_define_externs(const nvrtc_output& output) const {
    const bool may_be_silent = scan().traits.may_silence_externs || source_.raw.has({"w", "disable-warnings"});
    return request_.is_whole_program && (may_be_silent || contains(output.log, "treated as a static definition"));
  }

  std::vector<std::string> lto_flags() const {
    const float_flags given = float_flags::of(join(source_.flags(), " "));
    std::vector<std::string> kept;
    add_if(kept, !given.fma, "--fmad=false");
    add_if(kept, given.ftz, "--ftz=true");
    add_if(kept, !given.precise_division, "--prec-div=false");
    return kept;
  }

  source_product product_of(const nvrtc_output& output) const {
    input code{request_.output,      request_.name, output.code, {}, request_.source.needed_libraries,
               request_.source.hooks};
    code.lowered = output.names;
    std::string log = log_naming(scan().folders(), output);
    std::vector<diagnostic> warnings = parse_log(tool::nvrtc, log, request_.name);
    append(warnings, output.warnings);

    // The link needs these, and neither PTX nor LTO-IR records them.
    const std::vector<std::string> given = source_.flags();
    if (request_.output == code_kind::ptx)
      code.source.flags =
          handed_flags(given, request_.is_whole_program ? code_linkage::whole_program : code_linkage::relocatable);
    if (request_.output == code_kind::ltoir) {
      code.source.flags = lto_flags();
      for (const std::string& flag : handed_code_flags(parse_nvrtc_flags(given)))
        warnings.push_back(warning(
            request_.name, {"under LTO, ", flag, " acts in the link: give it in linker_flags (--linker-flag) too"}));
    }
    return source_product{share(std::move(code)), std::move(log), std::move(warnings)};
  }

  prepared_source source_;
  const source_request& request_ = source_.request;
  const linker_config& config_ = request_.config;
  std::optional<include_scan> wider_scan_;  // with the headers that NVRTC is known to read
};

}  // namespace detail

JITWELD_END
