"""The functions that pickles of earlier versions call. Their names and parameters are fixed.

Those pickles look for them in `tape.tensor`, `tape.storage` and `tape.pickling`, so `__init__.py`
enters this module under each of these names.
"""

from typing import Any

from gpu_notebook.tensors.pickling import plain
from gpu_notebook.tensors.storage import Elements
from gpu_notebook.tensors.storage import Step as Step
from gpu_notebook.tensors.storage import view_through as view_through
from gpu_notebook.tensors.tensor import Tensor

_unpickle_storage = Tensor._unpickle


def _unpickle(data: Any, device: str, name: str | None, requires_grad: bool) -> Any:
    """`data` is an array, or elements that have been unpickled on their device."""
    elements = data if isinstance(data, Elements) else _unpickle_storage(data, device)
    return Tensor._unpickle(elements, [], name, requires_grad)


def _view_again(base: Tensor, steps: list[Step], is_detached: bool, name: str | None) -> Any:
    return Tensor._unpickle(base, plain(steps), name, not is_detached)
