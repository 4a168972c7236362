"""Checks that each folder of the library includes only earlier ones, and that the examples use only the public API."""

import re
import sys
from pathlib import Path, PurePosixPath

# A folder is a layer. Its files may include those of their own folder, and of the folders before it.
LAYERS = """
    detail/base api/core detail/os detail/releases api
    detail/options detail/work detail/store detail/redis
    detail/code/symbols detail/code/formats detail/code/ptx detail/code/inputs
    detail/code/checks detail/code/cut detail/code/merge detail/code/lto
    detail/cuda/bindings detail/cuda/logs detail/cuda/search detail/cuda/calls detail/cuda/workers detail/cuda/links
    detail/source/standard detail/source
    detail/passes detail/passes/source detail/passes/lto detail/passes/staged detail/engine
    utility policy probe backend code linker run conformance vendor store .
""".split()
PLATFORMS = ("posix", "windows")  # the two halves of detail/os

# These need exceptions or another library, so no other header includes them.
OPT_IN = {
    "or_throw.hpp",
    "backend/ptxcompiler.hpp",
    "vendor/static_nvjitlink.hpp",
    "detail/cuda/bindings/ptxcompiler_api.hpp",
    "store/redis.hpp",
    "detail/redis/client.hpp",
    "detail/redis/connection.hpp",
}
# These define macros that clash with LLVM's names, or with anyone's.
NEVER = {"elf.h", "link.h", "sys/auxv.h", "windows.h"}


def layer_of(header: str) -> str:
    folder = PurePosixPath(header).parent
    return str(folder.parent if folder.name in PLATFORMS else folder)


def faults_in(name: str, text: str) -> list[str]:
    layer = layer_of(name)
    if layer not in LAYERS:
        return [f"{name} is in no layer. Add its folder to the list in tools/check_layers.py"]
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    faults = []
    for other in re.findall(r'#include "jitweld/(.*)"', text):
        if layer_of(other) not in allowed:
            faults.append(f"{name} includes {other}, which is of a later layer")
        if other in OPT_IN and name not in OPT_IN:
            faults.append(f"{name} includes the opt-in header {other}")
    for other in re.findall(r"^#include <(.*)>", text.partition("JITWELD_BEGIN")[0], re.MULTILINE):
        if other in NEVER or (other.endswith(".h") and layer != "detail/os" and name not in OPT_IN):
            faults.append(f"{name} includes <{other}>")
    return faults


def private_uses(example: Path) -> list[str]:
    text = example.read_text()
    headers = re.findall(r'#include [<"]jitweld/((?:api|detail|linker|policy|run|utility)/.*)[>"]', text)
    return [f"{example} uses {use}, which is not public" for use in headers + re.findall(r"\bdetail::\w+", text)]


def main() -> int:
    checkout = Path(__file__).resolve().parents[1]
    root = checkout / "include/jitweld"
    faults = [
        fault
        for path in root.rglob("*.hpp")
        for fault in faults_in(path.relative_to(root).as_posix(), path.read_text())
    ]
    faults += [fault for path in (checkout / "examples").rglob("*pp") for fault in private_uses(path)]
    print("".join(f"{fault}\n" for fault in faults), end="")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
