"""Checks that each layer includes only those before it, that programs include only the public
headers, and that no two files define a type of the same name."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = [
    "base",
    "kernel",
    "text",
    "column",
    "expr",
    "store",
    "parquet",
    "scan",
    "operator",
    "table",
    "writer",
    "index",
    "query",
    "upkeep",
    "record",
]
PUBLIC_ONLY = ["include", "cli", "python", "examples"]
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]')

TYPE = re.compile(
    r"^(?:typedef )?(?:struct|enum|union) (\w+) \{|^\} (\w+);|^typedef \w+ \{.*\} (\w+);"
    r"|^typedef [^;{(]*\(\*(\w+)\)|^typedef (?!struct|enum|union)[^;{(]*[ *](\w+);",
    re.MULTILINE,
)


def includes(folder: Path) -> Iterator[tuple[Path, int, str]]:
    for path in sorted(folder.rglob("*")):
        if path.suffix in {".c", ".h", ".cpp", ".hpp"}:
            for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
                if match := INCLUDE.match(line):
                    yield path, number, match[1]


def layer_of(header: str, including: Path, root: Path) -> str | None:
    """The layer that a header is in, however the include spells it."""
    sources = (root / "src").resolve()
    for candidate in ((including.parent / header).resolve(), (sources / header).resolve()):
        if candidate.is_file():
            inside = candidate.is_relative_to(sources)
            return candidate.relative_to(sources).parts[0] if inside else None
    return None


def faults(root: Path) -> Iterator[str]:
    allowed = {root / "src" / name: LAYERS[: place + 1] for place, name in enumerate(LAYERS)}
    for entry in sorted((root / "src").iterdir()):
        if entry not in allowed:
            yield f"src/{entry.name} is not one of the layers"
    allowed |= {root / name: [] for name in PUBLIC_ONLY}
    for folder, layers in allowed.items():
        for path, number, header in includes(folder):
            layer = layer_of(header, path, root)
            if layer and layer not in layers:
                yield f"{path.relative_to(root)}:{number}: {folder.name} may not include {header}"


def repeated_types(root: Path) -> Iterator[str]:
    first: dict[str, Path] = {}
    for folder in ("include", "src", "cli", "python"):
        for path in sorted((root / folder).rglob("*.[ch]")):
            for name in sorted({"".join(each) for each in TYPE.findall(path.read_text("utf-8"))}):
                if (other := first.setdefault(name, path)) != path:
                    yield f"{path.relative_to(root)}: {other.relative_to(root)} also defines {name}"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1]
    found = [*faults(root), *repeated_types(root)]
    print("\n".join(found) or "Each layer includes only those before it, and no type is repeated.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
