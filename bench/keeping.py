#!/usr/bin/env python3
"""Times keeping a Delta table beside deltalake, each with its defaults.

Each run is a new process, which gets its own copy of a table that deltalake wrote. A time is the
median, in ms, of the call alone. Only lakesift syncs its files to disk, and its time includes that.
`MB` is how far the call raised the process's peak memory. Both engines must leave the same rows.
`history` times one append to tables with ever more commits.
"""

import argparse
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake

import lakesift

APPENDS, APPENDED_ROWS = 200, 100
CASES = {  # the table that each starts from, and its operation and argument
    "create": (None, "create", None),
    "create-partitioned": (None, "create", "ship_mode"),
    "appends": ("small", "append", None),
    "appends-open-table": ("small", "append", "open"),
    "delete-key": ("large", "delete", "order_key = 12345"),
    "delete-scattered": ("large", "delete", "part_key < 100"),
    "delete-partition": ("partitioned", "delete", "ship_mode = 'AIR'"),
    "compact": ("fragmented", "compact", None),
    "compact-partitioned": ("partitioned", "compact", None),
}
COMMITS = {"small": 1, "large": 8, "partitioned": 20, "fragmented": 200}


def with_lakesift(path: Path, rows: pa.Table, operation: str, argument: str | None) -> None:
    if operation == "create":
        lakesift.write(path, rows, table_format="delta", partition_by=argument)
    elif operation == "delete":
        lakesift.delete(path, argument)
    elif operation == "compact":
        lakesift.compact(path)
    elif argument:
        with lakesift.Writer(path, mode="append") as writer:
            for batch in rows.to_batches(APPENDED_ROWS):
                writer.write(batch)
                writer.commit()
    else:
        for batch in rows.to_batches(APPENDED_ROWS):
            lakesift.write(path, batch, "append")


def with_deltalake(path: Path, rows: pa.Table, operation: str, argument: str | None) -> None:
    if operation == "create":
        write_deltalake(path, rows, partition_by=argument)
    elif operation == "delete":
        DeltaTable(path).delete(argument)
    elif operation == "compact":
        DeltaTable(path).optimize.compact()
    else:
        target = DeltaTable(path) if argument else path
        for batch in rows.to_batches(APPENDED_ROWS):
            write_deltalake(target, batch, mode="append")


ENGINES: dict[str, Callable[[Path, pa.Table, str, str | None], None]] = {
    "lakesift": with_lakesift,
    "deltalake": with_deltalake,
}


def memory_mb(name: str) -> float:
    return int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def run_once(engine: str, case: str, folder: Path) -> None:
    """Prints the time, and the memory beyond the input's."""
    _, operation, argument = CASES[case]
    name = {"create": "rows", "append": "few"}.get(operation)
    rows = pq.read_table(folder / f"{name}.parquet") if name else None
    Path("/proc/self/clear_refs").write_text("5")
    before, start = memory_mb("VmRSS"), time.perf_counter()
    ENGINES[engine](folder / "table", rows, operation, argument)
    print(json.dumps([(time.perf_counter() - start) * 1000, memory_mb("VmHWM") - before]))


def prepare(folder: Path, args: argparse.Namespace, cases: list[str]) -> None:
    from datasets import orders_table  # noqa: PLC0415 (the timed processes need none of its imports)

    rng = np.random.default_rng(args.seed)
    rows, few = orders_table(rng, args.rows), orders_table(rng, APPENDS * APPENDED_ROWS)
    pq.write_table(rows, folder / "rows.parquet")
    pq.write_table(few, folder / "few.parquet")
    for name in {CASES[case][0] for case in cases} - {None}:
        source, target = few if name == "small" else rows, folder / name
        size = -(-source.num_rows // COMMITS[name])
        key = "ship_mode" if name == "partitioned" else None
        for start in range(0, source.num_rows, size):
            write_deltalake(target, source.slice(start, size), mode="append", partition_by=key)


def measure(engine: str, case: str, folder: Path, repeat: int) -> tuple[float, float, object]:
    table, results = folder / "table", []
    for _ in range(repeat):
        shutil.rmtree(table, ignore_errors=True)
        if CASES[case][0]:
            shutil.copytree(folder / CASES[case][0], table)
        command = [sys.executable, __file__, case, "--engine", engine, "--data", str(folder)]
        results.append(json.loads(subprocess.check_output(command)))
    sums = "count(*), sum(order_key), sum(price), sum(length(comment)), min(ship_mode)"
    digest = lakesift.sql(f"SELECT {sums} FROM '{table}'").to_arrow()
    times, sizes = zip(*results, strict=True)
    return statistics.median(times), max(sizes), digest


def time_history(folder: Path, most: int) -> None:
    rows, table = pq.read_table(folder / "few.parquet").slice(0, APPENDED_ROWS), folder / "history"
    times = []
    for version in range(1, most + 1):
        start = time.perf_counter()
        lakesift.write(table, rows, "append", table_format="delta")
        times.append((time.perf_counter() - start) * 1000)
        if version in (100, 1000, most):
            last = times[-100:]
            print(
                f"history of {version} commits: median {statistics.median(last):.2f} ms, "
                f"mean with the checkpoint {statistics.mean(last):.2f} ms"
            )


def print_row(label: str, cells: list[str]) -> None:
    print(f"{label:24}" + "".join(f"{cell:>11}" for cell in cells), flush=True)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("only", nargs="?", default="", help="the start of a case's name")
    options.add_argument("--data", type=Path, default=Path(tempfile.gettempdir()))
    options.add_argument("--seed", type=int, default=1)
    options.add_argument("--rows", type=int, default=2_000_000)
    options.add_argument("--commits", type=int, default=5000, help="of the longest history")
    options.add_argument("--repeat", type=int, default=3)
    options.add_argument("--engine", help=argparse.SUPPRESS)
    args = options.parse_args()
    if args.engine:
        return run_once(args.engine, args.only, args.data)

    cases, ratios = [case for case in CASES if case.startswith(args.only)], []
    print_row("case", ["lakesift", "MB", "deltalake", "MB", "ratio"])
    with tempfile.TemporaryDirectory(dir=args.data) as name:
        prepare(Path(name), args, cases)
        for case in cases:
            ours, theirs = (measure(engine, case, Path(name), args.repeat) for engine in ENGINES)
            if ours[2] != theirs[2]:
                sys.exit(f"{case}: the engines left different rows")
            ratios.append(theirs[0] / ours[0])
            cells = [f"{figure:.0f}" for figure in (*ours[:2], *theirs[:2])]
            print_row(case, [*cells, f"{ratios[-1]:.2f}x"])
        if ratios:
            print(f"geometric mean {statistics.geometric_mean(ratios):.2f}x")
        if "history".startswith(args.only):
            time_history(Path(name), args.commits)
    return None


if __name__ == "__main__":
    main()
