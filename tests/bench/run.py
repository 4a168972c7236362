"""The benchmark: jitweld beside nvJitLink, cuLink and cuda.core, in one run. It prints Markdown tables."""

import argparse
import functools
import importlib.util
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import include_cost
import source_links
from lto_links import LtoLinks
from measure import Round, Runner, Timing, machine_code
from real_links import RealLinks
from workload import Workload

Who = Sequence[str]


class Bench:
    def __init__(self, runner: Runner, work: Workload, repeats: int) -> None:
        self.runner, self.work, self.repeats = runner, work, repeats
        self.warm_up = work.tiny(0)
        self.has_gpu = Path("/dev/nvidiactl").exists()
        self.vendors: dict[str, Who] = {"nvJitLink": ["nvjitlink"]}
        if self.has_gpu:
            self.vendors["cuLink"] = ["culink"]
        if self.has_gpu and importlib.util.find_spec("cuda") and importlib.util.find_spec("cuda.core"):
            self.vendors["cuda.core"] = ["cuda.core"]
        self.ptxas = Path(os.environ["JITWELD_TOOLKIT"], "bin/ptxas")

    @functools.cached_property
    def ranked(self) -> list[str]:
        return self.work.kernels_by_cost(self.ptxas)

    @property
    def median_kernel(self) -> str:
        return self.ranked[len(self.ranked) // 2]

    def cache(self) -> list[str]:
        return ["--cache", tempfile.mkdtemp(dir=self.work.scratch)]

    def table(self, title: str, rows: dict[str, Timing], more: dict[str, str] | None = None, columns: str = "") -> None:
        """The first row is the reference."""
        reference = next(iter(rows.values())).median
        print(f"\n### {title}\n\n| | ms, median (range) | Speed |{columns}\n" + "|---" * (3 + columns.count("|")) + "|")
        for name, timing in rows.items():
            print(f"| {name} | {timing} | {reference / timing.median:.2f}x |{(more or {}).get(name, '')}", flush=True)

    def cold(self, title: str, files: Round, contenders: dict[str, Who], cores: str = "") -> None:
        """Caches off, libraries open. The contenders take turns, so that drift reaches all alike."""
        rows = {name: Timing([]) for name in contenders}
        outputs = {name: self.work.scratch / f"output{i}" for i, name in enumerate(contenders)}
        for output in outputs.values():
            output.unlink(missing_ok=True)
        for _ in range(self.repeats):
            for name, who in contenders.items():
                rounds = [self.warm_up, files]
                try:
                    rows[name].samples.append(
                        self.runner.times([*who, "--output", str(outputs[name])], rounds, cores)[-1]
                    )
                except subprocess.CalledProcessError as failure:
                    print(f"\n{name} ended with status {failure.returncode}")
        rows = {name: timing for name, timing in rows.items() if timing.samples}
        reference = machine_code(next(iter(outputs.values())))
        more = {}
        for name, who in contenders.items():
            code = machine_code(outputs[name]) if outputs[name].exists() else None
            same = (
                ""
                if code is None
                else f"{sum(code.get(key) == text for key, text in reference.items())} of {len(reference)}"
            )
            wanted = not cores and who[0] in ("nvjitlink", "jitweld", "ptxcompiler")
            more[name] = f" {same} | {self.runner.peak_mib(who, files) if wanted else ''} |"
        self.table(title, rows, more, " Same machine code | Peak MiB |")

    def cold_links(self) -> None:
        best = ["nvjitlink", "--flag", f"-Xptxas=--split-compile={len(os.sched_getaffinity(0))}"]
        contenders = {
            **self.vendors,
            "nvJitLink, best flags": best,
            "jitweld": ["jitweld"],
            "jitweld, nvPTXCompiler": ["ptxcompiler"],
        }
        relocatable = {"jitweld, relocatable": ["jitweld", "--relocatable"]}
        self.cold("Cold: one module", self.work.single, contenders | relocatable)
        self.cold("Cold: 16 units", self.work.units, contenders)

    def real_modules(self) -> None:
        RealLinks(self.runner, self.ptxas, self.warm_up, self.work.scratch, self.repeats).report(
            self.work.built / "real"
        )

    def kernel_times(self) -> None:
        # It imports packages that need a GPU.
        importlib.import_module("kernel_times").report(self.runner, self.ptxas, self.work.built, self.work.scratch)

    def xla(self) -> None:
        importlib.import_module("kernel_times").report_xla(self.runner, self.ptxas, self.work.scratch)

    def sources(self) -> None:
        source_links.report(self.runner.contender.with_name("sources"), self.work.scratch, self.repeats)

    def limit(self) -> None:
        """How near a cold link comes to its slowest kernel, with what ptxas says of its own time meanwhile."""
        log = self.work.scratch / "log"
        runs: dict[str, tuple[Who, Round]] = {
            "nvJitLink, the slowest kernel alone": (["nvjitlink"], self.work.alone(self.ranked[-1])),
            "jitweld, one module": (["jitweld"], self.work.single),
            "jitweld, filling the cache": (["jitweld", "--cache", ""], self.work.single),
            "jitweld, 8 jobs": (["jitweld", "--jobs", "8"], self.work.single),
            "jitweld, 1 job": (["jitweld", "--jobs", "1"], self.work.single),
        }
        rows = {name: Timing([]) for name in runs}
        inside = {name: (Timing([]), Timing([])) for name in runs if name.startswith("jitweld")}
        for _ in range(self.repeats):
            for name, (who, files) in runs.items():
                line = [word or self.cache()[1] for word in who]
                rows[name].samples.append(self.runner.times([*line, "--log", str(log)], [self.warm_up, files])[1])
                if costs := [float(ms) for ms in re.findall(r"Compile time = ([\d.]+)", log.read_text())]:
                    inside[name][0].samples.append(max(costs))
                    inside[name][1].samples.append(sum(costs))
        more = {name: f" {longest} | {total} |" for name, (longest, total) in inside.items()}
        self.table("The limit", rows, more, " Slowest kernel in ptxas | All kernels in ptxas |")

    def two_cores(self) -> None:
        cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
        self.cold(
            "Cold: 16 units on 2 cores", self.work.units, {"nvJitLink": ["nvjitlink"], "jitweld": ["jitweld"]}, cores
        )

    def partial_links(self) -> None:
        rounds = [self.work.single] + [self.work.edited(self.median_kernel, i) for i in range(self.repeats)]
        self.table(
            "A median kernel edited, caches warm",
            {
                name: Timing(self.runner.times([name.lower(), *self.cache()], rounds)[1:])
                for name in ("nvJitLink", "jitweld")
            },
        )
        only = ["--kernel", self.median_kernel]
        rounds = [self.work.single] * (self.repeats + 1)
        self.table(
            "One median kernel wanted, caches off",
            {name: Timing(self.runner.times([name.lower(), *only], rounds)[1:]) for name in ("nvJitLink", "jitweld")},
        )

    def repeated_links(self) -> None:
        same, fresh, started = {}, {}, {}
        for name, who in {**self.vendors, "jitweld": ["jitweld"]}.items():
            cached = [*who, *self.cache()]
            same[name] = Timing(
                self.runner.times(cached, [self.work.units] * (self.repeats + 1 if not self.has_gpu else 21))[1:]
            )
            if name in ("nvJitLink", "jitweld"):
                fresh[name] = Timing([self.runner.times(cached, [self.work.units])[0] for _ in range(self.repeats)])
                if self.has_gpu:
                    started[name] = Timing(
                        [self.runner.times([*cached, "--context"], [self.work.units])[0] for _ in range(self.repeats)]
                    )
        self.table("Repeat link in one process", same)
        self.table("Repeat link in a new process", fresh)
        if started:
            self.table("Repeat link in a new process that already has a context", started)

    def tiny_links(self) -> None:
        rounds = [self.work.tiny(i) for i in range(41)]
        rows = {name: Timing([]) for name in ("nvJitLink", "jitweld", "jitweld, filling the cache")}
        first = {name: Timing([]) for name in rows}
        for _ in range(3 * self.repeats):
            for name, who in zip(rows, (["nvjitlink"], ["jitweld"], ["jitweld", *self.cache()]), strict=True):
                times = self.runner.times(who, rounds)
                first[name].samples.append(times[0])
                rows[name].samples.extend(times[1:])
        self.table("Tiny link, cold", rows)
        self.table("Tiny link, the first of a process", first)

    def scaling(self) -> None:
        sizes = {"once": self.work.single, "ten times": self.work.tenfold()}
        for title, who in (
            ("Ten times the workload", ["jitweld"]),
            ("Ten times the workload, 2 jobs", ["jitweld", "--jobs", "2"]),
            ("The checks alone", ["checks"]),
        ):
            count = 1 if "--jobs" in who else self.repeats
            rows = {
                name: Timing(self.runner.times(who, [self.warm_up] + [files] * count)[1:])
                for name, files in sizes.items()
            }
            peaks = {
                name: f" {self.runner.peak_mib(who, files)} |"
                for name, files in sizes.items()
                if "--jobs" not in who or name == "once"
            }
            self.table(title, rows, peaks, " Peak MiB |")

    @property
    def lto_links(self) -> LtoLinks:
        return LtoLinks(self.runner, self.work.built, self.work.scratch, min(self.repeats, 3))

    def lto(self) -> None:
        self.lto_links.large()

    def lto_small(self) -> None:
        """After lto, whose outputs it also runs."""
        self.lto_links.small()
        if self.has_gpu:
            self.lto_links.kernel_times()

    def lto_memory(self) -> None:
        self.lto_links.memory()

    def hot_path(self) -> None:
        subprocess.run([self.runner.contender.with_name("hot_path")], check=True)

    def host_scaling(self) -> None:
        """The control: how much longer plain ptxas takes when every core runs one."""
        command = [self.ptxas, "-arch=sm_90", self.work.built / "shared_state.ptx", "-o", os.devnull]
        rows = {}
        for count in (1, len(os.sched_getaffinity(0))):
            start = time.perf_counter()
            if any([child.wait() for child in [subprocess.Popen(command) for _ in range(count)]]):
                raise RuntimeError("ptxas has failed")
            rows[f"{count} at once"] = Timing([1000 * (time.perf_counter() - start)])
        self.table("Plain ptxas on one module", rows)

    def include_cost(self) -> None:
        include_cost.report(self.repeats)


def main() -> None:
    parts = [
        "real_modules",
        "kernel_times",
        "xla",
        "sources",
        "cold_links",
        "limit",
        "two_cores",
        "partial_links",
        "repeated_links",
        "tiny_links",
        "scaling",
        "lto",
        "lto_small",
        "lto_memory",
        "hot_path",
        "host_scaling",
        "include_cost",
    ]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contender", type=Path)
    parser.add_argument("workload", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Runner(given.contender), Workload(given.workload, Path(scratch)), given.repeats)
        for part in given.only:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
