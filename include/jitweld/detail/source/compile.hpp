// CUDA source to PTX, LTO-IR or a cubin, through NVRTC. Only a linker that takes cuda_source refers to this.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "jitweld/api/compiled_source.hpp"
#include "jitweld/detail/cuda/logs/tool_failure.hpp"
#include "jitweld/detail/source/call_nvrtc.hpp"
#include "jitweld/detail/source/check_flags.hpp"
#include "jitweld/detail/source/handed_flags.hpp"
#include "jitweld/detail/source/name_expressions.hpp"
#include "jitweld/detail/source/prefix_memory.hpp"
#include "jitweld/detail/source/source_key.hpp"
#include "jitweld/detail/store/encoding.hpp"

JITWELD_BEGIN
namespace detail {

struct nvrtc_output {
  bytes code;
  std::string log;
  std::vector<lowered_name> names;
  std::vector<diagnostic> warnings;  // jitweld's own
  bool is_repeatable = true;
};

inline void encode(encoder& out, const nvrtc_output& made) {
  encode(out.text(made.code.view()).text(made.log), made.names);
  out.diagnostics(made.warnings);
}

inline void decode(decoder& in, nvrtc_output& made) {
  made = {in.blob(), in.text(), decode_names(in), in.diagnostics()};
}

struct nvrtc_product : source_product {
  // Of a whole program: NVRTC may have taken an extern variable for a definition.
  bool may_define_externs = false;
};

class source_compiler {
 public:
  static result<nvrtc_product> compile(const source_request& request) {
    source_compiler compiler(request);
    if (auto ready = compiler.read_texts(); !ready) return ready.error();
    const result<nvrtc_output> output = compiler.run_cached();
    if (!output) return output.error();
    return nvrtc_product{compiler.product_of(*output), compiler.may_define_externs(*output)};
  }

 private:
  explicit source_compiler(const source_request& request)
      : request_(request),
        config_(request.config),
        nvrtc_(find_nvrtc(config_.toolchain)),
        source_{request.name, {}, merged(request.source.source, request.options.source), {}},
        raw_(source_.options.flags) {
    if (!request.names_to_try) append(source_.options.name_expressions, request.options.source.name_expressions);
    if (request.output == code_kind::cubin && reaches_outside(request.options.ptxas_flags))
      raw_.obstacle = "one of ptxas_flags may read or write a file";
  }

  // NVRTC says so only in a warning, which may have been turned off.
  bool may_define_externs(const nvrtc_output& output) const {
    const bool may_be_silent = may_silence_externs_ || raw_.has({"w", "disable-warnings"});
    return request_.is_whole_program && (may_be_silent || contains(output.log, "treated as a static definition"));
  }

  source_product product_of(const nvrtc_output& output) const {
    input code{request_.output,      request_.name, output.code, {}, request_.source.needed_libraries,
               request_.source.hooks};
    code.lowered = output.names;
    std::vector<diagnostic> warnings = parse_log(tool::nvrtc, output.log, request_.name);
    append(warnings, output.warnings);

    // The link needs these, and neither PTX nor LTO-IR records them.
    const std::vector<std::string> given = flags();
    if (request_.output == code_kind::ptx)
      code.source.flags =
          handed_flags(given, request_.is_whole_program ? code_linkage::whole_program : code_linkage::relocatable);
    if (request_.output == code_kind::ltoir) {
      code.source.flags = lto_flags();
      for (const std::string& flag : handed_code_flags(parse_nvrtc_flags(given)))
        warnings.push_back(warning(
            request_.name, {"under LTO, ", flag, " acts in the link: give it in linker_flags (--linker-flag) too"}));
    }
    return source_product{share(std::move(code)), output.log, std::move(warnings)};
  }

  result<void> read_texts() {
    source_options& options = source_.options;
    if (auto good = check_nvrtc_flags(options.flags, request_.is_whole_program ? code_kind::ptx : request_.output);
        !good)
      return good;
    if (!nvrtc_.version) return error(error_kind::tool_missing, nvrtc_.missing);
    result<bytes> text = c_text(request_.name, request_.source.content);
    if (!text) return text.error();
    if (trim(text->view()).empty())
      return fail(error_kind::bad_input, {request_.name, " is empty. Give it its source text."});
    source_.text = *text;
    for (source_header& header : options.headers) {
      if (text = c_text(header.name, header.text); !text) return text.error();
      header.text = *text;
    }
    for (const header_bundle& bundle : options.bundles) {
      const result<const bundle_facts*> facts = facts_of(bundle);
      if (!facts) return facts.error();
      source_.bundles.push_back(*facts);
    }
    if (!may_know(*nvrtc_.version, request_.target)) {
      return arch_refusal(tool_text(tool::nvrtc, *nvrtc_.version), *nvrtc_.version, request_.target);
    }
    return {};
  }

  std::vector<std::string> flags() const { return nvrtc_flags(request_, source_.options, raw_, *nvrtc_.version); }

  std::vector<std::string> lto_flags() const {
    const float_flags given = float_flags::of(join(flags(), " "));
    std::vector<std::string> kept;
    add_if(kept, !given.fma, "--fmad=false");
    add_if(kept, given.ftz, "--ftz=true");
    add_if(kept, !given.precise_division, "--prec-div=false");
    return kept;
  }

  cache_key headers_of(const include_scan& scan) const {
    const bool records_paths = request_.options.debug || request_.options.line_info ||
                               raw_.has({"G", "device-debug", "lineinfo", "generate-line-info"});
    return header_key(source_, scan, flags(), records_paths);
  }

  std::vector<std::string> optional_names(const include_scan& scan) const {
    std::vector<std::string> names;
    if (!request_.names_to_try) return names;
    for (const std::string& name : request_.options.source.name_expressions)
      add_if(names, is_listed(*request_.names_to_try, name) || may_have(source_, scan, name), name);
    return names;
  }

  // The next scan then lists the toolkit again.
  bool has_new_tree(const include_scan& scan) const {
    const bool has_changed = any_of(scan.trees, [this](const tree_ptr& tree) {
      return header_tree(config_, tree->folder()).stamp() != tree->stamp();
    });
    if (has_changed) system_headers::of(config_.toolchain).forget();
    return has_changed;
  }

  bool is_unchanged(const include_scan& scan, const cache_key& headers) const {
    if (has_new_tree(scan)) return false;
    const include_scan again(config_, nvrtc_, source_, raw_);
    return stamp_of(again) == stamp_of(scan) && headers_of(again) == headers;
  }

  result<nvrtc_output> run_cached() {
    const include_scan scan(config_, nvrtc_, source_, raw_);
    result<nvrtc_output> made = run_cached(scan);
    // The headers that came out of NVRTC may have been removed since they were listed. A new scan unpacks them again.
    const bool lacks_header =
        !made && scan.toolkit && scan.toolkit->has_bundled && contains(made.error().log(), "open source file");
    if (!lacks_header || !has_new_tree(scan)) return made;
    return run_cached(include_scan(config_, nvrtc_, source_, raw_));
  }

  result<nvrtc_output> run_cached(const include_scan& scan) {
    may_silence_externs_ = scan.traits.may_silence_externs;
    source_.options.default_device |= scan.reaches_thrust_complex && source_.options.standard_headers;
    for (const included_file& file : scan.files)
      config_.record->note_header(include_scan::place_of(file.path), file.content);
    const cache_key headers = headers_of(scan);
    const std::vector<std::string> names = optional_names(scan);
    result<cache_key> key =
        config_.cache.enabled() ? source_key(config_, nvrtc_, source_, scan, headers, names) : cache_key();
    if (!key) note_not_cached(key.error().message());
    const bool has_key = key && !key->empty();
    return cached<nvrtc_output>(
        {config_, key ? std::move(*key) : cache_key(), request_.options.cancel, request_.name,
         key ? "" : key.error().message()},
        [&] { return run(scan, headers, has_key, names); },
        [](const nvrtc_output& made) { return made.is_repeatable; });
  }

  void note_not_cached(std::string_view why) const {
    remark(config_.record, remark_kind::note, {request_.name, " is not cached, as ", why});
  }

  tool_call call_for(const include_scan& scan, const temp_folder& standard) const {
    // NVRTC would take such a name for an option.
    const std::string name = starts_with(request_.name, "-") ? "./" + request_.name : request_.name;
    tool_call call{flags(), {{name, code_kind::cuda_source, source_.text}}, request_.output};
    if (standard) call.flags.push_back("-I" + standard->path());
    for (std::size_t i = 0; scan.toolkit && i < scan.toolkit->folders.size(); ++i)
      call.flags.push_back("-I" + scan.toolkit->folders[i]);
    std::unordered_set<std::string> given;
    memory_names names;
    const auto add = [&](const std::vector<source_header>& headers) {
      for (const source_header& header : headers) {
        if (given.insert(header.name).second) call.inputs.push_back({header.name, code_kind::cuda_source, header.text});
      }
    };
    for (const source_header& header : source_.options.headers) {
      given.insert(header.name);
      names.add(header.name);
      call.inputs.push_back({header.name, code_kind::cuda_source, header.text});
    }
    for (const bundle_facts* bundle : source_.bundles) {
      add(bundle->headers);
      for (const source_header& header : bundle->headers) names.add(header.name);
    }
    if (!given.empty()) {
      for (tool_input& text : call.inputs) text.content = with_exact_names(text.name, text.content, names);
    }
    add(scan.decoded_files());
    return call;
  }

  // It tries again without those of `optional` that the source turns out not to have.
  result<tool_result> call_nvrtc(tool_call call, std::vector<std::string> optional) const {
    for (;;) {
      call.name_expressions = source_.options.name_expressions;
      append(call.name_expressions, optional);
      result<tool_result> ran = in_slot(config_, request_.options.cancel, [&] {
        return timed(config_.record, link_step::compile_source, request_.name,
                     [&] { return call_nvrtc_library({config_, request_.options, request_.name}, nvrtc_, call); });
      });
      if (!ran || ran->status == 0 || ran->logs.empty()) return ran;
      const auto refused = std::remove_if(optional.begin(), optional.end(), [&ran](const std::string& name) {
        return is_refused(ran->logs[0].info, name);
      });
      if (refused == optional.end()) return ran;
      optional.erase(refused, optional.end());
    }
  }

  error compile_failure(int status, const std::string& log, const include_scan& scan,
                        bool lacks_standard_headers) const {
    // NVRTC's messages do not show this character, which code pasted from a web page often has.
    const std::size_t space = source_.text.view().find("\xC2\xA0");
    std::string remedy =
        space == npos ? "" : cat({"Line ", line_at(source_.text.view(), space), " has a no-break space: retype it."});
    for (const included_file& file : scan.files) {
      if (is_marked(file) && contains(log, os::file_name_of(file.path) + "(1): "))
        remedy = cat({"Save ", file.path, " as UTF-8 without a byte order mark."});
    }
    const error failure = vendor_failure(
        {tool::nvrtc, *nvrtc_.version}, request_.name, status, log, parse_log(tool::nvrtc, log, request_.name),
        status == nvrtc_api::invalid_option ? error_kind::bad_option : error_kind::compile_failed, remedy);
    if (!contains(log, "open source file") || !scan.toolkit) return failure;
    return reworded(
        failure, failure.kind(),
        {failure.message(), scan.toolkit->missing.empty() ? "" : " ", scan.toolkit->missing,
         lacks_standard_headers ? " The standard headers could not be written: set TMPDIR to a writable folder." : ""});
  }

  // Where the scan may have missed a header, NVRTC must list them. It need not for a source that includes nothing after
  // a prefix which it has listed before.
  void plan_precompiling(tool_call& call, const include_scan& scan, const cache_key& headers, bool has_key) const {
    prefix_memory& memory = prefix_memory::of(config_.toolchain);
    const source_prefix prefix(source_.text.view());
    const std::string key = prefix_key(source_, prefix, scan, headers);
    const std::string folder = key.empty() ? "" : memory.folder(config_.toolchain);
    if (!folder.empty()) call.precompile = {key, folder, prefix.lines, raw_.has({"pch"})};
    const bool is_listed_before = memory.is_verified(key) && !contains(prefix.rest, "include");
    call.lists_headers = !scan.is_complete && !is_listed_before && (has_key || !folder.empty());
  }

  // Why the key may lack a header that NVRTC has read; unset if it has them all.
  std::optional<std::string> missed_header(const include_scan& scan, const tool_call& call, const tool_result& ran,
                                           const temp_folder& standard) const {
    if (!ran.headers) {
      return cat({"only NVRTC can tell which headers it reads. That takes CUDA ", first_nvrtc_that_lists_headers,
                  ", and 512 MiB of room in TMPDIR"});
    }
    for (const std::string& path : *ran.headers) {
      const bool is_given = any_of(call.inputs, [&path](const tool_input& text) { return text.name == path; });
      const bool is_standard = standard && starts_with(path, standard->path() + "/") && !contains(path, "..");
      if (!is_given && !is_standard && !scan.covers(path)) return cat({"it reads ", path, ", which no #include names"});
    }
    return std::nullopt;
  }

  result<nvrtc_output> run(const include_scan& scan, const cache_key& headers, bool has_key,
                           const std::vector<std::string>& optional) const {
    const bool wants_standard = scan.toolkit && source_.options.standard_headers;
    const temp_folder standard =
        wants_standard ? system_headers::of(config_.toolchain).standard(config_.toolchain) : nullptr;
    tool_call call = call_for(scan, standard);
    plan_precompiling(call, scan, headers, has_key);
    config_.events({event_kind::compile_started, request_.name});
    result<tool_result> ran = call_nvrtc(call, optional);

    // If a header has changed, the result belongs to no key, and a precompiled header has its old text.
    const bool must_check = ran && ran->status == 0 && (has_key || ran->used_precompiled_header);
    const bool has_changed = must_check && !is_unchanged(scan, headers);
    if (has_changed && ran->used_precompiled_header) {
      call.precompile = {};
      ran = call_nvrtc(call, optional);
    }
    if (!ran) return ran.error();
    const bool lacks_standard = wants_standard && !standard;
    nvrtc_output made{ran->code,
                      ran->logs.empty() ? "" : ran->logs[0].info,
                      ran->names,
                      {},
                      ran->is_repeatable && !lacks_standard && !has_changed};
    if (ran->status != 0) return compile_failure(ran->status, made.log, scan, lacks_standard);
    if (made.code.empty()) {
      return fail(error_kind::bad_option,
                  {request_.name, ": NVRTC made no ", to_string(request_.output), " with the flags ",
                   join(source_.options.flags, " "), ". Remove the one that changes its output."});
    }
    if (call.lists_headers) {
      const std::optional<std::string> missed = missed_header(scan, call, *ran, standard);
      if (missed && has_key) note_not_cached(*missed);
      if (!missed && !call.precompile.key.empty())
        prefix_memory::of(config_.toolchain).set_verified(call.precompile.key);
      made.is_repeatable = made.is_repeatable && !missed;
    }
    if (ran->has_tile_code) {
      made.warnings.push_back(warning(request_.name, {"any Tile kernels in it are left out, as no linker takes Tile "
                                                      "code. Compile those with nvrtcGetTileIR and tileiras"}));
    }
    if (!ran->warning.empty()) made.warnings.push_back(warning(request_.name, {ran->warning}));
    if (ran->used_precompiled_header)
      remark(config_.record, remark_kind::note, {request_.name, ": its includes were precompiled"});
    return made;
  }

  const source_request& request_;
  const linker_config& config_;
  const found_tool& nvrtc_;
  source_texts source_;
  raw_flags raw_;
  bool may_silence_externs_ = false;
};

}  // namespace detail

JITWELD_END
