"""What a column and a footer keep on their way through a query into a file."""

import json
import random
import struct
import subprocess
import uuid

import datafusion
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
import parquet_bytes as raw
from parquet_bytes import I32

SPARK = b"org.apache.spark.sql.parquet.row.metadata"


def footer_of(path):
    return raw.split(path.read_bytes())[1]


def elements(path):
    """Each schema element's converted type, field id and logical type, by name."""
    return {e[4].decode(): (e.get(6), e.get(9), e.get(10)) for e in footer_of(path)[2][1:]}


def keys_of(path):
    return {
        k: v for k, v in (pq.read_metadata(path).metadata or {}).items() if k != b"ARROW:schema"
    }


def files_in(folder):
    found = sorted(folder.rglob("*.parquet"))
    assert found
    return found


def write_annotated(path, table, **changes):
    """Writes `table`, and then sets members of the schema elements that `changes` names."""
    pq.write_table(table, path, store_schema=False)
    body, footer = raw.split(path.read_bytes())
    for element in footer[2]:
        if element[4].decode() in changes:
            element.pop(6, None)
            element.pop(10, None)
            element.update(changes[element[4].decode()])
    path.write_bytes(raw.join(body, footer))


def point(x, y):
    return struct.pack("<BIdd", 1, 1, x, y)


@pytest.fixture(params=["command line", "python"])
def copy(request, cli):
    def by_program(source, target, partition_by=None, **query):
        options = {**query, "partition_by": partition_by}
        flags = [f"--{k.replace('_', '-')}={v}" for k, v in options.items() if v is not None]
        cli("copy", source, target, "--overwrite", *flags)

    def by_package(source, target, partition_by=None, **query):
        rows = lakesift.open(source).query(**query)
        lakesift.write(target, rows, mode="overwrite", partition_by=partition_by)

    return by_program if request.param == "command line" else by_package


QUERIES = [{}, {"where": "n > 1"}, {"where": "n > 9"}, {"order_by": "n DESC"}, {"limit": 1}]
POINTS = [point(1, 2), point(3, 4), None]
ANNOTATED = {
    "geometry": (POINTS, {10: {17: {1: b"EPSG:3857"}}}),
    "geography": (POINTS, {10: {18: {1: b"OGC:CRS83", 2: I32(3)}}}),
    "enum": (["a", "b", None], {6: I32(4), 10: {4: {}}}),
    "bson": ([b"\5\0\0\0\0"] * 3, {6: I32(20), 10: {13: {}}}),
    "json": (["1", "{}", None], {6: I32(19), 10: {12: {}}}),
    "uuid": (pa.array([uuid.UUID(int=n).bytes for n in range(3)], pa.binary(16)), {10: {14: {}}}),
    "utc_time": ([1, 2, 3], {6: I32(8), 10: {7: {1: True, 2: {2: {}}}}}),
    "local_time": ([1, 2, 3], {6: I32(8), 10: {7: {1: False, 2: {2: {}}}}}),
    "future_bytes": ([b"x", b"y", None], {10: {77: {1: b"detail", 2: I32(5)}}}),
    "future_number": ([1, 2, 3], {10: {78: {}}}),
    "future_group": ([{"member": 1}] * 3, {10: {79: {1: True}}}),
}


@pytest.mark.parametrize("query", [*QUERIES, {"partition_by": "n"}], ids=str)
def test_logical_types_pass_through(tmp_path, copy, query):
    table = pa.table({"n": [1, 2, 3]} | {name: rows for name, (rows, _) in ANNOTATED.items()})
    source = tmp_path / "source.parquet"
    write_annotated(source, table, **{name: how for name, (_, how) in ANNOTATED.items()})
    copy(source, f"{tmp_path}/copy/", **query)
    for path in files_in(tmp_path / "copy"):
        assert {name: elements(path)[name] for name in ANNOTATED} == {
            name: elements(source)[name] for name in ANNOTATED
        }
        for group in footer_of(path)[4]:
            chunks = {chunk[3][3][0].decode(): chunk for chunk in group[1]}
            for name in ("geometry", "geography", "future_bytes", "future_number"):
                assert not {5, 6} & chunks[name][3][12].keys()


def test_only_unchanged_columns_keep_their_traits(tmp_path, copy):
    table = pa.table({"g": POINTS, "s": [{"inner": p} for p in POINTS]})
    marked = {9: I32(4), 10: {17: {}}}
    write_annotated(tmp_path / "a.parquet", table, g=marked, inner=marked | {9: I32(5)})
    copy(tmp_path / "a.parquet", tmp_path / "b.parquet", select="g AS x, g AS y, s.inner AS z")
    assert elements(tmp_path / "b.parquet") == {
        "x": (None, 4, {17: {}}),
        "y": (None, None, {17: {}}),
        "z": (None, 5, {17: {}}),
    }
    copy(tmp_path / "a.parquet", tmp_path / "b.parquet", select="count(g) AS g")
    assert elements(tmp_path / "b.parquet") == {"g": (None, None, None)}


def write_variants(path, value):
    duckdb.sql(f"COPY (SELECT n, {value}::VARIANT v FROM range(1, 4) t(n)) TO '{path}'")


@pytest.mark.parametrize("value", ["{'a': n, 'b': [1.5, 2.25]}", "n", "'text'", "[n, NULL]"])
def test_a_variant_stays_one(tmp_path, copy, value):
    path = tmp_path / "a.parquet"
    write_variants(path, value)
    before = duckdb.connect().sql(f"SELECT typeof(v), v FROM '{path}' ORDER BY n DESC").fetchall()
    copy(path, path, order_by="n DESC")
    assert duckdb.connect().sql(f"SELECT typeof(v), v FROM '{path}'").fetchall() == before


def numbered(name, kind, number, **metadata):
    return pa.field(name, kind, metadata={"PARQUET:field_id": str(number), **metadata})


@pytest.mark.parametrize("query", QUERIES, ids=str)
def test_ids_metadata_and_extension_types_are_kept_at_every_depth(tmp_path, copy, query):
    tensor = pa.fixed_shape_tensor(pa.int32(), [1, 2])
    opaque = pa.opaque(pa.large_binary(), "blob", "vendor")
    key = numbered("key", pa.string(), 6).with_nullable(False)
    pairs = pa.map_(key, numbered("value", pa.int8(), 7))
    fields = {
        numbered("n", pa.int64(), 1, unit="m"): [1, 2, 3],
        numbered("s", pa.struct([numbered("t", pa.string(), 3, note="é")]), 2): [{"t": "x"}] * 3,
        numbered("l", pa.list_(numbered("element", pa.int8(), 5, a="b")), 4): [[1]] * 3,
        numbered("m", pairs, 8): [[("k", 1)]] * 3,
        numbered("nothing", pa.null(), 9, why="unused"): [None] * 3,
        pa.field("tensor", tensor): [[1, 2]] * 3,
        pa.field("opaque", opaque): [b"x"] * 3,
        pa.field("flag", pa.bool8()): [1, 0, 1],
    }
    columns = [pa.array(rows, field.type) for field, rows in fields.items()]
    source, target = tmp_path / "a.parquet", tmp_path / "b.parquet"
    pq.write_table(pa.table(columns, schema=pa.schema([*fields], {"owner": "me"})), source)
    copy(source, target, **query)
    assert pq.read_schema(target).equals(pq.read_schema(source), check_metadata=True)
    assert pq.read_table(target).schema == pq.read_schema(source)


def test_a_query_shows_other_consumers_none_of_it(tmp_path):
    frame = pd.DataFrame({"n": [1, 2, 3]}, index=pd.Index(["x", "y", "z"], name="label"))
    frame.to_parquet(tmp_path / "a.parquet")
    query = lakesift.open(tmp_path / "a.parquet").query(where="n > 1")
    assert not query.to_arrow().schema.metadata
    assert query.to_pandas().to_dict() == {"n": {"y": 2, "z": 3}}


def test_a_writer_takes_traits_from_its_first_rows_and_checks_later_ones(tmp_path):
    write_annotated(tmp_path / "g.parquet", pa.table({"g": POINTS}), g={10: {17: {}}})
    query = lakesift.open(tmp_path / "g.parquet").query()
    with lakesift.Writer(tmp_path / "twice.parquet", schema=query.schema) as writer:
        writer.write(query)
        writer.write(query)
    assert elements(tmp_path / "twice.parquet") == elements(tmp_path / "g.parquet")
    with lakesift.Writer(tmp_path / "late.parquet") as writer:
        writer.write(pa.table({"g": POINTS}))
        with pytest.raises(lakesift.SchemaError, match="another logical type"):
            writer.write(query)
        writer.abort()


def sizes(order, codes=(0,)):
    return pa.DictionaryArray.from_arrays(pa.array(codes, pa.int8()), order, ordered=True)


def geo(**columns):
    described = {
        k: {"encoding": "WKB", "geometry_types": ["Point"]} | v for k, v in columns.items()
    }
    return json.dumps({"version": "1.1.0", "primary_column": [*columns][0], "columns": described})


def write_with_keys(path, columns, keys):
    pq.write_table(pa.table(columns).replace_schema_metadata(keys), path)


CONTRADICTIONS = {
    "another logical type": lambda path, n: write_annotated(
        path, pa.table({"g": POINTS}), g={10: {17: {1: b"EPSG:%d" % n}}}
    ),
    "another logical type here": lambda path, n: write_annotated(
        path, pa.table({"g": POINTS}), g={10: {17: {}}} if n else {}
    ),
    "field id": lambda path, n: write_annotated(path, pa.table({"g": POINTS}), g={9: I32(n)}),
    "shredded VARIANT": lambda path, n: write_variants(path, f"{{'field{n}': 1}}"),
    "extension type": lambda path, n: pq.write_table(
        pa.table({"x": pa.array([b""], pa.opaque(pa.binary(), f"kind{n}", "vendor"))}), path
    ),
    "both before and after": lambda path, n: pq.write_table(
        pa.table({"x": sizes(["a", "b"][:: 1 - 2 * n])}), path
    ),
    "not among its ordered categories": lambda path, n: pq.write_table(
        pa.table({"x": sizes(["a"]) if n else ["z"]}), path
    ),
    "reference systems": lambda path, n: write_with_keys(
        path, {"g": POINTS}, {"geo": geo(g={"crs": {"id": {"authority": "EPSG", "code": n}}})}
    ),
}


@pytest.mark.parametrize("message", CONTRADICTIONS)
def test_files_that_contradict_each_other_are_left_as_they_are(tmp_path, cli, message):
    for number in range(2):
        CONTRADICTIONS[message](tmp_path / f"{number}.parquet", number)
    before = {path: path.read_bytes() for path in files_in(tmp_path)}
    assert message in cli("copy", tmp_path, tmp_path, "--overwrite", code=1).stderr
    assert {path: path.read_bytes() for path in files_in(tmp_path)} == before


def test_a_folder_name_cannot_keep_a_logical_type(tmp_path, cli):
    source = tmp_path / "a.parquet"
    write_annotated(source, pa.table({"n": [1], "k": [2]}), k={10: {78: {}}})
    refusal = cli("copy", source, tmp_path / "t", "--partition-by=k", code=1)
    assert "cannot keep" in refusal.stderr


def test_what_only_some_files_say_is_dropped_with_a_warning(tmp_path, cli):
    (tmp_path / "t").mkdir()
    for n in range(2):
        note = pa.field("x", pa.int64(), metadata={"same": "1", "differs": str(n)})
        keys = {"same": "1", "differs": str(n), f"only{n}": ""}
        pq.write_table(pa.table([[n]], pa.schema([note], keys)), tmp_path / f"t/{n}.parquet")
    warnings = cli("copy", tmp_path / "t", tmp_path / "b.parquet", "--metadata=mine=2").stderr
    assert keys_of(tmp_path / "b.parquet") == {b"same": b"1", b"mine": b"2"}
    assert pq.read_schema(tmp_path / "b.parquet").field("x").metadata == {b"same": b"1"}
    assert all(word in warnings for word in ('"differs"', '"only0"', '"only1"', 'metadata of "x"'))


def test_geo_follows_the_columns_and_rows(tmp_path, copy):
    covering = {"bbox": {"xmin": ["box", "xmin"]}}
    described = geo(a={"bbox": [1, 2, 3, 4], "covering": covering, "crs": None}, b={})
    columns = {"n": [1, 2, 3], "a": POINTS, "b": POINTS, "box": [{"xmin": 1.0}] * 3}
    source, target = tmp_path / "a.parquet", tmp_path / "b.parquet"
    write_with_keys(source, columns, {"geo": described})

    def copied(**query):
        copy(source, target, **query)
        return json.loads(keys_of(target).get(b"geo", "null"))

    assert copied(order_by="n DESC") == json.loads(described)
    assert copied(where="n = 1") == json.loads(geo(a={"covering": covering, "crs": None}, b={}))
    assert copied(select="n, b") == json.loads(geo(b={}))
    assert copied(select="a", limit=1) == json.loads(geo(a={"crs": None}))
    renamed = {"covering": {"bbox": {"xmin": ["y", "xmin"]}}, "crs": None}
    assert copied(select='a AS "x""", box AS y', limit=1) == json.loads(geo(**{'x"': renamed}))
    assert copied(select="n") is None


def test_geo_covers_all_the_files(tmp_path, copy):
    (tmp_path / "t").mkdir()
    for n, kind in enumerate(["Point", "Polygon"]):
        keys = {"geo": geo(g={"geometry_types": [kind], "bbox": [n] * 4})}
        write_with_keys(tmp_path / f"t/{n}.parquet", {"g": POINTS}, keys)
    for types in (["Point", "Polygon"], []):
        copy(tmp_path / "t", tmp_path / "b.parquet")
        merged = json.loads(keys_of(tmp_path / "b.parquet")[b"geo"])
        assert merged == json.loads(geo(g={"geometry_types": types}))
        write_with_keys(tmp_path / "t/undescribed.parquet", {"g": POINTS}, {})


INDEXES = {
    "range": pd.RangeIndex(10, 16, 2, name="place"),
    "unnamed": pd.Index([7, 5, 9]),
    "levels": pd.MultiIndex.from_arrays([["x", "y", "z"], [1, 1, 2]], names=["p", "q"]),
}


def frame_with(index):
    columns = {
        "n": [1, 2, 3],
        "id": pd.array([2**60 + 1, None, 3], "Int64"),
        "month": pd.period_range("2024-01", periods=3, freq="M"),
        "size": pd.Categorical(["l", "s", "l"], ["s", "m", "l"], ordered=True),
    }
    return pd.DataFrame(columns, index)


@pytest.mark.parametrize("index", INDEXES)
def test_pandas_reads_a_copy_as_it_reads_the_source(tmp_path, copy, index):
    frame, source, target = frame_with(INDEXES[index]), tmp_path / "a.parquet", tmp_path / "b"
    frame.to_parquet(source)

    def check(expected, **query):
        copy(source, target, **query)
        if query and index == "range":
            expected = expected.reset_index(drop=True)
        pd.testing.assert_frame_equal(pd.read_parquet(target), expected)

    check(frame)
    assert keys_of(target) == keys_of(source)
    check(frame[frame.n > 1], where="n > 1")
    check(frame[::-1], order_by="n DESC")
    renamed = frame[["id"]][:2].rename(columns={"id": "n"}).reset_index(drop=True)
    check(renamed, select="id AS n", limit=2)


def test_a_range_index_does_not_span_files(tmp_path, copy):
    (tmp_path / "t").mkdir()
    frame = frame_with(INDEXES["range"])
    for name in "ab":
        frame.to_parquet(tmp_path / f"t/{name}.parquet")
    copy(tmp_path / "t", tmp_path / "b.parquet", limit=3)
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "b.parquet"), frame.reset_index(drop=True)
    )


def test_a_renamed_column_need_not_look_like_the_other_labels(tmp_path, copy):
    pd.DataFrame([[1, 2]]).to_parquet(tmp_path / "a.parquet")
    copy(tmp_path / "a.parquet", tmp_path / "b.parquet", select='"0" AS first, "1"')
    assert pd.read_parquet(tmp_path / "b.parquet").to_dict("list") == {"first": [1], "1": [2]}


def spark_schema(**types):
    fields = [{"name": k, "type": v, "nullable": True, "metadata": {}} for k, v in types.items()]
    return {"type": "struct", "fields": fields}


def test_sparks_schema_fits_the_file_or_goes(tmp_path, copy):
    items = {"type": "array", "elementType": "double", "containsNull": True}
    keys = {SPARK: json.dumps(spark_schema(n="long", s="varchar(3)", l=items))}
    source, target = tmp_path / "a.parquet", tmp_path / "b.parquet"
    write_with_keys(source, {"n": [1], "s": ["x"], "l": [[1.5]]}, keys)
    copy(source, target, select="l, s AS t")
    assert json.loads(keys_of(target)[SPARK]) == spark_schema(l=items, t="varchar(3)")
    copy(source, tmp_path / "t", partition_by="n")
    kept = keys_of(files_in(tmp_path / "t")[0])[SPARK]
    assert json.loads(kept) == spark_schema(s="varchar(3)", l=items)
    copy(source, target, select="n, _file AS origin")
    assert keys_of(target) == {}
    table = pq.read_table(source)
    for stale in (table.append_column("new", [[1]]), table.set_column(0, "n", [["text"]])):
        lakesift.write(target, stale, mode="overwrite")
        assert keys_of(target) == {}


@pytest.mark.parametrize("version", [b"2.4.8", b"3.5.1"])
def test_keys_on_how_the_source_was_stored_go(tmp_path, copy, version):
    kept = {b"owner": b"\xff\0"} | (
        {b"org.apache.spark.version": version} if version > b"3" else {}
    )
    marks = {f"org.apache.spark.{key}": "" for key in ("legacyDateTime", "legacyINT96")}
    keys = marks | {"org.apache.spark.timeZone": "UTC", b"org.apache.spark.version": version}
    write_with_keys(tmp_path / "a.parquet", {"n": [1]}, keys | kept)
    copy(tmp_path / "a.parquet", tmp_path / "b.parquet")
    lakesift.write(tmp_path / "c.parquet", pq.read_table(tmp_path / "a.parquet"))
    assert keys_of(tmp_path / "b.parquet") == keys_of(tmp_path / "c.parquet") == kept


def test_another_formats_schema_is_kept_only_with_the_same_columns(tmp_path, copy):
    source, target = tmp_path / "a.parquet", tmp_path / "b.parquet"
    write_with_keys(source, {"a": [1], "b": [2]}, {"parquet.avro.schema": "{}"})
    for select, expected in [("a, b", keys_of(source)), ("b, a", {}), ("a", {}), ("a, b AS c", {})]:
        copy(source, target, select=select)
        assert keys_of(target) == expected


ORDER = ["small", "", "medium", "unused", "large"]


def check_order(path, order=ORDER):
    """Every row group, on its own, gives all the categories."""
    file = pq.ParquetFile(path)
    assert file.num_row_groups > 0
    for group in range(file.num_row_groups):
        (chunk,) = file.read_row_group(group)["size"].chunks
        assert chunk.type.ordered
        assert chunk.dictionary.to_pylist() == order


@pytest.mark.parametrize("library", ["pyarrow", "pandas", "polars"])
@pytest.mark.parametrize("options", [{}, {"partition_by": "k"}, {"encodings": {"*": "delta"}}])
def test_ordered_categories_are_written_whole(tmp_path, library, options):
    values, keys = ["large", "small", None, None, "", "medium"], [1, 2, 1, 1, 2, 3]
    frame = pd.DataFrame({"k": keys, "size": pd.Categorical(values, ORDER, ordered=True)})
    rows = {
        "pyarrow": pa.Table.from_pandas(frame).replace_schema_metadata(),
        "pandas": frame,
        "polars": pl.DataFrame({"k": keys, "size": pl.Series(values, dtype=pl.Enum(ORDER))}),
    }[library]
    lakesift.write(f"{tmp_path}/", rows, row_group_rows=2, bloom="size", **options)
    for path in files_in(tmp_path):
        check_order(path)
        if library == "polars":
            assert pl.read_parquet(path, hive_partitioning=False)["size"].dtype == pl.Enum(ORDER)
    expected = sorted(values, key=str)
    table = lakesift.open(tmp_path)
    assert sorted(table.query().to_arrow()["size"].to_pylist(), key=str) == expected
    seen = duckdb.sql(f"SELECT size FROM '{tmp_path}/**/*.parquet'").fetchall()
    assert sorted((value for (value,) in seen), key=str) == expected
    assert table.query(where="size = 'unused'").count() == 0
    assert table.query(select="max(size) AS m").to_pylist() == [{"m": "small"}]


@pytest.mark.parametrize(
    "query", [{}, {"where": "k = 2"}, {"order_by": "size"}, {"partition_by": "k"}], ids=str
)
def test_a_copy_joins_the_categories_of_its_files(tmp_path, copy, query):
    (tmp_path / "t").mkdir()
    for n, order in enumerate([["small", "medium", "large"], ORDER, ["", "large"]]):
        table = pa.table({"k": [1, 2, 2], "size": sizes(order, [1, None, 0])})
        pq.write_table(table, tmp_path / f"t/{n}.parquet", row_group_size=2)
    copy(tmp_path / "t", f"{tmp_path}/copy/", **query)
    for path in files_in(tmp_path / "copy"):
        check_order(path)


def test_a_copy_keeps_polars_enums(tmp_path, copy):
    kind = pl.Enum(ORDER)
    frame = pl.DataFrame(
        {"size": ["large", "small", None], "all": [["medium"], None, []]},
        schema={"size": kind, "all": pl.List(kind)},
    )
    frame.write_parquet(tmp_path / "a.parquet", row_group_size=2)
    copy(tmp_path / "a.parquet", tmp_path / "b.parquet")
    copied = pl.read_parquet(tmp_path / "b.parquet")
    assert copied.schema == frame.schema
    assert copied.equals(frame)
    assert pq.read_table(tmp_path / "b.parquet")["all"].chunk(0).values.dictionary.tolist() == ORDER


def test_an_order_that_a_file_does_not_store_is_not_made_up(tmp_path, cli):
    source, target = tmp_path / "a.parquet", tmp_path / "b.parquet"
    pq.write_table(pa.table({"size": sizes(ORDER, [4, 0])}), source, use_dictionary=False)
    assert "does not store the order" in cli("copy", source, target).stderr
    assert not pq.read_schema(target).field("size").type.ordered


def test_batches_must_agree_on_the_order(tmp_path):
    def write(*orders):
        rows = pa.table({"size": pa.chunked_array([sizes(order) for order in orders])})
        lakesift.write(tmp_path / "a.parquet", rows, mode="overwrite")

    write(["a", "c", "a"], ["b", "c", "d"])
    with pytest.raises(lakesift.SchemaError, match="both before and after"):
        write(["a", "b"], ["b", "a"])
    with pytest.raises(lakesift.SchemaError, match="too many for their index type"):
        write(*([f"{letter}{n}" for n in range(100)] for letter in "xy"))
    check_order(tmp_path / "a.parquet", ["a", "b", "c", "d"])


@pytest.mark.parametrize("kind", [pa.float16(), pa.float32(), pa.float64()], ids=str)
def test_a_chunk_with_a_nan_has_no_bounds(tmp_path, kind):
    values = pa.array([1, 2, 3, float("nan"), 1, 2, 3, 4], pa.float32()).cast(kind)
    lists = pa.ListArray.from_arrays(range(9), values)
    table = pa.table({"x": values, "l": lists, "s": pa.StructArray.from_arrays([values], ["x"])})
    path = tmp_path / "a.parquet"
    lakesift.write(path, table, row_group_rows=4, page_rows=2)
    for group, has_bounds in zip(footer_of(path)[4], [False, True], strict=True):
        for chunk in group[1]:
            assert (5 in chunk[3][12], 6 in chunk[3][12], 6 in chunk) == (has_bounds,) * 3
    lakesift.write(path, table, mode="overwrite", page_rows=2)
    session = datafusion.SessionContext()
    session.register_parquet("t", str(path))
    assert session.sql("SELECT x FROM t WHERE x > 100").count() == 1


def test_local_times_get_the_legacy_annotations_too(tmp_path):
    expected = {
        pa.time32("ms"): 7,
        pa.time64("us"): 8,
        pa.time64("ns"): None,
        pa.timestamp("ms"): 9,
        pa.timestamp("us"): 10,
        pa.timestamp("ns"): None,
    }
    table = pa.table({str(kind): pa.array([1], kind) for kind in expected})
    lakesift.write(tmp_path / "a.parquet", table)
    assert [found[0] for found in elements(tmp_path / "a.parquet").values()] == [*expected.values()]
    assert pq.read_table(tmp_path / "a.parquet") == table
    assert lakesift.open(tmp_path / "a.parquet").query().to_arrow() == table


def test_an_extension_type_whose_layout_would_change_is_refused(tmp_path, cli):
    dates = pa.array([0], pa.opaque(pa.date64(), "day", "vendor"))
    pq.write_table(pa.table({"x": dates}), tmp_path / "a.parquet")
    refusal = cli("copy", tmp_path / "a.parquet", tmp_path / "b.parquet", code=1)
    assert "extension type" in refusal.stderr


def test_an_index_that_is_a_partition_column_stays_the_index(tmp_path, copy):
    frame = pd.DataFrame({"n": [1, 2]}, pd.Index(["x", "y"], name="k"))
    lakesift.write(tmp_path / "t", frame, partition_by="k")
    copy(tmp_path / "t", tmp_path / "t", partition_by="k")
    assert pd.read_parquet(tmp_path / "t").n.to_dict() == {"x": 1, "y": 2}


def test_damaged_footer_keys_are_no_reason_to_crash(tmp_path, program):
    described = geo(g={"bbox": [1, 2, 3, 4], "covering": {"bbox": {"xmin": ["n", "x"]}}})
    table = pa.Table.from_pandas(frame_with(INDEXES["levels"])).append_column("g", [POINTS])
    keys = {"geo": described, SPARK: json.dumps(spark_schema(n="long", g="binary"))}
    (tmp_path / "t").mkdir()
    whole, damaged = tmp_path / "t/a.parquet", tmp_path / "t/b.parquet"
    pq.write_table(table.replace_schema_metadata(table.schema.metadata | keys), whole)
    rng = random.Random(1)

    def reshape(node):
        if rng.random() < 0.06:
            return rng.choice([None, 1, "n", [], {}, [[]], {"n": None}])
        if isinstance(node, dict):
            return {key: reshape(member) for key, member in node.items() if rng.random() > 0.03}
        return [reshape(item) for item in node] if isinstance(node, list) else node

    for _ in range(100):
        body, footer = raw.split(whole.read_bytes())
        for entry in footer[5]:
            if entry[1] == b"ARROW:schema":
                at = rng.randrange(len(entry[2]))
                entry[2] = entry[2][:at] + rng.choice([b"A", b"B", b"/"]) + entry[2][at + 1 :]
            else:
                entry[2] = json.dumps(reshape(json.loads(entry[2]))).encode()
        damaged.write_bytes(raw.join(body, footer))
        source, select = rng.choice([damaged, tmp_path / "t"]), rng.choice(["*", "g AS h, n"])
        command = [program, "copy", source, tmp_path / "b", "--overwrite", "--select", select]
        done = subprocess.run(command, capture_output=True, check=False)
        assert done.returncode == 0 or done.stderr.startswith(b"lakesift: "), done.stderr
        assert done.returncode in (0, 1)


def test_a_column_of_nulls_takes_the_other_files_traits(tmp_path, copy):
    (tmp_path / "t").mkdir()
    pq.write_table(pa.table({"g": pa.array([None], pa.int32())}), tmp_path / "t/a.parquet")
    write_annotated(tmp_path / "t/b.parquet", pa.table({"g": POINTS}), g={10: {17: {}}})
    pq.write_table(pa.table({"g": [None]}), tmp_path / "t/c.parquet")
    copy(tmp_path / "t", tmp_path / "b.parquet")
    assert elements(tmp_path / "b.parquet") == elements(tmp_path / "t/b.parquet")


def test_dictionaries_of_different_types_share_a_file(tmp_path):
    table = pa.table({"text": sizes(["a", "b"]), "bytes": sizes([b"c"]), "more": sizes(["d"])})
    lakesift.write(tmp_path / "a.parquet", table)
    assert pq.read_table(tmp_path / "a.parquet") == table
    session = datafusion.SessionContext()
    assert session.read_parquet(str(tmp_path / "a.parquet")).to_pylist() == table.to_pylist()


@pytest.mark.parametrize("strings", ["plain", "view", "dictionary"])
def test_the_layout_of_a_querys_strings_loses_no_type(tmp_path, strings):
    storage = pa.array([b"a"], pa.binary_view())
    blobs = pa.ExtensionArray.from_storage(pa.opaque(storage.type, "blob", "vendor"), storage)
    table = pa.table({"j": pa.array(["1"], pa.json_()), "b": blobs, "size": sizes(ORDER)})
    source, target = tmp_path / "a.parquet", tmp_path / "b.parquet"
    pq.write_table(table, source)
    lakesift.write(target, lakesift.open(source).query(strings=strings))
    assert elements(target) == elements(source)
    assert pq.read_table(target).schema.field("b") == table.schema.field("b")
    check_order(target)


def categorical_frame(is_ordered):
    sizes = ["large", "small"] * 4 + ["medium", "large"] * 4
    return pd.DataFrame({"size": pd.Categorical(sizes, ORDER, is_ordered), "n": range(16)})


def test_a_copy_keeps_the_order_of_unordered_categories(tmp_path, copy):
    frame = categorical_frame(False)
    frame.to_parquet(tmp_path / "a.parquet")
    copy(tmp_path / "a.parquet", tmp_path / "b.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "b.parquet"), frame)


def test_unordered_categories_may_differ_between_files(tmp_path, copy):
    (tmp_path / "t").mkdir()
    for n, order in enumerate([["b", "a"], ["a", "c", "b"]]):
        pd.DataFrame({"v": pd.Categorical(order, order)}).to_parquet(tmp_path / f"t/{n}.parquet")
    copy(tmp_path / "t", tmp_path / "b.parquet")
    assert pq.read_table(tmp_path / "b.parquet")["v"].to_pylist() == list("baacb")


@pytest.mark.parametrize("is_ordered", [True, False])
def test_a_copy_keeps_categories_that_only_fastparquets_key_declares(tmp_path, copy, is_ordered):
    frame, source = categorical_frame(is_ordered), tmp_path / "a.parquet"
    frame.to_parquet(source)
    body, footer = raw.split(source.read_bytes())
    footer[5][:] = [entry for entry in footer[5] if entry[1] == b"pandas"]
    footer[6] = b"fastparquet-python version 2024.11.0 (build 0)"
    source.write_bytes(raw.join(body, footer))
    copy(source, tmp_path / "b.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "b.parquet"), frame)


@pytest.mark.parametrize(
    ("is_ordered", "rows", "named"),
    [(True, 8, "categorical"), (False, 16, "categorical"), (False, 8, "object")],
)
def test_pandas_key_calls_categorical_only_what_has_one_dictionary(
    tmp_path, is_ordered, rows, named
):
    """fastparquet would read the first row group's codes by the second one's dictionary."""
    frame, target = categorical_frame(is_ordered), tmp_path / "a.parquet"
    lakesift.write(target, frame, row_group_rows=rows)
    assert json.loads(keys_of(target)[b"pandas"])["columns"][0]["pandas_type"] == named
    column = pd.read_parquet(target)["size"]
    assert (list(column), column.cat.ordered) == (list(frame["size"]), is_ordered)


@pytest.mark.parametrize("kind", [pl.Int128, pl.UInt128])
def test_a_copy_keeps_polars_wide_integers(tmp_path, copy, cli, kind):
    frame = pl.DataFrame({"v": [2**100, None], "l": [[1], []]}, {"v": kind, "l": pl.List(kind)})
    (tmp_path / "t").mkdir()
    frame.write_parquet(tmp_path / "t/a.parquet")
    copy(tmp_path / "t", tmp_path / "b.parquet")
    copied = pl.read_parquet(tmp_path / "b.parquet")
    assert (copied.schema, copied.rows()) == (frame.schema, frame.rows())
    pq.write_table(pa.table({"v": pa.array([bytes(16)], pa.binary(16))}), tmp_path / "t/c.parquet")
    assert (
        "another Arrow type" in cli("copy", tmp_path / "t", tmp_path / "d.parquet", code=1).stderr
    )


def test_what_a_partition_column_loses_is_warned_of(tmp_path, cli):
    ordered = pa.DictionaryArray.from_arrays([0], ["a", "b"], ordered=True)
    key = pa.field("k", ordered.type, metadata={"PARQUET:field_id": "3", "unit": "m"})
    schema = pa.schema([key, ("plain", pa.int64()), ("n", pa.int64())])
    pq.write_table(pa.table([ordered, [1], [2]], schema), tmp_path / "a.parquet")
    warnings = cli("copy", tmp_path / "a.parquet", tmp_path / "t", "--partition-by=k,plain").stderr
    assert all(f'{lost} of "k"' in warnings for lost in ("field id", "metadata", "category order"))
    assert "plain" not in warnings
