"""Building the matrix product, and cutting one into tasks that fit the caches."""

from __future__ import annotations

import ctypes
import functools
from ctypes import c_int64 as i64
from typing import NamedTuple

import numpy as np

from gpu_notebook.cpu_kernels import headers
from gpu_notebook.cpu_runtime import abi, library
from gpu_notebook.cpu_runtime.worker_main import function_address
from gpu_notebook.support.integers import ceil_divide
from gpu_notebook.toolchain import clang

_STRIP = 6
_PACKED_ROWS = 8 * _STRIP
_PANELS_BYTES = 256 << 10  # Half of a small L2 cache.
_MAX_COLUMNS = 256
_MAX_ROWS = 1032
_MAX_SLAB = 512
_TASK_WORK = 1 << 19  # Multiplications; fewer are not worth another core.


class Product(ctypes.Structure):
    _fields_ = (
        *((name, i64) for name in ("buffers", "epilogue", "rows", "columns", "depth")),
        *((name, i64 * 3) for name in ("left", "right")),
        *((name, i64) for name in ("block_rows", "block_columns", "slab", "bundle")),
        *((name, i64) for name in ("strips", "sums")),  # In scratch, which the panels start.
    )


class Cut(NamedTuple):
    tasks: int
    scratch_bytes: int


def build(dtype: str, target: clang.Target) -> bytes:
    declarations = (
        f"{abi.structures(Product)}\n"
        f"using Element = {'float' if dtype == 'float32' else 'double'};\n"
        f"constexpr int VECTOR_BYTES = {target.vector_bytes};\n"
        f"constexpr int PANEL_BYTES = {panel_bytes(target)};\n"
        f"constexpr int STRIP = {_STRIP}, PACKED_ROWS = {_PACKED_ROWS};"
    )
    flags = ("-ffp-contract=fast", "-Wno-unused")
    return headers.build(declarations, ["matmul"], target, flags)


@functools.cache
def function(dtype: str, target: clang.Target) -> int:
    return function_address(library.open_library(build(dtype, target)), "gn_product")


def cut(product: Product, dtype: str, batch: int, cores: int, target: clang.Target) -> Cut:
    """Fill in the sizes of blocks. The order of additions does not depend on `cores`."""
    item = np.dtype(dtype).itemsize
    panel = panel_bytes(target) // item
    columns = even_share(product.columns, _MAX_COLUMNS, panel)
    product.slab = even_share(product.depth, min(_MAX_SLAB, _PANELS_BYTES // item // columns), 4)
    rows = even_share(product.rows, _MAX_ROWS, _STRIP)

    def tasks() -> int:
        return batch * ceil_divide(product.rows, rows) * ceil_divide(product.columns, columns)

    work = batch * product.rows * product.columns * product.depth
    wanted = min(2 * cores, work // _TASK_WORK) if cores > 1 else 1
    # Each block of rows packs the same panels again, so columns are split first if rows are few.
    while tasks() < wanted or (tasks() % cores and cores <= wanted and tasks() < 4 * cores):
        if rows >= columns and rows > _PACKED_ROWS:
            rows = even_share(product.rows, rows - _STRIP, _STRIP)
        elif columns > panel:
            columns = even_share(product.columns, columns - panel, panel)
        elif rows > 2 * _STRIP:
            rows = even_share(product.rows, rows - _STRIP, _STRIP)
        else:
            break
    product.block_rows, product.block_columns = rows, columns
    product.strips = product.slab * columns * item
    product.sums = product.strips + _PACKED_ROWS * product.slab * item
    held_rows = rows if product.slab < product.depth else _STRIP
    product.bundle = tasks() if work < _TASK_WORK else 1  # The blocks that one task does.
    return Cut(tasks() // product.bundle, product.sums + held_rows * columns * item)


def panel_bytes(target: clang.Target) -> int:
    """With 32 vector registers, four vectors by six rows fit."""
    has_many = target.has("avx512f") or target.architecture == "aarch64"
    return target.vector_bytes * (4 if has_many else 2)


def even_share(length: int, most: int, multiple: int = 1) -> int:
    """The size of the fewest equal blocks of at most `most`, rounded up to a multiple."""
    share = ceil_divide(length, ceil_divide(length, max(most, 1)))
    return share + -share % multiple
