"""A leaf's `grad`: whether it has one, and the memory that holds it.

In PyTorch, setting `grad` to None lets go of a tensor, and the next backward pass makes another.
A tape is compiled for fixed memory. So a gradient that a tape uses keeps its storage, which holds
zeros while it is None. Users get a view of it, and a view that they keep is moved to a copy.
"""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np

from gpu_notebook.tensors import assumptions, dispatch, ops, origins
from gpu_notebook.tensors.recording import Mask, RecordedGradients, Use
from gpu_notebook.tensors.state import changed, state
from gpu_notebook.tensors.storage import Anchor, Gradient, Storage, View, tick
from gpu_notebook.tensors.tensor import Tensor, over


def _lend(lender: Gradient | Use, storage: Storage) -> Tensor:
    """The tensor that `grad` gives, for as long as it is the same gradient."""
    if not isinstance(tensor := lender.lent, Tensor):
        tensor = lender.lent = over(View(Anchor(storage), storage.layout, None))
        tensor._is_recorded = False
    return tensor


def _take_back(lender: Gradient | Use) -> None:
    """Whoever still has the tensor that was lent, or a view of it, keeps the values."""
    if lender.lent is not None and isinstance(lender.lent._storage, View):
        weak, lender.lent = weakref.ref(lender.lent._storage.anchor), None
        if (anchor := weak()) is not None:
            anchor.storage = origins.stand_in(anchor.storage)


def _end_loan(gradient: Gradient) -> None:
    """One that was taken before it had values stays the tape's, as any result of it does."""
    if gradient.is_set and gradient.is_recorded:
        _take_back(gradient)
    gradient.lent = None


def _mark_now(gradient: Gradient, is_set: bool) -> None:
    if gradient.is_recorded and (is_set != gradient.is_marked or gradient.is_awaited):
        assumptions.note_passing_change()
    gradient.mark(is_set)


def finish(recorded: RecordedGradients) -> None:
    """At the end of a recording. From its second step on, a tape finds what it left itself."""
    uses = recorded.uses
    for mask in recorded.masks:
        if all(uses[x].is_set is None for x in mask.entries if isinstance(x, Gradient)):
            continue
        mask.is_written, tensor = True, over(mask.tensor._storage)
        left = [uses[x].is_set if isinstance(x, Gradient) else x for x in mask.entries]
        is_kept = ops.tensor([x is None for x in left], device=tensor.device)
        value = ops.tensor([bool(x) for x in left], device=tensor.device)
        with changed(phase="update"):
            tensor.assign(ops.where(is_kept, tensor, value))
    for gradient, use in uses.items():
        gradient.is_awaited |= bool(use.is_set) and not gradient.is_set
        use.lent = None  # What the recorded Python has kept is a result of the tape.


def before_run(recorded: RecordedGradients) -> None:
    """Tell a tape which gradients are set, and leave each as the tape's steps will."""
    for mask in recorded.masks:
        values = [x.is_set if isinstance(x, Gradient) else x for x in mask.entries]
        if mask.is_written or values != mask.uploaded:
            over(mask.tensor._storage).assign(np.array(values))
            mask.uploaded = values
    for gradient, use in recorded.uses.items():
        if use.is_renewed:
            _end_loan(gradient)
        if use.is_set is not None:
            _mark_now(gradient, use.is_set)


def _of(leaf: Tensor) -> Gradient:
    if leaf._gradient is None:
        leaf._gradient = Gradient()
        leaf._storage.grad = leaf._storage.grad or leaf._gradient
    return leaf._gradient


def _use(leaf: Tensor) -> Use:
    """In the tape that is recording. A leaf that it makes anew gets new zeros too."""
    assert state.recording is not None
    gradient = _of(leaf)
    use = state.recording.gradients.uses.setdefault(gradient, Use())
    if gradient.storage is None:
        with changed(recording=state.recording if leaf._is_recorded else None):
            gradient.storage = ops.zeros_like(leaf)._storage.base
        use.is_set = False if leaf._is_recorded else None
    gradient.is_recorded = True
    return use


def total(leaf: Tensor) -> Tensor:
    """The gradient's own memory, for a leaf that has one or that a tape records."""
    if state.recording is not None:
        _use(leaf)
    storage = _of(leaf).storage
    assert storage is not None
    return over(storage)


def get(leaf: Tensor) -> Tensor | None:
    gradient = leaf._gradient
    if gradient is None or gradient.storage is None:
        return None
    if state.recording is not None:
        use = _use(leaf)
        return None if use.is_set is False else _lend(use, gradient.storage)
    if not (gradient.is_set or gradient.is_awaited):
        return None
    if gradient.is_recorded and gradient.lent is None:
        assumptions.note_passing_change()
    return _lend(gradient, gradient.storage)


def is_set(leaf: Tensor) -> bool | None:
    """None in a tape that finds the gradient as earlier work leaves it."""
    if state.recording is not None:
        return _use(leaf).is_set if leaf._requires_grad or leaf._gradient else False
    return leaf._gradient is not None and leaf._gradient.is_set


def mask_of(leaves: list[Tensor]) -> Tensor:
    """In a tape: bools that say at each step which of some leaves have a gradient."""
    assert state.recording is not None
    entries = [_of(x) if (known := is_set(x)) is None else known for x in leaves]
    tensor = ops.tensor(np.zeros(len(leaves), bool), device=leaves[0].device)
    state.recording.gradients.masks.append(Mask(tensor, entries))
    return tensor


def accumulate(leaf: Tensor, part: Tensor) -> None:
    if part.dtype != leaf.dtype or part._storage.device is not leaf._storage.device:
        part = ops.tensor(part, leaf.dtype, leaf.device)  # The model has been moved since.
    gradient = _of(leaf)
    if state.recording is None and gradient.storage is None:
        gradient.storage = dispatch.copy(part._storage)  # Other leaves may get the same tensor.
        gradient.storage.written = tick()
    else:
        old = total(leaf)
        is_first = state.recording is None and not gradient.is_set
        dispatch.overwrite(old._storage, (part if is_first else ops.add(old, part))._storage)
        if state.recording is not None:
            state.recording.note_gradient(old._storage.base)
    _mark(leaf, True)


def replace(leaf: Tensor, value: Any) -> None:
    """`leaf.grad = value`."""
    if value is None:
        return clear(leaf)
    if value is get(leaf):  # As after `leaf.grad += 1`.
        return _mark(leaf, True)
    with changed(tracks_gradients=False):
        new = ops.zeros_like(leaf)
        new.assign(value)
        clear(leaf)
        accumulate(leaf, new)


def clear(leaf: Tensor, set_to_none: bool = True) -> None:
    """Let go of the gradient, or fill it with zeros."""
    if leaf._gradient is None and not (leaf._requires_grad and state.recording is not None):
        return
    gradient = _of(leaf)
    with changed(phase="backward", scope=("zero_grad",)):
        if set_to_none:
            _let_go(leaf, gradient)
        is_kept = gradient.is_recorded if set_to_none else gradient.is_set
        if is_kept or state.recording is not None:
            total(leaf).assign(0)
        if set_to_none:
            _mark(leaf, False)


def move(leaf: Tensor) -> None:
    """After the leaf has been given another device or dtype."""
    old, leaf._gradient = leaf._gradient, None
    if old is not None and old.is_set and old.storage is not None:
        accumulate(leaf, over(old.storage))


def _let_go(leaf: Tensor, gradient: Gradient) -> None:
    if state.recording is not None:
        use = _use(leaf)
        use.is_renewed = True
        _take_back(use)
    if not (gradient.is_recorded and gradient.is_awaited):
        with changed(recording=None):
            _end_loan(gradient)
    if not gradient.is_recorded:
        gradient.mark(False)
        gradient.storage = None


def _mark(leaf: Tensor, is_set: bool) -> None:
    if state.recording is None:
        _mark_now(_of(leaf), is_set)
    else:
        _use(leaf).is_set = is_set
