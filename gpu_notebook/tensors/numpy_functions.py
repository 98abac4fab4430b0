"""NumPy's functions on tensors. They work on copies, unless that would drop a gradient.

Then ours of the same name does the work, or the call raises.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from gpu_notebook.support.tracebacks import level_of_user
from gpu_notebook.tensors.ops.operands import has_gradient
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.tensor import Tensor, table

# `array + tensor` reaches us as NumPy's ufunc, and always gives a tensor.
_OPERATORS = {
    "add", "subtract", "multiply", "divide", "power", "matmul", "equal", "not_equal",
    "less", "less_equal", "greater", "greater_equal", "bitwise_and", "bitwise_or", "bitwise_xor",
}  # fmt: skip
_OUR_NAMES = {"power": "pow", "absolute": "abs", "amax": "max", "amin": "min", "positive": "copy"}
# How many of NumPy's first parameters ours share. Later ones differ, so they must go by name.
# A ufunc needs no entry: ours of the same name takes the same operands.
_SHARED_PARAMETERS = {
    "copy": 1, "dot": 2, "astype": 2, "concatenate": 2, "stack": 2,
    "sum": 2, "mean": 2, "var": 2, "std": 2, "max": 2, "min": 2,
    "reshape": 2, "transpose": 2, "squeeze": 2, "expand_dims": 2, "broadcast_to": 2,
    "clip": 3, "where": 3, "swapaxes": 3, "pad": 3, "norm": 4,
}  # fmt: skip
# Their results do not follow small changes of their first argument, so no gradient is lost.
_FLAT = {
    "round", "around", "rint", "floor", "ceil", "trunc", "sign",
    "empty_like", "zeros_like", "ones_like", "full_like",
}  # fmt: skip
# These would overwrite only a copy. Each is given with the name of its first parameter.
_WRITERS: dict[Any, str] = {
    np.copyto: "dst", np.put: "a", np.putmask: "a", np.fill_diagonal: "a",
    np.place: "arr", np.put_along_axis: "arr",
}  # fmt: skip
_NO_FLOATS = _FLAT | {
    "shape", "ndim", "size", "argmax", "argmin", "argsort", "any", "all", "count_nonzero",
    "allclose", "isclose", "array_equal",
}  # fmt: skip
_COMPUTING = ("numpy._core.", "numpy.lib.", "numpy.linalg.", "numpy.fft.", "numpy.ma.")


def ufunc(function: np.ufunc, method: str, inputs: Sequence[Any], keywords: dict[str, Any]) -> Any:
    name = function.__name__
    if method == "__call__" and name in _OPERATORS and not keywords:
        return table.operations[_OUR_NAMES.get(name, name)](*inputs)
    targets = inputs[:1] if method == "at" else keywords.get("out", ())
    name = name if method == "__call__" else f"{name}.{method}"
    return _call(name, getattr(function, method), inputs, keywords, targets)


def function(called: Any, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
    if called in (np.shape, np.ndim, np.size) and len(args) == 1 and not keywords:
        return getattr(args[0], called.__name__)
    target = keywords.get("out")
    if called in _WRITERS:
        target = args[0] if args else keywords.get(_WRITERS[called])
    return _call(called.__name__, called._implementation, args, keywords, [target])


def check_conversion(x: Tensor) -> None:
    """NumPy asks no tensor about `np.sum([a, b])`: it converts the list, as `np.asarray` does."""
    if state.tracks_gradients and x._tracks():
        name, is_for_plot = _outer_call()
        if name is not None and name not in _NO_FLOATS and not is_for_plot:
            raise TypeError(
                "no gradient flows through a function of NumPy's that converts tensors itself, as "
                "from a list. Use ours, as in `gn.mean([a, b])`, or give it each one's `.numpy()`."
            )


def _outer_call() -> tuple[str | None, bool]:
    """The function written in Python that NumPy is in, if any, and whether a plot has called it."""
    name, frame = None, sys._getframe(level_of_user() - 1)
    while frame.f_back and (module := frame.f_globals.get("__name__", "")).startswith("numpy."):
        name = frame.f_code.co_name if module.startswith(_COMPUTING) else None
        frame = frame.f_back
    return name, frame.f_globals.get("__name__", "").startswith(("matplotlib", "mpl_toolkits"))


def _call(
    name: str,
    in_numpy: Callable[..., Any],
    args: Sequence[Any],
    keywords: Mapping[str, Any],
    targets: Sequence[Any],
) -> Any:
    if any(isinstance(target, Tensor) for target in targets):
        return NotImplemented
    operands = [*(args[1:] if name in _FLAT else args), *keywords.values()]
    is_tracked = state.tracks_gradients and has_gradient(operands) and not _outer_call()[1]
    if is_tracked and (ours := _ours(name, args, keywords)):
        return ours(*args, **keywords)
    if is_tracked and _has_floats(targets):
        raise _refusal(name)
    result = in_numpy(*_copied(args), **{key: _copied(x) for key, x in keywords.items()})
    if is_tracked and _has_floats(result):
        raise _refusal(name)
    return result


def _ours(name: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """The operation that does what the call asks, if there is one."""
    is_ufunc = isinstance(getattr(np, name, None), np.ufunc)
    name = _OUR_NAMES.get(name, name)
    ours = table.operations.get(name)
    if ours is None or not (is_ufunc or len(args) <= _SHARED_PARAMETERS.get(name, -1)):
        return None
    try:
        inspect.signature(ours).bind(*args, **keywords)
    except TypeError:
        return None
    return ours


def _refusal(name: str) -> TypeError:
    return TypeError(
        f"no gradient flows through NumPy's `{name}`, which would work on a copy. Write it with "
        "gpu_notebook's operations, or give it `x.detach()` if you need no gradient."
    )


def _has_floats(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_has_floats, value))
    is_array = isinstance(value, np.ndarray | np.generic)
    return isinstance(value, float) or (is_array and value.dtype.kind in "fc")


def _copied(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_copied, value))
    return value.numpy() if isinstance(value, Tensor) else value
