"""Whether NumPy dtypes lay memory out as C++ types do."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from gpu_notebook.backends import structured
from gpu_notebook.backends.signature import Kind, Signature, ValueType
from gpu_notebook.backends.structured import bfloat16, is_bfloat16, is_raw

_BYTES = (np.dtype(np.int8), np.dtype(np.uint8), np.dtype("S1"))
_ADDRESSES = (np.dtype(np.uint64), np.dtype(np.int64), np.dtype(object))
_COMPLEX_PARTS = {np.dtype(np.float32), np.dtype(np.float64)}
_MAX_RUNS_SHOWN = 12


def mismatch(wanted: ValueType, dtype: np.dtype[Any]) -> str | None:
    """Why an array of `dtype` cannot stand for an array of `wanted`, and the cure; else None."""
    if wanted.kind is Kind.VOID:
        return None
    if wanted.kind is Kind.STRUCT and is_raw(dtype):
        return _struct_mismatch(wanted, dtype)
    number = wanted.lane or wanted
    if _is_scalar(number, dtype) or (dtype.kind == "S" and number.kind is Kind.CHAR):
        return None
    if dtype.kind == "c" and wanted.lane and not _struct_mismatch(wanted, dtype):
        return None
    if dtype.kind == "c" and (pair := complex_dtype(wanted)):
        return f"Convert it with `.astype(np.{pair})`, or change the parameter's type."
    if number.dtype is not None:
        return f"Convert it with `.astype(np.{number.dtype})`, or change the parameter's type."
    if number.kind is Kind.BFLOAT16:
        return "Pass an array of `ml_dtypes.bfloat16`, or of uint16 that holds the bits."
    if number.kind is Kind.POINTER:
        return "An array of pointers is a uint64 array of device addresses."
    return f"Pass a structured array whose dtype matches the struct: {_struct_text(wanted)}."


def complex_dtype(wanted: ValueType) -> np.dtype[Any] | None:
    """For a struct of two floats or two doubles, such as `complex<float>` or `double2`."""
    is_pair = len(wanted.members) == 2 and wanted.lane and wanted.lane.dtype in _COMPLEX_PARTS
    return np.dtype(f"c{wanted.size}") if is_pair else None


def _is_scalar(wanted: ValueType, dtype: np.dtype[Any]) -> bool:
    if wanted.kind is Kind.CHAR:
        return dtype in _BYTES
    if wanted.kind is Kind.BFLOAT16:
        return is_bfloat16(dtype) or dtype == np.uint16
    if wanted.kind is Kind.POINTER:
        return dtype in _ADDRESSES
    return wanted.dtype is not None and dtype == wanted.dtype


def _struct_mismatch(wanted: ValueType, dtype: np.dtype[Any]) -> str | None:
    if not all(number.isnative for _, number, _ in structured.runs(dtype)):
        return "Its byte order is not this computer's."
    if not (problem := _layout_mismatch(wanted, dtype)):
        return order_mismatch(wanted, dtype)
    if not _layout_mismatch(wanted, _aligned(dtype)):
        cure = "`np.dtype(fields, align=True)` pads as C does."
    else:
        cure = (
            "Give the dtype those types and `offsets`, as in `np.dtype({"
            f'"names": ..., "formats": ..., "offsets": ..., "itemsize": {wanted.size}}})`.'
        )
    return f"{problem} The struct has {_struct_text(wanted)}. {cure}"


def order_mismatch(wanted: ValueType, dtype: np.dtype[Any]) -> str | None:
    """Says so if a field of `dtype` has the name of a member that lies elsewhere."""
    if wanted.find_fields is None or dtype.names is None:
        return None
    if dtype not in wanted.verdicts:
        given = structured.fields_of(dtype)
        members = wanted.find_fields({field.name for _, field in structured.places(given)})
        wanted.verdicts[dtype] = structured.misordered(given, members)
    return wanted.verdicts[dtype]


def _aligned(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """As `align=True` would have made it."""
    if (base := dtype.base).names is None:
        return dtype
    fields = [(name, _aligned(base[name])) for name in base.names]
    return np.dtype((np.dtype(fields, align=True), dtype.shape))


def _layout_mismatch(wanted: ValueType, dtype: np.dtype[Any]) -> str | None:
    if dtype.itemsize != wanted.size:
        return f"The dtype has {dtype.itemsize} bytes."
    if is_raw(dtype) and dtype.names is None:
        return None  # Bare bytes claim nothing.
    given = structured.layout(dtype)
    for offset, member in wanted.members:
        if member.kind is Kind.STRUCT:  # A union or a class, of which only the size is known.
            continue
        if offset not in given or not _is_scalar(member, given[offset]):
            found = given.get(offset, "no field")
            return f"At byte {offset} the dtype has {found}, not {type_name(member)}."
    return None


def _struct_text(struct: ValueType) -> str:
    """`16 bytes (2 x int32 at 0, float64 at 8)`."""
    runs = []
    before = itertools.accumulate((member.type.size for member in struct.members), initial=0)
    keyed = zip(struct.members, before, strict=False)
    for _, run in itertools.groupby(keyed, lambda m: (type_name(m[0].type), m[0].offset - m[1])):
        members = [member for member, _ in run]
        times = f"{len(members)} x " if len(members) > 1 else ""
        runs.append(f"{times}{type_name(members[0].type)} at {members[0].offset}")
    if len(runs) > _MAX_RUNS_SHOWN:
        runs[_MAX_RUNS_SHOWN:] = ["and more"]
    return f"{struct.size} bytes ({', '.join(runs)})" if runs else f"{struct.size} bytes"


def type_name(found: ValueType) -> str:
    """A type in NumPy's words, for when the user's own are not known."""
    if found.target is not None:
        return pointer_name(found.target)
    return found.kind.name.lower() if found.dtype is None else str(found.dtype)


def pointer_name(target: ValueType) -> str:
    return f"{'const ' if target.is_const else ''}{type_name(target)}*"


def signature_text(signature: Signature) -> str:
    """A line for each parameter, with the type that the compiler found: `x: const float32*`."""
    return "\n".join(
        f"{p.name}: {pointer_name(p.type) if p.is_pointer else type_name(p.type)}"
        for p in signature.parameters
    )


def dtype_of(found: ValueType) -> np.dtype[Any]:
    """The dtype that stands for a type. A struct's fields are numbered, as NumPy does."""
    if found.dtype is not None:
        return found.dtype
    if found.kind is Kind.BFLOAT16:
        return bfloat16()
    if found.kind is Kind.POINTER:
        return np.dtype(np.uint64)
    if not found.members:
        return np.dtype(f"V{found.size}")
    return np.dtype(
        {
            "names": [f"f{index}" for index in range(len(found.members))],
            "formats": [dtype_of(member.type) for member in found.members],
            "offsets": [member.offset for member in found.members],
            "itemsize": found.size,
        }
    )
