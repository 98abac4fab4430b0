"""The memory of cuda tensors, and how much of it each emulated GPU holds.

PyTorch allocates it, as for any CPU tensor. It moves to the heap of the `cpu` device, once, when
something wants its address. So operations cost no copy, and neither do launches.
"""

from __future__ import annotations

import ctypes
import os
from collections import defaultdict, deque
from dataclasses import dataclass

import torch

from gpu_notebook.backends.interface import Buffer
from gpu_notebook.backends.selection import resolve
from gpu_notebook.standins.for_torch import private
from gpu_notebook.standins.runtime import devices
from gpu_notebook.support.integers import round_up
from gpu_notebook.support.interrupts import Finalizer
from gpu_notebook.support.locks import new_lock

_BLOCK_BYTES = 512  # PyTorch's allocator rounds each size up to a multiple of this,
_SEGMENT_BYTES = 2 << 20  # and takes at least so much from CUDA.


@dataclass
class Usage:
    """Bytes of one GPU."""

    capacity: int
    allocated: int = 0
    peak: int = 0
    reserved: int = 0
    peak_reserved: int = 0

    def take(self, nbytes: int) -> None:
        self.allocated += nbytes
        if self.allocated > self.peak:
            self.peak = self.allocated
        if self.allocated > self.reserved:
            self.empty_cache()
            self.peak_reserved = max(self.peak_reserved, self.reserved)

    def empty_cache(self) -> None:
        self.reserved = round_up(self.allocated, _SEGMENT_BYTES)


class Block(Finalizer):
    """Marks a storage as a GPU's. PyTorch keeps a storage's attributes for as long as it lives."""

    buffer: Buffer | None = None  # Once it is in the heap.

    def __init__(self, gpu: int, counted: int) -> None:
        super().__init__(_freed.append, (gpu, counted))
        self.gpu = gpu


_lock = new_lock()
_usages: dict[int, Usage] = defaultdict(lambda: Usage(devices.gpu().memory_bytes))
_freed: deque[tuple[int, int]] = deque()
_owner: int | None = None  # The process that first had a cuda tensor.


def usage(gpu: int) -> Usage:
    with _lock:
        while _freed:
            owner, nbytes = _freed.popleft()
            _usages[owner].allocated -= nbytes
        return _usages[gpu]


def is_any_allocated() -> bool:
    return any(usage(gpu).allocated for gpu in list(_usages))


def storage_of(tensor: torch.Tensor) -> torch.UntypedStorage | None:
    """A sparse tensor has none, and nor has one of `torch.func`."""
    try:
        with private.as_cpu():
            return tensor.untyped_storage()
    except NotImplementedError:
        return None


def block_of(storage: torch.UntypedStorage | None) -> Block | None:
    return getattr(storage, "_block", None)


def buffer_of(storage: torch.UntypedStorage) -> Buffer | None:
    """If it is in the heap. Older versions of PyTorch may have moved it out, to let it grow."""
    if not (block := block_of(storage)) or not block.buffer:
        return None
    if not 0 <= storage.data_ptr() - block.buffer.address < block.buffer.nbytes:
        block.buffer = None
    return block.buffer


def claim(storage: torch.UntypedStorage, gpu: int, buffer: Buffer | None = None) -> Block:
    """With a buffer, it is another library's memory, which PyTorch does not count."""
    _check_process()
    if (block := block_of(storage)) is None:
        counted = 0 if buffer else round_up(storage.nbytes(), _BLOCK_BYTES)
        with _lock:
            check_room(gpu, counted).take(counted)
            block = storage._block = Block(gpu, counted)
        block.buffer = buffer
    return block


def _check_process() -> None:
    global _owner
    process = os.getpid()
    if (_owner := _owner or process) != process:
        raise RuntimeError(
            "Cannot re-initialize CUDA in forked subprocess. Have a DataLoader's workers give CPU "
            "tensors, or use the 'spawn' start method."
        )


def check_room(gpu: int, nbytes: int) -> Usage:
    used = usage(gpu)
    if used.allocated + nbytes > used.capacity:
        raise torch.OutOfMemoryError(
            f"CUDA out of memory. Tried to allocate {_gib(nbytes)}. GPU {gpu} has a total capacity "
            f"of {_gib(used.capacity)}, and PyTorch has allocated {_gib(used.allocated)} of it."
        )
    return used


def share(storage: torch.UntypedStorage, gpu: int, keeps_values: bool = True) -> Buffer:
    """Its memory, where kernels can reach it. It cannot grow there."""
    block, nbytes = claim(storage, gpu), storage.nbytes()
    with _lock:
        if (buffer := buffer_of(storage)) is None:
            buffer = resolve("cpu").allocate(nbytes)
            if not nbytes:  # It stays where it can grow, as the `out` of an operation must.
                return buffer
            if keeps_values:
                ctypes.memmove(buffer.address, storage.data_ptr(), nbytes)
            private.swap_memory(storage, torch.from_numpy(buffer.owner).untyped_storage())
            block.buffer = buffer
        return buffer


def unshare(storage: torch.UntypedStorage) -> None:
    """So that it can grow. As on a GPU, its address changes."""
    if buffer_of(storage):
        private.swap_memory(storage, storage.clone())
        storage._block.buffer = None


def recount(storage: torch.UntypedStorage) -> None:
    """After it has grown."""
    if block := block_of(storage):
        del storage._block
        claim(storage, block.gpu)


def _gib(nbytes: int) -> str:
    return f"{nbytes / 2**30:,.2f} GiB"
