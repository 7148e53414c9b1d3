"""Commits that were cut exactly between two lines, and have no checksum file to show it."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

import lakesift
from delta_tables import Log, ids, metadata, protocol


def rows(first, end):
    return pa.table({"id": range(first, end), "part": [n % 3 for n in range(first, end)]})


def merge(root):
    merger = DeltaTable(root).merge(rows(15, 22), "s.id = t.id", "s", "t")
    merger.when_matched_update_all().when_not_matched_insert_all().execute()


OPERATIONS = {
    "append": lambda root: write_deltalake(root, rows(18, 27), mode="append"),
    "overwrite": lambda root: write_deltalake(root, rows(18, 27), mode="overwrite"),
    "replace": lambda root: write_deltalake(root, rows(3, 4), mode="overwrite", predicate="id = 3"),
    "delete": lambda root: DeltaTable(root).delete("id < 2"),
    "update": lambda root: DeltaTable(root).update({"id": "id + 100"}, predicate="id < 2"),
    "merge": merge,
    "optimize": lambda root: DeltaTable(root).optimize.compact(),
    "restore": lambda root: DeltaTable(root).restore(0),
}


@pytest.mark.parametrize("has_change_data", ["false", "true"])
@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_cut_commit_of_delta_rs_gives_no_wrong_rows(tmp_path, operation, has_change_data):
    configuration = {"delta.enableChangeDataFeed": has_change_data}
    write_deltalake(tmp_path, rows(0, 9), partition_by=["part"], configuration=configuration)
    write_deltalake(tmp_path, rows(9, 18), mode="append")
    OPERATIONS[operation](tmp_path)
    files = DeltaTable(tmp_path).file_uris()
    expected = [row for file in files for row in pq.ParquetFile(file).read()["id"].to_pylist()]
    assert sorted(ids(tmp_path)) == sorted(expected)

    commit = tmp_path / "_delta_log" / f"{2:020}.json"
    lines = commit.read_text().splitlines(keepends=True)
    assert len(lines) > 1
    for kept in range(1, len(lines)):
        commit.write_text("".join(lines[:kept]))
        if any(line.startswith(('{"add"', '{"remove"')) for line in lines[kept:]):
            with pytest.raises(lakesift.CorruptError, match=f"{commit.name}.*cut short"):
                lakesift.open(tmp_path)


@pytest.mark.parametrize(
    ("engine", "claimed_rows", "is_cut"),
    [("Apache-Spark/3.5.0", "3", True), ("Apache-Spark/3.5.0", "2", False), ("other", "3", False)],
)
def test_spark_may_count_empty_files_but_not_missing_rows(tmp_path, engine, claimed_rows, is_cut):
    log = Log(tmp_path, protocol(), metadata({"id": "long"}))
    info = {
        "operation": "WRITE",
        "operationParameters": {"mode": "Append"},
        "operationMetrics": {"numFiles": "2", "numOutputRows": claimed_rows},
        "engineInfo": engine,
    }
    log.commit({"commitInfo": info}, log.add({"id": [1, 2]}))
    if is_cut:
        with pytest.raises(lakesift.CorruptError, match="adds 2 files, but names 1"):
            lakesift.open(tmp_path)
    else:
        assert ids(tmp_path) == [1, 2]
