"""JavaScript on the devices that our own compiler serves."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gpu_notebook.backends.arrays import Array, HostArray
from gpu_notebook.backends.interface import Device, Program
from gpu_notebook.backends.selection import checks_everything
from gpu_notebook.codegen.dialects import CUDA
from gpu_notebook.errors import DeviceError
from gpu_notebook.frontends.javascript import syntax, values
from gpu_notebook.frontends.javascript.launch import JsCall, Resident
from gpu_notebook.frontends.javascript.passes import ranges
from gpu_notebook.frontends.javascript.passes.pipeline import (
    Class,
    Element,
    check_strict_equality,
    class_of,
)
from gpu_notebook.frontends.javascript.script import RESULT, Request, Results, Script, Value
from gpu_notebook.frontends.javascript.translation.kernel import Translation, translate
from gpu_notebook.frontends.javascript.variants import Layout, Variant, geometry, unit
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
from gpu_notebook.tensors.storage import Storage
from gpu_notebook.tensors.tensor import over
from gpu_notebook.toolchain.source import Source


class NativeScript(Script):
    """Each kernel is translated at once, and is typed and compiled when it is called."""

    def __init__(self, device: Device, settings: Settings) -> None:
        super().__init__(device, settings)
        self.tree = syntax.Syntax(settings.text)
        self._translations: dict[tuple[str, tuple[str, ...], bool], Translation] = {}
        self._variants: dict[tuple[object, ...], Variant] = {}
        self._programs: dict[Source, Program] = {}
        self.kernels = {}
        for name in self.tree.kernels:
            kernel = self.translation(name, ())
            check_strict_equality(kernel)
            self.kernels[name] = [x.name for x in kernel.inputs if x.position is not None]
        self._known: dict[Resident, ranges.Range] = {}
        self._constants = {
            name: self._resident(f"the constant `{name}`", x, self._known, INT32)
            for name, x in settings.constants.items()
            if not isinstance(x, TensorArray)
        }

    def run(self, owner: Kernel, request: Request) -> Results:
        call, results, key = self._prepared(owner, request)
        if all(request.output):
            call.bind(self.tree, results, key, repeats=state.recording is not None).run()
        arrays = dict(zip(call.kernel.widths, map(over, results), strict=True))
        return Results(arrays, call.kernel.is_image)

    def time(self, owner: Kernel, request: Request) -> Timing:
        call, results, key = self._prepared(owner, request)
        if not all(request.output):
            return Timing(0.0, 0.0)
        return call.bind(self.tree, results, key, repeats=True).time()

    def rebind(
        self, owner: Kernel, saved: Mapping[str, Any], results: Sequence[Storage]
    ) -> BoundLaunch:
        """All that it touches must have the shape and dtype that it needs."""
        misfit = ValueError(f"a call of {owner.name} does not fit")
        arguments, constants, key = saved["arguments"], saved["constants"], saved["key"]
        arrays = [x for x in (*arguments, *constants.values()) if isinstance(x, Storage)]
        if not all(array.dtype in values.ELEMENTS for array in arrays):
            raise misfit
        kernel = self.translation(owner.name, tuple(saved["maps"]))
        output = values.output(saved["output"])
        call = JsCall(owner, kernel, output, arguments, constants, {}, self.variant)
        if [(x.shape, x.dtype) for x in results] != [(x, FLOAT32) for x in call.result_shapes]:
            raise misfit
        if call.variant.is_random and (key.shape, key.dtype) != ((), INT64):
            raise misfit
        return call.bind(self.tree, results, key, repeats=True)

    def source(self) -> str:
        return self._unit().text

    def ptx(self) -> str:
        if (dialect := self.device.dialect) is not CUDA:
            raise DeviceError(
                f"there is no PTX on {self.device.name}, where JavaScript becomes {dialect.name}: "
                "see it with `.source()` or `--show source`"
            )
        return self.device.build(self._unit()).ptx()

    def translation(self, name: str, maps: tuple[str, ...]) -> Translation:
        check = self.settings.check or (checks_everything.get() and self.device.has_checker)
        if (name, maps, check) not in self._translations:
            helpers = sorted(self.translation(name, ()).helpers - {RESULT}) if maps else []
            if unknown := [helper for helper in maps if helper not in helpers]:
                raise ValueError(
                    f"{name} calls no helper `{unknown[0]}` that returns a value; "
                    f"it calls {', '.join(helpers) or 'none'}"
                )
            constants = {
                key: x.shape if isinstance(x, Array) else x
                for key, x in self.settings.constants.items()
            }
            made = translate(self.tree, name, constants, maps, check)
            self._translations[name, maps, check] = made
        return self._translations[name, maps, check]

    def variant(
        self,
        kernel: Translation,
        classes: tuple[Class, ...],
        elements: tuple[Element, ...],
        layout: Layout,
    ) -> Variant:
        key = kernel, classes, elements, layout
        if key not in self._variants or debugging.is_on():  # Which shows each pass.
            made = Variant(self.device, self.settings.options, self._programs, *key)
            check_strict_equality(kernel, made.types)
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
            elements = [("float32", ranges.ANY)] * len(kernel.inputs)
            variants += made or [Variant(device, options, {}, kernel, guess, elements, layout)]
        return unit(device, [x.text(n) for n, x in enumerate(variants)], options)

    def _prepared(
        self, owner: Kernel, request: Request
    ) -> tuple[JsCall, list[Storage], Storage | None]:
        """The call, its results and its random key."""
        kernel = self.translation(request.kernel, request.maps)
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
        call = JsCall(owner, kernel, request.output, arguments, constants, known, self.variant)
        key = next_key(self.device)._storage.base if call.variant.is_random else None
        results = [Storage(self.device, shape, FLOAT32, None) for shape in call.result_shapes]
        for result in results:
            nbytes = math.prod(result.shape) * FLOAT32.itemsize
            if state.recording is None or not nbytes:  # A tape allocates what it computes.
                result.buffer = self.device.allocate(nbytes)
        return call, results, key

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
        if given.dtype != dtype or (dtype == INT64 and isinstance(given, HostArray)):
            given = HostArray(values.elements(what, given, dtype))
        return copy_of(given, self.device)


def _element_range(array: Array) -> ranges.Range:
    """From the values of one on the host. Others may change, or take long to fetch."""
    if array.dtype.kind not in "iu":
        return (0, 1) if array.dtype.kind == "b" else ranges.ANY
    if isinstance(array, HostArray) and (found := array.to_host()).size:
        return ranges.of_elements(found.min().item(), found.max().item())
    limits = np.iinfo(array.dtype)
    return ranges.of_elements(limits.min, limits.max)
