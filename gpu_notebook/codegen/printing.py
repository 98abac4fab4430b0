"""What the printers of C-like languages share."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import resources

import numpy as np

from gpu_notebook.codegen.ir import Access, Constant, Kernel

TYPES = {
    "bool": "bool",
    "int8": "i8",
    "uint8": "u8",
    "int32": "i32",
    "int64": "i64",
    "float32": "f32",
    "float64": "f64",
}
# Every other operation is a function of its own name, which the printer's header defines.
INFIX = {
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "and": "&",
    "or": "|",
    "xor": "^",
}
COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "==", "not_equal": "!="}
_WORDS = {
    "True": "true",
    "False": "false",
    "inf": "INFINITY",
    "-inf": "-INFINITY",
    "nan": "NAN",
    str(-(2**63)): f"(-{2**63 - 1} - 1)",
}


@functools.cache
def header(name: str) -> str:
    return resources.files("gpu_notebook.codegen").joinpath("include", name).read_text("utf-8")


def literal(constant: Constant) -> str:
    return _WORDS.get(constant.text, constant.text + "f" * (constant.dtype == "float32"))


def identity(op: str, dtype: str) -> Constant:
    """Where a fold starts."""
    if op == "add":
        return Constant(dtype, str(np.dtype(dtype).type(0)))
    if dtype.startswith("float"):
        return Constant(dtype, "-inf" if op == "maximum" else "inf")
    limits = np.iinfo(dtype)
    return Constant(dtype, str(limits.min if op == "maximum" else limits.max))


class Printer:
    """Prints one kernel. The position along axis 2 is the variable `i2`, and value 5 is `v5`."""

    def __init__(self, kernel: Kernel, depth: int = 0) -> None:
        self.kernel = kernel
        self.last = len(kernel.shape) - 1
        self._lines: list[str] = []
        self._depth = depth

    def text(self) -> str:
        return "\n".join(self._lines) + "\n"

    def line(self, text: str) -> None:
        self._lines += ("  " * self._depth + line for line in text.splitlines())

    @contextmanager
    def block(self, opening: str) -> Iterator[None]:
        self.line(f"{opening} {{".lstrip())
        self._depth += 1
        yield
        self._depth -= 1
        self.line("}")

    def number(self, value: int) -> str:
        """A length, a stride or an offset."""
        return str(value)

    def element(self, access: Access) -> str:
        """The number of the element, apart from what an index adds."""
        terms = [
            f"i{axis}" if stride == 1 else f"i{axis} * {self.number(stride)}"
            for axis, stride in enumerate(access.strides)
            if stride
        ]
        if access.offset:
            terms.append(self.number(access.offset))
        return " + ".join(terms) or "0"

    def positions(self, flat: str, lengths: Sequence[int]) -> list[str]:
        """The positions along axes of some lengths, from one number that counts them in C order."""
        found, step = list[str](), 1
        for axis in reversed(range(len(lengths))):
            text = flat if not found else f"{flat} / {self.number(step)}"
            found.insert(0, f"{text} % {self.number(lengths[axis])}" if axis else text)
            step *= lengths[axis]
        return found

    def unravel(self, flat: str, axes: Iterable[int], shape: Sequence[int], type: str) -> None:
        """Define the `positions` along some axes."""
        if axes := list(axes):
            found = zip(axes, self.positions(flat, [shape[axis] for axis in axes]), strict=True)
            self.line(f"{type} {', '.join(f'i{axis} = {text}' for axis, text in found)};")
