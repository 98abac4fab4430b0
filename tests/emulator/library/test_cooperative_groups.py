"""Cooperative groups."""

import re
from pathlib import Path

import numpy as np

from tests.emulator.library.expressions import check

HEADER = """
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;
struct Best { double value; short index; };
struct Better {
  __device__ Best operator()(Best a, Best b) const { return a.value > b.value ? a : b; }
};
"""
WARP = "auto warp = cg::tiled_partition<32>(cg::this_thread_block());"
KERNELS = Path(__file__).with_name("groups.cu").read_text()
X = np.random.default_rng(0).permutation(64).astype(np.int32)


def collectives(group, labels):
    """What the group with that name gives, if threads with the same label form a group."""
    functions = {
        "g.size()": lambda x, rank: len(x),
        "g.thread_rank()": lambda x, rank: rank,
        "g.shfl(x, g.size() - 1)": lambda x, rank: x[-1],
        "g.shfl_up(x, 1)": lambda x, rank: x[max(rank - 1, 0)],
        "g.shfl_down(x + 0.5, 2) * 2": lambda x, rank: 2 * x[rank + 2 * (rank + 2 < len(x))] + 1,
        "g.any(x > 60) != 0": lambda x, rank: (x > 60).any(),
        "g.all(x > 3) != 0": lambda x, rank: (x > 3).all(),
        "g.ballot(x & 1)": lambda x, rank: sum(1 << int(n) for n in np.flatnonzero(x & 1)),
        "g.match_any(x % 3)": lambda x, rank: sum(
            1 << int(n) for n in np.flatnonzero(x % 3 == x[rank] % 3)
        ),
        "cg::reduce(g, x, cg::plus<int>())": lambda x, rank: x.sum(),
        "cg::reduce(g, (float)x, cg::less<float>())": lambda x, rank: x.min(),
        "cg::reduce(g, x, cg::greater<int>())": lambda x, rank: x.max(),
        "cg::reduce(g, x, cg::bit_xor<int>())": lambda x, rank: np.bitwise_xor.reduce(x),
        "cg::reduce(g, Best{1.0 * x, (short)g.thread_rank()}, Better()).index": (
            lambda x, rank: x.argmax()
        ),
        "cg::inclusive_scan(g, x)": lambda x, rank: x[: rank + 1].sum(),
        "cg::exclusive_scan(g, x, cg::plus<int>())": lambda x, rank: x[:rank].sum(),
    }
    views = [(X[labels == own], np.sum(labels[:i] == own)) for i, own in enumerate(labels)]
    return {
        re.sub(r"\bg\b", group, text): np.array([function(*view) for view in views], np.int64)
        for text, function in functions.items()
    }


def test_tiles(build):
    thread = np.arange(64)
    expected = collectives("warp", thread // 32) | collectives("quad", thread // 4)
    expected |= {
        "warp.meta_group_rank()": thread // 32,
        "warp.meta_group_size()": 2,
        "quad.meta_group_rank()": thread % 32 // 4,
        "quad.meta_group_size()": 8,
        "quad.shfl_xor(x, 3)": X[thread ^ 3],
    }
    setup = f"{WARP} cg::thread_block_tile<4> quad = cg::tiled_partition<4>(warp);"
    check(build, expected, np.int64, header=HEADER, setup=setup, block=64, x=X)


def test_shuffles_of_types_that_end_inside_a_word(build):
    header = f"{HEADER} struct Triple {{ short a, b, c; }};"
    setup = f"{WARP} Triple own = {{(short)x, (short)(x + 1), (short)(x + 2)}};"
    other = X[np.arange(64) ^ 1]
    expected = {
        "warp.shfl_xor((char)x, 1)": other,
        "warp.shfl_xor(own, 1).b": other + 1,
        "warp.shfl_xor(own, 1).c": other + 2,
    }
    check(build, expected, np.int64, header=header, setup=setup, block=64, x=X)


def test_partitions_by_value(build):
    warp = np.arange(64) // 32
    expected = collectives("fifth", warp * 5 + X % 5) | collectives("side", warp * 2 + (X < 20))
    setup = f"""{WARP}
        auto fifth = cg::labeled_partition(warp, x % 5);
        auto side = cg::binary_partition(warp, x < 20);"""
    check(build, expected, np.int64, header=HEADER, setup=setup, block=64, x=X)


def test_coalesced_threads_share_one_atomic(build):
    module = build(KERNELS)
    kept, count = np.zeros(32, np.int32), np.zeros(1, np.int32)
    module["keep_odd"][1, 64](X, kept, count)
    assert count[0] == 32
    assert sorted(kept) == list(range(1, 64, 2))


def test_one_function_serves_a_block_and_tiles_sized_at_run_time(build):
    module = build(KERNELS)
    for size in (8, 32):
        of_tiles, of_block = np.zeros(64 // size, np.int32), np.zeros(1, np.int32)
        module["sums"][1, (16, 4)](X, size, of_tiles, of_block)
        np.testing.assert_array_equal(of_tiles, X.reshape(-1, size).sum(axis=1))
        assert of_block[0] == X.sum()


def test_ranks_in_three_dimensions(build):
    module = build(KERNELS)
    out = np.zeros((12 * 30, 6), np.uint32)
    module["ranks"][(2, 3, 2), (5, 3, 2)](out)
    block, thread = np.divmod(np.arange(360), 30)
    columns = np.broadcast_arrays(360, block, thread, block // 2 % 3, thread // 15, 33)
    np.testing.assert_array_equal(out.T, columns)


def test_asynchronous_copies(build):
    module = build(KERNELS)
    out = np.zeros(32, np.int32)
    module["reverse"][1, 32](X, out)
    np.testing.assert_array_equal(out, 100 * X[:31:-1] + X[31::-1])
