"""The names and signatures of cupy.random, linalg, fft and cupyx.scipy, against the real CuPy's."""

import importlib.util
import json
import subprocess
import sys

import pytest

from tests.manual import ROOT

EMULATE = sys.executable, "-m", "gpu_notebook", "emulate", "--force"
DISTANCE = "cupyx.scipy.spatial.distance"
ACCIDENTAL = {"MetricInfo", "check_soft_dependencies", "cuvs_available", "pylibraft_available"}
# CuPy takes these ones' keywords as `**kwargs`, or only its own code calls them.
OTHER_SIGNATURE = {"rand", "randn", "matmul", "matrix_transpose", "spmatrix", "SuperLU"}
OTHER_SIGNATURE |= {f"{each}_matrix" for each in ("coo", "csc", "csr", "dia")}
REFUSED = """btdtr btdtri cwt generic_filter generic_filter1d hellinger kl_divergence morlet morlet2
    place_poles poisson_binom_cdf qmf ricker sph_harm"""


def survey(*before):
    command = [*before, sys.executable, "-m", "tests.standins.cupy_modules_survey"]
    return json.loads(subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout)


def test_the_names_signatures_and_loops_are_cupys():
    if importlib.util.find_spec("cupy") is None:
        pytest.skip("CuPy is not installed")
    real, ours = survey(), survey(*EMULATE)
    assert len(real) > 690
    assert real.keys() - ours.keys() == {f"{DISTANCE}.{name}" for name in ACCIDENTAL}
    assert ours.keys() - real.keys() == {"cupy.random.Generator"}  # CuPy imports it at first use.
    both = [name for name in real.keys() & ours.keys() if real[name] is not None]
    differing = {name.rpartition(".")[2] for name in both if real[name] != ours[name]}
    assert differing - OTHER_SIGNATURE == set(REFUSED.split())


WITHOUT_SCIPY = """
import sys
sys.modules["scipy"] = None
import cupy, cupyx
assert cupyx.rsqrt(cupy.array(4.0)) == 0.5 and cupy.fft.fft(cupy.ones(2))[0] == 2
assert cupyx.scipy.get_array_module(cupy.ones(1)) is cupyx.scipy
try:
    from cupyx.scipy import ndimage
except ImportError as error:
    print(error)
"""


def test_only_cupyx_scipy_needs_scipy():
    command = [*EMULATE, sys.executable, "-c", WITHOUT_SCIPY]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "pip install scipy" in done.stdout
