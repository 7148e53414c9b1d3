"""Replacing, deleting, compacting and vacuuming, alike in Delta tables and Hive folders."""

import datetime as dt
import json
import shutil
import signal
import subprocess
import sys

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

import lakesift
from delta_tables import Log, metadata, protocol, remove, table_with_deletions
from keeping.support import age, data_files, files, ids, removed, rows, their_ids
from waiting import wait_until


@pytest.fixture(params=["delta", "parquet"])
def table(request, tmp_path):
    """Ids 0 to 29 in three partitions, each with a file for 0 to 14 and one for the rest."""
    for numbers in (range(15), range(15, 30)):
        options = {"table_format": request.param, "partition_by": "k"}
        lakesift.write(tmp_path / "t", rows(numbers), "append", **options)
    return tmp_path / "t"


def is_delta(root):
    return (root / "_delta_log").exists()


def current_files(root):
    return set(pa.table(lakesift.open(root).files())["path"].to_pylist())


CHANGES = {
    "overwrite": lambda root, **more: lakesift.write(root, rows([1]), "overwrite", **more),
    "partitions": lambda root, **more: lakesift.write(
        root, rows([1]), "replace_partitions", **more
    ),
    "where": lambda root, **more: lakesift.write(root, rows([1]), replace_where="id < 2", **more),
    "delete": lambda root, **more: lakesift.delete(root, "k = 2 OR id = 3", **more),
    "compact": lambda root, **more: lakesift.compact(root, "k > 0", **more),
}
OUTCOMES = {
    "overwrite": ((30, 6, 3), [1]),
    "partitions": ((10, 2, 1), [n for n in range(30) if n % 3 != 1 or n == 1]),
    "where": ((2, 2, 2), [*range(1, 30)]),
    "delete": ((11, 3, 2), [n for n in range(30) if n % 3 != 2 and n != 3]),
    "compact": ((0, 4, 2), [*range(30)]),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_dry_run_says_what_the_real_one_then_does(table, name):
    counts, left = OUTCOMES[name]
    before = files(table)
    assert removed(CHANGES[name](table, dry_run=True)) == counts
    assert files(table) == before
    assert removed(CHANGES[name](table)) == counts
    assert ids(table) == left
    others = their_ids(table) if is_delta(table) else pl.read_parquet(table)["id"].sort().to_list()
    assert others == left


def test_replacing_no_partition_changes_nothing(table):
    assert removed(lakesift.write(table, rows([]), "replace_partitions")) == (0, 0, 0)
    assert ids(table) == [*range(30)]


def test_partitions_are_replaced_once_by_a_writer_that_commits_often(table):
    with lakesift.Writer(table, mode="replace-partitions") as writer:
        for numbers in ([30], [33, 31], [34]):
            writer.write(rows(numbers))
            writer.commit()
    assert removed(writer.stats()) == (20, 4, 2)
    assert ids(table, "k < 2") == [30, 31, 33, 34]


def test_partitions_match_by_value_however_they_are_spelled(tmp_path):
    for folder in ("Month=01", "Month=02"):
        (tmp_path / folder).mkdir()
        pq.write_table(pa.table({"id": [int(folder[-1])]}), tmp_path / folder / "a.parquet")
    lakesift.write(tmp_path, pa.table({"id": [10], "month": [1]}), "replace_partitions")
    assert ids(tmp_path) == [2, 10]


def test_a_table_without_partitions_has_none_to_replace(tmp_path):
    lakesift.write(tmp_path, rows([1]), "append")
    with pytest.raises(lakesift.ArgumentError, match="no partitions to replace"):
        lakesift.write(tmp_path, rows([2]), "replace_partitions")


def test_a_row_outside_the_filter_is_refused(table):
    before = files(table)
    nulls = rows([1]).set_column(0, "id", pa.array([None], pa.int64()))
    for bad, shown in ((rows([1, 7]), "7"), (nulls, "NULL")):
        with pytest.raises(lakesift.SchemaError, match=f"id = {shown} does not pass the filter"):
            lakesift.write(table, bad, "overwrite", replace_where="id < ?", params=[5])
    with pytest.raises(lakesift.QueryError, match='no column "idd"'):
        lakesift.write(table, rows([1]), replace_where="idd < 5")
    with pytest.raises(lakesift.ArgumentError, match="cannot also be an append"):
        lakesift.write(table, rows([1]), "append", replace_where="id < 5")
    assert files(table) == before


def test_a_delete_keeps_rows_of_which_the_filter_is_null(table):
    unknown = pa.table({"id": [40], "k": [None], "note": [None]}, rows([]).schema)
    lakesift.write(table, unknown, "append")
    lakesift.delete(table, "note <> 'n3' OR k > 5")
    assert ids(table) == [3, 40]


def test_a_delete_rewrites_only_the_files_that_hold_a_match(table):
    before = current_files(table)
    stats = lakesift.delete(table, "note LIKE '%n7%'")
    assert (removed(stats), stats["rows"], stats["files"]) == ((1, 1, 1), 4, 1)
    assert len(before & current_files(table)) == 5
    before = files(table)
    assert removed(lakesift.delete(table, "note LIKE '%n7%'")) == (0, 0, 0)
    assert files(table) == before


def test_files_that_wholly_match_are_not_read(table):
    for name in data_files(table):
        if name.startswith("k=1") or (is_delta(table) and name.startswith("k=2")):
            (table / name).write_bytes(b"?" * (table / name).stat().st_size)
    stats = lakesift.delete(table, "k = 1 OR (k = 2 AND id >= 0)" if is_delta(table) else "k = 1")
    assert removed(stats) == ((20, 4, 2) if is_delta(table) else (0, 2, 1))


def test_a_table_with_every_row_deleted_keeps_its_schema(table):
    assert removed(lakesift.delete(table, "true")) == (30, 6, 3)
    assert sorted(lakesift.open(table).columns) == ["id", "k", "note"]
    assert ids(table) == []
    assert removed(lakesift.delete(table, "true")) == (0, 0, 0)
    lakesift.write(table, rows([1]), "append")
    assert ids(table, "k = 1") == [1]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda root: lakesift.delete(root, None), "needs a filter"),
        (lambda root: lakesift.delete(root, "k = 9 AND idd = 1"), 'no column "idd"'),
        (lambda root: lakesift.compact(root, "idd = 1"), 'no column "idd"'),
        (lambda root: lakesift.compact(root, file_size=1, order_by="idd"), 'no column "idd"'),
        (lambda root: lakesift.delete(f"{root}/*/*.parquet", "id = 1"), "glob|Delta table"),
        (lambda root: lakesift.delete(sorted(root.glob("k=0/*")), "id = 0"), "list of files"),
        (lambda root: lakesift.delete(root, "id = 1", version=0), "latest|no versions"),
        (lambda root: lakesift.vacuum(root, "7"), "not a span of time"),
    ],
)
def test_a_mistake_changes_nothing(table, call, words):
    before = files(table)
    with pytest.raises(lakesift.Error, match=words):
        call(table)
    assert files(table) == before


def test_an_open_table_is_brought_up_to_date_before_and_after(table):
    opened = lakesift.open(table)
    lakesift.write(table, rows([100, 101]), "append")
    assert lakesift.delete(opened, "id > 28")["rows_removed"] == 3
    assert opened.query().count() == 29


def test_rewritten_plain_files_differ_only_in_their_rows(tmp_path):
    old = pa.table({"id": pa.array([1, 2], pa.int32()), "k": [7, 7]}, metadata={"owner": "me"})
    new = pa.table({"id": [2, 3], "kind": pa.array(["a", "b"]).dictionary_encode()})
    for folder, content in {"old/k=07": old, "k=8": new}.items():
        (tmp_path / folder).mkdir(parents=True)
        lakesift.write(tmp_path / folder / "a.parquet", content, compression="gzip", bloom="id")
    lakesift.delete(tmp_path, "id = 2")
    for folder, content in {"old/k=07": old.slice(0, 1), "k=8": new.slice(1)}.items():
        (path,) = (tmp_path / folder).iterdir()
        found = pq.ParquetFile(path)
        assert found.schema_arrow.equals(content.schema, check_metadata=True)
        assert found.read().to_pylist() == content.to_pylist()
        chunk = found.metadata.row_group(0).column(0)
        assert chunk.compression == "GZIP" and chunk.bloom_filter_offset


def test_rows_are_deleted_from_one_file_in_place(tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(rows(range(5)), path)
    assert removed(lakesift.delete(path, "id > 2")) == (2, 1, 0)
    assert pq.read_table(path) == rows(range(3))
    lakesift.delete(path, "true")
    assert pq.read_table(path) == rows([])
    assert list(files(tmp_path)) == ["a.parquet"]


def test_compacting_sorts_and_then_has_nothing_to_gain(table):
    stats = lakesift.compact(table, order_by="k, id % 2, id DESC")
    assert (removed(stats), stats["rows"], stats["files"]) == ((0, 6, 3), 30, 3)
    found = lakesift.open(table).query("k = 0").to_arrow()["id"].to_pylist()
    assert found == [24, 18, 12, 6, 0, 27, 21, 15, 9, 3]
    before = files(table)
    assert removed(lakesift.compact(table, order_by="id")) == (0, 0, 0)
    assert files(table) == before


@pytest.mark.parametrize("table_format", ["delta", "parquet"])
def test_compacting_fills_files_to_the_size_and_leaves_large_ones(tmp_path, table_format):
    numbers = np.random.default_rng(2).integers(0, 2**40, 160_000)
    for part in np.split(numbers, range(40_000, 160_000, 4000)):
        lakesift.write(tmp_path, pa.table({"id": part}), "append", table_format=table_format)
    large = min(current_files(tmp_path))
    stats = lakesift.compact(tmp_path, file_size="200kB")
    assert stats["files_removed"] == 30 and 2 <= stats["files"] <= 4
    assert large in current_files(tmp_path)
    assert lakesift.compact(tmp_path, file_size="200kB")["files_removed"] == 0
    assert lakesift.open(tmp_path).query().to_arrow()["id"].to_pylist() == numbers.tolist()


def test_plain_files_are_merged_only_with_those_of_their_schema(tmp_path):
    for number in range(4):
        more = {"extra": ["x"]} if number % 2 else {}
        pq.write_table(pa.table({"id": [number]} | more), tmp_path / f"{number}.parquet")
    lakesift.compact(tmp_path, order_by="extra, id DESC")
    found = [pq.read_table(tmp_path / name).to_pydict() for name in data_files(tmp_path)]
    assert sorted(found, key=len) == [{"id": [2, 0]}, {"id": [3, 1], "extra": ["x", "x"]}]


def test_a_stored_index_serves_a_delete_and_forgets_the_erased(table):
    lakesift.open(table).store_index("note")
    lakesift.delete(table, "note = 'n7'")
    lakesift.compact(table, "k = 0")
    lakesift.vacuum(table, "0", force=True)
    indexes = list((table / "_lakesift" / "indexes").glob("*.values"))
    stored = [*indexes, *(table / name for name in data_files(table))]
    values = {
        str(value) for path in stored for each in pq.ParquetFile(path).read() for value in each
    }
    assert indexes and "n8" in values and "n7" not in values
    assert ids(table, "note IN ('n3', 'n4', 'n7', 'n8')") == [3, 4, 8]


def kill_a_write(root, table_format=None):
    """With more partitions than files may be open, some files are published and others not."""
    code = (
        "import lakesift, os, signal, sys, pyarrow as pa\n"
        f"writer = lakesift.Writer(sys.argv[1], None, 'append', table_format={table_format!r},"
        " partition_by='k')\n"
        "for _ in range(2):\n"
        "    writer.write(pa.table({'id': [99] * 200, 'k': range(200), 'note': [''] * 200}))\n"
        "    writer.end_row_group()\n"
        "os.kill(os.getpid(), signal.SIGKILL)"
    )
    done = subprocess.run([sys.executable, "-c", code, root], check=False, timeout=120)
    assert done.returncode == -signal.SIGKILL


def test_a_vacuum_clears_a_killed_write_and_spares_a_running_one(table):
    before = data_files(table)
    kill_a_write(table)
    leftovers = data_files(table) - before
    with lakesift.Writer(table, mode="append") as running:
        running.write(rows(range(100, 300), parts=200))
        running.end_row_group()
        wait_until(lambda: running.stats()["files"] == 200 - 64)  # all that do not stay open
        present = files(table)
        planned = lakesift.vacuum(table, "0", force=True, dry_run=True)
        assert files(table).keys() >= {name for name in present if "/." not in name}
        assert planned["files"] >= len(leftovers) > 50
        assert lakesift.vacuum(table, "0", force=True) == planned
    assert not data_files(table) & leftovers
    assert not [name for name in files(table) if name.endswith(".tmp") or "pending" in name]
    assert ids(table) == [*range(30), *range(100, 300)]
    assert lakesift.vacuum(table)["files"] == 0


def test_a_killed_first_write_is_no_table_and_no_obstacle(tmp_path):
    kill_a_write(tmp_path, "delta")
    with pytest.raises(lakesift.NotFoundError, match="no table yet"):
        lakesift.open(tmp_path)
    lakesift.write(tmp_path, rows([1]), table_format="delta")
    lakesift.vacuum(tmp_path)
    assert len(files(tmp_path)) == 3
    assert their_ids(tmp_path) == [1]


def backdate_removals(root, version, days):
    path = root / "_delta_log" / f"{version:020}.json"
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    for line in lines:
        if "remove" in line:
            line["remove"]["deletionTimestamp"] -= days * 86_400_000
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))


def test_a_vacuum_keeps_the_retention_unless_told_twice(tmp_path):
    retention = {"delta.deletedFileRetentionDuration": "interval 2 days"}
    write_deltalake(tmp_path, rows([0]), configuration=retention)
    for number in (1, 2, 3):
        lakesift.write(tmp_path, rows([number]), "overwrite")
    age((tmp_path / name for name in data_files(tmp_path)), 100)
    backdate_removals(tmp_path, 1, 3)
    backdate_removals(tmp_path, 2, 1)
    assert lakesift.vacuum(tmp_path, "1 week")["files"] == 0
    assert lakesift.vacuum(tmp_path)["files"] == 1
    assert ids(tmp_path, version=1) == [1]
    with pytest.raises(lakesift.ArgumentError, match="for 48 hours.*force it"):
        lakesift.vacuum(tmp_path, dt.timedelta(hours=12))
    assert lakesift.vacuum(tmp_path, " 0.25 Days 6H", force=True)["files"] == 1
    assert ids(tmp_path, version=2) == [2]
    assert lakesift.vacuum(tmp_path, "0", force=True)["files"] == 1
    assert their_ids(tmp_path) == [3]


def test_a_longer_retention_outlasts_a_checkpoints_tombstones(tmp_path):
    options = {"table_format": "delta", "table_properties": {"delta.checkpointInterval": 2}}
    lakesift.write(tmp_path, rows([0]), **options)
    lakesift.write(tmp_path, rows([1]), "overwrite")
    age((tmp_path / name for name in data_files(tmp_path)), 100)
    backdate_removals(tmp_path, 1, 10)
    lakesift.write(tmp_path, rows([2]), "append")
    assert lakesift.vacuum(tmp_path, "30 days")["files"] == 0
    assert ids(tmp_path, version=0) == [0]
    assert lakesift.vacuum(tmp_path, "9 days")["files"] == 1


def test_a_removed_file_of_any_name_goes_after_its_tombstone_has(tmp_path):
    log = Log(tmp_path, protocol(), metadata({"id": "long"}))
    added = log.add({"id": [1]}, name="data/20240309_0001")
    log.commit(added)
    log.commit(remove(added))
    log.commit(log.add({"id": [2]}))
    DeltaTable(tmp_path).create_checkpoint()
    age([tmp_path / "data/20240309_0001"], 8)
    assert lakesift.vacuum(tmp_path)["files"] == 1
    assert not (tmp_path / "data").exists()
    assert ids(tmp_path) == [2]


def test_a_vacuum_spares_our_own_files_in_a_table_or_a_copy_below(tmp_path, cli):
    root = tmp_path / "t"
    pq.write_table(rows([1]), tmp_path / "rows.parquet")
    lakesift.write(root, rows([0]), table_format="delta")
    cli("copy", tmp_path / "rows.parquet", tmp_path / "other", "--table-format", "delta")
    shutil.copytree(tmp_path / "other", root / "backup", ignore=lambda *_: ["_delta_log"])
    (tmp_path / "other").rename(root / "k=1")
    assert lakesift.vacuum(root, "0", force=True)["files"] == 0
    assert ids(root / "k=1") == [1]


def test_a_table_is_not_made_around_another(tmp_path):
    lakesift.write(tmp_path / "t", rows([0]), table_format="delta")
    with pytest.raises(lakesift.ExistsError, match="another Delta table"):
        lakesift.write(tmp_path, rows([1]), table_format="delta")


def test_a_vacuum_spares_a_file_that_came_back_by_another_path(tmp_path):
    log = Log(tmp_path / "t", protocol(), metadata({"id": "long"}))
    (tmp_path / "link").symlink_to(log.root)
    added = log.add({"id": [1]})
    log.commit(added)
    log.commit(remove(added))
    log.commit(
        {"add": added["add"] | {"path": (tmp_path / "link" / added["add"]["path"]).as_uri()}}
    )
    assert lakesift.vacuum(log.root)["files"] == 0
    assert (log.root / added["add"]["path"]).exists()


def test_a_partitions_folder_of_a_delta_table_is_refused_by_its_name(tmp_path):
    lakesift.write(tmp_path, rows(range(3)), table_format="delta", partition_by="k")
    with pytest.raises(lakesift.ArgumentError, match=f"{tmp_path.name}/k=1 is one partition"):
        lakesift.delete(tmp_path / "k=1", "true")


def test_a_vacuum_takes_only_what_is_the_tables(tmp_path):
    root, outside = tmp_path / "t", tmp_path / "outside"
    left = table_with_deletions(root, files=2, rows=9)
    spared = ["README.md", "notes/a.parquet", "_hidden/a.parquet", "ab/part-0.parquet"]
    spared += ["ab/_delta_log/0.json", "../outside/a.parquet"]
    orphans = ["orphan.parquet", "part=9/orphan.parquet", "_change_data/cdc.parquet"]
    for name in spared + orphans:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("x")
    (root / "part=link").symlink_to(outside)
    age((tmp_path / name for name in files(tmp_path)), 8)
    (root / "running.parquet").write_text("x")
    before = files(tmp_path).keys()
    assert lakesift.vacuum(root, "0", force=True)["files"] == len(orphans)
    assert before - files(tmp_path).keys() == {f"t/{name}" for name in orphans}
    assert ids(root) == left
    lakesift.compact(root)
    lakesift.vacuum(root, "0", force=True)
    assert not list(root.glob("*.bin"))
    assert ids(root) == left


def test_a_vacuum_cleans_the_log_up_to_an_old_checkpoint(tmp_path):
    options = {"table_format": "delta", "table_properties": {"delta.checkpointInterval": 3}}
    for number in range(8):
        lakesift.write(tmp_path, rows([number]), "append", **options)
    log = tmp_path / "_delta_log"
    age((path for path in log.glob("0*") if int(path.name[:20]) <= 5), 31)
    assert lakesift.vacuum(tmp_path)["log_files"] == 6
    assert ids(tmp_path, version=3) == their_ids(tmp_path, version=3) == [0, 1, 2, 3]
    lakesift.write(tmp_path, rows([8]), "append")
    assert DeltaTable(tmp_path).version() == 8


def test_the_program_says_what_went(table, cli):
    done = cli("delete", table, "--where", "id < ?", "--param", "2", "--dry-run")
    assert "would delete 2 rows from 2 files in 2 partitions, keeping 8 rows" in done.stderr
    assert (
        "deleted 10 rows from 2 files in 1 partition"
        in cli("delete", table, "--where", "k=1").stderr
    )
    assert "nothing was deleted" in cli("delete", table, "--where", "k=1").stderr
    assert "needs --where" in cli("delete", table, code=2).stderr
    done = cli("compact", table, "--order-by", "id desc", "--file-size", "1 GB")
    assert "merged 4 files in 2 partitions into 2 files of 20 rows" in done.stderr
    assert "nothing was changed" in cli("compact", table).stderr
    done = cli("vacuum", table, "--older-than", "0 hours", "--force")
    assert f"removed {6 if is_delta(table) else 0} files" in done.stderr
    assert len(data_files(table)) == 2
