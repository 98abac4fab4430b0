"""Roughly how many instructions a thread will run, before it has run.

It only decides whether a launch is worth a tuned build, so it may be far out. A loop's rounds are
known if a counter moves evenly towards a bound, and all of that follows from the launch's numbers.
`for (int i = t; i < n; i += 32)` has `n / 32` of them, since the first thread stands for all.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from typing import NamedTuple

from gpu_notebook.emulator.analysis.loops import Loop, Loops
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Branch, Constant, Function, Phi, Value

_UNKNOWN_ROUNDS = 16
_ATOMIC_COST = 100  # In instructions, as a first build takes a lock for each lane.
_MAX_TERMS = 32  # Of one formula. Each is worked out again for a launch.
_OPERATORS: dict[str, Callable[[float, float], float]] = {
    **dict.fromkeys(("add", "fadd", "offset"), operator.add),
    **dict.fromkeys(("sub", "fsub"), operator.sub),
    **dict.fromkeys(("mul", "fmul"), operator.mul),
    **dict.fromkeys(("sdiv", "udiv", "fdiv", "floordivide"), lambda a, b: a / b if b else 0),
    **dict.fromkeys(("lshr", "ashr"), lambda a, b: a / 2 ** min(abs(b), 64)),
    **dict.fromkeys(("smin", "umin"), min),
    **dict.fromkeys(("smax", "umax", "select"), max),
    "shl": lambda a, b: a * 2 ** min(abs(b), 64),
}


class Given(NamedTuple):
    """An integer among the kernel's parameters."""

    offset: int
    size: int


class _Term(NamedTuple):
    operator: str
    left: Formula
    right: Formula


Formula = int | str | Given | _Term  # A string names a special register.
Numbers = Callable[[str | Given], int]


class _Loop(NamedTuple):
    instructions: int  # Of one round, without inner loops.
    parent: int | None
    rounds: list[Formula]  # One for each way out that is understood.


class Effort:
    """It keeps nothing of the IR."""

    def __init__(self, function: Function, loops: Loops) -> None:
        sizes = dict.fromkeys([None, *loops.all], 0)
        for block in function.blocks:
            atomics = sum(isinstance(value, ops.Atomic) for value in block.body)
            sizes[loops.innermost.get(block)] += len(block.body) + 1 + _ATOMIC_COST * atomics
        numbers = {loop: number for number, loop in enumerate(loops.all)}
        self._outside = sizes[None]
        self._loops = [
            _Loop(sizes[loop], numbers[loop.parent] if loop.parent else None, list(_rounds(loop)))
            for loop in loops.all
        ]

    def instructions(self, numbers: Numbers) -> float:
        total: float = self._outside
        repeats: list[float] = []
        for loop in self._loops:
            counts = (abs(_value(formula, numbers)) for formula in loop.rounds)
            rounds = max(min(counts, default=_UNKNOWN_ROUNDS), 1)
            repeats.append(rounds * (1 if loop.parent is None else repeats[loop.parent]))
            total += repeats[-1] * loop.instructions
        return math.inf if math.isnan(total) else total


def _rounds(loop: Loop) -> Iterator[Formula]:
    for block in loop.blocks:
        if isinstance(block.end, Branch) and not loop.blocks.issuperset(block.successors):
            for compare in _comparisons(block.end.operands[0]):
                for counter, bound in compare.operands, compare.operands[::-1]:
                    if (found := _count(loop, _uncast(counter), bound)) is not None:
                        yield found


def _comparisons(flag: Value) -> Iterator[ops.Compare]:
    pending = [flag]
    for _ in range(_MAX_TERMS):
        match pending and pending.pop():
            case ops.Compare() as compare:
                yield compare
            case ops.Arithmetic(operands=operands) | ops.Select(operands=operands):
                pending += operands
            case Phi(sources, operands=operands):  # An `&&` with a load on its right.
                pending += [*operands, *(x for source in sources for x in source.end.operands)]


def _count(loop: Loop, counter: Value, bound: Value) -> Formula | None:
    if not (isinstance(counter, Phi) and counter in loop.header.phis):
        return None
    later = counter.incoming(loop.latches[0])
    if not (isinstance(later, ops.Arithmetic) and later.opcode in ("add", "sub")):
        return None
    steps = [operand for operand in later.operands if operand is not counter]
    distance = ops.Arithmetic("sub", operands=[bound, counter])
    rounds = ops.Arithmetic("sdiv", operands=[distance, *steps])
    return _formula(rounds, iter(range(_MAX_TERMS))) if len(steps) == 1 else None


def _steps_from(value: Value, phi: Phi) -> bool:
    return isinstance(value, ops.Arithmetic) and any(phi is operand for operand in value.operands)


def _uncast(value: Value) -> Value:
    while isinstance(value, ops.Cast):
        value = value.operands[0]
    return value


def _formula(value: Value, allowance: Iterator[int]) -> Formula | None:
    """A counter counts as where it starts, and another phi as its first operand."""
    if next(allowance, None) is None:
        return None
    match value := _uncast(value):
        case Constant() if not value.type.is_float:
            return value.signed
        case ops.Special(register):
            return register
        case ops.Parameter(offset) if not value.type.is_float:
            return Given(offset, value.type.size)
        case Phi():
            start = min(value.operands, key=lambda operand: _steps_from(operand, value))
            return _formula(start, allowance)
        case ops.Keep() | ops.Intrinsic("ceil" | "floor"):
            return _formula(value.operands[0], allowance)
        case ops.Pure() if (name := getattr(value, "name", value.mnemonic)) in _OPERATORS:
            left, right = (_formula(operand, allowance) for operand in value.operands[-2:])
            return None if left is None or right is None else _Term(name, left, right)
    return None


def _value(formula: Formula, numbers: Numbers) -> float:
    if isinstance(formula, int):
        return float(formula)
    if isinstance(formula, _Term):
        left, right = _value(formula.left, numbers), _value(formula.right, numbers)
        return _OPERATORS[formula.operator](left, right)
    return float(numbers(formula))
