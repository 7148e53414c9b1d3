"""Every type in every output format, against Python's own reading of the text."""

import csv
import io
import json
import math
import random
import struct
import uuid
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@pytest.fixture
def printed(cli, tmp_path):
    def run(columns, output_format, *options):
        path = tmp_path / "data.parquet"
        pq.write_table(pa.table(columns), path)
        return cli("query", path, "--format", output_format, *options).stdout

    return run


@pytest.fixture
def cells(printed):
    """The CSV text of each value of one column."""

    def run(values, output_format="csv"):
        text = printed({"v": values, "end": pa.repeat(1, len(values))}, output_format)
        return [row[0] for row in csv.reader(io.StringIO(text, newline=""))][1:]

    return run


def refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


def json_rows(text):
    lines = text.split("\n")[:-1]
    return [json.loads(line, parse_float=Decimal, parse_constant=refuse) for line in lines]


ID = uuid.UUID("00112233-4455-6677-8899-aabbccddeeff")
POINT = pa.struct([("x", pa.int32()), ('q"', pa.string())])

# A type, a value, its text in csv and its text in jsonl.
SAMPLES = [
    (pa.null(), None, "", "null"),
    (pa.bool_(), False, "false", "false"),
    (pa.float16(), np.float16(-1.5), "-1.5", "-1.5"),
    (pa.float32(), 0.1, "0.1", "0.1"),
    (pa.float64(), 100.0, "100.0", "100.0"),
    (pa.float64(), -0.0, "-0.0", "-0.0"),
    (pa.float64(), 1e16, "1e16", "1e16"),
    (pa.float64(), 0.0001, "0.0001", "0.0001"),
    (pa.float64(), 1.5e-5, "1.5e-5", "1.5e-5"),
    (pa.float64(), math.nan, "NaN", '"NaN"'),
    (pa.float32(), -math.inf, "-Infinity", '"-Infinity"'),
    (pa.decimal128(5, 2), Decimal("-0.05"), "-0.05", "-0.05"),
    (pa.string(), 'a,"b"\n\\é\x01', 'a,"b"\n\\é\x01', r'"a,\"b\"\n\\é\u0001"'),
    (pa.json_(), '{"a": 1}', '{"a": 1}', r'"{\"a\": 1}"'),
    (pa.binary(), b"a\0\\\xff", r"a\x00\x5c\xff", r'"a\\x00\\x5c\\xff"'),
    (pa.binary(2), b'"\x80', r'"\x80', r'"\"\\x80"'),
    (pa.uuid(), ID.bytes, str(ID), f'"{ID}"'),
    (pa.date32(), date(2024, 2, 29), "2024-02-29", '"2024-02-29"'),
    (pa.time32("ms"), time(1, 2, 3, 40000), "01:02:03.040", '"01:02:03.040"'),
    (pa.time64("ns"), 86_399_999_999_999, "23:59:59.999999999", '"23:59:59.999999999"'),
    (pa.timestamp("us"), -1, "1969-12-31T23:59:59.999999", '"1969-12-31T23:59:59.999999"'),
    (pa.timestamp("ms", "Asia/Tokyo"), 0, "1970-01-01T00:00:00Z", '"1970-01-01T00:00:00Z"'),
    (pa.duration("ms"), -90_500, "-PT90.500S", '"-PT90.500S"'),
    (pa.list_(pa.float64()), [1.0, None, math.inf], *['[1.0,null,"Infinity"]'] * 2),
    (pa.list_(pa.list_(pa.date32())), [[], [0], None], *['[[],["1970-01-01"],null]'] * 2),
    (POINT, {"x": 1, 'q"': "a\tb"}, *[r'{"x":1,"q\"":"a\tb"}'] * 2),
    (pa.map_(pa.string(), pa.bool_()), [("k", True), ("", None)], *['{"k":true,"":null}'] * 2),
    (pa.map_(pa.int8(), POINT), [(-1, None)], *['{"-1":null}'] * 2),
    (pa.map_(pa.list_(pa.string()), pa.int8()), [(["a"], 1)], *[r'{"[\"a\"]":1}'] * 2),
]


def test_every_type_prints_with_nulls_in_every_format(printed):
    columns = {f"c{i}": pa.array([None, row[1]], row[0]) for i, row in enumerate(SAMPLES)}

    nulls = ",".join(f'"{name}":null' for name in columns)
    values = ",".join(f'"{name}":{row[3]}' for name, row in zip(columns, SAMPLES))
    assert printed(columns, "jsonl") == f"{{{nulls}}}\n{{{values}}}\n"

    rows = list(csv.reader(io.StringIO(printed(columns, "csv"), newline="")))
    assert rows == [list(columns), [""] * len(columns), [row[2] for row in SAMPLES]]

    rows = list(csv.reader(io.StringIO(printed(columns, "excel"), newline="")))
    assert [len(row) for row in rows] == [len(columns)] * 3

    lines = printed(columns, "table").splitlines()
    assert [cell.strip() for cell in lines[2].split("│")] == ["NULL"] * len(columns)
    assert " 1970-01-01 00:00:00Z " in lines[3]


def test_csv_tells_an_empty_string_from_a_null(printed):
    assert printed({"a,b": ["", None], "n": [1, 2]}, "csv") == '"a,b",n\n"",1\n,2\n'


@pytest.mark.parametrize("kind", ["int8", "int16", "int32", "int64", "uint8", "uint32", "uint64"])
def test_integers_of_every_length_are_exact(cells, kind):
    limits = np.iinfo(kind)
    edges = [
        sign * (10**power + step) for power in range(20) for step in (-1, 0) for sign in (1, -1)
    ]
    values = [limits.min, limits.max, *(n for n in edges if limits.min <= n <= limits.max)]
    values += np.random.default_rng(1).integers(limits.min, limits.max, 2000, kind).tolist()
    assert cells(pa.array(values, kind)) == [str(value) for value in values]


def test_doubles_are_the_shortest_text_that_reads_back(cells):
    rng = random.Random(2)
    values = [struct.unpack("d", rng.randbytes(8))[0] for _ in range(5000)]
    values += [
        round(rng.random(), digits) * 10.0**power
        for digits in range(1, 18)
        for power in range(-8, 20)
    ]
    values = [value for value in [*values, 5e-324, 1.7976931348623157e308] if math.isfinite(value)]
    expected = [repr(value).replace("e+", "e").replace("e-0", "e-") for value in values]
    assert cells(pa.array(values)) == expected


@pytest.mark.parametrize("kind", [np.float16, np.float32])
def test_narrow_floats_read_back(cells, kind):
    values = np.frombuffer(np.random.default_rng(3).bytes(40_000), kind)
    with np.errstate(invalid="ignore"):
        assert np.array_equal(np.array(cells(pa.array(values)), kind), values, equal_nan=True)


@pytest.mark.parametrize(
    ("precision", "scale"), [(9, 0), (18, 18), (38, 10), (38, 38), (76, 0), (76, 40), (76, 76)]
)
def test_decimals_keep_every_digit(cells, precision, scale):
    rng = random.Random(4)
    numbers = [
        0,
        10**precision - 1,
        *(rng.randrange(10 ** rng.randint(1, precision)) for _ in range(300)),
    ]
    numbers += [
        n for bits in (32, 63, 64, 128) for n in (2**bits - 1, 2**bits) if n < 10**precision
    ]
    values = [Decimal(f"{sign * number}e-{scale}") for number in numbers for sign in (1, -1)]
    kind = (pa.decimal128 if precision <= 38 else pa.decimal256)(precision, scale)
    assert cells(pa.array(values, kind)) == [f"{value:f}" for value in values]


def iso_year(text):
    """NumPy's text, with the sign and four digits that ISO 8601 gives every far year."""
    year, rest = text[:-6], text[-6:]
    return f"{int(year):04}{rest}" if 0 <= int(year) <= 9999 else f"{int(year):+05}{rest}"


def test_dates_are_right_in_any_year(cells):
    days = [
        *range(-800, 12_000),
        *range(-719_900, -719_100),
        -(2**31),
        2**31 - 1,
        2_932_896,
        2_932_897,
    ]
    days += np.random.default_rng(5).integers(-(2**31), 2**31, 2000).tolist()
    expected = [iso_year(text) for text in np.array(days, "datetime64[D]").astype(str)]
    assert cells(pa.array(days, pa.date32())) == expected


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_timestamps_are_right_over_their_whole_range(cells, unit):
    numbers = [
        2**63 - 1,
        1 - 2**63,
        *np.random.default_rng(6).integers(-(2**62), 2**62, 2000).tolist(),
    ]
    expected = []
    for text in np.array(numbers, f"datetime64[{unit}]").astype(str):
        day, clock = text.split("T")
        while "." in clock and clock.endswith("000"):
            clock = clock[:-3].removesuffix(".")
        expected.append(f"{iso_year(day)}T{clock}")
    assert cells(pa.array(numbers, pa.timestamp(unit))) == expected


def test_many_pieces_come_in_order_on_any_number_of_threads(printed):
    rng = random.Random(7)
    words = ["", "plain", 'q"', "a,b", "line\r\n", "é" * 40, "x" * 700, None]
    rows = [
        {
            "id": number,
            "text": rng.choice(words) if number % 9000 < 100 else "same",
            "items": [{"w": rng.choice(words)} for _ in range(number % 3)] if number % 7 else None,
        }
        for number in range(30_000)
    ]
    table = pa.Table.from_pylist(rows)
    text = printed(table, "jsonl", "--threads", 1)
    assert json_rows(text) == rows
    assert printed(table, "jsonl", "--threads", 5) == text
    assert json_rows(printed(table, "jsonl", "--offset", 12_345)) == rows[12_345:]

    read = list(csv.reader(io.StringIO(printed(table, "csv", "--threads", 3), newline="")))[1:]
    assert [(int(a), b, json.loads(c or "null")) for a, b, c in read] == [
        (row["id"], row["text"] or "", row["items"]) for row in rows
    ]


@pytest.mark.parametrize("width", [64, 65, 150])
def test_wide_rows_and_lists_of_any_length_are_joined_whole(printed, width):
    rng = random.Random(width)
    draws = [
        lambda: rng.choice([None, 7, -(10**12)]),
        lambda: rng.choice(["x" * rng.randrange(1, 130), "short", "short"]),
        lambda: rng.choice([None, 'a"\n', "é"]),
        lambda: rng.choice([None, [], [], [None], list(range(rng.randrange(40)))]),
        lambda: {"inner": [[], ["a"], []][: rng.randrange(4)]},
    ]
    names = ["n" * (number % 40) + str(number) for number in range(width)]
    rows = [{name: draws[at % 5]() for at, name in enumerate(names)} for _ in range(333)]
    table = pa.Table.from_pylist(rows)
    assert json_rows(printed(table, "jsonl")) == rows

    def as_text(value):
        is_plain = value is None or isinstance(value, str)
        return value or "" if is_plain else json.dumps(value, separators=(",", ":"))

    read = list(csv.reader(io.StringIO(printed(table, "csv"), newline="")))
    assert read == [names, *([as_text(value) for value in row.values()] for row in rows)]


def test_timestamps_in_order_change_date_at_midnight(cells):
    moments = [datetime(1969, 12, 30) + timedelta(seconds=step * 1799) for step in range(300)]
    moments += [
        datetime(2024, 2, 29) + timedelta(seconds=step) for step in (0, -1, 0, 86399, 86400)
    ]
    assert cells(pa.array(moments)) == [moment.isoformat() for moment in moments]


def test_excel_gets_a_byte_order_mark_and_windows_line_ends(printed):
    columns = {"=name": ["é"], "at": pa.array([datetime(2024, 1, 2, 3)], pa.timestamp("ms", "UTC"))}
    assert printed(columns, "excel") == '\ufeff"\'=name","at"\r\n"é",2024-01-02 03:00:00\r\n'


def test_text_stays_text_in_excel(cells):
    formulas = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1", "#N/A", "'quoted"]
    values = ["007", "1e5", "3-4", "1/2", "12:30 PM", "MARCH1", "Sept 2", "50%", "$5", "TRUE"]
    plain = ["hello", "a=b", "route 66", "may", "", "日本"]
    marked = ["'" + text for text in formulas + values]
    assert cells(formulas + values + plain, "excel") == marked + plain


def test_excel_is_not_given_numbers_that_it_would_round_or_compute(cells):
    assert cells([-5, 10**15 - 1, 10**15 + 1], "excel") == ["-5", "9" * 15, "'1000000000000001"]
    assert cells(pa.array([Decimal("1.5")], pa.decimal128(38, 18)), "excel") == ["1.5" + "0" * 17]
    assert cells([-1.5, -math.inf], "excel") == ["-1.5", "'-Infinity"]
    assert cells(pa.array([3_000_000], pa.date32()), "excel") == ["'+10183-09-21"]
    assert cells([timedelta(seconds=-1)], "excel") == ["'-PT1S"]


def test_tables_align_wide_text_and_show_control_characters(printed):
    columns = {"na\x1bme": ["日本語", "e\u0301", "\x1b[2J\n\u202e\x9b"], "n": [1, None, 12345]}
    assert printed(columns, "table").splitlines() == [
        r"na\u001bme              │     n",
        r"────────────────────────┼──────",
        r"日本語                  │     1",
        "e\u0301                       │  NULL",
        r"\u001b[2J\n\u202e\u009b │ 12345",
    ]


def test_a_table_widens_for_later_rows_and_cuts_nothing_in_a_pipe(printed):
    values = ["a"] * 1500 + ["b" * 5000]
    lines = printed({"v": values}, "table").splitlines()
    assert [line for line in lines if line[:1] in ("a", "b")] == values


def test_no_rows_leave_the_heading_alone(printed):
    columns, nothing = {"a": [1]}, ("--where", "a > 1")
    assert printed(columns, "jsonl", *nothing) == ""
    assert printed(columns, "csv", *nothing) == "a\n"
    assert printed(columns, "table", *nothing) == "a\n─\n"
