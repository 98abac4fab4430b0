"""Lets an operator write over the result of the one before it, as NumPy does in `a * b + c`.

NumPy knows a temporary by its reference count and the C stack, neither of which tells a Python
class enough. Here the caller's bytecode shows that the result goes straight to the next operator.
"""

from __future__ import annotations

import dis
import functools
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from types import CodeType, FrameType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.standins.for_cupy.array import hold, ndarray
from gpu_notebook.standins.for_cupy.tiles import in_c_order
from gpu_notebook.standins.runtime import memory

MIN_BYTES = 1 << 19  # Smaller arrays stay in the cache anyway.

_SYMBOLS = frozenset(["+", "-", "*", "/", "//", "%", "**", "<<", ">>", "&", "|", "^"])
_LOADS = ("LOAD_FAST", "LOAD_NAME", "LOAD_GLOBAL", "LOAD_DEREF", "LOAD_CONST", "LOAD_SMALL_INT")
_PUSHES = (*_LOADS, "PUSH_NULL")
_IN_AN_OPERAND = (*_PUSHES, "LOAD_", "BINARY_", "UNARY_", "BUILD_", "CALL", "PRECALL", "KW_NAMES")

# The latest temporary, by the frame and the offset of the instruction that will consume it.
_latest: dict[tuple[int, int], weakref.ref[ndarray] | None] = {}


def computed(function: Callable[..., Any], operands: tuple[Any, ...], caller: FrameType) -> ndarray:
    """What a NumPy ufunc gives for an operator in `caller`."""
    values = [each._array if type(each) is ndarray else each for each in operands]
    reference = _latest.pop((id(caller), caller.f_lasti), None)
    spare, result = reference() if reference else None, None
    if spare is not None and any(each is spare for each in operands):
        with suppress(TypeError, ValueError, OverflowError):
            memory.run(_compute_into, spare._array, function, values)
            result = spare
    if result is None:
        result = hold(memory.run(in_c_order, function, *values))
    if (consumer := _consumers(caller.f_code).get(caller.f_lasti)) is not None:
        # One operator on an array of objects makes many results, and the next may reuse each.
        is_one_of_many = (place := (id(caller), consumer)) in _latest
        _latest.clear()
        _latest[place] = None if is_one_of_many else weakref.ref(result)
    return result


def _compute_into(target: NDArray[Any], function: Callable[..., Any], values: list[Any]) -> None:
    """It raises before it writes, if the result would have another dtype or shape."""
    shared = np.result_type(*values)  # Some releases of NumPy count a Python number as a cast.
    typed = [shared.type(each) if type(each) in (int, float) else each for each in values]
    function(*typed, target, casting="no")


@functools.lru_cache(256)
def _consumers(code: CodeType) -> dict[int, int | None]:
    """From the offset of each operator to that of the one that takes its result, if one does."""
    steps = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    return {
        step.offset: _consumer(steps[later] for later in range(at + 1, len(steps)))
        for at, step in enumerate(steps)
        if _is_operator(step)
    }


def _consumer(steps: Iterable[dis.Instruction]) -> int | None:
    above = 0  # Values on the stack over the result.
    for step in steps:
        if _is_operator(step) and above < (2 if step.opname == "BINARY_OP" else 1):
            return step.offset
        if not step.opname.startswith(_IN_AN_OPERAND if above else _PUSHES):
            break
        if (above := above + dis.stack_effect(step.opcode, step.arg)) < 1:
            break
    return None


def _is_operator(step: dis.Instruction) -> bool:
    if step.opname == "BINARY_OP":
        return step.argrepr in _SYMBOLS
    return step.opname in ("UNARY_NEGATIVE", "UNARY_INVERT")
