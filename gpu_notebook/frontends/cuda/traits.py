"""Asking a compiler about types, through traits.h, and reading its answers."""

from __future__ import annotations

import dataclasses
import functools
import io
import struct
from collections.abc import Sequence
from enum import IntEnum
from importlib import resources
from typing import NamedTuple

import numpy as np

from gpu_notebook.backends.interface import Program
from gpu_notebook.backends.signature import Kind, Member, ValueType, flattened
from gpu_notebook.support.integers import round_up

_Code = IntEnum(
    "_Code",
    "VOID BOOL SIGNED UNSIGNED FLOAT BFLOAT HALF2 BFLOAT2 COMPLEX POINTER ARRAY STRUCT OPAQUE",
    start=0,
)
_HAVE_ELEMENTS = (_Code.POINTER, _Code.ARRAY)
_CONST, _CHAR, _SAMPLED = 1, 2, 4
_SAMPLE_ALIGNMENT = 64
_SIZES_ONLY_DEPTH = 2
_NUMPY_KINDS = {_Code.BOOL: "b", _Code.SIGNED: "i", _Code.UNSIGNED: "u", _Code.FLOAT: "f"}
_PAIRS = {
    _Code.HALF2: ValueType(2, 2, np.dtype(np.float16)),
    _Code.BFLOAT2: ValueType(2, 2, None, Kind.BFLOAT16),
}


class Shaped(NamedTuple):
    """A type, or an array of it."""

    type: ValueType
    shape: tuple[int, ...]


@functools.cache
def header(name: str) -> str:
    """A file of this folder. traits.h comes before the user's text, out of their macros' reach."""
    return resources.files("gpu_notebook.frontends.cuda").joinpath(name).read_text("utf-8")


def parameters_of(function: str) -> str:
    """A question about the parameters of a kernel."""
    return f"decltype(::__gn_types::__parameters({function}))"


def type_of(name: str) -> str:
    """A question about the type of a variable."""
    return f"::__gn_types::__list<decltype({name})>"


def ask(questions: Sequence[str], *, sizes_only: bool = False) -> str:
    """What to append to the user's text. With `sizes_only`, structs are not looked into."""
    depth = _SIZES_ONLY_DEPTH if sizes_only else 0
    reports = (f"::__gn_types::__report_on<{depth}>({question}{{}})" for question in questions)
    return "\n".join(variable(f"__gn_report_{index}", x) for index, x in enumerate(reports))


def variable(name: str, value: str) -> str:
    """Defines one whose initial value can be read back."""
    return f'extern "C" {{ __device__ decltype({value}) {name} = {value}; }}'


def answer(program: Program, index: int) -> list[Shaped]:
    """The types that one question asked about."""
    return read(program.initial_value(f"__gn_report_{index}"))


def read(data: bytes) -> list[Shaped]:
    """The types in a `__report` of traits.h."""
    report = io.BytesIO(data)
    return [_shaped(record, _sample(report, record)) for record in _records(report)]


class _Record(NamedTuple):
    code: _Code
    size: int
    alignment: int
    flags: int
    inner: tuple[_Record, ...]


def _records(report: io.BytesIO) -> tuple[_Record, ...]:
    """A count, and so many types."""
    (count,) = struct.unpack("<I", report.read(4))
    return tuple(_record(report) for _ in range(count))


def _record(report: io.BytesIO) -> _Record:
    code, size, alignment, flags = struct.unpack("<4I", report.read(16))
    record = _Record(_Code(code), size, alignment, flags, ())
    if code in _HAVE_ELEMENTS:
        return record._replace(inner=(_record(report),))
    return record._replace(inner=_records(report)) if code == _Code.STRUCT else record


def _sample(report: io.BytesIO, record: _Record) -> bytes | None:
    """The next one, which is of the struct that `record` is, points at or is an array of."""
    while record.code in _HAVE_ELEMENTS:
        (record,) = record.inner
    report.seek(round_up(report.tell(), _SAMPLE_ALIGNMENT))
    if record.flags & _SAMPLED:
        return report.read(record.size)
    report.read(1)
    return None


def _shaped(record: _Record, sample: bytes | None) -> Shaped:
    shape = []
    is_const = bool(record.flags & _CONST)
    while record.code == _Code.ARRAY:
        shape.append(record.size // max(record.inner[0].size, 1))
        record = record.inner[0]
        is_const |= bool(record.flags & _CONST)
    return Shaped(dataclasses.replace(_type(record, sample), is_const=is_const), tuple(shape))


def _type(record: _Record, sample: bytes | None) -> ValueType:
    code, size, alignment, flags, inner = record
    if code in _NUMPY_KINDS:
        kind = Kind.CHAR if flags & _CHAR else Kind.NUMBER
        return ValueType(size, alignment, np.dtype(f"{_NUMPY_KINDS[code]}{size}"), kind)
    if code == _Code.POINTER:
        target = _shaped(inner[0], sample).type
        return ValueType(size, alignment, None, Kind.POINTER, target=target)
    if code in _PAIRS or code == _Code.COMPLEX:
        part = _PAIRS.get(code) or ValueType(size // 2, size // 2, np.dtype(f"f{size // 2}"))
        pair = (Member(0, part), Member(part.size, part))
        return ValueType(size, alignment, None, Kind.STRUCT, members=pair)
    if code in (_Code.VOID, _Code.BFLOAT):
        return ValueType(size, alignment, None, Kind.VOID if code == _Code.VOID else Kind.BFLOAT16)
    scalars = [_type(scalar, None) for scalar in inner]
    members = flattened(_placed(scalars, size, sample))
    return ValueType(size, alignment, None, Kind.STRUCT, members=members)


def _placed(scalars: Sequence[ValueType], size: int, sample: bytes | None) -> list[Member]:
    """Each scalar of a struct at its offset; none of them if the offsets cannot be known."""
    dense = sum(scalar.size for scalar in scalars) == size
    members = []
    at = 0
    for scalar in scalars:
        if not dense:
            found = None if sample is None else _locate(scalar, sample, at)
            if found is None:
                return []
            at = found
        members.append(Member(at, scalar))
        at += scalar.size
    return members if at <= size else []


def _locate(scalar: ValueType, sample: bytes, start: int) -> int | None:
    """Where a scalar is in a sample, at or after `start`. None if it is a bit field."""
    if scalar.dtype is None or scalar.dtype == np.float16:  # These are left zero.
        found = round_up(start, scalar.alignment)
        return None if any(sample[start : found + scalar.size]) else found
    found = sample.find(np.ones((), scalar.dtype).tobytes(), start)
    return None if found < 0 or any(sample[start:found]) else found
