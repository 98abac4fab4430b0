"""Launching a kernel that checks its accesses, and explaining one that failed."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from gpu_notebook.backends.faults import FaultReport, elements
from gpu_notebook.backends.interface import (
    Argument,
    Buffer,
    Device,
    Function,
    Launcher,
    LaunchShape,
)
from gpu_notebook.codegen import ir
from gpu_notebook.errors import DeviceError, Error, KernelError
from gpu_notebook.frontends.javascript.syntax import Syntax
from gpu_notebook.frontends.javascript.translation.bindings import MAX_AXES
from gpu_notebook.frontends.javascript.translation.builder import Site

_NO_THREAD = -1
# A kernel's record of a fault: the lowest thread that failed, the one whose details are wanted,
# and those details, which are a site and the indices.
_WANTED, _DETAILS = 1, 2
_CLEAR = np.array([_NO_THREAD, _NO_THREAD, 0] + [0] * MAX_AXES, np.int64)
_SPECIAL = {-(2**31): "NaN", -(2**31) + 1: "a huge negative index", 2**31 - 1: "a huge index"}


class Watched(Function):
    """After a fault it runs again, for the details of the lowest thread that failed.

    `explain(thread, site, indices)` gives the error.
    """

    def __init__(
        self, device: Device, inner: Function, explain: Callable[[int, int, list[int]], Error]
    ) -> None:
        self._device, self._inner, self._explain = device, inner, explain
        self.fault: Buffer = device.allocate(_CLEAR.nbytes)

    def launcher(self, shape: LaunchShape) -> Launcher:
        launch, device = self._inner.launcher(shape), self._device

        def run(arguments: Sequence[Argument], wanted: int = _NO_THREAD) -> None:
            fault = _CLEAR.copy()
            fault[_WANTED] = wanted
            device.upload(self.fault, fault)
            launch(arguments)
            device.download(self.fault, fault)
            thread = int(fault.view(np.int32)[0])
            site, *indices = fault[_DETAILS:].tolist()
            if wanted >= 0 or site == ir.LOOP_ABORTED:
                raise self._explain(thread, site, indices)
            if thread >= 0:
                run(arguments, thread)

        return run

    def time(self, shape: LaunchShape, arguments: Sequence[Argument]) -> float:
        self.launcher(shape)(arguments)
        return self._inner.time(shape, arguments)


def cut_short(kernel: str, device: Device) -> DeviceError:
    return DeviceError(
        f"{kernel} did not finish: the adapter of {device.name} is llvmpipe, which stops a "
        "thread's loops after 65,535 turns in all. Use a GPU, or the cpu or opencl device."
    )


def needs_float64(kernel: str, names: Sequence[str], device: Device) -> DeviceError:
    listed = ", ".join(f"`{name}`" for name in names[:4])
    users = f" for {listed}" if names else ""
    return DeviceError(
        f"{kernel} needs float64{users}, which {device.name} lacks. It "
        "holds large integers, their quotients, and fractions that an index depends on. Use "
        "the webgpu or cpu device. Or, where 32 bits are enough, pass arrays as float32, and write "
        "`Math.fround(x)` for a fraction and `n | 0` for an integer."
    )


def out_of_bounds(
    tree: Syntax,
    kernel: str,
    site: Site,
    thread: Sequence[int],
    indices: Sequence[int],
    shape: Sequence[int],
) -> KernelError:
    line, column = tree.place(site.node)
    element = "".join(f"[{_SPECIAL.get(index, index)}]" for index in indices[: len(shape)])
    who = ", ".join(f"{axis} = {at}" for axis, at in zip("xyz", thread, strict=False))
    return FaultReport(
        "out-of-bounds",
        "out-of-bounds read" if site.verb == "read" else "out-of-bounds write",
        kernel,
        (line,),
        who=f"thread ({who})",
        what=f"{site.verb} {site.name}{element}, but {site.name} has {elements(shape)}.",
        source=tree.source,
        column=column,
    ).error()
