"""How a snippet of each language is run, in the working folder. `state` lasts for its page."""

import ast
import io
import os
import re
import shlex
import subprocess
import tomllib
import warnings
from pathlib import Path

import pyarrow

import lakesift
from conftest import BUILD, ROOT
from snippets import c_programs
from snippets.samples import ROWS

# Each is made for a page whose snippets have the name.
PYTHON_NAMES = {
    "lakesift": lambda: lakesift,
    "pyarrow": lambda: pyarrow,
    "io": lambda: io,
    "os": lambda: os,
    "warnings": lambda: warnings,
    "table": lambda: lakesift.open("sales/"),
    "query": lambda: lakesift.open("sales/").query(),
    "rows": lambda: ROWS,
    "frame": ROWS.to_pandas,
    "schema": lambda: ROWS.select(["id"]).schema,
    "options": dict,
    "secret": lambda: os.environ.get("SECRET"),
    "batches": lambda: lambda: ROWS.to_batches(8),
    "time_to_commit": lambda: lambda: True,
}
# These install, build or measure the project itself, as .ci/run does, so they are only checked.
OWN_TOOLS = re.compile(r"(scripts/|\.ci/|\.venv/|pip )")
MAIN = "#include <lakesift/lakesift.h>\nint main(void) { return !lks_version(); }\n"


def run(*command):
    done = subprocess.run(
        command, capture_output=True, stdin=subprocess.DEVNULL, timeout=120, check=False
    )
    assert done.returncode == 0, (done.stdout[-2000:] + done.stderr).decode(errors="replace")


def python(code, state):
    for name in PYTHON_NAMES.keys() & re.findall(r"\w+", code) - state.keys():
        state[name] = PYTHON_NAMES[name]()
    with warnings.catch_warnings():
        try:
            for statement in ast.parse(code).body:
                run_statement(statement, state)
        finally:
            lakesift.set_progress(True)


def run_statement(statement, state):
    """A query that is only described would hide its mistakes, so a bare one is run."""
    if not isinstance(statement, ast.Expr):
        exec(ast.unparse(statement), state)
    elif isinstance(result := eval(ast.unparse(statement), state), lakesift.Rows):
        result.to_arrow()


def sql(code, _):
    is_statement = code.split()[0].upper() in ("SELECT", "FROM")
    (lakesift.sql(code) if is_statement else lakesift.open("sales/").query(code)).to_arrow()


def check_own_tool(line):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    for word in shlex.split(line, comments=True):
        if word.startswith(("scripts/", "bench/", "docs/", ".ci/")):
            assert (ROOT / word).exists(), word
        if word.startswith(".["):
            assert set(word[2:-1].split(",")) <= extras.keys(), word


def install(state):
    """The library and its headers, where pkg-config and CMake are told to look."""
    if not state:
        state["prefix"] = os.environ["CMAKE_PREFIX_PATH"] = os.path.abspath("prefix")
        run("cmake", "--install", BUILD, "--prefix", "prefix")
        folder = next(Path(state["prefix"]).rglob("lakesift.pc")).parent
        os.environ["PKG_CONFIG_PATH"] = str(folder)
        for name in ("main.c", "main.cpp"):
            Path(name).write_text(MAIN)


def sh(code, state):
    lines = code.splitlines()
    for line in filter(OWN_TOOLS.match, lines):
        check_own_tool(line)
    if "pkg-config" in code:
        install(state)
    script = "\n".join(line for line in lines if not OWN_TOOLS.match(line))
    run("bash", "-euo", "pipefail", "-c", f"name=a\n{script}")


def cmake(code, state):
    """A project that fetches the library is only configured, since building it takes minutes."""
    install(state)
    project = (
        "cmake_minimum_required(VERSION 3.22)\nproject(app C CXX)\nadd_executable(app main.c)\n"
    )
    Path("CMakeLists.txt").write_text(project + code)
    os.environ["CHECKOUT"] = str(ROOT)
    run("cmake", "-S", ".", "-B", "out", "-G", "Ninja")
    if "FetchContent" not in code:
        run("cmake", "--build", "out")
        run("out/app")


def compiled(code, state, source, *compiler):
    Path(source).write_text(c_programs.program_of(code, state.setdefault("declarations", [])))
    library = [f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-llakesift"]
    run(*compiler, source, "-o", "snippet", *library)
    run("./snippet", "price")


def c(code, state):
    strict = ["implicit-function-declaration", "incompatible-pointer-types", "int-conversion"]
    compiled(code, state, "snippet.c", "cc", "-std=c17", *(f"-Werror={each}" for each in strict))


def cpp(code, state):
    compiled(
        "#include <lakesift/lakesift.hpp>\n#include <iostream>\n" + code,
        state,
        "snippet.cpp",
        "c++",
        "-std=c++17",
    )


RUNNERS = {runner.__name__: runner for runner in (python, sql, sh, cmake, c, cpp)}
