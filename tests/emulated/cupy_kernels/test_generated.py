"""`ElementwiseKernel` and `ReductionKernel`, against NumPy."""

import pickle

import cupy as cp
import numpy as np
import pytest

import gpu_notebook as gn

mix = cp.ElementwiseKernel("T x, T y", "T z", "z = x * 3 + y + i", "mix")
total = cp.ReductionKernel("T x", "T y", "x", "a + b", "y = a", "0", "total")
ROUNDS = [6, pytest.param(150, marks=pytest.mark.slow)]


def random_view(random, shape):
    """The same elements on the host and on the device, with steps and in any order of axes."""
    order, steps = random.permutation(len(shape)), random.choice([1, 1, 1, 2, -1], len(shape))
    base = random.integers(-99, 99, [shape[at] * abs(steps[at]) for at in order], np.int32)
    key = (*(slice(None, None, step) for step in steps.tolist()), ...)
    return [x.transpose(np.argsort(order).tolist())[key] for x in (base, cp.asarray(base))]


def random_shape(random):
    return tuple(random.choice([1, 2, 3, 17, 70], random.integers(4)).tolist())


@pytest.mark.parametrize("rounds", ROUNDS)
def test_elements_of_any_views(rounds):
    random = np.random.default_rng(rounds)
    for _ in range(rounds):
        shape = random_shape(random)
        other = [random.choice([1, length]) for length in shape[random.integers(2) :]]
        (x, on_x), (y, on_y), (_, out) = (random_view(random, s) for s in (shape, other, shape))
        result = mix(on_x, on_y, out) if random.integers(2) else mix(on_x, on_y)
        np.testing.assert_array_equal(result.get(), x * 3 + y + np.arange(x.size).reshape(shape))


def test_transposed_arrays_are_walked_in_tiles():
    for shape in (70, 3, 17), (20, 2, 130):
        x = np.arange(np.prod(shape), dtype=np.int32).reshape(shape).T
        wanted, on_x = x * 4 + np.arange(x.size).reshape(x.shape), cp.asarray(x.T).T
        for y, out in (on_x, ()), (on_x.copy(), ()), (on_x, [cp.empty_like(on_x, order="F")]):
            np.testing.assert_array_equal(mix(on_x, y, *out).get(), wanted)
        np.testing.assert_array_equal(total(on_x, axis=1).get(), x.sum(1))


@pytest.mark.emulation_only
def test_a_fault_in_a_tile_names_its_element():
    look_up = cp.ElementwiseKernel("int32 at, raw T table", "T y", "y = table[at]")
    places = cp.zeros((70, 3, 40), cp.int32).T
    places[37, 1, 66] = 5
    with pytest.raises(gn.KernelError, match=rf"i = {(37 * 3 + 1) * 70 + 66} read table\[5\]"):
        look_up(places, cp.ones(5))


@pytest.mark.parametrize("rounds", ROUNDS)
def test_reductions_of_any_views(rounds):
    random = np.random.default_rng(rounds)
    for _ in range(rounds):
        x, on_x = random_view(random, random_shape(random))
        how = {"axis": tuple(at for at in range(x.ndim) if random.integers(2))}
        how["keepdims"] = bool(random.integers(2))
        expected = x.sum(**how)
        out = random_view(random, expected.shape)[1] if random.integers(2) else None
        np.testing.assert_array_equal(total(on_x, out=out, **how).get(), expected, str(how))


def test_long_sums_stay_accurate_and_empty_ones_give_the_identity():
    x = np.random.default_rng(0).random((3001, 701), np.float32)
    for axis in None, 0, 1:
        np.testing.assert_allclose(total(cp.asarray(x), axis=axis).get(), x.sum(axis, "d"), 2e-6)
    assert total(cp.zeros((0, 20), "f"), axis=0).tolist() == [0] * 20


def test_a_reduction_to_a_struct_with_its_index_and_sizes():
    kernel = cp.ReductionKernel(
        "T a, T b",
        "int64 place, float32 mean",
        "Best{a * b, _J, a * b}",
        "better(a, b)",
        "place = a.at, mean = a.sum / (_in_ind.size() / _out_ind.size())",
        None,
        reduce_type="Best",
        preamble="""struct Best { T value; int at; T sum; };
        __device__ Best better(Best a, Best b) {
          Best best = a.value > b.value ? a : b;
          best.sum = a.sum + b.sum;
          return best;
        }""",
    )
    x = np.random.default_rng(0).random((5, 2000), np.float32)
    place, mean = cp.empty(5, cp.int64), cp.empty(5, cp.float32)
    assert kernel(cp.asarray(x), 2, place, mean, axis=1) is place
    assert place.tolist() == x.argmax(1).tolist()
    np.testing.assert_allclose(mean.get(), 2 * x.mean(1), 1e-5)


def test_half_and_complex_with_two_results():
    kernel = cp.ElementwiseKernel(
        "float16 h, float16 g, C z, C w", "float16 sum, C product", "sum = h + g; product = z * w"
    )
    halves, products = kernel(cp.arange(2, dtype="e"), 0.5, cp.array([1j, 2], "F"), 1j)
    assert (halves.dtype, halves.tolist()) == (np.float16, [0.5, 1.5])
    assert (products.dtype, products.tolist()) == (np.complex64, [-1, 2j])


def test_raw_arrays_and_the_pieces_around_the_loop():
    kernel = cp.ElementwiseKernel(
        "raw T x",
        "raw T y, raw int32 visits",
        "if (i == 1) continue; y[i] = twice(x[_ind.size() - 1 - i]) + x.shape()[0]; seen++",
        preamble="T twice(T x) { return 2 * x; }",
        loop_prep="int seen = 0",
        after_loop="atomicAdd(&visits[0], seen)",
        no_return=True,
    )
    x, y, visits = cp.arange(6.0).reshape(2, 3), cp.zeros(6), cp.zeros(1, cp.int32)
    assert kernel(x.T, y, visits, size=6) is None
    assert (y.tolist(), visits.item()) == ([13, 0, 11, 5, 9, 3], 5)


def test_the_index_along_each_axis():
    operation = "y = _ind.get()[0] * 10 + _ind.get()[1] + _raw_y.shape()[1] * 100"
    kernel = cp.ElementwiseKernel("", "int32 y", operation, reduce_dims=False)
    assert kernel(cp.empty((2, 2), cp.int32)).tolist() == [[200, 201], [210, 211]]
    weighted = "x * _in_ind.get()[0] + _in_ind.get()[1]"  # The reduced axes come first.
    kernel = cp.ReductionKernel("T x", "T y", weighted, "a + b", "y = a", 0, reduce_dims=False)
    assert kernel(cp.full((2, 3), 10), axis=1).tolist() == [30, 33]


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda x: mix(x, x.astype("f")), TypeError, "Type is mismatched"),
        (lambda x: mix(x, np.ones(4)), TypeError, "Unsupported type <class 'numpy.ndarray'>"),
        (lambda x: mix(x), TypeError, "Wrong number of arguments"),
        (lambda x: mix(x, x, out=x), TypeError, "Wrong arguments"),
        (lambda x: mix(x, x[:3]), ValueError, "could not be broadcast"),
        (lambda x: mix(x, x, x[:1]), ValueError, "Out shape is mismatched"),
        (lambda x: mix(x, x, size=4), ValueError, "'size' can be used only"),
        (lambda x: mix(1, 2), ValueError, "Loop size is undecided"),
        (lambda x: mix(x.astype("i"), 2**40), OverflowError, "out of bounds"),
        (lambda x: cp.ElementwiseKernel("T i", "T y", ""), ValueError, "'i'"),
        (lambda x: cp.ElementwiseKernel("T x", "raw T y", "")(x), ValueError, "Undecided"),
        (lambda x: cp.ElementwiseKernel("T x", "U y", "")(x), KeyError, "U"),
        (lambda x: total(x, axis=1), np.exceptions.AxisError, "out of bounds"),
        (lambda x: total(x, axis=(0, -1)), ValueError, "duplicate"),
    ],
)
def test_what_cupy_refuses(call, kind, words):
    with pytest.raises(kind, match=words):
        call(cp.ones(4))


@pytest.mark.emulation_only
def test_reports_are_in_the_users_lines_and_names():
    x = cp.ones(40, cp.int32)
    with pytest.raises(cp.cuda.compiler.CompileException, match=r"line 1 of reduce_expr: .*'c'"):
        cp.ReductionKernel("T x", "T y", "x", "a + c", "y = a", "0")(x)
    shift = cp.ElementwiseKernel("raw T x, int32 by", "raw T y", "\ny[i / by] = x[i + by]", "shift")
    words = r"shift, line 2 of operation\n.*\n.* i = 39 read x\[40\], but x has 40 elements.$"
    with pytest.raises(gn.KernelError, match=words) as caught:
        shift(x, 1, size=40)
    assert len(caught.traceback) == 1
    with pytest.warns(gn.KernelWarning, match="race in kernel, line 1 of operation"):
        cp.ElementwiseKernel("T x", "raw T y", "y[0] += x")(x, cp.zeros(1, cp.int32))
    with pytest.raises(gn.KernelError, match="index 8 on an axis, which has length 8"):
        shift(x.reshape(5, 8).T, 1, size=40)


@pytest.mark.emulation_only
def test_the_profiler_and_a_pickle():
    x = cp.ones(64, cp.int32)
    with gn.profile() as profiles:
        assert pickle.loads(pickle.dumps(mix))(x, x)[5] == 9
    assert "z = x * 3 + y + i" in str(profiles)


def test_a_reduction_of_no_terms_fills_a_reversed_output():
    total = cp.ReductionKernel("T x", "T y", "x", "a + b", "y = a + 1", "0")
    out = cp.zeros(6, "f")
    total(cp.ones((0, 3), "f"), axis=0, out=out[::-2])
    assert out.tolist() == [0, 1, 0, 1, 0, 1]
