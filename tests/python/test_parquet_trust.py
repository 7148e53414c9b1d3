"""Bounds and bloom filters that promise less than they seem to."""

import random
import uuid
from decimal import Decimal

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
import parquet_bytes as raw

GROUP, PAGE = 40, 10
STRANGER = b"a writer that nobody knows"


def written(values, **options):
    options = {"write_page_index": True, "use_dictionary": False} | options
    sink = pa.BufferOutputStream()
    pq.write_table(
        pa.table({"a": values}), sink, row_group_size=GROUP, max_rows_per_page=PAGE, **options
    )
    return sink.getvalue().to_pybytes()


def chunks(footer):
    return [group[1][0] for group in footer[4]]


def with_bounds(data, change, places=("footer", "index"), created_by=STRANGER):
    """The file with `change` applied to each bound in those places, and none marked exact."""
    body, footer = raw.split(data)
    for chunk in chunks(footer):
        if "footer" in places:
            old = chunk[3][12]
            chunk[3][12] = {3: old[3], 5: change(old[5]), 6: change(old[6])}
        if "index" in places:
            index = raw.Reader(body, chunk[6]).value()
            encoded = raw.encode(index | {key: list(map(change, index[key])) for key in (2, 3)})
            chunk[6], chunk[7] = len(body), raw.I32(len(encoded))
            body += encoded
    return raw.join(body, footer | {6: created_by})


def rows(table, **query):
    return pa.table(table.query(**query)).to_pylist()


@pytest.mark.parametrize("places", [("footer",), ("index",), ("footer", "index")], ids="+".join)
@pytest.mark.parametrize("size", [1, 3, 5])
@pytest.mark.parametrize("kind", [pa.string(), pa.binary(), pa.binary(6)], ids=str)
def test_bounds_that_were_cut_and_not_rounded_up_change_no_answer(kind, size, places):
    rng = random.Random(size)
    letters = ["a", "b", "é", "\uffee", "😀"] if kind == pa.string() else [b"\0", b"a", b"\xff"]
    values = sorted(letters[0][:0].join(rng.choices(letters, k=6)) for _ in range(3 * GROUP))
    data = with_bounds(written(pa.array(values, kind)), lambda bound: bound[:size], places)
    table = lakesift.open(data)
    for probe in rng.sample(values, 12) + [value[:2] for value in rng.sample(values, 4)]:
        if kind == pa.binary(6) and len(probe) < 6:
            continue
        for sign, holds in [("=", probe.__eq__), ("!=", probe.__ne__), (">", probe.__lt__)]:
            expected = [{"a": value} for value in values if holds(value)]
            assert rows(table, where=f"a {sign} ?", params=[probe]) == expected
        below = table.query(where="a <= ?", params=[probe]).count()
        assert below == sum(value <= probe for value in values)
    ends = rows(table, select=["min(a) AS low", "max(a) AS high"])
    assert ends == [{"low": values[0], "high": values[-1]}]
    assert rows(table, order_by="a DESC", limit=3) == [{"a": value} for value in values[:-4:-1]]


def test_equal_prefixes_are_not_one_value():
    values = [f"shared-{number:03}" for number in range(2 * GROUP)]
    table = lakesift.open(with_bounds(written(values), lambda bound: bound[:6]))
    assert pa.table(table.inspect("chunks"))["max"].to_pylist() == ["shared…"] * 2
    assert table.query(where="a = 'shared'").count() == 0
    assert table.query(where="a LIKE '%7'").count() == 8
    assert table.query(where="a ILIKE 'SHARED-007'").count() == 1
    assert len(rows(table, select=["a", "count(*) AS n"], group_by=["a"])) == len(values)


def test_a_prefix_still_rules_out_other_row_groups_and_pages():
    values = [f"{number:03}-and-a-long-tail" for number in range(10 * GROUP)]
    table = lakesift.open(with_bounds(written(values), lambda bound: bound[:3]))
    query = table.query(where="a = ?", params=[values[GROUP + PAGE - 1]])
    assert query.count() == 1
    skipped = query.stats()["skipped"]
    assert skipped["statistics"]["row_groups"] == 9
    assert skipped["page_index"]["pages"] == GROUP // PAGE - 1


@pytest.mark.parametrize(
    ("values", "low", "high"),
    [
        (["a😀"], "a\ufffd", "a\ufffd"),
        (["a😀", "a\uffee"], "a😀", "a\uffee"),
        (["a", "😀", "\uffee"], "a", "\uffee"),
    ],
)
def test_text_that_was_cut_or_ordered_as_utf16_loses_no_row(values, low, high):
    body, footer = raw.split(written(values, write_page_index=False))
    chunks(footer)[0][3][12] = {5: high.encode(), 6: low.encode()}
    table = lakesift.open(raw.join(body, footer | {6: STRANGER}))
    assert [table.query(where="a = ?", params=[v]).count() for v in values] == [1] * len(values)


def test_bounds_that_hyparquet_stores_in_another_form_are_ignored():
    key = uuid.UUID(int=2**127)
    for values, stored in [
        (pa.array([key.bytes], pa.uuid()), str(key).encode()[:16]),
        (pa.array([Decimal("1.50")], pa.decimal128(5, 2)), b"\0\0\x16\x43"),
    ]:
        data = written(values, store_decimal_as_integer=True)
        table = lakesift.open(with_bounds(data, lambda _, s=stored: s, created_by=b"hyparquet"))
        assert table.query(where="a = ?", params=[values[0].as_py()]).count() == 1


@pytest.mark.parametrize("tail", ["z", "\x7f", "é", "\U0010ffff"])
@pytest.mark.parametrize("writer", ["duckdb", "polars", "lakesift"])
def test_writers_that_are_believed_round_a_cut_maximum_up(tmp_path, writer, tail):
    path = str(tmp_path / "t.parquet")
    source = pa.table({"a": ["a" + tail * 5000, "a" + tail * 5001]})
    if writer == "duckdb":
        duckdb.from_arrow(source).write_parquet(path)
    elif writer == "polars":
        polars.from_arrow(source).write_parquet(path)
    else:
        lakesift.write(path, source)
    assert lakesift.open(path).query(where="a = ?", params=[source["a"][1].as_py()]).count() == 1


def test_a_page_is_not_all_null_on_a_mark_that_its_chunk_contradicts():
    body, footer = raw.split(written(list(range(GROUP))))
    chunk = chunks(footer)[0]
    index = raw.Reader(body, chunk[6]).value()
    encoded = raw.encode({1: [True] * len(index[1]), 2: index[2], 3: index[3], 4: index[4]})
    chunk[6], chunk[7] = len(body), raw.I32(len(encoded))
    assert lakesift.open(raw.join(body + encoded, footer)).query(where="a = 7").count() == 1


EVENS = list(range(2, 1000, 2))


def with_bloom_filter(tmp_path, states_size, change):
    """A table of EVENS whose filter's stated size and bits have been through `change`."""
    lakesift.write(tmp_path / "t.parquet", pa.table({"a": EVENS}), bloom=["a"])
    body, footer = raw.split((tmp_path / "t.parquet").read_bytes())
    details = chunks(footer)[0][3]
    reader = raw.Reader(body, details[14])
    header = reader.value()
    size, bits = change(header[1], reader.take(header[1]))
    stored = raw.encode(header | {1: raw.I32(size)}) + bits
    details[14], details[15] = len(body), raw.I32(len(stored))
    if not states_size:
        del details[15]
    return lakesift.open(raw.join(body + stored + bytes(4 * len(bits)), footer))


@pytest.mark.parametrize("states_size", [True, False])
@pytest.mark.parametrize(
    "change",
    [
        lambda size, bits: (size // 2, bits),
        lambda size, bits: (size // 4, bits),
        lambda size, bits: (size - 32, bits),
        lambda size, bits: (size * 2, bits),
        lambda size, bits: (size, bytes(size)),
    ],
    ids=["half", "quarter", "a-block-less", "double", "blank"],
)
def test_an_implausible_bloom_filter_is_ignored(tmp_path, states_size, change):
    table = with_bloom_filter(tmp_path, states_size, change)
    assert all(table.query(where="a = ?", params=[n]).count() == 1 for n in EVENS[::5])


@pytest.mark.parametrize("states_size", [True, False])
def test_a_sound_bloom_filter_prunes(tmp_path, states_size):
    query = with_bloom_filter(tmp_path, states_size, lambda *same: same).query(where="a = 501")
    assert query.count() == 0
    assert query.stats()["skipped"]["bloom_filters"]["row_groups"] == 1
