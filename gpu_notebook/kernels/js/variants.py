"""A translated kernel, typed and compiled for one class of sizes and numbers."""

from __future__ import annotations

import collections
import functools
from collections.abc import Mapping, Sequence

import numpy as np

from gpu_notebook.codegen import control, cuda_routines
from gpu_notebook.devices.interface import Device, Function
from gpu_notebook.devices.signature import Parameter, Signature, ValueType
from gpu_notebook.errors import CompileError
from gpu_notebook.kernels.js import ranges
from gpu_notebook.kernels.js.kinds import Kind, Kinds
from gpu_notebook.kernels.js.narrowing import Narrowing
from gpu_notebook.kernels.js.ranges import Range
from gpu_notebook.kernels.js.translation import Translation
from gpu_notebook.toolchain.source import Source

Class = tuple[Kind, Range]
Fixed = tuple[tuple[int, int], ...]  # Sizes, with their values.

_CALLS_TO_FIX, _MOST_SIZES = 20, 64
_UNFUSED = "--fmad=false"  # Each operation rounds, so all devices give the same result.


def class_of(number: float) -> Class:
    if isinstance(number, bool):
        return Kind.BOOL, (0, 1)
    return (
        (Kind.WHOLE, ranges.around(number)) if isinstance(number, int) else (Kind.REAL, ranges.ANY)
    )


def unit(text: str, options: Sequence[str]) -> Source:
    is_chosen = any("fmad" in option for option in options)
    return Source(
        cuda_routines.with_helpers(text), options=(*options, *[_UNFUSED] * (not is_chosen))
    )


class Variant:
    """`classes` are those of the translation's `numbers`.

    After the translation's buffers come the random key and the fault, if it needs them.
    """

    def __init__(self, kernel: Translation, classes: Sequence[Class], is_in_a_line: bool) -> None:
        self.kernel, self.is_in_a_line, builder = kernel, is_in_a_line, kernel.builder
        given = dict(zip(kernel.numbers, classes, strict=True))
        for position, size in zip(kernel.position, (*kernel.sizes, kernel.threads), strict=True):
            given[position] = Kind.WHOLE, (0, max(given[size][1][1] - 1, 0))
        self.kinds = Kinds(builder.body, {name: kind for name, (kind, _) in given.items()})
        key = len(kernel.inputs) + len(kernel.widths)
        typed = Narrowing(kernel, self.kinds, {name: at for name, (_, at) in given.items()}, key)
        buffers = {x.buffer: (x.name, "float32") for x in kernel.inputs if x.lengths}
        buffers |= {
            n: (name, "float32") for n, name in enumerate(kernel.widths, len(kernel.inputs))
        }
        buffers |= {key: ("key", "int64")} if typed.is_random else {}
        buffers |= {key + 1: ("fault", "int64")} if builder.sites else {}
        used = [x for x in kernel.numbers if x in typed.needed or x in kernel.sizes]
        self.is_random = typed.is_random
        self.routine = control.Routine(
            buffers,
            {name: typed.dtype(name) for name in used},
            kernel.position,
            typed.variables,
            typed.body,
            typed.names,
            key + 1 if builder.sites else None,
        )
        shapes = {*kernel.sizes, *(length for x in kernel.inputs for length in x.lengths)}
        self._sizes = [name for name in used if name in shapes]
        self._calls = collections.Counter[Fixed]()
        self._compiled = functools.cache(self._compile)

    def function(
        self, device: Device, options: tuple[str, ...], numbers: Mapping[int, int], repeats: bool
    ) -> Function:
        """Sizes that repeat are compiled in, which removes most checks of indices."""
        fixed = tuple((name, numbers[name]) for name in self._sizes)
        if fixed in self._calls or len(self._calls) < _MOST_SIZES:
            self._calls[fixed] += _CALLS_TO_FIX if repeats else 1
        return self._compiled(device, options, fixed * (self._calls[fixed] >= _CALLS_TO_FIX))

    def text(self, number: int = 0, fixed: Fixed = ()) -> str:
        symbol = self._symbol(number)
        return cuda_routines.function(symbol, self.routine, self.is_in_a_line, dict(fixed))

    def _symbol(self, number: int = 0) -> str:
        return cuda_routines.identifier(self.kernel.name, number) + "k"

    def _compile(self, device: Device, options: tuple[str, ...], fixed: Fixed) -> Function:
        dtypes = [(dtype, True) for _, dtype in self.routine.buffers.values()]
        dtypes += [(dtype, False) for dtype in self.routine.numbers.values()]
        signature = Signature(self.kernel.name, tuple(_parameter(*pair) for pair in dtypes))
        try:
            program = device.build(unit(self.text(0, fixed), options))
            return program.functions({self._symbol(): signature})[self._symbol()]
        except CompileError as error:
            raise CompileError(
                f"the code made for {signature.name} does not compile: {error}"
            ) from None


def _parameter(dtype: str, is_pointer: bool) -> Parameter:
    found = np.dtype(dtype)
    return Parameter("", "", ValueType(found.itemsize, found.itemsize, found), is_pointer)
