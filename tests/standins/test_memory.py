"""The allocator that puts NumPy's results in the heap."""

import sys
import weakref

import numpy as np
import pytest

from gpu_notebook.backends.selection import resolve
from gpu_notebook.standins.runtime import allocator, memory
from gpu_notebook.toolchain.clang import Target
from tests.cpu_runtime import test_forks


def is_in_heap(array):
    return resolve("cpu").holds(memory.address_of(array))


@pytest.mark.parametrize("size", [1, 1000, 1 << 17, 3 << 20])
def test_results_are_born_in_the_heap_and_counted(size):
    before = memory.usage().used
    result = memory.run(np.arange, size)
    assert is_in_heap(result)
    assert memory.address_of(result) % 256 == 0
    assert memory.usage().used - before == -(-size * 8 // 512) * 512
    assert not is_in_heap(result + 1)
    view = result[size // 2 :]
    del result
    assert memory.block_at(address := memory.address_of(view)).memory.size == size * 8
    assert view[-1] == size - 1
    del view
    assert memory.usage().used == before
    assert memory.block_at(address) is None


def test_arrays_of_random_sizes_and_lives_keep_their_values():
    random, kept = np.random.default_rng(0), {}
    for step in range(3000):
        place, size = random.integers(50), int(2 ** random.uniform(0, 20))
        if place in kept:
            array, value = kept.pop(place)
            assert (array == value).all()
        if step % 2:
            kept[place] = memory.run(np.zeros, size, np.int32), 0
        else:
            kept[place] = memory.run(np.full, size, step, np.int32), step


def test_a_large_block_is_kept_only_until_another_size_is_needed():
    memory.drop_spares()
    owner = weakref.ref(memory.block_of(memory.run(np.ones, 1 << 20)).memory.base)
    zeros = memory.run(np.zeros, 1 << 20)
    assert not zeros.any()
    assert memory.block_of(zeros).memory.base is owner()
    del zeros
    memory.run(np.zeros, 1 << 19)
    assert owner() is None


def test_an_array_can_grow():
    grown = memory.run(np.fromiter, (n for n in range(100_000)), int)
    assert is_in_heap(grown)
    np.testing.assert_array_equal(grown, np.arange(100_000))


def test_the_limit(monkeypatch):
    usage = memory.usage()
    monkeypatch.setattr(usage, "limit", usage.used + 1024)
    kept = memory.empty((1000,), np.uint8)
    with pytest.raises(MemoryError):
        memory.empty((1,), np.uint8)
    del kept
    assert memory.empty((1024,), np.uint8).size == 1024


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no interval timer")
@pytest.mark.parametrize("error", ["KeyboardInterrupt", "TimeoutError"])
def test_what_a_signal_handler_raises_is_not_lost(error):
    test_forks.run(f"""
        from gpu_notebook.standins.runtime import memory
        memory.empty((1,), "u1")

        def handle(*_):
            raise {error}

        signal.signal(signal.SIGALRM, handle)
        for step in range(300):
            try:
                signal.setitimer(signal.ITIMER_REAL, 1e-5 * (1 + step % 50))
                for number in range(1_000_000):
                    memory.empty((2 << 20 + number % 2,), "u1")  # So that no spare serves.
            except {error}:
                continue
            raise AssertionError("it was lost")
        same(memory.usage().used, 0)
    """)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot fork")
def test_a_fork_has_arrays_of_its_own():
    test_forks.run("""
        from gpu_notebook.standins.runtime import memory
        small, large = memory.run(np.ones, 10), memory.run(np.ones, 1 << 20)
        memory.run(np.ones, 10)

        def job():
            small[:] += 1
            large[:] += 1
            return float(memory.run(np.add, small, large[-10:]).sum())

        finish = fork(job)
        mine = memory.run(np.full, 10, 7.0)
        same(finish(), 40.0)
        same((small.sum(), large.max(), mine.sum()), (10, 1, 70))
    """)


@pytest.mark.parametrize(
    "target",
    [
        Target("aarch64", "darwin", "apple-m1"),
        Target("aarch64", "linux", "generic", ("+neon",)),
        Target("x86_64", "win32", "x86-64"),
    ],
)
def test_it_builds_for_other_systems(target):
    assert b"drop_spares" in allocator.build(target)
