"""Python's values as those of a JavaScript kernel."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.arrays import Array, HostArray
from gpu_notebook.backends.structured import is_bfloat16
from gpu_notebook.frontends.javascript.image import Image
from gpu_notebook.frontends.javascript.script import Value
from gpu_notebook.graph.primitives import FLOAT32, INT32, INT64
from gpu_notebook.tensors.arrays import TensorArray, source_of
from gpu_notebook.tensors.conversion import cast

MAX_ELEMENTS = 2**31 - 1
ELEMENTS = {dtype: dtype.name for dtype in (FLOAT32, INT32, INT64)}  # What a kernel can read.
LARGEST_EXACT = 2**53
_MAX_THREADS = MAX_ELEMENTS // 4  # A thread may return four numbers.
_MAX_DEPTH = 8  # Of nested lists that are searched for a ragged row.


def value(what: str, given: Any) -> Value:
    """`what` names it in errors."""
    given = unwrapped(given)
    if isinstance(given, np.generic | np.ndarray) and not given.ndim:
        if getattr(given, "_mask", False):
            raise TypeError(f"{what} is masked, so it has no value; pass `np.nan` for it")
        given = given.item()
    if isinstance(given, int | float):
        if isinstance(given, int) and abs(given) > LARGEST_EXACT:
            raise OverflowError(f"{what} is {given}, and JavaScript's integers end at 2**53")
        return given
    try:
        array = source_of(given) or _from_lists(what, given)
    except TypeError as error:
        raise TypeError(f"{what}: {error}") from None
    if array.dtype.kind not in "biuf" and not is_bfloat16(array.dtype):
        raise TypeError(f"{what} must hold real numbers, not {array.dtype}")
    if not array.shape:
        raise TypeError(
            f"{what} has no axes: pass its `.item()`, or `.reshape(1)` it and read its element 0"
        )
    if max(math.prod(array.shape), *array.shape) > MAX_ELEMENTS:
        raise ValueError(f"{what} has more than {MAX_ELEMENTS:,} elements")
    return array


def unwrapped(given: Any) -> Any:
    """An image's colours. Any other value stays as it is."""
    return given._colors if isinstance(given, Image) else given


def _from_lists(what: str, given: Any) -> Array:
    if not (isinstance(given, list | tuple | range) or hasattr(given, "__array__")):
        raise TypeError(f"a number, a list or an array is needed, not {type(given).__name__}")
    try:
        return HostArray(np.asarray(given))
    except ValueError:
        raise ValueError(f"{what} is ragged: {_raggedness(given)}") from None


def _raggedness(given: Any) -> str:
    def described(item: Any) -> str:
        return f"has length {len(list(item))}" if np.iterable(item) else "is a number"

    level = [("", given)]
    for _ in range(_MAX_DEPTH):
        level = [
            (f"{at}[{n}]", x) for at, row in level if np.iterable(row) for n, x in enumerate(row)
        ]
        for place, item in level:
            first = described(level[0][1])
            if described(item) != first:
                return f"its element {level[0][0]} {first}, but {place} {described(item)}"
    return "its rows must have equal lengths"


def constants(given: Mapping[str, Any] | None) -> dict[str, Value]:
    """Tensors stay as they are. Other arrays are copied."""
    if not isinstance(given, Mapping | None) or not all(isinstance(k, str) for k in given or ()):
        raise TypeError(f"constants must be a dict such as {{'size': 4}}, not {given!r:.80}")
    found = {}
    for name, item in (given or {}).items():
        what = f"the constant `{name}`"
        found[name] = made = value(what, item)
        if isinstance(made, Array) and not isinstance(made, TensorArray):
            found[name] = HostArray(elements(what, made).copy())
    return found


def plain(given: Value) -> Any:
    """What `value` would make it from again."""
    if isinstance(given, TensorArray):
        return given.tensor
    return given.to_host() if isinstance(given, Array) else given


def element_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The one of ELEMENTS that an array of `dtype` is read as."""
    if dtype.kind not in "biu":
        return FLOAT32
    return INT32 if np.can_cast(dtype, INT32) else INT64


def elements(what: str, array: Array, dtype: np.dtype[Any] | None = None) -> NDArray[Any]:
    """On the host, as a kernel reads them."""
    found, dtype = array.to_host(), element_dtype(array.dtype) if dtype is None else dtype
    if dtype == INT64 and found.size:
        for number in found.min().item(), found.max().item():
            if abs(number) > LARGEST_EXACT:
                raise OverflowError(
                    f"{what} holds {number}, and JavaScript's integers end at 2**53: "
                    "if it may be rounded, pass floats"
                )
    try:
        return cast(found, dtype)
    except OverflowError as error:
        raise OverflowError(f"{what}: {error}") from None


def output(given: Any) -> tuple[int, ...]:
    try:
        several = isinstance(given, Iterable) and not isinstance(given, Mapping | set)
        sizes = tuple(map(operator.index, given if several else [given]))
    except TypeError:
        raise TypeError(
            f"output must be whole numbers, such as [512, 256], not {given!r}"
        ) from None
    if not 1 <= len(sizes) <= 3 or min(sizes) < 0:
        raise ValueError(f"output must be one to three sizes, none negative, not {list(sizes)}")
    if max(math.prod(sizes), *sizes) > _MAX_THREADS:
        raise ValueError(f"output {list(sizes)} has more than {_MAX_THREADS:,} threads")
    return sizes
