"""What Numba's kernels compute. Each kernel holds many cases, as compiling takes the time."""

import cmath
import math

import numpy as np
import pytest
from numba import complex64, cuda, float32, float64, int8, int32, int64, void
from numba.core.errors import TypingError
from numba.core.types import float16
from numba.cuda import libdevice
from numba.cuda.cudadrv.driver import CudaAPIError, LinkerError

from tests.emulated.numba import random_kernels

pytestmark = pytest.mark.filterwarnings("ignore::numba.NumbaPerformanceWarning")
ALL_LANES = 0xFFFFFFFF
TABLE = np.arange(12, dtype=np.float32).reshape(3, 4)


def test_random_kernels_agree_with_numpy(seeds):
    for seed in seeds(range(6)):
        random_kernels.check(seed)


def test_division_rounds_down_at_any_size_and_gives_zero_for_zero():
    @cuda.jit
    def divide(x, y, out):
        i = cuda.grid(1)
        if i < len(x):
            out[0, i], out[1, i] = x[i] // y[i], x[i] % y[i]
            out[2, i], out[3, i] = x[i] // y[3], x[i] % 7
            out[4, i], out[5, i] = x[0] // y[cuda.blockIdx.x], x[i] // 16 + x[i] % 16

    edges = [-(2**63) + 1, -(2**31), -9, -1, 0, 1, 7, 2**31 - 1, 2**31, 2**53 + 1, 2**63 - 1]
    small = np.random.default_rng(0).integers(0, 2**31, (2, 64)) >> [[0], [12]]
    x, y = np.hstack([small, np.reshape(np.meshgrid(edges, edges), (2, -1))])
    x, y, out = x.copy(), y.copy(), np.zeros((6, len(x)), np.int64)
    divide[6, 32](x, y, out)
    by_block = y[np.arange(len(x)) // 32]
    with np.errstate(divide="ignore"):
        expected = [x // y, x % y, x // y[3], x % 7, x[0] // by_block, x // 16 + x % 16]
    np.testing.assert_array_equal(out, expected)


def test_negative_indices_of_any_type_count_from_the_end():
    @cuda.jit
    def pick(x, indices, out):
        i = cuda.grid(1)
        out[0, i], out[1, i] = x[indices[i]], x[np.int16(i - 20)]
        out[2, i], out[3, i] = x[int32(i) - int32(9)], x[np.uint8(i + 250) % 8]
        out[4, i], out[5, i] = x[~i], x[int(-i / 2)]

    x, i, out = np.arange(40) * 3, np.arange(32), np.zeros((6, 32), np.int64)
    pick[1, 32](x, np.int8(7 - i), out)
    np.testing.assert_array_equal(out, x[[7 - i, i - 20, i - 9, (i + 2) % 8, ~i, -(i // 2)]])


def test_a_guard_spares_only_the_wrapping_that_it_rules_out():
    @cuda.jit
    def pick(x, shift, out):
        t = cuda.grid(1)
        i = t + shift
        if i > 0:
            out[0, t] = x[i - 1] + 100 * x[i - 2]
        else:
            out[1, t] = x[i]
        if i >= -1 and i < len(x):
            out[2, t] = x[i] + 100 * x[i + 1]
        if i < 0 or t < 9:
            out[3, t] = x[i]
        else:
            out[3, t] = x[i - 1]
        k = t
        while k > -3:
            out[4, t] += x[k]
            k -= 5
        out[5, t] = x[(t + 1) * 6364136223846793005 >> 60]

    x, t, out = np.arange(40) + 1, np.arange(32), np.zeros((6, 32), np.int64)
    pick[1, 32](x, -7, out)
    i = t - 7
    expected = [
        (i > 0) * (x[i - 1] + 100 * x[i - 2]),
        (i <= 0) * x[i],
        (i >= -1) * (x[i] + 100 * x[i + 1]),
        np.where((i < 0) | (t < 9), x[i], x[i - 1]),
        [x[np.arange(each, -3, -5)].sum() for each in t],
        x[(t + 1) * 6364136223846793005 >> 60],
    ]
    np.testing.assert_array_equal(out, expected)


def test_clamped_indices_slices_and_ranges_of_32_bits():
    @cuda.jit
    def sums(x, top, out):
        t = cuda.grid(1)
        out[0, t] = x[min(max(t - 20, 0), 30)] + 100 * x[max(-3, min(40 - t, 21))]
        for k in range(max(t - 2, 0), min(t + 3, len(x))):
            out[1, t] += x[k]
        for value in x[t - 20 : t + 3]:
            out[2, t] += value
        for k in range(int32(top - 70), top, int32(t + 1)):
            out[3, t] += k
        for k in range(cuda.threadIdx.x, int32(-9), int32(-7)):
            out[4, t] += x[k // 2]
        out[5, t] = x[max(t + (2**63 - 5), 3) % 8]

    x, top, out = np.arange(50) + 1, 2**31 - 1, np.zeros((6, 64), np.int64)
    sums[1, 64](x, np.int32(top), out)
    for t, found in enumerate(out.T.tolist()):
        assert found == [
            x[min(max(t - 20, 0), 30)] + 100 * x[max(-3, min(40 - t, 21))],
            x[max(t - 2, 0) : t + 3].sum(),
            x[t - 20 : t + 3].sum(),
            sum(range(top - 70, top, t + 1)),
            sum(x[k // 2] for k in range(t, -9, -7)),
            x[3 + t if t < 5 else 3],
        ]


@pytest.mark.parametrize("order", "CF")
def test_slices_that_start_anywhere(order):
    @cuda.jit(device=True)
    def total(values):
        result = 0
        for value in values:
            result += value
        return result

    @cuda.jit
    def sums(x, out):
        t = cuda.grid(1)
        i = t - 12
        part = x[i:, 2 : i + 5]
        for row in range(len(part)):
            out[t, 0] += total(part[row])
        out[t, 1], out[t, 2] = total(x[-2, i:][:3]), total(x[t : t + 2, 1])
        out[t, 3] = total(x[2, i::-2])

    x, out = np.arange(63).reshape(7, 9).copy(order), np.zeros((32, 4), np.int64)
    sums[1, 32](x, out)
    for t, i in enumerate(range(-12, 20)):
        parts = x[i:, 2 : i + 5], x[-2, i:][:3], x[t : t + 2, 1], x[2, i::-2]
        assert out[t].tolist() == [part.sum() for part in parts]


def test_a_reversed_column_beside_a_new_array():
    @cuda.jit
    def copy(x, y):
        y[cuda.grid(1)] = x[cuda.grid(1)]

    x, y = np.arange(12.0).reshape(4, 3), cuda.device_array(4)
    copy[1, 4](cuda.to_device(x)[::-1, 1], y)
    np.testing.assert_array_equal(y.copy_to_host(), x[::-1, 1])


def test_mathematics():
    @cuda.jit
    def functions(x, z, out, halves, complexes):
        i = cuda.grid(1)
        out[0, i] = math.exp(x[i]) + math.sin(float32(x[i])) + math.gamma(x[i]) + x[i] ** 3
        out[1, i] = libdevice.sincos(x[i])[1] + libdevice.erfinvf(float32(0.5)) + round(x[i] * 3)
        out[2, i] = max(math.nan, x[i]) + min(x[i], 1, 0.75) + cuda.popc(i) + math.fmod(x[i], 0.3)
        half = float16(x[i])
        halves[i] = cuda.fp16.hsqrt(half) * half + int8(half)  # It rounds to the nearest.
        complexes[i] = cmath.exp(z[i]) * z[i].conjugate() / complex64(2j)

    x = np.linspace(0.1, 2.9, 32)
    z, out, half = x + 1j * x[::-1], np.zeros((3, 32)), x.astype(np.float16)
    halves, complexes = np.zeros_like(half), np.zeros_like(z)
    functions[1, 32](x, z, out, halves, complexes)
    bits = [i.bit_count() for i in range(32)]
    expected = [
        np.exp(x) + np.sin(x) + np.vectorize(math.gamma)(x) + x**3,
        np.cos(x) + 0.4769362762 + np.rint(x * 3),
        x + np.minimum(x, 0.75) + bits + np.fmod(x, 0.3),
    ]
    np.testing.assert_allclose(out, expected, rtol=1e-6)
    np.testing.assert_allclose(halves, np.sqrt(half) * half + np.rint(half), rtol=2e-3)
    np.testing.assert_allclose(complexes, np.exp(z) * z.conjugate() / 2j)


def test_fastmath_flushes_subnormal_numbers():
    def scale(x):
        x[0] *= x[1]

    for fastmath, expected in (False, 2.0**-130), (True, 0):
        x = np.float32([2.0**-100, 2.0**-30])
        cuda.jit(fastmath=fastmath)(scale)[1, 1](x)
        assert x[0] == expected


def test_atomics_and_warps():
    @cuda.jit
    def gather(x, totals, counts, lanes):
        i = cuda.grid(1)
        cuda.atomic.add(totals, 0, x[i])
        cuda.atomic.sub(totals, 1, x[i])
        cuda.atomic.max(totals, 2, x[i])
        cuda.atomic.nanmin(totals, -1, x[i])
        cuda.atomic.add(counts, (i % 2, -1), 1)
        cuda.atomic.cas(counts, (0, 0), 0, 5)
        cuda.atomic.xor(counts, (1, 0), i + 1)
        total = x[i]
        for step in (16, 8, 4, 2, 1):
            total += cuda.shfl_xor_sync(ALL_LANES, total, step)
        lanes[0, i], lanes[1, i] = total, cuda.shfl_up_sync(ALL_LANES, i, 1)
        lanes[2, i] = cuda.ballot_sync(ALL_LANES, i < 3) + cuda.all_sync(ALL_LANES, i > 31)
        lanes[3, i] = cuda.match_any_sync(ALL_LANES, i // 16)
        lanes[4, i] = cuda.syncthreads_count(int32(i < 5))
        lanes[4, i] += 10 * cuda.syncthreads_or(int32(i == 70))

    x, i = np.random.default_rng(0).integers(-99, 99, 128).astype(np.float64), np.arange(128)
    totals, counts = np.array([0, 0, -np.inf, np.nan]), np.zeros((2, 2), np.int32)
    lanes = np.zeros((5, 128))
    gather[2, 64](x, totals, counts, lanes)
    assert totals.tolist() == [x.sum(), -x.sum(), x.max(), x.min()]
    assert counts.tolist() == [[5, 64], [128, 64]]
    expected = [
        x.reshape(4, 32).sum(1).repeat(32),
        np.where(i % 32, i - 1, i),
        np.where(i < 32, 7, 1),
        np.where(i % 32 < 16, 0xFFFF, 0xFFFF0000),
        np.where(i < 64, 5, 10),
    ]
    np.testing.assert_array_equal(lanes % 2**32, np.mod(expected, 2**32))


def test_a_lock_and_a_barrier_across_the_grid():
    @cuda.jit
    def count(lock, total, seen):
        while cuda.atomic.cas(lock, 0, 0, 1) != 0:
            pass
        cuda.threadfence()
        total[0] += 1
        cuda.threadfence()
        cuda.atomic.exch(lock, 0, 0)
        cuda.cg.this_grid().sync()
        seen[cuda.grid(1)] = total[0]

    arrays = [np.zeros(size, np.int32) for size in (1, 1, 96)]
    count[3, 32](*arrays)
    assert arrays[2].tolist() == [96] * 96
    (kernel,) = count.overloads.values()
    with pytest.raises(CudaAPIError, match="COOPERATIVE_LAUNCH_TOO_LARGE"):
        count[kernel.max_cooperative_grid_blocks(32) + 1, 32](*arrays)


def test_kinds_of_memory_and_of_arguments(capfd):
    point = np.dtype([("id", np.int8), ("place", np.float32, 2), ("mass", np.float64)], align=True)

    @cuda.jit(device=True)
    def mirrored(value):
        tile = cuda.shared.array(8, float64)
        tile[cuda.threadIdx.x] = value
        cuda.syncthreads()
        return tile[-1 - cuda.threadIdx.x], 1

    @cuda.jit("int64(int64)", device=True)
    def factorial(n):
        return 1 if n < 2 else n * factorial(n - 1)

    @cuda.jit
    def mix(points, first, pair, flag, out):
        t, table = cuda.threadIdx.x, cuda.const.array_like(TABLE)
        whole, tile = cuda.shared.array(0, int32), cuda.local.array((2, 3), point)
        rest = cuda.shared.array(0, float32)[8:]
        whole[t], rest[t] = t, table[-1, t % 4]
        tile[1, t % 3] = points[t]
        value, one = mirrored(tile[1, t % 3].mass)
        out[t, :] = value + whole[7 - t] + rest[7 - t] + one + factorial(t)
        points[t].place[-1] = pair[0][t] * pair[1] + first.id if flag else 0
        if t == 0:
            print("line: 200000", len(whole), rest.size, 0.5)

    points, t, out = np.zeros(8, point), np.arange(8), np.zeros((2, 8)).T
    points["id"], points["mass"] = t + 3, t / 4
    mix[1, 8, 0, 64](points, points[:1].copy()[0], (t, 0.5), True, out)
    expected = (t / 4 + t + TABLE[-1, t % 4])[::-1] + 1 + [math.factorial(n) for n in t]
    np.testing.assert_array_equal(out.T, [expected, expected])
    np.testing.assert_array_equal(points["place"][:, 1], t / 2 + 3)
    cuda.synchronize()
    assert capfd.readouterr().out == "line: 200000 16 8 0.500000\n"
    (signature,) = mix.overloads
    assert mix.get_shared_mem_per_block()[signature] == 64
    assert mix.get_const_mem_size()[signature] >= TABLE.nbytes


def test_a_signature_takes_any_layout_and_converts_numbers():
    @cuda.jit(void(float32[:, :], int32, float32))
    def fill(x, offset, scale):
        row, column = cuda.grid(2)
        if row < x.shape[0] and column < x.shape[1]:
            x[row, column] += scale * (10 * row + column + offset)

    expected = np.zeros((4, 6), np.float32)
    whole = cuda.to_device(expected)
    for part in np.s_[:, :], np.s_[1:, 2:5], np.s_[::-1, ::-2], np.s_[:0]:
        fill[1, (np.int64(8), 8)](whole[part], 2**32 + 1, 2)
        rows, columns = np.indices(expected[part].shape)
        expected[part] += 2 * (10 * rows + columns + 1)
    np.testing.assert_array_equal(whole.copy_to_host(), expected)
    for shape in (0, 1), (1, 1025), (1, (1, 1, 65)), (1, 1, 0, 49 * 1024):
        with pytest.raises(CudaAPIError, match="CUDA_ERROR_INVALID_VALUE"):
            fill[shape](whole, 0, 0)


def test_exceptions_are_raised_only_under_debug():
    @cuda.jit(device=True, debug=True, opt=False)
    def inverse(n):
        return 12 // n

    def checked(x):
        t = cuda.threadIdx.x
        if x[t] < 0:
            raise ValueError("negative")
        x[t] = inverse(x[t])

    x, debugged = np.array([3, -1, 4]), cuda.jit(debug=True, opt=False)(checked)
    with pytest.raises(
        ValueError, match=r"'checked'.* tid=\[0, 0, 1\] ctaid=\[0, 0, 0\]: negative"
    ):
        debugged[1, 3](x)
    cuda.jit(checked)[1, 3](x)
    assert x.tolist() == [4, -1, 3]


def test_typing_is_numbas():
    @cuda.jit
    def allocates(x):
        x[0] = len([1, 2]) + np.zeros(3)[0]

    with pytest.raises(TypingError):
        allocates[1, 1](np.zeros(1))


def test_global_arrays_must_fit_in_constant_memory():
    large = np.arange(8200)

    @cuda.jit
    def look_up(x):
        x[0] = large[x[0]]

    with pytest.raises(LinkerError, match="too much global constant data"):
        look_up[1, 1](np.zeros(1, np.int64))


def test_a_function_in_cuda_cpp_is_linked(tmp_path):
    file = tmp_path / "twice.cu"
    file.write_text(
        'extern "C" __device__ int twice(long long* y, int x) { *y = 2 * x; return 0; }'
    )
    twice = cuda.declare_device("twice", int64(int32))

    @cuda.jit(link=[str(file)])
    def double(x):
        x[cuda.grid(1)] = twice(x[cuda.grid(1)])

    x = np.arange(4, dtype=np.int32)
    double[1, 4](x)
    assert x.tolist() == [0, 2, 4, 6]


def test_ptx_shows_where_float64_creeps_in():
    def halve(x):
        x[cuda.grid(1) // 3] *= 0.3

    ptx, _ = cuda.compile_ptx(halve, (float32[::1],), cc=(7, 5))
    assert ".entry" in ptx
    assert "mul.f64" in ptx.replace(".rn", "")
    assert "call" not in ptx
