"""Cold links of the real modules, beside nvJitLink, ptxas, their best flags, and each module's limit."""

import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from measure import Round, Runner, machine_code, resources

ENTRY = re.compile(r"^(?:\.\w+\s+)?\.entry\s+([\w$]+)[^{;]*\{", re.MULTILINE)
BRACE = re.compile(r"[{}]")


def only_kernel(text: str, kernel: str) -> str:
    kept, start = [], 0
    for entry in ENTRY.finditer(text):
        if entry[1] == kernel:
            continue
        kept.append(text[start : entry.start()])
        depth = 1
        for brace in BRACE.finditer(text, entry.end()):
            depth += 1 if brace[0] == "{" else -1
            if depth == 0:
                start = brace.end()
                break
    return "".join(kept) + text[start:]


@dataclass(frozen=True)
class Row:
    """Times are in milliseconds."""

    name: str
    kernels: int
    same_code: int
    more_registers: int
    more_stack: int
    nvjitlink: float
    ptxas: float
    best_flags: float
    jitweld: float
    slowest_in_ptxas: float
    slowest_in_jitweld: float
    limit: float


@dataclass(frozen=True)
class RealLinks:
    runner: Runner
    ptxas: Path
    warm_up: Round
    scratch: Path
    repeats: int

    def run_ptxas(self, module: Path, *flags: str) -> float:
        with (self.scratch / "log").open("w") as log:
            start = time.perf_counter()
            subprocess.run([self.ptxas, "-v", *flags, module, "-o", self.scratch / "ptxas"], stderr=log, check=True)
            return 1000 * (time.perf_counter() - start)

    def measure(self, module: Path) -> Row:
        text = module.read_text()
        arch = re.findall(r"^\.target\s+(\w+)", text, re.MULTILINE)[0]
        cores = len(os.sched_getaffinity(0))
        ours, alone = self.scratch / "jitweld", self.scratch / "alone.ptx"

        def median(run: Callable[[], float]) -> float:
            return statistics.median(run() for _ in range(self.repeats))

        def link(file: Path, *who: str) -> float:
            return median(lambda: self.runner.times([*who, "--arch", arch], [self.warm_up, [file]])[1])

        best_flags = min(
            median(lambda: self.run_ptxas(module, f"-arch={arch}", f"--split-compile={cores}")),
            link(module, "nvjitlink", "--flag", f"-Xptxas=--split-compile={cores}"),
        )
        jitweld = link(module, "jitweld", "--output", str(ours))
        ptxas = median(lambda: self.run_ptxas(module, f"-arch={arch}"))
        code, our_code = machine_code(self.scratch / "ptxas"), machine_code(ours)
        used, our_use = resources(self.scratch / "ptxas"), resources(ours)
        log = (self.scratch / "log").read_text()
        costs = re.findall(r"entry function '([\w$]+)'.*?Compile time = ([\d.]+)", log, re.DOTALL)
        alone.write_text(only_kernel(text, max(costs, key=lambda cost: float(cost[1]))[0]))
        slowest = median(lambda: self.run_ptxas(alone, f"-arch={arch}"))
        return Row(
            module.stem,
            len(code),
            sum(our_code[name] == instructions for name, instructions in code.items()),
            max(our_use[name].registers - used[name].registers for name in code),
            max(our_use[name].stack - used[name].stack for name in code),
            link(module, "nvjitlink"),
            ptxas,
            best_flags,
            jitweld,
            slowest,
            link(alone, "jitweld"),
            max(slowest, ptxas / cores),
        )

    def report(self, folder: Path) -> None:
        print("\n### Real modules, cold\n")
        print(
            "| Module | Kernels | With ptxas's code | More registers | More stack | nvJitLink | ptxas | Best flags |",
            end="",
        )
        print(" jitweld | Limit |\n" + "|---" * 10 + "|")
        rows = []
        for module in sorted(folder.glob("*.ptx")):
            rows.append(row := self.measure(module))
            counts = f"{row.kernels} | {row.same_code} | {row.more_registers} | {row.more_stack}"
            times = (row.nvjitlink, row.ptxas, row.best_flags, row.jitweld, row.limit)
            print(f"| {row.name} | {counts} | {' | '.join(f'{ms:.0f}' for ms in times)} |", flush=True)
        print(f"\n| Over {len(rows)} modules | Median | Least | Most |\n|---|---|---|---|")
        for title, ratios in {
            "Speed against nvJitLink": [row.nvjitlink / row.jitweld for row in rows],
            "Speed against ptxas": [row.ptxas / row.jitweld for row in rows],
            "Speed against the best flags": [row.best_flags / row.jitweld for row in rows],
            "The limit's speed against ptxas": [row.ptxas / row.limit for row in rows],
            "Time, of the limit": [row.jitweld / row.limit for row in rows],
            "Time for the slowest kernel alone, of ptxas's": [
                row.slowest_in_jitweld / row.slowest_in_ptxas for row in rows
            ],
        }.items():
            print(f"| {title} | {statistics.median(ratios):.2f} | {min(ratios):.2f} | {max(ratios):.2f} |")
        print("\nOver 1.3 times the limit plus 30 ms:", [r.name for r in rows if r.jitweld > 1.3 * r.limit + 30])
        print(
            "\nOver 1.05 times the best flags plus 10 ms:",
            [r.name for r in rows if r.jitweld > 1.05 * r.best_flags + 10],
        )
