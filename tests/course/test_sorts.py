import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.course.arrays import blocks, floats, integers, sections, unwritten


def sorted_sections(array, size):
    return np.concatenate([np.sort(part) for part in sections(array, size)])


@pytest.mark.parametrize("threads", [8, 512])
def test_bitonic_sort_in_shared_memory(lesson, rng, threads):
    keys = floats(rng, 1301)
    expected = sorted_sections(keys, threads)
    kernel = lesson("bitonic_shared")["sort_sections"]
    kernel[blocks(1301, threads), threads, 4 * threads](keys, 1301)
    assert_array_equal(keys, expected)


def test_bitonic_sort_across_launches(lesson, rng):
    step, keys = lesson("bitonic_global")["bitonic_step"], integers(rng, 777)
    expected = np.sort(keys)
    for level in range(10):
        for flip in [(2 << level) - 1, *(1 << bit for bit in reversed(range(level)))]:
            step[blocks(777, 128), 128](keys, 777, flip)
    assert_array_equal(keys, expected)


def test_odd_even_sort(lesson, rng):
    keys = integers(rng, 151)
    expected = np.sort(keys)
    lesson("odd_even_sort")["odd_even_sort"][1, 75](keys, 151)
    assert_array_equal(keys, expected)


def test_radix_sort(lesson, rng):
    keys = rng.integers(0, 2**32, 333, np.uint32)
    expected = sorted_sections(keys, 128)
    lesson("radix_sort")["sort_sections"][3, 128](keys, 333)
    assert_array_equal(keys, expected)


@pytest.mark.parametrize(("m", "n"), [(1, 90), (1003, 517)])
def test_merge(lesson, rng, m, n):
    a, b, c = np.sort(integers(rng, m)), np.sort(integers(rng, n)), unwritten(m + n, np.int32)
    lesson("merge")["merge"][blocks(m + n, 7 * 64), 64](a, m, b, n, c, 7)
    assert_array_equal(c, np.sort(np.concatenate([a, b])))
