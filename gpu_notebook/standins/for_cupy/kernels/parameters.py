"""Parameters such as `raw T x`, and CuPy's rules for the arguments that they take."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.standins.for_cupy import dtypes
from gpu_notebook.standins.for_cupy.array import adopted, check_device, ndarray
from gpu_notebook.standins.for_cupy.errors import lacking, not_an_array
from gpu_notebook.standins.for_cupy.kernels.textures import Handle
from gpu_notebook.support.tracebacks import user_error

DType = np.dtype[Any]
_C_TYPES = {
    "bool": "bool",
    "int8": "signed char",
    "int16": "short",
    "int32": "int",
    "int64": "long long",
    "uint8": "unsigned char",
    "uint16": "unsigned short",
    "uint32": "unsigned int",
    "uint64": "unsigned long long",
    "float16": "float16",
    "float32": "float",
    "float64": "double",
    "complex64": "complex<float>",
    "complex128": "complex<double>",
}


class ParameterInfo(NamedTuple):
    name: str
    dtype: DType | None  # None for a placeholder, such as `T`.
    ctype: str
    raw: bool
    is_const: bool


class Operand(NamedTuple):
    """A parameter in one call."""

    parameter: ParameterInfo
    dtype: DType
    array: NDArray[Any] | None  # None for a scalar.

    @property
    def is_walked(self) -> bool:
        """Whether the user's code sees one element of it at a time."""
        return self.array is not None and not self.parameter.raw


def c_type(dtype: DType) -> str:
    if dtype.name not in _C_TYPES:
        raise lacking(f"the dtype {dtypes.checked(dtype)} in a generated kernel")
    return _C_TYPES[dtype.name]


def parse(text: str, is_const: bool) -> tuple[ParameterInfo, ...]:
    return tuple(_parse(x, is_const) for x in text.strip().split(",")) if text else ()


def _parse(text: str, is_const: bool) -> ParameterInfo:
    if len(words := text.split()) < 2:
        raise user_error(Exception(f"Syntax error: {text}"))
    *keywords, kind, name = words
    for keyword in keywords:
        if keyword not in ("raw", "_non_const"):
            raise user_error(Exception(f'Unknown keyword "{keyword}"'))
    try:
        dtype = None if len(kind) == 1 else np.dtype(kind)
    except TypeError as error:
        cure = "a type is a dtype's name, such as float32, or one letter"
        raise TypeError(f"{error}, in `{text.strip()}`: {cure}") from None
    ctype = kind if dtype is None else c_type(dtype)
    is_const = is_const and "_non_const" not in keywords
    return ParameterInfo(name, dtype, ctype, "raw" in keywords, is_const)


def checked(value: Any, parameter: ParameterInfo, kernel: str) -> Any:
    """An ndarray, a scalar or a texture."""
    if type(value) in dtypes.SCALAR_TYPES:
        return value
    if (array := adopted(value)) is not None:
        check_device(array)
        return array
    if isinstance(value, np.generic | Handle):
        return value
    raise not_an_array(value, f"`{parameter.name}` of {kernel}")


def broadcast_shape(parameters: Sequence[ParameterInfo], values: Sequence[Any]) -> Any:
    """Of the arrays that are not raw, or None if there are none."""
    pairs = zip(parameters, values, strict=False)
    shapes = [x.shape for parameter, x in pairs if isinstance(x, ndarray) and not parameter.raw]
    try:
        return np.broadcast_shapes(*shapes) if shapes else None
    except ValueError:
        listed = " ".join(map(str, shapes))
        raise ValueError(f"operands could not be broadcast together with shapes {listed}") from None


def decide_types(
    parameters: Sequence[ParameterInfo], values: Sequence[Any], inputs: int
) -> list[DType]:
    """Each parameter's dtype. Only arrays decide what a placeholder stands for, outputs first."""
    found: dict[str, DType] = {}
    pairs = list(zip(parameters, values, strict=False))
    if not all(isinstance(value, ndarray) for value in values[inputs:]):
        raise TypeError("Output arguments type must be cupy.ndarray")
    for (name, dtype, ctype, _, _), value in pairs[inputs:] + pairs[:inputs]:
        if isinstance(value, Handle):
            found[ctype] = np.dtype(np.uint64)
        elif isinstance(value, ndarray):
            wanted = found.setdefault(ctype, value.dtype) if dtype is None else dtype
            if value.dtype != wanted:
                words = f"{name} {value.dtype} {wanted}" + (f" {ctype}" if dtype is None else "")
                raise TypeError(
                    f"Type is mismatched. {words}: `{name}` must be {wanted}, and arrays are never "
                    f"converted. Use `.astype(cupy.{wanted.type.__name__})`."
                )
    for name, dtype, ctype, _, _ in parameters:
        if dtype is None and ctype not in found:
            raise KeyError(f"{ctype}: no array among the arguments decides this type of `{name}`")
    return [found[x.ctype] if x.dtype is None else x.dtype for x in parameters]


def check_outputs(
    parameters: Sequence[ParameterInfo], given: Sequence[Any], shape: Any, has_size: bool
) -> None:
    if not given and not has_size and any(parameter.raw for parameter in parameters):
        raise ValueError("Output array size is Undecided")
    for parameter, array in zip(parameters, given, strict=False):
        if not parameter.raw and array.shape != shape:
            problem = f"`{parameter.name}` has the shape {array.shape}, and needs {shape}"
            raise ValueError(f"Out shape is mismatched: {problem}")
