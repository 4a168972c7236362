"""Makes the benchmark's real CUDA sources: python3 real_sources.py DIR.

It needs the wheels warp-lang==1.20.1, usd-core, pillow and nvidia-cutlass==4.2.0.0, and no GPU.

The rule looks at no result. It takes every module of Warp's core, optim and geometry examples that compiles and needs
no libmathdx. DIR also gets the headers of Warp and of CUTLASS.
"""

import importlib.util
import shutil
import sys
import tempfile
from pathlib import Path

from real_modules import compile_warp_examples


def folder_of(package: str) -> Path:
    found = importlib.util.find_spec(package)
    if found is None or found.origin is None:
        sys.exit(f"the package {package} is not installed")
    return Path(found.origin).parent


def copy_warp_sources(output: Path, scratch: Path) -> None:
    for name, folder in compile_warp_examples(scratch):
        for file in folder.glob("*.cu"):
            if 'extern "C" {' not in file.read_text():  # which declares the functions of libmathdx
                shutil.copy(file, output / f"{name}.cu")


def main() -> None:
    output = Path(sys.argv[1])
    (output / "warp").mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        copy_warp_sources(output / "warp", Path(scratch))
    shutil.copytree(folder_of("warp") / "native", output / "warp-include")
    shutil.copytree(folder_of("cutlass_library") / "source/include", output / "cutlass-include")


if __name__ == "__main__":
    main()
