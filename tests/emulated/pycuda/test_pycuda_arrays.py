"""`gpuarray` and the kernels that PyCUDA writes, against NumPy."""

import operator
import pickle

import numpy as np
import pycuda.autoinit  # noqa: F401
import pytest
from pycuda import cumath, curandom, gpuarray
from pycuda.elementwise import ElementwiseKernel
from pycuda.gpuarray import to_gpu
from pycuda.reduction import ReductionKernel
from pycuda.scan import ExclusiveScanKernel, InclusiveScanKernel

import gpu_notebook as gn

emulation_only = pytest.mark.emulation_only
A = np.random.default_rng(0).uniform(1, 2, (3, 4)).astype(np.float32)
OPERATORS = [operator.add, operator.sub, operator.mul, operator.truediv, operator.pow]


@pytest.mark.parametrize("operation", OPERATORS)
@pytest.mark.parametrize("order", "CF")
def test_arithmetic(operation, order):
    a = A.copy(order)
    for x, y in (a, a + 1), (a, 3), (2.5, a), (a, a.astype(float)):
        found = operation(*(to_gpu(v) if np.ndim(v) else v for v in (x, y))).get()
        np.testing.assert_allclose(found, operation(x, y), rtol=1e-5, strict=True)


def test_where_pycuda_differs_from_numpy():
    assert (to_gpu(np.int32([7, -7])) / to_gpu(np.int32([2, 2]))).get().tolist() == [3, -3]
    assert (to_gpu(A) > 1.5).dtype == np.float32
    assert gpuarray.sum(to_gpu(np.int8([100, 100]))).get() == -56
    np.testing.assert_allclose(gpuarray.dot(to_gpu(A), to_gpu(A)).get(), (A * A).sum(), rtol=1e-6)
    with pytest.raises(NotImplementedError, match="Broadcasting"):
        to_gpu(A) + to_gpu(A[0])
    with pytest.raises(RuntimeError, match="only contiguous"):
        to_gpu(A)[:, 1] * 2
    with pytest.raises(IndexError):
        to_gpu(A)[[0, 1]]


def test_views_and_copies():
    a, expected = to_gpu(A), A.copy()
    for target, row in (a, to_gpu(A[0, :2])), (expected, A[0, :2]):
        target[1] = 5
        target[2, 1:3] = row
    assert np.array_equal(pickle.loads(pickle.dumps(a))[1:, ::2].get(), expected[1:, ::2])
    assert np.array_equal(a.T.get(), expected.T)
    assert np.array_equal(gpuarray.concatenate([a, a]).get(), np.vstack([expected, expected]))
    np.testing.assert_allclose(cumath.acos(a - 1).get()[0], np.arccos(A[0] - 1), rtol=1e-5)


@emulation_only
def test_garbage_is_named():
    square = to_gpu(A[:, :3].copy())
    with pytest.raises(ValueError, match="C order"):
        square + square.T
    with pytest.raises(TypeError, match="float64"):
        cumath.fmod(*[to_gpu(np.ones(2))] * 2)


@pytest.fixture(scope="module")
def scale():
    return ElementwiseKernel(
        "float a, const pycuda::complex<float> *z, float *y", "y[i] = a * abs(z[i])", "scale"
    )


def test_elementwise(scale):
    z, y = to_gpu(np.complex64([3 + 4j] * 5)), gpuarray.zeros(5, np.float32)
    scale(1, z, y)
    scale(2.0, z, y, slice=slice(1, None, 2))
    assert y.get().tolist() == [5, 10, 5, 10, 5]


@emulation_only
def test_faults_in_elementwise(scale):
    z = to_gpu(np.complex64([1, 2, 3]))
    with pytest.raises(TypeError, match=r"`y` .* float64"):
        scale(1, z, gpuarray.zeros(3, float))
    with pytest.raises(gn.KernelError, match=r"(?s)line 1 of operation.*y has 2 elements"):
        scale(1, z, gpuarray.zeros(2, np.float32))


def test_reduction_and_scans():
    dot = ReductionKernel(np.int64, "0", "a + b", "a[i] * b[i]", "int *a, int *b")
    inclusive = InclusiveScanKernel(np.int32, "b ? b : a")  # Its order matters.
    exclusive = ExclusiveScanKernel(np.int32, "a + b", "0")
    for size in 1, 64, 65, 4097, 70_001:
        x = np.random.default_rng(size).integers(0, 3, size, dtype=np.int32)
        assert dot(to_gpu(x), to_gpu(x)).get() == x @ x
        last_set = np.maximum.accumulate(np.where(x, np.arange(size), 0))
        assert np.array_equal(inclusive(to_gpu(x)).get(), x[last_set])
        assert np.array_equal(exclusive(to_gpu(x)).get(), x.cumsum() - x)


def test_random_numbers():
    def seeded():
        return curandom.XORWOWRandomNumberGenerator(lambda n: gpuarray.ones(n, np.int32))

    normal = seeded().gen_normal(10_000, np.float32).get()
    assert np.array_equal(normal, seeded().gen_normal(10_000, np.float32).get())
    assert abs(normal.mean()) < 0.05
    assert abs(normal.std() - 1) < 0.05
    for uniform in curandom.rand(10_000).get(), seeded().gen_uniform(10_000, np.float64).get():
        assert 0 <= uniform.min() < 0.01
        assert 0.99 < uniform.max() <= 1
