"""The names of structs' members, as tree-sitter reads them.

It reads what our own clang makes of the macros, so this is a guess that the driver has to confirm.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from gpu_notebook.frontends.cuda import declarations
from gpu_notebook.toolchain import clang

if TYPE_CHECKING:
    from tree_sitter import Node

_MAX_DEPTH = 32
_MAX_FIELDS = 512
_AGGREGATES = ("struct_specifier", "union_specifier")
_PREPROCESSOR_OPTION = re.compile(r"(?<!\S)(-[DI])\s*(\S+)")


class Field(NamedTuple):
    """`path` follows a value in C: `.corners[0]`. It is an array of `rank` axes of its `fields`."""

    path: str
    rank: int
    fields: tuple[Field, ...]
    overlaps: bool = False  # Whether it is a member of a union.


class Structs:
    def __init__(self, text: str, options: Sequence[str]) -> None:
        self._named: dict[str, tuple[Node, int]] = {}
        self._count = 0
        stack = [declarations.parser().parse(_preprocessed(text, options).encode()).root_node]
        while stack:
            node = stack.pop()
            if node.type == "type_definition" and (meant := node.child_by_field_name("type")):
                for name, rank in _declared(node):
                    self._named[name] = meant, rank
            elif node.type in _AGGREGATES and node.child_by_field_name("body"):
                self._named[_spelled(node)] = node, 0
            if node.type != "function_definition":
                stack += node.named_children

    def outline(self, name: str) -> Field:
        """A type by its name, which has no fields if it is not known as a struct."""
        self._count = 0
        node, rank = self._named.get(name, (None, 0))
        return self._field("", node, rank, 0)

    def _field(self, path: str, node: Node | None, rank: int, depth: int) -> Field:
        self._count += 1
        body = node and node.type in _AGGREGATES and node.child_by_field_name("body")
        if node is None or depth > _MAX_DEPTH or self._count > _MAX_FIELDS:
            return Field(path, rank, ())
        if not body:
            meant, more = self._named.get(_spelled(node), (None, 0))
            return self._field(path, meant, rank + more, depth + 1)
        fields, element = list[Field](), path + "[0]" * rank
        for child in body.named_children:
            inner = child.child_by_field_name("type")
            fields += [
                self._field(f"{element}.{name}", inner, axes, depth + 1)
                for name, axes in _declared(child)
            ]
            is_anonymous = inner and inner.type in _AGGREGATES and _spelled(inner).endswith(" ")
            if is_anonymous and not child.child_by_field_name("declarator"):
                fields += self._field(element, inner, 0, depth + 1).fields
        if node.type == "union_specifier":
            fields = [field._replace(overlaps=True) for field in fields]
        return Field(path, rank, tuple(fields))


def _preprocessed(text: str, options: Sequence[str]) -> str:
    flags = ["".join(pair) for pair in _PREPROCESSOR_OPTION.findall(" ".join(options))]
    if "#" not in text and not flags:
        return text
    command = ["clang", "-cc1", "-triple", "spir64", "-x", "cl", "-E", "-P", "-I.", *flags, "-"]
    return clang.run(command, text).stdout


def _declared(node: Node) -> Iterator[tuple[str, int]]:
    """The name and the number of axes of all that a declaration declares, except pointers."""
    for declarator in node.children_by_field_name("declarator"):
        rank, inner = 0, declarator
        while inner.type == "array_declarator":
            rank, inner = rank + 1, inner.named_children[0]
        if not inner.named_children and inner.text:
            yield inner.text.decode(), rank


def _spelled(node: Node) -> str:
    keyword = node.type.replace("_specifier", " ") if node.type in _AGGREGATES else ""
    name = node.child_by_field_name("name") if keyword else node
    return keyword + ((name and name.text) or b"").decode()
