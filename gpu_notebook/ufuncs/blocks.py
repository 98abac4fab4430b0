"""Applying a function to host arrays a block at a time.

The device's copies of a block take the same memory each time, so on `cpu` they stay in the cache,
and no conversion or broadcast is ever larger than one block.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends import transfers
from gpu_notebook.backends.arrays import HostArray
from gpu_notebook.backends.interface import Device
from gpu_notebook.support import emulated
from gpu_notebook.tensors.state import changed
from gpu_notebook.tensors.storage import Shape, Storage
from gpu_notebook.tensors.tensor import Tensor, over
from gpu_notebook.toolchain.pools import build_pool
from gpu_notebook.ufuncs.functions import DType, Operand, ScalarFunction, Types

Index = tuple[Any, ...]

# In a block. Larger ones take fewer launches, and smaller ones less memory and cache.
_ELEMENTS_ON_CPU = 1 << 21
_ELEMENTS = 1 << 22
_FEW_ELEMENTS = 1 << 16  # A launch copies so few more quickly by itself.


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

    def parts(index: Index, place: Callable[..., Operand]) -> list[Operand]:
        pairs = zip(expanded, types.parameters, strict=True)
        return [place(x[index], wanted) if isinstance(x, np.ndarray) else x for x, wanted in pairs]

    def upload(index: Index) -> list[Operand]:
        return parts(index, functools.partial(_converted_on, device))

    def fetch(index: Index, found: Tensor | NDArray[Any]) -> None:
        target = result[index].reshape(-1)
        if isinstance(found, Tensor):
            HostArray(target).copy_from(device, found._storage.span())
        else:
            target[:] = found

    with changed(recording=None):  # A tape freezes what is computed from host arrays alone.
        if not device.uses_numpy or len(indices) == 1:
            # Integers stay on the host, where JavaScript looks at their range.
            are_floats = all(dtype.kind == "f" for dtype in types.parameters)
            uploads = device.uses_numpy and are_floats and result.size > _FEW_ELEMENTS
            for index in indices:
                given = upload(index) if uploads else parts(index, _flat)
                fetch(index, function.run(types, given, (result[index].size,)))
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


def _flat(array: NDArray[Any], dtype: DType) -> NDArray[Any]:
    return np.ascontiguousarray(array, dtype).reshape(-1)


def _converted_on(device: Device, array: NDArray[Any], dtype: DType) -> Tensor:
    """One pass converts, broadcasts and copies it, for a device that `uses_numpy`."""
    buffer = device.allocate_result(array.size * dtype.itemsize)
    np.copyto(device.view(buffer, array.shape, dtype), array, casting="unsafe")
    if emulated.replaces_libraries():
        transfers.note("to_device", buffer.nbytes)
    return over(Storage(device, (array.size,), dtype, buffer))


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
