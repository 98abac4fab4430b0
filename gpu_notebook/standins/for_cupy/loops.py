"""How CuPy chooses among a ufunc's typed loops, which is not quite as NumPy does."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

# An operand's dtype, or the type of a scalar. Python's `int`, `float` and `complex` are weak.
Kind = np.dtype[Any] | type


class Loop(NamedTuple):
    inputs: tuple[np.dtype[Any], ...]
    outputs: tuple[np.dtype[Any], ...]


def parsed(text: str) -> Loop:
    """From such as "ff->f"."""
    inputs, outputs = text.split("->")
    return Loop(tuple(map(np.dtype, inputs)), tuple(map(np.dtype, outputs)))


def with_bfloat16(loops: Sequence[Loop], kinds: Sequence[Kind | None]) -> Sequence[Loop]:
    """If one of the `kinds` is the bfloat16 of ml_dtypes, it has a loop wherever float16 has."""
    found = next((np.dtype(kind) for kind in kinds if np.dtype(kind).name == "bfloat16"), None)
    if found is None:
        return loops
    extended = []
    for loop in loops:
        extended.append(loop)
        if np.dtype(np.float16) in loop.inputs:
            sides = (tuple(found if each == np.float16 else each for each in side) for side in loop)
            extended.append(Loop(*sides))
    return extended


def is_weak(kind: Kind) -> bool:
    return kind is int or kind is float or kind is complex


def for_operands(loops: Sequence[Loop], kinds: Sequence[Kind]) -> Loop | None:
    """The first to which all cast safely. A Python number yields to an array of no lower rank."""
    strong = max((_rank(kind) for kind in kinds if not is_weak(kind)), default=-1)
    yields = all(_rank(kind) <= strong for kind in kinds if is_weak(kind))

    def fits(kind: Kind, wanted: np.dtype[Any]) -> bool:
        if yields and isinstance(kind, type) and is_weak(kind):
            return bool(np.result_type(kind(0), wanted) == wanted)
        return bool(np.can_cast(kind, wanted))

    return next((loop for loop in loops if all(map(fits, kinds, loop.inputs))), None)


def for_dtype(loops: Sequence[Loop], dtype: np.dtype[Any]) -> Loop | None:
    return next((loop for loop in loops if set(loop.outputs) == {dtype}), None)


def _rank(kind: Kind) -> int:
    return {"b": 0, "i": 1, "u": 1, "f": 2, "c": 2}.get(np.dtype(kind).kind, 3)
