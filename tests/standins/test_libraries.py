"""Each folder of `tests/emulated`, in a process of its own: under emulation, and on a real GPU."""

import subprocess
import sys

import pytest

from gpu_notebook.standins import emulation
from tests.manual import ROOT

FOLDERS = sorted({file.parent.name for file in ROOT.glob("tests/emulated/*/test_*.py")})


EMULATE = sys.executable, "-m", "gpu_notebook", "emulate", "--force"


def run_tests(request, before, *words):
    command = [sys.executable, "-m", "pytest", "-q", *words]
    command += ["-m", "not slow"] if "not slow" in request.config.option.markexpr else []
    done = subprocess.run([*before, *command], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("folder", FOLDERS)
def test_under_emulation(request, folder):
    run_tests(request, EMULATE, f"tests/emulated/{folder}")


def test_our_own_xarray_tests_on_the_stand_in_for_cupy(request):
    run_tests(request, EMULATE, "tests/xarray_dask", "-k", "not opencl and not webgpu")


@pytest.mark.cuda
@pytest.mark.parametrize("folder", FOLDERS)
def test_on_a_gpu(request, folder):
    if not emulation.has_gpu():
        pytest.skip("there is no NVIDIA GPU")
    run_tests(request, (), f"tests/emulated/{folder}")
