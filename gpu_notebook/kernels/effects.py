"""What a launch means for gradients: it has none itself, and it may overwrite what one needs."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from gpu_notebook.backends.arrays import is_from
from gpu_notebook.backends.interface import Device
from gpu_notebook.errors import TapeError
from gpu_notebook.kernels.arguments import Call, Memory
from gpu_notebook.tensors import autograd, dispatch
from gpu_notebook.tensors.arrays import TensorArray
from gpu_notebook.tensors.ops.operands import has_gradient
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.tensor import Tensor

_SAMPLE = 4096  # Elements. Most results differ from what they overwrite in the first few.


def no_gradient(what: str) -> str:
    return f"the {what} has no gradient: call it inside a `@gn.custom_op`, or on `x.detach()`"


def before_launch(kernel: str, call: Call) -> None:
    """Whether it is done now or recorded."""
    if state.tracks_gradients and any(isinstance(x, Tensor) and x._tracks() for x in call.arrays):
        _block_gradients(kernel, call)
    for memory in call.memories.values():
        if memory.is_written and isinstance(memory.array, TensorArray):
            dispatch.note_write(memory.array.elements)


def _block_gradients(kernel: str, call: Call) -> None:
    """Whatever it writes may depend on a tensor that has a gradient.

    A leaf or a `grad` that it writes is being updated, as by `assign`.
    """
    refusal = no_gradient(f"kernel {kernel}")
    floats = [(name, x) for name, x, m in call.targets if m.array.dtype.kind not in "biuS"]
    written = {id(x) for _, x, _ in call.targets}
    reads_other = has_gradient([x for x in call.arrays if id(x) not in written])
    for name, x in floats:
        if not isinstance(x, Tensor):
            raise TapeError(f"{refusal}. It would be lost in `{name}`, which is not a tensor.")
        if reads_other and x._root()._is_variable():
            raise TapeError(
                f"{refusal}. If it updates the leaf `{name}`, call it in `gn.no_grad()`."
            )
    for name, x in floats:
        root = x._root()
        if not (root._is_variable() or root._storage.is_gradient):
            cure = f". If it only reads `{name}`, declare that `const`."
            autograd.block(kernel, root, refusal + cure)


class TorchWrites:
    """Tells PyTorch of a launch's writes, so that its own backward passes notice them.

    Many pointers that are only read lack `const`, so values are compared. For a tensor that is used
    in place that takes a copy, and is done only if it has a gradient.
    """

    def __init__(self, call: Call) -> None:
        self._tensors: list[tuple[Any, Memory, Any]] = [
            (x, memory, x.detach().clone() if x.requires_grad and not memory.is_copy else None)
            for _, x, memory in call.targets
            if is_from(x, "torch", "Tensor")
        ]

    def report(self, device: Device) -> None:
        """After the launch, and before copies go back."""
        torch = sys.modules.get("torch")
        for tensor, memory, old in self._tensors:
            if memory.is_copy:
                is_same = _is_unchanged(device, memory, _SAMPLE) and _is_unchanged(device, memory)
            else:
                is_same = old is not None and tensor.allclose(old, 0, 0, equal_nan=True)
            if torch is not None and not is_same:
                torch.autograd.graph.increment_version(tensor)


def _is_unchanged(device: Device, memory: Memory, count: int | None = None) -> bool:
    """Whether the first elements of a staged copy still have the bits of its array's."""
    assert memory.buffer is not None
    old = np.ravel(memory.array.to_host())[:count].view(np.uint8)
    new = np.empty_like(old)
    device.download(memory.buffer, new)
    return np.array_equal(old, new)
