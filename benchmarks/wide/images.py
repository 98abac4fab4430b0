"""Images that are `n` wide and three quarters as high, and stencils in one and three dimensions."""

from typing import Any

import numpy as np

from benchmarks.workloads import Array, Plan, Workload, blocks, floats, integers

_MANDELBROT_LIMIT = 100


def grayscale(plan: Plan) -> Workload:
    w, h = _extent(plan)
    rgb = integers(0, 256, h, w, 3, dtype=np.uint8)
    expected = rgb @ np.array([77, 150, 29], np.uint16) >> 8
    return plan.launch(plan.over(w, h), [np.zeros((h, w), np.uint8), rgb, w, h], expected, result=0)


def box_blur(plan: Plan) -> Workload:
    w, h = _extent(plan)
    image = integers(0, 256, h, w, dtype=np.uint8)
    total, seen = (sum(_shifts(x, 2)) for x in (image.astype(np.int16), np.ones((h, w), np.int16)))
    arguments = [image, np.zeros_like(image), w, h, 2]
    return plan.launch(plan.over(w, h), arguments, np.asarray(total // seen))


def sobel(plan: Plan) -> Workload:
    w, h = _extent(plan)
    image = integers(0, 256, h, w, dtype=np.uint8)
    weights = np.outer([1, 2, 1], [-1, 0, 1]).astype(np.int16)
    gx, gy = (_correlate(image, each, "edge") for each in (weights, weights.T))
    arguments = [image, np.zeros((h, w), np.int16), w, h]
    return plan.launch(plan.over(w, h), arguments, abs(gx) + abs(gy))


def median_filter(plan: Plan) -> Workload:
    w, h = _extent(plan)
    image = floats(h, w)
    expected = np.pad(np.sort(_shifts(image, 1), 0)[4, 1:-1, 1:-1], 1)
    return plan.launch(plan.over(w, h), [image, np.zeros_like(image), w, h], expected)


def mandelbrot(plan: Plan) -> Workload:
    w, h = _extent(plan)
    step = 2.75 / w
    y, x = np.indices((h, w)).reshape(2, -1) * step
    c, left = x - 2 + 1j * (y - 1), np.arange(h * w)
    z, counts = np.zeros_like(c), np.zeros(h * w, np.int32)
    for _ in range(_MANDELBROT_LIMIT):
        inside = z.real**2 + z.imag**2 <= 4
        z, c, left = z[inside], c[inside], left[inside]
        z = z * z + c
        counts[left] += 1
    arguments = [np.zeros_like(counts), w, h, np.float64(step), _MANDELBROT_LIMIT]
    return plan.launch(plan.over(w, h), arguments, counts)


def game_of_life(plan: Plan) -> Workload:
    w, h = _extent(plan)
    now = floats(h, w) < 0.4
    alive = sum(_shifts(now.astype(np.int8), 1, "wrap")) - now
    expected = (alive == 3) | (alive == 2) & now
    return plan.launch(plan.over(w * h), [now, np.zeros_like(now), w, h], expected)


def stencil_1d(plan: Plan) -> Workload:
    x = integers(-1000, 1000, plan.n)
    expected = np.convolve(x, np.ones(7, np.int32), "same")
    return plan.launch(plan.over(plan.n), [x, np.zeros_like(x), plan.n], expected)


def convolution_1d(plan: Plan) -> Workload:
    x, taps = floats(plan.n), floats(15)
    return plan.launch(
        plan.over(plan.n),
        [x, np.zeros_like(x), plan.n, 9],
        np.correlate(x, taps[:9], "same"),
        shared_bytes=4 * plan.threads,
        constants={"taps": taps},
    )


def convolution_2d(plan: Plan) -> Workload:
    w, h = _extent(plan)
    image, weights = floats(h, w), floats(5, 5)
    grid, arguments = (blocks(w, 12), blocks(h, 12)), [image, np.zeros_like(image), w, h]
    return plan.launch(grid, arguments, _correlate(image, weights), constants={"filter": weights})


def heat(plan: Plan) -> Workload:
    w, h = _extent(plan)
    u = floats(h, w).astype(float)
    expected = u + 0.2 * _correlate(u, np.array([[0, 1, 0], [1, -4, 1], [0, 1, 0]]), "edge")
    patch = 8 * (plan.block[0] + 2) * (plan.block[1] + 2)
    arguments = [u, np.zeros_like(u), w, h, np.float64(0.2)]
    return plan.launch(plan.over(w, h), arguments, expected, shared_bytes=patch)


def laplacian(plan: Plan) -> Workload:
    n = plan.n
    return plan.launch(plan.over(n, n, n), *_laplacian(n))


def laplacian_marching(plan: Plan) -> Workload:
    side = blocks(plan.n - 2, 6)
    return plan.launch((side, side), *_laplacian(plan.n), loops="laplacian_3d")


def _laplacian(n: int) -> tuple[list[Any], Array]:
    f = floats(n, n, n)
    around = sum(np.roll(f, shift, axis) for shift in (-1, 1) for axis in range(3))
    return [f, np.zeros_like(f), n, n, n], np.pad((around - 6 * f)[1:-1, 1:-1, 1:-1], 1)


def _extent(plan: Plan) -> tuple[int, int]:
    return plan.n, plan.n * 3 // 4


def _shifts(image: Array, radius: int, edges: Any = "constant") -> list[Array]:
    """The image as seen from each place in a square window."""
    padded, (h, w), steps = np.pad(image, radius, edges), image.shape, range(2 * radius + 1)
    return [padded[y : y + h, x : x + w] for y in steps for x in steps]


def _correlate(image: Array, weights: Array, edges: str = "constant") -> Array:
    shifts = _shifts(image, len(weights) // 2, edges)
    return np.asarray(sum(map(np.multiply, weights.flat, shifts)))
