"""Running a contender, and reading what it made."""

import re
import resource
import statistics
import struct
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Round = Sequence[Path]


@dataclass(frozen=True)
class Timing:
    """Milliseconds, one for each repeat."""

    samples: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    def __str__(self) -> str:
        digits = 0 if self.median >= 100 else 1 if self.median >= 2 else 2
        return f"{self.median:.{digits}f} ({min(self.samples):.{digits}f} to {max(self.samples):.{digits}f})"


@dataclass(frozen=True)
class Runner:
    contender: Path

    def command(self, who: Sequence[str], rounds: Sequence[Round]) -> list[str]:
        start = (
            [sys.executable, str(Path(__file__).with_name("cuda_core.py"))]
            if who[0] == "cuda.core"
            else [str(self.contender)]
        )
        return [*start, *who, *(word for files in rounds for word in ("--round", *map(str, files)))]

    def times(self, who: Sequence[str], rounds: Sequence[Round], cores: str = "") -> list[float]:
        pin = ["taskset", "-c", cores] if cores else []
        done = subprocess.run(pin + self.command(who, rounds), stdout=subprocess.PIPE, text=True, check=True)
        return [float(line) for line in done.stdout.split()]

    def peak_mib(self, who: Sequence[str], files: Round) -> int:
        """The proportional memory of the process and its children together, sampled in a run of its own."""
        peak = 0
        with subprocess.Popen(self.command(who, [files]), stdout=subprocess.DEVNULL) as child:
            while child.poll() is None:
                peak = max(peak, tree_kib(child.pid))
                time.sleep(0.01)
        return peak // 1024


def cpu_seconds() -> float:
    """Of the child processes that have ended."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def tree_kib(root: int) -> int:
    total = 0
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if root in (int(folder.name), int((folder / "stat").read_text().rpartition(")")[2].split()[1])):
                total += sum(map(int, re.findall(r"^Pss: +(\d+)", (folder / "smaps_rollup").read_text(), re.MULTILINE)))
        except (OSError, IndexError):
            continue  # it ended meanwhile
    return total


def sections(cubin: Path) -> list[tuple[bytes, bytes]]:
    data = cubin.read_bytes()
    (table,) = struct.unpack_from("<Q", data, 40)
    count, names = struct.unpack_from("<HH", data, 60)
    rows = [struct.unpack_from("<I20xQQ", data, table + 64 * i) for i in range(count)]
    strings = data[rows[names][1] :]
    return [(strings[name : strings.index(0, name)], data[at : at + size]) for name, at, size in rows]


def machine_code(cubin: Path) -> dict[bytes, bytes]:
    """Each function's instructions, by the name of its section."""
    return {name: code for name, code in sections(cubin) if name.startswith(b".text.")}


@dataclass
class Resources:
    registers: int = 0
    stack: int = 0


def resources(cubin: Path) -> dict[bytes, Resources]:
    """Of each function, by the name of its section."""
    register_count, least_stack = 0x2F, 0x12
    listed = sections(cubin)
    info, symbols = dict(listed)[b".nv.info"], dict(listed)[b".symtab"]
    found: dict[bytes, Resources] = {}
    at = 0
    while at < len(info):
        form, attribute, size = struct.unpack_from("<BBH", info, at)
        if attribute in (register_count, least_stack):
            symbol, value = struct.unpack_from("<II", info, at + 4)
            used = found.setdefault(listed[struct.unpack_from("<H", symbols, 24 * symbol + 6)[0]][0], Resources())
            if attribute == register_count:
                used.registers = value
            else:
                used.stack = value
        at += 4 + (size if form == 4 else 0)
    return found
