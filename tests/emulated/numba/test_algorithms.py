"""What Numba builds on its own kernels, and its arrays among those of other libraries."""

import itertools
import math
import warnings
from types import SimpleNamespace

import cupy as cp
import numpy as np
import pytest
from numba import cuda, guvectorize, vectorize
from numba.core.errors import NumbaPerformanceWarning
from numba.cuda import random

import gpu_notebook as gn

pytestmark = pytest.mark.filterwarnings("ignore::numba.core.errors.NumbaPerformanceWarning")


@cuda.jit
def double(x):
    i = cuda.grid(1)
    if i < x.size:
        x[i] *= 2


@vectorize(["float64(float64, float64)"], target="cuda")
def length(x, y):
    return math.sqrt(x * x + y * y)


def test_reduce_with_whole_and_partial_blocks():
    total = cuda.reduce(lambda a, b: a + b)
    for size in 1, 31, 33, 128, 10_000:
        values = np.random.default_rng(size).integers(-99, 99, size)
        assert total(cuda.to_device(values), init=5) == values.sum() + 5


def test_vectorize_broadcasts_and_leaves_device_arrays_on_the_device():
    x, y = np.arange(12.0).reshape(3, 4), np.arange(4.0)
    np.testing.assert_allclose(length(x, y[None]), np.hypot(x, y))
    result = length(cp.asarray(y), cuda.to_device(y))
    assert cuda.is_cuda_array(result)
    np.testing.assert_allclose(result.copy_to_host(), y * math.sqrt(2))
    assert length.reduce(np.arange(7.0)) == pytest.approx(np.linalg.norm(np.arange(7.0)))


@pytest.mark.emulation_only
def test_a_ufunc_warns_exactly_when_numba_broadcasts_wrongly():
    shapes = [shape for axes in range(4) for shape in itertools.product((1, 2), repeat=axes)]
    for pair in itertools.product(shapes, shapes[1:]):
        # They start larger arrays, as Numba may read beyond them.
        x, y = (np.arange(1.0, 20)[: math.prod(shape)].reshape(shape) for shape in pair)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", gn.KernelWarning)
            is_right = np.allclose(length(x if x.ndim else float(x), y), np.hypot(x, y))
        assert {each.filename for each in caught} == (set() if is_right else {__file__}), pair


def test_guvectorize():
    @guvectorize(["void(float32[:], float32[:])"], "(n)->(n)", target="cuda")
    def running_max(row, out):
        out[0] = row[0]
        for i in range(1, row.size):
            out[i] = max(out[i - 1], row[i])

    rows = np.random.default_rng(0).random((50, 9), np.float32)
    np.testing.assert_array_equal(running_max(rows), np.maximum.accumulate(rows, axis=1))


@pytest.mark.emulation_only
def test_a_gufuncs_report_has_the_users_names():
    @guvectorize(["void(float32[:], float32[:])"], "(n)->()", target="cuda")
    def add_up(row, total):
        for value in row:
            total[0] += value

    with pytest.warns(gn.KernelWarning, match=r"(?s)memory in add_up, .* read total\[0\], which"):
        assert add_up(np.ones((2, 3), np.float32)).tolist() == [3, 3]


def test_assigning_to_slices_and_transposing():
    host = np.arange(35 * 40, dtype=np.int32).reshape(35, 40)
    array = cuda.to_device(host)
    array[1:30:2, 3:6] = host[1:30:2, 3:6] = np.array([-1, -2, -3], np.int32)
    np.testing.assert_array_equal(array.T.copy_to_host(), host.T)


def test_xoroshiro_draws_the_sequence_of_its_definition():
    @cuda.jit
    def draw(states, out):
        for i in range(out.shape[1]):
            out[cuda.grid(1), i] = random.xoroshiro128p_uniform_float64(states, cuda.grid(1))

    def rotated(x, bits):
        return (x << bits | x >> 64 - bits) % 2**64

    def sequence(a, b):
        for _ in range(4):
            yield ((a + b) % 2**64 >> 11) / 2**53
            b ^= a
            a, b = rotated(a, 55) ^ b ^ (b << 14) % 2**64, rotated(b, 36)

    states, out = random.create_xoroshiro128p_states(40, seed=1), cuda.device_array((40, 4))
    expected = [list(sequence(*state)) for state in states.copy_to_host().tolist()]
    draw[1, 40](states, out)
    assert out.copy_to_host().tolist() == expected


def test_kernels_see_mapped_and_managed_memory():
    managed, host = cuda.managed_array(100), np.ones(100)
    managed[:] = 1
    with cuda.mapped(host) as mapped:
        for array, seen in (managed, managed), (mapped, host):
            double.forall(100)(array)
            cuda.synchronize()
            seen += 1
            double.forall(100)(array)
            cuda.synchronize()
            assert seen.tolist() == [6] * 100


@pytest.mark.emulation_only
def test_counting_on_a_new_arrays_zeros_works_and_is_reported():
    @cuda.jit
    def count(bins):
        cuda.atomic.add(bins, cuda.threadIdx.x % 4, 1)

    filled, new = cuda.device_array(4, np.int32), cuda.device_array(4, np.int32)
    cp.asarray(filled).fill(0)
    count[1, 32](filled)
    with pytest.warns(gn.KernelWarning, match=r"read bins\[0\], which nothing has written"):
        count[2, 32](new)
    assert (filled[3], new[3]) == (8, 16)
    large = cuda.to_device(np.ones(1 << 20))
    del large
    cuda.current_context().memory_manager.deallocations.clear()
    assert not cuda.device_array(1 << 20).copy_to_host().any()


def test_cupy_and_numba_share_arrays_and_streams():
    theirs = cp.arange(10.0)
    double[1, 32](theirs[2:4])
    assert cuda.as_cuda_array(theirs[::3]).copy_to_host().tolist() == [0, 6, 6, 9]
    stream = cuda.stream()
    with cp.cuda.Stream.from_external(SimpleNamespace(__cuda_stream__=lambda: (0, int(stream)))):
        ours = cuda.to_device(np.ones(3), stream)
        cp.asarray(ours)[1:] += 1
        assert ours.copy_to_host().tolist() == [1, 2, 2]
    other = cp.cuda.Stream()
    assert ours.copy_to_host(stream=cuda.external_stream(other.ptr)).sum() == 5


def test_pytorch_and_numba_share_arrays():
    torch = pytest.importorskip("torch")
    theirs = torch.arange(4.0, device="cuda")
    double[1, 32](theirs)
    assert cuda.as_cuda_array(theirs[1::2]).copy_to_host().tolist() == [2, 6]
    ours = cuda.to_device(np.ones(3))
    torch.as_tensor(ours, device="cuda").add_(1)
    assert ours.copy_to_host().tolist() == [2, 2, 2]
    assert not cuda.is_cuda_array(theirs.cpu())


def test_numbas_own_warnings_of_a_small_grid_and_of_copies():
    with pytest.warns(NumbaPerformanceWarning) as caught:
        double[3, 7](np.ones(3))
    assert ["Grid size 3" in str(each.message) for each in caught] == [True, False]
    assert "Host array used in CUDA kernel" in str(caught[1].message)
