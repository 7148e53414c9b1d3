"""Deletion vectors."""

import random

import pyarrow as pa
import pytest
from deltalake import DeltaTable, QueryBuilder

import lakesift
from delta_tables import Log, ids, metadata, protocol, read, remove, table_with_deletions


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path / "a table", protocol("deletionVectors"), metadata({"id": "long"}))


def scattered_rows():
    """Each kind of Roaring container: an array, a bitset, runs, and a run across containers."""
    rng = random.Random(1)
    sparse, dense = rng.sample(range(65536), 300), rng.sample(range(65536, 131072), 40_000)
    return {*sparse, *dense, *range(140_000, 270_000), 299_999}


@pytest.mark.parametrize(("storage", "prefix"), [("i", ""), ("u", ""), ("u", "xY"), ("p", "")])
def test_deleted_rows_stay_out_of_filters_counts_and_limits(log, storage, prefix):
    deleted = scattered_rows()
    bounds = {"minValues": {"id": 0}, "maxValues": {"id": 299_999}, "tightBounds": False}
    add = log.add({"id": pa.array(range(300_000))}, stats=bounds | {"nullCount": {"id": 0}})
    log.commit(log.hide(add, deleted, storage, prefix))
    left = [n for n in range(300_000) if n not in deleted]
    table = lakesift.open(log.root)
    assert ids(table) == ids(table, "id >= 0") == left
    assert ids(table, "id BETWEEN 99000 AND 280000") == [n for n in left if 99000 <= n <= 280000]
    assert ids(table, "id = 150000") == []
    page = pa.table(table.query(limit=5, offset=70_000))
    assert page["id"].to_pylist() == left[70_000:70_005]
    assert pa.table(table.query(select=["max(id) AS top"]))["top"].to_pylist() == left[-1:]


def test_deltalake_reads_the_same_rows_from_our_test_tables(log, tmp_path):
    log.commit(log.hide(log.add({"id": pa.array(range(300_000))}), scattered_rows()))
    left = table_with_deletions(tmp_path / "other")
    assert ids(tmp_path / "other") == left
    for root in (log.root, tmp_path / "other"):
        theirs = QueryBuilder().register("t", DeltaTable(root)).execute("SELECT id FROM t")
        assert sorted(pa.table(theirs.read_all())["id"].to_pylist()) == ids(root)


def test_the_protocols_inline_example_is_read(log):
    text = "wi5b=000010000siXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L"
    add = log.add({"id": list(range(32))})
    sizes = {"sizeInBytes": 40, "cardinality": 6}
    add["add"]["deletionVector"] = {"storageType": "i", "pathOrInlineDv": text} | sizes
    log.commit(add)
    assert set(range(32)) - set(ids(log.root)) == {3, 4, 7, 11, 18, 29}


@pytest.mark.parametrize("checkpoint", [False, True])
def test_a_file_is_known_by_its_path_and_its_vector(log, checkpoint):
    whole = log.add({"id": [0, 1, 2]})
    first, second, empty = (log.hide(whole, range(count)) for count in (1, 2, 3))
    log.commit(first)
    if checkpoint:
        log.checkpoint([*log.definition, first, remove(whole)])
    table = lakesift.open(log.root)
    steps = [
        ([remove(whole)], [1, 2]),
        ([second, remove(first)], [2]),
        ([remove(second), empty], []),
        ([remove(empty), whole], [0, 1, 2]),
    ]
    for actions, left in steps:
        log.commit(*actions)
        table.refresh()
        assert ids(table) == ids(log.root) == left


def test_a_count_needs_neither_data_files_nor_vectors(tmp_path):
    left = table_with_deletions(tmp_path)
    for path in [*tmp_path.glob("*.bin"), *tmp_path.glob("*.parquet")]:
        path.unlink()
    table = lakesift.open(tmp_path)
    assert table.query().count() == len(left)
    assert table.query(where="part = 1").count() == sum(n // 1000 % 2 for n in left)


def test_any_damage_to_a_vectors_file_is_an_error_that_names_it(log):
    log.commit(log.hide(log.add({"id": list(range(10))}), [1, 5]))
    (path,) = log.root.glob("*.bin")
    good = path.read_bytes()
    flipped = [good[:i] + bytes([good[i] ^ 2]) + good[i + 1 :] for i in range(len(good))]
    for bad in [*flipped, *(good[:size] for size in range(len(good)))]:
        path.write_bytes(bad)
        with pytest.raises((lakesift.CorruptError, lakesift.UnsupportedError), match=path.name):
            read(log.root)
    path.unlink()
    with pytest.raises(lakesift.NotFoundError, match=path.name):
        read(log.root)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"cardinality": 3}, "the log says 3"),
        ({"cardinality": None}, "descriptor"),
        ({"sizeInBytes": 2**31 - 1}, "damaged"),
        ({"pathOrInlineDv": "~~~~~" * 20}, "damaged"),
        ({"storageType": "x"}, 'storage "x" is unknown'),
        ({"storageType": "u", "pathOrInlineDv": "short"}, "does not name"),
        ({"storageType": "p", "pathOrInlineDv": "s3://bucket/a.bin"}, "deletion vector"),
    ],
)
def test_a_wrong_descriptor_is_an_error(log, change, words):
    add = log.hide(log.add({"id": list(range(10))}), [1, 5], "i")
    add["add"]["deletionVector"] |= change
    log.commit(add)
    with pytest.raises(lakesift.Error, match=words):
        read(log.root)


def test_a_vector_that_reaches_past_its_file_is_an_error(log):
    log.commit(log.hide(log.add({"id": [1, 2, 3]}), [1, 3]))
    with pytest.raises(lakesift.CorruptError, match="part-00001.parquet"):
        read(log.root)
