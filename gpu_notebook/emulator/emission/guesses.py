"""Values that very likely have a simpler shape than the analysis can prove.

In Python a negative index counts from the end, so `a[i - 1]` is varying though `i - 1` is linear.
Such a value carries a guess, the index as it is, and a scalar test of the first and last active
lanes that shows when the guess is right. Both pass through the arithmetic of an address. An access
then tries one vector move, and the value itself is computed only where that fails.
"""

from __future__ import annotations

import functools
from collections.abc import Callable

from gpu_notebook.emulator.analysis import shapes
from gpu_notebook.emulator.analysis.shapes import UNIFORM, VARYING, Kind
from gpu_notebook.emulator.emission.arithmetic import compute
from gpu_notebook.emulator.emission.lanes import Lanes, Vectors
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.types import BOOL

_TRUE = Lanes(BOOL, UNIFORM, ("true",))


class Guessed(Lanes):
    """A varying value, which equals `guess` in all active lanes if the flag `is_right` is set."""

    guess: Lanes
    is_right: str
    _compute: Callable[[], Lanes]

    @property
    def parts(self) -> tuple[str, ...]:  # type: ignore[override]
        """Each use computes it afresh, so that a rare one costs the usual path nothing."""
        return self._compute().parts


def compute_varying(vectors: Vectors, value: ops.Pure, operands: list[Lanes], mask: str) -> Lanes:
    guesses = [each.guess if isinstance(each, Guessed) else each for each in operands]
    tests = [each.is_right for each in operands if isinstance(each, Guessed)]
    exact = functools.partial(compute, vectors, value, VARYING, operands)
    guess = None
    match value:
        case ops.IsNegative() if guesses[0].shape.stride:
            guess = Lanes(BOOL, UNIFORM, ("false",))
            tests += _tests_of_ends(vectors, guesses[0], "sge", "0", mask)
        case ops.IsWithin() if guesses[0].shape.stride and operands[1].kind is Kind.UNIFORM:
            guess = _TRUE
            tests += _tests_of_ends(vectors, guesses[0], "ult", operands[1].first, mask)
        case ops.Select(operands=[ops.IsNegative(), _, _]) if tests and guesses[2].shape.stride:
            guess = guesses[2] if isinstance(operands[0], Guessed) else None
        case ops.Offset() | ops.Arithmetic() if tests:
            shape = shapes.of_arithmetic(value, [each.shape for each in guesses], vectors.count)
            guess = compute(vectors, value, shape, guesses) if shape.stride else None
    if guess is None:
        return exact()
    result = Guessed(value.type, VARYING, ())
    result.guess, result._compute = guess, exact
    result.is_right = functools.reduce(lambda a, b: vectors.emit(f"and i1 {a}, {b}"), tests)
    return result


def _tests_of_ends(
    vectors: Vectors, lanes: Lanes, predicate: str, bound: str, mask: str
) -> list[str]:
    """The active lanes' values lie between those of the first and the last."""
    emit, word = vectors.emit, vectors.mask_type
    before, after = (
        emit(f"zext {word} {emit(f'call {word} @llvm.{count}({word} {mask}, i1 false)')} to i64")
        for count in ("cttz", "ctlz")
    )
    tests = [vectors.is_linear(lanes)] if lanes.kind is Kind.WIDENED else []
    for lane in before, emit(f"sub i64 {vectors.count - 1}, {after}"):
        end = emit(f"add i64 {lanes.first}, {emit(f'mul i64 {lane}, {lanes.shape.stride}')}")
        tests.append(emit(f"icmp {predicate} i64 {end}, {bound}"))
    return tests
