"""The checker against a plain model, which compares every pair of a launch's accesses."""

import itertools

import numpy as np

import gpu_notebook as gn

NOTHING, READ, WRITE, ATOMIC = range(4)
WARP, BLOCK = 1, 2
BLOCKS, THREADS, STEPS = 2, 64, 5
SOURCE = f"""
__global__ void follow(const int* kinds, const int* places, const int* syncs, int* a, int* sums) {{
  __shared__ int s[2];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (t < 2) s[t] = 0;
  __syncthreads();
  for (int step = 0; step < {STEPS}; step++) {{
    int at = step * {BLOCKS * THREADS} + i;
    int* p = places[at] < 2 ? s + places[at] : a + places[at];
    if (kinds[at] == {READ}) sums[i] += *p;
    if (kinds[at] == {WRITE}) *p = (at + 1) * 100;
    if (kinds[at] == {ATOMIC}) atomicAdd(p, 1);
    if (syncs[step] == {WARP}) __syncwarp();
    if (syncs[step] == {BLOCK}) __syncthreads();
  }}
}}"""


def has_race(kinds, places, syncs):
    for first, second in itertools.combinations(map(tuple, np.argwhere(kinds)), 2):
        (start, block, one), (end, other_block, other) = first, second
        if places[first] != places[second] or kinds[first] == kinds[second] != WRITE:
            continue
        if block != other_block:
            if places[first] >= 2:
                return True
            continue
        needed = 0 if one == other else WARP if one // 32 == other // 32 else BLOCK
        if syncs[start:end].max(initial=0) < needed:
            return True
    return False


def test_it_finds_a_race_exactly_when_there_is_one(seeds):
    follow = gn.compile(SOURCE, check=True)["follow"]
    for seed in seeds([0]):
        compare_launches(follow, seed)


def compare_launches(follow, seed):
    rng, races = np.random.default_rng(seed), 0
    for number in range(1500):
        kinds, places = np.zeros((2, STEPS, BLOCKS, THREADS), np.int32)
        syncs, usual = rng.integers(3, size=STEPS, dtype=np.int32), rng.choice([READ, ATOMIC])
        for _ in range(rng.integers(2, 9)):
            at = rng.integers(STEPS), int(rng.random() < 0.1), rng.choice([0, 1, 2, 32, 33])
            kinds[at] = usual if rng.random() < 0.7 else rng.integers(READ, ATOMIC + 1)
            places[at] = number % 2 * 2
        try:
            a, sums = np.zeros(4, np.int32), np.zeros(BLOCKS * THREADS, np.int32)
            follow[BLOCKS, THREADS](kinds, places, syncs, a, sums)
            found = None
        except gn.KernelError as error:
            found, races = error.kind, races + 1
        assert found == ("race" if has_race(kinds, places, syncs) else None), (seed, number)
    assert 300 < races < 1200, seed
