"""Convolution and pooling as simpler primitives, for devices with no tuned kernel for them.

The signal is copied once, with its padding. The windows of that copy are a view, so a convolution
is a matmul that copies nothing more, and a pooling is a reduction. Gradients gather and never
scatter, so their results repeat exactly. Lowering turns the views into strides, and fusion keeps
the terms of a reduction from being stored.

A 3 x 3 convolution of 2 channels of 5 x 5 by 4 filters, with a padding of 1, is

    conv2d  [1, 4, 5, 5]

and becomes this, between reshapes and transposes:

    place  [1, 1, 2, 7, 7]
    windows  [1, 1, 2, 5, 3, 7]
    windows  [1, 1, 2, 5, 3, 5, 3]
    matmul  [1, 1, 4, 25]

Axes go by letters: n is the batch, g the group, c the channel and k the filter. h and w are a
position in the signal, p and q one in the output, and i and j a tap.
"""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from gpu_notebook.codegen.windows import Axis, Geometry
from gpu_notebook.graph.composites.named_axes import Builder, Named, without
from gpu_notebook.graph.layout import Shape
from gpu_notebook.graph.primitives import INT8, INT32, INT64, Apply, Typed

_MAX_NEAR_STRIDE = 4  # Windows that are further apart lie too far from each other to coalesce.


class Expansion(Builder):
    """It has a method for each primitive."""

    def __init__(self, apply: Apply, geometry: Geometry) -> None:
        super().__init__(apply)
        batch, groups, channels, filters, y, x, is_last, is_filter_last, _ = geometry
        self._geometry, self._y, self._x, self._is_last = geometry, y, x, is_last
        lengths = [batch, groups, channels, filters]
        lengths += [y.length, x.length, y.outputs, x.outputs, y.taps, x.taps]
        self._lengths = dict(zip("ngckhwpqij", lengths, strict=True))
        self._signal, self._out = ("nhwgc", "npqgk") if is_last else ("ngchw", "ngkpq")
        self._filter = "gkijc" if is_filter_last else "gkcij"
        self.axes = {"x": self._signal, "w": self._filter, "b": "gk", "y": self._out}
        # Neighbouring threads take neighbouring windows, or else the taps of one.
        are_near = is_last or x.stride <= _MAX_NEAR_STRIDE
        self._pool = "ij" + self._out if are_near else self._out + "ij"
        self._overlaps = y.extent > y.stride or x.extent > x.stride
        self._tiles = self._signal.replace("hw", "piqj")  # Its axes if no windows overlap.
        self._area = y.length * x.length

    def named(self, x: Typed, role: str) -> Named:
        return Named(self.apply("reshape", [x], self._shape(self.axes[role])), self.axes[role])

    def conv2d(self, x: Named, w: Named, bias: Named | None = None) -> Named:
        total = self._filtered(self._windows(x, 0), w, "c", self._out)
        return total if bias is None else self.each("add", self._out, total, bias)

    def conv2d_signal_gradient(self, g: Named, w: Named) -> Named:
        if self._overlaps:
            return self._by_phases(g, w)
        if self._lengths["k"] == 1:
            return self._tiled(self.each("multiply", self._tiles, g, w))
        if self._is_last:
            return self._tiled(self.matmul(g, w, "g", "npq", "k", "ijc"))
        return self._tiled(self.matmul(w, g, "ng", "cij", "k", "pq"))

    def conv2d_filter_gradient(self, x: Named, g: Named) -> Named:
        taps = self._windows(x, 0)
        if self._lengths["k"] > 1:
            return self.matmul(g, taps, "g", "k", "npq", "ijc" if self._is_last else "cij")
        order = "npqijgc" if self._is_last else "gcijnpq"
        return self.reduce("sum", self.each("multiply", order, taps, g), "npq")

    def quantized_conv2d(self, x: Named, w: Named, bias: Named | None = None) -> Named:
        assert self._geometry.quantization is not None
        scale, shift, signal_bias, filter_bias, output_bias = self._geometry.quantization
        out, limit = self._out, self._geometry.max_bias
        x = self.each("add", x.axes, self.cast(x, INT32), signal_bias)
        w = self.each("add", w.axes, self.cast(w, INT32), filter_bias)
        t = self.each("multiply", out, self.cast(self.conv2d(x, w), INT64), scale)
        if bias is not None:
            t = self.each("add", out, t, self._clipped(self._spread(bias, out), -limit, limit))
        if shift:  # Rounding down now rounds to the nearest, and ties to even.
            is_odd = self.cast(self._has_bit(t, shift), INT64)
            t = self.each("add", out, self.each("add", out, t, (1 << shift) // 2 - 1), is_odd)
        t = self._clipped(self.each("add", out, t, (output_bias + 128) << shift), 0, 255 << shift)
        # No primitive shifts, so the eight bits that are left are moved one by one.
        byte: Any = -128
        for bit in range(8):
            value = self.each("where", out, self._has_bit(t, shift + bit), 1 << bit, 0)
            byte = self.each("add", out, byte, value)
        return self.cast(byte, INT8)

    def sum_pool2d(self, x: Named) -> Named:
        return self._pooled("sum", self._windows(x, 0))

    def sum_pool2d_gradient(self, g: Named) -> Named:
        if self._overlaps:
            return self._pooled("sum", self._readers(g, 0))
        return self._tiled(self._spread(g, self._tiles))

    def max_pool2d(self, x: Named) -> Named:
        return self._pooled("max", self._windows(x, _lowest(x)))

    def argmax_pool2d(self, x: Named) -> Named:
        return self.cast(self._winners(x, self._windows(self._positions(), self._area)), INT64)

    def max_pool2d_gradient(self, x: Named, g: Named) -> Named:
        positions = self._positions()
        read = self._windows(positions, self._area)
        winners = self._winners(x, read)
        if not self._overlaps:
            has_won = self.each("equal", self._tiles, read, winners)
            return self._tiled(self.each("where", self._tiles, has_won, g, 0))
        order = "ij" + self._signal
        has_won = self.each("equal", order, self._readers(winners, -1), positions)
        return self._pooled("sum", self.each("where", order, has_won, self._readers(g, 0), 0))

    def _shape(self, axes: str) -> Shape:
        return tuple(self._lengths[axis] for axis in axes)

    def _spread(self, x: Named, axes: str) -> Named:
        return Named(self.apply("broadcast", [self.arranged(x, axes)], self._shape(axes)), axes)

    def _windows(self, signal: Named, fill: float) -> Named:
        """For each position of the output, and each tap: what that reads."""
        y, x = self._y, self._x
        padded = self.placed(signal, fill, h=(y.padded, y.before, 1), w=(x.padded, x.before, 1))
        return self.windows(self.windows(padded, "h", "pi", y), "w", "qj", x)

    def _by_phases(self, g: Named, w: Named) -> Named:
        """The signal's gradient: a convolution for each remainder of a position by the stride."""
        phases = {"p": list(self._y.phases()), "q": list(self._x.phases())}
        places, pieces, spots = {}, [], []
        for name, found in phases.items():
            before = max([0, *(phase.axis.before for phase in found)])
            after = max([0, *(phase.axis.after for phase in found)])
            places[name] = before + g.length(name) + after, before, 1
        padded = self.placed(g, 0, **places)
        for down, across in itertools.product(*phases.values()):
            read, taps = padded, w
            for name, into, phase in ("p", "hi", down), ("q", "wj", across):
                part = phase.axis.padded, places[name][1] - phase.axis.before, 1
                read = self.windows(self.sliced(read, **{name: part}), name, into, phase.axis)
                part = phase.axis.taps, phase.first_tap, phase.tap_step
                taps = self.sliced(taps, **{into[1]: part})
            piece = self._filtered(read, taps, "k", self._signal)
            if self._y.stride == self._x.stride == 1:
                return piece
            pieces.append(self.arranged(piece, self._signal))
            spot = {"h": (down.first, self._y.stride), "w": (across.first, self._x.stride)}
            spots.append(tuple(zip(*(spot.get(a, (0, 1)) for a in self._signal), strict=True)))
        operands = [g.value.dtype.type(0), *pieces]
        gradient = self.apply("place", operands, self._shape(self._signal), tuple(spots))
        return Named(gradient, self._signal)

    def _readers(self, out: Named, fill: float) -> Named:
        """For each position of the signal, and each tap from the last: the output that reads it."""
        axes = {"p": self._y, "q": self._x}
        places = {n: (a.padded + a.extent - 1, a.extent - 1, a.stride) for n, a in axes.items()}
        parts = {n: (a.length + a.extent - 1, a.before, 1) for n, a in axes.items()}
        out = self.sliced(self.placed(out, fill, **places), **parts)
        for (name, a), into in zip(axes.items(), ("hi", "wj"), strict=True):
            out = self.windows(out, name, into, Axis(parts[name][0], a.taps, 1, a.dilation, 0, 0))
        return out

    def _tiled(self, terms: Named) -> Named:
        """The reverse of `_windows`, where they do not overlap."""
        y, x = self._y, self._x
        down, across = (a.stride if a.outputs > 1 else a.extent for a in (y, x))
        terms = Named(self.arranged(terms, self._tiles), self._tiles)
        tiles = self.placed(terms, 0, i=(down, 0, y.dilation), j=(across, 0, x.dilation))
        groups = [{"h": "pi", "w": "qj"}.get(axis, axis) for axis in self._signal]
        joined = Named(self.arranged(tiles, *groups), self._signal)
        axes = {"h": y, "w": x}
        places = {n: (max(joined.length(n), a.before + a.length), 0, 1) for n, a in axes.items()}
        parts = {n: (a.length, a.before, 1) for n, a in axes.items()}
        return self.sliced(self.placed(joined, 0, **places), **parts)

    def _filtered(self, taps: Named, w: Named, summed: str, out: str) -> Named:
        """The sum over the taps and one more axis, c or k. The other is among those of `out`."""
        kept, pixels = without("ck", summed), without(out, "ngck")
        depth = "ij" + summed if self._is_last else summed + "ij"
        if self._lengths[kept] == 1 or (self._lengths[summed] == 1 and self._lengths["g"] > 1):
            if self._is_last and self._lengths["g"] > 1:  # Neighbours then read neighbours.
                w = self.stored(w, depth + "g" + kept)
            return self.reduce("sum", self.each("multiply", depth + out, taps, w), depth)
        if self._is_last:
            return self.matmul(taps, w, "g", "n" + pixels, depth, kept)
        return self.matmul(w, taps, "ng", kept, depth, pixels)

    def _pooled(self, op: str, taps: Named) -> Named:
        """Of what `_windows` or `_readers` gives."""
        order = self._pool if "p" in taps.axes else "ij" + self._signal
        return self.reduce(op, Named(self.arranged(taps, order), order), "ij")

    def _positions(self) -> Named:
        numbers = self.apply("arange", [], self._area)
        plane = Named(self.apply("reshape", [numbers], (self._y.length, self._x.length)), "hw")
        return self.cast(plane, INT32) if self._area < 1 << 30 else plane

    def _winners(self, x: Named, positions: Named) -> Named:
        """The position of each window's last NaN, or else of its first maximum."""
        area, order, taps = self._area, self._pool, self._windows(x, _lowest(x))
        at = self._spread(positions, order)
        is_max = self.each("equal", order, taps, self._pooled("max", taps))
        # A NaN scores its position, and a maximum scores less the later it is.
        score = self.each("where", order, is_max, self.each("subtract", order, -1, at), -1 - area)
        score = self.each("where", order, self.each("not_equal", order, taps, taps), at, score)
        best = self._pooled("max", score)
        return self.each("maximum", self._out, best, self.each("subtract", self._out, -1, best))

    def _clipped(self, x: Named, low: int, high: int) -> Named:
        return self.each("minimum", x.axes, self.each("maximum", x.axes, x, low), high)

    def _has_bit(self, x: Named, bit: int) -> Named:
        return self.each("not_equal", x.axes, self.each("and", x.axes, x, 1 << bit), 0)


def _lowest(x: Named) -> float:
    dtype = x.value.dtype
    return -math.inf if dtype.kind == "f" else int(np.iinfo(dtype).min)
