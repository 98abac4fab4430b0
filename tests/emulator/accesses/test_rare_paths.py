"""Tuned loops that leave their usual path in each round, while their sums are in registers.

Which registers a call preserves depends on the system, so `.ci/platforms` runs these on each.
"""

import numpy as np
import pytest

import gpu_notebook as gn

SOURCE = """
__global__ void columns(const float* x, const double* angles, const int* at, short* marks,
                        double* out, int width, int height) {
  int t = threadIdx.x;
  if (t >= width) return;
  float sum = 0, gathered = 0;
  double waves = 0;
  for (int k = 0; k < height; k++) {
    int i = (height - 1) * width + t - k % 2 * width;  // The last row has a ragged end.
    sum += x[i] * k;
    gathered += x[at[i] / (k + 1)];
    waves += sin(angles[t] * k) + exp(-0.1 * t);
    marks[k * width + t] = k + t;
  }
  out[t] = sum + 3 * gathered + waves;
}
__global__ void rows(const float* x, float* y, const int* at, int width, int height) {
  int t = threadIdx.x;
  if (t >= height) return;
  float sum = x[3 * at[t]] + 2 * x[3 * at[t] + 1] + 4 * x[3 * at[t] + 2];
  for (int k = 0; k < width; k++) y[t * width + k] = sum += x[t * width + k];
}"""
WIDTH, HEIGHT = 41, 53
X = (np.arange(WIDTH * HEIGHT) ** 2 % 101).astype(np.float32).reshape(HEIGHT, WIDTH)


@pytest.fixture
def module(tuned):
    return gn.compile(SOURCE, device="cpu", check=False)


def test_ragged_ends_gathers_and_the_c_library(module):
    t, k = np.arange(WIDTH), np.arange(HEIGHT)[:, None]
    angles = np.where(t % 5, t / 7, 1e9)  # Only the C library takes the large ones.
    at = np.random.default_rng(0).permutation(X.size).astype(np.int32)
    marks, out = np.zeros(X.shape, np.int16), np.zeros(WIDTH)
    module["columns"][1, 64](X, angles, at, marks, out, WIDTH, HEIGHT)
    i = (HEIGHT - 1 - k % 2) * WIDTH + t
    terms = X.flat[i] * k + 3 * X.flat[at[i] // (k + 1)] + np.sin(angles * k) + np.exp(-0.1 * t)
    np.testing.assert_allclose(out, terms.sum(0), rtol=1e-13)
    np.testing.assert_array_equal(marks, k + t)
    at[-2] = X.size
    with pytest.raises(gn.KernelError, match=rf"\(39, 0, 0\).* read x\[{X.size}\]"):
        module["columns"][1, 64](X, angles, at, marks, out, WIDTH, HEIGHT)


def test_fields_and_rows(module):
    y, at = np.zeros_like(X), np.arange(HEIGHT, dtype=np.int32) * 7 % HEIGHT
    module["rows"][1, 64](X, y, at, WIDTH, HEIGHT)
    starts = X.ravel()[: 3 * HEIGHT].reshape(-1, 3)[at] @ [1, 2, 4]
    np.testing.assert_array_equal(y, starts[:, None] + X.cumsum(1))
