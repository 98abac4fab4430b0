"""Users' own differentiable operations."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpu_notebook.errors import TapeError
from gpu_notebook.graph.primitives import DTYPES
from gpu_notebook.support.tracebacks import public
from gpu_notebook.tensors import autograd, dispatch, ops
from gpu_notebook.tensors.ops.operands import gathered
from gpu_notebook.tensors.ops.primitive import apply
from gpu_notebook.tensors.state import changed, state
from gpu_notebook.tensors.tensor import Tensor, over


class CustomOp:
    """A function of tensors with a gradient of its own. Make one with `@gn.custom_op`."""

    def __init__(self, function: Callable[..., Tensor]) -> None:
        functools.update_wrapper(self, function)
        self._function, self._name = function, getattr(function, "__name__", "custom_op")
        self._backward: Callable[..., Any] | None = None

    def gradient(self, function: Callable[..., Any]) -> CustomOp:
        """Decorates `function(grad, output, *inputs)`, which gives a gradient for each input.

        It may give None for an input, and may leave out those that are not tensors.
        """
        self._backward = function
        return self

    @public
    def __call__(self, *inputs: Any, **keywords: Any) -> Tensor:
        for keyword, value in keywords.items():
            if isinstance(value, Tensor):
                raise TypeError(f"{self._name}: pass the tensor `{keyword}` by position")
        tensors = [x for x in inputs if isinstance(x, Tensor)]
        given = [
            gathered(self._name, *tensors, x)[-1] if isinstance(x, np.ndarray) else x
            for x in inputs
        ]
        plain = [x.detach() if isinstance(x, Tensor) else x for x in given]
        with changed(scope=(*state.scope, self._name)):
            out = _only_reading(self._name, given, lambda: self._function(*plain, **keywords))
        if not isinstance(out, Tensor):
            raise TypeError(f"{self._name} must return one tensor, not {type(out).__name__}")
        base, has_others = out._storage.base, state.tracks_gradients and out._tracks()
        is_input = any(isinstance(x, Tensor) and x._storage.base is base for x in given)
        out = out.detach().copy() if is_input else out.detach()
        if has_others:
            refusal = (
                f"{self._name} uses a tensor that has a gradient, but is not one of its inputs. "
                "Pass it as an argument of its own, or use its `.detach()`."
            )
            autograd.block(self._name, out, refusal, given)
            return out
        keywords = {k: x.copy() if isinstance(x, np.ndarray) else x for k, x in keywords.items()}
        found: dict[int, Tensor | None] = {}
        served: Tensor | None = None

        def rule(g: Tensor, number: int, out: Tensor, *inputs: Any) -> Tensor | None:
            """One call of the user's function serves all the inputs."""
            nonlocal found, served
            if served is not g:
                found, served = self._gradients(g, out, inputs, keywords), g
            return found.pop(number, None)

        rules = [(x, rule, number, out, *given) for number, x in enumerate(given)]
        with changed(scope=(*state.scope, self._name)):
            return autograd.track(self._name, out, *rules)

    def _gradients(
        self, g: Tensor, out: Tensor, inputs: Sequence[Any], keywords: dict[str, Any]
    ) -> dict[int, Tensor | None]:
        name = self._name
        if self._backward is None:
            raise TapeError(f"{name} has no gradient; define one with `@{name}.gradient`")
        # A copy, since other operations may share the gradient and a kernel may write it.
        call = functools.partial(self._backward, g.copy(), out, *inputs, **keywords)
        given = _only_reading(f"the gradient of {name}", [out, *inputs], call)
        given = list(given) if isinstance(given, tuple | list) else [given]
        numbers = [
            n for n, x in enumerate(inputs) if isinstance(x, Tensor) or len(given) == len(inputs)
        ]
        if len(given) != len(numbers):
            raise TypeError(
                f"the gradient of {name} must give {len(numbers)} values, not {len(given)}"
            )
        return {n: self._checked(x, inputs[n], n) for n, x in zip(numbers, given, strict=True)}

    def _checked(self, gradient: Any, x: Any, number: int) -> Tensor | None:
        if gradient is None or not isinstance(x, Tensor):
            return None
        what = f"the gradient of {self._name} for input {number + 1}"
        if not isinstance(gradient, Tensor):
            raise TypeError(f"{what} must be a tensor or None, not {type(gradient).__name__}")
        if gradient.shape != x.shape:
            raise ValueError(f"{what} has the shape {gradient.shape}, but the input {x.shape}")
        return gradient.astype(x.dtype)


def custom_op(function: Callable[..., Tensor]) -> CustomOp:
    """Make a function of kernel launches, which returns a tensor, a differentiable operation.

    It must not change its inputs. `@op.gradient` gives its backward.
    """
    return CustomOp(function)


def _only_reading(name: str, values: Sequence[Any], call: Callable[[], Any]) -> Any:
    """A kernel whose pointers lack `const` is no write to these tensors, unless it changes them.

    To tell, `dispatch.note_write` copies what may be written.
    """
    tensors = [x for x in values if isinstance(x, Tensor) and x.dtype in DTYPES]
    inputs: dict[Any, Any] = {x._storage.base: {} for x in tensors}
    try:
        with changed(inputs=state.inputs | inputs):
            result = call()
        for copies in inputs.values():
            for target, old in copies.values():
                _require_equal(name, over(target), over(old))
    except BaseException:
        for copies in inputs.values():
            for target, _ in copies.values():
                dispatch.note_write(target)
        raise
    return result


def _require_equal(name: str, new: Tensor, old: Tensor) -> None:
    changes = ops.sum((new != old) & ((new == new) | (old == old)))  # NaN equals nothing.
    message = (
        f"{name} has changed its input, {new._storage.described()}, which a backward pass may "
        "need. Give the kernel a copy of it."
    )
    checked = apply("require", [changes], message)
    if state.recording is not None:
        state.recording.held[checked._storage] = None
