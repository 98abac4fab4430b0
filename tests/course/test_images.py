import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal

from tests.course.arrays import floats, grid_over, unwritten

SHAPE = HEIGHT, WIDTH = 37, 53


def test_grayscale(lesson, rng):
    rgb, gray = rng.integers(0, 256, (*SHAPE, 3), np.uint8), unwritten(SHAPE, np.uint8)
    lesson("grayscale")["to_gray"][grid_over(SHAPE, (16, 16)), (16, 16)](gray, rgb, WIDTH, HEIGHT)
    assert_array_equal(gray, rgb @ np.array([77, 150, 29]) >> 8)


def test_box_blur(lesson, rng):
    image, out = rng.integers(0, 256, SHAPE, np.uint8), unwritten(SHAPE, np.uint8)
    lesson("box_blur")["blur"][grid_over(SHAPE, (10, 7)), (10, 7)](image, out, WIDTH, HEIGHT, 2)

    def window_sums(array):
        return sliding_window_view(np.pad(array, 2), (5, 5)).sum((2, 3))

    assert_array_equal(out, window_sums(image) // window_sums(np.ones_like(image)))


def test_sobel(lesson, rng):
    image, edges = rng.integers(0, 256, SHAPE, np.uint8), unwritten(SHAPE, np.int16)
    lesson("sobel")["sobel"][grid_over(SHAPE, (32, 4)), (32, 4)](image, edges, WIDTH, HEIGHT)
    windows = sliding_window_view(np.pad(image, 1, "edge"), (3, 3))
    weights = np.outer([1, 2, 1], [-1, 0, 1])
    assert_array_equal(edges, sum(abs(np.tensordot(windows, w)) for w in (weights, weights.T)))


def test_median_filter(lesson, rng):
    image, out = floats(rng, *SHAPE), np.zeros(SHAPE, np.float32)
    lesson("median_filter")["median3x3"][grid_over(SHAPE, (8, 8)), (8, 8)](
        image, out, WIDTH, HEIGHT
    )
    assert_array_equal(out, np.pad(np.median(sliding_window_view(image, (3, 3)), (2, 3)), 1))


def test_mandelbrot(lesson):
    step, limit = 1 / 16, 24  # Few enough steps that fused multiplies change no count.
    counts = unwritten(SHAPE, np.int32)
    kernel = lesson("mandelbrot")["mandelbrot"]
    kernel[grid_over(SHAPE, (16, 8)), (16, 8)](counts, WIDTH, HEIGHT, step, limit)

    y, x = np.indices(SHAPE) * step
    c = x - 2 + 1j * (y - 1)
    z, expected = np.zeros_like(c), np.zeros(SHAPE, int)
    for _ in range(limit):
        inside = z.real**2 + z.imag**2 <= 4
        z = np.where(inside, z * z + c, z)
        expected += inside
    assert_array_equal(counts, expected)


def test_game_of_life(lesson, rng):
    life = lesson("game_of_life")["life"]
    now, following = rng.random(SHAPE) < 0.4, np.zeros(SHAPE, bool)
    expected = now.copy()
    for _ in range(3):
        life[4, 96](now, following, WIDTH, HEIGHT)
        now, following = following, now
        alive = sliding_window_view(np.pad(expected, 1, "wrap"), (3, 3)).sum((2, 3)) - expected
        expected = (alive == 3) | (alive == 2) & expected
    assert_array_equal(now, expected)
