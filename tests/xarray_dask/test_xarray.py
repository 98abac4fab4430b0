"""A scientist's work on one computer, against plain xarray."""

from dataclasses import astuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpu_notebook as gn
from tests.xarray_dask import sources
from tests.xarray_dask.conftest import home_of

xr = pytest.importorskip("xarray")
dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")


def never(*args, **keywords):
    raise AssertionError("something was computed")


def chunk_type(obj):
    return type(getattr(obj.data, "_meta", obj.data))


@pytest.fixture(params=["in memory", "in chunks"])
def moved(request, place):
    def move(obj):
        if request.param == "in chunks":
            obj = obj.chunk({"time": 20} if "time" in obj.dims else {})
        with dask.config.set(scheduler=never):
            return gn.to_device(obj)

    return move


def test_a_dataset_goes_and_comes_back(ostia, moved, place):
    there = moved(ostia)
    assert gn.device_of(there) == gn.device_of(there.surface_temperature) == home_of(place)
    assert chunk_type(there.surface_temperature) is gn.array_module().ndarray
    assert gn.device_of(there.time_bnds) == gn.device_of(there.forecast_period) == "cpu"
    assert home_of(place) == "cpu" or there.surface_temperature.cupy.is_cupy
    assert type(ostia.surface_temperature.data) is np.ndarray
    with dask.config.set(scheduler=never):
        back = gn.to_host(there)
    assert (gn.device_of(back), back.chunks) == ("cpu", there.chunks)
    xr.testing.assert_identical(back.compute(), ostia)
    assert back.surface_temperature.encoding == ostia.surface_temperature.encoding


def test_other_things_move(place, ostia):
    xp = gn.array_module()
    assert xp.__name__ == {"cpu": "numpy", "cuda": "cupy"}[home_of(place)]
    for given in [1.0, 2.0], gn.tensor([1.0, 2.0]), np.array([1, 2], ">f4"):
        assert type(gn.to_device(given)) is xp.ndarray
        assert gn.to_host(gn.to_device(given)).tolist() == [1, 2]
    assert_array_equal(gn.to_host(gn.to_device(np.ma.masked_equal([1, 9], 9))), [1, np.nan])
    assert gn.to_host(gn.to_device(da.ones(3).sum())).compute() == 3
    assert type(gn.to_device(ostia.latitude).data) is xp.ndarray
    tree = xr.DataTree.from_dict({"sea": ostia})
    assert gn.device_of(gn.to_device(tree)) == home_of(place)
    xr.testing.assert_identical(gn.to_host(gn.to_device(tree)), tree)
    for bad, message in ({}, "not a value of type dict"), (ostia.time, "only numbers"):
        with pytest.raises(TypeError, match=message):
            gn.to_device(bad)
    with pytest.raises(TypeError, match="pass each on its own"):
        gn.to_host((ostia.latitude, ostia.latitude))
    table = xr.Dataset({"count": ("row", pytest.importorskip("pandas").array([1, None]))})
    xr.testing.assert_identical(gn.to_device(table), table)


def arrays_in(obj):
    if isinstance(obj, xr.DataTree):
        return [array for node in obj.subtree for array in arrays_in(node.to_dataset())]
    if isinstance(obj, xr.Dataset | xr.DataArray):
        data = obj.data_vars.values() if isinstance(obj, xr.Dataset) else [obj]
        return [array for x in (*data, *obj.coords.values()) for array in arrays_in(x.variable)]
    if isinstance(obj, xr.IndexVariable):
        return []  # They cannot be changed.
    return [obj.data, *obj.attrs.values()] if isinstance(obj, xr.Variable) else [obj]


def zeros():
    return xr.Dataset(
        {"t": ("x", np.zeros(2), {"range": np.zeros(2)}), "day": ("x", np.zeros(2, "M8[ns]"))},
        {"x": [1, 2], "height": ("x", np.zeros(2))},
    )


@pytest.mark.parametrize(
    "make",
    [
        zeros,
        lambda: zeros().t,
        lambda: zeros().t.variable,
        lambda: xr.DataTree.from_dict({"a": zeros(), "a/b": zeros()}),
        lambda: np.zeros((2, 3)).T,
        lambda: np.ma.zeros(2),
        lambda: gn.zeros(2),
        lambda: pytest.importorskip("torch").zeros(2),
    ],
)
@pytest.mark.parametrize("moves", ["d", "h", "dd", "dh"])
def test_work_in_place_on_moved_data_leaves_the_original(place, make, moves):
    result = make()
    for move in moves:
        original, result = result, {"d": gn.to_device, "h": gn.to_host}[move](result)
    for array in arrays_in(result):
        array += 1
    assert not any(gn.to_host(array).astype(float).any() for array in arrays_in(original))


@pytest.mark.parametrize("move", [gn.to_device, gn.to_host])
def test_work_in_place_on_moved_chunks_leaves_the_original(place, move):
    def warm(chunk):
        chunk += 1
        return chunk

    original = da.zeros(4, chunks=2).map_blocks(np.copy).persist()
    for _ in range(2):
        assert move(original).map_blocks(warm).compute().tolist() == [1] * 4
    assert not original.compute().any()


def test_moving_a_tensor_does_not_drop_its_gradient(place):
    x = gn.ones(2, requires_grad=True) * 2
    for move in gn.to_device, gn.to_host:
        with pytest.raises(gn.TapeError, match="detach"):
            move(x)
        assert move(x.detach()).tolist() == [2, 2]


def test_a_device_with_no_array_library_says_so():
    if "opencl" not in gn.devices():
        pytest.skip("there is no OpenCL driver")
    with pytest.raises(gn.DeviceError, match=r"opencl has none: only cuda \(CuPy\) and cpu"):
        gn.to_device(np.ones(2), "opencl")


WORK = {
    "arithmetic": lambda t, w: np.sqrt(t - 200) * w + t.where(t > 300, 0),
    "reductions": lambda t, w: t.max("time") + t.std("time") + t.count("time"),
    "seasons": lambda t, w: t.groupby("time.season").mean(),
    "anomalies": lambda t, w: t.groupby("time.month") - t.groupby("time.month").mean(),
    "rolling": lambda t, w: t.rolling(time=5, center=True, min_periods=1).mean(),
    "weighted": lambda t, w: t.weighted(w).mean(["latitude", "longitude"]),
    "coarsen": lambda t, w: t.coarsen(longitude=4, latitude=3).mean(),
    "resample": lambda t, w: t.resample(time="YS").mean(),
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # Over land there is nothing to average.
@pytest.mark.parametrize("work", WORK.values(), ids=WORK)
def test_xarray_works_and_stays_on_the_device(ostia, moved, place, work):
    t = ostia.surface_temperature[:, :, :48]
    weights = np.cos(np.deg2rad(t.latitude))
    result = work(moved(t), moved(weights))
    computed = result.compute()
    assert gn.device_of(result) == gn.device_of(computed) == home_of(place)
    xr.testing.assert_allclose(gn.to_host(computed), work(t, weights), rtol=1e-5, atol=1e-3)


def test_plotting(air, moved):
    from matplotlib.figure import Figure

    mesh = moved(air[:30]).mean("time").plot(ax=Figure().subplots(), add_colorbar=False)
    assert_allclose(mesh.get_array(), air[:30].mean("time"), 1e-5)


def test_transfers_are_counted_when_they_happen(air, place):
    vapour = sources.module("cuda", place).ufunc("vapour")
    with gn.count_transfers() as planned:
        result = gn.to_host(vapour(gn.to_device(air.chunk(time=80))).mean("time"))
    with gn.count_transfers() as done:
        result.compute()
    assert astuple(planned) == (0, 0, 0, 0)
    assert astuple(done) == (3, 1, air.nbytes, air[0].nbytes)


def test_a_kernels_copies_of_host_arrays_are_counted(device):
    excess = sources.module("js", device).ufunc("excess")
    with gn.count_transfers() as counts:
        excess(np.ones(4), np.ones(4))
    assert astuple(counts) == ((0, 0, 0, 0) if home_of(device) == "cpu" else (2, 1, 32, 16))


@pytest.mark.parametrize("language", ["cuda", "js"])
def test_vapour_pressure(ostia, moved, place, language):
    vapour, t = sources.module(language, place).ufunc("vapour"), ostia.surface_temperature[:, :, :9]
    with dask.config.set(scheduler=never):
        direct = vapour(moved(t))
        applied = xr.apply_ufunc(vapour, moved(t), dask="parallelized")
        whole = vapour(moved(t.to_dataset().assign_attrs(title="OSTIA")))
    assert (direct.name, direct.attrs, direct.latitude.attrs) == ("vapour", {}, t.latitude.attrs)
    assert (whole.attrs, whole.surface_temperature.attrs) == ({"title": "OSTIA"}, {})
    assert t.attrs["units"] == "K"
    for result in direct, applied, whole.surface_temperature:
        assert (result.dtype, chunk_type(result)) == (np.float32, gn.array_module().ndarray)
        xr.testing.assert_allclose(gn.to_host(result), sources.vapour(t.astype(float)))


def test_arguments_align_by_name_and_label(air, moved, place):
    excess = sources.module("cuda", place).ufunc("excess")
    t, base = air[:30], air[0, 30:3:-1].drop_vars(["time", "forecast_period"]).T.astype(float)
    found = gn.to_host(excess(moved(t), moved(base)))
    xr.testing.assert_equal(found, np.maximum(t - base, 0).astype("f4"))


def test_dask_arrays_broadcast_and_are_checked_at_once(place):
    cpp = sources.module("cuda", place)
    t, base = np.arange(12.0).reshape(4, 1, 3), np.arange(5.0)[:, None]
    lazy = gn.to_device(da.from_array(t, 2))
    for second in base, gn.to_device(da.from_array(base, 3)):
        assert_array_equal(gn.to_host(cpp.ufunc("excess")(lazy, second)), np.maximum(t - base, 0))
    assert gn.to_host(cpp.ufunc("excess")(lazy.sum(), 60)).compute() == 6
    with pytest.raises(TypeError, match="`month` is int32"):
        cpp.ufunc("season")(lazy)
    with pytest.raises(ValueError, match="do not broadcast"):
        cpp.ufunc("excess")(lazy, np.ones(2))
    with pytest.raises(TypeError, match="cannot mix tensors"):
        cpp.ufunc("excess")(lazy, gn.ones(3))


def test_kernels_take_data_arrays(air, place):
    smooth = sources.module("cuda", place)["smooth"]
    field = gn.to_device(air[0]).T
    out = xr.zeros_like(field)
    smooth[(2, 49), 32](field, out, *field.shape)
    assert_array_equal(gn.to_host(out), sources.smoothed(air[0].values.T))
    first = sources.module("js", place)["first"]
    assert first(field[0], output=1).item() == air[0, 0, 0]
    assert first.module["ramp"].time(air[0, 0, 0], output=1).best > 0
    with pytest.raises(TypeError, match="`map_blocks` or `map_overlap`"):
        smooth[1, 1](field.chunk(), out, 1, 1)
    with pytest.raises(ValueError, match="read-only"):
        smooth[1, 1](field, field.latitude, 1, 1)


def test_kernels_write_to_data_that_is_still_in_its_file(air, place, tmp_path):
    air[0].drop_encoding().reset_coords(drop=True).to_netcdf(tmp_path / "air.nc")
    with xr.open_dataarray(tmp_path / "air.nc", cache=False) as out:
        sources.module("cuda", place)["smooth"][(2, 37), 32](air[1], out, 37, 49)
        assert_array_equal(out, sources.smoothed(air[1].values))


def test_a_stencil_over_chunks_equals_the_whole(air, place):
    smooth = sources.module("cuda", place)["smooth"]
    field = gn.to_device(air[0].chunk(latitude=10, longitude=20)).data
    result = field.map_overlap(lambda x: sources.smooth_with(smooth, x), 1, boundary="none")
    assert gn.device_of(result) == home_of(place)
    assert_array_equal(gn.to_host(result), sources.smoothed(air[0].values))
    years = gn.to_device(air[:3].chunk(time=1)).map_blocks(
        lambda x: x.copy(data=sources.smooth_with(smooth, x.data[0])[None]),
        template=gn.to_device(air[:3].chunk(time=1)),
    )
    assert_array_equal(gn.to_host(years)[2], sources.smoothed(air[2].values))
