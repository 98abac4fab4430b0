"""What a device does with JavaScript source: the interface behind its Module and its kernels."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from gpu_notebook.backends.arrays import Array
from gpu_notebook.backends.interface import Device
from gpu_notebook.backends.selection import place_of
from gpu_notebook.kernels.inputs import Settings
from gpu_notebook.kernels.module import Kernel
from gpu_notebook.kernels.timing import Timing
from gpu_notebook.support.locks import new_lock
from gpu_notebook.tensors.tensor import Tensor

RESULT = "result"  # Its key among kernel maps.

# An array has at least one axis, and holds bools or numbers of any dtype.
Value = bool | int | float | Array
Results = tuple[Mapping[str, Tensor | NDArray[Any]], bool]


class Request(NamedTuple):
    """One call. `output` has one to three sizes, x first. `maps` are names of helpers."""

    kernel: str
    arguments: Sequence[Value]
    output: tuple[int, ...]
    maps: tuple[str, ...] = ()


class Script(ABC):
    """Making one raises CompileError."""

    kernels: Mapping[str, Sequence[str]]  # The parameters of each, in the order of the source.

    def __init__(self, device: Device, settings: Settings) -> None:
        self.device, self.settings = device, settings
        self.lock = new_lock()  # A call may compile, which threads must not do twice.

    def place(self) -> str:
        """Where its kernels run, for people."""
        return place_of(self.device)

    @abstractmethod
    def run(self, owner: Kernel, request: Request) -> Results:
        """float32 arrays under RESULT and each map's name, and whether the first is an image.

        They are shaped as the output reversed. Small arrays add a last axis. So does an image, with
        red, green, blue and alpha from 0 to 1; its row 0 is the bottom one. The number of arguments
        is right, but their ranks and the maps are still to be checked.
        """

    @abstractmethod
    def time(self, owner: Kernel, request: Request) -> Timing: ...

    @abstractmethod
    def source(self) -> str:
        """The code that is generated for the device."""

    @abstractmethod
    def ptx(self) -> str: ...
