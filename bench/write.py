#!/usr/bin/env python3
"""Times writing Parquet beside Polars, DuckDB and pyarrow, each with its defaults but the codec.

The groups `write` and `varied` write tables from memory, each engine starting from its own kind of
table. `copy` rewrites a file: the lakesift program, as a whole process, beside DuckDB's COPY and
Polars' sink_parquet within this one.

A time is the median, in ms. Only lakesift syncs its files to disk, and its time includes that.
`ratio` is the fastest peer's time over lakesift's, and `size` is lakesift's bytes over that peer's.
DuckDB reads every result back to check it.
"""

import argparse
import itertools
import shutil
import statistics
import subprocess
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
import pyarrow.parquet as pq

import lakesift
import varied_datasets  # noqa: F401 (it adds its tables to those of `ensure`)
from datasets import ensure
from run import summary

ROOT = Path(__file__).resolve().parents[1]
GROUPS = ["write", "varied", "copy"]


class Source(NamedTuple):
    """A table, and the ways to write it: by each of `keys`, where None is one file."""

    group: str
    name: str
    file: str
    keys: tuple[str | None, ...] = (None,)
    rows: int | None = None
    buckets: tuple[str, int] | None = None  # a column and a modulus, which make the column `bucket`


SOURCES = [
    Source("write", "orders", "orders", (None, "ship_mode")),
    Source("write", "events", "events", (None, "kind")),
    Source("write", "nested", "nested", (None, "bucket"), buckets=("id", 8)),
    Source("varied", "logs", "logs"),
    Source("varied", "lineitem", "lineitem"),
    Source("varied", "flights", "flights", (None, "dest")),
    Source("varied", "mostly-null", "sparse"),
    Source("varied", "long-strings", "documents"),
    Source("varied", "1000-orders", "orders", rows=1000),
    Source("varied", "1000-flights", "flights", rows=1000),
    Source("varied", "200-folders", "orders", ("bucket",), buckets=("part_key", 200)),
    Source("copy", "orders", "orders", (None, "ship_mode")),
    Source("copy", "events", "events"),
    Source("copy", "logs", "logs"),
    Source("copy", "lineitem", "lineitem"),
    Source("copy", "flights", "flights"),
]

# Takes the destination, the codec and the partition column, if any.
Writer = Callable[[Path, str, str | None], object]


class Measurement(NamedTuple):
    median_ms: float
    size: int


def locate(source: Source, args: argparse.Namespace) -> Path:
    """All the flights make a small table, so they are not scaled, and nor are the logs."""
    scale = 1 if source.file in ("flights", "logs") else args.scale
    return ensure(args.data, f"{source.file}.parquet", args.seed, scale)


def load(source: Source, file: Path) -> pa.Table:
    table = pq.read_table(file).slice(0, source.rows)
    if source.buckets:
        column, modulus = source.buckets
        table = table.append_column("bucket", pa.array(table[column].to_numpy() % modulus))
    return table


def copy_with_duckdb(
    db: duckdb.DuckDBPyConnection, path: Path, codec: str, key: str | None
) -> None:
    partitions = f", PARTITION_BY ({key})" if key else ""
    db.execute(f"COPY source TO '{path}' (FORMAT parquet, COMPRESSION {codec}{partitions})")


def copiers(file: Path, db: duckdb.DuckDBPyConnection, program: Path) -> dict[str, Writer]:
    db.execute(f"CREATE VIEW source AS FROM '{file}'")

    def with_lakesift(path: Path, codec: str, key: str | None) -> None:
        options = ["--compression", codec, *(["--partition-by", key] if key else [])]
        subprocess.run([program, "copy", file, path, *options], check=True, capture_output=True)

    def with_polars(path: Path, codec: str, key: str | None) -> None:
        target = pl.PartitionBy(path, key=key) if key else path
        pl.scan_parquet(file).sink_parquet(target, compression=codec)

    return {
        "lakesift": with_lakesift,
        "polars": with_polars,
        "duckdb": partial(copy_with_duckdb, db),
    }


def writers(table: pa.Table, db: duckdb.DuckDBPyConnection, encoding: str) -> dict[str, Writer]:
    frame = pl.DataFrame(table)
    db.register("arrow_rows", table)
    db.execute("CREATE OR REPLACE TABLE source AS FROM arrow_rows")

    def with_pyarrow(path: Path, codec: str, key: str | None) -> None:
        if key:
            pq.write_to_dataset(table, path, partition_cols=[key], compression=codec)
        else:
            pq.write_table(table, path, compression=codec)

    return {
        "lakesift": lambda path, codec, key: lakesift.write(
            path, table, compression=codec, partition_by=key, encodings={"*": encoding}
        ),
        "polars": lambda path, codec, key: frame.write_parquet(
            path, compression=codec, partition_by=key
        ),
        "duckdb": partial(copy_with_duckdb, db),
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


def run_source(source: Source, path: Path, args: argparse.Namespace) -> list[float]:
    """Prints a row per case and returns the ratios."""
    cases = {
        f"{source.group}/{source.name}-{codec}{'-hive' if key else ''}": (codec, key)
        for codec, key in itertools.product(["snappy", "zstd"], source.keys)
    }
    prefix = "" if args.only == "all" else args.only
    cases = {label: case for label, case in cases.items() if label.startswith(prefix)}
    if not cases:
        return []
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.execute("SET enable_progress_bar = false")
    file = locate(source, args)
    if source.group == "copy":
        engines = copiers(file, db, args.build / "lakesift")
    else:
        engines = writers(load(source, file), db, args.encoding)
    names = db.table("source").columns
    truth = digest(db, "source", names)
    repeat = args.repeat * (20 if source.rows else 1)
    ratios = []
    for label, (codec, key) in cases.items():
        results = {}
        for engine, write in engines.items():
            results[engine] = measure(partial(write, path, codec, key), path, repeat)
            files = f"'{path}/*/*.parquet'" if key else f"'{path}'"
            if digest(db, files, names) != truth:
                sys.exit(f"{label}: what {engine} wrote reads back as other rows")
        cells = [f"{result.median_ms:.1f}" for result in results.values()]
        cells += [""] * ("pyarrow" not in results)
        ours = results.pop("lakesift")
        peer = min(results.values())
        ratios.append(peer.median_ms / ours.median_ms)
        print_row(label, [*cells, f"{ratios[-1]:.2f}x", f"{ours.size / peer.size:.3f}x"])
    return ratios


def print_row(label: str, cells: list[str]) -> None:
    print(f"{label:32}" + "".join(f"{cell:>10}" for cell in cells), flush=True)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument(
        "only", nargs="?", default="write", help="a group, all, or the start of a case's name"
    )
    options.add_argument(
        "--data", type=Path, default=Path(tempfile.gettempdir()) / "lakesift-bench"
    )
    options.add_argument("--build", type=Path, default=ROOT / "build")
    options.add_argument("--seed", type=int, default=1)
    options.add_argument("--scale", type=float, default=0.2, help="multiplies the row counts")
    options.add_argument("--repeat", type=int, default=3)
    options.add_argument("--encoding", default="auto", help="lakesift's, when writing from memory")
    args = options.parse_args()

    print_row("case", ["lakesift", "polars", "duckdb", "pyarrow", "ratio", "size"])
    args.data.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=args.data) as folder:
        path = Path(folder) / "case" / "written.parquet"
        path.parent.mkdir()
        for group in GROUPS:
            sources = [source for source in SOURCES if source.group == group]
            ratios = [ratio for source in sources for ratio in run_source(source, path, args)]
            if ratios:
                print(f"{group}: {summary(ratios)}")


if __name__ == "__main__":
    main()
