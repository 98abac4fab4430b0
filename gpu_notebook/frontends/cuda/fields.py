"""Asking a C++ compiler for the names of a struct's members, through fields.h.

C++ cannot list them. But it can say whether a word is one, so each word of the source and of the
user's dtype is tried. That sees through macros, templates, base classes and included files.
"""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from gpu_notebook.backends.interface import Device
from gpu_notebook.backends.signature import Kind, ValueType
from gpu_notebook.backends.structured import Field, places
from gpu_notebook.errors import CompileError
from gpu_notebook.frontends.cuda import traits
from gpu_notebook.toolchain.source import Source

_END = 2**32 - 1
_REPORT = "__gn_fields"
_WORD = re.compile(r"\b[A-Za-z_]\w*\b(?!\s*\()", re.ASCII)  # That is not called.
_RESERVED = re.compile("_[_A-Z]")
_KEYWORDS = """alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t
char16_t char32_t class co_await co_return co_yield compl concept const const_cast consteval
constexpr constinit continue decltype default defined delete do double dynamic_cast else enum
explicit export extern false float for friend goto if inline int long mutable namespace new noexcept
not not_eq nullptr offsetof operator or or_eq private protected public register reinterpret_cast
requires return short signed sizeof static static_assert static_cast struct switch template this
thread_local throw true try typedef typeid typename typeof union unsigned using virtual void
volatile wchar_t while xor xor_eq"""


def named(found: ValueType, find: Callable[[Collection[str]], Sequence[Field]]) -> ValueType:
    """A type that `traits` has read, made able to find its fields.

    `find` takes a build, so it waits until a structured dtype is given for the type.
    """
    if found.target is not None:
        return dataclasses.replace(found, target=named(found.target, find))

    def with_target(offset: int, member: ValueType) -> ValueType:
        def find_in_target(hints: Collection[str]) -> Sequence[Field]:
            pointers = (x for at, x in places(find(hints)) if x.is_pointer and offset in at)
            return next((pointer.fields for pointer in pointers), ())

        if member.target is None:
            return member
        target = dataclasses.replace(member.target, find_fields=find_in_target)
        return dataclasses.replace(member, target=target)

    if found.kind is not Kind.STRUCT:
        return found
    members = tuple(x._replace(type=with_target(*x)) for x in found.members)
    return dataclasses.replace(found, members=members, find_fields=find)


def ask(
    device: Device, source: Source, question: str, position: int, hints: Collection[str]
) -> tuple[Field, ...]:
    """The fields of one of the types that a question of `traits` lists."""
    words = {*_WORD.findall(source.text), *filter(str.isidentifier, hints), *"xyzw"}
    names = sorted(word for word in words - {*_KEYWORDS.split()} if not _RESERVED.match(word))
    report = f"::__gn_types::__report_fields<__gn_asked, {position}, {len(names)}>()"
    lines = [
        f"using __gn_asked = {question};",
        *(f"#undef {name}" for name in names),
        traits.header("fields.h"),
        *(f"__GN_NAME({number}, {name})" for number, name in enumerate(names)),
        traits.variable(_REPORT, report),
    ]
    try:
        program = device.build(dataclasses.replace(source, after="\n".join(lines)))
    except CompileError:  # As for a member of a virtual base, which has no fixed offset.
        return ()
    return _read(iter(np.frombuffer(program.initial_value(_REPORT), np.uint32).tolist()), names)


def _read(words: Iterator[int], names: Sequence[str]) -> tuple[Field, ...]:
    found = []
    while (number := next(words)) != _END:
        offset, count, size, is_pointer = (next(words) for _ in range(4))
        inner = _read(words, names)
        found.append(Field(names[number], offset, count, size, inner, bool(is_pointer)))
    return tuple(sorted(found, key=lambda field: field.offset))
