"""`x[i]` for one element: a view in PyTorch, but a copy in NumPy.

Here it is a view until that element alone is replaced, and then keeps the old value. So a kernel
can write through it, and `x[i], x[j] = x[j], x[i]` or `old = x[i]; x[i] += 1` mean what they seem.
"""

from __future__ import annotations

import weakref

from gpu_notebook.tensors import dispatch
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.tensor import Tensor

_MIN_LIMIT = 64  # Elements that are taken between two sweeps for those that have gone.


class _Taken:
    """The elements of one storage that have been taken, and that someone may still have."""

    def __init__(self) -> None:
        self.places: dict[object, list[weakref.ref[Tensor]]] = {}
        self._room = _MIN_LIMIT

    def add(self, element: Tensor) -> None:
        self.places.setdefault(_place(element), []).append(weakref.ref(element))
        self._room -= 1
        if self._room <= 0:
            alive = {
                k: [x for x in refs if x() is not None] for k, refs in list(self.places.items())
            }
            self.places = {place: refs for place, refs in alive.items() if refs}
            self._room = _MIN_LIMIT + sum(map(len, self.places.values()))


def note_taken(element: Tensor) -> None:
    storage = element._storage.base
    storage.taken = storage.taken or _Taken()
    storage.taken.add(element)


def keep_old_values(target: Tensor, value: Tensor) -> None:
    """Before `value` is assigned to the element that `target` views."""
    taken: _Taken | None = target._storage.base.taken
    for weak in taken.places.pop(_place(target), ()) if taken else ():
        if (element := weak()) is value:  # As at the end of `x[i] += 1`.
            note_taken(value)
        elif element is not None and element._base is not None:
            element._tracks()
            element._storage, element._base = dispatch.copy(element._storage), None


def _place(element: Tensor) -> object:
    """One that a tape shares with the code around it stays a view."""
    return element._storage.layout.offset, state.recording and state.recording.clock
