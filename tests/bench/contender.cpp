// Times one linker on rounds of files, in one process, and prints each round's milliseconds. run.py drives it.
//
//   contender jitweld|ptxcompiler|checks|nvjitlink|culink [OPTIONS] --round FILE... [--round FILE...]
//
// The first round includes finding and opening the libraries. Reading the files is never timed.
#include <chrono>
#include <cstdio>
#include <jitweld/backend/ptxcompiler.hpp>
#include <jitweld/jitweld.hpp>
#include <jitweld/or_throw.hpp>

#include "examples/gpu.hpp"

namespace {

namespace jw = jitweld;
using round_inputs = std::vector<jw::linkable_code>;

struct settings {
  std::string contender;
  jw::arch target = jw::sm(90);
  std::string cache;  // a folder; empty turns caching off
  std::string output;
  std::string log;  // a file for the last link's info log
  std::string kernel;
  unsigned jobs = 0;
  bool context = false;
  bool quick = false;
  jw::codegen_mode codegen = jw::codegen_mode::automatic;
  std::vector<std::string> flags;  // for plain nvJitLink
  std::vector<round_inputs> rounds;
};

settings parse(const std::vector<std::string>& words) {
  settings given;
  given.contender = words.at(0);
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (words[i] == "--round") {
      given.rounds.emplace_back();
    } else if (words[i] == "--context") {
      given.context = true;
    } else if (words[i] == "--quick") {
      given.quick = true;
    } else if (words[i] == "--relocatable") {
      given.codegen = jw::codegen_mode::relocatable;
    } else if (words[i] == "--arch") {
      given.target = jw::parse_arch(words.at(++i)).value();
    } else if (words[i] == "--cache") {
      given.cache = words.at(++i);
    } else if (words[i] == "--output") {
      given.output = words.at(++i);
    } else if (words[i] == "--log") {
      given.log = words.at(++i);
    } else if (words[i] == "--kernel") {
      given.kernel = words.at(++i);
    } else if (words[i] == "--jobs") {
      given.jobs = static_cast<unsigned>(std::stoul(words.at(++i)));
    } else if (words[i] == "--flag") {
      given.flags.push_back(words.at(++i));
    } else {
      given.rounds.at(given.rounds.size() - 1).push_back(jw::or_throw(jw::read_code(words[i])));
    }
  }
  return given;
}

void require(int status, const char* call) {
  if (status != 0) throw std::runtime_error(std::string(call) + " returned " + std::to_string(status));
}

jw::linkable_code with_nvrtc(const settings& given, const jw::toolchain& tools, const jw::cuda_source& source) {
  const jw::detail::tool_call call{
      {"-arch=compute_" + std::to_string(given.target.number), "--no-cache", "-rdc=true", "-dlto"},
      {{source.name(), jw::code_kind::cuda_source, source.content()}},
      jw::code_kind::ltoir};
  return jw::ltoir{jw::or_throw(jw::detail::run_nvrtc(jw::detail::find_nvrtc(tools), call)).code};
}

jw::bytes link_with_nvjitlink(const settings& given, const jw::toolchain& tools, const round_inputs& inputs) {
  using api_type = jw::detail::nvjitlink_api;
  const api_type api = jw::or_throw(api_type::open(jw::detail::find_nvjitlink(tools)));
  std::vector<std::string> flags = given.flags;
  flags.push_back("-arch=" + to_string(given.target));
  if (given.cache.empty()) flags.emplace_back("--no-cache");
  if (!given.kernel.empty()) flags.push_back("-kernels-used=" + given.kernel);
  if (std::holds_alternative<jw::ltoir>(inputs[0])) flags.emplace_back("-lto");
  api_type::handle handle = nullptr;
  require(api.create(&handle, static_cast<std::uint32_t>(flags.size()), jw::detail::c_strings(flags).data()),
          "nvJitLinkCreate");
  for (const jw::linkable_code& code : inputs) {
    const auto* source = std::get_if<jw::cuda_source>(&code);
    const jw::detail::input_ptr one =
        jw::detail::input_of(source == nullptr ? code : with_nvrtc(given, tools, *source));
    const int type = one->kind == jw::code_kind::ltoir ? api_type::input_ltoir : api_type::input_ptx;
    require(api.add(handle, type, one->content.data(), one->content.size(), one->name.c_str()), "nvJitLinkAddData");
  }
  require(api.complete(handle), "nvJitLinkComplete");
  jw::bytes cubin = api.cubin.binary(handle);
  api.destroy(&handle);
  return cubin;
}

jw::bytes link_with_culink(const jw::toolchain& tools, const round_inputs& inputs) {
  using api_type = jw::detail::driver_link_api;
  const api_type api = jw::or_throw(jw::detail::open_driver<api_type>(tools));
  CUlinkState_st* state = nullptr;
  require(api.create(0, nullptr, nullptr, &state), "cuLinkCreate");
  for (const jw::linkable_code& code : inputs) {
    const jw::detail::input_ptr one = jw::detail::input_of(code);
    require(api.add(state, api_type::input_ptx, const_cast<char*>(one->content.data()), one->content.size() + 1,
                    one->name.c_str(), 0, nullptr, nullptr),
            "cuLinkAddData");
  }
  void* code = nullptr;
  std::size_t size = 0;
  require(api.complete(state, &code, &size), "cuLinkComplete");
  jw::bytes cubin(code, size);
  api.destroy(state);
  return cubin;
}

void run(const settings& given) {
  // The driver reads these when it starts.
  const bool is_vendor = given.contender == "nvjitlink" || given.contender == "culink";
  setenv("CUDA_CACHE_DISABLE", given.cache.empty() ? "1" : "0", 1);
  if (is_vendor) setenv("CUDA_CACHE_PATH", given.cache.c_str(), 1);
  if (given.context || given.contender == "culink") {
    jw::or_throw(jw::devices());
    require(gpu::make_primary_context_current() ? 0 : 1, "making a context");
  }

  jw::cache_options cache;
  cache.directory = given.cache;
  const jw::linker_config config{{}, given.cache.empty() ? jw::cache::none() : jw::cache(cache), {given.jobs}, nullptr};
  using in_process =
      jw::basic_linker<jw::linkable_code, jw::system_probe, jw::staged<jw::ptxcompiler, jw::nvjitlink_backend>>;
  const jw::linker standard(config);
  const in_process other(config);
  jw::link_options options(given.target);
  options.codegen = given.codegen;
  options.quick = given.quick;
  if (!given.kernel.empty()) options.kernels = {given.kernel};

  std::string log;
  const auto link = [&](const round_inputs& inputs) -> jw::bytes {
    if (given.contender == "nvjitlink") return link_with_nvjitlink(given, config.toolchain, inputs);
    if (given.contender == "culink") return link_with_culink(config.toolchain, inputs);
    if (given.contender == "ptxcompiler") return jw::or_throw(other.link(inputs, options)).code();
    if (given.contender == "jitweld") {
      const jw::linked_image image = jw::or_throw(standard.link(inputs, options));
      if (!given.log.empty()) log = image.info_log();
      return image.code();
    }
    const jw::link_plan plan = standard.plan(inputs, options);
    if (plan.failure) throw jw::exception(*plan.failure);
    return {};
  };
  jw::bytes cubin;
  for (const round_inputs& inputs : given.rounds) {
    const auto start = std::chrono::steady_clock::now();
    cubin = link(inputs);
    std::printf("%.4f\n", std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  for (const auto& [path, content] : {std::pair(given.output, cubin), std::pair(given.log, jw::bytes(log))}) {
    if (!path.empty())
      require(jw::detail::os::replace_file(path, content.view(), jw::detail::os::write_mode::create_public), "writing");
  }
}

}  // namespace

int main(int argc, char** argv) {
  jw::serve_if_worker(argc, argv);
  try {
    run(parse({argv + 1, argv + argc}));
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "contender: %s\n", failure.what());
    return 1;
  }
}
