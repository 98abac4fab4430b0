"""What `ndarray.flat` and `ndarray.flags` give."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpu_notebook.standins.for_cupy.array import extends, ndarray, wrap
from gpu_notebook.standins.for_cupy.conversion import asarray
from gpu_notebook.standins.runtime import memory
from gpu_notebook.support.tracebacks import public


class flatiter:
    """An array's elements in C order. It takes an integer or a slice, and no index array."""

    __module__ = "cupy"

    def __init__(self, a: ndarray) -> None:
        self._base, self._index = a, 0

    @property
    def base(self) -> ndarray:
        return self._base

    @public
    def __getitem__(self, key: Any) -> ndarray:
        return wrap(memory.run(self._base._array.flat.__getitem__, _checked(key)))

    @public
    def __setitem__(self, key: Any, value: Any) -> None:
        self._base._array.flat[_checked(key)] = asarray(value, self._base.dtype)._array

    def __iter__(self) -> flatiter:
        return self

    def __next__(self) -> ndarray:
        if self._index == len(self):
            raise StopIteration
        self._index += 1
        return self[self._index - 1]

    def __len__(self) -> int:
        return self._base._array.size

    def copy(self) -> ndarray:
        return self[:]


def _checked(key: Any) -> Any:
    if key is ...:
        return slice(None)
    if isinstance(key, slice):
        return key
    if isinstance(key, bool) or not np.isscalar(key):
        raise IndexError("unsupported iterator index")
    return int(key)  # type: ignore[arg-type]


@dataclass(frozen=True, repr=False)
class Flags:
    """The few of NumPy's flags that CuPy has."""

    _KEYS = ("C_CONTIGUOUS", "F_CONTIGUOUS", "OWNDATA")

    c_contiguous: bool
    f_contiguous: bool
    owndata: bool

    @property
    def fnc(self) -> bool:
        return self.f_contiguous and not self.c_contiguous

    @property
    def forc(self) -> bool:
        return self.f_contiguous or self.c_contiguous

    def __getitem__(self, name: str) -> bool:
        if name not in self._KEYS:
            raise KeyError(f"{name} is not defined for cupy.ndarray.flags")
        return bool(getattr(self, name.lower()))

    def __repr__(self) -> str:
        return "\n".join(f"  {name} : {self[name]}" for name in self._KEYS)


@extends(ndarray)
class _Attributes:
    @property
    def flat(self: Any) -> flatiter:
        return flatiter(self)

    @property
    def flags(self: Any) -> Flags:
        flags = self._array.flags
        return Flags(flags.c_contiguous, flags.f_contiguous, self.base is None)

    # CuPy's own names, which other libraries read.
    _c_contiguous = property(lambda self: self._array.flags.c_contiguous)
    _f_contiguous = property(lambda self: self._array.flags.f_contiguous)
