"""Translating statements and calls. Every call of a helper is replaced by its body."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from tree_sitter import Node

from gpu_notebook.codegen import control, ir
from gpu_notebook.frontends.javascript import syntax
from gpu_notebook.frontends.javascript.syntax import SourceError, children, field, shown
from gpu_notebook.frontends.javascript.translation import library
from gpu_notebook.frontends.javascript.translation.bindings import (
    Binding,
    Function,
    Namespace,
    Nothing,
    Scope,
    Small,
    Thing,
    Variable,
)
from gpu_notebook.frontends.javascript.translation.builder import Builder, constant
from gpu_notebook.frontends.javascript.translation.expressions import Expressions

_LOOPS = ("for_statement", "while_statement", "do_statement")
_TARGETS = {
    "assignment_expression": "left",
    "augmented_assignment_expression": "left",
    "update_expression": "argument",
}


class _Exit(NamedTuple):
    """Where `break` or `continue` goes. The label None stands for a bare one."""

    keyword: str
    labels: tuple[str | None, ...]
    block: int


@dataclasses.dataclass
class _Frame:
    function: Node
    assigned: set[str]  # A name that is never assigned to needs no variable.
    first: int = 0  # Arrays from this cell on have no names outside the call.
    end: int = -1
    result: Variable | None = None
    returned: list[Small] = dataclasses.field(default_factory=list)
    exits: list[_Exit] = dataclasses.field(default_factory=list)


class Statements(Expressions):
    def __init__(self, builder: Builder, scope: Scope, this: Namespace, checks: bool) -> None:
        super().__init__(builder, scope, this, checks)
        self._frames: list[_Frame] = []
        self._facts = functools.cache(_facts)

    def start(self, program: Node) -> None:
        """Run the top level, and stay in its scope."""
        self._frames.append(_Frame(program, set()))
        self.scope = Scope(self.scope)
        statements = children(program)
        self._hoist_variables(self._facts(program)[1], is_constant=True)
        self._hoist(statements)
        for statement in statements:
            if statement.type in syntax.DECLARATIONS:
                start = len(self.builder.body)
                self._statement(statement)
                if any(map(_is_random, control.walk(self.builder.body[start:]))):
                    raise SourceError(statement, "a constant cannot be random; pass it from Python")
        self.arrays.first_local = self.builder.count

    def inline(self, function: Function, arguments: Sequence[Thing], node: Node) -> Thing:
        parameters = syntax.parameters(function.node)
        unnamed = [x.cells[0] for x in arguments if isinstance(x, Small) and not x.is_named]
        first = min(unnamed, default=self.builder.count)
        if any(frame.function == function.node for frame in self._frames):
            raise SourceError(node, "a kernel cannot have recursion; write a loop instead")
        if len(arguments) != len(parameters):
            raise library.wrong_count(node, function.name, len(parameters), len(arguments))
        if function.node.children[0].type == "async":
            raise SourceError(function.node, "a kernel cannot have `async`")
        assigned, variables = self._facts(function.node)
        self._frames.append(
            _Frame(function.node, assigned | set(map(syntax.name, variables)), first)
        )
        with self._inside(function.scope), self.builder.at(node):
            for name in (name for pattern in parameters for name in syntax.bound(pattern)):
                self.scope.declare(name, "parameter")
            for pattern, argument in zip(parameters, arguments, strict=True):
                self.destructure(pattern, argument, self._initialise)
            self._hoist_variables(variables)
            result = self._body(field(function.node, "body"), function.name)
        self._frames.pop()
        if isinstance(result, Function):
            raise SourceError(node, f"`{function.name}` cannot return a function")
        if isinstance(result, Small) and result.cells[0] >= first:
            result.is_named = result.is_variable = False  # Its names have gone.
        return result

    def _body(self, body: Node, name: str) -> Thing:
        if body.type != "statement_block":
            return self.thing(body)
        frame, statements = self._frames[-1], children(body)
        self._hoist(statements)
        returns = [x for x in syntax.walk(body, False) if x.type == "return_statement"]
        if returns and returns == statements[-1:] and children(returns[0]):
            self._all(statements[:-1])
            return self.thing(children(returns[0])[0])
        frame.result = Variable(self.builder, name)
        with self.builder.block(f"after {name}") as frame.end:
            self._all(statements)
        if isinstance(held := frame.result.held, Small):  # A loop may share one below its `return`.
            held.is_shared |= any(small.is_shared for small in frame.returned)
        return frame.result.taken() if frame.result.held else Nothing()

    @contextmanager
    def _inside(self, outer: Scope) -> Iterator[None]:
        before, self.scope = self.scope, Scope(outer)
        yield
        self.scope = before

    def _hoist_variables(self, names: Sequence[Node], is_constant: bool = False) -> None:
        for node in names:
            if (name := syntax.name(node)) not in self.scope.bindings:
                value = None if is_constant else Variable(self.builder, name)
                self.scope.bindings[name] = Binding("var", value)

    def _hoist(self, statements: Sequence[Node]) -> None:
        for node in statements:
            if node.type == "function_declaration":
                label = field(node, "name")
                function = Function(node, self.scope, syntax.name(label))
                self.scope.declare(label, "function").value = function
            elif node.type == "lexical_declaration":
                for label in syntax.declared(node):
                    self.scope.declare(label, node.children[0].type)

    def _initialise(self, node: Node, thing: Thing) -> None:
        if node.type not in syntax.NAMES:
            raise syntax.unsupported(node)
        binding, name = self.scope.find(node), syntax.name(node)
        if isinstance(binding.value, Function):
            raise SourceError(node, f"`{name}` is already declared")
        if isinstance(thing, Function) and not isinstance(binding.value, Variable):
            binding.value = (
                dataclasses.replace(thing, name=name) if thing.name == syntax.ANONYMOUS else thing
            )
            return
        if binding.value is None and binding.kind != "const" and name in self._frames[-1].assigned:
            binding.value = Variable(self.builder, name)
            binding.value.write(thing, node)
            binding.value.never_undefined()
            return
        if isinstance(binding.value, Variable):
            binding.value.write(thing, node)
            return
        binding.value = thing = thing if binding.kind == "parameter" else self.settled(thing)
        if isinstance(thing, Small):
            thing.is_named = True
        elif isinstance(operand := getattr(thing, "operand", None), int):
            self.builder.names.setdefault(operand, name)

    def _all(self, statements: Sequence[Node]) -> None:
        for statement in statements:
            self._statement(statement)

    def _statement(self, node: Node, labels: tuple[str, ...] = ()) -> None:
        with self.builder.at(node):
            if node.type in _LOOPS:
                self._loop(node, labels)
            elif node.type in syntax.DECLARATIONS:
                self._declaration(node)
            elif node.type in ("break_statement", "continue_statement"):
                self._jump(node)
            elif node.type == "labeled_statement":
                labels = (*labels, syntax.name(field(node, "label")))
                with self._exit("break", labels[-1:], "after"):
                    self._statement(field(node, "body"), labels)
            elif node.type not in ("function_declaration", "empty_statement"):
                method = getattr(self, f"_{node.type}", None)
                if method is None:
                    raise syntax.unsupported(node)
                method(node)

    def _branch_body(self, node: Node) -> None:
        if node.type in ("lexical_declaration", "function_declaration"):
            raise SourceError(node, "a declaration here needs `{ }` around it")
        self._statement(node)

    def _statement_block(self, node: Node) -> None:
        with self._inside(self.scope):
            self._hoist(children(node))
            self._all(children(node))

    def _expression_statement(self, node: Node) -> None:
        if (expression := children(node)[0]).type != "string":  # Such as "use strict".
            self.thing(expression)

    def _declaration(self, node: Node) -> None:
        keyword = node.children[0].type
        for one in children(node):
            pattern, value = field(one, "name"), one.child_by_field_name("value")
            for name in syntax.bound(pattern):
                if (kind := self.scope.find(name).kind) != keyword and (keyword, kind) != (
                    "var",
                    "parameter",
                ):
                    raise SourceError(name, f"{shown(name)} is already declared")
            if value is not None:
                self.destructure(pattern, self.thing(value), self._initialise)
            elif keyword == "const" or pattern.type != "identifier" or len(self._frames) == 1:
                raise SourceError(one, f"{shown(one)} needs a value")
            elif keyword == "let":
                self.scope.find(pattern).value = Variable(self.builder, syntax.name(pattern))

    def _return_statement(self, node: Node) -> None:
        frame = self._frames[-1]
        assert frame.result is not None
        for value in children(node):
            thing = self.thing(value)
            if isinstance(thing, Small) and thing.cells[0] >= frame.first:  # Its names end here.
                frame.returned.append(thing)
                thing = dataclasses.replace(thing, is_named=False)
            if not isinstance(thing, Nothing):
                frame.result.write(thing, value)
        self.builder.add(control.Leave(frame.end))

    def _if_statement(self, node: Node) -> None:
        then, otherwise = self.builder.branch(self.condition(field(node, "condition")))
        with self.builder.into(then):
            self._branch_body(field(node, "consequence"))
        if clause := node.child_by_field_name("alternative"):
            with self.builder.into(otherwise):
                self._branch_body(children(clause)[0])

    def _switch_statement(self, node: Node) -> None:
        """The number of the first case to run is found first. Later ones follow it."""
        builder, cases = self.builder, children(field(node, "body"))
        value, first = self.number(field(node, "value")), builder.variable("case")
        defaults = [n for n, case in enumerate(cases) if case.type == "switch_default"]
        if defaults[1:]:
            raise SourceError(cases[defaults[1]], "a switch can have only one `default`")
        bodies = [
            [x for x in case.children_by_field_name("body") if not x.is_extra] for case in cases
        ]
        with self._inside(self.scope), self._exit("break", (None,), "after switch"):
            self._hoist([statement for body in bodies for statement in body])
            with builder.block("chosen") as chosen:
                for number, case in enumerate(cases):
                    if test := case.child_by_field_name("value"):
                        builder.assign(first, constant(number))
                        differs = library.binary(builder, "!==", value, self.number(test), test)
                        builder.leave_unless(differs, chosen)
                builder.assign(first, constant([*defaults, len(cases)][0]))
            for number, body in enumerate(bodies):
                is_on = builder.op("less_equal", builder.op("copy", first), constant(number))
                with builder.into(builder.branch(is_on)[0]):
                    self._all(body)
                for binding in self.scope.bindings.values():  # A later case may start without it.
                    if binding.kind != "function":
                        binding.value = None

    def _loop(self, node: Node, labels: tuple[str, ...]) -> None:
        start, step = node.child_by_field_name("initializer"), node.child_by_field_name("increment")
        body: list[control.Statement] = []
        with self._inside(self.scope), self.builder.at(node):  # Its blocks count as a level.
            if start and start.type in syntax.DECLARATIONS:
                self._hoist([start])
                self._statement(start)
            elif start and start.type != "empty_statement":
                self.thing(start)
            with self._exit("break", (None,), "after loop") as end:
                self.builder.add(control.Repeat(body))
                with self.builder.into(body):
                    if node.type != "do_statement":
                        self._test(field(node, "condition"), end)
                    with self._exit("continue", (None, *labels), "next"):
                        self._branch_body(field(node, "body"))
                    if node.type == "do_statement":
                        self._test(field(node, "condition"), end)
                    if step:
                        self.thing(step)

    def _test(self, condition: Node, end: int) -> None:
        """Each side of an `&&` is a test of its own, which shows the range of a counter."""
        parts = [condition] * (condition.type != "empty_statement")
        while parts:
            part = syntax.unwrapped(parts.pop())
            if part.type == "binary_expression" and field(part, "operator").type == "&&":
                parts += [field(part, "right"), field(part, "left")]
            else:
                self.builder.leave_unless(self.condition(part), end)

    @contextmanager
    def _exit(self, keyword: str, labels: tuple[str | None, ...], name: str) -> Iterator[int]:
        with self.builder.block(name) as block:
            self._frames[-1].exits.append(_Exit(keyword, labels, block))
            yield block
            self._frames[-1].exits.pop()

    def _jump(self, node: Node) -> None:
        keyword, label = node.children[0].type, node.child_by_field_name("label")
        for found in reversed(self._frames[-1].exits):
            if found.keyword == keyword and (label and syntax.name(label)) in found.labels:
                self.builder.add(control.Leave(found.block))
                return
        raise SourceError(node, f"this `{keyword}` is in no loop{' with that label' * bool(label)}")


def _is_random(statement: control.Statement) -> bool:
    return isinstance(statement, ir.Compute) and statement.op == "random"


def _facts(function: Node) -> tuple[set[str], list[Node]]:
    """The names that are assigned to anywhere in it, and those that it declares with `var`."""
    targets = [field(x, _TARGETS[x.type]) for x in syntax.walk(function) if x.type in _TARGETS]
    declarations = [x for x in syntax.walk(function, False) if x.type == "variable_declaration"]
    assigned = {syntax.name(name) for target in targets for name in syntax.bound(target)}
    return assigned, [name for node in declarations for name in syntax.declared(node)]
