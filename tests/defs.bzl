"""How the doctest programs are built and run."""

load("@jitweld_cuda//:defs.bzl", "CUDA_ROOT", "HOST_COMPILER")
load("@jitweld_test_deps//:defs.bzl", "DEPS_ROOT", "TOOLKITS")
load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//tools:unity.bzl", "unity_source")

WARNINGS = ["-Wall", "-Wextra", "-Werror"]

def doctest(name, srcs, deps = [], copts = [], **more):
    """A test program whose `srcs` are compiled as one file."""
    unity_source(name = name + "_unity", srcs = srcs)
    cc_library(name = name + "_sources", textual_hdrs = srcs)
    cc_test(
        name = name,
        srcs = [name + "_unity"],
        copts = WARNINGS + copts,
        deps = deps + [name + "_sources", "//tests:main"],
        **more
    )

def vendor_test(name, srcs, deps = [], data = [], cli = True, **more):
    """A doctest that uses the vendor's libraries, the built inputs and, if `cli`, the command line."""
    doctest(
        name = name,
        timeout = "long",
        srcs = srcs,
        data = data + (["//tests:jitweld"] if cli else []) + [
            "//tests:inputs",
            "@jitweld_cuda//:shared_libraries",  # a changed toolkit reruns the test
        ],
        env = ({"JITWELD_TEST_CLI": "$(rootpath //tests:jitweld)"} if cli else {}) | {
            "JITWELD_TEST_CXX": HOST_COMPILER or "g++",
            "JITWELD_TEST_DEPS": DEPS_ROOT,
            "JITWELD_TEST_INPUTS": "$(rootpath //tests:inputs)",
            "JITWELD_TEST_TOOLKIT": CUDA_ROOT,
            "JITWELD_TEST_TOOLKITS": TOOLKITS,
        },
        deps = deps + ["//tests:support"],
        **more
    )
