"""The first rows of a result as a table of text or of HTML, in which every value stays text."""

from __future__ import annotations

import html
import shutil
import unicodedata

from lakesift import _native, _options

_TEXT_WIDTH = 60  # The most characters of a cell.
_HTML_WIDTH = 300
_GAP = "  "
_NUMBERS = ("int", "uint", "float", "decimal")


class Preview:
    """Up to `most` rows of a stream."""

    def __init__(self, stream: object, most: int) -> None:
        schema = _native.stream_schema(stream)
        self._columns = _native.schema_columns(schema)
        rows = _native.stream_cells(_options.context(), stream, schema, most + 1)
        self._rows = rows[:most]
        self._footer = f"{len(self._rows)} row{'' if len(self._rows) == 1 else 's'}"
        if len(rows) > most:
            self._footer = f"The first {self._footer}. to_pandas() and to_arrow() give them all."

    def text(self) -> str:
        """Columns that do not fit the terminal's width go on below."""
        room = shutil.get_terminal_size((120, 24)).columns
        blocks: list[list[list[str]]] = []
        used = room
        for column in map(self._text_column, range(len(self._columns))):
            used += len(_GAP) + _width(column[0])
            if used > room:
                blocks.append([])
                used = _width(column[0])
            blocks[-1].append(column)
        tables = ("\n".join(_GAP.join(line).rstrip() for line in zip(*each)) for each in blocks)
        return "\n\n".join(tables) + "\n" + self._footer

    def _text_column(self, index: int) -> list[str]:
        name, kind = self._columns[index]
        values = ["NULL" if row[index] is None else row[index] for row in self._rows]
        cells = [_visible(cell or "", _TEXT_WIDTH) for cell in (name, kind, *values)]
        width = max(map(_width, cells))
        cells.insert(2, "-" * width)
        if kind.startswith(_NUMBERS):
            return [" " * (width - _width(cell)) + cell for cell in cells]
        return [cell + " " * (width - _width(cell)) for cell in cells]

    def html(self) -> str:
        """The classes keep Jupyter from setting text between dollar signs as mathematics."""
        sides = ["right" if kind.startswith(_NUMBERS) else "left" for _, kind in self._columns]

        def line(tag: str, contents: list[str]) -> str:
            cells = (
                f'<{tag} style="text-align: {side}; white-space: pre-wrap">{content}</{tag}>'
                for side, content in zip(sides, contents)
            )
            return f"<tr>{''.join(cells)}</tr>\n"

        titles = [
            f"{_escaped(name)}<br><small>{_escaped(kind)}</small>" for name, kind in self._columns
        ]
        body = "".join(line("td", list(map(_escaped, row))) for row in self._rows)
        return (
            '<div class="tex2jax_ignore mathjax_ignore" style="overflow-x: auto">\n<table>\n'
            f"<thead>{line('th', titles)}</thead>\n<tbody>{body}</tbody>\n</table>\n"
            f"<small>{self._footer}</small></div>"
        )


def _escaped(cell: str | None) -> str:
    return "<i>NULL</i>" if cell is None else html.escape(_visible(cell, _HTML_WIDTH))


def _visible(cell: str, most: int) -> str:
    """Cut in the middle, since the end of a path matters, and with control characters spelt out."""
    if len(cell) > most:
        cell = f"{cell[: most // 2 - 1]}...{cell[2 - most // 2 :]}"
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in cell)


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(each) else 1 + (unicodedata.east_asian_width(each) in "WF")
        for each in text
    )
