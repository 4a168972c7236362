"""Timing one kernel in two cubins. It needs a GPU and CuPy."""

import statistics
from dataclasses import dataclass
from pathlib import Path

import cupy
from measure import machine_code

COUNT = 1 << 24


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


def print_heading() -> None:
    print("\n### Run time, of the vendor's best code\n\n| | Kernels | Geometric mean | Most |\n|---|---|---|---|")
