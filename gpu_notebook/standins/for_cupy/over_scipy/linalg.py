"""`cupyx.scipy.linalg`, which has few of SciPy's names. `cupy.linalg` has most of the rest."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.linalg

from gpu_notebook.standins.for_cupy.over_scipy.tables import Table
from gpu_notebook.standins.for_cupy.singular import or_nan

table = Table(scipy.linalg)
table.functions("bandwidth dft hadamard helmert hilbert lu_factor")
table.functions("lu", parameters="a, permute_l=False, overwrite_a=False, check_finite=True")
table.functions(
    """circulant companion convolution_matrix fiedler fiedler_companion hankel khatri_rao leslie
    lu_solve toeplitz""",
    "a b c f r s",
)
table.functions("block_diag", takes_host=False)


@table.function("a")
def expm(a: Any) -> Any:
    """The exponential of a matrix."""
    return scipy.linalg.expm(a)


@table.function("a b")
def kron(a: Any, b: Any) -> Any:
    """The Kronecker product of two matrices."""
    return np.kron(a, b)


@table.function("a b")
def solve_triangular(
    a: Any,
    b: Any,
    trans: Any = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = False,
) -> Any:
    """The `x` of `a @ x == b`, for each triangular matrix."""

    def solve(a: Any, b: Any) -> Any:
        return scipy.linalg.solve_triangular(a, b, trans, lower, unit_diagonal, False, check_finite)

    if a.ndim > 2 and b.ndim == a.ndim - 1:
        return or_nan("solve_triangular", solve, a, b[..., None])[..., 0]
    return or_nan("solve_triangular", solve, a, b)
