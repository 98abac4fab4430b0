"""Tuned builds whose choices are forced, so that each is tried on any kernel that allows it."""

import math
from contextlib import contextmanager
from random import Random
from typing import NamedTuple

import pytest

from gpu_notebook.backends.cpu import tiling, tuning
from gpu_notebook.emulator.threads import arranging, scalar, vectors


class Strategy(NamedTuple):
    axis: int = 0
    tile: tuple[int, int, int] = (1024, 16, 4)
    vectors: int = 1
    one_lane: bool = False


def drawn(seed):
    random = Random(seed)
    tile = tuple(random.choice((1, 8, 32, 1024)) for _ in range(3))
    return Strategy(random.randrange(3), tile, random.randint(1, 4), random.random() < 0.25)


@contextmanager
def forced(strategy):
    def lane_axis(costs):
        return strategy.axis if math.isfinite(costs[strategy.axis]) else 0

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tuning, "SECONDS", 0)
        patch.setattr(tiling, "TILES_PER_CORE", 0)
        patch.setattr(arranging, "lane_axis", lane_axis)
        patch.setattr(arranging, "tile_threads", lambda *_: strategy.tile)
        patch.setattr(vectors, "wanted", lambda *_: strategy.vectors)
        patch.setattr(scalar, "suits_one_lane", lambda *_: strategy.one_lane)
        yield
