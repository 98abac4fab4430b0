"""Kernels that go wrong on a software adapter. Each fault costs a new worker, so few are tried."""

import _thread
import mmap
import re
import subprocess
import sys
import threading
import time

import numpy as np
import psutil
import pytest

import gpu_notebook as gn
from gpu_notebook.backends.opencl import worker
from gpu_notebook.backends.selection import resolve

SOURCE = """
kernel void put(global uchar* x, long at, uchar value) { x[at] = value; }
kernel void add(global float* x, int shift, float value) {
  x[(int)get_global_id(0) + shift] += value;
}
kernel void scatter(global float* x, global const int* at) { x[at[get_global_id(0)] - 1u] = 0; }
kernel void gather(global float* out, global const float* x, int at) { out[0] = x[at]; }
kernel void cast(global const int* x) { ((global int*)x)[1] = 5; }
kernel void wide(global float* x, global int* unused) { ((global float4*)x)[0] *= 2; x[4] *= 2; }
kernel void clamped(global float* x, int n, int rounds, float low, float high) {
  for (int k = 0; k < rounds; k++) ((global volatile float*)x)[0] = 1;
  if (n) x[n - 1] = fmin(fmax(x[n - 1], low), high);
}
kernel void lookup(global float* out, global const float* x, global const int* at, int rounds) {
  for (int k = 0; k < rounds; k++) *(global volatile float*)out = x[at[0]];
}
kernel void wide_at(global float* x, int at) { ((global float4*)x)[0] *= 2; x[0] = x[at]; }
kernel void wild(global int* x, long address) { x[0] = 1; *(global volatile int*)address = 1; }
kernel void spin(global volatile int* x) { x[1] = 1; while (x[0]); }
kernel void say(global int* x) { printf("%d\\n", x[0]++); x[1] = 0; }
"""
PAGE = mmap.PAGESIZE // 4


@pytest.fixture(scope="module", autouse=True)
def software():
    names = [a.name for a in gn.adapters() if a.kind == "software" and "opencl" in a.name]
    if not names:
        pytest.skip("opencl has no software adapter")
    with gn.use(names[0]):
        yield resolve()


@pytest.fixture(scope="module")
def module(software):
    return gn.compile(SOURCE, "opencl")


def interrupted(launch):
    timer = threading.Timer(0.3, _thread.interrupt_main)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            launch()
    finally:
        timer.cancel()


@pytest.mark.parametrize(
    ("size", "at"), [(10, 10), (10, -1), (4 * PAGE, 4 * PAGE), (10, -(2**31)), (10, 2**35), (0, 0)]
)
def test_a_stray_write_is_named_and_harms_nothing(module, size, at):
    before, x, after = (gn.tensor(np.full(size, 3, np.uint8)) for _ in range(3))
    told = rf"write in put\n  it wrote x\[{at}\], but x has {size} elements"
    with pytest.raises(gn.KernelError, match=told) as caught:
        module["put"][1, 1](x, at, 0)
    assert caught.value.kind == "out-of-bounds"
    assert before.tolist() == x.tolist() == after.tolist() == [3] * size


@pytest.mark.parametrize(("shift", "index"), [(1, 4), (-1, -1)])
def test_a_write_that_changes_no_byte_is_found(module, shift, index):
    x = gn.zeros(4)
    for _ in range(3):
        module["add"][1, 4](x, 0, 1.0)
    with pytest.raises(gn.KernelError, match=rf"wrote x\[{index}\]"):
        module["add"][1, 4](x, shift, -0.0)
    assert x.tolist() == [3] * 4


@pytest.mark.parametrize("size", [5, 300_001])
def test_a_slow_launch_is_checked_however_often_it_was_clean(module, size):
    x, out, rounds = gn.ones(size), gn.zeros(1), 20_000_000
    module["clamped"][1, 1](x, size, rounds, 0.0, np.inf)
    with pytest.raises(gn.KernelError, match=rf"wrote x\[{size}\]"):
        module["clamped"][1, 1](x, size + 1, rounds, 0.0, np.inf)
    for index in size, -1:
        module["lookup"][1, 1](out, x, np.int32([0]), rounds)
        with pytest.raises(gn.KernelError, match=rf"read x\[{index}\]"):
            module["lookup"][1, 1](out, x, np.int32([index]), rounds)


def test_a_kernel_that_needs_aligned_arrays_still_gets_trials(module):
    module["wide_at"][1, 1](x := gn.ones(5), 4)
    assert x.tolist() == [1, 2, 2, 2, 1]
    with pytest.raises(gn.KernelError, match=r"read x\[8\]"):
        module["wide_at"][1, 1](gn.ones(8), 8)


def test_without_a_trial_the_canary_finds_each_value(module, monkeypatch):
    monkeypatch.setattr(module["add"]._function._program, "has_trials", False)
    x = gn.zeros(6)
    for value in 1.0, -7.0, 1e-9, 1e30, np.nan, 0.0, -0.0:
        with pytest.raises(gn.KernelError, match=r"wrote x\[6\].*\n.*2 groups of 4 there are 8"):
            module["add"][2, 4](x, 0, value)
    for low, high in (0.0, np.inf), (-np.inf, 0.0), (-np.inf, np.inf):
        with pytest.raises(gn.KernelError, match=r"wrote x\[6\]"):
            module["clamped"][1, 1](x, 7, 0, low, high)
    assert x.tolist() == [0] * 6
    module["gather"][1, 1](x, gn.ones(5), 5)
    assert np.isnan(x[0].item())


@pytest.mark.parametrize(
    ("launch", "told"),
    [
        (lambda m, x: m["gather"][1, 1](x, gn.ones(5), 5), r"read in gather\n  it read x\[5\]"),
        (lambda m, x: m["scatter"][1, 4](x, np.int32([1, 2, 3, 0])), "-1 as a `uint`"),
        (lambda m, x: m["cast"][1, 1](np.int32([1, 2])), r"wrote x\[1\], but x is `const`"),
        (lambda m, x: m["gather"][1, 1](x, None, 3), "null pointer: `x` is None"),
        (lambda m, x: m["add"][4, 4](x, 0, 1.0), "counts groups, not work-items"),
    ],
)
def test_other_slips(module, launch, told):
    x = gn.ones(4)
    with pytest.raises(gn.KernelError, match=told):
        launch(module, x)
    assert x.tolist() == [1] * 4


def test_a_crash_changes_nothing(module):
    x = gn.tensor(np.zeros(PAGE, np.int32))
    with pytest.raises(gn.KernelError, match="wild crashed") as caught:
        module["wild"][1, 1](x, 8)
    assert caught.value.kind == "crash"
    assert not x.numpy().any()


def test_arrays_are_aligned_as_opencl_promises(module):
    x = np.ones(5, np.float32)
    for _ in range(2):
        module["wide"][1, 1](x, None)
    assert x.tolist() == [4] * 5


def test_a_part_of_a_buffer_has_its_own_bounds(module, software):
    launch = module["add"]._function.launcher(module["add"][1, 4]._shape)
    whole = gn.zeros(3 * 64)
    part = software.part(whole._storage.memory(), 256, 256 + 16)
    launch([part, 0, 1.0])
    for shift in 1, -1:
        with pytest.raises(gn.KernelError, match="x has 4 elements"):
            launch([part, shift, 1.0])
    assert whole.tolist() == [0] * 64 + [1] * 4 + [0] * 124


def test_tapes_timing_and_the_grader_find_it_too(module):
    x, at = gn.ones(4), gn.tensor(np.int32([1]))
    with gn.Tape() as tape:
        module["scatter"][1, 1](x, at)
        at += 1
    with pytest.raises(gn.KernelError, match=r"wrote x\[4\]"):
        tape.run(9)
    assert (x.tolist(), at.item()) == ([0] * 4, 5)
    with pytest.raises(gn.KernelError, match=r"wrote x\[4\]"):
        module["add"][1, 4].time(x, 1, 0.0)

    def increment(x):
        module["add"][-(-len(x) // 4), 4](x, 0, 1.0)
        return x

    with pytest.raises(AssertionError, match=r"n = 5.*\n.*\n.*wrote x\[5\]"):
        gn.verify(increment, lambda x: x + 1, lambda rng, n: np.ones(n, "f4"), sizes=[4, 5])


def test_printf_arrives_once(module, capsys):
    x = np.int32([7, 0])
    module["say"][1, 1](x)
    assert (capsys.readouterr().out, x.tolist()) == ("7\n", [8, 0])
    with pytest.raises(gn.KernelError, match=r"wrote x\[1\]"):
        module["say"][1, 1](np.int32([4]))
    assert capsys.readouterr().out == "4\n"


def test_what_a_launch_prints_is_bounded(module, capsys, monkeypatch):
    monkeypatch.setattr(worker, "OUTPUT_BYTES", 3)
    module["say"][1, 1](np.int32([12345, 0]))
    module["say"][1, 1](np.int32([6, 0]))
    assert re.fullmatch(r"123\n\[The rest is lost.*\]\n6\n", capsys.readouterr().out)


def test_an_interrupt_ends_an_endless_loop(module):
    x = gn.tensor(np.int32([1, 0]))
    with gn.Tape() as tape:
        module["spin"][1, 1](x)
        other = x + 1
    for launch in lambda: module["spin"][1, 1](x), tape.run:
        module["spin"][1, 1](np.int32([0, 0]))
        interrupted(launch)
        assert x.tolist() == [1, 0]
    x[0] = 0
    tape.run()
    assert other.tolist() == [1, 2]


def test_an_interrupt_ends_an_endless_loop_of_javascript():
    source = "function f(a) { let x = a[0]; while (x > 1) x = Math.abs(x - a[1]); return x; }"
    kernel, kept = gn.compile(source, "js", output=[1])["f"], gn.ones(2)
    assert kernel(np.float32([3, 1])).tolist() == [1]
    interrupted(lambda: kernel(np.float32([3, 0])))
    assert (kernel(np.float32([3.5, 1])).tolist(), (kept + 1).tolist()) == ([0.5], [2, 2])


@pytest.mark.parametrize("options", [[], ["-cl-std=CL2.0"]])
def test_global_variables_count_each_launch_once(options):
    source = "global int count; kernel void next(global int* x) { x[0] = ++count; }"
    try:
        launch = gn.compile(source, "opencl", options=options)["next"][1, 1]
    except gn.CompileError as error:
        if re.search("constant address space|-cl-std", str(error)):
            return  # Drivers differ in the versions that they take, and in their default.
        raise
    x = np.int32([0])
    launch(x)
    first = x[0]
    launch(x)
    assert x[0] == first + 1


def test_large_copies_are_not_kept(module, software, monkeypatch):
    monkeypatch.setattr(worker, "_MAX_IDLE_BYTES", 8 << 20)
    for size in 4, 1 << 19, 4 << 20, 4:
        module["add"][1, 4](x := gn.zeros(size), size - 4, 1.0)
        assert (x.sum().item(), x[-1].item()) == (4, 1)
        assert sum(segment.size for segment in software.worker._segments.values()) <= 8 << 20


def test_other_threads_lose_no_write_to_the_copies(module, software):
    x = gn.ones(200)

    def clear_the_rest():
        for start in range(16, 800, 4):
            software.zero(software.part(x._storage.memory(), start, start + 4))
            time.sleep(1e-4)

    module["add"][1, 4](x, 0, 1.0)
    (thread := threading.Thread(target=clear_the_rest)).start()
    for _ in range(200):
        module["add"][1, 4](x, 0, 1.0)
    thread.join()
    assert x.tolist() == [202] * 4 + [0] * 196


ORPHANING = """
import os, sys, threading, numpy as np, psutil, gpu_notebook as gn
source = "kernel void spin(global volatile int* x) { while (x[0]); }"
spin = gn.compile(source, "opencl", device=sys.argv[1])["spin"][1, 1]
spin(np.int32([0]))
print(*[child.pid for child in psutil.Process().children()], flush=True)
threading.Timer(0.2, os._exit, [0]).start()
spin(np.int32([1]))
"""


def test_the_worker_ends_with_the_notebook(software):
    said = subprocess.check_output([sys.executable, "-c", ORPHANING, software.name], timeout=100)
    (pid,) = map(int, said.split())
    for _ in range(600):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        time.sleep(0.05)
    psutil.Process(pid).kill()
    pytest.fail("the worker runs on")
