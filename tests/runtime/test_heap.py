"""The memory that cpu tensors live in."""

import random

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.runtime.heap import ALIGNMENT, Heap


def test_arrays_never_overlap_and_all_memory_comes_back():
    heap, choices, live = Heap(), random.Random(0), {}
    for _ in range(2000):
        mark = choices.randrange(50)
        assert mark not in live or (live.pop(mark) == mark).all()
        live[mark] = heap.allocate(choices.randrange(1 << choices.randrange(22)))
        live[mark][:] = mark
        assert live[mark].ctypes.data % ALIGNMENT == 0
    assert len(heap.segments) <= 2
    live.clear()
    assert all(segment.is_empty for segment in heap.segments)


def test_memory_is_reused_once_its_last_view_goes():
    heap = Heap()
    view = heap.allocate(1000)[10:]
    address = view.ctypes.data - 10
    assert heap.allocate(1000).ctypes.data != address
    del view
    assert heap.allocate(1000).ctypes.data == address


def test_reused_memory_is_cleared_for_zeros():
    gn.tensor(np.ones(1000, np.float32), device="cpu")
    assert not gn.zeros(1000, device="cpu").numpy().any()


def test_running_out_of_memory_harms_no_tensor():
    kept = gn.tensor([1.0, 2.0], device="cpu")
    with pytest.raises(MemoryError, match="cannot allocate"):
        gn.empty(1 << 45, device="cpu")
    double = gn.compile("__global__ void k(float* x) { x[threadIdx.x] *= 2; }", device="cpu")["k"]
    double[1, 2](kept)
    assert kept.numpy().tolist() == [2, 4]


def test_kernels_reach_memory_that_was_mapped_after_the_worker_started():
    source = "__global__ void k(char* x, size_t at) { x[at] = 7; }"
    launch = gn.compile(source, device="cpu")["k"][1, 1]
    for size in 1, 20 << 20, 50 << 20:
        tensor = gn.zeros(size, np.int8, device="cpu")
        launch(tensor, size - 1)
        assert tensor.numpy()[-1] == 7
