// The only file of the proxy that compiles the engine.
#include "src/cuda/compiler.hpp"

#include <atomic>
#include <jitweld/backend/nvjitlink.hpp>
#include <jitweld/backend/nvlink.hpp>
#include <jitweld/backend/staged_when_faster.hpp>
#include <jitweld/backend/whole_program.hpp>
#include <jitweld/basic_linker.hpp>
#include <jitweld/code/ltoir.hpp>
#include <jitweld/probe/system.hpp>
#include <jitweld/utility/pack_fatbin.hpp>
#include <mutex>
#include <set>
#include <unordered_set>

#include "src/common/cache_server.hpp"
#include "src/common/toolkits.hpp"
#include "src/cuda/progress.hpp"

namespace proxy {
namespace {

using jw::detail::cat;

// No route leads to the driver, which would be the proxy itself.
using routes = jw::first_of<jw::staged_when_faster, jw::staged<jw::ptxas_compiler, jw::nvlink_backend>,
                            jw::whole_program<jw::ptxas_compiler>, jw::nvjitlink_backend>;
using linker = jw::basic_linker<std::variant<jw::ptx, jw::cubin, jw::fatbin, jw::archive>, jw::system_probe, routes>;

jw::toolchain_options with_real_driver() {
  jw::toolchain_options options;
  options.driver.handle = driver_handle();
  return options;
}

jw::cache small_in_memory() {
  jw::cache_options options;
  options.memory_bytes = std::uint64_t{64} << 20;
  return programs::server_of_process().behind(options);
}

struct process_state {
  explicit process_state(process_state* /*before_fork*/) {}

  const std::vector<programs::toolkit> toolkits = programs::installed_toolkits(with_real_driver());
  const jw::cache cache = small_in_memory();
  const jw::scheduler scheduler{};

  std::mutex mutex;  // for what follows
  std::set<std::string> reported;
  std::unordered_set<std::string> kept_images;
};

// It is never destroyed: the program's threads and exit handlers may load code to the very end.
process_state& state() {
  static const auto& current = *new jw::detail::per_process<process_state>;
  return current.get();
}

void report_once(const std::string& message) {
  const std::lock_guard<std::mutex> lock(state().mutex);
  if (state().reported.insert(message).second) report(message);
}

// The names are part of the cache key, so they do not depend on the call.
jw::code_library library_of(const std::vector<job_input>& inputs) {
  jw::code_library::builder library;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const jw::link_unit unit = jw::detail::unit_of({}, inputs[i].code);
    jw::detail::input code;
    code.kind = unit.kind;
    code.name = cat({"unit", i + 1, jw::detail::extension_of(unit.kind)});
    code.content = unit.content;
    code.source.flags = inputs[i].ptxas_flags;
    library.add(jw::detail::make_code<jw::linkable_code>(std::move(code)));
  }
  return library.build();
}

// Tries a job with one toolkit after another.
class job_run {
 public:
  explicit job_run(const job& work) : work_(work) {}

  // Unset if no toolkit suits the job.
  std::optional<jw::result<jw::linked_image>> compile() {
    const jw::code_library inputs = library_of(work_.inputs);
    for (const programs::toolkit& toolkit : state().toolkits) {
      const std::optional<jw::cuda_version> release = loadable_release(toolkit);
      if (!release || programs::is_too_new_for(*release, work_.needed)) continue;
      if (work_.why == motive::faster && !runs_in_parallel(*release)) continue;
      jw::result<jw::linked_image> image = link(toolkit, inputs, work_.options);
      if (image || !is_about_toolkit(image.error())) return image;
    }
    return std::nullopt;
  }

  // With the newest toolkit, which knows the most instructions.
  std::optional<jw::result<jw::linked_image>> compile_lowered() {
    const std::vector<programs::toolkit>& toolkits = state().toolkits;
    const auto newest = std::max_element(toolkits.begin(), toolkits.end(), [this](const auto& x, const auto& y) {
      return loadable_release(x) < loadable_release(y);
    });
    if (newest == toolkits.end() || !loadable_release(*newest)) return std::nullopt;
    jw::link_options options = work_.options;
    options.lower_ptx = true;
    return link(*newest, library_of(work_.ptx_inputs), options);
  }

  bool has_compiled() const { return has_compiled_; }

 private:
  std::optional<jw::cuda_version> loadable_release(const programs::toolkit& toolkit) const {
    const std::optional<jw::cuda_version> release = toolkit.release();
    return release && jw::major_of(*release) <= jw::major_of(work_.driver) ? release : std::nullopt;
  }

  // Otherwise it is one plain run of ptxas, which is what the driver does.
  bool runs_in_parallel(jw::cuda_version release) const {
    return !work_.options.debug && !jw::detail::any_of(work_.inputs, [&](const job_input& input) {
      return jw::detail::why_not_compared(release, *work_.options.target, input.ptxas_flags).has_value();
    });
  }

  static bool is_about_toolkit(const jw::error& failure) {
    using kind = jw::error_kind;
    return failure.kind() == kind::input_too_new || failure.kind() == kind::unsupported_arch ||
           failure.kind() == kind::tool_missing || failure.kind() == kind::driver_too_old;
  }

  // nvJitLink enters the program only where the driver would fail, and ptxas and nvlink will not do.
  jw::result<jw::linked_image> link(const programs::toolkit& toolkit, const jw::code_library& inputs,
                                    const jw::link_options& options) {
    jw::linker_config config{toolkit.programs_only, state().cache, {}, nullptr, state().scheduler};
    config.events = [this](const jw::event& news) {
      if (news.kind == jw::event_kind::compile_started) has_compiled_ = true;
      progress_.note(news);
    };
    jw::result<jw::linked_image> image = linker(config).link(inputs, options);
    const bool may_need_linker =
        !image && (is_about_toolkit(image.error()) || image.error().kind() == jw::error_kind::bad_input ||
                   image.error().kind() == jw::error_kind::bad_option);
    if (!may_need_linker || work_.why == motive::faster) return image;
    config.toolchain = toolkit.with_nvjitlink;
    return linker(config).link(inputs, options);
  }

  const job& work_;
  progress_line progress_;
  std::atomic<bool> has_compiled_{false};
};

struct job_outcome {
  std::optional<jw::result<jw::linked_image>> image;  // unset if no toolkit suits the job
  bool is_lowered = false;
  bool is_cached = false;
};

job_outcome run_job(const job& work) {
  job_run run(work);
  job_outcome outcome{run.compile()};
  outcome.is_lowered = !outcome.image && !work.ptx_inputs.empty();
  if (outcome.is_lowered) outcome.image = run.compile_lowered();
  outcome.is_cached = !run.has_compiled();
  return outcome;
}

std::string success_text(const job& work, const job_outcome& outcome, std::chrono::milliseconds time) {
  const jw::linked_image& image = **outcome.image;
  const std::vector<jw::kernel_info>& kernels = image.kernels();
  constexpr std::size_t longest_name = 60;
  std::string subject = kernels.empty() ? "code without kernels" : kernels[0].name.substr(0, longest_name);
  if (kernels.size() > 1) subject += cat({" and ", kernels.size() - 1, " more"});
  const std::string why = work.why == motive::faster ? "which is faster than the driver"
                                                     : "as it needs " + programs::release_text(work.needed);
  return cat({outcome.is_cached ? "took from the cache " : "compiled ", subject, " for ", image.target(), " in ",
              time.count(), " ms, ", why, outcome.is_lowered ? "; its PTX version is lowered" : ""});
}

}  // namespace

std::optional<jw::linked_image> compile(const job& work, std::string_view call, const settings& run) {
  const auto leave_to_driver = [&](std::string_view why) {
    if (run.verbose) report(cat({call, ": left to the driver, as ", why}));
    return std::nullopt;
  };
  if (work.obstacle) return leave_to_driver(*work.obstacle);
  const auto start = std::chrono::steady_clock::now();
  const job_outcome outcome = run_job(work);
  programs::server_of_process().print_warning();
  if (!outcome.image && work.why == motive::too_new && !outcome.is_lowered) {
    report_once(
        cat({"this program loads code that needs ", programs::release_text(work.needed),
             ", and the driver is for CUDA ", work.driver, ". ", programs::what_to_install(work.driver, work.needed)}));
    return std::nullopt;
  }
  if (!outcome.image) return leave_to_driver("no toolkit was found that suits it");
  if (!*outcome.image) return leave_to_driver("our compile failed: " + outcome.image->error().message());
  const auto time = std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start);
  if (run.verbose) report(cat({call, ": ", success_text(work, outcome, time)}));
  return **outcome.image;
}

std::optional<jw::bytes> lowered_for_driver(const job_input& input, jw::cuda_version driver) {
  if (input.code.kind != jw::code_kind::ptx || input.code.packed != jw::detail::packing::none ||
      !input.ptxas_flags.empty())
    return std::nullopt;
  const jw::result<jw::detail::module_ptr> module = jw::detail::parse_ptx({}, input.code.payload, nullptr);
  if (!module) return std::nullopt;
  return jw::bytes(jw::detail::with_version(**module, jw::detail::newest_isa_of(driver)).text.view());
}

std::optional<jw::bytes> pack(const std::vector<jw::linked_image>& images,
                              const std::vector<const jw::detail::entry*>& kept, const settings& run) {
  const jw::result<jw::bytes> ours = jw::pack_fatbin(images, programs::installed_toolchain(with_real_driver()));
  if (!ours && run.verbose) report("left to the driver, as " + ours.error().message());
  const auto read = ours ? jw::detail::read_fatbins({}, *ours) : ours.error();
  if (!read) return std::nullopt;
  std::vector<std::string> records;  // the entries of a group share one
  for (const jw::detail::entry& cubin : read->front().entries) records.emplace_back(cubin.record.view());
  for (const jw::detail::entry* cubin : kept) jw::detail::add_once(records, cubin->record.view());
  return jw::detail::fatbin_of_records(jw::detail::join(records, ""));
}

const char* keep_for_ever(const jw::bytes& content) {
  const std::lock_guard<std::mutex> lock(state().mutex);
  return state().kept_images.emplace(content.view()).first->c_str();
}

}  // namespace proxy
