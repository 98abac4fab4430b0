"""matplotlib's colour maps as tables of bytes. JupyterLite has the tables without matplotlib."""

from __future__ import annotations

import difflib
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.arrays import is_from

TABLES = Path(__file__).with_name("colormaps.npz")  # Only in the wheel of a JupyterLite site.
MAGENTA = (255, 0, 255, 255)  # The mark of a value that is not finite.

_MAX_COLORS = 65_000  # An index has 16 bits.
_MARKERS = np.array([MAGENTA, (0, 255, 0, 255), (0, 0, 0, 255)], np.uint8)
_CLEAR_DISTANCE = 150  # Summed over the channels.


class Palette:
    """A colour map's `size` colours, then those for under and over its limits, and for NaN."""

    def __init__(self, table: NDArray[np.uint8]) -> None:
        self.colors = table.copy()
        self.size = len(table) - 3
        self.under, self.over, self.bad = range(self.size, self.size + 3)
        # Most maps go on with their end colours, and then an index fits into a byte.
        self.has_extremes = bool((table[[0, self.size - 1]] != table[-3:-1]).any())
        if not table[self.bad, 3]:  # matplotlib's own choice is to hide NaN.
            self.colors[self.bad] = _standing_out(table[:-1])


def palette(cmap: Any) -> Palette:
    if isinstance(cmap, str):
        return _named(cmap)
    if not is_from(cmap, "matplotlib.colors", "Colormap"):
        raise TypeError(f"cmap must be a name such as 'viridis' or a Colormap, not {cmap!r:.80}")
    if cmap.N > _MAX_COLORS:
        raise ValueError(f"cmap may have at most {_MAX_COLORS:,} colours, not {cmap.N:,}")
    return Palette(_table(cmap))


def write_tables(file: IO[bytes]) -> None:
    """What TABLES holds."""
    tables: dict[str, Any] = {name: _table(cmap) for name, cmap in _known().items()}
    np.savez_compressed(file, **tables)


@functools.cache
def _named(name: str) -> Palette:
    known = _known()
    if name not in known:
        close = difflib.get_close_matches(name, list(known), 1)
        hint = f"did you mean {close[0]!r}?" if close else "try 'viridis' or 'gray'"
        raise ValueError(f"cmap: there is no colour map {name!r}; {hint}")
    found = known[name]
    return Palette(found if isinstance(found, np.ndarray) else _table(found))


def _known() -> Mapping[str, Any]:
    if TABLES.exists():
        tables: Mapping[str, Any] = np.load(TABLES)
        return tables
    import matplotlib

    return matplotlib.colormaps


def _table(cmap: Any) -> NDArray[np.uint8]:
    others = cmap(np.array([-1, 2, np.nan]), bytes=True)
    return np.concatenate([cmap(np.arange(cmap.N), bytes=True), others])


def _standing_out(colors: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Magenta, unless one of the colours is like it."""
    distances = np.abs(colors[:, None, :3].astype(int) - _MARKERS[:, :3]).sum(axis=2).min(axis=0)
    marker: NDArray[np.uint8] = _MARKERS[np.minimum(distances, _CLEAR_DISTANCE).argmax()]
    return marker
