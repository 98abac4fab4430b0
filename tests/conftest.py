"""Fixtures that run one test body on every device, and the rule that CI skips nothing but GPUs."""

import functools
import gc
import os
import signal
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.backends import selection
from gpu_notebook.backends.cpu import tuning
from gpu_notebook.frontends.cuda.unit import UFUNC_SCOPE
from gpu_notebook.toolchain.source import Source
from tests import manual

pytest_plugins = ["tests.seeding"]
IN_CI = bool(os.environ.get("CI"))
NVRTC_ARCHITECTURE = 90
USUAL_TUNING = {"SECONDS": tuning.SECONDS, "BUILD_SECONDS": tuning.BUILD_SECONDS}
PORTABLE = ("opencl", "webgpu")
collect_ignore = [] if os.name == "nt" else ["backends/test_streams.py"]
CUDA = pytest.param("cuda", marks=pytest.mark.cuda)


def pytest_addoption(parser):
    parser.addoption("--tuned", action="store_true", help="give every launch on cpu a tuned build")


def pytest_configure(config):
    """Give the run, and the processes that it starts, an empty build cache and no chosen device."""
    cache = tempfile.TemporaryDirectory(prefix="gpu_notebook-tests-", ignore_cleanup_errors=True)
    environment = pytest.MonkeyPatch()
    if "PYTEST_CURRENT_TEST" not in os.environ and not hasattr(config, "workerinput"):
        # Parallel processes, and runs that a test starts, share that of the first.
        environment.setenv("GPU_NOTEBOOK_CACHE", cache.name)
    environment.delenv("GPU_NOTEBOOK_DEVICE", raising=False)
    # A run that a shell starts in the background ignores the interrupts that some tests send.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Each test thus shows that the default check is silent on its right kernels.
    config.addinivalue_line("filterwarnings", "error::gpu_notebook.KernelWarning")
    if config.getoption("tuned"):
        _tune_at_once(environment)
    config.add_cleanup(cache.cleanup)
    config.add_cleanup(environment.undo)


def pytest_collection_modifyitems(config, items):
    items[:] = filter(_suits_its_device, items)
    if config.getoption("cov_source", None):
        # Tracing makes the fuzzers' Python 70% slower, and what they reach changes with the seed.
        # On `emulated` it slows the emulator, which its own tests cover.
        for item in items:
            if item.get_closest_marker("fuzz") or _device(item) == "emulated":
                item.add_marker("no_cover")


def pytest_collection_finish():
    gc.freeze()  # Or each full collection walks all of PyTorch and xarray.


def _parameters(item):
    return getattr(getattr(item, "callspec", None), "params", {})


def _device(item):
    return _parameters(item).get("device") or _parameters(item).get("engine")


def _suits_its_device(item):
    """Only cpu and cuda compile CUDA C++, and webgpu has no float64."""
    given, name = _parameters(item), _device(item)
    needs_cuda_cpp = "build" in item.fixturenames or item.get_closest_marker("cuda_cpp")
    needs_float64 = item.get_closest_marker("float64") or given.get("dtype") is np.float64
    return not (
        (needs_cuda_cpp and name in PORTABLE)
        or (needs_float64 and name == "webgpu")
        or (item.get_closest_marker("grids") and name == "cpu")
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if not item.get_closest_marker("cuda"):
        _forbid_skip_in_ci(report)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    report = yield
    _forbid_skip_in_ci(report)
    return report


def _forbid_skip_in_ci(report):
    if IN_CI and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"in CI only tests marked `cuda` may skip. {report.longrepr[-1]}"


@pytest.fixture(params=["cpu", *PORTABLE, CUDA])
def device(request):
    """The name of a device, which is current while the test runs."""
    with using(request.param) as name:
        yield name


@pytest.fixture(params=["cpu", "emulated", *PORTABLE, CUDA])
def engine(request, monkeypatch):
    """Like `device`, with one more: the CUDA that tapes generate, run by the cpu device."""
    if request.param == "emulated":
        from tests.tape.emulated import emulated_device

        family = selection.Family("tests.tape.emulated", "EmulatedDevice", survives_fork=True)
        monkeypatch.setitem(selection.FAMILIES, "emulated", family)
        monkeypatch.setitem(selection._opened, "emulated", emulated_device(_nvrtc, _has_nvrtc()))
    with using(request.param) as name:
        yield name


@pytest.fixture
def cpu():
    with gn.use("cpu"):
        yield


@pytest.fixture
def tuned(monkeypatch):
    """Every launch on cpu has a tuned build, however small it is."""
    _tune_at_once(monkeypatch)


@pytest.fixture
def usual_tuning(monkeypatch):
    """As users have it, even under `--tuned`."""
    for name, value in USUAL_TUNING.items():
        monkeypatch.setattr(tuning, name, value)


def _tune_at_once(patch):
    patch.setattr(tuning, "SECONDS", 0)
    patch.setattr(tuning, "BUILD_SECONDS", 0)


@pytest.fixture(scope="session")
def website(tmp_path_factory):
    """The folder of the manual's site."""
    folder = tmp_path_factory.mktemp("website")
    built = manual.build_site(manual.ROOT, folder)
    assert built.returncode == 0, built.stderr
    return folder


def widest_float():
    """On the current device."""
    return np.float32 if "float64" in selection.resolve().lacks else np.float64


@contextmanager
def using(name):
    with ExitStack() as stack:
        try:
            stack.enter_context(gn.use(name))
        except gn.DeviceError as error:
            pytest.skip(str(error))
        yield name


@pytest.fixture
def build(device):
    """`gn.compile` for the device.

    On `cpu`, NVRTC (if installed) must accept the source too, and, when the test ends, every
    instance that the test made of its templates.
    """
    built = []

    def compile_for_device(source, **keywords):
        module = gn.compile(source, device=device, **keywords)
        if device == "cpu" and _has_nvrtc():
            unit = Source(module.source(), options=tuple(keywords.get("options", ())))
            _nvrtc(unit)
            built.append((module, unit))
        return module

    yield compile_for_device
    for module, unit in built:
        made = [name for name in module._instances if not name.startswith(UFUNC_SCOPE)]
        if made:
            _nvrtc(replace(unit, expressions=tuple(made)))


@functools.cache
def _nvrtc(source):
    from gpu_notebook.backends.cuda.nvrtc import compile_source

    compile_source(source, architecture=NVRTC_ARCHITECTURE)


@functools.cache
def _has_nvrtc():
    try:
        _nvrtc(Source("__global__ void nothing() {}"))
    except gn.DeviceError:
        if IN_CI:
            raise
        return False
    return True
