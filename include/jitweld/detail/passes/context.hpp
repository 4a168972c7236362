// What every stage of one link may use, and the values that pass between the stages.
#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jitweld/detail/code/inputs/closure.hpp"
#include "jitweld/detail/code/inputs/non_relocatable.hpp"
#include "jitweld/detail/passes/dump.hpp"
#include "jitweld/detail/passes/machine.hpp"
#include "jitweld/detail/work/link_record.hpp"

JITWELD_BEGIN
namespace detail {

// What a second attempt leaves out, after the first has failed on it.
struct exclusions {
  bool shortcuts = false;
  bool ltoir = false;  // where a container has other code beside it
  bool quick = false;
};

// Used by the calling thread alone; `config` is what the other threads get.
struct link_context {
  const erased_linker& linker;
  machine found;
  linker_config config;
  bool is_dry_run = false;  // it stops before the backend
  exclusions excluded = {};

  link_dump dump = {};
  link_plan plan = {};            // of the last route that was selected or refused
  exclusions could_exclude = {};  // of that route
  bool tried_quick = false;
  std::unordered_map<const input*, source_product> compiled_sources = {};
};

// Its events come one at a time, and compile_started comes once. Valid while the record lives.
inline event_sink one_at_a_time(const event_sink& sink, const record_ptr& record) {
  if (!sink) return [](const event&) {};
  struct gate {
    std::mutex mutex;
    bool has_started = false;
  };
  return [sink, &record = *record, state = std::make_shared<gate>()](const event& news) {
    const std::lock_guard<std::mutex> lock(state->mutex);
    if (news.kind == event_kind::compile_started && std::exchange(state->has_started, true)) return;
    record.in_callback = true;
    const at_exit leave([&record] { record.in_callback = false; });
    sink(news);
  };
}

// Valid while `linker` and `options` live.
inline result<link_context> make_context(const erased_linker& linker, const link_options& options) {
  linker_config config = linker.config;
  config.record = std::make_shared<link_record>();
  result<machine> found = machine::probe(linker, options);
  if (!found) return found.error();
  config.toolchain = found->tools;
  config.events = one_at_a_time(config.events, config.record);
  if (sends_details(linker.config)) {
    config.record->on_stage = [sink = config.events, name = options.name](link_step stage,
                                                                          std::chrono::nanoseconds time) {
      sink({event_kind::stage_finished, name, 0, 0, stage, time});
    };
  }
  if (!options.use_cache || options.time) config.cache = cache::none();
  return link_context{linker, std::move(*found), std::move(config)};
}

// From validate.
struct link_request {
  link_options options;
  arch target;
  closure inputs;
};

// PTX output and nvJitLink's own code need the full link.
inline bool is_quick(const link_context& context, const link_options& options) {
  return options.quick && !context.excluded.quick && context.linker.lto != nullptr &&
         options.output == output_kind::cubin && options.codegen != codegen_mode::whole_program;
}

struct input_unit : translation_unit {
  bool is_from_source = false;
  bool is_device_runtime = false;  // its kernels are not listed
  bool is_lowered = false;         // compiled alone for a quick link, in place of LTO
};

// From read_inputs.
struct unit_set {
  std::vector<input_unit> units;
  std::vector<non_relocatable_code> non_relocatable;
  std::vector<listed_input> inputs;  // each source replaced by its output
  std::vector<diagnostic> warnings;
  std::vector<lowered_name> lowered;
  std::string source_logs;
};

struct selected_unit {
  const input_unit* unit;
  entry code;

  // Code that is still packed reaches a backend in its fatbin.
  code_kind kind() const { return code.packed == packing::none ? code.kind : code_kind::fatbin; }
};

// From select_route. It views the unit_set.
struct route {
  std::shared_ptr<const erased_backend> backend;
  bool is_pass_through = false;
  bool is_shortcut = false;  // another route takes over if its programs cannot be run
  link_options options;      // as the backend gets them
  verdict answer;
  environment env;
  needs link;
  limiting_inputs limiting;
  std::vector<selected_unit> units;
  std::optional<ptx_isa> lower_to;
  non_relocatable_filter unlinked;
  bool loses_unit_flags = false;  // the backend cannot give ptxas the flags that the units have of their own

  arch target() const { return *link.target; }
  bool uses_lto() const { return link.kinds.has(code_kind::ltoir); }
  bool has_linker() const { return backend->kinds.has(code_kind::cubin); }
  bool is_nvrtc_alone() const {
    return is_pass_through && units[0].unit->is_from_source && units[0].kind() == code_kind::cubin;
  }
  bool compiles() const { return is_pass_through ? is_nvrtc_alone() : uses_lto() || link.kinds.has(code_kind::ptx); }
};

}  // namespace detail

JITWELD_END
