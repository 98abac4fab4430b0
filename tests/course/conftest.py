"""Kernels of the kinds that courses teach, one lesson to a file in `kernels/`.

All are free of races and stray accesses (`reduce_5_volatile_warp` given a warp that runs in step),
so a checker must find nothing in them.
"""

from pathlib import Path

import numpy as np
import pytest

KERNELS = Path(__file__).parent / "kernels"


@pytest.fixture
def lesson(build):
    """The module compiled from `kernels/NAME.cu`."""

    def compile_lesson(name):
        return build((KERNELS / f"{name}.cu").read_text(encoding="utf-8"))

    return compile_lesson


@pytest.fixture
def rng():
    return np.random.default_rng(0)
