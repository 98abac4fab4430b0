"""The assertions and sample arrays of `cupy.testing`. Arrays may be on the host or the device."""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np
import numpy.testing

from gpu_notebook.standins.for_cupy.conversion import asnumpy
from gpu_notebook.support.tracebacks import public, user_error

__all__ = [
    "assert_allclose",
    "assert_array_almost_equal",
    "assert_array_almost_equal_nulp",
    "assert_array_equal",
    "assert_array_less",
    "assert_array_list_equal",
    "assert_array_max_ulp",
    "shaped_arange",
    "shaped_random",
    "shaped_reverse_arange",
]
# CuPy has these for its own test suite.
LACKING = """
AssertFunctionIsCalled NumpyAliasBasicTestBase NumpyAliasValuesTestBase assert_warns fix_random
generate_matrix generate_seed installed multi_gpu numpy_satisfies parameterize product product_dict
shaped_linspace shaped_sparse_random slow with_requires
"""
LACKING_PREFIXES = ("for_", "numpy_cupy_")


def _compare(assertion: Any, first: Any, second: Any, *args: Any, **kwargs: Any) -> None:
    try:
        assertion(asnumpy(first), asnumpy(second), *args, **kwargs)
    except AssertionError as error:
        user_error(error)
        raise


def assert_allclose(
    actual: Any,
    desired: Any,
    rtol: Any = 1e-7,
    atol: Any = 0,
    equal_nan: bool = True,
    err_msg: str = "",
    verbose: bool = True,
    *,
    strict: bool = False,
) -> None:
    """Raise AssertionError unless they are equal within a tolerance."""
    options = rtol, atol, equal_nan, err_msg, verbose
    _compare(np.testing.assert_allclose, actual, desired, *options, strict=strict)


def assert_array_almost_equal(
    actual: Any, desired: Any, decimal: int = 6, err_msg: str = "", verbose: bool = True
) -> None:
    """Raise AssertionError unless they are equal to some decimal places."""
    _compare(np.testing.assert_array_almost_equal, actual, desired, decimal, err_msg, verbose)


def assert_array_almost_equal_nulp(x: Any, y: Any, nulp: int = 1) -> None:
    """Raise AssertionError unless they are within `nulp` spacings of the larger."""
    _compare(np.testing.assert_array_almost_equal_nulp, x, y, nulp)


def assert_array_max_ulp(a: Any, b: Any, maxulp: int = 1, dtype: Any = None) -> None:
    """Raise AssertionError unless they are within `maxulp` units in the last place."""
    _compare(np.testing.assert_array_max_ulp, a, b, maxulp, dtype)


def assert_array_equal(
    actual: Any,
    desired: Any,
    err_msg: str = "",
    verbose: bool = True,
    *,
    strict: bool = False,
    strides_check: bool = False,
) -> None:
    """Raise AssertionError unless they are equal."""
    _compare(np.testing.assert_array_equal, actual, desired, err_msg, verbose, strict=strict)
    if strides_check and actual.strides != desired.strides:
        text = f"Strides are not equal: {err_msg}\n x: {actual.strides}\n y: {desired.strides}"
        raise user_error(AssertionError(text))


def assert_array_list_equal(
    xlist: Any, ylist: Any, err_msg: str = "", verbose: bool = True
) -> None:
    """Raise AssertionError unless they are two lists, or two tuples, of equal arrays."""
    if type(xlist) is not type(ylist) or type(xlist) not in (list, tuple):
        text = f"Two lists or two tuples are expected, not {type(xlist)} and {type(ylist)}"
        raise user_error(AssertionError(text))
    if len(xlist) != len(ylist):
        raise user_error(AssertionError("List size is different"))
    for x, y in zip(xlist, ylist, strict=True):
        assert_array_equal(x, y, err_msg, verbose)


def assert_array_less(
    x: Any, y: Any, err_msg: str = "", verbose: bool = True, *, strict: bool = False
) -> None:
    """Raise AssertionError unless each element of `x` is less than that of `y`."""
    _compare(np.testing.assert_array_less, x, y, err_msg, verbose, strict=strict)


def _sample(counts: Any, shape: Any, xp: Any, dtype: Any, order: str = "C") -> Any:
    kind = np.dtype(dtype).kind
    values = counts % 2 == 0 if kind == "b" else counts * (1 + 1j) if kind == "c" else counts
    return (xp or sys.modules["cupy"]).array(values.astype(dtype).reshape(shape), order=order)


def shaped_arange(shape: Any, xp: Any = None, dtype: Any = np.float32, order: str = "C") -> Any:
    """An array of 1, 2, 3 and so on. `xp` is `numpy` or, by default, `cupy`."""
    return _sample(np.arange(math.prod(shape)) + 1, shape, xp, dtype, order)


def shaped_reverse_arange(shape: Any, xp: Any = None, dtype: Any = np.float32) -> Any:
    """An array that counts down to 1."""
    return _sample(np.arange(math.prod(shape), 0, -1), shape, xp, dtype)


def shaped_random(
    shape: Any,
    xp: Any = None,
    dtype: Any = np.float32,
    scale: Any = 10,
    seed: Any = 0,
    order: str = "C",
) -> Any:
    """An array of uniform values below `scale`, which are the same for both modules."""
    generator, kind = np.random.RandomState(seed), np.dtype(dtype).kind
    values: Any
    if kind == "b":
        values = generator.randint(2, size=shape)
    else:
        values = generator.rand(*shape) * scale
        if kind == "c":
            values = values + 1j * generator.rand(*shape) * scale
    return (xp or sys.modules["cupy"]).asarray(values, dtype=dtype, order=order)


for _name in __all__:
    globals()[_name] = public(globals()[_name])
    globals()[_name].__module__ = "cupy.testing"
