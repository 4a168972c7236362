"""Links of CUDA source, beside plain NVRTC."""

import statistics
import subprocess
import tempfile
from pathlib import Path

from measure import machine_code


def report(program: Path, scratch: Path, repeats: int) -> None:
    def times(who: str, work: str, cache: str = "") -> list[float]:
        done = subprocess.run([program, who, work, cache, scratch / who], stdout=subprocess.PIPE, check=True)
        return [float(line) for line in done.stdout.split()]

    def first(who: str, work: str, cache: str = "") -> float:
        return statistics.median(times(who, work, cache)[0] for _ in range(repeats))

    def row(title: str, plain: float, ours: float, compares: bool = False) -> None:
        same = ""
        if compares:
            reference, code = machine_code(scratch / "nvrtc"), machine_code(scratch / "jitweld")
            same = f"{sum(code.get(name) == text for name, text in reference.items())} of {len(reference)}"
        print(f"| {title} | {plain:.0f} | {ours:.2f} | {plain / ours:.2f}x | {same} |", flush=True)

    print("\n### CUDA source\n\n| | NVRTC | jitweld | Speed | Same machine code |\n|---|---|---|---|---|")
    row("16 sources with CUB, cold", times("nvrtc", "many")[0], first("jitweld", "many"), True)
    plain, ours = (statistics.median(times(who, "series")[2:]) for who in ("nvrtc", "jitweld"))
    row("A new source after the same includes", plain, ours, True)
    one = first("nvrtc", "one")
    row("One source, cold", one, first("jitweld", "one"), True)
    caches = [tempfile.mkdtemp(dir=scratch) for _ in range(repeats)]
    row("One source, into an empty cache", one, statistics.median(times("jitweld", "one", new)[0] for new in caches))
    row("Repeat link in one process", plain, statistics.median(times("jitweld", "same", caches[0])))
    row("Repeat link in a new process", one, first("jitweld", "one", caches[0]))
    row("200 small queries; jitweld from 8 threads", times("nvrtc", "1")[0], first("jitweld", "8"))
    slowest = max(times("jitweld", "cancel")[0] for _ in range(repeats))
    print(f"\nA cancelled compile returned within {slowest:.0f} ms.")
