"""The benchmarks check their results and judge their figures rightly. Nothing is timed here."""

import threading
from dataclasses import replace

import pytest

from benchmarks import assorted, ours, sampling, workloads
from benchmarks.peers import pocl
from benchmarks.report import AtMost, Faster, MissingPeer, Row, print_table, with_summary


@pytest.mark.cuda_cpp
@pytest.mark.parametrize("work", workloads.simulator_size(), ids=lambda work: work.kernel)
def test_only_a_right_result_gets_timed(device, work):
    ours.contender(work)
    with pytest.raises(AssertionError, match=r"gpu_notebook got .* wrong"):
        ours.contender(replace(work, expected=work.expected + 1))


@pytest.mark.parametrize("work", assorted.kernels(256), ids=lambda work: work.kernel)
def test_the_assorted_kernels_are_right_on_both_sides(cpu, work):
    ours.contender(work, check=True)
    try:
        pocl.contender(work)
    except MissingPeer as reason:
        pytest.skip(str(reason))


def test_a_summary_has_the_geometric_mean_and_the_worst_row():
    times = {"fast": (1, 8), "unmeasured": (1, MissingPeer()), "slow": (4, 2)}
    rows = [Row(work, ours, "peer", theirs) for work, (ours, theirs) in times.items()]
    *given, mean, worst = with_summary(rows)
    assert given == rows
    assert mean.theirs / mean.ours == pytest.approx(2)
    assert (worst.work, worst.ours, worst.theirs) == ("the worst: slow", 4, 2)


@pytest.mark.parametrize(
    ("theirs", "target", "cells"),
    [
        (0.006, Faster(2.5), ["6 ms", "3x as fast", "at least 2.5x", "met"]),
        (0.004, Faster(2.5), ["4 ms", "2x as fast", "at least 2.5x", "MISSED"]),
        (0.0005, AtMost(5), ["500 us", "4x", "at most 5x", "met"]),
        (0.001, AtMost(1.3), ["1 ms", "2x", "at most 1.3x", "MISSED"]),
        (MissingPeer("install it"), Faster(5), ["missing", "", "at least 5x", "no peer"]),
    ],
)
def test_table_row(capsys, theirs, target, cells):
    print_table([Row("work", 0.002, "peer", theirs, target)])
    row = capsys.readouterr().out.splitlines()[2]
    assert [cell.strip() for cell in row.split("|")[1:-1]] == ["work", "2 ms", "peer", *cells]


def test_a_peak_is_seen_though_it_has_passed():
    held, seen = [], threading.Event()

    def used():
        if size := len(held):
            seen.set()
        return size

    def work():
        held.extend(range(5))
        seen.wait(10)
        held.clear()

    assert sampling.peak(work, used) == 5
