"""Pickles and deep copies. As in PyTorch, tensors that share memory go on sharing it.

A pickle calls `Tensor._unpickle` with a word and plain data, so it depends on no module's path.
"""

from __future__ import annotations

import copy
import copyreg
from collections.abc import Iterable
from typing import Any

from gpu_notebook.tensors import autograd, ops
from gpu_notebook.tensors.ops import views
from gpu_notebook.tensors.ops.operands import no_gradient_through
from gpu_notebook.tensors.state import changed, state
from gpu_notebook.tensors.storage import Step, Storage, view_through
from gpu_notebook.tensors.tensor import Tensor, over

_Steps = list[tuple[str, tuple[Any, ...]]]  # Primitives with their attributes.


def reduce(x: Tensor, kind: type[Tensor] = Tensor) -> tuple[Any, ...]:
    """A view is taken again from the copy of its base, whose gradient it then shares."""
    x._tracks()
    if x._base is not None:
        return kind._unpickle, ("view", x._base, *_view_parts(x))
    return kind._unpickle, ("tensor", x._readable().base, *_tensor_parts(x))


def _reduce_storage(storage: Storage) -> Any:
    """Tensors refer to their storage, which a pickle then holds only once."""
    return Tensor._unpickle, ("storage", over(storage).numpy(), storage.device.name)


copyreg.pickle(Storage, _reduce_storage)


def unpickle(kind: type[Tensor], what: str, source: Any, *parts: Any) -> Tensor | Storage:
    if what == "storage":
        return ops.tensor(source, device=parts[0])._storage.base
    return _view(source, *parts) if what == "view" else _tensor(kind, source, *parts)


def deep_copy(x: Tensor, memo: dict[int, Any], kind: type[Tensor] = Tensor) -> Tensor:
    """A parameter gives its class. It is copied at once even in a tape."""
    x._tracks()
    if x._base is not None:
        return _view(copy.deepcopy(x._base, memo), *_view_parts(x))
    storage = (x._readable() if kind is Tensor else x._storage).base
    with changed(recording=None):
        if id(storage) not in memo:
            memo[id(storage)] = ops.tensor(over(storage))._storage
        made = _tensor(kind, memo[id(storage)], *_tensor_parts(x))
    if state.tracks_gradients and x._origin is not None:
        autograd.block("deepcopy", made, no_gradient_through("`copy.deepcopy`"))
    return made


def _tensor_parts(x: Tensor) -> tuple[_Steps, str | None, bool]:
    return _plain(x._storage.steps()), x.name, x._is_variable()


def _tensor(
    kind: type[Tensor], storage: Storage, steps: _Steps, name: str | None, requires_grad: bool
) -> Tensor:
    made = over(view_through(storage, steps), object.__new__(kind))
    made.name, made.requires_grad = name, requires_grad
    return made


def _view_parts(x: Tensor) -> tuple[_Steps, str | None, bool]:
    return _plain(views.steps_from_base(x)), x.name, x._followed is not views.DETACHED


def _view(x: Tensor, steps: _Steps, name: str | None, follows_base: bool) -> Tensor:
    with changed(tracks_gradients=follows_base):
        for op, attributes in steps:
            x = views.view(x, op, *attributes)
    x.name = name
    return x


def _plain(steps: Iterable[Step]) -> _Steps:
    return [(step.op, step.attributes) for step in steps]
