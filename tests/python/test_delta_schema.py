"""Protocol checks, types, partition values, column mapping and type widening."""

import datetime
from decimal import Decimal

import pyarrow as pa
import pytest

import lakesift
from delta_tables import Log, column, ids, metadata, protocol, read, struct_of

MOMENT = datetime.datetime(2024, 3, 1, 10, 0, 0, 123456)


@pytest.mark.parametrize(
    ("definition", "words"),
    [
        ([protocol("deletionVectors", "timeMachine"), metadata({"a": "clock"})], '"timeMachine"'),
        ([protocol("catalogManaged"), metadata({})], '"catalogManaged"'),
        ([{"protocol": {"minReaderVersion": 4}}, metadata({})], "reader version 4"),
        ([protocol(), metadata({"a": "geometry"})], 'column "a" has the unknown type "geometry"'),
        ([protocol(), metadata({"a": "decimal(39,0)"})], "unknown type"),
        ([protocol(), metadata({"a": "long"}, ["b"])], 'partition column "b"'),
        ([protocol()], "no metaData"),
        ([metadata({})], "no valid protocol"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(tmp_path, definition, words):
    Log(tmp_path, *definition)
    with pytest.raises(lakesift.Error, match=words):
        lakesift.open(tmp_path)


def test_a_feature_that_was_dropped_no_longer_matters(tmp_path):
    log = Log(tmp_path, protocol("timeMachine"), metadata({"id": "long"}))
    log.commit(protocol(), log.add({"id": [1]}))
    assert ids(tmp_path) == [1]


def test_a_schema_nested_too_deep_is_refused(tmp_path):
    kind = "long"
    for _ in range(101):
        kind = {"type": "array", "elementType": kind, "containsNull": True}
    Log(tmp_path, protocol(), metadata({"a": kind}))
    with pytest.raises(lakesift.LimitError, match="nested"):
        lakesift.open(tmp_path)


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("string", " a=b ", " a=b "),
        ("string", "__HIVE_DEFAULT_PARTITION__", "__HIVE_DEFAULT_PARTITION__"),
        ("byte", "-128", -128),
        ("long", "9223372036854775807", 2**63 - 1),
        ("double", "1.0E-5", 1e-5),
        ("float", "-Infinity", float("-inf")),
        ("decimal(38,2)", "1" * 36 + ".5", Decimal("1" * 36 + ".50")),
        ("decimal(10,8)", "0E-8", Decimal(0)),
        ("boolean", "true", True),
        ("binary", "\x01\x00z", b"\x01\x00z"),
        ("date", "0001-01-01", datetime.date(1, 1, 1)),
        ("timestamp", "2024-03-01 10:00:00.123456", MOMENT.replace(tzinfo=datetime.UTC)),
        ("timestamp", "2024-03-01T10:00:00.123456Z", MOMENT.replace(tzinfo=datetime.UTC)),
        ("timestamp_ntz", "2024-03-01 10:00:00.123456", MOMENT),
    ],
)
def test_partition_values_take_the_schemas_type(tmp_path, kind, text, expected):
    log = Log(tmp_path, protocol(), metadata({"P": kind, "id": "long"}, ["P"]))
    values = [{"P": text}, {"P": ""}, {"P": None}, {}, {"p": text}]
    log.commit(*(log.add({"id": [i]}, own) for i, own in enumerate(values)))
    assert read(tmp_path)["P"].to_pylist() == [expected, None, None, None, expected]
    assert ids(tmp_path, "p IS NULL") == [1, 2, 3]


def test_a_partition_value_of_the_wrong_type_names_its_file(tmp_path):
    log = Log(tmp_path, protocol(), metadata({"p": "byte", "id": "long"}, ["p"]))
    log.commit(log.add({"id": [1]}, {"p": "300"}))
    with pytest.raises(lakesift.SchemaError, match='part-00001.parquet: partition column "p"'):
        lakesift.open(tmp_path)


def mapped(name, kind, number):
    keys = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"col-{number}"}
    return column(name, kind, **keys)


@pytest.mark.parametrize("mode", ["name", "id"])
def test_column_mapping_follows_renamed_dropped_and_added_columns(tmp_path, mode):
    def stored(number, kind):
        name = f"col-{number}" if mode == "name" else f"other-{number}"
        return pa.field(name, kind, metadata={"PARQUET:field_id": str(number)})

    def define(*columns):
        return metadata(list(columns), [columns[0]["name"]], {"delta.columnMapping.mode": mode})

    def items(*members):
        return {"type": "array", "elementType": struct_of(list(members)), "containsNull": True}

    before = define(
        mapped("p", "long", 1),
        mapped("a", "long", 2),
        mapped("b", "long", 3),
        mapped("l", items(mapped("x", "long", 5)), 4),
    )
    log = Log(tmp_path, protocol("columnMapping"), before)
    inner = stored(5, pa.int64())
    schema = pa.schema(
        [stored(3, pa.int64()), stored(2, pa.int64()), stored(4, pa.list_(pa.struct([inner])))]
    )
    for n in (10, 20):
        stats = {"minValues": {"col-2": n, "col-3": -n}, "maxValues": {"col-2": n, "col-3": -n}}
        rows = pa.table([[-n], [n], [[{inner.name: n + 1}]]], schema=schema)
        log.commit(log.add(rows, {"col-1": str(n)}, stats))
    log.commit(
        define(
            mapped("the part", "long", 1),
            mapped("b", "long", 2),
            mapped("a", "long", 6),
            mapped("l", items(mapped("y", "long", 5), mapped("x", "long", 7)), 4),
        )
    )
    assert read(tmp_path, version=1).to_pylist() == [{"p": 10, "a": 10, "b": -10, "l": [{"x": 11}]}]
    query = lakesift.open(tmp_path).query(where="b = 20 AND a IS NULL")
    row = {"the part": 20, "b": 20, "a": None, "l": [{"y": 21, "x": None}]}
    assert pa.table(query).to_pylist() == [row]
    assert query.stats()["skipped"]["file_statistics"]["files"] == 1


def test_a_mapping_mode_that_the_protocol_does_not_support_is_ignored(tmp_path):
    columns = metadata([mapped("id", "long", 1)], [], {"delta.columnMapping.mode": "name"})
    log = Log(tmp_path, protocol(), columns)
    log.commit(log.add({"id": [1]}))
    assert ids(tmp_path) == [1]


def widened(root, old, new):
    changes = {"delta.typeChanges": [{"fromType": old, "toType": new}]}
    return Log(root, protocol("typeWidening"), metadata([column("v", new, **changes)]))


@pytest.mark.parametrize(
    ("old", "new", "stored", "bound", "expected"),
    [
        ("byte", "long", pa.array([-7], pa.int8()), -7, -7),
        ("byte", "decimal(4,1)", pa.array([-128], pa.int8()), -128, Decimal(-128)),
        ("integer", "double", pa.array([2**31 - 1], pa.int32()), 2**31 - 1, 2147483647.0),
        ("long", "decimal(22,2)", pa.array([2**62 + 1]), 2**62 + 1, Decimal(2**62 + 1)),
        ("float", "double", pa.array([1.1], pa.float32()), 1.1, 1.100000023841858),
        ("float", "double", pa.array([1.1e9 + 128 * 3], pa.float32()), 1.1000004e9, 1100000384.0),
        ("decimal(2,1)", "decimal(20,5)", pa.array([Decimal("1.5")]), 1.5, Decimal("1.5")),
        ("date", "timestamp_ntz", [MOMENT.date()], "2024-03-01", datetime.datetime(2024, 3, 1)),
    ],
)
def test_files_and_bounds_from_before_a_widening_take_the_new_type(
    tmp_path, old, new, stored, bound, expected
):
    log = widened(tmp_path, old, new)
    log.commit(log.add({"v": stored}, stats={"minValues": {"v": bound}, "maxValues": {"v": bound}}))
    assert read(tmp_path, f"v = '{expected}'")["v"].to_pylist() == [expected]


@pytest.mark.parametrize(
    ("old", "new"),
    [("long", "integer"), ("long", "double"), ("date", "timestamp"), ("integer", "decimal(10,1)")],
)
def test_a_type_change_that_is_not_a_widening_is_refused(tmp_path, old, new):
    widened(tmp_path, old, new)
    with pytest.raises(lakesift.UnsupportedError, match="not a widening"):
        lakesift.open(tmp_path)


def test_nested_void_and_variant_columns(tmp_path):
    counts = {"type": "map", "keyType": "string", "valueType": "long", "valueContainsNull": True}
    columns = {"m": counts, "s": struct_of({"a": "long", "later": "date"}), "v": "variant"}
    log = Log(tmp_path, protocol("variantType"), metadata(columns | {"n": "void"}))
    rows = {
        "m": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int64())),
        "s": [{"a": 1}, None],
        "v": [{"value": b"\x0c\x01", "metadata": b"\x01\x00\x00"}, None],
    }
    log.commit(log.add(rows))
    result = read(tmp_path)
    assert result.schema.field("v").type.names == ["metadata", "value"]
    assert result.to_pylist() == [
        {"m": [("k", 1)], "s": {"a": 1, "later": None}, "v": rows["v"][0], "n": None},
        dict.fromkeys("msvn"),
    ]


def test_a_shredded_variant_is_encoded_again(tmp_path):
    columns = metadata({"id": "long", "v": "variant"})
    log = Log(tmp_path, protocol("variantType", "variantShredding"), columns)
    plain = {"metadata": b"\x01\x00\x00", "value": b"\x0c\x01"}
    log.commit(log.add({"id": [1], "v": [plain]}))
    assert read(tmp_path).to_pylist() == [{"id": 1, "v": plain}]
    log.commit(log.add({"id": [2], "v": [{"metadata": plain["metadata"], "typed_value": 5}]}))
    assert pa.table(lakesift.open(tmp_path).query(select=["id"]))["id"].to_pylist() == [1, 2]
    five = plain | {"value": b"\x18" + (5).to_bytes(8, "little")}
    assert read(tmp_path)["v"].to_pylist() == [plain, five]
    assert read(tmp_path, "v.value IS NULL").num_rows == 0
