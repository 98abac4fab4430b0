"""Stores that go past the caches, which small arrays are made to use here."""

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.emulator.emission import streaming

SOURCE = """
__global__ void k(const float* x, float* out, float4* quads, double* wide, int n, int shift) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float v = x[i];
    out[i + shift] = -1;
    if (i != 70) out[i + shift] = v;
    quads[i + shift] = make_float4(v, v + 1, v + 2, v + 3);
    wide[i] = v;
}
"""


@pytest.mark.parametrize("shift", [0, 3, 16])
def test_ragged_and_misaligned_ends(cpu, tuned, monkeypatch, shift):
    monkeypatch.setattr(streaming, "MIN_ARRAY_BYTES", 0)
    monkeypatch.setattr(streaming, "MIN_LAUNCH_BYTES", 0)
    n, x = 5001, np.arange(5100, dtype=np.float32)
    out, quads, wide = np.zeros_like(x), np.zeros((len(x), 4), np.float32), np.zeros(len(x))
    gn.compile(SOURCE, check=False)["k"][40, 128](x, out, quads, wide, n, shift)
    written = np.roll(x < n, shift)
    np.testing.assert_array_equal(out, np.roll(np.where(x == 70, -1, x), shift) * written)
    np.testing.assert_array_equal(quads, (x[:, None] - shift + np.arange(4)) * written[:, None])
    np.testing.assert_array_equal(wide, x * (x < n))
