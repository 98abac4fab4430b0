"""Opens the pickles of tensors that version 0.1 wrote, which name this module's `_unpickle`."""

from typing import Any

from gpu_notebook.tensors import ops
from gpu_notebook.tensors.tensor import Tensor


def _unpickle(array: Any, device: str, name: str | None, requires_grad: bool) -> Tensor:
    return ops.tensor(array, None, device, requires_grad, name)
