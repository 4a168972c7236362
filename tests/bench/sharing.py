"""Times processes that share their compiles: python3 sharing.py JITWELD WORKLOAD [--cutlass DIR] [--redis PROGRAM].

WORKLOAD is the folder of make_workload.sh, and DIR the include folder of CUTLASS. It needs no GPU.
"""

import argparse
import contextlib
import json
import os
import shutil
import socket
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from measure import cpu_seconds

RANKS = 8
MACHINES = 32
ROUND_TRIP_SECONDS = 0.005
SCAN_SOURCE = """#include <cub/block/block_scan.cuh>
extern "C" __global__ void scan{n}(int* p) {{
  using scan = cub::BlockScan<int, {threads}>;
  __shared__ scan::TempStorage storage;
  scan(storage).InclusiveSum(p[threadIdx.x], p[threadIdx.x]);
}}
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    compiles: int


@dataclass(frozen=True)
class Links:
    jitweld: Path
    scratch: Path

    def new_cache(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def at_once(self, caches: list[Path], arguments: list[str], url: str = "") -> Cost:
        """One process for each cache. All must give the same bytes."""
        outputs = [self.scratch / f"rank{rank}" for rank in range(len(caches))]
        before, start = cpu_seconds(), time.perf_counter()
        ranks = [
            subprocess.Popen(
                [
                    self.jitweld,
                    "link",
                    "--arch=sm_90",
                    "--cache",
                    cache,
                    "-o",
                    output,
                    f"--trace={output}.json",
                    *arguments,
                ],
                env=os.environ | {"JITWELD_CACHE_URL": url},
                stderr=subprocess.DEVNULL,
            )
            for cache, output in zip(caches, outputs, strict=True)
        ]
        statuses = [rank.wait() for rank in ranks]
        seconds, after = time.perf_counter() - start, cpu_seconds()
        if any(statuses) or len({output.read_bytes() for output in outputs}) != 1:
            raise RuntimeError(f"the links of {arguments} failed or differ")
        steps = [step for output in outputs for step in json.loads(Path(f"{output}.json").read_text())["traceEvents"]]
        compiles = sum(step["name"] in ("compile_piece", "compile_source") for step in steps)
        return Cost(seconds, after - before, compiles)


def report_ranks(links: Links, title: str, files: list[str], repeats: int) -> None:
    runs = [[links.at_once([links.new_cache()] * count, files) for count in (1, RANKS)] for _ in range(repeats)]
    one, many = (
        Cost(
            statistics.median(cost.seconds for cost in costs),
            statistics.median(cost.cpu_seconds for cost in costs),
            max(cost.compiles for cost in costs),
        )
        for costs in zip(*runs, strict=True)
    )
    print(
        f"{title}, {RANKS} processes beside one: time {many.seconds:.2f} s to {one.seconds:.2f} "
        f"({many.seconds / one.seconds:.2f}x), CPU {many.cpu_seconds:.1f} s to {one.cpu_seconds:.1f} "
        f"({many.cpu_seconds / one.cpu_seconds:.2f}x), compiles {many.compiles} to {one.compiles}",
        flush=True,
    )


def report_moved_headers(links: Links, cutlass: Path) -> None:
    gemm = [str(Path(__file__).with_name("cutlass_gemm.cu")), "--default-device"]
    gemm.append("--name-expression=cutlass::Kernel<gemm<128,128,3>>")
    folder, cache = Path(shutil.copytree(cutlass, links.scratch / "cutlass")), links.new_cache()
    cold = links.at_once([cache], [*gemm, f"-I{folder}"])
    moved = folder.rename(links.scratch / "moved")
    again = [links.at_once([cache], [*gemm, f"-I{moved}"]) for _ in range(5)]
    print(
        f"A CUTLASS GEMM: {1000 * cold.seconds:.0f} ms cold; in a new process with its headers moved, "
        f"{1000 * statistics.median(cost.seconds for cost in again):.0f} ms and "
        f"{sum(cost.compiles for cost in again)} compiles",
        flush=True,
    )


@contextlib.contextmanager
def redis_on_loopback(program: Path, folder: Path) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port: int = probe.getsockname()[1]
    command = [str(program), "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--requirepass", "word"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            next(line for line in server.stdout or [] if "Ready to accept" in line)
            yield port
        finally:
            server.terminate()


class DistantServer:
    """Forwards to a port on loopback, and holds each answer back. It counts the answers, over all connections."""

    def __init__(self, port: int) -> None:
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.round_trips = 0
        threading.Thread(target=self.serve, args=(port,), daemon=True).start()

    def serve(self, port: int) -> None:
        while True:
            client, server, asked = (
                self.listener.accept()[0],
                socket.create_connection(("127.0.0.1", port)),
                threading.Event(),
            )
            threading.Thread(target=self.pass_requests, args=(client, server, asked), daemon=True).start()
            threading.Thread(target=self.pass_answers, args=(server, client, asked), daemon=True).start()

    @staticmethod
    def pass_requests(client: socket.socket, server: socket.socket, asked: threading.Event) -> None:
        while data := client.recv(1 << 20):
            asked.set()
            server.sendall(data)

    def pass_answers(self, server: socket.socket, client: socket.socket, asked: threading.Event) -> None:
        while data := server.recv(1 << 20):
            if asked.is_set():
                asked.clear()
                self.round_trips += 1
                time.sleep(ROUND_TRIP_SECONDS)
            client.sendall(data)


def report_fleet(links: Links, program: Path, work: dict[str, list[str]]) -> None:
    with redis_on_loopback(program, links.scratch) as port:
        distant = DistantServer(port)
        for title, files in work.items():
            parts = links.at_once([links.new_cache()], files).compiles
            caches = [links.new_cache() for _ in range(MACHINES)]
            fleet = links.at_once(caches, files, f"redis://:word@127.0.0.1:{port}/1")
            distant.round_trips = 0
            warm = links.at_once(
                [links.new_cache()], files, f"redis://:word@127.0.0.1:{distant.listener.getsockname()[1]}/1"
            )
            print(
                f"{title}, {MACHINES} processes and one Redis: {fleet.compiles} compiles of {parts} parts; warm from "
                f"{1000 * ROUND_TRIP_SECONDS:.0f} ms away: {distant.round_trips} round trips with the login, "
                f"{warm.compiles} compiles, {1000 * warm.seconds:.0f} ms",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jitweld", type=Path)
    parser.add_argument("workload", type=Path)
    parser.add_argument("--cutlass", type=Path)
    parser.add_argument("--redis", type=Path, help="redis-server or valkey-server")
    parser.add_argument("--repeats", type=int, default=3, help="of the processes that share a folder")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        links = Links(given.jitweld, Path(scratch))
        sources = [links.scratch / f"scan{n}.cu" for n in range(16)]
        for n, source in enumerate(sources):
            source.write_text(SCAN_SOURCE.format(n=n, threads=32 * (n + 1)))
        work = {
            "The CUB module": [str(given.workload / "single.ptx")],
            "The 16 CUB units": sorted(map(str, given.workload.glob("units/*.ptx"))),
            "16 sources": list(map(str, sources)),
        }
        for title, files in work.items() if given.repeats else []:
            report_ranks(links, title, files, given.repeats)
        if given.cutlass:
            report_moved_headers(links, given.cutlass)
        if given.redis:
            report_fleet(links, given.redis, work)


if __name__ == "__main__":
    main()
