"""`gn.compare`."""

import numpy as np
import pytest

import gpu_notebook as gn
from tests.xarray_dask import sources
from tests.xarray_dask.conftest import home_of

T = np.array([[1, np.nan], [5, 3]], np.float32)


@pytest.fixture(params=["opencl", pytest.param("cuda", marks=pytest.mark.cuda)])
def other(request):
    if request.param not in gn.devices():
        pytest.skip(f"there is no {request.param} device")
    return request.param


def test_a_ufunc_is_timed_on_each_device(other):
    excess, seen, before = sources.module("js", "cpu").ufunc("excess"), set(), gn.device()

    def work(t):
        with gn.count_transfers() as counts:
            result = excess(t, np.ones(2))
        seen.add((gn.device(), counts.to_device > 0))
        return {"excess": result}

    found = gn.compare(work, T, devices=["cpu", other])
    assert seen == {("cpu", home_of("cpu") == "cuda"), (other, True)}
    assert (list(found.timings), gn.device()) == (["cpu", other], before)
    assert repr(found).startswith("work: the results agree\n  cpu ")
    assert found._repr_png_().startswith(b"\x89PNG")


def test_devices_that_cannot_run_it_are_named(place):
    from matplotlib.figure import Figure

    smooth = sources.module("cuda", place)["smooth"]
    functions = {"kernel": lambda x: sources.smooth_with(smooth, x), "NumPy": sources.smoothed}
    found = gn.compare(functions, np.eye(3, dtype="f4"))
    assert {f"kernel on {place}", f"NumPy on {place}"} <= found.timings.keys()
    bars = found.plot(Figure().subplots()).patches
    medians = [timing.median * 1e3 for timing in found.timings.values()]
    assert [bar.get_width() for bar in bars] == medians
    if "opencl" in gn.devices():
        assert "CUDA C++ runs on cuda or cpu" in found.skipped["kernel on opencl"]
        assert "computes on the host" in found.skipped["NumPy on opencl"]
        with pytest.raises(gn.DeviceError, match="computes on the host"):
            gn.compare(np.abs, T, devices="opencl")


def test_work_that_stays_on_another_device_is_not_timed(other):
    kept = gn.tensor(T, device=other)
    with pytest.raises(gn.DeviceError, match=f"the result is on {other}, not on cpu"):
        gn.compare(kept.copy, devices="cpu")


def test_a_launch_that_was_made_earlier_follows_the_device():
    if "opencl" not in gn.devices():
        pytest.skip("there is no opencl device")
    launch = gn.compile("__kernel void one(__global float* x) { *x = 1; }", "opencl")["one"][1, 1]

    def work(x):
        launch(x)
        return x

    found = gn.compare(work, T)
    assert list(found.timings) == ["opencl"]
    assert "OpenCL C" in found.skipped["cpu"]


def test_images_are_compared_by_their_colours():
    images = {name: gn.Image(np.full((1, 1, 4), x)) for name, x in [("dark", 0.0), ("grey", 0.5)]}
    with pytest.raises(AssertionError, match=r"it has 0\.5, not 0\.0"):
        gn.compare({name: lambda x=x: x for name, x in images.items()}, devices="cpu")


@pytest.mark.parametrize("tolerance", [{"rtol": None}, {"rtol": -1}, {"atol": np.nan}])
def test_a_tolerance_is_a_number_from_zero_up(tolerance):
    with pytest.raises(ValueError, match=r"compare: `.tol` must be a number from 0 up"):
        gn.compare(np.abs, T, **tolerance)


def test_lazy_results_are_computed_and_must_agree(air, place):
    functions = {"a": lambda t: t.max("time"), "b": lambda t: t.max("time").where(t[0] < 300)}
    with pytest.raises(
        AssertionError, match=rf"b on {place} disagrees with a .* it has nan, not 3"
    ):
        gn.compare(functions, air[:2].chunk(time=1), devices=place)


def test_arguments_are_left_alone_and_a_result_is_needed(place):
    x = np.zeros(2)
    with pytest.raises(TypeError, match="the result is None"):
        gn.compare(lambda x: x.fill(1), x, devices=place)
    assert not x.any()


def test_arrays_in_a_dict_or_a_list_are_left_alone_too():
    fields = {"t": [np.zeros(2)]}
    gn.compare(lambda given: np.add(t := given["t"][0], 1, out=t), fields, devices="cpu")
    assert not fields["t"][0].any()
