"""The result of `gn.compare`, as text and as a chart."""

from __future__ import annotations

import io
from dataclasses import dataclass
from typing import Any

from gpu_notebook.kernels.timing import Timing, with_unit


@dataclass(frozen=True, repr=False)
class Comparison:
    """`timings` has a Timing for each device, whose results all agreed. A notebook draws it.

    `skipped` says why each other device was left out.
    """

    _name: str
    timings: dict[str, Timing]
    skipped: dict[str, str]
    _places: dict[str, str]  # Each label with its hardware, for people.

    def plot(self, ax: Any = None) -> Any:
        """Draw the median times as bars on matplotlib's axes, by default new ones. Returns them."""
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.figure(**self._layout()).subplots()
        medians = [timing.median for timing in self.timings.values()]
        scale, unit = (1, "s") if max(medians) >= 1 else (1e3, "ms")
        colors = ["#2f7ed8" if median == min(medians) else "#a9b8c9" for median in medians]
        labels = [self._places[label].replace(" (", "\n(") for label in self.timings]
        bars = ax.barh(labels, [median * scale for median in medians], 0.6, color=colors)
        ax.bar_label(bars, [text.replace(", ", "\n") for text in self._figures()], padding=4)
        ax.set(xlabel=f"median time ({unit})", xlim=(0, 1.3 * max(medians) * scale))
        ax.set_ylim(len(labels) - 0.4, -0.6)
        ax.set_title(self._title(), loc="left")
        if self.skipped:
            ax.set_title(f"{len(self.skipped)} skipped", loc="right", color="grey", size="small")
        ax.spines[["top", "right"]].set_visible(False)
        return ax

    def __repr__(self) -> str:
        width = max(len(self._places[label]) for label in self.timings)
        rows = zip(self.timings, self._figures(), strict=True)
        lines = [f"  {self._places[label]:{width}}  {figure}" for label, figure in rows]
        lines += [f"  Skipped {label}: {reason}" for label, reason in self.skipped.items()]
        return "\n".join([self._title(), *lines])

    def _repr_png_(self) -> bytes:
        from matplotlib.figure import Figure

        figure, file = Figure(**self._layout()), io.BytesIO()
        self.plot(figure.subplots())
        figure.savefig(file, format="png")
        return file.getvalue()

    def _layout(self) -> dict[str, Any]:
        return {"figsize": (8, 1.1 + 0.5 * len(self.timings)), "layout": "constrained"}

    def _title(self) -> str:
        verdict = "the results agree" if len(self.timings) > 1 else "nothing to compare with"
        return f"{self._name}: {verdict}" if self._name.isidentifier() else verdict.capitalize()

    def _figures(self) -> list[str]:
        first, *others = (timing.median for timing in self.timings.values())
        return [with_unit(first), *(f"{with_unit(x)}, {_ratio(first / x)}" for x in others)]


def _ratio(speed: float) -> str:
    return f"{speed:.3g}x as fast" if speed >= 1 else f"{1 / speed:.3g}x as long"
