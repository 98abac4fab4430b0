"""Layers for images, with PyTorch's arguments, parameter names and initial distributions."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpu_notebook.nn.layers import size, uniform_parameter
from gpu_notebook.nn.module import Module
from gpu_notebook.support.tracebacks import public
from gpu_notebook.tensors import ops
from gpu_notebook.tensors.ops.convolution import conv2d
from gpu_notebook.tensors.ops.geometry import Padding, Pair, layout_of, padding_of, pair
from gpu_notebook.tensors.ops.indexing import take
from gpu_notebook.tensors.ops.operands import gathered
from gpu_notebook.tensors.ops.pooling import avg_pool2d, max_pool2d
from gpu_notebook.tensors.tensor import Tensor

# NumPy's name for each of PyTorch's.
_PADDING_MODES: dict[str, Any] = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


class Conv2d(Module):
    """`conv2d`, with `weight` of shape (out_channels, in_channels / groups, *kernel_size).

    With `layout="NHWC"` the images have their channels last, and the weight keeps that shape.
    """

    @public
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Pair,
        stride: Pair = 1,
        padding: Padding = 0,
        dilation: Pair = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: str | None = None,
        dtype: DTypeLike | None = None,
        *,
        layout: str = "NCHW",
    ) -> None:
        self.in_channels = size("Conv2d", "in_channels", in_channels)
        self.out_channels = size("Conv2d", "out_channels", out_channels)
        self.kernel_size = _sizes("Conv2d", "kernel_size", kernel_size)
        self.stride = _sizes("Conv2d", "stride", stride)
        self.padding = padding if isinstance(padding, str) or np.ndim(padding) else (padding,) * 2
        self.dilation = _sizes("Conv2d", "dilation", dilation)
        self.groups = size("Conv2d", "groups", groups)
        self.padding_mode, self.layout = padding_mode, layout_of("Conv2d", layout)
        if in_channels % groups or out_channels % groups:
            raise ValueError(
                f"Conv2d: {groups} groups do not divide both in_channels={in_channels} and "
                f"out_channels={out_channels}"
            )
        modes = "zeros", *_PADDING_MODES
        if padding_mode not in modes:
            raise ValueError(f"Conv2d: padding_mode is one of {modes}, not {padding_mode!r}")
        if min(self._sides(self.kernel_size)) < 0:
            raise ValueError(f"Conv2d: padding must not be negative, as {padding} is")
        shape = self.out_channels, self.in_channels // self.groups, *self.kernel_size
        fan_in = math.prod(shape[1:])
        self.weight = uniform_parameter(shape, fan_in, dtype, device)
        self.bias = uniform_parameter(out_channels, fan_in, dtype, device) if bias else None

    def forward(self, input: Any) -> Tensor:
        x, padding = input, self.padding
        if self.padding_mode != "zeros":
            x, padding = self._extended(gathered("Conv2d", self.weight, input)[1]), 0
        geometry: Any = self.stride, padding, self.dilation, self.groups, self.layout, "OIHW"
        out: Tensor = conv2d(x, self.weight, self.bias, *geometry)
        return out

    def _sides(self, lengths: tuple[int, ...]) -> tuple[int, ...]:
        padding: Any = self.padding
        return padding_of("Conv2d", padding, lengths, self.kernel_size, self.stride, self.dilation)

    def _extended(self, x: Tensor) -> Tensor:
        """Padded with its own elements."""
        first = layout_of("Conv2d", self.layout, np.shape(x)).index("H")
        top, left, bottom, right = self._sides(x.shape[first : first + 2])
        for axis, widths in (first, (top, bottom)), (first + 1, (left, right)):
            index = np.pad(np.arange(x.shape[axis]), widths, _PADDING_MODES[self.padding_mode])
            x = take(x, ops.tensor(index, np.int64, x.device), axis)
        return x


class MaxPool2d(Module):
    """`max_pool2d` as a layer."""

    @public
    def __init__(
        self,
        kernel_size: Pair,
        stride: Pair | None = None,
        padding: Pair = 0,
        dilation: Pair = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
        *,
        layout: str = "NCHW",
    ) -> None:
        self.kernel_size, self.stride = kernel_size, _stride("MaxPool2d", kernel_size, stride)
        self.padding, self.dilation = padding, dilation
        self.return_indices, self.ceil_mode = return_indices, ceil_mode
        self.layout = layout_of("MaxPool2d", layout)

    def forward(self, input: Any) -> Any:
        window = self.kernel_size, self.stride, self.padding, self.dilation
        return max_pool2d(input, *window, self.ceil_mode, self.return_indices, layout=self.layout)


class AvgPool2d(Module):
    """`avg_pool2d` as a layer."""

    @public
    def __init__(
        self,
        kernel_size: Pair,
        stride: Pair | None = None,
        padding: Pair = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
        *,
        layout: str = "NCHW",
    ) -> None:
        self.kernel_size, self.stride = kernel_size, _stride("AvgPool2d", kernel_size, stride)
        self.padding, self.ceil_mode = padding, ceil_mode
        self.count_include_pad, self.divisor_override = count_include_pad, divisor_override
        self.layout = layout_of("AvgPool2d", layout)

    def forward(self, input: Any) -> Tensor:
        window = self.kernel_size, self.stride, self.padding, self.ceil_mode
        divisor = self.count_include_pad, self.divisor_override
        return avg_pool2d(input, *window, *divisor, layout=self.layout)


def _sizes(layer: str, name: str, value: Pair) -> tuple[int, ...]:
    return tuple(size(layer, name, n) for n in pair(layer, value, name))


def _stride(layer: str, kernel_size: Pair, stride: Pair | None) -> Pair:
    _sizes(layer, "kernel_size", kernel_size)
    if stride is None:
        return kernel_size
    _sizes(layer, "stride", stride)
    return stride
