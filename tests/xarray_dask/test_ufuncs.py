"""Ufuncs on numbers, NumPy, CuPy and tensors."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpu_notebook as gn
from gpu_notebook.ufuncs import blocks
from tests.xarray_dask import sources

NAN = float("nan")


@pytest.fixture
def cpp(place):
    return sources.module("cuda", place)


@pytest.fixture(params=["cuda", "js"])
def module(request, place):
    return sources.module(request.param, place)


def test_javascript_runs_on_every_device(device):
    excess = sources.module("js", device).ufunc("excess")
    t, base = np.array([[1], [NAN], [5]]), np.array([0, 2])
    expected = [[1, 0], [NAN, NAN], [5, 3]]
    assert_array_equal(excess(t, base), expected)
    assert_array_equal(excess(gn.tensor(t, "float32"), base).numpy(), expected)


def test_the_result_is_of_the_arguments_kind(module, place):
    vapour, t = module.ufunc("vapour"), np.linspace(230, 310, 7, dtype=np.float32)
    assert repr(vapour).startswith("<ufunc vapour(")
    for given in t, gn.to_device(t), gn.tensor(t):
        result = vapour(given)
        assert (type(result), result.dtype) == (type(given), np.float32)
        assert_allclose(gn.to_host(result), sources.vapour(t.astype(float)), 1e-5)
    assert_array_equal(vapour(t=t.tolist()), vapour(t))
    assert type(vapour(273.15)) is np.float32
    assert vapour(273.15) == pytest.approx(6.112)
    assert vapour(np.empty((0, 3))).shape == vapour(gn.zeros((0, 3))).shape == (0, 3)


def test_pytorch_gives_pytorch(cpp):
    torch = pytest.importorskip("torch")
    assert torch.equal(cpp.ufunc("excess")(torch.tensor([1.0, 3.0]), 2), torch.tensor([0.0, 1.0]))


def test_host_arrays_broadcast_as_in_numpy(module, monkeypatch):
    monkeypatch.setattr(blocks, "_ELEMENTS", 50)
    monkeypatch.setattr(blocks, "_ELEMENTS_ON_CPU", 50)
    monkeypatch.setattr(blocks, "_FEW_ELEMENTS", 10)
    excess, random = module.ufunc("excess"), np.random.default_rng(0)

    def operand(shape):
        own = [n if random.random() < 0.6 else 1 for n in shape[random.integers(len(shape)) :]]
        dtype = random.choice(["f4", "f8", ">f4", "f2", "i8", "u1"])
        array = random.integers(0, 100, own[::-1]).astype(dtype).T
        return array[::-1] if random.random() < 0.5 else array

    for _ in range(30):
        shape = random.integers(1, 9, random.integers(1, 5))
        t, base = operand(shape), operand(shape)
        expected = np.maximum(t.astype("f4") - base.astype("f4"), 0)
        assert_array_equal(excess(t, base), expected, strict=True)


@pytest.mark.parametrize(
    ("first", "second"), [((3, 1, 5), (4, 1)), ((2, 1, 3, 1), (4, 1, 5)), ((6,), ())]
)
def test_resident_arrays_broadcast_as_in_numpy(module, first, second):
    random = np.random.default_rng(1)
    t, base = random.random(first, "f4"), np.asarray(random.random(second))
    t.flat[1] = NAN
    expected = np.maximum(t - base.astype("f4"), 0)
    for move in gn.tensor, gn.to_device:
        found = module.ufunc("excess")(move(t), move(base))
        assert_array_equal(gn.to_host(found), expected, strict=True)


def test_a_broadcast_or_conversion_takes_no_memory(cpp):
    excess, t = cpp.ufunc("excess"), np.ones((4096, 1))
    excess(t[:1], t[:1])
    tracemalloc.start()
    result = excess(t, np.zeros(4096))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.min() == 1
    assert peak < result.nbytes + 4.1 * 4 * blocks._ELEMENTS_ON_CPU * (
        1 + 3 * (cpp.device != "cpu")
    )


def test_missing_values_never_reach_the_function(cpp):
    assert_array_equal(cpp.ufunc("excess")([NAN, 3, 3], [1, NAN, 1]), [NAN, NAN, 2])
    assert np.isnan(cpp.ufunc("excess")([1, 2], NAN)).all()
    assert_array_equal(cpp.ufunc("checked")([NAN, 1]), [NAN, 1])
    masked = cpp.ufunc("checked")(np.ma.masked_less([[-5, 2], [3, -1]], 0))
    assert masked.tolist() == [[None, 2], [3, None]]
    assert np.isnan(masked.data[0, 0])


def test_integer_results_become_float_to_hold_nan(cpp):
    t = [260, NAN, 280]
    assert_array_equal(cpp.ufunc("frost")(t), np.array([1, NAN, 0], "f4"), strict=True)
    assert_array_equal(cpp.ufunc("frost", keep_nan=False)(t), [True, False, False], strict=True)
    assert_array_equal(cpp.ufunc("season")([1, 6, 12]), np.array([0, 2, 0], "i4"), strict=True)


def test_templates_and_names_that_the_library_has_too(cpp):
    square, x = cpp.ufunc("square"), np.array([1 + 2.0**-30])
    assert_array_equal(square(x), x * x, strict=True)
    assert square(x[:0].astype("f4")).dtype == np.float32
    assert cpp.ufunc("square<int>")(np.arange(0)).dtype == np.int32
    assert cpp.ufunc("norm")(3, y=4) == 25
    with pytest.raises(ValueError, match="must end with `>`"):
        cpp.ufunc("square<int")


@pytest.mark.parametrize(
    ("name", "arguments", "kind", "message"),
    [
        ("excess", [1], TypeError, r"excess\(float t, float base\) takes 2 arguments, not 1"),
        ("excess", [[1, 2], [1, 2, 3]], ValueError, r"`t` is \(2,\), `base` is \(3,\)"),
        ("excess", [1, None], TypeError, "`base` must be a number or an array, not None"),
        ("excess", [["a"], 1], TypeError, "`t` must hold real numbers"),
        ("excess", [np.ones(2, complex), 1], TypeError, "not complex128"),
        ("excess", [[[1], [1, 2]], 1], ValueError, "`t` is not a rectangular list"),
        ("excess", [1e300, 1], OverflowError, "too large"),
        ("season", [[1.5]], TypeError, "`month` is int32, but got float64"),
        ("season", [1.5], TypeError, "`month` is int32, but got the float 1.5"),
        ("season", [[2**40]], OverflowError, "1099511627776, which does not fit"),
    ],
)
def test_bad_arguments(cpp, name, arguments, kind, message):
    with pytest.raises(kind, match=message):
        cpp.ufunc(name)(*arguments)


@pytest.mark.parametrize(
    ("language", "name", "line", "message"),
    [
        ("cuda", "first", 14, r"takes const float32\*"),
        ("cuda", "twice", 15, "overloaded"),
        ("cuda", "smooth", 17, "it is a kernel"),
        ("cuda", "bits", 13, "keep_nan=False"),
        ("js", "ramp", 4, "only `this.constants`"),
        ("js", "first", 5, "must take numbers"),
    ],
)
def test_what_cannot_be_a_ufunc(place, language, name, line, message):
    with pytest.raises(gn.CompileError, match=message) as caught:
        sources.module(language, place).ufunc(name)
    assert caught.value.line == line


def test_an_unknown_name_lists_the_others(module):
    with pytest.raises(KeyError, match="`vapor`; the module has vapour, excess"):
        module.ufunc("vapor")


def test_javascript_helpers_and_constants(place):
    humidity = sources.module("js", place).ufunc("humidity")
    assert_allclose(
        humidity([290.0], [280.0]), 100 * sources.vapour(280) / sources.vapour(290), 1e-5
    )


def test_a_fault_has_the_users_name_and_line():
    with pytest.raises(gn.KernelError, match="in checked, line 4") as caught:
        sources.module("cuda", "cpu").ufunc("checked")([1, -1])
    assert (caught.value.kind, caught.value.line) == ("assert", 4)


def test_a_tape_records_it_and_its_file_holds_it(module):
    excess, x = module.ufunc("excess"), gn.tensor([5.0, 2.0, NAN], name="x")
    with gn.Tape() as tape:
        x.assign(excess(x, 1.0))
    tape.run()
    loaded = gn.Tape.from_bytes(tape.to_bytes(), trust=True)
    loaded.run(2)
    assert_array_equal(loaded["x"].numpy(), [2, 0, NAN])
    with pytest.raises(gn.TapeError, match="excess has no gradient"):
        excess(gn.tensor([1.0], requires_grad=True), 1.0).backward()


def test_a_tape_cannot_narrow_integers_unchecked(cpp):
    months = gn.tensor(np.arange(2, dtype=np.int64))
    with pytest.raises(TypeError, match=r"`month` is int32, .*astype\('int32'\)"), gn.Tape():
        cpp.ufunc("season")(months)


def test_nvrtc_accepts_the_loops():
    from gpu_notebook.backends.cuda.nvrtc import compile_source
    from gpu_notebook.frontends.cuda import traits
    from tests.conftest import NVRTC_ARCHITECTURE, _has_nvrtc, replace

    if not _has_nvrtc():
        pytest.skip("NVRTC is not installed")
    with gn.use("cpu"):
        module = sources.module("cuda", "cpu")
        module.ufunc("norm")(3, 4), module.ufunc("season")(1), module.ufunc("square")(1.0)
        module.ufunc("excess")(gn.ones((3, 1, 5)), gn.ones((4, 1), "float64"))
    loops = tuple(module._instances)
    questions = [*map(traits.parameters_of, loops), "decltype(__gn_ufunc::__types(::vapour))"]
    source = replace(
        module._unit._source_for(loops), after=traits.ask(questions), expressions=loops
    )
    assert len(compile_source(source, NVRTC_ARCHITECTURE).cubin.kernels) == len(loops) + 1
    assert "__strided" in module.ptx()


def test_javascript_on_whole_numbers_agrees_with_node(device):
    digit = gn.compile("function digit(n, base) { return n % base; }", "js").ufunc("digit")
    numbers = np.array([123456789, 2**31 - 1])
    for given in numbers, numbers.astype(np.uint32), gn.tensor(numbers, np.int32), numbers.tolist():
        assert digit(given, 10).tolist() == [9, 7]
    assert digit(123456789, np.array([10, 7])).tolist() == [9, 1]
    assert digit(np.int64(2**40 + 1), 10) == 7
