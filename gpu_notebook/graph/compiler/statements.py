"""What lowering makes of nodes: each statement fills a flat array from views of others."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gpu_notebook.codegen.ir import Matmul
from gpu_notebook.codegen.windows import Composite
from gpu_notebook.graph.compiler.index_maps import Layout
from gpu_notebook.graph.primitives import Check, Node


@dataclass(eq=False, slots=True)
class Value:
    """A flat array. It only gets memory if a kernel other than its own reads it, or it is kept."""

    size: int
    dtype: np.dtype[Any]
    home: int | None = None  # The number of the tensor that holds it.
    is_output: bool = False
    writers: list[Statement] = field(default_factory=list)
    readers: list[Statement] = field(default_factory=list)


class View(NamedTuple):
    source: Value | np.generic | None  # None is 0, 1, 2 and so on.
    layout: Layout


class Folding(NamedTuple):
    """Positions seen as `outer x length x inner`. A fold leaves `outer x parts x inner`."""

    outer: int
    length: int
    inner: int
    parts: int = 1


@dataclass(eq=False, slots=True)
class Statement:
    """`result = op(*reads)` at each of `size` positions.

    The second read of `take` and `scatter` is an index, which moves the first read or the write
    by `index_stride`.
    """

    op: str
    reads: list[View]
    result: Value
    size: int
    node: Node
    folding: Folding | None = None
    write: Layout | None = None  # Given if it writes only some of the result.
    index_stride: int = 0
    product: Matmul | None = None
    check: Check | None = None
    sliding: Composite | None = None  # It has a `write` too, so it is alone in its kernel.

    def reads_directly(self, position: int) -> bool:
        """Whether a read's layout alone says which element each position needs."""
        return not (self.product or self.sliding or (self.op == "take" and position == 0))
