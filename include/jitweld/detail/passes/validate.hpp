// The first pass, which runs once: it probes the machine, checks the options and settles the target.
#pragma once

#include <memory>
#include <utility>

#include "jitweld/detail/code/inputs/best_target.hpp"
#include "jitweld/detail/cuda/search/devices.hpp"
#include "jitweld/detail/options/check.hpp"
#include "jitweld/detail/passes/context.hpp"

JITWELD_BEGIN
namespace detail {

// The config that the threads of one link get, but for its toolchain.
inline linker_config config_for_link(const erased_linker& linker, const link_options& options) {
  linker_config config = linker.config;
  config.record = std::make_shared<link_record>(linker.config, options.name);
  config.events = [record = config.record](const event& news) { record->events.send(news); };
  if (!options.use_cache || options.time) config.cache = cache::none();
  return config;
}

// The device that the calling thread means, with the suffix that the inputs need.
inline result<arch> default_target(const toolchain& tools, const code_library& inputs) {
  const result<arch> device = default_device(tools);
  if (!device) return device.error();
  return best_target_for(*device, inputs);
}

// For compile(), which has no inputs to link, `inputs` and `listed` are empty.
inline result<link_context> make_context(const erased_linker& linker, const code_library& inputs, closure listed,
                                         const link_options& given) {
  linker_config config = config_for_link(linker, given);
  result<machine> host = machine::probe(linker, given);
  if (!host) return host.error();
  config.toolchain = host->tools;

  result<link_options> options = checked_options(given);
  if (!options) return options.error();
  const result<arch> target = options->target ? *options->target : default_target(host->tools, inputs);
  if (!target) return target.error();
  options->target = *target;
  return link_context{linker, std::move(*host), std::move(config), std::move(*options), *target, std::move(listed)};
}

inline result<link_context> validate(const erased_linker& linker, const code_library& inputs,
                                     const link_options& options) {
  closure listed;
  if (auto added = listed.add(access::state(inputs)); !added) return added.error();
  if (listed.inputs().empty()) {
    return fail(error_kind::bad_input,
                {"there is nothing to link. Give at least one input besides runtime libraries."});
  }
  if (auto opened = listed.open_marked(); !opened) return opened.error();

  result<link_context> context = make_context(linker, inputs, std::move(listed), options);
  if (context) end_stage(context->config.record, link_step::validate);
  return context;
}

}  // namespace detail
JITWELD_END
