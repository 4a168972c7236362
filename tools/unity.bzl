"""Compiles several sources as one file, since most of the time for each would go to the library's headers."""

def unity_source(name, srcs):
    """Writes NAME.cpp, which includes each .cpp file of `srcs`. The rule that compiles it needs them as textual headers."""
    paths = [native.package_name() + "/" + src for src in srcs if src.endswith(".cpp")]
    native.genrule(
        name = name,
        outs = [name + ".cpp"],
        cmd = "printf '#include \"%s\"\\n' {} >$@".format(" ".join(paths)),
    )
