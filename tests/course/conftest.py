"""Kernels of the kinds that courses teach, one lesson to a file in `kernels/`.

All are free of races and stray accesses (`reduce_5_volatile_warp` given a warp that runs in step),
so a checker must find nothing in them.
"""

from pathlib import Path

import numpy as np
import pytest

import gpu_notebook as gn
from tests.conftest import using

KERNELS = Path(__file__).parent / "kernels"


@pytest.fixture(params=["cpu", "checked", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    with using("cpu" if request.param == "checked" else request.param) as name:
        yield name


@pytest.fixture
def lesson(build, request):
    """The module compiled from `kernels/NAME.cu`, after any change that `mutants.py` asks for."""

    def compile_lesson(name):
        source = (KERNELS / f"{name}.cu").read_text(encoding="utf-8")
        if request.node.callspec.params["device"] != "checked":
            return build(source)
        if mutation := request.config.pluginmanager.get_plugin("mutation"):
            source = mutation.applied(name, source)
        return gn.compile(source, check=True)

    return compile_lesson


@pytest.fixture
def rng():
    return np.random.default_rng(0)
