"""The memory that cpu tensors live in."""

import mmap
import os
import random
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.cpu_runtime import segments
from gpu_notebook.cpu_runtime.heap import ALIGNMENT, Heap
from gpu_notebook.support.free_list import FreeList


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
    heap.collect()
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


def test_kernels_reach_memory_that_took_the_place_of_some_that_went_back():
    launch = gn.compile("__global__ void k(char* x) { *x += 7; }", device="cpu")["k"][1, 1]
    for start in range(3):
        tensor = gn.empty(600 << 20, np.int8, device="cpu")
        (array := np.from_dlpack(tensor))[0] = start
        launch(tensor)
        assert array[0] == start + 7
        del tensor, array


def test_large_arrays_give_their_memory_back_though_nothing_more_is_allocated():
    heap = Heap()
    arrays = [heap.allocate(200 << 20) for _ in range(6)]
    arrays.clear()
    deadline = time.monotonic() + 60
    while sum(segment.size for segment in heap.segments) > 512 << 20:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_giving_back_again_after_an_interrupt_frees_nothing_more():
    gaps = FreeList(40)
    assert [gaps.take(10) for _ in range(4)] == [0, 10, 20, 30]
    for start in 10, 10, 20, 20, 0, 0:
        gaps.give_back(start, start + 10)
    assert (gaps.take(30), gaps.take(1)) == (0, None)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_tensors_lie_in_no_folder_even_if_python_lacks_memfd_create(monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    segment = segments.Segment(1 << 20)
    assert Path(f"/proc/self/fd/{segment.descriptor}").readlink().name.startswith("memfd:")
    assert not os.get_inheritable(segment.descriptor)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has named mappings instead")
def test_the_shared_memory_for_macos_can_be_mapped_twice(monkeypatch):
    monkeypatch.setattr(segments, "_memory_file", segments._posix_shared_memory)
    segment = segments.Segment(1 << 16)
    segment.memory[:2] = b"gn"
    assert mmap.mmap(segment.descriptor, segment.size)[:2] == b"gn"
    assert len(f"/{segment.name}") <= 31
