import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal

import gpu_notebook as gn
from tests.course.arrays import assert_close, blocks, floats, grid_over, integers, unwritten


@pytest.mark.parametrize("n", [2, 64, 1001])
def test_stencil_with_halo(lesson, rng, n):
    x, out = integers(rng, n), unwritten(n, np.int32)
    lesson("stencil_1d")["stencil_1d"][blocks(n, 64), 64](x, out, n)
    assert_array_equal(out, sliding_window_view(np.pad(x, 3), 7).sum(1))


def test_convolution_1d(lesson, rng):
    module, n = lesson("convolution_1d"), 333
    signal, taps, out = floats(rng, n), floats(rng, 15), unwritten(n)
    module["taps"].assign(taps)
    module["convolve"][blocks(n, 48), 48, 48 * 4](signal, out, n, 9)
    assert_close(out, np.correlate(signal, taps[:9], "same"))


def test_convolution_2d(lesson, rng):
    module, shape = lesson("convolution_2d"), (29, 50)
    image, weights, out = floats(rng, *shape), floats(rng, 5, 5), unwritten(shape)
    module["filter"].assign(weights)
    module["conv2d"][grid_over(shape, (12, 12)), (16, 16)](image, out, 50, 29)
    assert_close(out, np.tensordot(sliding_window_view(np.pad(image, 2), (5, 5)), weights))


def test_heat_equation_on_resident_data(lesson, rng):
    heat, expected = lesson("heat_2d")["heat"], rng.random((23, 41))
    u, following = gn.tensor(expected), gn.tensor(np.zeros_like(expected))
    for _ in range(5):
        heat[grid_over((23, 41), (12, 5)), (12, 5), 14 * 7 * 8](u, following, 41, 23, 0.2)
        u, following = following, u
        p = np.pad(expected, 1, "edge")
        around = p[1:-1, :-2] + p[1:-1, 2:] + p[:-2, 1:-1] + p[2:, 1:-1]
        expected = expected + 0.2 * (around - 4 * expected)
    assert_close(u.numpy(), expected, 1e-13)


@pytest.mark.parametrize(
    ("name", "grid", "block"),
    [("laplacian_3d", (3, 5, 4), (8, 3, 3)), ("laplacian_3d_marching", (4, 2), (8, 8))],
)
def test_laplacian(lesson, rng, name, grid, block):
    f = floats(rng, 11, 13, 22)
    out = np.zeros_like(f)
    lesson(name)["laplacian"][grid, block](f, out, 22, 13, 11)
    around = sum(np.roll(f, shift, axis) for shift in (-1, 1) for axis in range(3))
    assert_close(out, np.pad((around - 6 * f)[1:-1, 1:-1, 1:-1], 1))


@pytest.mark.parametrize("shape", [(1, 5), (70, 45)])
@pytest.mark.parametrize(
    ("name", "tile", "block"),
    [("naive", (16, 16), (16, 16)), ("tiled", (32, 32), (32, 8)), ("swizzled", (32, 32), 256)],
)
def test_transpose(lesson, rng, name, tile, block, shape):
    x, out = floats(rng, *shape), unwritten(shape[::-1])
    lesson(f"transpose_{name}")["transpose"][grid_over(shape, tile), block](x, out, *shape)
    assert_array_equal(out, x.T)
