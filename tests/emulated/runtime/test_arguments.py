"""Other libraries' arrays as the arguments of our own kernels."""

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.standins.runtime import memory

pytestmark = pytest.mark.emulation_only

SOURCE = """
__global__ void add_until(float* x, int n) {
  for (int i = 0; i < n; i++) x[i] += 1;
}"""


class Foreign:
    def __init__(self, view):
        self.view, self.__cuda_array_interface__ = view, view.__array_interface__


@pytest.fixture(scope="module")
def add_until():
    return gn.compile(SOURCE, device="cpu", check=False)["add_until"][1, 1]


def test_device_memory_is_used_in_place(add_until):
    values = memory.empty((8,), np.float32)
    values[:] = 0
    for _ in range(2):
        add_until(Foreign(values[2:6]), 3)
    add_until(Foreign(values[::2]), 4)
    assert values.tolist() == [1, 0, 3, 2, 3, 0, 1, 0]
    with pytest.raises(gn.KernelError, match="x has 4 elements"):
        add_until(Foreign(values[:4]), 5)
    assert values.tolist() == [2, 1, 4, 3, 3, 0, 1, 0]  # A copy would have been dropped.


def test_a_failed_launch_leaves_numpys_view_of_a_tensor_unchanged(add_until):
    view = np.from_dlpack(gn.zeros(4, device="cpu"))
    add_until(view, 1)  # So that the next may take the fast path.
    with pytest.raises(gn.KernelError):
        add_until(view, 5)
    assert view.tolist() == [1, 0, 0, 0]


def test_memory_elsewhere_is_not_read(add_until):
    with pytest.raises(TypeError, match="Foreign"):
        add_until(Foreign(np.zeros(4, np.float32)), 4)
