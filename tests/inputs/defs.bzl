"""Builds the tests' device code once, for every configuration."""

load("@jitweld_cuda//:defs.bzl", "CUDA_ROOT", "HOST_COMPILER")
load("@jitweld_test_deps//:defs.bzl", "TOOLKITS")

def _device_inputs_impl(ctx):
    folder = ctx.actions.declare_directory(ctx.label.name)
    others = [TOOLKITS] if TOOLKITS else []
    ctx.actions.run(
        executable = ctx.file.script,
        arguments = [folder.path, CUDA_ROOT] + others,
        inputs = ctx.files.srcs,
        outputs = [folder],
        env = {"CXX": HOST_COMPILER, "PATH": "/usr/local/bin:/usr/bin:/bin"},
        progress_message = "Compiling the tests' device code",
    )
    return [DefaultInfo(files = depset([folder]))]

device_inputs = rule(
    implementation = _device_inputs_impl,
    attrs = {
        "script": attr.label(allow_single_file = True),
        "srcs": attr.label_list(allow_files = True),
    },
)

def _shared_impl(ctx):
    return [DefaultInfo(files = depset(ctx.files.src), runfiles = ctx.runfiles(ctx.files.src))]

# The execution configuration is the same with and without sanitizers.
shared_between_configurations = rule(
    implementation = _shared_impl,
    attrs = {"src": attr.label(cfg = "exec")},
)
