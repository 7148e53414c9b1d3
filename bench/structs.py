#!/usr/bin/env python3
"""Times C structs, custom types and the DataSet beside a plainer path, and DuckDB's C API.

  stream, collect   read a table through a small array of structs, or into one array
  write             write such an array to a snappy file
  *-custom          the same, with three decimals going through converters
  dataset-load      load a DataSet; -get also gets every row as dynamic values, and -edit also
                    inserts, replaces and removes 1,000 rows each
  dataset-save      save a loaded DataSet; -add first fills one, a row of dynamic values at a time

A time is a median, in ms. `base` is lakesift's Arrow path for plain structs, and plain structs for
the rest. `cost` is the case's time over that. `ratio` is the time that DuckDB takes with plain
structs over the case's, so above 1 lakesift is ahead. Small tables have one or two thousand rows.
Every value that is read or written is checked against DuckDB's reading of the table.

It needs a build of lakesift. Without --duckdb, micromamba installs libduckdb from conda-forge.
"""

import argparse
import functools
import itertools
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


JOBS = ["stream", "collect", "write"]
CASES = [
    *(Case(job, job) for job in JOBS),
    *(Case(f"{job}-custom", job, ("orders",)) for job in JOBS),
    Case("dataset-load", "collect"),
    Case("dataset-get", "collect"),
    Case("dataset-edit", "collect", has_peer=False),
    Case("dataset-save", "write"),
    Case("dataset-add", "write"),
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


def compare(case: Case, path: Path, repeat: int, ours: Path, duckdb: Path) -> list[str]:
    written = duckdb.parent / "written.parquet" if case.job == "write" else None
    base_mode = f"{case.job}-arrow" if case.mode == case.job else case.job
    base = time_mode(ours, base_mode, path, repeat, written, duckdb)
    own = time_mode(ours, case.mode, path, repeat, written, duckdb)
    peer_repeat = 1 if written and repeat < SMALL_REPEAT else repeat
    peer = time_mode(duckdb, case.job, path, peer_repeat, written, duckdb)
    if base.rows != peer.rows or own[1:] != peer[1:]:
        sys.exit(f"{case.mode} of {path}: lakesift gave {base} and {own}, but DuckDB {peer}")
    cells = [f"{base.ms:.2f}", f"{own.ms:.2f}", f"{peer.ms:.2f}", f"{own.ms / base.ms:.2f}x"]
    return [*cells, f"{peer.ms / own.ms:.2f}x"] if case.has_peer else [*cells[:2], "", cells[3]]


def print_row(label: str, cells: list[str]) -> None:
    print(f"{label:32}" + "".join(f"{cell:>10}" for cell in cells), flush=True)


def main(args: argparse.Namespace, folder: Path) -> None:
    run("cmake", "--build", args.build, "--target", "bench_structs")
    ours, duckdb = args.build / "bench_structs", build_duckdb(args, folder)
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
    options.add_argument("--seed", type=int, default=1)
    options.add_argument("--scale", type=float, default=0.2, help="multiplies the row counts")
    options.add_argument("--repeat", type=int, default=3)
    return options


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(parser().parse_args(), Path(temporary))
