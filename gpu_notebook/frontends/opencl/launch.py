"""Launches of OpenCL C, checked against the adapter's limits in OpenCL's own words."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from gpu_notebook.backends.interface import LaunchShape
from gpu_notebook.backends.opencl.device import OpenClDevice
from gpu_notebook.errors import DeviceError
from gpu_notebook.kernels.arguments import Call, Memory, Record
from gpu_notebook.kernels.launch import Compiled, Launch
from gpu_notebook.support.tracebacks import public

if TYPE_CHECKING:
    from gpu_notebook.backends.opencl.function import OpenClFunction


class OpenClCompiled(Compiled):
    device: OpenClDevice
    function: OpenClFunction

    def check(self, values: Sequence[Any]) -> Call:
        call = super().check(values)
        for checked in call.checked:
            if isinstance(checked, Record) and checked.fields:
                raise TypeError(
                    f"{self.signature.name}: `{checked.fields[0].name}` is an array, but a struct "
                    "cannot hold a pointer in OpenCL. Make it a parameter of its own."
                )
        self.function.check_sizes([x.array if isinstance(x, Memory) else x for x in call.checked])
        return call

    def check_shape(self, shape: LaunchShape) -> None:
        if problem := self._problem(shape):
            raise ValueError(f"{self.signature.name}: {problem}")

    def _problem(self, shape: LaunchShape) -> str | None:
        (groups, group, shared_bytes), function = shape, self.function
        limits, where = self.device.limits, self.device.name
        if shared_bytes:
            return (
                "OpenCL takes no third number. Declare a `__local` pointer as a parameter, and "
                f"pass `gn.LocalMemory({shared_bytes})` for it."
            )
        if any(function.required_block) and group != function.required_block:
            return (
                f"`reqd_work_group_size` asks for groups of {function.required_block}, not {group}."
            )
        most = min(function.most_threads, limits.threads_per_block)
        if not 1 <= math.prod(group) <= most:
            return (
                f"a group of {group} has {math.prod(group)} work-items, and on {where} must have "
                f"from 1 to {most}. The order is {self.signature.name}[groups, group_size]."
            )
        for what, sizes, largest in (
            ("group size", group, limits.block),
            ("number of groups", groups, limits.grid),
        ):
            for axis, (size, limit) in enumerate(zip(sizes, largest, strict=True)):
                if size > limit:
                    return f"the {what} in dimension {axis} is {size}; the limit is {limit}."
        if function.static_shared_bytes > limits.shared_bytes:
            return (
                f"its `__local` variables take {function.static_shared_bytes:,} bytes, and a group "
                f"on {where} has {limits.shared_bytes:,}."
            )
        return None


class OpenClLaunch(Launch):
    """A kernel with its groups and their size. Call it with the kernel's arguments."""

    __slots__ = ()
    _compiled: OpenClCompiled

    def __init__(self, compiled: OpenClCompiled, shape: LaunchShape) -> None:
        compiled.check_shape(shape)
        super().__init__(compiled, shape)

    @public
    def profile(self, *args: Any, block: int | Sequence[int] = 0, warp: int = 0) -> NoReturn:
        """The profiler is not for OpenCL C."""
        raise DeviceError(
            "the profiler runs only on cpu, which cannot run OpenCL C; `.time(...)` does work"
        )
