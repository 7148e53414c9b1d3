"""Finds the snippets in Markdown."""

import re
import textwrap
from typing import NamedTuple

from conftest import ROOT

LANGUAGES = {"py": "python", "bash": "sh", "shell": "sh", "c++": "cpp"}
NOT_CODE = {"", "text", "json", "ini", "toml", "yaml", "xml"}
COMMAND = re.compile(
    r"(lakesift|build/\S+|scripts/\S+|\.venv/\S+|\.ci/run|cc|c\+\+|g\+\+|clang\S*|cmake|pip|python3?"
    r"|export|source|eval|cat|cd|mkdir|[A-Z_]+=\S*)(\s|$)"
)
FENCED = re.compile(r"^( *)```(\S*)\n(.*?)^\1```$", re.M | re.S)
INDENTED = re.compile(r"(?<=\n\n)(?:    .*\n)+")


class Snippet(NamedTuple):
    page: str
    line: int
    language: str
    code: str

    def __str__(self):
        return f"{self.page}:{self.line}"


def indented_parts(code):
    """A block may show the same thing in the shell and in Python."""
    lines = code.splitlines(keepends=True)
    python = [line for line in lines if line.startswith("lakesift.")]
    if shell := "".join(line for line in lines if line not in python):
        yield "sh" if COMMAND.match(shell) else "", shell
    if python:
        yield "python", "".join(python)


def snippets_of(page, text):
    """What is not code has the language ""."""
    found = []
    for block in FENCED.finditer(text):
        language = "" if block[2] in NOT_CODE else LANGUAGES.get(block[2], block[2])
        line = text.count("\n", 0, block.start()) + 1
        found.append(Snippet(page, line, language, textwrap.dedent(block[3])))
    prose = FENCED.sub(lambda block: "\n" * block[0].count("\n"), text)
    for block in INDENTED.finditer(prose):
        line = prose.count("\n", 0, block.start()) + 1
        found += (Snippet(page, line, *part) for part in indented_parts(textwrap.dedent(block[0])))
    return sorted(found)


def all_snippets():
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]:
        yield from snippets_of(path.relative_to(ROOT).as_posix(), path.read_text())
