"""Parsing: JavaScript source as a tree-sitter tree, with its errors, names, numbers and kernels.

It refuses what is not JavaScript, and finds the kernels, which are the top-level functions that no
other calls. What is JavaScript but outside the dialect is left for `translation/` to refuse.

    function twice(v) { return 2 * v; }                  a helper, since `k` calls it
    function k(a) { return twice(a[this.thread.x]); }    a kernel
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

from gpu_notebook.errors import CompileError
from gpu_notebook.toolchain.diagnostics import Diagnostic, compile_error
from gpu_notebook.toolchain.source import Source

FUNCTIONS = ("function_declaration", "function_expression", "arrow_function")
DECLARATIONS = ("lexical_declaration", "variable_declaration")
NAMES = ("identifier", "shorthand_property_identifier_pattern")
ANONYMOUS = "kernel"

_LANGUAGE = Language(tree_sitter_javascript.language())
_MAX_CHARACTERS = 200_000
_MAX_QUOTED = 40  # Characters of source in a message.
_ESCAPE = re.compile(r"\\u(?:\{(\w+)\}|(\w{4}))")
_GPU_METHODS = ("createKernel", "createKernelMap", "addFunction")
_DESCRIPTIONS = {
    "object": "an object",
    "string": "a string",
    "template_string": "a string",
    "new_expression": "`new`",
    "for_in_statement": "`for ... of` or `for ... in` (count with an index instead)",
    "undefined": "`undefined` (a read out of range gives NaN)",
    "null": "`null`",
    "assignment_pattern": "a default value",
    "object_assignment_pattern": "a default value",
    "spread_element": "`...`",
    "rest_pattern": "`...`",
    "regex": "a regular expression",
}


class SourceError(Exception):
    """Something wrong at a node. `Syntax.error` words it."""

    def __init__(self, node: Node, message: str) -> None:
        super().__init__(message)
        self.node = node


def unsupported(node: Node) -> SourceError:
    what = _DESCRIPTIONS.get(node.type) or f"this {node.type.replace('_', ' ')}"
    return SourceError(node, f"a kernel cannot have {what}")


def children(node: Node) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra]


def field(node: Node, name: str) -> Node:
    found = node.child_by_field_name(name)
    if found is None:
        raise SourceError(node, "this is not valid JavaScript")
    return found


def unwrapped(node: Node) -> Node:
    while node.type == "parenthesized_expression":
        node = children(node)[0]
    return node


def text(node: Node) -> str:
    return (node.text or b"").decode()


def quoted(node: Node) -> str:
    words = " ".join(text(node).split())
    return f"`{words}`" if len(words) <= _MAX_QUOTED else f"`{words[:_MAX_QUOTED]}...`"


def name(node: Node) -> str:
    try:
        return _ESCAPE.sub(lambda found: chr(int(found[1] or found[2], 16)), text(node))
    except (ValueError, OverflowError):
        raise SourceError(node, "this is not a valid name") from None


def number(node: Node) -> float:
    digits = text(node)
    if re.match(r"0[\d_]", digits) or digits.endswith("n"):
        raise SourceError(node, "a kernel's numbers cannot start with 0 or end in n")
    try:
        return float(int(digits, 0) if digits.lower().startswith(("0x", "0o", "0b")) else digits)
    except OverflowError:
        return math.inf
    except ValueError:
        raise SourceError(node, "this is not a valid number") from None


def walk(node: Node, enters_functions: bool = True) -> Iterator[Node]:
    """What is inside a node, in the order of the source."""
    stack = list(reversed(node.children))
    while stack:
        inner = stack.pop()
        yield inner
        if enters_functions or inner.type not in FUNCTIONS:
            stack += reversed(inner.children)


def find_own(node: Node, kind: str) -> list[Node]:
    """The nodes of one kind inside it, but not inside its inner functions."""
    return [inner for inner in walk(node, enters_functions=False) if inner.type == kind]


def bound_names(pattern: Node) -> list[Node]:
    """The names in a pattern such as `[a, b]` or `{x, y: row}`."""
    pattern = unwrapped(pattern)
    inside = walk(pattern) if pattern.type.endswith("_pattern") else ()
    return [node for node in (pattern, *inside) if node.type in NAMES]


def declared_names(declaration: Node) -> list[Node]:
    return [node for one in children(declaration) for node in bound_names(field(one, "name"))]


def parameters(function: Node) -> list[Node]:
    if lone := function.child_by_field_name("parameter"):
        return [lone]
    return children(field(function, "parameters"))


class Syntax:
    """`kernels` are the top-level functions that no other calls."""

    def __init__(self, source: str) -> None:
        if len(source) > _MAX_CHARACTERS:
            raise CompileError(
                f"the source has {len(source):,} characters and the limit for JavaScript is "
                f"{_MAX_CHARACTERS:,}; pass large tables as constants"
            )
        self.source, self._bytes = Source(source), source.encode()
        self.root = Parser(_LANGUAGE).parse(self._bytes).root_node
        try:
            self._check_grammar()
            self._check_not_a_program()
            self.kernels = self._find_kernels()
        except SourceError as error:
            raise self.error(error) from None

    def place(self, node: Node) -> tuple[int, int]:
        """Its line, and its column in characters."""
        before = self._bytes[: node.start_byte].decode(errors="replace")
        return before.count("\n") + 1, len(before.rpartition("\n")[2]) + 1

    def error(self, error: SourceError) -> CompileError:
        return compile_error([Diagnostic(str(error), *self.place(error.node))], self.source)

    def _check_grammar(self) -> None:
        node = self.root
        while inner := next((x for x in node.children if x.has_error or x.is_missing), None):
            node = inner
        if node.is_missing:
            expected = node.type if node.is_named else f"`{node.type}`"
            raise SourceError(node, f"expected {expected} here")
        if node.is_error and sum(x.type == "{" for x in node.children) > text(node).count("}"):
            raise SourceError(
                node, "this is not valid JavaScript: is a `}` or `)` missing after it?"
            )
        if node.has_error:
            raise SourceError(node, f"this is not valid JavaScript: {quoted(node)}")

    def _check_not_a_program(self) -> None:
        for node in find_own(self.root, "property_identifier"):
            if text(node) in _GPU_METHODS:
                raise SourceError(
                    node,
                    f"write only the functions, without `new GPU()` and {quoted(node)}; "
                    "`--output X,Y` and `--constant NAME=VALUE` give the settings",
                )

    def _find_kernels(self) -> dict[str, Node]:
        functions: dict[str, Node] = {}
        for statement in children(self.root):
            for label, function in functions_of(statement):
                if functions.setdefault(label, function) != function:
                    raise SourceError(function, f"`{label}` is already declared")
        called = {callee for label, node in functions.items() for callee in calls(node) - {label}}
        for declaration in children(self.root):
            if declaration.type in DECLARATIONS:
                called |= calls(declaration, enters_functions=False)
        kernels = {label: node for label, node in functions.items() if label not in called}
        if functions and not kernels:
            raise SourceError(next(iter(functions.values())), "a kernel cannot have recursion")
        if not kernels:
            raise CompileError("there is no kernel: write `function name(a) { return ...; }`")
        return kernels


def functions_of(statement: Node) -> Iterator[tuple[str, Node]]:
    """Those that a top-level statement defines, with their names."""
    if statement.type == "function_declaration":
        yield name(field(statement, "name")), statement
    elif statement.type in DECLARATIONS:
        for one in children(statement):
            value = one.child_by_field_name("value")
            if value and unwrapped(value).type in FUNCTIONS:
                yield name(field(one, "name")), unwrapped(value)
    elif statement.type != "empty_statement":
        is_expression = statement.type == "expression_statement"
        inner = unwrapped(children(statement)[0]) if is_expression else statement
        if inner.type in FUNCTIONS:
            label = inner.child_by_field_name("name")
            yield name(label) if label else ANONYMOUS, inner
        elif inner.type != "string":
            raise SourceError(
                statement, "only functions and constants can stand outside a function"
            )


def calls(node: Node, enters_functions: bool = True) -> set[str]:
    """The names that it calls or passes to a call, and does not declare."""
    called, own = [], []
    for inner in (node, *walk(node, enters_functions)):
        if inner.type == "call_expression":
            called += [field(inner, "function"), *children(field(inner, "arguments"))]
        if inner.type in ("function_declaration", "variable_declarator") and enters_functions:
            own += bound_names(field(inner, "name"))
        if inner.type in FUNCTIONS and enters_functions:
            own += [x for pattern in parameters(inner) for x in bound_names(pattern)]
    return {name(x) for x in map(unwrapped, called) if x.type == "identifier"} - {*map(name, own)}
