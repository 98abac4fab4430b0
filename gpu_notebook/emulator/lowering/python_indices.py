"""Tidies what the hooks of a kernel in Python leave, before its values' shapes are found.

An index that is made of thread numbers and constants by adding and multiplying is not negative, so
it needs no wrapping. Nor does one that an enclosing `if` or loop has tested, and if that has also
compared it with its axis's length, it needs no check. Within a block, what is computed or checked
twice is then done once.

In `a[i] += 1`, each of the two accesses has

    %5: i1 = isnegative slt %4, 0
    %6: i64 = add %4, %1
    %7: i64 = select %5, %6, %4
    %8: i1 = iswithin ult %7, %1
    require %8, %4, %1

and both together are left with

    %8: i1 = iswithin ult %4, %1
    require %8, %4, %1
"""

from __future__ import annotations

from collections.abc import Callable

from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Constant, Function, IndexFailure, Instruction, Value
from gpu_notebook.emulator.lowering import guards

_KEEPS_SIGN = ("add", "mul", "or", "xor", "sext")
_LONG_SHIFT = 32


def passes_for(kernel: nodes.Kernel) -> list[Callable[[nodes.Kernel], None]]:
    """None for a kernel in C++."""
    values = (value for function in kernel.functions for value in function.instructions())
    return [tidy_indices] if any(isinstance(value, ops.IsWithin) for value in values) else []


def tidy_indices(kernel: nodes.Kernel) -> None:
    for function in kernel.functions:
        _drop_needless(function)
        _share_repeats(function)
        graph.drop_unused(function)


def _drop_needless(function: Function) -> None:
    doubtful, known = _possibly_negative(function), guards.at_blocks(function)
    plain: dict[Instruction, Value] = {}

    def is_natural(index: Value, block: nodes.Block) -> bool:
        return not _is_among(index, doubtful) or guards.is_at_least(index, 0, known[block])

    for value, block in function.homes().items():
        test = value.operands[0] if isinstance(value, ops.Select) else None
        if isinstance(test, ops.IsNegative) and is_natural(test.operands[0], block):
            plain[value] = value.operands[2]
    function.replace(plain)

    def always_holds(value: Instruction, block: nodes.Block) -> bool:
        test = value.operands[0] if isinstance(value, ops.Require) else None
        if not isinstance(test, ops.IsWithin):
            return False
        index, length = test.operands
        return guards.Order(index, length, 1) in known[block] and is_natural(index, block)

    for block in function.blocks:
        block.body = [value for value in block.body if not always_holds(value, block)]


def _is_among(value: Value, doubtful: set[Instruction]) -> bool:
    return value.signed < 0 if isinstance(value, Constant) else value in doubtful


def _possibly_negative(function: Function) -> set[Instruction]:
    """Overflow is ignored: an index that has had one is far out of range either way."""
    values = list(function.instructions())
    doubtful: set[Instruction] = set()
    count = -1
    while count != len(doubtful):
        count = len(doubtful)
        for value in values:
            signs = [_is_among(operand, doubtful) for operand in value.operands]
            if _may_be_negative(value, signs):
                doubtful.add(value)
    return doubtful


def _may_be_negative(value: Instruction, signs: list[bool]) -> bool:
    if isinstance(value, ops.Special) or value.mnemonic == "zext":
        return False
    if isinstance(value, ops.Select):
        return all(signs[1:]) if guards.extreme(value) == "max" else any(signs[1:])
    if value.mnemonic == "and":
        return all(signs)
    if value.mnemonic == "ashr":  # A long shift makes a small number of one that has overflowed.
        amount = value.operands[1]
        return signs[0] or not (isinstance(amount, Constant) and amount.bits < _LONG_SHIFT)
    is_wide = value.type.bits == 64 and value.mnemonic in _KEEPS_SIGN
    return any(signs) if is_wide or isinstance(value, nodes.Phi) else True


def _share_repeats(function: Function) -> None:
    repeats: dict[Instruction, Value] = {}
    for block in function.blocks:
        known: dict[object, Instruction] = {}
        for value in block.body:
            operands = [
                repeats.get(x, x) if isinstance(x, Instruction) else x for x in value.operands
            ]
            if isinstance(value, ops.Pure):
                key: object = (value.mnemonic, value.type, *value.attributes().values(), *operands)
            elif isinstance(value, ops.Require) and isinstance(value.failure, IndexFailure):
                key = operands[0]
            else:
                continue
            if known.setdefault(key, value) is not value:
                repeats[value] = known[key]
        block.body = [value for value in block.body if value not in repeats]
    function.replace(repeats)
