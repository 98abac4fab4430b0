"""A recording, compiled: first to a plan, and then to code and memory on its device."""

from __future__ import annotations

import functools
import math

from gpu_notebook.backends.interface import Call, Device, Replay, UserLaunch
from gpu_notebook.backends.selection import resolve
from gpu_notebook.graph.compiler.plan import Memory, Plan, Step, make_plan
from gpu_notebook.tensors.recording import Launch, Recording, Section
from gpu_notebook.tensors.storage import Storage


class Program:
    """It stores the results that something refers to when it is made."""

    def __init__(self, recording: Recording) -> None:
        self.device: Device = recording.device or resolve()
        self.plan = Plan([], 0, {})
        self.steps: list[Step | Launch] = []
        self.numbers: dict[Storage, int] = {}  # As the plan knows them.
        self.written: dict[Storage, None] = {}
        self._given: list[Storage] = []  # Those that must have a value before it runs.
        for part in recording.parts:
            if isinstance(part, Section):
                self._add_section(part)
            else:
                self._note(part.read, list(part.written))
                self.steps.append(part)

    def _add_section(self, section: Section) -> None:
        outputs = section.outputs()
        self._note(list(section.inputs.values()), list(outputs))
        first = len(self.plan.steps)
        make_plan(
            section.nodes,
            {node: self.numbers[storage] for node, storage in section.inputs.items()},
            {self.numbers[storage]: node for storage, node in outputs.items()},
            self.device.tuning,
            earlier=self.plan,
        )
        self.steps += self.plan.steps[first:]

    def _note(self, read: list[Storage], written: list[Storage]) -> None:
        self._given += [storage for storage in read if storage not in self.written]
        self.written.update(dict.fromkeys(written))
        for storage in (*read, *written):
            self.numbers.setdefault(storage, len(self.numbers))

    @functools.cached_property
    def launches(self) -> list[Launch]:
        return [step for step in self.steps if isinstance(step, Launch)]

    def source(self) -> str:
        return self.device.source([s.kernel if isinstance(s, Step) else None for s in self.steps])

    def bind(self, tf32: bool) -> tuple[Replay, Memory]:
        """Give its results memory, and compile. A failure leaves everything as it was."""
        for storage in self._given:
            storage.memory()
        new = [storage for storage in self.written if storage.buffer is None]
        try:
            for storage in new:
                nbytes = math.prod(storage.shape) * storage.dtype.itemsize
                storage.buffer = self.device.allocate(nbytes)
                self.device.zero(storage.buffer)
            memory = Memory(self.device, self.plan, [storage.memory() for storage in self.numbers])
            calls: list[Call | UserLaunch] = [
                Call(step.kernel, memory.buffers(step)) if isinstance(step, Step) else step.bind()
                for step in self.steps
            ]
            return self.device.replay(calls, tf32), memory
        except BaseException:
            for storage in new:
                storage.buffer = None
            raise
