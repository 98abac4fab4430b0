"""`cupyx.scipy.interpolate`."""

from __future__ import annotations

import scipy.interpolate

from gpu_notebook.standins.for_cupy.over_scipy import sparse_matrices
from gpu_notebook.standins.for_cupy.over_scipy.tables import Table

_NEEDED = sparse_matrices  # Its proxies hold the results of `design_matrix`.

table = Table(scipy.interpolate)
table.classes(
    """PPoly BPoly NdPPoly BSpline NdBSpline CubicHermiteSpline CubicSpline PchipInterpolator
    RBFInterpolator LinearNDInterpolator NearestNDInterpolator CloughTocher2DInterpolator
    interp1d"""
)
table.classes("UnivariateSpline", parameters="x, y, w=None, bbox=[None, None], k=3, s=None, ext=0")
table.classes("Akima1DInterpolator", parameters="x, y, axis=0")
table.classes("BarycentricInterpolator", "xi", "xi, yi=None, axis=0")
table.classes("KroghInterpolator", "xi")
table.classes(
    "InterpolatedUnivariateSpline", parameters="x, y, w=None, bbox=[None, None], k=3, ext=0"
)
table.classes("LSQUnivariateSpline", parameters="x, y, t, w=None, bbox=[None, None], k=3, ext=0")
table.classes(
    "RegularGridInterpolator",
    "values",
    "points, values, method='linear', bounds_error=True, fill_value=nan",
)
table.functions("barycentric_interpolate", "xi yi", "xi, yi, x, axis=0")
table.functions("interpn krogh_interpolate", "values yi")
table.functions("make_interp_spline make_lsq_spline pchip_interpolate splantider splder")
table.public["pchip"] = table.public["PchipInterpolator"]
