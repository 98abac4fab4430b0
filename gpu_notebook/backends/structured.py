"""NumPy dtypes as memory layouts."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

DType = np.dtype[Any]

_MAX_DEPTH = 32
_INTEGER_CODES = {1: "b", 2: "h", 4: "i", 8: "q"}
_BFLOAT16_BITS = np.dtype([("bfloat16", np.uint16)])


class Field(NamedTuple):
    """A named member: `length` elements of `size` bytes, or pointers, with `fields` in each."""

    name: str
    offset: int
    length: int
    size: int
    fields: tuple[Field, ...] = ()
    is_pointer: bool = False


def bfloat16() -> DType:
    """The bfloat16 of ml_dtypes if the user has imported that, else a record of its bits."""
    library = sys.modules.get("ml_dtypes")
    return _BFLOAT16_BITS if library is None else np.dtype(library.bfloat16)


def is_bfloat16(dtype: DType) -> bool:
    return dtype.type.__name__ == "bfloat16" or dtype == _BFLOAT16_BITS


def is_raw(dtype: DType) -> bool:
    """Whether a dtype is structured, or just a number of bytes."""
    return issubclass(dtype.type, np.void) and not is_bfloat16(dtype)


def struct_code(dtype: DType) -> str:
    """A number's format for `struct`, in standard sizes. NumPy's own letter may be a C `long`."""
    if dtype.kind not in "iu":
        return dtype.char
    code = _INTEGER_CODES[dtype.itemsize]
    return code.upper() if dtype.kind == "u" else code


def runs(dtype: DType, offset: int = 0, depth: int = 0) -> Iterator[tuple[int, DType, int]]:
    """The offset, dtype and length of each row of numbers in a dtype.

    A complex number is two floats, and a string its bytes.
    """
    if depth > _MAX_DEPTH:
        raise TypeError(f"a structured dtype may nest at most {_MAX_DEPTH} deep")
    base, count = dtype.base, math.prod(dtype.shape)
    if base.names is None or is_bfloat16(base):
        if base.kind == "c" and base.isnative:
            base, count = np.dtype(f"f{base.itemsize // 2}"), count * 2
        elif base.kind == "S":
            base, count = np.dtype("S1"), count * base.itemsize
        yield offset, base, count
    elif dtype.shape:
        for index in range(count):
            yield from runs(base, offset + index * base.itemsize, depth + 1)
    else:
        fields: Any = base.fields
        for name in base.names:
            field, start = fields[name][:2]
            yield from runs(field, offset + start, depth + 1)


def layout(dtype: DType) -> dict[int, DType]:
    """The dtype of the number at each offset."""
    return {
        offset + index * number.itemsize: number
        for offset, number, length in runs(dtype)
        for index in range(length)
    }


def fields_of(dtype: DType) -> tuple[Field, ...]:
    found, fields = [], dict(dtype.fields or {})
    for name in dtype.names or ():
        inner, offset = fields[name][:2]
        count, element = math.prod(inner.shape), inner.base
        found.append(Field(name, offset, count, element.itemsize, fields_of(element)))
    return tuple(sorted(found, key=lambda field: field.offset))


def places(fields: Sequence[Field], start: int = 0) -> Iterator[tuple[range, Field]]:
    """Each field at any depth, with the offsets of its elements."""
    for field in fields:
        first, step = start + field.offset, field.size or 1
        elements = range(first, first + field.length * step, step)
        yield elements, field
        if field.fields and not field.is_pointer:
            for offset in elements:
                yield from places(field.fields, offset)


def misordered(given: Sequence[Field], wanted: Sequence[Field]) -> str | None:
    """Says so if a name is in both, but in another place. Nesting does not matter, nor does case.

    Other names claim nothing, so those fields go by position.
    """
    exact, lowercase = dict[str, set[int]](), dict[str, set[int]]()
    for offsets, field in places(wanted):
        exact.setdefault(field.name, set()).add(offsets.start)
        lowercase.setdefault(field.name.lower(), set()).add(offsets.start)
    for offsets, field in places(_without_parts_of_arrays(given, wanted)):
        known = exact.get(field.name) or lowercase.get(field.name.lower())
        if known and offsets.start not in known:
            return (
                f"Its fields are in the order {_listed(given)}, and they must be in the order "
                f"{_listed(wanted)}: `{field.name}` is at byte {offsets.start}, not {min(known)}. "
                "`numpy.lib.recfunctions.require_fields(array, dtype)` copies fields by name."
            )
    return None


def _without_parts_of_arrays(given: Sequence[Field], wanted: Sequence[Field]) -> list[Field]:
    """A dtype may name the elements of a member such as `double c[2]`, which claims nothing."""
    arrays = {(x.name, x.offset) for x in wanted if not x.fields}
    return [x._replace(fields=()) if (x.name, x.offset) in arrays else x for x in given]


def _listed(fields: Sequence[Field]) -> str:
    """`(mass, at(x, y))`. Of several names for one place, such as `s0` and `x`, the last."""
    last = {field.offset: field for field in fields}.values()
    names = (x.name + (_listed(x.fields) if x.fields and not x.is_pointer else "") for x in last)
    return f"({', '.join(names)})"
