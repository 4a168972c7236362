// CUDA source to PTX, LTO-IR or a cubin, through NVRTC. Only a linker that takes cuda_source refers to this.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/formats/text_file.hpp"
#include "jitweld/detail/source/check_flags.hpp"
#include "jitweld/detail/source/float_flags.hpp"
#include "jitweld/detail/source/include_scan.hpp"
#include "jitweld/detail/store/cached.hpp"
#include "jitweld/detail/store/encoding.hpp"
#include "jitweld/detail/support/scheduler.hpp"
#include "jitweld/detail/toolkit/identity.hpp"
#include "jitweld/detail/toolkit/nvrtc.hpp"
#include "jitweld/detail/toolkit/nvrtc_call.hpp"
#include "jitweld/detail/toolkit/private_copy.hpp"
#include "jitweld/detail/toolkit/tool_failure.hpp"
#include "jitweld/policy/erased.hpp"
#include "jitweld/policy/refusal.hpp"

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
    if (auto ready = compiler.read_text(); !ready) return ready.error();
    result<nvrtc_output> made = compiler.run_cached();
    if (request.is_whole_program && needs_another_try(made)) {
      return compile({request.config, request.options, request.source, request.name, request.target, code_kind::ptx});
    }
    if (!made) return made.error();
    input code{request.output, request.name, made->code, {}, request.source.needed_libraries, request.source.hooks};
    // The link needs these of LTO-IR, which does not record them.
    if (request.output == code_kind::ltoir) code.source.flags = compiler.lto_flags();
    std::vector<diagnostic> warnings = parse_log(tool::nvrtc, made->log, request.name);
    append(warnings, made->warnings);
    return source_product{share(std::move(code)), std::move(made->log), std::move(warnings), std::move(made->names)};
  }

 private:
  explicit source_compiler(const source_request& request)
      : request_(request),
        nvrtc_(find_nvrtc(request.config.toolchain)),
        toolkit_dirs_(toolkit_include_dirs(nvrtc_)),
        all_(request.source.source) {
    const source_options& shared = request.options.source;
    append(all_.include_dirs, shared.include_dirs);
    append(all_.defines, shared.defines);
    append(all_.headers, shared.headers);
    append(all_.name_expressions, shared.name_expressions);
    append(all_.flags, shared.flags);
  }

  // It launches a kernel or names an extern variable; or ptxas refused it, whose reasons NVRTC does not always pass on.
  static bool needs_another_try(const result<nvrtc_output>& made) {
    if (made) return contains(made->log, "#20044-D");
    const std::string& log = made.error().log();
    return contains(log, "kernel launch") || contains(log, "separate compilation") || contains(log, "ptxas ") ||
           contains(log, "#20044-D");
  }

  static result<bytes> c_text(std::string_view name, const bytes& saved) {
    const result<bytes> text = decode_text(name, saved);
    if (!text) return text.error();
    if (auto whole = check_no_nul(name, text->view()); !whole) return whole.error();
    return bytes(with_unix_lines(text->view()));
  }

  result<void> read_text() {
    if (auto good = check_nvrtc_flags(all_.flags, request_.is_whole_program ? code_kind::ptx : request_.output); !good)
      return good;
    if (!nvrtc_.version) return error(error_kind::tool_missing, nvrtc_.missing);
    result<bytes> text = c_text(request_.name, request_.source.content);
    if (!text) return text.error();
    if (trim(text->view()).empty())
      return fail(error_kind::bad_input, {request_.name, " is empty. Give it its source text."});
    text_ = *text;
    for (source_header& header : all_.headers) {
      if (text = c_text(header.name, header.text); !text) return text.error();
      header.text = *text;
    }
    if (!may_know(*nvrtc_.version, request_.target)) {
      return arch_refusal(tool_text(tool::nvrtc, *nvrtc_.version), *nvrtc_.version, request_.target);
    }
    return {};
  }

  // All but the toolkit's own include folders.
  std::vector<std::string> flags() const {
    const link_options& options = request_.options;
    const bool to_cubin = request_.output == code_kind::cubin;
    const std::string target = to_string(request_.target);
    std::vector<std::string> flags{"-arch=" + (to_cubin ? target : "compute" + target.substr(2))};
    add_if(flags, !request_.is_whole_program, "-rdc=true");
    add_if(flags, *nvrtc_.version >= cuda(12, 9), "--no-cache");  // its cache initialises the driver
    add_if(flags, request_.output == code_kind::ltoir, "-dlto");
    add_if(flags, options.debug, "-G");
    add_if(flags, options.line_info && !options.debug, "-lineinfo");
    const auto add_switch = [&flags](std::string_view name, std::optional<bool> value) {
      if (value) flags.push_back(cat({name, *value ? "=true" : "=false"}));
    };
    add_switch("--ftz", options.ftz);
    add_switch("--prec-div", options.precise_division);
    add_switch("--prec-sqrt", options.precise_sqrt);
    add_switch("--fmad", options.fma);
    if (to_cubin) {
      if (options.max_registers != 0) flags.push_back(cat({"--maxrregcount=", options.max_registers}));
      add_if(flags, !options.optimize, "-Xptxas=-O0");
      add_if(flags, request_.is_whole_program, "-Xptxas=-v");  // the only source of the spill counts
      for (const std::string& flag : options.ptxas_flags) flags.push_back("-Xptxas=" + flag);
    }
    for (const std::string& define : all_.defines) flags.push_back("-D" + define);
    for (const std::string& folder : all_.include_dirs) flags.push_back("--include-path=" + folder);
    append(flags, all_.flags);
    return flags;
  }

  std::vector<std::string> lto_flags() const {
    const float_flags given = float_flags::of(join(flags(), " "));
    std::vector<std::string> kept;
    add_if(kept, !given.fma, "--fmad=false");
    add_if(kept, given.ftz, "--ftz=true");
    return kept;
  }

  // Empty when the result must not be cached.
  cache_key key() const {
    if (!request_.config.cache.enabled() || reaches_outside(all_.flags)) return {};
    if (request_.output == code_kind::cubin && reaches_outside(request_.options.ptxas_flags)) return {};
    const std::string build = build_of(request_.config, nvrtc_);
    std::vector<std::string> folders = all_.include_dirs;
    append(folders, {os::directory_of(request_.name), "."});
    append(folders, toolkit_dirs_);
    include_scan scan(std::move(folders));
    scan.add(request_.name, text_);
    scan.add(request_.name, join(all_.defines, "\n") + join(all_.flags, "\n"));
    for (const source_header& header : all_.headers) scan.add(header.name, header.text);
    if (!scan.complete() || build.empty()) return {};

    cache_key key{{}, {text_}};
    encoder fields;
    fields.text("source").text(build).text(request_.name).texts(flags()).texts(all_.name_expressions);
    // Line information holds absolute paths.
    if (request_.options.debug || request_.options.line_info || !all_.flags.empty())
      fields.text(os::real_path(".")).texts(toolkit_dirs_);
    fields.number(all_.headers.size());
    for (const source_header& header : all_.headers) {
      fields.text(header.name);
      key.contents.emplace_back(header.text);
    }
    for (const included_file& file : scan.files()) {
      fields.text(file.spelling).number(file.folder);
      // The toolkit's headers are part of the tool, and like it are known by digest.
      const bool is_toolkit =
          any_of(toolkit_dirs_, [&file](const std::string& folder) { return starts_with(file.path, folder); });
      key.contents.emplace_back(is_toolkit ? bytes(cat({file.content.size(), " ", hex(hash(file.content.view()))}))
                                           : file.content);
    }
    key.fields = fields.take();
    return key;
  }

  result<nvrtc_output> run_cached() const {
    const cache_key before = key();
    // If a header changed under the compiler, the result belongs to no key.
    const auto is_reusable = [&](const nvrtc_output& made) { return made.is_repeatable && before == key(); };
    return cached<nvrtc_output>(
        {request_.config, before, request_.options.cancel, request_.name}, [this] { return run(); }, is_reusable);
  }

  // NVRTC's messages do not show this character, which code pasted from a web page often has.
  std::string typing_remedy() const {
    const std::size_t at = text_.view().find("\xC2\xA0");
    return at == npos ? "" : cat({"Line ", line_at(text_.view(), at), " has a no-break space: retype it."});
  }

  result<nvrtc_output> run() const {
    const linker_config& config = request_.config;
    // NVRTC would take such a name for an option.
    const std::string name = starts_with(request_.name, "-") ? "./" + request_.name : request_.name;
    tool_call call{flags(), {{name, code_kind::cuda_source, text_}}, request_.output, all_.name_expressions};
    for (const std::string& folder : toolkit_dirs_) call.flags.push_back("-I" + folder);
    for (const source_header& header : all_.headers)
      call.inputs.push_back({header.name, code_kind::cuda_source, header.text});
    config.events({event_kind::compile_started, request_.name});
    const result<tool_result> ran = in_slot(config, request_.options.cancel, [&] {
      return timed(config.record, link_step::compile_source, request_.name, [&] {
        return call_tool(config.toolchain, nvrtc_, run_nvrtc, call, [](std::size_t) { return true; });
      });
    });
    if (!ran) return ran.error();

    nvrtc_output made{ran->code, ran->logs.empty() ? "" : ran->logs[0].info, ran->names, {}, ran->is_repeatable};
    if (ran->status != 0) {
      return vendor_failure(
          {tool::nvrtc, *nvrtc_.version}, request_.name, ran->status, made.log,
          parse_log(tool::nvrtc, made.log, request_.name),
          ran->status == nvrtc_api::invalid_option ? error_kind::bad_option : error_kind::compile_failed,
          typing_remedy());
    }
    if (made.code.empty()) {
      return fail(error_kind::bad_option,
                  {request_.name, ": NVRTC made no ", to_string(request_.output), " with the flags ",
                   join(all_.flags, " "), ". Remove the one that changes its output."});
    }
    if (ran->has_tile_code) {
      made.warnings.push_back(warning(request_.name, {"any Tile kernels in it are left out, as no linker takes Tile "
                                                      "code. Compile those with nvrtcGetTileIR and tileiras"}));
    }
    if (!ran->warning.empty()) made.warnings.push_back(warning(request_.name, {ran->warning}));
    return made;
  }

  const source_request& request_;
  const found_tool& nvrtc_;
  std::vector<std::string> toolkit_dirs_;
  source_options all_;  // the source's own, then the link's
  bytes text_;
};

}  // namespace detail

JITWELD_END
