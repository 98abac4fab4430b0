"""`cupyx.scipy.ndimage`."""

from __future__ import annotations

import functools
import inspect
from typing import Any, NoReturn

import numpy as np
import scipy.ndimage

from gpu_notebook.standins.for_cupy.errors import guarded, lacking, not_an_array
from gpu_notebook.standins.for_cupy.over_scipy.tables import Table
from gpu_notebook.standins.for_cupy.signatures import Function

table = Table(scipy.ndimage, order="C")
_WINDOW = "size=None, footprint=None, output=None, mode='reflect', cval=0.0, origin=0, axes=None"
_EDGES = "output=None, mode='reflect', cval=0.0"


def _by_keyword(adapt: Function) -> Function:
    """Make a decorator of `adapt(function, arguments)`, which gets all of them, defaults too."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            try:
                bound = signature.bind(*args, **kwargs)
            except TypeError as error:
                raise TypeError(f"{function.__name__}(): {error}") from None
            bound.apply_defaults()
            more = bound.arguments.pop("kwargs", {})
            return adapt(function, bound.arguments | more)

        return call

    return decorate


@_by_keyword
def _filter(function: Function, given: dict[str, Any]) -> Any:
    """With float16, which SciPy lacks, and without a `cval` that an integer cannot hold."""
    image, output = given["input"], given["output"]
    wanted = image if output is None else output
    dtype = wanted.dtype if isinstance(wanted, np.ndarray) else np.dtype(wanted)
    if dtype.kind in "iu" and given["mode"] == "constant" and not np.isfinite(given["cval"]):
        raise NotImplementedError(
            "Non-finite cval is not supported for outputs with integer dtype."
        )
    if image.dtype == np.float16:
        given["input"] = image.astype(np.float32)
    if dtype != np.float16:
        return function(**given)
    made = function(**given | {"output": np.float32})
    if not isinstance(output, np.ndarray):
        return made.astype(dtype)
    if output.shape != made.shape:
        raise RuntimeError("output shape not correct")
    output[...] = made
    return output


@_by_keyword
def _binary(function: Function, given: dict[str, Any]) -> Any:
    """A `structure` that is not an array is the shape of one, in CuPy."""
    shape = given["structure"]
    if isinstance(shape, int | list | tuple):
        if np.ndim(shape) > 1:
            raise not_an_array(shape, f"`structure` of {table.module}.{function.__name__}")
        axes = given.get("axes")
        rank = given["input"].ndim if axes is None else np.size(axes)
        given["structure"] = np.ones(np.broadcast_to(shape, rank), bool)
    return function(**given)


table.functions(
    """convolve convolve1d correlate correlate1d gaussian_gradient_magnitude gaussian_laplace
    generic_gradient_magnitude generic_laplace laplace maximum_filter1d minimum_filter1d prewitt
    sobel uniform_filter1d black_tophat white_tophat grey_closing grey_dilation grey_erosion
    grey_opening morphological_gradient morphological_laplace map_coordinates rotate shift zoom""",
    "input weights coordinates",
    through=_filter,
)
for _names, _parameters in {
    "gaussian_filter": f"sigma, order=0, {_EDGES}, truncate=4.0, radius=None, axes=None",
    "gaussian_filter1d": f"sigma, axis=-1, order=0, {_EDGES}, truncate=4.0",
    "maximum_filter median_filter minimum_filter": _WINDOW,
    "percentile_filter": f"percentile, {_WINDOW}",
    "rank_filter": f"rank, {_WINDOW}",
    "uniform_filter": f"size=3, {_EDGES}, origin=0, axes=None",
}.items():
    table.functions(_names, "input", f"input, {_parameters}", _filter)
table.functions(
    "binary_closing binary_dilation binary_erosion binary_opening binary_propagation",
    "input mask",
    through=_binary,
    takes_host=False,
)
table.functions(
    "binary_fill_holes binary_hit_or_miss generate_binary_structure iterate_structure",
    "input structure structure1 structure2",
)
table.functions(
    """fourier_ellipsoid fourier_gaussian fourier_shift fourier_uniform spline_filter
    spline_filter1d find_objects label""",
    "input",
)
table.functions("histogram labeled_comprehension", "labels")


def _statistic(function: Function) -> Function:
    """`index` is an integer or a device array."""

    @functools.wraps(function)
    def call(input: Any, labels: Any = None, index: Any = None) -> Any:
        if input.dtype.kind == "c":
            raise TypeError(f"cupyx.scipy.ndimage.{function.__name__} does not support complex")
        if labels is not None and isinstance(index, list | tuple | range):
            raise TypeError("index must be cupy.ndarray or a scalar int")
        made = function(input, labels, index)
        return list(np.array(made)) if isinstance(made, list) else made

    return call


table.functions(
    "center_of_mass mean standard_deviation sum sum_labels variance",
    "input labels",
    through=_statistic,
    takes_host=False,
)
table.functions("extrema maximum maximum_position minimum minimum_position", "input labels")


@table.function("input labels")
def median(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The median of the values under each label."""
    return np.asarray(scipy.ndimage.median(input, labels, index))


@table.function("input matrix")
def affine_transform(
    input: Any,
    matrix: Any,
    offset: Any = 0.0,
    output_shape: Any = None,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
    *,
    texture_memory: bool = False,
    float64_coords: bool = False,
) -> Any:
    """The image at `matrix @ position + offset`, for each position."""
    if texture_memory:
        raise lacking("affine_transform's `texture_memory`")
    return _transform(input, matrix, offset, output_shape, output, order, mode, cval, prefilter)


_transform = _filter(scipy.ndimage.affine_transform)


@table.function("image indices")
def distance_transform_edt(
    image: Any,
    sampling: Any = None,
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Any = None,
    indices: Any = None,
    *,
    block_params: Any = None,
    float64_distances: bool = True,
) -> Any:
    """Each element's distance from the nearest zero, in two or three dimensions."""
    if image.ndim not in (2, 3):
        raise NotImplementedError("Only 2D and 3D distance transforms are supported.")
    dtype = np.dtype(np.float64 if float64_distances else np.float32)
    if distances is not None:
        if not return_distances:
            raise RuntimeError("return_distances must be True if distances is supplied")
        if (distances.shape, distances.dtype) != (image.shape, dtype):
            raise RuntimeError(f"distances must have shape {image.shape} and dtype {dtype}")
    wanted = return_distances, return_indices
    made = scipy.ndimage.distance_transform_edt(image, sampling, *wanted, None, indices)
    if not return_distances:
        return made
    lengths, *others = made if isinstance(made, tuple) else [made]
    if distances is None:
        others.insert(0, lengths.astype(dtype, copy=False))
    else:
        distances[...] = lengths
    return tuple(others) if len(others) > 1 else next(iter(others), None)


@table.function("arr")
def value_indices(arr: Any, *, ignore_value: Any = None, adaptive_index_dtype: bool = False) -> Any:
    """The indices of each value in an array of integers."""
    dtype = np.min_scalar_type(max(arr.shape)) if adaptive_index_dtype else np.intp
    arr = arr.view(arr.dtype.str)  # SciPy finds nothing in `longlong`, which this makes `long`.
    found = scipy.ndimage.value_indices(arr, ignore_value=ignore_value)
    return {int(key): tuple(axis.astype(dtype) for axis in axes) for key, axes in found.items()}


def _of_kernels(name: str) -> Function:
    def refuse(input: Any, function: Any, *args: Any, **kwargs: Any) -> NoReturn:
        """Not available in the emulated CuPy."""
        if type(function).__name__ not in ("RawKernel", "ReductionKernel"):
            raise TypeError(f"bad function type: CuPy's {name} takes a kernel, not Python code")
        raise lacking(f"{table.module}.{name}")

    refuse.__module__, refuse.__name__, refuse.__qualname__ = table.module, name, name
    return guarded(refuse)


table.public |= {name: _of_kernels(name) for name in ("generic_filter", "generic_filter1d")}
