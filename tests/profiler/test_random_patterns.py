"""Seeded index patterns, against a model in NumPy."""

import math

import numpy as np
import pytest

import gpu_notebook as gn
from tests.profiler.kernels import line_of

TYPES = {"uchar1": 1, "short1": 2, "float": 4, "double": 8, "float2": 8, "float4": 16}
ELEMENTS, ROUNDS = 256, 3
SOURCE = """
#define TRY(T, name) __shared__ T name[256]; name[i] = ((const T*)data)[i]
__global__ void scatter(const void* data, const int* indices, const int* rounds, int* lock) {
  int threads = blockDim.x * blockDim.y * blockDim.z;
  int row = threadIdx.z * blockDim.y + threadIdx.y;
  int t = blockIdx.x * threads + row * blockDim.x + threadIdx.x;
#if SPINS
  while (atomicAdd(lock, 0)) {}
#endif
  for (int round = 0; round < rounds[t]; round++) {
    int i = indices[3 * t + round];
    if (i < 0) continue;
""" + "".join(f"    TRY({name}, shared_{name});\n" for name in TYPES)
SOURCE += "  }\n  __syncthreads();\n}"


def sectors(indices, width):
    return len(np.unique(indices[indices >= 0] * width // 32))


def conflicts(indices, width):
    total = 0
    for part in np.split(indices, max(width // 4, 1)):
        starts = part[part >= 0] * width
        words = np.unique((starts[:, None] + np.arange(width)) // 4)
        total += np.bincount(words % 32, minlength=1).max(initial=1) - 1
    return total


def pattern(rng, count):
    """Indices for each thread and round, of which some are -1, and each thread's rounds."""
    threads = np.arange(count)[:, None]
    strided = threads * rng.integers(0, 34) + rng.integers(0, 256, ROUNDS)
    shifted = rng.integers(0, 96, 32)[threads % 32] + rng.integers(0, 160, ROUNDS)
    scattered = rng.integers(0, rng.choice([4, 256]), (count, ROUNDS))
    indices = rng.choice([strided % 256, shifted, scattered])
    indices[rng.random(indices.shape) < rng.choice([0, 0, 0.3, 0.97])] = -1
    return indices.astype(np.int32), rng.integers(rng.choice([0, 3]), 4, count, np.int32)


def in_warps(values, block, filler):
    """A row of 32 for each warp."""
    rows = values.reshape(-1, math.prod(block))
    return np.pad(rows, [(0, 0), (0, -rows.shape[1] % 32)], constant_values=filler).reshape(-1, 32)


def parts(flags, mask):
    """How many warps have lanes in `mask`, and in how many those disagree."""
    return mask.any(1).sum(), ((flags & mask).any(1) & (~flags & mask).any(1)).sum()


@pytest.mark.parametrize("spins", [0, 1], ids=["in lockstep", "one thread at a time"])
def test_counts_equal_the_models(seeds, spins):
    kernel = gn.compile(SOURCE, device="cpu", defines={"SPINS": spins})["scatter"]
    data, lock = np.zeros(16 * ELEMENTS, np.uint8), np.zeros(1, np.int32)
    blocks = [(32,), (96,), (64, 2), (16, 16), (1,), (45,), (7, 5, 3)]
    for seed in seeds(range(28)):
        rng, block = np.random.default_rng(seed), blocks[seed % len(blocks)]
        indices, rounds = pattern(rng, 3 * math.prod(block))
        lines = kernel[3, block].profile(data, indices, rounds, lock).lines
        lasts = in_warps(rounds, block, -1)
        wanted = [in_warps(indices[:, n], block, -1) for n in range(ROUNDS)]
        loop = np.sum([parts(lasts > n, lasts >= n) for n in range(ROUNDS + 1)], axis=0)
        skip = np.sum([parts(wanted[n] < 0, lasts > n) for n in range(ROUNDS)], axis=0)
        for text, expected in ("for (", loop), ("continue", skip):
            found = lines.get(line_of(SOURCE, text))  # None if no thread came so far.
            counts = [found.branches, found.divergent_branches] if found else [0, 0]
            assert counts == list(expected), seed
        rows = np.concatenate([np.where(lasts > n, wanted[n], -1) for n in range(ROUNDS)])
        rows = rows[(rows >= 0).any(1)]
        for name, width in TYPES.items():
            line = line_of(SOURCE, f"TRY({name},")
            assert (line in lines) == bool(len(rows)), seed
            if line in lines:
                loads, stores = lines[line].global_loads, lines[line].shared_stores
                assert loads.requests == stores.requests == len(rows), seed
                assert loads.bytes == width * (rows >= 0).sum(), seed
                assert loads.sectors == sum(sectors(row, width) for row in rows), seed
                assert stores.bank_conflicts == sum(conflicts(row, width) for row in rows), seed
