"""What docs/xarray.md says of xarray on CuPy. Plain NumPy hides each of these failures."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import gpu_notebook as gn

VALUES = np.random.default_rng(0).random((24, 4))
VALUES[3, 1] = np.nan
HOST = xr.DataArray(
    VALUES, {"time": pd.date_range("2000", periods=24, freq="MS"), "x": np.arange(4.0)}, name="t"
)


@pytest.fixture(autouse=True)
def _plain_xarray(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with xr.set_options(use_opt_einsum=False):
        yield


def names(move):
    """`a` is in memory and `chunks` is not. `w` has a weight for each x."""
    moved = {"a": move(HOST), "chunks": move(HOST.chunk(time=12)), "w": move(HOST.x + 1)}
    return {"np": np, "xr": xr, "move": move, **moved}


@pytest.mark.parametrize(
    "code",
    [
        "a.values",
        "float(a[0, 0])",
        "bool(a[0, 0])",
        "a.to_netcdf('a.nc')",
        "a.to_dataframe()",
        "a * a.x",
        "chunks.weighted(w).mean().compute()",
        "chunks.dot(w).compute()",
        "chunks.where(w > 1).compute()",
        "a.where(a > 0.5, drop=True)",
        "a.isel(x=move(np.array([0, 1])))",
        "a.quantile(0.5)",
        "a.interp(x=[0.5])",
        "a.interpolate_na('x')",
        "a.polyfit('x', 1)",
        "a.groupby('time.year').first()",
        "a.groupby('time.year').last()",
    ],
)
def test_it_fails_only_with_cupy(code):
    eval(code, names(lambda x: x))
    with pytest.raises(TypeError):
        eval(code, names(gn.to_device))


@pytest.mark.parametrize(
    "code",
    [
        "a * move(a.x)",
        "a.weighted(a.x).mean('x')",
        "a.groupby(w > 1).mean()",
        "chunks.weighted(w.chunk()).mean('x')",
        "chunks.where(w.chunk() > 1)",
        "a.fillna(0).quantile(0.5, 'x', skipna=False)",
        "a.median('x') + a.cumsum('time') + a.shift(time=1) + a.differentiate('x')",
        "a.stack(z=['time', 'x']).unstack().dropna('time').pad(x=1)",
        "xr.corr(a, a**2, 'time')",
        "chunks.std('time') + chunks.cumsum('time')",
    ],
)
def test_it_works_and_stays_on_the_device(code):
    found = eval(code, names(gn.to_device)).compute()
    assert gn.device_of(found) == "cuda"
    xr.testing.assert_allclose(gn.to_host(found), eval(code, names(lambda x: x)).compute())


def test_what_copies_to_the_host_by_itself():
    a = gn.to_device(HOST)
    with gn.count_transfers() as moved:
        xr.testing.assert_identical(a.as_numpy(), HOST)
        assert a[0, 0].item() == a.to_dict()["data"][0][0] == VALUES[0, 0]
    assert moved.to_host == 0


def test_a_device_can_be_named():
    import cupy

    assert (gn.array_module("cuda"), gn.array_module("cpu")) == (cupy, np)
    assert gn.device_of(gn.to_device(VALUES, "cuda")) == "cuda"
    assert gn.device_of(gn.to_device(cupy.ones(2), "cpu")) == "cpu"


def test_only_real_crossings_count():
    tensor = gn.ones(3)
    twice = gn.compile("__device__ float f(float x) { return 2 * x; }").ufunc("f")
    first = gn.compile("function k(a) { return a[0]; }", "js")["k"]
    there = gn.to_device(np.arange(3))
    with gn.count_transfers() as moved:
        gn.to_host(np.ones(3))
        results = gn.to_device(tensor), twice(there), first(there, output=3)
    assert (moved.to_device, moved.to_host) == (0, 0)
    assert {type(x) for x in results} == {type(there)}
