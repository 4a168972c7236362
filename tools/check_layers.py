"""Checks what each layer includes, that costly and platform headers stay out, and that examples use the public API."""

import re
import sys
from pathlib import Path

LAYERS: dict[str, list[str]] = {
    "core": [],
    "os": ["core"],
    "plan": ["core"],
    "code": ["os", "plan"],
    "inspect": ["code"],
    "vendor": ["os", "plan"],
    "cache": ["os"],
    "link": ["inspect", "plan", "vendor", "cache"],
    "probe": ["plan", "vendor"],
    "backend": ["link"],
    "load": ["code", "vendor"],
}
OPT_IN = {"or_throw.hpp", "backend/ptxcompiler.hpp", "vendor/ptxcompiler_api.hpp", "vendor/static_nvjitlink.hpp"}
COSTLY = {"filesystem", "regex", "iostream", "istream", "ostream", "sstream", "fstream", "windows.h"}
PUBLIC = {"jitweld.hpp", "any_linker.hpp", "fwd.hpp"} | OPT_IN - {"vendor/ptxcompiler_api.hpp"}


def reach(layer: str) -> set[str]:
    return {layer}.union(*map(reach, LAYERS[layer]))


def faults_in(name: str, text: str) -> list[str]:
    layer = name.split("/")[0]
    faults = []
    for other in re.findall(r'#include "jitweld/(.*)"', text):
        if "/" in name and other.split("/")[0] not in reach(layer):
            faults.append(f"{name} includes {other}, which is outside what {layer}/ may use")
        if other in OPT_IN and name not in OPT_IN:
            faults.append(f"{name} includes the opt-in header {other}")
    for other in re.findall(r"#include <(.*)>", text):
        if other in COSTLY or (other.endswith(".h") and layer != "os" and name not in OPT_IN):
            faults.append(f"{name} includes <{other}>")
    return faults


def private_uses(example: Path) -> list[str]:
    text = example.read_text()
    uses = [header for header in re.findall(r'#include [<"]jitweld/(.*)[>"]', text) if header not in PUBLIC]
    return [f"{example} uses {use}, which is not public" for use in uses + re.findall(r"\bdetail::\w+", text)]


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
