"""The run time of kernels as jitweld makes them, beside the vendor's best code. It needs a GPU, CuPy, Triton and JAX."""

import os
import re
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import cupy
import torch
import triton_kernels
from measure import Runner, machine_code

COUNT = 1 << 24
WIDTH = 1024


@dataclass(frozen=True)
class Launch:
    kernel: str
    blocks: int
    threads: int
    shared_bytes: int
    last_arguments: tuple[object, ...]  # after the input and the output


def time_ratio(ours: Path, reference: Path, launch: Launch) -> float:
    """The two take turns, and each keeps its best time. They must give the same values."""
    source = cupy.random.default_rng(1).random(COUNT, dtype=cupy.float32)
    kernels = [cupy.RawModule(path=str(cubin)).get_function(launch.kernel) for cubin in (ours, reference)]
    results = [cupy.zeros_like(source) for _ in kernels]
    times: list[list[float]] = [[], []]
    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    for turn in range(40):
        side = turn % 2
        arguments = (source, results[0], *launch.last_arguments)
        start.record()
        for _ in range(8):
            kernels[side]((launch.blocks,), (launch.threads,), arguments, shared_mem=launch.shared_bytes)
        end.record()
        end.synchronize()
        times[side].append(cupy.cuda.get_elapsed_time(start, end))
        if side == 0:
            results[1] = results[0].copy()
        elif not cupy.allclose(*results, rtol=1e-4):
            raise RuntimeError(f"{launch.kernel} gives other values than the vendor's code")
    return min(times[0]) / min(times[1])


def shared_state_ratios(ours: Path, reference: Path) -> list[float]:
    names = [name.decode().removeprefix(".text.") for name in machine_code(reference) if b"transform" in name]
    return [time_ratio(ours, reference, Launch(name, COUNT // 256, 256, 0, (cupy.int32(COUNT),))) for name in names]


def print_row(title: str, ratios: list[float]) -> None:
    print(f"| {title} | {len(ratios)} | {statistics.geometric_mean(ratios):.3f} | {max(ratios):.3f} |", flush=True)


def report(runner: Runner, ptxas: Path, workload: Path, scratch: Path) -> None:
    def both(module: Path) -> tuple[Path, Path]:
        arch = re.findall(r"^\.target\s+(\w+)", module.read_text(), re.MULTILINE)[0]
        ours, reference = scratch / f"{module.stem}.ours.cubin", scratch / f"{module.stem}.ptxas.cubin"
        runner.times(["jitweld", "--arch", arch, "--output", str(ours)], [[module]])
        subprocess.run([ptxas, f"-arch={arch}", module, "-o", reference], check=True)
        return ours, reference

    print("\n### Run time, of the vendor's best code\n\n| | Kernels | Geometric mean | Most |\n|---|---|---|---|")
    ratios = []
    for kernel in triton_kernels.ALL:
        compiled = kernel.warmup(torch.float32, torch.float32, WIDTH, grid=(1,))
        module = scratch / f"{compiled.name}.ptx"
        module.write_text(compiled.asm["ptx"])
        scratch_pointers = (cupy.uint64(0), cupy.uint64(0))  # Triton adds two
        launch = Launch(compiled.name, COUNT // WIDTH, 32 * compiled.metadata.num_warps, compiled.metadata.shared, scratch_pointers)
        ratios.append(time_ratio(*both(module), launch))
    print_row("Triton", ratios)
    print_row("Shared state, cut as a whole program", shared_state_ratios(*both(workload / "shared_state.ptx")))

    # Only XLA knows how to launch its kernels, so their machine code is compared instead.
    flags = {"XLA_FLAGS": f"--xla_dump_to={scratch}/xla --xla_gpu_autotune_level=0", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    subprocess.run([sys.executable, Path(__file__).with_name("xla_step.py")], env=os.environ | flags, check=True)
    same = []
    for module in (scratch / "xla").rglob("*.ptx"):
        if ".entry" in module.read_text():
            ours, reference = map(machine_code, both(module))
            same += [ours[name] == code for name, code in reference.items()]
    print(f"\n{sum(same)} of XLA's {len(same)} kernels have ptxas's machine code.")
