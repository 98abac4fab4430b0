"""OpenCL C's types by name. For typedefs and structs, a kernel on the device tells the rest.

The driver gives a parameter's type only as text, such as `Point*`. So a probe kernel is appended to
the source and run. It writes five numbers for the type and for each member that `structs` finds:
offset, size, the element's size and alignment, and which built-in type that is.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from gpu_notebook.backends import structured
from gpu_notebook.backends.interface import Device, Program
from gpu_notebook.backends.signature import Kind, Member, ValueType, flattened
from gpu_notebook.errors import CompileError
from gpu_notebook.frontends.opencl.structs import Field

Builder = Callable[[str], Program]  # Compiles the user's text with some of ours after it.

_INTEGERS = {"char": 1, "short": 2, "int": 4, "long": 8}  # Their bytes.
_SCALARS = {name: f"i{size}" for name, size in _INTEGERS.items()}
_SCALARS |= {f"u{name}": f"u{size}" for name, size in _INTEGERS.items()}
_SCALARS |= {"half": "f2", "float": "f4", "double": "f8"}
_EXTENSIONS = {"half": "cl_khr_fp16", "double": "cl_khr_fp64"}
_WIDTHS = (2, 3, 4, 8, 16)
_MAX_MEMBERS = 128
_PROBE = "__gn_probe"


def _struct(
    size: int, alignment: int, members: Sequence[Member], fields: Sequence[structured.Field]
) -> ValueType:
    flat = flattened(members)[:_MAX_MEMBERS]
    return ValueType(size, alignment, None, Kind.STRUCT, members=flat, find_fields=lambda _: fields)


def _built_in() -> Iterator[tuple[str, ValueType]]:
    yield "bool", ValueType(1, 1, np.dtype(bool))
    for name, code in _SCALARS.items():
        size = np.dtype(code).itemsize
        scalar = ValueType(size, size, np.dtype(code), Kind.CHAR if name == "char" else Kind.NUMBER)
        yield name, scalar
        for width in _WIDTHS:
            padded_width = 4 if width == 3 else width
            lanes = tuple(Member(size * lane, scalar) for lane in range(padded_width))
            names = list(enumerate("xyzw"[:width])) if width <= 4 else []
            names += [(lane, f"s{lane:x}") for lane in range(width)]
            fields = [structured.Field(text, size * lane, 1, size) for lane, text in sorted(names)]
            vector = _struct(size * padded_width, size * padded_width, lanes, fields)
            yield f"{name}{width}", dataclasses.replace(vector, is_padded=width == 3)


BUILT_IN = {"void": ValueType(0, 1, None, Kind.VOID), **dict(_built_in())}
BUILT_IN |= {f"atomic_{name}": BUILT_IN[name] for name in _SCALARS}


def learn(device: Device, build: Builder, outlines: dict[str, Field]) -> dict[str, ValueType]:
    """The types of those names, from the guesses at their members. Raises CompileError."""
    try:
        return _ask(device, build, outlines)
    except CompileError:  # The driver's own macros hide the members of one.
        if len(outlines) > 1:
            return {name: learn(device, build, {name: x})[name] for name, x in outlines.items()}
        return _ask(device, build, dict.fromkeys(outlines, Field("", 0, ())))


def _ask(device: Device, build: Builder, outlines: dict[str, Field]) -> dict[str, ValueType]:
    asked = [question for pair in outlines.items() for question in _questions(*pair)]
    lines = [f"  __gn_out[{number}] = {question};" for number, question in enumerate(asked)]
    head = f"__kernel void {_PROBE}(__global uint* __gn_out) {{"
    program = build("\n".join([*_numbering(), head, *lines, "}"]))
    answers = np.zeros(len(asked), np.uint32)
    device.run_once(program, _PROBE, answers)
    told = iter(answers.tolist())
    return {name: _answer(outline, told, 0)[0].type for name, outline in outlines.items()}


def _numbering() -> Iterator[str]:
    """`__gn_number(T)` is T's position in BUILT_IN, or 0."""
    for scalar in _SCALARS:
        tests = [
            f"{list(BUILT_IN).index(name)} * __builtin_types_compatible_p(T, {name})"
            for name in (scalar, *(f"{scalar}{width}" for width in _WIDTHS))
        ]
        macro = f"#define __gn_{scalar}(T) "
        if scalar not in _EXTENSIONS:
            yield macro + " + ".join(tests)
        else:
            yield f"#ifndef {_EXTENSIONS[scalar]}"
            yield macro + (tests[0] if scalar == "half" else "0")  # Any device can store a half.
            yield f"#else\n#pragma OPENCL EXTENSION {_EXTENSIONS[scalar]} : enable"
            yield macro + " + ".join(tests) + "\n#endif"
    terms = "".join(f" + __gn_{scalar}(T)" for scalar in _SCALARS)
    yield f"#define __gn_number(T) __builtin_types_compatible_p(T, bool){terms}"


def _questions(name: str, field: Field) -> Iterator[str]:
    def type_at(path: str) -> str:
        return f"__typeof__((*(__global {name}*)0){path})" if path else name

    element = type_at(field.path + "[0]" * field.rank)
    is_member = field.path.startswith(".")
    yield f"__builtin_offsetof({name}, {field.path[1:]})" if is_member else "0"
    yield f"sizeof({type_at(field.path)})"
    yield from (f"sizeof({element})", f"__alignof__({element})", f"__gn_number({element})")
    for inner in field.fields:
        yield from _questions(name, inner)


def _answer(field: Field, told: Iterator[int], start: int) -> tuple[Member, structured.Field]:
    """A field of the struct that is at `start` in the outermost. An array is a struct too."""
    offset, total, size, alignment, number = (next(told) for _ in range(5))
    inner = {member: _answer(member, told, offset) for member in field.fields}
    if number:
        element = list(BUILT_IN.values())[number]
    else:
        members = [member for x, (member, _) in inner.items() if not x.overlaps]
        element = _struct(size, alignment, members, [named for _, named in inner.values()])
    starts, name = range(0, total, size or 1), field.path.rpartition(".")[2]
    fields = tuple(element.find_fields(())) if element.find_fields else ()
    named = structured.Field(name, offset - start, len(starts), size, fields)
    if field.rank:
        members = [Member(at, element) for at in starts[:_MAX_MEMBERS]]
        element = _struct(total, alignment, members, [named])
    return Member(offset - start, element), named
