"""The functions that pickles of earlier versions call. Their names and parameters are fixed.

Those pickles look for them in `tape.tensor`, `tape.storage` and `tape.pickling`, so `__init__.py`
enters this module under each of these names.
"""

from typing import Any

import numpy as np

from gpu_notebook.tensors import pickling
from gpu_notebook.tensors.storage import Step as Step
from gpu_notebook.tensors.storage import view_through as view_through
from gpu_notebook.tensors.tensor import Tensor


def _unpickle(data: Any, device: str, name: str | None, requires_grad: bool) -> Any:
    """`data` is an array, or elements that have been unpickled on their device."""
    elements = _unpickle_storage(data, device) if isinstance(data, np.ndarray) else data
    return pickling.unpickle(Tensor, "tensor", elements, [], name, requires_grad)


def _unpickle_storage(array: Any, device: str) -> Any:
    return pickling.unpickle(Tensor, "storage", array, device)


def _view_again(base: Tensor, steps: list[Step], is_detached: bool, name: str | None) -> Any:
    plain = [(step.op, step.attributes) for step in steps]
    return pickling.unpickle(Tensor, "view", base, plain, name, not is_detached)
