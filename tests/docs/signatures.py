"""Checks that each declaration in docs/reference.md stands in the headers, in the class that the page shows it in."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path


def normalised(code: str) -> str:
    code = re.sub(r"//.*|\[\[nodiscard\]\]|\binline\b", "", code)
    return " ".join(re.findall(r"\w+|\S", code)).replace(", }", "}")


def body_of(name: str, code: str) -> str:
    """The first definition of this class; empty if there is none."""
    head = re.search(rf"(?<!enum )\b(class|struct) {name} (final )?(: [^;{{]*)?\{{", code)
    depth = 0
    for brace in re.finditer(r"[{}]", code[head.start() :]) if head else ():
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return code[head.start() : head.start() + brace.end()]
    return ""


def faults(lines: list[str], headers: str) -> Iterator[str]:
    scopes = [headers]
    for line in filter(None, map(normalised, lines)):
        if opened := re.search(r"(?:class|struct) (\w+) \{$", line):
            scopes.append(body_of(opened[1], scopes[-1]))
        elif line == "} ;":
            scopes.pop()
        elif not re.search(
            rf"(?:[;{{}}>]|(?<!: ):) {re.escape(line.removesuffix(' ;'))} (?:[;{{]|: (?!:))", scopes[-1]
        ):
            yield line


def main() -> int:
    # The folder "standard" holds headers for the device, as text.
    paths = sorted(path for path in Path("include").rglob("*.hpp") if path.parent.name != "standard")
    texts = (path.read_text().replace("JITWELD_BEGIN", ";") for path in paths)
    headers = normalised("\n".join(texts))
    # This parameter only delays compiling, and takes no other argument, so the reference leaves it out.
    headers = re.sub(r"template < class Code = linkable_code > (result < )?Code", r"\1linkable_code", headers)
    blocks = re.findall(r"```cpp declarations\n(.*?)```", Path("docs/reference.md").read_text(), re.DOTALL)
    lines = "".join(blocks).splitlines()
    wrong = [
        "class linked_image {",
        "bytes code() const;",
        "bool enabled() const;",
        "};",
        "bytes serialize(const linked_image& image);",
    ]
    assert len(lines) > 100 and len(list(faults(wrong, headers))) == 3, "the check itself is broken"
    found = list(faults(lines, headers))
    print("".join(f"not in the headers: {line}\n" for line in found), end="")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
