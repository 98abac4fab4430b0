"""The tensors that an extension's process holds, and where it finds their elements."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray

from gpu_notebook.backends.cpu.device import CpuDevice
from gpu_notebook.backends.selection import resolve
from gpu_notebook.programs.loans import Loans
from gpu_notebook.standins.for_torch import private, storages, tensors, wire

_CURE_FOR_HOST = "Only kernels can. For host code, copy the tensor with `.cpu()`, or use `item()`."
_ON_CPU = "the CPU tensor {}.\nA kernel needs it on the GPU: move it with `.cuda()`."


class _Copy(NamedTuple):
    """Of a CPU tensor's storage, for the length of one call."""

    storage: torch.UntypedStorage
    address: int
    data: NDArray[np.uint8]


class Handles:
    def __init__(self, loans: Callable[[], Loans]) -> None:
        self._loans = loans
        self.tensors: dict[int, torch.Tensor] = {}  # By their handles.
        self._names: dict[int, str] = {}  # The same, for reports.
        self._copies: dict[int, _Copy] = {}  # By the ids of their storages.

    @functools.cached_property
    def loans(self) -> Loans:
        loans = self._loans()
        loans.introduce(cast(CpuDevice, resolve("cpu")).machine, "PyTorch", _CURE_FOR_HOST)
        return loans

    def name(self, tensor: torch.Tensor, name: str) -> None:
        self._names[id(tensor)] = name

    def facts_of(self, tensor: torch.Tensor) -> list[int]:
        """As `read_tensor` wants them. From now on the process holds the tensor."""
        gpu = tensors.gpu_of(tensor)
        with private.as_cpu():
            if tensor.layout != torch.strided or not tensor.is_cpu or tensor.is_nested:
                raise TypeError(
                    "on the emulated GPU, C++ can be given only dense tensors on cuda or the CPU"
                )
            facts = [id(tensor), wire.number_of(tensor.dtype), -1 if gpu is None else gpu]
            facts += [
                tensor.requires_grad,
                tensor.is_contiguous(),
                offset := tensor.storage_offset(),
            ]
            start = self._start_of(tensor, gpu) if tensor.numel() else 0
            facts += [start and start + offset * tensor.element_size(), tensor.dim()]
            self.tensors[id(tensor)] = tensor
            return [*facts, *tensor.shape, *tensor.stride()]

    def reach(self, tensor: torch.Tensor, is_unwritten: bool = False) -> None:
        """Put its elements where the process can use them."""
        storage, gpu = storages.storage_of(tensor), tensors.gpu_of(tensor)
        if storage is None or not storage.nbytes():
            return
        if gpu is not None:
            buffer = storages.share(storage, gpu, keeps_values=not is_unwritten)
            if is_unwritten:
                self.loans.lend(buffer, gpu, "", is_unwritten)
        elif self._copy_of(storage) is None:
            what = _ON_CPU.format(f"`{self._names.get(id(tensor), '')}`")
            copy = _Copy(storage, *self.loans.stage(storage.nbytes(), what))
            copy.data[:], self._copies[id(storage)] = _bytes_of(storage), copy

    def fetch(self, among: Iterable[torch.Tensor] | None = None) -> None:
        """Bring back what host code has written to CPU tensors. Their memory may be read-only."""
        for copy in self._copies_of(among):
            if not np.array_equal(own := _bytes_of(copy.storage), copy.data):
                own[:] = copy.data

    def refresh(self, among: Iterable[torch.Tensor]) -> None:
        """After PyTorch has written to them."""
        for copy in self._copies_of(among):
            copy.data[:] = _bytes_of(copy.storage)

    def release(self, handles: Iterable[int]) -> None:
        for handle in handles:
            del self.tensors[handle]
            self._names.pop(handle, None)
        self.loans.take_back()

    def end_call(self) -> None:
        self._copies.clear()

    def _start_of(self, tensor: torch.Tensor, gpu: int | None) -> int:
        """The process's address for its storage, or 0 if it has yet to ask."""
        storage = tensor.untyped_storage()
        if gpu is None:
            copy = self._copy_of(storage)
            return copy.address if copy else 0
        buffer = storages.buffer_of(storage)
        return self.loans.lend(buffer, gpu, self._names.get(id(tensor), "")) if buffer else 0

    def _copy_of(self, storage: torch.UntypedStorage | None) -> _Copy | None:
        copy = self._copies.get(id(storage))
        return copy if copy and copy.data.size == copy.storage.nbytes() else None

    def _copies_of(self, among: Iterable[torch.Tensor] | None) -> list[_Copy]:
        if not self._copies:
            return []
        every = [copy.storage for copy in self._copies.values()]
        wanted = every if among is None else map(storages.storage_of, among)
        return [copy for storage in wanted if (copy := self._copy_of(storage))]


def _bytes_of(storage: torch.UntypedStorage) -> NDArray[np.uint8]:
    memory = (ctypes.c_uint8 * storage.nbytes()).from_address(storage.data_ptr())
    return np.frombuffer(memory, np.uint8)
