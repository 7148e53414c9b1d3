"""Pruning by the log's statistics, the public list of files, and a caller's own list."""

import datetime
import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
from delta_tables import Log, ids, metadata, protocol, read, struct_of, table_with_deletions

FORMS = ["commit", "checkpoint", "struct"]


def at(text):
    return datetime.datetime.fromisoformat(text)


def publish(log, form, adds, bounds_type):
    """Puts the statistics in a commit, or in a checkpoint as JSON or as a struct."""
    log.commit(*adds)
    if form == "commit":
        return
    stats_type = None
    if form == "struct":
        groups = {"minValues": bounds_type, "maxValues": bounds_type}
        stats_type = pa.struct({"numRecords": pa.int64()} | groups)
        for add in adds:
            stats = json.loads(add["add"].pop("stats"), parse_float=str, parse_int=str)
            as_text = pa.array([{key: stats[key] for key in stats_type.names}])
            add["add"]["stats_parsed"] = as_text.cast(stats_type)[0].as_py()
    log.checkpoint(log.definition + adds, stats_type=stats_type)
    log.clean(before=log.version + 1)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("kind", "stored", "bound"),
    [
        ("string", "a" * 32 + "tail", '"' + "a" * 32 + '"'),
        ("string", "abc", '"a"'),
        ("timestamp", at("2024-03-01T10:00:00.123999Z"), '"2024-03-01T11:00:00.123+01:00"'),
        ("timestamp", at("1969-12-31T23:59:59.9995Z"), '"1970-01-01T00:00:00.000Z"'),
        ("timestamp", at("1880-01-01T00:00:00Z"), '"1879-12-31T16:07:02.000-07:52"'),
        ("timestamp_ntz", at("2024-03-01T10:00:00.000001"), '"2024-03-01T10:00:00.000"'),
        ("decimal(30,0)", Decimal("123456789012345678901234567890"), "1.2345678901234568e+29"),
        ("decimal(20,2)", Decimal("-90071992547409.93"), "-90071992547409.94"),
        ("decimal(38,0)", Decimal("9" * 38), "9" * 38),
        ("long", 2**53 + 1, str(2**53 + 1)),
    ],
)
def test_bounds_that_were_cut_or_rounded_lose_no_row(tmp_path, form, kind, stored, bound):
    log = Log(tmp_path, protocol(), metadata({"v": kind}))
    values = pa.array([stored])
    stats = f'{{"numRecords":1,"minValues":{{"v":{bound}}},"maxValues":{{"v":{bound}}}}}'
    publish(log, form, [log.add({"v": values}, stats=stats)], pa.struct({"v": values.type}))
    table = lakesift.open(tmp_path)
    for operator, count in {"=": 1, ">=": 1, "<=": 1, "!=": 0, "<": 0, ">": 0}.items():
        assert len(read(table, f"v {operator} '{stored}'")) == count, operator
    (listed,) = pa.table(table.files()).to_pylist()
    assert listed["min"]["v"] <= stored
    assert listed["max"]["v"] is None or listed["max"]["v"] >= stored


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("digits", "scale", "stored", "bound"),
    [
        (38, 0, "1" + "0" * 25, 2**63 - 1),
        (38, 0, "-1" + "0" * 25, -(2**63)),
        (30, 2, "1" + "0" * 25, 2**63 - 1),
        (38, 25, "0." + "0" * 22 + "436", "0." + "0" * 22 + "435"),
    ],
)
def test_decimal_bounds_that_overflowed_or_fell_short_lose_no_row(
    tmp_path, form, digits, scale, stored, bound
):
    log = Log(tmp_path, protocol(), metadata({"v": f"decimal({digits},{scale})"}))
    values = pa.array([Decimal(stored)], pa.decimal128(digits, scale))
    stats = f'{{"numRecords":1,"minValues":{{"v":{bound}}},"maxValues":{{"v":{bound}}}}}'
    publish(log, form, [log.add({"v": values}, stats=stats)], pa.struct({"v": values.type}))
    assert len(read(tmp_path, f"v = {stored}")) == 1


@pytest.mark.parametrize("form", ["commit", "checkpoint"])
@pytest.mark.parametrize("stored", ["2.50", "250.00", "-2.50", "-250.00"])
def test_a_decimal_bound_without_a_point_may_be_unscaled(tmp_path, form, stored):
    log = Log(tmp_path, protocol(), metadata({"v": "decimal(5,2)"}))
    bound = {"v": -250 if "-" in stored else 250}
    values = pa.array([Decimal(stored)], pa.decimal128(5, 2))
    publish(
        log, form, [log.add({"v": values}, stats={"minValues": bound, "maxValues": bound})], None
    )
    assert len(read(tmp_path, f"v = {stored}")) == 1
    assert len(pa.table(lakesift.open(tmp_path).files("v > 251 OR v < -251"))) == 0


@pytest.mark.parametrize("filler", ["\ufffd", "\x7f"])
def test_a_maximum_that_its_filler_failed_to_lift_loses_no_row(tmp_path, filler):
    log = Log(tmp_path, protocol(), metadata({"v": "string"}))
    log.commit(log.add({"v": ["a😀"]}, stats={"maxValues": {"v": "a" + filler}}))
    assert len(read(tmp_path, "v = 'a😀'")) == 1


@pytest.mark.parametrize(
    "stats",
    [
        "",
        "{",
        "[]",
        '{"numRecords":-1}',
        '{"numRecords":"many","nullCount":{"id":{"a":0}}}',
        '{"minValues":{"id":"x"},"maxValues":{"id":null}}',
        '{"minValues":{"id":9},"maxValues":{"id":0}}',
        '{"minValues":{"id":NaN}}',
        '{"minValues":{"other":5,"numRecords":7},"numRecords":3}',
    ],
)
def test_statistics_that_make_no_sense_are_unknown(tmp_path, stats):
    log = Log(tmp_path, protocol(), metadata({"id": "long"}))
    log.commit(log.add({"id": [1, None, 3]}, stats=stats))
    assert ids(tmp_path) == [1, None, 3]
    assert ids(tmp_path, "id = 3") == [3]
    assert ids(tmp_path, "id IS NULL") == [None]


@pytest.mark.parametrize("top", [1.0, "NaN"])
def test_bounds_say_nothing_of_nan(tmp_path, top):
    log = Log(tmp_path, protocol(), metadata({"x": "double"}))
    stats = {"minValues": {"x": 1.0}, "maxValues": {"x": top}, "nullCount": {"x": 0}}
    log.commit(log.add({"x": [1.0, float("nan")]}, stats=stats))
    assert [len(read(tmp_path, where)) for where in ("x > 4", "x = 1", "x <= 1")] == [1, 1, 1]


def ranged_table(root, form, files=6):
    """File i holds the ids 10i to 10i + 9, also as `s.n`, and is in partition i % 2."""
    columns = {"id": "long", "s": struct_of({"n": "long"}), "p": "integer"}
    log = Log(root, protocol(), metadata(columns, ["p"]))
    adds = []
    for i in range(files):
        own = list(range(10 * i, 10 * i + 10))
        low, high = ({"id": n, "s": {"n": n}} for n in (own[0], own[-1]))
        stats = {"minValues": low, "maxValues": high}
        adds.append(log.add({"id": own, "s": [{"n": n} for n in own]}, {"p": str(i % 2)}, stats))
    publish(log, form, adds, pa.struct({"id": pa.int64(), "s": pa.struct({"n": pa.int64()})}))
    return log


@pytest.mark.parametrize("form", FORMS)
def test_files_that_the_log_rules_out_are_never_opened(tmp_path, form):
    ranged_table(tmp_path, form)
    for number in (1, 2, 3, 5, 6):
        (tmp_path / f"part-{number:05}.parquet").unlink()
    table = lakesift.open(tmp_path)
    filters = ["id = 35", "s.n = 35", "p = 1 AND id IN (35, 45)", "id = 35 OR p = 7"]
    for where in [*filters, "_file LIKE '%4.parquet' AND id IN (5, 35)"]:
        assert ids(table, where) == [35]
    assert table.query(where="p = 0").count() == 30
    query = table.query(where=filters[2])
    pa.table(query)
    skipped = query.stats()["skipped"]
    assert (skipped["partitions"]["files"], skipped["file_statistics"]["files"]) == (3, 2)


def test_a_large_checkpoint_gives_the_same_files_before_and_after_its_statistics_are_cached(
    tmp_path,
):
    log = Log(tmp_path, protocol(), metadata({"id": "long", "p": "long"}, ["p"]))
    adds = []
    for n in range(6000):
        stats = json.dumps({"numRecords": n, "minValues": {"id": n}, "maxValues": {"id": n}})
        partition = {"p": str(n % 50)}
        adds.append({"add": {"path": f"{n:04}", "partitionValues": partition, "stats": stats}})
    for part, own in enumerate([adds[:2500] + log.definition, adds[2500:]], 1):
        log.checkpoint(own, f"checkpoint.{part:010}.{2:010}.parquet")
    table = lakesift.open(tmp_path)
    for p in range(12):
        expected = [n for n in range(2000, 6000) if n % 50 == p]
        listed = pa.table(table.files(f"p = {p} AND id >= 2000"))
        assert listed["row_count"].to_pylist() == expected
        assert listed["path"].to_pylist() == list(map(str, expected))
        assert table.query(where=f"p = {p}").count() == sum(range(p, 6000, 50))


def test_typed_statistics_of_an_unrelated_type_give_way_to_json(tmp_path):
    log = Log(tmp_path, protocol(), metadata({"id": "long"}))
    add = log.add({"id": [5]})
    add["add"]["stats_parsed"] = {"numRecords": 1, "minValues": {"id": "text"}}
    stats_type = pa.struct({"numRecords": pa.int64(), "minValues": pa.struct({"id": pa.string()})})
    log.checkpoint([*log.definition, add], stats_type=stats_type)
    assert ids(tmp_path, "id = 5") == [5]


@pytest.mark.parametrize("form", FORMS)
def test_the_file_list_has_paths_sizes_partitions_and_bounds(tmp_path, form):
    ranged_table(tmp_path, form)
    assert pa.table(lakesift.open(tmp_path).files("id = 35")).to_pylist() == [
        {
            "path": "part-00004.parquet",
            "size": (tmp_path / "part-00004.parquet").stat().st_size,
            "row_count": 10,
            "deleted_count": 0,
            "partition": {"p": 1},
            "min": {"id": 30, "s": {"n": 30}},
            "max": {"id": 39, "s": {"n": 39}},
            "null_count": {"id": None, "s": {"n": None}},
        }
    ]


def test_a_hive_folder_lists_its_files_and_has_no_version_or_history(tmp_path):
    pq.write_to_dataset(pa.table({"id": [1, 2], "p": [7, 8]}), tmp_path, ["p"])
    table = lakesift.open(tmp_path)
    (listed,) = pa.table(table.files("p = 8")).to_pylist()
    assert listed["partition"] == {"p": 8}
    assert listed["size"] == (tmp_path / listed["path"]).stat().st_size
    assert read(lakesift.open_catalog(tmp_path, pa.table(table.files()))) == read(table)
    assert table.version is None
    with pytest.raises(lakesift.ArgumentError, match="not a Delta table"):
        pa.table(table.history())


def test_a_callers_list_prunes_and_counts_like_a_log(tmp_path):
    ranged_table(tmp_path, "commit")
    delta = lakesift.open(tmp_path)
    rows, files = read(delta), pa.table(delta.files())
    backwards = pa.concat_tables([files[3:], files[:3]])
    catalog = lakesift.open_catalog(tmp_path, backwards, schema=rows.schema)
    assert read(catalog) == rows
    assert pa.table(catalog.files()) == files
    (tmp_path / "part-00002.parquet").unlink()
    assert ids(catalog, "s.n = 35") == [35]
    assert catalog.query(where="p = 1").count() == 30


def test_a_null_struct_in_a_callers_list_is_null_even_if_its_fields_cannot_be(tmp_path):
    pq.write_table(pa.table({"id": [5]}), tmp_path / "a")

    def absent(name):
        return pa.array([None], pa.struct([pa.field(name, pa.int64(), nullable=False)]))

    files = pa.table({"path": ["a"], "max": absent("id"), "partition": absent("p")})
    table = lakesift.open_catalog(tmp_path, files, schema=pa.schema({"id": pa.int64()}))
    assert read(table, "id = 5").to_pylist() == [{"id": 5, "p": None}]


def test_a_callers_list_needs_only_paths(tmp_path):
    pq.write_table(pa.table({"id": [1]}), tmp_path / "a%20.bin")
    pq.write_table(pa.table({"id": [2], "more": ["x"]}), tmp_path / "b")
    files = pa.table({"path": [str(tmp_path / "b"), "a%20.bin"]})
    rows = read(lakesift.open_catalog(tmp_path, files))
    assert rows.to_pydict() == {"id": [1, 2], "more": [None, "x"]}


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"name": ["a"]}, 'no column "path"'),
        ({"path": [1]}, "must be a string"),
        ({"path": ["a", None]}, "row 1: it has no path"),
        ({"path": ["a"], "row_count": ["7"]}, "must be an integer"),
        ({"path": ["a"], "partition": [{"p": [1]}]}, "nested"),
        ({"path": ["s3://bucket/a"]}, "row 0"),
    ],
)
def test_a_malformed_list_is_refused(tmp_path, columns, words):
    with pytest.raises(lakesift.Error, match=words):
        lakesift.open_catalog(tmp_path, pa.table(columns))


def test_a_list_cannot_bring_deleted_rows_back(tmp_path):
    table_with_deletions(tmp_path)
    with pytest.raises(lakesift.UnsupportedError, match="deleted rows"):
        lakesift.open_catalog(tmp_path, pa.table(lakesift.open(tmp_path).files()))
