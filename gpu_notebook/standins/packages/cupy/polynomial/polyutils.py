"""Tidying the coefficients of power series."""

from gpu_notebook.standins.for_cupy.series import as_series, trimcoef, trimseq  # noqa: F401
