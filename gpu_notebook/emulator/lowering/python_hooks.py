"""The hooks that a kernel in Python calls, for operations that C++ does not have.

Some carry facts in their symbols, after the prefix. All numbers have 64 bits.
"""

from __future__ import annotations

from urllib.parse import unquote

from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Constant, Fail, Failure, IndexFailure, Value, constant
from gpu_notebook.emulator.lowering.builder import Builder
from gpu_notebook.emulator.types import BOOL, I64, NO_VALUE

PREFIX = "__gn_python_"
# (index, each length): checks and wraps it. Then: the access, whether the index is signed, its
# axis, the number of axes, and the array's name.
INDEX = f"{PREFIX}index."
# (index, length): checks it, as CuPy's arrays do not wrap. Then, if known: the axis and the name.
IN_AXIS = f"{PREFIX}in_axis"
RAISE = f"{PREFIX}raise."  # Then a number, which is the title of the report.
IN_RANGE = f"{PREFIX}in_range"  # (value, stop, step)
SLICE_START = f"{PREFIX}slice_start"  # (index, length). It may be past the end.
FLOOR_DIVIDE, MODULO = f"{PREFIX}floor_divide", f"{PREFIX}modulo"  # By zero, they give zero.
SIZE = f"{PREFIX}size"  # (address of a variable), in bytes.


def call_hook(builder: Builder, name: str, values: list[Value]) -> list[Value]:
    if name.startswith(INDEX):
        return [_index(builder, name.removeprefix(INDEX), *values)]
    if name.startswith(IN_AXIS):
        return [_in_axis(builder, name.removeprefix(IN_AXIS), *values)]
    if name.startswith(RAISE):
        builder.end(Fail(Failure("exception", name.removeprefix(RAISE), "raised it")))
        builder.block = builder.new_block()
        return []
    if name == IN_RANGE:
        return [_in_range(builder, *values)]
    if name == SLICE_START:
        return [_slice_start(builder, *values)]
    if name == SIZE:
        (address,) = values
        assert isinstance(address, ops.Address)
        return [builder.add(ops.Size(address.region), I64)]
    quotient, remainder = _floor_divide(builder, *values)
    return [quotient if name == FLOOR_DIVIDE else remainder]


def _index(builder: Builder, facts: str, index: Value, *shape: Value) -> Value:
    action, signed, axis, _, name = facts.split(".", 4)
    length, is_signed = shape[int(axis)], signed == "1"
    failure = IndexFailure(
        "out-of-bounds",
        "",
        action,
        array=unquote(name),
        axis=int(axis),
        is_signed=is_signed,
        shape=tuple(x if builder.function.is_kernel else None for x in shape),
    )
    wrapped = index
    if is_signed:
        from_end = builder.binary("add", length, index)
        wrapped = builder.select(_is_negative(builder, index), from_end, index)
    if (
        isinstance(wrapped, Constant)
        and isinstance(length, Constant)
        and wrapped.bits < length.bits
    ):
        return wrapped
    fits = builder.add(ops.IsWithin("ult"), BOOL, wrapped, length)
    builder.add(ops.Require(failure), NO_VALUE, fits, index, length)
    return wrapped


def _in_axis(builder: Builder, facts: str, index: Value, length: Value) -> Value:
    place = "axis {1} of {2}".format(*unquote(facts).split(".", 2)) if facts else "an axis"

    def explain(bits: int, found: int) -> str:
        return f"used the index {constant(I64, bits).signed} on {place}, which has length {found}"

    fits = builder.compare("ult", index, length)
    failure = Failure("out-of-bounds", "out-of-bounds index", "", explain)
    builder.add(ops.Require(failure), NO_VALUE, fits, index, length)
    return index


def _is_negative(builder: Builder, value: Value) -> Value:
    if isinstance(value, Constant):
        return constant(BOOL, value.signed < 0)
    return builder.add(ops.IsNegative("slt"), BOOL, value, constant(I64, 0))


def _in_range(builder: Builder, value: Value, stop: Value, step: Value) -> Value:
    above, below = (builder.compare(predicate, value, stop) for predicate in ("sgt", "slt"))
    return builder.select(_is_negative(builder, step), above, below)


def _slice_start(builder: Builder, index: Value, length: Value) -> Value:
    from_end = builder.binary("add", length, index)
    clamped = builder.select(builder.compare("slt", from_end, 0), constant(I64, 0), from_end)
    return builder.select(_is_negative(builder, index), clamped, index)


def _floor_divide(builder: Builder, dividend: Value, divisor: Value) -> tuple[Value, Value]:
    if isinstance(divisor, Constant) and divisor.signed > 0 and divisor.bits.bit_count() == 1:
        quotient = builder.binary("ashr", dividend, divisor.bits.bit_length() - 1)
        return quotient, builder.binary("and", dividend, divisor.bits - 1)
    quotient = builder.add(ops.FloorDivide(), I64, dividend, divisor)
    remainder = builder.binary("sub", dividend, builder.binary("mul", quotient, divisor))
    has_none = builder.compare("ult", builder.binary("add", divisor, 1), 2)  # It is 0 or -1.
    return quotient, builder.select(has_none, constant(I64, 0), remainder)
