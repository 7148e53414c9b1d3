"""Oddities that do not keep a file from being read."""

import pyarrow as pa
import pytest

import lakesift
import parquet_bytes as raw
import samples

ROWS = pa.table({"a": ["x", "y", None]})
CHUNK = (4, 0, 1, 0)


@pytest.mark.parametrize("odd", [65, b"text", True, {1: 1}, [b"text"]], ids=repr)
@pytest.mark.parametrize(
    "path",
    [(5,), (5, 0, 1), (5, 0, 2), (6,), (7,), (2, 1, 2), (2, 1, 9)]
    + [(*CHUNK, member) for member in (4, 5, 6, 7)]
    + [(*CHUNK, 3, member) for member in (11, 12, 13, 14, 15, 16)]
    + [(*CHUNK, 3, 12, member) for member in (1, 2, 7, 8)],
    ids=str,
)
def test_an_optional_field_of_another_type_is_skipped(path, odd):
    body, footer = raw.split(samples.written(ROWS, use_dictionary=False))
    parent = footer
    for step in path[:-1]:
        parent = parent[step]
    parent[path[-1]] = odd
    query = lakesift.open(raw.join(body, footer)).query(where="a = 'y' OR a IS NULL")
    assert query.to_pylist() == ROWS.to_pylist()[1:]


@pytest.mark.parametrize("dictionary", [False, True])
def test_text_that_is_not_utf8_can_be_declared_binary(dictionary):
    def columns(values):
        return pa.table({"s": values, "l": pa.ListArray.from_arrays([0, 2, 2, 3], values)})

    binary = pa.array([b"tea", b"caf\xe9", None])
    data = samples.written(columns(binary.view(pa.string())), use_dictionary=dictionary)
    with pytest.raises(lakesift.Error, match=r"not valid UTF-8.*declares the column binary"):
        lakesift.open(data).query().to_arrow()
    table = lakesift.open(data, schema=columns(binary).schema)
    assert table.query().to_arrow().equals(columns(binary))
    assert table.query(where="s = ?", params=[b"caf\xe9"]).count() == 1
