"""Installs the C library to a scratch prefix, and builds programs against it outside the tree."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import deltalake
import pyarrow.parquet as pq
import pytest

ROOT = Path(__file__).resolve().parents[2]
SALES = ROOT / "examples" / "sales"

# `arena_free` is also the name of a function inside the library.
PROGRAM = r"""
#include <lakesift/lakesift.h>
#include <stdio.h>

int arena_free(const lks_error *error) { return puts(error->message) >= 0; }

int main(int argc, char **argv)
{
    lks_error error;
    lks_table *table;
    uint64_t count;
    if (lks_table_open(&table, argv[argc - 1], NULL, &error))
        return arena_free(&error);
    lks_query *query = lks_query_new(table);
    lks_query_where_text(query, "year = 2024 AND region = 'eu-west' AND total_amount > 1000");
    if (lks_query_count(query, &count, &error))
        return arena_free(&error);
    printf("%d\n", (int)count);
    lks_query_free(query);
    lks_table_close(table);
    return 0;
}
"""
ANSWER = "33\n"


def run(*command, code=0, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(program, tmp_path_factory):
    """Moved after installing, as a packager would."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", program.parent, "--prefix", folder / "staged")
    return (folder / "staged").rename(folder / "prefix")


@pytest.fixture(scope="module")
def libraries(prefix):
    return next(prefix.rglob("liblakesift.a")).parent


def build_with_cmake(folder, find, *options):
    """Builds PROGRAM as `shared` and as `static`, and returns their paths."""
    (folder / "main.c").write_text(PROGRAM)
    (folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(user C)
        {find}
        add_executable(shared main.c)
        target_link_libraries(shared lakesift::lakesift)
        add_executable(static main.c)
        target_link_libraries(static lakesift::static)
    """)
    run("cmake", "-S", folder, "-B", folder / "out", "-G", "Ninja", *options)
    run("cmake", "--build", folder / "out")
    return folder / "out" / "shared", folder / "out" / "static"


def test_the_program_and_its_manual_are_installed(prefix):
    assert run(prefix / "bin" / "lakesift", "count", SALES) == "18000\n"
    assert (prefix / "share/man/man1/lakesift.1").is_file()
    for script in ["bash-completion/completions/lakesift", "zsh/site-functions/_lakesift"]:
        assert "--where" in (prefix / "share" / script).read_text()
    assert (prefix / "share/fish/vendor_completions.d/lakesift.fish").is_file()


def test_both_libraries_show_the_same_lks_symbols_and_no_others(libraries):
    def symbols(*arguments):
        lines = run("nm", "--defined-only", "--extern-only", *arguments).splitlines()
        return {line.split()[2] for line in lines if len(line.split()) == 3}

    shown = symbols("--dynamic", libraries / "liblakesift.so")
    assert "lks_table_open" in shown
    assert {name for name in shown if not name.startswith("lks_")} == set()
    assert symbols(libraries / "liblakesift.a") == shown
    assert "soname: [liblakesift.so.0.2]" in run("readelf", "-d", libraries / "liblakesift.so")


def build_with_pkg_config(libraries, folder, linking):
    options = ["--cflags", "--libs"] + ["--static"] * (linking != "shared")
    flags = run("pkg-config", *options, "lakesift", PKG_CONFIG_PATH=libraries / "pkgconfig")
    flags = {
        "shared": f"{flags} -Wl,-rpath,{shlex.quote(str(libraries))}",
        "lakesift static": flags.replace("-llakesift", "-l:liblakesift.a"),
        "all static": f"-static {flags}",
    }[linking]
    (folder / "main.c").write_text(PROGRAM)
    run("cc", folder / "main.c", "-o", folder / "main", *shlex.split(flags))
    return folder / "main"


@pytest.mark.parametrize("linking", ["shared", "lakesift static", "all static"])
def test_pkg_config_links_a_program(libraries, tmp_path, linking):
    built = build_with_pkg_config(libraries, tmp_path, linking)
    needs = run("readelf", "--dynamic", built)
    assert ("liblakesift" in needs) == (linking == "shared")
    assert ("NEEDED" in needs) == (linking != "all static")
    assert run(built, SALES) == ANSWER

    # A Delta log needs yajl, and its files snappy.
    deltalake.write_deltalake(tmp_path / "delta", pq.read_table(SALES))
    assert run(built, tmp_path / "delta") == ANSWER


@pytest.mark.parametrize("version", ["0.1", "0.2"])
def test_find_package_links_a_program(prefix, tmp_path, version):
    find = f"find_package(lakesift {version} REQUIRED)"
    for built in build_with_cmake(tmp_path, find, f"-DCMAKE_PREFIX_PATH={prefix}"):
        assert run(built, SALES) == ANSWER


def test_fetch_content_links_a_program_without_object_stores(tmp_path):
    origin = tmp_path / "origin"
    for folder in ["cmake", "include", "src"]:
        shutil.copytree(ROOT / folder, origin / folder)
    shutil.copy(ROOT / "CMakeLists.txt", origin)
    git = ["git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    run(*git, "init", "--initial-branch=main")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=The sources")
    find = f"""
        include(FetchContent)
        FetchContent_Declare(lakesift GIT_REPOSITORY {origin.as_uri()} GIT_TAG main)
        FetchContent_MakeAvailable(lakesift)
    """
    shared, static = build_with_cmake(tmp_path, find, "-DLAKESIFT_CLOUD=off")
    assert run(shared, SALES) == run(static, SALES) == ANSWER
    with socket.create_server(("127.0.0.1", 0)) as server:
        uri = f"http://127.0.0.1:{server.getsockname()[1]}/f.parquet"
        assert "this build of lakesift has none" in run(static, uri, code=1)
    assert "curl_" not in run("nm", static)


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs Debian's packaging tools")
def test_cpack_builds_a_deb_that_runs(program, tmp_path):
    run("cpack", "--config", program.parent / "CPackConfig.cmake", "-B", tmp_path)
    [package] = tmp_path.glob("lakesift_*.deb")
    assert "libzstd1" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    assert run(tmp_path / "root/usr/bin/lakesift", "count", SALES) == "18000\n"


def test_the_layer_check_catches_an_include_from_above(tmp_path):
    for name, text in {
        "src/base/low.c": '#include "../scan/high.h"',
        "src/scan/high.h": "",
        "cli/main.c": '#include "scan/high.h"',
    }.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    faults = run(sys.executable, ROOT / "scripts" / "check_layers.py", tmp_path, code=1)
    assert "low.c:1: base may not" in faults and "main.c:1: cli may not" in faults


def test_the_layer_check_catches_a_type_with_two_meanings(tmp_path):
    (tmp_path / "src/base").mkdir(parents=True)
    (tmp_path / "src/base/a.h").write_text("typedef struct entry {\n    int a;\n} entry;\n")
    (tmp_path / "src/base/b.c").write_text("typedef enum { ONE } entry;\n")
    faults = run(sys.executable, ROOT / "scripts" / "check_layers.py", tmp_path, code=1)
    assert "a.h also defines entry" in faults
