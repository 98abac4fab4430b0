"""Pickles and deep copies. As in PyTorch, tensors that share memory go on sharing it."""

from __future__ import annotations

import copy
import copyreg
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from gpu_notebook.tensors import autograd, ops
from gpu_notebook.tensors.ops import views
from gpu_notebook.tensors.state import changed, state
from gpu_notebook.tensors.storage import Elements, Step, Storage, View, view_through
from gpu_notebook.tensors.tensor import Tensor, over


def reduce_view(x: Tensor, base: Tensor) -> tuple[Callable[..., Tensor], tuple[Any, ...]]:
    """It is taken again from the copy of its base, whose gradient it then shares."""
    steps = [step._replace(previous=None) for step in views.steps_from_base(x)]
    return _view_again, (base, steps, x._followed is views.CUT, x.name)


def _view_again(base: Tensor, steps: list[Step], is_cut: bool, name: str | None) -> Tensor:
    with changed(tracks_gradients=not is_cut):
        view = views.through(base, steps)
    view.name = name
    return view


def deep_copy(x: Tensor, memo: dict[int, Any], blank: Tensor | None = None) -> Tensor:
    """A parameter gives a blank of its class. It is copied at once even in a tape."""
    x._tracks()
    if x._base is not None:
        again, (base, *rest) = reduce_view(x, x._base)
        return again(copy.deepcopy(base, memo), *rest)
    elements = x._readable() if blank is None else x._storage
    with changed(recording=None):
        if id(storage := elements.base) not in memo:
            memo[id(storage)] = ops.tensor(over(storage))._storage
        made = over(view_through(memo[id(storage)], _steps(elements)), blank)
        made.name, made.requires_grad = x.name, x._is_variable()
    if state.tracks_gradients and x._origin is not None:
        autograd.block("deepcopy", made, ops.no_gradient_through("`copy.deepcopy`"))
    return made


def _steps(elements: Elements) -> list[tuple[str, tuple[Any, ...]]]:
    return [(step.op, step.attributes) for step in elements.steps()]


def _unpickle_storage(array: NDArray[Any], device: str) -> Elements:
    return ops.tensor(array, device=device)._storage


# Tensors refer to their storage, which a pickle then holds only once.
copyreg.pickle(Storage, lambda x: (_unpickle_storage, (over(x).numpy(), x.device.name)))  # type: ignore[arg-type, return-value]
copyreg.pickle(View, lambda x: (view_through, (x.base, _steps(x))))  # type: ignore[arg-type, return-value]
