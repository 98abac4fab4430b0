"""The default check: a trial of each kernel's first launches, on a sample of their blocks."""

import warnings

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.backends.cpu import sampling
from gpu_notebook.backends.interface import LaunchShape
from gpu_notebook.backends.selection import resolve

pytestmark = pytest.mark.usefixtures("cpu")

N = 1 << 16
START = """__shared__ int s[256]; int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
int x = i, y = blockIdx.y * blockDim.y + threadIdx.y;"""
LONG_LOOP = "int sum = 0; for (int j = 0; j < 3000; j++) sum += a[j];"


def source(body, before=""):
    return f"{before}\n__global__ void k(int* a, int* b, int n) {{ {START}\n{body} }}"


def kernel(body, before="", **options):
    return gn.compile(source(body, before), options=["-w"], **options)["k"]


def arrays(n=N):
    return gn.tensor(np.arange(n, dtype=np.int32)), gn.zeros(n, "int32"), n


def warned(action, *arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        action(*arguments)
    return [str(each.message) for each in caught if each.category is gn.KernelWarning]


def last_trial():
    return resolve("cpu")._machine._worker.mailbox.trial


RACES = {
    "a lost update": ("*b += a[i];", 256, 256),
    "the next block": ("int v = a[(i + 1) % n]; __syncthreads(); a[i] = v + 1;", 256, 256),
    "a reversal": ("a[i] = a[n - 1 - i];", 256, 256),
    "the other half": ("a[i] += a[(i + n / 2) % n];", 256, 256),
    "the next row": ("if (i + 1280 < n) a[i] += a[i + 1280];", 256, 256),
    "a transposition": ("a[y * 256 + x] = a[x * 256 + y];", (16, 16), (16, 16)),
    "no blockIdx.y": ("b[threadIdx.y * 256 + x] = y + 1;", (16, 16), (16, 16)),
    "no blockIdx.z": ("b[y * 64 + x] = blockIdx.z + 1;", (4, 4, 50), (16, 16)),
    "the ragged end": ("b[min(i, n - 10)] = i;", 256, 256),
    "a ragged block before idle ones": ("if (i < 60010) b[min(i, 60000)] = i;", 3000, 64),
    "a million rounds in each thread": (
        "unsigned v = i; for (int j = 0; j < 16 * n; j++) v = v * v + j; *b += v;",
        4,
        256,
    ),
    "no barrier": ("s[t] = a[i]; b[i] = s[255 - t];", 256, 256),
    "blocks after a long loop": (f"{LONG_LOOP} b[t] = sum + i;", 8, 256),
    "warps after a long loop": (f"{LONG_LOOP} b[t % 32] = sum + t;", 1, 1024),
    "a barrier after a long loop": (
        "int sum = 0; for (int j = t; j < n; j += 256) sum += a[j];"
        "s[t] = sum; __syncthreads(); if (t == 0) *b += s[9];",
        8,
        256,
    ),
    "a barrier after a million loads": (
        "int sum = 0; for (int j = t; j < 16 * n; j += 256) sum += a[j % 64];"
        "s[t] = sum; __syncthreads(); s[t] += s[t ^ 128];",
        1,
        256,
    ),
    "behind a heavy thread": (
        "unsigned v = 1; if (i == 0) for (int j = 0; j < 50 * n; j++) v = v * v + j;"
        "if (t == 0) b[blockIdx.x] = v; else if (t > 100) a[0] = t;",
        2,
        128,
    ),
    "the last block to finish": (
        "if (t == 0) { b[1 + blockIdx.x] = 1; if (atomicAdd(b, 1) == gridDim.x - 1) a[0] = b[1]; }",
        200,
        64,
    ),
}


@pytest.mark.parametrize("name", RACES)
def test_a_race_is_found_without_being_asked_for(name):
    body, grid, block = RACES[name]
    (text,) = warned(kernel(body)[grid, block], *arrays())
    assert text.startswith("race in k, line 4")
    assert "`--check` (`check=True`) checks everything" in text


def test_a_warning_names_the_real_blocks_and_is_the_same_on_each_run():
    texts = [warned(kernel(RACES["a reversal"][0])[256, 256], *arrays()) for _ in range(2)]
    assert texts[0] == texts[1]
    assert "of block (0, 0, 0)" in texts[0][0]
    assert "of block (255, 0, 0)" in texts[0][0]


def test_a_place_warns_once_and_never_without_checks():
    body = RACES["a lost update"][0]
    k = kernel(body)
    assert [len(warned(k[4, block], *arrays())) for block in (64, 64, 32)] == [1, 0, 0]
    assert not warned(kernel(body, check=False)[4, 64], *arrays())
    with pytest.raises(gn.KernelError, match="race in k"):
        kernel(body, check=True)[4, 64](*arrays())


@pytest.mark.parametrize(
    ("first", "then"),
    [((1, 1), (1, 64)), ((1, 1), (2, 1)), ((1, 1), ((1, 2), 1)), ((1, 1), ((1, 1, 2), 1))],
)
def test_a_new_block_shape_or_axis_of_the_grid_is_tried_too(first, then):
    k = kernel(RACES["a lost update"][0].replace("a[i]", "1"))
    assert not warned(k[first], *arrays(64))
    assert warned(k[then], *arrays(64))


def test_a_much_larger_grid_is_tried_once():
    k = kernel("if (gridDim.x > 2) *b += 1;")
    assert not warned(k[2, 32], *arrays(128))
    assert warned(k[4, 32], *arrays(128))
    done = sampling.Trials()
    for blocks in 2, 4:
        done.add(LaunchShape((blocks, 1, 1), (32, 1, 1), 0), was_idle=False)
    assert not done.is_due(LaunchShape((64, 1, 1), (32, 1, 1), 0))


@pytest.mark.parametrize("n", [0, 1])
def test_a_warm_up_that_cannot_race_leaves_the_trial_for_later(n):
    launch, (a, b, _) = kernel("if (i < n) *b += 1;")[2, 32], arrays(64)
    assert not warned(launch, a, b, n)
    assert warned(launch, a, b, 64)


def test_later_launches_have_no_trial():
    k, given = kernel("b[i] += a[i];"), arrays()
    k[8, 64](*given)
    assert last_trial().spent
    last_trial().spent = 0
    k[8, 64](*given)
    k[9, 64](*given)
    k[10, 64].time(*given)
    assert not last_trial().spent


def test_a_kernel_has_only_so_many_trials():
    done, shape = sampling.Trials(), LaunchShape
    for shapes, count in [
        ([shape((1, 1, 1), (32, 1, 1), size) for size in range(100)], 4),
        ([shape((1, 1, 1), (size, 2, 1), 0) for size in range(1, 100)], 60),
    ]:
        due = [done.add(each, was_idle=False) for each in shapes if done.is_due(each)]
        assert len(due) == count


@pytest.mark.parametrize("grid", [(1, 1, 1), (2, 1, 1), (1, 7, 3), (2**31 - 1, 65535, 65535)])
def test_a_sample_has_each_block_once(grid):
    essential, others = sampling.sample(grid)
    numbers, blocks = [*essential, *others], grid[0] * grid[1] * grid[2]
    assert len(set(numbers)) == len(numbers)
    assert {0, blocks - 1} <= set(essential)
    assert all(0 <= x < blocks for x in numbers)


def test_a_trial_changes_no_result(capsys):
    text = """
    __device__ int count = 5;
    struct __attribute__((packed)) Odd { char c; long long v; };
    struct View { int* data; };
    __global__ void k(int* a, int* same, float* total, char* bytes, View view) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      a[i] = 3 * a[i] + 1;
      same[i] += view.data[i]++;
      atomicAdd(total, 1.0f);
      atomicAdd(&count, 2);
      Odd& odd = ((Odd*)bytes)[i];
      odd.v = 3 * odd.v + a[i];
      odd.v += odd.c++;
      if (i == 7) printf("%d\\n", a[i]);
    }"""

    def run(check):
        module = gn.compile(text, check=check)
        a, total = np.arange(4096, dtype=np.int32), gn.zeros(1)
        odd, data = np.ones(4096 * 9, np.int8), gn.ones(4096, "int32")
        module["k"][32, 128](a, a, total, odd, np.array((data,), [("data", "O")]))
        found = a, total.numpy(), odd, data.numpy(), module["count"].numpy()
        return [each.tobytes() for each in found], capsys.readouterr().out

    assert run(None) == run(False)
    assert last_trial().is_complete


def test_a_trial_sees_its_own_writes():
    """If it lost one, the threads would all meet at `b[0]`."""
    body = """
    struct __attribute__((packed)) Odd { char c; int v; };
    Odd& odd = ((Odd*)a)[i]; odd.v = i; odd.c = 0;
    b[odd.v + odd.c] = atomicAdd(a + 9000, 1);
    b[1024 + b[i]] = i;"""
    assert not warned(kernel(body)[4, 256], gn.zeros(N, "int32"), gn.zeros(N, "int32"), N)


def test_a_fault_is_raised_by_the_launch_after_the_warning_of_its_cause():
    launch = kernel("b[0] = i; if (i == 99) a[n] = 1;")[1, 128]
    with (
        pytest.warns(gn.KernelWarning, match="race"),
        pytest.raises(gn.KernelError, match="bounds"),
    ):
        launch(*arrays(64))


def test_memory_of_empty_is_known_to_be_unwritten():
    (text,) = warned(
        kernel("b[i] = b[i] + a[i]; if (b[i] > 9) a[i] = 0;")[2, 32],
        *arrays(64)[:1],
        gn.empty(64, "int32"),
        64,
    )
    assert "uninitialised" in text


ENDLESS = {
    "a loop with no access": "unsigned v = n; while (v != 1) v = v * 2; b[i] = v;",
    "a loop of barriers": "for (;;) __syncthreads();",
    "a loop of shuffles": "while (n) n = __shfl_sync(~0u, n, 0);",
    "a wait for the host": "while (!*(volatile int*)b) {}",
    "a wait that writes": "while (!*(volatile int*)b) a[i]++;",
    "a wait for all blocks": "if (!t) { atomicAdd(b, 1); while (atomicAdd(b, 0) < n) {} }",
    "a wait for the clock": "while (clock64() >= 0) {}",
    "a jump into a loop": "if (n) goto in; for (;;) { n |= 1; in: if (!n) break; }",
    "a recursion": "b[i] = fib(n % 1000);",
    "a large local": "for (;;) { int big[30000]; big[n % 7] = 1; if (big[n % 7] > 1) break; }",
    "scattered writes": "for (long j = i; ; j += 999) a[j * 67 % n] = 1;",
}


@pytest.mark.parametrize("name", ENDLESS)
def test_a_trial_ends_where_the_kernel_would_not(name):
    before = "__device__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }"
    a, b, n = arrays()
    launcher = kernel(ENDLESS[name], before)[64, 64]._launcher
    assert not launcher.footprint([a._storage.memory(), b._storage.memory(), n]).is_complete
    assert last_trial().spent < 4 * last_trial().budget
    assert not b.numpy().any()


def test_lanes_in_step_do_not_go_on_without_one_that_the_trial_has_stopped():
    body = """unsigned v = t; if (t == 5) for (int j = 0; j < 200 * n; j++) v = v * v + j;
    volatile int* w = s; w[t] = v; b[t] = w[t ^ 1];"""
    assert not [text for text in warned(kernel(body)[1, 32], *arrays()) if "uninitialised" in text]


def test_a_huge_grid_needs_no_more_memory():
    launcher, (a, b, n) = (
        kernel("if (i == 0) *b = 1;")[(2**31 - 1, 65535), 1024]._launcher,
        arrays(),
    )
    assert launcher.footprint([a._storage.memory(), b._storage.memory(), n]).touches
    assert last_trial().arena_end < 64 << 20


@pytest.mark.parametrize("check", [None, True, False])
def test_a_footprint_has_the_exact_bytes(check):
    body = "b[2 * i] = ((volatile char*)a)[i + 500];\natomicAdd(b + 1, 1);"
    a, b, n = arrays()
    launcher = kernel(body, check=check)[3, 100]._launcher
    arguments = [a._storage.memory(), b._storage.memory(), n]
    footprint = launcher.footprint(arguments)
    found = {(x.op, x.is_volatile, x.line): (x.ranges - x.base).tolist() for x in footprint.touches}
    assert footprint.is_complete
    assert found == {
        ("load", True, 4): [[500, 800]],
        ("store", False, 4): [[8 * i, 8 * i + 4] for i in range(300)],
        ("atomic", False, 5): [[4, 8]],
    }
    assert launcher.arrays(arguments) == [(arguments[0], False), (arguments[1], True)]
