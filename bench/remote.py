#!/usr/bin/env python3
"""Times queries on S3 beside the peers that can run them, and checks that they agree.

MinIO serves the tables on loopback, through a proxy that adds 30 ms to each request. A time is the
median, in ms, of opening the table and running the query into memory; requests and megabytes are
the proxy's counts for the same run. lakesift starts each run with no connections and empty caches,
while peers keep what they like. `ratio` is the fastest peer's time over lakesift's. DuckDB takes
part if its httpfs extension is installed. Run tests/python/remote/install-servers first.
"""

import argparse
import contextlib
import dataclasses
import importlib.util
import multiprocessing
import os
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np
import pyarrow as pa

from cases import CASES, Case
from datasets import ensure
from engines import Runner, prefix_as_range, sql
from run import digest, parser

# The tests' package has this script's name, so it must come first.
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "python"))
from remote.proxy import Proxy  # noqa: E402
from remote.servers import Minio, isolate  # noqa: E402

Options = dict[str, str]

KINDS = {
    "selective": [
        "prune/hive-partitions",
        "prune/hive-count",
        "prune/one-minute",
        "prune/bloom-lookup",
        "prune/first-rows",
        "delta/one-partition",
        "delta/stats-lookup",
    ],
    "full": ["filter/one-percent", "scan/zstd", "scan/hive"],
}


def open_lakesift(case: Case, uri: str, options: Options) -> Runner | None:
    import lakesift

    shape = {"select": case.select or None, "order_by": case.order_by, "limit": case.limit}
    return lambda where: pa.table(lakesift.open(uri, storage_options=options).query(where, **shape))


def open_polars(engine: Any, case: Case, uri: str, options: Options) -> Runner | None:
    import polars as pl

    scan = pl.scan_delta if case.table == "delta" else pl.scan_parquet
    source = f"{uri}/" if case.table == "sales" else uri

    def run(where: str | None) -> Any:
        frame = scan(source, storage_options=options, credential_provider=None)
        return frame.sql(sql(case, "self", prefix_as_range(where))).collect(engine=engine)

    return run


def open_datafusion(case: Case, uri: str, options: Options) -> Runner | None:
    from datafusion import SessionConfig, SessionContext
    from datafusion.object_store import AmazonS3

    if case.table == "delta":
        return None
    names = ["region", "access_key_id", "secret_access_key"]
    store = AmazonS3(
        uri.split("/")[2],
        endpoint=options["aws_endpoint_url"],
        allow_http=True,
        **{name: options[f"aws_{name}"] for name in names},
    )
    keys = [("year", pa.int64()), ("month", pa.int64()), ("region", pa.string())]
    source, keys = (f"{uri}/", keys) if case.table == "sales" else (uri, [])

    def run(where: str | None) -> Any:
        config = SessionConfig().set("datafusion.execution.parquet.pushdown_filters", "true")
        context = SessionContext(config)
        context.register_object_store("s3://", store)
        context.register_parquet("t", source, table_partition_cols=keys)
        return context.sql(sql(case, "t", where)).to_arrow_table()

    return run


def open_duckdb(case: Case, uri: str, options: Options) -> Runner | None:
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    installed = db.sql("SELECT extension_name FROM duckdb_extensions() WHERE installed").fetchall()
    if case.table == "delta" or ("httpfs",) not in installed:
        return None
    db.execute("LOAD httpfs; SET enable_external_file_cache = false")
    db.execute(
        "CREATE SECRET (TYPE s3, KEY_ID '{aws_access_key_id}', SECRET '{aws_secret_access_key}', "
        "ENDPOINT '{}', URL_STYLE 'path', USE_SSL false)".format(
            options["aws_endpoint_url"].removeprefix("http://"), **options
        )
    )
    source = f"read_parquet('{uri}')"
    if case.table == "sales":
        types = "{'year': BIGINT, 'month': BIGINT}"
        source = f"read_parquet('{uri}/**/*.parquet', hive_types = {types})"
    return lambda where: db.sql(sql(case, source, where)).to_arrow_table()


def open_deltalake(case: Case, uri: str, options: Options) -> Runner | None:
    from deltalake import DeltaTable, QueryBuilder

    def run(where: str | None) -> Any:
        table = DeltaTable(uri, storage_options=options)
        return QueryBuilder().register("t", table).execute(sql(case, "t", where)).read_all()

    return run if case.table == "delta" else None


ENGINES: dict[str, Callable[[Case, str, Options], Runner | None]] = {
    "lakesift": open_lakesift,
    "polars": partial(open_polars, "auto"),
    "datafusion": open_datafusion,
    "duckdb": open_duckdb,
    "deltalake": open_deltalake,
}

# What a worker process holds between calls.
held: dict[str, Any] = {}


def prepare(engine: str, case: Case, uri: str, options: Options) -> bool:
    held["run"] = ENGINES[engine](case, uri, options)
    return held["run"] is not None


def run_once(where: str | None) -> tuple[float, int]:
    held["result"] = None
    start = time.perf_counter()
    held["result"] = held["run"](where)
    return (time.perf_counter() - start) * 1000, len(held["result"])


def last_digest(case: Case) -> tuple[Any, ...]:
    """Of a large result, only a sample that depends on the first column is hashed."""
    table = pa.table(held.pop("result"))
    if case.limit and not case.order_by:  # any rows will do
        table = table.slice(0, 0)
    if len(table) > 500_000:
        sample = f"hash({table.column_names[0]}) % 31 = 0"
        table = duckdb.from_arrow(table).filter(sample).to_arrow_table()
    return digest(table)


class Measurement(NamedTuple):
    ms: float
    requests: int
    megabytes: float


@dataclasses.dataclass
class Bench:
    proxy: Proxy
    options: Options
    workers: dict[str, ProcessPoolExecutor]

    def measure(
        self, engine: str, case: Case, uri: str, filters: list[str | None]
    ) -> tuple[Measurement, list[Any]] | None:
        worker, sendable = self.workers[engine], dataclasses.replace(case, where=None)
        if not worker.submit(prepare, engine, sendable, uri, self.options).result():
            return None
        runs, answers = [], []
        for where in filters:
            self.proxy.forget()
            ms, rows = worker.submit(run_once, where).result()
            runs.append(Measurement(ms, len(self.proxy.requests), sum(self.proxy.body_sizes) / 1e6))
            answers.append(rows)
        return statistics.median_low(runs), [
            *answers,
            worker.submit(last_digest, sendable).result(),
        ]

    def compare(self, case: Case, uri: str, filters: list[str | None]) -> float:
        """Prints a row for each engine that agrees with the first peer, and returns the ratio."""
        found = {engine: self.measure(engine, case, uri, filters) for engine in self.workers}
        results = {engine: result for engine, result in found.items() if result}
        ours, answers = results.pop("lakesift")
        if answers != next(iter(results.values()))[1]:
            sys.exit(f"{case.name}: lakesift gave {answers}, unlike {results}")
        for engine in [engine for engine, (_, theirs) in results.items() if theirs != answers]:
            print(f"{case.name}: {engine} gave other rows", file=sys.stderr)
        peers = {engine: run for engine, (run, theirs) in results.items() if theirs == answers}
        ratio = min(peer.ms for peer in peers.values()) / ours.ms
        for engine, run in {"lakesift": ours, **peers}.items():
            label, tail = (f"remote/{case.name}", f"{ratio:8.2f}x") if run is ours else ("", "")
            figures = f"{run.ms:9.0f}{run.requests:10}{run.megabytes:9.1f}"
            print(f"{label:24}{engine:12}{figures}{tail}", flush=True)
        return ratio


@contextlib.contextmanager
def running_bench(server: Minio, delay_ms: float) -> Iterator[Bench]:
    with contextlib.ExitStack() as stack:
        proxy = stack.enter_context(Proxy(server.port, delay=delay_ms / 1000))
        spawn = multiprocessing.get_context("spawn")
        engines = filter(importlib.util.find_spec, ENGINES)
        workers = {name: stack.enter_context(ProcessPoolExecutor(1, spawn)) for name in engines}
        yield Bench(proxy, server.options(proxy.port), workers)


def report(args: argparse.Namespace) -> None:
    by_name = {f"{case.group}/{case.name}": case for case in CASES}
    chosen = [
        (kind, name) for kind in KINDS for name in KINDS[kind] if args.only in f"{kind}/{name}"
    ]
    ratios = defaultdict(list)
    with Minio() as server, running_bench(server, args.delay) as bench:
        bucket, uris = server.new_bucket(), {}
        print(f"{'case':24}{'engine':12}{'ms':>9}{'requests':>10}{'MB':>9}{'ratio':>9}")
        for kind, name in chosen:
            case, rng = by_name[name], np.random.default_rng(args.seed + 1)
            path = ensure(args.data, case.table, args.seed, args.scale)
            if case.table not in uris:
                uris[case.table] = bucket.upload(path, case.table)
            filters = [case.where(rng, path) if case.where else None for _ in range(args.repeat)]
            ratios[kind].append(bench.compare(case, uris[case.table], filters))
    for kind, values in ratios.items():
        mean = statistics.geometric_mean(values)
        print(f"remote, {kind}: geometric mean {mean:.2f}x, worst {min(values):.2f}x")


if __name__ == "__main__":
    arguments = parser()
    arguments.description = __doc__
    arguments.add_argument("--delay", type=float, default=30, help="ms added to each request")
    arguments.set_defaults(repeat=3)
    isolate(os.environ)
    report(arguments.parse_args())
