#!/usr/bin/env python3
"""Times writing tables from memory, beside Polars, DuckDB and pyarrow, each with its defaults.

A time is the median, in ms. Each engine starts from its own kind of table. Only lakesift syncs its
files to disk, and its time includes that. `ratio` is the fastest peer's time over lakesift's, and
`size` is lakesift's bytes over that peer's. DuckDB reads every result back to check it.
"""

import argparse
import itertools
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import lakesift
from datasets import ensure

PARTITION_KEYS = {"orders": "ship_mode", "events": "kind", "nested": "bucket"}

# Takes the destination, the codec and the partition column, if any.
Writer = Callable[[Path, str, str | None], object]


class Measurement(NamedTuple):
    median_ms: float
    size: int


def load(name: str, args: argparse.Namespace) -> pa.Table:
    table = pq.read_table(ensure(args.data, f"{name}.parquet", args.seed, args.scale))
    if name == "nested":
        table = table.append_column("bucket", pc.bit_wise_and(table["id"], 7))
    return table


def writers(table: pa.Table, db: duckdb.DuckDBPyConnection) -> dict[str, Writer]:
    frame = pl.DataFrame(table)
    db.register("arrow_rows", table)
    db.execute("CREATE OR REPLACE TABLE source AS FROM arrow_rows")

    def with_duckdb(path: Path, codec: str, key: str | None) -> None:
        partitions = f", PARTITION_BY ({key})" if key else ""
        db.execute(f"COPY source TO '{path}' (FORMAT parquet, COMPRESSION {codec}{partitions})")

    def with_pyarrow(path: Path, codec: str, key: str | None) -> None:
        if key:
            pq.write_to_dataset(table, path, partition_cols=[key], compression=codec)
        else:
            pq.write_table(table, path, compression=codec)

    return {
        "lakesift": lambda path, codec, key: lakesift.write(
            path, table, compression=codec, partition_by=key
        ),
        "polars": lambda path, codec, key: frame.write_parquet(
            path, compression=codec, partition_by=key
        ),
        "duckdb": with_duckdb,
        "pyarrow": with_pyarrow,
    }


def digest(db: duckdb.DuckDBPyConnection, source: str, names: list[str]) -> object:
    return db.execute(f"SELECT count(*), sum(hash({', '.join(names)})) FROM {source}").fetchall()


def measure(write: Callable[[], object], path: Path, repeat: int) -> Measurement:
    """Leaves the last result in place."""
    times = []
    for _ in range(repeat):
        shutil.rmtree(path.parent)
        path.parent.mkdir()
        start = time.perf_counter()
        write()
        times.append((time.perf_counter() - start) * 1000)
    size = sum(file.stat().st_size for file in path.parent.rglob("*") if file.is_file())
    return Measurement(statistics.median(times), size)


def run_table(name: str, path: Path, args: argparse.Namespace) -> list[float]:
    """Prints a row per case and returns the ratios."""
    cases = {
        f"write/{name}-{codec}{'-hive' if key else ''}": (codec, key)
        for codec, key in itertools.product(["snappy", "zstd"], [None, PARTITION_KEYS[name]])
    }
    cases = {label: case for label, case in cases.items() if label.startswith(args.only)}
    if not cases:
        return []
    table = load(name, args)
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.execute("SET enable_progress_bar = false")
    engines = writers(table, db)
    truth = digest(db, "source", table.column_names)
    ratios = []
    for label, (codec, key) in cases.items():
        results = {}
        for engine, write in engines.items():
            results[engine] = measure(partial(write, path, codec, key), path, args.repeat)
            files = f"'{path}/*/*.parquet'" if key else f"'{path}'"
            if digest(db, files, table.column_names) != truth:
                sys.exit(f"{label}: what {engine} wrote reads back as other rows")
        cells = [f"{result.median_ms:.0f}" for result in results.values()]
        ours = results.pop("lakesift")
        peer = min(results.values())
        ratios.append(peer.median_ms / ours.median_ms)
        print_row(label, [*cells, f"{ratios[-1]:.2f}x", f"{ours.size / peer.size:.3f}x"])
    return ratios


def print_row(label: str, cells: list[str]) -> None:
    print(f"{label:26}" + "".join(f"{cell:>10}" for cell in cells), flush=True)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("only", nargs="?", default="", help="such as write/orders")
    options.add_argument(
        "--data", type=Path, default=Path(tempfile.gettempdir()) / "lakesift-bench"
    )
    options.add_argument("--seed", type=int, default=1)
    options.add_argument("--scale", type=float, default=0.2, help="multiplies the row counts")
    options.add_argument("--repeat", type=int, default=3)
    args = options.parse_args()

    print_row("case", ["lakesift", "polars", "duckdb", "pyarrow", "ratio", "size"])
    args.data.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=args.data) as folder:
        path = Path(folder) / "case" / "written.parquet"
        path.parent.mkdir()
        ratios = [ratio for name in PARTITION_KEYS for ratio in run_table(name, path, args)]
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"write: geometric mean {mean:.2f}x, worst {min(ratios):.2f}x")


if __name__ == "__main__":
    main()
