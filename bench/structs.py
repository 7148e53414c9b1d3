#!/usr/bin/env python3
"""Times C structs, custom types and the DataSet beside a plainer path, and DuckDB's C API.

  stream, collect   read a table through a small array of structs, or into one array
  write             write such an array to a snappy file
  *-custom          the same, with three decimals going through converters
  dataset-load      load a DataSet; -get also gets every row as dynamic values, and -edit also
                    inserts, replaces and removes 1,000 rows each
  dataset-save      save a loaded DataSet; -add first fills one, a row of dynamic values at a time
  loop-cxx          C++'s range-for beside LKS_FOR_EACH; also collect-cxx and write-cxx
  *-views, -strings the same with std::optional, and std::string_view or std::string

A time is a median, in ms. `base` is lakesift's Arrow path for plain structs, and plain structs for
the rest. `cost` is the case's time over that. `ratio` is the time that DuckDB takes with plain
structs over the case's, so above 1 lakesift is ahead. Small tables have one or two thousand rows.
Every value that is read or written is checked against DuckDB's reading of the table.
With --instructions it runs only the C++ cases, under valgrind, and gives instructions a row. It
fails if C++ takes over 1.1 times as many as C with the same members.

It needs a build of lakesift. Without --duckdb, micromamba installs libduckdb from conda-forge.
"""

import argparse
import functools
import itertools
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from datasets import ensure

ROOT = Path(__file__).resolve().parents[1]
SMALL_SCALE, SMALL_REPEAT = 0.0002, 51


class Case(NamedTuple):
    mode: str
    job: str  # the mode of plain structs that it is set beside
    tables: tuple[str, ...] = ("orders", "events")
    has_peer: bool = True

    @property
    def is_cxx(self) -> bool:
        return self.mode.endswith(("-cxx", "-views", "-strings"))


JOBS = ["stream", "collect", "write"]
CASES = [
    *(Case(job, job) for job in JOBS),
    *(Case(f"{job}-custom", job, ("orders",)) for job in JOBS),
    Case("dataset-load", "collect"),
    Case("dataset-get", "collect"),
    Case("dataset-edit", "collect", has_peer=False),
    Case("dataset-save", "write"),
    Case("dataset-add", "write"),
    *(Case(f"loop-{kind}", "loop") for kind in ["cxx", "views", "strings"]),
    Case("collect-cxx", "collect"),
    *(Case(f"write-{kind}", "write") for kind in ["cxx", "strings"]),
]


class Measurement(NamedTuple):
    ms: float
    rows: int
    checksum: int


def run(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def measure(*command: object) -> Measurement:
    ms, rows, checksum = run(*command).split()
    return Measurement(float(ms), int(rows), int(checksum))


def install(package: str, args: argparse.Namespace) -> Path:
    prefix: Path = args.data / package
    if not (prefix / "lib/libduckdb.so").exists():
        run("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", package)
    return prefix


def build_duckdb(args: argparse.Namespace, folder: Path) -> Path:
    """The header's package may pin an older library. The C API is stable, so the newest is used."""
    headers = (args.duckdb or install("libduckdb-devel", args)) / "include"
    library = (args.duckdb or install("libduckdb", args)) / "lib"
    program = folder / "duckdb"
    sources = [ROOT / "bench/structs/duckdb.c", f"-I{ROOT}/include", f"-I{headers}"]
    run("cc", "-O3", "-o", program, *sources, f"-L{library}", f"-Wl,-rpath,{library}", "-lduckdb")
    return program


@functools.cache
def time_mode(
    program: Path, mode: str, path: Path, repeat: int, written: Path | None, duckdb: Path
) -> Measurement:
    """What is written is measured by DuckDB's reading of it."""
    if not written:
        return measure(program, mode, path.stem, path, repeat)
    ms = measure(program, mode, path.stem, path, repeat, written).ms
    result = measure(duckdb, "stream", path.stem, written, 0)._replace(ms=ms)
    written.unlink()
    return result


def program_for(case: Case, ours: Path) -> Path:
    return ours.with_name("bench_structs_cxx") if case.is_cxx else ours


@functools.cache
def count_instructions(program: Path, mode: str, path: Path, folder: Path) -> tuple[float, int]:
    """Instructions a row, and the checksum. What one more run adds leaves out all preparation."""
    written = [folder / "written.parquet"] if mode.startswith("write") else []
    totals = []
    for repeat in (0, 1):
        log = folder / "valgrind.log"
        counter = ["--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]
        command = [program, mode, path.stem, path, repeat, *written]
        result = measure("valgrind", *counter, f"--log-file={log}", *command)
        totals.append(int(re.findall(r"I +refs: +([\d,]+)", log.read_text())[0].replace(",", "")))
    if written:
        result = measure(program.with_name("bench_structs"), "loop", path.stem, *written, 0)
    return (totals[1] - totals[0]) / result.rows, result.checksum


def compare_instructions(args: argparse.Namespace, ours: Path, folder: Path) -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # threads that wait would count too
    print_row("case", ["C", "C++", "cost"])
    too_costly = []
    for case in (case for case in CASES if case.is_cxx and case.mode.startswith(args.only)):
        for table in case.tables:
            path = ensure(args.data, f"{table}.parquet", args.seed, args.scale)
            base, expected = count_instructions(ours, case.job, path, folder)
            own, checksum = count_instructions(program_for(case, ours), case.mode, path, folder)
            if checksum != expected:
                sys.exit(f"{case.mode} of {path}: C and C++ gave different rows")
            print_row(f"{case.mode}/{table}", [f"{base:.1f}", f"{own:.1f}", f"{own / base:.2f}x"])
            if own > 1.1 * base and not case.mode.endswith("-strings"):
                too_costly.append(f"{case.mode}/{table}")
    if too_costly:
        sys.exit(f"over 1.1 times C: {', '.join(too_costly)}")


def compare(case: Case, path: Path, repeat: int, ours: Path, duckdb: Path) -> list[str]:
    written = duckdb.parent / "written.parquet" if case.job == "write" else None
    base_mode = f"{case.job}-arrow" if case.mode == case.job else case.job
    base = time_mode(ours, base_mode, path, repeat, written, duckdb)
    own = time_mode(program_for(case, ours), case.mode, path, repeat, written, duckdb)
    peer_repeat = 1 if written and repeat < SMALL_REPEAT else repeat
    peer_mode = "stream" if case.job == "loop" else case.job
    peer = time_mode(duckdb, peer_mode, path, peer_repeat, written, duckdb)
    if base.rows != peer.rows or own[1:] != peer[1:]:
        sys.exit(f"{case.mode} of {path}: lakesift gave {base} and {own}, but DuckDB {peer}")
    cells = [f"{base.ms:.2f}", f"{own.ms:.2f}", f"{peer.ms:.2f}", f"{own.ms / base.ms:.2f}x"]
    return [*cells, f"{peer.ms / own.ms:.2f}x"] if case.has_peer else [*cells[:2], "", cells[3]]


def print_row(label: str, cells: list[str]) -> None:
    print(f"{label:32}" + "".join(f"{cell:>10}" for cell in cells), flush=True)


def main(args: argparse.Namespace, folder: Path) -> None:
    run("cmake", "--build", args.build, "--target", "bench_structs", "bench_structs_cxx")
    ours = args.build / "bench_structs"
    if args.instructions:
        compare_instructions(args, ours, folder)
        return
    duckdb = build_duckdb(args, folder)
    print("DuckDB", run(duckdb, "--version").strip())
    print_row("case", ["base", "lakesift", "duckdb", "cost", "ratio"])
    sizes = [("", args.scale, args.repeat), ("small/", SMALL_SCALE, SMALL_REPEAT)]
    for (size, scale, repeat), case in itertools.product(sizes, CASES):
        for table in case.tables:
            label = f"{size}{case.mode}/{table}"
            if label.startswith(args.only):
                path = ensure(args.data, f"{table}.parquet", args.seed, scale)
                print_row(label, compare(case, path, repeat, ours, duckdb))


def parser() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=__doc__)
    data = Path(tempfile.gettempdir()) / "lakesift-bench"
    options.add_argument("only", nargs="?", default="", help="the start of a case's name")
    options.add_argument("--data", type=Path, default=data)
    options.add_argument("--build", type=Path, default=ROOT / "build")
    options.add_argument("--duckdb", type=Path, help="a folder with libduckdb's include/ and lib/")
    options.add_argument("--instructions", action="store_true", help="of the C++ cases")
    options.add_argument("--seed", type=int, default=1)
    options.add_argument("--scale", type=float, default=0.2, help="multiplies the row counts")
    options.add_argument("--repeat", type=int, default=3)
    return options


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(parser().parse_args(), Path(temporary))
