"""Translating expressions, in JavaScript's order of evaluation.

Each gives a symbolic value, and writes the instructions that compute it. Calls are left to
`statements.py`. `&&`, `||` and `?:` become branches, since they may skip an operand:

    a && b      both = a
                if truth(a):
                    both = b
"""

from __future__ import annotations

import itertools
from collections.abc import Callable

from tree_sitter import Node

from gpu_notebook.codegen.ir import Instruction, Operand
from gpu_notebook.frontends.javascript import syntax
from gpu_notebook.frontends.javascript.syntax import SourceError, children, field, quoted
from gpu_notebook.frontends.javascript.translation import bindings, library
from gpu_notebook.frontends.javascript.translation.arrays import Arrays, Row
from gpu_notebook.frontends.javascript.translation.bindings import Number, SmallArray, Value
from gpu_notebook.frontends.javascript.translation.builder import Builder
from gpu_notebook.frontends.javascript.untyped import constant

Load = Callable[[], Value]
Store = Callable[[Value], None]

_CHANNELS = {"r": 0, "g": 1, "b": 2, "a": 3}
_DISCARDED = ("ternary_expression", "subscript_expression", "sequence_expression")
_MAX_LISTED = 9  # Members of an object, in a message.


class Expressions:
    """The method for a kind of node has that kind's name, as in `_ternary_expression`."""

    this: bindings.Namespace

    def __init__(self, kernel: Node, checks: bool) -> None:
        self.builder = Builder(kernel)
        self.arrays = Arrays(self.builder, checks)
        names = {name: bindings.Binding("const", x) for name, x in library.GLOBALS.items()}
        self.scope = bindings.Scope(None, names)

    def evaluate(self, node: Node) -> Value:
        node = syntax.unwrapped(node)
        if node.type in syntax.FUNCTIONS:
            return bindings.Function(node, self.scope, syntax.ANONYMOUS)
        if node.type == "number":
            return Number(constant(syntax.number(node)))
        if node.type in ("true", "false"):
            return Number(constant(node.type == "true"))
        method = getattr(self, f"_{node.type}", None)
        if method is None:
            raise syntax.unsupported(node)
        with self.builder.visiting(node):
            found: Value | Operand = method(node)
        return Number(found) if isinstance(found, Operand) else found

    def discard(self, node: Node) -> None:
        """Evaluate it for its effects alone, so that its parts may be of any kind."""
        node, builder = syntax.unwrapped(node), self.builder
        operator = node.child_by_field_name("operator")
        sign = operator.type if operator else None
        if node.type not in _DISCARDED and sign not in ("&&", "||", "void"):
            self.evaluate(node)
            return
        with builder.visiting(node):
            if node.type == "ternary_expression":
                otherwise: list[Instruction] = []
                with builder.when(self.condition(field(node, "condition")), otherwise):
                    self.discard(field(node, "consequence"))
                with builder.into(otherwise):
                    self.discard(field(node, "alternative"))
            elif node.type == "subscript_expression":
                array, index, owner = self._indexed(node)
                if not isinstance(array, bindings.Subarray):  # That may have more axes.
                    self.arrays.read(array, index, owner)
            elif node.type == "binary_expression":
                truth = self.condition(field(node, "left"))
                with builder.when(truth if sign == "&&" else builder.op("not", truth)):
                    self.discard(field(node, "right"))
            else:
                for child in children(node):
                    self.discard(child)

    def as_number(self, value: Value, node: Node) -> Operand:
        if not isinstance(value, Number):
            raise SourceError(
                node, f"a number is needed, but {quoted(node)} is {bindings.described(value)}"
            )
        return value.operand

    def number(self, node: Node) -> Operand:
        return self.as_number(self.evaluate(node), node)

    def condition(self, node: Node) -> Operand:
        return self.builder.op("truth", self.number(node))

    def snapshot(self, value: Value) -> Value:
        """As it is now, whatever is assigned later to the variable that it came from."""
        if isinstance(value, SmallArray) and value.is_variable:
            kept = SmallArray([self.builder.variable("item") for _ in value.cells], value.columns)
            bindings.copy_array(self.builder, kept, value)
            return kept
        return value

    def destructure(self, pattern: Node, value: Value, bind: Callable[[Node, Value], None]) -> None:
        """`bind` gets each target in the pattern that is no pattern itself, with its part."""
        with self.builder.visiting(pattern):
            if pattern.type == "array_pattern":
                index, check = 0, bindings.reassignment_check(value, pattern)
                for child in pattern.children:
                    check()
                    if child.type == ",":
                        index += 1
                    elif child.is_named and not child.is_extra:
                        element = self.arrays.read(value, constant(index), pattern)
                        self.destructure(child, element, bind)
            elif pattern.type == "object_pattern":
                for child in children(pattern):
                    if child.type not in ("pair_pattern", *syntax.NAMES):
                        raise syntax.unsupported(child)
                    key = child.child_by_field_name("key") or child
                    inner = child.child_by_field_name("value") or child
                    self.destructure(inner, self._member(value, key, pattern), bind)
            else:
                bind(pattern, value)

    def _this(self, node: Node) -> Value:
        return self.this

    def _identifier(self, node: Node) -> Value:
        value = self.scope.value_of(node, self._hint_for_undefined(syntax.name(node)))
        return value.read() if isinstance(value, bindings.Variable) else value

    def _hint_for_undefined(self, name: str) -> str:
        constants = self.this.members["constants"]
        owners = {"this.constants": constants, "this": self.this, "Math": library.MATH}
        for label, owner in owners.items():
            if isinstance(owner, bindings.Namespace) and name in owner.members:
                return f"write `{label}.{name}`"
        return "pass it as an argument or a constant"

    def _array(self, node: Node) -> Value:
        kinds = [child.type for child in node.children if not child.is_extra]
        if any(a in ("[", ",") and b == "," for a, b in itertools.pairwise(kinds)):
            raise SourceError(node, "an array in a kernel cannot have holes")
        nodes, elements, checks = children(node), [], []
        for child in nodes:
            elements.append(self.evaluate(child))
            checks.append(bindings.reassignment_check(elements[-1], child))
        for check in checks:
            check()
        if any(isinstance(element, SmallArray) for element in elements):
            return self.arrays.new_matrix(elements, nodes, node)
        return self.arrays.new_small(list(map(self.as_number, elements, nodes)), node)

    def _member_expression(self, node: Node) -> Value:
        owner = field(node, "object")
        return self._member(self._indexable(owner), field(node, "property"), owner)

    def _member(self, owner: Value | Row, key: Node, node: Node) -> Value:
        name = syntax.name(key)
        if isinstance(owner, bindings.Namespace):
            if name not in owner.members:
                raise SourceError(key, self._no_such_member(owner, name, node))
            return owner.members[name]
        if name == "length":
            return self.arrays.length(owner, node)
        if name in _CHANNELS:
            return self.arrays.read(owner, constant(_CHANNELS[name]), node)
        raise SourceError(key, f"in a kernel, {quoted(node)} has no `{name}`")

    def _no_such_member(self, owner: bindings.Namespace, name: str, node: Node) -> str:
        if owner is self.this.members["constants"]:
            return (
                f"there is no constant `{name}`: add `--constant {name}=VALUE` to the magic, "
                "or give it in `constants`"
            )
        listed = f"; it has {', '.join(owner.members)}" if len(owner.members) <= _MAX_LISTED else ""
        return f"{quoted(node)} has no `{name}`{listed}"

    def _subscript_expression(self, node: Node) -> Value:
        return self.arrays.read(*self._indexed(node))

    def _indexed(self, node: Node) -> tuple[Value | Row, Operand, Node]:
        """The array and the index of `a[i]`, and the node of `a`."""
        owner, inner = field(node, "object"), field(node, "index")
        array = self._indexable(owner)
        if inner.type == "sequence_expression":
            raise SourceError(inner, "each index needs its own brackets, as in `a[y][x]`")
        check, index = _reassignment_check(array, owner), self.number(inner)
        check()
        return array, index, owner

    def _indexable(self, node: Node) -> Value | Row:
        """As `evaluate`, but a row of a matrix is not copied."""
        node = syntax.unwrapped(node)
        if node.type != "subscript_expression":
            return self.evaluate(node)
        with self.builder.visiting(node):
            array, index, owner = self._indexed(node)
            if isinstance(array, SmallArray) and array.columns:
                return Row(array, index, owner)
            return self.arrays.read(array, index, owner)

    def _unary_expression(self, node: Node) -> Operand:
        sign = field(node, "operator").type
        if sign not in ("-", "+", "!", "~"):
            raise SourceError(node, f"a kernel cannot have the operator `{sign}`")
        return library.unary(self.builder, sign, self.number(field(node, "argument")))

    def _binary_expression(self, node: Node) -> Operand:
        chain = [node]  # A long sum is deep, so this does not recurse.
        while (left := field(chain[-1], "left")).type == "binary_expression":
            chain.append(left)
        if left.type == "unary_expression" and field(chain[-1], "operator").type == "**":
            raise SourceError(left, "JavaScript needs parentheses here: `(-a) ** b` or `-(a ** b)`")
        value = self.number(left)
        for step in reversed(chain):
            value = self._apply_operator(value, field(step, "operator").type, step)
        return value

    def _apply_operator(
        self, left: Operand, sign: str, node: Node, store: Store = lambda result: None
    ) -> Operand:
        """To `left` and the right side of `node`. It does not `store` if it skips that side."""
        builder, right = self.builder, field(node, "right")
        if sign not in ("&&", "||"):
            operator = field(node, "operator")
            result = library.binary(builder, sign, left, self.number(right), operator)
            store(Number(result))
            return result
        choice = builder.variable("both" if sign == "&&" else "either")
        builder.assign(choice, left)
        truth = builder.op("truth", left)
        with builder.when(truth if sign == "&&" else builder.op("not", truth)):
            result = self.number(right)
            builder.assign(choice, result)
            store(Number(result))
        return builder.op("copy", choice)

    def _ternary_expression(self, node: Node) -> Value:
        result, otherwise = bindings.Variable(self.builder, "?:"), list[Instruction]()
        consequence, alternative = field(node, "consequence"), field(node, "alternative")
        with self.builder.when(self.condition(field(node, "condition")), otherwise):
            result.write(self.evaluate(consequence), consequence)
        with self.builder.into(otherwise):
            result.write(self.evaluate(alternative), alternative)
        result.never_undefined()
        return result.last_read()

    def _sequence_expression(self, node: Node) -> Value:
        *earlier, last = children(node)
        for child in earlier:
            self.discard(child)
        return self.evaluate(last)

    def _assignment_expression(self, node: Node) -> Value:
        left, right = field(node, "left"), field(node, "right")
        if left.type.endswith("_pattern"):
            value = self.evaluate(right)
            self.destructure(left, value, self._assign)
            return value
        (load, store), value = self._lvalue(left), self.evaluate(right)
        store(value)
        return load() if isinstance(value, SmallArray) else value

    def _augmented_assignment_expression(self, node: Node) -> Operand:
        left, sign = field(node, "left"), field(node, "operator").type.removesuffix("=")
        load, store = self._lvalue(left)
        return self._apply_operator(self.as_number(load(), left), sign, node, store)

    def _update_expression(self, node: Node) -> Operand:
        argument, operator = field(node, "argument"), field(node, "operator")
        load, store = self._lvalue(argument)
        old = self.as_number(load(), argument)
        new = self.builder.op("add" if operator.type == "++" else "subtract", old, constant(1))
        store(Number(new))
        is_prefix = operator.start_byte < argument.start_byte
        return new if is_prefix else self.builder.op("number", old)

    def _assign(self, target: Node, value: Value) -> None:
        _, store = self._lvalue(target)
        store(value)

    def _lvalue(self, node: Node) -> tuple[Load, Store]:
        """The target of an assignment. Its array and index are evaluated once, here."""
        node = syntax.unwrapped(node)
        if node.type in syntax.NAMES:
            variable = self.scope.value_of(node)
            if not isinstance(variable, bindings.Variable):
                raise SourceError(node, f"{quoted(node)} is constant, so it cannot be assigned to")
            return variable.read, lambda value: variable.write(value, node)
        if node.type == "member_expression":
            raise SourceError(node, f"a kernel cannot assign to {quoted(node)}")
        if node.type != "subscript_expression":
            raise syntax.unsupported(node)
        array, index, owner = self._indexed(node)
        check = _reassignment_check(array, owner)
        if isinstance(array, SmallArray) and array.columns:
            raise SourceError(node, f"{quoted(node)} is a row: assign to its elements")

        def store(value: Value) -> None:
            check()
            self.arrays.write(array, index, self.as_number(value, node), owner)

        return lambda: self.arrays.read(array, index, owner), store


def _reassignment_check(array: Value | Row, node: Node) -> Callable[[], None]:
    if isinstance(array, Row):
        return bindings.reassignment_check(array.matrix, array.node)
    return bindings.reassignment_check(array, node)
