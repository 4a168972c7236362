"""Times cuda.core's Linker, taking and printing what contender.cpp does."""

import os
import sys
import time
from pathlib import Path


def main(words: list[str]) -> None:
    cache = words[words.index("--cache") + 1] if "--cache" in words else ""
    os.environ.update({"CUDA_CACHE_PATH": cache, "CUDA_CACHE_DISABLE": "0" if cache else "1"})
    from cuda.core import Device, Linker, LinkerOptions, ObjectCode  # the driver reads the variables when it starts

    Device().set_current()
    rounds: list[list[bytes]] = []
    for word in words[words.index("--round") :]:
        if word == "--round":
            rounds.append([])
        else:
            rounds[-1].append(Path(word).read_bytes())
    for inputs in rounds:
        start = time.perf_counter()
        Linker(*map(ObjectCode.from_ptx, inputs), options=LinkerOptions(arch="sm_90")).link("cubin")
        print(1000 * (time.perf_counter() - start))


if __name__ == "__main__":
    main(sys.argv[1:])
