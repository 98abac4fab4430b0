"""Real data from `iris-sample-data`: British Crown copyright, Met Office, used under the Open
Government Licence."""

from pathlib import Path

import pytest

from gpu_notebook.support import emulated
from tests.conftest import using


@pytest.fixture(autouse=True)
def _whatever_is_installed(monkeypatch):
    """With the workarounds, so that these tests say whether a new release can have them too."""
    monkeypatch.setattr("gpu_notebook.xarray_dask.private._FIRST_UNKNOWN", "2100")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def place(request):
    """A device that has an array library and runs C++. It is current while the test runs."""
    with using(request.param) as name:
        yield name


def home_of(device):
    """Where `gn.device_of` says that its arrays are. These tests also run under emulation."""
    return "cuda" if device == "cpu" and emulated.replaces_libraries() else device


def _load(name):
    folder = pytest.importorskip("iris_sample_data").path
    return pytest.importorskip("xarray").load_dataset(Path(folder, name))


@pytest.fixture(scope="session")
def ostia():
    """Monthly sea surface temperature near the equator, with NaN over land."""
    return _load("ostia_monthly.nc")


@pytest.fixture(scope="session")
def air():
    """Yearly air temperature over North America, on a calendar of 360 days."""
    return _load("A1B_north_america.nc").air_temperature
