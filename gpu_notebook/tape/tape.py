"""Recording tensor work once, and replaying it."""

from __future__ import annotations

import collections
import functools
import re
import weakref
from collections.abc import Callable, Iterable
from typing import Any, Self, SupportsIndex

from gpu_notebook.errors import TapeError
from gpu_notebook.support.locks import new_lock
from gpu_notebook.support.tracebacks import drop_frames, public
from gpu_notebook.support.weak import WeakKeys, WeakValues
from gpu_notebook.support.wording import counted
from gpu_notebook.tape import inspection
from gpu_notebook.tape.history import Callback, History, asks_to_stop
from gpu_notebook.tape.program import Program
from gpu_notebook.tape.running import Runner
from gpu_notebook.tensors import assumptions, gradients
from gpu_notebook.tensors.graphs import Graph, is_name
from gpu_notebook.tensors.ops.operands import integer
from gpu_notebook.tensors.recording import Recording
from gpu_notebook.tensors.state import restores_state, state
from gpu_notebook.tensors.storage import Elements, tick
from gpu_notebook.tensors.tensor import Tensor, over

_NEW = "has recorded nothing yet: use it as `with gn.Tape() as tape:`"
_OPEN = "is still recording; use it after its `with` block"
_BROKEN = "is incomplete, because its recording ended in an error; record it again"
_CLOSED = "is closed"

_tapes: WeakKeys[BaseTape, None] = WeakKeys()
_open: WeakKeys[BaseTape, None] = WeakKeys()  # Those that are recording.


def recorded_tapes() -> list[BaseTape]:
    """Those that can run, the latest first."""
    return [tape for tape in reversed(list(_tapes)) if not tape._problem]


class BaseTape:
    """A tape, apart from its files. Those may hold kernels, which a higher layer compiles."""

    def __init__(self, *, tf32: bool = False) -> None:
        self._tf32 = bool(tf32)
        self._recording = Recording(state)
        self._clock = self._recording.clock
        self._problem: str | None = _NEW
        self._runner: Runner | None = None
        self._step: Callable[[], object] | None = None
        self._checked = -1  # The latest change that needs no look before the next run.
        self._lock = new_lock()
        self._running = new_lock()  # Threads take turns. `close` need not wait for it.
        _tapes[self] = None

    @public
    def __enter__(self) -> Self:
        if state.recording is not None:
            raise TapeError("tapes do not nest: another is recording. Run them one after another.")
        if self._problem != _NEW:
            raise TapeError("a tape records only once; make another with `gn.Tape()`")
        self._problem, state.recording = _OPEN, self._recording
        _open[self] = None
        assumptions.note_passing_change()  # No other tape may run in this thread now.
        return self

    @restores_state
    def __exit__(self, kind: object, *details: object) -> None:
        self._problem = _BROKEN
        try:
            if kind is None:
                gradients.finish(self._recording.gradients)
                self._end()
                self._problem = None
        finally:
            state.recording = None
            _open.pop(self, None)

    def _end(self) -> None:
        self._recording.finish({})

    def run(
        self,
        steps: int = 1,
        watch: Tensor | str | Iterable[Tensor | str] | None = None,
        callback: Callback | None = None,
        *,
        every: int | None = None,
    ) -> Any:
        """Do the recorded work so many times. The first run compiles it.

        With `watch`, it returns a History of those tensors' values after each step.
        `callback(history)` is called about ten times a second, or after each `every` steps, and at
        the end; if it returns True the run stops. An interrupt stops it between two steps.
        """
        try:
            is_plain = steps == 1 and watch is None and callback is None
            with self._running:
                if is_plain and (step := self._step):
                    if self._checked != assumptions.latest:
                        self._check_usable()
                        self._catch_up(1)
                    self._clock.time = tick()
                    step()
                    return None
                return self._run(steps, watch, callback, every)
        except (Exception, KeyboardInterrupt) as error:
            drop_frames(error)
            raise

    def _run(self, steps: Any, watch: Any, callback: Any, every: Any) -> History | None:
        steps = integer("run", steps, "the number of steps")
        if steps < 0 or (every is not None and integer("run", every, "`every`") < 1):
            raise ValueError(
                f"run: steps cannot be negative, nor `every` below 1: {steps}, {every}"
            )
        if not (callback is None or callable(callback)):
            raise TypeError(f"run: the callback must be a function, not {type(callback).__name__}")
        self._check_usable()
        watched = self._watched(watch)
        history = History([t.name or str(n) for n, t in enumerate(watched)], watched, steps)
        if steps:
            self._recording.assumptions.check()  # Before the wait for a compiler.
            runner = self._started()
            self._catch_up(steps)
            runner.run(history, callback and functools.partial(self._call_back, callback), every)
        return None if watch is None else history

    def _call_back(self, callback: Callback, history: History) -> bool:
        """A callback may change anything."""
        stops, left = asks_to_stop(callback(history)), history._planned - history.steps
        if left and not stops and self._checked != assumptions.latest:
            self._catch_up(left)
        return stops

    def _catch_up(self, steps: int) -> None:
        """Before some steps: follow what has changed since the last run, or raise."""
        recording, latest = self._recording, assumptions.latest
        recording.assumptions.check()
        recording.check_needs(steps)
        gradients.before_run(recording.gradients)
        looks_again = recording.needs or recording.assumptions.operands or recording.gradients.masks
        self._checked = -1 if looks_again or _open else latest

    def _watched(self, watch: Any) -> list[Tensor]:
        watch = [] if watch is None else watch
        several = isinstance(watch, Iterable) and not isinstance(watch, Tensor | str)
        given = watch if several else [watch]
        tensors = [self[x] if isinstance(x, str) else x for x in given]
        device = self._recording.device
        for tensor in tensors:
            if not isinstance(tensor, Tensor):
                raise TypeError(
                    f"run: watch takes tensors or their names, not {type(tensor).__name__}"
                )
            if device is not None and tensor._storage.device is not device:
                raise ValueError(
                    f"run: the tape is on {device.name}, and a watched tensor on {tensor.device}"
                )
        return tensors

    @public
    def __getitem__(self, name: str) -> Tensor:
        """A tensor that the tape reads or writes, by its name."""
        labels = self._names()
        names = {label: x for x, label in labels.items() if is_name(label)}
        if name in names:
            tensor = over(names[name])
            tensor._gradient = names[name].grad
            return tensor
        if f"{name}#1" in names:
            raise KeyError(f"several tensors are called {name!r}: ask for '{name}#1', '{name}#2'")
        raise KeyError(f"the tape has no tensor called {name!r}; it has {list(names)}")

    def __contains__(self, name: object) -> bool:
        return name in self.names()

    def names(self) -> list[str]:
        """The names by which `tape[name]` finds tensors."""
        return [label for label in dict.fromkeys(self._names().values()) if is_name(label)]

    @public
    def graph(self) -> Graph:
        """Its operations and kernels as a dict of plain data, which prints as a tree."""
        names = self._names()
        graph = inspection.graph(self._recording, self._program(), names)
        graph._tape = weakref.ref(self)
        graph._storages = WeakValues({label: s for s, label in names.items()})
        graph._kernel_count = len(graph["kernels"])
        graph._kernel_numbers = range(graph._kernel_count)
        return graph

    @public
    def listing(self) -> str:
        """Its operations as they were recorded, and then as they were fused into kernels."""
        program = self._program()
        graph = inspection.graph(self._recording, program, self._names())
        return inspection.listing(graph, program)

    @public
    def source(self) -> str:
        """The code that is generated for its device."""
        return inspection.Text(self._program().source())

    @public
    def profile(self) -> inspection.TapeProfile:
        """The time, GB/s and GFLOP/s of each kernel. Tensors are left as they were."""
        self._check_usable()
        with self._running, self._lock:
            if self._runner is not None:
                return inspection.profile(self._runner.program, self._runner.times())
            with Runner.on_trial(self._program(), self._tf32) as runner:
                return inspection.profile(runner.program, runner.times())

    def close(self) -> None:
        """Free its code and scratch memory. Tensors keep their values."""
        if self._problem == _OPEN:
            raise TapeError(f"this tape {_OPEN}")
        with self._lock:
            runner, self._runner, self._step = self._runner, None, None
            self._recording, self._problem = Recording(), _CLOSED
        if runner is not None:
            runner.close()

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        with self._running:  # Its tensors are then all of one step.
            return self.__reduce__()

    def __repr__(self) -> str:
        if self._problem:
            first_clause = re.split("[:;,]", self._problem)[0]
            return f"<tape that {first_clause}>"
        where = f" on {self._recording.device.name}" if self._recording.device else ""
        return f"<tape of {counted(self._recording.operations(), 'operation')}{where}>"

    def _check_usable(self, may_be_recording: bool = False) -> None:
        if self._problem:
            raise TapeError(f"this tape {self._problem}")
        if state.recording is not None and not may_be_recording:
            raise TapeError("a tape cannot run while another records; run them one after another")

    def _program(self) -> Program:
        self._check_usable(may_be_recording=True)
        return Program(self._recording) if self._runner is None else self._runner.program

    def _started(self) -> Runner:
        with self._lock:
            if self._runner is None:
                self._runner = Runner(self._program(), self._clock, self._tf32)
                self._step = self._runner.replay.step if self._runner.is_simple else None
            return self._runner

    def _names(self) -> dict[Elements, str]:
        """A label for each storage and named view.

        Equal names are numbered, and a missing one is like `<3>`. A storage with none shares that
        of a reshape of it, which comes later.
        """
        self._check_usable(may_be_recording=True)
        views = self._recording.named_views()
        found: list[Elements] = [*self._recording.storages(), *views]
        given = {x: x.name for x in found}
        for x in found:
            if x.grad and x.grad.storage and x.name and not x.grad.storage.name:
                given[x.grad.storage] = f"{x.name}.grad"
        totals = collections.Counter(given.values())
        counts: collections.Counter[str | None] = collections.Counter()
        labels = {}
        for x, name in given.items():
            counts[name] += 1
            if not name:
                labels[x] = f"<{counts[name]}>"
            else:
                labels[x] = f"{name}#{counts[name]}" if totals[name] > 1 else name
        for view in views:
            if view.is_whole and not given[view.base]:
                labels[view.base] = labels[view]
        return labels
