"""A translated kernel, typed and compiled for one class of sizes and numbers."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from gpu_notebook.backends.interface import Device, Dim3, Function
from gpu_notebook.backends.signature import Parameter, Signature, ValueType
from gpu_notebook.codegen import ir, pipeline
from gpu_notebook.codegen.dialects import CUDA, OPENCL, WGSL
from gpu_notebook.codegen.passes import positions
from gpu_notebook.codegen.passes.demotion import demoted
from gpu_notebook.codegen.passes.positions import Layout as Layout
from gpu_notebook.errors import CompileError
from gpu_notebook.frontends.javascript import faults
from gpu_notebook.frontends.javascript.passes.float32_fallback import guarded
from gpu_notebook.frontends.javascript.passes.pipeline import Class, Element, assign_types
from gpu_notebook.frontends.javascript.translation.kernel import Translation
from gpu_notebook.toolchain.source import Source

Fixed = tuple[tuple[int, int], ...]  # Sizes, with their values.
Same = tuple[tuple[int, int], ...]  # Buffers, each with an earlier one that is the same memory.

_SHORT_LOOPS = ("remainder", "power", "log", "log2", "log10")  # In WGSL, of 128 turns at most.
_MAX_SHORT_LOOPS = 256


def geometry(device: Device, sizes: Dim3) -> tuple[Layout, Dim3, Dim3]:
    """How a kernel with this output is launched: its layout, grid and block."""
    return positions.geometry(device.dialect, sizes, device.limits.grid)


def unit(device: Device, functions: Sequence[str], options: Sequence[str]) -> Source:
    """The options are NVRTC's, so only CUDA C++ passes them on."""
    text = device.dialect.unit(functions)
    if device.dialect is not CUDA:
        return Source(text)
    is_chosen = any("fmad" in option for option in options)
    return Source(text, options=tuple(options) if is_chosen else (*options, *CUDA.options))


class Variant:
    """`classes` are those of the translation's `numbers`, and `elements` those of its inputs.

    After the translation's buffers come the random key and the fault, if it needs them.
    """

    def __init__(
        self,
        device: Device,
        options: Sequence[str],
        functions: dict[tuple[str, Source], Function],
        kernel: Translation,
        classes: Sequence[Class],
        elements: Sequence[Element],
        layout: Layout,
    ) -> None:
        self._device, self._options, self._layout = device, options, layout
        self._functions = functions  # Shared, since different classes often give the same code.
        self.kernel, builder = kernel, kernel.builder
        typed = assign_types(kernel, classes, elements)
        self.types = typed.types
        dtypes = [dtype for dtype, _ in elements]
        key = len(kernel.inputs) + len(kernel.widths)
        buffers = {x.buffer: (x.name, dtypes[x.buffer]) for x in kernel.inputs if x.lengths}
        for n, name in enumerate(kernel.widths, len(kernel.inputs)):
            buffers[n] = name, "float32"
        if typed.is_random:
            buffers[key] = "key", "int64"
        checks_loops = _caps_loops(device) and _may_loop_long(typed.body)
        fault = key + 1 if builder.sites or checks_loops else None
        if fault is not None:
            buffers[fault] = "fault", "int64"
        used = [x for x in kernel.numbers if x in typed.needed or x in kernel.sizes]
        self.is_random = typed.is_random
        self.routine = ir.Routine(
            buffers,
            {name: typed.dtype(name) for name in used},
            kernel.position,
            typed.variables,
            typed.body,
            typed.names,
            fault,
            checks_loops,
            fuses=any(option.endswith("-fmad=true") for option in options),
        )
        if device.dialect is not CUDA:
            self.routine = demoted(self.routine)
        self.long_names: list[str] = []  # Of what is float64, if the adapter has none.
        self._is_refused = False
        if device.dialect is OPENCL and "float64" in device.lacks:
            self._do_without_float64(typed.exact_for_indices, key + 1)
        shapes = {*kernel.sizes, *(length for x in kernel.inputs for length in x.lengths)}
        self._sizes = [name for name in used if name in shapes]
        self._compiled = pipeline.cached(self._compile)

    def function(self, numbers: Mapping[int, int], fixes_sizes: bool, same: Same) -> Function:
        """It has no parameters for the buffers that are the `same` as others."""
        fixed = tuple((name, numbers[name]) for name in self._sizes if fixes_sizes)
        return self._compiled(fixed, same)

    def text(self, number: int) -> str:
        return self._printed(self.routine, number, ())

    def _do_without_float64(self, indices: set[int], fault: int) -> None:
        routine = self.routine
        if found := [n for n, dtype in ir.dtypes(routine).items() if dtype == "float64"]:
            names = (routine.names[n] for n in found if n in routine.names)
            self.long_names = list(dict.fromkeys(names))
            self._is_refused = not indices.isdisjoint(found)
            self.routine = guarded(routine, fault)

    def _printed(self, routine: ir.Routine, number: int, fixed: Fixed) -> str:
        dialect, symbol = self._device.dialect, self._symbol(number)
        return pipeline.print_routine(dialect, symbol, routine, self._layout, dict(fixed))

    def _symbol(self, number: int = 0) -> str:
        return positions.identifier(self.kernel.name, number) + "k"

    def _compile(self, fixed: Fixed, same: Same) -> Function:
        device, routine = self._device, dataclasses.replace(self.routine, aliases=dict(same))
        if self._is_refused:
            raise faults.needs_float64(self.kernel.name, self.long_names, device)
        own = [buffer for n, buffer in routine.buffers.items() if n not in routine.aliases]
        parameters = [_parameter(name, dtype, True) for name, dtype in own]
        parameters += [_parameter(routine.names[n], t, False) for n, t in routine.numbers.items()]
        signature = Signature(self.kernel.name, tuple(parameters))
        source = unit(device, [self._printed(routine, 0, fixed)], self._options)
        try:
            if (key := (signature.name, source)) not in self._functions:
                symbol = self._symbol()
                self._functions[key] = device.build(source).functions({symbol: signature})[symbol]
            return self._functions[key]
        except CompileError as error:
            raise CompileError(
                f"the code made for {signature.name} does not compile: {error}"
            ) from None


def _caps_loops(device: Device) -> bool:
    """Mesa's llvmpipe ends all loops without a word after 65,535 turns."""
    return device.dialect is WGSL and "llvmpipe" in device.describe().hardware


def _may_loop_long(body: Sequence[ir.Instruction]) -> bool:
    statements = list(ir.walk(body))
    short = sum(isinstance(s, ir.Compute) and s.op in _SHORT_LOOPS for s in statements)
    return short > _MAX_SHORT_LOOPS or any(isinstance(s, ir.Repeat) for s in statements)


def _parameter(name: str, dtype: str, is_pointer: bool) -> Parameter:
    found = np.dtype(dtype)
    return Parameter(name, "", ValueType(found.itemsize, found.itemsize, found), is_pointer)
