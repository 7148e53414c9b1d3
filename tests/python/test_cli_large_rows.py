"""A row too large to hold as text is printed like any other, in little memory."""

import csv
import io
import json
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from peak_memory import peak_mib

FORMATS = ["jsonl", "csv", "excel", "table"]
TEXTS = [["a", "b"], ["é", "😀", "x"], ['"', ",", "\r\n", "\\", "\x1b", "y"], ["1", " ", "may-"]]


def draw_text(rng, size):
    return "".join(rng.choices(rng.choice(TEXTS), k=size))


def draw_row(rng, size):
    return {
        "id": size,
        "text": rng.choice(["", "=", " " * size + "-"]) + draw_text(rng, 5 * size),
        "bytes": rng.choice([draw_text(rng, size).encode(), rng.randbytes(size)]),
        "nothing": None,
        "numbers": [rng.choice([None, 1, -25]) for _ in range(size)],
        "whole": list(range(size)),
        "nested": [None, {"s": draw_text(rng, size), "f": [0.5] * size}, {"s": None, "f": []}],
        "map": [(draw_text(rng, size), [True] * size), *((str(i), None) for i in range(size // 9))],
    }


def rows_table(rows):
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    columns["map"] = pa.array(columns["map"], pa.map_(pa.string(), pa.list_(pa.bool_())))
    return pa.table(columns)


def as_json(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def plain_text(row):
    shown = (chr(b) if 32 <= b < 127 and b != 92 else f"\\x{b:02x}" for b in row["bytes"])
    return row | {"bytes": "".join(shown), "map": dict(row["map"])}


@pytest.mark.parametrize("seed", range(4))
def test_large_rows_among_small_ones_have_the_same_text(cli, tmp_path, seed):
    rng = random.Random(seed)
    rows = [draw_row(rng, size) for size in (2, 70_000, 3, 80_001, 90_000, 1)]
    pq.write_table(rows_table(rows), tmp_path / "a.parquet")
    rows = [plain_text(row) for row in rows]

    def printed(output_format):
        options = ["--format", output_format, "--threads", 1 + seed]
        return cli("query", tmp_path / "a.parquet", *options).stdout

    assert printed("jsonl").split("\n") == [*map(as_json, rows), ""]

    cells = [
        [v if isinstance(v, str) else "" if v is None else as_json(v) for v in row.values()]
        for row in rows
    ]
    expected = io.StringIO()
    csv.writer(expected, lineterminator="\n").writerows([list(rows[0]), *cells])
    assert (printed("csv") == expected.getvalue()) is True

    csv.field_size_limit(1 << 30)
    excel = list(csv.reader(io.StringIO(printed("excel"), newline="")))[1:]
    assert [[cell.removeprefix("'") for cell in row] for row in excel] == cells
    for found, (_, text, _, _, numbers, *_) in zip(excel, cells):
        is_value = "1" in text and set(text.replace("may", "")) <= set("1 -=")
        if len(text) > 1000:
            assert found[1].startswith("'") == (is_value or text.lstrip(" ")[0] in "=-\r\x1b")
        assert found[4].startswith("'") == ("null" not in numbers)
        assert found[5].startswith("'")

    escapes = str.maketrans({"\r": "\\r", "\n": "\\n", "\x1b": "\\u001b"})
    lines = [line.split("│") for line in printed("table").split("\n") if "│" in line]
    shown = [[cell.strip(" ") for cell in line] for line in lines if line[0].strip() != "id"]
    assert shown == [[(c or "NULL").translate(escapes).strip(" ") for c in row] for row in cells]


def one_list(items):
    return pa.ListArray.from_arrays([0, len(items)], items)


LARGE_VALUES = {
    "flags": lambda: one_list(pa.array(np.ones(8_000_000, bool))),
    "structs": lambda: one_list(pa.StructArray.from_arrays([np.ones(10**6, bool)], ["n" * 80])),
    "escapes": lambda: pa.array(["\x01" * 8_000_000]),
    "binary": lambda: pa.array([{"b": b"\xff" * 8_000_000}]),
}


@pytest.mark.parametrize("output_format", FORMATS)
@pytest.mark.parametrize("kind", LARGE_VALUES)
def test_a_large_row_is_printed_within_the_limit(program, tmp_path, kind, output_format):
    pq.write_table(pa.table({"v": LARGE_VALUES[kind]()}), tmp_path / "a.parquet")
    options = ["--format", output_format, "--memory-limit", "40M", "--threads", 8]
    assert peak_mib(program, "query", tmp_path / "a.parquet", *options) < 55


def test_many_threads_print_within_the_limit(program, tmp_path):
    table = pa.table({"v": [f"{row}" + "\x01" * 150_000 for row in range(300)]})
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=10, use_dictionary=False)
    options = ["--format", "jsonl", "--memory-limit", "40M", "--threads", 16]
    assert peak_mib(program, "query", tmp_path / "a.parquet", *options) < 55


def test_thousands_of_columns_are_not_read_far_ahead_under_a_limit(program, tmp_path):
    table = pa.table({f"c{column}": range(320) for column in range(3000)})
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=20)
    query = ["query", tmp_path / "a.parquet", "--memory-limit", "50M", "--threads", 16]
    assert peak_mib(program, *query) < 90


def test_standard_input_must_fit_a_limit_that_is_given(cli, tmp_path):
    pq.write_table(pa.table({"v": np.random.default_rng(0).random(400_000)}), tmp_path / "a")
    data = (tmp_path / "a").read_bytes()
    assert cli("count", "-", "--memory-limit", len(data), input=data).stdout == "400000\n"
    done = cli("count", "-", "--memory-limit", len(data) - 1, input=data, code=1)
    assert "memory limit" in done.stderr
