"""Translating a Python function, for some types of arguments, to CUDA C++.

What depends only on constants and globals is computed by Python at once. Each statement becomes one
line, after a `#line` that gives it the number of the user's own.
"""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpu_notebook.standins.for_cupy.jit import intrinsics, ufuncs, values
from gpu_notebook.standins.for_cupy.jit.intrinsics import Intrinsic, Range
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
from gpu_notebook.standins.for_cupy.ufunc import ufunc
from gpu_notebook.standins.for_cupy.ufuncs import BY_NAME
from gpu_notebook.support.tracebacks import user_error
from gpu_notebook.toolchain.source import USER_FILE, Part, Source, quoted

# What each is for constants, and its ufunc.
_OPERATORS: dict[type, tuple[Callable[..., Any], str]] = {
    ast.Add: (operator.add, "add"),
    ast.Sub: (operator.sub, "subtract"),
    ast.Mult: (operator.mul, "multiply"),
    ast.Div: (operator.truediv, "true_divide"),
    ast.FloorDiv: (operator.floordiv, "floor_divide"),
    ast.Mod: (operator.mod, "remainder"),
    ast.Pow: (operator.pow, "power"),
    ast.LShift: (operator.lshift, "left_shift"),
    ast.RShift: (operator.rshift, "right_shift"),
    ast.BitAnd: (operator.and_, "bitwise_and"),
    ast.BitOr: (operator.or_, "bitwise_or"),
    ast.BitXor: (operator.xor, "bitwise_xor"),
    ast.And: (lambda x, y: x and y, "logical_and"),
    ast.Or: (lambda x, y: x or y, "logical_or"),
    ast.Not: (operator.not_, "logical_not"),
    ast.Invert: (operator.invert, "invert"),
    ast.USub: (operator.neg, "negative"),
    ast.Eq: (operator.eq, "equal"),
    ast.NotEq: (operator.ne, "not_equal"),
    ast.Lt: (operator.lt, "less"),
    ast.LtE: (operator.le, "less_equal"),
    ast.Gt: (operator.gt, "greater"),
    ast.GtE: (operator.ge, "greater_equal"),
}
# The user has written no C++ to be warned of.
_START = '#include <cupy/float16.cuh>\n#pragma clang diagnostic ignored "-Weverything"'
_NUMBER_TYPES = bool, int, float, complex, np.bool_, np.number
_MISTAKES = (
    TypeError,
    ValueError,
    NameError,
    AttributeError,
    IndexError,
    RuntimeError,
    OverflowError,
)


class Compilable:
    """A function that compiled code may call, if it is for the device."""

    _func: Callable[..., Any]
    _device: bool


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


class _Translator:
    def __init__(self, unit: Unit, scope: Scope, offset: int) -> None:
        self._unit, self._scope, self._mode, self._offset = unit, scope, unit.mode, offset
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
                update = _store(held, self._operate(op, held, value))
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
        if isinstance(value.value, _NUMBER_TYPES):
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

    def _data(self, value: Value) -> Data:
        return values.as_data(value, self._mode)

    def _value(self, node: ast.expr) -> Value:
        value = self._evaluate(node)
        is_ours = isinstance(value, Constant) and isinstance(value.value, Data)  # As `warpsize`.
        return value.value if is_ours else value  # type: ignore[no-any-return, union-attr]

    def _evaluate(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(constant):
                return Constant(constant)
            case ast.Name(name):
                return self._scope.find(name)
            case ast.Attribute(owner, name):
                if isinstance(whole := self._value(owner), Constant):
                    return Constant(getattr(whole.value, name))
                return intrinsics.attribute(whole, name)
            case ast.Subscript(owner, index):
                return intrinsics.element(self._scope, self._value(owner), self._value(index))
            case ast.Tuple(nodes):
                items = list(map(self._value, nodes))
                constants = tuple(x.value for x in items if isinstance(x, Constant))
                if len(constants) == len(items):
                    return Constant(constants)
                return values.packed(list(map(self._data, items)))
            case ast.UnaryOp(op, operand):
                return self._operate(op, self._value(operand))
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return self._operate(op, self._value(left), self._value(right))
            case ast.BoolOp(op, [first, *others]):
                value = self._value(first)
                for other in others:
                    value = self._operate(op, value, self._value(other))
                return value
            case ast.IfExp(test, body, otherwise):
                return self._choose(*map(self._value, (test, body, otherwise)))
            case ast.Call(function, arguments, keywords):
                named = {str(x.arg): self._value(x.value) for x in keywords}
                return self._call(self._value(function), list(map(self._value, arguments)), named)
            case ast.Compare() | ast.Lambda():
                raise NotImplementedError("chained comparisons and lambdas are not supported")
        raise ValueError(f"Not supported: `{ast.unparse(node)}`")

    def _operate(self, op: ast.AST, *operands: Value) -> Value:
        if type(op) not in _OPERATORS:
            raise NotImplementedError(f"the operator {type(op).__name__} is not supported")
        function, name = _OPERATORS[type(op)]
        constants = [x.value for x in operands if isinstance(x, Constant)]
        if len(constants) == len(operands):
            return Constant(function(*constants))
        if isinstance(op, ast.boolop):  # The second operand may be valid only after the first.
            first, second = (cast(x, BOOL).code for x in operands)
            return Data(f"({first} {'&&' if isinstance(op, ast.And) else '||'} {second})", BOOL)
        if isinstance(op, ast.Lt | ast.LtE | ast.Gt | ast.GtE) and any(
            values.scalar_type(x, self._mode).kind == "c" for x in operands
        ):
            raise TypeError("complex numbers have no order")
        return ufuncs.apply(BY_NAME[name], operands, self._mode)

    def _choose(self, test: Value, *choices: Value) -> Value:
        if isinstance(test, Constant):
            return choices[0 if test.value else 1]
        if values.scalar_type(test, self._mode).kind == "c":
            raise TypeError("Complex type value cannot be boolean condition.")
        # A Python number takes the other's type.
        typed = [x for x in choices if isinstance(x, Data) or isinstance(x.value, np.generic)]
        dtype, *others = (values.scalar_type(x, self._mode) for x in typed or choices)
        if others and others != [dtype]:
            raise TypeError(f"Type mismatch in conditional expression.: {dtype} != {others[0]}")
        first, second = (cast(x, dtype).code for x in choices)
        return Data(f"({cast(test, BOOL).code} ? {first} : {second})", dtype)

    def _call(self, callee: Value, args: list[Value], named: dict[str, Value]) -> Value:
        if isinstance(callee, Data):
            raise TypeError(f"{described(callee.type)} is not callable.")
        function = intrinsics.BUILTINS.get(callee.value, callee.value)
        if isinstance(function, Intrinsic):
            return function.translate(self._scope, *args, **named)
        if isinstance(function, Compilable):
            if not function._device:
                raise TypeError(
                    f"Calling __global__ function {function._func.__name__} is not allowed."
                )
            given = list(map(self._data, args))
            name, result = self._unit.add(function._func, [x.type for x in given])
            return Data(f"{name}({', '.join(x.code for x in given)})", result)
        keywords = {key: x.value for key, x in named.items() if isinstance(x, Constant)}
        if isinstance(function, ufunc):
            if invalid := named.keys() - (keywords.keys() & {"dtype"}):
                raise TypeError(f"'{invalid.pop()}' is an invalid keyword to ufunc {function.name}")
            return ufuncs.apply(function, args, self._mode, keywords.get("dtype"))
        constants = [x.value for x in args if isinstance(x, Constant)]
        if len(constants) + len(keywords) == len(args) + len(named):
            return Constant(function(*constants, **keywords))
        if isinstance(function, type) and issubclass(function, _NUMBER_TYPES) and len(args) == 1:
            return cast(args[0], np.dtype(function))
        raise TypeError(
            f"Invalid function call '{getattr(function, '__name__', function)}'. Compiled code can "
            "call CuPy's ufuncs, such as `cupy.exp`, and functions with `rawkernel(device=True)`."
        )


def _store(place: Data, value: Data) -> str:
    if isinstance(place.type, np.dtype) and isinstance(value.type, np.dtype):
        value = cast(value, place.type, "same_kind")
    elif not is_same(place.type, value.type):
        types = f"{described(place.type)} != {described(value.type)}"
        raise TypeError(f"Data type mismatch of variable: {types}")
    return f"{place.code} = {value.code};"


def _failure(test: ast.expr) -> str:
    return f"__gn_assert_fail({quoted(ast.unparse(test))})"
