"""Launch shapes, checked as a GPU would check them."""

from __future__ import annotations

import math
import numbers
import reprlib
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpu_notebook.backends.interface import Dim3, Function, LaunchShape, Limits
from gpu_notebook.errors import KernelWarning
from gpu_notebook.support.tracebacks import level_of_user


def parse(kernel: str, key: object) -> LaunchShape:
    """What is between the brackets of `kernel[grid, block]` or `kernel[grid, block, shared]`."""
    if not isinstance(key, tuple) or len(key) not in (2, 3):
        raise TypeError(
            f"launch with {kernel}[grid, block] or {kernel}[grid, block, shared_bytes], "
            f"not {kernel}[{reprlib.repr(key).strip('()')}]"
        )
    shared_bytes = _count(kernel, "shared memory size", key[2]) if len(key) == 3 else 0
    return LaunchShape(_dim3(kernel, "grid", key[0]), _dim3(kernel, "block", key[1]), shared_bytes)


def check(kernel: str, shape: LaunchShape, limits: Limits, function: Function) -> None:
    """Raise ValueError for a shape that the device or the kernel does not allow."""
    threads = math.prod(shape.block)
    if not 1 <= threads <= limits.threads_per_block:
        raise ValueError(
            f"{kernel}: a block of {shape.block} has {threads} threads, and must have from 1 to "
            f"{limits.threads_per_block}. The order is {kernel}[grid, block]."
        )
    if threads > function.most_threads:
        raise ValueError(
            f"{kernel}: a block of {shape.block} has {threads} threads, but this kernel's "
            f"`__launch_bounds__` or registers allow at most {function.most_threads}."
        )
    for what, sizes, most in (
        ("block", shape.block, limits.block),
        ("grid", shape.grid, limits.grid),
    ):
        for axis, size, limit in zip("xyz", sizes, most, strict=True):
            if size > limit:
                raise ValueError(f"{kernel}: the {what}'s {axis} is {size}; the limit is {limit}.")
    if shape.shared_bytes + function.static_shared_bytes > limits.shared_bytes:
        raise ValueError(
            f"{kernel}: {shape.shared_bytes} bytes of dynamic shared memory and "
            f"{function.static_shared_bytes} of static are over the limit of {limits.shared_bytes}."
        )


def warn_of_empty_grid(kernel: str, shape: LaunchShape, sizes: Sequence[int]) -> None:
    """`sizes` are those of the launch's arrays. An empty one explains an empty grid."""
    if sizes and all(sizes):
        warnings.warn(
            f"{kernel}: the grid {shape.grid} has no blocks, so nothing ran, though its arrays "
            "have elements. To round up, write `(n + block - 1) // block`.",
            KernelWarning,
            stacklevel=level_of_user(),
        )


def _dim3(kernel: str, what: str, value: Any) -> Dim3:
    if isinstance(value, np.ndarray) and value.ndim <= 1:
        value = value.tolist()
    sizes = value if isinstance(value, tuple | list) else (value,)
    if not 1 <= len(sizes) <= 3:
        raise ValueError(f"{kernel}: the {what} has 1 to 3 dimensions, not {len(sizes)}.")
    x, y, z = [_count(kernel, what, size) for size in sizes] + [1] * (3 - len(sizes))
    return x, y, z


def _count(kernel: str, what: str, value: Any) -> int:
    # 4.0, as from `np.ceil`, is as good as 4; shapes are cached by equality.
    is_whole = isinstance(value, numbers.Integral) or (
        isinstance(value, float | np.floating) and float(value).is_integer()
    )
    if not is_whole:
        cure = " To round up, write `(n + block - 1) // block`." if isinstance(value, float) else ""
        raise TypeError(f"{kernel}: the {what} takes integers, not {reprlib.repr(value)}.{cure}")
    count = int(value)
    if not 0 <= count < 2**63:
        raise ValueError(
            f"{kernel}: the {what} cannot be {'negative' if count < 0 else 'so large'}."
        )
    return count
