"""The stand-in's ufuncs and methods against the real CuPy's, which imports with no GPU."""

import inspect
import itertools
import re

import numpy as np
import pytest

from gpu_notebook.standins.for_cupy import core, dtypes, loops
from gpu_notebook.standins.for_cupy.array import ndarray
from gpu_notebook.standins.for_cupy.conversion import asarray

cupy = pytest.importorskip("cupy")
REAL = {name: value for name, value in vars(cupy).items() if isinstance(value, cupy.ufunc)}
# CuPy lists loops of complex numbers for these, and NumPy has none.
ONLY_REAL = ("cupy_arctan2", "cupy_copysign", "cupy_hypot", "cupy_nextafter", "cupy_i0")


def test_the_ufuncs_have_cupys_names_and_types():
    expected = {name: [t for t in each.types if "E" not in t] for name, each in REAL.items()}
    assert {name: each.types for name, each in core.BY_NAME.items()} == expected
    assert all(core.BY_NAME[name].name == each.name for name, each in REAL.items())


def dtypes_in_cupy(real, operands):
    """Of the results, or None. This is the choice that a call makes before it needs a GPU."""
    weak = [loops.is_weak(type(each)) and type(each) for each in operands]
    given = tuple(np.asarray(each).dtype for each in operands)
    ranks = [{"b": 0, "i": 1, "u": 1}.get(dtype.kind, 2) for dtype in given]
    if any(weak) and ranks[weak.index(False)] < max(ranks):
        weak = [False] * len(weak)
    loop = real._ops._guess_routine_from_in_types(given, tuple(weak))
    return None if loop is None or loop.error_func else list(loop.out_types)


@pytest.mark.parametrize(
    "name", sorted({each.name.removeprefix("cupy_") for each in REAL.values()})
)
def test_results_have_cupys_dtypes_and_numpys_values(name):
    real, ours = REAL[name], core.BY_NAME[name]
    codes = dtypes.CODES[:-2] if real.name in ONLY_REAL else dtypes.CODES
    arrays = [np.array([1, 2, 3]).astype(code) for code in codes]
    cases = list(itertools.product(arrays, repeat=real.nin))
    if real.nin == 2:
        cases += [pair for a in arrays for n in (True, 2, 0.5) for pair in ((a, n), (n, a))]
    for operands in cases:
        moved = [asarray(each) if isinstance(each, np.ndarray) else each for each in operands]
        if (expected := dtypes_in_cupy(real, operands)) is None:
            with pytest.raises(TypeError):
                ours(*moved)
            continue
        for results in ours(*moved), ours(*moved):  # The second call takes a shorter path.
            results = results if real.nout > 1 else [results]
            assert [each.dtype for each in results] == expected, operands
        if expected[0].kind in "fc" and all(np.asarray(x).dtype.kind in "fc" for x in operands):
            with np.errstate(all="ignore"):
                wanted = np.reshape(getattr(np, name)(*operands), (real.nout, -1))
            np.testing.assert_allclose(results[0].get(), wanted[0], rtol=4e-3, atol=2e-3)


def test_the_methods_have_cupys_parameters():
    def names(text):
        return re.findall(r"(\w+)(?:=[^,]*)?(?:,|$)", text)

    for name in dir(cupy.ndarray):
        real = getattr(cupy.ndarray, name)
        if name.startswith("_") or not callable(real) or name == "reduced_view":
            continue
        expected = names(re.search(r"\((.*)\)", real.__doc__.splitlines()[0])[1])
        assert list(inspect.signature(getattr(ndarray, name)).parameters) == expected, name
