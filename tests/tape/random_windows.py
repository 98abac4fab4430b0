"""Convolutions and poolings of random geometry, against PyTorch and against Python's integers.

python -m tests.tape.random_windows FIRST_SEED COUNT [DEVICE]
"""

import functools
import sys
from fractions import Fraction

import numpy as np

import gpu_notebook as gn
from tests.tape.oracle import assert_close, data, torch

F = torch.nn.functional


def geometry(rng, spare=13):
    """No two axes are alike. Returns the shapes for NCHW and OIHW, and the keywords."""
    taps, stride, dilation = (rng.choice(n, 2, replace=False) + 1 for n in (4, 3, 3))
    if rng.random() < 0.3:
        stride, dilation = rng.permutation([stride, np.ones(2, int)])
    if rng.random() < 0.2:
        taps[1], stride[1], dilation[1] = 3, 1, 1
    padding = rng.choice(5, 4, replace=False) * (rng.random() < 0.8)
    least = np.maximum((taps - 1) * dilation + 1 - padding[:2] - padding[2:], 1)
    size = least + rng.choice(spare * rng.choice([1, 1, 3]), 2, replace=False)
    groups, channels, filters = [
        (1, rng.integers(2, 20), rng.integers(5, 90)),
        (1, rng.integers(1, 4), rng.integers(1, 6)),
        (rng.integers(2, 4), rng.integers(1, 9), rng.integers(1, 20)),
        (rng.choice([2, 7, 16, 19, 32]), 1, 1),
    ][rng.integers(4)]
    keywords = {"stride": stride, "padding": padding, "dilation": dilation}
    keywords = {name: tuple(value.tolist()) for name, value in keywords.items()}
    shapes = (rng.integers(1, 4), groups * channels, *size), (groups * filters, channels, *taps)
    return *(tuple(map(int, shape)) for shape in shapes), keywords | {"groups": int(groups)}


def layouts(rng):
    return {"layout": rng.choice(["NCHW", "NHWC"]), "filter_layout": rng.choice(["OIHW", "OHWI"])}


def laid_out(array, layout):
    """From channels first."""
    array = array.detach().numpy() if isinstance(array, torch.Tensor) else array
    is_last = array.ndim == 4 and layout in ("NHWC", "OHWI")
    return array.transpose(0, 2, 3, 1) if is_last else array


def their_conv2d(x, w, bias=None, padding=(0, 0, 0, 0), **keywords):
    top, left, bottom, right = padding
    return F.conv2d(F.pad(x, (left, right, top, bottom)), w, bias, **keywords)


def exact_conv2d(x, w, bias=None, *, scale, bit_shift, **keywords):
    """The definition of `quantized_conv2d`. Float64 holds its sums exactly."""
    x = torch.tensor(x).double() + keywords.pop("signal_bias", 0)
    w = torch.tensor(w).double() + keywords.pop("filter_bias", 0)
    output_bias = keywords.pop("output_bias", 0)
    t = their_conv2d(x, w, **keywords).numpy().astype(np.int64).astype(object) * scale
    t += 0 if bias is None else bias.astype(object)[:, None, None]
    rounded = np.frompyfunc(lambda n: round(Fraction(n, 1 << bit_shift)), 1, 1)(t)
    return np.clip(rounded + output_bias, -128, 127).astype(np.int8)


def compare(ours, theirs, arrays, orders, modes=("eager", "tape"), **tolerances):
    """The value and the gradients. `orders` has each array's layout; the result has the first."""
    inputs = [torch.tensor(a, dtype=torch.float64, requires_grad=True) for a in arrays]
    out = theirs(*inputs)
    seed = data(*out.shape, dtype=arrays[0].dtype, seed=9)
    out.backward(torch.tensor(seed).double())
    expected = zip([out, *(x.grad for x in inputs)], [orders[0], *orders], strict=True)
    expected = [laid_out(x, order).astype(arrays[0].dtype) for x, order in expected]

    def compute():
        given = [gn.tensor(x, requires_grad=True) for x in map(laid_out, arrays, orders)]
        out = ours(*given)
        out.backward(laid_out(seed, orders[0]))
        return [out, *(x.grad for x in given)]

    for mode in modes:
        for place, (actual, wanted) in enumerate(zip(run(compute, mode), expected, strict=True)):
            size = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
            assert_close(actual, wanted, atol=3e-6 * size, label=f"{mode}, {place}", **tolerances)


def run(compute, mode):
    """A "file" is a tape that is recorded on `cpu` and then loaded on the current device."""
    if mode == "eager":
        return compute()
    with gn.use("cpu" if mode == "file" else gn.device()), gn.Tape() as tape:
        results = compute()
        for number, result in enumerate(results):
            result.name = f"result{number}"
    tape = gn.Tape.from_bytes(tape.to_bytes()) if mode == "file" else tape
    tape.run()
    return [tape[result.name] for result in results]


def compare_conv2d(signal, filters, keywords, orders, dtype=np.float32, bias=True, **more):
    arrays = [data(*shape, dtype=dtype) for shape in (signal, filters, filters[:1])[: 2 + bias]]
    compare(
        lambda *operands: gn.conv2d(*operands, **keywords, **orders),
        lambda *operands: their_conv2d(*operands, **keywords),
        arrays,
        [*orders.values(), ""][: len(arrays)],
        **more,
    )


def names_its_seed(check):
    @functools.wraps(check)
    def checked(seed, *arguments, **keywords):
        try:
            check(seed, *arguments, **keywords)
        except Exception as error:
            error.add_note(f"in {check.__name__}, seed {seed}")
            raise

    return checked


@names_its_seed
def check_conv2d(seed, dtype=np.float32, **more):
    rng = np.random.default_rng(seed)
    compare_conv2d(*geometry(rng), layouts(rng), dtype, bias=rng.random() < 0.7, **more)


def compare_quantized(x, w, bias, keywords, orders, modes=("eager", "tape")):
    expected = laid_out(exact_conv2d(x, w, bias, **keywords), orders["layout"])

    def compute():
        given = (gn.tensor(a) for a in map(laid_out, (x, w), orders.values()))
        return [gn.quantized_conv2d(*given, bias, **keywords, **orders)]

    for mode in modes:
        assert_close(*run(compute, mode), expected, label=mode)


@names_its_seed
def check_quantized(seed, **more):
    rng = np.random.default_rng(seed)
    *shapes, keywords = geometry(rng, spare=6)
    x, w = (rng.integers(-128, 128, shape, np.int8) for shape in shapes)
    shift = int(rng.choice([12, 20, 31, 40]))
    keywords |= {
        "scale": gn.fixed_point(rng.uniform(-0.01, 0.01) / w[0].size ** 0.5, shift) or 1,
        "bit_shift": shift,
        "signal_bias": rng.choice([0, -127, 128, -128, 200, rng.integers(-99, 99)]).item(),
        "filter_bias": rng.choice([0, 0, rng.integers(-200, 200)]).item(),
        "output_bias": rng.integers(-30, 30).item(),
    }
    bias = rng.integers(-40 << shift, 40 << shift, len(w)) if rng.random() < 0.7 else None
    compare_quantized(x, w, bias, keywords, layouts(rng), **more)


@names_its_seed
def check_pooling(seed, dtype=np.float32, **more):
    """Few distinct values, so that many windows have ties."""
    rng = np.random.default_rng(seed)
    taps, stride, dilation = (rng.choice(n, 2, replace=False) + 1 for n in (4, 6, 2))
    padding, layout = rng.integers(0, taps // 2 + 1), rng.choice(["NCHW", "NHWC"])
    size = (taps - 1) * dilation + 1 + rng.choice(12, 2, replace=False)
    x = rng.integers(-3, 3, (rng.integers(1, 4), rng.choice([1, 5, 16, 21]), *size)).astype(dtype)
    window = [tuple(each.tolist()) for each in (taps, stride, padding)]
    keywords = {"ceil_mode": bool(rng.random() < 0.4)}
    if seed % 2:
        name, keywords["count_include_pad"] = "avg_pool2d", bool(rng.random() < 0.5)
    else:
        name, keywords["dilation"] = "max_pool2d", tuple(dilation.tolist()) if seed % 4 else 1
        x[rng.random(x.shape) < 0.05] = np.nan
        x[rng.random(x.shape) < 0.3] = -np.inf
    compare(
        lambda x: getattr(gn.nn, name)(x, *window, **keywords, layout=layout),
        lambda x: getattr(F, name)(x, *window, **keywords),
        [x],
        [layout],
        **more,
    )


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    with gn.use(sys.argv[3] if sys.argv[3:] else "cpu"):
        for seed in range(first, first + count):
            for check in check_conv2d, check_quantized, check_pooling:
                try:
                    check(seed)
                except AssertionError as error:
                    print(f"{check.__name__}, seed {seed}: {error}")
    print(f"Tried {count} seeds.")
