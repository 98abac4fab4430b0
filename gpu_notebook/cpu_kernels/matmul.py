"""Partitioning a matmul into tasks that fit the caches, for `native/matmul.h`.

The innermost tile is `STRIP` rows by one panel of columns. With 32 vector registers a panel is 4
vectors, so the tile's sums take 24, a row of the panel 4, and a number of the left operand 1. With
16 registers a panel is 2 vectors, and they take 15.
"""

from __future__ import annotations

import ctypes

from gpu_notebook.codegen import ir
from gpu_notebook.cpu_kernels.stages import Code, Stage
from gpu_notebook.cpu_runtime.abi import fields
from gpu_notebook.cpu_runtime.worker import core_count
from gpu_notebook.support import dtypes
from gpu_notebook.support.integers import ceil_divide, round_up
from gpu_notebook.toolchain import clang

STRIP = 6
_PACKED_ROWS = 8 * STRIP  # Of a transposed left operand: three cache lines of float32.
_PANELS_BYTES = 256 << 10  # Half of a small L2 cache.
_MAX_COLUMNS = 256  # Of a block. Its panels of float32 then have a depth of 256.
_MAX_ROWS = 172 * STRIP  # More rows share each packing of the panels, but their sums need scratch.
_MAX_SLAB = 512  # Of the depth. A strip of float32 is then 12 KB, and stays in L1.
_SLAB_MULTIPLE = 4  # As the innermost loop is unrolled.
_MIN_TASK_WORK = 1 << 19  # Multiplications; fewer are not worth another core.


class Job(ctypes.Structure):
    _fields_ = (
        *fields("epilogue rows columns depth"),
        *fields("left right", ctypes.c_int64 * 3),  # Strides of batch, row and column.
        *fields("block_rows block_columns slab"),
        *fields("strips sums"),  # In scratch, which the panels start.
    )


def code(dtype: str, target: clang.Target) -> Code:
    declarations = (
        f"using Element = {dtypes.of(dtype).cpp};\n"
        f"constexpr int VECTORS = {panel_vectors(target)};\n"
        f"constexpr int STRIP = {STRIP}, PACKED_ROWS = {_PACKED_ROWS};"
    )
    return Code((Job,), declarations, ("matmul",), target, ("-ffp-contract=fast",))


def stage(wanted: ir.Matmul, epilogue: int, lanes: int, target: clang.Target) -> Stage:
    """`epilogue` is the address of the fused code, or 0, and `lanes` the length of its vectors.

    The order of additions does not depend on the number of cores.
    """
    sizes, batch, cores = (wanted.rows, wanted.columns, wanted.depth), wanted.batch, core_count()
    job = Job(epilogue, *sizes, wanted.left.strides, wanted.right.strides)
    item = dtypes.of(wanted.dtype).size
    # Only the last block may end in part of a panel, or of one of the epilogue's vectors.
    multiple = max(panel_vectors(target) * target.vector_bytes // item, lanes)
    columns = block_size(job.columns, _MAX_COLUMNS, multiple)
    slab = min(_MAX_SLAB, _PANELS_BYTES // item // columns)
    job.slab = block_size(job.depth, slab, _SLAB_MULTIPLE)
    rows = block_size(job.rows, _MAX_ROWS, STRIP)

    def blocks() -> int:
        return batch * ceil_divide(job.rows, rows) * ceil_divide(job.columns, columns)

    work = batch * job.rows * job.columns * job.depth
    enough = min(2 * cores, work // _MIN_TASK_WORK) if cores > 1 else 1
    # Two blocks for each core, and then, up to four each, a number that the cores share equally.
    while blocks() < enough or (blocks() % cores and cores <= enough and blocks() < 4 * cores):
        # Each block of rows packs the same panels again, so columns go first if rows are few.
        if columns > multiple and (rows < columns or rows <= _PACKED_ROWS):
            columns = block_size(job.columns, columns - multiple, multiple)
        elif rows > 2 * STRIP:
            rows = block_size(job.rows, rows - STRIP, STRIP)
        else:
            break
    job.block_rows, job.block_columns = rows, columns
    job.strips = job.slab * columns * item
    job.sums = job.strips + _PACKED_ROWS * job.slab * item
    held_rows = rows if job.slab < job.depth else STRIP
    scratch = job.sums + held_rows * columns * item
    tasks = 1 if work < _MIN_TASK_WORK else blocks()
    return Stage(code(wanted.dtype, target), "matmul", job, blocks(), work, scratch, tasks=tasks)


def panel_vectors(target: clang.Target) -> int:
    has_32_registers = target.has("avx512f") or target.architecture == "aarch64"
    return 4 if has_32_registers else 2


def block_size(length: int, limit: int, multiple: int = 1) -> int:
    """The size of the fewest equal blocks of at most `limit`, rounded up to a multiple."""
    return round_up(ceil_divide(length, ceil_divide(length, max(limit, 1))), multiple)
