"""An array as a picture. Taking a frame only copies it, since most frames may be dropped."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.structured import is_bfloat16
from gpu_notebook.frontends.javascript.image import Image, as_bytes, check_pixels, on_host
from gpu_notebook.support.integers import ceil_divide
from gpu_notebook.tensors.tensor import Tensor
from gpu_notebook.widgets.canvas.colormaps import MAGENTA, Palette, palette
from gpu_notebook.widgets.view import as_float

MAX_PIXELS = 8192 * 8192
MAX_SIDE = 1024  # Of what is sent: 4 MiB as RGBA. A message of 10 MiB would be lost.
_MIN_SHOWN_SIDE = 16


class Style:
    """How a 2D array becomes colours. None leaves the choice open."""

    def __init__(self, cmap: Any = None, vmin: Any = None, vmax: Any = None) -> None:
        low, high = _checked_limit("vmin", vmin), _checked_limit("vmax", vmax)
        if low is not None and high is not None and low > high:
            raise ValueError(f"vmin must not be above vmax, but they are {low:g} and {high:g}")
        self.vmin, self.vmax = low, high
        self.palette = None if cmap is None else palette(cmap)


@dataclass(frozen=True)
class Pixels:
    """What is drawn, with the top row first: indices into a palette, or else RGB or RGBA bytes."""

    data: NDArray[Any]
    palette: Palette | None = None
    limits: tuple[float, float] | None = None
    nans: int = 0
    infinities: int = 0
    clipped_at: int | None = None  # A channel's full value, if some lie outside 0 to that.

    def rgba(self) -> NDArray[np.uint8]:
        if self.palette is not None:
            return self.palette.colors.take(self.data, axis=0)
        alpha = (0, 4 - self.data.shape[2])
        return np.pad(self.data, ((0, 0), (0, 0), alpha), constant_values=255)


class Frame:
    """A copy of an array, whose pixels are worked out when they are first needed."""

    def __init__(self, caller: str, array: Any, style: Style, size: int, count: int) -> None:
        self.is_image = isinstance(array, Image)  # Its y goes up, and its values from 0 to 1.
        given = array._given if self.is_image else array
        values = on_host(caller, given)
        check_pixels(caller, values)
        self.height, self.width = values.shape[:2]
        if not 0 < self.height * self.width <= MAX_PIXELS:
            raise ValueError(
                f"{caller}: a picture has 1 to {MAX_PIXELS:,} pixels, so not {values.shape}"
            )
        if values.shape[2:] == (1,):
            values = values[..., 0]
        is_short = values.dtype == np.float16 or is_bfloat16(values.dtype)  # These are slow.
        dtype, is_copy = np.float32 if is_short else values.dtype, isinstance(given, Tensor)
        self.values = values.astype(dtype, order="C", copy=not is_copy)
        self.steps = ceil_divide(self.height, MAX_SIDE), ceil_divide(self.width, MAX_SIDE)
        self._style, self._size, self.count = style, size, count

    def __str__(self) -> str:
        return f"<canvas of {self.width} x {self.height} pixels, at frame {self.count:,}>"

    @property
    def shown_shape(self) -> tuple[int, int]:
        """Height and width on the screen."""
        scale = self._size / max(self.height, self.width)
        height, width = (round(side * scale) for side in (self.height, self.width))
        return max(height, _MIN_SHOWN_SIDE), max(width, _MIN_SHOWN_SIDE)

    def text_at(self, x: int, y: int) -> str | None:
        """A pixel's value, with as many digits as tell it from its neighbours in its dtype."""
        if not (0 <= y < self.height and 0 <= x < self.width):
            return None
        return ", ".join(map(str, np.atleast_1d(self.values[y, x])))

    @functools.cached_property
    def pixels(self) -> Pixels:
        values, nans, infinities = self.values, 0, 0
        thinned = values[:: self.steps[0], :: self.steps[1]]
        bad, finite = None, values
        if values.dtype.kind == "f" and not (is_finite := np.isfinite(values)).all():
            nans = int(np.count_nonzero(np.isnan(values)))
            infinities = values.size - int(np.count_nonzero(is_finite)) - nans
            bad = self._blocks_with(np.logical_or.reduce(np.atleast_3d(~is_finite), axis=2))
            finite = values[is_finite]
        if values.ndim == 2:
            colors = self._style.palette or palette("gray" if self.is_image else "viridis")
            limits, clipped_at = self._limits(finite), None
            data = _indices(thinned, limits, colors, bad)
        else:
            full = 1 if self.is_image or values.dtype.kind in "bf" else 255
            clipped_at = full if _exceeds(finite, full) else None
            colors, limits, data = None, None, _channels(thinned, full, bad)
        data = np.ascontiguousarray(data[::-1] if self.is_image else data)
        return Pixels(data, colors, limits, nans, infinities, clipped_at)

    def _blocks_with(self, marks: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The marks of the pixels that are sent, each large enough to show on the screen."""
        for axis, (step, shown) in enumerate(zip(self.steps, self.shown_shape, strict=True)):
            if step > 1:
                marks = np.logical_or.reduceat(marks, range(0, marks.shape[axis], step), axis)
            if (sent := marks.shape[axis]) > shown:  # The page leaves out some more.
                block = ceil_divide(sent, shown)
                starts = range(0, sent - block + 1, block)
                lengths = np.diff([*starts, sent])
                marks = np.logical_or.reduceat(marks, starts, axis).repeat(lengths, axis)
        return marks

    def _limits(self, finite: NDArray[Any]) -> tuple[float, float]:
        vmin, vmax = self._style.vmin, self._style.vmax
        if vmin is not None and vmax is not None:
            return vmin, vmax
        low, high = 0.0, 1.0
        if finite.size and not (self.is_image or finite.dtype == bool):
            low, high = float(finite.min()), float(finite.max())
        if vmin is not None:
            return vmin, max(vmin, high)
        return (low, high) if vmax is None else (min(low, vmax), vmax)


def resized(pixels: NDArray[Any], shape: tuple[int, int]) -> NDArray[Any]:
    """Each new pixel is the nearest old one."""
    for axis, new in enumerate(shape):
        if (old := pixels.shape[axis]) != new:
            pixels = pixels.take((2 * np.arange(new) + 1) * old // (2 * new), axis)
    return pixels


def _channels(values: NDArray[Any], full: int, bad: NDArray[np.bool_] | None) -> NDArray[np.uint8]:
    if full == 1:
        data = as_bytes(values)
    elif values.dtype == np.uint8:
        data = values
    else:
        data = values.clip(0, 255).astype(np.uint8)
    if bad is not None:
        data[bad] = MAGENTA[: data.shape[2]]
    return data


def _exceeds(channels: NDArray[Any], full: int) -> bool:
    """Whether any is outside 0 to `full`, by more than a byte's rounding would hide."""
    slack = full / 255 / 2
    return bool(channels.min(initial=0) < -slack or channels.max(initial=0) > full + slack)


def _indices(
    values: NDArray[Any],
    limits: tuple[float, float],
    colors: Palette,
    bad: NDArray[np.bool_] | None,
) -> NDArray[Any]:
    """Those that `imshow` would choose. They have 8 bits where that is enough."""
    with np.errstate(all="ignore"):
        normalized = _normalized(values, *limits)
        scaled = np.multiply(
            normalized, colors.size, out=None if colors.has_extremes else normalized
        )
        is_wide = colors.size > 256 or colors.has_extremes or bad is not None
        scaled.clip(0, colors.size - 1, out=scaled)
        indices: NDArray[Any] = scaled.astype("<u2" if is_wide else "u1")
    if colors.has_extremes:
        indices[normalized < 0], indices[normalized > 1] = colors.under, colors.over
    if bad is not None:
        indices[bad] = colors.bad
    return indices


def _normalized(values: NDArray[Any], low: float, high: float) -> NDArray[Any]:
    """0 at the low limit and 1 at the high one.

    Float32 is faster. It serves unless the limits are near the ends of its range, or so close
    together that its seven digits would not tell the colours between them apart.
    """
    span, size = high - low, max(abs(low), abs(high))
    fits_float32 = size < 1e30 and span > max(size * 1e-3, 1e-30)
    dtype = np.result_type(values.dtype, np.float32 if fits_float32 else np.float64)
    if math.isinf(span):
        return _normalized(np.divide(values, 2, dtype=dtype), low / 2, high / 2)
    normalized: NDArray[Any] = np.subtract(values, low, dtype=dtype)
    if span:
        normalized /= span
    else:
        normalized = 2 * np.sign(normalized)
    return normalized


def _checked_limit(name: str, given: Any) -> float | None:
    if given is None:
        return None
    number = as_float(given)
    if number is None or not math.isfinite(number):
        raise ValueError(f"{name} must be one finite number or None, not {given!r:.80}")
    return number
