"""Kernels, ufuncs and tapes as Dask sends them, and under its threads."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.backends.selection import resolve
from tests.xarray_dask import sources

tokenize = pytest.importorskip("dask.tokenize").tokenize
da = pytest.importorskip("dask.array")


def copied(thing):
    return pickle.loads(pickle.dumps(thing))


def scaled(offset=0):
    return gn.compile(sources.SCALED, defines={"OFFSET": offset})


@pytest.fixture
def builds(place, monkeypatch):
    """The sources that the device has been asked to compile."""
    device, seen = resolve(), []
    build = device.build
    monkeypatch.setattr(device, "build", lambda source: seen.append(source) or build(source))
    return seen


def test_variables_travel_and_each_copy_has_its_own(place):
    module, out = scaled(), np.zeros(1, np.float32)
    count = module["count"].specialize("float")
    module["factor"].assign(10)
    count[1, 1](out)
    data = pickle.dumps((module, count[1, 1], module.ufunc("scaled")))
    module["factor"].assign(0)
    for _ in range(2):
        copy, launch, ufunc = pickle.loads(data)
        launch(out)
        assert (out[0], ufunc(2), copy["calls"].item()) == (20, 20, 2)
        copy["factor"].assign(3)
        assert (ufunc(2), copied(ufunc)(2), copied(copied(copy))["calls"].item()) == (6, 6, 2)
        assert isinstance(copy, gn.Module)
    assert module["calls"].item() == 1


def test_a_pointer_cannot_travel(place):
    with pytest.raises(TypeError, match="`cursor` holds a pointer"):
        pickle.dumps(gn.compile("__device__ float* cursor;"))


def test_lazy_work_keeps_the_values_that_it_was_planned_with(place):
    module, x = scaled(), da.ones(4, chunks=2)
    ufunc, results = module.ufunc("scaled"), []
    for factor in 2, 5:
        module["factor"].assign(factor)
        results.append(ufunc(x))
    assert (results[1] - results[0]).compute().tolist() == [3] * 4


def test_tokens_follow_what_decides_the_result(place):
    def js(text="x * this.constants.k", k=1):
        return gn.compile(f"function f(x) {{ return {text}; }}", "js", constants={"k": k})

    def token(thing):
        return tokenize(thing, ensure_deterministic=True)

    changed = scaled()
    changed["factor"].assign(2)
    ufuncs = [module.ufunc("scaled") for module in (scaled(), scaled(1), changed)]
    ufuncs += [module.ufunc("f") for module in (js(), js("x"), js(k=2), js(k=1.0))]
    ufuncs += [js().ufunc("f", keep_nan=False), js()["f"], changed["count"]]
    assert len({*map(token, ufuncs)}) == len(ufuncs)
    assert token(scaled().ufunc("scaled")) == token(ufuncs[0]) == token(copied(ufuncs[0]))
    assert token(js().ufunc("f")) == token(ufuncs[3])
    assert ufuncs[0](da.ones(2)).name == scaled().ufunc("scaled")(da.ones(2)).name


@pytest.mark.parametrize(
    ("language", "source"),
    [
        ("cuda", "__device__ float f(float x) { return x + 7; }"),
        ("js", "function f(x) { return x + 7; }"),
    ],
)
def test_copies_compile_at_first_use_and_once(builds, language, source):
    data = pickle.dumps(gn.compile(source, language).ufunc("f"))
    builds.clear()
    copies = [copied(pickle.loads(data)) for _ in range(8)]
    assert tokenize(copies[0])
    assert not builds
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda f, n: f(np.full(100, n)), copies, range(8)))
    assert [result.tolist() for result in results] == [[n + 7] * 100 for n in range(8)]
    assert 0 < len(builds) == len(set(builds))


def test_threads_take_turns_on_one_tape(place):
    tape = sources.counter()
    total = tape["total"]

    def run(_):
        seen = tape.run(50, watch=total, callback=lambda history: None, every=5)[total]
        return np.diff(seen).tolist(), copied(tape)["total"].item() % 50

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(8))) == [([1] * 49, 0)] * 8
    assert total.item() == 400


def test_a_tape_keeps_its_device_outside_dask():
    if "opencl" not in gn.devices():
        pytest.skip("there is no OpenCL driver")
    for first, then in ("opencl", "cpu"), ("cpu", "opencl"):
        with gn.use(first):
            data = pickle.dumps(sources.counter())
        with gn.use(then):
            assert pickle.loads(data)["total"].device == first


def test_a_kernel_takes_the_device_that_is_current_when_it_is_loaded():
    if "opencl" not in gn.devices():
        pytest.skip("there is no OpenCL driver")
    data = pickle.dumps(gn.compile("function f(x) { return x; }", "js")["f"])
    with gn.use("opencl"):
        kernel = pickle.loads(data)
    assert (copied(kernel).device, kernel.device) == (gn.device(), "opencl")


def test_errors_keep_their_kind_and_line():
    error = copied(gn.KernelError("bad", "race", 4))
    assert (type(error), str(error), error.kind, error.line) == (gn.KernelError, "bad", "race", 4)
    assert copied(gn.CompileError("bad", 3)).line == 3
