"""What a table's pickle holds: the arguments that open it again, less every secret."""

from __future__ import annotations

import os
from collections.abc import Mapping

from lakesift import _native, _options
from lakesift._errors import ChangedError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from lakesift._table import Table


_PUBLIC_PROPERTIES = ("warehouse", "prefix", "scope", "audience", "resource")


def public_options(options: object) -> dict[str, object]:
    """The storage options that are not secret. An endpoint may hold a password too."""
    kept = {
        key: value
        for key, value in (options.items() if isinstance(options, Mapping) else ())
        if not _native.option_is_secret(key) and not callable(value)
    }
    return {
        key: _options.without_secrets(value) if isinstance(value, str) else value
        for key, value in kept.items()
    }


def state_of(table: Table) -> dict[str, Any]:
    arguments = dict(table._arguments)
    source = arguments["uri_or_bytes"]
    state: dict[str, Any] = {"arguments": arguments, "folder": table._folder, "label": table._label}
    arguments["storage_options"] = public_options(arguments["storage_options"])
    properties = arguments["catalog_options"] or {}
    arguments["catalog_options"] = {k: v for k, v in properties.items() if k in _PUBLIC_PROPERTIES}
    if isinstance(source, memoryview):
        arguments["uri_or_bytes"] = bytes(source)
    elif source is None:
        raise TypeError("a table of a file object cannot be pickled; open its path or its bytes")
    else:
        uris = [source] if isinstance(source, str) else source
        public = list(map(_options.without_secrets, uris))
        arguments["uri_or_bytes"] = public[0] if isinstance(source, str) else public
        if any("?" in uri and "?" not in kept for uri, kept in zip(uris, public)):
            state["files"] = _sizes(table)
    if isinstance(arguments["index_folder"], str):
        arguments["index_folder"] = _options.without_secrets(arguments["index_folder"])
    if arguments["schema"] is not None:
        import pyarrow

        arguments["schema"] = pyarrow.schema(arguments["schema"])
    if arguments["files"] is not None:
        arguments["files"] = table.files().to_arrow()
    if arguments["max_age"] is None:
        state["version"] = table.version
        state["schema_id"] = _schema_id(table)
    return state


def _schema_id(table: Table) -> int:
    return _native.table_schema_id(table._handle)


def _sizes(table: Table) -> list[list[str | None]] | None:
    """A web URL's query may have been what chose the file, and not a signature."""
    source = table._arguments["uri_or_bytes"]
    if not (source if isinstance(source, str) else source[0]).lower().startswith("http"):
        return None
    stream = table.inspect("files").__arrow_c_stream__()
    return _native.stream_cells(_options.context(), stream, _native.stream_schema(stream), 100)


def reopen(state: dict[str, Any]) -> Table:
    """At the version that was pickled, if the table has versions."""
    from lakesift._table import open

    arguments = dict(state["arguments"])
    if state["folder"] not in (None, _options.working_folder()):
        for name in ("uri_or_bytes", "index_folder"):
            is_name = name == "uri_or_bytes" and arguments["catalog"] is not None
            if isinstance(arguments[name], str | list | os.PathLike) and not is_name:
                arguments[name] = _options.absolute(arguments[name], state["folder"])
    if state.get("version") is not None:
        arguments.update(version=state["version"], as_of=None, ref=None)
    table = open(**arguments)
    if state.get("version") is not None and _schema_id(table) != state.get("schema_id", -1):
        # An Iceberg table's schema may have changed after its last snapshot.
        arguments["ref"] = "main"
        table = open(**arguments)
        if _schema_id(table) != state.get("schema_id", -1):
            raise ChangedError("the table's columns have changed since it was pickled")
    if state.get("files") and state["files"] != _sizes(table):
        raise ChangedError(
            "without its query, which a pickle leaves out, the URL names another file; "
            "open the table by its whole URL"
        )
    return table
