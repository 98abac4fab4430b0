import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.course.arrays import assert_close, blocks, floats, unwritten

sizes = pytest.mark.parametrize("n", [1, 1003])


@sizes
def test_vector_add(lesson, rng, n):
    a, b, c = floats(rng, n), floats(rng, n), unwritten(n)
    lesson("vector_add")["vecAdd"][blocks(n, 256), 256](a, b, c, n)
    assert_array_equal(c, a + b)


@sizes
def test_grid_stride_loop(lesson, rng, n):
    x, y = rng.random(n), rng.random(n)
    expected = y + 0.3 * x
    lesson("daxpy_grid_stride")["daxpy"][3, 50](n, 0.3, x, y)
    assert_close(y, expected, 1e-14)


@sizes
def test_relu_four_at_a_time(lesson, rng, n):
    x, y = floats(rng, n), unwritten(n)
    lesson("relu_float4")["relu"][blocks(n, 4 * 64), 64](x, y, n)
    assert_array_equal(y, np.maximum(x, 0))


@sizes
def test_gelu(lesson, rng, n):
    x = 3 * floats(rng, n)
    expected = 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    lesson("gelu")["gelu"][blocks(n, 3 * 128), 128](x, n)
    assert_close(x, expected)


@pytest.mark.parametrize(("name", "dtype"), [("short", np.int16), ("double", np.float64)])
def test_reverse_in_place(lesson, name, dtype):
    data = np.arange(1003, dtype=dtype)
    reverse = lesson("reverse_in_place")["reverse"]
    reverse.specialize(name)[6, 100](data, len(data))
    assert_array_equal(data, np.arange(1003)[::-1])


def test_black_scholes(lesson, rng):
    n, rate, vol = 777, 0.02, 0.3
    spot, strike, years = rng.uniform(0.5, 3, (3, n)).astype(np.float32)
    call, put = unwritten(n), unwritten(n)
    kernel = lesson("black_scholes")["black_scholes"]
    kernel[blocks(n, 128), 128](call, put, spot, strike, years, rate, vol, n)

    cdf = np.vectorize(lambda d: 0.5 * math.erfc(-d / math.sqrt(2)))
    spread, discounted = vol * np.sqrt(years), strike * np.exp(-rate * years)
    d1 = np.log(spot / discounted) / spread + spread / 2
    expected = spot * cdf(d1) - discounted * cdf(d1 - spread)
    assert_close(call, expected)
    assert_close(put, expected - spot + discounted)


def test_monte_carlo_pi(lesson):
    hits = np.zeros(1, np.uint64)
    lesson("monte_carlo_pi")["throw_darts"][5, 70](hits, 100)

    state = np.arange(350, dtype=np.uint32) * np.uint32(2654435761) | 1
    draws = []
    for _ in range(200):
        state ^= state << 13
        state ^= state >> 17
        state ^= state << 5
        draws.append(state.astype(np.int64) >> 16)
    assert hits[0] == np.sum(np.square(draws[0::2]) + np.square(draws[1::2]) < 2**32)


def test_n_body(lesson, rng):
    n = 203
    bodies, out = rng.random((n, 4), np.float32), unwritten((n, 3))
    lesson("n_body")["accelerations"][blocks(n, 64), 64, 64 * 16](bodies, out, n)
    r = bodies[None, :, :3].astype(float) - bodies[:, None, :3]
    pull = bodies[:, 3] * (np.square(r).sum(-1) + 0.01) ** -1.5
    assert_close(out, np.einsum("ij,ijk->ik", pull, r), 1e-3)
