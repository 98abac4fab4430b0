"""The primitives that slide a window over images, and what their attributes must satisfy.

All have the same attributes, `Attributes`, so a gradient takes those of its forward operation.
A pooling has the size of its window in place of a filter's shape, and 0 for `groups`.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gpu_notebook.codegen.windows import Axis, Geometry, Quantization
from gpu_notebook.graph.layout import Shape

if TYPE_CHECKING:
    from gpu_notebook.graph.primitives import Result, Typed

_MAX_STEP = 1 << 24  # Of a stride, a dilation, or the padding on one side.
_MAX_ZERO_POINT = 1 << 14
_MAX_PADDED = 1 << 48  # Elements. Native code counts their bytes in int64.
MAX_SHIFT = 48

# The operands and the result of each: x is the signal, w the filter, b a bias that may be left
# out, and y the output.
OPERANDS = {
    "conv2d": ("xwb", "y"),
    "conv2d_signal_gradient": ("yw", "x"),
    "conv2d_filter_gradient": ("xy", "w"),
    "quantized_conv2d": ("xwb", "y"),
    "max_pool2d": ("x", "y"),
    "argmax_pool2d": ("x", "y"),
    "max_pool2d_gradient": ("xy", "x"),
    "sum_pool2d": ("x", "y"),
    "sum_pool2d_gradient": ("y", "x"),
}
_LAYOUTS = ("NCHW", "NHWC", "CHW", "HWC", "HW")
_FILTER_LAYOUTS = ("OIHW", "OHWI", "HW")
_PLAIN_ADVICE = ". To filter each channel, give a 4D filter and as many `groups` as channels."
_INT64 = np.dtype(np.int64)


class Attributes(NamedTuple):
    stride: Shape
    padding: Shape  # Top, left, bottom and right.
    dilation: Shape
    groups: int
    layout: str
    filter_layout: str
    signal_shape: Shape
    filter_shape: Shape
    quantization: Shape = ()


def infer(op: str, operands: Sequence[Typed], attributes: tuple[Any, ...]) -> Result:
    """Raises ValueError."""
    found, shapes = _checked(*attributes)
    (given, result), dtype = OPERANDS[op], operands[0].dtype
    is_quantized = op == "quantized_conv2d"
    kinds = "uif" if op in ("max_pool2d", "argmax_pool2d") else "f"
    given = given if len(operands) == len(given) else given.removesuffix("b")
    wanted = [(shapes[x], _INT64 if x == "b" and is_quantized else dtype) for x in given]
    if not (
        [(x.shape, x.dtype) for x in operands] == wanted
        and (dtype == np.int8 if is_quantized else dtype.kind in kinds)
        and is_quantized == (found.quantization is not None)
        and ("pool" in op) == (attributes[3] == 0)
    ):
        raise ValueError(f"{op} cannot take these operands")
    return shapes[result], _INT64 if op == "argmax_pool2d" else dtype


def geometry(attributes: tuple[Any, ...]) -> Geometry:
    """Raises ValueError, with a message for users."""
    return _checked(*attributes)[0]


def described(attributes: tuple[Any, ...]) -> str:
    """Those that its operands' shapes do not show, unless they have their plainest values."""
    given, numbers = Attributes(*attributes), geometry(attributes).quantization
    shown = {"window": given.filter_shape} if given.groups == 0 else {}
    for name, plain in ("stride", 1), ("padding", 0), ("dilation", 1):
        shown |= {name: value} if set(value := getattr(given, name)) != {plain} else {}
    more = {"groups": given.groups} if given.groups > 1 else {}
    pairs = {**shown, **more, "layout": given.layout, **(numbers._asdict() if numbers else {})}
    return ", ".join(f"{name}={value}" for name, value in pairs.items() if value)


@functools.lru_cache(maxsize=1024)
def _checked(*attributes: Any) -> tuple[Geometry, dict[str, Shape]]:
    given = Attributes(*attributes)
    _check_types(given)
    signal = {"N": 1, "C": 1} | dict(zip(given.layout, given.signal_shape, strict=True))
    taps = {"O": 1, "I": 1} | dict(zip(given.filter_layout, given.filter_shape, strict=True))
    window = f"the {'filter' if given.groups else 'window'} of shape {given.filter_shape}"
    window += f" ({given.filter_layout})" * (given.filter_layout != "HW")
    both = f"the signal of shape {given.signal_shape} ({given.layout}) and {window}"
    if 0 in (signal["C"], signal["H"], signal["W"], *given.filter_shape):
        raise ValueError(f"only the batch may be empty, in {both}")
    for name, least in ("stride", 1), ("dilation", 1), ("padding", 0):
        if not all(least <= n <= _MAX_STEP for n in getattr(given, name)):
            raise ValueError(
                f"{name} must be from {least} to 2**24, not {getattr(given, name)}, for {both}"
            )
    y, x = (
        Axis(signal[a], taps[a], given.stride[n], given.dilation[n], *given.padding[n::2])
        for n, a in enumerate("HW")
    )
    if y.extent > y.padded or x.extent > x.padded:
        raise ValueError(
            f"{window} spans {y.extent} x {x.extent}, but with its padding the signal of shape "
            f"{given.signal_shape} ({given.layout}) is only {y.padded} x {x.padded}"
            f"{_layout_advice(given)}"
        )
    groups, filters = (given.groups, taps["O"]) if given.groups else (signal["C"], signal["C"])
    advice = _layout_advice(given) + _PLAIN_ADVICE * (given.filter_layout == "HW")
    _check_channels(signal["C"], taps["I"], filters, groups, both, advice)
    if signal["N"] * max(signal["C"], filters) * y.padded * x.padded > _MAX_PADDED:
        raise ValueError(f"the padding {given.padding} gives over 2**48 elements, with {both}")
    if "C" not in given.layout and filters > 1:
        raise ValueError(f"the result has no axis for {filters} filters, with {both}")
    orders = given.layout.endswith("C"), given.filter_layout.endswith("I")
    numbers = Quantization(*given.quantization) if given.quantization else None
    found = Geometry(signal["N"], groups, taps["I"], filters // groups, y, x, *orders, numbers)
    if numbers is not None:
        _check_quantization(found, numbers, window)
    out = {"N": signal["N"], "C": filters, "H": y.outputs, "W": x.outputs}
    shapes = {"x": given.signal_shape, "w": given.filter_shape, "b": (filters,)}
    return found, shapes | {"y": tuple(out[axis] for axis in given.layout)}


def _check_types(given: Attributes) -> None:
    shapes = *given.signal_shape, *given.filter_shape, given.groups
    numbers = *shapes, *given.stride, *given.padding, *given.dilation, *given.quantization
    if not (
        all(type(n) is int for n in numbers)
        and min(shapes) >= 0
        and (len(given.stride), len(given.padding), len(given.dilation)) == (2, 4, 2)
        and given.layout in _LAYOUTS
        and given.filter_layout in (_FILTER_LAYOUTS if given.groups else ("HW",))
    ):
        raise ValueError(f"a window cannot have the attributes {given}")


def _layout_advice(given: Attributes) -> str:
    """Names other layouts in which the channels would match."""
    if "HW" in (given.layout, given.filter_layout):
        is_picture = given.layout.endswith("CHW") and given.signal_shape[-1] in (1, 3, 4)
        return '. If its channels are last, give layout="NHWC"' * is_picture
    taken = {"OIHW": given.filter_shape[1], "OHWI": given.filter_shape[-1]}
    fitting = {
        layout: [order for order, each in taken.items() if each * given.groups == channels]
        for layout, channels in (("NCHW", given.signal_shape[-3]), ("NHWC", given.signal_shape[-1]))
    }
    if given.filter_layout in fitting["NHWC" if given.layout.endswith("C") else "NCHW"]:
        return ""
    return "".join(
        f'. The channels would match with layout="{layout}" and filter_layout {" or ".join(orders)}'
        for layout, orders in fitting.items()
        if orders
    )


def _check_channels(
    channels: int, each: int, filters: int, groups: int, both: str, advice: str
) -> None:
    for count, what in (channels, "channels"), (filters, "filters"):
        if count % groups:
            raise ValueError(
                f"{groups} groups do not divide the {count} {what}, with {both}{advice}"
            )
    if each * groups != channels:
        has = f"each of its {groups} groups has" if groups > 1 else "it has"
        raise ValueError(
            f"{both} do not match: a filter takes {each} of the signal's channels, "
            f"but {has} {channels // groups}{advice}"
        )


def _check_quantization(found: Geometry, numbers: Quantization, window: str) -> None:
    if not 0 <= numbers.bit_shift <= MAX_SHIFT:
        raise ValueError(f"bit_shift must be from 0 to {MAX_SHIFT}, not {numbers.bit_shift}")
    for name in "signal_bias", "filter_bias", "output_bias":
        if abs(value := getattr(numbers, name)) > _MAX_ZERO_POINT:
            raise ValueError(f"{name} must be within {_MAX_ZERO_POINT} of zero, not {value}")
    if found.most_total >= 1 << 31:
        raise ValueError(
            f"a sum of {found.depth:,} products could overflow int32, with {window}, "
            f"signal_bias={numbers.signal_bias} and filter_bias={numbers.filter_bias}"
        )
    if found.most_bias >= 1 << 62:
        raise ValueError(
            f"scale={numbers.scale} with bit_shift={numbers.bit_shift} could overflow int64, with "
            f"{window}. Use fewer bits for the scale."
        )
