"""The log's statistics of adopted files are not believed, and those of all others are."""

import os
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, convert_to_deltalake, write_deltalake

import lakesift
import parquet_bytes as raw
from delta_tables import Log, ids, lines, metadata, protocol

WAYS = ["commit", "checkpoint", "cleaned", "compaction", "restore", "restore and checkpoint"]
SPARK_NAME = "part-00000-0b7c5a1e-93d4-4c3e-8f51-2a6d7e9b4c10-c000.snappy.parquet"


def first_commit(root):
    return root / "_delta_log" / f"{0:020}.json"


def carry_on(root, how):
    """Appends a file, and leaves the first ones in the table by way of `how`."""
    write_deltalake(root, pa.table({"id": [10], "s": ["b"]}), mode="append")
    table = DeltaTable(root)
    version = table.version()
    if how == "compaction":
        table.compact_logs(0, version)
    if "restore" in how:
        table.delete()
        table.restore(version)
    if "checkpoint" in how or how == "cleaned":
        table.create_checkpoint()
    if how == "cleaned":
        first_commit(root).unlink()


def convert(root, name="a.parquet", modified=None):
    """Converts a file whose footer has a false maximum of `id`, bounds of `s` for only one row
    group, no count of its null, and 0 for a total of rows."""
    rows = pa.table({"id": [1, 2, 3], "s": ["a", "z" * 6000, None]})
    pq.write_table(rows, root / name, row_group_size=1)
    body, footer = raw.split((root / name).read_bytes())
    for chunk in (chunk for group in footer[4] for chunk in group[1]):
        del chunk[3][16]  # size statistics, whose empty lists would lose their type
    last, first = footer[4][2][1], footer[4][0][1]
    last[0][3][12], last[1][3][12] = first[0][3][12], {}
    (root / name).write_bytes(raw.join(body, footer | {6: b"fastparquet-python version 2024.2.0"}))
    if modified is not None:
        os.utime(root / name, (modified, modified))
    convert_to_deltalake(root)
    text = first_commit(root).read_text()
    first_commit(root).write_text(text.replace('numRecords\\":3', 'numRecords\\":0'))


def check_converted(table):
    assert table.query().count() == 4
    assert [ids(table, where) for where in ("id = 3", "s > 'b'", "s IS NULL")] == [[3], [2], [3]]


def files_left(source, where):
    return len(pa.table(lakesift.open(source).files(where)))


@pytest.mark.parametrize("how", WAYS)
@pytest.mark.parametrize("name", ["a.parquet", SPARK_NAME])
@pytest.mark.parametrize("age", [None, 60, -3600, 1.7e9], ids=["new", "old", "future", "ancient"])
def test_a_converted_file_loses_no_row_whatever_its_name_and_date(tmp_path, how, name, age):
    convert(tmp_path, name, age and time.time() - age)
    carry_on(tmp_path, how)
    check_converted(lakesift.open(tmp_path))
    assert files_left(tmp_path, "id > 10") == 1


@pytest.mark.parametrize("how", WAYS)
@pytest.mark.parametrize("operation", ["CREATE TABLE", "CLONE"])
def test_other_records_of_an_adoption_are_known_even_on_the_last_line(tmp_path, how, operation):
    convert(tmp_path, modified=time.time() + 3600)
    info, *rest = first_commit(tmp_path).read_text().splitlines()
    first_commit(tmp_path).write_text("\n".join([*rest, info.replace("CONVERT", operation)]))
    carry_on(tmp_path, how)
    check_converted(lakesift.open(tmp_path))


def test_a_refreshed_table_remembers_its_conversion(tmp_path):
    convert(tmp_path)
    table = lakesift.open(tmp_path)
    carry_on(tmp_path, "restore")
    table.refresh()
    check_converted(table)


@pytest.mark.parametrize("how", WAYS)
def test_an_ordinary_table_is_pruned_by_its_log(tmp_path, how):
    rows = pa.table({"id": [1], "s": ["a"]})
    write_deltalake(tmp_path, rows.slice(0, 0))
    time.sleep(0.002)  # a file of the table's own millisecond could have been converted
    write_deltalake(tmp_path, rows, mode="append")
    carry_on(tmp_path, how)
    for where in ["id = 10", "s = 'b'"]:
        query = lakesift.open(tmp_path).query(where=where)
        assert (len(pa.table(query)), query.stats()["files_opened"]) == (1, 1)


def test_the_first_commit_outweighs_the_dates_of_files(tmp_path):
    definition = metadata({"id": "long"})
    definition["metaData"]["createdTime"] = 1_700_000_000_000
    log = Log(tmp_path, {"commitInfo": {"operation": "CREATE TABLE"}}, protocol(), definition)
    bounds = [{"minValues": {"id": n}, "maxValues": {"id": n}} for n in range(3)]
    adds = [log.add({"id": [n]}, stats=stats) for n, stats in enumerate(bounds)]
    log.commit(*adds)
    log.checkpoint([protocol(), definition, *adds], "checkpoint." + "0" * 36 + ".json")
    assert files_left(tmp_path, "id = 1") == 1
    log.clean(1)
    assert files_left(tmp_path, "id = 1") == 3


@pytest.mark.parametrize(("operation", "left"), [("WRITE", 1), ("CONVERT", 200)])
def test_a_long_first_commit_is_judged_by_its_operation(tmp_path, operation, left):
    log = Log(tmp_path, protocol(), metadata({"id": "long"}))
    bounds = [{"minValues": {"id": n}, "maxValues": {"id": n}} for n in range(200)]
    adds = [log.add({"id": [n]}, stats=stats) for n, stats in enumerate(bounds)]
    log.path(0).write_text(
        lines([{"commitInfo": {"operation": operation}}, *log.definition, *adds])
    )
    log.checkpoint(log.definition + adds)
    assert files_left(tmp_path, "id = 1") == left
