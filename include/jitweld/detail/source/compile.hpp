// CUDA source to PTX, LTO-IR or a cubin, through NVRTC. Only a linker that takes cuda_source refers to this.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "jitweld/detail/source/check_flags.hpp"
#include "jitweld/detail/source/name_expressions.hpp"
#include "jitweld/detail/source/source_key.hpp"
#include "jitweld/detail/store/encoding.hpp"
#include "jitweld/detail/toolkit/call_tool.hpp"
#include "jitweld/detail/toolkit/tool_failure.hpp"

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

class source_compiler {
 public:
  static result<source_product> compile(const source_request& request) {
    source_compiler compiler(request);
    if (auto ready = compiler.read_texts(); !ready) return ready.error();
    result<nvrtc_output> made = compiler.run_cached();
    if (request.is_whole_program && needs_another_try(made)) {
      return compile({request.config, request.options, request.source, request.name, request.target, code_kind::ptx,
                      false, request.names_to_try});
    }
    if (!made) return made.error();
    input code{request.output, request.name, made->code, {}, request.source.needed_libraries, request.source.hooks};
    code.lowered = std::move(made->names);
    // The link needs these of LTO-IR, which does not record them.
    if (request.output == code_kind::ltoir) code.source.flags = compiler.lto_flags();
    std::vector<diagnostic> warnings = parse_log(tool::nvrtc, made->log, request.name);
    append(warnings, made->warnings);
    return source_product{share(std::move(code)), std::move(made->log), std::move(warnings)};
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

  // It launches a kernel or names an extern variable; or ptxas refused it, whose reasons NVRTC does not always pass on.
  static bool needs_another_try(const result<nvrtc_output>& made) {
    if (made) return contains(made->log, "#20044-D");
    const std::string& log = made.error().log();
    return contains(log, "kernel launch") || contains(log, "separate compilation") || contains(log, "ptxas ") ||
           contains(log, "#20044-D");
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

  // If a header changed under the compiler, the result belongs to no key.
  bool is_unchanged(const include_scan& scan, const cache_key& headers) const {
    const bool has_new_tree = any_of(scan.trees, [this](const tree_ptr& tree) {
      return header_tree(config_, tree->folder()).stamp() != tree->stamp();
    });
    if (has_new_tree) system_headers::of(config_.toolchain).forget();
    return !has_new_tree && headers == headers_of(include_scan(config_, nvrtc_, source_, raw_));
  }

  result<nvrtc_output> run_cached() {
    const include_scan scan(config_, nvrtc_, source_, raw_);
    source_.options.default_device |= scan.reaches_thrust_complex && source_.options.standard_headers;
    for (const included_file& file : scan.files)
      config_.record->note_header(include_scan::place_of(file.path), file.content);
    const cache_key headers = headers_of(scan);
    const std::vector<std::string> names = optional_names(scan);
    result<cache_key> key =
        config_.cache.enabled() ? source_key(config_, nvrtc_, source_, scan, headers, names) : cache_key();
    if (!key) remark(config_.record, remark_kind::note, {request_.name, " is not cached, as ", key.error().message()});
    return cached<nvrtc_output>(
        {config_, key ? std::move(*key) : cache_key(), request_.options.cancel, request_.name,
         key ? "" : key.error().message()},
        [&] { return run(scan, prefix_key(source_, scan, headers), names); },
        [&](const nvrtc_output& made) { return made.is_repeatable && is_unchanged(scan, headers); });
  }

  tool_call call_for(const include_scan& scan, const temp_folder& standard) const {
    // NVRTC would take such a name for an option.
    const std::string name = starts_with(request_.name, "-") ? "./" + request_.name : request_.name;
    tool_call call{flags(), {{name, code_kind::cuda_source, source_.text}}, request_.output};
    call.precompiles_at_once = raw_.has({"pch"});
    if (standard) call.flags.push_back("-I" + standard->path());
    for (std::size_t i = 0; scan.toolkit && i < scan.toolkit->folders.size(); ++i)
      call.flags.push_back("-I" + scan.toolkit->folders[i]);
    std::unordered_set<std::string> given;
    for (const source_header& header : source_.options.headers) {
      given.insert(header.name);
      call.inputs.push_back({header.name, code_kind::cuda_source, header.text});
    }
    const auto add = [&](const std::vector<source_header>& headers) {
      for (const source_header& header : headers) {
        if (given.insert(header.name).second) call.inputs.push_back({header.name, code_kind::cuda_source, header.text});
      }
    };
    for (const bundle_facts* bundle : source_.bundles) add(bundle->headers);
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
                     [&] { return call_tool<tool::nvrtc>({config_, request_.options, request_.name}, nvrtc_, call); });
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

  result<nvrtc_output> run(const include_scan& scan, std::string prefix,
                           const std::vector<std::string>& optional) const {
    const bool wants_standard = scan.toolkit && source_.options.standard_headers;
    const temp_folder standard =
        wants_standard ? system_headers::of(config_.toolchain).standard(config_.toolchain) : nullptr;
    tool_call call = call_for(scan, standard);
    call.prefix_key = std::move(prefix);
    config_.events({event_kind::compile_started, request_.name});
    const result<tool_result> ran = call_nvrtc(std::move(call), optional);
    if (!ran) return ran.error();

    const bool lacks_standard = wants_standard && !standard;
    nvrtc_output made{
        ran->code, ran->logs.empty() ? "" : ran->logs[0].info, ran->names, {}, ran->is_repeatable && !lacks_standard};
    if (ran->status != 0) return compile_failure(ran->status, made.log, scan, lacks_standard);
    if (made.code.empty()) {
      return fail(error_kind::bad_option,
                  {request_.name, ": NVRTC made no ", to_string(request_.output), " with the flags ",
                   join(source_.options.flags, " "), ". Remove the one that changes its output."});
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
};

}  // namespace detail

JITWELD_END
