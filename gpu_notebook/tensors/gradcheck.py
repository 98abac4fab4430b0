"""Testing a gradient against finite differences."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.support.tracebacks import public, user_error
from gpu_notebook.tensors import ops
from gpu_notebook.tensors.backward import leaf_gradients
from gpu_notebook.tensors.state import changed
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
    with changed(tracks_gradients=False):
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
    for number in chosen:
        x = values[number]
        precision = min(x.dtype, out.dtype)
        usual = _FOR_DOUBLES if precision.itemsize >= 8 else _FOR_OTHERS
        defaults = zip((eps, rtol, atol), usual, strict=True)
        tolerances = [default if given is None else given for given, default in defaults]
        computed = gradients[x].numpy() if x in gradients else np.zeros(x.shape)
        probe = _Probe(function, values, x, weights, np.finfo(precision).eps)
        if problem := probe.compare(computed, rng, *tolerances):
            message = f"the gradient for input {number + 1} is wrong {problem}"
            raise user_error(AssertionError(message))
    return True


class _Probe:
    def __init__(
        self,
        function: Callable[..., Tensor],
        values: Sequence[Any],
        x: Tensor,
        weights: NDArray[Any],
        rounding: Any,
    ) -> None:
        self._function, self._values, self._x = function, values, x
        self._weights, self._rounding, self._start = weights, rounding, x.numpy()

    def compare(
        self, computed: NDArray[Any], rng: np.random.Generator, eps: float, rtol: float, atol: float
    ) -> str | None:
        size, shape = self._start.size, self._start.shape
        picked: Iterable[int | None] = range(size)
        if size > _MAX_ELEMENTS:
            picked = [*sorted({0, size - 1, *rng.choice(size, _MAX_ELEMENTS)}), None]
        for flat in picked:
            if flat is None:
                direction, place = rng.choice([-1.0, 1.0], shape), "along a random direction"
            else:
                direction, index = np.zeros(shape), np.unravel_index(flat, shape)
                direction[index], place = 1, f"at {list(map(int, index))}"
            measured, moved, noise = self._slope(direction, eps)
            terms = (computed * moved)[moved != 0]
            allowed = atol + rtol * max(abs(measured), float(np.linalg.norm(terms))) + noise
            if not abs(terms.sum() - measured) <= allowed:
                return f"{place}: it is {terms.sum():.6g}, but differences give {measured:.6g}"
        return None

    def _slope(self, direction: NDArray[Any], eps: float) -> tuple[float, NDArray[Any], float]:
        """The slope, the direction after rounding, and what the results' rounding may add."""
        eps *= max(1.0, float(np.abs(self._start[direction != 0]).mean()))
        points = [(self._start + step * direction).astype(self._x.dtype) for step in (eps, -eps)]
        results = []
        for point in points:
            self._x.assign(point)
            with changed(tracks_gradients=False):
                results.append(self._function(*self._values).numpy().astype(float))
        self._x.assign(self._start)
        change = (results[0] - results[1]) * self._weights
        noise = 2 * self._rounding * np.linalg.norm(np.asarray(results[0])[change != 0]) / eps
        return change.sum() / (2 * eps), (points[0].astype(float) - points[1]) / (2 * eps), noise
