"""Kernels of the kinds that courses teach, one lesson to a file in `kernels/`.

All are free of races and stray accesses, so a checker must find nothing in them. The exception is
`reduce_5_volatile_warp`, which counts on a warp that runs in step.
"""

from pathlib import Path

import numpy as np
import pytest

import gpu_notebook as gn
from tests.conftest import using
from tests.emulator.conftest import verify_each_pass  # noqa: F401

KERNELS = Path(__file__).parent / "kernels"


@pytest.fixture(params=["cpu", "checked", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    with using("cpu" if request.param == "checked" else request.param) as name:
        yield name


@pytest.fixture
def lesson(build, request):
    """The module compiled from `kernels/NAME.cu`."""
    is_checked = request.node.callspec.params["device"] == "checked"

    def compile_lesson(name):
        source = (KERNELS / f"{name}.cu").read_text(encoding="utf-8")
        return gn.compile(source, check=True) if is_checked else build(source)

    return compile_lesson


@pytest.fixture
def rng():
    return np.random.default_rng(0)
