// nvPTXCompiler, which exists only as a static library. Opt-in: it needs its header, and the program must link it.
#pragma once

#include <nvPTXCompiler.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/cuda/bindings/c_api.hpp"
#include "jitweld/detail/os/platform.hpp"

JITWELD_BEGIN
namespace detail {

struct ptxcompiler_api {
  using handle = nvPTXCompilerHandle;

  struct outcome {
    int status = 0;
    std::string code;
    std::string info_log;
    std::string error_log;
  };

  static cuda_version version() {
    unsigned major = 0;
    unsigned minor = 0;
    nvPTXCompilerGetVersion(&major, &minor);
    return cuda(static_cast<int>(major), static_cast<int>(minor));
  }

  // The program or library that it is linked into.
  static os::binary_facts binary() { return os::binary_at(reinterpret_cast<const void*>(&nvPTXCompilerCompile)); }

  static outcome compile(std::string_view ptx, const std::vector<std::string>& flags) {
    const os::default_environment guard;
    handle compiler = nullptr;
    outcome done{nvPTXCompilerCreate(&compiler, ptx.size(), ptx.data()), {}, {}, {}};
    if (done.status != 0) return done;
    const at_exit destroy([&compiler] { nvPTXCompilerDestroy(&compiler); });
    done.status = nvPTXCompilerCompile(compiler, static_cast<int>(flags.size()), c_strings(flags).data());
    done.info_log = getter<char, nvPTXCompilerGetInfoLogSize, nvPTXCompilerGetInfoLog>().text(compiler);
    done.error_log = getter<char, nvPTXCompilerGetErrorLogSize, nvPTXCompilerGetErrorLog>().text(compiler);
    if (done.status == 0)
      done.code = getter<void, nvPTXCompilerGetCompiledProgramSize, nvPTXCompilerGetCompiledProgram>().binary(compiler);
    return done;
  }

 private:
  template <class Byte, auto Size, auto Get>
  static sized_getter<handle, Byte> getter() {
    return {[](handle compiler, std::size_t* size) -> int { return Size(compiler, size); },
            [](handle compiler, Byte* into) -> int { return Get(compiler, into); }};
  }
};

}  // namespace detail

JITWELD_END
