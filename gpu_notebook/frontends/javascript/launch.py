"""One call of a JavaScript kernel on tensors, from its checks to a bound launch."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from gpu_notebook.backends.interface import LaunchShape
from gpu_notebook.codegen import ir
from gpu_notebook.errors import Error
from gpu_notebook.frontends.javascript import faults, values
from gpu_notebook.frontends.javascript.passes import float32_fallback, ranges
from gpu_notebook.frontends.javascript.passes.pipeline import class_of
from gpu_notebook.frontends.javascript.passes.ranges import Range
from gpu_notebook.frontends.javascript.syntax import Syntax
from gpu_notebook.frontends.javascript.translation.kernel import Translation
from gpu_notebook.frontends.javascript.variants import Same, Variant, geometry
from gpu_notebook.kernels.bound import BoundLaunch
from gpu_notebook.kernels.module import Kernel
from gpu_notebook.tensors.storage import Shape, Storage

Resident = Storage | bool | int | float  # A storage has a dtype of `values.ELEMENTS`.


class JsCall:
    """`known` has ranges of integer arrays, and `variant` compiles for a class of calls."""

    def __init__(
        self,
        owner: Kernel,
        kernel: Translation,
        output: Shape,
        arguments: Sequence[Resident],
        constants: Mapping[str, Resident],
        known: Mapping[Resident, Range],
        variant: Callable[..., Variant],
    ) -> None:
        self._owner, self._device, self._output = owner, owner.module._build.device, output
        self.kernel, self._arguments, self._constants = kernel, arguments, constants
        self._inputs = [*arguments, *(x for x in constants.values() if isinstance(x, Storage))]
        x, y, z = sizes = (*output, 1, 1)[:3]
        layout, grid, block = geometry(self._device, (x, y, z))
        self._shape = LaunchShape(grid, block, 0)
        self._numbers = dict[int, Any](zip(kernel.sizes, sizes, strict=True))
        self._numbers[kernel.threads] = x * y * z
        for position in range(len(kernel.inputs)):
            self._take(position)
        classes = tuple(class_of(self._numbers[name]) for name in kernel.numbers)
        elements = tuple(
            (
                values.ELEMENTS[x.dtype] if isinstance(x, Storage) else "float32",
                known.get(x, ranges.ANY),
            )
            for x in self._inputs
        )
        self.variant = variant(kernel, classes, elements, layout)
        rows = output[::-1]
        self.result_shapes = [(*rows, n) if n else rows for n in kernel.widths.values()]

    def bind(
        self, tree: Syntax, results: Sequence[Storage], key: Storage | None, repeats: bool
    ) -> BoundLaunch:
        """`key` seeds `Math.random`. A launch that `repeats` has its sizes compiled in."""
        routine = self.variant.routine
        places: list[Any] = [*self._inputs, *results, key]
        arrays = {n: places[n] for n in routine.buffers if n != routine.fault}
        same = _without_repeats(arrays) if self._device.dialect.forbids_aliases else ()
        function = self.variant.function(self._numbers, repeats, same)
        arguments = list(arrays.values())
        if routine.fault is not None:
            function = faults.Watched(self._device, function, partial(self._explain, tree))
            arguments.append(function.fault)
        with np.errstate(over="ignore"):
            for name, dtype in routine.numbers.items():
                arguments.append(np.dtype(dtype).type(self._numbers[name]).item())
        saved = {
            "output": self._output,
            "maps": list(self.kernel.widths)[1:],
            "arguments": self._arguments,
            "constants": self._constants,
            "key": key,
        }
        return BoundLaunch(self._owner, function, self._shape, arguments, results, saved, results)

    def _take(self, position: int) -> None:
        """Check an input against its uses, and note its numbers."""
        kernel, given = self.kernel, self._inputs[position]
        wanted, shape = kernel.inputs[position], getattr(given, "shape", ())
        rank, scalar = len(wanted.lengths), kernel.scalars.get(position)
        is_read = wanted.is_read or scalar in kernel.needed
        if len(shape) < rank or (is_read and len(shape) > rank):
            element = wanted.name + "".join(f"[{i}]" for i in "ijkl"[:rank])
            use = f"reads `{element}`" if wanted.is_read else f"needs {rank} of its axes"
            found = f"has the shape {shape}" if shape else "is a number"
            raise TypeError(
                f"{self.kernel.name}: `{wanted.name}` {found}, but the kernel "
                + (f"{use}, so it must be {rank}D" if rank else "uses it as a number")
            )
        self._numbers.update(zip(wanted.lengths, shape, strict=False))
        if scalar is not None:
            self._numbers[scalar] = given if is_read else 0.0

    def _explain(self, tree: Syntax, thread: int, number: int, indices: list[int]) -> Error:
        if number == ir.CUT_SHORT:
            return faults.cut_short(self.kernel.name, self._device)
        if number == float32_fallback.TOO_LARGE:
            return faults.needs_float64(self.kernel.name, self.variant.long_names, self._device)
        site = self.kernel.builder.sites[number - 1]
        shape = (
            (site.length,) if site.array is None else getattr(self._inputs[site.array], "shape", ())
        )
        place = [int(at) for at in np.unravel_index(thread, self._output, order="F")]
        return faults.out_of_bounds(tree, self.kernel.name, site, place, indices, shape)


def _without_repeats(arrays: dict[int, Storage]) -> Same:
    """Removes those that are the same memory as an earlier one: WebGPU binds each only once."""
    first: dict[object, int] = {}
    same = []
    for n, array in list(arrays.items()):
        memory = array if array.buffer is None else (array.buffer.address, array.buffer.nbytes)
        if first.setdefault(memory, n) != n:
            same.append((n, first[memory]))
            del arrays[n]
    return tuple(same)
