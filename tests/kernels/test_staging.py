"""NumPy arrays in launches after the first, which take the fast path or are large."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gpu_notebook as gn

SOURCE = """
#define EACH for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
__global__ void saxpy(float a, const float* x, float* y, int n) { EACH y[i] += a * x[i]; }
__global__ void alias(const float* a, const float* b, float* same) { *same = a == b; }
__global__ void pairs(float2* p, int n) { EACH p[i] = make_float2(p[i].y, p[i].x); }
__global__ void choose(float* a, float* b, float* c, int n) { EACH (a[i] > 0 ? b : c)[i] = a[i]; }
__global__ void follow(float* a, float** slot) { *slot = a, **(float* volatile*)slot = 7; }
__global__ void count(int* unused, int* total) { atomicAdd(total, 1); }
"""


@pytest.fixture(scope="module")
def module():
    return gn.compile(SOURCE, device="cpu")


@pytest.fixture
def saxpy(module):
    launch = module["saxpy"][2, 32]
    launch(1.0, floats(4), floats(4), 4)
    return launch


def floats(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


VIEWS = [
    lambda x: x,
    lambda x: x.T,
    lambda x: x[1:, ::-2],
    lambda x: x[:, 1],
    lambda x: x[2, 3, ...],
    lambda x: x[:0],
    np.asfortranarray,
]


@pytest.mark.parametrize("rows", [5, 40_001])
def test_each_launch_sees_the_elements_of_the_moment_in_c_order(saxpy, rows):
    for view in VIEWS * 2:
        x, whole = view(floats(rows, 60)).copy(), floats(rows, 60) % 7
        y, wanted = view(whole), view(whole.copy())
        wanted += 2 * x
        saxpy(2, x, y, y.size)
        np.testing.assert_array_equal(y, wanted)


@pytest.mark.parametrize("a", [3, np.int8(3), np.uint64(3), np.float16(3), np.float64(3)])
def test_numbers_are_converted(saxpy, a):
    saxpy(a, floats(4), y := floats(4), np.int64(3))
    assert y.tolist() == [0, 4, 8, 3]


@pytest.mark.parametrize(
    ("a", "n", "error"),
    [
        (10**400, 4, OverflowError),
        (np.float64(1e39), 4, OverflowError),
        (1, np.int64(2**31), OverflowError),
        (1, np.float32(4), TypeError),
        (np.timedelta64(1), 4, TypeError),
    ],
    ids=range(5),
)
def test_numbers_must_still_fit(saxpy, a, n, error):
    with pytest.raises(error, match=r"saxpy: `[an]` is"):
        saxpy(a, floats(4), floats(4), n)


def test_arrays_that_cannot_be_written_are_still_refused(saxpy):
    frozen = floats(4)
    frozen.flags.writeable = False
    repeating = np.lib.stride_tricks.as_strided(floats(4), (4,), (0,))
    for y in frozen, repeating, np.broadcast_arrays(floats(4), floats(1, 4))[0]:
        with pytest.raises(ValueError, match="Declare the parameter `const`"):
            saxpy(1.0, floats(4), y, 4)
        saxpy(1.0, y, result := np.zeros(4, np.float32), 4)
        np.testing.assert_array_equal(result, y.ravel())
    for y in floats(4).astype(">f4"), np.zeros(4), np.ma.array(floats(4)):
        with pytest.raises(TypeError, match="`y` is"):
            saxpy(1.0, floats(4), y, 4)


def test_overlaps_are_still_refused(saxpy):
    x, tensor = floats(8), gn.tensor(floats(8), device="cpu")
    for first, second in (x, x[1:]), (x[::-1], x), (tensor, np.from_dlpack(tensor)[1:]):
        with pytest.raises(ValueError, match="overlap in memory"):
            saxpy(1.0, first, second, 4)
    saxpy(1.0, x[::2], x[1::2], 4)
    assert x.tolist() == [0, 1, 2, 5, 4, 9, 6, 13]


def test_the_same_memory_is_one_buffer(module):
    x, same = floats(8), floats(1)
    for a, b, wanted in [(x, x, 1), (x, x.copy(), 0), (x, x.reshape(2, 4), 1), (x, x[1:], 0)] * 2:
        module["alias"][1, 1](a, b, same)
        assert same[0] == wanted


def test_bounds_are_the_arrays_own_and_a_fault_changes_nothing(saxpy):
    saxpy(1.0, floats(64), floats(64), 64)
    with pytest.raises(gn.KernelError, match=r"y\[63\], but y has 63 elements") as caught:
        saxpy(1.0, floats(64), y := floats(63), 64)
    assert len(caught.traceback) == 1
    np.testing.assert_array_equal(y, floats(63))


def test_elements_must_still_fill_the_pointers_type(module):
    for _ in range(2):
        module["pairs"][1, 32](p := floats(4), 2)
        assert p.tolist() == [1, 0, 3, 2]
    with pytest.raises(TypeError, match="not a multiple of 2"):
        module["pairs"][1, 32](floats(5), 2)


def test_every_kind_of_write_comes_back(module):
    for _ in range(2):
        a, b, c = np.float32([1, -2]), floats(2), floats(2)
        module["choose"][1, 32](a, b, c, 2)
        assert (b.tolist(), c.tolist()) == ([1, 1], [0, -2])
        module["follow"][1, 1](a, np.zeros(1, np.uint64))
        assert a[0] == 7
        total = np.zeros(1, np.int32)
        module["count"][3, 32](total, total)
        assert total[0] == 96


def test_an_array_that_the_kernel_only_reads_is_not_copied_back(module):
    assert [module["count"]._function.may_write(n) for n in (0, 1)] == [False, True]
    assert [module["pairs"]._function.may_write(n) for n in (0, 1)] == [True, False]


def test_threads_do_not_share_copies(saxpy):
    def work(number):
        x, y = np.full(64, number, np.float32), np.zeros(64, np.float32)
        for _ in range(200):
            saxpy(1.0, x, y, 64)
        return set(y.tolist())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [{200 * number} for number in range(8)]


def test_sizes_that_keep_changing_hold_little_memory(saxpy):
    machine = saxpy._kernel._device.machine

    def used():
        machine.allocate(1)  # This takes back what was freed.
        return sum(end - start for each in machine.segments for start, end in each.taken())

    before = used()
    for count in range(100_000, 100_200):
        saxpy(1.0, floats(count), floats(count), 4)
    assert used() - before < 10 << 20
