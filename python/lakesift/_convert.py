"""Arrow rows as pandas, Polars and plain Python values: exact, or an error that names the column.

Left alone, those libraries turn integers with nulls into floats, and cut or wrap some times.
"""

from __future__ import annotations

from lakesift import _keys, _native
from lakesift._errors import SchemaError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator
    from typing import Any

    import pandas
    import polars
    import pyarrow

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_POLARS_DECIMAL_DIGITS = 38
_TIMEDELTA_SECONDS = 999_999_999 * 86_400


class Stream:
    """A stream that has been started, for one consumer."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._capsule


class Batch:
    """One batch of a stream, for one consumer."""

    def __init__(self, schema: object, array: object) -> None:
        self._capsules = schema, array

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._capsules


def to_pylist(rows: pyarrow.Table) -> list[dict[str, Any]]:
    _check_times(rows, "Python", _lost_in_python)
    rows = _keys.with_distinct_fields(rows).rename_columns(_keys.distinct(rows.column_names))
    result: list[dict[str, Any]] = rows.to_pylist()
    return result


def to_pandas(
    rows: pyarrow.Table, options: dict[str, Any], settled: Collection[str] = ()
) -> pandas.DataFrame:
    """`options` are pyarrow's. A column whose dtype they choose is left as they make it, and so are
    the `settled`, whose dtypes the rows' metadata gives."""
    import pandas
    import pyarrow

    rows = _keys.with_distinct_fields(rows)
    choose = options.get("types_mapper") or (lambda _: None)
    categories = options.get("categories") or ()
    ours = [
        index
        for index, field in enumerate(rows.schema)
        if choose(field.type) is None and field.name not in categories and field.name not in settled
    ]
    _check_times(rows.select(ours), "pandas", _lost_in_pandas)
    exact = {
        index: values
        for index in ours
        if (values := _exact_values(rows.column(index), options)) is not None
    }
    for index in exact:
        rows = rows.set_column(index, rows.field(index).name, pyarrow.nulls(len(rows)))
    frame = rows.to_pandas(**options)
    for index, values in exact.items():
        frame.isetitem(index, pandas.Series(values, index=frame.index, dtype=values.dtype))
    return frame


def to_polars(stream: object) -> polars.DataFrame:
    import re

    import polars

    for name, kind in _native.schema_columns(_native.stream_schema(stream)):
        if any(
            int(digits) > _POLARS_DECIMAL_DIGITS for digits in re.findall(r"decimal\((\d+)", kind)
        ):
            raise _refusal(name, f"is {kind}", "Polars")
    _native.stream_check_for_polars(stream)
    return polars.DataFrame(Stream(stream))


def _exact_values(column: pyarrow.ChunkedArray, options: dict[str, Any]) -> Any:
    """The column as an array for pandas, or None if pyarrow's own conversion is exact."""
    import numpy
    import pandas
    import pyarrow as pa

    dtypes = {pa.int64(): pandas.Int64Dtype(), pa.uint64(): pandas.UInt64Dtype()}
    keeps_integers = options.get("integer_object_nulls")
    if not pa.types.is_nested(column.type):
        is_rounded = column.type in dtypes and column.null_count and not keeps_integers
        return column.to_pandas(types_mapper=dtypes.get).array if is_rounded else None

    leaves = list(_leaves(column))
    maps = options.get("maps_as_pydicts")
    if any(in_struct and _has_no_python_form(leaf) for leaf, in_struct in leaves):
        # pyarrow would make bare numbers of these.
        items = column.to_pylist(maps_as_pydicts=maps) if maps else column.to_pylist()
        return numpy.fromiter(items, object, len(items))
    if any(leaf.type in dtypes and leaf.null_count for leaf, _ in leaves) and not keeps_integers:
        return column.to_pandas(integer_object_nulls=True, maps_as_pydicts=maps).to_numpy()
    return None


def _has_no_python_form(leaf: pyarrow.ChunkedArray) -> bool:
    """Whether it holds times that are too fine or too long for the module datetime."""
    import pyarrow as pa

    if getattr(leaf.type, "unit", "") == "ns":
        return True
    if not pa.types.is_duration(leaf.type) or leaf.null_count == len(leaf):
        return False
    return max(map(abs, _range(leaf))) > _TIMEDELTA_SECONDS * _PER_SECOND[leaf.type.unit]


def _leaves(
    column: pyarrow.ChunkedArray, in_struct: bool = False
) -> Iterator[tuple[pyarrow.ChunkedArray, bool]]:
    """The values of each field that is not nested, and whether a struct or a map holds it."""
    import pyarrow as pa

    if pa.types.is_struct(column.type):
        for child in column.flatten():
            yield from _leaves(child, True)
    elif pa.types.is_nested(column.type):
        item = column.type.field(0)
        lists = (
            chunk.view(pa.list_(item)) if pa.types.is_map(chunk.type) else chunk
            for chunk in column.chunks
        )
        yield from _leaves(
            pa.chunked_array([each.flatten() for each in lists], item.type), in_struct
        )
    else:
        yield column, in_struct


def _has_times(kind: pyarrow.DataType) -> bool:
    children = (kind.field(index).type for index in range(kind.num_fields))
    return hasattr(kind, "unit") or any(map(_has_times, children))


def _check_times(rows: pyarrow.Table, target: str, find_lost: Callable[[Any], str | None]) -> None:
    """`find_lost` gets times, timestamps or durations, and describes one that would change."""
    for name, column in zip(rows.column_names, rows.columns):
        for leaf, _ in _leaves(column) if _has_times(column.type) else ():
            if not hasattr(leaf.type, "unit") or leaf.null_count == len(leaf):
                continue
            if lost := _outside_the_day(leaf) or find_lost(leaf):
                raise _refusal(name, f"holds {lost}", target)


def _range(times: pyarrow.ChunkedArray) -> tuple[int, int]:
    import pyarrow.compute as pc

    bounds = pc.min_max(times.cast(f"int{times.type.bit_width}")).as_py()
    return bounds["min"], bounds["max"]


def _outside_the_day(times: pyarrow.ChunkedArray) -> str | None:
    import pyarrow as pa

    if not pa.types.is_time(times.type):
        return None
    least, most = _range(times)
    is_outside = least < 0 or most >= 86_400 * _PER_SECOND[times.type.unit]
    return "a time outside the day, such as 24:00:00" if is_outside else None


def _lost_in_pandas(times: pyarrow.ChunkedArray) -> str | None:
    import pyarrow as pa

    if not pa.types.is_time(times.type):
        return "the value that pandas takes for null" if _range(times)[0] == -(2**63) else None
    if times.type.unit != "ns":
        return None
    cut = times.cast(pa.time64("us"), safe=False).cast(times.type)
    return None if cut.equals(times) else "a time of day with nanoseconds"


def _lost_in_python(times: pyarrow.ChunkedArray) -> str | None:
    """pyarrow gives nanoseconds as pandas does, and checks the other units itself."""
    return _lost_in_pandas(times) if times.type.unit == "ns" else None


def _refusal(name: str, what: str, target: str) -> SchemaError:
    return SchemaError(
        f'column "{name}" {what}, which {target} cannot represent; '
        "use to_arrow(), or leave the column out"
    )
