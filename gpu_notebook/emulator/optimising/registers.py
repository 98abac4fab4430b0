"""Local variables that clang has left in memory, as values."""

from __future__ import annotations

import collections
import itertools

from gpu_notebook.emulator.analysis.loops import find_loops
from gpu_notebook.emulator.analysis.pointers import Pointers, split_offset
from gpu_notebook.emulator.ir import graph, ops
from gpu_notebook.emulator.ir.nodes import (
    Block,
    Constant,
    Function,
    Instruction,
    Kernel,
    Phi,
    Region,
    Value,
)
from gpu_notebook.emulator.types import Scalar

_Element = tuple[Region, int]  # With its offset.
_State = dict[_Element, Value]


def promote_locals(kernel: Kernel) -> None:
    """If each access to a local is at a constant place within it, its elements become values.

    An element that was never set is zero. A local with an access that may fault stays in memory.

    For `int v[2]; v[blockDim.y] = n; *a = v[1];` in blocks of 64

          store %3, %2 [alignment=4, is_in_bounds]
          %4: i32 = load %3 [alignment=4, is_in_bounds]
          store %1, %4 [alignment=4]

    becomes

          store %0, %1 [alignment=4]
    """
    function = kernel.entry
    if not (function.locals and find_loops(function).is_reducible):
        return
    while elements := _promotable(function):  # One may have pointed to another.
        _Promotion(function, elements).run()
        graph.drop_unused(function)
    used = {value.region for value in function.instructions() if isinstance(value, ops.Address)}
    function.locals = [region for region in function.locals if region in used]


def plain_accesses(function: Function) -> dict[Region, list[ops.Access]]:
    """Those of each local that is only loaded and stored, and whose address goes nowhere else."""
    pointers = Pointers(function)
    found: dict[Region, list[ops.Access]] = {region: [] for region in function.locals}
    for user in function.instructions():
        for position, operand in enumerate(user.operands):
            region = pointers.origin(operand)
            if region not in found or isinstance(user, ops.Compare):
                continue
            if position == 0 and isinstance(user, (ops.Load, ops.Store)) and not user.is_volatile:
                found[region].append(user)
            elif pointers.origin(user) is not region:
                del found[region]
    return found


def _promotable(function: Function) -> dict[Instruction, _Element]:
    elements: dict[Instruction, _Element] = {}
    for region, accesses in plain_accesses(function).items():
        offsets = [_constant_offset(access, region) for access in accesses]
        known = {a: at for a, at in zip(accesses, offsets, strict=True) if at is not None}
        spans = sorted({(at, at + access.type.size) for access, at in known.items()})
        are_apart = all(end <= start for (_, end), (start, _) in itertools.pairwise(spans))
        if len(known) == len(accesses) and are_apart:
            elements |= {access: (region, at) for access, at in known.items()}
    return elements


def _constant_offset(access: ops.Access, region: Region) -> int | None:
    """None unless it is in bounds and aligned."""
    base, offset = split_offset(access.operands[0])
    fits = 0 <= offset <= (region.size or 0) - access.type.size
    is_aligned = offset % (access.width or access.type.size) == 0
    return offset if isinstance(base, ops.Address) and fits and is_aligned else None


class _Promotion:
    def __init__(self, function: Function, elements: dict[Instruction, _Element]) -> None:
        self._function, self._elements = function, elements
        self._types: dict[_Element, Scalar] = {}  # A copy moves a float as an integer.
        for access, element in elements.items():
            if access.type.is_float or element not in self._types:
                self._types[element] = access.type
        self._loaded: dict[Instruction, Value] = {}
        self._at_ends: dict[Block, _State] = {}
        self._phis: list[tuple[Phi, _Element]] = []

    def run(self) -> None:
        blocks, before = self._function.blocks, graph.predecessors(self._function.blocks)
        changing = self._stored_in_loops()
        for block in blocks:
            state = self._at_start(block, before[block], changing[block])
            body, block.body = block.body, []
            for value in body:
                if value not in self._elements:
                    block.body.append(value)
                elif isinstance(value, ops.Load):
                    self._loaded[value] = _as(value.type, state[self._elements[value]], block)
                else:
                    element = self._elements[value]
                    state[element] = _as(self._types[element], value.operands[1], block)
            self._at_ends[block] = state
        for phi, element in self._phis:
            phi.operands = [self._at_ends[source][element] for source in phi.sources]
        self._function.replace(self._loaded)

    def _stored_in_loops(self) -> dict[Block, set[_Element]]:
        """By the loops' headers."""
        loops, found = find_loops(self._function), collections.defaultdict(set)
        for block in self._function.blocks:
            stores = (v for v in block.body if isinstance(v, ops.Store) and v in self._elements)
            elements = {self._elements[store] for store in stores}
            for loop in loops.around(block):
                found[loop.header] |= elements
        return found

    def _at_start(self, block: Block, sources: list[Block], changing: set[_Element]) -> _State:
        if not sources:
            return {element: Constant(type, 0) for element, type in self._types.items()}
        first, *others = (self._at_ends[source] for source in sources if source in self._at_ends)
        state = dict(first)
        for element, value in first.items() if others or changing else ():
            if element in changing or any(other[element] is not value for other in others):
                state[element] = phi = Phi(list(sources), type=value.type, line=block.end.line)
                block.phis.append(phi)
                self._phis.append((phi, element))
        return state


def _as(type: Scalar, value: Value, block: Block) -> Value:
    if value.type == type:
        return value
    block.body.append(ops.Cast("bitcast", type=type, operands=[value]))
    return block.body[-1]
