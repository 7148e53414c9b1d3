"""Polars' filters for `_pushdown`. Polars shows an expression's inside only as JSON, in a form that
may change, so a node of any shape that is not known here is left to Polars."""

from __future__ import annotations

import io
import json
import re
from typing import Any

import polars as pl

from lakesift import _pushdown
from lakesift._pushdown import NANOS_PER_DAY, UNKNOWN, Column, Constants, Filter, Test
from lakesift._values import NANOS_PER

_OPERATORS = {"Eq": "=", "NotEq": "!=", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
_UNITS = {"Milliseconds": "ms", "Microseconds": "us", "Nanoseconds": "ns"}
_ENDS = {"Both": (">=", "<="), "Left": (">=", "<"), "Right": (">", "<="), "None": (">", "<")}
_KINDS = {
    pl.Boolean: "boolean",
    pl.Float32: "float32",
    pl.Float64: "float64",
    pl.Decimal: "decimal",
    pl.String: "string",
    pl.Binary: "binary",
    pl.Date: "date",
    pl.Time: "time",
    pl.Duration: "duration",
}


def translate(
    test: pl.Expr, schema: pl.Schema, ignores_case: bool
) -> tuple[pl.Expr | None, Filter | None]:
    """What Polars must still test, and a filter for the rows that may pass."""
    try:
        tree = json.loads(test.meta.serialize(format="json"))
        needed = _without_hints(test, tree)
        return needed, _Translator(schema, ignores_case).test(tree).when_true
    except (RecursionError, pl.exceptions.PolarsError):  # Too deep, or holds a Python function.
        return test, None


def _without_hints(test: pl.Expr, tree: Any) -> pl.Expr | None:
    """For a top-k, Polars adds a bound of its own that a source may ignore, and cannot run."""
    match tree:
        case {"Display": {"fmt_str": str(text)}} if text.startswith("dynamic_pred"):
            return None
        case {"BinaryExpr": {"op": "And"}} if '"fmt_str": "dynamic_pred' in json.dumps(tree):
            sides = (
                _without_hints(side, json.loads(side.meta.serialize(format="json")))
                for side in test.meta.pop()
            )
            kept = [side for side in sides if side is not None]
            return pl.all_horizontal(kept) if kept else None
    return test


def _kind(dtype: Any) -> str:
    if dtype == pl.Datetime:
        return "instant" if dtype.time_zone else "timestamp"
    return "integer" if dtype.is_integer() else _KINDS.get(dtype.base_type(), "")


def _constants(tree: Any, is_list: bool = False) -> tuple[Constants, Any] | None:
    """With their dtype. JSON has lost a lone NaN or infinity, and Polars refuses to read those."""
    if "Literal" not in tree:
        return None
    try:
        literal = pl.Expr.deserialize(io.StringIO(json.dumps(tree)), format="json")
        values = pl.select(literal).to_series()
    except pl.exceptions.PolarsError:
        return None
    if len(values) != 1 or (values.dtype == pl.List) != is_list:
        return None
    if is_list and (values := values[0]) is None:
        return None
    dtype = values.dtype
    if not dtype.is_temporal():
        return Constants(_kind(dtype), values.to_list() if _kind(dtype) else [None]), dtype
    unit = NANOS_PER_DAY if dtype == pl.Date else NANOS_PER[getattr(dtype, "time_unit", "ns")]
    nanos = [each and each * unit for each in values.to_physical().to_list()]
    return Constants(_kind(dtype), nanos), dtype


class _Translator:
    def __init__(self, schema: pl.Schema, ignores_case: bool) -> None:
        self._schema = schema
        kinds = ((name, _kind(dtype)) for name, dtype in schema.items())
        self._columns = _pushdown.plain_columns(kinds, ignores_case)

    def test(self, tree: Any) -> Test:
        """`tree` is a boolean. So are the operands of its And, which on integers works on bits."""
        match tree:
            case {"BinaryExpr": {"op": "And" | "LogicalAnd", "left": left, "right": right}}:
                return self.test(left) & self.test(right)
            case {"BinaryExpr": {"op": "Or" | "LogicalOr", "left": left, "right": right}}:
                return self.test(left) | self.test(right)
            case {"BinaryExpr": {"op": op, "left": left, "right": right}} if op in _OPERATORS:
                if "Literal" in left:
                    return self._comparison(right, _pushdown.MIRRORED[_OPERATORS[op]], left)
                return self._comparison(left, _OPERATORS[op], right)
            case {"BinaryExpr": {"op": "EqValidity", "left": left, "right": right}}:
                return self._sameness(left, right)
            case {"BinaryExpr": {"op": "NotEqValidity", "left": left, "right": right}}:
                return ~self._sameness(left, right)
            case {"Function": {"function": {"Boolean": "Not"}, "input": [operand]}}:
                return ~self.test(operand)
            case {"Function": {"function": {"Boolean": {"IsBetween": {"closed": closed}}}}}:
                operand, low, high = tree["Function"]["input"]
                above, below = _ENDS[closed]
                return self._comparison(operand, above, low) & self._comparison(
                    operand, below, high
                )
            case {"Function": {"function": {"Boolean": _} | {"StringExpr": _} as function}}:
                operand, *arguments = tree["Function"]["input"]
                found = self._column(operand)
                return _call(function, *found, arguments) if found else UNKNOWN
        found = self._column(tree)
        return _pushdown.is_true(found[0]) if found else UNKNOWN

    def _comparison(self, operand: Any, operator: str, literal: Any) -> Test:
        found, given = self._column(operand), _constants(literal)
        if not found or not given:
            return UNKNOWN
        column, constant = found[0], given[0]
        if found[1] == pl.Date and column.margins and constant.kind == "date":
            constant = constant._replace(kind=column.kind)
        elif not _have_one_unit(found[1], given[1]) and column.is_plain:
            column = column._replace(margins=(NANOS_PER["ms"], NANOS_PER["ms"]))
        return _pushdown.comparison(column, operator, constant, nan_is_greatest=True)

    def _sameness(self, operand: Any, literal: Any) -> Test:
        """An equality that is false, and not null, for a null."""
        found, equal = self._column(operand), self._comparison(operand, "=", literal)
        return equal & ~_pushdown.is_null(found[0]) if found and equal.when_true else UNKNOWN

    def _column(self, tree: Any) -> tuple[Column, Any] | None:
        """The column that `tree` is, or follows the order of; and the dtype of `tree`."""
        match tree:
            case {"Column": str(name)} if name in self._columns:
                return self._columns[name], self._schema[name]
            case {"Cast": {"expr": operand, "dtype": {"Literal": target}}}:
                found = self._column(operand)
                return _cast(*found, target) if found and found[0].is_plain else None
            case {
                "Function": {"function": {"StructExpr": {"FieldByName": name}}, "input": [whole]}
            }:
                found = self._column(whole)
                dtype = found[1].to_schema().get(name) if found and found[1] == pl.Struct else None
                if found and dtype is not None:
                    return Column((*found[0].path, name), _kind(dtype)), dtype
            case {"Function": {"function": {"TemporalExpr": "Date"}, "input": [operand]}}:
                found = self._column(operand)
                if found and found[1] == pl.Datetime and found[0].is_plain:
                    return _day_of(found[0], found[1].time_zone in (None, "UTC"))
        return None


def _have_one_unit(left: Any, right: Any) -> bool:
    """Otherwise Polars cuts one of them to the other's."""
    units = {getattr(dtype, "time_unit", None) for dtype in (left, right)}
    return len(units) == 1 or None in units


def _day_of(column: Column, starts_at_midnight: bool) -> tuple[Column, Any]:
    offset = 0 if starts_at_midnight else NANOS_PER_DAY
    return column._replace(margins=(offset, NANOS_PER_DAY + offset)), pl.Date()


def _is_widening(dtype: Any, target: str) -> bool:
    """Whether both are integers, and the target holds every value."""
    own, other = (re.fullmatch(r"(U?)Int(\d+)", name) for name in (str(dtype), target))
    if not own or not other:
        return False
    spare_bits = int(other[2]) - int(own[2])
    return spare_bits >= 0 if own[1] == other[1] else spare_bits > 0 and not other[1]


def _cast(column: Column, dtype: Any, target: Any) -> tuple[Column, Any] | None:
    """Mostly the casts that Polars adds to compare a column with a constant of another type."""
    match target:
        case str() if _is_widening(dtype, target):
            return column, getattr(pl, target)()
        case "Date" if dtype == pl.Datetime:
            return _day_of(column, starts_at_midnight=False)
        case "Float32" | "Float64" if column.kind in ("integer", "decimal", *_pushdown.FLOATS):
            return column._replace(as_float=target.lower()), getattr(pl, target)()
        case {"Datetime": [unit, None]} if column.kind == "date":
            return column._replace(kind="timestamp", margins=(0, 0)), pl.Datetime(_UNITS[unit])
        case {"Datetime": [unit, zone]} if column.kind == ("instant" if zone else "timestamp"):
            step = NANOS_PER[_UNITS[unit]]
            return column._replace(margins=(step, step)), pl.Datetime(_UNITS[unit])
    return None


def _call(function: Any, column: Column, dtype: Any, arguments: list[Any]) -> Test:
    is_list = "Boolean" in function
    given = _constants(arguments[0], is_list) if len(arguments) == 1 else None
    match function, given:
        case {"Boolean": "IsNull"}, _:
            return _pushdown.is_null(column)
        case {"Boolean": "IsNotNull"}, _:
            return ~_pushdown.is_null(column)
        case {"Boolean": "IsNan"}, _:
            return _pushdown.is_nan(column)
        case {"Boolean": "IsNotNan"}, _:
            return ~_pushdown.is_nan(column)
        case {"Boolean": {"IsIn": _}}, (constants, own) if _have_one_unit(dtype, own):
            return _pushdown.membership(column, constants)
        case {"StringExpr": "StartsWith"}, (constant, _):
            return _pushdown.has_part(column, "starts_with", constant)
        case {"StringExpr": "EndsWith"}, (constant, _):
            return _pushdown.has_part(column, "ends_with", constant)
        case {"StringExpr": {"Contains": {"literal": is_literal}}}, (constant, _):
            if is_literal or re.fullmatch(r"[\w -]*", str(constant.values[0])):
                return _pushdown.has_part(column, "contains", constant)
    return UNKNOWN
