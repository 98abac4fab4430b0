"""Translating a Python function, for some types of arguments, to CUDA C++.

Each statement becomes one line, after a `#line` that gives it the number of the user's own.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpu_notebook.standins.for_cupy.jit import ufuncs, values
from gpu_notebook.standins.for_cupy.jit.expressions import NUMBER_TYPES, Evaluator
from gpu_notebook.standins.for_cupy.jit.intrinsics import Range
from gpu_notebook.standins.for_cupy.jit.scopes import Scope, c_name, definition
from gpu_notebook.standins.for_cupy.jit.values import (
    BOOL,
    Constant,
    Data,
    Type,
    Value,
    cast,
    described,
    is_same,
    spelled,
)
from gpu_notebook.support.tracebacks import user_error
from gpu_notebook.toolchain.source import USER_FILE, Part, Source, quoted

# The user has written no C++ to be warned of.
_START = '#include <cupy/float16.cuh>\n#pragma clang diagnostic ignored "-Weverything"'
_MISTAKES = (
    TypeError,
    ValueError,
    NameError,
    AttributeError,
    IndexError,
    RuntimeError,
    OverflowError,
)


class Translated(NamedTuple):
    name: str
    result: Type


class Unit:
    """The C++ of a function and of those that it calls, and their Python text."""

    def __init__(self, mode: str, has_lines: bool) -> None:
        self.mode, self.has_lines = mode, has_lines
        self.code = [_START, values.TUPLE, ufuncs.SUPPORT]
        self._lines: list[str] = []
        self._parts: list[Part] = []
        self._made: dict[tuple[Any, ...], Translated | None] = {}

    def source(self) -> Source:
        return Source("\n".join(self._lines), parts=tuple(self._parts))

    def add(self, function: Callable[..., Any], types: Sequence[Type]) -> Translated:
        key = function, *map(spelled, types)
        if key not in self._made:
            self._made[key], name = None, f"_function{len(self._made)}"
            tree, lines = definition(function)
            translator = _Translator(self, Scope(function, self.mode), len(self._lines))
            self._parts.append(Part(len(self._lines) + 1, function.__name__ if self._lines else ""))
            self._lines += lines
            self.code.append(translator.function(name, tree, types))
            self._made[key] = Translated(name, translator.result)
        if (found := self._made[key]) is None:
            raise ValueError("Recursive function is not supported.")
        return found


class _Translator(Evaluator):
    def __init__(self, unit: Unit, scope: Scope, offset: int) -> None:
        super().__init__(scope, unit.add)
        self._unit, self._offset = unit, offset
        self.result: Type = None

    def function(self, name: str, tree: ast.FunctionDef | ast.Lambda, types: Sequence[Type]) -> str:
        given = tree.args
        if given.vararg or given.kwarg or given.kwonlyargs or given.defaults:
            raise user_error(NotImplementedError("only plain positional parameters are supported"))
        names = [each.arg for each in (*given.posonlyargs, *given.args)]
        if len(names) != len(types):
            title = getattr(tree, "name", "<lambda>")
            counts = f"takes {len(names)} positional arguments but {len(types)} were given"
            raise TypeError(f"{title}() {counts}.")
        parameters = [Data(c_name(x), type) for x, type in zip(names, types, strict=True)]
        self._scope.names.update(zip(names, parameters, strict=True))
        body = tree.body
        block = body if isinstance(body, list) else [ast.copy_location(ast.Return(body), body)]
        code = self._block(block, is_top=True)
        listed = ", ".join(f"{spelled(x.type)} {x.code}" for x in parameters)
        head = f"{self._place(tree)}__device__ {spelled(self.result)} {name}({listed})"
        return f"{head} {{ {' '.join(self._scope.declarations)} {code} }}"

    def _place(self, node: Any) -> str:
        line = self._offset + node.lineno
        return f'\n#line {line} "{USER_FILE}"\n' if self._unit.has_lines else "\n"

    def _block(self, statements: Sequence[ast.stmt], is_top: bool = False) -> str:
        code = ""
        for statement in statements:
            try:
                code += self._place(statement) + self._statement(statement, is_top)
            except _MISTAKES as error:
                if not hasattr(error, "__notes__"):
                    source, line = self._unit.source(), self._offset + statement.lineno
                    error.add_note(f"It is on line {source.label(line)}:{source.quote(line)}")
                raise user_error(error) from None
        return code

    def _statement(self, node: ast.stmt, is_top: bool) -> str:
        match node:
            case ast.Pass() | ast.Expr(ast.Constant()):
                return ""
            case ast.Break() | ast.Continue():
                return f"{ast.unparse(node)};"
            case ast.Expr(expression):
                value = self._value(expression)
                return f"(void){value.code};" if isinstance(value, Data) else ""
            case ast.Return(expression):
                return self._return(
                    Constant(None) if expression is None else self._value(expression)
                )
            case ast.Assign([ast.Name(name) as target], expression):
                self._scope.target = name
                value = self._value(expression)
                if isinstance(value, Data) or isinstance(value.value, np.generic | Range):
                    return self._assign(target, self._data(value))
                return self._assign_constant(target, value, is_top)
            case ast.Assign([target], expression):
                return self._assign(target, self._data(self._value(expression)))
            case ast.AugAssign(target, op, expression):
                if not isinstance(place := self._value(target), Data):
                    raise TypeError(f"Cannot augassign to the constant `{ast.unparse(target)}`")
                held, value = Data("_held", place.type), self._data(self._value(expression))
                update = _store(held, self._data(self._operate(op, held, value)))
                return f"{{ auto& _held = {place.code}; {update} }}"
            case ast.If(test, body, otherwise):
                if isinstance(condition := self._value(test), Constant):
                    return self._block(body if condition.value else otherwise, is_top)
                head = f"if ({cast(condition, BOOL).code})"
                return f"{head} {{ {self._block(body)} }} else {{ {self._block(otherwise)} }}"
            case ast.While(test, body, []):
                return f"while ({cast(self._value(test), BOOL).code}) {{ {self._block(body)} }}"
            case ast.For(ast.Name() as target, iterable, body, []):
                return self._for(target, self._value(iterable), body)
            case ast.Assert(test):
                return f"if (!{cast(self._value(test), BOOL).code}) {_failure(test)};"
            case ast.With() | ast.Raise() | ast.Try() | ast.Import() | ast.ImportFrom():
                raise ValueError("this statement is not allowed in a compiled function")
            case ast.Global() | ast.Nonlocal():
                raise ValueError("Cannot use global/nonlocal in the target functions.")
        raise NotImplementedError("this statement is not supported in a compiled function")

    def _return(self, value: Value) -> str:
        if isinstance(value, Constant) and value.value is None:
            return "return;"
        value = self._data(value)
        if self.result is not None and not is_same(self.result, value.type):
            types = f"{described(self.result)} or {described(value.type)}"
            raise ValueError(f"Failed to infer the return type: {types}")
        self.result = value.type
        return f"return {value.code};"

    def _assign_constant(self, target: ast.Name, value: Constant, is_top: bool) -> str:
        """A number makes a variable. Anything else is only given a name."""
        if isinstance(value.value, NUMBER_TYPES):
            return self._assign(target, self._data(value))
        if not is_top:
            raise TypeError("Cannot assign constant value not at top-level.")
        if isinstance(self._scope.names.get(target.id), Data):
            raise TypeError(f"Type mismatch of variable: `{target.id}`")
        self._scope.names[target.id] = value
        return ""

    def _assign(self, target: ast.expr, value: Data) -> str:
        if isinstance(target, ast.Tuple):
            if not isinstance(value.type, tuple):
                raise ValueError(f"{described(value.type)} cannot be unpack")
            if (count := len(target.elts)) != len(value.type):
                amount = "too many" if count < len(value.type) else "not enough"
                raise ValueError(f"{amount} values to unpack (expected {count})")
            whole = self._scope.temporary(value.type)
            parts = (self._assign(x, values.member(whole, at)) for at, x in enumerate(target.elts))
            return _store(whole, value) + "".join(parts)
        if isinstance(target, ast.Name) and target.id not in self._scope.names:
            self._scope.declare(target.id, value.type)
        if not isinstance(place := self._value(target), Data):
            raise TypeError("lvalue of assignment must not be constant value")
        return _store(place, value)

    def _for(self, target: ast.Name, iterable: Value, body: Sequence[ast.stmt]) -> str:
        if not (isinstance(iterable, Constant) and isinstance(span := iterable.value, Range)):
            raise NotImplementedError("for-loop is supported only for range iterator.")
        dtype, known = span.stop.type, self._scope.names.get(target.id)
        if known is not None and not (isinstance(known, Data) and is_same(known.type, dtype)):
            raise TypeError(f"Data type mismatch of variable: `{target.id}` must be {dtype}")
        at, stop, step = (self._scope.temporary(dtype).code for _ in range(3))
        start = f"{at} = {span.start.code}, {stop} = {span.stop.code}, {step} = {span.step.code}"
        head = f"for ({start}; {step} >= 0 ? {at} < {stop} : {at} > {stop}; {at} += {step})"
        return f"{head} {{ {self._assign(target, Data(at, dtype))} {self._block(body)} }}"


def _store(place: Data, value: Data) -> str:
    if isinstance(place.type, np.dtype) and isinstance(value.type, np.dtype):
        value = cast(value, place.type, "same_kind")
    elif not is_same(place.type, value.type):
        types = f"{described(place.type)} != {described(value.type)}"
        raise TypeError(f"Data type mismatch of variable: {types}")
    return f"{place.code} = {value.code};"


def _failure(test: ast.expr) -> str:
    return f"__gn_assert_fail({quoted(ast.unparse(test))})"
