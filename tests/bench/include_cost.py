"""How long g++ takes over jitweld.hpp, beside the standard headers that it uses. It needs only g++."""

import argparse
import os
import re
import subprocess
import time
from pathlib import Path

from measure import Timing

ROOT = Path(__file__).resolve().parents[2]
HEADER = "#include <jitweld/jitweld.hpp>\n"


def compiler(source: str, *flags: str) -> str:
    command = ["g++", "-std=c++17", f"-I{ROOT / 'include'}", *flags, "-x", "c++", "-"]
    return subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True).stdout


def standard_headers() -> str:
    ours = re.findall(r'^# 1 "(.*\.hpp)" 1', compiler(HEADER, "-E"), re.MULTILINE)
    lines = {line for name in ours for line in re.findall(r"^#include <.*>\n", Path(name).read_text(), re.MULTILINE)}
    return "".join(sorted(lines))


def report(repeats: int) -> None:
    sources = {
        "the standard headers that it uses": standard_headers(),
        "jitweld.hpp": HEADER,
        "examples/hello.cpp, which makes a linker": (ROOT / "examples/hello.cpp").read_text(),
    }
    rows = {name: Timing([]) for name in sources}
    for _ in range(repeats):
        for name, source in sources.items():
            start = time.perf_counter()
            compiler(source, "-c", "-o", os.devnull)
            rows[name].samples.append(1000 * (time.perf_counter() - start))
    reference = next(iter(rows.values())).median
    version = compiler("", "-dumpversion").strip()
    print(f"\n### Compiling with g++ {version}\n\n| | ms, median (range) | Cost |\n|---|---|---|")
    for name, timing in rows.items():
        print(f"| {name} | {timing} | {timing.median / reference:.2f}x |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=11)
    report(parser.parse_args().repeats)
