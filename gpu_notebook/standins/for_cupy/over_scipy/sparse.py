"""The functions of `cupyx.scipy.sparse`, and its `csgraph`."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.csgraph

from gpu_notebook.standins.for_cupy.errors import guarded
from gpu_notebook.standins.for_cupy.over_scipy.sparse_matrices import issparse, spmatrix, table
from gpu_notebook.standins.for_cupy.over_scipy.tables import Table
from gpu_notebook.standins.for_cupy.random_functions import get_random_state
from gpu_notebook.standins.for_cupy.random_generator import Generator
from gpu_notebook.standins.for_cupy.random_state import RandomState
from gpu_notebook.standins.for_cupy.signatures import Function
from gpu_notebook.standins.for_cupy.wrapping import unwrap

__all__ = ["csgraph", "source_of", "table"]

table.public["SparseWarning"] = scipy.sparse.SparseWarning
table.public["SparseEfficiencyWarning"] = scipy.sparse.SparseEfficiencyWarning
table.functions(
    """block_array bmat eye_array find hstack kron kronsum permute_dims swapaxes tril triu
    vstack""",
    takes_host=False,
)
table.functions("block_diag eye identity get_index_dtype safely_cast_index_arrays")
table.functions("spdiags", parameters="data, diags, m, n, format=None")


def _of_floats(function: Function) -> Function:
    @functools.wraps(function)
    def call(diagonals: Any, dtype: Any, **options: Any) -> Any:
        if dtype is None:
            dtype = np.common_type(*map(np.atleast_1d, diagonals))
        return function(diagonals, dtype=dtype, **options)

    return call


_DIAGONALS = "offsets=0, shape=None, format=None, dtype=None"
table.functions("diags", parameters=f"diagonals, {_DIAGONALS}", through=_of_floats)
table.functions("diags_array", parameters=f"diagonals, /, *, {_DIAGONALS}", through=_of_floats)


def source_of(rng: Any) -> np.random.Generator:
    """NumPy's generator, for a seed or for one of CuPy's."""
    if rng is None:
        rng = get_random_state()
    elif isinstance(rng, int | np.integer):
        rng = RandomState(rng)
    if not isinstance(rng, RandomState | Generator):
        raise TypeError(f"a seed or a generator of cupy.random is needed, not {type(rng)}")
    return rng._source


@table.function()
def random_array(
    shape: tuple[int, ...],
    *,
    density: float = 0.01,
    format: str | None = "coo",
    dtype: Any = None,
    rng: Any = None,
    data_sampler: Any = None,
) -> Any:
    """A sparse array with uniform numbers, or those of `data_sampler(size)`, at random places."""
    if not 0 <= density <= 1:
        raise ValueError("density expected to be 0 <= density <= 1")
    if np.dtype(dtype).char not in "?fdFD":
        raise NotImplementedError(f"type {np.dtype(dtype)} not supported")
    source, size = source_of(rng), int(np.prod([density, *shape]))
    places = np.unravel_index(source.choice(np.prod(shape), size, replace=False), shape)
    values = unwrap(data_sampler(size)) if data_sampler else source.random(size)
    if np.dtype(dtype).kind == "c" and not data_sampler:
        values = values + 1j * source.random(size)
    places = tuple(each.astype(scipy.sparse.get_index_dtype(maxval=max(shape))) for each in places)
    return scipy.sparse.coo_array((values.astype(dtype), places), shape).asformat(format)


@table.function()
def random(
    m: int,
    n: int,
    density: float = 0.01,
    format: str | None = "coo",
    dtype: Any = None,
    random_state: Any = None,
    data_rvs: Any = None,
) -> Any:
    """A sparse matrix with uniform numbers, or those of `data_rvs(size)`, at random places."""
    options = {"dtype": dtype, "rng": random_state, "data_sampler": data_rvs}
    made = random_array((m, n), density=density, **options)
    return scipy.sparse.coo_matrix(made).asformat(format)


@table.function()
def rand(
    m: int,
    n: int,
    density: float = 0.01,
    format: str | None = "coo",
    dtype: Any = None,
    random_state: Any = None,
) -> Any:
    """A sparse matrix with uniform numbers at random places."""
    return random(m, n, density, format, dtype, random_state)


@guarded
def matrix_transpose(A: Any) -> Any:
    """`A.mT`."""
    if not issparse(A):
        raise TypeError("matrix_transpose expected a sparse object")
    return A.mT


def _is_matrix(name: str, format: str | None) -> Function:
    def test(x: Any) -> bool:
        """Whether it is such a sparse matrix on the device. Sparse arrays are not."""
        return isinstance(x, spmatrix) and format in (None, getattr(x, "format", None))

    test.__name__ = test.__qualname__ = name
    return test


_tests = [_is_matrix(f"isspmatrix_{each}", each) for each in ("coo", "csc", "csr", "dia")]
for _function in issparse, matrix_transpose, _is_matrix("isspmatrix", None), *_tests:
    _function.__module__, table.public[_function.__name__] = table.module, _function

csgraph = Table(scipy.sparse.csgraph)


@csgraph.function(takes_host=False)
def connected_components(
    csgraph: Any, directed: bool = True, connection: str = "weak", return_labels: bool = True
) -> Any:
    """The number of components and each node's. The real CuPy needs pylibcugraph for it."""
    return scipy.sparse.csgraph.connected_components(csgraph, directed, connection, return_labels)
