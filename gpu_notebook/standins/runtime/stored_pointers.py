"""Addresses that a raw kernel finds in its arguments: in structs, in arrays, or as integers.

The worker maps the heap at other addresses than this process does. So before such a launch each
address is changed to the worker's, and the array there joins the launch; after it they change back.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.cpu.machine import Machine
from gpu_notebook.backends.interface import (
    Argument,
    Buffer,
    Launcher,
    PointerField,
    Reaching,
    Struct,
)
from gpu_notebook.backends.signature import Kind, Member, Parameter, ValueType
from gpu_notebook.cpu_runtime import abi
from gpu_notebook.standins.runtime import memory
from gpu_notebook.standins.runtime.pointers import Bytes

_MAX_ARRAYS = abi.MAX_REGIONS // 2  # With more, bounds are those of the heap's segments.
_Words = NDArray[np.uint64]


def launch(
    launcher: Launcher,
    parameters: Sequence[Parameter],
    machine: Machine,
    given: Sequence[Argument],
) -> None:
    with machine.lock:
        search = _Search(machine)
        try:
            arguments = Reaching(map(search.argument, parameters, given))
            arguments.reached = search.finish()
            launcher(arguments)
        finally:
            search.undo()


class _Search:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._reached: dict[int, PointerField] = {}
        self._waiting: list[tuple[Bytes, ValueType, str]] = []
        self._seen: set[int] = set()
        self._changed: list[tuple[_Words, NDArray[np.intp] | slice]] = []

    def argument(self, parameter: Parameter, value: Argument) -> Argument:
        found, name = parameter.type, parameter.name
        if isinstance(value, Buffer):
            self._visit(value.owner, found, name)
        elif isinstance(value, Struct):
            data = np.frombuffer(bytearray(value.data), np.uint8)
            self._visit(data, found, name)
            return Struct(data.tobytes())
        elif type(value) is int and value > 0 and _may_be_address(found):
            word = np.array([value], np.uint64)
            self._visit(word.view(np.uint8), found, name)
            return int(word[0])
        return value

    def finish(self) -> list[PointerField]:
        while self._waiting:
            self._visit(*self._waiting.pop())
        if len(self._reached) <= _MAX_ARRAYS:
            return list(self._reached.values())
        segments = (Buffer(s.address, s.size, s) for s in self._machine.segments)
        return [PointerField(0, "(memory)", segment, 0) for segment in segments]

    def undo(self) -> None:
        for words, which in self._changed:
            words[which] = self._on_host(words[which])

    def _visit(self, data: Bytes, element: ValueType, name: str) -> None:
        for offset, member in element.members or [Member(0, element)]:
            if not (_may_be_address(member) and data.size >= element.size):
                continue
            shape, strides = (data.size // element.size,), (element.size,)
            words: _Words = np.ndarray(shape, np.uint64, data, offset, strides)
            if member.kind is Kind.POINTER:  # A kernel may have stored it, and may store others.
                words[:] = self._on_host(words)
                self._changed.append((words, slice(None)))
            for segment in self._machine.segments:
                (which,) = np.nonzero(words - np.uint64(segment.address) < segment.size)
                for index in which.tolist():
                    holder = f"{name}[{index}]" if words.size > 1 else name
                    self._reach(int(words[index]), _target(member, element), holder)
                self._changed.append((words, which))
                words[which] += np.uint64((segment.place - segment.address) % 2**64)

    def _reach(self, address: int, target: ValueType | None, holder: str) -> None:
        if address in self._seen or (block := memory.block_at(address)) is None:
            return
        self._seen.add(address)
        name = holder if holder.startswith("(") else f"(the array of {holder})"
        buffer = Buffer(block.address, block.memory.size, block.memory)
        field = PointerField(0, name, buffer, target.size if target else 0)
        self._reached.setdefault(block.address, field)
        if target is not None:
            self._waiting.append((block.memory[address - block.address :], target, name))

    def _on_host(self, words: _Words) -> _Words:
        result = words.copy()
        for segment in self._machine.segments:
            offsets = words - np.uint64(segment.place)
            np.add(offsets, np.uint64(segment.address), out=result, where=offsets < segment.size)
        return result


def _may_be_address(found: ValueType) -> bool:
    is_integer = found.dtype is not None and found.dtype.kind in "iu"
    return found.kind is Kind.POINTER or (is_integer and found.size == 8)


def _target(member: ValueType, holder: ValueType) -> ValueType | None:
    """A struct that points to its own kind, as a list's node does, is described only once."""
    target = member.target
    is_holders = target is not None and target.kind is Kind.STRUCT and target.size == holder.size
    return holder if is_holders and target and not target.members else target
