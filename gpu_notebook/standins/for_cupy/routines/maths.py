"""Sums, differences, products and other routines of arithmetic."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np

from gpu_notebook.standins.for_cupy.routines.declaring import (
    PUBLIC,
    Array,
    Like,
    Operand,
    Ordered,
    direct,
    from_numpy,
    lifted,
    routine,
)

from_numpy("""
nansum(a: Checked, axis=None, dtype=None, out=None, keepdims=False)
nanprod(a: Checked, axis=None, dtype=None, out=None, keepdims=False)
nancumsum(a: Array, axis=None, dtype=None, out=None)
nancumprod(a: Array, axis=None, dtype=None, out=None)
cumulative_sum(x: Checked, /, *, axis=None, dtype=None, out=None, include_initial=False)
cumulative_prod(x: Checked, /, *, axis=None, dtype=None, out=None, include_initial=False)
ediff1d(arr: Checked, to_end: Checked = None, to_begin: Checked = None)
trapezoid(y: Checked, x: Checked = None, dx: Operand = 1.0, axis=-1)
unwrap(p: Like, discont=None, axis=-1, *, period=2 * np.pi)
angle(z: Operand, deg=False)
real_if_close(a: Array, tol=100)
isneginf(x: Operand, out=None)
isposinf(x: Operand, out=None)
correlate(a: Array, v: Array, mode='valid')
vdot(a: Array, b: Array)
inner(a: Array, b: Array)
outer(a: Array, b: Array, out=None)
tensordot(a: Array, b: Array, axes=2)
cross(a: Like, b: Like, axisa=-1, axisb=-1, axisc=-1, axis=None) -> Ordered
""")
PUBLIC["trapz"] = PUBLIC["trapezoid"]


@routine
def diff(a: Like, n: int = 1, axis: int = -1, prepend: Like = None, append: Like = None) -> Any:
    ends: dict[str, Any] = {"prepend": prepend, "append": append}
    return np.diff(a, n, axis, **{name: end for name, end in ends.items() if end is not None})


@routine
def gradient(f: Like, *varargs: Any, axis: Any = None, edge_order: Any = 1) -> Ordered:
    made = np.gradient(f, *varargs, axis=axis, edge_order=edge_order)
    return list(made) if isinstance(made, tuple) else made


@routine
def convolve(a: Array, v: Array, mode: Any = "full") -> Any:
    return np.convolve(a.ravel(), v, mode)


@routine
def interp(
    x: Array, xp: Array, fp: Array, left: Any = None, right: Any = None, period: Any = None
) -> Any:
    if not x.flags.c_contiguous:
        raise NotImplementedError("Non-C-contiguous x is currently not supported")
    np.common_type(x, xp)  # Which refuses booleans.
    left, right = (end if end is None else np.array(end, fp.dtype).item() for end in (left, right))
    return np.interp(x, xp, fp, left, right, period)


@routine
def nan_to_num(
    x: Operand, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Ordered:
    made = np.array(x, copy=copy or None)
    np.nan_to_num(made, False, nan, posinf, neginf)
    return made


def _kron(a: Operand, b: Operand) -> Any:
    return np.kron(a, b) if np.ndim(a) and np.ndim(b) else np.multiply(a, b)


_kron_of_arrays = lifted(_kron)


@direct
def kron(a: Any, b: Any) -> Any:
    if isinstance(a, numbers.Number) and isinstance(b, numbers.Number):
        return a * b  # type: ignore[operator]
    return _kron_of_arrays(a, b)


# Above this many elements in the operands, a path through BLAS repays the search for it.
_PLANNED_SIZE = 10_000


@routine
def einsum(*operands: Any, dtype: Any = None, optimize: Any = False) -> Any:
    if operands and not isinstance(operands[0], str):  # Each is followed by its subscripts.
        is_label = [at % 2 or at == len(operands) - 1 for at in range(len(operands))]
        operands = tuple(
            each.tolist() if label and isinstance(each, np.ndarray) else each
            for each, label in zip(operands, is_label, strict=True)
        )
    arrays = [each for each in operands if isinstance(each, np.ndarray)]
    if not optimize and len(arrays) > 1 and sum(each.size for each in arrays) > _PLANNED_SIZE:
        optimize = True  # CuPy always contracts with matrix products.
    if optimize:  # A partial product must not overflow a narrower operand's dtype.
        dtype = np.result_type(*arrays) if dtype is None else dtype
        operands = tuple(
            each.astype(dtype, copy=False) if isinstance(each, np.ndarray) else each
            for each in operands
        )
    return np.einsum(*operands, dtype=dtype, casting="unsafe", optimize=optimize)


@routine
def packbits(a: Array, axis: Any = None, bitorder: Any = "big") -> Any:
    _check_packing(axis, bitorder)
    return np.packbits(a, bitorder=bitorder)


@routine
def unpackbits(a: Array, axis: Any = None, bitorder: Any = "big") -> Any:
    _check_packing(axis, bitorder)
    return np.unpackbits(a, bitorder=bitorder)


def _check_packing(axis: Any, bitorder: Any) -> None:
    if axis is not None:
        raise NotImplementedError("axis option is not supported yet")
    if bitorder not in ("big", "little"):
        raise ValueError("bitorder must be either 'big' or 'little'")
