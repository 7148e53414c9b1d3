"""Making and changing Delta tables, with deltalake as the other reader."""

import datetime as dt
import json
import math
import random
import stat
import uuid
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

import lakesift
from keeping.support import actions, by_deltalake, data_files, files, ids, removed, rows, their_ids

UTC = dt.UTC


def create(root, table, **options):
    return lakesift.write(root, table, table_format="delta", **options)


def test_each_mode_makes_one_version_that_deltalake_reads(tmp_path):
    assert create(tmp_path, rows(range(6)), partition_by="k")["version"] == 0
    assert lakesift.write(tmp_path, rows(range(6, 9)), "append")["version"] == 1
    assert removed(lakesift.write(tmp_path, rows([30, 33]), "replace_partitions")) == (3, 2, 1)
    assert removed(lakesift.write(tmp_path, rows([5]), replace_where="id IN (4, 5)")) == (2, 2, 2)
    assert removed(lakesift.write(tmp_path, rows([50]), "overwrite")) == (7, 6, 3)
    wanted = [range(6), range(9), [1, 2, 4, 5, 7, 8, 30, 33], [1, 2, 5, 7, 8, 30, 33], [50]]
    for version, numbers in enumerate(wanted):
        assert ids(tmp_path, version=version) == their_ids(tmp_path, version=version) == [*numbers]
    with pytest.raises(lakesift.ExistsError, match="Delta table already"):
        lakesift.write(tmp_path, rows([1]))

    history = pa.table(lakesift.open(tmp_path).history()).to_pylist()[::-1]
    assert [json.loads(each["parameters"])["mode"] for each in history] == [
        "ErrorIfExists",
        "Append",
        *["Overwrite"] * 3,
    ]
    assert "id IN (4, 5)" in history[3]["parameters"]
    assert [each["rows_added"] - each["rows_removed"] for each in history] == [6, 3, -1, -1, -6]
    assert [each["operation"] for each in DeltaTable(tmp_path).history()] == ["WRITE"] * 5


def test_a_new_table_takes_the_lowest_protocol_that_its_types_need(tmp_path):
    create(tmp_path / "a", pa.table({"at": pa.array([0], pa.timestamp("ms", "Europe/Paris"))}))
    assert actions(tmp_path / "a", 0, "protocol") == [
        {"minReaderVersion": 1, "minWriterVersion": 2}
    ]
    create(tmp_path / "b", pa.table({"at": pa.array([[0]], pa.list_(pa.timestamp("s")))}))
    protocol = DeltaTable(tmp_path / "b").protocol()
    assert protocol.reader_features == protocol.writer_features == ["timestampNtz"]

    local = pa.table({"local": pa.array([1], pa.timestamp("us"))})
    lakesift.write(tmp_path / "a", local, "append", schema_mode="merge")
    features = DeltaTable(tmp_path / "a").protocol().writer_features
    assert sorted(features) == ["appendOnly", "invariants", "timestampNtz"]
    assert by_deltalake(tmp_path / "a").num_rows == 2


CONVERTED = [
    (pa.uint8(), [0, 255], pa.int16()),
    (pa.uint16(), [0, 65535], pa.int32()),
    (pa.uint32(), [0, 2**32 - 1], pa.int64()),
    (pa.uint64(), [0, 2**64 - 1], pa.decimal128(20, 0)),
    (pa.float16(), [np.float16(1.5), np.float16(-65504)], pa.float32()),
    (pa.decimal256(38, 2), [Decimal("-1.25"), Decimal(10**35)], pa.decimal128(38, 2)),
    (pa.decimal32(5, 1), [Decimal("-1.5"), Decimal("9999.9")], pa.decimal128(5, 1)),
    (pa.timestamp("s"), [dt.datetime(1, 1, 1), dt.datetime(9999, 12, 31)], pa.timestamp("us")),
    (pa.timestamp("ns", "UTC"), [dt.datetime(2024, 3, 9, tzinfo=UTC)], pa.timestamp("us", "UTC")),
    (pa.date64(), [dt.date(2024, 3, 9)], pa.date32()),
    (pa.binary(2), [b"ab", b"\xff\x00"], pa.binary()),
    (pa.large_string(), ["", "é"], pa.string()),
    (pa.string_view(), ["a" * 20], pa.string()),
    (pa.dictionary(pa.int8(), pa.string(), ordered=True), ["b", "a"], pa.string()),
    (pa.list_(pa.uint8(), 2), [[1, 255]], pa.list_(pa.int16())),
    (pa.struct({"a": pa.uint32()}), [{"a": 7}, {"a": None}], pa.struct({"a": pa.int64()})),
    (pa.map_(pa.uint8(), pa.uint16()), [[(1, 2)], []], pa.map_(pa.int16(), pa.int32())),
]


@pytest.mark.parametrize(("given", "values", "stored"), CONVERTED, ids=lambda each: str(each)[:24])
def test_types_that_delta_lacks_are_converted_without_loss(tmp_path, given, values, stored):
    table = pa.table({"id": range(len(values) + 1), "v": pa.array([*values, None], given)})
    create(tmp_path, table)
    lakesift.write(tmp_path, table.slice(1), "append")
    wanted = [*values, None, *values[1:], None]
    ours = lakesift.open(tmp_path).query().to_arrow()
    assert ours["v"].type == stored
    assert ours["v"].to_pylist() == wanted
    theirs = by_deltalake(tmp_path, "select v from t")["v"].to_pylist()
    assert sorted(map(str, theirs)) == sorted(map(str, ours["v"].to_pylist()))
    assert pl.read_delta(str(tmp_path)).height == len(wanted)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (pa.array([1], pa.time64("us")), "which Delta lacks"),
        (pa.array([[1]], pa.list_(pa.duration("s"))), "which Delta lacks"),
        (pa.array([Decimal(1)], pa.decimal256(39, 0)), "which Delta lacks"),
        (pa.array([None]), "the type null"),
        (pa.array([1], pa.timestamp("ns")), 'column "v" cannot be stored exactly'),
    ],
)
def test_what_delta_cannot_hold_is_refused_and_leaves_nothing(tmp_path, values, words):
    with pytest.raises(lakesift.Error, match=words):
        create(tmp_path / "t", pa.table({"id": [1], "v": values}))
    assert list(tmp_path.iterdir()) == []


def test_a_uuid_is_kept_as_its_bytes(tmp_path):
    value = uuid.UUID(int=2**100 + 1)
    create(tmp_path, pa.table({"v": pa.array([value.bytes], pa.uuid())}))
    assert by_deltalake(tmp_path)["v"].to_pylist() == [value.bytes]


def test_columns_match_by_name_and_may_be_narrower(tmp_path):
    create(tmp_path, rows([1]), partition_by="k")
    other = {"NOTE": pa.array([None]), "K": pa.array([2], pa.int8()), "Id": pa.array([2], "uint32")}
    lakesift.write(tmp_path, pa.table(other), "append")
    assert by_deltalake(tmp_path, "select id, k, note from t order by id").to_pylist() == [
        {"id": 1, "k": 1, "note": "n1"},
        {"id": 2, "k": 2, "note": None},
    ]
    assert {name.partition("/")[0] for name in data_files(tmp_path)} == {"k=1", "k=2"}


@pytest.mark.parametrize("mode", ["append", "overwrite", "replace_partitions"])
@pytest.mark.parametrize(
    ("table", "words"),
    [
        (rows([2]).append_column("notes", [[1]]), r'no column "notes" \(it has "note"\)'),
        (rows([2]).drop_columns("note"), 'lack the table\'s column "note"'),
        (rows([2]).set_column(0, "id", [[2.0]]), '"id" is float64 in the rows, but int64'),
        (rows([2]).append_column("ID", [[1]]), "but for letter case"),
    ],
)
def test_another_schema_is_refused_before_a_byte_is_written(tmp_path, mode, table, words):
    create(tmp_path, rows([1]), partition_by="k")
    before = files(tmp_path)
    with pytest.raises(lakesift.SchemaError, match=words):
        lakesift.write(tmp_path, table, mode)
    assert files(tmp_path) == before


def test_columns_are_added_at_any_depth_when_asked(tmp_path):
    first = pa.table({"id": [1], "who": [{"a": 1}], "tags": [[{"x": 1}]]})
    noted = first.schema.set(0, first.schema.field(0).with_metadata({"comment": "kept"}))
    write_deltalake(
        tmp_path, first.cast(noted), name="people", configuration={"delta.appendOnly": "true"}
    )
    second = pa.table({"id": [2], "who": [{"b": "x"}], "tags": [[{"y": 2.5}]], "new": [True]})
    lakesift.write(tmp_path, second, "append", schema_mode="merge")
    wanted = [
        {"id": 1, "who": {"a": 1, "b": None}, "tags": [{"x": 1, "y": None}], "new": None},
        {"id": 2, "who": {"a": None, "b": "x"}, "tags": [{"x": None, "y": 2.5}], "new": True},
    ]
    assert lakesift.open(tmp_path).query(order_by="id").to_arrow().to_pylist() == wanted
    assert by_deltalake(tmp_path, "select * from t order by id").to_pylist() == wanted
    table = DeltaTable(tmp_path)
    assert table.metadata().name == "people"
    assert table.metadata().configuration == {"delta.appendOnly": "true"}
    assert table.schema().fields[0].metadata == {"comment": "kept"}
    lakesift.write(tmp_path, second, "append", schema_mode="merge")
    assert actions(tmp_path, 2, "metaData") == []


def test_only_an_overwrite_changes_the_schema_or_the_partitions(tmp_path):
    create(tmp_path, rows(range(4)), partition_by="k")
    with pytest.raises(lakesift.SchemaError, match='partitioned by "k", and the new rows by "id"'):
        lakesift.write(tmp_path, rows([1]), "append", partition_by="id")
    with pytest.raises(lakesift.ArgumentError, match="only an overwrite"):
        lakesift.write(tmp_path, rows([1]), "append", schema_mode="replace")
    lakesift.write(tmp_path, lakesift.open(tmp_path).query(), "overwrite", partition_by="NOTE")
    assert DeltaTable(tmp_path).metadata().partition_columns == ["note"]
    assert their_ids(tmp_path, "k = 0") == [0, 3]
    lakesift.write(tmp_path, pa.table({"id": ["a"]}), "overwrite", schema_mode="replace")
    assert by_deltalake(tmp_path).to_pylist() == [{"id": "a"}]
    assert ids(tmp_path, version=0) == [0, 1, 2, 3]


KEYS = {
    "text": ["a/b", "50%", "a b+c", "é😀", "x=y", "..", "__HIVE_DEFAULT_PARTITION__", "%41", None],
    "day": [dt.date(1, 1, 1), dt.date(2024, 3, 9), None],
    "instant": [dt.datetime(2024, 3, 9, 1, 2, 3, n, UTC) for n in (0, 5000, 123456)],
    "local": [dt.datetime(1969, 12, 31, 23, 59, 59, n) for n in (0, 1)],
    "decimal": [Decimal("-0.50"), Decimal("12.00")],
    "flag": [True, False, None],
    "real": [1.5, -1e300, 1e-7],
}


@pytest.mark.parametrize("kind", KEYS)
def test_partition_values_read_back_in_both_engines(tmp_path, kind):
    table = pa.table({"id": range(len(KEYS[kind])), "the key": KEYS[kind]})
    create(tmp_path, table, partition_by="the key")
    assert removed(lakesift.write(tmp_path, table, "replace_partitions"))[0] == table.num_rows
    assert lakesift.open(tmp_path).query(order_by="id").to_arrow() == table
    assert by_deltalake(tmp_path, "select * from t order by id").to_pylist() == table.to_pylist()


def test_an_empty_partition_value_is_refused_since_delta_makes_it_null(tmp_path):
    with pytest.raises(lakesift.SchemaError, match="reads an empty value as null"):
        create(tmp_path / "t", pa.table({"id": [1, 2], "k": ["a", ""]}), partition_by="k")
    assert list(tmp_path.iterdir()) == []


def test_statistics_are_outer_bounds_or_absent(tmp_path):
    late = dt.datetime(2024, 3, 9, 0, 0, 0, 999_001, UTC)
    table = pa.table(
        {
            "big": [-(2**63), 2**63 - 1],
            "small": pa.array([-128, None], pa.int8()),
            "at": [dt.datetime(1969, 12, 31, 23, 59, 59, 999_999, UTC), late],
            "last": [dt.datetime.max, None],
            "nan": [math.nan, 1.0],
            "inf": [math.inf, 1.0],
            "single": pa.array([1.1, 1.1], pa.float32()),
            "money": pa.array([Decimal("-0.05"), Decimal(3)], pa.decimal128(30, 2)),
            "long": pa.array([Decimal(10**20), Decimal(1)], pa.decimal128(30, 2)),
            "text": ['a"\n', "z" * 100],
            "top": ["\U0010ffff" * 50, "a"],
            "bytes": [b"a", b"b"],
            "who": [{"in": {"x": 1, "y": "b"}, "z": 2}, None],
            "list": [[1], None],
        }
    )
    create(tmp_path, table, row_group_rows=1)
    stats = json.loads(actions(tmp_path, 0, "add")[0]["stats"], parse_float=Decimal)
    single = Decimal(repr(float(np.float32(1.1))))
    who = {"in": {"x": 1, "y": "b"}, "z": 2}
    assert stats["minValues"] == {
        "big": -(2**63),
        "small": -128,
        "at": "1969-12-31T23:59:59.999Z",
        "single": single,
        "money": Decimal("-0.05"),
        "text": 'a"\n',
        "who": who,
    }
    assert stats["maxValues"] == {
        "big": 2**63 - 1,
        "small": -128,
        "at": "2024-03-09T00:00:01.000Z",
        "single": single,
        "money": 3,
        "text": "z" * 63 + "{",
        "who": who,
    }
    assert stats["nullCount"]["who"] == {"in": {"x": 1, "y": 1}, "z": 1}
    assert (stats["numRecords"], stats["nullCount"]["last"]) == (2, 1)
    assert "list" not in stats["nullCount"]


def test_no_reader_loses_a_row_to_the_statistics(tmp_path):
    rng = random.Random(3)
    makers = {
        "at": lambda: dt.datetime(2024, 1, 1, tzinfo=UTC) + dt.timedelta(0, 0, rng.randrange(5000)),
        "text": lambda: "é" * rng.choice([1, 31, 32, 40]) + rng.choice("az😀"),
        "real": lambda: rng.choice([rng.random(), -0.0, math.inf, 1e-320]),
        "money": lambda: Decimal(rng.randrange(-(10**18), 10**18) // 10 ** rng.randrange(18)) / 100,
    }
    schema = pa.schema(
        {"at": pa.timestamp("us", "UTC"), "text": pa.string(), "real": pa.float64()}
        | {"money": pa.decimal128(20, 2)}
    )
    parts = [
        pa.table({name: [make(), make(), None] for name, make in makers.items()}, schema)
        for _ in range(8)
    ]
    for part in parts:
        create(tmp_path, part, mode="append")
    whole, ours = pa.concat_tables(parts), lakesift.open(tmp_path)
    dataset = DeltaTable(tmp_path).to_pyarrow_dataset()
    for name in makers:
        for value in whole[name].drop_null():
            wanted = whole.filter(pa.compute.field(name) == value).num_rows
            assert ours.query(f'"{name}" = ?', [value.as_py()]).count() == wanted
            assert dataset.to_table(filter=pa.compute.field(name) == value).num_rows == wanted
            found = pl.scan_delta(str(tmp_path)).filter(pl.col(name) == value.as_py()).collect()
            assert found.height == wanted


def test_the_tables_choice_of_columns_and_codec_is_followed(tmp_path):
    table = pa.table({"a b": [1], "secret": ["x"], "who": [{"x": 1, "y": 2}]})
    properties = {
        "delta.dataSkippingStatsColumns": "`a b`, WHO.y",
        "delta.parquet.compression.codec": "snappy",
    }
    create(tmp_path / "a", table, table_properties=properties)
    add = actions(tmp_path / "a", 0, "add")[0]
    assert json.loads(add["stats"])["minValues"] == {"a b": 1, "who": {"y": 2}}
    footer = pq.read_metadata(tmp_path / "a" / add["path"])
    assert footer.row_group(0).column(0).compression == "SNAPPY"
    create(tmp_path / "b", table, table_properties={"delta.dataSkippingNumIndexedCols": 1})
    assert json.loads(actions(tmp_path / "b", 0, "add")[0]["stats"])["nullCount"] == {"a b": 0}
    for key, value, words in [
        ("delta.enableRowTracking", True, "cannot give a new table the property"),
        ("delta.checkpointinterval", 5, "is spelled delta.checkpointInterval"),
        ("delta.logRetentionDuration", "a week", 'such as "interval 30 days"'),
    ]:
        with pytest.raises(lakesift.Error, match=words):
            create(tmp_path / "c", table, table_properties={key: value})


def test_checkpoints_and_checksums_carry_the_whole_table(tmp_path):
    options = {"partition_by": "k", "table_properties": {"delta.checkpointInterval": 3}}
    create(tmp_path, rows(range(6)), app_id="job", app_version=7, **options)
    lakesift.delete(tmp_path, "id = 1")
    for number in range(10, 15):
        lakesift.write(tmp_path, rows([number]), "append")
    log = tmp_path / "_delta_log"
    assert sorted(int(each.name[:20]) for each in log.glob("*.checkpoint.parquet")) == [3, 6]
    assert json.loads((log / "_last_checkpoint").read_text())["version"] == 6
    for version in range(7):
        checksum = json.loads((log / f"{version:020}.crc").read_text())
        sizes = pa.table(DeltaTable(tmp_path, version).get_add_actions())["size_bytes"].to_pylist()
        assert (checksum["numFiles"], checksum["tableSizeBytes"]) == (len(sizes), sum(sizes))

    for path in [*log.glob("*.crc"), *log.glob("*.json"), *log.glob("*3.checkpoint.parquet")]:
        if path.name != f"{6:020}.json":
            path.unlink()
    assert ids(tmp_path) == their_ids(tmp_path) == [0, 2, 3, 4, 5, 10, 11, 12, 13, 14]
    assert DeltaTable(tmp_path).transaction_version("job") == 7
    assert len(DeltaTable(tmp_path).vacuum(0, enforce_retention_duration=False)) == 1
    assert lakesift.write(tmp_path, rows([99]), "append", app_id="job", app_version=7)["repeats"]


def test_a_commit_that_was_cut_between_lines_is_noticed(tmp_path):
    create(tmp_path, rows(range(6)), partition_by="k")
    (tmp_path / "_delta_log" / f"{0:020}.crc").unlink()
    commit = tmp_path / "_delta_log" / f"{0:020}.json"
    commit.write_text("".join(commit.read_text().splitlines(True)[:-1]))
    with pytest.raises(lakesift.CorruptError, match="cut short"):
        lakesift.open(tmp_path)


def test_a_gap_in_the_log_is_never_filled(tmp_path):
    create(tmp_path, rows([0]), table_properties={"delta.checkpointInterval": 4})
    for number in range(1, 8):
        lakesift.write(tmp_path, rows([number]), "append")
    for path in (tmp_path / "_delta_log").glob(f"{6:020}.*"):
        path.unlink()
    (tmp_path / "_delta_log" / f"{7:020}.crc").unlink()
    with pytest.raises(lakesift.CorruptError, match="commit 6 is missing"):
        lakesift.write(tmp_path, rows([9]), "append")


def test_a_job_that_runs_again_commits_once(tmp_path):
    def job(last):
        options = {"table_format": "delta", "app_id": "feed"}
        with lakesift.Writer(tmp_path, rows([]).schema, "append", **options) as writer:
            writer.commit()
            for number in range(last + 1):
                writer.write(rows([number]))
                writer.commit(app_version=number)
        return writer.stats()

    assert job(1)["repeats"] == 0
    assert (job(3)["repeats"], job(0)["app_version"]) == (2, 3)
    assert ids(tmp_path) == [0, 1, 2, 3]
    assert len(data_files(tmp_path)) == 4

    writer = lakesift.Writer(tmp_path, mode="append", app_id="feed", app_version=4)
    writer.write(rows([4]))
    writer.commit()
    writer.write(rows([5]))
    with pytest.raises(lakesift.ArgumentError, match="needs a higher app_version"):
        writer.close()
    with pytest.raises(lakesift.ArgumentError, match="needs an app_version"):
        lakesift.write(tmp_path, rows([6]), "append", app_id="other")
    assert ids(tmp_path) == [0, 1, 2, 3, 4]


def test_a_dry_run_knows_a_job_that_has_run(tmp_path):
    job = {"table_format": "delta", "app_id": "job"}
    lakesift.write(tmp_path, rows([1]), app_version=0, **job)
    for version, wanted in [(0, (1, 0)), (1, (0, 1))]:
        planned = lakesift.write(
            tmp_path, rows([2]), "overwrite", app_version=version, dry_run=True, **job
        )
        assert (planned["repeats"], planned["rows_removed"]) == wanted


def test_an_overwrite_with_no_rows_yet_makes_a_table_that_is_not_there(tmp_path):
    with lakesift.Writer(tmp_path, rows([]).schema, "overwrite", table_format="delta") as writer:
        writer.commit()
        assert their_ids(tmp_path) == []
        writer.write(rows([1]))
    assert their_ids(tmp_path) == [1]


def test_rows_without_the_partition_column_are_told_so(tmp_path):
    lakesift.write(tmp_path, rows([1]), table_format="delta", partition_by="k")
    with pytest.raises(lakesift.SchemaError, match='by "k", which the rows lack'):
        lakesift.write(tmp_path, rows([2]).drop_columns("k"), "append", schema_mode="merge")


def test_a_job_that_made_the_table_can_run_again(tmp_path):
    for repeats in (0, 1):
        assert create(tmp_path / "t", rows([1]), app_id="a", app_version=1)["repeats"] == repeats
    with pytest.raises(lakesift.ArgumentError, match="only a Delta table can keep"):
        lakesift.write(tmp_path / "plain", rows([1]), "append", app_id="a", app_version=1)


@pytest.mark.parametrize("table_format", ["delta", "parquet"])
@pytest.mark.parametrize("keys", [[], ["k"]])
def test_a_service_can_make_its_table_before_it_has_rows(tmp_path, table_format, keys):
    options = {"table_format": table_format, "partition_by": keys}
    with lakesift.Writer(tmp_path / "t", rows([]).schema, "append", **options) as writer:
        writer.commit()
        table = lakesift.open(tmp_path / "t")
        assert sorted(table.columns) == ["id", "k", "note"]
        assert table.query("k = 1").count() == 0
        writer.commit()
        writer.write(rows([1]))
    assert ids(tmp_path / "t") == [1]
    if table_format == "delta":
        assert their_ids(tmp_path / "t", version=0) == []
        assert DeltaTable(tmp_path / "t").version() == 1


def test_a_table_is_not_made_over_plain_files(tmp_path):
    lakesift.write(tmp_path / "t", rows(range(3)), partition_by="k")
    for mode in ("error", "append", "overwrite"):
        with pytest.raises(lakesift.ExistsError, match="a new Delta table would hide"):
            create(tmp_path / "t", rows([9]), mode=mode)
    assert ids(tmp_path / "t") == [0, 1, 2]


def test_large_writes_are_cut_into_files(tmp_path):
    noise = pa.table({"id": np.random.default_rng(1).integers(0, 2**20, 400_000)})
    for name, options in {"a": {"table_format": "delta"}, "b": {"mode": "append"}}.items():
        lakesift.write(tmp_path / name, noise, file_size="200kB", **options)
        sizes = [files(tmp_path / name)[each] for each in sorted(data_files(tmp_path / name))]
        assert len(sizes) > 3
        assert all(175_000 <= size < 400_000 for size in sizes[:-1])
        assert lakesift.open(tmp_path / name).query().to_arrow() == noise


def test_a_private_table_stays_private(tmp_path):
    create(tmp_path, rows(range(6)), table_properties={"delta.checkpointInterval": 2})
    for name in files(tmp_path):
        (tmp_path / name).chmod(0o600)
    lakesift.write(tmp_path, rows([7]), "append")
    lakesift.delete(tmp_path, "id = 2")
    lakesift.write(tmp_path, rows([8]), "overwrite")
    assert {stat.S_IMODE((tmp_path / name).stat().st_mode) for name in files(tmp_path)} == {0o600}


def test_an_older_version_can_be_copied_back(tmp_path):
    create(tmp_path, rows([1]))
    lakesift.write(tmp_path, rows([2]), "append")
    lakesift.write(tmp_path, lakesift.open(tmp_path, version=0).query(), "overwrite")
    assert ids(tmp_path) == [1]


def test_the_program_writes_and_says_what_went(tmp_path, cli):
    source, table = tmp_path / "in.parquet", tmp_path / "t"
    pq.write_table(rows(range(6)), source)
    done = cli("copy", source, table, "--table-format", "Delta", "--partition-by", "k")
    assert "wrote 6 rows in 3 files" in done.stderr and "at version 0" in done.stderr
    replace = ["copy", source, table, "--where", "id = 1", "--mode", "replace-partitions"]
    assert "would remove 2 rows from 1 file in 1 partition" in cli(*replace, "--dry-run").stderr
    job = ["--app-id", "daily", "--app-version", "3"]
    assert "removed 2 rows from 1 file in 1 partition" in cli(*replace, *job).stderr
    assert 'has version 3 of "daily" already' in cli(*replace, *job).stderr
    done = cli("copy", source, table, "--replace-where", "id < 3", code=1)
    assert "a row with id = 3 does not pass the filter" in done.stderr
    assert their_ids(table) == [0, 1, 2, 3, 5]
    cli("copy", source, "-", "--table-format", "delta", code=2)
