"""A tensor's elements, apart from the history that gives its gradient.

They are a `Storage`, which has memory, or a `View`, which is a storage and a layout.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.interface import Buffer, Device
from gpu_notebook.errors import DeviceError, TapeError
from gpu_notebook.graph import layout as layouts
from gpu_notebook.graph.layout import Layout
from gpu_notebook.graph.layout import Shape as Shape
from gpu_notebook.graph.primitives import Node

tick = itertools.count(1).__next__  # The time, for telling whether a write came after a read.


class Clock:
    """When a tape last ran. Its storages share it, so that a run need not visit each."""

    __slots__ = ("time",)

    def __init__(self) -> None:
        self.time = 0


class Writes:
    """When the elements of a storage were last written.

    A storage keeps this for eager work, and a recording keeps another for what its tape writes.
    """

    __slots__ = ()  # Subclasses hold the attributes, since only one base may have slots.

    written = 0  # All of them.
    written_each: NDArray[np.int64] | None = None  # Each one, through views.

    def note_write(self, storage: Storage, layout: Layout | None) -> None:
        """Of a view, or of all. Elements are told apart only if a backward pass may need some."""
        if layout is None or not storage.is_saved:
            self.written = tick()  # type: ignore[misc]
            return
        if self.written_each is None:
            self.written_each = np.zeros(math.prod(storage.shape), np.int64)  # type: ignore[misc]
        layouts.in_numpy(self.written_each, layout, self.written_each.dtype)[...] = tick()

    def last(self, layout: Layout) -> int:
        if (times := self.written_each) is None:
            return self.written
        return int(layouts.in_numpy(times, layout, times.dtype).max(initial=self.written))


class Step(NamedTuple):
    """A reshape, transpose, slice or broadcast, with those before it."""

    previous: Step | None
    op: str
    attributes: tuple[Any, ...]
    operand_shape: Shape


class Elements:
    """What a storage and a view have in common."""

    __slots__ = ("__weakref__", "device", "dtype", "grad", "name", "shape")

    device: Device
    dtype: np.dtype[Any]
    shape: Shape
    name: str | None
    grad: Gradient | None  # That of its first leaf, for names and files.
    layout: Layout
    last_step: Step | None
    base: Storage  # The storage that they lie in.
    view: Callable[[], Any]  # As an array of the device's own library, over the same memory.
    span: Callable[[], Buffer]  # The memory from the first of them to the last.

    @property
    def is_gradient(self) -> bool:
        """Whether they are what `grad` gave: a view that no step leads to."""
        return self.last_step is None and self.base is not self

    @property
    def is_whole(self) -> bool:
        """Whether they are all those of their storage, in its order."""
        return self.layout.is_contiguous and math.prod(self.shape) == math.prod(self.base.shape)

    def viewed(self, op: str, attributes: tuple[Any, ...]) -> View | None:
        """The result of a checked primitive. None for a reshape that has to copy."""
        layout = layouts.after(self.layout, op, attributes)
        anchor = self.anchor if isinstance(self, View) else Anchor(self.base)
        return layout and View(anchor, layout, Step(self.last_step, op, attributes, self.shape))

    def steps(self, after: Step | None = None) -> list[Step]:
        """What leads to them from their storage, or from an earlier step."""
        found, step = [], self.last_step
        while step is not None and step is not after:
            found.append(step)
            step = step.previous
        return found[::-1]

    def described(self) -> str:
        if self.name is not None:
            return f"`{self.name}`"
        name = self.base.name
        return f"a tensor of shape {self.shape}" if name is None else f"a view of `{name}`"


class Storage(Elements, Writes):
    """`buffer` is None for the result of a recorded operation until its tape runs."""

    __slots__ = (
        "buffer", "checksum", "clocks", "is_exposed", "is_saved", "misordered", "moved",
        "replayed", "taken", "writable", "written", "written_each",
    )  # fmt: skip
    last_step = None

    def __init__(
        self, device: Device, shape: Shape, dtype: np.dtype[Any], buffer: Buffer | None
    ) -> None:
        if device.lacks and dtype.name in device.lacks:
            raise DeviceError(
                f"{device.name} has no {dtype}. Use float32, as in `gn.tensor(data, np.float32)`, "
                "or another device."
            )
        self.device, self.shape, self.dtype, self.buffer = device, shape, dtype, buffer
        self.name = self.grad = None
        self.writable = True
        # For a module's variable: what is wrong with the order of a dtype's fields, if anything.
        self.misordered: Callable[[np.dtype[Any]], str | None] | None = None
        self.written, self.written_each = 0, None  # Outside tapes.
        self.replayed = 0  # By tapes that are gone.
        self.clocks: tuple[Clock, ...] = ()  # Of the tapes that overwrite it.
        self.taken: Any = None  # For `ops/elements.py`: the single elements that are in use.
        self.moved = 0  # When `Module.to` gave its tensor another storage.
        self.is_saved = False  # Whether a backward pass has ever needed it.
        self.is_exposed = False  # Whether it can change unseen, as when another library shares it.
        self.checksum: int | None = None  # From when it was exposed, if it had been saved by then.

    @property
    def base(self) -> Storage:  # type: ignore[override]
        return self

    @property
    def layout(self) -> Layout:  # type: ignore[override]
        return layouts.contiguous(self.shape)

    def memory(self) -> Buffer:
        if self.buffer is None:
            raise TapeError(
                f"{self.described()} has no value yet: a tape computes it, and that tape has not "
                "run. Call its `run()` first."
            )
        return self.buffer

    span = memory

    def view(self) -> Any:
        return self.device.view(self.memory(), self.shape, self.dtype)

    def last_write(self) -> int:
        """Of all of it."""
        return max(self.written, self.replayed, *(clock.time for clock in self.clocks))


class Anchor:
    """What a view and the views of it share, so that all can be moved to a copy at once."""

    __slots__ = ("__weakref__", "original", "storage")

    def __init__(self, storage: Storage) -> None:
        self.storage = self.original = storage


class View(Elements):
    """Eager operations use its layout. A tape records its steps, which it can fuse."""

    __slots__ = ("anchor", "last_step", "layout", "recorded")

    def __init__(self, anchor: Anchor, layout: Layout, last_step: Step | None) -> None:
        self.anchor, self.layout, self.last_step = anchor, layout, last_step
        self.device, self.dtype = anchor.storage.device, anchor.storage.dtype
        self.shape, self.name, self.grad = layout.shape, None, None
        self.recorded: tuple[Node, Node] | None = None  # Its storage's node in a tape, and its own.

    @property
    def base(self) -> Storage:  # type: ignore[override]
        return self.anchor.storage

    def in_original(self) -> View:
        """The same view of where it was before it was moved."""
        return View(Anchor(self.anchor.original), self.layout, self.last_step)

    def span(self) -> Buffer:
        whole = self.base.memory()
        start, end = (number * self.dtype.itemsize for number in self.layout.span())
        return whole if end - start == whole.nbytes else self.device.part(whole, start, end)

    def view(self) -> Any:
        array = self.anchor.storage.view()
        if isinstance(array, np.ndarray):
            return layouts.in_numpy(array, self.layout, self.dtype)
        for step in self.steps():
            array = layouts.VIEWS[step.op](array, *step.attributes)
        return array


class TensorBase:
    """As much of a Tensor as the modules below `tensor.py` know. Every instance is a Tensor."""

    __slots__ = ("__weakref__", "_origin", "_requires_grad", "_storage")

    _storage: Elements
    _origin: object  # None for a leaf.
    _requires_grad: bool  # A view's, like its origin, is up to date only after `_tracks()`.

    def _is_variable(self) -> bool:
        return self._requires_grad and self._origin is None


class Gradient:
    """The state of a leaf's `grad`. `gradients.py` has the rules by which it changes."""

    def __init__(self, storage: Storage | None = None) -> None:
        self.storage = storage
        self.is_recorded = storage is not None  # Whether a tape uses its storage.
        self.is_awaited = False  # Whether a tape that sets it has yet to run.
        self.lent: TensorBase | None = None  # What `grad` gives, while it is the same gradient.
        self.is_marked, self._marked_at = self.is_recorded, 0

    @property
    def is_set(self) -> bool:
        """Whether PyTorch's would be other than None. Writing `tape["w.grad"]` sets it too."""
        if self.is_marked or (storage := self.storage) is None:
            return self.is_marked
        return self._marked_at < storage.written == storage.last_write()

    def mark(self, is_set: bool) -> None:
        self.is_marked, self._marked_at, self.is_awaited = is_set, tick(), False


def view_through(elements: Elements, steps: Iterable[tuple[str, tuple[Any, ...]]]) -> Elements:
    """The view that some checked primitives lead to."""
    for op, attributes in steps:
        if (view := elements.viewed(op, attributes)) is None:
            raise ValueError(f"a {op} of {elements.described()} cannot be a view")
        elements = view
    return elements
