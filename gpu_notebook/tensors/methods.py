"""A tensor's operators and methods, each of which is the function of the same name."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from gpu_notebook.support.tracebacks import drop_frames, public

if TYPE_CHECKING:
    from gpu_notebook.tensors import numpy_functions, ops
    from gpu_notebook.tensors.tensor import Tensor

Method = Callable[..., "Tensor"]


def _method(name: str) -> Method:
    def call(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        try:
            out: Tensor = getattr(ops, name)(self, *args, **kwargs)
        except Exception as error:
            drop_frames(error)
            raise
        return out

    call.__name__, call.__doc__ = name, f"`gn.{name}` of this tensor."
    return call


def _reflected(name: str) -> Method:
    return public(lambda self, other: getattr(ops, name)(other, self))


def _in_place(name: str) -> Method:
    return public(lambda self, other: ops.update(self, getattr(ops, name), other))


def _equality(name: str) -> Callable[[Any, object], Any]:
    """`tensor == None` and `tensor in ["a"]` are just false."""
    compare = _method(name)
    return public(
        lambda self, other: (
            NotImplemented if isinstance(other, str | None) else compare(self, other)
        )
    )


class Methods:
    __slots__ = ()

    __add__, __radd__, __iadd__ = _method("add"), _reflected("add"), _in_place("add")
    __sub__, __rsub__ = _method("subtract"), _reflected("subtract")
    __mul__, __rmul__ = _method("multiply"), _reflected("multiply")
    __isub__, __imul__ = _in_place("subtract"), _in_place("multiply")
    __truediv__, __rtruediv__ = _method("divide"), _reflected("divide")
    __itruediv__ = _in_place("divide")
    __pow__, __rpow__, __ipow__ = _method("pow"), _reflected("pow"), _in_place("pow")
    __matmul__, __rmatmul__ = _method("matmul"), _reflected("matmul")
    __imatmul__ = _in_place("matmul")
    __and__, __rand__ = _method("bitwise_and"), _reflected("bitwise_and")
    __or__, __ror__ = _method("bitwise_or"), _reflected("bitwise_or")
    __xor__, __rxor__ = _method("bitwise_xor"), _reflected("bitwise_xor")
    __iand__, __ior__ = _in_place("bitwise_and"), _in_place("bitwise_or")
    __ixor__ = _in_place("bitwise_xor")
    __pos__ = _method("copy")
    __neg__, __abs__, __invert__ = _method("negative"), _method("abs"), _method("invert")
    __lt__, __le__ = _method("less"), _method("less_equal")
    __gt__, __ge__ = _method("greater"), _method("greater_equal")
    __eq__, __ne__ = _equality("equal"), _equality("not_equal")
    __hash__ = object.__hash__
    __getitem__, __setitem__ = _method("getitem"), _method("setitem")

    add, subtract, multiply = _method("add"), _method("subtract"), _method("multiply")
    divide, pow = _method("divide"), _method("pow")
    negative = negate = _method("negative")
    exp, log, log1p, sqrt = _method("exp"), _method("log"), _method("log1p"), _method("sqrt")
    abs, sin, cos = _method("abs"), _method("sin"), _method("cos")
    tanh, erf, clip = _method("tanh"), _method("erf"), _method("clip")
    minimum, maximum = _method("minimum"), _method("maximum")
    less, less_equal, equal = _method("less"), _method("less_equal"), _method("equal")
    greater, greater_equal = _method("greater"), _method("greater_equal")
    not_equal, astype, copy = _method("not_equal"), _method("astype"), _method("copy")
    matmul, dot, norm = _method("matmul"), _method("dot"), _method("norm")
    distance, cosine_similarity = _method("distance"), _method("cosine_similarity")
    sum, mean, var, std = _method("sum"), _method("mean"), _method("var"), _method("std")
    max, min, argmax, argmin = _method("max"), _method("min"), _method("argmax"), _method("argmin")
    any, all, pad, fill = _method("any"), _method("all"), _method("pad"), _method("fill")
    squeeze, swapaxes = _method("squeeze"), _method("swapaxes")
    T = property(_method("transpose"), doc="The axes in reverse order.")

    @public
    def reshape(self, *shape: Any) -> Tensor:
        """`gn.reshape` of this tensor. The lengths may be given one by one."""
        return ops.reshape(self, shape[0] if len(shape) == 1 else shape)

    @public
    def transpose(self, *axes: Any) -> Tensor:
        """`gn.transpose` of this tensor. The axes may be given one by one."""
        if len(axes) == 2 and axes[0] in (0, -2):  # In NumPy's sense it would change nothing.
            raise ValueError(
                f"transpose{axes} swaps two axes in PyTorch, but gives the order of all axes in "
                f"NumPy and here. Write `.swapaxes{axes}` or `.T`."
            )
        return ops.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    @public
    def where(self, a: Any, b: Any) -> Tensor:
        """`gn.where`, with this tensor as the condition."""
        if getattr(a, "dtype", None) == np.bool_ and cast("Tensor", self).dtype != np.bool_:
            raise TypeError(
                "`x.where(mask, y)` chooses from `x` in PyTorch, but here `x` is the condition. "
                "Write `gn.where(mask, x, y)` for PyTorch's meaning, or `gn.where(x, mask, y)`."
            )
        return ops.where(self, a, b)

    def flatten(self) -> Tensor:
        """A copy of the elements along one axis, as in NumPy. `reshape(-1)` gives a view."""
        return ops.reshaped_copy(self, -1)

    def __contains__(self, value: object) -> bool:
        return bool(operator.eq(self, value).any())

    @public
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        return numpy_functions.ufunc(ufunc, method, inputs, keywords)

    @public
    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        return numpy_functions.function(function, args, keywords)
