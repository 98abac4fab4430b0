"""Convolution in floats and in int8: known values, PyTorch, and what is refused."""

import json

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.graph.composites import named_axes
from gpu_notebook.saving import container
from tests.conftest import widest_float
from tests.tape import random_windows
from tests.tape.oracle import assert_close, data, torch
from tests.tape.random_windows import compare_conv2d, compare_quantized, their_conv2d

FIRST = {"layout": "NCHW", "filter_layout": "OIHW"}
LAST = {"layout": "NHWC", "filter_layout": "OHWI"}


def image(rows, dtype=np.float32):
    """One channel, which serves as NHWC and as OHWI."""
    return np.array(rows, dtype)[np.newaxis, ..., np.newaxis]


def test_known_values(engine):
    ones = image(np.ones((3, 3)))
    out = gn.conv2d(image(np.arange(35).reshape(7, 5)), ones, stride=2, padding=1, layout="NHWC")
    assert_close(out, image([[12, 27, 24], [63, 108, 81], [123, 198, 141], [112, 177, 124]]))

    x, w = image(np.arange(12).reshape(3, 4)), image(np.arange(1, 10).reshape(3, 3))
    out = gn.conv2d(x, w, padding=(1, 0, 0, 2), layout="NHWC")
    assert_close(out, image([[139, 178, 121, 61], [303, 348, 225, 108]]))

    x = np.tile(np.float32([1, 2, 3, 4]), (1, 3, 3, 1))
    w = np.tile(np.float32([[1, -1], [1, 1]]).reshape(2, 1, 1, 2), (1, 3, 3, 1))
    assert gn.conv2d(x, w, groups=2, layout="NHWC").tolist() == [[[[-9, 63]]]]


def test_known_values_of_plain_arrays(engine):
    assert_close(gn.conv2d([[1] * 3] * 3, [[1] * 2] * 2), np.full((2, 2), 4, np.float32))
    w = gn.ones((2, 2), requires_grad=True)
    gn.conv2d(np.arange(1, 10).reshape(3, 3), w).backward(np.ones((2, 2)))
    assert w.grad.tolist() == [[12, 16], [24, 28]]


def test_known_values_in_int8(engine):
    def convolve(x, w, bias=None, **keywords):
        out = gn.quantized_conv2d(image(x, np.int8), np.int8(w), bias, layout="NHWC", **keywords)
        assert out.dtype == np.int8
        return out[0].transpose(2, 0, 1).tolist()

    one, every = image([[1]]), np.arange(-128, 128).reshape(8, 32)
    halves = convolve([[-7, -6, -5], [5, 6, 7]], one, scale=128, bit_shift=8)
    assert halves == [[[-4, -3, -2], [2, 3, 4]]]
    assert convolve(every, one, scale=1, bit_shift=0) == [every.tolist()]
    most = np.full((3, 3), 127)
    assert convolve(most, image(most), scale=16384, bit_shift=16) == [[[127]]]
    rows = [range(5), range(5, 10), range(10, 15), range(-5, -10, -1), range(0, -5, -1)]
    assert convolve(rows, np.ones((2, 3, 3, 1)), [-3072, -256], scale=85, bit_shift=8) == [
        [[6, 9, 12], [-1, 0, 1], [-8, -9, -10]],
        [[17, 20, 23], [10, 11, 12], [3, 2, 1]],
    ]


@pytest.mark.parametrize(
    ("signal", "filters", "stride", "dilation", "groups", "orders"),
    [
        ((2, 12, 19, 13), (20, 6, 4, 3), (2, 1), (1, 2), 2, LAST),
        ((3, 5, 9, 14), (5, 1, 2, 3), (1, 2), (2, 1), 5, FIRST),
        ((2, 17, 20, 27), (23, 17, 2, 3), (4, 3), (2, 1), 1, FIRST | {"filter_layout": "OHWI"}),
    ],
    ids=["grouped", "depthwise", "apart"],
)
def test_a_tape_from_cpu_matches_pytorch(engine, signal, filters, stride, dilation, groups, orders):
    keywords = {"stride": stride, "padding": (1, 0, 2, 3), "dilation": dilation, "groups": groups}
    compare_conv2d(signal, filters, keywords, orders, bias=groups == 2, modes=["file"])


def test_int8_is_exact_past_32_bits_and_at_the_border(engine):
    rng = np.random.default_rng(0)
    x, w = (rng.integers(-128, 128, shape, np.int8) for shape in [(2, 7, 14, 17), (19, 7, 3, 2)])
    bias = rng.integers(-50 << 40, 50 << 40, 19)
    bias[:2] = np.iinfo(np.int64).min, np.iinfo(np.int64).max
    keywords = {"scale": gn.fixed_point(-0.0011, 40), "bit_shift": 40, "padding": (1, 0, 2, 3)}
    keywords |= {"signal_bias": 37, "filter_bias": -5, "output_bias": 11}
    compare_quantized(x, w, bias, keywords, LAST, modes=["file"])


def test_only_the_border_of_a_large_padded_copy_is_filled(engine, monkeypatch):
    monkeypatch.setattr(named_axes, "_MIN_FOR_BORDERS", 0)
    x, w = data(2, 3, 4, 5), data(3, 1, 2, 3)
    keywords = {"padding": (1, 2, 1, 2), "groups": 3}
    (out,) = random_windows.run(lambda: [gn.conv2d(gn.tensor(x), w, **keywords)], "tape")
    assert_close(out, their_conv2d(torch.tensor(x), torch.tensor(w), **keywords))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_random_geometry(cpu, dtype, seeds):
    for seed in seeds(range(120 if dtype == np.float32 else 30)):
        random_windows.check_conv2d(seed, dtype, modes=["eager"])


def test_random_geometry_in_int8(cpu, seeds):
    for seed in seeds(range(30)):
        random_windows.check_quantized(seed, modes=["eager"])


@pytest.mark.parametrize(
    ("signal", "filters", "groups"),
    [
        ((1, 1, 70, 2100), (1, 1, 3, 2), 1),
        ((1, 3, 9, 300), (17, 3, 2, 3), 1),
        ((2, 150, 5, 7), (70, 150, 3, 2), 1),
        ((37, 2, 3, 4), (16, 2, 2, 3), 1),
        ((2, 32, 11, 29), (32, 1, 2, 3), 32),
    ],
)
def test_work_of_many_blocks_slabs_and_parts(cpu, signal, filters, groups):
    keywords = {"padding": (1, 2, 0, 1), "groups": groups}
    for orders in FIRST, LAST:
        compare_conv2d(signal, filters, keywords, orders, modes=["eager"])


@pytest.mark.parametrize(("taps", "padding"), [((5, 6), 0), ((5, 2), 0), ((3, 6), 1)])
def test_filters_that_span_an_axis(cpu, taps, padding):
    keywords = {"stride": (2, 3), "padding": (padding, 0, 0, 0), "groups": 2}
    for orders in FIRST, LAST:
        compare_conv2d((2, 6, 5, 6), (4, 3, *taps), keywords, orders, modes=["eager"])


@pytest.mark.parametrize(("filters", "groups"), [((20, 16), 1), ((2, 16), 1), ((16, 1), 16)])
def test_infinities_and_nans_reach_only_their_windows(cpu, filters, groups):
    x, w = data(2, 16, 9, 21), data(*filters, 2, 3)
    x[0, 3, 4, 20], x[1, 0, 0, 0], x[1, 5, 7, 19] = np.inf, np.nan, -np.inf
    keywords = {"stride": (2, 1), "padding": (1, 0, 0, 0), "groups": groups}
    for orders in FIRST, LAST:
        random_windows.compare(
            lambda x, w, orders=orders: gn.conv2d(x, w, **keywords, **orders),
            lambda x, w: their_conv2d(x, w, **keywords),
            [x, w],
            list(orders.values()),
            modes=["eager"],
        )


def test_same_and_valid_padding(cpu):
    x, w = data(1, 2, 9, 14), data(3, 2, 4, 3)
    with pytest.warns(UserWarning, match="even kernel"):
        expected = torch.conv2d(torch.tensor(x), torch.tensor(w), padding="same", dilation=(1, 3))
    assert_close(gn.conv2d(x, w, padding="same", dilation=(1, 3)), expected, atol=1e-5)
    halved = gn.conv2d(x, w, stride=(2, 3), padding="SAME")
    assert_close(halved, gn.conv2d(x, w, stride=(2, 3), padding=(1, 0, 2, 1)))
    assert halved.shape == (1, 3, 5, 5)
    assert_close(gn.conv2d(x, w, padding="valid"), gn.conv2d(x, w, padding=[0, 0]))


def test_kinds_of_operand(cpu):
    x, w, bias = data(2, 3, 6, 7), data(4, 3, 2, 3), data(4)
    whole = gn.conv2d(x, w, bias)
    assert type(whole) is np.ndarray
    assert_close(gn.conv2d(x[1], gn.tensor(w), bias.tolist()).numpy(), whole[1])
    assert_close(
        gn.conv2d(x[1].transpose(1, 2, 0), w, bias, 1, 0, 1, 1, "nhwc", "oihw").T, whole[1].mT
    )
    assert_close(gn.conv2d(x[0, 0], w[:, :1]), gn.conv2d(x[:1, :1], w[:, :1])[0])
    assert_close(gn.conv2d(x[0, 0], w[0, 0], 2), gn.conv2d(x[0, 0], w[0, 0]) + 2)
    assert gn.conv2d(x.astype(float), w).dtype == np.float64
    assert gn.conv2d(x.astype(float), gn.tensor(w)).dtype == np.float32
    assert gn.conv2d(np.full((2, 2), 255, np.uint8), [[1, 1]]).tolist() == [[510], [510]]
    with gn.Tape():
        assert_close(gn.conv2d(x, w, bias), whole)


def test_float64_loses_no_digits_of_lists_or_integers(cpu):
    assert gn.conv2d(np.ones((1, 1)), [[0.1]], [0.1]).item() == 0.2
    assert gn.conv2d(np.full((1, 1), 2**24 + 1), np.ones((1, 1)), 0.1).item() == 2**24 + 1.1


def test_float64_arrays_work_on_every_device(device):
    out = gn.conv2d(np.full((3, 3), 3.0), np.ones((2, 2)) / 4)
    assert_close(out, np.full((2, 2), 3, widest_float()))


def test_the_bias_of_one_filter_may_have_no_axes(cpu):
    bias = gn.tensor(0.5, requires_grad=True)
    (out := gn.conv2d(np.ones((2, 3)), [[1, 1]], bias)).sum().backward()
    assert (out.tolist(), bias.grad.tolist()) == ([[2.5, 2.5]] * 2, 4)
    with pytest.raises(TypeError, match="or None, not True"):
        gn.conv2d([[1]], [[1]], bias=True)


def test_an_empty_batch(cpu):
    def compute():
        x, w = gn.ones((0, 2, 4, 5), requires_grad=True), gn.ones((3, 2, 2, 2), requires_grad=True)
        (out := gn.conv2d(x, w)).sum().backward()
        return out, w.grad

    for mode in "eager", "tape":
        out, gradient = random_windows.run(compute, mode)
        assert out.shape == (0, 3, 3, 4)
        assert_close(gradient, np.zeros((3, 2, 2, 2), np.float32))


def test_a_tape_takes_views_and_may_overwrite_its_signal(cpu):
    start, w = data(2, 2, 6, 6), data(2, 2, 3, 3) / 4
    x, filters = gn.tensor(start), gn.tensor(w)
    with gn.Tape() as tape:
        x.assign(gn.conv2d(x, filters.swapaxes(2, 3), padding=1))
        last = gn.conv2d(x[1:], gn.broadcast_to(filters[0, 0], (3, 2, 3, 3)))
    tape.run(3)
    for _ in range(3):
        start = gn.conv2d(start, w.mT, padding=1)
    assert_close(x, start)
    assert_close(last, gn.conv2d(start[1:], np.broadcast_to(w[0, 0], (3, 2, 3, 3))))
    assert "padding=(1, 1, 1, 1), layout=NCHW)" in tape.listing()
    assert [row.flops for row in tape.profile() if row.flops] == [144 * 18 * 2, 48 * 18 * 2]


def test_fixed_point_rounds_ties_away_from_zero():
    values = 1 / 3, 2.5 / 256, -2.5 / 256, np.float32(0.5), 0.49999999999999994 / 256
    assert [gn.fixed_point(value, 8) for value in values] == [85, 3, -3, 128, 0]
    with pytest.raises(ValueError, match="finite"):
        gn.fixed_point(np.inf, 8)


@pytest.mark.parametrize(
    ("filters", "keywords", "message"),
    [
        ((4, 5, 3, 3), {}, r"\(2, 6, 7, 9\) \(NCHW\).*\(4, 5, 3, 3\) \(OIHW\).*takes 5.*has 6"),
        ((4, 6, 3, 3), {"layout": "NHWC"}, r"\(NHWC\).*\(OHWI\).*takes 3.*has 9"),
        ((4, 6, 3, 3), {"groups": 2}, "each of its 2 groups has 3"),
        ((4, 1, 3, 3), {"groups": 4}, r"4 groups do not divide the 6 channels.*\(2, 6, 7, 9\)"),
        ((4, 2, 3, 3), {"groups": 3}, r"3 groups do not divide the 4 filters.*\(4, 2, 3, 3\)"),
        ((4, 6, 3, 3), {"groups": 0}, "groups must be at least 1"),
        ((4, 6, 3, 3), {"stride": (1, 0)}, r"stride must be.*\(1, 0\).*\(2, 6, 7, 9\)"),
        ((4, 6, 3, 3), {"stride": 0, "padding": "same"}, "stride must be"),
        ((4, 6, 3, 3), {"dilation": -1}, "dilation must be"),
        ((4, 6, 3, 3), {"padding": 1 << 40}, "padding must be"),
        ((4, 6, 3, 3), {"padding": 1 << 24, "stride": 1 << 24}, r"over 2\*\*48 elements"),
        ((4, 6, 3, 3), {"padding": (1, 2, 3)}, r"\(top, left, bottom, right\)"),
        ((4, 6, 3, 3), {"padding": "full"}, '"same" or "valid"'),
        ((4, 6, 6, 3), {"dilation": 2, "padding": 1}, r"spans 11 x 5.*\(2, 6, 7, 9\).*9 x 11"),
        ((4, 6, 0, 3), {}, "only the batch may be empty"),
        ((4, 6, 3), {}, "a filter has the axes OIHW or HW"),
        ((4, 6, 3, 3), {"layout": "CHWN"}, "layout is"),
        ((4, 6, 3, 3), {"filter_layout": "HWIO"}, "filter_layout is"),
        ((4, 6, 3, 3), {"bias": [1.0]}, r"bias has the shape \(1,\).*needs \(4,\)"),
    ],
)
def test_bad_geometry_is_refused_with_the_shapes(cpu, filters, keywords, message):
    with pytest.raises(ValueError, match=f"^conv2d: .*{message}"):
        gn.conv2d(data(2, 6, 7, 9), data(*filters), **keywords)


def test_mistakes_with_a_colour_image_get_advice(cpu):
    for taps, layout in (2, "NCHW"), (5, "NCHW"), (5, "NHWC"):
        with pytest.raises(ValueError, match='match with layout="NHWC" and filter_layout OIHW'):
            gn.conv2d(data(8, 9, 3), data(4, 3, taps, taps), layout=layout)
    with pytest.raises(ValueError, match="as many `groups` as channels"):
        gn.conv2d(data(8, 9, 3), data(2, 2), layout="NHWC")
    for taps in 2, 5:
        with pytest.raises(ValueError, match='If its channels are last, give layout="NHWC"'):
            gn.conv2d(data(8, 9, 3), data(taps, taps))
    with pytest.raises(MemoryError, match="of memory is free"):
        gn.conv2d(data(8, 9), data(2, 2), padding=1 << 20, dilation=1 << 21)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"x": np.ones((3, 3), np.uint8)}, TypeError, "signal must be int8, not uint8"),
        ({"w": [[0.5]]}, TypeError, "filter must be int8"),
        ({"w": [[128]]}, OverflowError, "does not fit int8"),
        ({"bias": [0.5]}, TypeError, "bias must hold integers"),
        ({"scale": 0.25}, TypeError, r"gn.fixed_point\(0.25, bit_shift\)"),
        ({"stride": 1.5}, TypeError, "stride must be an integer"),
        ({"bit_shift": -1}, ValueError, "bit_shift must be from 0 to 48"),
        ({"output_bias": 1 << 20}, ValueError, "output_bias must be within"),
        ({"signal_bias": 16000, "filter_bias": 16000}, ValueError, "could overflow int32"),
        ({"scale": 1 << 50}, ValueError, "could overflow int64"),
    ],
)
def test_bad_int8_arguments_are_refused(cpu, keywords, error, message):
    given = {"x": [[1] * 3] * 3, "w": [[1] * 3] * 3, "scale": 1, "bit_shift": 0} | keywords
    with pytest.raises(error, match=message):
        gn.quantized_conv2d(**given)


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (0, [0, 1]),
        (1, [0, 0, 9, 0]),
        (2, [1, 1.5]),
        (3, 0),
        (4, "NHWC"),
        (6, [9, 2, 4, 5]),
        (7, [3, 2, 2]),
        (8, [1, 0, 0, 0, 0]),
    ],
)
def test_a_file_with_other_attributes_is_refused(cpu, place, value):
    with gn.Tape() as tape:
        gn.conv2d(gn.tensor(data(1, 2, 4, 5)), data(3, 2, 2, 2)).name = "out"
    arrays, notes = container.decode(tape.to_bytes(), "the tape")
    graph = json.loads(notes["graph"])
    graph["parts"][0]["nodes"][-1][2][place] = value
    with pytest.raises(gn.FileError, match="its graph is not valid"):
        gn.Tape.from_bytes(container.encode(arrays, notes | {"graph": json.dumps(graph)}))
