"""Expressions. What depends only on constants and globals is computed by Python at once."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from gpu_notebook.standins.for_cupy.jit import intrinsics, ufuncs, values
from gpu_notebook.standins.for_cupy.jit.intrinsics import Intrinsic
from gpu_notebook.standins.for_cupy.jit.scopes import Scope
from gpu_notebook.standins.for_cupy.jit.values import (
    BOOL,
    Constant,
    Data,
    Type,
    Value,
    cast,
    described,
)
from gpu_notebook.standins.for_cupy.ufunc import ufunc
from gpu_notebook.standins.for_cupy.ufuncs import BY_NAME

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
NUMBER_TYPES = bool, int, float, complex, np.bool_, np.number


class Compilable:
    """A function that compiled code may call, if it is for the device."""

    _func: Callable[..., Any]
    _device: bool


class Evaluator:
    def __init__(self, scope: Scope, translate: Callable[..., tuple[str, Type]]) -> None:
        """`translate` gives the name and the result's type of a function that is called."""
        self._scope, self._mode, self._translate = scope, scope.mode, translate

    def _data(self, value: Value) -> Data:
        return values.as_data(value, self._mode)

    def _value(self, node: ast.expr) -> Value:
        value = self._evaluate(node)
        if isinstance(value, Constant) and isinstance(value.value, Data):  # As `warpsize` is.
            return value.value
        return value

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
            name, result = self._translate(function._func, [x.type for x in given])
            return Data(f"{name}({', '.join(x.code for x in given)})", result)
        keywords = {key: x.value for key, x in named.items() if isinstance(x, Constant)}
        if isinstance(function, ufunc):
            if invalid := named.keys() - (keywords.keys() & {"dtype"}):
                raise TypeError(f"'{invalid.pop()}' is an invalid keyword to ufunc {function.name}")
            return ufuncs.apply(function, args, self._mode, keywords.get("dtype"))
        constants = [x.value for x in args if isinstance(x, Constant)]
        if len(constants) + len(keywords) == len(args) + len(named):
            return Constant(function(*constants, **keywords))
        if isinstance(function, type) and issubclass(function, NUMBER_TYPES) and len(args) == 1:
            return cast(args[0], np.dtype(function))
        raise TypeError(
            f"Invalid function call '{getattr(function, '__name__', function)}'. Compiled code can "
            "call CuPy's ufuncs, such as `cupy.exp`, and functions with `rawkernel(device=True)`."
        )
