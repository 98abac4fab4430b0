"""Users' data as host arrays that a tensor can hold."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpu_notebook.backends.structured import fields_of, is_bfloat16, is_raw, layout, misordered


def storage_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """`dtype` in this computer's byte order. TypeError unless a tensor can hold it."""
    try:
        found: np.dtype[Any] = np.dtype(dtype)
    except (TypeError, ValueError):
        raise TypeError(f"{dtype!r} is not a NumPy dtype") from None
    is_number = (found.kind in "biuf" and found.itemsize <= 8) or is_bfloat16(found)
    is_struct = is_raw(found) and found.itemsize > 0 and not (found.hasobject or found.shape)
    if not (is_number or is_struct):
        raise TypeError(f"a tensor holds bools, integers, floats or structs of them, not {found}")
    return found if found.isnative else found.newbyteorder("=")


def from_python(data: Any, dtype: np.dtype[Any] | None) -> NDArray[Any]:
    """Numbers, nested lists or anything with `__array__`, on their way to `dtype`."""
    try:
        is_records = dtype is not None and dtype.names and isinstance(data, list | tuple)
        array = np.asarray(data, dtype if is_records else None)
        if array.dtype.kind in "fO" and dtype is not None and dtype.kind in "iu":
            # NumPy guesses floats for a mix of small integers and those past 2**63.
            exact = np.asarray(data, object)
            if all(isinstance(value, int) for value in exact.flat):
                array = exact.astype(dtype)
    except ValueError as error:
        if isinstance(error.__cause__, KeyboardInterrupt):  # NumPy's, while it read a tensor.
            raise error.__cause__ from None
        raise ValueError(f"the data is not a rectangular array of numbers: {error}") from None
    except OverflowError:
        raise OverflowError(f"the data holds an integer that does not fit {dtype}") from None
    if array.dtype.kind in "OU":
        raise TypeError(
            f"a tensor is made from numbers of at most 64 bits, which this {type(data).__name__} "
            "is not"
        )
    if dtype is None and array.dtype == np.float64 and not hasattr(data, "__array__"):
        return cast(array, np.dtype(np.float32))
    return array


def cast(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """`array` as `dtype`. Numbers are rounded as NumPy does, but never wrap or become infinite."""
    if array.dtype == dtype:
        return array
    if is_raw(array.dtype) or is_raw(dtype):
        return _reinterpret(array, dtype)
    if array.dtype.names or dtype.names:
        raise TypeError("converting to or from bfloat16 needs `import ml_dtypes`")
    if is_bfloat16(array.dtype):
        array = array.astype(np.float32)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"cannot convert {array.dtype} data to {dtype}")
    if dtype.kind in "iu" and array.size:
        limits = np.iinfo(dtype)
        for value in (array.min().item(), array.max().item()):
            if not limits.min - 1 < value < limits.max + 1:
                raise OverflowError(f"the data holds {value}, which does not fit {dtype}")
    with np.errstate(over="ignore"):
        result = array.astype(dtype)
    if dtype.kind not in "biu" and (lost := np.isinf(result) & np.isfinite(array)).any():
        raise OverflowError(f"the data holds {array[lost].flat[0]}, which does not fit {dtype}")
    return result


def _reinterpret(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Structs as others with the same layout, or as rows of the one type that fills them."""
    source = array.dtype
    if is_raw(source) and not source.hasobject:
        if source.newbyteorder("=") == dtype:
            return array.astype(dtype)
        given = layout(source)
        if is_raw(dtype):
            wanted = [(at, kind) for at, kind in layout(dtype).items() if not is_raw(kind)]
            if source.itemsize == dtype.itemsize and all(item in given.items() for item in wanted):
                if problem := misordered(fields_of(source), fields_of(dtype)):
                    raise TypeError(f"cannot convert {source} data to {dtype}. {problem}")
                return array.view(dtype)
        elif given == dict.fromkeys(range(0, source.itemsize, dtype.itemsize), dtype):
            return np.array(array, order="C")[..., np.newaxis].view(dtype)
    raise TypeError(f"cannot convert {source} data to {dtype}: their layouts differ")
