"""Stand-in for rules_python: Bazel 7's own @bazel_tools loads this file."""

py_binary = native.py_binary
py_library = native.py_library
py_test = native.py_test
