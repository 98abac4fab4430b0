"""When a kernel gets a tuned build. No test here depends on how long a launch takes."""

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.backends.cpu import tuning
from gpu_notebook.backends.cpu.builds import Builds
from gpu_notebook.backends.interface import LaunchShape
from gpu_notebook.emulator.modes import RUN

pytestmark = pytest.mark.usefixtures("cpu", "usual_tuning")


def kernel_of(body):
    source = f"__global__ void k(float* x, int n) {{ int t = threadIdx.x; {body} }}"
    return gn.compile(source, check=False)["k"]


def is_due(kernel, grid, n):
    shape = LaunchShape((grid, 1, 1), (64, 1, 1), 0)
    untuned = tuning.Untuned(tuning.Tuning(), kernel._function.builds.usual, shape)
    return untuned.is_due_before([None, n])


@pytest.mark.parametrize(
    ("body", "brief", "long"),
    [
        ("x[t] = n;", (100, 1 << 30), (1 << 20, 0)),
        ("for (int i = 0; i < n; i++) x[t] += i;", (1, 100), (1, 1 << 22)),
        ("for (long i = n; i > 0 && x[t] < 9; i -= 2) x[t] += i;", (1, 100), (1, 1 << 22)),
        ("for (int i = t; i < n * n; i += blockDim.x * gridDim.x) x[t]++;", (9, 99), (9, 1 << 14)),
        ("for (int i = 0; i < n; i++) for (int j = 0; j < n / 2; j++) x[t]++;", (1, 9), (1, 4000)),
    ],
)
def test_a_launch_that_looks_long_is_tuned_first(body, brief, long):
    kernel = kernel_of(body)
    assert not is_due(kernel, *brief)
    assert is_due(kernel, *long)


@pytest.mark.parametrize("barrier", ["", "__syncthreads();"])
def test_the_trial_tells_of_a_loop_that_depends_on_the_data(barrier, monkeypatch):
    monkeypatch.setattr(tuning, "SECONDS", 0.002)
    monkeypatch.setattr(tuning.Untuned, "is_due_after", lambda *_: False)
    loop = f"for (int i = 0; i < *n; i++) {{ x[threadIdx.x]++; {barrier} }}"
    kernel = gn.compile(f"__global__ void k(int* x, const int* n) {{ {loop} }}")["k"]
    for width, rounds in (48, 50), (64, 100_000):
        kernel[1, width](x := np.zeros(width, np.int32), np.array([rounds], np.int32))
        assert x.tolist() == [rounds] * width
    assert [mode.block for mode in kernel._function.builds.tuning.tuned] == [(64, 1, 1)]


def test_time_adds_up_for_each_block_shape():
    account = tuning.Tuning()
    one, other = (RUN.tuned((9, 1, 1), (width, 1, 1)) for width in (32, 64))
    for _ in range(100):
        account.spend(one, tuning.SECONDS / 50)
    assert account.is_due(one)
    assert not account.is_due(other)


def test_a_sweep_of_block_shapes_does_not_compile_them_all():
    account = tuning.Tuning()
    modes = [RUN.tuned((9, 1, 1), (width, 1, 1)) for width in range(1, 200)]
    assert 4 < sum(account.is_due(mode, 2 * tuning.SECONDS) for mode in modes) < 20
    assert account.is_due(modes[-1], 10)


def test_a_huge_kernel_must_earn_the_time_of_its_build():
    account, mode = tuning.Tuning(), RUN.tuned((9, 1, 1), (32, 1, 1))
    assert not account.is_due(mode, 10, code_bytes=1 << 20)
    assert account.is_due(mode, 100, code_bytes=1 << 20)


def test_both_builds_give_the_same_bits(monkeypatch):
    results = []
    for seconds in np.inf, 0:
        monkeypatch.setattr(tuning, "SECONDS", seconds)
        kernel = kernel_of("for (int i = 0; i < n; i++) x[t] = x[t] * 0.37f + expf(-x[t] * i) / 3;")
        kernel[1, 64](x := np.linspace(0, 1, 64, dtype=np.float32), 20)
        assert bool(kernel._function.builds.tuning.tuned) == (seconds == 0)
        results.append(x.tobytes())
    assert results[0] == results[1]


@pytest.mark.parametrize("kind", [gn.DeviceError, ValueError])
def test_launches_go_on_if_the_compiler_fails(tuned, monkeypatch, kind):
    def fail(*_):
        raise kind("the disk is full")

    kernel, x = kernel_of("x[t] += n;"), np.zeros(4, np.float32)
    monkeypatch.setattr(Builds, "tuned", fail)
    with pytest.warns(gn.KernelWarning, match="(?s)run slowly.*the disk is full"):
        kernel[1, 4](x, 2)
    kernel[1, 4](x, 3)
    assert x.tolist() == [5] * 4
