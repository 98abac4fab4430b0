"""cupyx.scipy against SciPy, and where CuPy's differs."""

import pickle

import cupy as cp
import cupyx.scipy.sparse.linalg
import numpy as np
import pytest
import scipy
from cupyx.scipy import fft, ndimage, signal, sparse

IMAGE = np.random.default_rng(0).random((8, 8), np.float32)


def on_host(value):
    if isinstance(value, list | tuple):
        return [on_host(each) for each in value]
    assert isinstance(value, cp.ndarray) or sparse.issparse(value)
    return (value.toarray() if sparse.issparse(value) else value).get()


@pytest.mark.parametrize(
    "code",
    [
        "sp.ndimage.gaussian_filter(a, 1.5)",
        "sp.ndimage.median_filter(a, 3, None, a.copy())",
        "sp.ndimage.convolve(a, a[:3, :3], mode='wrap')",
        "sp.ndimage.rotate(a, 30, order=1)",
        "sp.ndimage.label(a > 0.6)[0]",
        "sp.ndimage.binary_dilation(a > 0.9)",
        "sp.ndimage.distance_transform_edt(a > 0.3)",
        "sp.ndimage.sum_labels(a, (a * 3).astype(int), xp.arange(3))",
        "sp.ndimage.value_indices((a * 3).astype('l'))[1]",
        "sp.signal.convolve2d(a, a[:3, :3], 'same')",
        "sp.signal.convolve(a, a, method='fft')",
        "sp.signal.sosfiltfilt(sp.signal.butter(2, 0.2, output='sos'), a.ravel())",
        "sp.signal.find_peaks(a.ravel(), 0.5)[1]['peak_heights']",
        "sp.signal.windows.tukey(9, 0.3)",
        "sp.signal.lti([1, 1], [1, 2]).to_discrete(0.1).den",
        "sp.fft.dctn(a, norm='ortho')",
        "sp.fft.rfftn(a, (4, 6))",
        "sp.fftpack.fft2(a, shape=(4, 4))",
        "sp.special.erf(a)",
        "scipy.special.gammaln(a)",
        "sp.special.softmax(a, 1)",
        "sp.linalg.lu_solve(sp.linalg.lu_factor(a), a[0])",
        "sp.linalg.solve_triangular(a + 1, a[0])",
        "sp.stats.zscore(a)",
        "sp.interpolate.CubicSpline(xp.arange(8.0), a[0]).derivative()(xp.ones(2))",
        "sp.interpolate.RegularGridInterpolator([xp.arange(8.0)] * 2, a.astype(float))(a[:, :2])",
        "sp.sparse.csr_matrix(a) @ a[0]",
        "a @ sp.sparse.csc_array(a)",
        "(sp.sparse.csr_matrix(a) * sp.sparse.coo_matrix(a).T)[1:3].toarray()",
        "sp.sparse.kron(sp.sparse.eye(2), sp.sparse.diags([1.0, 2], [0, 1], (3, 3))).toarray()",
        "sp.sparse.csr_matrix(a).sum(0)",
        "sp.sparse.linalg.spsolve(sp.sparse.csr_matrix(a), a[0])",
        "sp.sparse.linalg.splu(sp.sparse.csc_matrix(a)).solve(a[0])",
        "sp.sparse.linalg.eigsh(a + a.T, 2, which='LA')[0]",
    ],
)
def test_results_are_scipys_in_its_dtype(code):
    made = on_host(eval(code, {"sp": cupyx.scipy, "xp": cp, "a": cp.array(IMAGE), "scipy": scipy}))
    expected = eval(code, {"sp": scipy, "xp": np, "a": IMAGE, "scipy": scipy})
    made, expected = np.array(made), np.array(expected)
    np.testing.assert_allclose(made, expected, rtol=1e-3, atol=1e-4, strict=True)


def test_an_output_is_written_in_place():
    image, labels = cp.array([[1.0, 0, 0], [0, 0, 3]]), cp.empty((2, 3))
    assert ndimage.label(image, output=labels) == 2
    assert cp.array(ndimage.center_of_mass(image, labels, cp.arange(1, 3))).tolist() == [
        [0, 0],
        [1, 2],
    ]
    half = image.astype(cp.float16)
    assert ndimage.maximum_filter(image, 3, output=half) is half
    assert half.tolist() == [[1, 3, 3], [1, 3, 3]]
    assert ndimage.value_indices(cp.array([7], cp.longlong)).keys() == {7}


@pytest.mark.parametrize("axis", [0, 1])
def test_a_filter_goes_on_from_its_state(axis):
    b, a = scipy.signal.butter(3, 0.2)
    sos = scipy.signal.tf2sos(b, a)
    expected = scipy.signal.lfilter(b, a, IMAGE, axis)
    for run, shape in (
        (lambda x, zi: signal.lfilter(cp.array(b), cp.array(a), x, axis, zi), [(6, 8), (8, 6)]),
        (lambda x, zi: signal.sosfilt(cp.array(sos), x, axis, zi), [(2, 4, 8), (2, 8, 4)]),
    ):
        state, parts = cp.zeros(shape[axis]), []
        for part in cp.split(cp.array(IMAGE), 2, axis):
            made, state = run(part, state)
            parts.append(made)
        np.testing.assert_allclose(cp.concatenate(parts, axis).get(), expected, atol=1e-6)
    ones, b, a, sos = cp.ones(9), cp.array(b), cp.array(a), cp.array(sos)
    assert cp.allclose(signal.lfilter(b, a, ones, zi=signal.lfilter_zi(b, a))[0], 1)
    assert cp.allclose(signal.sosfilt(sos, ones, zi=signal.sosfilt_zi(sos))[0], 1)


def test_the_backend_of_scipys_fft_and_plans():
    a = cp.array(IMAGE, cp.complex64)
    with scipy.fft.set_backend(fft, coerce=True):
        made = scipy.fft.fft2(IMAGE)
        assert isinstance(signal.fftconvolve(a, a), cp.ndarray)
    np.testing.assert_allclose(made.get(), np.fft.fft2(IMAGE), atol=1e-4)
    with fft.get_fft_plan(a):
        with pytest.raises(ValueError, match="plan"):
            cp.fft.fft2(a[:4])
        fft.fft2(a, overwrite_x=True)
    assert cp.allclose(a, made, atol=1e-4)
    assert [fft.next_fast_len(n) for n in (11, 97, 121)] == [12, 98, 125]


@pytest.mark.filterwarnings("ignore:Comparing")
def test_sparse_comparisons_broadcast():
    dense = cp.array([[1.0, 0, 3], [0, 2, 3]])
    matrix = sparse.csr_matrix(dense)
    for part in dense[:1], dense[:, :1]:
        other = sparse.csr_matrix(part)
        assert on_host(matrix == other).tolist() == (dense == part).tolist()
        assert on_host(other < matrix).tolist() == (part < dense).tolist()
        assert on_host(matrix.maximum(other)).tolist() == cp.maximum(dense, part).tolist()
    with pytest.raises(ValueError, match="shape"):
        _ = matrix != matrix.T


def test_solvers_work_in_the_dtype_of_the_matrix():
    matrix, b, solvers = 2 * sparse.eye(3, dtype="f", format="csc"), cp.ones(3), sparse.linalg
    found = [solve(matrix, b)[0] for solve in (solvers.cg, solvers.gmres, solvers.cgs)]
    for x in *found, solvers.splu(matrix).solve(b):
        assert x.dtype == cp.float32
        assert cp.allclose(x, 0.5)


def test_a_sparse_matrix_is_on_the_device_and_shares_its_arrays():
    host = scipy.sparse.csr_matrix(np.eye(2))
    matrix = sparse.csr_matrix(host)
    matrix.data[0] = 3
    matrix.data *= 2
    assert host.data.tolist() == [1, 1]
    assert type(matrix.get()) is type(host)
    assert pickle.loads(pickle.dumps(matrix)).toarray().tolist() == [[6, 0], [0, 2]]
    assert matrix.tocsr() is matrix
    assert sparse.isspmatrix_csr(matrix)
    assert not sparse.issparse(host)
    assert cupyx.scipy.get_array_module(matrix) is cupyx.scipy
    assert cupyx.scipy.get_array_module(host) is scipy
    assert sparse.random(10, 20, 0.1, "csc", random_state=1).nnz == 20


def test_operators_and_callbacks_see_device_arrays():
    class Doubling(sparse.linalg.LinearOperator):
        def __init__(self):
            super().__init__(float, (3, 3))

        def _matvec(self, x):
            return cp.multiply(x, 2)

    given = sparse.linalg.LinearOperator((3, 3), lambda x: cp.multiply(x, 2))
    for operator in Doubling(), given:
        seen = []
        x, info = sparse.linalg.cg(operator, cp.ones(3), callback=seen.append)
        assert (x.tolist(), info, type(seen[0])) == ([0.5] * 3, 0, cp.ndarray)
        assert ((operator @ given) @ x).tolist() == [2] * 3


def test_a_tree_answers_with_arrays():
    points = cp.array([[0.0, 0], [0, 1], [5, 5]])
    tree = cupyx.scipy.spatial.KDTree(points)
    assert tree.query(points + 0.1)[1].tolist() == [0, 1, 2]
    assert tree.query_pairs(2).tolist() == [[0, 1]]
    assert [each.tolist() for each in tree.query_ball_point(points, 2)] == [[0, 1], [0, 1], [2]]


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("sp.ndimage.gaussian_filter(host, 1)", TypeError),
        ("sp.ndimage.convolve(a, host)", TypeError),
        ("sp.ndimage.mean(a, a.astype(int), [0, 1])", TypeError),
        ("sp.ndimage.generic_filter(a, np.mean, 3)", TypeError),
        ("sp.signal.convolve2d(host, host)", TypeError),
        ("sp.signal.convolve(a, a)", NotImplementedError),
        ("sp.fft.fft(a, workers=2)", TypeError),
        ("sp.fft.dct(a, 1)", NotImplementedError),
        ("sp.special.erf(a + 1j)", TypeError),
        ("sp.special.jv", AttributeError),
        ("sp.stats.norm", AttributeError),
        ("sp.sparse.csr_matrix(host)", ValueError),
        ("sp.sparse.csr_matrix(a.astype(int))", ValueError),
        ("sp.sparse.csr_matrix(([1.0], ([0], [0])))", ValueError),
        ("sp.sparse.csr_matrix(a) @ host", TypeError),
        ("sp.sparse.csr_matrix(a).tolil()", NotImplementedError),
        ("sp.sparse.linalg.spsolve(sp.sparse.csr_matrix(a).get(), a[0])", TypeError),
    ],
)
def test_what_cupy_refuses(code, error):
    with pytest.raises(error):
        eval(code, {"sp": cupyx.scipy, "np": np, "a": cp.array(IMAGE), "host": IMAGE})


@pytest.mark.emulation_only
def test_scipys_form_of_a_filters_state_is_named():
    with pytest.warns(RuntimeWarning, match="Unlike SciPy's"):
        signal.lfilter(cp.ones(3), cp.ones(3), cp.ones(5), zi=cp.zeros(2))


@pytest.mark.emulation_only
def test_distances_and_components_need_no_rapids():
    made = cupyx.scipy.spatial.distance.cdist(cp.array(IMAGE), cp.array(IMAGE), "minkowski", p=1)
    expected = abs(IMAGE[:, None] - IMAGE).sum(-1)
    np.testing.assert_allclose(made.get(), expected, rtol=1e-5, strict=True)
    from cupyx.scipy.sparse.csgraph import connected_components

    count, labels = connected_components(sparse.eye(2, format="csr"))
    assert (count, labels.tolist()) == (2, [0, 1])


@pytest.mark.emulation_only
def test_a_sparse_index_out_of_range_is_named():
    with pytest.raises(ValueError, match="from 0 to 1, but one is 2"):
        sparse.csr_matrix((cp.ones(1), cp.array([2]), cp.array([0, 1])), shape=(1, 2))
    for format, name in ("csr", "indices"), ("csc", "indptr"), ("coo", "row"):
        matrix = sparse.eye(2, format=format)
        getattr(matrix, name)[1] = -(10**8)
        with pytest.raises(ValueError, match="one is -100000000"):
            matrix @ cp.ones(2)
