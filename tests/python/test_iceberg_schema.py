"""Columns by field id: name mapping, promotions, defaults, and what partitions and bounds prove."""

import datetime
import json
import math
import struct
import uuid
from decimal import Decimal

import pyarrow as pa
import pytest

import lakesift
from iceberg_tables import Table, arrow_field, field, long, struct_of

ID = field(1, "id", "long")
MOMENT = datetime.datetime(2017, 11, 16, 22, 31, 8, 123456)
UUID = uuid.UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7")
LIST = {"type": "list", "element-id": 3, "element": "int", "element-required": False}
MAP = {"type": "map", "key-id": 3, "key": "string", "value-id": 4, "value": "int"}


def int32(number):
    return struct.pack("<i", number)


def test_columns_go_by_id_and_a_new_column_of_an_old_name_is_null(tmp_path):
    table = Table(tmp_path, field(1, "a", "long"), field(2, "b", "string"), field(3, "c", "double"))
    table.commit(table.file({(1, "a"): [1], (2, "b"): ["x"], (3, "c"): [0.5]}))
    table.set_schema(
        field(3, "measurement", "double"), field(2, "name", "string"), field(4, "a", "int")
    )
    table.save()
    assert table.rows() == [{"measurement": 0.5, "name": "x", "a": None}]
    assert table.rows(version=1) == [{"a": 1, "b": "x", "c": 0.5}]


def test_a_name_mapping_finds_columns_without_ids_and_partitions_fill_in_the_rest(tmp_path):
    place = field(3, "location", struct_of(field(4, "latitude", "double")))
    table = Table(tmp_path, ID, field(2, "data", "string"), place, field(5, "day", "int", 9))
    spec = table.add_spec((5, "identity", "int"))
    old = {(None, "record_id"): [1], (None, "data"): ["x"], (None, "location"): [{"lat": 0.5}]}
    files = table.file(old, partition=[7]), table.file({(None, "id"): [2]}, partition=[None])
    table.commit(*files, spec=spec)
    with pytest.raises(lakesift.SchemaError, match="no field ids"):
        table.rows()
    mapping = [
        {"field-id": 1, "names": ["id", "record_id"]},
        {"names": ["data"]},
        {"field-id": 3, "names": ["location"], "fields": [{"field-id": 4, "names": ["lat"]}]},
    ]
    table.metadata["properties"]["schema.name-mapping.default"] = json.dumps(mapping)
    table.save()
    rows = [
        {"id": 1, "data": None, "location": {"latitude": 0.5}, "day": 7},
        {"id": 2, "data": None, "location": None, "day": None},
    ]
    assert table.rows() == rows
    assert table.ids("day = 7 AND location.latitude > 0") == [1]
    lakesift.write(tmp_path.parent / f"{tmp_path.name}.parquet", table.open().query())
    assert lakesift.open(tmp_path.parent / f"{tmp_path.name}.parquet").query().to_pylist() == rows


@pytest.mark.parametrize(
    "kind, default, expected",
    [
        ("boolean", True, True),
        ("int", -34, -34),
        ("float", 1.5, 1.5),
        ("double", 1e-300, 1e-300),
        ("decimal(9, 2)", "14.20", Decimal("14.20")),
        ("date", "2017-11-16", MOMENT.date()),
        ("time", "22:31:08.123456", MOMENT.time()),
        ("timestamp", "2017-11-16T22:31:08.123456", MOMENT),
        ("timestamptz", "2017-11-16T22:31:08.123456+00:00", MOMENT.replace(tzinfo=datetime.UTC)),
        ("timestamp_ns", "2017-11-16T22:31:08.123456000", MOMENT),
        ("string", "größe", "größe"),
        ("string", "", ""),
        ("uuid", str(UUID), UUID),
        ("fixed[4]", "000102ff", b"\0\1\2\xff"),
        ("binary", "00FF", b"\0\xff"),
        (LIST, [1, None], [1, None]),
        (MAP, {"keys": ["a"], "values": [1]}, [("a", 1)]),
        (struct_of(field(3, "x", "int", 5), field(4, "y", "int")), {}, {"x": 5, "y": None}),
        (struct_of(field(3, "x", "int", 5)), None, None),
        ("unknown", None, None),
        ("geometry(srid:4326)", None, None),
    ],
)
def test_an_initial_default_fills_files_that_lack_its_column(tmp_path, kind, default, expected):
    table = Table(tmp_path, ID, field(2, "new", kind, default), version=3)
    table.commit(table.file([1, 2]))
    assert pa.table(table.open())["new"].to_pylist() == [expected] * 2
    assert len(table.rows("new IS NOT NULL")) == 2 * (expected is not None)


def test_a_nested_default_is_null_where_its_struct_is(tmp_path):
    point = struct_of(field(3, "x", "long"), field(4, "y", "long", 9))
    points = LIST | {"element-id": 6, "element": struct_of(field(7, "z", "string", "z"))}
    whole = field(8, "new", struct_of(field(9, "w", "long", 4)), {})
    table = Table(tmp_path, ID, field(2, "p", point), field(5, "ps", points), whole, version=3)
    stored = pa.array([{"x": 3}, None, {"x": None}], pa.struct([arrow_field(3, "x", pa.int64())]))
    listed = [[{"old": 1}, None], None, []]
    table.commit(table.file({(1, "id"): [1, 2, 3], (2, "p"): stored, (5, "ps"): listed}))
    assert table.rows(select=["p", "ps", "p.y AS y", "new.w AS w"]) == [
        {"p": {"x": 3, "y": 9}, "ps": [{"z": "z"}, None], "y": 9, "w": 4},
        {"p": None, "ps": None, "y": None, "w": 4},
        {"p": {"x": None, "y": 9}, "ps": [], "y": 9, "w": 4},
    ]
    assert table.ids("p.y = 9 AND new.w = 4") == [1, 3]
    assert table.ids("p.y IS NULL") == [2]


def test_a_stored_null_is_not_replaced_by_the_default(tmp_path):
    table = Table(tmp_path, ID, field(2, "n", "long", 7), version=3)
    table.commit(table.file([1]), table.file({(1, "id"): [2, 3], (2, "n"): [None, 8]}))
    assert table.ids("n = 7") == table.ids("n = 7", index="n") == [1]
    assert table.open().query(select="sum(n) AS s, min(n) AS m").single() == {"s": 15, "m": 7}


@pytest.mark.parametrize(
    "kind, stored, bound, hit, miss",
    [
        ("long", pa.array([-5], pa.int32()), int32(-5), "= -5", "> 0"),
        ("double", pa.array([1.5], pa.float32()), struct.pack("<f", 1.5), "= 1.5", "< 1"),
        ("decimal(30,2)", [Decimal("-1.28")], b"\x80", "= -1.28", "= 1.28"),
        ("timestamp", [datetime.date(1970, 1, 3)], int32(2), "= '1970-01-03'", "< '1970-01-02'"),
        ("timestamp_ns", [datetime.date(1970, 1, 3)], int32(2), "= '1970-01-03'", "< '1970-01-02'"),
    ],
)
def test_bounds_from_before_a_promotion_still_prune(tmp_path, kind, stored, bound, hit, miss):
    table = Table(tmp_path, field(1, "v", kind), version=3)
    table.commit(table.file({(1, "v"): stored}, lower={1: bound}, upper={1: bound}))
    assert len(table.rows(f"v {hit}")) == 1
    assert table.chosen(f"v {miss}") == 0


@pytest.mark.parametrize(
    "kind, values, metrics, where",
    [
        ("string", ["abcz"], {"lower": b"abc", "upper": b"abd"}, "v = 'abcz'"),
        ("string", ["abcz"], {"lower": b"abc", "upper": b"abc"}, "v > 'abc'"),
        ("binary", [b"\xff\xff"], {"upper": b"\xff"}, "v > X'FF'"),
        (
            "double",
            [math.nan],
            {"lower": struct.pack("<d", 1), "upper": struct.pack("<d", 1)},
            "v > 2",
        ),
        ("double", [0.0], {"lower": struct.pack("<d", math.nan)}, "v < 2"),
        ("long", [5], {"lower": b"odd", "upper": b""}, "v = 5"),
        ("long", [5], {"lower": long(9), "upper": long(1)}, "v = 5"),
        ("geometry", [b"\1"], {"lower": b"\7" * 16, "upper": b"\7" * 16}, "v < X'02'"),
    ],
)
def test_a_cut_or_senseless_bound_loses_no_row(tmp_path, kind, values, metrics, where):
    table = Table(tmp_path, field(1, "v", kind), version=3)
    table.commit(
        table.file({(1, "v"): values}, **{key: {1: each} for key, each in metrics.items()})
    )
    assert len(table.rows(where)) == 1


def test_one_query_may_ignore_the_metrics_that_the_next_needs(tmp_path):
    table = Table(tmp_path)
    metrics = [{key: {1: long(id)} for key in ("lower", "upper")} for id in range(3)]
    table.commit(*(table.file([id], sizes={1: 300}, **metrics[id]) for id in range(3)))
    opened = table.open()
    assert opened.query().count() == 3
    assert [row["min"] for row in opened.files("id > 1").to_pylist()] == [{"id": 2}]


def test_a_null_count_that_leaves_out_null_structs_is_not_believed(tmp_path):
    table = Table(tmp_path, field(1, "s", struct_of(field(2, "f", "double"))))
    stored = pa.array([None, {"f": 1.0}], pa.struct([arrow_field(2, "f", pa.float64())]))
    table.commit(table.file({(1, "s"): stored}, nulls={2: 0}, values={2: 1}))
    assert table.rows("s.f IS NULL") == [{"s": None}]


@pytest.mark.parametrize(
    "kind, literal, hashed",
    [
        ("int", "34", 2017239379),
        ("long", "34", 2017239379),
        ("decimal(9,2)", "14.20", -500754589),
        ("date", "'2017-11-16'", -653330422),
        ("time", "'22:31:08'", -662762989),
        ("timestamp", "'2017-11-16 22:31:08.000001'", -1207196810),
        ("timestamptz", "'2017-11-16 14:31:08-08:00'", -2047944441),
        ("timestamp_ns", "'2017-11-16 22:31:08.000001001'", -1207196810),
        ("string", "'iceberg'", 1210000089),
        ("uuid", f"'{UUID}'", 1488055340),
        ("fixed[4]", "X'00010203'", -188683207),
        ("binary", "X'00010203'", -188683207),
    ],
)
def test_buckets_hash_as_the_specifications_examples_do(tmp_path, kind, literal, hashed):
    table = Table(tmp_path, ID, field(2, "v", kind), version=3)
    spec = table.add_spec((2, "bucket[1000003]", "int"))
    bucket = (hashed & 0x7FFFFFFF) % 1000003
    table.commit(*(table.file([1], partition=[bucket + step]) for step in (-1, 0, 1)), spec=spec)
    for where in (f"v = {literal}", f"v IN ({literal}, NULL)"):
        assert [row["partition"] for row in table.open().files(where).to_pylist()] == [
            {"p1000": bucket}
        ]
    assert table.chosen(f"v != {literal}") == table.chosen(f"v >= {literal}") == 3
    assert table.chosen("v IS NULL") == 0


@pytest.mark.parametrize(
    "kind, transform, stored, value, hits, misses",
    [
        ("date", "year", "int", 54, ["= '2024-01-01'", "= '2024-12-31'"], ["> '2024-12-31'"]),
        ("date", "month", "int", 649, ["= '2024-02-29'"], ["< '2024-02-01'", "= '2024-03-01'"]),
        ("timestamp", "day", "int", 1, ["= '1970-01-02 23:59:59.999999'"], [">= '1970-01-03'"]),
        (
            "timestamp_ns",
            "hour",
            "int",
            1,
            ["> '1970-01-01 01:59:59.9999999'"],
            ["< '1970-01-01 01:00'"],
        ),
        # Old writers rounded towards 1970.
        ("date", "month", "int", 0, ["= '1969-12-05'"], ["= '1969-11-30'"]),
        ("timestamp_ns", "year", "int", 292, ["> '2262-02-01'"], ["< '2262-01-01'"]),
        ("int", "truncate[10]", "int", -10, ["= -1", "= -10"], ["= 0", "= -11"]),
        # Java's truncation wraps round.
        ("int", "truncate[10]", "int", 2147483646, ["= -2147483648"], []),
        ("decimal(9,2)", "truncate[50]", "bytes", b"\4\x1a", ["= 10.99"], ["= 11", "= 10.49"]),
        (
            "string",
            "truncate[3]",
            "string",
            "ice",
            ["= 'ice'", "LIKE 'iceb%'"],
            ["LIKE 'icf%'", "= 'ic'"],
        ),
        ("binary", "truncate[1]", "bytes", b"a", ["= 'az'"], ["= 'ba'"]),
        ("double", "identity", "double", math.nan, ["> 1"], ["< 1", "IS NULL"]),
        ("boolean", "identity", "boolean", False, ["= false"], ["= true"]),
        ("uuid", "identity", "string", str(UUID), [f"= '{UUID}'"], [f"!= '{UUID}'"]),
        ("long", "bucket[4]", "int", None, ["IS NULL"], ["= 1", "IS NOT NULL"]),
        ("long", "void", "long", None, ["= 1", "IS NULL"], []),
        ("long", "zorder[2]", "long", 5, ["= 1", "IS NULL"], []),
    ],
)
def test_a_partition_value_bounds_its_source(
    tmp_path, kind, transform, stored, value, hits, misses
):
    table = Table(tmp_path, ID, field(2, "v", kind), version=3)
    table.commit(table.file([1], partition=[value]), spec=table.add_spec((2, transform, stored)))
    assert [table.chosen(f"v {test}") for test in hits + misses] == [1] * len(hits) + [0] * len(
        misses
    )


def test_summaries_skip_manifests_and_counts_need_no_file(tmp_path):
    table = Table(tmp_path, ID, field(2, "ts", "timestamp"))
    spec = table.add_spec((2, "day", "int"), (1, "bucket[4]", "int"))
    for day in (19723, 19724):  # from 2024-01-01
        summaries = [{"has_null": False, "lower": int32(n), "upper": int32(n)} for n in (day, 3)]
        entry = table.file([34, 34], partition=[day, 3])
        table.commit(entry, spec=spec, summaries=summaries)
        table.local(entry["path"]).unlink()
    table.local(table.manifests[0]["path"]).unlink()
    for where in (
        "ts >= '2024-01-02'",
        "date(ts) = '2024-01-02'",
        "ts + INTERVAL 1 DAY >= '2024-01-03'",
    ):
        query = table.open().query(where)
        assert query.count() == 2
        assert query.stats()["skipped"]["partitions"]["files"] == 1
    assert (
        table.chosen("id = 1") == table.chosen("year(ts) = 2023") == table.chosen("ts IS NULL") == 0
    )
    with pytest.raises(lakesift.NotFoundError, match="-m0.avro"):
        table.open().query().count()
