"""Sorting and merging `n` keys."""

from dataclasses import replace

import numpy as np

from benchmarks.workloads import Array, Plan, Workload, blocks, floats, integers

_FLIP = 63  # The first step of a merge of runs of 32.
_MERGED_BY_A_THREAD = 8


def bitonic_shared(plan: Plan) -> Workload:
    return replace(_sections(plan, floats(plan.n)), shared_bytes=4 * plan.threads)


def radix(plan: Plan) -> Workload:
    return _sections(plan, integers(0, 1 << 32, plan.n, dtype=np.uint32))


def bitonic_step(plan: Plan) -> Workload:
    keys, i = integers(0, 1 << 30, plan.n), np.arange(plan.n, dtype=np.int32)
    j = np.where(i ^ _FLIP < plan.n, i ^ _FLIP, i)
    expected = np.where(i < j, np.minimum(keys, keys[j]), np.maximum(keys, keys[j]))
    return plan.launch(plan.over(plan.n), [keys, plan.n, _FLIP], expected, restored=(0,))


def odd_even(plan: Plan) -> Workload:
    """Its one block has a thread for each pair."""
    keys, plan = integers(0, 1 << 30, plan.n), replace(plan, block=(blocks(plan.n, 2),))
    return plan.launch((1,), [keys, plan.n], np.sort(keys), restored=(0,))


def merge(plan: Plan) -> Workload:
    keys = integers(0, 1 << 30, plan.n)
    a, b = (np.sort(half) for half in np.array_split(keys, 2))
    arguments = [a, len(a), b, len(b), np.zeros_like(keys), _MERGED_BY_A_THREAD]
    return plan.launch(plan.over(blocks(plan.n, _MERGED_BY_A_THREAD)), arguments, np.sort(keys))


def _sections(plan: Plan, keys: Array) -> Workload:
    parts = np.split(keys, range(plan.threads, plan.n, plan.threads))
    expected = np.concatenate([np.sort(part) for part in parts])
    arguments = [keys, plan.n]
    return plan.launch((len(parts),), arguments, expected, restored=(0,), implied=(plan.threads,))
