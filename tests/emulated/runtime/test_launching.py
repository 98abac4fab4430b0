"""The driver's way of launching, and the options that reach every library's launches."""

import warnings

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.standins.runtime import memory
from gpu_notebook.standins.runtime.errors import CudaError
from gpu_notebook.standins.runtime.launching import launch

pytestmark = pytest.mark.emulation_only

SOURCE = """
struct Row { int n; float* data; };
struct Node { float value; Node* next; };
__global__ void scale(float a, float* x, int n) {
  if (threadIdx.x < n) x[threadIdx.x] *= a;
}
__global__ void gather(Row row, const Row* rows, float** more, size_t out, Node* list) {
  float total = row.data[row.n - 1] + rows[1].data[rows[1].n - 1] + more[0][0];
  for (Node* at = list; at; at = at->next) total += at->value;
  *(float*)out = total;
  more[1] = row.data;
}
__global__ void race(float* x) { x[0] = threadIdx.x; }
"""
ROW = np.dtype([("n", np.int32), ("data", np.uint64)], align=True)
NODE = np.dtype([("value", np.float32), ("next", np.uint64)], align=True)


class OnDevice:
    def __init__(self, view):
        self._memory_view, self.address = view, memory.address_of(view)


def on_device(values, dtype=np.float32):
    return OnDevice(memory.run(np.array, values, dtype))


@pytest.fixture(scope="module")
def module():
    return gn.compile(SOURCE, device="cpu")


def test_bytes_that_mean_the_same_are_taken(module):
    x = on_device([1, 2, 3])
    for pointer, n in (x, 3), (x, np.uint32(3)), (x.address + 4, np.int64(2)):
        launch(module["scale"], (1,), (4,), (np.float32(2), pointer, n))
    assert x._memory_view.tolist() == [4, 16, 24]


@pytest.mark.parametrize(
    ("position", "value", "words"),
    [
        (0, 2.0, "`a` is `float`.*garbage.*np.float32"),
        (0, np.int32(2), "`a` is `float`"),
        (1, np.ones(3, np.float32), "on the host"),
        (1, 12345678, "not an address"),
        (2, np.int16(3), "np.int32"),
        (2, 2**40, "only a part"),
    ],
)
def test_garbage_is_named(module, position, value, words):
    args = [np.float32(2), on_device([1, 2, 3]), 3]
    args[position] = value
    with pytest.raises((TypeError, OverflowError), match=words):
        launch(module["scale"], (1,), (4,), args)


def test_elements_and_strides(module):
    with pytest.raises(TypeError, match="an array of float64"):
        launch(module["scale"], 1, 4, (np.float32(2), on_device([1, 2], float), 2))
    whole = on_device([1, 2, 3, 4, 5, 6, 7])._memory_view
    with pytest.warns(gn.KernelWarning, match="not C-contiguous"):
        launch(module["scale"], 1, 4, (np.float32(2), OnDevice(whole[::2]), 4))
    assert whole.tolist() == [2, 4, 6, 8, 5, 6, 7]  # As on a GPU.


@pytest.mark.parametrize("shape", [(0, 4, 0), (1, 2048, 0), (1, 4, 49153)])
def test_shapes_that_the_driver_refuses(module, shape):
    with pytest.raises(CudaError, match="cudaErrorInvalidValue"):
        launch(module["scale"], *shape[:2], (np.float32(2), None, 0), shape[2])


def test_stored_addresses_are_followed(module):
    a, b, c, out = on_device([0, 1]), on_device([0, 0, 20]), on_device([300]), on_device([0])
    last = on_device([(4000, 0)], NODE)
    first = on_device([(50000, last.address)], NODE)
    rows, more = on_device([(0, 0), (3, b.address)], ROW), on_device([c.address, 0], np.uint64)
    args = [np.array((2, a.address), ROW)[()], rows, more, out.address, first]
    launch(module["gather"], 1, 1, args)
    assert out._memory_view[0] == 54321
    assert more._memory_view.tolist() == [c.address, a.address]
    rows._memory_view["n"] = 4
    with pytest.raises(gn.KernelError, match=r"rows\[1\].* has 3 elements"):
        launch(module["gather"], 1, 1, args)
    assert rows._memory_view["data"].tolist() == [0, b.address]


def test_the_check_can_be_changed_after_compiling(module):
    args = [on_device([0])]
    try:
        gn.emulate(check=False)
        with warnings.catch_warnings(action="error"):
            launch(module["race"], 1, 64, args)
        gn.emulate(check=True)
        with pytest.raises(gn.KernelError, match="race"):
            launch(module["race"], 1, 64, args)
    finally:
        gn.emulate(check="sample")
    with pytest.warns(gn.KernelWarning, match="race"):
        launch(module["race"], 1, 64, args)


def test_profile_counts_launches_that_still_do_their_work(module, capsys):
    x = on_device(np.ones(32))
    with gn.profile() as profiles:
        for _ in range(3):
            launch(module["scale"], 1, 32, (np.float32(2), x, 32))
    assert x._memory_view.tolist() == [8] * 32
    assert [(each.kernel, each.flops, each.bytes) for each in profiles] == [("scale", 32, 256)]
    assert "x[threadIdx.x] *= a" in capsys.readouterr().out
