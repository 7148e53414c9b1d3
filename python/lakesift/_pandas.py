"""Gives back what pandas stored: the index, the labels, and dtypes that Parquet has no type for.

The library says what the files' `pandas` key holds for a query's columns. pyarrow restores most of
that. It is not trusted with categories, which a query gives as plain values, nor with the index,
whose integers it would round.
"""

from __future__ import annotations

import json

import pandas
import pyarrow as pa
import pyarrow.compute as pc

from lakesift import _convert, _keys
from lakesift._warnings import note, with_warnings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Entry = dict[str, Any]


def restore(rows: pa.Table, description: str, options: dict[str, Any]) -> pandas.DataFrame:
    """Other tools pass the key on unchecked, so one that makes no sense only gets a warning."""
    try:
        return _restore(rows, json.loads(description), options)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        frame = _convert.to_pandas(rows, options)
        text = f"the files' pandas metadata does not fit them, and is ignored: {error!r}"
        with_warnings(note, text)
        return frame


def _restore(rows: pa.Table, document: Entry, options: dict[str, Any]) -> pandas.DataFrame:
    entries = {entry.get("field_name", entry["name"]): entry for entry in document["columns"]}
    if _keys.distinct(rows.column_names) != rows.column_names:
        return _convert.to_pandas(rows, options)
    levels = [name for name in document["index_columns"] if isinstance(name, str)]
    ranges = [level for level in document["index_columns"] if not isinstance(level, str)]
    labels = {"index_columns": [] if levels else ranges}
    frame = _frame(rows.drop_columns(levels), document | labels, entries, options)
    if levels:
        plain: Entry = {"index_columns": [], "column_indexes": []}
        renamed = {name: entries[name] | {"name": name} for name in levels}
        values = _frame(rows.select(levels), document | plain, renamed, options)
        index = values.set_index(levels).index
        names = [entries[name]["name"] for name in levels]
        frame.index = index.set_names(names)
    return frame


def _frame(
    rows: pa.Table, document: dict[str, Any], entries: dict[str, Entry], options: dict[str, Any]
) -> pandas.DataFrame:
    choose = options.get("types_mapper") or (lambda _: None)
    kept, settled = [], set()
    for place, field in enumerate(rows.schema):
        entry = entries.get(field.name)
        if entry is None or choose(field.type) is not None:
            continue
        if entry["pandas_type"] == "categorical":
            if (coded := _categorical(rows.column(place), entry)) is not None:
                rows = rows.set_column(place, field.name, coded)
            continue
        dtype = _extension_dtype(entry["numpy_type"])
        if dtype is None:
            kept.append(entry)
        elif _holds(dtype, field.type):
            kept.append(entry)
            settled.add(field.name)
    described = {"pandas": json.dumps(document | {"columns": kept})}
    return _convert.to_pandas(rows.replace_schema_metadata(described), options, settled)


def _extension_dtype(name: str) -> Any:
    """The dtype, if it is one that makes its values from Arrow's by itself."""
    try:
        dtype = pandas.api.types.pandas_dtype(name)
    except (TypeError, NotImplementedError):
        return None
    is_own = hasattr(dtype, "__from_arrow__") and not isinstance(dtype, pandas.DatetimeTZDtype)
    return dtype if is_own else None


def _holds(dtype: Any, kind: pa.DataType) -> bool:
    """A tool that changed a column's type may have kept its dtype, which would change values."""
    if isinstance(dtype, pandas.StringDtype):
        return kind in (pa.string(), pa.string_view())
    if isinstance(dtype, pandas.ArrowDtype):
        stored = dtype.pyarrow_dtype
        return not pa.types.is_floating(stored) and not pa.types.is_floating(kind) or stored == kind
    return not hasattr(dtype, "numpy_dtype") or pa.from_numpy_dtype(dtype.numpy_dtype) == kind


def _categorical(column: pa.ChunkedArray, entry: Entry) -> pa.ChunkedArray | None:
    """The stored categories, and then any other values in order. None if an order was lost."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    elif pa.types.is_string_view(column.type):
        column = column.cast(pa.string())
    is_ordered = "ordered_categories" in entry
    was_ordered = (entry.get("metadata") or {}).get("ordered")
    if (was_ordered and not is_ordered) or column.type.num_fields or column.type == pa.null():
        return None
    stored = pa.array(entry.get("ordered_categories") or entry.get("categories") or [], column.type)
    found = pc.unique(column).drop_null()
    others = found.filter(pc.invert(pc.is_in(found, stored))).sort()
    if len(others) and (is_ordered or _has_nan(others)):
        return None
    categories = pa.concat_arrays([stored, others])
    codes = pc.index_in(column, categories).combine_chunks()
    return pa.chunked_array([pa.DictionaryArray.from_arrays(codes, categories, ordered=is_ordered)])


def _has_nan(values: pa.Array) -> bool:
    return bool(pa.types.is_floating(values.type) and pc.any(pc.is_nan(values)).as_py())
