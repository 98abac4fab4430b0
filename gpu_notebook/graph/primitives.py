"""The few operations that all others are made of, and the nodes that record them.

A primitive goes by its name. It has operands, which are arrays, and attributes, which are numbers,
strings and tuples of them. Tape files store the names and attributes, so neither may change.

    elementwise   the rows of `elementwise.TABLE`, and where, astype and random
    views         reshape, transpose, broadcast and slice, and in expansions also windows
    assembling    arange, place and insert
    indexing      index, require, take and scatter
    reducing      sum, max, min and matmul
    composite     those of `composites.TABLE`, which can be expanded into the others

`inference.py` gives the shape and dtype of each one's result, and `evaluation.py` its values.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from gpu_notebook.errors import TapeError
from gpu_notebook.graph.layout import Shape
from gpu_notebook.support import dtypes

DTYPES = dtypes.IN_TENSORS
BOOL, UINT8, INT8, INT32, INT64, FLOAT32, FLOAT64 = map(
    np.dtype, ("bool", "uint8", "int8", "int32", "int64", "float32", "float64")
)
MAX_ELEMENTS = 1 << 48  # So that a count of bytes fits int64, with room to spare.
REDUCTIONS = {"sum": "add", "max": "maximum", "min": "minimum"}  # And what combines two elements.


class Typed(Protocol):
    @property
    def shape(self) -> Shape: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...


Result = tuple[Shape, np.dtype[Any]]
Apply = Callable[..., Typed]  # `apply(op, operands, *attributes)` gives a primitive's result.


class Node:
    """A value in a tape. Its operands are earlier nodes, and numbers."""

    __slots__ = ("attributes", "dtype", "op", "operands", "phase", "scope", "shape")

    def __init__(
        self,
        op: str,
        operands: Sequence[Node | np.generic],
        attributes: tuple[Any, ...],
        result: Result,
        phase: str = "forward",
        scope: tuple[str, ...] = (),
    ) -> None:
        self.op, self.operands, self.attributes = op, operands, attributes
        self.shape, self.dtype = result
        self.phase, self.scope = phase, scope


class Composite(ABC):
    """A primitive that is defined by simpler ones.

    A device that names it in `Tuning.composites` runs a tuned kernel for it. Any other device runs
    its expansion, and so does every device if an operand is empty.
    """

    @abstractmethod
    def infer(self, operands: Sequence[Typed], attributes: tuple[Any, ...]) -> Result:
        """Raises ValueError. The attributes may come from a file, so it must check them all."""

    @abstractmethod
    def expand(self, apply: Apply, operands: Sequence[Typed], attributes: tuple[Any, ...]) -> Typed:
        """Its result, by calls of `apply`, which either records primitives or runs them."""

    @abstractmethod
    def flops(self, operands: Sequence[Typed], attributes: tuple[Any, ...]) -> int:
        """The least arithmetic that a tuned kernel must do, which a profile divides by its time."""

    def parameters(self, operands: Sequence[Typed], attributes: tuple[Any, ...]) -> Hashable:
        """All that a tuned kernel is told, beside the dtypes and addresses of its dense arrays."""
        return tuple(x.shape for x in operands), attributes

    def describe(self, attributes: tuple[Any, ...]) -> str:
        """As a listing shows them."""
        return ", ".join(map(str, attributes))


def broadcast(name: str, *operands: Typed) -> Shape:
    shape = operands[0].shape
    for operand in operands[1:]:
        if operand.shape != shape and operand.shape:
            try:
                shape = np.broadcast_shapes(shape, operand.shape)
            except ValueError:
                shapes = " and ".join(str(each.shape) for each in operands)
                raise ValueError(f"{name}: the shapes {shapes} do not broadcast") from None
    return shape


def index_error(name: str, index: int, length: int) -> IndexError:
    return IndexError(f"{name}: {index} is out of range for an axis of length {length}")


class Check(NamedTuple):
    """The attributes of `index`, or the same for `require`, whose `name` is its message."""

    length: int
    wraps: bool
    name: str
    is_index: bool = True

    def error(self, value: int) -> Exception:
        return index_error(self.name, value, self.length) if self.is_index else TapeError(self.name)
