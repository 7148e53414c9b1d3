"""Dask's later filters for `_pushdown`, by a rule in its system of expressions."""

from __future__ import annotations

from typing import Any

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
from dask.dataframe.dask_expr import _expr as nodes
from dask.dataframe.dask_expr._accessor import FunctionMap, PropertyMap
from dask.dataframe.dask_expr._indexing import LocUnknown
from dask.dataframe.dask_expr._reductions import IdxMin
from dask.dataframe.dask_expr.io.io import FromMapProjectable
from dask.delayed import DelayedLeaf

from lakesift import _arrow_filters, _pushdown
from lakesift._pushdown import UNKNOWN, Column, Constants, Filter, Test

_OPERATORS = {"==": "=", "!=": "!=", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
_ENDS = {"both": (">=", "<="), "left": (">=", "<"), "right": (">", "<="), "neither": (">", "<")}
_PARTS = {"startswith": "starts_with", "endswith": "ends_with"}
# These give each row a result that depends on no other row, nor on its label.
_BY_ROW = (
    *(nodes.Projection, nodes.Binop, nodes.Unaryop, nodes.Between, nodes.Isin, nodes.IsNa),
    *(nodes.NotNull, nodes.Abs, nodes.Round, FunctionMap, PropertyMap),
)


class Read(FromMapProjectable):  # type: ignore[misc]
    """Reads splits. Its keyword `testable` has the columns that a filter may name, and `where` is
    the filter so far. Dask's own filter stays above it."""

    _filter_passthrough = True

    def _filter_passthrough_available(self, parent: Any, dependents: Any) -> bool:
        return self._better_filter(parent, dependents) is not None

    def _simplify_up(self, parent: Any, dependents: Any) -> Any:
        where = self._better_filter(parent, dependents)
        if where is None:
            return super()._simplify_up(parent, dependents)
        keywords = self.operand("kwargs") | {"where": _Held(where)}
        return parent.substitute(self, self.substitute_parameters({"kwargs": keywords}))

    def _better_filter(self, parent: Any, dependents: Any) -> Filter | None:
        if not (
            type(parent) is nodes.Filter
            and parent.frame._name == self._name
            and self._goes_by_row(parent.predicate)
            and nodes.is_filter_pushdown_available(self, parent, dependents, allow_reduction=False)
            and not _needs_labels(parent, dependents)
        ):
            return None
        where = self._test(parent.predicate).when_true
        return None if repr(where) == repr(self.operand("kwargs")["where"].value) else where

    def _goes_by_row(self, node: Any) -> bool:
        if node._name == self._name or isinstance(node, nodes._DelayedExpr):
            return True
        is_category = isinstance(node, FunctionMap | PropertyMap) and node.accessor == "cat"
        return (
            isinstance(node, _BY_ROW)
            and not is_category
            and all(map(self._goes_by_row, node.dependencies()))
        )

    def _column(self, node: Any) -> Column | None:
        if not isinstance(node, nodes.Projection) or node.frame._name != self._name:
            return None
        columns: dict[str, Column] = self.operand("kwargs")["testable"].value
        return columns.get(node.columns[0]) if node.ndim == 1 else None

    def _test(self, node: Any) -> Test:
        if not isinstance(node, nodes.Expr) or not pd.api.types.is_bool_dtype(node._meta):
            return UNKNOWN
        match node:
            case nodes.And():
                return self._test(node.left) & self._test(node.right)
            case nodes.Or():
                return self._test(node.left) | self._test(node.right)
            case nodes.Invert():
                return ~self._test(node.frame)
            case nodes.EQ() | nodes.NE() | nodes.LT() | nodes.LE() | nodes.GT() | nodes.GE():
                operator = _OPERATORS[node._operator_repr]
                if column := self._column(node.right):
                    return _comparison(column, _pushdown.MIRRORED[operator], node.left)
                return _comparison(self._column(node.left), operator, node.right)
        if column := self._column(node):
            return _pushdown.is_true(column)
        column = self._column(node.operands[0])
        return _call(node, column) if column else UNKNOWN


def _needs_labels(rows: Any, dependents: Any) -> bool:
    """Whether a later step makes values of the rows' labels, which a pushed filter would change."""
    waiting, seen = [rows], set()
    while waiting:
        for step in (each() for each in dependents[waiting.pop()._name]):
            if isinstance(step, nodes.ResetIndex):
                if not step.drop:
                    return True
            elif isinstance(step, nodes.Index | LocUnknown | IdxMin):
                return True
            elif isinstance(step, nodes.Blockwise) and step._name not in seen:
                seen.add(step._name)
                waiting.append(step)
    return False


class _Held:
    """A keyword's value, which Dask would otherwise print, search for tasks, and rebuild."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __dask_tokenize__(self) -> str:
        return repr(self.value)


def keywords(schema: pa.Schema, ignores_case: bool, storage_options: Any) -> dict[str, _Held]:
    """Those that `Read` starts with. `schema` has the columns that a filter may name."""
    return {
        "testable": _Held(_arrow_filters.columns_of(schema, ignores_case)),
        "where": _Held(None),
        "storage_options": _Held(storage_options),
    }


def with_pushdown(frame: dd.DataFrame) -> dd.DataFrame:
    """`frame` is from `from_map`, with those keywords."""
    (read,) = frame.expr.find_operations(FromMapProjectable)
    return dd.DataFrame(Read(*read.operands))


def _constants(values: Any) -> Constants:
    """Without a type, pyarrow would cut pandas' times to microseconds."""
    try:
        is_fine = any(isinstance(each, pd.Timestamp | pd.Timedelta) for each in values)
        return _arrow_filters.constants(pa.array(pd.Series(values) if is_fine else values))
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        return Constants("", [None])


def _has_nanoseconds(value: Any) -> bool:
    return bool(getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0))


def _comparison(column: Column | None, operator: str, value: Any) -> Test:
    if column is None or isinstance(value, nodes.Expr):
        return UNKNOWN
    return _pushdown.comparison(column, operator, _constants([value]), nan_is_greatest=False)


def _call(node: Any, column: Column) -> Test:
    match node:
        case nodes.IsNa():
            return _pushdown.is_null(column, may_take_nan=True)
        case nodes.NotNull():
            return ~_pushdown.is_null(column, may_take_nan=True)
        case nodes.Between() if node.inclusive in _ENDS:
            above, below = _ENDS[node.inclusive]
            return _comparison(column, above, node.left) & _comparison(column, below, node.right)
        case nodes.Isin() if isinstance(getattr(node.operand("values"), "obj", None), DelayedLeaf):
            # A leaf is a constant. Any other is work, whose result may differ from run to run.
            values = node.operand("values").obj.compute(scheduler="sync")
            items = list(values) if pd.api.types.is_list_like(values) else None
            if items is not None and not any(map(_has_nanoseconds, items)):  # pandas cuts those.
                return _pushdown.membership(column, _constants(items))
        case FunctionMap(accessor="str", args=[str(part)]) if node.attr in _PARTS:
            if all(value is None or value != value for value in node.kwargs.values()):
                return _pushdown.has_part(column, _PARTS[node.attr], Constants("string", [part]))
    return UNKNOWN
