#!/usr/bin/env python3
"""Times C structs beside lakesift's own Arrow path, and beside DuckDB's C API.

`stream` reads a table through a small array of structs, `collect` reads it into one array, and
`write` writes such an array to a snappy file. A time is a median, in ms. `cost` is the structs'
time over Arrow's, and `ratio` is DuckDB's time over the structs', so above 1 lakesift is ahead.
Every value that is read or written is checked against DuckDB's reading of the table.

It needs a build of lakesift. Without --duckdb, micromamba installs libduckdb from conda-forge.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from datasets import ensure

ROOT = Path(__file__).resolve().parents[1]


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


def compare(
    mode: str, table: str, ours: Path, duckdb: Path, args: argparse.Namespace
) -> list[float]:
    """The times of Arrow, structs and DuckDB."""
    path = ensure(args.data, f"{table}.parquet", args.seed, args.scale)
    written = duckdb.parent / "written.parquet"
    results = []
    for program, own_mode in [(ours, f"{mode}-arrow"), (ours, mode), (duckdb, mode)]:
        if mode != "write":
            results.append(measure(program, own_mode, table, path, args.repeat))
            continue
        repeat = args.repeat if program == ours else 1
        ms = measure(program, own_mode, table, path, repeat, written).ms
        results.append(measure(duckdb, "stream", table, written, 0)._replace(ms=ms))
        written.unlink()
    arrow, structs, peer = results
    if arrow.rows != peer.rows or structs[1:] != peer[1:]:
        sys.exit(f"{mode}/{table}: lakesift gave {arrow} and {structs}, but DuckDB {peer}")
    return [result.ms for result in results]


def main(args: argparse.Namespace, folder: Path) -> None:
    run("cmake", "--build", args.build, "--target", "bench_structs")
    ours, duckdb = args.build / "bench_structs", build_duckdb(args, folder)
    print("DuckDB", run(duckdb, "--version").strip())
    titles = ["arrow", "structs", "duckdb", "cost", "ratio"]
    print(f"{'case':24}" + "".join(f"{title:>14}" for title in titles))
    for mode in ["stream", "collect", "write"]:
        for table in ["orders", "events"]:
            if f"{mode}/{table}".startswith(args.only):
                arrow, structs, peer = compare(mode, table, ours, duckdb, args)
                cells = [f"{ms:.1f}" for ms in (arrow, structs, peer)]
                cells += [f"{structs / arrow:.2f}x", f"{peer / structs:.2f}x"]
                row = "".join(f"{cell:>14}" for cell in cells)
                print(f"{mode + '/' + table:24}{row}", flush=True)


def parser() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=__doc__)
    data = Path(tempfile.gettempdir()) / "lakesift-bench"
    options.add_argument("only", nargs="?", default="", help="a mode, or mode/table")
    options.add_argument("--data", type=Path, default=data)
    options.add_argument("--build", type=Path, default=ROOT / "build")
    options.add_argument("--duckdb", type=Path, help="a folder with libduckdb's include/ and lib/")
    options.add_argument("--seed", type=int, default=1)
    options.add_argument("--scale", type=float, default=1.0, help="multiplies the row counts")
    options.add_argument("--repeat", type=int, default=3)
    return options


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(parser().parse_args(), Path(temporary))
