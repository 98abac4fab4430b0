"""Two-dimensional convolution, in floats and in int8."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from gpu_notebook.backends.selection import resolve
from gpu_notebook.graph.composites import windows
from gpu_notebook.graph.primitives import FLOAT32, FLOAT64, INT8, INT64
from gpu_notebook.tensors import autograd
from gpu_notebook.tensors.ops import creation, geometry, reductions
from gpu_notebook.tensors.ops.geometry import Padding, Pair
from gpu_notebook.tensors.ops.operands import converted, gathered, integer, stacked
from gpu_notebook.tensors.ops.primitive import apply
from gpu_notebook.tensors.ops.shapes import expand_dims, shaped
from gpu_notebook.tensors.state import changed, state
from gpu_notebook.tensors.storage import Shape
from gpu_notebook.tensors.tensor import Tensor, operation

_FILTER_LAYOUTS = {"NCHW": "OIHW", "NHWC": "OHWI"}
_MIN_SPANNED = 4  # Taps. With fewer, transposing the operands costs more than the padding does.
_ON_HOST = (np.ndarray, np.generic, list, tuple, int, float, type(None))


@operation
def conv2d(
    x: Any,
    w: Any,
    bias: Any = None,
    stride: Pair = 1,
    padding: Padding = 0,
    dilation: Pair = 1,
    groups: int = 1,
    layout: str = "NCHW",
    filter_layout: str | None = None,
) -> Any:
    """The cross-correlation of images with filters, as in PyTorch, in the layout of the images.

    `layout` is "NCHW" or "NHWC", and `x` may lack the batch axis. Filters are "OIHW" with the
    first and "OHWI" with the second, unless `filter_layout` says otherwise. Both may also be plain
    2D arrays. `padding` is an int, `(h, w)`, `(top, left, bottom, right)`, "same" or "valid".
    The result is a NumPy array if all operands are arrays or lists, and otherwise a tensor.
    """

    def compute(*given: Any) -> Tensor:
        tensors = _tensors("conv2d", *_floats(*given))
        dtype = FLOAT64 if FLOAT64 in (tensors[0].dtype, tensors[1].dtype) else FLOAT32
        x, w, *bias = (t if t.dtype == dtype else t.astype(dtype) for t in tensors)
        options = stride, padding, dilation, groups, layout, filter_layout
        x, attributes = _attributes("conv2d", [x, w, *bias], options)
        if x.requires_grad:
            x, w, attributes = _without_spanned_axes(x, w, attributes)
        summed = tuple(n for n, axis in enumerate(attributes.layout) if axis != "C")
        return autograd.track(
            "conv2d",
            apply("conv2d", [x, w, *bias], *attributes),
            (x, lambda g, w: apply("conv2d_signal_gradient", [g, w], *attributes), w),
            (w, lambda g, x: apply("conv2d_filter_gradient", [x, g], *attributes), x),
            *((b, lambda g: shaped(reductions.sum(g, summed), bias[0].shape)) for b in bias),
        )

    return _like_operands(compute, x, w, bias)


@operation
def quantized_conv2d(
    x: Any,
    w: Any,
    bias: Any = None,
    *,
    scale: int,
    bit_shift: int,
    signal_bias: int = 0,
    filter_bias: int = 0,
    output_bias: int = 0,
    stride: Pair = 1,
    padding: Padding = 0,
    dilation: Pair = 1,
    groups: int = 1,
    layout: str = "NCHW",
    filter_layout: str | None = None,
) -> Any:
    """`conv2d` from int8 to int8, with the same bits on every device.

        acc = the sum of (x + signal_bias) * (w + filter_bias) over the taps inside the signal
        out = round((acc * scale + bias[filter]) / 2**bit_shift) + output_bias

    Ties round to even, and `out` is clamped to int8. `scale` is an integer: see `fixed_point`.
    """
    name = "quantized_conv2d"
    if isinstance(scale, float | np.floating):
        raise TypeError(
            f"{name}: scale is an integer in fixed point, not {scale}. "
            f"Use `scale=gn.fixed_point({scale}, bit_shift)`."
        )
    quantization = (
        integer(name, scale, "scale"),
        integer(name, bit_shift, "bit_shift"),
        integer(name, signal_bias, "signal_bias"),
        integer(name, filter_bias, "filter_bias"),
        integer(name, output_bias, "output_bias"),
    )

    def compute(x: Any, w: Any, bias: Any) -> Tensor:
        given = _int8("the signal", x), _int8("the filter", w), bias
        x, w, *bias = _tensors(name, *given)
        for what, operand in ("the signal", x), ("the filter", w):
            _need_int8(what, operand.dtype == INT8, operand.dtype)
        if bias and bias[0].dtype.kind not in "iu":
            raise TypeError(f"{name}: the bias must hold integers, not {bias[0].dtype}")
        options = stride, padding, dilation, groups, layout, filter_layout
        x, attributes = _attributes(name, [x, w, *bias], options, quantization)
        return apply(name, [x, w, *(converted(name, b, INT64) for b in bias)], *attributes)

    return _like_operands(compute, x, w, bias)


@operation
def fixed_point(value: float, bit_shift: int) -> int:
    """`value * 2**bit_shift`, rounded with ties away from zero: a scale for `quantized_conv2d`."""
    shift = integer("fixed_point", bit_shift, "bit_shift")
    if not 0 <= shift <= windows.MAX_SHIFT:
        raise ValueError(f"fixed_point: bit_shift must be from 0 to {windows.MAX_SHIFT}: {shift}")
    if not isinstance(value, numbers.Real):
        raise TypeError(f"fixed_point takes a number, not {type(value).__name__}")
    if not math.isfinite(value):
        raise ValueError(f"fixed_point takes a finite number, not {value}")
    size = math.floor(abs(Fraction(float(value))) * 2**shift + Fraction(1, 2))
    return -size if value < 0 else size


def _like_operands(compute: Callable[..., Tensor], *operands: Any) -> Any:
    """NumPy in gives NumPy out. In a tape such a result is a constant, so it is computed now."""
    operands = tuple(map(stacked, operands))
    if not all(isinstance(operand, _ON_HOST) for operand in operands):
        if state.recording is not None:
            state.recording.assumptions.note_operand("a convolution", operands)
        return compute(*operands)
    with changed(recording=None):
        return compute(*operands).numpy()


def _floats(*operands: Any) -> Sequence[Any]:
    """If no tensor has floats, lists and arrays of them share the widest that the device has."""
    tensors = [x for x in operands if isinstance(x, Tensor)]
    if any(x.dtype.kind == "f" for x in tensors):
        return operands
    device = resolve(tensors[0].device if tensors else None)
    sizes = [x.itemsize if type(x) is np.ndarray and x.dtype.kind == "f" else 0 for x in operands]
    dtype = FLOAT64 if FLOAT64.itemsize in sizes[:2] and "float64" not in device.lacks else FLOAT32
    return [
        creation.tensor(x, dtype, device.name) if size or isinstance(x, list | tuple) else x
        for x, size in zip(operands, sizes, strict=True)
    ]


def _tensors(name: str, x: Any, w: Any, bias: Any) -> list[Tensor]:
    if isinstance(bias, bool):
        raise TypeError(f"{name}: the bias is a number for each filter, or None, not {bias}")
    found = gathered(name, x, w) if bias is None else gathered(name, x, w, bias)
    for what, operand in zip(("signal", "filter"), found, strict=False):
        if not isinstance(operand, Tensor):
            raise TypeError(f"{name}: the {what} must be an array, not the number {operand}")
    if bias is not None and not isinstance(found[2], Tensor):
        dtype = max((t.dtype for t in found[:2] if t.dtype.kind == "f"), default=None)
        found[2] = creation.full(1, found[2], dtype, found[0].device)
    return [*found[:2], *(b if b.ndim else b.reshape(1) for b in found[2:])]


def _int8(what: str, value: Any) -> Any:
    """Python's integers have no dtype, so they need only fit."""
    if isinstance(value, list | tuple):
        array = np.asarray(value)
        _need_int8(what, array.dtype.kind in "iu", array.dtype)
        if array.size and not -128 <= array.min() <= array.max() <= 127:
            raise OverflowError(f"quantized_conv2d: {what} holds a number that does not fit int8")
        return array.astype(INT8)
    return value


def _need_int8(what: str, condition: bool, dtype: np.dtype[Any]) -> None:
    if not condition:
        raise TypeError(
            f"quantized_conv2d: {what} must be int8, not {dtype}. Quantize it first, or convert "
            "it with `astype(np.int8)` if its values fit."
        )


def _attributes(
    name: str, operands: Sequence[Tensor], options: Sequence[Any], quantization: Shape = ()
) -> tuple[Tensor, windows.Attributes]:
    """A plain signal gains an axis of channels if the filters have theirs."""
    x, w, *bias = operands
    stride, padding, dilation, groups, layout, filter_layout = options
    batched = geometry.layout_of(name, layout)
    if (x.ndim, w.ndim) == (2, 4):
        x = expand_dims(x, 0 if batched == "NCHW" else -1)
    letters = geometry.layout_of(name, batched, x.shape)
    order = _filter_layout(name, filter_layout, batched, w.shape)
    if (count := integer(name, groups, "groups")) < 1:
        raise ValueError(f"{name}: groups must be at least 1, not {groups}")
    steps, gaps = geometry.pair(name, stride, "stride"), geometry.pair(name, dilation, "dilation")
    lengths, taps = geometry.plane_of(x.shape, letters), geometry.plane_of(w.shape, order)
    around = geometry.padding_of(name, padding, lengths, taps, steps, gaps)
    attributes = windows.Attributes(
        steps, around, gaps, count, letters, order, x.shape, w.shape, quantization
    )
    filters = geometry.checked(name, attributes).filters * count
    if bias and bias[0].shape != (filters,):
        raise ValueError(
            f"{name}: the bias has the shape {bias[0].shape}, but the filter of shape {w.shape} "
            f"({order}) needs ({filters},)"
        )
    return x, attributes


def _without_spanned_axes(
    x: Tensor, w: Tensor, given: windows.Attributes
) -> tuple[Tensor, Tensor, windows.Attributes]:
    """An axis that the filter spans joins the channels, or its gradient would be mostly padding."""
    found = windows.geometry(given)
    axes = zip("HW", (found.y, found.x), strict=True)
    spanned = "".join(name for name, a in axes if a.taps == a.length == a.padded >= _MIN_SPANNED)
    if not spanned or "HW" in (given.layout, given.filter_layout):
        return x, w, given

    def joined(value: Tensor, letters: str, channels: str) -> Tensor:
        merged = {channels: channels + spanned} | dict.fromkeys(spanned, "")
        groups = [merged.get(axis, axis) for axis in letters]
        lengths = dict(zip(letters, value.shape, strict=True))
        moved = value.transpose([letters.index(a) for a in "".join(groups)])
        return moved.reshape([math.prod(lengths[a] for a in group) for group in groups])

    x, w = joined(x, given.layout, "C"), joined(w, given.filter_layout, "I")
    return x, w, given._replace(signal_shape=x.shape, filter_shape=w.shape)


def _filter_layout(name: str, given: Any, layout: str, shape: Shape) -> str:
    order = _FILTER_LAYOUTS[layout] if given is None else str(given).upper()
    if order not in _FILTER_LAYOUTS.values():
        raise ValueError(f'{name}: filter_layout is "OIHW" or "OHWI", not {given!r}')
    if len(shape) not in (2, 4):
        raise ValueError(f"{name}: a filter has the axes {order} or HW, not the shape {shape}")
    return order if len(shape) == 4 else "HW"
