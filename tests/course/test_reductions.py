import contextlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpu_notebook as gn
from tests.course.arrays import assert_close, blocks, floats, integers, sections, unwritten

N = 5003
block_sizes = pytest.mark.parametrize("threads", [64, 1024])


def check_block_sums(kernel, x, threads, per_thread, shared_bytes):
    expected = [part.sum() for part in sections(x, threads * per_thread)]
    sums = unwritten(len(expected), np.int32)
    kernel[len(sums), threads, shared_bytes](x, sums, len(x))
    assert_array_equal(sums, expected)


@block_sizes
@pytest.mark.parametrize(
    ("name", "per_thread"),
    [
        ("1_divergent", 1),
        ("2_strided", 1),
        ("3_sequential", 1),
        ("4_add_on_load", 2),
        ("5_last_warp", 2),
    ],
)
def test_tree(lesson, rng, name, per_thread, threads):
    kernel = lesson(f"reduce_{name}")["reduce"]
    check_block_sums(kernel, integers(rng, N), threads, per_thread, 4 * threads)


def test_a_warp_that_counts_on_volatile_adds_up_but_is_warned_of(lesson, rng, device):
    kernel = lesson("reduce_5_volatile_warp")["reduce"]
    warns = pytest.warns(gn.KernelWarning, match="unsynchronised warp")
    with warns if device == "cpu" else contextlib.nullcontext():
        check_block_sums(kernel, integers(rng, N), 64, 2, 256)


@block_sizes
def test_unrolled_tree(lesson, rng, threads):
    template = lesson("reduce_6_unrolled")["reduce"]
    check_block_sums(template.specialize(threads), integers(rng, N), threads, 2, 0)


@pytest.mark.parametrize(
    ("name", "dtype", "threads"), [("int", np.int32, 256), ("double", np.float64, 32)]
)
def test_many_elements_for_each_thread(lesson, rng, name, dtype, threads):
    template = lesson("reduce_7_cascading")["reduce"]
    x, sums = integers(rng, N).astype(dtype), unwritten(3, dtype)
    template.specialize(name, threads)[3, threads, threads * x.itemsize](x, sums, N)
    assert_array_equal(sums, np.bincount(np.arange(N) // (2 * threads) % 3, x))


@pytest.mark.parametrize(
    ("name", "grid", "threads"), [("shuffle", 4, 160), ("groups", blocks(N, 96), 96)]
)
def test_total_by_shuffles(lesson, rng, name, grid, threads):
    x, out = integers(rng, N), np.zeros(1, np.int32)
    lesson(f"reduce_{name}")["total"][grid, threads](x, out, N)
    assert out[0] == x.sum()


def test_last_block_finishes_the_sum(lesson, rng):
    total = lesson("reduce_threadfence")["total"]
    for n in 40_001, 77, N:  # Each launch leaves the counter ready for the next.
        x, sums = integers(rng, n), unwritten(blocks(n, 128), np.int32)
        out = unwritten(1, np.int32)
        total[len(sums), 128](x, sums, out, n)
        assert out[0] == x.sum()


def test_dot_product(lesson, rng):
    a, b, result = floats(rng, N), floats(rng, N), np.zeros(1, np.float32)
    lesson("dot_product")["dot"][7, 96](a, b, result, N)
    assert_close(result[0], a.astype(float) @ b, 1e-4)


@pytest.mark.parametrize("cols", [5, 301])
def test_argmax_takes_the_first_of_equals(lesson, rng, cols):
    x, where = floats(rng, 19, cols).round(), unwritten(19, np.int64)
    lesson("argmax_rows")["argmax"][5, (32, 4)](x, where, 19, cols)
    assert_array_equal(where, x.argmax(1))


def test_maximum_by_compare_and_swap(lesson, rng):
    x, result = floats(rng, N) - 10, np.full(1, -np.inf, np.float32)
    lesson("maximum_cas")["maximum"][blocks(N, 128), 128](x, result, N)
    assert result[0] == x.max()
