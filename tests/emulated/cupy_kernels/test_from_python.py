"""`fuse`, `vectorize` and `cupyx.jit`."""

import copy
import warnings

import cupy as cp
import numpy as np
import pytest
from cupyx import jit

import gpu_notebook as gn

with warnings.catch_warnings(action="ignore", category=FutureWarning):
    kernel, device_function = jit.rawkernel(), jit.rawkernel(device=True)


def mixed(x, y, scale):
    xp = cp.get_array_module(x)
    y += xp.where(x > 1, xp.sqrt(x), -x) * scale
    return (y[::-1] / xp.float32(2)).sum(axis=0), xp.clip(x, 0, 2).astype("i")


def test_a_fused_function_gives_numpys_results_each_time():
    fused = cp.fuse(mixed)
    for rows, scale in (2, 0.5), (3, 4.0):
        x, y = np.arange(4, dtype="f"), np.ones((rows, 4), "f")
        on_y = cp.asarray(y)
        results = fused(cp.asarray(x), on_y, scale)
        for found, expected in zip((*results, on_y), (*fused(x, y, scale), y), strict=True):
            np.testing.assert_allclose(found.get(), expected, 1e-6, strict=True)


def test_a_fused_function_keeps_the_globals_of_its_first_call():
    step = [1]
    fused = cp.fuse(kernel_name="add")(lambda x: x + step[0])
    assert fused(cp.zeros(1)).item() == 1
    step[0] = 2
    assert (fused(cp.zeros(1)).item(), fused(cp.zeros(1, "f")).item()) == (1, 2)


@pytest.mark.parametrize(
    ("function", "kind"),
    [
        (lambda x, outer: x if x.sum() > 0 else -x, TypeError),
        (lambda x, outer: x + outer, TypeError),
        (lambda x, outer: x[1:], NotImplementedError),
        (lambda x, outer: x * x.shape[0], NotImplementedError),
        (lambda x, outer: x.sum(keepdims=True), NotImplementedError),
        (lambda x, outer: [x], ValueError),
        (lambda x, outer: cp.cumsum(x), (TypeError, AttributeError)),
    ],
)
def test_what_cannot_be_fused(function, kind):
    outer, given = cp.ones(3), cp.ones(3)
    with pytest.raises(kind):
        cp.fuse(lambda x: function(cp.add(x, 1, x), outer))(given)
    assert given.tolist() == [1, 1, 1]


def arithmetic(x, y):
    return x // y, x % y, x / y, x ** cp.absolute(y), cp.fmod(x, y), cp.sign(x), max(x, y, 1)


@pytest.mark.parametrize("dtype", ["int32", pytest.param("float32", marks=pytest.mark.slow)])
def test_vectorized_arithmetic_is_numpys(dtype):
    x, y = np.arange(-7, 8, dtype=dtype)[:, None], np.array([-3, -1, 2, 5], dtype)
    expected = x // y, x % y, x / y, x ** abs(y), np.fmod(x, y), np.sign(x) + 0 * y
    expected += (np.maximum(np.maximum(x, y), np.int64(1)),)
    results = cp.vectorize(arithmetic)(cp.asarray(x), cp.asarray(y))
    for found, wanted in zip(results, expected, strict=True):
        np.testing.assert_allclose(found.get(), wanted, 1e-6, strict=True)


def test_a_vectorized_function_has_loops_and_branches():
    def steps(n):
        count = 0
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            count += 1
        return count

    assert cp.vectorize(steps)(cp.arange(1, 30)).tolist() == list(map(steps, range(1, 30)))


@device_function
def row_sum(row):
    total = cp.float32(0)
    for at in range(len(row)):
        total += row[at]
    return total


@kernel
def add_rows(x, out, waits):
    sums = jit.shared_memory(cp.float32, 32)
    sums[jit.threadIdx.x] = row_sum(x[jit.grid(1)])
    if waits:
        jit.syncthreads()
    jit.atomic_add(out, (0, jit.blockIdx.x), sums[31 - jit.threadIdx.x])


@pytest.mark.emulation_only
def test_it_is_pickled_without_its_compiled_code_and_has_a_limit_on_shared_memory():
    x, out = cp.ones((3, 32), "f").T, cp.zeros((1, 1), "f")
    add_rows[1, 32](x, out, True)
    copy.deepcopy(add_rows)[1, 32](x, out, True)
    assert out.item() == 2 * 96
    with pytest.raises(cp.cuda.driver.CUDADriverError, match="dynamic shared memory"):
        add_rows[1, 32](x, out, True, shared_mem=50_000)


def test_a_kernel_in_python():
    x, out = cp.arange(64 * 3, dtype="f").reshape(3, 64).T, cp.zeros((1, 2), "f")
    add_rows[2, 32](x, out, True)
    assert out.tolist() == [[x[:32].sum().item(), x[32:].sum().item()]]


@pytest.mark.emulation_only
def test_its_reports_quote_the_python():
    x, out = cp.ones((3, 64), "f").T, cp.zeros((1, 2), "f")
    with pytest.warns(gn.KernelWarning, match=r"race in add_rows(.*\n)+.* = row_sum\(x\["):
        add_rows[1, 31](x, out, False)
    line = add_rows.__wrapped__.__code__.co_firstlineno + 3
    words = rf"add_rows, line {line}\n.*\n.* wrote sums\[32\], but sums has 32 elements"
    with pytest.raises(gn.KernelError, match=words) as caught:
        add_rows[1, 33](x, out, True)
    assert len(caught.traceback) == 1
    with pytest.raises(gn.KernelError, match="index 1 on axis 1 of out, which has length 1"):
        add_rows[2, 32](x, cp.zeros((2, 1), "f"), True)


@pytest.mark.emulation_only
def test_a_mistake_in_it_has_its_line():
    @kernel
    def mistaken(x):
        x[0] = x[1] / 2

    with pytest.raises(TypeError, match=r"Cannot cast(.*\n)+.*x\[0\] = x\[1\] / 2") as caught:
        mistaken[1, 1](cp.ones(2, "i"))
    assert len(caught.traceback) == 1
