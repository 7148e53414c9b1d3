"""Comparing lakesift's answers with DuckDB's."""

import datetime
import decimal
import math

import duckdb


def connect(time_zone="UTC"):
    db = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    db.execute(f"SET TimeZone = '{time_zone}'")
    return db


def plain(value):
    """A value in a form that does not depend on which of its possible types an engine chose."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, datetime.datetime):
        return value.astimezone(datetime.UTC).replace(tzinfo=None) if value.tzinfo else value
    if isinstance(value, datetime.date):
        return datetime.datetime.combine(value, datetime.time())
    if hasattr(value, "months"):
        return datetime.timedelta(30 * value.months + value.days, 0, value.nanoseconds // 1000)
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def agree(ours, theirs):
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(agree, ours, theirs))
    numbers = int | float | decimal.Decimal
    are_numbers = isinstance(ours, numbers) and isinstance(theirs, numbers)
    if are_numbers and (isinstance(ours, float) or isinstance(theirs, float)):
        both_nan = math.isnan(ours) and math.isnan(theirs)
        return both_nan or math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-12)
    return ours == theirs


def rows_of(table):
    return [plain(row) for row in zip(*(c.to_pylist() for c in table.columns), strict=True)]


def assert_same_rows(ours, theirs, ordered=True, note=""):
    """Both are Arrow tables."""
    ours, theirs = rows_of(ours), rows_of(theirs)
    assert len(ours) == len(theirs), note
    if not ordered:
        for rows in (ours, theirs):
            rows.sort(key=lambda row: [sort_key(value) for value in row])
    for number, (mine, other) in enumerate(zip(ours, theirs, strict=True)):
        assert agree(mine, other), f"{note}: row {number} is {mine}, not {other}"


def sort_key(value):
    is_number = isinstance(value, int | float | decimal.Decimal)
    return f"{float(value) + 0.0:.7e}" if is_number else repr(value)


def assert_as_duckdb(table, path, expression, db=None):
    """`table` is `path`, opened."""
    theirs = (db or connect()).sql(f"SELECT {expression} FROM '{path}'").to_arrow_table()
    assert_same_rows(table.query(select=[expression]).to_arrow(), theirs, note=expression)
