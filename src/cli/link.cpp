// jitweld link
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <jitweld/jitweld.hpp>

#include "src/cli/commands.hpp"
#include "src/cli/piece_times.hpp"
#include "src/cli/report.hpp"

namespace cli {
namespace {

namespace fs = std::filesystem;

jw::result<void> write_output(const std::string& name, const jw::bytes& code) {
  std::error_code fault;
  fs::path path = fs::weakly_canonical(name, fault);
  // A device or a pipe cannot be replaced.
  const bool in_place = fault || (fs::exists(name, fault) && !fs::is_regular_file(name, fault));
  const std::string draft = in_place ? name : (path.parent_path() / (".jitweld-" + std::to_string(getpid()))).string();
  std::FILE* file = std::fopen(draft.c_str(), "wb");
  bool written = file != nullptr && std::fwrite(code.data(), 1, code.size(), file) == code.size();
  written = file != nullptr && std::fclose(file) == 0 && written;
  fault.assign(written ? 0 : errno, std::generic_category());
  if (written && !in_place) fs::rename(draft, path, fault);
  if (!fault) return {};
  if (!in_place) std::remove(draft.c_str());
  return jw::error(jw::error_kind::bad_option,
                   name + " cannot be written: " + fault.message() + ". Give -o a path in a writable folder.");
}

jw::result<jw::code_library> read_inputs(const arguments& given) {
  jw::code_library::builder inputs;
  for (const std::string& file : given.files) {
    if (std::error_code ignored; fs::equivalent(file, given.output, ignored)) {
      return jw::error(jw::error_kind::bad_option, file + " is both an input and the output. Give -o another name.");
    }
    const jw::result<jw::linkable_code> code = jw::read_code(file);
    if (!code) return code.error();
    inputs.add(*code);
  }
  return inputs.build();
}

void show_progress(const jw::event& news) {
  if (news.kind == jw::event_kind::compile_started) print("compiling (not cached yet)", stderr);
  if (news.kind != jw::event_kind::progress) return;
  print("\r\033[Kcompiling: " + std::to_string(news.done) + " of " + std::to_string(news.total), stderr);
}

json image_json(const jw::linked_image& image, const arguments& given, const jw::cache_counters& cache) {
  const auto kernel = [](const jw::kernel_info& one) {
    return json::object({{"name", one.name},
                         {"registers", one.registers},
                         {"shared_bytes", one.shared_bytes},
                         {"constant_bytes", one.constant_bytes},
                         {"local_bytes", one.local_bytes},
                         {"spill_store_bytes", one.spill_store_bytes},
                         {"spill_load_bytes", one.spill_load_bytes}});
  };
  const auto lowered = [&image](const std::string& expression) {
    return json::object({{"expression", expression}, {"symbol", image.lowered_name(expression)}});
  };
  return json::object(
      {{"ok", true},
       {"output", given.output.empty() ? json() : json(given.output)},
       {"kind", image.kind() == jw::output_kind::ptx ? "ptx" : "cubin"},
       {"bytes", std::uint64_t{image.code().size()}},
       {"plan", plan_json(image.plan())},
       {"kernels", json::array(image.kernels(), kernel)},
       {"lowered_names", json::array(given.options.source.name_expressions, lowered)},
       {"warnings", diagnostics_json(image.warnings())},
       {"unchecked", json::array(image.unchecked())},
       {"info_log", image.info_log()},
       {"error_log", image.error_log()},
       {"cache", json::object({{"hits", cache.memory_hits + cache.store_hits}, {"misses", cache.misses}})}});
}

void print_image(const jw::linked_image& image, const arguments& given) {
  if (given.explain) {
    print(image.plan().explain());
    for (const std::string& input : image.unchecked())
      print("  " + input + ": its symbols cannot be read, so they were not checked\n");
    print(piece_times(image.plan()));
  }
  if (given.options.verbose || given.options.time) print(image.info_log(), stderr);
  if (!given.output.empty() && !given.options.verbose) return;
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
    print(line + "\n");
  }
}

int fail(const arguments& given, const jw::error& failure, const std::optional<jw::link_plan>& plan = std::nullopt) {
  if (given.json) {
    print(json::object({{"ok", false}, {"error", error_json(failure)}, {"plan", plan ? plan_json(*plan) : json()}})
              .text() +
          "\n");
  } else if (plan) {
    print(plan->explain());
  }
  print_error(failure);
  if (given.options.verbose) print(failure.log(), stderr);
  return 1;
}

int link_files(const arguments& given) {
  const jw::result<jw::code_library> inputs = read_inputs(given);
  if (!inputs) return fail(given, inputs.error());
  jw::linker_config config = make_config(given);
  const bool on_terminal = isatty(STDERR_FILENO) != 0;
  if (on_terminal) config.events = show_progress;
  const jw::result<jw::any_linker> linker = make_linker(given, config);
  if (!linker) return fail(given, linker.error());

  const jw::result<jw::linked_image> image = link_in_context(*linker, *inputs, given.options);
  std::optional<jw::link_plan> plan;
  if (!image && given.explain) plan = linker->plan(*inputs, given.options);
  if (on_terminal) print("\r\033[K", stderr);
  if (!image) return fail(given, image.error(), plan);
  for (const jw::diagnostic& note : image->warnings()) print(to_string(note) + "\n", stderr);
  if (!given.output.empty()) {
    if (const jw::result<void> written = write_output(given.output, image->code()); !written)
      return fail(given, written.error());
  }
  if (given.json) {
    print(image_json(*image, given, config.cache.counters()).text() + "\n");
  } else {
    print_image(*image, given);
  }
  return 0;
}

}  // namespace

int run_link(const arguments& given) {
  try {
    return link_files(given);
  } catch (const std::bad_alloc&) {
    return fail(given, {jw::error_kind::limit_exceeded,
                        "there is not enough memory for this link. Raise the process's limit, or lower --jobs."});
  }
}

}  // namespace cli
