"""cuda.core and cuda.bindings, with the drop-in preloaded. It needs no GPU."""

import os
from pathlib import Path

from cuda.bindings import nvjitlink
from cuda.core import Linker, LinkerOptions, ObjectCode

INPUTS = Path(os.environ["JITWELD_TEST_INPUTS"])


def check(name: str, holds: bool) -> None:
    print(f"{'ok' if holds else 'FAILED'}: {name}")
    assert holds


def link(*code: ObjectCode, kind: str = "cubin", **options: object) -> tuple[bytes, str]:
    linker = Linker(*code, options=LinkerOptions(arch="sm_90", **options))
    return bytes(linker.link(kind).code), linker.get_info_log()


def refusal(*code: ObjectCode) -> str:
    try:
        link(*code)
    except Exception as failure:
        return str(failure)
    return ""


ptx = [ObjectCode.from_ptx((INPUTS / f"{name}.ptx").read_bytes(), name=name) for name in ("caller", "callee")]
ltoir = [ObjectCode.from_ltoir((INPUTS / f"{name}.ltoir").read_bytes(), name=name) for name in ("caller", "callee")]

cubin, log = link(*ptx, verbose=True)
check("cuda.core links PTX through jitweld", cubin.startswith(b"\x7fELF") and "jitweld: route:" in log)
check("cuda.core links LTO-IR", "with LTO" in link(*ltoir, link_time_optimization=True, verbose=True)[1])
check(
    "cuda.core gets PTX from LTO", b".entry fill" in link(*ltoir, kind="ptx", link_time_optimization=True, ptx=True)[0]
)
check("cuda.core sees the vendor's error", "Undefined reference" in refusal(ptx[0]))
other = ObjectCode.from_cubin((INPUTS / "callee.cubin").read_bytes(), name="other")
check("cuda.core sees jitweld's checks", "duplicate-symbol" in refusal(*ptx, other))

handle = nvjitlink.create(1, ["-arch=sm_90"])
nvjitlink.add_file(handle, nvjitlink.InputType.ANY, str(INPUTS / "both.a"))
nvjitlink.complete(handle)
output = bytearray(nvjitlink.get_linked_cubin_size(handle))
nvjitlink.get_linked_cubin(handle, output)
check("cuda.bindings links a file", b".text.fill" in output and nvjitlink.get_info_log_size(handle) == 0)
nvjitlink.destroy(handle)
check("cuda.bindings gets the vendor's version", nvjitlink.version()[0] == 13)
check("the links were cached", any(Path(os.environ["JITWELD_CACHE_DIR"]).glob("*/*.jw")))
