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


LATE = """
import dask.array as da, numpy as np, xarray as xr, gpu_notebook as gn
xr.DataArray([1.0]).where(True).sum().to_numpy()
gn.emulate(force=True)
import cupy, cupy_xarray
assert "cuda" not in gn.devices()
a = xr.DataArray(np.arange(3.0)).as_cupy()
assert type(a.data) is cupy.ndarray and "standins" in cupy.__file__
assert a.where(a > 0, 5).to_numpy().tolist() == [5, 1, 2]
assert (da.from_array(a.data, 2) + a.data).compute().tolist() == [0, 2, 4]
"""


def test_xarray_and_dask_may_be_used_before_emulation_starts():
    subprocess.run([sys.executable, "-c", LATE], check=True)


IMPORTS = """
import sys, pytest
sys.meta_path.insert(1, type("OldFinder", (), {"find_module": lambda *_: None})())
import numba.cuda, pycuda
assert pycuda.IS_MINE
from cupy import *
from cupyx.time import repeat
assert RawKernel and repeat(ones, (2,), n_repeat=3).cpu_times.shape == (3,)
for line in "import cupyx.signal", "from cupy.cuda import nccl", "from cuda.core.graph import G":
    with pytest.raises(ModuleNotFoundError, match="not available under emulation"):
        exec(line)
with pytest.raises(ImportError, match="cannot import name 'insert'"):
    from cupy import insert
"""


def test_imports_find_what_they_would_on_a_gpu_or_are_refused_by_name(tmp_path):
    (tmp_path / "pycuda.py").write_text("IS_MINE = True")
    (script := tmp_path / "script.py").write_text(IMPORTS)
    subprocess.run([*EMULATE, sys.executable, script], check=True)


@pytest.mark.cuda
@pytest.mark.parametrize("folder", FOLDERS)
def test_on_a_gpu(request, folder):
    if not emulation.has_gpu():
        pytest.skip("there is no NVIDIA GPU")
    run_tests(request, (), f"tests/emulated/{folder}")
