"""Queries beyond the core groups: `encoding` has a case for each, `types` has column types and
the filters on them, `zstd` a file of Polars' defaults, `expressions` computed values, and
`varied` all the rest."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from numpy.random import Generator

import varied_datasets  # noqa: F401  (it registers their tables)
from cases import COUNT, Case, discounted_year

ALL = ("*",)


def share_of_parts(share: float) -> Callable[[Generator, Path], str]:
    def where(rng: Generator, _: Path) -> str:
        size = int(200_000 * share)
        low = rng.integers(200_000 - size)
        return f"part_key BETWEEN {low} AND {low + size - 1}"

    return where


def many_parts(rng: Generator, _: Path) -> str:
    return f"part_key IN ({', '.join(map(str, rng.choice(200_000, 10_000, replace=False)))})"


def forecast_revenue(rng: Generator, path: Path) -> str:
    where = discounted_year(rng, path).replace("ship_date", "l_shipdate")
    return where.replace("discount", "l_discount").replace("quantity", "l_quantity")


def letters(rng: Generator, count: int) -> str:
    return "".join(rng.choice(list("etaoin"), count))


def many_uids(rng: Generator, path: Path) -> str:
    uids = pq.read_table(path, columns=["uid"])["uid"]
    chosen = uids.take(rng.integers(len(uids), size=10_000)).to_pylist()
    return f"uid IN ({', '.join(map(repr, chosen))})"


def some_ids(count: int, more: str = "") -> Callable[[Generator, Path], str]:
    def where(rng: Generator, path: Path) -> str:
        first = rng.integers(pq.read_metadata(path).num_rows - count)
        return f"id BETWEEN {first} AND {first + count - 1} {more}"

    return where


def mixed(name: str, where: Callable[[Generator, Path], str] | None, *select: str) -> Case:
    return Case("types", name, "mixed.parquet", where, select)


def zstd(name: str, where: str | None, floor: tuple[str, ...], *select: str, **shape: Any) -> Case:
    """`where` gets a digit for its `{}`."""
    draw = (lambda rng, _: where.format(rng.integers(10))) if where else None
    return Case("zstd", name, "logs-by-polars.parquet", draw, select, floor=floor, **shape)


def computed(name: str, table: str, where: str | None, *select: str, **shape: Any) -> Case:
    """`where` gets a digit for its `{}`."""
    draw = (lambda rng, _: where.format(rng.integers(10))) if where else None
    return Case("expressions", name, f"{table}.parquet", draw, select, **shape)


NET = "l_extendedprice * (1 - l_discount)"
BAND = "CASE WHEN latency < 10 THEN 'quick' WHEN latency < 100 THEN 'fair' ELSE 'slow' END"

VARIED_CASES = [
    Case("encoding", "delta-numbers", "encodings.parquet", select=("counter", "noise")),
    Case("encoding", "delta-lengths", "encodings.parquet", select=("phrase",)),
    Case("encoding", "delta-prefixes", "encodings.parquet", select=("sorted_id",)),
    Case("encoding", "byte-split", "encodings.parquet", select=("real", "single")),
    Case("encoding", "rle-booleans", "encodings.parquet", select=("flag",)),
    Case(
        "encoding", "skipping", "encodings.parquet", lambda r, _: f"noise < {r.integers(900, 1100)}"
    ),
    # Public data.
    Case("varied", "tpch-scan", "lineitem.parquet", floor=ALL),
    Case(
        "varied",
        "tpch-revenue",
        "lineitem.parquet",
        forecast_revenue,
        ("sum(l_extendedprice) AS total",),
    ),
    Case(
        "varied",
        "tpch-summary",
        "lineitem.parquet",
        lambda r, _: f"l_shipdate <= DATE '1998-09-{r.integers(10, 29)}'",
        (
            "l_returnflag",
            "l_linestatus",
            "sum(l_quantity) AS quantity",
            "sum(l_extendedprice) AS price",
            *COUNT,
        ),
        ("l_returnflag", "l_linestatus"),
    ),
    Case(
        "varied",
        "column-pair",
        "lineitem.parquet",
        lambda r, _: "l_commitdate < l_receiptdate",
        COUNT,
    ),
    Case(
        "varied",
        "ilike",
        "lineitem.parquet",
        lambda r, _: f"l_comment ILIKE '%{r.choice(['FURIOUS', 'Pending', 'iRONIC'])}%'",
        COUNT,
        floor=("l_comment",),
    ),
    Case("varied", "flights-scan", "flights.parquet", floor=ALL),
    Case(
        "varied",
        "flights-late",
        "flights.parquet",
        lambda r, _: (
            f"origin = '{r.choice(['JFK', 'LGA', 'EWR'])}' AND dep_delay > {r.integers(60, 90)}"
        ),
    ),
    Case(
        "varied",
        "flights-routes",
        "flights.parquet",
        group_by=("origin", "dest"),
        select=("origin", "dest", "max(arr_delay) AS worst", *COUNT),
    ),
    # Writers and codecs.
    *(
        Case("varied", name, f"{name}.parquet", floor=ALL)
        for name in ["by-pyarrow", "by-polars", "gzip", "lz4", "page-v2"]
    ),
    Case("varied", "uncompressed", "plain.parquet"),
    # Shapes.
    Case("varied", "mostly-null", "sparse.parquet"),
    Case("varied", "not-null", "sparse.parquet", lambda r, _: f"n{r.integers(3)} IS NOT NULL"),
    Case("varied", "long-strings", "documents.parquet", floor=ALL),
    Case(
        "varied",
        "long-like",
        "documents.parquet",
        lambda r, _: f"body LIKE '%{letters(r, 5)}%'",
        ("id",),
        floor=("body",),
    ),
    Case("varied", "one-group-scan", "one-group.parquet", floor=ALL),
    Case(
        "varied",
        "one-group-count",
        "one-group.parquet",
        share_of_parts(0.5),
        COUNT,
        floor=("part_key",),
    ),
    Case("varied", "tiny-files-scan", "tiny-files"),
    Case("varied", "tiny-files-find", "tiny-files", lambda r, _: f"id = {r.integers(100_000)}"),
    # Filters.
    Case("varied", "in-10000", "by-pyarrow.parquet", many_parts, ("order_key", "price")),
    Case(
        "varied",
        "or",
        "by-pyarrow.parquet",
        lambda r, _: f"part_key < {r.integers(900, 1100)} OR (ship_mode = 'AIR' AND quantity > 49)",
        ("order_key", "price"),
    ),
    Case(
        "varied",
        "not",
        "by-pyarrow.parquet",
        lambda r, _: f"NOT (flag = 'A' OR discount < 0.0{r.integers(7, 10)})",
        ("order_key", "ship_date"),
    ),
    Case(
        "varied",
        "select-one",
        "by-pyarrow.parquet",
        lambda r, _: f"price = {r.integers(900, 105_000)}.25 OR order_key = {r.integers(10_000)}",
    ),
    *(
        Case(
            "varied",
            f"select-{share:.{int(share < 0.01)}%}",
            "by-pyarrow.parquet",
            share_of_parts(share),
            floor=ALL,
        )
        for share in [0.001, 0.1, 0.5, 0.99]
    ),
    Case("types", "scan", "mixed.parquet", floor=ALL),
    Case("types", "small-groups", "small-groups.parquet", floor=ALL),
    Case("types", "int96", "int96.parquet", select=("ts",), floor=("ts",)),
    Case("types", "collections", "collections.parquet"),
    Case("types", "2000-columns", "wide.parquet"),
    mixed("narrow-nulls", None, "flag", "small"),
    mixed("boolean", lambda r, _: f"NOT flag AND small < {r.integers(9000, 9999)}", "real", "city"),
    mixed("is-null", lambda r, _: "town IS NULL", "single"),
    mixed("sorted-lookup", some_ids(1), "id", "ts", "real", "city"),
    mixed("sorted-or", some_ids(1000, "OR single < 0.0001"), "single"),
    mixed("in-strings", many_uids, "single"),
    mixed("suffix", lambda r, _: f"uid LIKE '%{r.integers(256):02x}'", *COUNT),
    mixed("ilike-accents", lambda r, _: f"title ILIKE '%{r.choice(['éTé', 'NAÏV'])}%'", *COUNT),
    mixed("string-pair", lambda r, _: "city < town", *COUNT),
    zstd("scan", None, ALL),
    zstd("two-columns", None, ("ts", "latency"), "ts", "latency"),
    zstd("count", "latency > 10{}", ("latency",), *COUNT),
    zstd("one-percent", "latency > 20{}", ALL),
    zstd("substring", "message LIKE '%eta%' AND reading > -{}", ("message",), *COUNT),
    zstd(
        "by-level", None, ("level", "latency"), "level", "avg(latency) AS mean", group_by=("level",)
    ),
    zstd("slowest", None, ("latency",), "latency", order_by="latency DESC", limit=10),
    computed(
        "tpch-q1",
        "lineitem",
        "l_shipdate <= DATE '1998-09-1{}'",
        "l_returnflag",
        "l_linestatus",
        "sum(l_quantity) AS quantity",
        "sum(l_extendedprice) AS price",
        f"sum({NET}) AS net",
        f"sum({NET} * (1 + l_tax)) AS charge",
        "avg(l_quantity) AS avg_quantity",
        "avg(l_extendedprice) AS avg_price",
        "avg(l_discount) AS avg_discount",
        *COUNT,
        group_by=("l_returnflag", "l_linestatus"),
    ),
    Case(
        "expressions",
        "tpch-q6",
        "lineitem.parquet",
        forecast_revenue,
        ("sum(l_extendedprice * l_discount) AS revenue",),
    ),
    computed("floats", "logs", None, "latency * 2 + reading AS score"),
    computed("integers", "orders", "(order_key + part_key) % 100 = {}", *COUNT),
    computed("case", "logs", None, f"{BAND} AS band", *COUNT, group_by=("band",)),
    computed(
        "conditional-sum",
        "orders",
        None,
        "sum(CASE WHEN ship_mode IN ('AIR', 'RAIL') THEN part_key ELSE 0 END) AS total",
    ),
    computed("hours", "logs", None, "extract(hour FROM ts) AS h", *COUNT, group_by=("h",)),
    computed("months", "orders", "extract(month FROM ship_date) = 1 + {}", *COUNT),
    computed("monotone", "orders", "order_key * 2 + {} < 20000"),
    computed("dictionary", "orders", "lower(ship_mode) = 'rail' AND quantity > {}", *COUNT),
    computed("upper", "logs", None, "upper(message) AS loud"),
    computed("length", "logs", "length(message) > 6{}", *COUNT),
    computed("split", "logs", None, "split_part(message, ' ', 2) AS word"),
    computed("top", "logs", None, "latency * reading AS cost", order_by="cost DESC", limit=10),
]
