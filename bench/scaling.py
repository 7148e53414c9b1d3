"""Measures how streaming scales: from one thread to two, and to ten times the rows.

A run streams a whole table and drops its batches. The runs that are compared take turns on tables
that stay open, so that the machine's noise falls on them alike. Times are medians in ms. `machine`
is the speed-up of two one-thread runs at once, which share nothing: all that the two cores can
give. Memory is what streaming on two threads adds to the peak of a new process.
"""

import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa

import lakesift
import varied_datasets  # noqa: F401  (it registers their tables)
from datasets import ensure
from run import parser

TABLES = ["orders.parquet", "events.parquet", "nested.parquet", "one-group.parquet", "sales"]


def peak_megabytes() -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def stream(table: lakesift.Table) -> float:
    start = time.perf_counter()
    query = table.query()
    rows = sum(len(batch) for batch in pa.RecordBatchReader.from_stream(query))
    elapsed = time.perf_counter() - start
    if rows != query.count():
        raise SystemExit(f"streamed {rows} rows of {query.count()}")
    return elapsed * 1000


def stream_apart(*tables: lakesift.Table) -> float:
    with ThreadPoolExecutor(len(tables)) as threads:
        return statistics.mean(threads.map(stream, tables))


def added_megabytes(path: Path) -> float:
    before = peak_megabytes()
    stream(lakesift.open(path, threads=2))
    return peak_megabytes() - before


def in_new_process(path: Path) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(added_megabytes, path).result()


if __name__ == "__main__":
    command_line = parser()
    command_line.set_defaults(repeat=11)
    args = command_line.parse_args()
    heads = ["1 thread", "2 threads", "speed-up", "machine", "MB", "tenth: ms", "growth"]
    print(f"{'table':20}" + "".join(f"{head:>12}" for head in heads))
    for name in TABLES:
        whole, tenth = (ensure(args.data, name, args.seed, args.scale / n) for n in [1, 10])
        one, other, two = (lakesift.open(whole, threads=n) for n in [1, 1, 2])
        small = lakesift.open(tenth, threads=2)
        turns = [
            (stream(one), stream(two), stream_apart(one, other), stream(small))
            for _ in range(args.repeat)
        ]
        alone, both, apart, less = map(statistics.median, zip(*turns, strict=True))
        memory = in_new_process(whole)
        cells = [alone, both, alone / both, 2 * alone / apart, memory, less, both / less]
        print(f"{name:20}" + "".join(f"{cell:12.2f}" for cell in cells), flush=True)
