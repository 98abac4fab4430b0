"""The primitives in NumPy, which is how `cpu` runs all but those of windows outside a tape."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.codegen.windows import Composite
from gpu_notebook.cpu_kernels import composites
from gpu_notebook.errors import TapeError
from gpu_notebook.graph import elementwise
from gpu_notebook.graph.composites import windows
from gpu_notebook.graph.layout import Shape, window
from gpu_notebook.graph.primitives import INT32, INT64, index_error

Array = NDArray[Any]

_LONGEST_PRODUCT = 4096  # BLAS may add a longer one up in order, which loses digits.

_pow = elementwise.TABLE["pow"].evaluate


@np.errstate(all="ignore")
def evaluate(op: str, operands: Sequence[Any], attributes: tuple[Any, ...], out: Array) -> None:
    if row := elementwise.TABLE.get(op):
        if isinstance(row.evaluate, np.ufunc):
            row.evaluate(*operands, out=out)
        else:
            out[...] = row.evaluate(*operands)
    elif op in _IN_PLACE:
        _IN_PLACE[op](out, *operands, *attributes)
    elif op in windows.OPERANDS:
        _slide(op, operands, attributes, out)
    else:
        out[...] = _RULES[op](*operands, *attributes)


def _slide(op: str, operands: Sequence[Array], attributes: tuple[Any, ...], out: Array) -> None:
    geometry = windows.geometry(attributes)
    if geometry.batch:
        composites.run(Composite(op, geometry), [*map(np.ascontiguousarray, operands), out])
    else:
        out[...] = 0


def _astype(x: Array, dtype: str) -> Any:
    if x.dtype.kind != "f" or np.dtype(dtype).kind in "bf":
        return x.astype(dtype)
    whole = INT64 if dtype == "int64" else INT32
    limits = np.iinfo(whole)
    inside = np.where(abs(x) < -float(limits.min), x, 0).astype(whole)
    return np.select(
        [x >= -float(limits.min), x <= float(limits.min)], [limits.max, limits.min], inside
    ).astype(dtype)


def _scramble(z: Array) -> Any:
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9
    z = (z ^ z >> 27) * 0x94D049BB133111EB
    return z ^ z >> 31


def _random(out: Array, key: Array, index: Array, dtype: str) -> None:
    seed, bits = _scramble(key.astype(np.uint64)), 24 if dtype == "float32" else 53
    flags, modes = (
        ["external_loop", "buffered", "zerosize_ok"],
        [["readonly"], ["readonly"], ["writeonly"]],
    )
    # In pieces, which keeps the temporaries small.
    with np.nditer([seed, index, out], flags, modes) as pieces:  # type: ignore[arg-type]
        for seeds, indices, piece in pieces:
            z = _scramble(seeds + indices.astype(np.uint64) * 0x9E3779B97F4A7C15)
            piece[...] = (z >> 64 - bits).astype(dtype) * 2.0**-bits


def _index(x: Array, length: int, wraps: bool, name: str) -> Any:
    is_bad = (x < -length * wraps) | (x >= length)
    if is_bad.any():
        raise index_error(name, int(x[is_bad].flat[0]), length)
    return np.where(x < 0, x + length, x)


def _require(x: Array, message: str) -> Array:
    if x:
        raise TapeError(message)
    return x


def _reshape(out: Array, x: Array, shape: Shape) -> None:
    out.reshape(x.shape)[...] = x


def _place(out: Array, *arguments: Any) -> None:
    background, *pieces, _, places = arguments
    out[...] = background
    for piece, (starts, steps) in zip(pieces, places, strict=True):
        out[window(starts, steps, piece.shape)] = piece


def _sum(x: Array, axes: Shape, keepdims: Any) -> Any:
    """NumPy sums pairwise only along the last axis."""
    return np.add.reduce(x, axes, np.float64 if x.dtype.kind == "f" else x.dtype, keepdims=keepdims)


def _take(x: Array, index: Array, axis: int) -> Any:
    index = _index(index, x.shape[axis], True, "indexing")
    # `take` is quicker, but would first copy all of a view.
    return np.take(x, index, axis) if x.flags.c_contiguous else x[(*[slice(None)] * axis, index)]


def _scatter(out: Array, x: Array, index: Array, axis: int, length: int) -> None:
    out[...] = 0
    key: Any = (*[slice(None)] * axis, _index(index, length, True, "indexing"))
    np.add.at(out, key, x)


def _for_blas(x: Array) -> Array:
    """It needs contiguous rows or columns. For other views, NumPy may use a slow loop."""
    (rows, columns), (down, right), size = x.shape[-2:], x.strides[-2:], x.itemsize
    fits = (right == size and down >= columns * size) or (down == size and right >= rows * size)
    return x if fits else np.ascontiguousarray(x)


def _matmul(out: Array, a: Array, b: Array, flips_a: bool, flips_b: bool) -> None:
    a, b = _for_blas(a.mT if flips_a else a), _for_blas(b.mT if flips_b else b)
    if b.ndim == 2 and not flips_a and a.size and out.size:  # One product instead of many.
        a, out = a.reshape(-1, a.shape[-1]), out.reshape(-1, out.shape[-1])
    if a.shape[-1] <= _LONGEST_PRODUCT or a.dtype.kind != "f":
        np.matmul(a, b, out=out)
        return
    total = np.zeros(out.shape)
    for start in range(0, a.shape[-1], _LONGEST_PRODUCT):
        total += (
            a[..., start : start + _LONGEST_PRODUCT] @ b[..., start : start + _LONGEST_PRODUCT, :]
        )
    out[...] = total


_IN_PLACE: dict[str, Callable[..., None]] = {
    "reshape": _reshape,
    "place": _place,
    "scatter": _scatter,
    "matmul": _matmul,
    "random": _random,
}
_RULES: dict[str, Callable[..., Any]] = {
    "where": np.where,
    "astype": _astype,
    "arange": np.arange,
    "index": _index,
    "require": _require,
    "broadcast": lambda x, shape: x,
    "sum": _sum,
    "max": lambda x, axes, keepdims: np.maximum.reduce(x, axes, keepdims=keepdims),
    "min": lambda x, axes, keepdims: np.minimum.reduce(x, axes, keepdims=keepdims),
    "take": _take,
}
