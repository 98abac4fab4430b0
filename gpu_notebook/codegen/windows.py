"""The sizes of a convolution or a pooling, which its expansion and its tuned kernels share."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple


class Axis(NamedTuple):
    """Tap `t` of output `o` reads position `o * stride + t * dilation - before` of the signal."""

    length: int
    taps: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def extent(self) -> int:
        return (self.taps - 1) * self.dilation + 1

    @property
    def padded(self) -> int:
        return self.before + self.length + self.after

    @property
    def outputs(self) -> int:
        return (self.padded - self.extent) // self.stride + 1

    def phases(self) -> Iterator[Phase]:
        """The signal's gradient, at each remainder by the stride that some tap reads."""
        common = math.gcd(self.stride, self.dilation)
        step, dilation = self.stride // common, self.dilation // common
        for tap in range(min(step, self.taps)):
            taps = range(tap, self.taps, step)
            before, first = divmod(taps[-1] * self.dilation - self.before, self.stride)
            if count := len(range(first, self.length, self.stride)):
                after = count + (len(taps) - 1) * dilation - before - self.outputs
                axis = Axis(self.outputs, len(taps), 1, dilation, before, after)
                yield Phase(axis, first, taps[-1], -step)


class Phase(NamedTuple):
    """A convolution of the output's gradient, with some of the taps backwards and no stride."""

    axis: Axis  # Its padding may be negative.
    first: int  # The first position of the signal that it gives.
    first_tap: int
    tap_step: int


class Quantization(NamedTuple):
    scale: int
    bit_shift: int
    signal_bias: int
    filter_bias: int
    output_bias: int


class Geometry(NamedTuple):
    """`channels` and `filters` count those of one group. A pooling has a group for each channel."""

    batch: int
    groups: int
    channels: int
    filters: int
    y: Axis
    x: Axis
    is_channels_last: bool
    is_filter_channels_last: bool
    quantization: Quantization | None

    @property
    def depth(self) -> int:
        """The terms of each output."""
        return self.y.taps * self.x.taps * self.channels

    @property
    def terms(self) -> int:
        """Those of all outputs."""
        outputs = self.batch * self.groups * self.filters * self.y.outputs * self.x.outputs
        return outputs * self.depth

    @property
    def max_total(self) -> int:
        """No sum of int8 products is further from zero."""
        assert self.quantization is not None
        _, _, signal, weight, _ = self.quantization
        return self.depth * max(128 - signal, 127 + signal) * max(128 - weight, 127 + weight)

    @property
    def max_bias(self) -> int:
        """A bias this far from zero saturates every int8 output, so larger ones can be clipped."""
        assert self.quantization is not None
        scale, shift, _, _, output_bias = self.quantization
        return self.max_total * abs(scale) + ((abs(output_bias) + 129) << shift)
