"""What kernels and routines share: constants, arithmetic, loads and stores.

Arrays go by number, so that equal code is compiled once. Values are numbered too, and each is
defined once. Dtypes go by their NumPy names.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gpu_notebook.support import dtypes as table

# The operations that C and its kin write as operators.
ARITHMETIC = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}
BITWISE = {"and": "&", "or": "|", "xor": "^"}
COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "==", "not_equal": "!="}
OPERATORS = ARITHMETIC | BITWISE | COMPARISONS


@dataclass(frozen=True, slots=True)
class Constant:
    dtype: str
    text: str  # So that NaN equals itself and -0.0 differs from 0.0.

    def number(self) -> np.generic:
        given = self.text in ("True", "1") if self.dtype == "bool" else self.text
        number: np.generic = np.dtype(self.dtype).type(given)
        return number


def constant(number: np.generic) -> Constant:
    """With the fewest digits that give it back, whatever NumPy's print options say."""
    if isinstance(number, np.floating):
        return Constant(number.dtype.name, repr(float(np.format_float_scientific(number))))
    return Constant(number.dtype.name, repr(number.item()))


Operand = int | Constant


@dataclass(frozen=True, slots=True)
class Access:
    """The element at `offset + sum(position * strides) + index * index_stride`."""

    offset: int
    strides: tuple[int, ...]
    index: Operand | None = None  # An int64.
    index_stride: int = 0


@dataclass(frozen=True, slots=True)
class Load:
    name: int
    dtype: str
    buffer: int
    access: Access


@dataclass(frozen=True, slots=True)
class Compute:
    """An elementwise operation. `matmul`, with no operands, is an element of Kernel.matmul."""

    name: int
    dtype: str
    op: str
    operands: tuple[Operand, ...]


@dataclass(frozen=True, slots=True)
class Store:
    buffer: int
    access: Access
    value: Operand
    adds: bool = False  # Several positions may add to one element.


def identity(op: str, dtype: str) -> Constant:
    """Where a reduction starts."""
    if op == "add":
        return Constant(dtype, "0")
    if table.of(dtype).is_float:
        return Constant(dtype, "-inf" if op == "maximum" else "inf")
    limits = np.iinfo(dtype)
    return Constant(dtype, str(limits.min if op == "maximum" else limits.max))


def is_normal_float32(number: float) -> bool:
    """With a margin. A device may flush a smaller one to zero, or refuse a larger as a literal."""
    return 1e-37 < abs(number) < 1e38
