"""Weak dictionaries that run no code when an object goes.

Those of `weakref` run Python code then, in which an interrupt would be ignored.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, MutableMapping
from typing import TypeVar
from weakref import ref

_K = TypeVar("_K")
_V = TypeVar("_V")

_MIN_LIMIT = 64  # Fewer entries are not worth searching for dead ones.


class WeakKeys(MutableMapping[_K, _V]):
    """In order of insertion. A value outlives its key, until the dictionary has doubled in size."""

    def __init__(self) -> None:
        self._entries: dict[ref[_K], _V] = {}
        self._limit = _MIN_LIMIT

    def __getitem__(self, key: _K) -> _V:
        return self._entries[ref(key)]

    def __setitem__(self, key: _K, value: _V) -> None:
        self._entries[ref(key)] = value
        if len(self._entries) > self._limit:
            for dead in [weak for weak in list(self._entries) if weak() is None]:
                self._entries.pop(dead, None)
            self._limit = max(_MIN_LIMIT, 2 * len(self._entries))

    def __delitem__(self, key: _K) -> None:
        del self._entries[ref(key)]

    def __contains__(self, key: object) -> bool:
        return ref(key) in self._entries

    def __iter__(self) -> Iterator[_K]:
        return (key for weak in list(self._entries) if (key := weak()) is not None)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def clear(self) -> None:
        self._entries.clear()


class WeakValues(MutableMapping[_K, _V]):
    """For a dictionary that is filled once: a key outlives its value."""

    def __init__(self, items: Mapping[_K, _V]) -> None:
        self._entries = {key: ref(value) for key, value in items.items()}

    def __getitem__(self, key: _K) -> _V:
        if (value := self._entries[key]()) is None:
            raise KeyError(key)
        return value

    def __setitem__(self, key: _K, value: _V) -> None:
        self._entries[key] = ref(value)

    def __delitem__(self, key: _K) -> None:
        del self._entries[key]

    def __iter__(self) -> Iterator[_K]:
        return (key for key, weak in self._entries.items() if weak() is not None)

    def __len__(self) -> int:
        return sum(1 for _ in self)
