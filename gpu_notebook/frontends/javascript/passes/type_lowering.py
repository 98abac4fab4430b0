"""Type lowering: each number gets the narrowest dtype in which it means what JavaScript means.

An integer is int32 or int64 if its range fits, or float32 if it is small but may be NaN; and else
float64, as in JavaScript. A real is what `precision.py` says. The pass rewrites each operation for
those dtypes, puts casts between them, and drops dead code. It decides nothing from the device:
adapters without float64 are left to `float32_fallback.py`.

    number = divide (x, 3)              int32 = divide (x, 3)       x is an int32 from 0 up
    number = floor (that)
    number = multiply (v, x)            float32 = cast (x)          v is a float32
                                        float32 = multiply (v, that)
"""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Sequence

import numpy as np

from gpu_notebook.codegen import ir
from gpu_notebook.frontends.javascript import untyped
from gpu_notebook.frontends.javascript.passes import exact_roots, ranges
from gpu_notebook.frontends.javascript.passes.precision import Precision
from gpu_notebook.frontends.javascript.passes.type_inference import INTEGER_ARITHMETIC, Type
from gpu_notebook.frontends.javascript.translation.kernel import Translation
from gpu_notebook.support import dtypes

_INTEGER_DTYPES = ["bool", "int32", "int64", "float64"]  # Each holds the values of those before it.


class TypeLowering:
    """`elements` has each input's dtype. The random key is in the buffer after the results."""

    def __init__(self, kernel: Translation, precision: Precision, elements: Sequence[str]) -> None:
        self._precision, self._ranges, self.types = precision, precision.ranges, precision.types
        self._kernel, self._elements = kernel, elements
        self._out = out = ir.Builder(kernel.builder.count)
        self._lowered: dict[ir.Operand, int] = {}  # The typed value that replaces an untyped one.
        # Each element of an integer array: whether it exists, and it as an integer or else 0.
        self._integers: dict[ir.Operand, tuple[int, int]] = {}
        self._key, self._draws = out.new("int64"), out.new("int64")
        self.names = kernel.builder.names | {self._key: "key", self._draws: "draws"}
        key_buffer = len(kernel.inputs) + len(kernel.widths)
        out.add(ir.Load(self._key, "int64", key_buffer, ir.Access(0, ())))
        out.add(ir.Assign(self._draws, self._as("int64", kernel.position[-1])))
        body = out.body + out.rewrite(kernel.builder.body, self._lower)
        self.needed = ir.needed(body)
        self.body = ir.pruned(body, self.needed)
        fractions = {self._lowered.get(x, x) for x in precision.indexing if self.types.is_real(x)}
        self.exact_for_indices = fractions & self.needed
        self.is_random = self._key in self.needed
        variables = (*kernel.builder.variables, self._draws)
        self.variables = {name: self.dtype(name) for name in variables if name in self.needed}

    def dtype(self, x: ir.Operand) -> str:
        """Of an untyped value or a typed one."""
        if x in self._out.dtypes:
            return self._out.dtype(x)
        if self.types.is_real(x):
            return self._precision.dtype(x)
        if self._ranges.of(x) == ranges.ANY:
            return self._float_holding(x)
        if self.types.of(x) is Type.BOOL:
            return "bool"
        return "int32" if ranges.within(self._ranges.of(x), ranges.INT32) else "int64"

    def _float_holding(self, *integers: ir.Operand) -> str:
        return "float32" if self._ranges.size(*integers) <= ranges.FLOAT32_LIMIT else "float64"

    def _dtype_holding(self, *integers: ir.Operand) -> str:
        """One that holds them all, and is no bool."""
        given = [self.dtype(x) for x in integers]
        if "float32" in given:
            return self._float_holding(*integers)
        return max("int32", *given, key=_INTEGER_DTYPES.index)

    def _as(self, dtype: str, x: ir.Operand) -> ir.Operand:
        if dtype == "float32" and x in self._integers:
            return self._element(dtype, x, math.nan)
        x = self._lowered.get(x, x)
        if isinstance(x, ir.Constant):
            return _constant(dtype, float(x.text))
        return x if self.dtype(x) == dtype else self._out.emit(dtype, "cast", x)

    def _apply(self, dtype: str, op: str, operand_dtype: str, *operands: ir.Operand) -> int:
        return self._out.emit(dtype, op, *(self._as(operand_dtype, x) for x in operands))

    def _lower(self, instruction: ir.Instruction) -> ir.Instruction | None:
        match instruction:
            case ir.Compute():
                self._lower_compute(instruction)
            case ir.Read():
                self._lower_read(instruction)
            case ir.Store(buffer, access, value):
                return ir.Store(buffer, access, self._as("float32", value))
            case ir.Assign(variable, value):
                return ir.Assign(variable, self._as(self.dtype(variable), value))
            case ir.Require(condition, site, values):
                return ir.Require(self._as("bool", condition), site, self._indices(values))
            case ir.If(condition):
                return dataclasses.replace(instruction, condition=self._as("bool", condition))
            case _:
                return instruction
        return None

    def _lower_compute(self, compute: ir.Compute) -> None:
        value = self._value(compute)
        if compute.op != "index":  # An index keeps the integer dtype that it has.
            value = self._as(self.dtype(compute.name), value)
        if isinstance(value, ir.Constant):
            value = self._out.emit(value.dtype, "copy", value)
        self._lowered[compute.name] = value
        if compute.name in self._kernel.builder.names:
            self.names.setdefault(value, self._kernel.builder.names[compute.name])

    def _lower_read(self, read: ir.Read) -> None:
        """An integer becomes a float, since it is NaN if it does not exist."""
        out, dtype = self._out, self._elements[read.buffer]
        indices, lengths = self._indices(read.indices), self._indices(read.lengths)
        name = read.name if dtype == "float32" else out.new(dtype)
        out.add(ir.Read(name, dtype, read.buffer, indices, lengths))
        if dtype != "float32":
            tests = [out.emit("bool", "inside", *x) for x in zip(indices, lengths, strict=True)]
            exists = functools.reduce(functools.partial(out.emit, "bool", "and"), tests)
            self._integers[read.name] = exists, name
            self._lowered[read.name] = self._element(self.dtype(read.name), read.name, math.nan)

    def _element(self, dtype: str, x: ir.Operand, missing: float) -> int:
        exists, integer = self._integers[x]
        converted = self._as(dtype, integer)
        return self._out.emit(dtype, "where", exists, converted, _constant(dtype, missing))

    def _value(self, compute: ir.Compute) -> ir.Operand:
        """In any dtype that holds it."""
        op, operands, dtype = compute.op, compute.operands, self.dtype(compute.name)
        emit = self._out.emit
        match op, operands:
            case "copy", [variable]:
                return emit(self.dtype(variable), op, variable)
            case "number" | "fround", [x]:
                return self._as(dtype, x)
            case "truth", [x] if self.dtype(x) == "bool":
                return x
            case "not", [x]:
                return self._apply("bool", op, "bool", x)
            case "index", [x]:
                return self._index(x)
            case "inside", _:
                return emit("bool", op, *self._indices(operands))
            case "where", [condition, a, b]:
                condition = self._as("bool", condition)
                return emit(dtype, op, condition, self._as(dtype, a), self._as(dtype, b))
            case "random", _:
                return self._random()
        if op in untyped.PREDICATES:
            return self._apply("bool", op, self._comparison_dtype(operands), *operands)
        if op in untyped.BITWISE:
            result = "int64" if op == "shift_unsigned" else "int32"
            return emit(result, op, *map(self._to_int32, operands))
        if op in ("sign", *untyped.ROUNDINGS):
            return self._rounded(op, operands[0])
        if op in untyped.ROOTS_AND_LOGARITHMS and dtype == "float64":
            return exact_roots.expand(self._out, op, [self._as(dtype, x) for x in operands])
        if op in INTEGER_ARITHMETIC and not self.types.is_real(compute.name):
            dtype = self._dtype_holding(compute.name, *operands)
        return self._apply(dtype, op, dtype, *operands)

    def _comparison_dtype(self, operands: Sequence[ir.Operand]) -> str:
        """Beside a float32, a literal or a quotient is one too."""
        types, others = self.types, [x for x in operands if x not in self._integers]
        if not types.is_real(*operands):
            is_small = all(self._ranges.size(x) < ranges.FLOAT32_LIMIT for x in others)
            if len(operands) - len(others) == 1 and is_small:
                return "float32"  # Rounding the element cannot take it past the other.
            return self._dtype_holding(*operands)
        values = [x for x in operands if isinstance(x, int)]
        has_float32 = any(types.is_real(x) and self.dtype(x) == "float32" for x in values)
        for x in values:
            is_indexing = types.flow.copy_of.get(x, x) in self._precision.indexing
            may_round = types.is_ratio(x) or (types.is_real(x) and not is_indexing)
            if self.dtype(x) == "float32" or (has_float32 and may_round):
                continue
            if "float64" in (self.dtype(x), self._float_holding(x)):
                return "float64"
        return "float32"

    def _rounded(self, op: str, x: ir.Operand) -> ir.Operand:
        if op in ("floor", "trunc") and (quotient := self._integer_division(x)) is not None:
            return quotient
        if op != "sign" and not self.types.is_real(x):
            return x
        dtype = "float64" if isinstance(x, ir.Constant) else _not_bool(self.dtype(x))
        return self._apply(dtype, op, dtype, x)

    def _integer_division(self, x: ir.Operand) -> int | None:
        """Its integer part, if it is a quotient of int32 that is defined and not negative."""
        quotient = self.types.flow.definitions.get(x)
        if quotient is None or quotient.op != "divide" or not self.types.is_ratio(x):
            return None
        dividend, divisor = map(self._ranges.of, quotient.operands)
        if dividend[0] < 0 or divisor[0] < 1 or max(dividend[1], divisor[1]) > ranges.INT32_MAX:
            return None
        return self._apply("int32", "divide", "int32", *quotient.operands)

    def _indices(self, operands: Sequence[ir.Operand]) -> tuple[ir.Operand, ...]:
        return tuple(map(self._index, operands))

    def _index(self, x: ir.Operand) -> ir.Operand:
        """Truncated to an integer dtype. NaN becomes an index that is out of range."""
        if (quotient := self._integer_division(x)) is not None:
            return quotient
        if x in self._integers:
            _, integer = self._integers[x]
            return self._element(self.dtype(integer), x, ranges.INT32_MIN)
        x = self._lowered.get(x, x)
        dtype = self.dtype(x)
        if not dtypes.of(dtype).is_float:
            return self._as(_not_bool(dtype), x)
        return self._apply("int32", "index", "float64" if isinstance(x, ir.Constant) else dtype, x)

    def _to_int32(self, x: ir.Operand) -> ir.Operand:
        """JavaScript's ToInt32, for a bit operator: it truncates and wraps, and NaN becomes 0."""
        if (quotient := self._integer_division(x)) is not None:
            return quotient
        if x in self._integers:
            _, x = self._integers[x]
        elif self.dtype(x) == "float32" and not self.types.is_real(x):
            exists = self._apply("bool", "equal", "float32", x, x)
            zero = _constant("float32", 0)
            x = self._out.emit("float32", "where", exists, self._as("float32", x), zero)
        elif dtypes.of(self.dtype(x)).is_float:
            return self._apply("int32", "wrap", "float64", x)
        return self._as("int32", x)

    def _random(self) -> int:
        """A thread's draws are as far apart as there are threads."""
        draws = self._out.emit("int64", "copy", self._draws)
        later = self._apply("int64", "add", "int64", draws, self._kernel.threads)
        self._out.add(ir.Assign(self._draws, later))
        return self._out.emit("float32", "random", self._key, draws)


def _not_bool(dtype: str) -> str:
    return "int32" if dtype == "bool" else dtype


def _constant(dtype: str, number: float) -> ir.Constant:
    """Integers wrap. One is made of NaN only for a variable that is assigned before it is read."""
    if not dtypes.of(dtype).is_float:
        bits = int(number) % 2**64 if math.isfinite(number) else 0
        return ir.constant(np.uint64(bits).astype(dtype))
    with np.errstate(over="ignore"):
        return ir.constant(np.dtype(dtype).type(number))
