#include "src/cuda/loads.hpp"

#include <chrono>

#include "src/cuda/compiler.hpp"
#include "src/cuda/guarded.hpp"
#include "src/cuda/progress.hpp"

namespace proxy {
namespace {

// What the driver gets in the place of the program's image.
struct replacement {
  jw::bytes code;
  std::vector<jw::linked_image> images;  // none if `code` is lowered PTX, which the driver compiles itself
  std::chrono::nanoseconds time{};
};

std::optional<module_image> read_source(image_source source) {
  if (source.path == nullptr) return read_image(source.image);
  const std::optional<jw::bytes> content = read_regular_file(source.path);
  return content ? read_image(*content) : std::nullopt;
}

std::optional<replacement> lowered_text(const job& work, std::string_view call, const settings& run) {
  const std::optional<jw::bytes> text =
      work.ptx_inputs.size() == 1 ? lowered_for_driver(work.ptx_inputs[0], work.driver) : std::nullopt;
  if (!text) return std::nullopt;
  if (run.verbose) report(jw::detail::cat({call, ": the driver gets the PTX with its version lowered"}));
  return replacement{*text, {}};
}

// It serves every kind of device that the original would have.
std::optional<replacement> replacement_for(const module_image& image, std::vector<jw::arch> devices,
                                           const jit_options& given, std::string_view call) {
  const auto start = std::chrono::steady_clock::now();
  const std::optional<jw::cuda_version> driver = driver_release();
  if (!driver || devices.empty()) return std::nullopt;
  const settings run = settings::from_environment();
  const compile_options options = read_compile_options(given);
  if (options.target) devices = {jw::sm(options.target->number)};

  std::vector<job> jobs;
  std::vector<const jw::detail::entry*> kept;
  for (const jw::arch device : devices) {
    if (std::optional<job> work = job_for(image, {*driver, device}, options, run)) {
      jobs.push_back(std::move(*work));
    } else if (const jw::detail::entry* own = programs::entry_for(image.finished, device)) {
      kept.push_back(own);
    } else if (jw::detail::any_of(image.rdc_units,
                                  [device](auto& unit) { return programs::entry_for(unit, device); })) {
      return std::nullopt;  // only the driver's own link serves this device
    }
  }

  replacement made;
  for (const job& work : jobs) {
    const std::optional<jw::linked_image> compiled = compile(work, call, run);
    if (!compiled) return devices.size() == 1 ? lowered_text(work, call, run) : std::nullopt;
    made.images.push_back(*compiled);
  }
  if (made.images.empty()) return std::nullopt;
  const std::optional<jw::bytes> code =
      made.images.size() == 1 && kept.empty() ? made.images[0].code() : pack(made.images, kept, run);
  if (!code) return std::nullopt;
  made.code = code->view();  // a copy, which is aligned as a slice of a cache entry is not
  made.time = std::chrono::steady_clock::now() - start;
  return made;
}

// `load` hands code and options to the driver. It gets a copy of the options, or none, so that the program's own are
// untouched if the driver refuses.
template <class Load>
bool load_replacement(const replacement& made, const jit_options& given, std::string_view call, const Load& load) {
  const bool is_ptx = made.images.empty();
  std::vector<void*> values(given.values, given.values + (is_ptx && given.values != nullptr ? given.count : 0));
  const jit_outputs outputs(given);
  const status loaded = load(made.code, is_ptx ? jit_options{given.count, given.names, values.data()} : jit_options{});
  if (loaded != status::success) {
    if (settings::from_environment().verbose)
      report(jw::detail::cat(
          {call, ": left to the driver, as it refused our code with error ", static_cast<int>(loaded)}));
    return false;
  }
  std::copy(values.begin(), values.end(), given.values);
  if (!is_ptx) outputs.fill(made.images, made.time);
  return true;
}

bool is_preserved(const library_options& options) {
  return options.names != nullptr &&
         std::count(options.names, options.names + options.count, library_option::binary_is_preserved) != 0;
}

}  // namespace

bool load_module(std::string_view call, CUmod_st** module, image_source source, const jit_options& options) {
  return or_nothing([&] {
    const std::optional<module_image> image = module == nullptr ? std::nullopt : read_source(source);
    const std::optional<jw::arch> device = image ? device_of_context() : std::nullopt;
    const std::optional<replacement> made = device ? replacement_for(*image, {*device}, options, call) : std::nullopt;
    return made && load_replacement(*made, options, call, [module](const jw::bytes& code, const jit_options& passed) {
             return call_driver("cuModuleLoadDataEx", module, code.data(), passed.count, passed.names, passed.values);
           });
  });
}

bool load_library(std::string_view call, CUlib_st** library, image_source source, const jit_options& options,
                  const library_options& of_library) {
  return or_nothing([&] {
    // The driver refuses that option for a file.
    if (library == nullptr || (source.path != nullptr && is_preserved(of_library))) return false;
    const std::optional<module_image> image = read_source(source);
    const std::optional<replacement> made =
        image ? replacement_for(*image, kinds_of_device(), options, call) : std::nullopt;
    return made && load_replacement(*made, options, call, [&](const jw::bytes& code, const jit_options& passed) {
             // Under that option the driver may read the image until the library is unloaded, which we do not see.
             const char* const data = is_preserved(of_library) ? keep_for_ever(code) : code.data();
             return call_driver("cuLibraryLoadData", library, data, passed.names, passed.values, passed.count,
                                of_library.names, of_library.values, of_library.count);
           });
  });
}

}  // namespace proxy
