#!/usr/bin/env python3
"""Times lakesift.dask.read beside dask.dataframe.read_parquet, measures the costs per file and per
byte, and works out from them what a 100 TB table needs. Prints Markdown.

Both readers run on one cluster of single-threaded worker processes on loopback. A time is the
median of planning and computing the query. Needs Linux.
"""

import argparse
import math
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import dask
import dask.dataframe as dd
import pyarrow as pa
from distributed import Client, LocalCluster

import lakesift
import lakesift.dask
from datasets import ensure

PAGE = Path(__file__).parents[1] / "docs/scale.md"
HEADING = "## Figures\n"
TABLE_BYTES, TABLE_FILES, SPLIT_BYTES = 100e12, 1e6, 256 << 20


class Case(NamedTuple):
    name: str
    where: str | None
    filters: list[tuple[str, str, Any]] | None


CASES = [
    Case(
        "one partition",
        "year = 2024 AND month = 3 AND region = 'eu-west'",
        [("year", "==", 2024), ("month", "==", 3), ("region", "==", "eu-west")],
    ),
    Case("a range of ids", "id >= 1000 AND id < 3000", [("id", ">=", 1000), ("id", "<", 3000)]),
    Case("one customer", "customer_id = 4242", [("customer_id", "==", 4242)]),
    Case(
        "large sales of a year",
        "year = 2024 AND total_amount > 10000",
        [("year", "==", 2024), ("total_amount", ">", Decimal(10000))],
    ),
    Case("every row", None, None),
]


def timed(action: Callable[[], Any], repeat: int) -> tuple[float, Any]:
    """The median seconds after one run to warm up, and the answer."""
    answer, times = action(), []
    for _ in range(repeat):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times), answer


def totals(read: Callable[[], dd.DataFrame]) -> list[int]:
    return [int(total) for total in read()[["id", "quantity"]].sum().compute()]


def compare_on_dask(sales: Path, repeat: int) -> list[str]:
    lines = ["| query | lakesift ms | read_parquet ms | ratio |", "|---|--:|--:|--:|"]
    workers = len(os.sched_getaffinity(0))
    cluster = LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster):
        for case in CASES:
            ours = partial(lakesift.dask.read, sales, where=case.where)
            theirs = partial(dd.read_parquet, str(sales), filters=case.filters)
            own, answer = timed(partial(totals, ours), repeat)
            peer, expected = timed(partial(totals, theirs), repeat)
            if answer != expected:
                sys.exit(f"{case.name}: lakesift gave {answer}, not {expected}")
            lines.append(
                f"| {case.name} | {own * 1000:.0f} | {peer * 1000:.0f} | {peer / own:.1f}x |"
            )
    return lines


class Costs(NamedTuple):
    delta_plan: float
    hive_plan: float
    blob_bytes: float
    open_file: float
    bytes_per_second: float


def measure_costs(path_of: Callable[[str], Path], repeat: int) -> Costs:
    def one_core(name: str) -> lakesift.Table:
        return lakesift.open(path_of(name), threads=1)

    def per_file(name: str, action: Callable[[], Any]) -> tuple[float, Any]:
        seconds, answer = timed(action, repeat)
        return seconds / sum(1 for _ in path_of(name).glob("[!_]*/**/*.parquet")), answer

    def stream(name: str) -> None:
        for _ in pa.RecordBatchReader.from_stream(one_core(name)):
            pass

    def run_splits() -> None:
        for split in splits:
            split.query("id", threads=1).to_arrow()

    delta_plan, splits = per_file("delta", lambda: one_core("delta").query().splits(16))
    hive_plan, _ = per_file("sales", lambda: one_core("sales").query().splits(16))
    open_file, _ = per_file("delta", run_splits)
    blob_bytes = sum(len(bytes(split)) for split in splits) / len(
        one_core("delta").files().to_arrow()
    )
    seconds, _ = timed(partial(stream, "events.parquet"), repeat)
    speed = path_of("events.parquet").stat().st_size / seconds
    return Costs(delta_plan, hive_plan, blob_bytes, open_file, speed)


def work_out(costs: Costs) -> list[str]:
    def per_file(label: str, seconds: float) -> str:
        return f"| {label} | {seconds * 1e6:.1f} µs a file | {seconds * TABLE_FILES:.0f} s |"

    blob, speed = costs.blob_bytes, costs.bytes_per_second
    lines = [
        "| cost, on one core | measured | for a million files of 100 MB |",
        "|---|--:|--:|",
        per_file("planning, Delta", costs.delta_plan),
        per_file("planning, Hive", costs.hive_plan),
        f"| size of the splits | {blob:.0f} bytes a file | {blob * TABLE_FILES / 1e6:.0f} MB |",
        per_file("opening on a worker", costs.open_file),
        f"| decoding zstd | {speed / 1e6:.0f} MB/s | {TABLE_BYTES / speed / 3600:.0f} h |",
        "",
        "| share that is read | splits of 256 MiB | cores for 10 minutes | from the store |",
        "|--:|--:|--:|--:|",
    ]
    for share in (1, 0.1, 0.01, 0.001):
        size = TABLE_BYTES * share
        seconds = size / costs.bytes_per_second + costs.open_file * TABLE_FILES * share
        splits, cores = math.ceil(size / SPLIT_BYTES), math.ceil(seconds / 600)
        lines.append(f"| {share * 100:g}% | {splits:,} | {cores:,} | {size / 600 / 1e9:.1f} GB/s |")
    return lines


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument(
        "--data", type=Path, default=Path(tempfile.gettempdir()) / "lakesift-bench"
    )
    options.add_argument("--seed", type=int, default=1)
    options.add_argument("--scale", type=float, default=1.0, help="multiplies the row counts")
    options.add_argument("--repeat", type=int, default=2)
    options.add_argument("--update", action="store_true", help=f"put the result in {PAGE.name}")
    args = options.parse_args()

    path_of = partial(ensure, args.data, seed=args.seed, scale=args.scale)
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else os.uname().machine}"
    lines = [
        f"From `python bench/scale_out.py --seed {args.seed} --scale {args.scale:g} --update`,",
        f"with Dask {dask.__version__} on {cores}, and files in the page cache.",
        "",
        *compare_on_dask(path_of("sales"), args.repeat),
        "",
        *work_out(measure_costs(path_of, args.repeat)),
    ]
    print(*lines, sep="\n")
    if args.update:
        PAGE.write_text("\n".join([PAGE.read_text().split(HEADING)[0] + HEADING, *lines, ""]))


if __name__ == "__main__":
    main()
