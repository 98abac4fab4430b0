"""Gangs whose lanes wait apart, or make calls in turn, keep lockstep and give a GPU's results."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpu_notebook as gn

SOURCE = """
__global__ void two_barriers(int* out) {
  __shared__ int s[70];
  int t = threadIdx.y * blockDim.x + threadIdx.x, own[3] = {t, t, t};
  if (t % 3) { s[t] = t; __syncthreads(); own[t % 3] = s[69 - t]; }
  else { s[t] = -t; __syncthreads(); own[0] = 1000 + s[69 - t]; }
  out[70 * blockIdx.x + t] = own[t % 3] + 10000 * __syncthreads_count(t < 9);
}
// Threads come to the one barrier in different rounds, and leave at different times.
__global__ void uneven_rounds(int* out) {
  int t = threadIdx.y * blockDim.x + threadIdx.x, sum = 0;
  for (int round = 1; round <= t % 7 + 2; round++)
    if ((t + round) % 3) sum += round * __syncthreads_count(1);
  out[70 * blockIdx.x + t] = sum;
}
__global__ void lock(int* out) {
  int t = threadIdx.y * blockDim.x + threadIdx.x;
  while (atomicCAS(out, 0, 1)) {}
  __threadfence();
  out[1] += t;
  __threadfence();
  atomicExch(out, 0);
  out[2 + 70 * blockIdx.x + t] = __syncthreads_count(1);
}
// There are far fewer slots than threads.
__global__ void pool(int* out) {
  int slot = threadIdx.x % 3;
  while (atomicCAS(out + slot, 0, 1)) slot = (slot + 1) % 3;
  __threadfence();
  out[3 + slot]++;
  __threadfence();
  atomicExch(out + slot, 0);
}
// Each thread waits for the next one, and the last of a block for the next block.
__global__ void chain(int* out) {
  int i = 70 * blockIdx.x + threadIdx.y * blockDim.x + threadIdx.x, seen = 0;
  if (i + 1 < 70 * gridDim.x) while (!(seen = atomicOr(out + i + 1, 0))) {}
  atomicExch(out + i, seen + 1);
}
struct Pair { bool is_odd; float half; };
__device__ Pair descend(int n, bool flip, const int* table) {
  if (n == 0) return {flip, float(table[threadIdx.x + 100 * threadIdx.y])};
  Pair below = descend(n - 1, !flip, table);
  return {below.is_odd, below.half + 0.5f};
}
__global__ void recursion(int* out, const int* table) {
  int t = threadIdx.y * blockDim.x + threadIdx.x;
  if (t % 5 == 0) return;
  Pair found = descend(t % 4, t > 30, table);
  out[t] = found.is_odd + 4 * found.half;
}
struct Node { const Node* next; int value; };
__device__ int fold(const Node* node) { return node ? node->value - 2 * fold(node->next) : 0; }
// Both the kernel and its callee follow pointers of unknown origin.
__global__ void list(int* out) {
  __shared__ Node nodes[70];
  int t = threadIdx.y * blockDim.x + threadIdx.x;
  nodes[t] = {t % 2 ? nullptr : nodes + t + 1, t};
  __syncthreads();
  out[t] = fold(nodes + t) + nodes[0].next->value;
}
struct Shape { virtual __device__ int area(int side) const = 0; };
struct Square : Shape { __device__ int area(int side) const override { return side * side; } };
struct Strip : Shape {
  int width;
  __device__ int area(int side) const override { return width * side; }
};
__global__ void virtual_calls(int* out) {
  int t = threadIdx.y * blockDim.x + threadIdx.x;
  Square square;
  Strip strip;
  strip.width = t % 4;
  const Shape* shape = t % 3 ? (Shape*)&square : &strip;
  out[t] = shape->area(t);
}"""
BLOCK, T = (35, 2), np.arange(70)


@pytest.fixture(scope="module")
def module():
    return gn.compile(SOURCE, device="cpu", check=False)


@pytest.fixture(params=["first", "tuned"])
def run(request, module):
    if request.param == "tuned":
        request.getfixturevalue("tuned")

    def launch(name, blocks, size, *more):
        out = np.zeros(size, np.int32)
        module[name][blocks, BLOCK](out, *more)
        return out

    return launch


def test_they_are_in_lockstep(module):
    for name in "two_barriers", "uneven_rounds", "lock", "chain", "recursion":
        assert module[name]._function.builds.usual.obstacle is None


def test_lanes_at_different_barriers(run):
    stored = np.where(T % 3, T, -T)
    expected = 90000 + stored[::-1] + np.where(T % 3, 0, 1000)
    assert_array_equal(run("two_barriers", 9, (9, 70)), [expected] * 9)


def test_lanes_in_different_rounds(run):
    rounds = [[r for r in range(1, t % 7 + 3) if (t + r) % 3] for t in T]
    present = [sum(len(own) > turn for own in rounds) for turn in range(9)]
    expected = [np.dot(own, present[: len(own)]) for own in rounds]
    assert_array_equal(run("uneven_rounds", 9, (9, 70)), [expected] * 9)


def test_a_lock_that_every_thread_takes(run):
    assert_array_equal(run("lock", 100, 7002), [0, 100 * T.sum(), *[70] * 7000])


def test_waiting_for_any_slot_of_a_pool(run):
    found = run("pool", 20, 6)
    assert not found[:3].any()
    assert found[3:].sum() == 20 * 70


def test_waiting_for_later_lanes_and_blocks(run):
    assert_array_equal(run("chain", 12, 840), np.arange(840, 0, -1))


def test_recursion(run):
    found = run("recursion", 1, 70, np.arange(135, dtype=np.int32))
    expected = (T % 2 ^ (T > 30)) + 4 * (T % 35 + T // 35 * 100) + 2 * (T % 4)
    assert_array_equal(found, np.where(T % 5, expected, 0))
    with pytest.raises(gn.KernelError, match=r"thread \(21, 1, 0\).*table\[121\]"):
        run("recursion", 1, 70, np.arange(120, dtype=np.int32))


def test_a_callee_shares_the_kernels_rare_paths(run):
    assert_array_equal(run("list", 1, 70), 1 + np.where(T % 2, T, T - 2 * (T + 1)))


def test_virtual_calls(run):
    assert_array_equal(run("virtual_calls", 1, 70), T * np.where(T % 3, T, T % 4))


def test_lanes_take_turns_at_a_wide_atomic(cpu):
    source = """__global__ void k(unsigned long long* place, unsigned long long* old) {
      asm volatile("{ .reg .b128 x; .reg .u64 high; mov.b128 x, {%2, %2};"
                   "atom.exch.b128 x, [%1], x; mov.b128 {%0, high}, x; }"
                   : "=l"(old[threadIdx.x]) : "l"(place), "l"(threadIdx.x + 1ull));
    }"""
    place, old = np.zeros(2, np.uint64), np.zeros(40, np.uint64)
    gn.compile(source, options=["-arch=sm_90"], check=False)["k"][1, 40](place, old)
    assert sorted([*old, place[0]]) == list(range(41))
