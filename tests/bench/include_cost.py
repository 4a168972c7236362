"""How long g++ takes over a file that uses jitweld, beside one with a few standard headers. It needs only g++."""

import argparse
import os
import subprocess
import time
from pathlib import Path

from measure import Timing

ROOT = Path(__file__).resolve().parents[2]
STANDARD = ["functional", "memory", "optional", "string", "variant", "vector"]


def compiler(source: str, *flags: str) -> str:
    command = ["g++", "-std=c++17", "-O2", f"-I{ROOT / 'include'}", *flags, "-x", "c++", "-"]
    return subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True).stdout


def report(repeats: int) -> None:
    sources = {
        "six standard headers": "".join(f"#include <{name}>\n" for name in STANDARD),
        "examples/hello_compiled.cpp": (ROOT / "examples/hello_compiled.cpp").read_text(),
        "jitweld.hpp alone": "#include <jitweld/jitweld.hpp>\n",
        "src/jitweld.cpp, the engine": (ROOT / "src/jitweld.cpp").read_text(),
    }
    rows = {name: Timing([]) for name in sources}
    for _ in range(repeats):
        for name, source in sources.items():
            start = time.perf_counter()
            compiler(source, "-c", "-o", os.devnull)
            rows[name].samples.append(1000 * (time.perf_counter() - start))
    reference = next(iter(rows.values())).median
    version = compiler("", "-dumpversion").strip()
    print(f"\n### Compiling with g++ {version} at -O2\n\n| | ms, median (range) | Cost |\n|---|---|---|")
    for name, timing in rows.items():
        print(f"| {name} | {timing} | {timing.median / reference:.2f}x |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    report(parser.parse_args().repeats)
