"""Convolution and pooling as composite primitives, and what their attributes must satisfy.

All have the same attributes, `Attributes`, so a gradient takes those of its forward operation.
A pooling has the size of its window in place of a filter's shape, and 0 for `groups`.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from gpu_notebook.codegen.windows import Axis, Geometry, Quantization
from gpu_notebook.graph.composites import window_expansion
from gpu_notebook.graph.layout import Shape
from gpu_notebook.graph.primitives import INT8, INT64, MAX_ELEMENTS, Apply, Composite, Result, Typed

_MAX_STEP = 1 << 24  # Of a stride, a dilation, or the padding on one side.
_MAX_ZERO_POINT = 1 << 14  # So that an int8 with one added fits int16.
MAX_SHIFT = 48  # So that an output and its zero point fit int64 when shifted.

# The operands and the result of each: x is the signal, w the filter, b a bias that may be left
# out, and y the output.
ROLES = {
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


class WindowOp(Composite):
    """One of the primitives of `ROLES`."""

    def __init__(self, op: str) -> None:
        self._op, self._is_pooling = op, "pool" in op

    def infer(self, operands: Sequence[Typed], attributes: tuple[Any, ...]) -> Result:
        found, shapes = _checked(*attributes)
        (given, result), dtype = ROLES[self._op], operands[0].dtype
        is_quantized = self._op == "quantized_conv2d"
        kinds = "uif" if self._op in ("max_pool2d", "argmax_pool2d") else "f"
        given = given if len(operands) == len(given) else given.removesuffix("b")
        wanted = [(shapes[x], INT64 if x == "b" and is_quantized else dtype) for x in given]
        if not (
            [(x.shape, x.dtype) for x in operands] == wanted
            and (dtype == INT8 if is_quantized else dtype.kind in kinds)
            and is_quantized == (found.quantization is not None)
            and self._is_pooling == (Attributes(*attributes).groups == 0)
        ):
            raise ValueError(f"{self._op} cannot take these operands")
        return shapes[result], INT64 if self._op == "argmax_pool2d" else dtype

    def expand(self, apply: Apply, operands: Sequence[Typed], attributes: tuple[Any, ...]) -> Typed:
        found, shapes = _checked(*attributes)
        given, result = ROLES[self._op]
        expansion = window_expansion.Expansion(apply, found)
        value = getattr(expansion, self._op)(*map(expansion.named, operands, given))
        return apply("reshape", [expansion.arranged(value, expansion.axes[result])], shapes[result])

    def flops(self, operands: Sequence[Typed], attributes: tuple[Any, ...]) -> int:
        terms = geometry(attributes).terms
        return terms if self._is_pooling else 2 * terms

    def parameters(self, operands: Sequence[Typed], attributes: tuple[Any, ...]) -> Geometry:
        return geometry(attributes)

    def describe(self, attributes: tuple[Any, ...]) -> str:
        """Those that its operands' shapes do not show, unless they have their plainest values."""
        given, numbers = Attributes(*attributes), geometry(attributes).quantization
        shown: dict[str, object] = {"window": given.filter_shape} if self._is_pooling else {}
        for name, plain in ("stride", 1), ("padding", 0), ("dilation", 1):
            if set(getattr(given, name)) != {plain}:
                shown[name] = getattr(given, name)
        if given.groups > 1:
            shown["groups"] = given.groups
        shown |= {"layout": given.layout} | (numbers._asdict() if numbers else {})
        return ", ".join(f"{name}={value}" for name, value in shown.items() if value)


def geometry(attributes: tuple[Any, ...]) -> Geometry:
    """Raises ValueError, with a message for users."""
    return _checked(*attributes)[0]


@functools.lru_cache(maxsize=1024)
def _checked(*attributes: Any) -> tuple[Geometry, dict[str, Shape]]:
    """The geometry, and the shape of the array in each role."""
    given = Attributes(*attributes)
    _check_types(given)
    signal = {"N": 1, "C": 1} | dict(zip(given.layout, given.signal_shape, strict=True))
    taps = {"O": 1, "I": 1} | dict(zip(given.filter_layout, given.filter_shape, strict=True))
    window = f"the {'filter' if given.groups else 'window'} of shape {given.filter_shape}"
    window += "" if given.filter_layout == "HW" else f" ({given.filter_layout})"
    both = f"the signal of shape {given.signal_shape} ({given.layout}) and {window}"
    if 0 in (signal["C"], signal["H"], signal["W"], *given.filter_shape):
        raise ValueError(f"only the batch may be empty, in {both}")
    for name, low in ("stride", 1), ("dilation", 1), ("padding", 0):
        if not all(low <= n <= _MAX_STEP for n in getattr(given, name)):
            raise ValueError(
                f"{name} must be from {low} to 2**24, not {getattr(given, name)}, for {both}"
            )
    top, left, bottom, right = given.padding
    y = Axis(signal["H"], taps["H"], given.stride[0], given.dilation[0], top, bottom)
    x = Axis(signal["W"], taps["W"], given.stride[1], given.dilation[1], left, right)
    if y.extent > y.padded or x.extent > x.padded:
        raise ValueError(
            f"{window} spans {y.extent} x {x.extent}, but with its padding the signal of shape "
            f"{given.signal_shape} ({given.layout}) is only {y.padded} x {x.padded}"
            f"{_layout_advice(given)}"
        )
    groups, filters = (given.groups, taps["O"]) if given.groups else (signal["C"], signal["C"])
    if problem := _channel_mismatch(signal["C"], taps["I"], filters, groups, both):
        advice = _PLAIN_ADVICE if given.filter_layout == "HW" else ""
        raise ValueError(problem + _layout_advice(given) + advice)
    if signal["N"] * max(signal["C"], filters) * y.padded * x.padded > MAX_ELEMENTS:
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
        return '. If its channels are last, give layout="NHWC"' if is_picture else ""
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


def _channel_mismatch(channels: int, each: int, filters: int, groups: int, both: str) -> str | None:
    for count, what in (channels, "channels"), (filters, "filters"):
        if count % groups:
            return f"{groups} groups do not divide the {count} {what}, with {both}"
    if each * groups == channels:
        return None
    has = f"each of its {groups} groups has" if groups > 1 else "it has"
    takes = f"a filter takes {each} of the signal's channels"
    return f"{both} do not match: {takes}, but {has} {channels // groups}"


def _check_quantization(found: Geometry, numbers: Quantization, window: str) -> None:
    if not 0 <= numbers.bit_shift <= MAX_SHIFT:
        raise ValueError(f"bit_shift must be from 0 to {MAX_SHIFT}, not {numbers.bit_shift}")
    for name in "signal_bias", "filter_bias", "output_bias":
        value = getattr(numbers, name)
        if abs(value) > _MAX_ZERO_POINT:
            raise ValueError(f"{name} must be within {_MAX_ZERO_POINT} of zero, not {value}")
    if found.max_total >= 1 << 31:
        raise ValueError(
            f"a sum of {found.depth:,} products could overflow int32, with {window}, "
            f"signal_bias={numbers.signal_bias} and filter_bias={numbers.filter_bias}"
        )
    if found.max_bias >= 1 << 62:
        raise ValueError(
            f"scale={numbers.scale} with bit_shift={numbers.bit_shift} could overflow int64, with "
            f"{window}. Use fewer bits for the scale."
        )
