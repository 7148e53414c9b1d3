"""Another engine's filter as one of ours, for Polars, DuckDB and Dask alike.

The engine still runs its own filter on the rows that it gets. So a translation may let too many
rows through, but never too few, and whatever is not understood simply lets all of them through.
To keep that true under NOT, a `Test` has two filters: one passes at least the rows of which the
engine's test is true, and the other at least those of which it is false.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from lakesift import _values

NANOS_PER_DAY = 86_400 * 10**9

_OPPOSITES = {"=": "!=", "!=": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
MIRRORED = {"=": "=", "!=": "!=", "<": ">", ">": "<", "<=": ">=", ">=": "<="}

_EXACT = ("integer", "decimal")
FLOATS = ("float32", "float64")
_NUMBERS = (*_EXACT, *FLOATS)
# Far more than converting a number to that type can change it by, as a share of the number.
_ROUNDING = {"float32": 1e-6, "float64": 1e-14}


class Column(NamedTuple):
    """A column or a struct's field, as the engine's test sees it.

    `kind` is one of `_NUMBERS`, "boolean", "string", "binary", "date", "time", "timestamp",
    "instant" or "duration"; "caseless" for strings that we may match in any case; "float16", which
    is tested only for nulls; or else "".
    """

    path: tuple[str, ...]
    kind: str
    as_float: str = ""  # The kind that the engine converts its numbers to.
    # Where the engine cuts times: how many nanoseconds one may lie before and after its result.
    margins: tuple[int, int] | None = None

    @property
    def sql(self) -> str:
        return ".".join('"' + name.replace('"', '""') + '"' for name in self.path)

    @property
    def is_plain(self) -> bool:
        return not self.as_float and self.margins is None


class Constants(NamedTuple):
    """Values of one kind. Dates, times and durations are nanoseconds, and a null is None."""

    kind: str
    values: Sequence[Any]


class Filter(NamedTuple):
    text: str
    params: tuple[Any, ...] = ()  # As the extension takes them.
    joiner: str = ""  # The outermost AND or OR.


class Test(NamedTuple):
    """A filter that is None passes every row."""

    when_true: Filter | None = None
    when_false: Filter | None = None

    def __invert__(self) -> Test:
        return Test(self.when_false, self.when_true)

    def __and__(self, other: Test) -> Test:
        return Test(
            _both(self.when_true, other.when_true), _either(self.when_false, other.when_false)
        )

    def __or__(self, other: Test) -> Test:
        return ~(~self & ~other)


UNKNOWN = Test()


def _joined(joiner: str, left: Filter, right: Filter) -> Filter:
    texts = (
        each.text if each.joiner in ("", joiner) else f"({each.text})" for each in (left, right)
    )
    return Filter(f" {joiner} ".join(texts), left.params + right.params, joiner)


def _both(left: Filter | None, right: Filter | None) -> Filter | None:
    return _joined("AND", left, right) if left and right else left or right


def _either(left: Filter | None, right: Filter | None) -> Filter | None:
    return _joined("OR", left, right) if left and right else None


def _against(column: Column, operator: str, value: Any) -> Filter:
    return Filter(f"{column.sql} {operator} ?", (_values.encode_as(column.kind, value),))


def _nan(column: Column) -> Filter:
    return _against(column, "=", math.nan)


def _are_alike(column: Column, kind: str) -> bool:
    """Whether every engine compares the two exactly, as we do."""
    own = "string" if column.kind == "caseless" else column.kind
    is_same = own == kind and kind not in ("", "float16")
    return column.is_plain and (is_same or (own in _EXACT and kind in _EXACT))


def _within(column: Column, operator: str, low: Any, high: Any) -> Filter | None:
    """For a column whose values from `low` to `high` the engine may find equal to the constant."""
    return _both(
        _against(column, ">=", low) if operator in ("=", ">", ">=") else None,
        _against(column, "<=", high) if operator in ("=", "<", "<=") else None,
    )


def _satisfying(column: Column, operator: str, kind: str, value: Any) -> Filter | None:
    if _are_alike(column, kind):
        is_narrower = column.kind == "caseless" and operator != "="
        return None if is_narrower else _against(column, operator, value)
    if column.margins is not None and column.kind == kind:
        return _within(column, operator, value - column.margins[0], value + column.margins[1])
    if column.kind not in _NUMBERS or kind not in _NUMBERS:
        return None
    rounding = max(_ROUNDING.get(each, 0) for each in (column.kind, column.as_float, kind))
    number = float(value)
    slack = abs(number) * rounding + 1e-37
    return _within(column, operator, number - slack, number + slack) if slack < 1e24 else None


def comparison(column: Column, operator: str, constant: Constants, nan_is_greatest: bool) -> Test:
    """With `nan_is_greatest` the engine orders floats as we do, and otherwise as IEEE 754 does."""
    (value,) = constant.values
    if value is None or value != value:
        return UNKNOWN
    when_false = _satisfying(column, _OPPOSITES[operator], constant.kind, value)
    if column.kind in FLOATS and not nan_is_greatest and operator in (">", ">="):
        when_false = _either(when_false, _nan(column))
    return Test(_satisfying(column, operator, constant.kind, value), when_false)


def membership(column: Column, constants: Constants) -> Test:
    """Engines differ on whether a null, a NaN or -0.0 is in a list, so those pass either way."""
    if not _are_alike(column, constants.kind):
        return UNKNOWN
    items = [_values.encode_as(column.kind, each) for each in constants.values if each is not None]
    listed = Filter(f"{column.sql} IN ?", (items,))
    is_vague = column.kind in FLOATS or column.kind == "caseless"
    unlisted = None if is_vague else Filter(f"({listed.text}) IS NOT TRUE", listed.params)
    if any(each is None or each != each for each in constants.values):
        return Test(_either(listed, is_null(column, True).when_true), unlisted)
    return Test(listed, unlisted)


def is_null(column: Column, may_take_nan: bool = False) -> Test:
    if not column.is_plain:
        return UNKNOWN
    null: Filter | None = Filter(f"{column.sql} IS NULL")
    if may_take_nan and column.kind in (*FLOATS, "float16"):
        null = _either(null, _nan(column))
    return Test(null, Filter(f"{column.sql} IS NOT NULL"))


def is_nan(column: Column) -> Test:
    if column.kind not in FLOATS or not column.is_plain:
        return UNKNOWN
    return Test(_nan(column), _against(column, "!=", math.nan))


def is_true(column: Column) -> Test:
    return comparison(column, "=", Constants("boolean", [True]), True)


def has_part(column: Column, function: str, constant: Constants) -> Test:
    """`function` is "starts_with", "ends_with" or "contains"."""
    if (column.kind, constant.kind) != ("string", "string") or constant.values[0] is None:
        return UNKNOWN
    found = Filter(f"{function}({column.sql}, ?)", tuple(constant.values))
    return Test(found, Filter(f"({found.text}) IS NOT TRUE", found.params))


def plain_columns(kinds: Iterable[tuple[str, str]], ignores_case: bool) -> dict[str, Column]:
    """By name, from pairs of name and kind."""
    return {
        name: Column((name,), "caseless" if ignores_case and kind == "string" else kind)
        for name, kind in kinds
    }
