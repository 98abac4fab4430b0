"""Applying a function to host arrays a block at a time.

The device's copies of a block take the same memory each time, so on `cpu` they stay in the cache,
and no conversion or broadcast is ever larger than one block.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.arrays import HostArray
from gpu_notebook.tensors.arrays import copy_of
from gpu_notebook.tensors.state import changed
from gpu_notebook.tensors.storage import Shape
from gpu_notebook.tensors.tensor import Tensor, over
from gpu_notebook.toolchain.pools import build_pool
from gpu_notebook.ufuncs.functions import Operand, ScalarFunction, Types

Index = tuple[Any, ...]

# In a block. Larger ones take fewer launches, and smaller ones less memory and cache.
_ELEMENTS_ON_CPU = 1 << 21
_ELEMENTS = 1 << 22


def apply(
    function: ScalarFunction, types: Types, operands: Sequence[Operand], shape: Shape
) -> NDArray[Any]:
    result, device = np.empty(shape, types.result), function.device
    if not result.size:
        return result
    expanded = [
        np.broadcast_to(x, shape) if isinstance(x, np.ndarray) and x.shape != shape else x
        for x in operands
    ]
    indices = list(_blocks(shape, _ELEMENTS_ON_CPU if device.uses_numpy else _ELEMENTS))

    def parts(index: Index) -> list[Operand]:
        pairs = zip(expanded, types.parameters, strict=True)
        return [
            np.ascontiguousarray(x[index], wanted).reshape(-1) if isinstance(x, np.ndarray) else x
            for x, wanted in pairs
        ]

    def upload(index: Index) -> list[Operand]:
        return [
            over(copy_of(HostArray(x), device)) if isinstance(x, np.ndarray) else x
            for x in parts(index)
        ]

    def fetch(index: Index, found: Tensor | NDArray[Any]) -> None:
        target = result[index].reshape(-1)
        if isinstance(found, Tensor):
            HostArray(target).copy_from(device, found._storage.span())
        else:
            target[:] = found

    with changed(recording=None):  # A tape freezes what is computed from host arrays alone.
        if not device.uses_numpy or len(indices) == 1:
            for index in indices:
                fetch(index, function.run(types, parts(index), (result[index].size,)))
            return result
        # The copies take longer than most functions. Launches stay here, where an interrupt comes.
        with build_pool(2) as copier:
            coming = copier.submit(upload, indices[0])
            leaving = copier.submit(lambda: None)
            for index, following in itertools.zip_longest(indices, indices[1:]):
                given = coming.result()
                if following is not None:
                    coming = copier.submit(upload, following)
                found = function.run(types, given, (result[index].size,))
                leaving.result()
                leaving = copier.submit(fetch, index, found)
            leaving.result()
    return result


def _blocks(shape: Shape, max_elements: int) -> Iterator[Index]:
    """Indices of runs of at most so many elements, which cover an array in C order."""
    if math.prod(shape) <= max_elements:
        yield (...,)
        return
    axis = next(n for n in range(len(shape)) if math.prod(shape[n + 1 :]) <= max_elements)
    step = max_elements // math.prod(shape[axis + 1 :])
    for outer in np.ndindex(shape[:axis]):
        for start in range(0, shape[axis], step):
            yield *outer, slice(start, start + step)
