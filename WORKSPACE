workspace(name = "jitweld")

load("//tools:repositories.bzl", "cli_deps_repository", "cuda_repository", "hiredis_repository", "test_deps_repository")

cuda_repository(name = "jitweld_cuda")

cli_deps_repository(name = "jitweld_cli_deps")

hiredis_repository(name = "jitweld_hiredis")

test_deps_repository(name = "jitweld_test_deps")

# Bazel 7 would download these three for a few aliases of its built-in rules.
# Consumers never read this file, so they get the real ones.
[
    local_repository(
        name = name,
        path = "tools/stubs",
    )
    for name in [
        "bazel_skylib",
        "rules_cc",
        "rules_python",
    ]
]
