"""How tuned builds put threads in lanes: tiles, renamed axes, several vectors, and phases."""

import itertools
import math
import re

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.backends.interface import LaunchShape
from tests.emulator.strategies import Strategy, forced

pytestmark = pytest.mark.usefixtures("cpu")

PLACE = """
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    int i = (z * gridDim.y * blockDim.y + y) * gridDim.x * blockDim.x + x;
"""
STRATEGIES = [
    Strategy(),
    Strategy(1, (32, 8, 2), 4),
    Strategy(2, (64, 1, 8), 3),
    Strategy(one_lane=True),
]


def kernel_of(body, start=PLACE):
    source = f"__global__ void k(int* a, const int* b, int n) {{{start}\n{body}\n}}"
    return gn.compile(source, check=False)["k"]


def gang_of(kernel, grid, block):
    return kernel._function.builds.tuned(LaunchShape(grid, block, 0)).compiled.gang


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("block", [(1, 1, 1), (5, 3, 2)])
def test_each_thread_of_a_tile_runs_once(strategy, block):
    kernel = kernel_of("a[i] += 1 + x + 1000 * y + 1000000 * z;")
    for grid in (37, 19, 17), (16, 33, 21):
        z, y, x = np.indices(np.multiply(grid, block)[::-1], np.int32)
        out = np.zeros_like(x)
        with forced(strategy):
            kernel[grid, block](out, out, 0)
            assert math.prod(gang_of(kernel, grid, block).tile) > 1
        np.testing.assert_array_equal(out, 1 + x + 1000 * y + 1000000 * z)


@pytest.mark.parametrize(
    "value",
    [
        "threadIdx.x",
        "blockIdx.x",
        "blockIdx.x * 16 + threadIdx.x",
        "(blockIdx.x * 8 + threadIdx.x) * 2 - threadIdx.x",
        "blockIdx.x * 8 + (threadIdx.x ^ 1)",
    ],
)
def test_a_kernel_that_can_tell_blocks_apart_has_no_tiles(value):
    out, kernel = np.zeros(800, np.int32), kernel_of(f"a[x] = {value};")
    with forced(Strategy()):
        kernel[100, 8](out, out, 0)
    blocks, threads = divmod(np.arange(800), 8)
    expected = eval(
        value.replace("blockIdx.x", "b").replace("threadIdx.x", "t"), {"b": blocks, "t": threads}
    )
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize(
    "body",
    [
        "if (i == n) a[-1] = 0;",
        "a[i] = b[i == n ? -1 : i];",
        "if (i == n) a[i] = b[x - 1000];",  # The rows of a gang share this load.
        "if (i == n) a[i] = b[-n];",
        "a[i] = 7 / (i - n);",
    ],
)
def test_a_fault_names_its_thread(strategy, body):
    grid, block, kernel = (11, 7, 9), (4, 3, 2), kernel_of(body)
    sizes = np.multiply(grid, block)[::-1]
    out = np.zeros(sizes, np.int32)
    for place in (0, 1, 1), (13, 19, 43), (6, 6, 17):
        blocks, threads = (tuple(each.tolist()) for each in divmod(np.array(place[::-1]), block))
        with forced(strategy), pytest.raises(gn.KernelError) as caught:
            kernel[grid, block](out, out, int(np.ravel_multi_index(place, sizes)))
        assert f"thread {threads} of block {blocks}" in str(caught.value)


@pytest.mark.parametrize(
    ("body", "axis"),
    [
        ("a[y * n + x] = b[y * n + x];", 0),
        ("a[x * n + y] = b[x * n + y];", 1),
        ("for (int k = 0; k < n; k++) a[x * n + y] += b[x * n + k] * b[k * n + y];", 1),
        ("a[x * n + y] = __shfl_xor_sync(~0u, b[x * n + y], 1);", 0),
        ('a[x * n + y] = b[x * n + y]; printf("%d", x);', 0),
    ],
)
def test_the_axis_in_the_lanes(body, axis):
    assert gang_of(kernel_of(body), (8, 8, 1), (16, 16, 1)).axes[0] == axis


def test_rows_share_a_matmuls_loads():
    body = "int s = 0; for (int k = 0; k < n; k++) s += b[y * n + k] * b[k * n + x]; a[i] = s;"
    assert gang_of(kernel_of(body), (8, 8, 1), (16, 16, 1)).down > 1


# Each is the same in C++ and in NumPy, and n is any int. Some rise with t, and some fall or wrap.
TESTS = (
    "t < n",
    "t <= n",
    "n > t + 3",
    "t == n",
    "t * n < 90",
    "t * n + 7 < 90",
    "200 - t < n",
    "t > n",
)


@pytest.mark.parametrize("strategy", [Strategy(), Strategy(vectors=2)])
@pytest.mark.parametrize("block", [(256, 1, 1), (50, 3, 1)])
def test_only_idle_gangs_are_skipped(strategy, block):
    steps = "".join(
        f"if ({test}) a[t] += {1 << bit}; __syncthreads();" for bit, test in enumerate(TESTS)
    )
    start = "int t = threadIdx.y * blockDim.x + threadIdx.x; __syncthreads();"
    kernel = kernel_of(steps.replace("t * n", "int(t * unsigned(n))"), start)
    t = np.arange(math.prod(block), dtype=np.int32)
    for n in (
        -5,
        -1,
        0,
        1,
        15,
        16,
        17,
        64,
        149,
        1000,
        1 << 19,
        1 << 24,
        1 << 26,
        2**31 - 1,
        -(2**31),
    ):
        out = np.zeros_like(t)
        with forced(strategy):
            kernel[1, block](out, out, n)
        expected = sum(
            eval(test, {"t": t, "n": np.int32(n)}) << bit for bit, test in enumerate(TESTS)
        )
        np.testing.assert_array_equal(out, expected, err_msg=f"n = {n}")


@pytest.mark.parametrize(
    "work",
    [
        "if (n) { if (x & 1) a[x] = 1; else a[x]++; }",
        "if (n) for (int k = x; k < 256 * n; k += 256) a[k]++;",
        "for (int k = 0; k < n; k++) if (x >= k) a[x]++;",
    ],
)
def test_gangs_with_earlier_work_are_not_skipped(work):
    out, kernel = np.zeros(256, np.int32), kernel_of(f"__syncthreads(); {work} if (x < 8) a[x]++;")
    with forced(Strategy()):
        kernel[1, 256](out, out, 1)
    np.testing.assert_array_equal(out, 1 + (np.arange(256) < 8))


@pytest.mark.parametrize("flag", ["int* flag = a + 256;", "__shared__ int flag[1];"])
def test_threads_that_see_a_flag_and_return_stay_away(flag):
    body = """
        *flag = 0;
        __syncthreads();
        if (*flag) return;
        a[x] = 1;
        if (x == 3) *flag = 1;
        __syncthreads();
        a[x] += 2;
    """
    out = np.zeros(257, np.int32)
    with forced(Strategy()):
        kernel_of(flag + body)[1, 256](out, out, 0)
    assert out[3] == 3
    assert set(out[:256]) <= {0, 3}


@pytest.mark.parametrize("strategy", [Strategy(), Strategy(vectors=3)])
def test_threads_that_return_between_barriers(strategy):
    body = """
        for (int round = 0; round < b[blockIdx.x]; round++) {
            if (t >= n - 20 * round || t % 7 == round) return;
            a[x] += __syncthreads_count(t % 2);
        }
    """
    kernel, rounds = kernel_of(body, PLACE + "int t = threadIdx.x;"), np.arange(6, dtype=np.int32)
    out, expected = np.zeros((2, 6, 100), np.int32)
    with forced(strategy):
        kernel[6, 100](out, rounds, 90)
    t = np.arange(100)
    for block, round in itertools.product(range(6), repeat=2):
        stays = (t < 90 - 20 * round) & (t % 7 > round) & (round < block)
        expected[block] += stays * np.sum(stays & (t % 2 == 1))
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("vectors", [1, 4])
@pytest.mark.parametrize("type", ["int", "unsigned", "long long"])
def test_lanes_that_wrap_do_not_seem_to_agree(vectors, type):
    body = f"""
        int rounds = 0;
        {type} k = int(x + unsigned(n)), end = b[0];
        for (; k < end && rounds < 5; k += 3u) rounds++;
        a[x] = rounds;
    """
    kernel, dtype = kernel_of(body), {"int": np.int32, "unsigned": np.uint32}.get(type, np.int64)
    edges = -(2**31), -70, -9, 0, 40, 2**31 - 70, 2**31 - 9, 2**31 - 1
    for n, limit in itertools.product(edges, edges):
        out, limits = np.zeros(128, np.int32), np.array([limit], np.int32)
        with forced(Strategy(vectors=vectors)):
            kernel[2, 64](out, limits, n)
        starts = (np.arange(128, dtype=np.int32) + np.int32(n)).astype(dtype)
        holds = starts + 3 * np.arange(5, dtype=dtype)[:, None] < limits.astype(dtype)
        np.testing.assert_array_equal(out, holds.cumprod(0).sum(0), err_msg=f"{n}, {limit}")


def test_a_mask_outlasts_a_rare_path(machine):
    """The last gang's store to `s` is ragged, and on AVX2 its mask stays in a register."""
    source = """
    __global__ void k(int* a, float* sums, const float4* values) {
        int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
        int i = (blockIdx.z * gridDim.x * blockDim.x + x) * gridDim.y * blockDim.y + y;
        int t = threadIdx.y * blockDim.x + threadIdx.x, own[4] = {1, 2, 3, 4};
        __shared__ int s[140];
        s[t] = t;
        float value = values[min(max(t * 3 + t * 16 + (int)blockIdx.x * 2, 0), 4095)].y;
        __syncthreads();
        for (int h = 16; h > 0; h >>= 1) {
            if (t < h && t + h < 140) s[t] += s[t + h];
            __syncthreads();
        }
        int sum = s[0];
        __syncthreads();
        a[i] += sum + own[1];
        sums[i] += value + 1;
    }
    """
    (x, y), values = np.indices((20, 7)), np.arange(1 << 14, dtype=np.float32)
    out, sums = np.zeros_like(x, np.int32), np.zeros_like(x, np.float32)
    with forced(Strategy(vectors=2)):
        gn.compile(source, check=False)["k"][1, (20, 7)](out, sums, values)
    np.testing.assert_array_equal(out, 2 + sum(range(32)))
    np.testing.assert_array_equal(sums, 4 * 19 * (20 * y + x) + 2)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("grid", [(37, 1, 1), (50, 3, 2)])
def test_blocks_as_an_axis_of_their_own(strategy, grid):
    body = """
        int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
        int i = threadIdx.x * gridDim.x * gridDim.y * gridDim.z + block;
        a[i] += 1 + 1000 * block + threadIdx.x + b[i == n ? -1 : 0];
    """
    kernel, zero = kernel_of(body, ""), np.zeros(1, np.int32)
    threads, blocks = np.indices((20, math.prod(grid)), np.int32)
    out = np.zeros_like(blocks)
    with forced(strategy):
        kernel[grid, 20](out, zero, -1)
        assert gang_of(kernel, grid, (20, 1, 1)).is_turned
        last = tuple(size - 1 for size in grid)
        with pytest.raises(gn.KernelError, match=re.escape(f"(18, 0, 0) of block {last}")):
            kernel[grid, 20](out, zero, 19 * math.prod(grid) - 1)
    np.testing.assert_array_equal(out, 1 + 1000 * blocks + threads)


def test_an_index_from_a_recursive_call():
    source = """
    __device__ int depth(int v) { return v < 2 ? 0 : 1 + depth(v / 2) + (depth(v / 4) < 0); }
    __global__ void k(int* out, const int* x) {
        out[threadIdx.x] = x[depth(threadIdx.x)];
    }
    """
    x, out = np.arange(9, dtype=np.int32), np.zeros(64, np.int32)
    with forced(Strategy()):
        gn.compile(source, check=False)["k"][1, 64](out, x)
    assert out.tolist() == [max(t, 1).bit_length() - 1 for t in range(64)]
