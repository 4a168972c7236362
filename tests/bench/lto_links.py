"""LTO links beside nvJitLink: cold, after an edit, quick, and small."""

import importlib
import os
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from measure import Round, Runner, machine_code, resources

Who = Sequence[str]


@dataclass(frozen=True)
class LtoLinks:
    runner: Runner
    built: Path
    scratch: Path
    repeats: int

    @property
    def units(self) -> list[Path]:
        return sorted(self.built.glob("units/*.ltoir"))

    def cache(self) -> list[str]:
        return ["--cache", tempfile.mkdtemp(dir=self.scratch)]

    def output(self, name: str) -> list[str]:
        return ["--output", str(self.scratch / name)]

    def cold(self, who: Who, files: Round) -> float:
        """Opening the libraries is timed."""
        return statistics.median(self.runner.times(who, [files])[0] for _ in range(self.repeats))

    def warm(self, title: str, vendor: Who, ours: Who, rounds: Sequence[Round]) -> None:
        """The two take turns, and each keeps its best median. jitweld's cache holds what the first round gave it."""
        times = [
            [statistics.median(self.runner.times(who, rounds)[1:]) for who in (vendor, [*ours, *self.cache()])]
            for _ in range(3)
        ]
        self.row(title, min(pair[0] for pair in times), min(pair[1] for pair in times))

    def row(self, title: str, vendor: float, ours: float, more: str = "") -> None:
        print(f"| {title} | {vendor:.1f} | {ours:.1f} | {vendor / ours:.2f}x | {more} |", flush=True)

    def compared(self, title: str, name: str, files: Round) -> tuple[float, float]:
        vendor = self.cold(["nvjitlink", *self.output(f"{name}.vendor")], files)
        ours = self.cold(["jitweld", *self.output(f"{name}.ours")], files)
        theirs, mine = (self.scratch / f"{name}.{who}" for who in ("vendor", "ours"))
        code, our_code, used, our_use = machine_code(theirs), machine_code(mine), resources(theirs), resources(mine)
        same = sum(our_code[kernel] == instructions for kernel, instructions in code.items())
        registers = max(our_use[kernel].registers - used[kernel].registers for kernel in code)
        stack = max(our_use[kernel].stack - used[kernel].stack for kernel in code)
        self.row(
            title, vendor, ours, f"same code in {same} of {len(code)}; at most {registers:+} registers, {stack:+} stack"
        )
        return vendor, ours

    def large(self) -> None:
        print("\n### LTO\n\n| | nvJitLink | jitweld | Speed | |\n|---|---|---|---|---|")
        vendor, ours = self.compared("The 16 units, cold", "units", self.units)
        cores = len(os.sched_getaffinity(0))
        for threads in (cores, 4):
            flags = ["--flag", f"-split-compile-extended={threads}", "--flag", f"-Xptxas=--split-compile={cores}"]
            try:
                self.row(
                    f"Against `-split-compile-extended={threads}`", self.cold(["nvjitlink", *flags], self.units), ours
                )
                break
            except subprocess.CalledProcessError as failure:
                print(f"| `-split-compile-extended={threads}` ended with status {failure.returncode} | | | | |")
        self.compared("32 kernels that share variables, cold", "shared", [self.built / "shared_state.ltoir"])
        edits = sorted(self.built.glob("edits/*.ltoir"))
        rounds = [self.units] + [[edit if unit.name == edit.name else unit for unit in self.units] for edit in edits]
        times = self.runner.times(["jitweld", *self.cache()], rounds)[1:]
        self.row("One unit edited", vendor, statistics.median(times), f"the slowest of 4 edits: {max(times):.0f} ms")

    def small(self) -> None:
        rounds = []
        for number in range(8):
            operator = self.scratch / f"operator{number}.cu"
            body = "a < b" if number == 7 else f"a < b + {number + 1}"
            operator.write_text(f'extern "C" __device__ bool precedes(float a, float b) {{ return {body}; }}')
            rounds.append([self.built / "sort.ltoir", operator])
        vendor, quick = ["nvjitlink", *self.output("sort.vendor")], ["jitweld", "--quick", *self.output("sort.ours")]
        self.warm("A new operator in a prebuilt sort, quick", vendor, quick, rounds)
        rounds = [[kernel, self.built / "small/library.ltoir"] for kernel in sorted(self.built.glob("small/kernel*"))]
        self.warm("One small kernel with a small library", ["nvjitlink"], ["jitweld"], rounds)

    def memory(self) -> None:
        for jobs in ("2", "4", "16"):
            print(
                f"\nThe 16 units with {jobs} jobs: {self.runner.peak_mib(['jitweld', '--jobs', jobs], self.units)} MiB"
            )

    def kernel_times(self) -> None:
        """Of what large() and small() have made. It needs a GPU."""
        times = importlib.import_module("launch_times")
        times.print_heading()
        times.print_row(
            "Shared state, LTO in groups",
            times.shared_state_ratios(self.scratch / "shared.ours", self.scratch / "shared.vendor"),
        )
        sort = times.Launch("sort_tiles", times.COUNT // 2048, 256, 0, ())
        times.print_row(
            "The quick sort", [times.time_ratio(self.scratch / "sort.ours", self.scratch / "sort.vendor", sort)]
        )
