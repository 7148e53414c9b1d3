"""Arguments that several calls share, in the form that the extension takes."""

from __future__ import annotations

import os

from lakesift import _native
from lakesift._errors import ArgumentError

# Importing `typing` would take longer than all the rest of `import lakesift`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

_shared: list[_native.Context] = []


def context(threads: int | None = None, memory_limit: int | str | None = None) -> _native.Context:
    """A new context with these limits or, without any, the one that the whole process shares."""
    if threads is None and memory_limit is None:
        if not _shared:
            _shared.append(_native.context_open(0, 0))
        return _shared[0]
    return _native.context_open(
        0 if threads is None else whole_number("threads", threads, least=1),
        size("memory_limit", memory_limit),
    )


def whole_number(name: str, number: int, least: int = 0) -> int:
    if isinstance(number, bool) or not hasattr(number, "__index__"):
        raise TypeError(f"{name} must be an integer, not {type(number).__name__}")
    if not least <= number < 1 << 63:
        raise ArgumentError(f"{name} must be from {least} to 2**63 - 1, not {number}")
    return number


def size(name: str, amount: int | str | None) -> int:
    """Bytes, or 0 for None."""
    if isinstance(amount, str):
        return _native.parse_size(amount)
    return 0 if amount is None else whole_number(name, amount, least=1)


def milliseconds(name: str, seconds: float) -> int:
    if not seconds > 0:
        raise ArgumentError(f"{name} must be a positive number of seconds, not {seconds}")
    return max(1, int(min(seconds * 1000, 1 << 40)))


def names(items: str | Iterable[str] | None) -> tuple[str, ...]:
    """A lone string is one item, not a list of its letters."""
    if items is None:
        return ()
    return (items,) if isinstance(items, str) else tuple(items)


def path(uri: str | os.PathLike[str]) -> bytes:
    return os.path.expanduser(os.fsencode(uri))


def working_folder() -> str | None:
    try:
        return os.getcwd()
    except OSError:  # It has been removed.
        return None


def absolute(uri: Any, folder: str) -> Any:
    """A path or a list of them, for a process that has another working folder."""
    if isinstance(uri, list | tuple):
        return [absolute(each, folder) for each in uri]
    name = os.fspath(uri)
    is_uri = "://" in name or name.startswith("file:")
    return name if is_uri else os.path.join(folder, os.path.expanduser(name))


def without_secrets(uri: str) -> str:
    """A password may come before a remote host, and a signature after a `?`."""
    scheme, separator, rest = uri.partition("://")
    if not separator or scheme.lower() == "file":
        return uri
    if scheme.lower() in ("http", "https"):
        rest = rest.partition("?")[0]
    elif "sig=" in rest.rpartition("?")[2] and "?" in rest:  # Any other is a glob's.
        rest = rest.rpartition("?")[0]
    host, slash, path = rest.partition("/")
    user, _, server = host.rpartition("@")
    names_container = scheme.lower().startswith(("abfs", "az", "wasb")) and ":" not in user
    return f"{scheme}://{host if names_container else server}{slash}{path}"


def find_time_zones() -> None:
    """The library reads TZDIR or /usr/share/zoneinfo. Without either, it gets Python's zones."""
    if "TZDIR" in os.environ or os.path.exists("/usr/share/zoneinfo/Europe"):
        return
    import importlib.util
    import zoneinfo

    package = importlib.util.find_spec("tzdata")
    places = (package and package.submodule_search_locations) or []
    for folder in (*zoneinfo.TZPATH, *(os.path.join(place, "zoneinfo") for place in places)):
        if os.path.exists(os.path.join(folder, "Europe")):
            os.environ["TZDIR"] = folder
            return


def pairs(options: Mapping[str, object] | None) -> tuple[str, ...]:
    """Keys and values in turn. A key whose value is None is left out."""
    flat: list[str] = []
    for key, value in (options or {}).items():
        if callable(value) and key == "credential_provider":
            from lakesift._credentials import Provider

            flat += key, Provider(value)
        elif value is not None:
            flat += key, str(value).lower() if isinstance(value, bool) else str(value)
    return tuple(flat)


def choice(name: str, value: str, choices: Mapping[str, int]) -> int:
    if value not in choices:
        raise ArgumentError(f"{name} must be one of {', '.join(choices)}; not {value!r}")
    return choices[value]


def params(values: Iterable[Any] | None) -> list[Any]:
    if values is None:
        return []
    from lakesift._values import encode_params

    return encode_params(values)
