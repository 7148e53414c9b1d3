"""Callables that give credentials, as the storage option ``credential_provider``."""

from __future__ import annotations

import itertools
import time
import weakref
from collections.abc import Callable, Mapping
from typing import Any

from lakesift import _exiting  # noqa: F401

# The vendors' SDKs cache and renew for themselves, and some do not say until when.
_USUAL_SECONDS = 600.0

_numbers = itertools.count()
_in_use: weakref.WeakValueDictionary[str, Provider] = weakref.WeakValueDictionary()


class Provider(str):
    """The name by which the library finds a callable. It lasts while a call or a store holds it."""

    _call: Callable[[], Any]

    def __new__(cls, call: Callable[[], Any]) -> Provider:
        name = f"callable {next(_numbers)}"
        self = _in_use[name] = super().__new__(cls, name)
        self._call = call
        return self

    def fetch(self) -> tuple[float, tuple[str, ...]] | str:
        """The seconds left with keys and values in turn, or else why there are none."""
        try:
            values, expiry = _read(self._call())
            words = [str(word) for pair in values.items() if pair[1] is not None for word in pair]
            if not words:
                raise ValueError("it returned no credentials")
            return _seconds_until(expiry), tuple(words)
        except Exception as error:  # noqa: BLE001
            return f"{type(error).__name__}: {error}"


def find(name: str) -> Provider:
    return _in_use[name]


def _read(answer: Any) -> tuple[Mapping[str, object], Any]:
    """Storage options and their expiry, from whichever form the answer has."""
    if hasattr(answer, "get_frozen_credentials"):  # botocore's, which change as they are read
        answer = answer.get_frozen_credentials()
    if hasattr(answer, "secret_key"):
        return {"key": answer.access_key, "secret": answer.secret_key, "token": answer.token}, None
    if hasattr(answer, "expires_on"):  # azure-identity's
        return {"bearer_token": answer.token}, answer.expires_on
    values, expiry = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, None)
    if isinstance(values, str):
        values = {"bearer_token": values}
    if not isinstance(values, Mapping):
        raise TypeError(f"it must return a dict or a token, not {type(values).__name__}")
    return values, expiry


def _seconds_until(expiry: Any) -> float:
    if expiry is None:
        return _USUAL_SECONDS
    if hasattr(expiry, "utcoffset"):
        from datetime import UTC

        # google-auth gives UTC without saying so.
        expiry = (expiry.replace(tzinfo=UTC) if expiry.utcoffset() is None else expiry).timestamp()
    return float(expiry) - time.time()
