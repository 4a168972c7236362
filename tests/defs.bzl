"""What the tests that use the vendor's libraries have in common."""

load("@jitweld_cuda//:defs.bzl", "CUDA_ROOT")
load("@jitweld_test_deps//:defs.bzl", "DEPS_ROOT", "TOOLKITS")
load("@rules_cc//cc:defs.bzl", "cc_test")

WARNINGS = ["-Wall", "-Wextra", "-Werror"]

def vendor_test(name, srcs, deps = [], data = [], **more):
    cc_test(
        name = name,
        srcs = srcs,
        copts = WARNINGS,
        data = data + [
            "//examples/cli:jitweld",
            "//tests:inputs",
            "@jitweld_cuda//:shared_libraries",  # a changed toolkit reruns the test
        ],
        env = {
            "JITWELD_TEST_CLI": "$(rootpath //examples/cli:jitweld)",
            "JITWELD_TEST_DEPS": DEPS_ROOT,
            "JITWELD_TEST_INPUTS": "$(rootpath //tests:inputs)",
            "JITWELD_TEST_TOOLKIT": CUDA_ROOT,
            "JITWELD_TEST_TOOLKITS": TOOLKITS,
        },
        deps = deps + ["//tests:support"],
        **more
    )
