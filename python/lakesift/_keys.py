"""Distinct dictionary keys for columns and struct fields that share a name."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    import pyarrow


def distinct(names: Sequence[str]) -> list[str]:
    """A repeated ``v`` becomes ``v_1``, or the next such name that is free, as in JSON lines."""
    given, repeats, keys = set(names), dict[str, int](), []
    for name in names:
        number = repeats.get(name, -1) + 1
        while number and f"{name}_{number}" in given:
            number += 1
        repeats[name] = number
        keys.append(f"{name}_{number}" if number else name)
    return keys


def with_distinct_fields(rows: pyarrow.Table) -> pyarrow.Table:
    """The rows with no name twice in any struct. No value is copied."""
    import pyarrow

    for place, field in enumerate(rows.schema):
        if field.type.num_fields and (renamed := _renamed(field)) != field:
            chunks = [chunk.view(renamed.type) for chunk in rows.column(place).chunks]
            rows = rows.set_column(place, renamed, pyarrow.chunked_array(chunks, renamed.type))
    return rows


def _renamed(field: pyarrow.Field) -> pyarrow.Field:
    import pyarrow

    kind = field.type
    if pyarrow.types.is_struct(kind):
        names = distinct([child.name for child in kind])
        kind = pyarrow.struct(_renamed(child).with_name(name) for child, name in zip(kind, names))
    elif pyarrow.types.is_map(kind):
        kind = pyarrow.map_(_renamed(kind.key_field), _renamed(kind.item_field), kind.keys_sorted)
    elif pyarrow.types.is_list(kind):
        kind = pyarrow.list_(_renamed(kind.value_field))
    return field.with_type(kind)
