"""The operators of `GPUArray`, computed by NumPy with the results of PyCUDA's C.

So integers divide towards zero, a comparison has its operands' type, and only an array with no axes
is broadcast.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.kernels.scalars import described
from gpu_notebook.standins.for_pycuda.array import (
    GPUARRAY,
    Allocator,
    GPUArray,
    check_same_order,
    flat,
    like,
)
from gpu_notebook.standins.for_pycuda.errors import published
from gpu_notebook.support.tracebacks import user_error

Operation = Callable[..., Any]


def common_dtype(first: Any, second: Any) -> np.dtype[Any]:
    return np.result_type(*(getattr(x, "dtype", x) for x in (first, second)))


def apply(
    operation: Operation, *operands: Any, out: GPUArray | None = None, dtype: Any = None
) -> GPUArray:
    """`operation` takes NumPy's `out` and `casting`. Some operands may be numbers."""
    arrays = [x for x in (*operands, out) if isinstance(x, GPUArray)]
    widest = max(arrays, key=lambda array: array.ndim)
    for array in arrays:
        if array.shape != widest.shape and (array.ndim or array is out):
            shapes = f"{widest.shape}, {array.shape}"
            raise user_error(NotImplementedError(f"Broadcasting operator with shapes: {shapes}."))
        check_same_order(array, widest)
    values = [x if np.isscalar(x) else flat(x) for x in operands]
    result = like(widest, dtype) if out is None else out
    with np.errstate(all="ignore"):
        operation(*values, out=flat(result), casting="unsafe")
    return result


def assigning(function: Callable[..., Any]) -> Operation:
    """An operation from a function that returns its result."""
    return lambda *values, out, casting: np.copyto(out, function(*values), casting)


def _divide(x: Any, y: Any, out: NDArray[Any], casting: Any) -> None:
    if np.result_type(x, y).kind in "fc":
        np.divide(x, y, out=out, casting=casting)
    else:
        np.floor_divide(x - np.fmod(x, y), y, out=out, casting=casting)


def _power(x: Any, y: Any, out: NDArray[Any], casting: Any) -> None:
    is_whole = np.result_type(x, y).kind not in "fc"
    np.power(x, y, out=out, casting=casting, dtype=np.float64 if is_whole else None)


def number_for(value: Any, dtype: np.dtype[Any]) -> Any:
    """PyCUDA packs a number as the result's type, and will not round it to an integer."""
    if dtype.kind in "iu" and not isinstance(value, int | np.integer | np.bool_):
        raise TypeError(f"an array of {dtype} cannot take {described(value)}: use `astype` first")
    return value


def _operators(name: str, operation: Operation) -> dict[str, Any]:
    def compute(self: GPUArray, other: Any, is_swapped: bool, out: GPUArray | None) -> Any:
        if not (isinstance(other, GPUArray) or np.isscalar(other)):
            if isinstance(other, np.ndarray):
                raise TypeError("a GPUArray cannot be combined with a NumPy array: use `to_gpu`")
            return NotImplemented
        dtype, chosen = common_dtype(self, other) if out is None else out.dtype, operation
        if np.isscalar(other):
            if operation is _divide and not is_swapped and other != 1:
                chosen, other = np.multiply, 1 / other  # type: ignore[operator]
            other = number_for(other, dtype)
        return apply(
            chosen, *((other, self) if is_swapped else (self, other)), out=out, dtype=dtype
        )

    return {
        f"__{name}__": lambda self, other: compute(self, other, False, None),
        f"__r{name}__": lambda self, other: compute(self, other, True, None),
        f"__i{name}__": lambda self, other: compute(self, other, False, self),
    }


def _comparison(operation: Operation) -> Any:
    def compare(self: GPUArray, other: Any) -> GPUArray:
        dtype = common_dtype(self, other) if isinstance(other, GPUArray) else self.dtype
        return apply(operation, self, other, dtype=dtype)

    return compare


def _real_dtype(array: GPUArray) -> np.dtype[Any]:
    found: np.dtype[Any] = np.zeros((), array.dtype).real.dtype
    return found


def with_no_axes(value: np.generic, allocator: Allocator) -> GPUArray:
    result = GPUArray((), value.dtype, allocator)
    result._memory_view[...] = value
    return result


class _Methods:
    def __pos__(self: Any) -> Any:
        return self

    def __neg__(self: Any) -> GPUArray:
        return apply(np.negative, self)

    def __abs__(self: Any) -> GPUArray:
        return apply(np.absolute, self, dtype=_real_dtype(self))

    def fill(self: Any, value: Any, stream: Any = None) -> Any:
        flat(self)[:] = value if isinstance(value, np.ndarray) else number_for(value, self.dtype)
        return self

    def astype(self: Any, dtype: Any, stream: Any = None) -> GPUArray:
        if self.dtype.kind == "c" and np.dtype(dtype).kind != "c":
            raise TypeError(f"{self.dtype} does not convert to {np.dtype(dtype)}: take `.real`")
        return apply(assigning(np.asarray), self, dtype=dtype)

    def reverse(self: Any, stream: Any = None) -> GPUArray:
        return apply(assigning(np.flip), self)

    def mul_add(
        self: Any,
        selffac: Any,
        other: GPUArray,
        otherfac: Any,
        add_timer: None = None,
        stream: Any = None,
        out: GPUArray | None = None,
    ) -> GPUArray:
        """`selffac * self + otherfac * other`."""
        operation = assigning(lambda x, y: selffac * x + otherfac * y)
        return apply(operation, self, other, out=out, dtype=common_dtype(self, other))

    @property
    def real(self: Any) -> Any:
        is_real = self.dtype.kind != "c"
        return self if is_real else apply(assigning(np.real), self, dtype=_real_dtype(self))

    @property
    def imag(self: Any) -> GPUArray:
        return apply(assigning(np.imag), self, dtype=_real_dtype(self))

    def conj(self: Any, out: GPUArray | None = None) -> Any:
        return apply(np.conjugate, self, out=out) if self.dtype.kind == "c" else self

    conjugate = conj

    def any(self: Any, stream: Any = None, allocator: Any = None) -> GPUArray:
        return with_no_axes(flat(self).any(), allocator or self.allocator)

    def all(self: Any, stream: Any = None, allocator: Any = None) -> GPUArray:
        return with_no_axes(flat(self).all(), allocator or self.allocator)


def _add_methods() -> None:
    methods = {k: v for k, v in vars(_Methods).items() if callable(v) or isinstance(v, property)}
    arithmetic = {"add": np.add, "sub": np.subtract, "mul": np.multiply}
    for name, operation in (arithmetic | {"truediv": _divide, "pow": _power}).items():
        methods |= _operators(name, operation)
    comparisons = np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal
    for name, operation in zip(("eq", "ne", "lt", "le", "gt", "ge"), comparisons, strict=True):
        methods[f"__{name}__"] = _comparison(operation)
    wrapped = vars(published(GPUARRAY)(type("GPUArray", (), methods)))
    for name in methods:
        setattr(GPUArray, name, wrapped[name])


_add_methods()
