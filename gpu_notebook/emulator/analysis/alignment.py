"""The alignment that a GPU demands of each access, and how much of it is known beforehand.

A GPU stops at an access whose address is not a multiple of its size. Clang has split a `float4`
into scalars, so the first answers for all 16 bytes, if most of the others are touched with it.
Every array starts aligned, except that a pointer parameter may be to the middle of an allocation.

So `a[t]` is aligned if `a` is, `((int4*)a)[t]` if `a` is to 16 bytes, and `*(int4*)(a + t)` must be
tested as it runs.
"""

from __future__ import annotations

import collections
import functools
import math
from typing import NamedTuple

from gpu_notebook.emulator.analysis.pointers import Pointers, carried, split_offset
from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Constant, Function, Instruction, Space, Value

WIDEST_ACCESS = 16  # In bytes.


class Demand(NamedTuple):
    low_bits: int  # Of the address, which must be zero.
    depends_only_on_start: bool  # Whether they are those of the array's start + shift + offset.
    shift: ops.Parameter | None = None
    offset: int = 0


NO_DEMAND = Demand(0, True)


class _Residue(NamedTuple):
    """A value is `rest` more than a multiple of `modulus`, a power of two.

    A pointer whose region is known counts from that region's start + `shift`.
    """

    modulus: int
    rest: int = 0
    shift: ops.Parameter | None = None


_UNKNOWN = _Residue(1)


def find_demands(function: Function, pointers: Pointers) -> dict[Instruction, Demand]:
    """For the accesses that may be misaligned."""
    widths = {value: n for block in function.blocks for value, n in _widths(block).items() if n > 1}
    residues = _Residues(pointers, [value.operands[0] for value in widths], function)
    demands: dict[Instruction, Demand] = {}
    for access, width in widths.items():
        region, residue = pointers.region(access), residues.of(access.operands[0])
        is_known, offset = region is not None and residue.modulus >= width, residue.rest % width
        if is_known and region and (region.space is Space.BUFFER or residue.shift or offset):
            demands[access] = Demand(width - 1, True, residue.shift, offset)
        elif not is_known:
            demands[access] = Demand(width - 1, False)
    return demands


def fix_widths(kernel: nodes.Kernel) -> None:
    """Note them in the accesses, before a pass removes pieces or brings others together."""
    for block in kernel.entry.blocks:
        for access, width in _widths(block).items():
            access.width = width


def _widths(block: Block) -> dict[ops.Access, int]:
    """The size of the GPU's access that each one starts. It is less for a packed member."""
    accesses = [value for value in block.body if isinstance(value, ops.Access)]
    widths = {value: min(value.alignment, value.type.size) for value in accesses}
    widths |= {value: value.request[1] for value in accesses if value.request}
    widths |= {value: value.width for value in accesses if value.width is not None}
    wide = [v for v in accesses if v.alignment > v.type.size and _may_join(v) and v.width is None]
    if not wide:
        return widths
    formulas = _Formulas(block)
    touched: dict[object, set[int]] = collections.defaultdict(set)
    for value in filter(_may_join, accesses):
        root, start = formulas.split(value.operands[0])
        touched[value.mnemonic, root].update(range(start, start + value.type.size))
    for value in wide:
        root, start = formulas.split(value.operands[0])
        found, width = touched[value.mnemonic, root], min(value.alignment, WIDEST_ACCESS)
        # A load may read a little more than it needs, and a store may not write more.
        spare = 0.25 if isinstance(value, ops.Load) else 0
        while len(set(range(start, start + width)) - found) > spare * width:
            width //= 2
        widths[value] = width
    return widths


def _may_join(access: ops.Access) -> bool:
    return not access.is_volatile and not isinstance(access, ops.Atomic)


class _Formulas:
    """Equal for values of a block that are computed alike, as in `p[i].x + p[i].y`."""

    def __init__(self, block: Block) -> None:
        self._numbers: dict[Value, int] = {}
        known: dict[object, int] = {}
        for value in block.body:
            if isinstance(value, ops.Pure):
                key = (value.mnemonic, *value.attributes().values(), *map(self._of, value.operands))
                self._numbers[value] = known.setdefault(key, len(known))

    def _of(self, value: Value) -> object:
        return value.region if isinstance(value, ops.Address) else self._numbers.get(value, value)

    def split(self, address: Value) -> tuple[object, int]:
        address, offset = split_offset(address)
        return self._of(address), offset


class _Residues:
    """Of some addresses, and what they are made from. They start at their best, and get worse."""

    def __init__(self, pointers: Pointers, addresses: list[Value], function: Function) -> None:
        self._pointers = pointers
        self._found: dict[Value, _Residue] = {}
        needed = graph.reachable(filter(pointers.origin, addresses), _inputs)
        values = [value for value in function.instructions() if value in needed]
        changed = True
        while changed:
            changed = False
            for value in values:
                old, new = self._found.get(value), self._compute(value)
                if new is not None:
                    self._found[value] = _meet(old or new, new)
                    changed |= self._found[value] != old

    def of(self, value: Value) -> _Residue:
        return self._get(value) or _UNKNOWN

    def _get(self, value: Value) -> _Residue | None:
        if isinstance(value, Constant):
            return _Residue(WIDEST_ACCESS, value.bits % WIDEST_ACCESS)
        return self._found.get(value)

    def _number(self, value: Value) -> _Residue | None:
        """A pointer that is used as a number may start anywhere."""
        return _UNKNOWN if self._pointers.origin(value) else self._get(value)

    def _compute(self, value: Instruction) -> _Residue | None:
        """None as long as nothing is known to reach it."""
        if isinstance(value, ops.Address):
            return _Residue(WIDEST_ACCESS)
        inputs = _inputs(value)
        get = self._get if self._pointers.origin(value) else self._number
        if isinstance(value, (nodes.Phi, ops.Select, ops.Keep, ops.Cast)) and inputs:
            choices = [choice for choice in map(get, inputs) if choice]
            return functools.reduce(_meet, choices) if choices else None
        if not inputs:
            return _UNKNOWN
        left, right = get(inputs[0]), self._number(inputs[1])
        if left is None or right is None:
            return None
        amount = inputs[1]
        if isinstance(amount, ops.Parameter) and self._pointers.origin(value) and not left.shift:
            return left._replace(shift=amount)
        return _combine(value.mnemonic, left, right, amount)


def _inputs(value: Value) -> list[Value]:
    """The operands that its low bits follow from."""
    match value:
        case ops.Offset() | ops.Arithmetic("add" | "sub" | "mul" | "shl" | "and"):
            return value.operands
        case ops.Cast("trunc" | "zext" | "sext", operands=[source]):
            return [source] if min(source.type.bits, value.type.bits) >= 8 else []
    return carried(value) if isinstance(value, Instruction) else []


def _combine(opcode: str, left: _Residue, right: _Residue, amount: Value) -> _Residue:
    modulus, rest = min(left.modulus, right.modulus), 0
    if opcode in ("offset", "add", "sub"):
        rest = left.rest - right.rest if opcode == "sub" else left.rest + right.rest
    elif opcode == "and":
        modulus = max(_factor(left), _factor(right))
    elif opcode == "shl":
        modulus = _factor(left) << (min(amount.bits, 64) if isinstance(amount, Constant) else 0)
    else:
        modulus = min(left.modulus * _factor(right), right.modulus * _factor(left))
        rest = left.rest * right.rest
    modulus = min(modulus, WIDEST_ACCESS)
    return _Residue(modulus, rest % modulus, left.shift)


def _factor(residue: _Residue) -> int:
    """The largest power of two that is known to divide the value."""
    return math.gcd(residue.modulus, residue.rest)


def _meet(one: _Residue, other: _Residue) -> _Residue:
    if one.shift is not other.shift:
        return _UNKNOWN
    modulus = math.gcd(one.modulus, other.modulus, one.rest - other.rest)
    return _Residue(modulus, one.rest % modulus, one.shift)
