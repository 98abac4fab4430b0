"""The public operations on tensors, each with its gradient beside it.

Each module imports only from those before it: `primitive`, `views`, `operands`, `axes`,
`elementwise`, `shapes`, `creation`, `writing`, and then the rest.
"""

# mypy: implicit-reexport
# ruff: noqa: F401, F403

import typing as _typing

from gpu_notebook.tensors import tensor as _tensor
from gpu_notebook.tensors.ops.convolution import conv2d, fixed_point, quantized_conv2d
from gpu_notebook.tensors.ops.creation import (
    arange,
    empty,
    empty_like,
    full,
    ones,
    ones_like,
    tensor,
    zeros,
    zeros_like,
)
from gpu_notebook.tensors.ops.elementwise import *
from gpu_notebook.tensors.ops.linear_algebra import cosine_similarity, distance, dot, matmul, norm
from gpu_notebook.tensors.ops.random import manual_seed, normal, uniform
from gpu_notebook.tensors.ops.reductions import *
from gpu_notebook.tensors.ops.shapes import (
    broadcast_to,
    concatenate,
    expand_dims,
    pad,
    reshape,
    squeeze,
    stack,
    swapaxes,
    transpose,
)
from gpu_notebook.tensors.ops.writing import fill

if not _typing.TYPE_CHECKING:  # A type checker reads the imports.
    __all__ = sorted(_tensor.table.operations)
