"""The benchmark's inputs, derived from what make_workload.sh built."""

import re
import subprocess
from pathlib import Path

KERNEL = re.compile(r"^\.\w+ \.entry (\w+)\(.*?(?=^\.\w+ \.entry |\Z)", re.MULTILINE | re.DOTALL)


class Workload:
    def __init__(self, built: Path, scratch: Path) -> None:
        self.built, self.scratch = built, scratch
        self.single = [built / "single.ptx"]
        self.units = sorted(built.glob("units/*.ptx"))
        self.text = self.single[0].read_text()

    def write(self, name: str, text: str) -> list[Path]:
        (self.scratch / name).write_text(text)
        return [self.scratch / name]

    def tiny(self, number: int) -> list[Path]:
        body = f".reg .b64 %p; ld.param.u64 %p, [out]; st.u32 [%p], {number}; ret;"
        return self.write(
            f"tiny{number}.ptx",
            f".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry k(.param .u64 out) {{ {body} }}\n",
        )

    def kernels_by_cost(self, ptxas: Path) -> list[str]:
        """Cheapest first, by the compile times that ptxas reports."""
        command = [str(ptxas), "-v", "-c", "-arch=sm_90", str(self.single[0]), "-o", str(self.scratch / "ranked")]
        log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        costs = re.findall(r"entry function '(\w+)'.*?Compile time = ([\d.]+)", log, re.DOTALL)
        return [name for name, _ in sorted(costs, key=lambda cost: float(cost[1]))]

    def alone(self, kernel: str) -> list[Path]:
        return self.write("alone.ptx", KERNEL.sub(lambda found: found[0] if found[1] == kernel else "", self.text))

    def edited(self, kernel: str, number: int) -> list[Path]:
        def edit(found: re.Match[str]) -> str:
            return (
                found[0].replace("\tret;", f"\tnanosleep.u32 {number + 1};\n\tret;") if found[1] == kernel else found[0]
            )

        return self.write(f"edited{number}.ptx", KERNEL.sub(edit, self.text))

    def tenfold(self) -> list[Path]:
        """One module with ten copies of everything, under other names."""
        header, marker, body = self.text.partition(".address_size 64\n")
        return self.write(
            "tenfold.ptx",
            header + marker + "".join(re.sub(r"\b(?=_Z|__nv_static)", f"copy{i}", body) for i in range(10)),
        )
