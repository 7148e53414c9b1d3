"""The types of column: how to draw their values, build their arrays and write their literals.

A value is held as a key that Python orders as a filter must: a number, or bytes. Dates and times
are nanoseconds, and a float is a float.
"""

import datetime
import math
import struct
import uuid
from decimal import Decimal
from fractions import Fraction

import pyarrow as pa

DAY = 86_400 * 10**9
NANOS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
EPOCH = datetime.datetime(1970, 1, 1)


def quote(text):
    return "'" + text.replace("'", "''") + "'"


def spell_number(number, rng):
    """Writes a Fraction whose decimal expansion ends."""
    scale = 0
    while (number * 10**scale).denominator != 1:
        scale += 1
    digits = int(number * 10**scale)
    text = (
        f"{digits}e-{scale}" if rng.random() < 0.2 else format(Decimal(f"{digits}e-{scale}"), "f")
    )
    return quote(text) if rng.random() < 0.1 else text


class Kind:
    """`family` says which other kinds it can be compared with."""

    family = None
    writers = ("pyarrow", "duckdb", "polars")
    encodings = ("PLAIN", "BYTE_STREAM_SPLIT")

    def __init__(self, arrow_type, writers=None):
        self.type = arrow_type
        self.writers = writers or self.writers

    def array(self, keys):
        return pa.array(keys, self.type)

    def near(self, key, rng):
        """A key to compare with: this one, or one close by, which the column may not hold."""
        return key


class Bool(Kind):
    family = "bool"
    encodings = ("PLAIN", "RLE")

    def draw(self, rng):
        return rng.random() < 0.5

    def spell(self, key, rng):
        return rng.choice(["TRUE", "true", "'true'"] if key else ["FALSE", "False", "'false'"])


class Integer(Kind):
    family = "number"
    encodings = ("PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT")

    def draw(self, rng):
        bits = self.type.bit_width
        low = -(2 ** (bits - 1)) if pa.types.is_signed_integer(self.type) else 0
        high = low + 2**bits - 1
        if rng.random() < 0.05:
            return rng.choice([low, low + 1, high - 1, high, (low + high + 1) // 2])
        return rng.randint(low, high) if rng.random() < 0.3 else rng.randint(max(low, -99), 99)

    def near(self, key, rng):
        return key + rng.choice([0, 0, 0, 0, 1, -1, Fraction(1, 2), Fraction(-1, 10**30), 2**64])

    def spell(self, key, rng):
        return spell_number(Fraction(key), rng)


class Fixed(Integer):
    encodings = ("PLAIN", "DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT")

    def draw(self, rng):
        most = 10 ** rng.choice([min(3, self.type.precision), self.type.precision]) - 1
        unscaled = rng.choice([most, -most]) if rng.random() < 0.03 else rng.randint(-most, most)
        return Fraction(unscaled, 10**self.type.scale)

    def near(self, key, rng):
        return key + Fraction(rng.choice([0, 0, 0, 1, -1, 10, -10]), 10 ** (self.type.scale + 1))

    def array(self, keys):
        scale = self.type.scale
        values = [None if key is None else Decimal(f"{key * 10**scale}e-{scale}") for key in keys]
        return pa.array(values, self.type)


class Float(Kind):
    family = "number"

    def round(self, number):
        form = {16: "e", 32: "f", 64: "d"}[self.type.bit_width]
        return struct.unpack(form, struct.pack(form, number))[0]

    def draw(self, rng):
        if rng.random() < 0.08:
            return rng.choice([math.nan, -math.nan, math.inf, -math.inf, 0.0, -0.0])
        return self.round(rng.choice([rng.randint(-99, 99), rng.uniform(-1000, 1000), 0.1]))

    def near(self, key, rng):
        return self.round(key + rng.choice([0, 0, 0, 0.1, -1]))

    def spell(self, key, rng):
        return repr(key) if math.isfinite(key) else quote(repr(key))

    def array(self, keys):
        return pa.array(keys, pa.float64()).cast(self.type)


class Text(Kind):
    family = "bytes"
    encodings = ("PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY")

    def draw(self, rng):
        start = rng.choice(["", "", "", "https://example.org/", "p" * 70])
        letters = rng.choice(["ab", "abAB", "abc _%'\\", "aéÉж😀\U0010ffff"])
        return (start + "".join(rng.choices(letters, k=rng.randint(0, 9)))).encode()

    def near(self, key, rng):
        text = key.decode()
        return rng.choice([text, text, text, text[:-1], text + "a", text.swapcase()]).encode()

    def spell(self, key, rng):
        return quote(key.decode())


class Binary(Text):
    def draw(self, rng):
        fixed = pa.types.is_fixed_size_binary(self.type)
        size = self.type.byte_width if fixed else rng.randint(0, 12)
        return bytes(rng.choices([0, 1, 0x61, 0x7F, 0x80, 0xFF], k=size))

    def near(self, key, rng):
        return rng.choice([key, key, key, key[:-1], key + b"\0"])

    def spell(self, key, rng):
        return f"X'{key.hex()}'"


class FixedBinary(Binary):
    encodings = Fixed.encodings


class Uuid(Kind):
    family = "uuid"
    encodings = Fixed.encodings

    def draw(self, rng):
        return rng.choice([bytes(8), rng.randbytes(8)]) + rng.randbytes(8)

    def spell(self, key, rng):
        text = str(uuid.UUID(bytes=key))
        return rng.choice([f"UUID '{text}'", quote(text.upper()), quote(key.hex())])

    def array(self, keys):
        return pa.ExtensionArray.from_storage(self.type, pa.array(keys, pa.binary(16)))


class Duration(Kind):
    family = "duration"
    encodings = Integer.encodings

    @property
    def unit(self):
        return DAY if pa.types.is_date(self.type) else NANOS[self.type.unit]

    def draw(self, rng):
        return rng.randint(-(10**6), 10**6) * self.unit

    def near(self, key, rng):
        return key + rng.choice([0, 0, 0, 1, -1, self.unit, -self.unit])

    def spell(self, key, rng):
        return rng.choice([f"'{key} ns'", f"INTERVAL '{key}e-9 seconds'"])

    def array(self, keys):
        stored = [None if key is None else key // self.unit for key in keys]
        return pa.array(stored, pa.int32() if self.type.bit_width == 32 else pa.int64()).view(
            self.type
        )


class Time(Duration):
    family = "time"

    def draw(self, rng):
        return rng.randrange(DAY // self.unit) * self.unit

    def near(self, key, rng):
        return super().near(key, rng) % DAY

    def spell(self, key, rng):
        clock = (EPOCH + datetime.timedelta(seconds=key // 10**9)).strftime("%H:%M:%S")
        return rng.choice(["TIME ", ""]) + f"'{clock}.{key % 10**9:09}'"


class Instant(Duration):
    family = "instant"

    def draw(self, rng):
        reach = rng.choice([3 * DAY, 400 * DAY, 40_000 * DAY])
        step = max(self.unit, rng.choice([1, 3600 * 10**9]))
        return rng.randint(-reach, reach) // step * step

    def spell(self, key, rng):
        hours = rng.choice([0, 0, 2, -9])
        moment = EPOCH + datetime.timedelta(seconds=key // 10**9, hours=hours)
        if key % DAY == 0 and hours == 0:
            spelling = rng.choice(["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d %b %Y", "%B %d, %Y"])
            return rng.choice(["DATE ", ""]) + quote(moment.strftime(spelling))
        zone = f"{hours:+03}:00" if hours else rng.choice(["", "Z", " UTC"])
        text = f"{moment.isoformat(rng.choice(' T'))}.{key % 10**9:09}{zone}"
        return rng.choice(["TIMESTAMP ", ""]) + quote(text)


ONLY_PYARROW = ("pyarrow",)
KINDS = [
    Bool(pa.bool_()),
    *(Integer(pa.type_for_alias(f"{u}int{bits}")) for u in ("", "u") for bits in (8, 16, 32, 64)),
    Float(pa.float16(), ONLY_PYARROW),
    Float(pa.float32()),
    Float(pa.float64()),
    Fixed(pa.decimal128(7, 2)),
    Fixed(pa.decimal128(18, 5)),
    Fixed(pa.decimal128(38, 10)),
    Fixed(pa.decimal256(70, 20), ONLY_PYARROW),
    Text(pa.string()),
    Text(pa.string()),
    Text(pa.string()),
    Binary(pa.binary()),
    FixedBinary(pa.binary(3), ONLY_PYARROW),
    FixedBinary(pa.binary(11), ONLY_PYARROW),
    Uuid(pa.uuid(), ("pyarrow", "duckdb")),
    Instant(pa.date32()),
    Instant(pa.timestamp("ms")),
    Instant(pa.timestamp("us", "UTC")),
    Instant(pa.timestamp("ns")),
    Time(pa.time32("ms"), ONLY_PYARROW),
    Time(pa.time64("us")),
    Time(pa.time64("ns"), ("pyarrow", "polars")),
    Duration(pa.duration("ms"), ("pyarrow", "polars")),
]
