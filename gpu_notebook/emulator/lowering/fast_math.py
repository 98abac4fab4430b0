"""What `--use_fast_math` and `--ftz=true` do to the arithmetic of floats. Doubles are left alone.

The functions that `--use_fast_math` replaces are in `include/prelude/math_simd.h`.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterator

from gpu_notebook.emulator import options
from gpu_notebook.emulator.ir import nodes, ops
from gpu_notebook.emulator.ir.nodes import Constant, Function, Instruction, Value
from gpu_notebook.emulator.lowering.builder import Builder
from gpu_notebook.emulator.lowering.fusion import fusable_products
from gpu_notebook.emulator.types import DOUBLE, FLOAT, I32, double_bits, double_from

_SMALLEST_NORMAL = 2.0**-126
_LARGEST_DIVISOR = 2.0**126  # The reciprocal of any more is subnormal.
# A sum with a constant of this size is zero or normal, even if the other term is an exact product.
_LARGE_TERM = 2.0**-70
_EXPONENT, _SIGN = 0x7F80_0000, 0x8000_0000
_ON_BITS = ("bitcast", "copysign", "is.fpclass")
_MAY_UNDERFLOW = ("fadd", "fsub", "fmul", "fdiv", "fma", "fmuladd", "fptrunc")
_CPU_FLUSHES = (*_MAY_UNDERFLOW, "compare", "sqrt")  # Others may become work on the bits.


def passes_for(attributes: str) -> list[Callable[[nodes.Kernel], None]]:
    """For a kernel with those attributes in clang's IR."""
    known = {
        options.APPROXIMATES_DIVISION: approximate_division,
        options.FLUSHES_SUBNORMALS: flush_subnormals,
    }
    return [run_pass for name, run_pass in known.items() if f'"{name}"' in attributes]


def cpu_flushes(attributes: str, kernel: nodes.Kernel) -> bool:
    """Whether the kernel must run with the CPU set to flush subnormal numbers."""
    return flush_subnormals in passes_for(attributes) and not _has_doubles(kernel)


def _has_doubles(kernel: nodes.Kernel) -> bool:
    values = (value for function in kernel.functions for value in function.instructions())
    return any(x.type == DOUBLE for value in values for x in (value, *value.operands))


def approximate_division(kernel: nodes.Kernel) -> None:
    """PTX's `div.approx` takes a divisor above 2^126 for infinite. Otherwise we keep all the bits.

    For `*x = 2 / *x;`

        %2: float = fdiv 2.0, %1 [may_fuse]

    becomes

        %2: float = intrinsic fabs %1
        %3: i1 = compare ogt %2, 8.507059173023462e+37
        %4: float = fmul %1, inf
        %5: float = select %3, %4, %1
        %6: float = fdiv 2.0, %5 [may_fuse]
    """
    for function in kernel.functions:
        for builder, value in _rebuilt(function):
            is_division = value.mnemonic == "fdiv" and value.type == FLOAT
            if is_division and value.operands[0] != _number(1):  # That is PTX's `rcp`.
                divisor = value.operands[1]
                size = builder.add(ops.Intrinsic("fabs"), FLOAT, divisor)
                is_huge = builder.compare("ogt", size, _number(_LARGEST_DIVISOR))
                infinite = builder.add(ops.Arithmetic("fmul"), FLOAT, divisor, _number(math.inf))
                value.operands[1] = builder.select(is_huge, infinite, divisor)
            builder.block.body.append(value)


def flush_subnormals(kernel: nodes.Kernel) -> None:
    """Arithmetic takes a subnormal float for zero, and gives zero for one. A copy keeps it.

    The CPU has a setting for that, which leaves this pass only constants and such operations as
    `fabs`. But it would flush doubles too, so a kernel that has any is flushed at each step, and
    takes up to three times as long. Nothing is added for a value that cannot be subnormal, as the
    sum here, or for a product that is only fused into sums.

    For `*x = *x + 1; *(double*)x = 0;`

        %2: float = fadd %1, 1.0 [may_fuse]

    becomes

        %2: i32 = bitcast %1
        %3: i32 = and %2, 2139095040
        %4: i1 = compare eq %3, 0
        %5: i32 = and %2, -2147483648
        %6: i32 = select %4, %5, %2
        %7: float = bitcast %6
        %8: float = fadd %7, 1.0 [may_fuse]
    """
    at_each_step = _has_doubles(kernel)
    for function in kernel.functions:
        fused, normal = fusable_products(function), _never_subnormal(function)
        results: dict[Instruction, Value] = {}
        for builder, value in _rebuilt(function):
            is_left_to_cpu = not at_each_step and _name(value) in _CPU_FLUSHES
            for position, operand in enumerate(value.operands if _computes(value) else ()):
                is_clear = operand in normal or (
                    is_left_to_cpu and isinstance(operand, Instruction)
                )
                if operand.type == FLOAT and not is_clear:
                    value.operands[position] = _flushed(builder, operand)
            if at_each_step and _may_underflow(value) and value not in fused:
                exact = builder.add(copy.copy(value), FLOAT, *value.operands)
                results[value] = _flushed(builder, exact)
            else:
                builder.block.body.append(value)
        function.replace(results)


def _rebuilt(function: Function) -> Iterator[tuple[Builder, Instruction]]:
    """Empties each block, and gives what it held with a builder that appends to it."""
    builder = Builder(function)
    function.blocks.remove(builder.block)
    for block in function.blocks:
        builder.block, body, block.body = block, block.body, []
        for value in body:
            builder.line = value.line
            yield builder, value


def _number(value: float) -> Constant:
    return Constant(FLOAT, double_bits(value))


def _name(value: Value) -> str:
    if isinstance(value, ops.Intrinsic):
        return value.name
    return value.mnemonic if isinstance(value, Instruction) else ""


def _computes(value: Value) -> bool:
    """Whether it treats floats as numbers."""
    kinds = ops.Arithmetic, ops.Compare, ops.Cast, ops.Intrinsic
    return isinstance(value, kinds) and _name(value) not in _ON_BITS


def _may_underflow(value: Instruction) -> bool:
    name = _name(value)
    if value.type != FLOAT or name not in _MAY_UNDERFLOW:
        return False
    terms = value.operands if name in ("fadd", "fsub") else value.operands[2:]
    sizes = (abs(double_from(term.bits)) for term in terms if isinstance(term, Constant))
    return not any(size >= _LARGE_TERM for size in sizes)


def _never_subnormal(function: Function) -> set[Value]:
    """Once the pass has run: what is computed, and what is chosen only among such values."""
    choices = {
        value: value.operands[1:] if isinstance(value, ops.Select) else value.operands
        for value in function.instructions()
        if isinstance(value, (ops.Select, nodes.Phi)) and value.type == FLOAT
    }
    normal: set[Value] = {*choices, *filter(_computes, function.instructions())}
    normal.update(x for each in choices.values() for x in each if _is_normal_constant(x))
    while mixed := [x for x in choices if x in normal and not normal.issuperset(choices[x])]:
        normal.difference_update(mixed)
    return normal


def _is_normal_constant(value: Value) -> bool:
    return isinstance(value, Constant) and not 0 < abs(double_from(value.bits)) < _SMALLEST_NORMAL


def _flushed(builder: Builder, value: Value) -> Value:
    if isinstance(value, Constant):
        return value if _is_normal_constant(value) else _number(double_from(value.bits) * 0)
    bits = builder.add(ops.Cast("bitcast"), I32, value)
    is_tiny = builder.compare("eq", builder.binary("and", bits, _EXPONENT), 0)
    kept = builder.select(is_tiny, builder.binary("and", bits, _SIGN), bits)
    return builder.add(ops.Cast("bitcast"), FLOAT, kept)
