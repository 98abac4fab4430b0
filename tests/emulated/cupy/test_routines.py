"""CuPy's top-level functions: values against NumPy's, and where CuPy differs."""

import io
import pickle
import traceback
import warnings

import cupy as cp
import numpy as np
import pytest


def evaluated(text, xp):
    grid = np.random.default_rng(0).permutation(12).reshape(3, 4)
    samples = {
        "m": grid.astype(np.float32),
        "f": np.asfortranarray(grid.astype(float)),
        "v": np.array([3.0, -1.5, 2.0, 7.0]),
        "i": np.array([2, 0, 2, 1]),
        "n": np.array([[1.0, np.nan, 3.0], [np.nan, 5.0, 4.0]]),
        "z": np.array([1 + 2j, 3 + 0j], np.complex64),
    }
    names = {name: xp.asarray(value) for name, value in samples.items()}
    return eval(text, {"np": np, "xp": xp, **names})


def cases(text):
    return pytest.mark.parametrize("text", text.strip().replace("\n", "; ").split("; "))


def assert_same(actual, expected):
    if isinstance(expected, list | tuple):
        assert len(actual) == len(expected)
        for each in zip(actual, expected, strict=True):
            assert_same(*each)
    else:
        assert type(actual) is cp.ndarray
        np.testing.assert_allclose(actual.get(), expected, 1e-6, strict=True)


@cases("""
zeros((2, 3), "i1"); ones(2); eye(2, 3, 1); full((2,), 1.5); full_like(m, 2); zeros_like(i)
ones_like(m, shape=3); arange(5); arange(1, 2, 0.25); arange(0.5, 3, dtype="f"); arange(3, 1)
linspace(0, 1, 5); linspace(v, 9, 3, axis=1); logspace(0, 2, 3); meshgrid(v, i); mgrid[:2, 0:1:3j]
ogrid[:2, :3]; diag(v, 1); diag(m); diagflat(m); tri(2, 3); tril(m); triu([[1, 2], [3, 4]], 1)
vander(i); hanning(5); asarray_chkfinite([1, 2], "f"); require(m, "d", "F"); fromiter([1], "i")
concatenate([m, f], 1); concatenate((m, v), None); stack([v, v], 1); hstack([v, [1]]); tile(v, 2)
vstack([m, v]); column_stack([v, i]); split(v, 2); array_split(m, [1], 1); atleast_2d([1], v)
broadcast_arrays(m, v); broadcast_to(v, (2, 4)); expand_dims(v, (0, 2)); moveaxis(m, 0, 1)
roll(m, 1, 0); rot90(m); flip(m, 1); flipud(m); reshape(m, (2, -1)); delete(m, [0], 1)
append(v, [1]); resize(v, 6); trim_zeros(i[1:]); repeat(v, 2); pad(m, ((1, 0), (0, 2)), "reflect")
pad(v, 1, constant_values=np.array([1, 2])); apply_along_axis(xp.sort, 0, m)
apply_over_axes(xp.sum, m, [0, 1]); lib.stride_tricks.sliding_window_view(v, 2)
r_[v, 0, [1]]; c_[v, i]; ix_([0, 1], i); take(m, i, 1); take_along_axis(v, i, 0); indices((2, 2))
unravel_index(i, (2, 2)); ravel_multi_index((i, i), (3, 3)); triu_indices(3, 1); extract(i, v)
mask_indices(3, xp.triu); select([v > 2], [v], 9); piecewise(v, [v < 0], [1, 2]); compress([1], v)
sum(m); prod(v, keepdims=True); cumsum(m, 1); nansum(n, 0); nancumsum(n); diff(m, 1, 0, prepend=0)
gradient(m, 2.0); trapezoid(v, i); unwrap(v); interp(v, xp.sort(v), v, 0); convolve(v, v[:2])
correlate(v, v, "same"); nan_to_num(n, nan=9); around(v); clip(m, 2, 5); real(z); angle(z)
dot(m, v); vdot(z, z); inner(m, v); outer(v, i); tensordot(m, f); kron(v, 2); cross(v[:3], v[1:])
einsum("ij,kj", m, f); einsum("ii", m[:, :3]); trace(m); packbits(i); cumulative_sum(v)
einsum("ij,jk", xp.full((80, 80), 99, "i1"), xp.ones((80, 80), "i4")); unpackbits(i.astype("B"))
mean(m, 0); std(v, ddof=1); median(m, 1); nanmedian(n); nanmean(n, 1); nanvar(n); nanmax(n, 0)
average(m, 1, v); percentile(f, [10, 50], 0); quantile(v, 0.3, method="lower"); cov(m); corrcoef(f)
histogram(v, 3); histogram(v, [0, 2, 9], weights=v); histogram2d(v, i, 2); bincount(i, v, 5)
histogramdd(f.T, 2); digitize(v, xp.sort(v)); sort(m, 0); argsort(v); lexsort(m); sort_complex(z)
argmax(m, 1); nanargmin(n, 1); where(m > 3, m, 0); where(i); argwhere(m > 5); flatnonzero(i)
searchsorted(xp.sort(v), 2.5); count_nonzero(m, 0); unique(i, True, True, True); unique(m, axis=1)
unique_counts(i); isin(m, i); intersect1d(i, m); setdiff1d(m, i); union1d(i, v); isclose(v, [3])
nanstd(n, ddof=1); nanvar(z); nanmean(i); nanstd(m, (0, 1), keepdims=True); nanmean(v[0])
cov(m, None); einsum(m, [0, 1], xp.array([1, 0])); iscomplex(z); all(m, 1); any(i); isposinf(v)
""")
def test_values_and_dtypes_are_numpys(text):
    assert_same(evaluated(f"xp.{text}", cp), evaluated(f"xp.{text}", np))


@cases("""
allclose(v, v); array_equal(v, v); array_equal(n, n, True); array_equiv(v, v[None])
count_nonzero(i[:1])
""")
def test_what_numpy_gives_as_a_python_value_stays_on_the_device(text):
    made = evaluated(f"xp.{text}", cp)
    assert (type(made), made.shape, made.item()) == (cp.ndarray, (), 1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("arange(0, 3, 1.5, int)", [0, 1]),
        ("take_along_axis(v, i + 4, 0)", [2.0, 3.0, 2.0, -1.5]),
        ("ravel_multi_index((i, i), (2, 2))", [0, 0, 0, 3]),
        ("nanargmax(n[:1], 0)", [0, -1, 0]),
        ("quantile(n, 0.2)", 3.0),
        ("histogram(v, 2, weights=i.astype('i1'))[0]", [2, 3]),
        ("argsort(i, descending=True)", [0, 2, 3, 1]),
        ("sort(n[0], descending=True)", [3.0, 1.0, np.nan]),
        ("nansum(n, [0, 1])", 13.0),
        ("in1d(m[:1] * 0, i)", [True] * 4),
    ],
)
def test_where_cupy_differs_from_numpy(text, expected):
    assert_same(evaluated(f"xp.{text}", cp), np.array(expected))


REFUSED = {
    AttributeError: "insert; nanquantile; block; geomspace; str_; sum([1]); zeros_like([1])",
    TypeError: """sum(m, where=m > 0); max(m, initial=0); concatenate([v, np.ones(2)])
where(v > 0, np.ones(4), 0); stack([[1], [2]]); cumsum(np.ones(2)); zeros_like(m, subok=True)
ones(i.max()); eye(i[0]); full((i[0], 2), 0); linspace(0, 1, i[0])
isin(v, np.ones(2)); unravel_index(3, (2, 2)); einsum("i", v, out=v); indices((2,), sparse=True)
ascontiguousarray(np.ones(2)); select([v > 0], [v], v); count_nonzero(m, keepdims=True)""",
    ValueError: """sort(v, kind="quicksort"); pad(v, 1, "median"); zeros(2, "U1"); meshgrid(m, v)
quantile(v, 0.5, method="closest_observation"); full(2, np.ones(2)); histogram(np.ones(2))
histogram2d(v, v, [0, 1, 2]); zeros_like(m, object); delete(np.ones(2), 0)""",
    NotImplementedError: """r_[0:3]; histogram(v, "auto"); packbits(i, 0); searchsorted(v, [1])
piecewise(v, [v > 0], [abs]); trim_zeros(m); interp(v[::2], v, v)""",
}


@pytest.mark.parametrize(
    ("error", "text"),
    [(e, text) for e, texts in REFUSED.items() for text in texts.replace("\n", "; ").split("; ")],
)
def test_what_cupy_refuses(error, text):
    with pytest.raises(error) as caught:
        evaluated(f"xp.{text}", cp)
    assert not any("standins" in f.filename for f in traceback.extract_tb(caught.tb))


def test_numpys_functions_dispatch_only_to_those_that_cupy_has():
    a = cp.arange(3)
    assert_same(np.concatenate([a, a]), np.array([0, 1, 2, 0, 1, 2]))
    with pytest.raises(TypeError, match="no implementation found"):
        np.insert(a, 0, 1)


def test_functions_that_call_a_method_leave_a_host_array_on_the_host():
    assert type(cp.sum(np.ones(3))) is np.float64
    assert type(cp.transpose(np.eye(2))) is np.ndarray


@cases("concatenate([f, f]); where(f > 0, f, f); argwhere(f); tril(f); diff(f); isclose(f, f)")
def test_new_arrays_are_in_c_order(text):
    assert evaluated(f"xp.{text}", cp).flags.c_contiguous


@cases("zeros_like(f); empty_like(f); asfortranarray(m); ones((2, 3), order='F'); pad(f, 1)")
def test_fortran_order_is_kept_where_it_is_asked_for(text):
    assert evaluated(f"xp.{text}", cp).flags.f_contiguous


def test_views_write_through_and_uploads_do_not():
    a, host = cp.zeros((2, 2)), np.zeros(2)
    cp.split(a, 2)[1][0, 0] = 1
    cp.lib.stride_tricks.as_strided(a, (2,), (24,))[:] += 2
    cp.diag(a)[:] = 9
    cp.atleast_1d(host)[:] = 9
    assert (a.tolist(), host.tolist()) == ([[2, 0], [1, 2]], [0, 0])


def test_routines_that_write_in_place():
    a = cp.zeros((2, 3), int)
    cp.fill_diagonal(a, 1)
    cp.put(a, [7], 2)
    cp.place(a, a == 0, [3.0])
    cp.putmask(a, a == 3, 4)
    cp.put_along_axis(a, cp.array([[2], [3]]), 5, 1)
    cp.copyto(a, 6, where=a == 4)
    assert a.tolist() == [[1, 2, 5], [5, 1, 6]]


def test_callbacks_get_device_arrays_and_make_host_arrays_on_the_host():
    def fill(row, widths, axis, options):
        row[: widths[0]] = row.max()

    assert cp.pad(cp.array([1, 2]), (1, 0), fill).tolist() == [2, 1, 2]
    assert cp.apply_along_axis(lambda row: row.get().sum(), 1, cp.eye(2)).tolist() == [1, 1]


def test_only_nanmin_and_nanmax_warn_of_a_slice_of_nan():
    a = cp.full(2, np.nan)
    with pytest.warns(RuntimeWarning, match="All-NaN"):
        assert cp.isnan(cp.nanmin(a))
    with warnings.catch_warnings(record=True) as caught:
        for function in cp.nanmean, cp.nanvar, cp.nanstd, cp.nanmedian:
            assert cp.isnan(function(a))
    assert caught == []


@pytest.mark.parametrize("distinct", [7, 10**9])
def test_argsort_keeps_equal_keys_in_order(distinct):
    keys = np.random.default_rng(0).integers(distinct, size=5000).astype(float)
    keys[keys < 2] = np.nan
    assert_same(cp.argsort(cp.asarray(keys)), np.argsort(keys, kind="stable"))


def test_files():
    one, many, text = io.BytesIO(), io.BytesIO(), io.StringIO()
    a = cp.arange(3.0)
    cp.save(one, a), cp.savez(many, a, b=a + 1), cp.savetxt(text, a)
    one.seek(0), many.seek(0), text.seek(0)
    with cp.load(many) as archive:
        loaded = [cp.load(one), archive["arr_0"], archive["b"] - 1, cp.loadtxt(text)]
    assert_same(loaded, [np.arange(3.0)] * 4)


def test_questions_about_arrays_have_host_answers():
    a = cp.ones((2, 3), "f")
    assert (cp.shape(a), cp.ndim([1]), cp.size(a, 1)) == ((2, 3), 1, 3)
    assert (cp.result_type(a, 1.0), cp.can_cast(a, "e")) == (np.float32, False)
    assert (cp.get_array_module(1, a), cp.get_array_module(a.get())) == (cp, np)
    assert cp.may_share_memory(a[:, 0], a[:, 1])
    assert not cp.shares_memory(a[:, 0], a[:, 1])


def test_functions_pickle_by_name():
    for function in cp.sum, cp.amax, cp.concatenate, cp.where, cp.loadtxt, cp.all:
        assert pickle.loads(pickle.dumps(function)) is function


def test_assertions_take_arrays_of_either_kind():
    a = cp.testing.shaped_arange((2,))
    cp.testing.assert_allclose(a, [1, 2.01], 0.01)
    cp.testing.assert_array_list_equal([a], [np.array([1, 2])])
    with pytest.raises(AssertionError, match="Mismatched elements: 1 / 2"):
        cp.testing.assert_array_equal(a, cp.ones(2))


@pytest.mark.emulation_only
def test_messages_name_the_cause():
    with pytest.raises(AttributeError, match="NumPy has it, but CuPy does not"):
        _ = cp.insert
    with pytest.raises(TypeError, match=r"`tup` of cupy.stack: this array is on the host"):
        cp.stack([np.ones(2)])
    with pytest.raises(ValueError, match="outside its allocation"):
        cp.lib.stride_tricks.as_strided(cp.ones(4), (1000,), (8,))
    with pytest.raises(NotImplementedError, match=r"cupy\.testing\.for_all_dtypes is not avail"):
        _ = cp.testing.for_all_dtypes


def test_a_quantile_tells_an_infinity_from_a_nan():
    rows = cp.array([[1, np.inf, np.nan], [np.inf, 2, np.inf], [np.nan, np.nan, 3]])
    wanted = np.sort(rows.get(), axis=1).T
    np.testing.assert_array_equal(cp.quantile(rows, [0, 0.5, 1], 1, method="lower").get(), wanted)
    assert cp.percentile(rows[0], 50, method="higher").get() == np.inf
