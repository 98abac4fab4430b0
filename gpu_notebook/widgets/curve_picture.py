"""A loss curve as SVG and as text. Importing matplotlib would take longer than many runs do."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.widgets import svg
from gpu_notebook.widgets.series import Points

Lines = Mapping[str, Points]

BUCKETS = 320
_COLOURS = (svg.BLUE, "#e8710a", "#1e9e6a", "#b455d6", "#c9a100", "#17a2b8", "#d6558f")
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 700, 14, 264  # The edges of the plot, in pixels.
_PER_ROW, _ROW = 3, 18  # The legend's entries in a row, and a row's height.
_BARS, _MAX_BARS = "▁▂▃▄▅▆▇█", 30


def text(lines: Lines, step: float, is_stopped: bool) -> str:
    rows = [f"Loss curve, {'stopped at' if is_stopped else 'up to'} step {step:,.10g}"]
    for name, (steps, values) in lines.items():
        is_finite = np.isfinite(values)
        bars = _sparkline(steps[is_finite], values[is_finite])
        row = f"  {name}: {values[0]:.4g} {bars} {values[-1]:.4g}"
        failure = _first_not_finite(steps, values)
        rows.append(f"{row} ({failure[1]})" if failure else row)
    return "\n".join(rows)


def _sparkline(steps: NDArray[Any], values: NDArray[Any]) -> str:
    if len(values) < 2:
        return "to"
    at = np.linspace(steps[0], steps[-1], min(len(values), _MAX_BARS))
    samples = np.interp(at, steps, values / 2)  # Halves, whose differences cannot overflow.
    levels = (samples - samples.min()) / (np.ptp(samples) or 1) * (len(_BARS) - 1)
    return "".join(_BARS[round(level)] for level in levels)


@np.errstate(all="ignore")
def draw(lines: Lines, is_log: bool) -> str:
    heights = {name: np.log10(values) if is_log else values for name, (_, values) in lines.items()}
    across = _Axis([steps for steps, _ in lines.values()], _LEFT, _RIGHT)
    up = _Axis(list(heights.values()), _BOTTOM, _TOP)
    up.widen(0.03 if is_log else 1e-3 * max(-up.low, up.high))  # So that its labels differ.
    parts = []
    for tick in across.ticks(min_step=1):
        parts.append(svg.path(f"M{across(tick):.0f} {_TOP}V{_BOTTOM}", "#e6e6e6"))
        parts.append(svg.text(across(tick), _BOTTOM + 16, f"{tick:,.10g}", svg.GREY, "middle"))
    for tick in up.ticks(min_step=1 if is_log and up.high - up.low > 2 else 0):
        label = f"{np.power(10.0, tick):.3g}" if is_log else f"{tick:.5g}"
        parts.append(svg.path(f"M{_LEFT} {up(tick):.0f}H{_RIGHT}", "#e6e6e6"))
        parts.append(svg.text(_LEFT - 6, up(tick) + 4, label, svg.GREY, "end"))
    for number, (name, (steps, values)) in enumerate(lines.items()):
        colour = _COLOURS[number % len(_COLOURS)]
        parts.append(svg.path(_commands(across(steps), up(heights[name])), colour, 1.5))
        x, y = _LEFT + 212 * (number % _PER_ROW), _BOTTOM + 38 + _ROW * (number // _PER_ROW)
        parts.append(svg.path(f"M{x} {y - 4}h14", colour, 3))
        parts.append(svg.text(x + 20, y, f"{svg.clipped(name, 20)} {values[-1]:.4g}"))
        if failure := _first_not_finite(steps, values):
            parts += _flag(across(failure[0]), _TOP + 12 + 14 * number, failure[1])
    return svg.picture(_RIGHT + 40, _BOTTOM + 32 + _ROW * math.ceil(len(lines) / _PER_ROW), parts)


def _commands(xs: NDArray[Any], ys: NDArray[Any]) -> str:
    """A line with gaps. A point by itself is a dot."""
    commands, is_down = [], False
    for x, y in zip(xs.tolist(), ys.tolist(), strict=True):
        if math.isfinite(y):
            commands.append(f"L{x:.1f} {y:.1f}" if is_down else f"M{x:.1f} {y:.1f}h0")
        is_down = math.isfinite(y)
    return "".join(commands)


def _first_not_finite(steps: NDArray[Any], values: NDArray[Any]) -> tuple[float, str] | None:
    """Its step, and words for it."""
    at = np.isfinite(values).argmin()
    if np.isfinite(values[at]):
        return None
    return steps[at], f"{values[at]} from step {steps[at]:,.10g}"


def _flag(x: float, y: float, words: str) -> Iterator[str]:
    shift, anchor = (6, "start") if x < (_LEFT + _RIGHT) / 2 else (-6, "end")
    yield svg.path(f"M{x:.0f} {_TOP}V{_BOTTOM}", svg.RED, 2)
    yield svg.text(x + shift, y, words, svg.RED, anchor)


class _Axis:
    """Maps the range of the finite values to the pixels from `start` to `end`."""

    def __init__(self, arrays: list[NDArray[Any]], start: float, end: float) -> None:
        values = np.concatenate([[], *arrays])
        values = values[np.isfinite(values)].clip(-1e300, 1e300)
        self.low = float(values.min()) if len(values) else 0.0
        self.high = float(values.max()) if len(values) else 1.0
        if self.high - self.low <= 1e-12 * abs(self.high) + 1e-300:
            margin = abs(self.high) / 2 or 1
            self.low, self.high = self.low - margin, self.high + margin
        self._start, self._end = start, end

    def widen(self, min_span: float) -> None:
        margin = max(min_span - (self.high - self.low), 0) / 2
        self.low, self.high = self.low - margin, self.high + margin

    def __call__(self, values: Any) -> Any:
        share = (values - self.low) / (self.high - self.low)
        return self._start + share * (self._end - self._start)

    def ticks(self, min_step: float) -> list[float]:
        rough = max((self.high - self.low) / 7, min_step)
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(factor * unit for factor in (1, 2, 5, 10) if factor * unit >= rough)
        first, last = math.ceil(self.low / step), math.floor(self.high / step)
        return [n * step for n in range(first, last + 1)]
