"""Testing a gradient against finite differences."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.support.tracebacks import public, user_error
from gpu_notebook.tensors import ops
from gpu_notebook.tensors.backward import leaf_gradients
from gpu_notebook.tensors.state import changed, no_grad
from gpu_notebook.tensors.tensor import Tensor

_MAX_ELEMENTS = 200  # Of each input. The others are tested together, along a random direction.
# eps, rtol and atol. A smaller step follows the curve better, but suffers more from rounding.
_FOR_DOUBLES, _FOR_OTHERS = (1e-6, 1e-4, 1e-7), (2e-3, 1e-2, 1e-3)


@public
def gradcheck(
    function: Callable[..., Tensor],
    *inputs: Any,
    eps: float | None = None,
    rtol: float | None = None,
    atol: float | None = None,
) -> bool:
    """Return True if the gradients of `function(*inputs)` are right, else raise AssertionError.

    It tests the inputs that require a gradient, or all float ones if none does, and changes none.
    The defaults suit the dtype; float64 makes a much sharper test than float32.
    """
    with no_grad():
        values = [ops.tensor(x) if isinstance(x, Tensor | np.ndarray | list) else x for x in inputs]
    chosen = [n for n, x in enumerate(inputs) if isinstance(x, Tensor) and x.requires_grad]
    chosen = chosen or [
        n for n, x in enumerate(values) if isinstance(x, Tensor) and x.dtype.kind == "f"
    ]
    if not chosen:
        raise ValueError("gradcheck needs at least one float tensor among the inputs")
    for number in chosen:
        values[number].requires_grad = True
    with changed(tracks_gradients=True):
        out = function(*values)
    if not isinstance(out, Tensor) or out.dtype.kind != "f":
        raise TypeError("gradcheck needs a function that returns a float tensor")
    rng = np.random.default_rng(0)
    weights = rng.uniform(0.5, 1.5, out.shape) * rng.choice([-1, 1], out.shape)
    gradients = leaf_gradients(out, ops.tensor(weights, out.dtype, out.device), True)
    evaluate = no_grad()(lambda: function(*values).numpy().astype(float))
    for number in chosen:
        x = values[number]
        precision = min(x.dtype, out.dtype)
        usual = _FOR_DOUBLES if precision.itemsize >= 8 else _FOR_OTHERS
        pairs = zip((eps, rtol, atol), usual, strict=True)
        step, relative, absolute = (default if given is None else given for given, default in pairs)
        computed = gradients[x].numpy() if x in gradients else np.zeros(x.shape)
        for direction, place in _directions(x, rng):
            measured, moved, magnitude = _slope(evaluate, x, weights, direction, step)
            terms = (computed * moved)[moved != 0]
            allowed = absolute + relative * max(abs(measured), float(np.linalg.norm(terms)))
            if not abs(terms.sum() - measured) <= allowed + np.finfo(precision).eps * magnitude:
                message = (
                    f"the gradient for input {number + 1} is wrong {place}: it is "
                    f"{terms.sum():.6g}, but differences give {measured:.6g}"
                )
                raise user_error(AssertionError(message))
    return True


def _directions(x: Tensor, rng: np.random.Generator) -> Iterator[tuple[NDArray[Any], str]]:
    """Those along which `x` is moved, each with its words for a message."""
    picked: Iterable[int] = range(x.size)
    if x.size > _MAX_ELEMENTS:
        picked = sorted({0, x.size - 1, *rng.choice(x.size, _MAX_ELEMENTS)})
    for flat in picked:
        direction, index = np.zeros(x.shape), np.unravel_index(flat, x.shape)
        direction[index] = 1
        yield direction, f"at {list(map(int, index))}"
    if x.size > _MAX_ELEMENTS:
        yield rng.choice([-1.0, 1.0], x.shape), "along a random direction"


def _slope(
    evaluate: Callable[[], Any], x: Tensor, weights: Any, direction: NDArray[Any], eps: float
) -> tuple[float, NDArray[Any], float]:
    """The slope, the direction after rounding, and the factor of the results' rounding error."""
    start = x.numpy()
    eps *= max(1.0, float(np.abs(start[direction != 0]).mean()))
    points = [(start + step * direction).astype(x.dtype) for step in (eps, -eps)]
    results = []
    for point in points:
        x.assign(point)
        results.append(evaluate())
    x.assign(start)
    change = (results[0] - results[1]) * weights
    magnitude = 2 * np.linalg.norm(np.asarray(results[0])[change != 0]) / eps
    return change.sum() / (2 * eps), (points[0].astype(float) - points[1]) / (2 * eps), magnitude
