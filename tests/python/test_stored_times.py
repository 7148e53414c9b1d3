"""INT96, Spark's legacy calendar and fastparquet's timedeltas."""

import datetime
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift

SPARK = "org.apache.spark."
FINE = [1_700_000_000_123_456_789, 1_700_000_000_123_456_001, None, -1]
MICROS_PER_DAY = 86_400 * 10**6
INT96 = {"use_deprecated_int96_timestamps": True}


def write(path, columns, keys=None, **options):
    rows = pa.table(columns)
    group_size = options.pop("row_group_size", None)
    with pq.ParquetWriter(path, rows.schema, **{"store_schema": False} | options) as writer:
        writer.write_table(rows, group_size)
        writer.add_key_value_metadata(keys or {})
    return path


def spark(version, *flags, zone=None):
    keys = {"version": version} | dict.fromkeys(flags, "") | ({"timeZone": zone} if zone else {})
    return {SPARK + key: text for key, text in keys.items()}


def numbers(query, name="t"):
    column = query.to_arrow()[name]
    return column.cast(pa.int32() if column.type == pa.date32() else pa.int64()).to_pylist()


def nested(times):
    offsets = pa.array(range(len(times) + 1), pa.int32())
    keys = pa.array(["k"] * len(times))
    return {
        "t": times,
        "s": pa.StructArray.from_arrays([times], ["t"]),
        "l": pa.ListArray.from_arrays(offsets, times),
        "m": pa.MapArray.from_arrays(offsets, keys, times),
    }


@pytest.mark.parametrize("dictionary", [False, True])
@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Tokyo"])
@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_int96_has_the_unit_and_zone_of_the_arrow_schema(tmp_path, unit, zone, dictionary):
    columns = nested(pa.array([1_700_000_001, None, -7], pa.timestamp(unit, zone)))
    path = write(
        tmp_path / "a.parquet", columns, store_schema=True, use_dictionary=dictionary, **INT96
    )
    assert lakesift.open(path).query().to_arrow().equals(pa.table(columns))


@pytest.mark.parametrize("dictionary", [False, True])
def test_int96_nanoseconds_are_an_error_until_asked_for(tmp_path, dictionary):
    columns = nested(pa.array(FINE, pa.timestamp("ns")))
    path = write(tmp_path / "a.parquet", columns, use_dictionary=dictionary, **INT96)
    for name in columns:
        with pytest.raises(lakesift.Error, match=r"20\.123456789.*int96_nanoseconds"):
            lakesift.open(path).query(select=name).to_arrow()
    for options in ({"int96_nanoseconds": True}, {"schema": pa.table(columns).schema}):
        table = lakesift.open(path, **options)
        assert table.query().to_arrow().equals(pa.table(columns))
        assert table.query(where="t = '2023-11-14 22:13:20.123456001'").count() == 1
        (split,) = table.query(select="t").splits()
        assert pa.table(split)["t"].cast(pa.int64()).to_pylist() == FINE


def test_the_program_reads_int96_nanoseconds(tmp_path, cli):
    path = write(tmp_path / "a.parquet", {"t": pa.array(FINE, pa.timestamp("ns"))}, **INT96)
    assert "--int96-nanoseconds" in cli("query", path, code=1).stderr
    assert "20.123456001" in cli("query", path, "--int96-nanoseconds").stdout


def test_int96_past_the_reach_of_nanoseconds_is_an_error(tmp_path):
    path = write(tmp_path / "a.parquet", {"t": [datetime.datetime(9999, 12, 31)]}, **INT96)
    with pytest.raises(lakesift.Error, match=r"9999-12-31.* does not fit timestamp\(ns\)"):
        lakesift.open(path, int96_nanoseconds=True).query().to_arrow()


def test_int96_keeps_its_nanoseconds_in_a_union_that_has_them(tmp_path):
    times = {"t": pa.array(FINE, pa.timestamp("ns"))}
    write(tmp_path / "a.parquet", times, **INT96)
    write(tmp_path / "b.parquet", times)
    assert numbers(lakesift.open(tmp_path).query()) == FINE * 2


def test_int96_nanoseconds_of_a_delta_table(tmp_path):
    path = write(tmp_path / "a.parquet", {"t": pa.array(FINE[:2], pa.timestamp("ns"))}, **INT96)
    field = {"name": "t", "type": "timestamp", "nullable": True, "metadata": {}}
    bound = {"t": "2023-11-14T22:13:20.123Z"}
    stats = {"numRecords": 2, "minValues": bound, "maxValues": bound, "nullCount": {"t": 0}}
    schema = json.dumps({"type": "struct", "fields": [field]})
    added = {"path": path.name, "size": path.stat().st_size, "partitionValues": {}}
    actions = [
        {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}},
        {"metaData": {"id": "x", "schemaString": schema, "partitionColumns": []}},
        {"add": added | {"stats": json.dumps(stats)}},
    ]
    (tmp_path / "_delta_log").mkdir()
    (tmp_path / "_delta_log" / f"{0:020}.json").write_text("\n".join(map(json.dumps, actions)))
    with pytest.raises(lakesift.Error, match="int96_nanoseconds"):
        lakesift.open(tmp_path).query().to_arrow()
    table = lakesift.open(tmp_path, int96_nanoseconds=True)
    assert numbers(table.query(where="t > '2023-11-14 22:13:20.1234567'")) == FINE[:1]


@pytest.mark.parametrize("keys", [spark("4.0.0"), {SPARK + "sql.parquet.row.metadata": "{}"}])
def test_int96_from_spark_is_an_instant_and_is_copied_as_one(tmp_path, keys):
    path = write(tmp_path / "a.parquet", nested(pa.array([5], pa.timestamp("us"))), keys, **INT96)
    lakesift.write(tmp_path / "b.parquet", lakesift.open(path).query())
    instants = pa.table(nested(pa.array([5], pa.timestamp("us", "UTC"))))
    assert pq.read_table(tmp_path / "b.parquet").equals(instants)


def proleptic_day(year, month, day):
    cycles = 5 if year < 1 else 0  # of 400 years, which bring it within Python's range
    date = datetime.date(year + 400 * cycles, month, day)
    return (date - datetime.date(1970, 1, 1)).days - 146_097 * cycles


def legacy_day(year, month, day):
    if (year, month, day) >= (1582, 10, 15):
        return proleptic_day(year, month, day)
    before_month = sum([31, 28 + (year % 4 == 0), 31, 30, 31, 30, 31, 31, 30, 31, 30][: month - 1])
    return -719_164 + (year - 1) * 365 + (year - 1) // 4 + before_month + day - 1


def old_dates():
    draw = random.Random(1582).randint
    dates = {(1, 1, 1), (1582, 10, 4), (1582, 10, 15), (1200, 2, 29), (2024, 2, 29), (0, 12, 31)}
    dates |= {(year, *day) for year in range(-400, 1700, 100) for day in [(2, 28), (3, 1)]}
    return sorted(dates | {(draw(-500, 1581), draw(1, 12), draw(1, 28)) for _ in range(300)})


@pytest.mark.parametrize("dictionary", [False, True])
@pytest.mark.parametrize("kind", ["date", "ms", "us", "int96"])
def test_the_legacy_calendar_is_converted_at_every_stage(tmp_path, kind, dictionary):
    per_day = {"date": 1, "ms": MICROS_PER_DAY // 1000}.get(kind, MICROS_PER_DAY)
    arrow = pa.date32() if kind == "date" else pa.timestamp("ms" if kind == "ms" else "us", "UTC")
    dates = old_dates()
    stored, meant = (
        [day(*date) * per_day + per_day - 1 for date in dates]
        for day in (legacy_day, proleptic_day)
    )
    path = write(
        tmp_path / "a.parquet",
        nested(pa.array(stored, arrow)),
        spark("3.5.1", "legacyINT96" if kind == "int96" else "legacyDateTime", zone="Etc/UTC"),
        use_deprecated_int96_timestamps=kind == "int96",
        use_dictionary=dictionary,
        row_group_size=40,
        max_rows_per_page=4,
        write_page_index=True,
        bloom_filter_options={"t": {"ndv": 100}},
    )
    table = lakesift.open(path)
    assert table.query().to_arrow().equals(pa.table(nested(pa.array(meant, arrow))))
    extremes = table.query(select="min(t) AS low, max(t) AS high")
    assert numbers(extremes, "low") + numbers(extremes, "high") == [meant[0], meant[-1]]
    time = {"date": "", "ms": " 23:59:59.999"}.get(kind, " 23:59:59.999999")
    for place, (year, month, day) in enumerate(dates):
        if year > 0:
            literal = f"'{year:04}-{month:02}-{day:02}{time}'"
            assert numbers(table.query(where=f"t = {literal}")) == [meant[place]]
            assert table.query(where=f"t < {literal}").count() == place


@pytest.mark.parametrize(
    ("keys", "dates_move", "int96_moves"),
    [
        ({}, False, False),
        (spark("2.4.8"), True, True),
        (spark("3.0.3"), False, True),
        (spark("3.1.0"), False, False),
        (spark("3.5.0", "legacyDateTime"), True, False),
        (spark("4.0.0", "legacyINT96"), False, True),
        (spark("20.0.0"), False, False),
    ],
)
def test_the_footer_says_which_values_are_legacy(tmp_path, keys, dates_move, int96_moves):
    keys = keys | {SPARK + "timeZone": "UTC"}
    day = legacy_day(1, 1, 1)
    local = pa.array([day * MICROS_PER_DAY], pa.timestamp("us"))
    plain = write(tmp_path / "a.parquet", {"d": pa.array([day], pa.date32()), "t": local}, keys)
    int96 = write(tmp_path / "b.parquet", {"t": local}, keys, **INT96)
    assert numbers(lakesift.open(plain).query(), "d") == [day + 2 * dates_move]
    assert numbers(lakesift.open(plain).query()) == [day * MICROS_PER_DAY]
    assert numbers(lakesift.open(int96).query()) == [(day + 2 * int96_moves) * MICROS_PER_DAY]


def test_each_file_has_its_own_calendar(tmp_path):
    write(tmp_path / "a.parquet", {"t": pa.array([-719_164], pa.date32())}, spark("2.4.8"))
    write(tmp_path / "b.parquet", {"t": pa.array([-719_162], pa.date32())}, spark("3.5.0"))
    for options in ({}, {"index": "t"}):
        assert lakesift.open(tmp_path, **options).query(where="t = '0001-01-01'").count() == 2


@pytest.mark.parametrize("int96", [False, True])
@pytest.mark.parametrize("zone", [None, "America/Los_Angeles"])
def test_legacy_timestamps_before_1900_need_utc(tmp_path, zone, int96):
    first = proleptic_day(1900, 1, 1) * MICROS_PER_DAY
    keys = spark("2.4.8", zone=zone)
    for name, time in (("new", first), ("old", first - 1)):
        times = {"t": pa.array([time], pa.timestamp("us", "UTC"))}
        write(tmp_path / f"{name}.parquet", times, keys, use_deprecated_int96_timestamps=int96)
    assert numbers(lakesift.open(tmp_path / "new.parquet").query()) == [first]
    for select in ("t", "min(t)"):
        with pytest.raises(lakesift.Error, match=r"legacy calendar.*before 1900.*CORRECTED"):
            lakesift.open(tmp_path / "old.parquet").query(select=select).to_arrow()


def test_a_leap_day_of_the_julian_calendar_alone_is_refused(tmp_path):
    days = {"t": pa.array([legacy_day(1000, 2, 29)], pa.date32())}
    with pytest.raises(lakesift.Error, match="29 February"):
        lakesift.open(write(tmp_path / "a.parquet", days, spark("2.4.8"))).query().to_arrow()


@pytest.mark.parametrize("name_key", ["field_name", "name"])
def test_timedeltas_that_pandas_metadata_names_are_durations(tmp_path, name_key):
    waits = pa.array([50 * 3600 * 10**6, -1, None]).cast(pa.time64("us"))
    opens = pa.array([datetime.time(9)] * 3)
    described = [
        {name_key: "opens", "numpy_type": "object"},
        {name_key: "wait\u00e9", "numpy_type": "timedelta64[ms]"},
        {name_key: "gone", "numpy_type": "timedelta64[ns]"},
    ]
    keys = {"pandas": json.dumps({"columns": described})}
    table = lakesift.open(
        write(tmp_path / "a.parquet", {"opens": opens, "wait\u00e9": waits}, keys)
    )
    durations = waits.cast(pa.int64()).cast(pa.duration("us"))
    assert table.query().to_arrow().equals(pa.table({"opens": opens, "wait\u00e9": durations}))


def test_pandas_metadata_that_is_not_json_is_ignored(tmp_path):
    rows = {"t": [datetime.time(9)]}
    path = write(tmp_path / "a.parquet", rows, {"pandas": '{"columns": [timedelta64'})
    assert lakesift.open(path).query().to_arrow().to_pydict() == rows


@pytest.mark.parametrize(
    "keys", [spark("2.4.8"), spark("3.0.3", "legacyDateTime"), spark("3.5.0", "legacyDateTime")]
)
def test_a_copy_is_not_converted_a_second_time(tmp_path, cli, keys):
    days = {"t": pa.array([legacy_day(1, 1, 1)], pa.date32())}
    source = write(tmp_path / "a.parquet", days, keys, store_schema=True)
    cli("copy", source, tmp_path / "b.parquet")
    lakesift.write(tmp_path / "c.parquet", lakesift.open(source).query())
    lakesift.write(tmp_path / "d.parquet", lakesift.open(source).query().to_arrow())
    assert numbers(lakesift.open(tmp_path).query()) == [proleptic_day(1, 1, 1)] * 4
