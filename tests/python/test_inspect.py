"""`schema` and `inspect`, against what pyarrow says of the same files."""

import json
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift


@pytest.fixture
def one_file(tmp_path):
    rows = pa.table(
        {
            "id": range(3000),
            "who": [{"city": f"c{i % 7}" if i % 10 else None} for i in range(3000)],
        }
    )
    path = tmp_path / "one.parquet"
    pq.write_table(
        rows.replace_schema_metadata({"owner": b"caf\xc3\xa9 \xff"}),
        path,
        row_group_size=1000,
        compression="zstd",
        use_dictionary=["who.city"],
        data_page_size=1000,
        write_batch_size=250,
        data_page_version="1.0",
        write_page_index=True,
        write_page_checksum=True,
    )
    return path


@pytest.fixture
def folder(tmp_path):
    files = {
        "day=10/a.parquet": {"id": [1], "size": [1]},
        "day=10/b.parquet": {"id": [2], "size": ["large"], "note": ["x"]},
        "day=9/a.parquet": {"id": [3], "size": [3]},
    }
    for name, columns in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        pq.write_table(pa.table(columns), tmp_path / name)
    return tmp_path


def rows_of(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_schema_marks_partitions_partial_columns_and_conflicts(cli, folder):
    columns = {row["name"]: row for row in rows_of(cli("schema", folder))}
    assert list(columns) == ["id", "size", "note", "day"]
    assert (columns["id"]["type"], columns["id"]["note"]) == ("int64", "")
    assert columns["note"]["note"] == "only in some files"
    assert columns["day"]["note"] == "partition"
    assert "b.parquet" in columns["size"]["note"]


def test_files_row_groups_and_chunks_agree_with_pyarrow(one_file):
    table, footer = lakesift.open(one_file), pq.read_metadata(one_file)
    assert table.inspect().to_pylist() == [
        {
            "file": str(one_file),
            "size": one_file.stat().st_size,
            "rows": 3000,
            "deleted_rows": 0,
            "row_groups": 3,
            "columns": 2,
            "footer_size": footer.serialized_size,
            "created_by": footer.created_by,
        }
    ]
    groups = table.inspect("row_groups").to_pylist()
    assert [(group["first_row"], group["uncompressed_size"]) for group in groups] == [
        (1000 * i, footer.row_group(i).total_byte_size) for i in range(3)
    ]
    chunks = table.inspect("chunks").to_pylist()
    assert len(chunks) == 6
    for number, chunk in enumerate(chunks):
        theirs = footer.row_group(number // 2).column(number % 2)
        assert (chunk["column"], chunk["codec"]) == (theirs.path_in_schema, "ZSTD")
        assert set(chunk["encodings"].split(",")) == set(theirs.encodings)
        assert (chunk["size"], chunk["nulls"]) == (
            theirs.total_compressed_size,
            theirs.statistics.null_count,
        )
        assert (chunk["min"], chunk["max"]) == (
            str(theirs.statistics.min),
            str(theirs.statistics.max),
        )
        assert (chunk["page_index"], chunk["bloom_filter"]) == (True, False)


def test_pages_cover_every_value(one_file):
    pages = lakesift.open(one_file).inspect("pages").to_pylist()
    ids = [page for page in pages if page["column"] == "id"]
    assert [page["values"] for page in ids] == [250] * 12
    assert {(page["kind"], page["encoding"], page["crc"]) for page in ids} == {
        ("data", "PLAIN", True)
    }
    assert [page["values"] for page in pages if page["kind"] == "dictionary"] == [7] * 3


def test_a_page_header_of_any_size_is_found(tmp_path):
    pq.write_table(
        pa.table({"text": ["a" * 4000, "b" * 4000]}),
        tmp_path / "a.parquet",
        use_dictionary=False,
        write_page_index=False,
    )
    assert [page["values"] for page in lakesift.open(tmp_path).inspect("pages").to_pylist()] == [2]


def test_metadata_that_is_not_utf8_is_spelled_out(cli, one_file):
    entries = rows_of(cli("inspect", one_file, "--show", "metadata"))
    assert {"file": str(one_file), "key": "owner", "value": "café \\xff"} in entries


def test_the_overview_goes_into_detail_for_one_file_only(cli, one_file):
    def views(path):
        return list(dict.fromkeys(row["view"] for row in rows_of(cli("inspect", path))))

    assert views(one_file) == ["files", "row_groups", "chunks", "metadata"]
    os.link(one_file, one_file.with_name("two.parquet"))
    assert views(one_file.parent) == ["files"]
    assert "\n\nrow_groups:\n" in cli("inspect", one_file, "--format", "table").stdout


def test_partitions_come_in_the_order_of_their_values(cli, folder):
    rows = rows_of(cli("inspect", folder, "--show", "partitions"))
    assert [(row["partition"], row["files"]) for row in rows] == [("day=9", 1), ("day=10", 2)]
    assert rows[0]["size"] == (folder / "day=9/a.parquet").stat().st_size
    assert len(rows_of(cli("inspect", folder, "--show", "files", "--where", "day = 10"))) == 2


def test_files_that_are_skipped_are_mentioned_once(cli, folder):
    (folder / "day=9/b.parquet.bak").write_bytes(b"old")
    for command in (["schema"], ["inspect"], ["inspect", "--verify"]):
        assert cli(*command, folder).stderr.count("b.parquet.bak") == 1


def test_verify_lists_every_bad_file(cli, one_file):
    root, good = one_file.parent, one_file.read_bytes()
    assert cli("inspect", root, "--verify").stdout == ""

    for number in range(30):
        (root / f"good{number}.parquet").write_bytes(good)
    last_page = lakesift.open(one_file).inspect("pages").to_pylist()[-1]
    flipped = bytearray(good)
    flipped[last_page["offset"] + last_page["size"]] ^= 1
    bad = {
        "a-cut.parquet": good[:-100],
        "flipped.parquet": flipped,
        "z-text.parquet": b"a,b\n1,2\n" * 5,
    }
    for name, content in bad.items():
        (root / name).write_bytes(content)

    done = cli("inspect", root, "--verify", code=1)
    assert [row["file"] for row in rows_of(done)] == [str(root / name) for name in bad]
    assert "3 files are bad" in done.stderr
    assert lakesift.open(root).verify().to_pylist() == rows_of(done)
    with pytest.raises(lakesift.CorruptError, match="a-cut.parquet"):
        lakesift.open(root).inspect().to_arrow()
