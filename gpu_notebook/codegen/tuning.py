"""What a device tells the graph compiler about itself, and what its tuned kernels are told."""

import math
from collections.abc import Container
from dataclasses import dataclass
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Tuning:
    """How a device wants a graph partitioned into kernels."""

    longest_row: int  # Longer reductions are done in parts, for accuracy and to use all cores.
    longest_column: int  # The same, for reductions that leave an inner axis.
    min_matmul_work: float  # A matmul of fewer multiplications is an ordinary reduction.
    fuses_matmuls: bool  # Whether a matmul's kernel may have a body.
    has_blas: bool = True  # Whether it runs matmuls that are not tiled.
    has_tiles: bool = False
    max_buffers: float = math.inf  # In one kernel.
    composites: Container[str] = frozenset()  # The composite primitives that it has kernels for.


class CompositeCall(NamedTuple):
    """A composite primitive for a tuned kernel. Its buffers are dense, and the result is last."""

    op: str
    parameters: Any  # What `Composite.parameters` gives.
