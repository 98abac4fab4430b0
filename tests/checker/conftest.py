import numpy as np
import pytest

import gpu_notebook as gn
from tests.emulator.conftest import verify_each_pass  # noqa: F401


@pytest.fixture
def launch():
    """Runs a body under the checker, with `a` and `b` as 256 ints and `t` and `i` as usual."""

    def run(body, grid=1, block=64, before=""):
        source = f"{before} __global__ void k(int* a, int* b) {{ __shared__ int s[64];"
        source += f" int t = threadIdx.x, i = blockIdx.x * blockDim.x + t; {body} }}"
        a, b = np.arange(256, dtype=np.int32), np.zeros(256, np.int32)
        gn.compile(source, check=True, options=["-w"])["k"][grid, block](a, b)
        return b

    return run
