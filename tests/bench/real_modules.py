"""Makes the benchmark's real modules: python3 real_modules.py TOOLKIT DIR.

It needs cuobjdump and the wheels warp-lang==1.20.1, usd-core and pillow, and no GPU.

The rule looks at no result. A module counts if it has at least 4 kernels and from 64 KiB to 2 MiB of PTX. All that
count of Warp's core, optim and geometry examples are taken, and four, evenly spaced, of each library of NVIDIA's.
"""

import importlib
import pkgutil
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

WARP_PACKAGES = ("warp.examples.core", "warp.examples.optim", "warp.examples.geometry")
LIBRARIES = ("cublas", "curand", "cusolver", "cusparse", "nccl")
PER_LIBRARY = 4


def counts(text: str) -> bool:
    return 64 << 10 <= len(text) <= 2 << 20 and len(re.findall(r"\.entry\s", text)) >= 4


def compile_warp_examples(scratch: Path) -> Iterator[tuple[str, Path]]:
    """Each example's name, and the folder that then has its source and its PTX."""
    warp = importlib.import_module("warp")
    for package in WARP_PACKAGES:
        for found in pkgutil.iter_modules(importlib.import_module(package).__path__):
            try:
                module = importlib.import_module(f"{package}.{found.name}")
                warp.compile_aot_module(module, arch=90, module_dir=scratch / found.name, use_ptx=True)
            except (ImportError, RuntimeError) as failure:
                print(f"left out {found.name}: {failure}", file=sys.stderr)
                continue
            yield found.name.removeprefix("example_"), scratch / found.name


def warp_modules(scratch: Path) -> Iterator[tuple[str, str]]:
    for name, folder in compile_warp_examples(scratch):
        for file in folder.glob("*.ptx"):
            # Warp's own NVRTC may be newer than the toolkit; its code for sm_90 needs nothing of that.
            text = re.sub(r"^\.version .*", ".version 8.8", file.read_text().rstrip("\0"), flags=re.MULTILINE)
            if counts(text):
                yield f"warp-{name}", text


def library_modules(toolkit: Path, library: str, scratch: Path) -> Iterator[tuple[str, str]]:
    folder = scratch / library
    folder.mkdir()
    command = ["cuobjdump", "-xptx", "all", f"{toolkit}/lib64/lib{library}.so"]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    numbered = sorted((int(file.name.split(".")[-3]), file) for file in folder.glob("*.ptx"))
    fitting = [(number, file) for number, file in numbered if counts(file.read_text())]
    for number, file in dict(
        fitting[(2 * i + 1) * len(fitting) // (2 * PER_LIBRARY)] for i in range(PER_LIBRARY)
    ).items():
        yield f"{library}-{number}", file.read_text()


def main() -> None:
    toolkit, output = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        sources = [warp_modules(Path(scratch)), *(library_modules(toolkit, name, Path(scratch)) for name in LIBRARIES)]
        for source in sources:
            for name, text in source:
                (output / f"{name}.ptx").write_text(text)


if __name__ == "__main__":
    main()
