"""What a device tells the graph compiler about itself."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """How a device wants its kernels cut."""

    longest_row: int  # Longer folds are done in parts, for accuracy and to use all cores.
    longest_column: int
    min_matmul_work: float  # Products of fewer multiplications are ordinary folds.
    fuses_matmuls: bool  # Whether a product's kernel may have a body.
    has_blas: bool = True  # Whether it runs products that are not tiled.
    has_tiles: bool = False
    most_buffers: float = math.inf  # In one kernel.
    max_buffers: float = math.inf
    has_sliding: bool = False  # Whether it has its own code for convolution and pooling.
