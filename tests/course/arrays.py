"""Inputs, outputs and grids for the lessons."""

import numpy as np


def blocks(count, each):
    return -(-count // each)


def grid_over(shape, block):
    """The grid that covers an array, whose last axis is x."""
    return tuple(blocks(size, each) for size, each in zip(shape[::-1], block, strict=True))


def floats(rng, *shape):
    return rng.standard_normal(shape, dtype=np.float32)


def integers(rng, *shape):
    return rng.integers(-1000, 1000, shape, dtype=np.int32)


def unwritten(shape, dtype=np.float32):
    """An output in which a missing store shows."""
    return np.full(shape, np.nan if np.dtype(dtype).kind == "f" else 123, dtype)


def sections(array, size):
    return np.split(array, range(size, len(array), size))


def assert_close(actual, expected, tolerance=1e-5):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, equal_nan=False)
