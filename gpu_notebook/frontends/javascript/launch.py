"""One call of a JavaScript kernel on tensors, to be done now or recorded."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gpu_notebook.backends.interface import Argument, Buffer, LaunchShape, UserLaunch
from gpu_notebook.codegen import ir
from gpu_notebook.errors import Error
from gpu_notebook.frontends.javascript import faults, values
from gpu_notebook.frontends.javascript.passes import float32_fallback, ranges
from gpu_notebook.frontends.javascript.passes.pipeline import class_of
from gpu_notebook.frontends.javascript.passes.ranges import Range
from gpu_notebook.frontends.javascript.translation.kernel import Translation
from gpu_notebook.frontends.javascript.variants import Same, geometry
from gpu_notebook.tape.recording import Launch
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.storage import Shape, Storage

if TYPE_CHECKING:
    from gpu_notebook.frontends.javascript.native import NativeScript

Resident = Storage | bool | int | float  # A storage has a dtype of `values.ELEMENTS`.


class JsLaunch(Launch):
    """It is ready once `complete` has been called. `known` has ranges of integer arrays."""

    def __init__(
        self,
        script: NativeScript,
        kernel: Translation,
        output: Shape,
        arguments: Sequence[Resident],
        constants: Mapping[str, Resident],
        known: Mapping[Resident, Range] | None = None,
    ) -> None:
        self.script, self.kernel, self.output = script, kernel, output
        self.arguments, self.constants = arguments, constants
        self.name, self.phase, self.scope = kernel.name, state.phase, state.scope
        self._inputs = [*arguments, *(x for x in constants.values() if isinstance(x, Storage))]
        x, y, z = sizes = (*output, 1, 1)[:3]
        device = script.device
        layout, grid, block = geometry(device, (x, y, z))
        self._shape = LaunchShape(grid, block, 0)
        self._numbers = dict[int, Any](zip(kernel.sizes, sizes, strict=True))
        self._numbers[kernel.threads] = x * y * z
        for position in range(len(kernel.inputs)):
            self._take(position)
        classes = tuple(class_of(self._numbers[name]) for name in kernel.numbers)
        elements = tuple(
            (
                values.ELEMENTS[x.dtype] if isinstance(x, Storage) else "float32",
                (known or {}).get(x, ranges.ANY),
            )
            for x in self._inputs
        )
        self.variant = script.variant(kernel, classes, elements, layout)

    @property
    def result_shapes(self) -> list[Shape]:
        return [
            (*self.output[::-1], *([width] if width else []))
            for width in self.kernel.widths.values()
        ]

    @property
    def is_empty(self) -> bool:
        return not math.prod(self.output)

    def complete(self, results: Sequence[Storage], key: Storage | None) -> None:
        self.written = self.made = results
        self.key = key
        found = [x for x in (*self._inputs, key, *results) if isinstance(x, Storage)]
        self.storages = list(dict.fromkeys(found))

    def bind(self, repeats: bool = True) -> UserLaunch:
        routine, device = self.variant.routine, self.script.device
        places: list[Any] = [*self._inputs, *self.written, self.key]
        buffers = {n: places[n].memory() for n in routine.buffers if n != routine.fault}
        same = _without_repeats(buffers) if device.dialect.forbids_aliases else ()
        function = self.variant.function(self._numbers, repeats, same)
        arguments = list[Argument](buffers.values())
        if routine.fault is not None:
            function = faults.Watched(device, function, self._explain)
            arguments.append(function.fault)
        for name, dtype in routine.numbers.items():
            with np.errstate(over="ignore"):
                arguments.append(np.dtype(dtype).type(self._numbers[name]).item())
        return UserLaunch(function, self._shape, arguments)

    def check(self) -> None:
        self.script.check_current(self.name)

    def source(self) -> str:
        return self.script.settings.text

    def variables(self) -> list[Buffer]:
        return []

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
                f"{self.name}: `{wanted.name}` {found}, but the kernel "
                + (f"{use}, so it must be {rank}D" if rank else "uses it as a number")
            )
        self._numbers.update(zip(wanted.lengths, shape, strict=False))
        if scalar is not None:
            self._numbers[scalar] = given if is_read else 0.0

    def _explain(self, thread: int, number: int, indices: list[int]) -> Error:
        if number == ir.CUT_SHORT:
            return faults.cut_short(self.name, self.script.device)
        if number == float32_fallback.TOO_LARGE:
            return faults.needs_float64(self.name, self.variant.long_names, self.script.device)
        site = self.kernel.builder.sites[number - 1]
        shape = (
            (site.length,) if site.array is None else getattr(self._inputs[site.array], "shape", ())
        )
        place = [int(at) for at in np.unravel_index(thread, self.output, order="F")]
        return faults.out_of_bounds(self.script.tree, self.name, site, place, indices, shape)


def _without_repeats(buffers: dict[int, Buffer]) -> Same:
    """Removes those that are the same as an earlier one, since WebGPU binds each only once."""
    first: dict[tuple[int, int], int] = {}
    found = [(n, first.setdefault((x.address, x.nbytes), n)) for n, x in buffers.items()]
    same = tuple((n, earlier) for n, earlier in found if n != earlier)
    for n, _ in same:
        del buffers[n]
    return same
