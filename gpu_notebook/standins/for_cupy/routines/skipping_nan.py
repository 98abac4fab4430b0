"""Reductions that skip NaN. CuPy differs from NumPy at a slice that has nothing else."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from gpu_notebook.standins.for_cupy.reductions import into, summed
from gpu_notebook.standins.for_cupy.routines.declaring import USER, Array, Checked, routine


def _filled(a: Any, axis: Any, dtype: Any) -> tuple[Any, Any, Any]:
    """A copy to sum, with zero for NaN; where those are; and how many others each slice has."""
    missing = np.isnan(a)
    values = a.astype(np.promote_types(_result_type(a, dtype), np.float32))
    np.copyto(values, 0, where=missing)
    return values, missing, np.sum(~missing, axis, keepdims=True)


def _result_type(a: Any, dtype: Any) -> Any:
    return (a.dtype if a.dtype.kind in "fc" else np.dtype(float)) if dtype is None else dtype


def _shaped(kept: Any, axis: Any, dtype: Any, out: Any, keepdims: bool) -> Any:
    return into(out, (kept if keepdims else np.squeeze(kept, axis)).astype(dtype, copy=False))


@routine
def nanmean(
    a: Array, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False
) -> Any:
    values, _, counts = _filled(a, axis, dtype)
    means = summed(values, axis) / counts
    return _shaped(means, axis, _result_type(a, dtype), out, keepdims)


def _variance(a: Any, axis: Any, dtype: Any, ddof: Any) -> Any:
    values, missing, counts = _filled(a, axis, dtype if a.dtype.kind != "c" else None)
    values -= (summed(values, axis) / counts).astype(values.dtype)
    np.copyto(values, 0, where=missing)
    squares = np.abs(values) ** 2 if values.dtype.kind == "c" else np.square(values, out=values)
    return summed(squares, axis) / np.maximum(counts - ddof, 0)


def _spread_type(a: Any, dtype: Any) -> Any:
    return np.empty(0, _result_type(a, dtype)).real.dtype


@routine
def nanvar(
    a: Array,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: bool = False,
) -> Any:
    variances = _variance(a, axis, dtype, ddof)
    return _shaped(variances, axis, _spread_type(a, dtype), out, keepdims)


@routine
def nanstd(
    a: Array,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: bool = False,
) -> Any:
    variances = _variance(a, axis, dtype, ddof)
    return _shaped(np.sqrt(variances), axis, _spread_type(a, dtype), out, keepdims)


@routine
def nanmedian(
    a: Array,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Any:
    vacant = np.isnan(a).all(axis, keepdims=True)
    if not vacant.any():
        return into(out, np.nanmedian(a, axis, None, overwrite_input, keepdims))
    medians = np.nanmedian(np.where(vacant, 0, a), axis, keepdims=True) if a.size else np.nan
    return _shaped(np.where(vacant, np.nan, medians), axis, _result_type(a, None), out, keepdims)


@routine
def nanmin(a: Checked, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    return _warned(np.fmin.reduce(a, axis, out=out, keepdims=keepdims))


@routine
def nanmax(a: Checked, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    return _warned(np.fmax.reduce(a, axis, out=out, keepdims=keepdims))


def _warned(extremes: Any) -> Any:
    if np.isnan(extremes).any():
        warnings.warn("All-NaN slice encountered", RuntimeWarning, USER + 1)
    return extremes


@routine
def nanargmax(
    a: Array, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False
) -> Any:
    return _place_of(np.argmax, -np.inf, a, axis, dtype, out, keepdims)


@routine
def nanargmin(
    a: Array, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False
) -> Any:
    return _place_of(np.argmin, np.inf, a, axis, dtype, out, keepdims)


def _place_of(
    find: Any, worst: float, a: Any, axis: Any, dtype: Any, out: Any, keepdims: bool
) -> Any:
    """Where all are NaN, CuPy gives -1 and NumPy raises."""
    missing = np.isnan(a)
    if missing.any():
        places = find(np.where(missing, worst, a), axis, keepdims=keepdims)
        places = np.where(missing.all(axis, keepdims=keepdims), -1, places)
    else:
        places = find(a, axis, keepdims=keepdims)
    return into(out, np.asarray(places, dtype))
