"""The default check reaches each way in which a kernel is launched."""

import _thread
import pickle
import subprocess
import sys
import threading
import time
import warnings

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.backends.cpu import trials
from gpu_notebook.backends.selection import resolve

pytestmark = pytest.mark.usefixtures("cpu")

COUNT = "__global__ void count(int* total) { *total += 1; }"
SPIN = """
__global__ void spin(volatile int* stop, int* x) {
  x[0] = threadIdx.x;
  while (threadIdx.x && !*stop) x[1] = 0;
}"""


def count_warnings(action):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        action()
    return sum(each.category is gn.KernelWarning for each in caught)


@pytest.mark.parametrize(("check", "expected"), [(None, 1), (False, 0)])
def test_tapes_their_files_pickles_and_timing(check, expected):
    def fresh():  # Copies of one source share their code, and so their warnings.
        return gn.compile(COUNT, check=check, defines={"TEST": "copies"})["count"]

    total = gn.zeros(1, "int32")
    with gn.Tape() as tape:
        fresh()[1, 1](total)
        fresh()[1, 64](total)
    loaded = gn.Tape.from_bytes(tape.to_bytes(), trust=True)
    for one in tape, loaded:
        assert [count_warnings(lambda: one.run(3)) for _ in range(2)] == [expected, 0]  # noqa: B023
    assert count_warnings(lambda: pickle.loads(pickle.dumps(fresh()))[1, 64](total)) == expected
    assert count_warnings(lambda: fresh()[1, 64].time(total)) == expected
    assert count_warnings(lambda: fresh()[1, 64].profile(total)) == expected


def test_a_ufunc_is_checked():
    module = gn.compile("__device__ int calls; __device__ int f(int x) { return x + calls++; }")
    with pytest.warns(gn.KernelWarning, match="race in f, line 1"):
        module.ufunc("f")(np.zeros(1000, np.int32))


def test_the_options_of_a_cell():
    def cell(options):
        launch = "import numpy; count[1, 64](numpy.zeros(1, 'i4'))"
        return [f"%%gpukernel {options}\n{COUNT}", launch, "print('next', file=sys.stderr)"]

    cells = ["import sys\n%load_ext gpu_notebook\n%gpudevice cpu", *cell(""), *cell("")]
    cells += [*cell("--no-check"), "%config GpuMagics.check = False", *cell("")]
    cells += ["%config GpuMagics.check = True", *cell("--no-check")]
    cells += ["%config GpuMagics.check = None", *cell(""), "%%gpukernel --check --no-check\n;"]
    script = f"from IPython import InteractiveShell as S\n[*map(S.instance().run_cell, {cells})]"
    said = subprocess.run([sys.executable, "-c", script], text=True, capture_output=True)
    *parts, last = said.stderr.split("next\n")
    assert [part.count("KernelWarning: race") for part in parts] == [1, 1, 0, 0, 0, 1]
    assert "not allowed with argument --check" in last
    assert "Error" not in said.stdout


def test_a_cell_that_runs_again_gets_back_the_warning_that_it_loses():
    launch = "launch(total); print('next', file=sys.stderr)"
    cells = [("a", "import sys, numpy\n%load_ext gpu_notebook\n%gpudevice cpu")]
    cells += [("b", f"%%gpukernel\n{COUNT}")]
    cells += [("c", "launch, total = count[1, 64], numpy.zeros(1, 'i4')")]
    cells += [(name, launch) for name in "dedde"]
    script = "from IPython import InteractiveShell as S\n"
    script += f"for name, cell in {cells}: S.instance().run_cell(cell, cell_id=name)"
    said = subprocess.run([sys.executable, "-c", script], text=True, capture_output=True)
    counts = [part.count("KernelWarning: race") for part in said.stderr.split("next\n")]
    assert counts == [1, 0, 1, 1, 0, 0]


def test_a_warning_that_is_made_an_error_is_raised_each_time():
    launch, total = gn.compile(COUNT)["count"][1, 64], gn.zeros(1, "int32")
    for _ in range(6):
        with warnings.catch_warnings(action="error"), pytest.raises(gn.KernelWarning, match="race"):
            launch(total)
    assert total.item() == 0


def test_a_program_is_warned_once_whatever_its_pointers():
    text = f"""{COUNT}
    int main() {{
      int* totals;
      cudaMalloc(&totals, 64);
      cudaMemset(totals, 0, 64);
      for (int i = 0; i < 8; i++) count<<<2, 32>>>(totals + i);
      return cudaDeviceSynchronize();
    }}"""
    assert count_warnings(lambda: gn.run_program(text)) == 1
    assert count_warnings(lambda: gn.run_program(text, check=False)) == 0


@pytest.mark.parametrize("error", [KeyboardInterrupt, gn.KernelError])
def test_a_trial_can_be_stopped_and_is_then_still_due(error, monkeypatch):
    launch, stop, x = gn.compile(SPIN)["spin"][1, 2], gn.zeros(1, "int32"), gn.zeros(2, "int32")
    machine = resolve("cpu")._machine
    with machine.lock:
        worker = machine.worker()
    worker.mailbox.checks.count = 0

    def end_it():
        while not worker.mailbox.checks.count:  # Then the trial has begun.
            time.sleep(0.001)
        (_thread.interrupt_main if error is KeyboardInterrupt else worker.process.kill)()

    with monkeypatch.context() as endless, pytest.raises(error):  # noqa: PT012
        endless.setattr(trials, "_STEPS", 1 << 50)
        threading.Thread(target=end_it, daemon=True).start()
        launch(stop, x)
    stop.assign(1)
    with pytest.warns(gn.KernelWarning, match="race in spin"):
        launch(stop, x)


def test_a_launch_goes_ahead_if_its_trial_has_no_memory(monkeypatch):
    monkeypatch.setattr(trials, "_ARENA_BYTES", 1 << 60)
    total = gn.zeros(1, "int32")
    with pytest.warns(gn.KernelWarning, match="the default check failed in count"):
        gn.compile(COUNT)["count"][1, 1](total)
    assert total.item() == 1
