"""Random filters. Each is its text, and its answer for every row: True, False or None."""

import datetime
import operator
import re
from dataclasses import dataclass

from differential.kinds import DAY, EPOCH, Instant, Text, quote
from differential.tables import Column, rank

OPERATORS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass
class Filter:
    text: str
    answers: list

    def negated(self, text):
        return Filter(text, [None if answer is None else not answer for answer in self.answers])


def joined(word, parts, text=None):
    deciding = word == "OR"
    answers = [
        deciding if deciding in row else None if None in row else not deciding
        for row in zip(*(part.answers for part in parts), strict=True)
    ]
    return Filter(text or f" {word} ".join(f"({part.text})" for part in parts), answers)


def each_value(column, text, test):
    return Filter(text, [None if key is None else test(key) for key in column.keys])


def draw_literal(column, rng):
    """A key, and its spelling."""
    key = rng.choice(column.keys) if column.keys and rng.random() < 0.85 else None
    key = column.kind.near(column.kind.draw(rng) if key is None else key, rng)
    return key, column.kind.spell(key, rng)


def comparison(column, rng, symbol=None):
    symbol = symbol or rng.choice([*OPERATORS, "=", "="])
    if rng.random() < 0.03:
        return Filter(f"{column.name} {symbol} NULL", [None] * len(column.keys))
    key, text = draw_literal(column, rng)
    test, literal = OPERATORS[symbol], rank(key)
    if symbol not in ("<=", ">=") and rng.random() < 0.15:
        return each_value(
            column, f"{text} {symbol} {column.name}", lambda k: test(literal, rank(k))
        )
    return each_value(column, f"{column.name} {symbol} {text}", lambda k: test(rank(k), literal))


def between(column, rng):
    low, high = comparison(column, rng, ">="), comparison(column, rng, "<=")
    ends = f"{low.text[len(column.name) + 4 :]} AND {high.text[len(column.name) + 4 :]}"
    test = joined("AND", [low, high], f"{column.name} BETWEEN {ends}")
    return test.negated(f"{column.name} NOT BETWEEN {ends}") if rng.random() < 0.3 else test


def membership(column, rng):
    items = [draw_literal(column, rng) for _ in range(rng.choice([1, 2, 5, 40]))]
    wanted, has_null = {rank(key) for key, _ in items}, rng.random() < 0.15
    listed = ", ".join([text for _, text in items] + ["NULL"] * has_null)
    missed = None if has_null else False
    test = each_value(column, f"{column.name} IN ({listed})", lambda k: rank(k) in wanted or missed)
    return test.negated(f"{column.name} not in ({listed})") if rng.random() < 0.3 else test


def null_test(column, rng):
    test = Filter(f"{column.name} IS NULL", [key is None for key in column.keys])
    return test.negated(f"{column.name} IS NOT NULL") if rng.random() < 0.5 else test


def like(column, rng):
    sample = draw_literal(column, rng)[0].decode()
    first, last = sorted(rng.randint(0, len(sample)) for _ in range(2))
    shapes = [[*sample[:last], 0], [0, *sample[first:]], [0, *sample[first:last], 0], [*sample]]
    parts = rng.choice(shapes)
    for _ in range(rng.choice([0, 0, 1, 3]) if parts else 0):
        parts[rng.randrange(len(parts))] = rng.choice([0, 1])
    pattern = "".join("%_"[p] if p in (0, 1) else "!" * (p in "%_") + p for p in parts)
    source = "".join((".*", ".")[p] if p in (0, 1) else re.escape(p) for p in parts)
    word = rng.choice(["LIKE", "LIKE", "ILIKE"])
    regex = re.compile(source, re.DOTALL | (re.IGNORECASE if word == "ILIKE" else 0))
    rest = f"{word} {quote(pattern)}" + " ESCAPE '!'" * ("!" in pattern)
    known = {key: bool(regex.fullmatch(key.decode())) for key in set(column.keys) - {None}}
    test = each_value(column, f"{column.name} {rest}", known.get)
    return test.negated(f"{column.name} NOT {rest}") if rng.random() < 0.3 else test


def in_any_case(column, rng):
    (key, text), symbol = draw_literal(column, rng), rng.choice(["=", "=", "!=", "<", ">="])
    test, literal = OPERATORS[symbol], key.decode().lower()
    text = f"{column.name} COLLATE NOCASE {symbol} {text}"
    return each_value(column, text, lambda k: test(k.decode().lower(), literal))


def pair(column, other, rng):
    symbol = rng.choice(list(OPERATORS))
    answers = [
        None if a is None or b is None else OPERATORS[symbol](rank(a), rank(b))
        for a, b in zip(column.keys, other.keys, strict=True)
    ]
    return Filter(f"{column.name} {symbol} {other.name}", answers)


def period_start(nanos, unit):
    lengths = {"second": 10**9, "hour": DAY // 24, "day": DAY}
    if unit in lengths:
        return nanos // lengths[unit] * lengths[unit]
    day = EPOCH + datetime.timedelta(days=nanos // DAY)
    if unit == "week":
        return (nanos // DAY - day.weekday()) * DAY
    months = {"month": 1, "quarter": 3, "year": 12}[unit]
    return (day.replace(month=(day.month - 1) // months * months + 1, day=1) - EPOCH).days * DAY


def truncated(column, rng):
    unit = rng.choice(["second", "hour", "day", "day", "week", "month", "quarter", "year"])
    name = f"date({column.name})" if unit == "day" else f"date_trunc('{unit}', {column.name})"
    keys = [None if key is None else period_start(key, unit) for key in column.keys]
    return Column(name, column.kind, keys)


def draw_test(column, columns, rng):
    if column.kind is None or rng.random() < 0.08:
        return null_test(column, rng)
    if isinstance(column.kind, Instant) and rng.random() < 0.4:
        column = truncated(column, rng)
    if rng.random() < 0.12:
        alike = [c for c in columns if c.kind and c.kind.family == column.kind.family]
        return pair(column, rng.choice(alike), rng)
    if type(column.kind) is Text and rng.random() < 0.5:
        return rng.choice([like, like, like, in_any_case])(column, rng)
    if column.kind.family == "bool" and rng.random() < 0.5:
        return each_value(column, column.name, bool)
    return rng.choice([comparison, comparison, comparison, between, membership])(column, rng)


def draw_filter(columns, rng):
    """It keeps to a few columns, so that tests on the same one meet."""
    favoured = rng.sample(columns, min(len(columns), rng.randint(1, 3)))

    def draw(depth):
        chance = rng.random()
        if depth == 0 or chance < 0.35:
            return draw_test(rng.choice(favoured), columns, rng)
        if chance < 0.8:
            parts = [draw(depth - 1) for _ in range(rng.randint(2, 3))]
            return joined(rng.choice(["AND", "OR"]), parts)
        inner = draw(depth - 1)
        if chance < 0.95:
            return inner.negated(f"NOT ({inner.text})")
        return Filter(f"({inner.text}) IS NOT TRUE", [a is not True for a in inner.answers])

    return draw(rng.choice([0, 1, 1, 3]))
