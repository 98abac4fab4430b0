"""Blocks that hand data on by fences and atomics: the screen against the checker."""

import warnings

import numpy as np

import gpu_notebook as gn
from gpu_notebook.backends.cpu.screening import Screen

NOTHING, READ, WRITE, ADD, TICKET, FENCE, RESET = range(7)
WARP, BLOCK = 1, 2
BLOCKS, THREADS, STEPS = 3, 64, 8
SOURCE = f"""
__global__ void follow(const int* kinds, const int* places, const int* syncs,
                       int* data, int* counters, int* sums) {{
  int i = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
  for (int step = 0; step < {STEPS}; step++) {{
    int at = step * {BLOCKS * THREADS} + i, kind = kinds[at], place = places[at];
    if (kind == {READ}) sum += data[place];
    if (kind == {WRITE}) data[place] = at + 1;
    if (kind == {ADD}) atomicAdd(data + place, 1);
    if (kind == {TICKET}) sum += atomicAdd(counters + place, 1);
    if (kind == {FENCE}) __threadfence();
    if (kind == {RESET}) counters[place] = -at;
    if (syncs[step] == {WARP}) __syncwarp();
    if (syncs[step] == {BLOCK}) __syncthreads();
  }}
  sums[i] = sum;
}}"""


def random_protocol(rng):
    """Each block acquires, works and releases, but with slips in what is done and by whom."""
    kinds, places = np.zeros((2, STEPS, BLOCKS, THREADS), np.int32)
    slips = rng.choice([0.02, 0.1, 0.3])
    for block in range(BLOCKS):
        work = rng.choice([READ, WRITE, ADD], 3)
        last = RESET if block == BLOCKS - 1 or rng.random() < slips else NOTHING
        for step, kind in enumerate([TICKET, *work, FENCE, TICKET, last, NOTHING]):
            for _ in range(1 + (rng.random() < slips)):
                at = step, block, rng.choice([1, 32]) if rng.random() < slips else 0
                kinds[at] = rng.integers(RESET + 1) if rng.random() < slips else kind
                places[at] = rng.random() < slips
    return kinds, places, rng.choice(3, STEPS, p=[0.5, 0.1, 0.4]).astype(np.int32)


def test_it_passes_no_launch_that_the_checker_reports(seeds, monkeypatch):
    follow, passes, verdicts = gn.compile(SOURCE, check=True)["follow"], Screen.passes, []

    def is_reported(protocol, screen):
        monkeypatch.setattr(Screen, "passes", screen)
        arrays = (np.zeros(size, np.int32) for size in (2, 2, BLOCKS * THREADS))
        try:
            with warnings.catch_warnings(action="error"):
                follow[BLOCKS, THREADS](*protocol, *arrays)
        except (gn.KernelError, gn.KernelWarning):
            return True
        return False

    for seed in seeds([0]):
        rng = np.random.default_rng(seed)
        for number in range(500):
            protocol = random_protocol(rng)
            is_reported(protocol, lambda *given: verdicts.append(passes(*given)) or True)
            if verdicts[-1]:
                assert not is_reported(protocol, lambda *_: False), (seed, number)
        assert 100 < sum(verdicts[-500:]) < 400, seed
