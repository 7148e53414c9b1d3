"""Makes a whole program of a snippet of C or C++, which may mix declarations and statements."""

import re
from pathlib import Path

from conftest import ROOT

HEADERS = "".join(path.read_text() for path in (ROOT / "include/lakesift").glob("*.h"))
# A snippet may ignore a status, but its test does not.
FALLIBLE = sorted(
    set(re.findall(r"^LKS_API [^;(]*lks_status (lks_(?!error_set)\w+)\(", HEADERS, re.M))
)

TOKEN = re.compile(
    r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])+'|^#(?:\\\n|[^\n])*|.""", re.S | re.M
)
FUNCTION = re.compile(
    r"(?!(?:if|else|for|while|switch|do|try)\b)\w[\w:<>]*[\s*&][^=(){};]*\([^{;]*\)\s*\{"
)
DECLARATION = re.compile(
    r"#|(typedef|static|template|using|namespace)\b|(struct|class|enum)\s[^=;]*\{"
    r"|LKS_(MAPPING|SAME_LAYOUT|\w+_TYPE)\("
)


def items_of(code):
    """The outermost declarations and statements, without their comments."""
    item, depth = "", 0
    for token in TOKEN.findall(code):
        if token.startswith(("/*", "//")):
            continue
        item += token
        depth += (token in "({") - (token in ")}")
        is_whole = (
            token == ";" or token[0] == "#" or (token == "}" and FUNCTION.match(item.strip()))
        )
        if depth == 0 and is_whole:
            yield item.strip()
            item = ""
    if item.strip():
        yield item.strip()


def is_declaration(item):
    return bool(DECLARATION.match(item) or FUNCTION.match(item))


def name_of(declaration):
    forms = [
        r"LKS_\w+\((\w+)",
        r"typedef .*\W(\w+);",
        r"(?:struct|class|enum) (\w+)",
        r"[^(]*?(\w+)\(",
    ]
    found = (re.match(form, declaration, re.S) for form in forms)
    return next((match[1] for match in found if match), declaration)


def program_of(code, earlier):
    """`earlier` has the page's declarations so far, and gets this snippet's."""
    items = list(items_of(code))
    own = list(filter(is_declaration, items))
    names = {*map(name_of, own), "main"}
    earlier[:] = [item for item in earlier if name_of(item) not in names] + own
    if re.search(r"\bint main\(", code):
        return code
    return "\n".join(
        [
            *(item for item in earlier if item.startswith("#")),
            f'#include "{Path(__file__).with_name("prelude.h")}"',
            *(f'#define {call}(...) must("{call}", {call}(__VA_ARGS__))' for call in FALLIBLE),
            *(item for item in earlier if not item.startswith("#")),
            "int main(int argc, char **argv)\n{\nSNIPPET_START\n{",
            *(item for item in items if not is_declaration(item)),
            "}\nSNIPPET_END\n}\n",
        ]
    )
