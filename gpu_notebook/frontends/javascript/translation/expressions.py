"""Translating expressions, in JavaScript's order of evaluation."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from tree_sitter import Node

from gpu_notebook.codegen.ir import Operand
from gpu_notebook.frontends.javascript import syntax
from gpu_notebook.frontends.javascript.syntax import SourceError, children, field, shown
from gpu_notebook.frontends.javascript.translation import bindings, library
from gpu_notebook.frontends.javascript.translation.arrays import Arrays
from gpu_notebook.frontends.javascript.translation.bindings import (
    Builtin,
    Function,
    Namespace,
    Number,
    Scope,
    Small,
    Thing,
    Variable,
    described,
)
from gpu_notebook.frontends.javascript.translation.builder import Builder, constant

Setter = Callable[[Thing], None]

_CHANNELS = {"r": 0, "g": 1, "b": 2, "a": 3}
_LOGICAL = ("&&", "||")


class Expressions(ABC):
    """The method for a kind of node has that kind's name, as in `_ternary_expression`."""

    def __init__(self, builder: Builder, scope: Scope, this: Namespace, checks: bool) -> None:
        self.builder, self.scope, self.this = builder, scope, this
        self.arrays = Arrays(builder, checks)

    @abstractmethod
    def inline(self, function: Function, arguments: Sequence[Thing], node: Node) -> Thing: ...

    @abstractmethod
    def color(self, arguments: Sequence[Thing], node: Node) -> Thing: ...

    def thing(self, node: Node) -> Thing:
        node = syntax.unwrapped(node)
        if node.type in syntax.FUNCTIONS:
            return Function(node, self.scope, syntax.ANONYMOUS)
        if node.type in ("true", "false", "number"):
            return Number(
                constant(syntax.number(node) if node.type == "number" else node.type == "true")
            )
        method = getattr(self, f"_{node.type}", None)
        if method is None:
            raise syntax.unsupported(node)
        with self.builder.at(node):
            found: Thing | Operand = method(node)
        return Number(found) if isinstance(found, Operand) else found

    def as_number(self, thing: Thing, node: Node) -> Operand:
        if not isinstance(thing, Number):
            raise SourceError(node, f"a number is needed, but {shown(node)} is {described(thing)}")
        return thing.operand

    def number(self, node: Node) -> Operand:
        return self.as_number(self.thing(node), node)

    def condition(self, node: Node) -> Operand:
        return self.builder.op("truth", self.number(node))

    def settled(self, thing: Thing) -> Thing:
        """As it is now, whatever is assigned later to the variable that it came from."""
        if isinstance(thing, Small) and thing.is_variable:
            kept = Small([self.builder.variable("item") for _ in thing.cells])
            bindings.copy(self.builder, kept, thing)
            return kept
        return thing

    def destructure(self, pattern: Node, thing: Thing, name: Callable[[Node, Thing], None]) -> None:
        """`name` is called for what is not itself a pattern."""
        with self.builder.at(pattern):
            if pattern.type == "array_pattern":
                index, check = 0, bindings.watch(thing, pattern)
                for child in pattern.children:
                    check()
                    index += child.type == ","
                    if child.is_named and not child.is_extra:
                        self.destructure(
                            child, self.arrays.read(thing, constant(index), pattern), name
                        )
            elif pattern.type == "object_pattern":
                for child in children(pattern):
                    if child.type not in ("pair_pattern", *syntax.NAMES):
                        raise syntax.unsupported(child)
                    key = child.child_by_field_name("key") or child
                    inner = child.child_by_field_name("value") or child
                    self.destructure(inner, self._member(thing, key, pattern), name)
            else:
                name(pattern, thing)

    def _this(self, node: Node) -> Thing:
        return self.this

    def _identifier(self, node: Node) -> Thing:
        value = self.scope.find(node, self._cure(syntax.name(node))).value
        if value is None:
            raise SourceError(node, f"{shown(node)} is used before its declaration")
        return value.read() if isinstance(value, Variable) else value

    def _cure(self, name: str) -> str:
        """For a name that is not defined."""
        constants = self.this.members["constants"]
        for label, owner in (
            ("this.constants", constants),
            ("this", self.this),
            ("Math", library.MATH),
        ):
            if isinstance(owner, Namespace) and name in owner.members:
                return f"write `{label}.{name}`"
        return "pass it as an argument or a constant"

    def _array(self, node: Node) -> Thing:
        kinds = [child.type for child in node.children if not child.is_extra]
        if any(a in "[," and b == "," for a, b in itertools.pairwise(kinds)):
            raise SourceError(node, "an array in a kernel cannot have holes")
        return self.arrays.small([self.number(child) for child in children(node)], node)

    def _member_expression(self, node: Node) -> Thing:
        owner = field(node, "object")
        return self._member(self.thing(owner), field(node, "property"), owner)

    def _member(self, owner: Thing, key: Node, node: Node) -> Thing:
        name = syntax.name(key)
        if isinstance(owner, Namespace):
            if name not in owner.members:
                raise SourceError(key, self._missing(owner, name, node))
            return owner.members[name]
        if name == "length":
            return self.arrays.length(owner, node)
        if name in _CHANNELS:
            return self.arrays.read(owner, constant(_CHANNELS[name]), node)
        raise SourceError(key, f"in a kernel, {shown(node)} has no `{name}`")

    def _missing(self, owner: Namespace, name: str, node: Node) -> str:
        if owner is self.this.members["constants"]:
            return (
                f"there is no constant `{name}`: add `--constant {name}=VALUE` to the magic, "
                "or give it in `constants`"
            )
        listed = f"; it has {', '.join(owner.members)}" * (len(owner.members) < 10)
        return f"{shown(node)} has no `{name}`{listed}"

    def _subscript_expression(self, node: Node) -> Thing:
        array, index, owner = self._indexed(node)
        return self.arrays.read(array, index, owner)

    def _indexed(self, node: Node) -> tuple[Thing, Operand, Node]:
        array = self.thing(owner := field(node, "object"))
        if (inner := field(node, "index")).type == "sequence_expression":
            raise SourceError(inner, "each index needs its own brackets, as in `a[y][x]`")
        check, index = bindings.watch(array, owner), self.number(inner)
        check()
        return array, index, owner

    def _unary_expression(self, node: Node) -> Operand:
        if (sign := field(node, "operator").type) not in ("-", "+", "!", "~"):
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
            value = self._combined(value, field(step, "operator").type, step)
        return value

    def _combined(
        self, value: Operand, sign: str, node: Node, put: Setter | None = None
    ) -> Operand:
        """`value` with the right side of `node`. `put` stores the result."""
        builder, right = self.builder, field(node, "right")
        if sign not in _LOGICAL:
            result = library.binary(
                builder, sign, value, self.number(right), field(node, "operator")
            )
            if put:
                put(Number(result))
            return result
        builder.assign(choice := builder.variable("both" if sign == "&&" else "either"), value)
        truth = builder.op("truth", value)
        with builder.into(builder.branch(truth if sign == "&&" else builder.op("not", truth))[0]):
            builder.assign(choice, result := self.number(right))
            if put:
                put(Number(result))
        return builder.op("copy", choice)

    def _ternary_expression(self, node: Node) -> Thing:
        result = Variable(self.builder, "?:")
        arms = self.builder.branch(self.condition(field(node, "condition")))
        for arm, name in zip(arms, ("consequence", "alternative"), strict=True):
            with self.builder.into(arm):
                result.write(self.thing(field(node, name)), field(node, name))
        result.never_undefined()
        return result.taken()

    def _sequence_expression(self, node: Node) -> Thing:
        return [self.thing(child) for child in children(node)][-1]

    def _assignment_expression(self, node: Node) -> Thing:
        left, right = field(node, "left"), field(node, "right")
        if left.type.endswith("_pattern"):
            thing = self.thing(right)
            self.destructure(left, thing, lambda target, part: self._place(target)[1](part))
            return thing
        get, put = self._place(left)
        put(thing := self.thing(right))
        return get() if isinstance(thing, Small) else thing

    def _augmented_assignment_expression(self, node: Node) -> Operand:
        get, put = self._place(left := field(node, "left"))
        return self._combined(
            self.as_number(get(), left), field(node, "operator").type[:-1], node, put
        )

    def _update_expression(self, node: Node) -> Operand:
        get, put = self._place(target := field(node, "argument"))
        old, sign = self.as_number(get(), target), field(node, "operator")
        put(Number(new := library.binary(self.builder, sign.type[0], old, constant(1), node)))
        return new if sign.start_byte < target.start_byte else self.builder.op("number", old)

    def _place(self, node: Node) -> tuple[Callable[[], Thing], Setter]:
        """How to read and write the target of an assignment."""
        node = syntax.unwrapped(node)
        if node.type in syntax.NAMES:
            binding = self.scope.find(node)
            if binding.value is None:
                raise SourceError(node, f"{shown(node)} is used before its declaration")
            if not isinstance(variable := binding.value, Variable):
                raise SourceError(node, f"{shown(node)} is constant, so it cannot be assigned to")
            return variable.read, lambda thing: variable.write(thing, node)
        if node.type == "member_expression":
            raise SourceError(node, f"a kernel cannot assign to {shown(node)}")
        if node.type != "subscript_expression":
            raise syntax.unsupported(node)
        array, index, owner = self._indexed(node)
        check = bindings.watch(array, owner)

        def put(thing: Thing) -> None:
            check()
            self.arrays.write(array, index, self.as_number(thing, node), owner)

        return lambda: self.arrays.read(array, index, owner), put

    def _call_expression(self, node: Node) -> Thing | Operand:
        function, listed = self.thing(callee := field(node, "function")), field(node, "arguments")
        if listed.type != "arguments":
            raise syntax.unsupported(listed)
        nodes, arguments, checks = children(listed), [], []
        for argument in nodes:
            arguments.append(thing := self.thing(argument))
            checks.append(bindings.watch(thing, argument))
        if function == Builtin("this.color"):
            result: Thing | Operand = self.color(arguments, node)
        elif isinstance(function, Builtin):
            numbers = list(map(self.as_number, arguments, nodes))
            result = library.call(self.builder, function.name, numbers, node)
        elif isinstance(function, Function):
            result = self.inline(function, arguments, node)
        else:
            raise SourceError(callee, f"{shown(callee)} is {described(function)}, not a function")
        for check in checks:
            check()
        return result
