"""The functions of `pycuda.gpuarray` and `pycuda.cumath`."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.standins.for_pycuda.allocations import mem_alloc
from gpu_notebook.standins.for_pycuda.arithmetic import apply, assigning, with_no_axes
from gpu_notebook.standins.for_pycuda.array import GPUARRAY, GPUArray, flat, like
from gpu_notebook.standins.for_pycuda.errors import published
from gpu_notebook.support.tracebacks import warn_user

OF_GPUARRAY: dict[str, Any] = {"empty": GPUArray, "any": GPUArray.any, "all": GPUArray.all}  # type: ignore[attr-defined]
OF_CUMATH: dict[str, Any] = {}


def _list(name: str, function: Any, names: dict[str, Any] = OF_GPUARRAY) -> Any:
    function.__name__ = function.__qualname__ = name
    names[name] = published(GPUARRAY if names is OF_GPUARRAY else "pycuda.cumath")(function)
    return function


def _listed(function: Any) -> Any:
    return _list(function.__name__.lstrip("_"), function)


@_listed
def empty_like(other_ary: GPUArray, dtype: Any = None, order: str = "K") -> GPUArray:
    if not isinstance(other_ary, GPUArray):
        raise TypeError(f"a GPUArray is needed, not a {type(other_ary).__name__}")
    if order == "K":
        return like(other_ary, dtype)
    order = ("F" if other_ary.flags.fnc else "C") if order == "A" else order
    dtype = other_ary.dtype if dtype is None else dtype
    return GPUArray(other_ary.shape, dtype, other_ary.allocator, order=order)


def _list_filled(name: str, make: Callable[..., NDArray[Any]]) -> None:
    def filled(array: GPUArray) -> GPUArray:
        array._memory_view[...] = make((), array.dtype)
        return array

    def new(shape: Any, dtype: Any = float, allocator: Any = mem_alloc, order: str = "C") -> Any:
        return filled(GPUArray(shape, dtype, allocator, order=order))

    def new_like(other_ary: GPUArray, dtype: Any = None, order: str = "K") -> GPUArray:
        return filled(empty_like(other_ary, dtype, order))

    _list(name, new)
    _list(f"{name}_like", new_like)


_list_filled("zeros", np.zeros)
_list_filled("ones", np.ones)


@_listed
def arange(*args: Any, dtype: Any = None, **named: Any) -> GPUArray:
    if args and isinstance(args[-1], np.dtype):
        args, dtype = args[:-1], args[-1]
    names = ("stop",) if len(args) == 1 and "stop" not in named else ("start", "stop", "step")
    given = {"start": 0, "step": 1, **dict(zip(names, args, strict=False)), **named}
    if len(args) > len(names) or given.keys() != {"start", "stop", "step"}:
        raise ValueError("arange takes a stop, and perhaps a start, a step and a dtype")
    bounds = np.array([given["start"], given["stop"], given["step"]], dtype)
    if dtype is None and bounds.dtype != np.float32:
        warn_user(f"arange guessed the dtype {bounds.dtype}: give one", UserWarning)
    start, stop, step = bounds
    result = GPUArray(max(math.ceil((stop - start) / step), 0), bounds.dtype)
    flat(result)[:] = start + step * np.arange(result.size, dtype=bounds.dtype)
    return result


def _joined(join: Any, arrays: Sequence[GPUArray], axis: int, allocator: Any) -> GPUArray:
    if len({array.dtype for array in arrays}) > 1:
        raise TypeError("src and dst must have same dtype: the arrays' dtypes differ")
    try:
        joined = join([array._memory_view for array in arrays], axis)
    except ValueError as error:
        raise ValueError(str(error)) from None
    order = "F" if join is np.stack and axis else "C"
    result = GPUArray(joined.shape, joined.dtype, allocator or arrays[0].allocator, order=order)
    result._memory_view[...] = joined
    return result


@_listed
def concatenate(arrays: Sequence[GPUArray], axis: int = 0, allocator: Any = None) -> GPUArray:
    return _joined(np.concatenate, arrays, axis, allocator)


@_listed
def stack(arrays: Sequence[GPUArray], axis: int = 0, allocator: Any = None) -> GPUArray:
    return _joined(np.stack, arrays, axis, allocator)


OF_GPUARRAY |= {"transpose": GPUArray.transpose, "reshape": GPUArray.reshape}


def _list_choice(name: str, test: Callable[[NDArray[Any]], Any]) -> None:
    def choose(
        criterion: GPUArray, then_: GPUArray, else_: GPUArray, out: Any = None, stream: Any = None
    ) -> GPUArray:
        if not all(isinstance(x, GPUArray) for x in (criterion, then_, else_)):
            raise TypeError(f"{name} takes three GPUArrays")
        if not criterion.shape == then_.shape == else_.shape or then_.dtype != else_.dtype:
            raise ValueError("shapes or dtypes do not match")
        operation = assigning(lambda c, a, b: np.where(test(c), a, b))
        return apply(operation, criterion, then_, else_, out=out, dtype=then_.dtype)

    _list(name, choose)


_list_choice("if_positive", lambda values: values > 0)
_list_choice("where", lambda values: values != 0)


def _picked(subset: GPUArray, array: GPUArray) -> NDArray[Any]:
    indices, elements = flat(subset), flat(array)
    if indices.size and not 0 <= indices.min() <= indices.max() < elements.size:
        raise IndexError(f"the subset has an index outside an array of {elements.size} elements")
    picked: NDArray[Any] = elements[indices]
    return picked


def _list_extremes(name: str, function: np.ufunc) -> None:
    """As in C, a NaN loses."""

    def pairwise(a: Any, b: Any, out: Any = None, stream: Any = None) -> GPUArray:
        dtype = (a if isinstance(a, GPUArray) else b).dtype
        return apply(function, a, b, out=out, dtype=dtype)

    def whole(a: GPUArray, stream: Any = None) -> GPUArray:
        return with_no_axes(function.reduce(flat(a)), a.allocator)

    def part(subset: GPUArray, a: GPUArray, stream: Any = None) -> GPUArray:
        return with_no_axes(function.reduce(_picked(subset, a)), a.allocator)

    _list(f"{name}imum", pairwise)
    _list(name, whole)
    _list(f"subset_{name}", part)


_list_extremes("min", np.fmin)
_list_extremes("max", np.fmax)


def _total(terms: NDArray[Any], dtype: Any, allocator: Any) -> GPUArray:
    return with_no_axes(terms.sum(dtype=terms.dtype if dtype is None else dtype), allocator)


@_listed
def _sum(a: GPUArray, dtype: Any = None, stream: Any = None, allocator: Any = None) -> GPUArray:
    return _total(flat(a), dtype, allocator or a.allocator)


@_listed
def subset_sum(
    subset: Any, a: Any, dtype: Any = None, stream: Any = None, allocator: Any = None
) -> Any:
    return _total(_picked(subset, a), dtype, allocator or a.allocator)


@_listed
def dot(a: Any, b: Any, dtype: Any = None, stream: Any = None, allocator: Any = None) -> GPUArray:
    """The sum of the elements' products, whatever the shapes: it is no product of matrices."""
    first, second = flat(a), flat(b)
    if second.size < first.size:
        raise ValueError(f"dot would read {first.size} elements of an array of {second.size}")
    return _total(first * second[: first.size], dtype, allocator or a.allocator)


@_listed
def subset_dot(
    subset: Any, a: Any, b: Any, dtype: Any = None, stream: Any = None, allocator: Any = None
) -> GPUArray:
    return _total(_picked(subset, a) * _picked(subset, b), dtype, allocator or a.allocator)


def _list_logical(function: np.ufunc) -> None:
    def logical(*operands: Any, out: Any = None, allocator: Any = None) -> GPUArray:
        if out is None and all(map(np.isscalar, operands)):
            out = GPUArray((), bool)
        return apply(function, *operands, out=out, dtype=bool)

    _list(function.__name__, logical)


def _list_math(name: str, function: np.ufunc) -> None:
    def unary(
        array: GPUArray, unused: Any = None, /, out: Any = None, stream: Any = None
    ) -> GPUArray:
        if unused is not None:  # PyCUDA takes a stream or an array there, and drops it.
            warn_user("please use 'out' or 'stream' keyword arguments", DeprecationWarning)
        if flat(array).dtype.kind in "fc":
            return apply(function, array, out=out)
        return apply(assigning(lambda x: function(x.astype(float))), array, out=out)

    _list(name, unary, OF_CUMATH)


def _list_float32(name: str, function: Any) -> None:
    """PyCUDA has these for `float` alone, and does not check."""

    def compute(*arrays: GPUArray, stream: Any = None) -> Any:
        for array in arrays:
            if flat(array).dtype != np.float32:
                raise TypeError(f"{name} reads float32, and would make garbage of {array.dtype}")
        if len(arrays) == 2:
            return apply(assigning(function), *arrays)
        return tuple(apply(assigning(lambda x, at=at: function(x)[at]), *arrays) for at in (0, 1))

    _list(name, compute, OF_CUMATH)


for _function in np.logical_and, np.logical_or, np.logical_not:
    _list_logical(_function)
for _name in ("fabs", "ceil", "floor", "exp", "log", "log10", "sqrt"):
    _list_math(_name, getattr(np, _name))
for _name in ("sin", "cos", "tan"):
    _list_math(_name, getattr(np, _name))
    _list_math(f"{_name}h", getattr(np, f"{_name}h"))
    _list_math(f"a{_name}", getattr(np, f"arc{_name}"))
for _name in ("fmod", "frexp", "modf"):
    _list_float32(_name, getattr(np, _name))
_list_float32("ldexp", lambda x, exponent: np.ldexp(x, exponent.astype(np.int32)))
