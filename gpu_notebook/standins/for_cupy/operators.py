"""The operators of `cupy.ndarray`, and how NumPy's functions find CuPy's."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from gpu_notebook.standins.for_cupy import dtypes
from gpu_notebook.standins.for_cupy.array import extends, hold, ndarray, new
from gpu_notebook.standins.for_cupy.errors import not_an_array, tidy
from gpu_notebook.standins.for_cupy.products import matmul
from gpu_notebook.standins.for_cupy.temporaries import MIN_BYTES, computed
from gpu_notebook.standins.for_cupy.ufuncs import BY_NAME
from gpu_notebook.standins.runtime import memory
from gpu_notebook.standins.runtime.memory import here, other_devices
from gpu_notebook.support.tracebacks import public, warn_user

_Operator = Callable[[Any, Any], Any]
_ARITHMETIC = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "true_divide",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "pow": "power",
    "lshift": "left_shift",
    "rshift": "right_shift",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
}
_COMPARISONS = {
    "lt": "less",
    "le": "less_equal",
    "eq": "equal",
    "ne": "not_equal",
    "gt": "greater",
    "ge": "greater_equal",
}
_NumPyArray = np.ndarray


def _in_general(name: str, left: Any, right: Any) -> Any:
    """Through NumPy's dispatch if an operand is foreign, so that xarray or Dask can take it."""
    if all(isinstance(x, ndarray) or type(x) in dtypes.SCALAR_TYPES for x in (left, right)):
        return matmul(left, right) if name == "matmul" else BY_NAME[name](left, right)
    for operand in left, right:
        if type(operand) in (list, tuple):  # NumPy's dispatch would refuse it, but not say why.
            raise not_an_array(operand, f"cupy.{name}")
    if hasattr(right, "__array_ufunc__"):
        if right.__array_ufunc__ is None:
            return NotImplemented
    elif getattr(right, "__array_priority__", 0) > getattr(left, "__array_priority__", 0):
        return NotImplemented
    if name in ("equal", "not_equal") and _has_no_comparison(right):
        return hold(memory.run(np.full, left.shape, name == "not_equal"))
    return getattr(np, name)(left, right)


def _has_no_comparison(value: Any) -> bool:
    kind: Any = type(value)
    return value is None or (kind.__eq__ is object.__eq__ and kind.__ne__ is object.__ne__)


def _forward(name: str, depth: int = 1) -> _Operator:
    """`depth` is that of the frame that has the operator."""
    direct = BY_NAME[name]._direct

    def operate(self: ndarray, other: Any) -> Any:
        array, value, kind = self._array, other, type(other)
        if kind is ndarray:
            kind = (value := other._array).dtype
        function = direct.get((array.dtype, kind))
        try:
            if function is None or type(self) is not ndarray or other_devices:
                return _in_general(name, self, other)
            if array.nbytes >= MIN_BYTES:
                return computed(function, (self, other), sys._getframe(depth))
            result = here.context.copy().run(function, array, value, order="C")
            if type(result) is not _NumPyArray:
                result = here.context.copy().run(np.array, result)
        except Exception as error:
            tidy(error)
            raise
        made = new(ndarray)
        made._array, made._base = result, None
        return made

    return operate


def _reflected(name: str) -> _Operator:
    direct = BY_NAME[name]._direct

    def operate(self: ndarray, other: Any) -> Any:
        array = self._array
        function = direct.get((type(other), array.dtype))
        try:
            if function is None or type(self) is not ndarray or other_devices:
                return _in_general(name, other, self)
            if array.nbytes >= MIN_BYTES:
                return computed(function, (other, self), sys._getframe(1))
            result = here.context.copy().run(function, other, array, order="C")
            return hold(result if array.ndim else memory.run(np.array, result))
        except Exception as error:
            tidy(error)
            raise

    return operate


def _in_place(name: str) -> _Operator:
    direct = BY_NAME[name]._direct

    def operate(self: ndarray, other: Any) -> Any:
        array, value, kind = self._array, other, type(other)
        if kind is ndarray:
            kind = (value := other._array).dtype
        function = direct.get((array.dtype, kind))
        try:
            if function is None or other_devices:
                return BY_NAME[name](self, other, self)
            here.context.copy().run(function, array, value, array)
        except Exception as error:
            tidy(error)
            raise
        return self

    return operate


def _unary(name: str, depth: int = 1) -> Callable[[Any], Any]:
    direct = BY_NAME[name]._direct

    def operate(self: ndarray) -> Any:
        array = self._array
        function = direct.get(array.dtype)
        try:
            if function is None or type(self) is not ndarray or not array.ndim or other_devices:
                return BY_NAME[name](self)
            if array.nbytes >= MIN_BYTES:
                return computed(function, (self,), sys._getframe(depth))
            return hold(here.context.copy().run(function, array, order="C"))
        except Exception as error:
            tidy(error)
            raise

    return operate


for _short, _name in (_ARITHMETIC | _COMPARISONS | {"divmod": "divmod"}).items():
    setattr(ndarray, f"__{_short}__", _forward(_name))
    if _short not in _COMPARISONS:
        setattr(ndarray, f"__r{_short}__", _reflected(_name))
    if _short in _ARITHMETIC:
        setattr(ndarray, f"__i{_short}__", _in_place(_name))
_power = _forward("power", 2)
_ONE_OPERAND_POWERS = {2: _unary("square", 2), 0.5: _unary("sqrt", 2), -1: _unary("reciprocal", 2)}


@extends(ndarray)
class _Operators:
    __neg__, __abs__, __invert__ = _unary("negative"), _unary("absolute"), _unary("invert")

    @public
    def __pos__(self: Any) -> Any:
        if self.dtype == bool:
            text = "Applying '+' to a non-numerical array is ill-defined."
            warn_user(text, DeprecationWarning)
            return self.copy()
        return BY_NAME["positive"](self)

    def __pow__(self: Any, other: Any, modulo: Any = None) -> Any:
        try:
            if type(other) is float or (type(other) is int and other == 2):
                simpler, kind = _ONE_OPERAND_POWERS.get(other), self._array.dtype.kind
                if simpler and (kind in "fc" or (kind in "iu" and type(other) is int)):
                    return simpler(self)
            return _power(self, other)
        except Exception as error:
            tidy(error)
            raise

    @public
    def __matmul__(self: Any, other: Any) -> Any:
        if type(other) is ndarray:
            return matmul(self, other)
        return _in_general("matmul", self, other)

    @public
    def __rmatmul__(self: Any, other: Any) -> Any:
        return _in_general("matmul", other, self)

    @public
    def __array_ufunc__(self: Any, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
        outputs = kwargs.get("out", ())
        if not all(map(_is_known, inputs + outputs)):
            return NotImplemented
        name = ufunc.__name__
        ours = BY_NAME.get(name) or getattr(sys.modules["cupy"], name, None)
        if ours is None and hasattr(sys.modules.get("scipy.special"), name):
            ours = getattr(import_module("cupyx.scipy.special"), name, None)
        if ours is None or not hasattr(ours, method):
            return NotImplemented
        if outputs:
            if len(outputs) != 1:
                raise ValueError("The 'out' parameter must have exactly one array value")
            kwargs["out"] = outputs[0]
        if name in _COMPARISONS.values():  # NumPy makes a 0-d array of a scalar on the left.
            inputs = tuple(
                x.item() if isinstance(x, np.ndarray) and not x.ndim else x for x in inputs
            )
        return getattr(ours, method)(*inputs, **kwargs)

    @public
    def __array_function__(self: Any, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if not all(issubclass(kind, ndarray | np.ndarray) for kind in types):
            return NotImplemented
        ours: Any = sys.modules["cupy"]
        for name in (*func.__module__.split(".")[1:], func.__name__):
            ours = getattr(ours, name, None)
        return NotImplemented if ours is None or ours is func else ours(*args, **kwargs)


def _is_known(value: Any) -> bool:
    """A NumPy array is, so that CuPy's ufunc refuses it with its reason."""
    return (
        type(value) in dtypes.SCALAR_TYPES
        or isinstance(value, ndarray | np.ndarray | np.void)
        or hasattr(value, "__cuda_array_interface__")
        or hasattr(value, "__cupy_get_ndarray__")
    )
