"""`cupy.ndarray` against NumPy, and where CuPy differs from it."""

import copy
import operator
import pickle
import traceback
import warnings
from concurrent.futures import ThreadPoolExecutor

import cupy as cp
import numpy as np
import pytest

import gpu_notebook as gn

HOST = np.random.default_rng(0).permutation(24).reshape(2, 3, 4) - 7.5


def assert_same(ours, expected):
    assert type(ours) is cp.ndarray
    np.testing.assert_allclose(ours.get(), np.asarray(expected), rtol=1e-5, strict=True)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "a + a[0]",
            "2 - a",
            "a / 3",
            "-a",
            "abs(a) ** 0.5",
            "a ** 2",
            "2 ** a",
            "a // 2",
            "a % 4",
        ),
        *("(a > 0) & (a < 9)", "~(a == 0.5)", "a.astype('i2') << 2", "divmod(a, 2)[1]"),
        *(
            "np.float32(2) * a",
            "np.float32(2) < a",
            "a[0, 0, 0] * 2",
            "a @ a.mT",
            "a[0].dot(a[0].T)",
        ),
        *(
            "a.sum()",
            "a.sum(1, 'f4')",
            "a.prod(axis=(0, 1), keepdims=True)",
            "a.max(-1)",
            "a.min()",
        ),
        *("a.mean(0)", "a.var(ddof=1)", "a.std((0, 2))", "a.argmax()", "a.argmin(1)", "a.all(0)"),
        *("a.any()", "a.cumsum()", "a.cumprod(1)", "a.trace(1)", "(a > 0).sum()", "a.T.sum(0)"),
        *("a.reshape(4, -1)", "a.T.reshape(-1)", "a.reshape((6, 4), order='F')", "a.T.ravel()"),
        *("a.flatten('F')", "a.transpose(1, 0, 2)", "a.swapaxes(0, 2)", "a[:1].squeeze()"),
        *("a.diagonal(0, 1, 2)", "a.view('i8')", "(a * 1j).imag", "(a * 1j).conj()", "a.imag"),
        *("a.take([5, 1])", "a.repeat([1, 2], 0)", "a.compress([0, 1, 1], 1)", "a.nonzero()[1]"),
        *("a.argsort(1)", "a.clip(-1, 3)", "a.clip(max=2)", "a.round()", "a.flat[3:20:4]"),
        *("a[1]", "a[1, 2, 3]", "a[..., None, ::-2]", "a[a > 0]", "a[[1, 0], :, [2, 3]]"),
        *("a[:, np.array([2, 0])]", "a[:, :, a[0, 0] > 0]", "a[np.int8(1)]", "a[[]]", "a[True]"),
        *("a[:, a[0, 0].argmin() % 3]", "a[:, a[0, :, 0].argmax() :]", "list(a)[1]"),
        *("np.sin(a)", "np.add(a, 1, dtype='f4')", "np.add.reduce(a)", "np.sum(a, axis=1)"),
        *("np.multiply.outer(a[0, 0], a[1])", "np.add.accumulate(a, 1)", "np.linalg.norm(a)"),
    ],
)
def test_it_agrees_with_numpy(text):
    for _ in range(2):  # A second call takes a shorter path.
        assert_same(
            eval(text, {"a": cp.asarray(HOST), "np": np}), eval(text, {"a": HOST, "np": np})
        )


@pytest.mark.parametrize(
    "text",
    [
        *("a[0] = 1", "a[0, 1, 2] = a[1, 1, 1]", "a[:, 1:] = a[:, :-1]", "a[a > 0] = 0"),
        *("a[[0, 1], [2, 0]] = np.arange(4)", "a[0] = a[1:]", "a[:, [0]] = [1, 2, 3, 4]"),
        *("a += a[0]", "a[1] *= 2", "a **= 2", "a.fill(3)", "a.sort(1)", "a.put([0, 5], [7, 8])"),
        *(
            "a.flat[::5] = 0",
            "a.T[0] = 9",
            "a.shape = 6, 4",
            "np.add.at(a, a.argsort()[0, 0] % 2, 1)",
        ),
        *("np.sqrt(abs(a), out=a)", "a[0].sum(0, out=a[1, 0])", "a.reshape(-1)[3] = 0"),
    ],
)
def test_it_changes_as_numpys_does(text):
    for _ in range(2):
        ours, expected = cp.asarray(HOST), HOST.copy()
        exec(text, {"a": ours, "np": np})
        exec(text, {"a": expected, "np": np})
        assert_same(ours, expected)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        *(
            (text, TypeError)
            for text in ("np.asarray(a)", "np.array([a.sum(), a.sum()])", "hash(a)")
        ),
        *((text, TypeError) for text in ("a + HOST", "HOST + a", "a + [1]", "a * np.array(2.0)")),
        *((text, TypeError) for text in ("cp.sin(HOST)", "cp.sin([1])", "a @ HOST[0].T", "~a")),
        *((text, TypeError) for text in ("HOST[a > 0]", "range(a.argmax())", "a.set(a)")),
        *((text, TypeError) for text in ("a.sum(where=a > 0)", "cp.add(a, 1, where=a > 0)")),
        *((text, TypeError) for text in ("a.astype(int, casting='safe')", "(a > 0) - (a > 0)")),
        *((text, TypeError) for text in ("b = a.astype(int); b += 0.5", "cp.add(a, a, out=HOST)")),
        *((text, TypeError) for text in ("cp.add.at(a.astype('i1'), [0], 1)", "np.spacing(a)")),
        *((text, ValueError) for text in ("a[0] = HOST[0]", "a[0, 0] = [1, 2, 3, 4]", "bool(a)")),
        *((text, ValueError) for text in ("cp.array(['x'])", "cp.array([None])", "a + a.T")),
        *((text, ValueError) for text in ("a.astype('M8[s]')", "cp.empty(3, object)")),
        *((text, ValueError) for text in ("a.sum(0, out=cp.empty(4))", "a.sort(kind='heapsort')")),
        *((text, IndexError) for text in ("a[2]", "a[a]", "a.flat[[1]]", "a[a[0] > 0]")),
        *((text, NotImplementedError) for text in ("cp.maximum.reduce(a)", "a.T.sort()")),
        ("cp.empty(1 << 40)", cp.cuda.memory.OutOfMemoryError),
    ],
)
def test_refusals(text, error):
    for _ in range(2):
        with pytest.raises(error):
            exec(text, {"a": cp.asarray(HOST), "np": np, "cp": cp, "HOST": HOST.copy()})


@pytest.mark.emulation_only
@pytest.mark.parametrize(
    "text",
    [
        *("a + a.T", "a + HOST", "a[9]", "a.sum(7)", "a.reshape(5)", "a @ a", "a[a / 2]"),
        *("len(a.sum())", "a.ravel().mT", "cp.ones(10**12)", "cp.empty(10**12)"),
    ],
)
def test_a_mistake_shows_none_of_our_frames(text):
    errors = TypeError, ValueError, IndexError, cp.cuda.memory.OutOfMemoryError
    with pytest.raises(errors) as caught:
        eval(text, {"a": cp.asarray(HOST), "HOST": HOST, "cp": cp})
    assert [frame.filename for frame in traceback.extract_tb(caught.tb)] == [__file__, "<string>"]
    assert caught.value.__context__ is None


def test_index_arrays_wrap_around():
    a = cp.arange(12).reshape(3, 4)
    assert a[[3, -4]].tolist() == a[[0, 2]].tolist()
    assert a[..., cp.array([5, 10**12])].tolist() == a[:, [1, 0]].tolist()
    assert a[None, [4], [-5]].tolist() == [[7]]
    assert a.take([13, -13]).tolist() == [1, 11]
    a[[5], 0] = -1
    cp.add.at(a, (1, [4, 8]), 10)
    assert a[:, 0].tolist() == [0, 24, -1]


def test_results_are_in_c_order():
    a = cp.asarray(HOST).T
    for result in a + 1, a + 1, -a, cp.exp(a), a.sum(1), a[:, [0, 1]], a.copy(), a.cumsum(0):
        assert result.flags.c_contiguous
    assert a.astype("f4").flags.f_contiguous
    assert cp.asarray(HOST.T).flags.f_contiguous


def test_views_share_memory_and_know_their_base():
    a = cp.zeros((3, 3))
    element, diagonal = a[0][1], a.diagonal()
    element += 5
    diagonal[:] = 1
    assert a.tolist() == [[1, 5, 0], [0, 1, 0], [0, 0, 1]]
    assert element.base is diagonal.base is a
    assert (a.base, a.flags.owndata, diagonal.flags.owndata) == (None, True, False)
    assert cp.asarray(a) is a.astype(float, copy=False) is a


def test_copies_share_nothing():
    host = HOST.copy()
    a = cp.asarray(host)
    copies = [cp.array(a), copy.copy(a), copy.deepcopy(a), pickle.loads(pickle.dumps(a))]
    back, stacked = a.get(), cp.array([a, a])
    host[...] = a[...] = 0
    for each in (*copies, stacked[1], cp.asarray(back)):
        assert_same(each, HOST)


def test_there_are_no_floating_point_warnings():
    a = cp.array([0.0, -1.0, 1e308])
    with warnings.catch_warnings(action="error"):
        assert str(cp.log(a)[:2]) == "[-inf  nan]"
        assert (a * 10)[2] == (1 / a)[0] == a.astype("f4")[2] == np.inf
        assert cp.isnan(a[:0].mean())
        assert cp.isnan(a[:1].var(ddof=1))
        with pytest.raises(RuntimeWarning):
            np.log(a.get())


def test_integers_have_negative_powers_and_reciprocals():
    a = cp.array([-2, -1, 0, 1, 2])
    assert (a**-3).tolist() == cp.reciprocal(a).tolist() == [0, -1, 0, 1, 0]
    assert (a**-2).tolist() == [0, 1, 0, 1, 0]


def test_halves_are_added_in_single_precision():
    assert_same(cp.ones((4096, 2), "f2").sum(0), np.full(2, 4096, "f2"))


def test_a_subclass_is_kept_by_views_and_ufuncs():
    class Tagged(cp.ndarray):
        def __array_finalize__(self, obj):
            self.tag = getattr(obj, "tag", None)

    a = cp.ones(4).view(Tagged)
    a.tag = "kept"
    assert [each.tag for each in (a[1:], a + 1, 1 - a, a.reshape(2, 2).T)] == ["kept"] * 4


def test_other_libraries_share_its_memory():
    class Foreign:
        def __init__(self, array):
            self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__

    a = cp.zeros((2, 3))
    cp.asarray(Foreign(a.T))[0] += 1
    cp.from_dlpack(a[:, 1:])[1] += 2
    assert (a + Foreign(a)).tolist() == [[2, 0, 0], [2, 4, 4]]
    assert a.__dlpack_device__() == (2, 0)
    with pytest.raises((RuntimeError, BufferError)):
        np.from_dlpack(a)
    with pytest.raises(TypeError, match="CPU arrays"):
        cp.from_dlpack(HOST)


def test_an_operand_that_opts_out_gets_its_turn():
    class Other:
        __array_ufunc__ = None

        def __radd__(self, left):
            return "other's"

    assert cp.ones(2) + Other() == "other's"
    assert operator.eq(cp.ones(2), None).tolist() == [False, False]


def test_threads_compute_at_once():
    def work(seed):
        sizes = np.random.default_rng(seed).integers(1, 300_000, 40).tolist()
        kept = [cp.full(size, seed) + 1 for size in sizes]
        return all((array == seed + 1).all() for array in kept)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(4)))


@pytest.mark.parametrize("compare", [operator.lt, operator.eq, operator.ge])
@pytest.mark.parametrize("number", [1, -(2**63), 2**63])
def test_bools_compare_with_any_int(compare, number):
    flags = cp.array([False, True])
    for _ in range(2):
        assert compare(flags, number).tolist() == [compare(0, number), compare(1, number)]
        assert compare(number, flags).tolist() == [compare(number, 0), compare(number, 1)]


@pytest.mark.emulation_only
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["mean", "median", "average", "var", "std", "nanmedian"])
def test_statistics_of_nothing_are_nan_with_no_warning(name):
    assert cp.isnan(getattr(cp, name)(cp.zeros(0)))
    assert cp.isnan(getattr(cp, name)(cp.zeros((0, 2)), axis=0)).tolist() == [True, True]


@pytest.mark.parametrize("name", ["sum", "mean", "var", "std", "nanmean", "nanstd"])
@pytest.mark.parametrize("keepdims", [False, True])
def test_long_sums_of_columns_keep_their_digits(name, keepdims):
    image = (np.random.default_rng(0).random((700, 600, 3)) > 0.5) * np.float32(0.1) + 1
    found = getattr(cp, name)(cp.asarray(image), axis=(0, 1), keepdims=keepdims).get()
    right = getattr(np, name)(image.astype(float), axis=(0, 1), keepdims=keepdims)
    np.testing.assert_allclose(found, right.astype(np.float32), rtol=1e-4, strict=True)


@pytest.mark.parametrize("shape", [(5000,), (50, 100), (2, 30, 100)])
def test_argsort_keeps_the_order_of_ties(shape):
    keys = np.random.default_rng(0).choice([0.0, -0.0, 1, 2, np.nan, np.inf], shape)
    np.testing.assert_array_equal(cp.asarray(keys).argsort().get(), keys.argsort(kind="stable"))


@pytest.mark.parametrize("step", [0.1, -0.1, 1 / 3, 1e-3])
def test_a_fractional_range_is_multiples_of_its_step(step):
    for stop in 0, 1, -1, 0.3:
        count = max(int(np.ceil(stop / step)), 0)
        assert cp.arange(0, stop, step).tolist() == [i * step for i in range(count)]


def test_what_an_object_loads_for_a_copy_stays_on_the_host():
    class Lazy:
        def __array__(self, dtype=None, copy=None):
            self.loaded = np.ones(1000)
            return self.loaded

    pool, lazy = cp.get_default_memory_pool(), Lazy()
    before = pool.used_bytes()
    cp.asarray(lazy).fill(2)
    assert pool.used_bytes() <= before
    assert lazy.loaded.max() == 1


@pytest.mark.emulation_only
@pytest.mark.filterwarnings("error")
def test_a_contiguous_copy_that_overlaps_is_named():
    a = cp.arange(12).reshape(4, 3)
    for text in "a[1:] = a[:-1]", "cp.copyto(a[:-1], a[1:])":
        with pytest.warns(RuntimeWarning, match="overlaps") as caught:
            exec(text, {"a": a.copy(), "cp": cp})
        assert caught[0].filename == "<string>"
    a[1:] += a[:-1]
    a[:2] = a[2:]
    a[:, 1:] = a[:, :-1]
    assert a.tolist() == [[9, 9, 11], [15, 15, 17]] * 2


@pytest.mark.emulation_only
def test_the_checker_knows_what_is_unwritten():
    source = "__global__ void twice(float* x) { x[threadIdx.x] *= 2; }"
    twice = gn.compile(source, device="cpu", check=True)["twice"]
    x = cp.empty(32, np.float32)
    x[:31] = 1
    twice[1, 31](x)
    assert x[0] == 2
    with pytest.raises(gn.KernelError) as caught:
        twice[1, 32](x)
    assert caught.value.kind == "uninitialized"
