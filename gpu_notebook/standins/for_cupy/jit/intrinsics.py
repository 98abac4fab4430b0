"""The functions and variables of `cupyx.jit`, and the few of Python's that compiled code has.

Each function takes the scope that calls it, and then values.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from gpu_notebook.standins.for_cupy.jit import ufuncs
from gpu_notebook.standins.for_cupy.jit.scopes import Scope
from gpu_notebook.standins.for_cupy.jit.values import (
    INT32,
    INT64,
    UINT32,
    Array,
    Constant,
    Data,
    Pointer,
    Value,
    as_data,
    cast,
    described,
    member,
    packed,
    scalar_type,
)
from gpu_notebook.standins.for_cupy.ufuncs import BY_NAME

_ALL_LANES = 0xFFFFFFFF
_ATOMICS = {
    "add": "int32 uint32 uint64 float16 float32 float64",
    "sub": "int32 uint32",
    "exch": "int32 uint32 uint64 float32",
    "inc": "uint32",
    "dec": "uint32",
    "cas": "int32 uint32 uint64 uint16",
    **dict.fromkeys(["min", "max", "and", "or", "xor"], "int32 uint32 uint64"),
}
_SHUFFLED = "int32 uint32 int64 uint64 float16 float32 float64"


@dataclass(frozen=True)
class Intrinsic:
    translate: Callable[..., Value]

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise RuntimeError("Cannot call this function from Python layer.")


@dataclass(frozen=True)
class Dim3:
    x: Data
    y: Data
    z: Data


@dataclass(frozen=True)
class Range:
    start: Data
    stop: Data
    step: Data


def element(scope: Scope, whole: Value, index: Value) -> Value:
    """`whole[index]`"""
    if isinstance(whole, Constant) or isinstance(whole.type, tuple):
        if not isinstance(index, Constant):
            raise TypeError("a tuple or a constant is not subscriptable with non-constants.")
        if isinstance(whole, Constant):
            return Constant(whole.value[index.value])
        return member(whole, index.value)
    if not isinstance(array := whole.type, Array | Pointer):
        raise TypeError(f"{described(array)} is not subscriptable.")
    index, ndim = as_data(index, scope.mode), array.ndim if isinstance(array, Array) else 1
    indices = [index]
    if isinstance(index.type, tuple):
        indices = [member(index, at) for at in range(len(index.type))]
    if len(indices) > ndim:
        kind = IndexError if isinstance(index.type, tuple) else TypeError
        raise kind(f"The number of indices is beyond array dim: {ndim}")
    if not all(isinstance(x.type, np.dtype) and x.type.kind in "iu" for x in indices):
        raise TypeError("Array indices must be integers.")
    codes = [f"(ptrdiff_t){x.code}" for x in indices]
    if isinstance(array, Array) and (ndim > 1 or not array.is_dense):  # Or its pointer is checked.
        codes = [scope.in_axis(whole, axis, code) for axis, code in enumerate(codes)]
    if isinstance(array, Array) and len(codes) < ndim:
        rows = "".join(f".__row({code})" for code in codes)
        return Data(whole.code + rows, Array(array.dtype, ndim - len(codes), array.is_dense))
    inside = f"{{{', '.join(codes)}}}" if ndim > 1 else "".join(codes) or "0"
    return Data(f"{whole.code}[{inside}]", array.dtype)


def attribute(whole: Data, name: str) -> Value:
    if isinstance(array := whole.type, Array):
        if name == "ndim":
            return Constant(array.ndim)
        if name == "size":
            return Data(f"((long long){whole.code}.size())", INT64)
        if name in ("shape", "strides"):
            axes = range(array.ndim)
            return packed([Data(f"(long long){whole.code}.{name}()[{x}]", INT64) for x in axes])
    raise AttributeError(f"Unknown attribute: {name}")


def _constant(value: Value | None, what: str) -> Any:
    if isinstance(value, Data):
        raise TypeError(f"{what} must be a constant")
    return None if value is None else value.value


def _range(scope: Scope, *bounds: Value, unroll: Value | None = None) -> Value:
    if not 1 <= len(bounds) <= 3:
        raise TypeError(f"range expected 1 to 3 arguments, got {len(bounds)}")
    if unroll is not None and any(isinstance(x, Data) for x in (*bounds, unroll)):
        raise TypeError("loop unrolling requires constant start, stop, step and unroll value")
    given = [Constant(0), *bounds] if len(bounds) == 1 else list(bounds)
    start, stop, step = (as_data(x, scope.mode) for x in [*given, Constant(1)][:3])
    if any(scalar_type(x, scope.mode).kind not in "iu" for x in (start, stop, step)):
        raise TypeError("range supports only for integer type.")
    dtype = scalar_type(stop, scope.mode) if scope.mode == "cuda" else INT64
    return Constant(Range(cast(start, dtype), cast(stop, dtype), cast(step, dtype)))


def _len(scope: Scope, array: Value) -> Value:
    if not (isinstance(array, Data) and isinstance(array.type, Array) and array.type.ndim):
        raise TypeError("len() supports only arrays that have an axis")
    return Data(f"((long long){array.code}.shape()[0])", INT64)


def _extreme(name: str, scope: Scope, *values: Value) -> Value:
    if len(values) < 2:
        raise TypeError(f"{name[:3]}() expects at least 2 arguments, got {len(values)}")
    return functools.reduce(lambda *pair: ufuncs.apply(BY_NAME[name], pair, scope.mode), values)


def _mask(mask: Value) -> str:
    if isinstance(mask, Constant) and not 0 <= mask.value <= _ALL_LANES:
        raise ValueError("mask is out of range")
    return cast(mask, UINT32).code


def _syncwarp(scope: Scope, *, mask: Value | None = None) -> Value:
    return Data(f"__syncwarp({_mask(mask or Constant(_ALL_LANES))})", None)


def _shared_memory(
    scope: Scope, dtype: Value, size: Value, alignment: Value | None = None
) -> Value:
    held = np.dtype(_constant(dtype, "the dtype"))
    return scope.shared(held, _constant(size, "the size"), _constant(alignment, "the alignment"))


def _atomic(name: str, scope: Scope, array: Value, index: Value, *values: Value) -> Value:
    target = element(scope, as_data(array, scope.mode), index)
    dtype = scalar_type(target, scope.mode)
    if dtype.name not in _ATOMICS[name].split():
        raise TypeError(f"`atomic_{name}` does not support {dtype} input.")
    if len(values) != (wanted := 2 if name == "cas" else 1):
        raise TypeError(f"`atomic_{name}` takes an array, an index and {wanted} more")
    given = ", ".join(cast(value, dtype, "same_kind").code for value in values)
    function = "atomicCAS" if name == "cas" else f"atomic{name.title()}"
    return Data(f"{function}(&{cast(target, dtype).code}, {given})", dtype)


def _shuffle(
    name: str, scope: Scope, mask: Value, var: Value, val_id: Value, *, width: Value | None = None
) -> Value:
    dtype, width = scalar_type(var, scope.mode), width or Constant(32)
    if dtype.name not in _SHUFFLED.split():
        raise TypeError(f"`{name}` does not support {dtype} input.")
    if isinstance(width, Constant) and width.value not in (2, 4, 8, 16, 32):
        raise ValueError("width needs to be power of 2")
    _constant(mask, "the mask")
    moved = cast(var, np.dtype("f") if dtype == np.float16 else dtype)
    lane, lanes = (cast(x, INT32, "same_kind").code for x in (val_id, width))
    return cast(Data(f"__{name}({_mask(mask)}, {moved.code}, {lane}, {lanes})", moved.type), dtype)


def _along_axes(code: str, scope: Scope, ndim: Value) -> Value:
    if not isinstance(count := _constant(ndim, "ndim"), int):
        raise TypeError("ndim must be an integer")
    if count not in (1, 2, 3):
        raise ValueError("Only ndim=1,2,3 are supported")
    found = [Data(code.format(axis), UINT32) for axis in "xyz"[:count]]
    return found[0] if count == 1 else packed(found)


_LANE = "(((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % 32)"
_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "grid": functools.partial(_along_axes, "(threadIdx.{0} + blockIdx.{0} * blockDim.{0})"),
    "gridsize": functools.partial(_along_axes, "(blockDim.{0} * gridDim.{0})"),
    "laneid": lambda scope: Data(_LANE, UINT32),
    "range": _range,
    "shared_memory": _shared_memory,
    "syncthreads": lambda scope: Data("__syncthreads()", None),
    "syncwarp": _syncwarp,
    **{f"atomic_{name}": functools.partial(_atomic, name) for name in _ATOMICS},
    **{
        name: functools.partial(_shuffle, name)
        for name in ("shfl_sync", "shfl_up_sync", "shfl_down_sync", "shfl_xor_sync")
    },
}
PUBLIC: dict[str, Any] = {
    **{name: Intrinsic(function) for name, function in _FUNCTIONS.items()},
    **{
        name: Dim3(*(Data(f"{name}.{axis}", UINT32) for axis in "xyz"))
        for name in ("threadIdx", "blockIdx", "blockDim", "gridDim")
    },
    "warpsize": Data("32", INT32),
}
BUILTINS: dict[Any, Intrinsic] = {
    range: Intrinsic(_range),
    len: Intrinsic(_len),
    min: Intrinsic(functools.partial(_extreme, "minimum")),
    max: Intrinsic(functools.partial(_extreme, "maximum")),
}
