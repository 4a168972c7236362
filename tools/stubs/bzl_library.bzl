"""Stand-in for bazel_skylib: Bazel 7's built-in Java toolchains load this file."""

def bzl_library(name, **_kwargs):
    native.filegroup(name = name)
