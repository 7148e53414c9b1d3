#!/usr/bin/env python3
"""Times the command line's printing and start-up, and Python's per-call overhead.

Printing goes to /dev/null. lakesift's time is that of the whole process, and a peer's that of one
call in a running one. Times are medians in ms. `peak MB` is the program's resident memory while it
streams into a pipe on two threads. Needs Linux, and the `lakesift` package importable.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

import lakesift
from datasets import ensure

TABLES = ["sales", "events.parquet", "orders.parquet", "wide.parquet", "nested.parquet"]
CHECKED_CELLS = 400_000


def median_ms(action: Callable[[], object], repeat: int) -> float:
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        action()
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times)


def run_quietly(*command: object) -> None:
    subprocess.run([str(word) for word in command], stdout=subprocess.DEVNULL, check=True)


def connect() -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.execute("SET enable_progress_bar = false")
    return db


def duckdb_source(path: Path) -> str:
    if path.is_dir():
        types = "{'year': BIGINT, 'month': BIGINT}"
        return f"read_parquet('{path}/*/*/*/*.parquet', hive_types = {types})"
    return f"read_parquet('{path}')"


def check_text(program: Path, path: Path, form: str) -> None:
    """Has DuckDB parse the first rows of our text, and compares them with its own reading."""
    db = connect()
    source = db.sql(f"FROM {duckdb_source(path)}")
    limit = CHECKED_CELLS // len(source.columns)
    types = dict(zip(source.columns, map(str, source.types)))
    with tempfile.NamedTemporaryFile() as text:
        command = [str(program), "query", str(path), "--format", form, "--limit", str(limit)]
        subprocess.run(command, stdout=text, check=True)
        if form == "jsonl":
            parsed = f"FROM read_ndjson('{text.name}', columns = {types})"
        else:
            casts = (
                f"{name}::{'JSON::' * ('[' in kind or 'STRUCT' in kind)}{kind} AS {name}"
                for name, kind in types.items()
            )
            parsed = f"SELECT {', '.join(casts)} FROM read_csv('{text.name}', all_varchar = true)"
        if db.sql(parsed).fetchall() != source.limit(limit).fetchall():
            sys.exit(f"{path.name}: the {form} text does not read back as the table")


def peak_megabytes(program: Path, path: Path, form: str) -> float:
    command = [str(program), "query", str(path), "--format", form, "--threads", "2"]
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        while process.stdout.read(1 << 20):
            status = Path(f"/proc/{process.pid}/status").read_text()
            if found := re.search(r"VmHWM:\s*(\d+)", status):
                peak = int(found[1])
    return peak * 1024 / 1e6


def polars_sink(path: Path, form: str) -> None:
    frame = pl.scan_parquet(path)
    with open(os.devnull, "wb") as sink:
        (frame.sink_csv if form == "csv" else frame.sink_ndjson)(sink)


def report_printing(args: argparse.Namespace) -> None:
    heads = ["lakesift", "duckdb", "polars", "vs duckdb", "vs fastest", "peak MB"]
    print(f"{'printing':16}" + "".join(f"{head:>12}" for head in heads))
    db, ratios = connect(), []
    for name in TABLES:
        path = ensure(args.data, name, args.seed, args.scale)
        for form in ("csv", "jsonl"):
            check_text(args.program, path, form)
            options = f"FORMAT {form.removesuffix('l')}, USE_TMP_FILE false"
            copy = f"COPY (FROM {duckdb_source(path)}) TO '{os.devnull}' ({options})"
            ours = partial(run_quietly, args.program, "query", path, "--format", form)
            actions = [ours, partial(db.execute, copy), partial(polars_sink, path, form)]
            if form == "csv" and name == "nested.parquet":
                actions.pop()  # Polars writes no nested values to CSV.
            own, *peers = (median_ms(action, args.repeat) for action in actions)
            ratios.append((peers[0] / own, min(peers) / own))
            cells = [*(f"{ms:.0f}" for ms in (own, *peers)), "-"][:3]
            cells += [f"{ratio:.2f}x" for ratio in ratios[-1]]
            cells.append(f"{peak_megabytes(args.program, path, form):.0f}")
            label = f"{path.stem}/{form}"
            print(f"{label:16}" + "".join(f"{cell:>12}" for cell in cells), flush=True)
    means = [statistics.geometric_mean(column) for column in zip(*ratios)]
    print(f"geometric mean: {means[0]:.2f}x DuckDB, {means[1]:.2f}x the fastest peer\n")


def report_start_up(program: Path, tiny: Path) -> None:
    def python(code: str) -> Callable[[], None]:
        return partial(run_quietly, sys.executable, "-c", code)

    query = [str(program), "query", str(tiny), "--where", "id = 7"]
    if subprocess.check_output(query) != b'{"id":7,"name":"n7"}\n':
        sys.exit("the tiny query's answer is wrong")
    processes = {
        "an empty program": (partial(run_quietly, "true"), 100),
        "lakesift query": (partial(run_quietly, *query), 100),
        "python": (python("pass"), 10),
        "python, import lakesift": (python("import lakesift"), 10),
        "python, import duckdb": (python("import duckdb"), 3),
        "python, import polars": (python("import polars"), 3),
    }
    print(f"{'whole process':32}{'ms':>8}")
    for label, (action, repeat) in processes.items():
        print(f"{label:32}{median_ms(action, repeat):8.2f}")


def report_calls(tiny: Path) -> None:
    db, table = connect(), lakesift.open(tiny)
    calls: dict[str, Callable[[], int]] = {
        "count, table kept": lambda: table.query("id = 7").count(),
        "to_arrow, table kept": lambda: len(table.query("id = ?", [7]).to_arrow()),
        "open and to_arrow": lambda: len(lakesift.open(tiny).query("id = 7").to_arrow()),
        "duckdb": lambda: len(db.sql(f"FROM '{tiny}' WHERE id = 7").to_arrow_table()),
        "polars": lambda: len(pl.scan_parquet(tiny).filter(id=7).collect()),
    }
    if any(call() != 1 for call in calls.values()):
        sys.exit("a call's answer is wrong")
    times = {label: median_ms(call, 500) * 1000 for label, call in calls.items()}
    print(f"\n{'a call from Python':32}{'µs':>8}")
    for label, micros in times.items():
        print(f"{label:32}{micros:8.0f}")
    ratio = min(times["duckdb"], times["polars"]) / times["open and to_arrow"]
    print(f"open and to_arrow: {ratio:.1f}x the fastest peer")


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument(
        "--program", type=Path, default=Path(__file__).parents[1] / "build/lakesift"
    )
    options.add_argument(
        "--data", type=Path, default=Path(tempfile.gettempdir()) / "lakesift-bench"
    )
    options.add_argument("--seed", type=int, default=1)
    options.add_argument("--scale", type=float, default=0.2, help="multiplies the row counts")
    options.add_argument("--repeat", type=int, default=3)
    args = options.parse_args()

    report_printing(args)
    with tempfile.TemporaryDirectory() as scratch:
        tiny = Path(scratch) / "tiny.parquet"
        pq.write_table(pa.table({"id": range(100), "name": [f"n{i}" for i in range(100)]}), tiny)
        report_start_up(args.program, tiny)
        report_calls(tiny)


if __name__ == "__main__":
    main()
