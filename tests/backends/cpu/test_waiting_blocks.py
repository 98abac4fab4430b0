"""Blocks may wait for each other, if a GPU would hold them all at once. Beyond that, it is said."""

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.emulator.analysis.lockstep import spin_loops
from gpu_notebook.emulator.analysis.loops import find_loops
from gpu_notebook.emulator.analysis.spins import only_waits
from gpu_notebook.emulator.llvm import frontend
from gpu_notebook.emulator.llvm.unit import Unit
from gpu_notebook.emulator.lowering.kernel import lower_kernel
from gpu_notebook.emulator.lowering.simplify import simplify
from gpu_notebook.toolchain.source import Source

# Each waits until `*count` has reached `goal`.
WAITS = {
    "atomic": "if (t == 0) while (atomicAdd(count, 0) < goal) {}",
    "swap": "if (t == 0) while (atomicCAS(count, -1, -1) < goal) {}",
    "all_threads": "while (*(volatile int*)count < goal) __nanosleep(10);",
    "uncached": "if (t == 0) while (__ldcg(count) < goal) {}",
    "helper": "if (t == 0) wait_for(count, goal);",
    "fence": "if (t == 0) while (*count < goal) __threadfence();",
    "passed_on": """__shared__ int seen;
      do {
        __syncthreads();
        if (t == 0) seen = atomicOr(count, 0);
        __syncthreads();
      } while (seen < goal);""",
    "vote": "while (!__syncthreads_and(*(volatile int*)count >= goal)) {}",
    "bounded": "if (t == 0) for (int i = 0; i < 1 << 30 && *(volatile int*)count < goal; i++) {}",
}
KERNEL = """
__global__ void k_NAME(int* count, int* a, int rounds) {
  __shared__ int own[32];
  int t = threadIdx.x, b = blockIdx.y * gridDim.x + blockIdx.x, n = gridDim.x * gridDim.y, sums[2];
  if (t < 32) own[t] = b;
  sums[0] = sums[1] = 0;
  for (int r = 0; r < rounds; r++) {
    int goal = (r + 1) * n;
    if (t == 0) { a[r * n + b] = b + r; __threadfence(); atomicAdd(count, 1); }
    WAIT
    __syncthreads();
    sums[t % 2] += a[r * n + (b + 1) % n];
  }
  if (t == 1) a[rounds * n + b] = sums[1] + 1000 * own[5];
}"""
HELPER = """__device__ void wait_for(volatile int* p, int goal) {
  for (unsigned pause = 8; *p < goal; pause = min(2 * pause, 256u)) __nanosleep(pause);
}"""


def compiled(names, check):
    kernels = (KERNEL.replace("NAME", name).replace("WAIT", WAITS[name]) for name in names)
    return gn.compile(HELPER + "".join(kernels), device="cpu", check=check)


@pytest.fixture(scope="module")
def module():
    return compiled(WAITS, check=False)


def crosses_barriers(kernel, grid, threads, rounds=3):
    blocks = np.arange(np.prod(grid))
    a = np.zeros((rounds + 1, len(blocks)), "i4")
    kernel[grid, threads](np.zeros(1, "i4"), a, rounds)
    expected = sum(np.roll(blocks, -1) + r for r in range(rounds)) + 1000 * blocks
    return np.array_equal(a[-1], expected)


@pytest.mark.parametrize("name", WAITS)
def test_a_barrier_across_a_block_for_each_multiprocessor(module, name):
    assert crosses_barriers(module[f"k_{name}"], (8, 5), 64)


def test_as_many_blocks_as_the_gpu_holds(module):
    assert crosses_barriers(module["k_atomic"], 640, 32)
    assert crosses_barriers(module["k_atomic"], 160, 256)


def test_one_block_more_is_an_error(module):
    with pytest.raises(
        gn.KernelError, match=r"^blocks that cannot start in k_helper, line 2"
    ) as got:
        crosses_barriers(module["k_helper"], 161, 256)
    assert "1 more cannot start" in str(got.value)
    assert "A Tesla T4 holds at most 160 blocks of 256 threads and 128 bytes" in str(got.value)
    assert crosses_barriers(module["k_helper"], 160, 256)


@pytest.mark.parametrize(
    ("loop", "waits"),
    [
        ("while (*f == 0) n++;", [True]),
        ("for (int v = 0; v != 1; v = *f) {}", [True]),
        ("do { for (n = 0; n < 9; n++) if (!f[n]) break; } while (n < 9);", [True]),
        ("do { __threadfence(); for (n = 0; n < 9 && f[n];) n++; } while (n < 9);", [True, True]),
        ("while (*f == 0 && n < 99) n++;", [False]),
        ("for (auto end = clock64() + n; *f == 0 && clock64() < end;) {}", [False]),
        ("while (*f == 0) if (n++ == a[0]) *f = 1;", [False]),
        ("while (*f == 0) atomicOr(a, n++ == 77);", [False]),
        ("while (n < a[0]) { __syncthreads(); n++; }", []),
        ("while (__syncthreads_or(atomicMin(a + n, a[1]) > 0)) {}", []),
    ],
)
def test_which_loops_only_wait(loop, waits):
    """A loop that works towards its own end must never be reported as stuck."""
    text = f"__global__ void k(volatile int* f, int* a, int n) {{ {loop} *a = n; }}"
    unit = Unit(frontend.emit_ir(Source(text))[0])
    kernel = lower_kernel(unit, unit.kernels[0])
    simplify(kernel)
    assert [only_waits(loop) for loop in spin_loops(find_loops(kernel.entry))] == waits


def test_the_default_check_is_silent():
    assert crosses_barriers(compiled(["atomic"], check=None)["k_atomic"], 40, 64)


def test_the_checker_says_that_it_stops_and_the_launch_goes_on():
    kernel = compiled(["passed_on"], check=True)["k_passed_on"]
    with pytest.warns(gn.KernelWarning, match=r"^checking stopped in k_passed_on, line 15"):
        assert crosses_barriers(kernel, 40, 64)


def test_any_number_of_blocks_may_wait_for_earlier_ones():
    source = """__global__ void k(volatile int* sums) {
      int b = blockIdx.x;
      if (threadIdx.x == 0) { while (sums[b] == 0) {} sums[b + 1] = sums[b] + 1; }
    }"""
    sums = np.eye(1, 5001, dtype="i4")[0]
    gn.compile(source, device="cpu", check=False)["k"][5000, 32](sums)
    assert sums[-1] == 5001
