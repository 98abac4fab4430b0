"""Maxima and means over windows of images."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.codegen.windows import Axis
from gpu_notebook.graph.composites import windows
from gpu_notebook.graph.primitives import BOOL
from gpu_notebook.support.tracebacks import public
from gpu_notebook.tensors import autograd
from gpu_notebook.tensors.ops.geometry import Pair, checked, layout_of, pair, plane_of, sides
from gpu_notebook.tensors.ops.operands import as_float, as_tensor, integer
from gpu_notebook.tensors.ops.primitive import apply
from gpu_notebook.tensors.tensor import Tensor


@public
def max_pool2d(
    input: Any,
    kernel_size: Pair,
    stride: Pair | None = None,
    padding: Pair = 0,
    dilation: Pair = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    layout: str = "NCHW",
) -> Any:
    """The largest element of each window, or NaN if it has one. Padding never wins.

    The gradient goes to the first maximum, or the last NaN. `return_indices` also gives the
    position of that element in its plane, as `y * width + x`.
    """
    name = "max_pool2d"
    x = as_tensor(name, input)
    if x.dtype == BOOL:
        raise TypeError(f"{name} does not take bools; convert with `astype`")
    attributes = _attributes(name, x, kernel_size, stride, padding, dilation, ceil_mode, layout)
    out = autograd.track(
        name,
        apply(name, [x], *attributes),
        (x, lambda g, x: apply("max_pool2d_gradient", [x, g], *attributes), x),
    )
    return (out, apply("argmax_pool2d", [x], *attributes)) if return_indices else out


@public
def avg_pool2d(
    input: Any,
    kernel_size: Pair,
    stride: Pair | None = None,
    padding: Pair = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    *,
    layout: str = "NCHW",
) -> Tensor:
    """The mean of each window. Padding counts as zeros, unless `count_include_pad` is False."""
    name = "avg_pool2d"
    x = as_float(name, input)
    attributes = _attributes(name, x, kernel_size, stride, padding, 1, ceil_mode, layout)
    if divisor_override is not None and integer(name, divisor_override, "divisor_override") == 0:
        raise ValueError(f"{name}: divisor_override must not be 0")
    total = autograd.track(
        name,
        apply("sum_pool2d", [x], *attributes),
        (x, lambda g: apply("sum_pool2d_gradient", [g], *attributes)),
    )
    if divisor_override is not None:
        return total / divisor_override
    found = windows.geometry(attributes)
    top, left, bottom, right = sides(name, padding if count_include_pad else 0)
    rows, columns = _counts(found.y, top, bottom), _counts(found.x, left, right)
    if np.ptp(rows) == np.ptp(columns) == 0:
        return total / int(rows[0] * columns[0])
    counts = np.outer(rows, columns).astype(x.dtype)
    return total / (counts[..., np.newaxis] if found.is_channels_last else counts)


def _counts(axis: Axis, before: int, after: int) -> NDArray[np.int64]:
    """The taps of each window that lie in the signal, or in so much of its padding."""
    starts = np.arange(axis.outputs, dtype=np.int64) * axis.stride - axis.before
    return np.minimum(starts + axis.taps, axis.length + after) - np.maximum(starts, -before)


def _attributes(
    name: str,
    x: Tensor,
    kernel_size: Pair,
    stride: Pair | None,
    padding: Pair,
    dilation: Pair,
    ceil_mode: bool,
    layout: str,
) -> windows.Attributes:
    taps, letters = pair(name, kernel_size, "kernel_size"), layout_of(name, layout, x.shape)
    if min(taps) < 1:
        raise ValueError(f"{name}: kernel_size must be at least 1, not {kernel_size}")
    steps = taps if stride is None else pair(name, stride, "stride")
    gaps, around = pair(name, dilation, "dilation"), list(sides(name, padding))
    if any(2 * side > size for side, size in zip(around, taps * 2, strict=True)):
        raise ValueError(f"{name}: the padding {padding} is over half of the kernel_size {taps}")
    if ceil_mode and min(steps) > 0 and min(around) >= 0:
        for n, length in enumerate(plane_of(x.shape, letters)):
            axis = Axis(length, taps[n], steps[n], gaps[n], around[n], after=around[n + 2])
            around[n + 2] += _overhang(axis)
    attributes = windows.Attributes(steps, tuple(around), gaps, 0, letters, "HW", x.shape, taps)
    checked(name, attributes)
    return attributes


def _overhang(axis: Axis) -> int:
    """The padding that one more window needs, if it would start before the signal ends."""
    starts_inside = axis.outputs * axis.stride < axis.before + axis.length
    return (axis.extent - axis.padded) % axis.stride if starts_inside else 0
