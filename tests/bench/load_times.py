"""Times the driver's load of PTX in a new process, with and without jitweld run.

python3 load_times.py JITWELD MODULE.ptx...    also times a PyTorch program, if PyTorch is installed

Each module is given the target of the GPU. One that the driver then refuses is left out.
"""

import argparse
import ctypes
import importlib.util
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

MANY_KERNELS = 16
TORCH_PROGRAM = "import torch; x = torch.ones(512, 512, device='cuda'); (x @ x).softmax(0).sort()[0].sum().item()"


def retargeted(module: Path, target: str, folder: Path) -> Path:
    copy = folder / module.name
    copy.write_text(re.sub(r"^\.target \w+", f".target {target}", module.read_text(), flags=re.MULTILINE))
    return copy


def load_here(module: Path) -> None:
    """Prints the milliseconds of the load alone."""
    driver = ctypes.CDLL("libcuda.so.1")
    context, handle = ctypes.c_void_p(), ctypes.c_void_p()
    text = module.read_bytes()
    if driver.cuInit(0) or driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) or driver.cuCtxSetCurrent(context):
        sys.exit("there is no GPU")
    start = time.perf_counter()
    if status := driver.cuModuleLoadData(ctypes.byref(handle), text):
        sys.exit(f"{module} gave error {status}")
    print(1000 * (time.perf_counter() - start), flush=True)
    os._exit(0)


def cold_and_warm(launcher: list[str], module: Path) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as cache:
        variables = os.environ | {"CUDA_CACHE_PATH": cache, "JITWELD_CACHE_DIR": cache}
        command = [*launcher, sys.executable, "-S", __file__, "--load", str(module)]
        cold, warm = (float(subprocess.check_output(command, env=variables)) for _ in range(2))
    return cold, warm


def driver_times(module: Path) -> tuple[float, float] | None:
    try:
        return cold_and_warm([], module)
    except subprocess.CalledProcessError:
        return None


def report_loads(launcher: list[str], modules: list[Path], driver_jobs: int) -> None:
    with ThreadPoolExecutor(driver_jobs) as pool:
        plain = list(pool.map(driver_times, modules))
    print("| Module | Kernels | Driver, ms | jitweld run | Speed | Second start: driver | jitweld run |")
    print("|---|---|---|---|---|---|---|")
    speeds = []
    for module, times in zip(modules, plain, strict=True):
        if times is None:
            continue
        driver_cold, driver_warm = times
        cold, warm = cold_and_warm(launcher, module)
        kernels = module.read_text().count(".entry ")
        if kernels >= MANY_KERNELS:
            speeds.append(driver_cold / cold)
        print(
            f"| {module.stem} | {kernels} | {driver_cold:.0f} | {cold:.0f} | {driver_cold / cold:.2f} "
            f"| {driver_warm:.0f} | {warm:.0f} |",
            flush=True,
        )
    if speeds:
        print(
            f"\nMedian speed of the {len(speeds)} with {MANY_KERNELS} kernels or more: {statistics.median(speeds):.2f}"
        )


def report_torch(launcher: list[str], repeats: int) -> None:
    seconds: dict[bool, list[float]] = {False: [], True: []}
    for _ in range(repeats):
        for under_jitweld, samples in seconds.items():
            start = time.perf_counter()
            subprocess.run([*(launcher if under_jitweld else []), sys.executable, "-c", TORCH_PROGRAM], check=True)
            samples.append(time.perf_counter() - start)
    plain, ours = min(seconds[False]), min(seconds[True])
    print(f"\nPyTorch, the best of {repeats}: {plain:.3f} s, and {ours:.3f} s under jitweld run")


def main() -> None:
    if sys.argv[1:2] == ["--load"]:
        load_here(Path(sys.argv[2]))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jitweld")
    parser.add_argument("modules", type=Path, nargs="*")
    parser.add_argument("--target", default="sm_90")
    parser.add_argument("--driver-jobs", type=int, default=1, help="how many of the driver's loads run at once")
    parser.add_argument("--repeats", type=int, default=5, help="of the PyTorch program")
    given = parser.parse_args()
    launcher = [given.jitweld, "run", "--"]
    with tempfile.TemporaryDirectory() as folder:
        modules = [retargeted(module, given.target, Path(folder)) for module in given.modules]
        report_loads(launcher, modules, given.driver_jobs)
    if given.repeats and importlib.util.find_spec("torch"):
        report_torch(launcher, given.repeats)


if __name__ == "__main__":
    main()
