"""`cupyx.scipy.spatial`: trees whose answers are arrays, and triangulations of the plane."""

from __future__ import annotations

from typing import Any, NoReturn

import numpy as np
import scipy.spatial

from gpu_notebook.standins.for_cupy.over_scipy import distance, sparse_matrices
from gpu_notebook.standins.for_cupy.over_scipy.tables import Forwarding, Table, initializer
from gpu_notebook.support.tracebacks import warn_user

_NEEDED = sparse_matrices  # Its proxies hold the results of `sparse_distance_matrix`.

table = Table(scipy.spatial)
table.public["distance_matrix"] = distance.table.public["distance_matrix"]


@table.proxy(scipy.spatial.KDTree, "boxsize data m maxes mins n")
class KDTree(Forwarding):
    """Finds the points that are near others."""

    __init__ = initializer(scipy.spatial.KDTree, "cupyx.scipy.spatial.KDTree", "data")

    @table.method("x")
    def query(
        self: Any,
        x: Any,
        k: Any = 1,
        eps: float = 0.0,
        p: float = 2.0,
        distance_upper_bound: float = np.inf,
    ) -> Any:
        """The distances and indices of the `k` points nearest to each `x`."""
        return tuple(map(np.asarray, self.query(x, k, eps, p, distance_upper_bound)))

    @table.method("x")
    def query_ball_point(
        self: Any,
        x: Any,
        r: Any,
        p: float = 2.0,
        eps: float = 0,
        return_sorted: bool | None = None,
        return_length: bool = False,
    ) -> Any:
        """A list with an array of the indices within `r` of each `x`."""
        options = {"return_sorted": return_sorted, "return_length": return_length}
        found = self.query_ball_point(x.reshape(-1, x.shape[-1]), r, p, eps, **options)
        return found if return_length else [np.array(each, np.int64) for each in found]

    @table.method()
    def query_ball_tree(self: Any, other: Any, r: float, p: float = 2.0, eps: float = 0.0) -> Any:
        """A list with an array of the other's indices within `r` of each point."""
        return [np.array(each, np.int64) for each in self.query_ball_tree(other, r, p, eps)]

    @table.method()
    def query_pairs(
        self: Any, r: float, p: float = 2.0, eps: float = 0, output_type: str = "ndarray"
    ) -> Any:
        """An array of the pairs of points within `r` of each other."""
        if output_type == "set":
            warn_user("CuPy's query_pairs gives an array, not a set", UserWarning)
        return np.unique(self.query_pairs(r, p, eps, "ndarray"), axis=0)

    @table.method()
    def sparse_distance_matrix(
        self: Any, other: Any, max_distance: float, p: float = 2.0, output_type: str = "coo_matrix"
    ) -> Any:
        """The distances from the other's points, with zero for those beyond `max_distance`."""
        if output_type not in ("coo_matrix", "ndarray"):
            raise ValueError("sparse_distance_matrix only supports 'coo_matrix' and 'ndarray'")
        made = self.sparse_distance_matrix(other, max_distance, p, "coo_matrix")
        return made if output_type == "coo_matrix" else made.toarray()

    def count_neighbors(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError("count_neighbors is not available on CuPy")


def _triangulated(points: Any, furthest_site: bool = False, incremental: bool = False) -> Any:
    if points.shape[-1] != 2:
        raise ValueError("Delaunay only supports 2D inputs at the moment.")
    if furthest_site or incremental:
        raise ValueError("CuPy's Delaunay supports neither `furthest_site` nor `incremental`.")
    return scipy.spatial.Delaunay(points)


@table.proxy(scipy.spatial.Delaunay, "find_simplex neighbors points simplices", takes_host=False)
class Delaunay(Forwarding):
    """A triangulation of points in the plane."""

    __init__ = initializer(_triangulated, "cupyx.scipy.spatial.Delaunay", "points")

    @table.method()
    def vertex_neighbor_vertices(self: Any) -> Any:
        """The neighbours of each vertex, as `indptr` and `indices`."""
        return self.vertex_neighbor_vertices
