"""Repository rules that find an installed CUDA toolkit, and what the command line and the tests need. They download nothing."""

_CUDA_VARS = ["JITWELD_CUDA_HOME", "CUDA_HOME", "CUDA_PATH"]
_HEADERS = ["cuda.h", "nvFatbin.h", "nvJitLink.h", "nvPTXCompiler.h", "nvrtc.h"]
_LIBRARIES = ("libnvJitLink.so", "libnvrtc.so", "libnvrtc-builtins.so", "libnvptxcompiler_static.a")

def _first(ctx, root, directories, file):
    for directory in directories:
        if ctx.path("/".join([root, directory, file])).exists:
            return root + "/" + directory
    return None

def _cuda_impl(ctx):
    env = ctx.os.environ
    target = "targets/" + ("sbsa-linux" if ctx.os.arch == "aarch64" else "x86_64-linux")

    # A variable the user set must be right: never fall through to another toolkit.
    roots = [env[v] for v in _CUDA_VARS if env.get(v)][:1]
    roots = roots or [r for r in [env.get("CONDA_PREFIX"), "/usr/local/cuda", "/opt/cuda", "/usr"] if r]
    root, include = None, None
    for root in roots:
        include = _first(ctx, root, [target + "/include", "include"], "nvJitLink.h")
        if include:
            break
    if not include:
        fail("No nvJitLink.h under {}. Set CUDA_HOME to a CUDA 12 or newer toolkit.".format(", ".join(roots)))
    lib = _first(ctx, root, [target + "/lib", "lib64", "lib/x86_64-linux-gnu", "lib"], "libnvJitLink.so")
    if not lib:
        fail("No libnvJitLink.so under {}.".format(root))

    for header in _HEADERS:
        if ctx.path(include + "/" + header).exists:
            ctx.symlink(include + "/" + header, "include/" + header)
    for file in ctx.path(lib).readdir():
        if file.basename.startswith(_LIBRARIES):
            ctx.symlink(file, "lib/" + file.basename)

    ctx.file("defs.bzl", "CUDA_ROOT = {}\nHOST_COMPILER = {}\n".format(repr(root), repr(env.get("CXX", ""))))
    ctx.file("BUILD.bazel", _CUDA_BUILD)

_CUDA_BUILD = """
load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

cc_library(name = "headers", hdrs = glob(["include/*.h"]), includes = ["include"])

filegroup(name = "header_files", srcs = glob(["include/*.h"]))

filegroup(name = "shared_libraries", srcs = glob(["lib/*.so*"]))

_PTX = glob(["lib/libnvptxcompiler_static.a"], allow_empty = True)

# The archive initialises itself from .ctors. GNU ld and gold move that into .init_array;
# lld, which Bazel prefers when it is installed, does not, and the program then crashes.
[genrule(
    name = "init_array",
    srcs = [archive],
    outs = ["libnvptxcompiler_init_array.a"],
    cmd = "objcopy --rename-section .ctors=.init_array --rename-section .dtors=.fini_array $< $@",
) for archive in _PTX]

# Empty where the toolkit has no nvPTXCompiler.
cc_library(
    name = "nvptxcompiler",
    srcs = [":init_array"] if _PTX else [],
    defines = ["JITWELD_HAVE_NVPTXCOMPILER"] if _PTX else [],
    linkopts = ["-pthread", "-lm"],
    deps = [":headers"],
)
"""

cuda_repository = repository_rule(
    implementation = _cuda_impl,
    environ = _CUDA_VARS + ["CONDA_PREFIX", "CXX"],
    local = True,
)

def _prefixes_with(ctx, header):
    roots = [ctx.os.environ.get("JITWELD_DEPS_HOME"), ctx.os.environ.get("CONDA_PREFIX"), "/usr/local", "/usr"]
    return [root for root in roots if root and ctx.path(root + "/include/" + header).exists]

def _prefix_with(ctx, header, package):
    roots = _prefixes_with(ctx, header)
    if not roots:
        fail("{} not found. Run tools/bazel, or install {} and set JITWELD_DEPS_HOME to its prefix.".format(header, package))
    return roots[0]

def _cli_deps_impl(ctx):
    ctx.symlink(_prefix_with(ctx, "CLI/CLI.hpp", "CLI11 2.5 or later") + "/include/CLI", "include/CLI")
    ctx.symlink(_prefix_with(ctx, "nlohmann/json.hpp", "nlohmann/json") + "/include/nlohmann", "include/nlohmann")
    ctx.file("BUILD.bazel", _CLI_DEPS_BUILD)

_CLI_DEPS_BUILD = """
load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

cc_library(name = "cli11", hdrs = glob(["include/CLI/**"]), includes = ["include"])

cc_library(name = "json", hdrs = glob(["include/nlohmann/**"]), includes = ["include"])
"""

cli_deps_repository = repository_rule(
    implementation = _cli_deps_impl,
    environ = ["JITWELD_DEPS_HOME", "CONDA_PREFIX"],
    local = True,
)

def _hiredis_impl(ctx):
    defines = []
    for root in _prefixes_with(ctx, "hiredis/hiredis.h"):
        folder = _first(ctx, root, ["lib", "lib64", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"], "libhiredis.so")
        if not folder:
            continue
        ctx.symlink(root + "/include/hiredis", "include/hiredis")
        for file in ctx.path(folder).readdir():
            if file.basename.startswith("libhiredis.so."):
                ctx.symlink(file, "lib/" + file.basename)

        # A C string, in a shell's quotes, which Bazel then searches for its variables.
        path = json.encode(str(ctx.path(folder + "/libhiredis.so").realpath))
        defines = ["JITWELD_HIREDIS='{}'".format(path.replace("'", "'\\''").replace("$", "$$"))]
        break
    ctx.file("BUILD.bazel", _HIREDIS_BUILD.format(defines = repr(defines)))

# All of these are empty where there is no hiredis.
_HIREDIS_BUILD = """
load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

cc_library(name = "headers", hdrs = glob(["include/hiredis/*.h"], allow_empty = True), includes = ["include"])

cc_library(name = "linked", srcs = glob(["lib/*"], allow_empty = True), deps = [":headers"])

cc_library(name = "opened_at_run_time", defines = {defines}, deps = [":headers"])
"""

hiredis_repository = repository_rule(
    implementation = _hiredis_impl,
    environ = ["JITWELD_DEPS_HOME", "CONDA_PREFIX"],
    local = True,
)

def _test_deps_impl(ctx):
    env = ctx.os.environ
    root = _prefix_with(ctx, "doctest/doctest.h", "doctest")
    ctx.symlink(root + "/include/doctest", "include/doctest")

    # The samples in the docs call the runtime API and nvJitLink, as a user's program does.
    for folder in ["include", "lib"]:
        ctx.symlink(root + "/targets/x86_64-linux/" + folder, "cuda/" + folder)

    # From tools/install-toolkits.
    toolkits = env.get("JITWELD_TEST_TOOLKITS", "")
    static = ctx.path(toolkits + "/static-12.8/targets/x86_64-linux")
    if toolkits and static.exists:
        for file in ["include/nvJitLink.h", "lib/libnvJitLink_static.a", "lib/libnvptxcompiler_static.a"]:
            ctx.symlink(str(static) + "/" + file, "static/" + file)
    ctx.file("defs.bzl", "DEPS_ROOT = {}\nTOOLKITS = {}\n".format(repr(root), repr(toolkits)))
    ctx.file("BUILD.bazel", _TEST_DEPS_BUILD)

_TEST_DEPS_BUILD = """
load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

cc_library(name = "doctest", hdrs = ["include/doctest/doctest.h"], includes = ["include"])

cc_library(
    name = "linked_cuda",
    srcs = glob(["cuda/lib/libcudart_static.a", "cuda/lib/libnvJitLink.so.13"], allow_empty = True),
    hdrs = glob(["cuda/include/*.h", "cuda/include/*.hpp", "cuda/include/crt/*"], allow_empty = True),
    includes = ["cuda/include"],
    linkopts = ["-lrt"],
)

_STATIC = glob(["static/lib/*.a"], allow_empty = True)

# gold moves .ctors into .init_array, which lld does not.
cc_library(
    name = "static_nvjitlink",
    srcs = _STATIC,
    hdrs = glob(["static/include/*.h"], allow_empty = True),
    includes = ["static/include"],
    defines = ["HAVE_STATIC_NVJITLINK"] if _STATIC else [],
    linkopts = ["-fuse-ld=gold"] if _STATIC else [],
)
"""

test_deps_repository = repository_rule(
    implementation = _test_deps_impl,
    environ = ["JITWELD_DEPS_HOME", "JITWELD_TEST_TOOLKITS", "CONDA_PREFIX"],
    local = True,
)
