"""How much each value tends to grow from one thread to the next along an axis.

It guides choices and proves nothing: a clamped or wrapped index counts as the index itself. In
`a[min(y, 9) * n + x]` the address has a slope of 4 along x, and none that is known along y.
"""

from __future__ import annotations

from gpu_notebook.emulator.emission.places import CACHE_LINE_BYTES
from gpu_notebook.emulator.ir import nodes, ops
from gpu_notebook.emulator.ir.nodes import Constant, Function, Instruction, Value

Slope = int | None
_CLAMPS = "smin", "smax", "umin", "umax"


class Slopes:
    def __init__(self, function: Function, register: str) -> None:
        self._register = register
        self._slopes: dict[Value, Slope] = {}
        values, changed = list(function.instructions()), True
        while changed:  # A slope goes from 0 to a number, and from there only to None.
            changed = False
            for value in values:
                if (old := self.of(value)) is not None and (new := self._find(value)) != old:
                    self._slopes[value], changed = None if old else new, True

    def of(self, value: Value) -> Slope:
        return self._slopes.get(value, 0)

    def _find(self, value: Instruction) -> Slope:
        slopes = [self.of(operand) for operand in value.operands]
        match value, slopes:
            case ops.Special(register), _:
                return int(register == self._register)
            case ops.Offset() | ops.Arithmetic("add"), [int(left), int(right)]:
                return left + right
            case ops.Arithmetic("sub"), [int(left), int(right)]:
                return left - right
            case _, [int(left), 0] if (factor := constant_factor(value)) is not None:
                return left * factor
            case ops.Arithmetic("srem" | "urem" | "and" | "xor"), [left, 0]:
                return left
            case ops.Cast("sext" | "zext" | "trunc") | ops.Keep(), [only]:
                return only
            case ops.Select(), [_, *choices]:
                return _agreed(choices)
            case nodes.Phi(), _:
                return _agreed(slopes)
            case ops.Intrinsic(name), _ if name in _CLAMPS:
                return _agreed(slopes)
        return 0 if all(slope == 0 for slope in slopes) else None


def is_far(slope: Slope) -> bool:
    """Of an address: whether each thread may have a cache line of its own."""
    return slope is None or abs(slope) >= CACHE_LINE_BYTES


def constant_factor(value: Instruction) -> int | None:
    """What it multiplies its first operand by."""
    match value:
        case ops.Arithmetic("mul", operands=[_, Constant() as factor]):
            return factor.signed
        case ops.Arithmetic("shl", operands=[_, Constant(_, bits)]):
            return 1 << bits
    return None


def _agreed(slopes: list[Slope]) -> Slope:
    found = set(slopes) - {0} or {0}
    return found.pop() if len(found) == 1 else None
