"""The run time of kernels as jitweld makes them, beside ptxas's. It needs a GPU, CuPy, Triton and JAX."""

import os
import re
import subprocess
import sys
from pathlib import Path

import cupy
import torch
import triton_kernels
from launch_times import COUNT, Launch, print_heading, print_row, shared_state_ratios, time_ratio
from measure import Runner, machine_code

WIDTH = 1024


def both(runner: Runner, ptxas: Path, module: Path, scratch: Path) -> tuple[Path, Path]:
    arch = re.findall(r"^\.target\s+(\w+)", module.read_text(), re.MULTILINE)[0]
    ours, reference = scratch / f"{module.stem}.ours.cubin", scratch / f"{module.stem}.ptxas.cubin"
    runner.times(["jitweld", "--arch", arch, "--output", str(ours)], [[module]])
    subprocess.run([ptxas, f"-arch={arch}", module, "-o", reference], check=True)
    return ours, reference


def report(runner: Runner, ptxas: Path, workload: Path, scratch: Path) -> None:
    print_heading()
    ratios = []
    for kernel in triton_kernels.ALL:
        compiled = kernel.warmup(torch.float32, torch.float32, WIDTH, grid=(1,))
        module = scratch / f"{compiled.name}.ptx"
        module.write_text(compiled.asm["ptx"])
        scratch_pointers = (cupy.uint64(0), cupy.uint64(0))  # Triton adds two
        launch = Launch(
            compiled.name, COUNT // WIDTH, 32 * compiled.metadata.num_warps, compiled.metadata.shared, scratch_pointers
        )
        ratios.append(time_ratio(*both(runner, ptxas, module, scratch), launch))
    print_row("Triton", ratios)
    print_row(
        "Shared state, cut as a whole program",
        shared_state_ratios(*both(runner, ptxas, workload / "shared_state.ptx", scratch)),
    )


def report_xla(runner: Runner, ptxas: Path, scratch: Path) -> None:
    """Only XLA knows how to launch its kernels, so their machine code is compared instead."""
    (scratch / "xla").mkdir()
    flags = f"--xla_dump_to={scratch}/xla --xla_dump_emitter_re=ptx --xla_gpu_autotune_level=0"
    variables = {"XLA_FLAGS": flags, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    subprocess.run([sys.executable, Path(__file__).with_name("xla_step.py")], env=os.environ | variables, check=True)
    same = []
    for module in (scratch / "xla").rglob("*.ptx"):
        if ".entry" in module.read_text():
            ours, reference = map(machine_code, both(runner, ptxas, module, scratch))
            same += [ours[name] == code for name, code in reference.items()]
    if not same:
        raise RuntimeError("XLA has dumped no PTX")
    print(f"\n{sum(same)} of XLA's {len(same)} kernels have ptxas's machine code.")
