"""What a language gives a ufunc, and how operands line up."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.interface import Device
from gpu_notebook.errors import CompileError
from gpu_notebook.tensors.storage import Shape
from gpu_notebook.tensors.tensor import Tensor

MAX_PARAMETERS = 31  # As in NumPy's own ufuncs.

DType = np.dtype[Any]
Number = bool | int | float
Operand = Tensor | NDArray[Any] | Number


class NotScalar(CompileError):
    """A function exists, but cannot be a ufunc."""


class Types(NamedTuple):
    parameters: tuple[DType, ...]
    result: DType
    function: str = ""  # How generated code names it.


class ScalarFunction(ABC):
    """Making one raises KeyError or NotScalar."""

    device: Device
    names: Sequence[str]  # Of its parameters.
    spelled: str

    @abstractmethod
    def types(self, given: tuple[DType | None, ...]) -> Types:
        """For arrays of those dtypes. None stands for a Python number."""

    def reads(self, dtype: DType) -> bool:
        """Whether `run` takes arrays of that dtype for a parameter of another."""
        return False

    @abstractmethod
    def run(self, types: Types, operands: Sequence[Operand], shape: Shape) -> Tensor | NDArray[Any]:
        """The operands broadcast to `shape`, which has some elements."""


def check_count(name: str, count: int, line: int | None) -> None:
    if not 1 <= count <= MAX_PARAMETERS:
        raise refusal(name, f"it has {count} parameters, not 1 to {MAX_PARAMETERS}", line)


def refusal(name: str, reason: str, line: int | None) -> NotScalar:
    return NotScalar(f"{f'line {line}: ' if line else ''}{name} cannot be a ufunc: {reason}", line)


class Axis(NamedTuple):
    length: int
    varies: tuple[bool, ...]  # Whether each operand has it.


@functools.lru_cache(1024)
def merged_axes(shape: Shape, shapes: tuple[Shape, ...]) -> tuple[Axis, ...]:
    """As few axes as can describe how `shapes` broadcast to `shape`, and at least one."""
    axes: list[Axis] = []
    for at, length in enumerate(shape, -len(shape)):
        if length > 1:
            varies = tuple(len(own) >= -at and own[at] > 1 for own in shapes)
            outer = axes.pop().length if axes and axes[-1].varies == varies else 1
            axes.append(Axis(outer * length, varies))
    return tuple(axes) or (Axis(1, (True,) * len(shapes)),)
