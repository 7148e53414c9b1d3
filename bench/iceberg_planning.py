#!/usr/bin/env python3
"""Times planning on an Iceberg table of 100,000 files, of which none exists.

Each engine gets a new process, opens the table and lists the files for a filter once. Memory is
that process's peak, and what the work added to it. `ratio` is pyiceberg's time over lakesift's.
"""

import multiprocessing
import struct
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

FILES_PER_DAY = 500
COLUMNS = 10
FILTERS = [None, "day = 17", "id = 1234567"]


def write_manifests(path: Path, rng: Any, scale: float) -> None:
    """A commit a day. Each file has 1,000 consecutive ids, and metrics of ten columns."""
    import pyarrow as pa
    from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
    from pyiceberg.typedef import Record

    import datasets

    names = ["id", *(f"c{number}" for number in range(COLUMNS - 2))]
    schema = pa.schema(dict.fromkeys(names, pa.int64()) | {"day": pa.int32()})
    ids = range(1, COLUMNS + 1)

    def entry(number: int, day: int) -> DataFile:
        def bounds(id: int) -> dict[int, bytes]:
            values = [id, *rng.integers(10**9, size=COLUMNS - 2).tolist()]
            return dict(zip(ids, [*(struct.pack("<q", v) for v in values), struct.pack("<i", day)]))

        name = uuid.UUID(bytes=rng.bytes(16))
        return DataFile.from_args(
            content=DataFileContent.DATA,
            file_path=f"{table.location()}/data/day={day}/00000-0-{name}.parquet",
            file_format=FileFormat.PARQUET,
            partition=Record(day),
            record_count=1000,
            file_size_in_bytes=90_000,
            column_sizes=dict(zip(ids, rng.integers(9000, size=COLUMNS).tolist())),
            value_counts=dict.fromkeys(ids, 1000),
            null_value_counts=dict.fromkeys(ids, 0),
            lower_bounds=bounds(1000 * number),
            upper_bounds=bounds(1000 * number + 999),
        )

    with datasets.iceberg_table(path, schema) as table:
        for day in range(int(100_000 * scale) // FILES_PER_DAY):
            with table.transaction() as change, change.update_snapshot().fast_append() as append:
                for number in range(day * FILES_PER_DAY, (day + 1) * FILES_PER_DAY):
                    append.append_data_file(entry(number, day))


def lakesift_planner() -> Callable[[Path, str | None], int]:
    import pyarrow as pa

    import lakesift

    def plan(path: Path, where: str | None) -> int:
        batches = pa.RecordBatchReader.from_stream(lakesift.open(path).files(where))
        return sum(batch.num_rows for batch in batches)

    return plan


def pyiceberg_planner() -> Callable[[Path, str | None], int]:
    from pyiceberg.table import StaticTable

    def plan(path: Path, where: str | None) -> int:
        return len(list(StaticTable.from_metadata(str(path)).scan(where or "true").plan_files()))

    return plan


def peak_mb() -> float:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def measure(planner: Any, path: Path, where: str | None) -> tuple[int, float, float, float]:
    plan = planner()
    before, start = peak_mb(), time.perf_counter()
    files = plan(path, where)
    return files, (time.perf_counter() - start) * 1000, peak_mb(), peak_mb() - before


def main() -> None:
    import datasets
    import run

    args = run.parser().parse_args()
    datasets.WRITERS["iceberg-manifests"] = write_manifests
    path = datasets.ensure(args.data, "iceberg-manifests", args.seed, args.scale)
    run.print_row(
        "filter", ["files", "lakesift ms", "MB (added)", "pyiceberg ms", "MB (added)", "ratio"]
    )
    for where in FILTERS:
        results = []
        for planner in (lakesift_planner, pyiceberg_planner):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
                results.append(worker.submit(measure, planner, path, where).result())
        ours, theirs = results
        assert ours[0] == theirs[0], f"{ours[0]} files, but pyiceberg has {theirs[0]}"
        cells = [
            text
            for _, ms, peak, added in results
            for text in (f"{ms:.1f}", f"{peak:.0f} ({added:.0f})")
        ]
        run.print_row(where or "none", [str(ours[0]), *cells, f"{theirs[1] / ours[1]:.1f}x"])


if __name__ == "__main__":
    main()
