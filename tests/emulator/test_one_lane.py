"""Tuned builds with one lane, and their loops whose checks are hoisted."""

import numpy as np
import pytest

import gpu_notebook as gn
from tests.emulator.strategies import Strategy, forced
from tests.emulator.test_threads import gang_of, kernel_of

pytestmark = pytest.mark.usefixtures("cpu")

ONE_LANE = Strategy(one_lane=True)
SIZE = 100


@pytest.mark.parametrize(
    ("body", "lanes"),
    [
        ("a[7 * i] += a[7 * i + 3]; a[7 * i + 5] = 0;", 1),
        ("for (int k = 0; k < n; k++) a[i * n + k] = b[i * n + k];", 1),
        ("int s = 0; for (int k = 0; k < n; k++) s += b[i * n + k]; a[i] = s;", 16),
        ("for (int k = 0; k < 8; k++) a[8 * i + k] = b[8 * i + k];", 16),
        ("for (int k = 0; k < n; k++) if (b[i * n + k] > 0) a[i * n + k] = 1;", 1),
        ("float s = 0; for (int k = b[i]; k < b[i + 1]; k++) s += a[k] * b[b[k]]; a[i] = s;", 1),
        ("a[i] = b[b[i]];", 16),
        ("a[b[i]] = b[i + n];", 16),
        ("for (int k = i * i; k < n; k += i + 2) a[k] = 1;", 16),
        ("a[7 * i] += a[7 * i + 3]; __syncthreads(); a[7 * i + 5] = 0;", 16),
    ],
)
def test_which_kernels_get_one_lane(body, lanes):
    assert gang_of(kernel_of(body), (64, 1, 1), (64, 1, 1)).lanes == lanes


@pytest.mark.parametrize("counter", ["int", "unsigned", "long long"])
@pytest.mark.parametrize(("factor", "shift"), [(1, 0), (-1, 60), (3, -5)])
def test_a_loop_runs_up_to_its_first_fault(counter, factor, shift):
    body = f"""
        int sum = 0;
        {counter} k = b[0], end = b[1];
        for (; k < end; k++) sum += a[{factor} * int(k) + n] += 2;
        a[0] = sum + k;
    """
    kernel = kernel_of(body)
    for start, end in (2, 35), (2, 36), (5, 5), (9, 2), (1, 61), (3, 62), (0, SIZE), (40, SIZE + 1):
        indices = factor * np.arange(start, end) + shift
        strays = indices[(indices < 0) | (indices >= SIZE)]
        out = np.arange(SIZE, dtype=np.int32)
        arguments = out, np.array([start, end], np.int32), shift
        if strays.size:
            with forced(ONE_LANE), pytest.raises(gn.KernelError, match=rf"a\[{strays[0]}\]"):
                kernel[1, 1](*arguments)
            continue
        expected = out.copy()
        expected[indices] += 2
        expected[0] = expected[indices].sum() + max(start, end)
        with forced(ONE_LANE):
            kernel[1, 1](*arguments)
        np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("blocks", [1, 3])
def test_a_step_that_only_the_launch_knows(blocks):
    kernel = kernel_of("for (int k = x; k < n; k += gridDim.x * blockDim.x) a[k] += k;")
    out = np.ones(SIZE, np.int32)
    with forced(ONE_LANE):
        kernel[blocks, 1](out, out, SIZE)
    np.testing.assert_array_equal(out, np.arange(SIZE) + 1)


def test_an_index_that_wraps_between_two_good_ones():
    """In 32 bits, the last round's index is the first's again."""
    kernel = kernel_of("for (unsigned k = 0; k < n; k++) a[k * (1u << 20)] = 1;")
    out = np.zeros(SIZE, np.int32)
    with forced(ONE_LANE), pytest.raises(gn.KernelError, match=rf"a\[{1 << 20}\]"):
        kernel[1, 1](out, out, (1 << 12) + 1)


def test_arrays_that_overlap_keep_the_order_of_the_rounds():
    kernel = kernel_of("for (int k = 1; k < n; k++) a[k] += b[k - 1];")
    values = gn.tensor(np.ones(SIZE, np.int32))
    with forced(ONE_LANE):
        kernel[1, 1](values, values, SIZE)
    np.testing.assert_array_equal(gn.to_host(values), np.arange(SIZE) + 1)


def test_a_misaligned_loop_is_a_fault():
    kernel = kernel_of("for (int k = 0; k < n; k++) ((long long*)(a + 1))[k] = k;")
    out = np.zeros(SIZE, np.int32)
    with forced(ONE_LANE), pytest.raises(gn.KernelError, match="misaligned"):
        kernel[1, 1](out, out, 40)
