"""Grids, blocks and warps, and how their threads wait for one another."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal


@pytest.fixture
def run(build):
    """Launch `k(int* out)` on `size` zeros, and return them."""

    def launch(source, shape, size):
        out = np.zeros(size, np.int32)
        build(source)["k"][shape](out)
        return out

    return launch


@pytest.mark.parametrize(
    ("grid", "block"),
    [
        ((2, 3, 4), (5, 3, 2)),
        ((1, 1, 3), (1, 1, 64)),
        ((3, 1, 2), (32, 8, 4)),
        ((1, 70, 1), (1,) * 3),
    ],
)
def test_every_thread_knows_where_it_is(run, grid, block):
    source = """
        __global__ void k(int* out) {
          int b = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
          int t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
          int* mine = out + 7 * (b * blockDim.x * blockDim.y * blockDim.z + t);
          mine[0] = blockIdx.z;  mine[1] = blockIdx.y;  mine[2] = blockIdx.x;
          mine[3] = threadIdx.z; mine[4] = threadIdx.y; mine[5] = threadIdx.x;
          mine[6] += gridDim.z;
        }"""
    shape = (*grid[::-1], *block[::-1])
    out = run(source, (grid, block), (*shape, 7))
    assert_array_equal(out[..., :6], np.moveaxis(np.indices(shape), 0, -1))
    assert_array_equal(out[..., 6], grid[2])


@pytest.mark.parametrize("block", [(1, 1, 1), (45, 1, 1), (7, 5, 2), (16, 3, 1)])
def test_warps_are_runs_of_32_threads_and_the_last_may_be_partial(run, block):
    source = """
        __global__ void k(int* out) {
          int t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
          out[2 * t] = __popc(__ballot_sync(0xffffffff, 1));
          out[2 * t + 1] = __shfl_sync(0xffffffff, t, 0);
        }"""
    threads = math.prod(block)
    first = np.arange(threads) // 32 * 32
    out = run(source, (1, block), (threads, 2))
    assert_array_equal(out.T, [np.minimum(threads - first, 32), first])


@pytest.mark.parametrize("leaves", ["t >= 50", "t < 40", "t % 3 == 0", "t != 77"])
def test_barriers_wait_only_for_threads_that_have_not_returned(run, leaves):
    source = f"""
        __global__ void k(int* out) {{
          __shared__ int s[100];
          int t = threadIdx.x;
          s[t] = 0;
          __syncthreads();
          if ({leaves}) return;
          s[t] = t;
          int present = __syncthreads_count(1), sum = 0;
          for (int other = 0; other < 100; other++) sum += s[other];
          out[t] = 1000 * sum + present;
        }}"""
    t = np.arange(100)
    stays = ~eval(leaves, {"t": t})
    assert_array_equal(run(source, (1, 100), 100), stays * (1000 * t[stays].sum() + stays.sum()))


def test_threads_return_between_the_rounds_of_a_loop(run):
    source = """
        __global__ void k(int* out) {
          __shared__ int s[128];
          int t = threadIdx.x;
          s[t] = t;
          for (int half = 64; half > 0; half /= 2) {
            __syncthreads();
            if (t >= half) return;
            s[t] += s[t + half];
            out[t]++;
          }
          out[128] = s[0];
        }"""
    rounds = sum(np.arange(128) < 1 << bit for bit in range(7))
    assert_array_equal(run(source, (1, 128), 129), [*rounds, sum(range(128))])


def test_barriers_that_count_and_vote(run):
    source = """
        __global__ void k(int* out) {
          int t = threadIdx.x, limit = 35 * blockIdx.x;
          int* mine = out + 3 * (blockIdx.x * 70 + t);
          mine[0] = __syncthreads_count(t < limit ? -t - 1 : 0);
          mine[1] = __syncthreads_and(t < limit ? 2 : 0) != 0;
          mine[2] = __syncthreads_or(t < limit ? 256 : 0) != 0;
        }"""
    expected = np.array([[0, 0, 0], [35, 0, 1], [70, 1, 1]])
    assert_array_equal(run(source, (3, 70), (3, 70, 3)), expected[:, None].repeat(70, 1))


def test_barriers_in_nested_functions_and_loops(run):
    source = """
        __device__ __noinline__ int from_next(int v) {
          __shared__ int s[50];
          __syncthreads();
          s[threadIdx.x] = v;
          __syncthreads();
          return s[(threadIdx.x + 1) % 50];
        }
        __device__ int rotate(int v, int by) { while (by--) v = from_next(v); return v; }
        __global__ void k(int* out) {
          int v = threadIdx.x;
          for (int round = 0; round <= blockIdx.x; round++)
            v = round % 2 ? rotate(v, round) : from_next(v) + 100;
          out[blockIdx.x * 50 + threadIdx.x] = v;
        }"""
    expected = [np.roll(np.arange(50), -by) + 100 * n for by, n in [(1, 1), (2, 1), (3, 2), (6, 2)]]
    assert_array_equal(run(source, (4, 50), (4, 50)), expected)


def test_a_loop_of_barriers_that_ends_on_a_shared_value(run):
    source = """
        __global__ void k(int* out) {
          __shared__ int n;
          if (threadIdx.x == 33) n = 6 + blockIdx.x;
          int steps = 0;
          while (true) {
            __syncthreads();
            int seen = n;
            if (seen == 1) break;
            __syncthreads();
            if (threadIdx.x == steps++) n = seen % 2 ? 3 * seen + 1 : seen / 2;
          }
          out[blockIdx.x * 40 + threadIdx.x] = steps;
        }"""
    assert_array_equal(run(source, (4, 40), 160), np.repeat([8, 16, 3, 19], 40))


def test_local_arrays_live_across_barriers(run):
    source = """
        __global__ void k(int* out) {
          __shared__ int s[1000];
          int t = threadIdx.x, mine[7];
          int* cursor = mine + t % 7;
          for (int round = 0; round < 7; round++) {
            s[t] = 10 * t + round;
            __syncthreads();
            *cursor = s[999 - t];
            if (++cursor == mine + 7) cursor = mine;
            __syncthreads();
          }
          for (int j = 0; j < 7; j++) out[7 * t + j] = mine[j];
        }"""
    t, j = np.indices((1000, 7))
    assert_array_equal(run(source, (1, 1000), (1000, 7)), 10 * (999 - t) + (j - t) % 7)


def test_global_writes_are_seen_after_a_barrier(run):
    source = """
        __global__ void k(int* out) {
          out[threadIdx.x] = threadIdx.x;
          __syncthreads();
          out[90 + threadIdx.x] = out[89 - threadIdx.x];
        }"""
    assert_array_equal(run(source, (1, 90), 180), [*range(90), *reversed(range(90))])


def test_each_block_has_its_own_static_and_dynamic_shared_memory(run):
    source = """
        extern __shared__ int words[];
        __device__ double* doubles() { extern __shared__ double wide[]; return wide; }
        __global__ void k(int* out) {
          __shared__ char odd[33];
          int t = threadIdx.x, b = blockIdx.x;
          odd[t] = t;
          doubles()[t] = 100.0 * b;
          words[66 + t] = 100000 * t;
          __syncthreads();
          bool same_start = (void*)words == (void*)doubles();
          out[33 * b + t] = same_start * (odd[32 - t] + (int)doubles()[32 - t] + words[98 - t]);
        }"""
    b, t = np.indices((500, 33))
    assert_array_equal(run(source, (500, 33, 33 * 12), b.shape), 100001 * (32 - t) + 100 * b)


def test_dynamic_shared_memory_beyond_48_kilobytes(run):
    source = """
        __global__ void k(int* out) {
          extern __shared__ int s[];
          for (int i = threadIdx.x; i < 16000; i += 64) s[i] = i;
          __syncthreads();
          out[threadIdx.x] = s[15999 - threadIdx.x];
        }"""
    assert_array_equal(run(source, (1, 64, 64000), 64), 15999 - np.arange(64))


def test_values_leave_a_divergent_loop_as_each_thread_last_saw_them(run):
    source = """
        __global__ void k(int* out) {
          int step = 0, square = -1;
          for (; step < 20; step++) {
            square = step * step;
            if (square > 5 * (int)threadIdx.x) break;
          }
          out[threadIdx.x] = 1000 * step + square;
        }"""
    step = np.array([min(math.isqrt(5 * t) + 1, 20) for t in range(80)])
    assert_array_equal(run(source, (1, 80), 80), 1000 * step + np.minimum(step, 19) ** 2)


def test_shuffles_in_both_arms_of_a_branch(run):
    source = """
        __global__ void k(int* out) {
          int t = threadIdx.x;
          if (t % 2) out[t] = __shfl_xor_sync(0xaaaaaaaa, t, 2);
          else out[t] = -__shfl_sync(0x55555555, t, 30);
        }"""
    t = np.arange(64)
    assert_array_equal(run(source, (1, 64), 64), np.where(t % 2, t ^ 2, -(t // 32 * 32 + 30)))


def test_shuffles_in_two_arms_exchange_with_each_other(run):
    source = """
        __global__ void k(int* out) {
          int t = threadIdx.x;
          if (t % 32 < 16) out[t] = 1 + __shfl_xor_sync(0xffffffff, 10 * t, 16);
          else out[t] = -__shfl_xor_sync(0xffffffff, 1000 * t, 16);
        }"""
    t = np.arange(64)
    expected = np.where(t % 32 < 16, 1 + 1000 * (t ^ 16), -10 * (t ^ 16))
    assert_array_equal(run(source, (1, 64), 64), expected)


def test_warps_shuffle_different_numbers_of_times_before_a_barrier(run):
    source = """
        __global__ void k(int* out) {
          __shared__ int s[128];
          int t = threadIdx.x, v = t;
          for (int j = 0; j < t / 32; j++) v = __shfl_sync(0xffffffff, v, (t + 1) % 32);
          s[t] = v;
          __syncthreads();
          out[t] = s[127 - t];
        }"""
    t = np.arange(128)
    assert_array_equal(run(source, (1, 128), 128)[::-1], t // 32 * 32 + (t + t // 32) % 32)


def test_syncwarp_orders_shared_memory_within_a_warp(run):
    source = """
        __global__ void k(int* out) {
          __shared__ int s[64];
          int t = threadIdx.x, v = t;
          for (int bit = 1; bit < 32; bit *= 2) {
            s[t] = v;
            __syncwarp();
            v += s[t ^ bit];
            __syncwarp();
          }
          out[t] = v;
        }"""
    assert_array_equal(
        run(source, (1, 64), 64), np.repeat([sum(range(32)), sum(range(32, 64))], 32)
    )


@pytest.mark.filterwarnings("ignore:unsynchronised warp")  # It is so on purpose.
def test_volatile_scan_within_a_warp(run):
    source = """
        __global__ void k(int* out) {
          __shared__ volatile int s[2][48];
          int lane = threadIdx.x % 32;
          volatile int* mine = &s[threadIdx.x / 32][16 + lane];
          mine[-16] = 0;
          *mine = threadIdx.x;
          for (int reach = 1; reach < 32; reach *= 2) *mine += mine[-reach];
          out[threadIdx.x] = *mine;
        }"""
    assert_array_equal(run(source, (1, 64), (2, 32)), np.arange(64).reshape(2, 32).cumsum(1))


@pytest.mark.parametrize("takes_part", ["true", "threadIdx.x % 32 == 0", "threadIdx.x == 0"])
def test_spin_lock(run, takes_part):
    """Contended within a warp, between warps, and between blocks."""
    source = f"""
        __global__ void k(int* out) {{
          if (!({takes_part})) return;
          while (atomicCAS(&out[0], 0, 1) != 0) {{}}
          __threadfence();
          *(volatile int*)&out[1] += 1;
          __threadfence();
          atomicExch(&out[0], 0);
          atomicAdd(&out[2], 1);
        }}"""
    lock, guarded, counted = run(source, (6, 70), 3)
    assert lock == 0
    assert guarded == counted >= 6


def test_lock_in_shared_memory_taken_inside_the_loop(run):
    source = """
        __global__ void k(int* out) {
          __shared__ int lock;
          __shared__ volatile int sum;
          if (threadIdx.x == 0) lock = sum = 0;
          __syncthreads();
          for (bool done = false; !done;)
            if (atomicExch(&lock, 1) == 0) {
              __threadfence_block();
              sum += threadIdx.x;
              __threadfence_block();
              atomicExch(&lock, 0);
              done = true;
            }
          __syncthreads();
          out[threadIdx.x] = sum;
        }"""
    assert_array_equal(run(source, (1, 80), 80), sum(range(80)))


@pytest.mark.parametrize("read", ["atomicAdd(&turn, 0)", "*(volatile int*)&turn"])
@pytest.mark.parametrize("space", ["__shared__", "__device__"])
def test_threads_wait_for_later_threads(run, read, space):
    """The last thread goes first, so each spins until one that comes after it has run."""
    source = f"""
        {space} int turn;
        __global__ void k(int* out) {{
          if (threadIdx.x == 0) turn = blockDim.x - 1;
          __syncthreads();
          while ({read} != threadIdx.x) {{}}
          out[threadIdx.x] = atomicAdd(&out[blockDim.x], 1);
          __threadfence();
          atomicSub(&turn, 1);
        }}"""
    assert_array_equal(run(source, (1, 70), 71), [*reversed(range(70)), 70])


def test_a_warp_waits_for_a_later_warp(run):
    source = """
        __global__ void k(int* out) {
          __shared__ volatile int ready, message[32];
          int t = threadIdx.x;
          if (t == 0) ready = 0;
          __syncthreads();
          if (t < 32) {
            while (!ready) {}
            __threadfence_block();
            out[t] = message[t];
          } else if (t >= 64) {
            message[t - 64] = t;
            __threadfence_block();
            __syncwarp();
            if (t == 95) ready = 1;
          }
        }"""
    assert_array_equal(run(source, (1, 96), 32), np.arange(64, 96))
