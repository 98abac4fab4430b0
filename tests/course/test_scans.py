"""Scans, and the counting and compaction that go with them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.course.arrays import blocks, integers, sections, unwritten

sizes = pytest.mark.parametrize("n", [3, 10_007])


@sizes
@pytest.mark.parametrize(
    ("name", "threads"),
    [("kogge_stone", 128), ("double_buffer", 128), ("brent_kung", 64), ("shuffle", 128)],
)
def test_scan_of_each_section(lesson, rng, name, threads, n):
    x, y = integers(rng, n), unwritten(n, np.int32)
    lesson(f"scan_{name}")["scan"][blocks(n, 128), threads](x, y, n)
    assert_array_equal(y, np.concatenate([part.cumsum() for part in sections(x, 128)]))


@sizes
def test_scan_in_three_launches(lesson, rng, n):
    module, x = lesson("scan_blelloch"), integers(rng, n)
    count, shared_bytes = blocks(n, 128), 4 * (128 + 4)
    data, totals = x.copy(), unwritten(count, np.int32)
    module["scan_blocks"][count, 64, shared_bytes](data, totals, n)
    module["scan_blocks"][1, 64, shared_bytes](totals, None, count)
    module["add_offsets"][count, 128](data, totals, n)
    assert_array_equal(data, x.cumsum() - x)


@pytest.mark.parametrize("n", [3, 200_003])
def test_scan_with_decoupled_look_back(lesson, rng, n):
    x, y = integers(rng, n), unwritten(n, np.int32)
    tiles, ticket = np.zeros(blocks(n, 256), np.uint64), np.zeros(1, np.int32)
    lesson("scan_look_back")["scan"][len(tiles), 64](x, y, tiles, ticket, n)
    assert_array_equal(y, x.cumsum())


@sizes
@pytest.mark.parametrize("name", ["global", "private", "runs"])
def test_histogram(lesson, rng, name, n):
    data = rng.integers(0, 256, n, np.uint8).repeat(rng.integers(1, 5, n))[:n]
    bins = np.zeros(256, np.uint32)
    lesson(f"histogram_{name}")["histogram"][6, 100](data, n, bins)
    assert_array_equal(bins, np.bincount(data, minlength=256))


@sizes
def test_compaction_by_ballot(lesson, rng, n):
    x, out, count = integers(rng, n), unwritten(n, np.int32), np.zeros(1, np.int32)
    lesson("compact_ballot")["keep_positive"][blocks(n, 128), 128](x, out, count, n)
    assert_array_equal(np.sort(out[: count[0]]), np.sort(x[x > 0]))


@sizes
def test_stable_compaction(lesson, rng, n):
    x, out, count = integers(rng, n), unwritten(n, np.int32), unwritten(1, np.int32)
    lesson("compact_stable")["keep_positive"][1, 160](x, out, count, n)
    assert_array_equal(out[: count[0]], x[x > 0])
