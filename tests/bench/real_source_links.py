"""Times real CUDA sources, each in a new process: python3 real_source_links.py JITWELD SOURCES.

SOURCES is the folder of real_sources.py, and JITWELD_TOOLKIT names the toolkit. Both sides are timed from before they
open their libraries until they have the cubin. It needs no GPU.
"""

import argparse
import ctypes
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

from measure import machine_code

HERE = Path(__file__).parent
CUB_NAMES = tuple(
    f"{kernel}<{kind},{threads}>"
    for kernel in ("radix_sort", "merge_sort", "scan", "reduce")
    for kind in ("int", "float", "double", "long")
    for threads in (128, 256)
)
GEMM_NAMES = tuple(f"cutlass::Kernel<gemm<{shape}>>" for shape in ("128,128,3", "64,64,3", "128,64,4", "64,128,3"))
WARP_FLAGS = ("-default-device", "-DNDEBUG", "-DWP_ENABLE_MATHDX=0", "--diag-suppress=177,550")


@dataclass(frozen=True)
class Source:
    file: Path
    flags: tuple[str, ...] = ()
    names: tuple[str, ...] = ()


def toolkit_files(pattern: str) -> list[Path]:
    root = Path(os.environ["JITWELD_TOOLKIT"])
    return [*root.glob(pattern), *root.glob(f"targets/*/{pattern}")]


def strings(words: list[str]) -> ctypes.Array[ctypes.c_char_p]:
    return (ctypes.c_char_p * len(words))(*(word.encode() for word in words))


def run_nvrtc(file: str, flags: list[str], names: list[str]) -> bytes:
    nvrtc = ctypes.CDLL(str(toolkit_files("lib/libnvrtc.so.1?")[0]))
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), Path(file).read_bytes(), file.encode(), 0, None, None)
    for name in names:
        nvrtc.nvrtcAddNameExpression(program, name.encode())
    flags += [
        "-arch=sm_90",
        "--no-cache",
        *(f"-I{top}{below}" for top in toolkit_files("include") for below in ("", "/cccl")),
    ]
    if nvrtc.nvrtcCompileProgram(program, len(flags), strings(flags)) or nvrtc.nvrtcGetCUBINSize(
        program, ctypes.byref(size)
    ):
        sys.exit(f"NVRTC refuses {file}")
    cubin = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetCUBIN(program, cubin)
    return cubin.raw


def run_nvjitlink(file: str) -> bytes:
    nvjitlink, link = ctypes.CDLL(str(toolkit_files("lib/libnvJitLink.so.1?")[0])), ctypes.c_void_p()
    ltoir = 3
    nvjitlink.nvJitLinkCreate(ctypes.byref(link), 3, strings(["-arch=sm_90", "-lto", "--no-cache"]))
    if nvjitlink.nvJitLinkAddFile(link, ltoir, file.encode()) or nvjitlink.nvJitLinkComplete(link):
        sys.exit(f"nvJitLink refuses {file}")
    return b""


def be_the_vendor(output: str, file: str, flags: list[str], names: list[str]) -> None:
    start = time.perf_counter()
    cubin = run_nvjitlink(file) if file.endswith(".ltoir") else run_nvrtc(file, flags, names)
    print(1000 * (time.perf_counter() - start))
    Path(output).write_bytes(cubin)


@dataclass(frozen=True)
class Bench:
    jitweld: Path
    scratch: Path

    def vendor(self, source: Source, *more: str) -> float:
        job = json.dumps([str(self.scratch / "vendor"), str(source.file), [*source.flags, *more], source.names])
        return float(subprocess.check_output([sys.executable, __file__, "--vendor", job]))

    def arguments(self, source: Source) -> list[str]:
        flags = [f"--nvrtc-flag={flag}" for flag in source.flags]
        return ["--arch=sm_90", str(source.file), *flags, *(f"--name-expression={name}" for name in source.names)]

    def ours(self, source: Source, cache: str = "", stored_size: str = "0") -> float:
        trace = self.scratch / "trace"
        command = [
            str(self.jitweld),
            "link",
            *self.arguments(source),
            "-o",
            str(self.scratch / "ours"),
            f"--trace={trace}",
        ]
        command.append(f"--cache={self.scratch / cache}" if cache else "--no-cache")
        variables = os.environ | {"JITWELD_PRECOMPILED_SIZE": stored_size}
        subprocess.run(command, check=True, stderr=subprocess.DEVNULL, env=variables)
        steps = json.loads(trace.read_text())["traceEvents"]
        return max(float(step["ts"] + step["dur"]) for step in steps if "dur" in step) / 1000

    def has_same_code(self) -> bool:
        return machine_code(self.scratch / "ours") == machine_code(self.scratch / "vendor")

    def cold(self, title: str, source: Source) -> float:
        split = self.vendor(source, "--split-compile=0")
        plain, ours = self.vendor(source), self.ours(source)
        same = "yes" if self.has_same_code() else "no"
        print(f"| {title} | {plain:.0f} | {plain / split:.2f} | {ours:.0f} | {plain / ours:.2f} | {same} |", flush=True)
        return plain

    def with_stored_header(self, source: Source) -> float:
        return self.ours(source, "stored", "4GB")

    def lto_speed(self, source: Source) -> float:
        ltoir = Source(self.scratch / "input.ltoir")
        command = [
            str(self.jitweld),
            "compile",
            "--no-cache",
            "--emit=ltoir",
            *self.arguments(source),
            "-o",
            str(ltoir.file),
        ]
        subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
        plain, ours = self.vendor(ltoir), self.ours(ltoir)
        print(f"| {source.file.stem} | {plain:.0f} | {ours:.0f} | {plain / ours:.2f} |", flush=True)
        return plain / ours


def source_prefix(file: Path) -> str:
    """The directives and comments that it begins with."""
    return "".join(
        itertools.takewhile(lambda line: line.strip()[:1] in ("", "#", "/"), file.read_text().splitlines(True))
    )


def report(bench: Bench, folder: Path, every: int) -> None:
    flags = (*WARP_FLAGS, f"-I{folder / 'warp-include'}")
    modules = [Source(file, flags) for file in sorted(folder.glob("warp/*.cu"))[::every]]
    cub = Source(HERE / "cub_kernels.cu", (), CUB_NAMES)
    one_name = replace(cub, names=("scan<short,64>",))
    gemms = Source(HERE / "cutlass_gemm.cu", ("-default-device", f"-I{folder / 'cutlass-include'}"), GEMM_NAMES)

    print(
        "| Cold | NVRTC, ms | Speed of --split-compile | jitweld, ms | Speed | Same code |\n|---|---|---|---|---|---|"
    )
    of_modules = [bench.cold(f"Warp's {module.file.stem}", module) for module in modules]
    of_one, of_cub = bench.cold("CUB, one name", one_name), bench.cold("CUB, 32 names", cub)
    bench.cold("CUTLASS, four GEMMs", gemms)

    bench.ours(cub, "names")
    added = bench.ours(replace(cub, names=cub.names + one_name.names), "names")
    print(f"\nOne name added to the 32 takes {added / bench.ours(one_name):.2f} times that name alone.")
    # Other sources make the headers.
    for source in (*modules, cub):
        other = bench.scratch / source.file.name
        other.write_text(source_prefix(source.file) + "__global__ void other() {}\n")
        bench.with_stored_header(replace(source, file=other, names=()))
    speeds = []
    for module, plain in zip(modules, of_modules, strict=True):
        copy = bench.scratch / module.file.name
        copy.write_text(module.file.read_text())
        speeds.append(plain / bench.with_stored_header(replace(module, file=copy)))
    copy = bench.scratch / cub.file.name
    copy.write_text(cub.file.read_text())
    print(
        f"Speed with a stored header: the median Warp module {statistics.median(speeds):.2f}; CUB, one name "
        f"{of_one / bench.with_stored_header(replace(one_name, file=copy)):.2f}, and 32 names "
        f"{of_cub / bench.with_stored_header(replace(cub, file=copy)):.2f}"
    )

    print("\n| As LTO-IR, cold | nvJitLink, ms | jitweld, ms | Speed |\n|---|---|---|---|")
    print(f"\nThe median speed is {statistics.median(bench.lto_speed(module) for module in modules):.2f}")


def main() -> None:
    if sys.argv[1:2] == ["--vendor"]:
        be_the_vendor(*json.loads(sys.argv[2]))
        return
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jitweld", type=Path)
    parser.add_argument("sources", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take only every Nth module of Warp")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        report(Bench(given.jitweld, Path(scratch)), given.sources, given.every)


if __name__ == "__main__":
    main()
