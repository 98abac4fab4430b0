"""What `xarray_dask/private.py` does is still needed, and is left out for unknown releases."""

import logging
import shutil

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.xarray_dask import private

xr = pytest.importorskip("xarray")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")


@pytest.fixture
def on_gpu():
    """A Dask array whose chunks would be CuPy's. It needs no GPU."""
    cupy = pytest.importorskip("cupy")
    nowhere = cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(0, 0, None, 0), 0)
    array = da.ones(2)
    array._meta = cupy.ndarray((0,), float, nowhere)
    return array


def fill_value(data):
    result = xr.DataArray(data).where(da.ones(2, dtype=bool), 0).data
    return type(result.dask.layers[result.name].indices[-1][0])


def test_only_chunks_of_cupy_get_scalars_in_where(on_gpu, monkeypatch):
    """CuPy would refuse a NumPy array, even one with no axes."""
    monkeypatch.setattr(da, "where", da.routines.where)
    assert fill_value(on_gpu) is np.ndarray, "xarray or Dask has been fixed: patch_where can go"
    private.patch_where()
    assert (fill_value(on_gpu), fill_value(da.ones(2))) == (np.float64, np.ndarray)


def test_an_unknown_dask_is_not_patched(monkeypatch):
    monkeypatch.setattr(da, "where", da.routines.where)
    monkeypatch.setattr("dask.__version__", "2100.1.0")
    private.patch_where()
    assert da.where is da.routines.where


def test_chunks_of_cupy_are_told_without_computing_them(on_gpu):
    assert gn.device_of(on_gpu) == gn.device_of(xr.DataArray(on_gpu)) == "cuda"


def test_only_the_private_name_leaves_a_file_unread(tmp_path, monkeypatch):
    xr.DataArray([1.0, 2.0], name="x").to_netcdf(tmp_path / "x.nc")
    with xr.open_dataarray(tmp_path / "x.nc") as x:
        assert gn.device_of(x) == "cpu"
        assert not x.variable._in_memory
        monkeypatch.setattr(xr, "__version__", "2100.1.0")
        assert gn.device_of(x) == "cpu"
        assert x.variable._in_memory, "`.data` reads no file: unloaded_data can go"


def test_dask_complains_of_a_folder_that_was_not_released(tmp_path, caplog, monkeypatch):
    from distributed.diskutils import WorkSpace

    monkeypatch.setattr(logging.getLogger("distributed"), "propagate", True)
    folder = WorkSpace(str(tmp_path / "space")).new_work_dir(prefix="scheduler-")
    shutil.rmtree(folder.dir_path)
    folder.release()
    assert "Failed to remove" in caplog.text, "Dask does not mind: scheduler_folder can go"
