"""strftime, strptime and try_strptime."""

import datetime
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift

from .support import assert_as_duckdb, connect

SPECIFIERS = [*"aAwudbhBmyYGHIpMSfgnzZjUWVcxXT%", *("-" + letter for letter in "dmyHIMSj")]


@pytest.fixture(scope="module")
def db():
    return connect()


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    rng = random.Random(5)
    micros = [rng.randrange(-(2 * 10**15), 4 * 10**15) for _ in range(500)]
    new_years = [datetime.date(year, 1, 1) for year in range(2000, 2029)]
    days = [(day - datetime.date(1970, 1, 1)).days + n for day in new_years for n in range(-4, 8)]
    micros += [day * 86_400_000_000 + 43_200_000_000 * (day % 2) for day in days] + [None]
    rows = {
        "ts": pa.array(micros, pa.timestamp("us")),
        "instant": pa.array(micros, pa.timestamp("us", "UTC")),
        "fine": pa.array([n and n * 1000 + 7 for n in micros], pa.timestamp("ns")),
        "day": pa.array([n and n // 10**9 for n in micros], pa.int32()).cast(pa.date32()),
    }
    path = tmp_path_factory.mktemp("formats") / "t.parquet"
    pq.write_table(pa.table(rows), path)
    return path


@pytest.mark.parametrize("column", ["ts", "instant", "fine", "day"])
def test_every_specifier_is_written_as_in_duckdb(path, db, column):
    for specifier in SPECIFIERS:
        assert_as_duckdb(lakesift.open(path), path, f"strftime({column}, 'é%{specifier}.')", db)


def test_the_format_may_come_first(path, db):
    assert_as_duckdb(lakesift.open(path), path, "strftime('%Y-%m', ts)", db)


@pytest.mark.parametrize(
    "form",
    [
        "%c.%f",
        "%Y%m%d%H%M%S%g",
        "%A, %-d %B %Y %-I:%M %p",
        "%a %b %d %y",
        "%Y %j",
        "%G-W%V-%u",
        "%Y %U %w",
        "%Y %W %w",
        "%xT%X%z",
    ],
)
def test_what_is_written_is_read_as_in_duckdb(path, db, form):
    assert_as_duckdb(lakesift.open(path), path, f"strptime(strftime(ts, '{form}'), '{form}')", db)


def test_nanoseconds_survive_a_round_trip(path):
    table = lakesift.open(path)
    assert table.query("strptime(strftime(fine, '%c.%n'), '%c.%n') = fine").count() == 848


TEXTS = {
    "%y": ["68", "69", "100", ""],
    "%Y": ["24", "12345", "-12", " 2024 ", "x"],
    "%Y %m": [" 2024  03 ", "202403", "2024 13", "2024"],
    "%Y-%m": ["2024- 03", "2024-3"],
    "%S.%f": ["1.5", "60.0", "1.1234567"],
    "%Y %z": ["2024 +0530", "2024 -05", "2024 +05:30:10", "2024 +5"],
    "%Y %Z": ["2024 Asia/Tokyo", "2024 UTC", "2024 EST"],
    "%Y %j": ["2023 365", "2023 366", "2024 366", "2024 0"],
    "%Y %W": ["2024 10", "2024 0"],
    "%Y %U": ["2024 10", "2023 1"],
    "%I %p": ["12 am", "12 PM", "0 am", "1 xm"],
    "%H %p": ["13 pm", "1 pm"],
    "%b": ["march", "MAR", "ma"],
    "%B": ["march", "mar"],
    "%Y-%m-%d": ["2024-02-29", "2023-02-29", "2024-04-31", "2024-12-31"],
}


@pytest.mark.parametrize("form", TEXTS)
def test_odd_texts_are_taken_or_null_as_in_duckdb(tmp_path, db, form):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"s": [*TEXTS[form], None]}), path)
    assert_as_duckdb(lakesift.open(path), path, f"try_strptime(s, '{form}')", db)


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ("strftime(ts, '%Q')", "no specifier %Q"),
        ("strftime(ts, '%-Y')", "no specifier %-Y"),
        ("strftime(ts, '100%')", "write %% for a percent sign"),
        ("try_strptime('a', '')", "from 1 to 1000 bytes"),
        ("strftime(ts, repeat('%c', 501))", "from 1 to 1000 bytes"),
        ("strftime(ts, ts::VARCHAR)", "constant string"),
    ],
)
def test_a_bad_format_is_refused_although_no_row_needs_it(path, item, message):
    with pytest.raises(lakesift.Error, match=message):
        lakesift.open(path).query("false", select=[item]).to_arrow()


def test_a_text_that_does_not_fit_is_named(path):
    with pytest.raises(lakesift.QueryError, match=r"'soon'.*try_strptime"):
        lakesift.open(path).query(select=["strptime('soon', '%Y')"]).to_arrow()
