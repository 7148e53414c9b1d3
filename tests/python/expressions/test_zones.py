"""Named time zones: AT TIME ZONE, and the option time_zone."""

import datetime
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
