"""Named time zones: AT TIME ZONE, and the option time_zone."""

import datetime
import json
import os
import pickle
import random
import shutil
import zoneinfo

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift

from .support import assert_as_duckdb, assert_same_rows, connect

NEW_YORK = "America/New_York"
ZONES = [NEW_YORK, "Europe/London", "Asia/Kolkata", "Australia/Lord_Howe", "America/Havana", "UTC"]
CHANGES = ["2024-03-10", "2024-03-31", "2024-04-06", "2024-10-05", "2024-10-27", "2024-11-03"]


def write_times(path, micros, **options):
    rows = {
        "id": range(len(micros)),
        "instant": pa.array(micros, pa.timestamp("us", "UTC")),
        "local": pa.array(micros, pa.timestamp("us")),
        "coarse": pa.array([n and n // 1000 for n in micros], pa.timestamp("ms", "UTC")),
        "day": pa.array(micros, pa.timestamp("us")).cast(pa.date32()),
        "zone": [ZONES[i % len(ZONES)] for i in range(len(micros))],
    }
    pq.write_table(pa.table(rows), path, **options)
    return path


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """Every 20 minutes around the days on which clocks changed, in row groups of two hours."""
    starts = [datetime.datetime.fromisoformat(day + "T00:00Z").timestamp() for day in CHANGES]
    micros = [(int(start) + 1200 * n) * 10**6 for start in starts for n in range(-72, 108)]
    path = tmp_path_factory.mktemp("zones") / "t.parquet"
    return write_times(path, [*micros, None], row_group_size=6)


@pytest.fixture(scope="module")
def db():
    return connect()


@pytest.mark.parametrize("zone", [*(f"'{zone}'" for zone in ZONES), "'asia/tokyo'", "zone", "NULL"])
def test_at_time_zone_goes_both_ways_as_in_duckdb(path, db, zone):
    for column in ["instant", "local", "coarse", "day"]:
        assert_as_duckdb(lakesift.open(path), path, f"{column} AT TIME ZONE {zone}", db)


@pytest.mark.parametrize("zone", [*ZONES, "Africa/Casablanca", "Pacific/Apia"])
def test_any_century_has_the_offsets_of_tzdata(tmp_path, zone):
    rng = random.Random(3)
    micros = [rng.randrange(-(10**16), 10 ** rng.choice([15, 16, 17])) for _ in range(2000)]
    table = lakesift.open(write_times(tmp_path / "t.parquet", micros))
    for row in table.query(select=f"instant, instant AT TIME ZONE '{zone}' AS t").to_pylist():
        assert row["t"] == row["instant"].astimezone(zoneinfo.ZoneInfo(zone)).replace(tzinfo=None)


@pytest.mark.parametrize(
    "where",
    [
        "(instant AT TIME ZONE '@')::DATE = '2024-11-03'",
        "instant AT TIME ZONE '@' BETWEEN '2024-11-03 01:30' AND '2024-11-03 01:50'",
        "instant AT TIME ZONE '@' BETWEEN '2024-11-03 00:00' AND '2024-11-03 00:10'",
        "local AT TIME ZONE '@' BETWEEN '2024-03-10 07:00Z' AND '2024-03-10 07:30Z'",
        "hour(instant AT TIME ZONE '@') = 1",
    ],
)
def test_a_local_time_prunes_and_loses_no_row_where_clocks_change(path, db, where):
    for zone in ZONES:
        test = where.replace("@", zone)
        query = lakesift.open(path).query(test, select="id")
        theirs = db.sql(f"SELECT id FROM '{path}' WHERE {test}").to_arrow_table()
        assert_same_rows(query.to_arrow(), theirs, note=test)
        assert query.stats()["skipped"]["statistics"]["row_groups"] > 120, test


@pytest.mark.parametrize(
    "name", ["Mars/Olympus", "", "America", "localtime", "Europe//Paris", "x" * 500, "zone.tab"]
)
def test_an_unknown_zone_is_an_error(path, name):
    with pytest.raises(lakesift.QueryError, match="no time zone"):
        lakesift.open(path).query("instant AT TIME ZONE ? > '2024-01-01'", [name]).count()


def test_a_name_is_never_a_path_outside_tzdata(path, tmp_path):
    own = shutil.copy("/usr/share/zoneinfo/Asia/Tokyo", tmp_path / "Tokyo")
    for name in [f"{own}", f"file:{own}", f"../../..{own}", f"Asia/../../../..{own}"]:
        with pytest.raises(lakesift.QueryError, match="no time zone"):
            lakesift.open(path).query("instant AT TIME ZONE ? > '2024-01-01'", [name]).count()


def test_a_time_that_leaves_its_type_is_an_error(tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"t": pa.array([2**63 - 2], pa.timestamp("ns", "UTC"))}), path)
    with pytest.raises(lakesift.ResultOverflowError):
        lakesift.open(path).query(select="t AT TIME ZONE 'Asia/Tokyo'").to_arrow()


ITEMS = [
    *(f"{part}(instant)" for part in ["year", "month", "day", "isodow", "week", "hour", "minute"]),
    *(f"date_trunc('{period}', instant)" for period in ["month", "week", "day", "second"]),
    "dayname(coarse), last_day(instant), date_part('hour', instant), hour(local), day(day)",
    "epoch(instant), epoch_ms(coarse), epoch(local), date_part('epoch', instant)",
    "instant::DATE, instant::TIMESTAMP, instant::TIMESTAMP::TIME, instant::VARCHAR, instant || ''",
    "local::TIMESTAMPTZ, day::TIMESTAMPTZ, TRY_CAST(instant AS DATE), coalesce(local, instant)",
    "local::VARCHAR::TIMESTAMPTZ, instant::VARCHAR::TIMESTAMPTZ, TRY_CAST(zone AS TIMESTAMPTZ)",
    "instant + INTERVAL 1 DAY, instant - INTERVAL 1 DAY, INTERVAL 1 MONTH + instant",
    "instant + INTERVAL 90 MINUTE, instant + to_days(id % 3), local + INTERVAL 1 DAY",
    "instant + INTERVAL '1 day 1 hour', instant - INTERVAL '1 day 2 hours'",
    "date_diff('month', local, instant), date_diff('second', local, instant)",
    "date_sub('hour', instant, '2025-01-01 02:00:00+00'), date_sub('month', instant, '2025-01-01')",
    "strftime(instant, '%c %z %Z'), strftime(local, '%c')",
    "instant AT TIME ZONE 'Asia/Tokyo', local AT TIME ZONE 'Asia/Tokyo'",
    "instant > local, instant < day, instant >= '2024-11-03 01:30', hour(to_timestamp(id * 999))",
    "'2024-07-01 12:00'::TIMESTAMPTZ, '2024-07-01 12:00:00+02'::TIMESTAMPTZ",
]


@pytest.mark.parametrize("zone", ZONES[:5])
def test_the_option_moves_the_calendar_as_in_duckdb(path, zone):
    db = connect(zone)
    for items in ITEMS:
        assert_as_duckdb(lakesift.open(path, time_zone=zone), path, items, db)


@pytest.mark.parametrize(
    "where",
    [
        "instant >= '2024-11-03 01:30'",
        "instant >= '2024-11-03 01:30:00+00'",
        "instant >= TIMESTAMP '2024-11-03 01:30'",
        "instant >= TIMESTAMPTZ '2024-11-03 01:30:00+02'",
        "coarse BETWEEN DATE '2024-03-10' AND '2024-03-10 02:30'",
        "instant IN ('2024-03-10 04:00', TIMESTAMP '2024-11-03 01:20', DATE '2024-10-27')",
        "instant >= make_date(2024, 11, 3) + INTERVAL 2 HOUR",
        "instant::DATE = '2024-11-03'",
        "date_trunc('day', instant) = '2024-03-10'",
        "local >= '2024-11-03 01:30'",
        "local >= to_timestamp(1730620800)",
        "instant + INTERVAL 1 DAY >= '2024-11-04 01:30'",
    ],
)
def test_the_option_places_literals_as_in_duckdb_and_prunes(path, where):
    for zone in [NEW_YORK, "Asia/Kolkata"]:
        text = f"SELECT id FROM '{path}' WHERE {where}"
        query = lakesift.sql(text, time_zone=zone)
        assert_same_rows(query.to_arrow(), connect(zone).sql(text).to_arrow_table(), note=zone)
        assert query.stats()["skipped"]["statistics"]["row_groups"] > 120


def test_an_hour_that_came_twice_stays_two_and_its_day_one(path):
    table = lakesift.open(path, time_zone=NEW_YORK)

    def sizes(key):
        rows = table.query("date(instant) = '2024-11-03'", None, f"{key} k, count(*) n", key)
        assert pa.schema(rows.schema).field("k").type.tz == NEW_YORK
        return [row["n"] for row in rows.to_pylist()]

    assert sizes("date_trunc('hour', instant)") == [3] * 25
    assert sizes("time_bucket(INTERVAL 1 HOUR, instant)") == [3] * 25
    assert sizes("time_bucket(INTERVAL 6 HOUR, instant)") == [21, 18, 18, 18]
    assert sizes("time_bucket(INTERVAL 1 DAY, instant)") == [75]
    assert sizes("date_trunc('day', instant)") == [75]


@pytest.mark.parametrize("zone", ZONES[:5])
def test_cutting_in_a_zone_gives_the_same_rows_without_pruning(path, zone):
    table = lakesift.open(path, time_zone=zone)
    for key in ["date_trunc('hour', instant)", "time_bucket(INTERVAL 2 HOUR, instant)"]:
        starts = table.query(select=f"{key} AS k", order_by="k").to_arrow()["k"].drop_null()
        for count in starts.value_counts()[::7]:
            query = table.query(f"{key} = ?", [count["values"]])
            assert query.count() == count["counts"].as_py()
            assert query.stats()["skipped"]["statistics"]["row_groups"] > 170


def test_spans_of_time_pass_whatever_the_clocks_do(path):
    table = lakesift.open(path, time_zone=NEW_YORK).query("instant IS NOT NULL")
    start = "TIMESTAMPTZ '2024-01-01 00:00:00+00'"
    assert table.all(f"{start} + (instant - {start}) = instant")
    assert table.all(f"(instant - {start}) + {start} = instant")
    assert table.all(f"instant - '2024-01-01 00:00Z' = instant - {start}")
    assert table.all("date_diff('hour', instant, instant + INTERVAL 1 HOUR) = 1")


def test_only_a_naive_parameter_is_in_the_zone_and_splits_keep_it(path):
    noon = datetime.datetime(2024, 3, 10, 12)
    for given, hour in [(noon, 12), (noon.replace(tzinfo=datetime.UTC), 8)]:
        text = f"SELECT hour(instant) a, hour(?) b, instant IN ? c FROM '{path}' WHERE instant = ?"
        query = lakesift.sql(text, [given, [given], given], time_zone=NEW_YORK)
        expected = [{"a": hour, "b": hour, "c": True}]
        assert query.to_pylist() == expected
        (split,) = pickle.loads(pickle.dumps(query.splits(1)))
        assert split.query().to_pylist() == expected


@pytest.mark.parametrize("zone", ZONES[:5])
def test_days_are_counted_and_written_by_the_zones_calendar(path, zone):
    items = "instant, date_diff('day', instant, '2025-01-01') AS n, strftime('%x', instant) AS s"
    query = lakesift.open(path, time_zone=zone).query("instant IS NOT NULL", select=items)
    for row in query.to_pylist():
        day = row["instant"].astimezone(zoneinfo.ZoneInfo(zone)).date()
        assert (row["n"], row["s"]) == ((datetime.date(2025, 1, 1) - day).days, day.isoformat())


def test_the_current_date_is_the_zones(path):
    item = "current_date = (now() AT TIME ZONE '{}')::DATE AS same"
    for zone in ["Pacific/Kiritimati", "Pacific/Pago_Pago"]:
        query = lakesift.open(path, time_zone=zone).query(select=item.format(zone))
        assert query.first() == {"same": True}


def test_a_delta_partition_that_names_no_zone_is_in_the_option(tmp_path):
    fields = [
        {"name": name, "type": kind, "nullable": True, "metadata": {}}
        for name, kind in [("id", "long"), ("at", "timestamp")]
    ]
    schema = json.dumps({"type": "struct", "fields": fields})
    table = {"id": "t", "format": {"provider": "parquet"}, "schemaString": schema}
    actions = [
        {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}},
        {"metaData": table | {"partitionColumns": ["at"], "configuration": {}}},
    ]
    for number, text in enumerate(["2024-07-01 12:00:00", "2024-07-01T12:00:00Z"]):
        file = tmp_path / f"{number}.parquet"
        pq.write_table(pa.table({"id": [number]}), file)
        added = {"path": file.name, "size": file.stat().st_size, "partitionValues": {"at": text}}
        actions.append({"add": added | {"modificationTime": 0, "dataChange": True}})
    (tmp_path / "_delta_log").mkdir()
    (tmp_path / f"_delta_log/{0:020}.json").write_text("\n".join(map(json.dumps, actions)))
    opened = lakesift.open(tmp_path, time_zone=NEW_YORK)
    assert [row["at"].hour for row in opened.query().to_pylist()] == [16, 12]
    assert opened.files("at = '2024-07-01 12:00'").to_arrow().num_rows == 1


def test_the_program_takes_a_zone_and_never_the_machines(cli, path):
    arguments = ["query", path, "--select", "hour(instant) h", "--limit=1", "--format=csv"]
    assert cli(*arguments, env=os.environ | {"TZ": "Asia/Tokyo"}).stdout == "h\n0\n"
    assert cli(*arguments, "--time-zone", "Asia/Tokyo").stdout == "h\n9\n"
    assert 'no time zone "Tokyo"' in cli(*arguments, "--time-zone=Tokyo", code=2).stderr
