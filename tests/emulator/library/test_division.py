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


FLAT = """
template <class T> __global__ void flat(T* out, const int* x, T width, T height, T start, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  T plane = i / (width * height), rest = i % (width * height), row = rest / width;
  out[i] = plane, out[n + i] = row, out[2 * n + i] = rest % width;
  out[3 * n + i] = (i - 70) / width, out[4 * n + i] = (i + start) % width;
  out[5 * n + i] = x[i / width] + x[i % width];
}"""


@pytest.mark.parametrize("block", [(96, 1), (100, 1), (8, 4), (1, 16)], ids=str)
def test_flat_indices_in_a_loop_and_in_any_block(cpu, tuned, block):
    """The vectors of one gang may go to different versions."""
    source = """__global__ void k(int* out, const int* x, int width, int rounds, int n) {
      int i = (blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x, sum = 0;
      int column = i % width, other = i % 70;
      if (i >= n) return;
      for (int k = 0; k < rounds; k++) sum += x[k * width + column] * (k + other);
      out[i] = sum + x[i / width];
    }"""
    kernel, i, k = gn.compile(source, check=False)["k"], np.arange(999), np.arange(20)[:, None]
    for width in 50, 64:
        x, out = random_bits(np.int32, 20 * width, 0) >> 16, np.zeros(999, np.int32)
        kernel[70, block](out, x, width, 20, 999)
        expected = (x[k * width + i % width] * (k + i % 70)).sum(0) + x[i // width]
        np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8"])
def test_flat_indices_with_rows_of_any_length(cpu, tuned, dtype):
    """A tuned build has a version for gangs that lie within one row."""
    kernel, n = gn.compile(FLAT, check=False)["flat"].specialize(np.dtype(dtype)), 1000
    i, x = np.arange(n, dtype=dtype), np.arange(n, dtype=np.int32) ** 2
    out = np.zeros((6, n), dtype)
    for width, height in (16, 3), (48, 1), (256, 2), (100, 2), (1, 16), (1 << 30, 1):
        kernel[8, 128](out, x, width, height, 5, n)
        rest = i % (width * height)
        expected = [i // (width * height), rest // width, rest % width]
        expected += [truncated(i - 70, width)[0], (i + 5) % width, x[i // width] + x[i % width]]
        np.testing.assert_array_equal(out, expected, err_msg=f"{width} by {height}")
    kernel[8, 128](out, x, 100, 1, (1 << 31) - 500, n)
    np.testing.assert_array_equal(out[4], np.fmod(i + i.dtype.type((1 << 31) - 500), 100))
    with pytest.raises(gn.KernelError, match=r"(?s)line 8.*thread \(60, 0, 0\).*read x\[60\]"):
        kernel[8, 128](out, x[:60].copy(), 64, 1, 5, n)
    with pytest.raises(gn.KernelError, match=r"division by zero in .*line 5"):
        kernel[8, 128](out, x, 32, 0, 5, n)
    if dtype != "u4":
        kernel[8, 128](out, x, -1024, -1, 5, n)
        np.testing.assert_array_equal(out[2], i)
        with pytest.raises(gn.KernelError, match=r"thread \(32, 0, 0\).*read x\[-1\]"):
            kernel[1, 128](out, x, -32, -1, 5, n)
