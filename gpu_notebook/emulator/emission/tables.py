"""What generated code refers to by number, and Python must know to launch it and explain faults."""

from __future__ import annotations

import collections
import functools
from dataclasses import dataclass, field
from typing import NamedTuple

from gpu_notebook.cpu_runtime.abi import Service
from gpu_notebook.emulator.analysis.deferral import Log
from gpu_notebook.emulator.checker.flow import Flow
from gpu_notebook.emulator.ir.nodes import Failure, Function, Region
from gpu_notebook.emulator.ir.ops import Access, Probe

# It marks the site of each `grid.sync()`.
MISSED_GRID_SYNC = Failure("deadlock", "grid sync that not all threads reach", "")


@dataclass(frozen=True)
class Site:
    """A place that can fault: an access (`op` is load, store, atomic or print) or a `failure`."""

    line: int | None
    op: str = ""
    bytes: int = 0
    region: Region | None = None
    failure: Failure | None = None
    access: Access | None = None  # In a checked kernel.
    service: Service | None = None
    call: str = ""  # Of a service that allocates or frees.

    @property
    def may_touch_any_region(self) -> bool:
        """As a pointer of unknown origin may, or the string of a `%s`."""
        return bool(self.op) and self.region is None


class Use(NamedTuple):
    """How a kernel may touch a region."""

    width: int = 8  # In bytes, of the narrowest access.
    writes: bool = False


@dataclass
class Tables:
    # In the order of the launch's table. None is all of a core's local memory.
    regions: list[Region | None]
    sites: list[Site] = field(default_factory=list)
    # For a site, which of the gang's vectors has it, unless they all share it.
    vectors: dict[int, int] = field(default_factory=dict)
    libm: dict[str, int] = field(default_factory=dict)  # Functions, with their numbers.
    cache_count: int = 0
    logs: list[Log] = field(default_factory=list)  # Of deferred atomics.
    has_global_atomics: bool = False  # Others than those, in line.
    frame_bytes: int = 0  # For each gang.
    local_bytes: int = 0
    keeps_gangs: bool = False  # Whether all of a block's gangs are under way at once.
    splits_gangs: bool = False  # Whether they run in parts. See `parts.py`.
    has_meetings: bool = False  # Whether it has a barrier or a warp operation.
    wants_cooperation: bool = False  # Whether it synchronises the grid, or asks if it may.
    is_tuned: bool = False  # Whether faster code is worth a longer build.
    is_screened: bool = False
    depends_on_order: bool = False  # If it is screened: whether the order of blocks may show.
    is_checked: bool = False
    has_fences: bool = False  # If it is checked or screened.
    functions: list[Function] = field(default_factory=list)  # If checked. The kernel comes first.
    probes: dict[Probe, int] = field(default_factory=dict)  # With their numbers.

    @functools.cached_property
    def uses(self) -> list[Use]:
        """For each region, and last for any array that a struct points to. It needs all sites."""
        found: dict[Region | None, Use] = collections.defaultdict(Use)
        for site in self.sites:
            if site.op in ("load", "store", "atomic"):
                width, writes = found[site.region]
                found[site.region] = Use(min(width, site.bytes), writes or site.op != "load")
        anywhere = found[None]
        own = [found[region] for region in [*self.regions, None]]
        return [Use(min(x.width, anywhere.width), x.writes or anywhere.writes) for x in own]

    @functools.cached_property
    def services(self) -> set[Service]:
        return {site.service for site in self.sites if site.service}

    @property
    def prints(self) -> bool:
        return any(site.op == "print" for site in self.sites)

    @functools.cached_property
    def follows_pointers(self) -> bool:
        """Whether it may touch, free or pass on memory that no parameter or variable stands for."""
        return bool(self.services) or any(site.may_touch_any_region for site in self.sites)

    @property
    def syncs_grid(self) -> bool:
        return any(site.failure == MISSED_GRID_SYNC for site in self.sites)

    @functools.cached_property
    def flows(self) -> list[Flow]:
        return list(map(Flow, self.functions))

    def flow_of(self, access: Access) -> Flow:
        return next(flow for flow in self.flows if access in flow.homes)

    def add_site(self, site: Site) -> int:
        self.sites.append(site)
        return len(self.sites) - 1
