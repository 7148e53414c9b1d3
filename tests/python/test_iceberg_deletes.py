"""Row-level deletes, by the specification's rules of scope and sequence."""

import datetime
import math
import random
from decimal import Decimal

import pyarrow as pa
import pytest

import lakesift
from iceberg_tables import (
    DELETED_PATH,
    Table,
    arrow_field,
    field,
    long,
    struct_of,
    table_with_everything,
)

ANIMALS = {
    (1, "id"): [1, 2, 3, 4],
    (2, "category"): ["marsupial", "toy", None, None],
    (3, "name"): ["Koala", "Teddy", "Grizzly", "Polar"],
}
COLUMNS = [field(1, "id", "long"), field(2, "category", "string"), field(3, "name", "string")]
NO_TEXT = pa.array([None], pa.string())


@pytest.mark.parametrize(
    "columns, ids, left",
    [
        ({(1, "id"): [3]}, [1], [1, 2, 4]),
        ({(1, "id"): [3], (2, "category"): NO_TEXT, (3, "name"): ["other"]}, [1], [1, 2, 4]),
        ({(1, "id"): [4], (2, "category"): NO_TEXT}, [1, 2], [1, 2, 3]),
        ({(1, "id"): [2], (2, "category"): NO_TEXT}, [2, 1], [1, 2, 3, 4]),
        ({(2, "renamed"): [None, "toy", ""]}, [2], [1]),
        ({(1, "id"): pa.array([], pa.int64())}, [1], [1, 2, 3, 4]),
    ],
)
def test_equality_deletes_match_on_their_columns_and_null_equals_null(tmp_path, columns, ids, left):
    table = Table(tmp_path, *COLUMNS)
    table.commit(table.file(ANIMALS))
    table.commit(table.equalities(columns, ids))
    assert table.ids() == left
    assert table.rows(select="name") == [{"name": ANIMALS[3, "name"][id - 1]} for id in left]
    assert table.ids(version=1) == [1, 2, 3, 4]


@pytest.mark.parametrize(
    "kind, values",
    [
        ("boolean", [False, True]),
        ("double", [math.nan, 0.0]),
        ("decimal(38,0)", [Decimal(2**64 + 1), Decimal(1)]),
        ("date", [datetime.date(1969, 1, 1), datetime.date(1971, 1, 1)]),
        ("binary", [b"", b"\0"]),
        ("uuid", pa.array([b"a" * 16, b"b" * 16], pa.uuid())),
    ],
)
def test_a_key_may_be_of_any_type(tmp_path, kind, values):
    table = Table(tmp_path, field(1, "id", "long"), field(2, "key", kind))
    table.commit(table.file({(1, "id"): [1, 2], (2, "key"): values}))
    table.commit(table.equalities({(2, "key"): values[:1]}))
    assert table.rows(select="id") == [{"id": 2}]


def test_threads_share_large_deletes_within_the_memory_limit(tmp_path):
    table = Table(tmp_path)
    files = [table.file(range(first, 800_000, 8), row_group_size=30_000) for first in range(8)]
    table.commit(*files)
    table.commit(table.equalities({(1, "id"): range(0, 800_000, 5)}))
    table.commit(table.positions(*((each, range(50_000)) for each in files)))
    query = table.open(threads=4, memory_limit="100MB").query(select="count(*) AS n, sum(id) AS s")
    left = [id for id in range(400_000, 800_000) if id % 5]
    assert query.single() == {"n": len(left), "s": sum(left)}
    with pytest.raises(lakesift.BudgetError):
        table.open(memory_limit="4MB").query().count()


def test_an_equality_delete_spares_its_own_commit_and_a_position_delete_does_not(tmp_path):
    table = Table(tmp_path)
    table.commit(table.file([1, 2]))
    new = table.file([1, 5, 6])
    table.commit(new, table.equalities({(1, "id"): [1]}), table.positions((new, [1])))
    assert table.ids() == [2, 1, 6]


def test_an_entrys_own_sequence_number_comes_before_its_manifests(tmp_path):
    table = Table(tmp_path)
    table.commit(table.file([0]))
    late = table.file([7, 8])
    table.commit(table.equalities({(1, "id"): [1]}), table.positions((late, [0])))
    rewritten = table.file([1, 2], status=0, sequence=1)
    table.commit(late, rewritten, table.file([9], status=2, sequence=1), table.file([1]))
    assert table.ids() == [0, 7, 8, 2, 1]


def test_deletes_keep_to_their_spec_and_partition_unless_they_are_global(tmp_path):
    table = Table(tmp_path)
    first, second = (table.add_spec((1, kind, "long")) for kind in ("truncate[9]", "future"))
    voided = table.add_spec((1, "void", "long"))
    own, other = table.file([1, 2, 3, 4], partition=[0]), table.file([1, 2], partition=[9])
    table.commit(own, other, spec=first)
    table.commit(table.file([1, 2, 3], partition=[0]), table.file([3], partition=[1]), spec=second)
    table.commit(table.equalities({(1, "id"): [1]}, partition=[0]), spec=first)
    table.commit(table.equalities({(1, "id"): [3]}, partition=[0]), spec=second)
    table.commit(table.positions((own, [3]), (other, [0]), partition=[0]), spec=first)
    assert table.ids() == [2, 3, 1, 2, 1, 2, 3]
    table.commit(table.equalities({(1, "id"): [2]}))
    table.commit(table.equalities({(1, "id"): [3]}), spec=voided)
    assert table.ids() == [1, 1]


def test_a_dropped_an_added_a_promoted_and_a_nested_column_still_delete(tmp_path):
    who = pa.struct([arrow_field(4, "age", pa.int32())])
    person = field(3, "who", struct_of(field(4, "age", "int")))
    table = Table(tmp_path, field(1, "id", "int"), field(2, "gone", "string"), person)
    people = pa.array([{"age": 1}, {"age": 2}, None, {"age": 4}, {"age": 5}], who)
    ids = pa.array(range(5), pa.int32())
    table.commit(table.file({(1, "id"): ids, (2, "gone"): list("abcde"), (3, "who"): people}))
    table.commit(table.equalities({(2, "gone"): ["a"]}))
    table.commit(table.equalities({(3, "who"): pa.array([{"age": None}], who)}, [4]))
    table.set_schema(field(1, "id", "long"), person, field(5, "added", "long", 7))
    table.commit(table.equalities({(1, "id"): [3, 4], (5, "added"): [7, 8]}))
    assert table.ids() == [1, 4]


def test_a_deletion_vector_stands_for_its_files_position_deletes_and_gives_a_count(tmp_path):
    table = Table(tmp_path, version=3)
    one, two = table.file(range(5)), table.file(range(5, 10))
    table.commit(one, two)
    table.commit(table.positions((one, [0]), (two, [0])))
    table.commit(table.vector(one, [1, 2]))
    assert table.ids() == [0, 3, 4, 6, 7, 8, 9]
    table.commit(table.vector(two, [0, 4]))
    for path in (tmp_path / "data").iterdir():
        path.unlink()
    assert table.open().query().count() == 6


def test_position_deletes_may_overlap_repeat_and_come_in_any_order(tmp_path):
    table = Table(tmp_path)
    data = table.file(range(10))
    table.commit(data, table.positions((data, [7, 2, 2, 3]), target=data["path"]))
    table.commit(table.positions((data, [3, 4, 9])))
    assert table.ids() == [0, 1, 5, 6, 8]
    assert table.open().files().to_pylist()[0]["deleted_count"] == 5
    assert table.open().inspect("files").to_pylist()[0]["deleted_rows"] == 5
    assert table.open().verify().to_pylist() == []


def test_a_delete_file_is_not_read_for_files_outside_its_bounds(tmp_path):
    table = Table(tmp_path)
    files = [table.file([id], lower={1: long(id)}, upper={1: long(id)}) for id in range(3)]
    paths = [{DELETED_PATH: each["path"].encode()} for each in files]
    lost = table.positions((files[0], [0]), lower=paths[0], upper=paths[0])
    table.commit(*files, lost)
    table.local(lost["path"]).unlink()
    assert table.open().query("id > 0").to_pylist() == [{"id": 1}, {"id": 2}]
    with pytest.raises(lakesift.NotFoundError, match=lost["path"][-12:]):
        table.ids()


def test_path_bounds_that_are_cut_to_the_same_prefix_still_delete(tmp_path):
    table = Table(tmp_path)
    one, two = table.file([1, 2]), table.file([3, 4])
    cut = {DELETED_PATH: one["path"].encode()[:16]}
    table.commit(one, two, table.positions((one, [0]), (two, [1]), lower=cut, upper=cut))
    assert table.ids() == [2, 3]


def test_a_stored_index_heeds_later_deletes_and_serves_earlier_snapshots(tmp_path):
    table = Table(tmp_path)
    table.commit(table.file(range(1000)))
    table.commit(table.equalities({(1, "id"): [5]}))
    table.open().store_index("id")
    table.commit(table.equalities({(1, "id"): [6]}))
    for version, left in {1: [5, 6, 7], 2: [6, 7], 3: [7]}.items():
        assert table.ids("id IN (5, 6, 7)", version=version) == left
        assert table.ids("id IN (5, 6, 7)", version=version, index="id") == left


def test_aggregates_and_top_rows_leave_out_deleted_rows(tmp_path):
    table = table_with_everything(tmp_path).open()
    totals = table.query(select="min(id) AS a, max(id) AS b, count(*) AS n, count(tag) AS m")
    assert totals.to_pylist() == [{"a": 2, "b": 8, "n": 4, "m": 4}]
    assert table.query(order_by="id", limit=1, offset=2).single() == {"id": 6, "tag": "x"}


@pytest.mark.parametrize("seed", range(6))
def test_random_deletes_agree_with_the_rules_applied_row_by_row(tmp_path, seed):
    draw = random.Random(seed)
    table = Table(tmp_path, field(1, "id", "long"), field(2, "part", "long"), version=3)
    spec = table.add_spec((2, "identity", "long"))
    files = []  # each entry, with its live rows by position
    for _ in range(12):
        part, keys = draw.randrange(2), draw.sample([None, *range(30)], 4)
        is_global = draw.random() < 0.3
        for entry, rows in files:
            if is_global or entry["partition"] == [part]:
                for position in [position for position, id in rows.items() if id in keys]:
                    del rows[position]
        deletes = table.equalities({(1, "id"): keys}, partition=[part])
        table.manifests.append(table.manifest([deletes], 0 if is_global else spec))
        ids = draw.choices([None, *range(30)], k=40)
        new = table.file({(1, "id"): ids}, partition=[part], row_group_size=7)
        files.append((new, dict(enumerate(ids))))
        entry, rows = draw.choice(files)
        positions = draw.sample(range(40), 3)
        for position in positions:
            rows.pop(position, None)
        table.commit(
            new, table.positions((entry, positions), partition=entry["partition"]), spec=spec
        )
    assert table.ids(threads=4) == [id for _, rows in files for id in rows.values()]
    wanted = [id for entry, rows in files if entry["partition"] == [1] for id in rows.values()]
    assert table.ids("part = 1 AND id > 9") == [id for id in wanted if id and id > 9]
