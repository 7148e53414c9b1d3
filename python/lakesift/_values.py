"""Python values as query parameters. Plain ones stay as they are, and others are packed."""

import datetime
import decimal
import struct
import uuid
from collections.abc import Iterable, Mapping
from typing import Any

from lakesift._errors import ArgumentError
from lakesift._native import (
    VALUE_DATE,
    VALUE_DECIMAL,
    VALUE_LOCAL_TIMESTAMP,
    VALUE_TIME,
    VALUE_TIMESTAMP,
    VALUE_UUID,
)

_PLAIN = frozenset({type(None), bool, float, str, bytes})
_EPOCH = datetime.datetime(1970, 1, 1)
NANOS_PER = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_DECIMAL_DIGITS = 38


def encode_params(params: Iterable[Any]) -> list[Any]:
    if isinstance(params, str | bytes | Mapping | set | frozenset):
        raise TypeError(
            f"params must be a list with a value for each ?, not {type(params).__name__}"
        )
    return [_encode_list(param) if _is_list(param) else _encode(param) for param in params]


def encode_as(kind: str, value: Any) -> Any:
    """A value of one of the kinds of `_pushdown`, which has dates and times as nanoseconds."""
    if kind in ("date", "timestamp", "instant"):
        return _timestamp(value, is_instant=kind == "instant")
    if kind == "time":
        return VALUE_TIME, struct.pack("<q", value)
    return f"{value} ns" if kind == "duration" else _encode(value)


def _is_list(value: Any) -> bool:
    if isinstance(value, str | bytes | bytearray | memoryview | Mapping):
        return False
    return getattr(value, "ndim", 1) > 0 and (isinstance(value, Iterable) or _is_arrow(value))


def _is_arrow(value: Any) -> bool:
    return hasattr(value, "__arrow_c_array__") or hasattr(value, "__arrow_c_stream__")


def _encode_list(values: Any) -> list[Any]:
    if _is_arrow(values):
        values = _arrow_items(values)
    elif hasattr(values, "tolist") and getattr(getattr(values, "dtype", None), "kind", "M") != "M":
        values = values.tolist()
    return [_encode(value) for value in values]


def _arrow_items(values: Any) -> Iterable[Any]:
    import pyarrow as pa

    if hasattr(values, "index") and hasattr(values, "iloc"):
        values = pa.array(values)  # A pandas Series, in which NaN and NaT stand for null.
    column = pa.chunked_array(
        [pa.array(values)] if hasattr(values, "__arrow_c_array__") else values
    )
    if pa.types.is_struct(column.type) and column.type.num_fields == 1:
        (column,) = column.flatten()  # A table or a query of one column.
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    # Python's own times would lose the nanoseconds, so those stay Arrow scalars.
    items: Iterable[Any] = column if pa.types.is_temporal(column.type) else column.to_pylist()
    return items


def _encode(value: Any) -> Any:
    if type(value) in _PLAIN or (type(value) is int and -(1 << 63) <= value < 1 << 63):
        return value
    if isinstance(value, int):
        return int(value) if abs(value) < 1 << 63 else _encode_decimal(decimal.Decimal(value))
    if isinstance(value, float | str):
        return float(value) if isinstance(value, float) else str.__str__(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if isinstance(value, decimal.Decimal):
        return _encode_decimal(value)
    if isinstance(value, uuid.UUID):
        return VALUE_UUID, value.bytes
    if isinstance(value, datetime.date | datetime.time):
        return _encode_calendar(value)
    if isinstance(value, datetime.timedelta):
        micros = value.days * 86_400_000_000 + value.seconds * 1_000_000 + value.microseconds
        return f"{micros * 1000 + getattr(value, 'nanoseconds', 0)} ns"
    if hasattr(value, "as_py"):
        return _encode_arrow_scalar(value)
    if hasattr(value, "dtype") and hasattr(value, "item"):
        return _encode_numpy_scalar(value)
    raise TypeError(f"a {type(value).__name__} cannot be a query parameter")


def _encode_decimal(number: decimal.Decimal) -> Any:
    sign, digits, exponent = number.as_tuple()
    if not isinstance(exponent, int):
        return float(number)
    if len(digits) + max(exponent, 0) > _DECIMAL_DIGITS or -exponent > _DECIMAL_DIGITS:
        return str(number)  # Text that is compared with a number is read exactly.
    unscaled = int(decimal.Decimal((sign, digits, max(exponent, 0))))
    return VALUE_DECIMAL, unscaled.to_bytes(16, "little", signed=True) + _int32(max(-exponent, 0))


def _encode_calendar(value: datetime.date | datetime.time) -> Any:
    if value != value:  # pandas.NaT
        return None
    if isinstance(value, datetime.datetime):
        span = datetime.datetime.combine(value.date(), value.time()) - _EPOCH
        micros = (
            span - (value.utcoffset() or datetime.timedelta())
        ) // datetime.timedelta.resolution
        nanos = micros * 1000 + getattr(value, "nanosecond", 0)
        return _timestamp(nanos, is_instant=value.utcoffset() is not None)
    if isinstance(value, datetime.date):
        return VALUE_DATE, _int32((value - _EPOCH.date()).days)
    if value.tzinfo is not None:
        raise ArgumentError("a time of day with a time zone cannot be a query parameter")
    seconds = (value.hour * 60 + value.minute) * 60 + value.second
    return VALUE_TIME, struct.pack("<q", seconds * 10**9 + value.microsecond * 1000)


def _encode_arrow_scalar(scalar: Any) -> Any:
    kind = str(scalar.type)
    if scalar.is_valid and kind.startswith("timestamp"):
        return _timestamp(scalar.value * NANOS_PER[scalar.type.unit], bool(scalar.type.tz))
    if scalar.is_valid and kind.startswith("time"):
        return VALUE_TIME, struct.pack("<q", scalar.value * NANOS_PER[scalar.type.unit])
    if scalar.is_valid and kind.startswith("duration"):
        return f"{scalar.value} {scalar.type.unit}"
    if scalar.is_valid and kind.startswith("date32"):
        return VALUE_DATE, _int32(scalar.value)
    return _encode(scalar.as_py())


def _encode_numpy_scalar(scalar: Any) -> Any:
    item = scalar.item()
    if scalar.dtype.kind == "m" or type(item) is type(scalar):
        raise TypeError(f"a {scalar.dtype} cannot be a query parameter")
    if scalar.dtype.kind == "M" and isinstance(item, int):  # What `datetime` cannot hold.
        if scalar.dtype.name == "datetime64[ns]":
            return _timestamp(item)
        return _timestamp(int(scalar.astype("datetime64[us]").astype("int64")) * 1000)
    return _encode(item)


def _timestamp(nanos: int, is_instant: bool = False) -> tuple[int, bytes]:
    return VALUE_TIMESTAMP if is_instant else VALUE_LOCAL_TIMESTAMP, struct.pack(
        "<qi", *divmod(nanos, 10**9)
    )


def _int32(number: int) -> bytes:
    return struct.pack("<i", number)
