"""Counting transfers, here and in the workers of a cluster."""

from __future__ import annotations

import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from gpu_notebook.backends import transfers

Totals = dict[tuple[str, int], dict[str, int]]  # By computer and process.


@dataclass
class Transfers:
    """How many arrays or chunks went each way, and their bytes."""

    to_device: int = 0
    to_host: int = 0
    bytes_to_device: int = 0
    bytes_to_host: int = 0


@contextmanager
def count_transfers() -> Iterator[Transfers]:
    """Count this package's transfers during a `with` block. The counts are set at its end.

    They cover all threads, and the workers of Dask's current client. `to_device` and `to_host`
    count on `cpu` too.
    """
    counts, before = Transfers(), _everywhere()
    yield counts
    for process, totals in _everywhere().items():
        for name, total in totals.items():
            vars(counts)[name] += total - before.get(process, {}).get(name, 0)


def _everywhere() -> Totals:
    found: Totals = {}
    if distributed := sys.modules.get("distributed"):
        try:
            client = distributed.default_client()
        except ValueError:  # There is none.
            pass
        else:
            for totals in client.run(_here).values():
                found |= totals
    return found | _here()


def _here() -> Totals:
    return {(platform.node(), os.getpid()): transfers.totals()}
