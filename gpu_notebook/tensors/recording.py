"""What a tape records: sections of pure operations, with users' kernel launches between them.

Inside a section, an assignment only changes which node a storage stands for. The section reads
storages at its start and writes them at its end, so its nodes can be fused and reordered freely.
"""

from __future__ import annotations

import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpu_notebook.backends.interface import Buffer, Device, UserLaunch
from gpu_notebook.errors import TapeError
from gpu_notebook.graph.inference import infer
from gpu_notebook.graph.layout import Layout
from gpu_notebook.graph.primitives import FLOAT32, Node, Result
from gpu_notebook.support.weak import WeakKeys
from gpu_notebook.tensors.assumptions import Assumptions, Setting
from gpu_notebook.tensors.storage import (
    Clock,
    Elements,
    Gradient,
    Storage,
    TensorBase,
    View,
    Writes,
)

Operand = Elements | np.generic

MAX_NODES = 2_000_000  # It ends a long loop that was recorded by mistake, before memory runs out.


class Labels(threading.local):
    """What a thread's new nodes are labelled with, for listings and graphs."""

    def __init__(self) -> None:
        self.phase = "forward"  # Or "backward" or "update".
        self.scope: tuple[str, ...] = ()  # The layers that are being called, outermost first.


class Section:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.inputs: dict[Node, Storage] = {}
        # Weak, so that a result that nothing refers to any more need not be stored.
        self.values: WeakKeys[Storage, Node] = WeakKeys()

    def outputs(self) -> dict[Storage, Node]:
        return {s: node for s, node in self.values.items() if self.inputs.get(node) is not s}


class Launch(ABC):
    """A recorded launch of a user's kernel."""

    name: str
    storages: Sequence[Storage]
    written: Sequence[Storage]
    made: Sequence[Storage] = ()  # Those that it fills without reading them.
    phase: str
    scope: tuple[str, ...]

    @property
    def read(self) -> list[Storage]:
        return [storage for storage in self.storages if storage not in self.made]

    @abstractmethod
    def bind(self) -> UserLaunch:
        """Its storages have their memory by now."""

    @abstractmethod
    def check(self) -> None:
        """Raise if the kernel may no longer run."""

    @abstractmethod
    def source(self) -> str:
        """As the user wrote it."""

    @abstractmethod
    def variables(self) -> list[Buffer]:
        """What the kernel may write besides its arguments."""


@dataclass
class Use:
    """What a step of a tape does to a gradient."""

    is_set: bool | None = None  # None while it is as the step found it.
    is_renewed: bool = False  # Whether the step lets go of the one that it found.
    lent: TensorBase | None = None  # What `grad` gives in the recorded Python.


@dataclass
class Mask:
    """Tells a tape's optimiser which gradients are set, where only the run can know."""

    tensor: TensorBase
    entries: list[Gradient | bool]
    uploaded: list[bool] | None = None
    is_written: bool = False  # By the tape itself.


class RecordedGradients(NamedTuple):
    """A tape's kernels do the arithmetic. By these, `gradients.py` keeps `grad` in step."""

    uses: dict[Gradient, Use]
    masks: list[Mask]


class _RecordedWrites(Writes):
    """Those of a tape to one storage."""


class _Results(Storage):
    """Stands for all that a tape computes."""

    def described(self) -> str:
        return "a result of a tape"


class Recording:
    """`labels` is the threads' `state`, unless nothing is going to be added."""

    def __init__(self, labels: Labels | None = None) -> None:
        self._labels = labels or Labels()
        self.device: Device | None = None
        self.section = Section()
        self.parts: list[Section | Launch] = [self.section]
        self.held: dict[Elements, None] = {}  # Stored even if nothing else refers to them.
        self.views: WeakKeys[View, None] = WeakKeys()  # They may be given names later.
        self.writes: WeakKeys[Storage, Writes] = WeakKeys()
        self.fills: WeakKeys[Storage, tuple[Section, Node]] = WeakKeys()
        self.clock = Clock()
        self.assumptions = Assumptions()
        self.gradients = RecordedGradients({}, [])
        # Each gradient as its last backward pass leaves it, which the graph view looks at.
        self.backward_results: WeakKeys[Storage, tuple[Section, Node]] = WeakKeys()
        self.leaves: dict[int, weakref.ref[TensorBase]] = {}  # Those that it could differentiate.
        # Checks of what forward passes elsewhere have saved for it, given the number of steps.
        self.needs: list[Callable[[Recording, int], None]] = []
        self._count = 0
        self._after_backward: set[Node] | None = None  # Those still in the forward phase.

    def apply(
        self, op: str, operands: Sequence[Operand], attributes: tuple[Any, ...], out: Storage
    ) -> None:
        self._use(out.device, op)
        nodes = [x if isinstance(x, np.generic) else self._read(x) for x in operands]
        self.section.values[out] = self._add(op, nodes, attributes, (out.shape, out.dtype))

    def overwrite(self, target: Elements, source: Elements) -> None:
        self._use(target.device, "assign")
        base, node = target.base, self._read(source)
        if isinstance(target, View):
            self.note_views(target)
            if not target.is_whole:
                place = target.layout.strides, target.layout.offset
                node = self._add("insert", [self._read(base), node], place)
            elif node.shape != base.shape:
                node = self._add("reshape", [node], (base.shape,))
        self.section.values[base] = node
        if base.grad is not None:
            self._label_update(node)

    def note_write(self, storage: Storage, layout: Layout | None = None) -> None:
        self.writes.setdefault(storage, _RecordedWrites()).note_write(storage, layout)
        if self.fills.pop(storage, None) is None and storage.buffer is not None:
            self.held[storage] = None

    def note_fill(self, storage: Storage, filled: Storage) -> None:
        """A storage was made full of one number. Each step starts it as `filled`, a result."""
        node = self.section.values[storage] = self.section.values[filled]
        self.fills[storage] = self.section, node

    def overwrites(self, elements: Elements, after: int = 0) -> bool:
        """Whether it writes any of these elements, in work that was recorded after some time."""
        writes = self.writes.get(elements.base)
        return writes is not None and writes.last(elements.layout) > after

    def note_views(self, *found: Elements) -> None:
        for view in found:
            if isinstance(view, View):
                self.views[view] = None
                if view.name is not None:
                    self.held[view] = None

    def note_leaf(self, leaf: TensorBase) -> None:
        self.leaves[id(leaf)] = weakref.ref(leaf)

    def note_gradient(self, total: Storage) -> None:
        self.backward_results[total] = self.section, self._read(total)

    def note_backward(self, forward: Iterable[Recording]) -> None:
        """A backward pass has ended, so what overwrites its leaves is an update."""
        self._after_backward = set()
        for recording in {self, *forward}:
            for leaf in recording.leaves.values():
                self.assume_frozen_or_not(leaf())

    def assume_frozen_or_not(self, leaf: TensorBase | None) -> None:
        if leaf is not None:
            self.assumptions.settings["frozen", id(leaf)] = _frozen_or_not(weakref.ref(leaf))

    def launch(self, launch: Launch, device: Device) -> None:
        """Its writes have been noted."""
        self._use(device, launch.name)
        self.section = Section()
        self.parts += [launch, self.section]

    def finish(self, variables: Mapping[str, Any]) -> None:
        """A filled tensor that the tape never overwrites is a leaf, which `assign` can feed."""
        for storage, (section, node) in self.fills.items():
            node.op, node.operands, node.attributes = "input", (), ()
            section.inputs[node] = storage
        self.fills.clear()
        self.assumptions.settings["moved"] = _not_moved(self.storages())
        self.assumptions.finish(variables)

    def check_needs(self, steps: int) -> None:
        """Raise unless its backward passes will find what their forward passes left."""
        for check in self.needs:
            check(self, steps)

    def results(self) -> Storage:
        assert self.device is not None
        results = _Results(self.device, (), FLOAT32, None)
        results.clocks = (self.clock,)
        return results

    def storages(self) -> list[Storage]:
        """All that it reads, writes or has named."""
        found = [elements.base for elements in self.held]
        for part in self.parts:
            found += part.values if isinstance(part, Section) else part.storages
        return list(dict.fromkeys(found))

    def named_views(self) -> list[View]:
        used = set(self.storages())
        views = dict.fromkeys([*self.views, *(x for x in self.held if isinstance(x, View))])
        return [view for view in views if view.name and view.base in used]

    def operations(self) -> int:
        return sum(
            len(p.nodes) - len(p.inputs) if isinstance(p, Section) else 1 for p in self.parts
        )

    def _label_update(self, result: Node) -> None:
        """An optimiser sets the phase itself. This finds the nodes of a hand-written update."""
        unlabelled, stack = self._after_backward, [result]
        while unlabelled and stack:
            if (node := stack.pop()) in unlabelled:
                unlabelled.remove(node)
                node.phase = "update"
                stack += [x for x in node.operands if isinstance(x, Node)]

    def _read(self, elements: Elements) -> Node:
        storage = elements.base
        node = self.section.values.get(storage)
        if node is None:
            node = self._add("input", (), (), (storage.shape, storage.dtype))
            self.section.values[storage] = node
            self.section.inputs[node] = storage
        return self._read_view(elements, node) if isinstance(elements, View) else node

    def _read_view(self, view: View, whole: Node) -> Node:
        """Its steps are recorded once for each value of its storage."""
        if view.recorded is None or view.recorded[0] is not whole:
            self.note_views(view)
            node = whole
            for step in view.steps():
                node = self._add(step.op, [node], step.attributes)
            view.recorded = whole, node
        return view.recorded[1]

    def _add(
        self, op: str, operands: Sequence[Any], attributes: Any, result: Result | None = None
    ) -> Node:
        self._count += 1
        if self._count > MAX_NODES:
            raise TapeError(
                f"a tape holds at most {MAX_NODES:,} operations. Record one step of the loop, "
                "and repeat it with `run(steps)`."
            )
        result = result or infer(op, operands, attributes)
        node = Node(op, operands, attributes, result, self._labels.phase, self._labels.scope)
        self.section.nodes.append(node)
        if self._after_backward is not None and node.phase == "forward":
            self._after_backward.add(node)
        return node

    def _use(self, device: Device, name: str) -> None:
        if self.device is None:
            self.device = device
        elif device is not self.device:
            raise ValueError(
                f"{name}: this is on {device.name}, but the tape's earlier work is on "
                f"{self.device.name}. A tape runs on one device."
            )


def _frozen_or_not(leaf: weakref.ref[TensorBase]) -> Setting:
    def read() -> bool | None:
        return None if (tensor := leaf()) is None else tensor._is_variable()

    def explain(old: bool | None, new: bool | None) -> str | None:
        if (tensor := leaf()) is None:
            return None
        return f"`requires_grad` of {tensor._storage.described()} was {old}, and is now {new}"

    return Setting(read, explain)


def _not_moved(storages: Sequence[Storage]) -> Setting:
    moved = {weakref.ref(storage): storage.moved for storage in storages}

    def read() -> str | None:
        for weak, time in moved.items():
            if (storage := weak()) is not None and storage.moved != time:
                return storage.described()
        return None

    return Setting(read, lambda _, what: f"the model's `to` has moved or converted {what}")
