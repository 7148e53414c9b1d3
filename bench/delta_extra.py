#!/usr/bin/env python3
"""Times Delta tables with deletion vectors, and planning on checkpoints of up to a million files.

The first part reads like run.py. In the second, each engine gets a new process, opens the table and
lists the files for a filter once; no data file exists. Memory is what that adds to the process's
peak. `ratio` is deltalake's time over lakesift's.
"""

import json
import multiprocessing
import re
import shutil
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.random import Generator

import datasets
import run
from cases import Case

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "python"))
import delta_tables as logs  # noqa: E402

FILES_PER_DAY = 500


def write_deletions(path: Path, rng: Generator, scale: float) -> None:
    """40 files, each with 2% of its rows deleted at random and a further run of 5%."""
    columns = {"id": "long", "amount": "double", "note": "string"}
    log = logs.Log(path, logs.protocol("deletionVectors"), logs.metadata(columns))
    rows = int(100_000 * scale)
    for first in range(0, 40 * rows, rows):
        data = {
            "id": np.arange(first, first + rows),
            "amount": rng.random(rows) * 1000,
            "note": datasets.pick(rng, datasets.words(rng, 50), rows),
        }
        bounds = {"minValues": {"id": first}, "maxValues": {"id": first + rows - 1}}
        start = int(rng.integers(rows // 2))
        deleted = {*rng.integers(rows, size=rows // 50).tolist(), *range(start, start + rows // 20)}
        log.commit(log.hide(log.add(data, stats=bounds | {"tightBounds": False}), deleted))


def glue(*pieces: Any) -> Any:
    texts = [p if isinstance(p, str) else pa.array(p).cast(pa.string()) for p in pieces]
    return pc.binary_join_element_wise(*texts, "")


def write_checkpoint(path: Path, rng: Generator, scale: float) -> None:
    """A checkpoint of a million files in no order, each of 1,000 consecutive ids."""
    columns = {"id": "long", "amount": "double", "note": "string", "day": "integer"}
    log = logs.Log(path, logs.protocol(), logs.metadata(columns, ["day"]))
    checkpoint = log.checkpoint(log.definition)
    head = pq.read_table(checkpoint)
    count = int(1_000_000 * scale)
    numbers = rng.permutation(count)
    days = glue(numbers // FILES_PER_DAY)
    members = {
        "path": glue("day=", days, "/part-00000-", datasets.hex_ids(rng, count), ".snappy.parquet"),
        "partitionValues": pa.MapArray.from_arrays(range(count + 1), pa.repeat("day", count), days),
        "size": rng.integers(1, 10**8, count),
        "modificationTime": np.zeros(count, np.int64),
        "dataChange": np.zeros(count, bool),
        "stats": glue(
            '{"numRecords":1000,"minValues":{"id":',
            numbers * 1000,
            ',"amount":',
            rng.random(count),
            ',"note":"abc"},"maxValues":{"id":',
            numbers * 1000 + 999,
            ',"amount":',
            rng.random(count) + 999,
            ',"note":"xyz"},"nullCount":{"id":0,"amount":0,"note":0}}',
        ),
        "deletionVector": pa.nulls(count, logs.DESCRIPTOR),
    }
    adds = pa.table({"add": pa.table(members).to_struct_array()})
    pq.write_table(pa.concat_tables([head, adds], promote_options="default"), checkpoint)
    (log.folder / "_last_checkpoint").write_text(json.dumps({"version": 0, "size": count + 2}))


datasets.WRITERS |= {"delta-deletions": write_deletions, "delta-checkpoint": write_checkpoint}

# The table's name tells the engines that it is Delta, so it is linked under that name.
DELETION_CASES = [
    Case("deletions", "scan", "delta"),
    Case("deletions", "filter", "delta", lambda r, _: f"amount < {r.integers(5, 15)}"),
    Case("deletions", "lookup", "delta", lambda r, _: f"id = {r.integers(400_000)}"),
]


def peak_megabytes() -> float:
    peak = re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    assert peak
    return int(peak[1]) / 1024


def plan(engine: str, path: Path, where: str) -> tuple[float, float, list[str]]:
    """Seconds, megabytes and the files' names."""
    from deltalake import DeltaTable

    import lakesift

    pa.table({"": [0]})  # its first call imports pandas, which is no engine's work
    before, start = peak_megabytes(), time.perf_counter()
    if engine == "lakesift":
        files = pa.table(lakesift.open(path).files(where))["path"].to_pylist()
    else:
        files = DeltaTable(path).file_uris(file_pruning_predicate=where)
    seconds = time.perf_counter() - start
    return seconds, peak_megabytes() - before, sorted(Path(name).name for name in files)


def report_planning(path: Path, label: str, where: str) -> None:
    results = []
    for engine in ("lakesift", "deltalake"):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            results.append(process.submit(plan, engine, path, where).result())
    ours, theirs = results
    if not ours[2] or ours[2] != theirs[2]:
        sys.exit(f"{label}: lakesift chose {len(ours[2])} files, and deltalake {len(theirs[2])}")
    cells = "".join(f"{f'{s * 1000:.0f} ms, {mb:.0f} MB':>22}" for s, mb, _ in results)
    print(f"{label:32}{cells}{theirs[0] / ours[0]:>11.2f}x", flush=True)


def main() -> None:
    args = run.parser().parse_args()
    root = args.data
    if "deletions".startswith(args.only):
        table = datasets.ensure(root, "delta-deletions", args.seed, args.scale)
        args.data = root / "deletions"
        link = args.data / table.parent.name / "delta"
        shutil.rmtree(link.parent, ignore_errors=True)
        link.parent.mkdir(parents=True)
        link.symlink_to(table.resolve())
        run.report(DELETION_CASES, args)
    if "planning".startswith(args.only):
        print(f"\n{'planning':32}{'lakesift':>22}{'deltalake':>22}{'ratio':>12}")
        for scale in (args.scale / 10, args.scale):
            table = datasets.ensure(root, "delta-checkpoint", args.seed, scale)
            files = f"{int(1_000_000 * scale):,} files"
            report_planning(table, f"one partition of {files}", "day = 1")
            report_planning(table, f"one id in {files}", "id = 123456")


if __name__ == "__main__":
    main()
