"""pyarrow's types, values and filters for `_pushdown`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from lakesift import _native, _pushdown
from lakesift._pushdown import NANOS_PER_DAY, UNKNOWN, Column, Constants, Filter, Test
from lakesift._values import NANOS_PER

_KINDS = {
    "boolean": pa.types.is_boolean,
    "integer": pa.types.is_integer,
    "float16": pa.types.is_float16,
    "float32": pa.types.is_float32,
    "float64": pa.types.is_float64,
    "decimal": pa.types.is_decimal,
    "string": lambda kind: kind in (pa.string(), pa.large_string()),
    "binary": lambda kind: kind in (pa.binary(), pa.large_binary()),
    "date": pa.types.is_date32,
    "time": pa.types.is_time,
    "instant": lambda kind: pa.types.is_timestamp(kind) and kind.tz,
    "timestamp": pa.types.is_timestamp,
    "duration": pa.types.is_duration,
}
_OPERATORS = {
    "equal": "=",
    "not_equal": "!=",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}


def kind_of(kind: pa.DataType) -> str:
    return next((name for name, fits in _KINDS.items() if fits(kind)), "")


def columns_of(schema: pa.Schema, ignores_case: bool) -> dict[str, Column]:
    return _pushdown.plain_columns(
        ((each.name, kind_of(each.type)) for each in schema), ignores_case
    )


def constants(values: pa.Array) -> Constants:
    kind = kind_of(values.type)
    if not kind or not pa.types.is_temporal(values.type):
        return Constants(kind, values.to_pylist() if kind else [None])
    unit = NANOS_PER_DAY if kind == "date" else NANOS_PER[values.type.unit]
    numbers = values.cast(f"int{values.type.bit_width}").to_pylist()
    return Constants(kind, [each and each * unit for each in numbers])


class _Call(NamedTuple):
    function: str
    arguments: list[Any]  # Each is a call, a column's path, or an array of one value.
    options: Any


def translate(test: Any, schema: pa.Schema, ignores_case: bool) -> tuple[list[str], Filter | None]:
    """The columns that an expression may need, and a filter for the rows that may pass it."""
    try:
        # An expression shows its inside only as its pickle: an Arrow file that has its constants as
        # columns, and its nodes, in prefix order, as metadata.
        values = pa.ipc.open_file(test.__reduce__()[1][0]).get_batch(0)
        nodes = _native.schema_metadata(values.schema.__arrow_c_schema__())
        rest = iter(nodes)
        tree = _parse(*next(rest), rest, values)
        where = _Translator(schema, ignores_case).test(tree).when_true
    except (pa.ArrowException, RecursionError, LookupError):
        return schema.names, None
    named = {value for key, value in nodes if key == "field_ref"}
    return [name for name in schema.names if name in named], where


def _parse(key: str, value: str, rest: Iterator[tuple[str, str]], values: pa.RecordBatch) -> Any:
    if key == "literal":
        return values.column(int(value))
    if key == "field_ref":
        return (value,)
    if key == "nested_field_ref":
        return sum((_parse(*next(rest), rest, values) for _ in range(int(value))), ())
    if key != "call":
        raise LookupError(key)
    arguments, options = [], None
    while (node := next(rest))[0] != "end":
        if node[0] == "options":
            options = values.column(int(node[1]))[0]
        else:
            arguments.append(_parse(*node, rest, values))
    return _Call(value, arguments, options)


class _Translator:
    def __init__(self, schema: pa.Schema, ignores_case: bool) -> None:
        self._schema = schema
        self._columns = columns_of(schema, ignores_case)

    def test(self, tree: Any) -> Test:
        match tree:
            case _Call("and_kleene" | "and", [left, right]):
                return self.test(left) & self.test(right)
            case _Call("or_kleene" | "or", [left, right]):
                return self.test(left) | self.test(right)
            case _Call("invert", [operand]):
                return ~self.test(operand)
            case _Call("if_else", [_, operand, pa.Array(null_count=1)]):  # DuckDB's form of IN.
                return self.test(operand)
            case _Call(function, [pa.Array() as value, operand]) if function in _OPERATORS:
                return self._comparison(operand, _pushdown.MIRRORED[_OPERATORS[function]], value)
            case _Call(function, [operand, pa.Array() as value]) if function in _OPERATORS:
                return self._comparison(operand, _OPERATORS[function], value)
            case _Call(function, [operand], options) if column := self._column(operand):
                return _call(function, column, options)
        column = self._column(tree)
        return _pushdown.is_true(column) if column else UNKNOWN

    def _comparison(self, operand: Any, operator: str, value: pa.Array) -> Test:
        column = self._column(operand)
        return (
            _pushdown.comparison(column, operator, constants(value), False) if column else UNKNOWN
        )

    def _column(self, tree: Any) -> Column | None:
        if type(tree) is not tuple:
            return None
        kind = self._schema.field(tree[0]).type
        for name in tree[1:]:
            if not pa.types.is_struct(kind):
                return None
            kind = kind.field(name).type
        return self._columns[tree[0]] if len(tree) == 1 else Column(tree, kind_of(kind))


def _call(function: str, column: Column, options: Any) -> Test:
    match function:
        case "is_null":
            return _pushdown.is_null(column, options is not None and options["nan_is_null"].as_py())
        case "is_valid":
            return ~_pushdown.is_null(column)
        case "is_nan":
            return _pushdown.is_nan(column)
        case "is_in":
            return _pushdown.membership(column, constants(options["value_set"].values))
    return UNKNOWN
