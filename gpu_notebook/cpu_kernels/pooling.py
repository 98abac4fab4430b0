"""Cutting a pooling or its gradient into units for `native/pooling.h`."""

from __future__ import annotations

import numpy as np

from gpu_notebook.codegen.windows import Geometry
from gpu_notebook.cpu_kernels import windows
from gpu_notebook.cpu_kernels.windows import Code, Stage
from gpu_notebook.support.integers import ceil_divide
from gpu_notebook.toolchain import clang

_UNIT_WORK = 2048  # Taps of one plane.
_MAX_STAGED_BYTES = 16 << 20


def code(dtype: str, is_vast: bool, target: clang.Target) -> Code:
    """The positions in a vast plane do not fit int32."""
    is_float = dtype.startswith("float")
    lowest = "-__builtin_inf()" if is_float else f"{np.iinfo(dtype).min + 1} - 1"
    declarations = (
        f"#define IS_FLOAT {int(is_float)}",
        f"using Element = {windows.TYPES[dtype]}; using Index = {'i64' if is_vast else 'int'};",
        f"constexpr Element LOWEST = {lowest};",
        f"constexpr int PLANES = {_planes(target)};",
    )
    return windows.code(declarations, ("pooling",), target)


def stages(op: str, geometry: Geometry, dtype: str, target: clang.Target) -> list[Stage]:
    y, x = geometry.y, geometry.x
    if not geometry.is_channels_last:  # The planes of all images lie in a row.
        geometry = geometry._replace(batch=1, groups=geometry.batch * geometry.groups)
    job, row = windows.job_of(geometry), x.outputs * geometry.depth
    job.y.block = y.outputs if op.endswith("gradient") else ceil_divide(_UNIT_WORK, row)
    vectors = job.batch * ceil_divide(job.groups, _planes(target))
    units, work = vectors * ceil_divide(y.outputs, job.y.block), vectors * y.outputs * row * 8
    # At most two signals and an output, of eight bytes an element.
    rows = min(job.y.block, y.outputs)
    read = min(y.length, rows * y.stride + y.extent)
    staged = (2 * read * x.length + rows * x.outputs) * _planes(target) * 8
    is_planar = job.signal.channel > 1 and job.groups >= 4
    job.is_staged = is_planar and staged <= _MAX_STAGED_BYTES
    wanted = code(dtype, y.length * x.length >= 1 << 31, target)
    return [Stage(wanted, op, job, units, work, staged * job.is_staged)]


def _planes(target: clang.Target) -> int:
    return max(target.vector_bytes // 4, 8)
