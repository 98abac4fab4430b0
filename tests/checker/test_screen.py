"""The screen passes ordinary kernels, and nothing that the checker would report."""

import functools

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.backends.cpu.screening import Screen
from tests.emulator.random_kernels.case import Case

BLOCKS, THREADS = 4, 64
CLEAN = [
    "b[i] += a[255 - i];",
    "b[255 - i] += 1; __syncthreads(); a[i] = b[255 - (i ^ 33)];",
    "s[t] = t; __syncwarp(); b[i] = s[t ^ 5]; __syncthreads(); b[i] += s[63 - t] + s[0];",
    "s[t] = 0; __syncthreads(); atomicAdd(s + t % 3, 1); __syncthreads(); atomicAdd(b + t, s[t]);",
    "int u[4]; for (int k = 0; k < 4; k++) u[(t + k) % 4] = k; b[i] = u[a[i] % 4];",
    "int u[4]; u[t % 4] = t; b[i] = ((char*)u)[a[i] % 4 * 4];",
    "int v; if (t % 32 == 0) v = a[i]; b[i] = __shfl_sync(~0u, v, 0);",
    "if (t < 16) { int v = __shfl_down_sync(0xffff, t, 8); if (t < 8) b[i] = v; }",
    "struct P { char c; int n; } p; p.c = p.n = t; if (i < 128) ((P*)b)[i] = p;",
    "a[i] = min(a[i], a[0] + 9);",
    "int* p = t % 2 ? s + t : b + i; *p = t; a[i] = *p;",
    "for (int k = t; k < a[128]; k += 64) { s[t] = k; __syncthreads(); } b[i] = s[63 - t];",
    'if (a[i] < 0) printf("negative"); b[i] = 1;',
    "b[i] = fibonacci(t % 12);",
    "b[i] = total_of(a, t % 9);",
    "if (t < 8) fill(b + 64 * blockIdx.x + 8 * t, 8);",
    "b[i] = (t % 2 ? fibonacci : twice)(t % 5);",
    "if (!t) { while (atomicCAS(a, 0, 1)) {} b[0] += i; __threadfence(); atomicExch(a, 0); }",
    "if (!t) { b[i] = i; __threadfence(); s[0] = atomicAdd(a, 1) == 3; } __syncthreads();"
    " if (s[0]) { if (t < 4) b[t + 1] = b[64 * t]; if (!t) *a = 0; }",
]
WRONG = [
    ("b[i] = t; a[i] = b[(i + 64) % 256];", "race"),
    ("s[t] = t; __syncwarp(); b[i] = s[t ^ 32];", "race"),
    ("s[t] = t; __syncwarp(t % 32 < 16 ? 0xffff : 0xffff0000); b[i] = s[t ^ 16];", "race"),
    ("atomicAdd_block(b, 1);", "race"),
    ("a[i] = min(a[i], a[255] - 1);", "race"),
    ("if (i < 2) b[0] = a[i] > 9 ? b[0] : 1 - t;", "race"),
    ("if (t < 8) fill(b + 64 * blockIdx.x + 7 * t, 8 + t);", "race"),
    ("b[i] = 1; a[i] = total_of(b + i - t % 2, 1 + t % 2);", "race"),
    ("if (!t) { while (atomicCAS(a, 0, 1)) {} b[0] += i; atomicExch(a, 0); }", "race"),
    (
        "if (!t) { while (atomicCAS(a, 0, 1)) {} __threadfence(); *b += i; atomicExch(a, 0); }",
        "race",
    ),
    ("int v; if (t) v = 3; b[i] = fibonacci(v);", "uninitialized"),
    ('int v; if (t) v = 3; printf("%d", v);', "uninitialized"),
    ("if (t) s[t] = 1; __syncthreads(); b[i] = s[t];", "uninitialized"),
    ("if (i < 64) s[t] = 1; __syncthreads(); b[i] = s[t];", "uninitialized"),
    ("int u[4]; u[t % 4] = 1; b[i] = u[a[i] % 3];", "uninitialized"),
    (
        "for (int k = 0; k < 2; k++) { short u[4]; if (!k) u[t % 4] = 1; b[i] += u[a[i] % 4]; }",
        "uninitialized",
    ),
    ("int u[4]; u[t % 4] = 1; b[i] = ((char*)u)[a[i] % 16];", "uninitialized"),
    ("int v; if (i < 255) v = t; b[i] = v + 1;", "uninitialized"),
    ("b[i] = __shfl_xor_sync(t % 32 < 16 ? 0xffff : 0xffff0000, t, 16);", "uninitialized"),
    ("if (t < 16) b[i] = __shfl_down_sync(0xffff, t, 1);", "uninitialized"),
    ("struct P { char c; int n; } p; if (i == 200) ((P*)b)[0] = p;", "uninitialized"),
    ("__shared__ int u[2][32]; u[0][t] = 1;", "out-of-bounds"),
    ("b[i + 1] = 1;", "out-of-bounds"),
    ("if (t < 32) __syncthreads(); else __syncthreads_or(1); b[i] = 1;", "barrier-divergence"),
    ("if (t < 32) for (int k = 0; k < a[2]; k++) __syncthreads(); b[i] = 1;", "barrier-divergence"),
    ("if (t % 32 < 31) __syncwarp(); __syncthreads();", "barrier-divergence"),
]
FUNCTIONS = """
__device__ int count;
__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ __noinline__ int twice(int n) { return 2 * n; }
__device__ int total_of(const int* x, int n) {
  return n < 2 ? *x : total_of(x, n / 2) + total_of(x + n / 2, n - n / 2);
}
__device__ void fill(int* x, int n) {
  if (n < 2) *x += threadIdx.x + 1;
  else fill(x, n / 2), fill(x + n / 2, n - n / 2);
}"""
OTHERS = """
__global__ void speak(int* flag) {
  if (threadIdx.x < 2) printf("%d.%d ", blockIdx.x, threadIdx.x);
  if (flag && threadIdx.x == 0) *flag = 1;
}
__global__ void count_in_block(int* counts) { atomicAdd_block(counts + blockIdx.x, 1); }
__global__ void late_race(unsigned char* bytes, double* wide, int* flag) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  bytes[i] += 1;
  atomicAdd(wide + i % 7, 1.0);
  if (i == 0) count++;
  if (i % 4096 == 4095) *flag = 1;
}
__global__ void interleave(int* a, int rows, int* done) {
  for (int row = 0; row < rows; row++)
    if (threadIdx.x % 2 == blockIdx.x) a[16 * row + threadIdx.x] += 1;
  if (threadIdx.x == 15) *done = 1;
}
__global__ void total(const float* x, float* sum, int* order, int* next) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(sum, x[i]);
  order[atomicAdd(next, 1)] = i;
}
template <class T> __global__ void add_one(const T* from, T* to) {
  to[threadIdx.x] = from[threadIdx.x] + 1;
}
template <class T> __global__ void follow(const int* kinds, const int* places, const int* syncs,
                                          T* a, int* sums, int steps, bool is_shared) {
  __shared__ T s[256];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  for (int k = t; k < 256; k += blockDim.x) s[k] = 0;
  __syncthreads();
  for (int step = 0; step < steps; step++) {
    int at = step * gridDim.x * blockDim.x + i;
    T* p = (is_shared ? s : a) + places[at];
    if (kinds[at] == 1) sums[i] += *p;
    if (kinds[at] == 2) *p = *p + 1;
    if constexpr (sizeof(T) == 4) if (kinds[at] == 3) atomicAdd(p, 1);
    if (syncs[step] == 1) __syncwarp();
    if (syncs[step] == 2) __syncthreads();
  }
}"""
NOTHING, READ, WRITE, ATOMIC = range(4)
WARP, BLOCK = 1, 2


@functools.cache
def module():
    head = "(int* a, int* b) { __shared__ int s[64]; int t = threadIdx.x, i = blockIdx.x * 64 + t;"
    bodies = [*CLEAN, *(body for body, _ in WRONG)]
    kernels = [f"__global__ void k{number}{head} {body} }}" for number, body in enumerate(bodies)]
    source = "\n".join([FUNCTIONS, *kernels, OTHERS])
    return gn.compile(source, device="cpu", check=True, options=["-w"])


@pytest.fixture
def verdicts(monkeypatch):
    """Whether each launch has passed the screen."""
    found, passes = [], Screen.passes
    monkeypatch.setattr(Screen, "passes", lambda *given: found.append(passes(*given)) or found[-1])
    return found


def run(number):
    a, b = np.arange(256, dtype=np.int32), np.zeros(256, np.int32)
    module()[f"k{number}"][BLOCKS, THREADS](a, b)
    return a, b


@pytest.mark.parametrize("number", range(len(CLEAN)), ids=CLEAN)
def test_an_ordinary_kernel_passes_with_the_checkers_results(number, verdicts, monkeypatch):
    screened = run(number)
    assert verdicts == [True]
    monkeypatch.setattr(Screen, "passes", lambda *_: False)
    np.testing.assert_array_equal(screened, run(number))


@pytest.mark.parametrize("number", range(len(WRONG)), ids=[body for body, _ in WRONG])
def test_a_mistake_is_left_to_the_checker(number, verdicts):
    with pytest.raises(gn.KernelError) as caught:
        run(len(CLEAN) + number)
    assert (verdicts, caught.value.kind) == ([False], WRONG[number][1])


def test_a_launch_in_doubt_takes_effect_once(verdicts):
    narrow, wide = np.arange(8192).astype(np.uint8), np.zeros(7)
    with pytest.warns(gn.KernelWarning, match="harmless race"):
        module()["late_race"][128, 64](narrow, wide, np.zeros(1, np.int32))
    assert verdicts == [False]
    np.testing.assert_array_equal(narrow, np.arange(1, 8193).astype(np.uint8))
    np.testing.assert_array_equal(wide, np.bincount(np.arange(8192) % 7))
    assert module()["count"].numpy() == 1


@pytest.mark.filterwarnings("ignore")  # All blocks set the flag, which is the doubt.
@pytest.mark.parametrize("is_clean", [True, False])
def test_a_launch_prints_once(verdicts, capsys, is_clean):
    module()["speak"][40, 64](None if is_clean else np.zeros(1, np.int32))
    assert verdicts == [is_clean]
    assert capsys.readouterr().out.split() == [f"{b}.{t}" for b in range(40) for t in range(2)]


def test_an_atomic_of_one_block_reads_its_element(cpu):
    with pytest.raises(gn.KernelError, match="uninitiali"):
        module()["count_in_block"][2, 1](gn.empty(2, "int32"))


def test_atomics_whose_order_shows_come_in_the_order_of_threads(verdicts):
    x = np.random.default_rng(0).random(1 << 16, np.float32)
    total, order = np.zeros(1, np.float32), np.zeros(len(x), np.int32)
    module()["total"][len(x) // 64, 64](x, total, order, np.zeros(1, np.int32))
    assert verdicts == [True]
    assert total[0] == np.cumsum(x)[-1]
    np.testing.assert_array_equal(order, np.arange(len(x)))


@pytest.mark.parametrize("is_in_place", [False, True])
def test_global_memory_that_nothing_has_written(cpu, verdicts, is_in_place):
    add_one, fresh = module()["add_one"].specialize("short"), gn.empty(64, "int16")
    add_one[1, 60](gn.zeros(64, "int16"), fresh)
    target = fresh if is_in_place else gn.zeros(64, "int16")
    add_one[1, 60](fresh, target)
    with pytest.raises(gn.KernelError, match="uninitiali"):
        add_one[1, 64](fresh, target)
    assert verdicts == [True, True, False]


@pytest.mark.filterwarnings("ignore")  # Some have threads that exit before a barrier.
def test_random_kernels_agree_with_the_model(seeds, verdicts):
    for seed in seeds(range(4)):
        case = Case(seed)
        assert not case.differences(gn.compile(case.source, device="cpu", check=True)), seed
    assert any(verdicts)


def random_accesses(rng, kinds_of_access):
    """Each thread has an element of its own, but at times whole rows or single threads stray."""
    steps, shape = rng.integers(1, 5), (rng.integers(1, 4), THREADS)
    kinds, places = np.zeros((2, steps, *shape), np.int32)
    own = np.arange(np.prod(shape)).reshape(shape) + rng.integers(3)
    for step in range(steps):
        patterns = own, own ^ 1, own[:, ::-1], own ^ 32, own + 16, own // 16, own[::-1]
        places[step] = patterns[rng.choice(7, p=[0.4, *[0.1] * 6])]
        is_active = rng.random(shape) < rng.choice([0.03, 0.5, 1])
        kinds[step] = np.where(is_active, rng.choice(kinds_of_access), NOTHING)
    return kinds, places, rng.integers(3, size=steps, dtype=np.int32)


def has_race(kinds, places, syncs, is_shared):
    step, block, thread = np.nonzero(kinds)
    kind, place = kinds[step, block, thread], places[step, block, thread]
    strongest = [[syncs[min(a, b) : max(a, b)].max(initial=0) for a in range(5)] for b in range(5)]

    def same(values):
        return values[:, None] == values

    needed = np.where(same(thread), 0, np.where(same(thread // 32), WARP, BLOCK))
    is_apart = np.where(same(block), np.array(strongest)[step][:, step] < needed, not is_shared)
    return (same(place) & is_apart & ~(same(kind) & (kind != WRITE))).any()


def follow(type, kinds, places, syncs, is_shared=False):
    """The report, if there is one, up to its advice."""
    _, blocks, threads = kinds.shape
    a = np.zeros(max(places.max() + 1, 256), {"int": np.int32, "char": np.int8}[type])
    arguments = kinds, places, syncs, a, np.zeros(blocks * threads, np.int32), len(syncs), is_shared
    try:
        module()["follow"].specialize(type)[blocks, threads](*arguments)
    except gn.KernelError as error:
        return str(error).replace(f"<{type}>", "").partition("in no fixed order")[0]
    return None


def test_it_doubts_exactly_the_launches_with_a_race(seeds, verdicts):
    for seed in seeds([0]):
        rng = np.random.default_rng(seed)
        for number in range(600):
            accesses = *random_accesses(rng, [READ, WRITE, ATOMIC]), bool(number % 2)
            follow("int", *accesses)
            assert verdicts[-1] != has_race(*accesses), (seed, number)
        assert 150 < sum(verdicts[-600:]) < 450, seed


@pytest.mark.filterwarnings("ignore")  # Both blocks set `done`, which is the doubt.
def test_cores_lose_none_of_each_others_stamps(verdicts):
    """An element whose stamp was lost would not be restored, and so would be raised twice."""
    rows = 1 << 15
    for _ in range(5):
        a = np.zeros(16 * rows, np.int32)
        module()["interleave"][2, 16](a, rows, np.zeros(1, np.int32))
        np.testing.assert_array_equal(a, 1)
    assert not any(verdicts)


def test_packed_cells_give_the_reports_of_whole_ones(seeds):
    for seed in seeds([0]):
        rng = np.random.default_rng(seed)
        for number in range(200):
            accesses = random_accesses(rng, [READ, WRITE])
            assert follow("char", *accesses) == follow("int", *accesses), (seed, number)


def test_cells_that_fit_no_pattern():
    """Two threads at random read each element, and then the last thread writes one."""
    rng, shape = np.random.default_rng(0), (512, 128)
    places = np.array([rng.permutation(np.prod(shape)).reshape(shape) for _ in range(3)], np.int32)
    kinds, syncs = np.full_like(places, READ), np.zeros(3, np.int32)
    kinds[2] = NOTHING
    kinds[2, -1, -1] = WRITE
    for element in places[0, -4:-1, 0]:
        places[2, -1, -1] = element
        report = follow("char", kinds, places, syncs)
        assert report is not None
        assert report == follow("int", kinds, places, syncs)
