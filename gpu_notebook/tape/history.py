"""Values that were collected step by step, or epoch by epoch."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpu_notebook.support.tracebacks import public


class History:
    """Series of values, each a NumPy array with one row for each step or epoch.

    Find one by its position, its name or its tensor: `history[0]`, `history["loss"]`,
    `history[loss]`. Iterating gives the series in order.
    """

    __module__ = "gpu_notebook"

    def __init__(self, names: Sequence[str], examples: Sequence[Any], planned: int) -> None:
        self._planned = planned  # How many rows it will have if nothing stops it.
        self._names, self._examples = list(names), list(examples)
        self._rows = [np.empty((0, *example.shape), example.dtype) for example in examples]
        self._count = 0

    @property
    def steps(self) -> int:
        """How many steps or epochs it holds."""
        return self._count

    def keys(self) -> list[str]:
        """The names of the series."""
        return list(self._names)

    def items(self) -> list[tuple[str, NDArray[Any]]]:
        """Each name with its series."""
        return list(zip(self._names, self, strict=True))

    @public
    def __getitem__(self, key: Any) -> NDArray[Any]:
        number = key if isinstance(key, int | np.integer) else self._find(key)
        if number is None:
            raise KeyError(f"the history has no series {key!r:.60}; it has {self._names}")
        return self._rows[number][: self._count]

    def __contains__(self, key: object) -> bool:
        return self._find(key) is not None

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (rows[: self._count] for rows in self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(list(self), dtype)

    def __repr__(self) -> str:
        parts = [
            f"{name}: {rows[0]:.4g} to {rows[-1]:.4g}" if rows.ndim == 1 and len(rows) else name
            for name, rows in self.items()
        ]
        series = f"; {', '.join(parts)}" if parts else ""
        return f"<history of {self._count} rows{series}>"

    def _find(self, key: object) -> int | None:
        for number, (name, example) in enumerate(zip(self._names, self._examples, strict=True)):
            if key is example or (isinstance(key, str) and key == name):
                return number
        return None

    def _extend(self, count: int) -> list[NDArray[Any]]:
        """Room for more rows of each series, which count once `_commit` is called."""
        end = self._count + count
        for number, rows in enumerate(self._rows):
            if end > len(rows):
                capacity = max(end, 2 * len(rows))
                self._rows[number] = np.empty((capacity, *rows.shape[1:]), rows.dtype)
                self._rows[number][: len(rows)] = rows
        return [rows[self._count : end] for rows in self._rows]

    def _commit(self, count: int) -> None:
        self._count += count


Callback = Callable[[History], object]


def asks_to_stop(answer: object) -> bool:
    """Only True does, since a callback may return whatever its last call gave."""
    return answer is True or answer is np.True_
