"""Pickles and deep copies. As in PyTorch, tensors that share memory go on sharing it.

A pickle calls `Tensor._unpickle` with plain data, so it depends on no module's path.
"""

from __future__ import annotations

import copy
import copyreg
from collections.abc import Iterable
from typing import Any

import numpy as np

from gpu_notebook.tensors import autograd, ops
from gpu_notebook.tensors.ops import views
from gpu_notebook.tensors.ops.operands import no_gradient_through
from gpu_notebook.tensors.state import changed, state
from gpu_notebook.tensors.storage import Elements, Step, Storage, view_through
from gpu_notebook.tensors.tensor import Tensor, over

_Steps = list[tuple[str, tuple[Any, ...]]]  # Primitives with their attributes.


def reduce(x: Tensor, kind: type[Tensor] = Tensor) -> tuple[Any, ...]:
    x._readable()
    return kind._unpickle, _parts(x)


def _reduce_storage(storage: Storage) -> Any:
    """Tensors refer to their storage, which a pickle then holds only once."""
    return Tensor._unpickle, (over(storage).numpy(), storage.device.name)


copyreg.pickle(Storage, _reduce_storage)


def unpickle(kind: type[Tensor], source: Any, *parts: Any) -> Any:
    if isinstance(source, np.ndarray):
        return ops.tensor(source, device=parts[0])._storage
    return _view(source, *parts) if isinstance(source, Tensor) else _tensor(kind, source, *parts)


def deep_copy(x: Tensor, memo: dict[int, Any], kind: type[Tensor] = Tensor) -> Tensor:
    """A parameter gives its class. It is copied at once even in a tape."""
    source, *parts = _parts(x)
    if isinstance(source, Tensor):
        return _view(copy.deepcopy(source, memo), *parts)
    if kind is Tensor:
        x._readable()
    with changed(recording=None):
        if id(source) not in memo:
            memo[id(source)] = ops.tensor(over(source))._storage
        made = _tensor(kind, memo[id(source)], *parts)
    if state.tracks_gradients and x._origin is not None:
        autograd.block("deepcopy", made, no_gradient_through("`copy.deepcopy`"))
    return made


def _parts(x: Tensor) -> tuple[Any, ...]:
    """The arguments of `_view` or of `_tensor`.

    A view is taken again from the copy of its base, whose gradient it then shares.
    """
    x._tracks()
    if x._base is not None:
        return x._base, plain(views.steps_from_base(x)), x.name, x._followed is not views.DETACHED
    return x._storage.base, plain(x._storage.steps()), x.name, x._is_variable()


def _tensor(
    kind: type[Tensor], source: Elements, steps: _Steps, name: str | None, requires_grad: bool
) -> Tensor:
    made = over(view_through(source, steps), object.__new__(kind))
    made.name, made.requires_grad = name, requires_grad
    return made


def _view(x: Tensor, steps: _Steps, name: str | None, follows_base: bool) -> Tensor:
    with changed(tracks_gradients=follows_base):
        for op, attributes in steps:
            x = views.view(x, op, *attributes)
    x.name = name
    return x


def plain(steps: Iterable[Step]) -> _Steps:
    return [(step.op, step.attributes) for step in steps]
