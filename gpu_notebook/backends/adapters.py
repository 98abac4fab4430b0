"""The adapters behind `opencl` and `webgpu`: each is a GPU, or software that stands in for one."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

from gpu_notebook.backends import optional
from gpu_notebook.errors import DeviceError

if TYPE_CHECKING:
    from gpu_notebook.backends.interface import Buffer

AdapterKind = Literal["discrete", "integrated", "virtual", "software"]  # The preferred first.

# Above every real address, and further apart than any buffer is long.
new_address = itertools.count(1 << 64, 1 << 48).__next__


class Adapter(NamedTuple):
    hardware: str
    kind: AdapterKind
    driver: str
    handle: Any  # The library's own object.

    @property
    def label(self) -> str:
        return _label(self.hardware, self.kind)


@dataclass(frozen=True, repr=False)
class AdapterInfo:
    """One adapter: its `hardware`, `kind` and `driver`, and the `name` that chooses it."""

    name: str
    hardware: str
    kind: AdapterKind
    driver: str

    def __repr__(self) -> str:
        return f"<{self.name}: {_label(self.hardware, self.kind)}, {self.driver}>"


def load_library(family: str, module: str, title: str) -> Any:
    cure = f'Install this package with its "{family}" extra, or `pip install {module}`.'
    return optional.load(module, f"the {family} device needs {title}", cure)


def after_fork(name: str, lose: Callable[[str], object]) -> None:
    """A forked child has none of the driver's threads, so it would wait for them for ever."""
    reason = (
        f"{name} and its tensors do not work in a forked process. Start the process with "
        '`multiprocessing.get_context("spawn")`, or pass it `.numpy()` of each tensor.'
    )
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: lose(reason))


def ranked(adapters: Iterable[Adapter]) -> list[Adapter]:
    return sorted(adapters, key=lambda adapter: get_args(AdapterKind).index(adapter.kind))


def name_of(family: str, index: int) -> str:
    return f"{family}:{index}" if index else family


def choose(family: str, adapters: Sequence[Adapter], wanted: str) -> int:
    """The first that `wanted` fits: a position, or part of the hardware's or the driver's name."""
    if wanted.isdecimal() and len(wanted) <= 2:  # A longer number is a model, such as 4090.
        found = [index for index in range(len(adapters)) if index == int(wanted)]
    else:
        found = [index for index, a in enumerate(adapters) if wanted in a.hardware.lower()]
        found += [index for index, a in enumerate(adapters) if wanted in a.driver.lower()]
    if not (wanted and found):
        listed = "".join(f"\n  {family}:{n}  {a.label}" for n, a in enumerate(adapters))
        raise DeviceError(f"there is no adapter '{family}:{wanted}'; the adapters are:{listed}")
    return found[0]


def locate(buffer: Buffer) -> tuple[Buffer, int]:
    """The allocation that a buffer is part of, whose `owner` is the handle, and the byte offset."""
    allocation = buffer
    while type(allocation.owner) is type(allocation):
        allocation = allocation.owner
    return allocation, buffer.address - allocation.address


def _label(hardware: str, kind: AdapterKind) -> str:
    return f"{hardware} ({'software adapter, not a' if kind == 'software' else kind} GPU)"
