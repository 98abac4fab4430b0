"""The small functions of `cupyx`, and `cupyx.linalg`."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpu_notebook.standins.for_cupy.errors import guarded
from gpu_notebook.standins.for_cupy.linalg import on_device, square
from gpu_notebook.standins.for_cupy.singular import or_nan
from gpu_notebook.standins.for_cupy.ufunc import ufunc
from gpu_notebook.standins.for_cupy.ufuncs import BY_NAME
from gpu_notebook.standins.for_cupy.wrapping import lift


def _rsqrt(x: Any) -> Any:
    """The reciprocal of the square root."""
    return 1 / np.sqrt(x)


rsqrt = ufunc("rsqrt", ["e->e", "f->f", "d->d", "F->F", "D->D"], _rsqrt, module="cupyx")


@guarded
def scatter_add(a: Any, slices: Any, value: Any) -> None:
    """`a[slices] += value`, once for each time that an index appears."""
    BY_NAME["add"].at(a, slices, value)


@guarded
def scatter_max(a: Any, slices: Any, value: Any) -> None:
    """Raise `a[slices]` to the largest `value` that is meant for each place."""
    BY_NAME["maximum"].at(a, slices, value)


@guarded
def scatter_min(a: Any, slices: Any, value: Any) -> None:
    """Lower `a[slices]` to the smallest `value` that is meant for each place."""
    BY_NAME["minimum"].at(a, slices, value)


@on_device("a", "cupyx.linalg")
def invh(a: Any) -> Any:
    """The inverse of a positive definite matrix."""
    if a.ndim != 2:
        raise np.linalg.LinAlgError(
            f"{a.ndim}-dimensional array given. Array must be two-dimensional"
        )
    inverse = np.linalg.inv(or_nan("invh", np.linalg.cholesky, square(a)))
    return inverse.conj().T @ inverse


@lift(arrays="b", module="cupyx.linalg")
def cho_solve(
    c_and_lower: Any, b: Any, overwrite_b: bool = False, check_finite: bool = True
) -> Any:
    """The `x` of `a @ x == b`, from a Cholesky factor of each `a` and whether it is the lower."""
    factor, is_lower = c_and_lower
    lower = np.tril(square(factor)) if is_lower else np.triu(square(factor)).conj().mT
    if check_finite and not (np.isfinite(lower).all() and np.isfinite(b).all()):
        raise ValueError("Input array contains NaN or infinity.")
    columns = b[..., None] if b.ndim < lower.ndim else b
    return np.linalg.solve(lower.conj().mT, np.linalg.solve(lower, columns)).reshape(b.shape)


for _function in scatter_add, scatter_max, scatter_min:
    _function.__module__ = "cupyx"
