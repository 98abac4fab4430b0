"""The benchmarks check their results and judge their figures rightly. Nothing is timed here."""

import threading
from dataclasses import replace

import numpy as np
import pytest

import gpu_notebook as gn
from benchmarks import ours, sampling, timing, workloads
from benchmarks.peers import plain_c, pocl
from benchmarks.report import AtMost, Faster, MissingPeer, Row, print_table, with_summary
from benchmarks.wide import table


@pytest.mark.cuda_cpp
@pytest.mark.parametrize("work", workloads.simulator_size(), ids=lambda work: work.kernel)
def test_only_a_right_result_gets_timed(device, work):
    ours.contender(work)
    with pytest.raises(AssertionError, match=r"gpu_notebook got .* wrong"):
        ours.contender(replace(work, expected=work.expected + 1))


def small(entry):
    """With a ragged end and an odd block, where the kernel allows them."""
    *_, plan = entry.plans()
    return entry.make(replace(plan, n=entry.small + 3))


def made(peer, work):
    try:
        return peer.contender(work)
    except MissingPeer as reason:
        pytest.skip(str(reason))


def test_the_wide_set_has_every_lesson_and_its_own_kernels():
    paths = [*workloads.COURSE.glob("*.cu"), *workloads.KERNELS.glob("*.cu")]
    files = {path.stem for path in paths} - {"nothing", "stencil"}
    assert sorted(entry.file for entry in table.ENTRIES) == sorted(files)


@pytest.mark.parametrize("entry", table.ENTRIES, ids=lambda entry: entry.file)
def test_the_wide_set_is_right_on_cpu(cpu, entry):
    ours.contender(small(entry), check=False)


def test_the_wide_set_is_right_in_plain_c():
    for entry in table.ENTRIES:
        made(plain_c, small(entry))


# Between them, these need each rule of the translation. The rest take PoCL half a minute.
TRANSLATED = "relu_float4 convolution_2d heat_2d flash_attention dot_product scan_look_back"
TRANSLATED += " layer_norm histogram_global"


@pytest.mark.parametrize(
    "entry",
    [
        pytest.param(x, id=x.file, marks=() if x.file in TRANSLATED.split() else pytest.mark.slow)
        for x in table.ENTRIES
    ],
)
def test_the_wide_set_is_right_in_opencl(entry):
    made(pocl, small(entry))


def test_words_choose_kernels_and_sizes():
    chosen = [(plan.file, plan.size) for plan, _ in table.chosen(["odd", "gelu", "merge", "small"])]
    assert chosen == [("gelu", "small"), ("gelu", "odd"), ("merge", "small"), ("merge", "odd")]


def test_an_integer_result_must_be_exact():
    work = replace(workloads.nothing(), expected=np.array([10**6]))
    with pytest.raises(AssertionError, match="it got nothing wrong"):
        work.check(np.array([10**6 + 1]), "it")


def test_an_input_is_restored_before_each_timed_run(cpu):
    """Without that, the second run would take tickets past the end of its tiles, and fault."""
    ((plan, make),) = table.chosen(["scan_look_back", "small"])
    contender = ours.contender(make(plan))
    timing.medians([contender], rounds=2, settle=0, batch=1e-6)
    with pytest.raises(gn.KernelError, match="out-of-bounds"):
        timing.medians([replace(contender, restore=None)], rounds=2, settle=0, batch=1e-6)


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
