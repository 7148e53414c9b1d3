#!/usr/bin/env python3
"""Measures value indexes on the sales table. Times are in ms.

It reports what they cost to build; the `warm` cases without an index, with one in memory and with a
stored one; a new process's first look-up of one customer; and a service of 16 threads in a context
of 200 MB. `ratio` is the fastest peer's time over lakesift's. Every answer is checked.

It needs a build of lakesift. With the argument `service`, it runs only that.
"""

import argparse
import dataclasses
import multiprocessing
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import lakesift
from cases import CASES, Case
from datasets import ensure
from engines import ENGINES, Runner
from run import Measurement, measure, measure_all, parser

INDEXED = [case for case in CASES if case.index]
PEERS = ["duckdb", "polars", "polars-stream", "datafusion"]
MEMORY_LIMIT_MB = 200
SERVICE_SECONDS = 8


def report_building(path: Path, folder: Path) -> None:
    size = sum(file.stat().st_size for file in path.rglob("*.parquet"))
    print(f"building, for a table of {size / 1e6:.0f} MB")
    for column in sorted({column for case in INDEXED for column in case.index}):
        for place in ("in memory", "stored"):
            table = lakesift.open(path, index_folder=folder)
            start = time.perf_counter()
            stats = table.store_index(column) if place == "stored" else table.build_index(column)
            ms = (time.perf_counter() - start) * 1000
            print(f"  {column:14}{place:12}{ms:8.0f} ms{stats['bytes'] / 1e6:8.1f} MB")


def open_ours(case: Case, path: Path, folder: Path | None) -> Runner:
    kept = lakesift.open(path, index_folder=folder) if case.group == "warm" else None

    def run(where: str | None) -> pa.Table:
        table = kept or lakesift.open(path, index_folder=folder)
        return pa.table(table.query(where=where, select=list(case.select) or None))

    return run


def measure_ours(
    case: Case, path: Path, filters: list[str | None], folder: Path | None
) -> Measurement | None:
    """Runs in a process of its own, with a stored index in `folder` or with none."""
    ENGINES["ours"] = lambda case, path: open_ours(case, path, folder)
    return measure("ours", case, path, filters)


def in_new_process(
    case: Case, path: Path, folder: Path | None, truth: Measurement, args: argparse.Namespace
) -> Measurement:
    rng = np.random.default_rng(args.seed + 1)
    filters = [case.where(rng, path) if case.where else None for _ in range(args.repeat + 1)]
    sendable = dataclasses.replace(case, where=None)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        result = process.submit(measure_ours, sendable, path, filters, folder).result()
    if not result or result.answers != truth.answers:
        sys.exit(f"{case.name}: lakesift's answer differs from its peers'")
    return result


def report_warm(path: Path, folder: Path, args: argparse.Namespace) -> None:
    print(
        f"\n{'warm':18}{'best peer':>10}"
        + "".join(f"{name:>20}" for name in ("no index", "in memory", "stored"))
    )
    for case in INDEXED:
        peers = measure_all(case, [*PEERS, "lakesift"], args)
        resident = peers.pop("lakesift")
        best = min(peer.median_ms for peer in peers.values())
        bare, stored = (in_new_process(case, path, f, resident, args) for f in (None, folder))
        cells = [f"{m.median_ms:.2f} ({best / m.median_ms:.1f}x)" for m in (bare, resident, stored)]
        print(f"{case.name:18}{best:10.2f}" + "".join(f"{cell:>20}" for cell in cells), flush=True)


def report_new_process(path: Path, folder: Path, args: argparse.Namespace) -> None:
    lookup = next(case for case in INDEXED if case.name == "unsorted-lookup")
    case = dataclasses.replace(lookup, group="cold")
    once = argparse.Namespace(**vars(args) | {"repeat": 1})
    peers = measure_all(case, PEERS, once)
    name, best = min(peers.items(), key=lambda peer: peer[1].first_ms)
    ours = statistics.median(
        in_new_process(case, path, folder, best, once).first_ms for _ in range(3)
    )
    print(
        f"\nnew process, one customer: {ours:.1f} with a stored index, {name} {best.first_ms:.1f}, "
        f"ratio {best.first_ms / ours:.1f}x"
    )


def report_service(path: Path, scratch: Path, build: Path) -> None:
    """The appended rows go to a tree of links, so that the table itself stays as it is."""
    table, feed, counts = scratch / "sales", scratch / "feed.parquet", scratch / "counts"
    shutil.copytree(path.resolve(), table, copy_function=lambda to, at: Path(at).symlink_to(to))
    customers = pq.read_table(path, columns=["customer_id"])[0].to_numpy()
    np.bincount(customers, minlength=1_000_000).astype(np.uint8).tofile(counts)
    rows = lakesift.open(path).query(limit=1000).to_arrow()
    newcomers = pa.array(-1 - np.arange(rows.num_rows))
    place = rows.schema.get_field_index("customer_id")
    pq.write_table(rows.set_column(place, "customer_id", newcomers), feed)

    target = "bench_index_service"
    subprocess.run(["cmake", "--build", build, "-t", target], check=True, stdout=subprocess.DEVNULL)
    command = [build / target, table, feed, counts, str(SERVICE_SECONDS)]
    output = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout
    lookups, refreshes, median, p99, peak_kb = map(float, output.split())
    peak = peak_kb * 1024 / 1e6
    print(
        f"\nservice: {lookups / SERVICE_SECONDS:.0f} look-ups a second, {refreshes:.0f} appends; "
        f"median {median:.1f}, p99 {p99:.1f}; peak resident {peak:.0f} MB of {MEMORY_LIMIT_MB}"
    )
    if peak > MEMORY_LIMIT_MB:
        sys.exit("the service passed its memory limit")


def main() -> None:
    options = parser()
    options.description = __doc__
    options.add_argument(
        "--build", type=Path, default=Path(__file__).resolve().parents[1] / "build"
    )
    args = options.parse_args()
    path = ensure(args.data, "sales", args.seed, args.scale)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name) / "indexes"
        if args.only != "service":
            report_building(path, folder)
            report_warm(path, folder, args)
            report_new_process(path, folder, args)
        report_service(path, Path(name), args.build)


if __name__ == "__main__":
    main()
