"""A leaf's `grad`: whether it has one, and the memory that holds it.

In PyTorch, setting `grad` to None lets go of a tensor, and the next backward pass makes another.
A tape is compiled for fixed memory. So a gradient that a tape uses keeps its storage, which holds
zeros while it is None. Users get a view of it, and a view that they keep is moved to a copy.
"""

from __future__ import annotations

import weakref
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpu_notebook.tensors import assumptions, dispatch, ops, saved
from gpu_notebook.tensors.state import changed, state
from gpu_notebook.tensors.storage import Anchor, Storage, View, tick
from gpu_notebook.tensors.tensor import Tensor, over


class _Loan:
    """The tensor that `grad` gives, for as long as it is the same gradient."""

    def __init__(self) -> None:
        self.tensor: Tensor | None = None

    def lend(self, storage: Storage) -> Tensor:
        if self.tensor is None:
            self.tensor = over(View(Anchor(storage), storage.layout, None))
            self.tensor._is_recorded = False
        return self.tensor

    def end(self) -> None:
        """Whoever still has that tensor, or a view of it, keeps the values."""
        if self.tensor is not None and isinstance(self.tensor._storage, View):
            weak, self.tensor = weakref.ref(self.tensor._storage.anchor), None
            if (anchor := weak()) is not None:
                anchor.storage = saved.stand_in(anchor.storage)


class Gradient:
    def __init__(self, storage: Storage | None = None) -> None:
        self.storage = storage
        self.is_recorded = storage is not None  # Whether a tape uses its storage.
        self.is_awaited = False  # Whether a tape that sets it has yet to run.
        self.loan = _Loan()
        self._is_marked, self._marked_at = self.is_recorded, 0

    @property
    def is_set(self) -> bool:
        """Whether PyTorch's would be other than None. Writing `tape["w.grad"]` sets it too."""
        if self._is_marked or (storage := self.storage) is None:
            return self._is_marked
        return self._marked_at < storage.written == storage.last_write()

    def mark(self, is_set: bool) -> None:
        if self.is_recorded and (is_set != self._is_marked or self.is_awaited):
            assumptions.note_passing_change()
        self._is_marked, self._marked_at, self.is_awaited = is_set, tick(), False

    def end_loan(self) -> None:
        """One that was taken before it had values stays the tape's, as any result of it does."""
        if self.is_set and self.is_recorded:
            self.loan.end()
        self.loan.tensor = None


@dataclass
class Use:
    """What a step of a tape does to a gradient."""

    is_set: bool | None = None  # None while it is as the step found it.
    is_renewed: bool = False  # Whether the step lets go of the one that it found.
    loan: _Loan = field(default_factory=_Loan)


@dataclass
class Mask:
    """Tells a tape's optimiser which gradients are set, where only the run can know."""

    tensor: Tensor
    entries: list[Gradient | bool]
    uploaded: list[bool] | None = None
    is_written: bool = False  # By the tape itself.


class RecordedGradients:
    """Those of one tape. Its kernels do the arithmetic, and this keeps their state in step."""

    def __init__(self) -> None:
        self.uses: dict[Gradient, Use] = {}
        self.masks: list[Mask] = []

    def finish(self) -> None:
        """While the tape still records. From its second step on, it finds what it left itself."""
        for mask in self.masks:
            left = [self.uses[x].is_set if isinstance(x, Gradient) else x for x in mask.entries]
            if all(self.uses[x].is_set is None for x in mask.entries if isinstance(x, Gradient)):
                continue
            mask.is_written = True
            given = [[x is None for x in left], [bool(x) for x in left]]
            is_kept, value = (ops.tensor(x, device=mask.tensor.device) for x in given)
            with changed(phase="update"):
                mask.tensor.assign(ops.where(is_kept, mask.tensor, value))
        for gradient, use in self.uses.items():
            gradient.is_awaited |= bool(use.is_set) and not gradient.is_set
            use.loan = _Loan()  # What the recorded Python has kept is a result of the tape.

    def before_run(self) -> None:
        for mask in self.masks:
            values = [x.is_set if isinstance(x, Gradient) else x for x in mask.entries]
            if mask.is_written or values != mask.uploaded:
                mask.tensor.assign(np.array(values))
                mask.uploaded = values
        for gradient, use in self.uses.items():
            if use.is_renewed:
                gradient.end_loan()
            if use.is_set is not None:
                gradient.mark(use.is_set)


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
        return None if use.is_set is False else use.loan.lend(gradient.storage)
    if not (gradient.is_set or gradient.is_awaited):
        return None
    if gradient.is_recorded and gradient.loan.tensor is None:
        assumptions.note_passing_change()
    return gradient.loan.lend(gradient.storage)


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
        gradient.storage.note_write()
    else:
        old = total(leaf)
        is_first = state.recording is None and not gradient.is_set
        dispatch.overwrite(old._storage, (part if is_first else ops.add(old, part))._storage)
        if state.recording is not None:
            state.recording.note_gradient(old._storage.base)
    _mark(leaf, True)


def replace(leaf: Tensor, value: Any) -> None:
    """`leaf.grad = value`."""
    if value is get(leaf):  # As after `leaf.grad += 1`.
        return _mark(leaf, True)
    with changed(tracks_gradients=False):
        (new := ops.zeros_like(leaf)).assign(value)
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
        use.loan.end()
    if not (gradient.is_recorded and gradient.is_awaited):
        with changed(recording=None):
            gradient.end_loan()
    if not gradient.is_recorded:
        gradient.mark(False)
        gradient.storage = None


def _mark(leaf: Tensor, is_set: bool) -> None:
    if state.recording is None:
        _of(leaf).mark(is_set)
    else:
        _use(leaf).is_set = is_set
