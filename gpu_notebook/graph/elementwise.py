"""The elementwise primitives, each of which is one row of `TABLE`.

Their operands share one dtype, and broadcast. The shape rule, eager evaluation on `cpu`, constant
folding, fusion and tape files all work from the row. docs/extending.md has the recipe.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.cpu_kernels import replay


class Elementwise(NamedTuple):
    operands: int
    kinds: str  # Of the dtypes that it takes, in NumPy's letters: b, u, i and f.
    evaluate: Callable[..., Any]  # A ufunc, or another function of NumPy arrays.
    result: np.dtype[Any] | None = None  # Its dtype, if not that of the operands.


def _pow(x: NDArray[Any], y: NDArray[Any]) -> Any:
    if x.dtype.kind == "f":  # An array of exponents, since NumPy takes a scalar 0.5 for sqrt.
        return np.power(x, np.array(np.broadcast_to(y, np.broadcast_shapes(x.shape, y.shape))))
    # A negative power of an integer truncates, as in PyTorch.
    return np.where((y < 0) & (abs(x) != 1), 0, np.power(x, np.where(y < 0, y & 1, y)))


TABLE = {
    "exp": Elementwise(1, "f", np.exp),
    "log": Elementwise(1, "f", np.log),
    "log1p": Elementwise(1, "f", np.log1p),
    "sqrt": Elementwise(1, "f", np.sqrt),
    "sin": Elementwise(1, "f", np.sin),
    "cos": Elementwise(1, "f", np.cos),
    "tanh": Elementwise(1, "f", np.tanh),
    "erf": Elementwise(1, "f", replay.erf),
    "negative": Elementwise(1, "uif", np.negative),
    "abs": Elementwise(1, "uif", np.abs),
    "add": Elementwise(2, "uif", np.add),
    "subtract": Elementwise(2, "uif", np.subtract),
    "multiply": Elementwise(2, "uif", np.multiply),
    "divide": Elementwise(2, "f", np.divide),
    "pow": Elementwise(2, "uif", _pow),
    "maximum": Elementwise(2, "uif", np.maximum),
    "minimum": Elementwise(2, "uif", np.minimum),
    "less": Elementwise(2, "uif", np.less, np.dtype(bool)),
    "less_equal": Elementwise(2, "uif", np.less_equal, np.dtype(bool)),
    "equal": Elementwise(2, "uif", np.equal, np.dtype(bool)),
    "not_equal": Elementwise(2, "uif", np.not_equal, np.dtype(bool)),
    "and": Elementwise(2, "bui", np.bitwise_and),
    "or": Elementwise(2, "bui", np.bitwise_or),
    "xor": Elementwise(2, "bui", np.bitwise_xor),
}
