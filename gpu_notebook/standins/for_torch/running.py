"""An extension's process. It lives from the loading until the module goes, or until it crashes."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

import torch

from gpu_notebook.programs import on_cpu
from gpu_notebook.programs.hosting.server import Dialogue
from gpu_notebook.programs.loans import Loans
from gpu_notebook.programs.process import Command, ProgramResult
from gpu_notebook.standins.for_torch import aten, private, storages, tensors, wire
from gpu_notebook.standins.for_torch.building import Extension
from gpu_notebook.standins.for_torch.handles import Handles
from gpu_notebook.standins.for_torch.streams import on_gpu
from gpu_notebook.standins.runtime import clock, devices
from gpu_notebook.support.locks import new_lock

_KINDS = (IndexError, ValueError, TypeError, NotImplementedError, MemoryError)
_UNWRITTEN = ("empty", "empty_like", "empty_strided", ".new_empty")
_READING_NOTHING = (*_UNWRITTEN, "zeros_like", "ones_like", "address")

Definition = tuple[str, list[Any]]  # As `define` in modules.h gives it.


class _Program:
    """One run of an extension's."""

    def __init__(self, extension: Extension) -> None:
        self._extension, self._lent = extension, Future[Loans]()

    def execute(self, command: Command) -> ProgramResult:
        return on_cpu.execute(self._extension.built, command, lender=self._lent.set_result)

    def loans(self) -> Loans:
        """Call it only once the process has said something."""
        return self._lent.result()


class Process:
    def __init__(self, extension: Extension) -> None:
        self.definitions: list[Definition] = []
        self._extension, self._lock = extension, new_lock()
        self._start()

    def call(self, name: str, index: int, values: Sequence[Any], names: Sequence[str]) -> Any:
        """`names` are those of the parameters, for reports."""
        with self._lock, private.as_cuda(), torch.set_grad_enabled(torch.is_grad_enabled()):
            if not self._dialogue.is_usable:
                self._start()
            handles = self._handles
            handles.loans.begin()
            for value, parameter in zip(values, names, strict=True):
                for tensor in tensors.among([value]):
                    handles.name(tensor, parameter)
                    if tensors.gpu_of(tensors.recovered(tensor)) is not None:
                        handles.reach(tensor)
            request = wire.words(index, devices.current()) + self._encoded(values)
            return self._converse(name, request)

    def _start(self) -> None:
        """After a crash, host code has fresh variables, and its functions the same numbers."""
        program = _Program(self._extension)
        self._handles, self.definitions = Handles(program.loans), []
        with clock.paused():
            self._dialogue = Dialogue(program)
            self._converse(self._extension.name, wire.words(0))

    def _converse(self, name: str, request: bytes) -> Any:
        handles, last = self._handles, list[Any]()

        def answer(line: bytes) -> bytes | None:
            kind, content, released = wire.decoded(line, handles.tensors)
            handles.release(released)
            if kind in ("returned", "raised"):
                last[:] = kind, content
                return None
            return self._answer(kind, *content)

        try:
            self._dialogue.converse(name, request, answer)
            handles.fetch()
        except BaseException:
            handles.tensors.clear()
            raise
        finally:
            handles.end_call()
        kind, content = last
        if kind == "raised":
            raise getattr(builtins, content[0])(content[1])
        return content

    def _answer(self, kind: str, name: str, gpu: int, arguments: list[Any]) -> bytes:
        """An exception, or else None and then the result."""
        try:
            if kind == "definition":
                self.definitions.append((name, arguments))
                return self._encoded(None) * 2
            return self._encoded(None) + self._encoded(self._operate(name, gpu, arguments))
        except Exception as error:
            known = next((each for each in _KINDS if isinstance(error, each)), RuntimeError)
            return self._encoded([known.__name__, str(error)])

    def _encoded(self, value: Any) -> bytes:
        return wire.encoded(value, self._handles.facts_of)

    def _operate(self, name: str, gpu: int, arguments: list[Any]) -> Any:
        handles, operands = self._handles, tensors.among(arguments)
        if name == "address":
            handles.reach(operands[0])
            return operands[0]
        if name not in _READING_NOTHING:
            handles.fetch(operands)
        with on_gpu(gpu):
            result = aten.run(name, arguments)
        if name.endswith(("_", "_out")):
            handles.refresh(operands)
        elif isinstance(result, torch.Tensor) and _is_new(result, operands):
            with private.as_cpu():
                handles.name(result, f"{name.lstrip('.')}({', '.join(map(str, result.shape))})")
            if name in _UNWRITTEN and tensors.gpu_of(result) is not None:
                handles.reach(result, is_unwritten=True)
        return result


def _is_new(result: torch.Tensor, operands: Sequence[torch.Tensor]) -> bool:
    storage = storages.storage_of(result)
    return all(storages.storage_of(each) is not storage for each in operands)
