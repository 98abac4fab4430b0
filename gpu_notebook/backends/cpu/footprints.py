"""The bytes of global memory that a launch reads and writes, as a trial of it has seen them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.cpu_runtime import abi
from gpu_notebook.emulator.emission.tables import Tables

# As `checker/footprint.h` leaves them in the mailbox's output. A key holds the site, the region,
# whether the access is volatile, and the place in the region.
_NODE = np.dtype([("next", "<u8"), ("key", "<u8"), ("flags", "u1", abi.TOUCH_BYTES // 8)])


class Touch(NamedTuple):
    """What one access in the source did to one array."""

    op: str  # load, store or atomic
    is_volatile: bool
    line: int | None
    base: int  # The array's address in the worker.
    ranges: NDArray[np.int64]  # A row for each run of bytes, in order: its start and end address.


class Footprint(NamedTuple):
    touches: list[Touch]
    is_complete: bool  # Whether every thread of the launch ran to its end.


def take(mailbox: abi.Mailbox, tables: Tables) -> Footprint:
    """After a trial that was asked for one."""
    trial = mailbox.trial
    nodes = np.frombuffer(mailbox.output, _NODE, trial.touch_bytes // _NODE.itemsize)
    nodes = nodes[np.argsort(nodes["key"])]
    owners, firsts = np.unique(nodes["key"] >> abi.TOUCH_BITS, return_index=True)
    touches = []
    for owner, own in zip(owners.tolist(), np.split(nodes, firsts[1:]), strict=False):
        number, region = divmod(owner // 2, abi.MAX_REGIONS)
        site, base = tables.sites[number], mailbox.regions[region].base
        touches.append(Touch(site.op, bool(owner % 2), site.line, base, base + _ranges(own)))
    return Footprint(touches, bool(trial.is_complete))


def _ranges(nodes: NDArray[np.void]) -> NDArray[np.int64]:
    """Of offsets."""
    flags = np.unpackbits(nodes["flags"], axis=1, bitorder="little").view(np.bool_)
    rows, columns = np.nonzero(np.diff(flags, axis=1, prepend=False, append=False))
    starts = (nodes["key"] % (1 << abi.TOUCH_BITS)).astype(np.int64) * abi.TOUCH_BYTES
    # Where one node's run ends and the next one's starts, the edge is there twice.
    edges, counts = np.unique(starts[rows] + columns, return_counts=True)
    return np.asarray(edges[counts == 1], np.int64).reshape(-1, 2)
