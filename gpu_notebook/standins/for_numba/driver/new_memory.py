"""What a new device array holds: zeros, as it mostly does on a GPU, though nothing promises that.

Programs that count on them get their usual results, and a report. A small allocation starts with
the checker's poison, which shows at its first launch whether any library has written it. If none
has, it is cleared, and only that launch's trial sees it as unwritten. The full checker, which
raises, keeps the poison.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.cpu.device import CpuDevice
from gpu_notebook.backends.interface import Buffer
from gpu_notebook.backends.selection import resolve
from gpu_notebook.cpu_runtime import abi
from gpu_notebook.standins.runtime import memory
from gpu_notebook.standins.runtime.allocator import MAX_POISONED
from gpu_notebook.support import emulated

_unused: set[int] = set()  # The addresses of those with poison that no kernel has had.


def cleared(size: int) -> NDArray[Any]:
    return memory.run(np.zeros, size, np.uint8)


def unwritten(size: int) -> NDArray[Any]:
    if size > MAX_POISONED:
        return cleared(size)
    block = memory.empty((size,), np.uint8)
    _unused.add(memory.address_of(block))
    return block


def forget(address: int) -> None:
    """It has been written or freed."""
    _unused.discard(address)


def before_launch(arguments: Iterable[object], afterwards: list[Callable[[], None]]) -> None:
    for buffer in arguments if _unused else ():
        if isinstance(buffer, Buffer) and _clear(buffer.address):
            fills = cast(CpuDevice, resolve("cpu")).machine.unwritten
            fills.allocated(buffer)
            afterwards.append(partial(fills.filled, buffer, buffer.nbytes))


def _clear(address: int) -> bool:
    block = memory.block_at(address)
    if block is None or block.address not in _unused or emulated.check():
        return False
    forget(block.address)
    words = block.memory[: block.memory.size // 4 * 4].view(np.uint32)
    if not words.size or (words != abi.POISON).any():
        return False
    words[:] = 0
    return True
