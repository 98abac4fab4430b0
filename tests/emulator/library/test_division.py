"""Quotients and remainders on `cpu`, which has a way for each width and each kind of divisor."""

import numpy as np
import pytest

import gpu_notebook as gn
from tests.emulator.library.expressions import random_bits

SOURCE = """
template <class T> __global__ void divide(T* out, const T* x, const T* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (threadIdx.x % 7 == 3) return;
  T* row = out + i;
  auto both = [&](T divisor) { row[0] = x[i] / divisor, row[n] = x[i] % divisor, row += 2 * n; };
  both(y[i]);
  both(y[blockIdx.x]);
  both(1), both(7), both(64), both(1000000007);
}"""
CONSTANTS = (1, 7, 64, 1_000_000_007)
BLOCK = 64


def numbers(dtype, blocks, seed):
    """Of one size in each block, with those at which a way ends."""
    rng, bits = np.random.default_rng(seed), 8 * np.dtype(dtype).itemsize
    sizes = rng.choice([3, 12, 22, 23, 24, 25, 30, 31, 32, 33, 53, 64], blocks).clip(max=bits)
    shifts = np.repeat(bits - sizes, BLOCK).astype(f"u{bits // 8}")
    drawn = random_bits(shifts.dtype, len(shifts), seed)
    drawn = np.where(rng.random(len(drawn)) < 0.1, ~(drawn & 1), drawn) >> shifts
    drawn[-BLOCK:] = np.resize([1 << (bits - 1), 1, (1 << bits) - 1], BLOCK).astype(drawn.dtype)
    return drawn.view(dtype)


def truncated(x, y):
    rest = np.fmod(x, y)
    return (x - rest) // y, rest


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8", "u8"])
def test_quotients_and_remainders_are_those_of_numpy(machine, dtype):
    blocks = 512
    x, y = numbers(dtype, blocks, 0), numbers(dtype, blocks, 1)
    y[:blocks] = y[BLOCK - 1 :: BLOCK]
    y[y == 0] = 1
    shared = np.repeat(y[:blocks], BLOCK)
    for offset, divisors in enumerate((y, shared)):  # At a multiple, and just below one.
        x[offset::4] -= np.fmod(x, divisors)[offset::4]
        x[offset::8] -= x[offset::8] > 0
    out = np.zeros((4 + 2 * len(CONSTANTS), len(x)), dtype)
    kernel = gn.compile(SOURCE, check=False)["divide"].specialize(np.dtype(dtype))
    kernel[blocks, BLOCK](out, x, y, len(x))
    expected = [part for each in (y, shared, *CONSTANTS) for part in truncated(x, each)]
    np.testing.assert_array_equal(out, np.where(np.arange(len(x)) % BLOCK % 7 == 3, 0, expected))
