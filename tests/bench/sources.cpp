// Times one piece of work on CUDA source, and prints milliseconds. source_links.py drives it.
//
//   sources nvrtc|jitweld WORK [CACHE [OUTPUT]]
//
// Finding and opening the libraries is timed wherever the work is cold.
#include <chrono>
#include <cstdio>
#include <jitweld/jitweld.hpp>
#include <jitweld/or_throw.hpp>
#include <thread>

namespace {

namespace jw = jitweld;
using jw::detail::cat;
using clock_type = std::chrono::steady_clock;

jw::cuda_source with_cub(int number) {
  return {cat({"cub", number, ".cu"}),
          cat({"#include <cub/block/block_reduce.cuh>\n#include <cub/block/block_scan.cuh>\n"
               "extern \"C\" __global__ void k",
               number, "(int* p) {\nusing scan = cub::BlockScan<int, ", 32 * (number + 1),
               ">;\n"
               "__shared__ scan::TempStorage room;\nscan(room).InclusiveSum(p[threadIdx.x], p[threadIdx.x]);\n}"})};
}

jw::cuda_source query(int number) {
  return {"query.cu", cat({"extern \"C\" __global__ void filter(const float* in, bool* out) {\n"
                           "out[threadIdx.x] = in[threadIdx.x] * ",
                           number, " > in[0];\n}"})};
}

void print_since(clock_type::time_point start) {
  std::printf("%.4f\n", std::chrono::duration<double, std::milli>(clock_type::now() - start).count());
}

template <class Work>
void timed(const Work& work) {
  const clock_type::time_point start = clock_type::now();
  work();
  print_since(start);
}

class bench {
 public:
  bench(bool is_plain, const std::string& folder)
      : is_plain_(is_plain),
        config_{{}, folder.empty() ? jw::cache::none() : jw::cache({1 << 28, 1 << 30, folder, nullptr}), {}, nullptr},
        linker_(config_) {}

  jw::bytes link(const std::vector<jw::cuda_source>& sources) const {
    if (is_plain_ && sources.size() == 1) return plain_nvrtc(sources[0], "-rdc=false");
    jw::code_library::builder inputs;
    for (const jw::cuda_source& source : sources) {
      if (is_plain_) inputs.add(jw::cubin{plain_nvrtc(source, "-rdc=true")});
      if (!is_plain_) inputs.add(source);
    }
    return jw::or_throw(linker_.link(inputs.build(), jw::sm(90))).code();
  }

  void queries(int threads) const {
    std::vector<std::thread> running;
    running.reserve(static_cast<std::size_t>(threads));
    for (int first = 0; first < threads; ++first) {
      running.emplace_back([this, first, threads] {
        for (int i = first; i < 200; i += threads) link({query(i)});
      });
    }
    for (std::thread& thread : running) thread.join();
  }

  void cancel() const {
    jw::link_options options(jw::sm(90));
    const jw::cancellation stop = options.cancel.emplace();
    bool is_cancelled = false;
    std::thread link([&] {
      const jw::result<jw::linked_image> image = linker_.link({with_cub(0)}, options);
      is_cancelled = !image && image.error().kind() == jw::error_kind::cancelled;
    });
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    timed([&] {
      stop.cancel();
      link.join();
    });
    if (!is_cancelled) throw std::runtime_error("the link ended before it was cancelled");
  }

 private:
  jw::bytes plain_nvrtc(const jw::cuda_source& source, const char* mode) const {
    const std::string root = jw::detail::os::environment_variable("JITWELD_TOOLKIT");
    jw::detail::tool_call call{{"-arch=sm_90", "--no-cache", mode},
                               {{source.name(), jw::code_kind::cuda_source, source.content()}}};
    for (const char* pattern : {"include", "targets/*/include"}) {
      for (const std::string& folder : jw::detail::os::glob(root, pattern))
        jw::detail::append(call.flags, {"-I" + folder, "-I" + folder + "/cccl"});
    }
    const jw::detail::tool_result made =
        jw::or_throw(jw::detail::run_nvrtc(jw::detail::find_nvrtc(config_.toolchain), call));
    if (made.status != 0) throw std::runtime_error(made.logs.at(0).info);
    return made.code;
  }

  bool is_plain_;
  jw::linker_config config_;
  jw::linker linker_;
};

void run(std::vector<std::string> words) {
  words.resize(4);
  const bench with(words[0] == "nvrtc", words[2]);
  const std::string& work = words[1];
  jw::bytes cubin;
  if (work == "many") {
    std::vector<jw::cuda_source> sources(16, query(0));
    for (std::size_t i = 0; i < sources.size(); ++i) sources[i] = with_cub(static_cast<int>(i));
    timed([&] { cubin = with.link(sources); });
  } else if (work == "one" || work == "series" || work == "same") {
    for (int i = 0; i < (work == "one" ? 1 : work == "series" ? 5 : 101); ++i)
      timed([&] { cubin = with.link({with_cub(work == "series" ? i : 0)}); });
  } else if (work == "cancel") {
    with.cancel();
  } else {
    timed([&] { with.queries(std::stoi(work)); });
  }
  if (!words[3].empty() &&
      jw::detail::os::replace_file(words[3], cubin.view(), jw::detail::os::write_mode::create_public) != 0)
    throw std::runtime_error("the output cannot be written");
}

}  // namespace

int main(int argc, char** argv) {
  jw::serve_if_worker(argc, argv);
  try {
    run({argv + 1, argv + argc});
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "sources: %s\n", failure.what());
    return 1;
  }
}
