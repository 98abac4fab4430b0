"""What lowering makes of nodes: each statement fills a flat array from views of others.

As text, `t0` is a tensor and `v0` a value that a statement computes. An index map follows a name,
unless the whole array is taken in order. The result's dtype and size come last.

    v0 = add(t0, t1[3:0, 4:1])  float32[12]
    v1 = add(v0) reducing 3 x 4 x 1  float32[3]
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gpu_notebook.codegen.ir import Matmul
from gpu_notebook.codegen.tuning import CompositeCall
from gpu_notebook.graph.compiler.index_maps import IndexMap, Run, dense, index_map
from gpu_notebook.graph.primitives import INT64, Check, Node


@dataclass(eq=False, slots=True)
class Value:
    """A flat array. It only gets memory if a kernel other than its own reads it, or it is kept."""

    name: str
    size: int
    dtype: np.dtype[Any]
    tensor: int | None = None  # The number of the one that holds it.
    is_output: bool = False
    writers: list[Statement] = field(default_factory=list)
    readers: list[Statement] = field(default_factory=list)


class View(NamedTuple):
    source: Value | np.generic | None  # None is 0, 1, 2 and so on.
    map: IndexMap

    @property
    def value(self) -> Value:
        """The source, where it is known to be an array."""
        assert isinstance(self.source, Value)
        return self.source

    @property
    def dtype(self) -> np.dtype[Any]:
        return INT64 if self.source is None else self.source.dtype

    @property
    def is_full(self) -> bool:
        """Whether it is all of an array, in order."""
        return isinstance(self.source, Value) and self.map == dense(self.source.size)

    def along(self, axes: Iterable[Iterable[Run]]) -> View:
        """From the same first element, with other runs."""
        return View(self.source, index_map(self.map.offset, itertools.chain.from_iterable(axes)))

    def __str__(self) -> str:
        if isinstance(self.source, Value):
            return self.source.name if self.is_full else f"{self.source.name}{self.map}"
        return f"arange{self.map}" if self.source is None else str(self.source)


class Reduction(NamedTuple):
    """Positions seen as `outer x length x inner`, of which it leaves `outer x parts x inner`."""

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
    node: Node  # The recorded one that it comes from.
    reduction: Reduction | None = None
    write: IndexMap | None = None  # Given if other statements may write the result too.
    index_stride: int = 0
    check: Check | None = None
    matmul: Matmul | None = None
    composite: CompositeCall | None = None
    flops: int = 0  # Of a composite.

    def reads_directly(self, position: int) -> bool:
        """Whether a read's map alone says which element each position needs."""
        return not (self.matmul or self.composite or (self.op == "take" and position == 0))

    def splits(self) -> set[int]:
        """Those that its loop nest must have, whatever it reads."""
        if self.reduction:
            return {self.reduction.inner, self.reduction.inner * self.reduction.length}
        if self.matmul:
            return {self.matmul.columns}
        return self.write.splits() if self.write else set()

    def __str__(self) -> str:
        result = self.result
        text = f"{result.name}{self.write or ''} = {self.op}({', '.join(map(str, self.reads))})"
        if self.reduction:
            outer, length, inner, parts = self.reduction
            text += f" reducing {outer} x {length} x {inner}"
            text += f" in {parts} parts" if parts > 1 else ""
        return f"{text}  {result.dtype}[{result.size}]"
