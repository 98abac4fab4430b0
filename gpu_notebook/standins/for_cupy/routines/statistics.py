"""Averages, quantiles, correlations and histograms."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from gpu_notebook.standins.for_cupy.array import hold
from gpu_notebook.standins.for_cupy.reductions import into, nans
from gpu_notebook.standins.for_cupy.routines.declaring import (
    USER,
    Array,
    Checked,
    Like,
    Shaped,
    from_numpy,
    lacks_attributes,
    on_device,
    routine,
)
from gpu_notebook.standins.for_cupy.routines.methods import deprecated

from_numpy("""
digitize(x: Array, bins: Array, right=False)
""")


@routine
def median(
    a: Checked,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Any:
    if not a.size:
        return into(out, nans(a, axis, keepdims))
    return np.median(a, axis, out, overwrite_input, keepdims)


@routine
def average(
    a: Like,
    axis: Any = None,
    weights: Like = None,
    returned: Any = False,
    *,
    keepdims: Any = False,
) -> Any:
    if weights is None and not returned:
        return hold(a).mean(axis, keepdims=keepdims)
    if weights is not None and axis is not None and weights.shape != a.shape and weights.ndim != 1:
        raise TypeError("1D weights expected when shapes of a and weights differ.")
    return np.average(a, axis, weights, returned, keepdims=keepdims)


_METHODS = (
    *("linear", "lower", "higher", "midpoint", "nearest", "inverted_cdf"),
    *("hazen", "weibull", "median_unbiased", "normal_unbiased"),
)


@routine
def quantile(
    a: Array,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: Any = "linear",
    keepdims: bool = False,
    *,
    interpolation: Any = None,
) -> Any:
    method = _method(method, interpolation)
    return _quantile(np.quantile, a, q, axis, out, overwrite_input, method, keepdims)


@routine
def percentile(
    a: Array,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: Any = "linear",
    keepdims: bool = False,
    *,
    interpolation: Any = None,
) -> Any:
    method = _method(method, interpolation)
    return _quantile(np.percentile, a, q, axis, out, overwrite_input, method, keepdims)


def _method(method: Any, interpolation: Any) -> Any:
    if interpolation is not None:
        text = "the `interpolation=` argument was renamed to `method=`"
        warnings.warn(text, DeprecationWarning, USER + 1)
        if method != "linear":
            raise TypeError("You shall not pass both `method` and `interpolation`!")
        method = interpolation
    if method not in _METHODS:
        raise ValueError(f"{method!r} method is not supported. CuPy has {', '.join(_METHODS)}.")
    return method


def _quantile(
    function: Any, a: Any, q: Any, axis: Any, out: Any, overwrite: bool, method: Any, keepdims: bool
) -> Any:
    if np.ndim(q) > 1:
        raise ValueError(f"Expected q to have a dimension of 1.\nActual: {np.ndim(q)} != 1")
    if not (a.size if axis is None else np.prod(np.take(a.shape, axis, mode="wrap"))):
        raise ValueError("Expected input to not have a zero-length axis")
    # CuPy sorts NaN last and counts it as a value, where NumPy's whole result is NaN.
    has_nan = a.dtype.kind == "f" and a.size and np.isnan(a.min())
    if has_nan:
        is_nan = np.isnan(a)
        a = np.where(is_nan, np.inf, a)
    made = np.asarray(function(a, q, axis, out, overwrite, method, keepdims))
    if has_nan:
        # The flags sort as the NaNs do, which tells those from true infinities.
        share = function(is_nan.astype(np.float64), q, axis, None, False, method, keepdims)
        made[share > 0] = np.nan
    return made


@routine
def cov(
    a: Shaped,
    y: Shaped = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: Any = None,
    fweights: Checked = None,
    aweights: Checked = None,
    *,
    dtype: Any = None,
) -> Any:
    if fweights is not None and fweights.dtype.kind not in "iu":
        raise TypeError("fweights must be integer")
    return np.cov(a, y, rowvar, bias, ddof, fweights, aweights, dtype=dtype)


@routine
def corrcoef(
    a: Shaped,
    y: Shaped = None,
    rowvar: bool = True,
    bias: Any = None,
    ddof: Any = None,
    *,
    dtype: Any = None,
) -> Any:
    if bias is not None or ddof is not None:
        deprecated("bias and ddof have no effect and are deprecated")
    return np.corrcoef(a, y, rowvar, dtype=dtype)


@routine
def bincount(x: Array, weights: Array = None, minlength: Any = None) -> Any:
    whole = x.astype(np.intp, copy=False) if x.dtype.kind == "u" else x
    return np.bincount(whole, weights, int(minlength or 0))


@routine
def histogram(
    x: Any, bins: Any = 10, range: Any = None, density: Any = False, weights: Any = None
) -> Any:
    if not hasattr(x, "dtype"):
        raise lacks_attributes(x, "`x` of cupy.histogram")
    if x.dtype.kind == "c":
        raise NotImplementedError("complex number is not supported")
    if not on_device(x):
        raise ValueError("x must be a cupy.ndarray")
    if isinstance(bins, str):
        raise NotImplementedError("only integer and array bins are implemented")
    if weights is not None:
        if not on_device(weights):
            raise ValueError("weights must be a cupy.ndarray")
        sums = {"f": np.float64, "c": np.complex128}.get(weights.dtype.kind, np.int64)
        weights = weights.astype(sums, copy=False)
    return np.histogram(x, bins, range, density, weights)


@routine
def histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, weights: Like = None, density: Any = False
) -> Any:
    if not (on_device(sample) or all(map(on_device, sample))):
        raise TypeError("The samples must be on the device. Move them with `cupy.asarray`.")
    if np.iterable(bins) and any(np.ndim(each) == 1 and not on_device(each) for each in bins):
        raise ValueError("array-like bins not supported")
    counts, edges = np.histogramdd(sample, bins, range, density, weights)
    return counts, list(edges)


@routine
def histogram2d(
    x: Checked,
    y: Checked,
    bins: Any = 10,
    range: Any = None,
    weights: Like = None,
    density: Any = None,
) -> Any:
    if np.iterable(bins) and len(list(bins)) > 2:
        if not on_device(bins):
            raise ValueError("array-like bins not supported in CuPy")
        bins = [bins, bins]
    counts, edges = histogramdd([x, y], bins, range, weights, density)
    return counts, *edges
