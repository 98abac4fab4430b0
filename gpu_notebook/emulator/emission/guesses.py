"""Values that very likely have a simpler shape than the analysis can prove.

In Python a negative index counts from the end, so `a[i - 1]` is varying though `i - 1` is linear.
`i // n` is varying too, though most gangs have one quotient, and then `i % n` is linear. Such a
value carries a guess, and a scalar test that shows when the guess is right. Both pass through the
arithmetic of an address. An access then tries one vector move, and the address itself is computed
only where that fails. The check of an index has the guess that it holds.
"""

from __future__ import annotations

import functools
from collections.abc import Callable

from gpu_notebook.emulator.analysis import shapes
from gpu_notebook.emulator.analysis.shapes import UNIFORM, VARYING, Kind
from gpu_notebook.emulator.emission.arithmetic import compute
from gpu_notebook.emulator.emission.lanes import Lanes, Vectors, varying
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Constant
from gpu_notebook.emulator.types import BOOL, I64

_TRUE, _FALSE = (Lanes(BOOL, UNIFORM, (word,)) for word in ("true", "false"))
_MAX_STEPS = 24  # That a use of a value may repeat. An address with three indices has about 12.
_MIN_DIVISOR = 64  # With a smaller constant, too many gangs have two quotients.


class Guessed(Lanes):
    """A varying value, which equals `guess` in all active lanes if the flag `is_right` is set."""

    guess: Lanes
    is_right: str
    is_shaky: bool  # Whether some launches may have it wrong in most gangs.
    steps: int  # The instructions that `exact` emits.
    exact: Callable[[], Lanes]

    @property
    def parts(self) -> tuple[str, ...]:
        """Each use computes it afresh, so that a rare one costs the usual path nothing."""
        return self.exact().parts


def compute_varying(vectors: Vectors, value: ops.Pure, operands: list[Lanes], mask: str) -> Lanes:
    guessed = [each for each in operands if isinstance(each, Guessed)]
    exact = functools.partial(compute, vectors, value, VARYING, operands, mask)
    steps = 1 + sum(each.steps for each in guessed)
    found = _guess(vectors, value, operands, mask) if steps <= _MAX_STEPS else None
    if found is None:
        return exact()
    result = Guessed(value.type, VARYING, ())
    result.guess, *tests = found
    flags = [*(each.is_right for each in guessed), *(test.first for test in tests)]
    result.is_right = functools.reduce(lambda a, b: vectors.emit(f"and i1 {a}, {b}"), flags)
    result.is_shaky = any(each.is_shaky for each in guessed)
    result.steps, result.exact = steps, exact
    if isinstance(value, ops.FloorDivide):  # It is too long to repeat.
        quotients = _either(vectors, result)
        result.is_shaky, result.steps, result.exact = True, 0, lambda: quotients
    return result


def _guess(
    vectors: Vectors, value: ops.Pure, operands: list[Lanes], mask: str
) -> list[Lanes] | None:
    """With the flags that it needs, beyond those of the operands' guesses."""
    guesses = [each.guess if isinstance(each, Guessed) else each for each in operands]
    is_even = [each.kind is not Kind.VARYING for each in guesses]
    match value:
        case ops.IsNegative() if is_even[0]:
            return [_FALSE, *_none_is_negative(vectors, guesses[0], mask)]
        case ops.IsWithin() if is_even[0] and guesses[1].kind is Kind.UNIFORM:
            return [_TRUE, *_all_are_within(vectors, guesses[0], guesses[1].first)]
        case ops.FloorDivide(operands=[_, Constant() as divisor]) if divisor.signed < _MIN_DIVISOR:
            return None
        case ops.FloorDivide() if is_even[0] and guesses[1].kind is Kind.UNIFORM:
            return _one_quotient(vectors, *guesses)
        case ops.Select() if guesses[0] is _FALSE and is_even[2]:
            return [guesses[2]]
        case ops.Select() if operands[0].kind is Kind.UNIFORM and isinstance(operands[2], Guessed):
            return [guesses[2], _flag(vectors, f"xor i1 {operands[0].first}, true")]
        case ops.Offset() | ops.Arithmetic("add" | "sub" | "mul" | "shl") if all(is_even):
            shape = shapes.of_arithmetic(value, [each.shape for each in guesses], vectors.count)
            is_new = shape != VARYING and any(isinstance(each, Guessed) for each in operands)
            return [compute(vectors, value, shape, guesses)] if is_new else None
    return None


def _none_is_negative(vectors: Vectors, lanes: Lanes, mask: str) -> list[Lanes]:
    """Of the active ones. Often the first lane is idle just because its index would be."""
    emit, word, stride = vectors.emit, vectors.mask_type, lanes.shape.stride
    idle = emit(f"call {word} @llvm.{'cttz' if stride > 0 else 'ctlz'}({word} {mask}, i1 false)")
    rise = emit(f"mul i64 {emit(f'zext {word} {idle} to i64')}, {abs(stride)}")
    least = emit(f"add i64 {_least(vectors, lanes)}, {rise}")
    # With this bound, no lane can have overflowed either.
    return [*_linearity(vectors, lanes), _flag(vectors, f"icmp ult i64 {least}, {1 << 62}")]


def _all_are_within(vectors: Vectors, lanes: Lanes, length: str) -> list[Lanes]:
    span = abs(lanes.shape.stride) * (vectors.count - 1)
    limit = vectors.emit(f"call i64 @llvm.usub.sat(i64 {length}, i64 {span})")
    fits = _flag(vectors, f"icmp ult i64 {_least(vectors, lanes)}, {limit}")
    return [*_linearity(vectors, lanes), fits]


def _one_quotient(vectors: Vectors, top: Lanes, bottom: Lanes) -> list[Lanes]:
    """Only for numbers that are small and not negative, so that a quick division will do."""
    emit = vectors.emit
    least = emit(f"freeze i64 {_least(vectors, top)}")
    divisor = emit(f"freeze i64 {bottom.first}")
    bits = emit(f"or i64 {emit(f'or i64 {least}, {divisor}')}, {emit(f'sub i64 {divisor}, 1')}")
    are_small = _flag(vectors, f"icmp ult i64 {bits}, {1 << 32}")
    safe = emit(f"call i32 @llvm.umax(i32 {emit(f'trunc i64 {divisor} to i32')}, i32 1)")
    narrow = emit(f"udiv i32 {emit(f'trunc i64 {least} to i32')}, {safe}")
    quotient = emit(f"zext i32 {narrow} to i64")
    start = emit(f"sub i64 {top.first}, {emit(f'mul i64 {quotient}, {divisor}')}")
    rests = top._replace(parts=(start, *top.parts[1:]))
    return [Lanes(I64, UNIFORM, (quotient,)), are_small, *_all_are_within(vectors, rests, divisor)]


def _either(vectors: Vectors, lanes: Guessed) -> Lanes:
    """The guess if it is right, and else the exact value."""
    right, wrong = (functools.partial(vectors.full, each) for each in (lanes.guess, lanes))
    type = vectors.type(lanes.type)
    return varying(lanes.type, vectors.writer.either(lanes.is_right, type, right, wrong, True))


def _least(vectors: Vectors, lanes: Lanes) -> str:
    fall = min(lanes.shape.stride, 0) * (vectors.count - 1)
    return vectors.emit(f"add i64 {lanes.first}, {fall}")


def _linearity(vectors: Vectors, lanes: Lanes) -> list[Lanes]:
    is_widened = lanes.kind is Kind.WIDENED
    return [Lanes(BOOL, UNIFORM, (vectors.is_linear(lanes),))] if is_widened else []


def _flag(vectors: Vectors, instruction: str) -> Lanes:
    return Lanes(BOOL, UNIFORM, (vectors.emit(instruction),))
