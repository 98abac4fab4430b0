"""Partitioning a pooling or its gradient into units for `native/pooling.h`."""

from __future__ import annotations

import numpy as np

from gpu_notebook.codegen.tuning import CompositeCall
from gpu_notebook.codegen.windows import Geometry
from gpu_notebook.cpu_kernels import windows
from gpu_notebook.cpu_kernels.stages import Code, Stage
from gpu_notebook.support.integers import ceil_divide
from gpu_notebook.toolchain import clang

OPS = ("max_pool2d", "argmax_pool2d", "max_pool2d_gradient", "sum_pool2d", "sum_pool2d_gradient")

_UNIT_TAPS = 2048  # In one plane. Larger units repeat fewer rows, and smaller ones stay in cache.
_TAP_CYCLES = 8  # Roughly, for a vector of planes.
_MIN_STAGED_PLANES = 4  # With fewer, gathering each vector costs less than copying them all.
_MAX_STAGED_BYTES = 16 << 20  # Each core needs so much scratch.


def code(dtype: str, has_wide_index: bool, target: clang.Target) -> Code:
    """A wide index is for planes whose positions do not fit int32."""
    is_float = np.dtype(dtype).kind == "f"
    lowest = "-__builtin_inf()" if is_float else f"{np.iinfo(dtype).min + 1} - 1"
    declarations = (
        f"#define IS_FLOAT {int(is_float)}\nusing Index = {'i64' if has_wide_index else 'int'};\n"
        f"constexpr Element LOWEST = {lowest};\nconstexpr int PLANES = {_planes(target)};"
    )
    return windows.code(dtype, declarations, ("pooling",), target)


def stages(call: CompositeCall, dtypes: tuple[str, ...], target: clang.Target) -> list[Stage]:
    geometry: Geometry = call.parameters
    y, x = geometry.y, geometry.x
    if not geometry.is_channels_last:  # The planes of all images lie in a row.
        geometry = geometry._replace(batch=1, groups=geometry.batch * geometry.groups)
    job, row_taps = windows.job_of(geometry), x.outputs * geometry.depth
    job.y.block = y.outputs if call.op.endswith("gradient") else ceil_divide(_UNIT_TAPS, row_taps)
    vectors = job.batch * ceil_divide(job.groups, _planes(target))
    units = vectors * ceil_divide(y.outputs, job.y.block)
    # At most two signals and an output, of eight bytes an element.
    rows = min(job.y.block, y.outputs)
    read = min(y.length, rows * y.stride + y.extent)
    staged = (2 * read * x.length + rows * x.outputs) * _planes(target) * 8
    is_planar = job.signal.channel > 1 and job.groups >= _MIN_STAGED_PLANES
    job.is_staged = is_planar and staged <= _MAX_STAGED_BYTES
    wanted = code(dtypes[0], y.length * x.length >= 1 << 31, target)
    work = vectors * y.outputs * row_taps * _TAP_CYCLES
    return [Stage(wanted, call.op, job, units, work, staged if job.is_staged else 0)]


def _planes(target: clang.Target) -> int:
    """The lanes of a vector of int32 indices, but at least 8."""
    return max(target.vector_bytes // 4, 8)
