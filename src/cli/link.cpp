// jitweld link
#include <unistd.h>

#include <jitweld/utility/pack_fatbin.hpp>

#include "src/cli/commands.hpp"
#include "src/cli/files.hpp"
#include "src/cli/piece_times.hpp"
#include "src/cli/trace.hpp"

namespace cli {
namespace {

using images = std::vector<jw::linked_image>;

jw::result<jw::code_library> read_inputs(const arguments& given) {
  jw::code_library::builder inputs;
  for (const std::string& file : given.files) {
    const jw::result<jw::linkable_code> code = read_input(given, file);
    if (!code) return code.error();
    inputs.add(*code);
  }
  return inputs.build();
}

void show_progress(const jw::event& news) {
  if (news.kind == jw::event_kind::compile_started) print("compiling (not cached yet)", stderr);
  if (news.kind == jw::event_kind::link_finished) print("\r\033[K", stderr);
  if (news.kind != jw::event_kind::progress) return;
  print("\r\033[Kcompiling: " + std::to_string(news.done) + " of " + std::to_string(news.total), stderr);
}

json image_json(const jw::linked_image& image, const arguments& given) {
  const auto kernel = [](const jw::kernel_info& one) {
    return json{{"name", one.name},
                {"registers", one.registers},
                {"shared_bytes", one.shared_bytes},
                {"constant_bytes", one.constant_bytes},
                {"local_bytes", one.local_bytes},
                {"spill_store_bytes", optional_json(one.spill_store_bytes)},
                {"spill_load_bytes", optional_json(one.spill_load_bytes)}};
  };
  return {{"plan", plan_json(image.plan())},
          {"kernels", array_json(image.kernels(), kernel)},
          {"lowered_names", lowered_json(given, image)},
          {"warnings", diagnostics_json(image.warnings())},
          {"unchecked", image.unchecked()},
          {"info_log", image.info_log()},
          {"error_log", image.error_log()}};
}

json link_json(const images& made, const jw::bytes& code, const arguments& given, const jw::cache_counters& cache) {
  json all{{"ok", true},
           {"output", given.output.empty() ? json() : json(given.output)},
           {"kind", to_string(given.emit)},
           {"bytes", code.size()}};
  if (given.emit == jw::code_kind::fatbin) {
    all["images"] = array_json(made, [&given](const jw::linked_image& one) { return image_json(one, given); });
  } else {
    all.update(image_json(made[0], given));
  }
  all["cache"] = {{"hits", cache.memory_hits + cache.store_hits}, {"misses", cache.misses}};
  return all;
}

void print_image(const jw::linked_image& image, const arguments& given) {
  std::FILE* const to = report_stream(given);
  if (given.explain) {
    print(image.plan().explain(), to);
    for (const std::string& input : image.unchecked())
      print("  " + input + ": its symbols could not be checked in full\n", to);
    print(piece_times(image.plan()), to);
  }
  if (given.options.verbose || given.options.time) print(image.info_log(), stderr);
  if (!given.output.empty() && !given.options.verbose) return;
  if (given.targets.size() > 1)
    print(to_string(image.target()) + (image.kind() == jw::output_kind::ptx ? ", as PTX:\n" : ":\n"), to);
  for (const jw::kernel_info& kernel : image.kernels()) {
    std::string line = "kernel " + kernel.name;
    const auto add = [&line](std::uint64_t size, const char* what) { line += ", " + std::to_string(size) + what; };
    if (image.kind() == jw::output_kind::cubin) {
      line += ": " + std::to_string(kernel.registers) + " registers";
      add(kernel.shared_bytes, " bytes shared");
      add(kernel.constant_bytes, " constant");
      add(kernel.local_bytes, " local");
      if (kernel.spill_store_bytes) add(*kernel.spill_store_bytes, " spilled");
    }
    print(line + "\n", to);
  }
}

exit_status finish_link(const arguments& given, const jw::linker_config& config, const images& made) {
  std::vector<std::string> headers;
  for (const jw::linked_image& image : made) {
    print_warnings(image.warnings());
    jw::detail::append(headers, image.plan().headers);
  }
  const jw::result<jw::bytes> code =
      given.emit == jw::code_kind::fatbin ? jw::pack_fatbin(made, config.toolchain) : made[0].code();
  jw::result<void> written = code ? write_output(given, *code, headers) : code.error();
  if (written && !given.trace.empty()) written = write_file(given.trace, line_of(trace_json(made)));
  if (!written) return report_failure(given, written.error());
  if (given.json) print(line_of(link_json(made, *code, given, config.cache.counters())));
  for (const jw::linked_image& image : given.json ? images() : made) print_image(image, given);
  return exit_status::success;
}

}  // namespace

exit_status run_link(const arguments& given) {
  if (auto distinct = check_outputs(given); !distinct) return report_failure(given, distinct.error());
  const jw::result<jw::code_library> inputs = read_inputs(given);
  if (!inputs) return report_failure(given, inputs.error());
  jw::linker_config config = make_config(given);
  if (isatty(STDERR_FILENO) != 0) config.events = show_progress;
  config.detailed_events = true;
  const jw::result<jw::any_linker> linker = make_linker(given, config);
  if (!linker) return report_failure(given, linker.error());

  images made;
  jw::link_options options = given.options;
  do {
    if (!given.targets.empty()) options.target = given.targets[made.size()].target;
    if (!given.targets.empty() && given.emit == jw::code_kind::fatbin) options.output = given.targets[made.size()].kind;
    const jw::result<jw::linked_image> image = link_in_context(*linker, *inputs, options);
    if (!image)
      return report_failure(given, image.error(),
                            given.explain ? std::optional(linker->plan(*inputs, options)) : std::nullopt);
    made.push_back(*image);
  } while (made.size() < given.targets.size());
  return finish_link(given, config, made);
}

}  // namespace cli
