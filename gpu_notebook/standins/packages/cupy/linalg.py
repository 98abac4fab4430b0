"""Linear algebra on the device."""

# ruff: noqa: F401

from numpy.linalg import LinAlgError

from gpu_notebook.standins.for_cupy.linalg import (
    cholesky,
    cond,
    cross,
    det,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    inv,
    lstsq,
    matrix_power,
    matrix_rank,
    norm,
    pinv,
    qr,
    slogdet,
    solve,
    svd,
    tensorinv,
    tensorsolve,
)
from gpu_notebook.standins.for_cupy.linalg import missing as __getattr__
from gpu_notebook.standins.for_cupy.products import matmul
from gpu_notebook.standins.for_cupy.routines import PUBLIC as _ROUTINES

matrix_transpose, tensordot = _ROUTINES["matrix_transpose"], _ROUTINES["tensordot"]
