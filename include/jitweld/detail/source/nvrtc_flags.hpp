// From the options of a source to NVRTC's flags, and what the caller's own flags mean for its cache key.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/api/input.hpp"
#include "jitweld/api/linker_config.hpp"
#include "jitweld/detail/code/formats/float_flags.hpp"
#include "jitweld/detail/cuda/search/identity.hpp"
#include "jitweld/detail/options/table.hpp"

JITWELD_BEGIN
namespace detail {

struct source_request {
  const linker_config& config;
  const link_options& options;
  const input& source;
  const std::string& name;
  arch target;
  code_kind output;
  bool is_whole_program = false;
  // Set if the link's name expressions may belong to another source. Each is then tried if this one's text has its
  // name, or if it is listed here.
  std::optional<std::vector<std::string>> names_to_try = std::nullopt;
};

// The source's own options, then those of the link, but for its name expressions.
inline source_options merged(const source_options& own, const source_options& shared) {
  link_options all;
  link_options of_link;
  all.source = own;
  of_link.source = shared;
  add_options(all, of_link, of_sources);
  all.source.name_expressions = own.name_expressions;
  // The table has only what a command line can give.
  append(all.source.headers, shared.headers);
  append(all.source.bundles, shared.bundles);
  return all.source;
}

inline bool flushes_denormals(const source_options& options) {
  return float_flags::of(cat({options.fast_math ? "--use_fast_math " : "", join(options.flags, " ")})).ftz;
}

struct raw_flags {
  std::vector<std::string> passed;  // to NVRTC
  std::vector<std::string> passed_but_folders;
  std::vector<std::string> include_dirs;
  std::vector<std::string> pre_includes;
  std::vector<std::string> names;  // of all of them, without dashes or values
  std::string obstacle;            // to caching

  explicit raw_flags(const std::vector<std::string>& flags) {
    for (std::size_t i = 0; i < flags.size(); ++i) {
      const std::size_t first = i;
      const std::string_view word = trim(flags[i]);
      const std::string_view bare = word.substr(starts_with(word, "--") ? 2 : starts_with(word, "-") ? 1 : word.size());
      const bool is_short = any_of(std::initializer_list<const char*>{"-I", "-D", "-U"},
                                   [word](const char* flag) { return starts_with(word, flag); });
      const std::string name(bare.substr(0, is_short ? 1 : bare.find_first_of("= ")));
      const auto value = [&] {
        const std::string_view joined = trim(bare.substr(name.size()));
        if (joined.empty() && i + 1 < flags.size()) return flags[++i];
        return std::string(joined.substr(starts_with(joined, "=") ? 1 : 0));
      };
      names.push_back(name);
      // jitweld keeps the precompiled headers, in folders that no edit can outdate.
      if (name == "pch-dir") value();
      if (name == "pch-dir" || name == "pch") continue;
      if (name == "I" || name == "include-path") {
        include_dirs.push_back(value());
      } else if (name == "include" || name == "pre-include") {
        pre_includes.push_back(value());
      } else if (is_short || name == "define-macro" || name == "undefine-macro") {
        value();
      } else if (!is_listed({"pch-messages", "pch-verbose", "instantiate-templates-in-pch", "no-source-include"},
                            name) &&
                 reaches_outside({std::string(word)})) {
        obstacle = cat({"the flag ", word, " may read or write a file"});
      }
      for (std::size_t at = first; at <= i; ++at) {
        passed.push_back(flags[at]);
        add_if(passed_but_folders, name != "I" && name != "include-path", flags[at]);
      }
    }
  }

  bool has(std::initializer_list<std::string_view> spellings) const {
    return any_of(spellings, [this](std::string_view name) { return is_listed(names, name); });
  }
};

// All but the folders of the system's headers.
inline std::vector<std::string> nvrtc_flags(const source_request& request, const source_options& source,
                                            const raw_flags& raw, cuda_version version) {
  const link_options& options = request.options;
  const bool to_cubin = request.output == code_kind::cubin;
  const std::string target = to_string(request.target);
  std::vector<std::string> flags{"-arch=" + (to_cubin ? target : "compute" + target.substr(2))};
  add_if(flags, !request.is_whole_program, "-rdc=true");
  add_if(flags, version >= cuda(12, 9), "--no-cache");  // its cache initialises the driver
  add_if(flags, request.output == code_kind::ltoir, "-dlto");
  add_if(flags, options.debug, "-G");
  add_if(flags, options.line_info && !options.debug, "-lineinfo");
  if (source.standard && !raw.has({"std"})) flags.push_back(cat({"--std=", *source.standard}));
  add_if(flags, source.fast_math && !raw.has({"use_fast_math"}), "--use_fast_math");
  add_if(flags, source.default_device && !raw.has({"default-device", "device-as-default-execution-space"}),
         "-default-device");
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
    add_if(flags, request.is_whole_program, "-Xptxas=-v");  // the only source of the spill counts
    for (const std::string& flag : options.ptxas_flags) flags.push_back("-Xptxas=" + flag);
  }
  for (const std::string& define : source.defines) flags.push_back("-D" + define);
  for (const std::string& folder : source.include_dirs) flags.push_back("--include-path=" + folder);
  append(flags, raw.passed);
  return flags;
}

}  // namespace detail

JITWELD_END
