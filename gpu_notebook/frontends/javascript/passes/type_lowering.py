"""Giving each number the narrowest type in which it means what JavaScript means.

A whole number is int32 or int64 if its range fits, or float32 if it is small but may be NaN; and
else float64, as in JavaScript. Any other is float32, unless `Precision` finds that it needs more.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np

from gpu_notebook.codegen import control, ir
from gpu_notebook.frontends.javascript.passes import exact_roots, ranges
from gpu_notebook.frontends.javascript.passes.precision import MAX_WHOLE, Precision
from gpu_notebook.frontends.javascript.passes.ranges import ANY, Ranges, within
from gpu_notebook.frontends.javascript.passes.type_inference import (
    CLOSED,
    ROOTS_AND_LOGARITHMS,
    Kind,
    Kinds,
)
from gpu_notebook.frontends.javascript.translation.kernel import Translation
from gpu_notebook.frontends.javascript.translation.library import BITS, COMPARISONS, ROUNDINGS

_WHOLE_TYPES = ["bool", "int32", "int64", "float64"]


class Narrowing:
    """`elements` has each input's dtype. `key` is the number of the buffer of the random key."""

    def __init__(
        self,
        kernel: Translation,
        kinds: Kinds,
        found: Ranges,
        elements: Sequence[str],
        key: int,
    ) -> None:
        builder, threads, position = kernel.builder, kernel.threads, kernel.position[3]
        self._kinds, self._ranges = kinds, found
        self.types = kinds
        self._precision = Precision(builder.body, kinds, found, kernel.is_image)
        self._numbers = itertools.count(builder.count)
        self._made: dict[int, int] = {}
        self._dtypes: dict[int, str] = {}
        self._elements = elements
        # Each element of an integer array: whether it exists, and it as an integer or else 0.
        self._integers: dict[ir.Operand, tuple[int, int]] = {}
        self._out: list[control.Statement] = []
        self.names, self._given_names = dict(builder.names), builder.names
        self._threads, self._key, self._draws = threads, next(self._numbers), next(self._numbers)
        self._dtypes |= {self._key: "int64", self._draws: "int64"}
        self.names |= {self._key: "key", self._draws: "draws"}
        self._out.append(ir.Load(self._key, "int64", key, ir.Access(0, ())))
        self._out.append(control.Assign(self._draws, self._as("int64", position)))
        self._all(builder.body)
        self.needed = control.needed(self._out)
        self.body = control.pruned(self._out, self.needed)
        fractions = (self._made.get(x, x) for x in self._precision.indexing if kinds.is_real(x))
        self.exact_for_indices = {x for x in fractions if x in self.needed}
        self.is_random = self._key in self.needed
        kept = [name for name in (*builder.variables, self._draws) if name in self.needed]
        self.variables = {name: self.dtype(name) for name in kept}

    def dtype(self, operand: ir.Operand) -> str:
        """Of a value before or after narrowing."""
        if isinstance(operand, int) and operand in self._dtypes:
            return self._dtypes[operand]
        kind, found = self._kinds.of(operand), self._ranges.of(operand)
        if Kind.REAL in kind:
            is_exact = isinstance(operand, int) and self._precision.is_exact(operand)
            return "float64" if is_exact else "float32"
        if found == ANY:
            return "float32" if self._fits_float32(operand) else "float64"
        return "bool" if kind is Kind.BOOL else "int32" if within(found, ranges.INT32) else "int64"

    def _fits_float32(self, *wholes: ir.Operand) -> bool:
        return self._ranges.size(*wholes) <= MAX_WHOLE

    def _holding(self, *wholes: ir.Operand) -> str:
        """A type that holds them all."""
        if "float32" in (dtypes := [*map(self.dtype, wholes)]):
            return "float32" if self._fits_float32(*wholes) else "float64"
        return max("int32", *dtypes, key=_WHOLE_TYPES.index)

    def _emit(self, dtype: str, op: str, *operands: ir.Operand) -> int:
        self._out.append(ir.Compute(name := next(self._numbers), dtype, op, operands))
        self._dtypes[name] = dtype
        return name

    def _as(self, dtype: str, operand: ir.Operand) -> ir.Operand:
        if dtype == "float32" and operand in self._integers:
            return self._element(dtype, operand, math.nan)
        operand = self._made.get(operand, operand) if isinstance(operand, int) else operand
        if isinstance(operand, ir.Constant):
            return _constant(dtype, float(operand.text))
        return operand if self.dtype(operand) == dtype else self._emit(dtype, "cast", operand)

    def _apply(self, dtype: str, op: str, work: str, operands: Sequence[ir.Operand]) -> int:
        return self._emit(dtype, op, *(self._as(work, operand) for operand in operands))

    def _nested(self, body: Sequence[control.Statement]) -> list[control.Statement]:
        outer, self._out = self._out, []
        self._all(body)
        inner, self._out = self._out, outer
        return inner

    def _all(self, body: Sequence[control.Statement]) -> None:
        for statement in body:
            if isinstance(statement, ir.Compute):
                self._define(statement)
            elif isinstance(statement, control.Read):
                self._read(statement)
            else:
                typed = self._typed(statement)
                self._out.append(typed)

    def _define(self, made: ir.Compute) -> None:
        value = self._value(made)
        if made.op != "index":  # An index keeps the integer type that it has.
            value = self._as(self.dtype(made.name), value)
        if isinstance(value, ir.Constant):
            value = self._emit(value.dtype, "copy", value)
        self._made[made.name] = value
        if made.name in self._given_names:
            self.names.setdefault(value, self._given_names[made.name])

    def _read(self, read: control.Read) -> None:
        """An integer becomes a float, since it is NaN if it does not exist."""
        dtype = self._elements[read.buffer]
        axes = tuple(map(self._index, read.indices)), tuple(map(self._index, read.lengths))
        name = read.name if dtype == "float32" else next(self._numbers)
        self._out.append(control.Read(name, dtype, read.buffer, *axes))
        if dtype != "float32":
            self._dtypes[name] = dtype
            tests = [self._emit("bool", "inside", *axis) for axis in zip(*axes, strict=True)]
            exists = functools.reduce(functools.partial(self._emit, "bool", "and"), tests)
            self._integers[read.name] = exists, name
            self._made[read.name] = self._element(self.dtype(read.name), read.name, math.nan)

    def _element(self, dtype: str, x: ir.Operand, missing: float) -> int:
        exists, integer = self._integers[x]
        return self._emit(
            dtype, "where", exists, self._as(dtype, integer), _constant(dtype, missing)
        )

    def _typed(self, statement: control.Statement) -> control.Statement:
        match statement:
            case ir.Store(buffer, access, value):
                return ir.Store(buffer, access, self._as("float32", value))
            case control.Assign(variable, value):
                return control.Assign(variable, self._as(self.dtype(variable), value))
            case control.Require(condition, site, values):
                return control.Require(
                    self._as("bool", condition), site, (*map(self._index, values),)
                )
            case control.If(condition, then, otherwise):
                return control.If(
                    self._as("bool", condition), self._nested(then), self._nested(otherwise)
                )
            case control.Block(label, body):
                return control.Block(label, self._nested(body))
            case control.Repeat(body):
                return control.Repeat(self._nested(body))
        return statement

    def _value(self, made: ir.Compute) -> ir.Operand:
        """In any type that holds it."""
        op, operands, dtype = made.op, made.operands, self.dtype(made.name)
        if op == "copy":
            return self._emit(self.dtype(operands[0]), op, *operands)
        if op in ("number", "fround"):
            return self._as(dtype, operands[0])
        if op == "truth" and self.dtype(operands[0]) == "bool":
            return operands[0]
        if op in ("truth", "not", *COMPARISONS):
            return self._apply(
                "bool", op, "bool" if op == "not" else self._common(operands), operands
            )
        if op == "inside":
            return self._emit("bool", op, *map(self._index, operands))
        if op == "where":
            chosen = (self._as(dtype, operand) for operand in operands[1:])
            return self._emit(dtype, op, self._as("bool", operands[0]), *chosen)
        if op in BITS:
            result = "int64" if op == "shift_unsigned" else "int32"
            return self._emit(result, op, *map(self._bits, operands))
        if op in ("index", "sign", *ROUNDINGS):
            return self._index(operands[0]) if op == "index" else self._rounded(op, operands[0])
        if op == "random":
            return self._random()
        if op in ROOTS_AND_LOGARITHMS and dtype == "float64":
            return exact_roots.in_float64(self._emit, op, [self._as(dtype, x) for x in operands])
        if op in CLOSED and not self._kinds.is_real(made.name):
            dtype = self._holding(made.name, *operands)
        return self._apply(dtype, op, dtype, operands)

    def _common(self, operands: Sequence[ir.Operand]) -> str:
        """The type of a comparison. Beside a float32, a literal or a quotient is one too."""
        kinds, others = self._kinds, [x for x in operands if x not in self._integers]
        if not kinds.is_real(*operands):
            is_small = all(self._ranges.size(x) < MAX_WHOLE for x in others)
            if len(operands) - len(others) == 1 and is_small:
                return "float32"  # Rounding the element cannot take it past the other.
            return self._holding(*operands)
        values = [x for x in operands if isinstance(x, int)]
        has_float32 = any(kinds.is_real(x) and self.dtype(x) == "float32" for x in values)
        for x in values:
            yields = kinds.is_ratio(x) or (
                kinds.is_real(x) and kinds.source(x) not in self._precision.indexing
            )
            if self.dtype(x) == "float32" or (has_float32 and yields):
                continue
            if self.dtype(x) == "float64" or not self._fits_float32(x):
                return "float64"
        return "float32"

    def _rounded(self, op: str, x: ir.Operand) -> ir.Operand:
        if op in ("floor", "trunc") and (quotient := self._quotient(x)) is not None:
            return quotient
        if op != "sign" and not self._kinds.is_real(x):
            return x
        work = "float64" if isinstance(x, ir.Constant) else self.dtype(x).replace("bool", "int32")
        return self._apply(work, op, work, [x])

    def _quotient(self, x: ir.Operand) -> int | None:
        """Its whole part by an integer division, if it is a ratio that is not negative."""
        made = self._kinds.made.get(x) if isinstance(x, int) else None
        if made is None or made.op != "divide" or not self._kinds.is_ratio(made.name):
            return None
        if not all(
            within(self._ranges.of(y), (n, ranges.INT32[1])) for n, y in enumerate(made.operands)
        ):
            return None
        return self._apply("int32", "divide", "int32", made.operands)

    def _index(self, x: ir.Operand) -> ir.Operand:
        if (quotient := self._quotient(x)) is not None:
            return quotient
        if x in self._integers:
            return self._element(self.dtype(self._integers[x][1]), x, ranges.INT32[0])
        x = self._made.get(x, x) if isinstance(x, int) else x
        if (dtype := self.dtype(x)).startswith("float"):
            return self._apply(
                "int32", "index", "float64" if isinstance(x, ir.Constant) else dtype, [x]
            )
        return self._as(dtype.replace("bool", "int32"), x)

    def _bits(self, x: ir.Operand) -> ir.Operand:
        if (quotient := self._quotient(x)) is not None:
            return quotient
        if x in self._integers:
            return self._as("int32", self._integers[x][1])
        if self.dtype(x) == "float32" and not self._kinds.is_real(x):
            exists = self._apply("bool", "equal", "float32", [x, x])
            x = self._emit(
                "float32", "where", exists, self._as("float32", x), _constant("float32", 0)
            )
            return self._as("int32", x)
        if self.dtype(x).startswith("float"):
            return self._apply("int32", "wrap", "float64", [x])
        return self._as("int32", x)

    def _random(self) -> int:
        """A thread's draws are as far apart as there are threads."""
        draws = self._emit("int64", "copy", self._draws)
        later = self._emit("int64", "add", draws, self._as("int64", self._threads))
        self._out.append(control.Assign(self._draws, later))
        return self._emit("float32", "random", self._key, draws)


def _constant(dtype: str, number: float) -> ir.Constant:
    """Integers wrap. One is made of NaN only for a variable that is assigned before it is read."""
    if not dtype.startswith("float"):
        return ir.constant(
            np.uint64(int(number) % 2**64 if math.isfinite(number) else 0).astype(dtype)
        )
    with np.errstate(over="ignore"):
        return ir.constant(np.dtype(dtype).type(number))
