"""Partitions, modes and commits, and what is left when a write fails or is killed."""

import datetime
import decimal
import os
import signal
import subprocess
import sys

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

import lakesift

OLD = pa.table({"id": [1, 2, 3], "k": ["a", "b", "z"]})
NEW = pa.table({"id": [4, 5], "k": ["a", "c"]})


def ids(path):
    return sorted(lakesift.open(path).query(select=["id"]).to_arrow()["id"].to_pylist())


def contents(folder):
    return {
        path: path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
        if path.name != "_lakesift"
    }


def run_python(code, *arguments):
    prelude = "import lakesift, os, resource, signal, sys\n"
    command = [sys.executable, "-c", prelude + code, *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def test_no_partition_value_leaves_the_folder_or_changes(tmp_path):
    values = ["../x", "a/b", "..", ".", "007", "7", "", None, "__HIVE_DEFAULT_PARTITION__", "a=b"]
    values += ["%2F", "a b+", "é\\:*?", "_hidden", "x\0y\n", "null", "2024-01-01", "aB", "Ab"]
    table = pa.table({"id": range(len(values)), "_odd/key=": values})
    lakesift.write(tmp_path / "t", table, partition_by="_odd/key=")
    assert {path.parent.parent for path in tmp_path.rglob("*.parquet")} == {tmp_path / "t"}
    assert lakesift.open(tmp_path / "t").query().to_arrow().sort_by("id").equals(table)


@pytest.mark.parametrize(
    "key",
    [
        pa.array([-5, None, 7], pa.int8()),
        pa.array([2**64 - 1, 0, 0], pa.uint64()),
        pa.array([True, False, None]),
        pa.array([0.1, -1e300, None]),
        pa.array([decimal.Decimal("-1.50"), 0, None], pa.decimal128(5, 2)),
        pa.array([datetime.date(2024, 2, 29), datetime.date(1, 1, 1), None]),
        pa.array([1, -1, None], pa.timestamp("us", "UTC")),
    ],
)
def test_partition_columns_keep_their_type(tmp_path, key):
    table = pa.table({"id": [1, 2, 3], "key": key})
    lakesift.write(tmp_path, table, partition_by=["key"])
    assert lakesift.open(tmp_path).query().to_arrow().sort_by("id").equals(table)


def test_other_engines_read_the_partitions(tmp_path):
    table = pa.table({"id": [1, 2, 3], "year": [2023, 2024, 2024], "city": ["a b", "c/d", None]})
    lakesift.write(tmp_path, table, partition_by=["year", "city"])
    for found in (
        pq.read_table(
            tmp_path, partitioning=pa.dataset.partitioning(table.schema.remove(0), flavor="hive")
        ),
        duckdb.sql(f"SELECT id, year, city FROM '{tmp_path}/**/*.parquet'").to_arrow_table(),
        pl.read_parquet(f"{tmp_path}/**/*.parquet", hive_partitioning=True).to_arrow(),
    ):
        assert found.sort_by("id").to_pydict() == table.to_pydict()


def test_many_partitions_need_few_open_files_and_little_memory(tmp_path):
    rows = np.arange(300_000)
    source = tmp_path / "source.parquet"
    lakesift.write(source, pa.table({"id": rows, "k": rows * 7919 % 400}))
    child = run_python(
        "resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))\n"
        "rows = lakesift.open(sys.argv[1]).query()\n"
        "lakesift.write(sys.argv[2], rows, partition_by='k', memory_limit='8MB')",
        source,
        tmp_path / "t",
    )
    assert child.communicate()[1] == ""
    found = lakesift.open(tmp_path / "t").query().to_arrow()
    assert np.array_equal(np.sort(found["id"]), rows)
    assert np.array_equal(found["k"], found["id"].to_numpy() * 7919 % 400)


@pytest.mark.parametrize("options", [{}, {"partition_by": "k"}, {"mode": "append"}])
def test_no_rows_still_make_a_table(tmp_path, options):
    lakesift.write(tmp_path / "t", OLD.slice(0, 0), **options)
    assert lakesift.open(tmp_path / "t").query().to_arrow().equals(OLD.slice(0, 0))


DESTINATIONS = pytest.mark.parametrize(
    ("name", "keys"),
    [("t.parquet", None), ("t/", None), ("t", ["k"])],
    ids=["file", "folder", "hive"],
)


@DESTINATIONS
def test_what_exists_is_replaced_only_on_request(tmp_path, name, keys):
    path = f"{tmp_path}/{name}"
    lakesift.write(path, OLD, partition_by=keys)
    before = contents(tmp_path)
    with pytest.raises(lakesift.ExistsError, match="overwrite"):
        lakesift.write(path, NEW, partition_by=keys)
    assert contents(tmp_path) == before
    lakesift.write(path, NEW, "overwrite", partition_by=keys)
    assert ids(path) == [4, 5]
    assert sum(pq.read_metadata(file).num_rows for file in tmp_path.rglob("*.parquet")) == 2


def test_overwriting_removes_the_tables_files_and_no_others(tmp_path):
    lakesift.write(tmp_path, OLD, partition_by="k")
    pq.write_table(OLD, tmp_path / "k=a" / "000000_0")
    others = [tmp_path / name for name in ("README", "k=a/old.parquet.bak", "_k=v.parquet")]
    for path in others:
        path.write_text("keep me")
    lakesift.write(tmp_path, NEW, "overwrite")
    assert lakesift.open(tmp_path).query().to_arrow().equals(NEW)
    assert all(path.exists() for path in others)
    assert not (tmp_path / "k=z").exists() and not (tmp_path / "k=a" / "000000_0").exists()


@pytest.mark.parametrize(
    ("rows", "keys", "words"),
    [
        (NEW, [], 'partitioned by "k", and the new rows by nothing'),
        (NEW, ["id"], 'by "id"'),
        (pa.table({"id": [4], "k": [1]}), ["k"], "k"),
        (pa.table({"id": ["four"], "k": ["a"]}), ["k"], "cannot append.*id"),
    ],
)
@pytest.mark.parametrize("writer", ["lakesift", "pyarrow"])
def test_an_append_that_would_spoil_the_table_is_refused(tmp_path, writer, rows, keys, words):
    if writer == "lakesift":
        lakesift.write(tmp_path, OLD, partition_by="k")
    else:
        pq.write_to_dataset(OLD, tmp_path, partition_cols=["k"])
    before = contents(tmp_path)
    with pytest.raises(lakesift.SchemaError, match=words):
        lakesift.write(tmp_path, rows, "append", partition_by=keys)
    assert contents(tmp_path) == before
    lakesift.write(tmp_path, NEW.append_column("more", [[1, 2]]), "append", partition_by="k")
    assert ids(tmp_path) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(("name", "words"), [("sub", "no key=value"), ("k=linked", "link")])
def test_an_overwrite_never_removes_what_may_be_another_table(tmp_path, name, words):
    lakesift.write(tmp_path / "t", OLD, partition_by="k")
    lakesift.write(f"{tmp_path}/other/", OLD)
    if words == "link":
        (tmp_path / "t" / name).symlink_to(tmp_path / "other")
    else:
        (tmp_path / "other").rename(tmp_path / "t" / name)
    before = contents(tmp_path)
    with pytest.raises(lakesift.ExistsError, match=f"{name}/part.*{words}"):
        lakesift.write(tmp_path / "t", NEW, "overwrite")
    assert contents(tmp_path) == before


def test_a_table_behind_a_link_can_be_overwritten(tmp_path):
    lakesift.write(tmp_path / "t", OLD, partition_by="k")
    (tmp_path / "link").symlink_to(tmp_path / "t")
    lakesift.write(tmp_path / "link", NEW, "overwrite", partition_by="k")
    assert ids(tmp_path / "t") == [4, 5]


def test_a_key_may_not_hide_a_column_that_differs_by_case(tmp_path):
    with pytest.raises(lakesift.ArgumentError, match='would hide the column "K"'):
        lakesift.write(tmp_path, NEW.append_column("K", [[1, 2]]), partition_by="k")


def test_an_append_is_checked_against_columns_that_only_later_files_have(tmp_path):
    for rows in OLD, NEW.append_column("more", [[1, 2]]), OLD:
        lakesift.write(tmp_path, rows, "append")
    with pytest.raises(lakesift.SchemaError, match=r"cannot append.*more"):
        lakesift.write(tmp_path, NEW.append_column("more", [["a", "b"]]), "append")
    lakesift.write(tmp_path, NEW.append_column("more", [[3, 4]]), "append")
    assert lakesift.open(tmp_path).query(where="more > 0").count() == 4


def test_an_append_leaves_the_keys_of_another_writer_as_they_are(tmp_path):
    pq.write_to_dataset(OLD, tmp_path, partition_cols=["id"])
    lakesift.write(tmp_path, NEW.rename_columns(["ID", "k"]), "append", partition_by="ID")
    assert sorted(os.listdir(tmp_path)) == ["_lakesift", *(f"id={n}" for n in range(1, 6))]
    huge = pa.table({"id": pa.array([2**64 - 1], pa.uint64()), "k": ["a"]})
    with pytest.raises(lakesift.SchemaError, match="read as int64"):
        lakesift.write(tmp_path, huge, "append", partition_by="id")


def test_a_writer_that_is_never_closed_says_that_rows_are_lost(tmp_path):
    with pytest.warns(RuntimeWarning, match="never closed"):
        lakesift.Writer(tmp_path / "t").write(OLD)
    assert not list(tmp_path.iterdir())


def test_a_file_is_neither_appended_to_nor_replaced_by_a_folder(tmp_path):
    lakesift.write(tmp_path / "t", OLD)
    for options in {"mode": "append"}, {"mode": "overwrite", "partition_by": "k"}:
        with pytest.raises(lakesift.ExistsError, match="it is a file"):
            lakesift.write(tmp_path / "t", NEW, **options)
    assert ids(tmp_path / "t") == [1, 2, 3]


def test_no_plain_file_is_written_into_a_delta_table(tmp_path, tmp_path_factory, monkeypatch):
    write_deltalake(tmp_path / "delta", OLD, partition_by=["k"])
    link = tmp_path_factory.mktemp("elsewhere") / "link"
    link.symlink_to(tmp_path / "delta" / "k=a")
    before = contents(tmp_path)
    monkeypatch.chdir(tmp_path / "delta" / "k=a")
    inside = [tmp_path / "delta" / name for name in ("x.parquet", "_x.parquet", "new/deep/x.pq")]
    for path in [*inside, "x.parquet", ".", tmp_path, link / "new/x.parquet"]:
        with pytest.raises(lakesift.UnsupportedError, match="Delta table"):
            lakesift.write(path, NEW, "overwrite")
    assert contents(tmp_path) == before
    lakesift.write("../../beside.parquet", NEW)


@pytest.mark.parametrize("keys", [None, ["k"]])
def test_commits_publish_in_order_and_an_exception_loses_only_the_rest(tmp_path, keys):
    with (
        pytest.raises(KeyError),
        lakesift.Writer(tmp_path, mode="append", partition_by=keys) as writer,
    ):
        for number in range(12):
            writer.write(pa.table({"id": [number], "k": ["a"]}))
            writer.commit()
            writer.commit()
            assert lakesift.open(tmp_path).query().count() == number + 1
        writer.write(NEW)
        writer.end_row_group()
        raise KeyError
    assert lakesift.open(tmp_path).query().to_arrow()["id"].to_pylist() == list(range(12))
    ticks_and_record = 3 if keys else 0
    assert len([path for path in tmp_path.rglob("*") if path.is_file()]) == 12 + ticks_and_record


def test_a_buffer_may_be_filled_again_once_it_is_written(tmp_path):
    buffer = np.zeros(20_000, np.int64)
    with lakesift.Writer(tmp_path) as writer:
        for number in range(3):
            buffer[:] = number
            writer.write(pa.table({"id": buffer}))
    assert ids(tmp_path) == np.repeat(range(3), 20_000).tolist()


def test_processes_append_to_one_folder_at_once(tmp_path):
    lakesift.write(tmp_path / "source.parquet", OLD)
    code = (
        "rows = lakesift.open(sys.argv[1]).query()\n"
        "for _ in range(5): lakesift.write(sys.argv[2], rows, 'append', partition_by='k')"
    )
    children = [run_python(code, tmp_path / "source.parquet", tmp_path / "t") for _ in range(4)]
    assert [child.communicate()[1] for child in children] == [""] * 4
    assert ids(tmp_path / "t") == sorted([1, 2, 3] * 20)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A file of 100 partitions' worth of rows, which do not compress."""
    path = tmp_path_factory.mktemp("large") / "source.parquet"
    rng = np.random.default_rng(1)
    keys = (np.arange(200_000) % 100).astype(str)
    lakesift.write(path, pa.table({"id": rng.integers(10, 2**62, 200_000), "k": keys}))
    return path


@DESTINATIONS
def test_a_kill_leaves_the_table_as_it_was(tmp_path, large, name, keys):
    path = f"{tmp_path}/{name}"
    lakesift.write(path, OLD, partition_by=keys)
    before = contents(tmp_path)
    child = run_python(
        f"options = dict(mode='overwrite', partition_by={keys}, row_group_rows=1000)\n"
        "writer = lakesift.Writer(sys.argv[2], **options)\n"
        "for _ in range(3): writer.write(lakesift.open(sys.argv[1]).query())\n"
        "os.kill(os.getpid(), signal.SIGKILL)",
        large,
        path,
    )
    child.communicate()
    assert child.returncode == -signal.SIGKILL
    after = contents(tmp_path)
    assert len(after) > len(before) and before.items() <= after.items()
    assert ids(path) == [1, 2, 3]
    assert all(pq.read_table(file).num_rows for file in tmp_path.rglob("*.parquet"))

    lakesift.write(path, NEW, "overwrite", partition_by=keys)
    assert sum(pq.read_metadata(file).num_rows for file in tmp_path.rglob("*.parquet")) == 2


@DESTINATIONS
def test_a_disk_that_takes_no_more_leaves_no_trace(tmp_path, large, name, keys):
    path = f"{tmp_path}/{name}"
    lakesift.write(path, OLD, partition_by=keys)
    before = contents(tmp_path)
    child = run_python(
        "resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))\n"
        "rows = lakesift.open(sys.argv[1]).query()\n"
        f"lakesift.write(sys.argv[2], rows, 'overwrite', partition_by={keys})",
        large,
        path,
    )
    message = child.communicate()[1]
    assert "lakesift.StorageError" in message and os.fspath(tmp_path) in message
    assert contents(tmp_path) == before


@DESTINATIONS
def test_a_source_that_fails_leaves_no_trace(tmp_path, name, keys):
    def batches():
        yield from OLD.to_batches()
        raise ValueError("the source broke")

    stream = pa.RecordBatchReader.from_batches(OLD.schema, batches())
    with pytest.raises(lakesift.Error, match="the source broke"):
        lakesift.write(f"{tmp_path}/{name}", stream, partition_by=keys, row_group_rows=1)
    assert not list(tmp_path.iterdir())


@DESTINATIONS
def test_copy_rewrites_a_table_onto_itself(cli, tmp_path, name, keys):
    path = f"{tmp_path}/{name}"
    lakesift.write(path, OLD, partition_by=keys)
    assert "overwrite" in cli("copy", path, path, code=1).stderr
    cli(
        "copy",
        path,
        path,
        "--overwrite",
        "--where",
        "id > 1",
        *(["--partition-by", "k"] if keys else []),
    )
    assert ids(path) == [2, 3]


def test_copy_clusters_a_table(cli, tmp_path, large):
    options = ["--order-by", "id DESC", "--limit", 2500, "--row-group-rows", 1000, "--bloom", "k"]
    done = cli(
        "copy",
        large,
        tmp_path / "t.parquet",
        *options,
        "--compression",
        "Snappy",
        "--metadata",
        "a=b",
    )
    assert done.stdout == "" and "wrote 2500 rows in 1 file" in done.stderr
    file = pq.ParquetFile(tmp_path / "t.parquet")
    expected = pq.read_table(large).sort_by([("id", "descending")]).slice(0, 2500)
    assert file.read().equals(expected) and file.metadata.metadata[b"a"] == b"b"
    group = file.metadata.row_group(2)
    assert (group.num_rows, group.column(0).compression) == (500, "SNAPPY")
    assert group.sorting_columns == (pq.SortingColumn(0, descending=True),)


def test_copy_takes_negative_levels_and_says_that_it_writes_no_csv(cli, tmp_path, large):
    options = ["--limit", 5, "--compression-level", -3, "--format", "csv"]
    assert "always writes Parquet" in cli("copy", large, tmp_path / "t", *options).stderr
    assert len(ids(tmp_path / "t")) == 5


def test_copy_reports_wrong_usage(cli, tmp_path, large):
    assert (
        "unknown compression" in cli("copy", large, tmp_path, "--compression", "zip", code=2).stderr
    )
    assert "only one" in cli("copy", large, tmp_path, "--append", "--overwrite", code=2).stderr
    assert not list(tmp_path.iterdir())


def test_partitions_are_written_and_replaced_in_object_storage(bucket):
    uri, options = bucket.uri("written"), {"storage_options": bucket.options}
    for mode, rows, expected in [("error", OLD, 3), ("append", NEW, 5), ("overwrite", NEW, 2)]:
        lakesift.write(uri, rows, mode, partition_by="k", **options)
        assert lakesift.open(uri, **options).query().count() == expected
    with pytest.raises(lakesift.ExistsError):
        lakesift.write(uri, OLD, partition_by="k", **options)


@pytest.mark.parametrize("key", ["k", "a key with a long name, " * 4 + "é" * 60])
def test_the_record_of_types_survives_an_overwrite_and_a_long_name(tmp_path, key):
    lakesift.write(tmp_path, pa.table({key: [7], "v": [1]}), partition_by=[key])
    rows = pa.table({"v": [2], key: ["007"]})
    lakesift.write(tmp_path, rows, partition_by=[key], mode="overwrite")
    assert pa.table(lakesift.open(tmp_path)).to_pylist() == rows.to_pylist()
    assert len(os.listdir(tmp_path / "_lakesift")) == 1


def test_polars_reads_a_partitioned_folder_by_its_bare_path(tmp_path):
    lakesift.write(tmp_path, pa.table({"v": [1, 2], "k": [3, 4]}), partition_by=["k"])
    assert pl.read_parquet(tmp_path).sort("v").rows() == [(1, 3), (2, 4)]
