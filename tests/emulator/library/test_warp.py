"""Shuffles, votes, matches and reductions, with masks and widths."""

import functools

import numpy as np
import pytest

import gpu_notebook as gn
from tests.emulator.library.expressions import check, random_bits

THREAD = np.arange(64)
LANE = THREAD % 32
MEMBERS = 0x9234F0A6  # an irregular set of lanes


def per_warp(function, values, members=True):
    """Gives each thread `function` of the values of its warp's members."""
    chosen = np.broadcast_to(members, 64).reshape(2, 32)
    warps = zip(values.reshape(2, 32), chosen, strict=True)
    return np.repeat([function(warp[mask]) for warp, mask in warps], 32)


def ballot(predicate):
    return per_warp(np.sum, predicate.astype(np.int64) << LANE)


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8", "u8", "f4", "f8"])
def test_shuffles(build, dtype):
    is_float = dtype.startswith("f")
    x = np.sqrt(THREAD).astype(dtype) if is_float else random_bits(dtype, 64, 0)
    expected = {"__shfl_down_sync(~0u, x, 16)": x[np.where(LANE < 16, THREAD + 16, THREAD)]}
    for width in (2, 8, 32):
        rank = THREAD % width
        partner = THREAD ^ 9
        sources = {
            "__shfl_sync(~0u, x, i * 7 - 40, {})": THREAD - rank + (THREAD * 7 - 40) % width,
            "__shfl_up_sync(~0u, x, 3, {})": np.where(rank >= 3, THREAD - 3, THREAD),
            "__shfl_down_sync(~0u, x, 1, {})": np.where(rank + 1 < width, THREAD + 1, THREAD),
            # An earlier segment can be read, but not a later one.
            "__shfl_xor_sync(~0u, x, 9, {})": np.where(
                partner // width <= THREAD // width, partner, THREAD
            ),
        }
        expected |= {call.format(width): x[source] for call, source in sources.items()}
    check(build, expected, dtype, x=x)


@pytest.mark.parametrize("mask", [0xFFFFFFFF, MEMBERS], ids=hex)
def test_shuffles_by_constant_uniform_and_varying_amounts(machine, mask):
    """On `cpu`, a lane that takes no part gives zero."""
    x, n = random_bits(np.int32, 64, 0), np.int32([5, 8, *(THREAD[2:] * 11 % 32)])
    members = (mask >> LANE & 1).astype(bool)
    expected = {"__activemask()": np.uint32(mask).view(np.int32)}
    for amounts, by in ("5", 5), ("n_all[0]", 5), ("n", n):
        for widths, width in ("32", 32), ("n_all[1]", 8):
            rank, partner = THREAD % width, THREAD ^ by
            sources = {
                "": THREAD - rank + by % width,
                "_up": np.where(rank >= by, THREAD - by, THREAD),
                "_down": np.where(rank + by < width, THREAD + by, THREAD),
                "_xor": np.where(partner // width <= THREAD // width, partner, THREAD),
            }
            for name, source in sources.items():
                expected[f"__shfl{name}_sync(mask, x, {amounts}, {widths})"] = (x * members)[source]
    expected["__ballot_sync(mask & 0xffff << (i & 16), x & 1)"] = ballot(members & x) & (
        0xFFFF << (THREAD & 16)
    )
    expected = {text: np.where(members, value, 0) for text, value in expected.items()}
    setup = f"unsigned mask = {mask}; if (!(mask >> i % 32 & 1)) return;"
    check(functools.partial(gn.compile, check=False), expected, np.int32, setup=setup, x=x, n=n)


def test_shuffles_of_other_integer_types(build):
    x = random_bits(np.int32, 64, 0)
    other = x[THREAD ^ 1]
    expected = {
        "__shfl_xor_sync(~0u, (short)x, 1)": other.astype(np.int16),
        "__shfl_xor_sync(~0u, x > 0, 1)": other > 0,
        "__shfl_xor_sync(~0u, (long)x, 1)": other,
        "__shfl_xor_sync(~0u, (size_t)x, 1)": other,
    }
    check(build, expected, np.int64, x=x)


@pytest.mark.parametrize("mask", [0xFFFFFFFF, MEMBERS, 0x80000000], ids=hex)
def test_votes_matches_and_reductions(build, mask):
    members = (mask >> LANE & 1).astype(bool)
    x = random_bits(np.int32, 64, 1)
    u = x.view(np.uint32)
    label = (x & 3).astype(np.int64)
    same_label = [ballot(members & (label == label[i]))[i] for i in THREAD]
    values = {
        "__ballot_sync(mask, x & 4)": ballot(members & (x & 4 != 0)),
        "__any_sync(mask, i == 31) != 0": THREAD < 32,
        "__all_sync(mask, i != 31) != 0": THREAD >= 32,
        "__uni_sync(mask, i < 32) != 0": True,
        "__match_any_sync(mask, x & 3)": same_label,
        "__match_any_sync(mask, (float)(x & 3))": same_label,
        "__match_any_sync(mask, (x & 2ll) << 40 | (x & 1))": same_label,
        "__match_all_sync(mask, i / 32, &same)": mask,
        "same != 0": True,
        "__match_all_sync(mask, (double)i, &same)": mask if mask.bit_count() == 1 else 0,
        "same == 0": mask.bit_count() > 1,
        "__reduce_add_sync(mask, x)": per_warp(np.sum, x, members).astype(np.int32),
        "__reduce_min_sync(mask, x)": per_warp(np.min, x, members),
        "__reduce_max_sync(mask, x)": per_warp(np.max, x, members),
        "__reduce_add_sync(mask, u)": per_warp(np.sum, u, members).astype(np.uint32),
        "__reduce_min_sync(mask, u)": per_warp(np.min, u, members),
        "__reduce_max_sync(mask, u)": per_warp(np.max, u, members),
        "__reduce_and_sync(mask, u | 0xf0f)": per_warp(np.bitwise_and.reduce, u | 0xF0F, members),
        "__reduce_or_sync(mask, u & 0xf0f)": per_warp(np.bitwise_or.reduce, u & 0xF0F, members),
        "__reduce_xor_sync(mask, u)": per_warp(np.bitwise_xor.reduce, u, members),
    }
    expected = {text: np.where(members, value, 0) for text, value in values.items()}
    setup = f"unsigned mask = {mask}; if (!(mask >> i % 32 & 1)) return; int same;"
    check(build, expected, np.int64, setup=setup, x=x, u=u)


def test_a_partial_warp_reduces_the_lanes_that_it_has(build):
    x = np.arange(45, dtype=np.int32)
    expected = {
        "__reduce_add_sync(mask, x)": np.where(x < 32, x[:32].sum(), x[32:].sum()),
        "mask": np.where(x < 32, 2**32 - 1, 2**13 - 1),
    }
    check(build, expected, np.int64, setup="unsigned mask = __activemask();", block=45, x=x)


def test_barriers_that_count(build):
    x = np.arange(100, dtype=np.int32)
    expected = {
        "__syncthreads_count(x % 3)": 66,
        "__syncthreads_and(x + 1) != 0": 1,
        "__syncthreads_and(x) != 0": 0,
        "__syncthreads_or(x == 99) != 0": 1,
        "__syncthreads_or(x < 0) != 0": 0,
    }
    check(build, expected, np.int32, block=100, x=x)
