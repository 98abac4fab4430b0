"""Translating statements, and inlining calls: each call of a helper is replaced by its body.

The IR has one loop, which never ends, and one jump, which leaves an enclosing block. All of
JavaScript's loops, and `break`, `continue` and `return`, are made of those:

    while (c) { if (d) continue; f(); }     block "after loop":
                                                repeat:
                                                    if not c: leave "after loop"
                                                    block "next":
                                                        if d: leave "next"
                                                        ...the body of f...
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tree_sitter import Node

from gpu_notebook.codegen import ir
from gpu_notebook.frontends.javascript import syntax
from gpu_notebook.frontends.javascript.syntax import SourceError, children, field, quoted
from gpu_notebook.frontends.javascript.translation import bindings, library
from gpu_notebook.frontends.javascript.translation.bindings import SmallArray, Value, Variable
from gpu_notebook.frontends.javascript.translation.expressions import Expressions
from gpu_notebook.frontends.javascript.untyped import constant

_LOOPS = ("for_statement", "while_statement", "do_statement")
_TARGETS = {
    "assignment_expression": "left",
    "augmented_assignment_expression": "left",
    "update_expression": "argument",
}


@dataclasses.dataclass
class _Frame:
    """A call that is being inlined."""

    function: Node
    assigned: set[str]  # A name that is never assigned to needs no variable.
    first_cell: int = 0  # Arrays from this cell on have no names outside the call.
    end: int = -1  # The label that `return` leaves.
    result: Variable | None = None
    returned: list[SmallArray] = dataclasses.field(default_factory=list)
    # The block that `break` or `continue` leaves, by that keyword and its label, if it has one.
    exits: dict[tuple[str, str | None], int] = dataclasses.field(default_factory=dict)


class Statements(Expressions):
    """As for expressions, the method for a kind of node has its name, as in `_if_statement`."""

    def __init__(self, kernel: Node, checks: bool) -> None:
        super().__init__(kernel, checks)
        self._frames: list[_Frame] = []
        self._mutable_names = functools.cache(_mutable_names)

    def top_level(self, program: Node) -> None:
        """Translate what is outside the functions, and stay in its scope."""
        self._frames.append(_Frame(program, set()))
        self.scope = bindings.Scope(self.scope)
        statements = children(program)
        _, variables = self._mutable_names(program)
        for name in variables:  # Here they are constants.
            self.scope.bindings.setdefault(name, bindings.Binding("var"))
        self._hoist(statements)
        for statement in statements:
            if statement.type in syntax.DECLARATIONS:
                start = len(self.builder.body)
                self._statement(statement)
                written = ir.walk(self.builder.body[start:])
                if any(isinstance(x, ir.Compute) and x.op == "random" for x in written):
                    raise SourceError(statement, "a constant cannot be random; pass it from Python")
        self.arrays.first_local = self.builder.count

    def inline(self, function: bindings.Function, arguments: Sequence[Value], node: Node) -> Value:
        parameters = syntax.parameters(function.node)
        unnamed = [x.cells[0] for x in arguments if isinstance(x, SmallArray) and not x.is_named]
        first_cell = min(unnamed, default=self.builder.count)
        if any(frame.function == function.node for frame in self._frames):
            raise SourceError(node, "a kernel cannot have recursion; write a loop instead")
        library.check_arity(node, function.name, len(parameters), len(arguments))
        if function.node.children[0].type == "async":
            raise SourceError(function.node, "a kernel cannot have `async`")
        assigned, variables = self._mutable_names(function.node)
        self._frames.append(_Frame(function.node, assigned | set(variables), first_cell))
        with self._new_scope(function.scope), self.builder.visiting(node):
            for pattern in parameters:
                for parameter in syntax.bound_names(pattern):
                    self.scope.declare(parameter, "parameter")
            for pattern, argument in zip(parameters, arguments, strict=True):
                self.destructure(pattern, argument, self._initialise)
            for name in variables:
                if name not in self.scope.bindings:
                    variable = Variable(self.builder, name)
                    self.scope.bindings[name] = bindings.Binding("var", variable)
            result = self._body(field(function.node, "body"), function.name)
        self._frames.pop()
        if isinstance(result, bindings.Function):
            raise SourceError(node, f"`{function.name}` cannot return a function")
        if isinstance(result, SmallArray) and result.cells[0] >= first_cell:
            result.is_named = result.is_variable = False  # Its names have gone.
        return result

    def _call_expression(self, node: Node) -> Value | ir.Operand:
        callee, listed = field(node, "function"), field(node, "arguments")
        function = self.evaluate(callee)
        if listed.type != "arguments":
            raise syntax.unsupported(listed)
        nodes, arguments, checks = children(listed), [], []
        for argument in nodes:
            arguments.append(self.evaluate(argument))
            checks.append(bindings.reassignment_check(arguments[-1], argument))
        if isinstance(function, bindings.Builtin) and function.apply:
            result: Value | ir.Operand = function.apply(arguments, node)
        elif isinstance(function, bindings.Builtin):
            numbers = list(map(self.as_number, arguments, nodes))
            result = library.call(self.builder, function.name, numbers, node)
        elif isinstance(function, bindings.Function):
            result = self.inline(function, arguments, node)
        else:
            raise SourceError(
                callee, f"{quoted(callee)} is {bindings.described(function)}, not a function"
            )
        for check in checks:
            check()
        return result

    def _body(self, body: Node, name: str) -> Value:
        if body.type != "statement_block":
            return self.evaluate(body)
        frame, statements = self._frames[-1], children(body)
        self._hoist(statements)
        returns = syntax.find_own(body, "return_statement")
        if returns and returns == statements[-1:] and children(returns[0]):  # It needs no jump.
            self._statements(statements[:-1])
            return self.evaluate(children(returns[0])[0])
        frame.result = Variable(self.builder, name)
        with self.builder.block(f"after {name}") as frame.end:
            self._statements(statements)
        content = frame.result.content
        if isinstance(content, SmallArray):  # A loop may share one below its `return`.
            content.is_shared |= any(small.is_shared for small in frame.returned)
        return frame.result.last_read() if content else bindings.Void()

    @contextmanager
    def _new_scope(self, outer: bindings.Scope) -> Iterator[None]:
        before, self.scope = self.scope, bindings.Scope(outer)
        yield
        self.scope = before

    def _hoist(self, statements: Sequence[Node]) -> None:
        """A block's names exist from its start, though only its functions have values there."""
        for node in statements:
            if node.type == "function_declaration":
                label = field(node, "name")
                function = bindings.Function(node, self.scope, syntax.name(label))
                self.scope.declare(label, "function").value = function
            elif node.type == "lexical_declaration":
                for label in syntax.declared_names(node):
                    self.scope.declare(label, node.children[0].type)

    def _initialise(self, node: Node, value: Value) -> None:
        if node.type not in syntax.NAMES:
            raise syntax.unsupported(node)
        binding, name = self.scope.find(node), syntax.name(node)
        is_mutable = binding.kind != "const" and name in self._frames[-1].assigned
        if isinstance(binding.value, bindings.Function):
            raise SourceError(node, f"`{name}` is already declared")
        if isinstance(binding.value, Variable):
            binding.value.write(value, node)
        elif isinstance(value, bindings.Function):
            is_anonymous = value.name == syntax.ANONYMOUS
            binding.value = dataclasses.replace(value, name=name) if is_anonymous else value
        elif binding.value is None and is_mutable:
            binding.value = Variable(self.builder, name)
            binding.value.write(value, node)
            binding.value.never_undefined()
        else:
            binding.value = value if binding.kind == "parameter" else self.snapshot(value)
            if isinstance(binding.value, SmallArray):
                binding.value.is_named = True
            elif isinstance(value, bindings.Number) and isinstance(value.operand, int):
                self.builder.names.setdefault(value.operand, name)

    def _statements(self, statements: Sequence[Node]) -> None:
        for statement in statements:
            self._statement(statement)

    def _statement(self, node: Node, labels: tuple[str, ...] = ()) -> None:
        with self.builder.visiting(node):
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
            elif node.type not in ("function_declaration", "empty_statement", "debugger_statement"):
                method = getattr(self, f"_{node.type}", None)
                if method is None:
                    raise syntax.unsupported(node)
                method(node)

    def _branch_body(self, node: Node) -> None:
        if node.type in ("lexical_declaration", "function_declaration"):
            raise SourceError(node, "a declaration here needs `{ }` around it")
        self._statement(node)

    def _statement_block(self, node: Node) -> None:
        with self._new_scope(self.scope):
            self._hoist(children(node))
            self._statements(children(node))

    def _expression_statement(self, node: Node) -> None:
        expression = children(node)[0]
        if expression.type != "string":  # Such as "use strict".
            self.discard(expression)

    def _declaration(self, node: Node) -> None:
        keyword = node.children[0].type
        for one in children(node):
            pattern, value = field(one, "name"), one.child_by_field_name("value")
            for name in syntax.bound_names(pattern):
                kind = self.scope.find(name).kind
                if kind != keyword and not (keyword == "var" and kind == "parameter"):
                    raise SourceError(name, f"{quoted(name)} is already declared")
            if value is not None:
                self.destructure(pattern, self.evaluate(value), self._initialise)
            elif keyword == "const" or pattern.type != "identifier" or len(self._frames) == 1:
                raise SourceError(one, f"{quoted(one)} needs a value")
            elif keyword == "let":
                self.scope.find(pattern).value = Variable(self.builder, syntax.name(pattern))

    def _return_statement(self, node: Node) -> None:
        frame = self._frames[-1]
        assert frame.result is not None
        for expression in children(node):
            value = self.evaluate(expression)
            if isinstance(value, SmallArray) and value.cells[0] >= frame.first_cell:
                frame.returned.append(value)
                value = dataclasses.replace(value, is_named=False)  # Its names end here.
            if not isinstance(value, bindings.Void):
                frame.result.write(value, expression)
        self.builder.add(ir.Leave(frame.end))

    def _if_statement(self, node: Node) -> None:
        otherwise: list[ir.Instruction] = []
        with self.builder.when(self.condition(field(node, "condition")), otherwise):
            self._branch_body(field(node, "consequence"))
        if clause := node.child_by_field_name("alternative"):
            with self.builder.into(otherwise):
                self._branch_body(children(clause)[0])

    def _switch_statement(self, node: Node) -> None:
        """The number of the first case to run is found first. Later ones follow it."""
        builder, cases = self.builder, children(field(node, "body"))
        value, first = self.number(field(node, "value")), builder.variable("case")
        defaults = [n for n, case in enumerate(cases) if case.type == "switch_default"]
        if len(defaults) > 1:
            raise SourceError(cases[defaults[1]], "a switch can have only one `default`")
        bodies = [
            [x for x in case.children_by_field_name("body") if not x.is_extra] for case in cases
        ]
        with self._new_scope(self.scope), self._exit("break", (None,), "after switch"):
            self._hoist([statement for body in bodies for statement in body])
            with builder.block("chosen") as chosen:
                for number, case in enumerate(cases):
                    if test := case.child_by_field_name("value"):
                        builder.assign(first, constant(number))
                        differs = library.binary(builder, "!==", value, self.number(test), test)
                        builder.leave_unless(differs, chosen)
                builder.assign(first, constant(defaults[0] if defaults else len(cases)))
            for number, body in enumerate(bodies):
                is_on = builder.op("less_equal", builder.op("copy", first), constant(number))
                with builder.when(is_on):
                    self._statements(body)
                for binding in self.scope.bindings.values():  # A later case may start without it.
                    if binding.kind != "function":
                        binding.value = None

    def _loop(self, node: Node, labels: tuple[str, ...]) -> None:
        start, step = node.child_by_field_name("initializer"), node.child_by_field_name("increment")
        body: list[ir.Instruction] = []
        # Its blocks count as a level of nesting.
        with self._new_scope(self.scope), self.builder.visiting(node):
            if start and start.type in syntax.DECLARATIONS:
                self._hoist([start])
                self._statement(start)
            elif start and start.type != "empty_statement":
                self.discard(start)
            with self._exit("break", (None,), "after loop") as end:
                self.builder.add(ir.Repeat(body))
                with self.builder.into(body):
                    if node.type != "do_statement":
                        self._loop_condition(field(node, "condition"), end)
                    with self._exit("continue", (None, *labels), "next"):
                        self._branch_body(field(node, "body"))
                    if node.type == "do_statement":
                        self._loop_condition(field(node, "condition"), end)
                    if step:
                        self.discard(step)

    def _loop_condition(self, condition: Node, end: int) -> None:
        """Each side of an `&&` is a test of its own, which shows the range of a counter."""
        parts = [] if condition.type == "empty_statement" else [condition]
        while parts:
            part = syntax.unwrapped(parts.pop())
            if part.type == "binary_expression" and field(part, "operator").type == "&&":
                parts += [field(part, "right"), field(part, "left")]
            else:
                self.builder.leave_unless(self.condition(part), end)

    @contextmanager
    def _exit(self, keyword: str, labels: tuple[str | None, ...], name: str) -> Iterator[int]:
        frame, outer = self._frames[-1], self._frames[-1].exits
        with self.builder.block(name) as block:
            frame.exits = outer | {(keyword, label): block for label in labels}
            yield block
        frame.exits = outer

    def _jump(self, node: Node) -> None:
        keyword, label = node.children[0].type, node.child_by_field_name("label")
        block = self._frames[-1].exits.get((keyword, syntax.name(label) if label else None))
        if block is None:
            wanted = "loop with that label" if label else "loop"
            raise SourceError(node, f"this `{keyword}` is in no {wanted}")
        self.builder.add(ir.Leave(block))


def _mutable_names(function: Node) -> tuple[set[str], list[str]]:
    """Those that are assigned to anywhere in it, and those that it declares with `var`."""
    targets = [field(x, _TARGETS[x.type]) for x in syntax.walk(function) if x.type in _TARGETS]
    declarations = syntax.find_own(function, "variable_declaration")
    assigned = {syntax.name(name) for target in targets for name in syntax.bound_names(target)}
    return assigned, [syntax.name(x) for node in declarations for x in syntax.declared_names(node)]
