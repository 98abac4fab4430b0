"""Values that very likely have a simpler shape than the analysis can prove.

In Python a negative index counts from the end, so `a[i - 1]` is varying though `i - 1` is linear.
Such a value carries a guess, the index as it is, and a scalar test that shows when the guess is
right. Both pass through the arithmetic of an address. An access then tries one vector move, and the
value itself is computed only where that fails. The check of an index has the guess that it holds.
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
    def parts(self) -> tuple[str, ...]:
        """Each use computes it afresh, so that a rare one costs the usual path nothing."""
        return self._compute().parts


def compute_varying(vectors: Vectors, value: ops.Pure, operands: list[Lanes], mask: str) -> Lanes:
    guesses = [each.guess if isinstance(each, Guessed) else each for each in operands]
    tests = [each.is_right for each in operands if isinstance(each, Guessed)]
    exact = functools.partial(compute, vectors, value, VARYING, operands, mask)
    guess = None
    match value:
        case ops.IsNegative() if guesses[0].shape.stride:
            guess = Lanes(BOOL, UNIFORM, ("false",))
            tests += _none_is_negative(vectors, guesses[0], mask)
        case ops.IsWithin() if guesses[0].shape.stride and operands[1].kind is Kind.UNIFORM:
            guess = _TRUE
            tests += _all_are_within(vectors, guesses[0], operands[1].first)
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


def _none_is_negative(vectors: Vectors, lanes: Lanes, mask: str) -> list[str]:
    """Of the active ones. Often the first lane is idle just because its index would be."""
    emit, word, stride = vectors.emit, vectors.mask_type, lanes.shape.stride
    idle = emit(f"call {word} @llvm.{'cttz' if stride > 0 else 'ctlz'}({word} {mask}, i1 false)")
    rise = emit(f"mul i64 {emit(f'zext {word} {idle} to i64')}, {abs(stride)}")
    least = emit(f"add i64 {_least(vectors, lanes)}, {rise}")
    # With this bound, no lane can have overflowed either.
    return [*_linearity(vectors, lanes), emit(f"icmp ult i64 {least}, {1 << 62}")]


def _all_are_within(vectors: Vectors, lanes: Lanes, length: str) -> list[str]:
    span = abs(lanes.shape.stride) * (vectors.count - 1)
    limit = vectors.emit(f"call i64 @llvm.usub.sat(i64 {length}, i64 {span})")
    fits = vectors.emit(f"icmp ult i64 {_least(vectors, lanes)}, {limit}")
    return [*_linearity(vectors, lanes), fits]


def _least(vectors: Vectors, lanes: Lanes) -> str:
    fall = min(lanes.shape.stride, 0) * (vectors.count - 1)
    return vectors.emit(f"add i64 {lanes.first}, {fall}")


def _linearity(vectors: Vectors, lanes: Lanes) -> list[str]:
    return [vectors.is_linear(lanes)] if lanes.kind is Kind.WIDENED else []
