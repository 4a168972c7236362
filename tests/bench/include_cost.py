"""The CPU time and the code size of files that use jitweld, beside one with a few standard headers."""

import argparse
import subprocess
import tempfile
from pathlib import Path

from measure import Timing, cpu_seconds

ROOT = Path(__file__).resolve().parents[2]
STANDARD = ["functional", "memory", "optional", "string", "variant", "vector"]


def compiler(source: str, *flags: str) -> str:
    command = ["g++", "-std=c++17", "-O2", f"-I{ROOT / 'include'}", *flags, "-x", "c++", "-"]
    return subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True).stdout


def report(repeats: int) -> None:
    sources = {
        "six standard headers": "".join(f"#include <{name}>\n" for name in STANDARD),
        "examples/hello_compiled.cpp": (ROOT / "examples/hello_compiled.cpp").read_text(),
        "compiled.hpp with run.hpp": "#include <jitweld/compiled.hpp>\n#include <jitweld/run.hpp>\n",
        "a fixed linker for PTX and cubins": (ROOT / "tests/composition/smallest.cpp").read_text(),
        "examples/hello.cpp, the default linker": (ROOT / "examples/hello.cpp").read_text(),
        "jitweld.hpp alone": "#include <jitweld/jitweld.hpp>\n",
        "src/jitweld.cpp, the engine": (ROOT / "src/jitweld.cpp").read_text(),
    }
    rows = {name: Timing([]) for name in sources}
    code_bytes: dict[str, int] = {}
    with tempfile.NamedTemporaryFile(suffix=".o") as output:
        for _ in range(repeats):
            for name, source in sources.items():
                start = cpu_seconds()
                compiler(source, "-c", "-o", output.name)
                rows[name].samples.append(1000 * (cpu_seconds() - start))
                code_bytes[name] = int(
                    subprocess.check_output(["size", output.name], text=True).splitlines()[1].split()[0]
                )
    reference = next(iter(rows.values())).median
    version = compiler("", "-dumpversion").strip()
    print(
        f"\n### Compiling with g++ {version} at -O2\n\n| | ms, median (range) | Cost | KiB of code |\n|---|---|---|---|"
    )
    for name, timing in rows.items():
        print(f"| {name} | {timing} | {timing.median / reference:.2f}x | {code_bytes[name] >> 10} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    report(parser.parse_args().repeats)
