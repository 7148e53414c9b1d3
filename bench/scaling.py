"""Measures how streaming scales: from one thread to two, and to ten times the rows.

Each figure comes from a new process that streams a whole table and drops its batches. Times are
medians in ms, and memory is what streaming adds to the process's peak.
"""

import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pyarrow as pa

import varied_datasets  # noqa: F401  (it registers their tables)
from datasets import ensure
from run import parser

TABLES = ["orders.parquet", "events.parquet", "nested.parquet", "one-group.parquet", "sales"]


def peak_megabytes() -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def stream(path: Path, threads: int, repeat: int) -> tuple[float, float]:
    import lakesift

    before, times = peak_megabytes(), []
    for _ in range(repeat):
        start = time.perf_counter()
        query = lakesift.open(path, threads=threads).query()
        rows = sum(len(batch) for batch in pa.RecordBatchReader.from_stream(query))
        times.append((time.perf_counter() - start) * 1000)
        if rows != query.count():
            raise SystemExit(f"{path.name}: streamed {rows} rows of {query.count()}")
    return statistics.median(times), peak_megabytes() - before


def in_new_process(path: Path, threads: int, repeat: int) -> tuple[float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(stream, path, threads, repeat).result()


if __name__ == "__main__":
    args = parser().parse_args()
    heads = ["1 thread", "2 threads", "speed-up", "MB", "tenth: ms", "tenth: MB", "growth"]
    print(f"{'table':20}" + "".join(f"{head:>12}" for head in heads))
    for name in TABLES:
        whole, tenth = (ensure(args.data, name, args.seed, args.scale / n) for n in [1, 10])
        alone, _ = in_new_process(whole, 1, args.repeat)
        both, memory = in_new_process(whole, 2, args.repeat)
        small, small_memory = in_new_process(tenth, 2, args.repeat)
        cells = [alone, both, alone / both, memory, small, small_memory, both / small]
        print(f"{name:20}" + "".join(f"{cell:12.2f}" for cell in cells), flush=True)
