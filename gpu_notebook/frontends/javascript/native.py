"""JavaScript on the devices that our own compiler serves, from a call to a bound launch."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from gpu_notebook.backends.arrays import Array, HostArray, is_on_host
from gpu_notebook.backends.interface import (
    Argument,
    Buffer,
    Device,
    Function,
    LaunchShape,
    UserLaunch,
)
from gpu_notebook.backends.selection import checks_everything
from gpu_notebook.codegen import ir
from gpu_notebook.codegen.dialects import CUDA
from gpu_notebook.errors import CompileError, DeviceError, Error
from gpu_notebook.frontends.javascript import faults, syntax, values
from gpu_notebook.frontends.javascript.passes import float32_fallback, pipeline, ranges
from gpu_notebook.frontends.javascript.passes.pipeline import Class, Element, class_of
from gpu_notebook.frontends.javascript.script import RESULT, Request, Results, Script, Value
from gpu_notebook.frontends.javascript.sizes import SizeCounts
from gpu_notebook.frontends.javascript.translation.arrays import SMALL_LENGTHS
from gpu_notebook.frontends.javascript.translation.kernel import Rows, Translation, translate
from gpu_notebook.frontends.javascript.variants import Layout, Same, Variant, geometry, unit
from gpu_notebook.graph.primitives import DTYPES, FLOAT32, INT32, INT64
from gpu_notebook.kernels.bound import BoundLaunch
from gpu_notebook.kernels.inputs import Settings
from gpu_notebook.kernels.module import Kernel
from gpu_notebook.kernels.timing import Timing
from gpu_notebook.support import debugging
from gpu_notebook.tensors import dispatch, ops
from gpu_notebook.tensors.arrays import TensorArray, copy_of
from gpu_notebook.tensors.ops.random import next_key
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.storage import Shape, Storage
from gpu_notebook.tensors.tensor import over
from gpu_notebook.toolchain.source import Source

Resident = Storage | bool | int | float  # A storage has a dtype of `values.ELEMENTS`.
_Key = tuple[Translation, tuple[Class, ...], tuple[Element, ...], Layout]  # Of a variant.
_FLOATS: Element = "float32", ranges.ANY


class NativeScript(Script):
    """Each kernel is translated at once, and is typed and compiled when it is called."""

    def __init__(self, device: Device, settings: Settings) -> None:
        super().__init__(device, settings)
        self.tree = syntax.Syntax(settings.text)
        self._translations: dict[tuple[str, tuple[str, ...], bool, Rows], Translation] = {}
        self._variants: dict[_Key, Variant] = {}
        self._functions: dict[tuple[str, Source], Function] = {}
        self.size_counts = cache(SizeCounts)
        self.kernels = {}
        for name in self.tree.kernels:
            kernel = self.translation(name, ())
            pipeline.check_strict_equality(kernel)
            self.kernels[name] = [x.name for x in kernel.inputs if x.position is not None]
        self._known: dict[Resident, ranges.Range] = {}
        self._constants = {
            name: self._resident(f"the constant `{name}`", x, self._known, INT32)
            for name, x in settings.constants.items()
            if not isinstance(x, TensorArray)
        }

    def run(self, owner: Kernel, request: Request) -> Results:
        kernel = self._fitted(request.kernel, request.maps, request.arguments)
        launch = self._bind(owner, kernel, request, repeats=state.recording is not None)
        if all(request.output):
            launch.run()
        return dict(zip(kernel.widths, map(over, launch.made), strict=True)), kernel.is_image

    def time(self, owner: Kernel, request: Request) -> Timing:
        kernel = self._fitted(request.kernel, (), request.arguments)
        launch = self._bind(owner, kernel, request, repeats=True)
        return launch.time() if all(request.output) else Timing(0.0, 0.0)

    def rebind(
        self, owner: Kernel, saved: Mapping[str, Any], results: Sequence[Storage]
    ) -> BoundLaunch:
        """All that it touches must have the shape and dtype that it needs."""
        misfit = ValueError(f"a call of {owner.name} does not fit")
        arguments, constants, key = saved["arguments"], saved["constants"], saved["key"]
        arrays = [x for x in (*arguments, *constants.values()) if isinstance(x, Storage)]
        if not all(array.dtype in values.ELEMENTS for array in arrays):
            raise misfit
        kernel = self._fitted(owner.name, tuple(saved["maps"]), arguments)
        output = values.output(saved["output"])
        call = _Call(self, kernel, output, arguments, constants, {})
        if [(x.shape, x.dtype) for x in results] != [(x, FLOAT32) for x in call.result_shapes]:
            raise misfit
        if call.variant.is_random and (key.shape, key.dtype) != ((), INT64):
            raise misfit
        return call.bind(owner, results, key, repeats=True)

    def source(self) -> str:
        return self._unit().text

    def ptx(self) -> str:
        if (dialect := self.device.dialect) is not CUDA:
            raise DeviceError(
                f"there is no PTX on {self.device.name}, where JavaScript becomes {dialect.name}: "
                "see it with `.source()` or `--show source`"
            )
        return self.device.build(self._unit()).ptx()

    def translation(self, name: str, maps: tuple[str, ...], rows: Rows = ()) -> Translation:
        check = bool(self.settings.check or (checks_everything.get() and self.device.has_checker))
        if (key := (name, maps, check, rows)) not in self._translations:
            helpers = sorted(self.translation(name, ()).helpers - {RESULT}) if maps else []
            if unknown := [helper for helper in maps if helper not in helpers]:
                raise ValueError(
                    f"{name} calls no helper `{unknown[0]}` that returns a value; "
                    f"it calls {', '.join(helpers) or 'none'}"
                )
            constants = {
                label: x.shape if isinstance(x, Array) else x
                for label, x in self.settings.constants.items()
            }
            self._translations[key] = translate(self.tree, name, constants, maps, check, rows)
        return self._translations[key]

    def _fitted(self, name: str, maps: tuple[str, ...], arguments: Sequence[Any]) -> Translation:
        """Only a call tells whether `return a[i]` gives a number or a row, and how long a row."""
        kernel = self.translation(name, maps)
        if rows := kernel.rows_for([getattr(x, "shape", ()) for x in arguments]):
            with suppress(CompileError):  # Then the call's check names the shape that it needs.
                return self.translation(name, maps, rows)
        return kernel

    def variant(self, key: _Key) -> Variant:
        if key not in self._variants or debugging.is_on():  # Which shows each pass.
            made = Variant(self.device, self.settings.options, self._functions, *key)
            pipeline.check_strict_equality(made.kernel, made.types)
            self._variants[key] = made
        return self._variants[key]

    def _unit(self) -> Source:
        device, options, variants = self.device, self.settings.options, list[Variant]()
        layout, _, _ = geometry(device, (1, 1, 1))
        for name in self.kernels:
            kernel = self.translation(name, ())
            # For a kernel that has not been called: fractions, small arrays and many threads.
            guess = [class_of(0.1 if x in kernel.scalars.values() else 1) for x in kernel.numbers]
            guess[kernel.numbers.index(kernel.threads)] = class_of(2**24)
            made = [x for x in self._variants.values() if x.kernel.name == name]
            elements = [_FLOATS] * len(kernel.inputs)
            variants += made or [Variant(device, options, {}, kernel, guess, elements, layout)]
        return unit(device, [x.text(n) for n, x in enumerate(variants)], options)

    def _bind(
        self, owner: Kernel, kernel: Translation, request: Request, repeats: bool
    ) -> BoundLaunch:
        if kernel.is_image and len(request.output) != 2:
            raise ValueError(f"{kernel.name} draws an image, so its output must be [width, height]")
        known = dict(self._known)
        # Float32 is read fastest. But a saved tape has only the dtype to mark integers.
        small = FLOAT32 if state.recording is None else INT32
        pairs = zip(self.kernels[kernel.name], request.arguments, strict=True)
        arguments = [
            self._resident(f"{kernel.name}: `{name}`", x, known, small) for name, x in pairs
        ]
        constants = {
            name: self._resident(f"the constant `{name}`", x, known, small)
            if isinstance(x, TensorArray)
            else self._constants[name]
            for name, x in self.settings.constants.items()
        }
        call = _Call(self, kernel, request.output, arguments, constants, known)
        key = next_key(self.device)._storage.base if call.variant.is_random else None
        results = [Storage(self.device, shape, FLOAT32, None) for shape in call.result_shapes]
        for result in results:
            nbytes = math.prod(result.shape) * FLOAT32.itemsize
            if state.recording is None or not nbytes:  # A tape allocates what it computes.
                result.buffer = self.device.allocate_result(nbytes)
        return call.bind(owner, results, key, repeats)

    def _resident(
        self, what: str, given: Value, known: dict[Resident, ranges.Range], small: np.dtype[Any]
    ) -> Resident:
        """It adds an array's range to `known`. Integers below 2^24 get the dtype `small`."""
        if not isinstance(given, Array):
            return given
        found = _element_range(given)
        dtype = values.element_dtype(given.dtype) if found == ranges.ANY else small
        storage = self._stored(what, given, dtype)
        known[storage] = found
        return storage

    def _stored(self, what: str, given: Array, dtype: np.dtype[Any]) -> Storage:
        if isinstance(given, TensorArray) and given.elements.device is self.device:
            tensor = over(given.elements)
            if given.dtype in DTYPES or state.recording is not None:
                tensor = tensor if given.dtype == dtype else ops.astype(tensor, dtype)
                return dispatch.as_storage(tensor._storage)
        elif isinstance(given, TensorArray) and state.recording is not None:
            raise ValueError(
                f"{what} is on {given.elements.device.name}, and the kernel on {self.device.name}"
            )
        if given.dtype != dtype or (dtype == INT64 and is_on_host(given)):
            given = HostArray(values.elements(what, given, dtype))
        return copy_of(given, self.device)


@dataclass
class _Call:
    """Making one checks its inputs, and types the kernel. `known` has ranges of integer arrays."""

    script: NativeScript
    kernel: Translation
    output: Shape
    arguments: Sequence[Resident]
    constants: Mapping[str, Resident]
    known: Mapping[Resident, ranges.Range]

    def __post_init__(self) -> None:
        kernel, constants = self.kernel, self.constants.values()
        self._inputs = [*self.arguments, *(x for x in constants if isinstance(x, Storage))]
        x, y, z = sizes = (*self.output, 1, 1)[:3]
        layout, grid, block = geometry(self.script.device, (x, y, z))
        self._shape = LaunchShape(grid, block, 0)
        self._numbers = dict[int, Any](zip(kernel.sizes, sizes, strict=True))
        self._numbers[kernel.threads] = x * y * z
        for position in range(len(kernel.inputs)):
            self._take(position)
        classes = tuple(class_of(self._numbers[name]) for name in kernel.numbers)
        names, known = values.ELEMENTS, self.known
        elements = tuple(
            (names[x.dtype], known.get(x, ranges.ANY)) if isinstance(x, Storage) else _FLOATS
            for x in self._inputs
        )
        self.variant = self.script.variant((kernel, classes, elements, layout))
        rows = self.output[::-1]
        self.result_shapes = [(*rows, n) if n else rows for n in kernel.widths.values()]

    def bind(
        self, owner: Kernel, results: Sequence[Storage], key: Storage | None, repeats: bool
    ) -> BoundLaunch:
        """`key` seeds `Math.random`. A launch that `repeats` has its sizes compiled in."""
        saved = {
            "output": self.output,
            "maps": list(self.kernel.widths)[1:],
            "arguments": self.arguments,
            "constants": self.constants,
            "key": key,
        }
        prepare = partial(self._compile, [*self._inputs, *results, key], repeats)
        return BoundLaunch(owner, prepare, results, saved, results)

    def _compile(self, places: Sequence[Any], repeats: bool) -> UserLaunch:
        routine, device = self.variant.routine, self.script.device
        buffers = {n: places[n].memory() for n in routine.buffers if n != routine.fault}
        same = _without_repeats(buffers) if device.dialect.forbids_aliases else ()
        shapes = [x.shape for x in self._inputs if isinstance(x, Storage)]
        fixes_sizes = self.script.size_counts(self.kernel).are_due(self.output, shapes, repeats)
        function = self.variant.function(self._numbers, fixes_sizes, same)
        arguments = list[Argument](buffers.values())
        if routine.fault is not None:
            function = faults.Watched(device, function, self._explain)
            arguments.append(function.fault)
        arguments += [_as(dtype, self._numbers[name]) for name, dtype in routine.numbers.items()]
        return UserLaunch(function, self._shape, arguments)

    def _take(self, position: int) -> None:
        """Check an input against its uses, and note its numbers."""
        kernel, given = self.kernel, self._inputs[position]
        wanted = kernel.inputs[position]
        shape: tuple[int, ...] = getattr(given, "shape", ())
        rank, scalar = len(wanted.lengths), kernel.scalars.get(position)
        is_read = kernel.reads(position)
        if len(shape) < rank or (is_read and len(shape) > rank):
            element = wanted.name + "".join(f"[{i}]" for i in "ijkl"[:rank])
            use = f"reads `{element}`" if wanted.is_read else f"needs {rank} of its axes"
            found = f"has the shape {shape}" if shape else "is a number"
            raise TypeError(
                f"{kernel.name}: `{wanted.name}` {found}, but the kernel "
                + (f"{use}, so it must be {rank}D" if rank else "uses it as a number")
            )
        if wanted.row_length not in (None, *shape[-1:]):
            fit = f"{wanted.row_length}" if shape[-1] in SMALL_LENGTHS else "2, 3 or 4"
            raise TypeError(
                f"{kernel.name}: `{wanted.name}` has the shape {shape}, but the kernel uses its "
                f"last axis as a small array of {fit} numbers"
            )
        self._numbers.update(zip(wanted.lengths, shape, strict=False))
        if scalar is not None:
            self._numbers[scalar] = given if is_read else 0.0

    def _explain(self, thread: int, number: int, indices: list[int]) -> Error:
        if number == ir.LOOP_ABORTED:
            return faults.cut_short(self.kernel.name, self.script.device)
        if number == float32_fallback.TOO_LARGE:
            return faults.needs_float64(
                self.kernel.name, self.variant.long_names, self.script.device
            )
        site = self.kernel.builder.sites[number - 1]
        inputs = self._inputs
        shape = (site.length,) if site.array is None else getattr(inputs[site.array], "shape", ())
        place = [int(at) for at in np.unravel_index(thread, self.output, order="F")]
        return faults.out_of_bounds(self.script.tree, self.kernel.name, site, place, indices, shape)


def _as(dtype: str, number: Any) -> Any:
    """The Python number that a parameter of that dtype holds."""
    if dtype.startswith("int"):  # Its class has chosen one that it fits.
        return int(number)
    with np.errstate(over="ignore"):
        return np.dtype(dtype).type(number).item()


def _without_repeats(buffers: dict[int, Buffer]) -> Same:
    """Removes those that are the same memory as an earlier one: WebGPU binds each only once."""
    first: dict[tuple[int, int], int] = {}
    found = [(n, first.setdefault((x.address, x.nbytes), n)) for n, x in buffers.items()]
    same = tuple((n, earlier) for n, earlier in found if n != earlier)
    for n, _ in same:
        del buffers[n]
    return same


def _element_range(array: Array) -> ranges.Range:
    """From the values of one on the host. Others may change, or take long to fetch."""
    if array.dtype.kind not in "iu":
        return (0, 1) if array.dtype.kind == "b" else ranges.ANY
    if is_on_host(array) and (found := array.to_host()).size:
        return ranges.of_elements(found.min().item(), found.max().item())
    limits = np.iinfo(array.dtype)
    return ranges.of_elements(limits.min, limits.max)
