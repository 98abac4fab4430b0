"""What the profiler counts, and what it keeps of single warps."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.cpu_runtime.abi import WARP
from gpu_notebook.emulator.profiler.library import OFFSET_BITS

KINDS = ("load", "store", "atomic")


@dataclass(frozen=True)
class _Sum:
    def __add__(self, other: Self) -> Self:
        names = (field.name for field in dataclasses.fields(self))
        return type(self)(*(getattr(self, name) + getattr(other, name) for name in names))


@dataclass(frozen=True)
class GlobalCounts(_Sum):
    """`excess_sectors` are those beyond what adjacent, aligned elements would have taken."""

    requests: int = 0
    sectors: int = 0
    excess_sectors: int = 0
    bytes: int = 0

    @property
    def sectors_per_request(self) -> float:
        return self.sectors / self.requests if self.requests else 0.0


@dataclass(frozen=True)
class SharedCounts(_Sum):
    """A request in which n words share a bank has n - 1 conflicts."""

    requests: int = 0
    bank_conflicts: int = 0

    @property
    def conflicts_per_request(self) -> float:
        return self.bank_conflicts / self.requests if self.requests else 0.0


@dataclass(frozen=True)
class TextureCounts(_Sum):
    """Of textures and surfaces. `bytes` are those of all the texels that a filter mixes."""

    requests: int = 0
    bytes: int = 0


@dataclass(frozen=True)
class Counts(_Sum):
    """Of a line or a kernel. Requests and branches count warps; bytes and FLOPs count threads."""

    global_loads: GlobalCounts = GlobalCounts()
    global_stores: GlobalCounts = GlobalCounts()
    global_atomics: GlobalCounts = GlobalCounts()
    shared_loads: SharedCounts = SharedCounts()
    shared_stores: SharedCounts = SharedCounts()
    shared_atomics: SharedCounts = SharedCounts()
    branches: int = 0
    divergent_branches: int = 0
    flops: int = 0
    textures: TextureCounts = TextureCounts()


class Request(NamedTuple):
    """One access by one warp."""

    line: int | None
    memory: str  # "global" or "shared".
    kind: str  # "load", "store" or "atomic".
    barriers: int  # How many the warp had passed.
    cost: int  # Sectors, or bank conflicts.
    elements: dict[int, str]  # What each active lane touched: `tile[3][0]`.


class Layout(NamedTuple):
    """How an array's elements are named."""

    name: str
    memory: str
    item_bytes: int  # 0 if it is not known.
    inner: tuple[int, ...] | None = ()  # All dimensions but the first; None if it is no array.
    # In Python, in place of those: each axis's length and stride.
    axes: tuple[tuple[int, int], ...] = ()

    def element(self, offset: int, width: int) -> str:
        if self.axes:
            return f"{self.name}[{', '.join(map(str, self._indices(offset)))}]"
        if self.inner is None:
            return self.name
        return element_name(self.name, offset // (self.item_bytes or width), self.inner)

    def _indices(self, offset: int) -> list[int]:
        """`offset` counts from the lowest address, which a reversed axis has at its end."""
        indices = [0] * len(self.axes)
        for axis, (length, stride) in sorted(enumerate(self.axes), key=lambda x: -abs(x[1][1])):
            if stride and length > 1:
                steps, offset = divmod(offset, abs(stride))
                indices[axis] = steps if stride > 0 else length - 1 - steps
        return indices


def element_name(array: str, index: int, inner: Sequence[int]) -> str:
    """`tile[3][0]`, from a flat index and the lengths of all dimensions but the first."""
    indices = ""
    for length in reversed(inner):
        index, last = divmod(index, length)
        indices = f"[{last}]{indices}"
    return f"{array}[{index}]{indices}"


class Site(NamedTuple):
    line: int | None
    kind: str  # One of KINDS, or else "barrier" for all that a trace holds.
    width: int


class Step(NamedTuple):
    """A request or a barrier in a trace."""

    site: Site
    cost: int
    excess: int
    places: list[tuple[int, int, int]]  # Each active lane, with its array and its offset in bytes.


@dataclass(frozen=True)
class Trace:
    """The first requests and barriers of one warp."""

    records: NDArray[Any]  # Of the profiler's Record.
    is_whole: bool

    def steps(self, sites: Sequence[Site]) -> Iterator[Step]:
        for probe, mask, cost, excess, places in self.records.tolist():
            lanes = np.flatnonzero(mask >> np.arange(WARP, dtype=np.int64) & 1)
            arrays, offsets = divmod(places[lanes], 1 << OFFSET_BITS)
            touched = zip(lanes.tolist(), arrays.tolist(), offsets.tolist(), strict=True)
            yield Step(sites[probe], cost, excess, list(touched))


class Choice(NamedTuple):
    """A warp, by the numbers of its block in the grid and of itself in the block."""

    block: int
    warp: int


@dataclass(frozen=True)
class Counted:
    """All that a profiled launch gives."""

    lines: dict[int | None, Counts]
    sites: list[Site]
    layouts: dict[int, Layout]
    traces: dict[Choice, Trace]
    children: int = 0  # The grids that kernels have launched, whose counts are among the lines'.

    def with_child(self, child: Counted) -> Counted:
        lines = {n: self.lines.get(n, Counts()) + counts for n, counts in child.lines.items()}
        return dataclasses.replace(self, lines=self.lines | lines, children=self.children + 1)
