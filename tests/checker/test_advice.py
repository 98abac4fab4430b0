"""The advice for wrong kernels as people write them, and the silence on right ones."""

import ast
import functools
import pickle
import re
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.backends.cpu.advice.statements import Statements
from gpu_notebook.backends.cpu.advice.words import Cure
from gpu_notebook.backends.faults import FaultReport
from tests.course.following import cures, follow

WRONG, RIGHT = (
    Path(__file__).with_name(f"{name}_kernels.cu").read_text(encoding="utf-8")
    for name in ("wrong", "right")
)
_KERNEL = re.compile(r"^KERNEL\((\w+), (.*)\) \{\n(?:  .*\n)*\}(?:  // (.*))?", re.MULTILINE)


def kernels(source):
    return {found[1]: found for found in _KERNEL.finditer(source)}


@functools.cache
def module(source, check):
    return gn.compile(source, device="cpu", check=check, options=["-w"])


def reports(source, name, check=True):
    """The warnings of a kernel's first launch, and its error."""
    found, shape = [], ast.literal_eval(kernels(source)[name][2])
    a = np.arange(1024, dtype=np.int32) * 7 % 13
    with mock.patch.object(FaultReport, "warn", lambda report, *_: found.append(report)):
        try:
            module(source, check)[name][shape](a, np.zeros_like(a), np.zeros(1024, np.float32))
        except gn.KernelError as error:
            found.append(error._report)
    return found


@pytest.mark.parametrize("name", kernels(WRONG))
def test_each_wrong_kernel_gets_its_advice(name):
    [report] = reports(WRONG, name)
    told = [f"{row.kind.name} {row.name * (' ' not in row.name)}".strip() for row in report.advice]
    assert told == kernels(WRONG)[name][3].split(", ")
    for row in report.advice:
        assert row.line is None or row.kind.name in WRONG.split("\n")[row.line - 1]


@pytest.mark.parametrize(
    "name",
    ["skipped_barrier", "shuffle_between", "slot_reused", "braceless", "through_helpers", "lock"],
)
def test_following_the_advice_mends_the_kernel(name):
    alone = WRONG[: WRONG.index("\nKERNEL(")] + "\n" + kernels(WRONG)[name][0]
    [report] = reports(alone, name)
    assert reports(follow(alone, cures(report)), name) == []


@pytest.mark.parametrize(
    "name",
    [
        *("no_block_index", "volatile_maximum", "scoped", "seen_and_counted", "argmax_by_atomic"),
        *("capped_count_in_a_variable", "look_before_the_start", "test_then_act"),
    ],
)
def test_the_default_check_gives_one_report(name):
    [report] = reports(WRONG, name, check=None)
    assert report.advice[0].kind.name == kernels(WRONG)[name][3].split(", ")[0].split()[0]


@pytest.mark.parametrize("name", kernels(RIGHT))
def test_the_default_check_is_quiet_on_right_kernels(name):
    assert reports(RIGHT, name, check=None) == []


@pytest.mark.parametrize("name", ["best", "seen"])
def test_a_harmless_look_is_a_race_if_a_check_is_asked_for(name):
    alone = RIGHT[RIGHT.index("#define") : RIGHT.index("\nKERNEL(")] + kernels(RIGHT)[name][0]
    [report] = reports(alone, name)
    assert report.title == "race"
    assert [row.kind for row in cures(report)] == [Cure.VOLATILE if name == "best" else Cure.ATOMIC]


def test_a_report_with_advice_can_be_pickled():
    [report] = reports(WRONG, "through_helpers")
    assert str(pickle.loads(pickle.dumps(report.error()))._report) == str(report)


def test_a_warp_that_counts_on_volatile_is_warned_of_once(launch):
    body = "volatile int* v = s; v[t] = t; __syncthreads();"
    body += "if (t < 32) { v[t] += v[t + 32]; v[t] += v[t + 16];\nv[t] += v[t + 8]; }"
    with warnings.catch_warnings(record=True, action="always") as caught:
        launch(body, 2)
    [warning] = caught
    assert "__syncwarp()" in str(warning.message)


def test_where_a_statement_can_be_put():
    statements = Statements("""__global__ void k(int* a) {
        int v[] = {
            a[0], 2};  // }
        if (v[0])
            a[1] = 1;
        else a[2] = 2;
        #pragma unroll
        for (int k = 0;
             k < 2; k++) {
            a[k] = '{';
        }
    }""")
    assert [line for line in range(1, 13) if statements.has_room_before(line)] == [2, 4, 7, 10]
    assert [statements.start(line) for line in (3, 5, 9)] == [2, 4, 7]
    assert statements.is_loop(7)
