"""What the tests of Delta writes and of upkeep share."""

import json
import os
import time
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder

import lakesift

DAY = 24 * 3600


def rows(numbers, parts=3):
    numbers = list(numbers)
    columns = {"id": numbers, "k": [n % parts for n in numbers], "note": [f"n{n}" for n in numbers]}
    return pa.table(columns, pa.schema({"id": pa.int64(), "k": pa.int64(), "note": pa.string()}))


def ids(uri, where=None, **options):
    found = lakesift.open(uri, **options).query(where, select="id").to_arrow()
    return sorted(found["id"].to_pylist())


def by_deltalake(uri, sql="select * from t", **options):
    table = DeltaTable(str(uri), **options)
    return pa.table(QueryBuilder().register("t", table).execute(sql).read_all())


def their_ids(uri, where="true", **options):
    return sorted(by_deltalake(uri, f"select id from t where {where}", **options)["id"].to_pylist())


def actions(root, version, kind):
    lines = (Path(root) / "_delta_log" / f"{version:020}.json").read_text().splitlines()
    return [action[kind] for action in map(json.loads, lines) if kind in action]


def files(root):
    """Every file below a folder, with its size."""
    found = (path for path in Path(root).rglob("*") if path.is_file())
    return {str(path.relative_to(root)): path.stat().st_size for path in found}


def data_files(root):
    return {name for name in files(root) if name.endswith(".parquet") and name[0] != "_"}


def age(paths, days):
    then = time.time() - days * DAY
    for path in paths:
        os.utime(path, (then, then))


def removed(stats):
    return stats["rows_removed"], stats["files_removed"], stats["partitions_changed"]
