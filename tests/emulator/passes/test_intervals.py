"""Folding against NumPy, and intervals against every result that folding gives."""

import itertools

import numpy as np
import pytest

from gpu_notebook.emulator.analysis import intervals
from gpu_notebook.emulator.analysis.intervals import Interval
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.folding import evaluate
from gpu_notebook.emulator.ir.nodes import constant
from gpu_notebook.emulator.types import BOOL, I8, integer

ORDERS = {"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal}
SIGNED = {
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "eq": np.equal, "ne": np.not_equal},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor},
    **{"shl": np.left_shift, "ashr": np.right_shift, "smin": np.minimum, "smax": np.maximum},
    **{"sdiv": lambda a, b: np.trunc(a / b), "srem": np.fmod, "floordivide": np.floor_divide},
    **{f"s{name}": function for name, function in ORDERS.items()},
}
UNSIGNED = {
    **{"lshr": np.right_shift, "udiv": np.floor_divide, "urem": np.remainder},
    **{"umin": np.minimum, "umax": np.maximum},
    **{f"u{name}": function for name, function in ORDERS.items()},
}
NAMES = [*SIGNED, *UNSIGNED]


def instruction(name, type):
    operands = [ops.Parameter(0, type=type), ops.Parameter(8, type=type)]
    if name in ("eq", "ne") or name[1:] in ORDERS:
        return ops.Compare(name, type=BOOL, operands=operands)
    if name == "floordivide":
        return ops.FloorDivide(type=type, operands=operands)
    kind = ops.Intrinsic if name[1:] in ("min", "max") else ops.Arithmetic
    return kind(name, type=type, operands=operands)


def all_intervals(type):
    low, high, _ = intervals.anything(type.bits)
    ends = itertools.combinations_with_replacement(range(low, high + 1), 2)
    return [Interval(*pair) for pair in ends]


def assert_covered(value, operands):
    found = intervals.of_instruction(value, operands)
    for numbers in itertools.product(*(range(low, high + 1) for low, high, _ in operands)):
        result = evaluate(value, [constant(value.operands[0].type, x) for x in numbers])
        assert result is None or found.low <= result.signed <= found.high, (operands, numbers)


@pytest.mark.parametrize("name", NAMES)
def test_folding_agrees_with_numpy(name):
    value, dtype = instruction(name, I8), np.int8 if name in SIGNED else np.uint8
    for pair in itertools.product((-128, -77, -2, -1, 0, 1, 2, 7, 8, 100, 127), repeat=2):
        result = evaluate(value, [constant(I8, number) for number in pair])
        is_long_shift = name in ops.SHIFTS and not 0 <= pair[1] < 8
        if is_long_shift or (name in (*ops.DIVISIONS, "floordivide") and pair[1] in (0, -1)):
            assert result is None
        else:
            expected = (SIGNED | UNSIGNED)[name](*np.array(pair).astype(dtype)[:, None])
            assert result == constant(value.type, int(expected[0])), pair


@pytest.mark.parametrize("name", NAMES)
def test_an_interval_holds_every_result(name):
    for type in (integer(3), BOOL) if name in ("and", "or", "xor", "eq") else (integer(3),):
        for operands in itertools.product(all_intervals(type), repeat=2):
            assert_covered(instruction(name, type), operands)


@pytest.mark.parametrize(("opcode", "bits"), [("zext", 8), ("sext", 8), ("trunc", 2), ("trunc", 1)])
def test_an_interval_holds_every_cast(opcode, bits):
    cast = ops.Cast(opcode, type=integer(bits), operands=[ops.Parameter(0, type=integer(4))])
    for interval in all_intervals(integer(4)):
        assert_covered(cast, [interval])
