import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.course.arrays import assert_close, blocks, floats, unwritten

ROWS, COLS = 101, 150


@pytest.fixture
def matrix(rng):
    """Rows that run from empty to nearly full, in no order."""
    density = rng.permutation(np.linspace(0, 0.9, ROWS) ** 2)
    return floats(rng, ROWS, COLS) * (rng.random((ROWS, COLS)) < density[:, None])


def coordinates(matrix):
    return [index.astype(np.int32) for index in matrix.nonzero()]


def row_starts(matrix):
    return np.pad(np.count_nonzero(matrix, axis=1).cumsum(), (1, 0)).astype(np.int32)


@pytest.mark.parametrize(("name", "threads_per_row"), [("csr", 1), ("csr_warp", 32)])
def test_spmv_by_rows(lesson, rng, matrix, name, threads_per_row):
    row, column = coordinates(matrix)
    x, y = floats(rng, COLS), unwritten(ROWS)
    launch = lesson(f"spmv_{name}")["spmv"][blocks(ROWS * threads_per_row, 96), 96]
    launch(ROWS, row_starts(matrix), column, matrix[row, column], x, y)
    assert_close(y, matrix.astype(float) @ x, 1e-4)


def test_spmv_by_entries(lesson, rng, matrix):
    row, column = coordinates(matrix)
    x, y = floats(rng, COLS), np.zeros(ROWS, np.float32)
    launch = lesson("spmv_coo")["spmv"][blocks(len(row), 128), 128]
    launch(len(row), row, column, matrix[row, column], x, y)
    assert_close(y, matrix.astype(float) @ x, 1e-4)


def test_breadth_first_search(lesson, rng):
    n = 301
    expand, edges = lesson("breadth_first")["expand"], rng.random((n, n)) < 0.012
    start, neighbour = row_starts(edges), coordinates(edges)[1]
    level = np.full(n, -1, np.int32)
    level[:2] = 0
    expected, frontier, depth = level.copy(), np.arange(2, dtype=np.int32), 0
    while len(frontier):
        depth += 1
        found, count = unwritten(n, np.int32), np.zeros(1, np.int32)
        launch = expand[blocks(len(frontier), 32), 32]
        launch(start, neighbour, level, frontier, len(frontier), found, count, depth)
        frontier = found[: count[0]]
        expected[edges[expected == depth - 1].any(0) & (expected < 0)] = depth
        assert_array_equal(np.sort(frontier), np.flatnonzero(expected == depth))
    assert depth > 3
    assert_array_equal(level, expected)
