"""Checks what each layer of the library includes, and that the examples use only the public API."""

import re
import sys
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple


class Layer(NamedTuple):
    name: str
    files: str  # patterns; a file belongs to the first layer that matches it
    uses: str  # the layers just below it


LAYERS = [
    Layer("scheduling", "detail/support/scheduler.hpp detail/support/background.hpp", "values record"),
    Layer("record", "detail/support/link_record.hpp", "basics"),
    Layer(
        "basics",
        "detail/support/* api/arch.hpp api/bytes.hpp api/cache_*.hpp api/codegen.hpp api/environment.hpp "
        "api/error.hpp api/event.hpp api/kind.hpp api/limits.hpp api/link_plan.hpp api/options.hpp api/result.hpp "
        "api/source_options.hpp api/symbol.hpp api/version.hpp",
        "",
    ),
    Layer("os", "detail/os/*", "basics"),
    Layer("tables", "detail/toolkit/releases.hpp detail/toolkit/tables.hpp detail/toolkit/known_faults.hpp", "basics"),
    Layer(
        "queries",
        "api/best_target.hpp api/devices.hpp api/inspect.hpp api/link_flags.hpp api/pack_fatbin.hpp "
        "api/read_code.hpp api/serialize.hpp api/survey.hpp detail/option_table.hpp",
        "toolkit",
    ),
    Layer("values", "api/*", "os"),
    Layer("store", "detail/store/*", "values record"),
    Layer("readers", "detail/formats/* detail/cubin/* detail/ptx/* detail/symbols/* detail/lto/*", "values tables record job"),
    Layer("job", "policy/job.hpp", "values"),
    Layer("planner", "policy/planner.hpp policy/refusal.hpp policy/contracts.hpp", "job tables driver"),
    Layer("driver", "detail/toolkit/driver_api.hpp detail/toolkit/c_api.hpp", "os"),
    Layer("toolkit", "detail/toolkit/*", "readers planner scheduling store"),
    Layer("erased", "any_linker.hpp", "values"),
    Layer("run", "run/*", "queries erased"),
    Layer("top", "detail/conformance_checks.hpp policy/linker.hpp", "backends linker run"),
    Layer("engine", "detail/* policy/erased.hpp", "queries"),
    Layer("backends", "policy/backends/* policy/probes/* backend/* vendor/*", "engine"),
    Layer("linker", "policy/*", "engine"),
    Layer("headers", "*", "top"),
]
OPT_IN = {
    "or_throw.hpp",
    "backend/ptxcompiler.hpp",
    "vendor/static_nvjitlink.hpp",
    "detail/toolkit/ptxcompiler_api.hpp",
}
# These define macros that clash with LLVM's names, or with anyone's.
NEVER = {"elf.h", "link.h", "sys/auxv.h", "windows.h"}


def layer_of(header: str) -> Layer:
    return next(layer for layer in LAYERS if any(fnmatch(header, pattern) for pattern in layer.files.split()))


def reach(layer: Layer) -> set[str]:
    return {layer.name}.union(*(reach(other) for other in LAYERS if other.name in layer.uses.split()))


def faults_in(name: str, text: str) -> list[str]:
    layer = layer_of(name)
    faults = []
    for other in re.findall(r'#include "jitweld/(.*)"', text):
        if layer_of(other).name not in reach(layer):
            faults.append(f"{name} includes {other}, which is outside what the layer '{layer.name}' may use")
        if other in OPT_IN and name not in OPT_IN:
            faults.append(f"{name} includes the opt-in header {other}")
    for other in re.findall(r"^#include <(.*)>", text.partition("JITWELD_BEGIN")[0], re.MULTILINE):
        if other in NEVER or (other.endswith(".h") and layer.name != "os" and name not in OPT_IN):
            faults.append(f"{name} includes <{other}>")
    return faults


def private_uses(example: Path) -> list[str]:
    text = example.read_text()
    headers = re.findall(r'#include [<"]jitweld/((?:api|detail|policy|run)/.*)[>"]', text)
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
