"""Layers of neural networks."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.course.arrays import assert_close, blocks, floats, unwritten

ROWS = 13
widths = pytest.mark.parametrize("cols", [3, 517])


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


@widths
@pytest.mark.parametrize(
    ("name", "shape"), [("block", (ROWS, 128, 4 * 128)), ("online", (blocks(ROWS, 4), 128))]
)
def test_softmax(lesson, rng, name, shape, cols):
    logits, probs = 4 * floats(rng, ROWS, cols) + 100, unwritten((ROWS, cols))
    lesson(f"softmax_{name}")["softmax"][shape](logits, probs, ROWS, cols)
    assert_close(probs, softmax(logits.astype(float)))


@widths
def test_layer_norm(lesson, rng, cols):
    x, gain, shift = floats(rng, ROWS, cols), floats(rng, cols), floats(rng, cols)
    out = unwritten((ROWS, cols))
    lesson("layer_norm")["layer_norm"][ROWS, 96](out, x, gain, shift, cols, 1e-5)
    normal = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
    assert_close(out, normal * gain + shift, 1e-4)


@widths
def test_rms_norm_in_half_precision(lesson, rng, cols):
    x, weight = floats(rng, ROWS, cols).astype(np.float16), floats(rng, cols).astype(np.float16)
    out = unwritten((ROWS, cols), np.float16)
    lesson("rms_norm_half")["rms_norm"][ROWS, 32](out, x, weight, cols, 1e-5)
    mean_square = np.square(x, dtype=float).mean(1, keepdims=True)
    assert_close(out, x / np.sqrt(mean_square + 1e-5) * weight, 1e-3)


def test_max_pool(lesson, rng):
    x, out = floats(rng, 5, 11, 16), unwritten((5, 4, 6))
    lesson("max_pool")["max_pool"][blocks(out.size, 64), 64](x, out, out.size, 11, 16, 3)
    padded = np.pad(x, ((0, 0), (0, 1), (0, 2)), constant_values=-np.inf)
    assert_array_equal(out, padded.reshape(5, 4, 3, 6, 3).max((2, 4)))


@pytest.mark.parametrize("causal", ["false", "true"])
def test_flash_attention(lesson, rng, causal):
    heads, n, d, tile = 3, 77, 16, 12
    q, k, v = floats(rng, 3, heads, n, d)
    out = unwritten(q.shape)
    module = lesson("flash_attention")
    kernel = module["attention"].specialize(d, tile, causal)
    kernel[(blocks(n, 32), heads), 32, 2 * tile * d * 4](q, k, v, out, n)

    scores = q.astype(float) @ k.mT / np.sqrt(d)
    if causal == "true":
        scores = np.where(np.tri(n, dtype=bool), scores, -np.inf)
    assert_close(out, softmax(scores) @ v)
