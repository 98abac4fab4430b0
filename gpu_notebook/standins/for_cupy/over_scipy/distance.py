"""`cupyx.scipy.spatial.distance`, for which the real CuPy needs cuVS."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.spatial import distance as distances

from gpu_notebook.standins.for_cupy.over_scipy.tables import Table
from gpu_notebook.standins.for_cupy.signatures import Function

table = Table(distances)
_METRICS = """canberra chebyshev cityblock correlation cosine euclidean hamming jensenshannon
    russellrao sqeuclidean"""


def _precision(a: Any) -> Any:
    return np.float64 if np.asarray(a).dtype == np.float64 else np.float32


def _of_vectors(metric: Function) -> Function:
    def measure(u: Any, v: Any, **options: Any) -> Any:
        return _precision(u)(metric(u.ravel(), v.ravel(), **options))

    measure.__doc__ = metric.__doc__
    return measure


table.functions(_METRICS, "u v", "u, v", _of_vectors)
table.functions("minkowski", "u v", "u, v, p", _of_vectors)
table.refuse("hellinger kl_divergence")


def _stored(made: Any, like: Any, out: Any) -> Any:
    if out is None:
        return made.astype(_precision(like), copy=False)
    if out.shape != made.shape:
        raise ValueError("Output array has incorrect shape.")
    out[...] = made
    return out


def _options(metric: Any, given: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(metric, str):
        raise TypeError("2nd argument metric must be a string identifier")
    if metric in ("mahalanobis", "seuclidean", "braycurtis", "dice", "jaccard", "yule"):
        raise ValueError(f"Unknown Distance Metric: {metric}")
    return {"p": given["p"]} if metric == "minkowski" and "p" in given else {}


@table.function()
def cdist(XA: Any, XB: Any, metric: str = "euclidean", out: Any = None, **kwargs: Any) -> Any:
    """The distance of each row of `XA` from each row of `XB`."""
    return _stored(distances.cdist(XA, XB, metric, **_options(metric, kwargs)), XA, out)


@table.function()
def pdist(X: Any, metric: str = "euclidean", *, out: Any = None, **kwargs: Any) -> Any:
    """The distance of each pair of rows."""
    return _stored(distances.pdist(X, metric, **_options(metric, kwargs)), X, out)


@table.function()
def distance_matrix(x: Any, y: Any, p: float = 2.0) -> Any:
    """The Minkowski distance of each row of `x` from each row of `y`."""
    return cdist(x, y, "minkowski", p=p)
