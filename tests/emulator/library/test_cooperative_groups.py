"""Cooperative groups."""

import numpy as np
import pytest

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
X = np.random.default_rng(0).permutation(64).astype(np.int32)


def collectives(labels):
    """What a group `g` gives, if threads with the same label form a group."""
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
        text: np.array([function(*view) for view in views], np.int64)
        for text, function in functions.items()
    }


@pytest.mark.parametrize("size", [4, 32])
def test_tiles(build, size):
    thread = np.arange(64)
    expected = collectives(thread // size) | {
        "g.meta_group_rank()": thread // size,
        "g.meta_group_size()": 64 // size,
        "g.shfl_xor(x, 3)": X[thread ^ 3],
        "cg::tiled_partition<2>(g).meta_group_rank()": thread % size // 2,
    }
    setup = (
        f"cg::thread_block_tile<{size}> g = cg::tiled_partition<{size}>(cg::this_thread_block());"
    )
    check(build, expected, np.int64, header=HEADER, setup=setup, block=64, x=X)


@pytest.mark.parametrize(
    ("group", "label"),
    [("cg::labeled_partition(warp, x % 5)", X % 5), ("cg::binary_partition(warp, x < 20)", X < 20)],
    ids=["labeled", "binary"],
)
def test_partitions_by_value(build, group, label):
    expected = collectives(np.arange(64) // 32 * 5 + label)
    setup = f"auto warp = cg::tiled_partition<32>(cg::this_thread_block()); auto g = {group};"
    check(build, expected, np.int64, header=HEADER, setup=setup, block=64, x=X)


def test_coalesced_threads_share_one_atomic(build):
    module = build(f"""{HEADER}
        __global__ void keep_odd(const int* x, int* kept, int* count) {{
          int value = x[threadIdx.x];
          if (value % 2) {{
            cg::coalesced_group active = cg::coalesced_threads();
            int start;
            if (active.thread_rank() == 0) start = atomicAdd(count, active.size());
            kept[active.shfl(start, 0) + active.thread_rank()] = value;
          }}
        }}""")
    kept, count = np.zeros(32, np.int32), np.zeros(1, np.int32)
    module["keep_odd"][1, 64](X, kept, count)
    assert count[0] == 32
    assert sorted(kept) == list(range(1, 64, 2))


def test_one_function_serves_a_block_and_tiles_sized_at_run_time(build):
    module = build(f"""{HEADER}
        __device__ int sum(cg::thread_group g, int* scratch, int value) {{
          int rank = g.thread_rank();
          for (int half = g.size() / 2; half > 0; half /= 2) {{
            scratch[rank] = value;
            g.sync();
            if (rank < half) value += scratch[rank + half];
            cg::sync(g);
          }}
          return value;
        }}
        __global__ void sums(const int* x, int size, int* of_tiles, int* of_block) {{
          __shared__ int scratch[64];
          cg::thread_block block = cg::this_thread_block();
          cg::thread_group tile = cg::tiled_partition(block, size);
          int i = block.thread_rank();
          int total = sum(tile, scratch + i / size * size, x[i]);
          if (tile.thread_rank() == 0) of_tiles[i / size] = total;
          block.sync();
          total = sum(block, scratch, x[i]);
          if (i == 0) *of_block = total;
        }}""")
    for size in (8, 32):
        of_tiles, of_block = np.zeros(64 // size, np.int32), np.zeros(1, np.int32)
        module["sums"][1, (16, 4)](X, size, of_tiles, of_block)
        np.testing.assert_array_equal(of_tiles, X.reshape(-1, size).sum(axis=1))
        assert of_block[0] == X.sum()


def test_ranks_in_three_dimensions(build):
    module = build(f"""{HEADER}
        __global__ void ranks(unsigned* out) {{
          cg::grid_group grid = cg::this_grid();
          cg::thread_block block = cg::this_thread_block();
          unsigned* row = out + 6 * grid.thread_rank();
          row[0] = grid.size();
          row[1] = grid.block_rank();
          row[2] = block.thread_rank();
          row[3] = block.group_index().y;
          row[4] = block.thread_index().z;
          row[5] = block.num_threads() + block.group_dim().y;
        }}""")
    out = np.zeros((12 * 30, 6), np.uint32)
    module["ranks"][(2, 3, 2), (5, 3, 2)](out)
    block, thread = np.divmod(np.arange(360), 30)
    columns = np.broadcast_arrays(360, block, thread, block // 2 % 3, thread // 15, 33)
    np.testing.assert_array_equal(out.T, columns)


def test_asynchronous_copies(build):
    module = build("""
        #include <cooperative_groups.h>
        #include <cooperative_groups/memcpy_async.h>
        #include <cuda_pipeline.h>
        namespace cg = cooperative_groups;
        __global__ void reverse(const int* x, int* out) {
          __shared__ int first[64], second[32];
          auto block = cg::this_thread_block();
          __pipeline_memcpy_async(&second[threadIdx.x], &x[threadIdx.x], sizeof(int));
          __pipeline_commit();
          __pipeline_wait_prior(0);
          cg::memcpy_async(block, first, x, sizeof first);
          cg::wait(block);
          out[threadIdx.x] = 100 * first[63 - threadIdx.x] + second[31 - threadIdx.x];
        }""")
    out = np.zeros(32, np.int32)
    module["reverse"][1, 32](X, out)
    np.testing.assert_array_equal(out, 100 * X[:31:-1] + X[31::-1])
