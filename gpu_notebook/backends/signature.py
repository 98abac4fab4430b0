"""What a kernel takes, as its compiler sees it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from gpu_notebook.backends.structured import Field


class Kind(Enum):
    VOID = auto()  # Incomplete types and functions too.
    NUMBER = auto()
    CHAR = auto()  # Plain `char`: a number, or a byte of text.
    BFLOAT16 = auto()
    POINTER = auto()
    STRUCT = auto()  # Vector types, classes and unions too.
    LOCAL = auto()  # OpenCL's `__local` pointer. Its argument is a number of bytes.


class Member(NamedTuple):
    offset: int
    type: ValueType


@dataclass(frozen=True)
class ValueType:
    """The type of a scalar or struct parameter, or of what a pointer points at.

    `size` and `alignment` are in bytes; `size` is 0 for `void`. `dtype` is None for anything that
    is not a number NumPy has. `members` are a struct's scalars, with arrays and nested structs
    flattened, as far as they are known. `target` is what a pointer points at. `find_fields` gives
    a struct's named members; it takes some names that they may have, and may have to compile.
    """

    size: int
    alignment: int
    dtype: np.dtype[Any] | None
    kind: Kind = Kind.NUMBER
    is_const: bool = False
    members: tuple[Member, ...] = ()
    target: ValueType | None = None
    is_padded: bool = False  # OpenCL's vectors of three, which have an unused fourth member.
    find_fields: Callable[[Collection[str]], Sequence[Field]] | None = field(
        default=None, compare=False, repr=False
    )
    # What `find_fields` has shown to be wrong with each dtype, or None.
    verdicts: dict[np.dtype[Any], str | None] = field(
        default_factory=dict, init=False, compare=False, repr=False
    )

    @property
    def lane(self) -> ValueType | None:
        """The one type of number that fills a struct, such as `float` for `float4`."""
        if not self.members:
            return None
        first = self.members[0].type
        alike = all((m.type.kind, m.type.dtype) == (first.kind, first.dtype) for m in self.members)
        filled = first.size * len(self.members) == self.size
        return first if alike and filled and first.kind not in (Kind.POINTER, Kind.STRUCT) else None


@dataclass(frozen=True)
class Parameter:
    name: str
    declared: str  # The type as the user wrote it: `const float*`.
    type: ValueType
    is_pointer: bool = False
    in_constant_memory: bool = False  # OpenCL's `__constant` pointer.
    # Of an array in Python. The next parameters are its lengths, and unless its `order` is "C" or
    # "F", its strides and the offset of its first element.
    ndim: int = 0
    order: str = ""

    @property
    def is_const(self) -> bool:
        """Whether it is a pointer to const."""
        return self.is_pointer and self.type.is_const


@dataclass(frozen=True)
class Signature:
    name: str  # The kernel as the user knows it: `sum<float, 256>`.
    parameters: tuple[Parameter, ...]
    is_python: bool = False


def flattened(members: Sequence[Member]) -> tuple[Member, ...]:
    """With the members of each struct among them in its place."""
    flat = []
    for offset, found in members:
        inner = found.members[:3] if found.is_padded else found.members
        flat += [Member(offset + at, scalar) for at, scalar in inner] or [Member(offset, found)]
    return tuple(flat)
