"""Atomics in line and in logs: each way must give what some order of the threads would."""

import collections

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpu_notebook as gn
from tests.emulator.library.expressions import C_TYPES

pytestmark = pytest.mark.usefixtures("cpu", "tuned")

PLACES = 7
CASES = """Add-i4 Add-u8 Add-f4 Add-f8 Sub-u4 Min-i4 Max-i8 Min-u8 Max-u4 And-u4 Or-u8 Xor-i4
    Exch-u8 Inc-u4 Dec-u4 CAS-u2 CAS-u8"""
STEPS = {
    "Add": np.add,
    "Sub": np.subtract,
    "Min": np.minimum,
    "Max": np.maximum,
    "And": np.bitwise_and,
    "Or": np.bitwise_or,
    "Xor": np.bitwise_xor,
    "Exch": lambda old, value: value,
    "Inc": lambda old, value: np.where(old >= value, 0, old + 1),
    "Dec": lambda old, value: np.where((old == 0) | (old > value), value, old - 1),
    "CAS": lambda old, value: np.where(old == value % 4, value // 4, old),
}
# A thread whose key is negative takes no part. The last place is the one that all lanes name.
EVERY_WAY = """
#define UPDATE(p) CALL
__global__ void k(const int* keys, const T* values, T* used, T* unused, T* shared, T* old) {
  __shared__ T own[8];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t, n = gridDim.x * blockDim.x, key = keys[i];
  if (t < 8) own[t] = shared[8 * blockIdx.x + t];
  __syncthreads();
  T v = values[i];
  if (key >= 0) {
    old[i] = UPDATE(used + key), old[n + i] = UPDATE(used + 7);
    old[2 * n + i] = UPDATE(own + key), old[3 * n + i] = UPDATE(own + 7);
    UPDATE(unused + key), UPDATE(unused + 7);
  }
  __syncthreads();
  if (t < 8) shared[8 * blockIdx.x + t] = own[t];
}"""


def compiled(source):
    return gn.compile(source, check=False)


def assert_one_history(step, first, last, places, values, olds):
    """Each value that a place has held was made once, and then seen once or left."""
    everywhere = np.arange(len(first))

    def counted(where, *columns):
        return collections.Counter(
            zip(where.tolist(), np.concatenate(columns).tolist(), strict=True)
        )

    where = np.concatenate([places, everywhere])
    assert counted(where, step(olds, values).astype(olds.dtype), first) == counted(
        where, olds, last
    )


def check_every_way(name, dtype):
    call = "atomicCAS(p, T(v % 4), T(v / 4))" if name == "CAS" else f"atomic{name}(p, v)"
    source = f"typedef {C_TYPES[np.dtype(dtype)]} T;" + EVERY_WAY.replace("CALL", call)
    kernel, step, random = compiled(source)["k"], STEPS[name], np.random.default_rng(0)
    for blocks in (1, 600):  # One core has the first to itself.
        count = blocks * 50
        keys = random.integers(0, PLACES, count, np.int32)
        keys[random.random(count) < np.repeat(random.choice([0, 0, 0.5, 0.97], blocks), 50)] = -1
        values = random.integers(0 if name in ("Inc", "Dec", "CAS") else -9, 16, count).astype(
            dtype
        )
        start = (np.arange(8) % 4).astype(dtype)
        used, unused, shared = start.copy(), start.copy(), np.tile(start, blocks)
        old = np.zeros((4, count), dtype)
        kernel[blocks, 50](keys, values, used, unused, shared, old)
        who = np.flatnonzero(keys >= 0)
        places, operands = np.append(keys[who], np.full(len(who), PLACES)), np.tile(values[who], 2)
        assert_one_history(step, start, used, places, operands, old[:2, who].ravel())
        in_blocks, starts = places + np.tile(who // 50 * 8, 2), np.tile(start, blocks)
        assert_one_history(step, starts, shared, in_blocks, operands, old[2:, who].ravel())
        if isinstance(step, np.ufunc):
            step.at(start, places, operands)
            assert_array_equal(unused, start)


@pytest.mark.parametrize("case", CASES.split())
def test_every_way_gives_one_history(case):
    check_every_way(*case.split("-"))


@pytest.mark.parametrize("machine", ["older"], indirect=True)
@pytest.mark.parametrize("case", ["Add-f4", "Min-i8"])
def test_without_avx512(machine, case):
    check_every_way(*case.split("-"))


@pytest.fixture(scope="module")
def module():
    return gn.compile(
        """#define EACH int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n)
        __global__ void count(int n, const int* keys, int* bins) {
          EACH atomicAdd(bins + keys[i], 1);
        }
        __global__ void scatter(int n, const int* keys, const float* x, float* sums) {
          EACH atomicAdd(sums + keys[i], x[i]);
        }
        __global__ void columns(int n, int width, const float* x, float* sums, double* wide) {
          EACH atomicAdd(sums + 1 + i % width, x[i]), atomicAdd(wide + 1 + i % width, x[i]);
        }
        __global__ void total(int n, float x, float* sum) { EACH atomicAdd(sum, x); }
        __global__ void in_order(int n, const float* x, float* sums) {
          for (int j = 0; j < n; j++) atomicAdd(sums + threadIdx.x, x[j]);
        }
        __global__ void looks(int n, int* bins, const int* same, int* seen) {
          EACH atomicAdd(bins + i, 1), seen[i] = same[i];
        }
        __global__ void through(int n, int* bins, int* seen) {
          int* volatile same = bins;
          EACH atomicAdd(bins + i, 1), seen[i] = atomicAdd(same + i, 1);
        }
        __global__ void mixed(int n, int* a) { EACH atomicAdd(a + i, 5), atomicMin(a + i, 3); }
        __global__ void pairs(int n, int* a) {
          EACH atomicAdd((unsigned long long*)(a + 1) + i % 100, 0xffffffff);
        }
        __global__ void stray(int n, int way, int by, int* a, int* b, int* out) {
          __shared__ int own[64];
          int i = threadIdx.x + (threadIdx.x == n ? by : 0);
          if (way == 0) atomicAdd(a + i, 1);
          if (way == 1) atomicAdd(a + n + by, 1);
          if (way == 2) *out = atomicMax(b + i, 1);
          if (way == 3) atomicAdd(own + i, 1);
          if (way == 4) atomicAdd((int*)((char*)(b + i) + (i == n)), 1);
        }""",
        device="cpu",
        check=False,
    )


@pytest.mark.parametrize("bins", [1, 300, 100_000, 600_000])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_scatters_that_fill_their_logs_many_times(module, bins, is_sorted):
    random, n = np.random.default_rng(bins), 500_001
    keys, x = random.integers(0, bins, n, np.int32), random.integers(-8, 8, n).astype(np.float32)
    keys = np.sort(keys) if is_sorted else keys
    counts, sums = np.ones(bins, np.int32), np.ones(bins, np.float32)
    module["count"][n // 128 + 1, 128](n, keys, counts)
    module["scatter"][n // 128 + 1, 128](n, keys, x, sums)
    assert_array_equal(counts, 1 + np.bincount(keys, minlength=bins))
    assert_array_equal(sums, 1 + np.bincount(keys, x, bins))


@pytest.mark.parametrize("width", [15, 101])
def test_adjacent_places(module, width):
    n = 999 * width
    x = np.random.default_rng(0).integers(-8, 8, n).astype(np.float32)
    sums, wide = np.zeros(width + 2, np.float32), np.zeros(width + 2)
    module["columns"][n // 128 + 1, 128](n, width, x, sums, wide)
    assert_array_equal([sums, wide], [np.pad(x.reshape(-1, width).sum(0), 1)] * 2)


def test_float_sums_round_as_serial_ones_do(module):
    n, total = 1_000_000, np.array([2**24 - 1000], np.float32)
    module["total"][n // 128 + 1, 128](n, 1.0, total)
    assert total == 2**24
    total[0] = 0
    module["total"][n // 128 + 1, 128](n, 0.1, total)
    assert total == np.full(n, 0.1, np.float32).cumsum()[-1]
    x, sums = (
        np.random.default_rng(0).normal(size=9000).astype(np.float32),
        np.zeros(20, np.float32),
    )
    module["in_order"][1, 20](len(x), x, sums)
    assert_array_equal(sums, x.cumsum()[-1])


def test_a_thread_sees_its_own_atomics(module):
    n = 5000
    bins, seen = gn.zeros(n, dtype=np.int32), np.zeros(n, np.int32)
    module["looks"][40, 128](n, bins, bins, seen)
    assert_array_equal(seen, 1)
    module["through"][40, 128](n, bins, seen)
    assert_array_equal([seen, bins.numpy()], [[2] * n, [3] * n])
    module["mixed"][40, 128](n, seen)
    assert_array_equal(seen, 3)


def test_wide_atomics_in_an_array_that_starts_between_them(module):
    n, whole = 3_000_000, gn.tensor(np.full(202, -7, np.int32))
    module["pairs"][n // 128 + 1, 128](n, whole[1:])
    expected = np.full(202, -7, np.int32).view(np.int64)
    expected[1:] += n // 100 * 0xFFFFFFFF
    assert_array_equal(whole.numpy().view(np.int64), expected)


def test_a_fault_leaves_the_atomics_of_earlier_blocks(module):
    n = 100_000
    keys, bins = np.arange(n, dtype=np.int32) % 50, gn.zeros(50, dtype=np.int32)
    keys[-1] = 50
    with pytest.raises(gn.KernelError, match=r"thread \(31, 0, 0\) of block \(781, 0, 0\)"):
        module["count"][782, 128](n, keys, bins)
    assert 781 * 128 <= bins.numpy().sum() < n


@pytest.mark.parametrize(
    ("way", "by", "message"),
    [
        (0, 27, r"thread \(37, 0, 0\).* a\[64\]"),
        (0, -38, r"thread \(37, 0, 0\).* a\[-1\]"),
        (1, 27, r"thread \(0, 0, 0\).* a\[64\]"),
        (2, 1 << 30, rf"thread \(37, 0, 0\).* b\[{(1 << 30) + 37}\]"),
        (3, 27, r"thread \(37, 0, 0\).* own\[64\]"),
        (4, 0, r"(?s)misaligned.*thread \(37, 0, 0\)"),
    ],
)
def test_faults_name_their_thread_and_index(module, way, by, message):
    arrays = [np.zeros(64, np.int32) for _ in range(3)]
    with pytest.raises(gn.KernelError, match=message):
        module["stray"][1, 50](37, way, by, *arrays)
