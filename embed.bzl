"""jitweld_embed: fragments of device code, compiled at build time and embedded in a library."""

load("@jitweld_cuda//:defs.bzl", "CUDA_ROOT")
load("@rules_cc//cc:defs.bzl", "cc_library")

def _embed_impl(ctx):
    header, source = ctx.outputs.outs
    arguments = ctx.actions.args()
    arguments.add_all(["name", ctx.attr.namespace, "output", source.path.removesuffix(".cpp")])
    arguments.add_all(["format", ctx.attr.format, "arch", ctx.attr.arch])
    base = "/".join([part for part in [".", ctx.label.workspace_root, ctx.label.package] if part])
    arguments.add_all(["base", base, "include", ctx.label.workspace_root or "."])
    arguments.add_all([base + "/" + folder for folder in ctx.attr.includes], before_each = "include")
    arguments.add_all(ctx.attr.defines, before_each = "define")
    arguments.add_all(ctx.attr.flags, before_each = "flag")
    arguments.add_all(ctx.files.fragments, before_each = "fragment")
    arguments.add_all(ctx.files.headers, before_each = "header")
    ctx.actions.run(
        executable = ctx.executable._tool,
        arguments = [arguments],
        inputs = ctx.files.fragments + ctx.files.headers + ctx.files.private_headers + ctx.files._toolkit,
        outputs = [header, source],
        env = {"JITWELD_TOOLKIT": CUDA_ROOT},
        mnemonic = "JitweldEmbed",
    )

_embed = rule(
    implementation = _embed_impl,
    attrs = {
        "arch": attr.string(),
        "defines": attr.string_list(),
        "flags": attr.string_list(),
        "format": attr.string(default = "ltoir", values = ["ltoir", "ptx"]),
        "fragments": attr.label_list(allow_files = True),
        "headers": attr.label_list(allow_files = True),
        "includes": attr.string_list(),
        "namespace": attr.string(),
        "outs": attr.output_list(),
        "private_headers": attr.label_list(allow_files = True),
        "_tool": attr.label(default = Label("//src/embed:jitweld-embed"), executable = True, cfg = "exec"),
        "_toolkit": attr.label(default = Label("@jitweld_cuda//:shared_libraries")),
    },
)

def jitweld_embed(name, visibility = None, **attributes):
    """A cc_library whose header NAME.hpp declares NAME::library() and NAME::headers(). docs/engines.md has the attributes."""
    _embed(name = name + "_sources", namespace = name, outs = [name + ".hpp", name + ".cpp"], **attributes)
    cc_library(
        name = name,
        srcs = [name + ".cpp"],
        hdrs = [name + ".hpp"],
        strip_include_prefix = ".",
        visibility = visibility,
        deps = [Label("//:jitweld")],
    )
