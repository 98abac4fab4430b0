"""Local variables that clang has left in memory, as values."""

from __future__ import annotations

import collections

from gpu_notebook.emulator.analysis.loops import find_loops
from gpu_notebook.emulator.analysis.pointers import Pointers, fixed_place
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
from gpu_notebook.emulator.lowering.builder import Builder
from gpu_notebook.emulator.optimising.folding import fold_constants
from gpu_notebook.emulator.types import Scalar, integer

_Element = tuple[Region, int]  # With its offset.
_State = dict[_Element, Value]


def promote_locals(kernel: Kernel) -> None:
    """If each access to a local is at a constant place within it, its elements become values.

    An element that was never set is zero. A local with an access that may fault stays in memory.

    For `int v[2]; v[blockDim.y] = n; *a = v[1];` in blocks of 64

          store %3, %1 [alignment=4, is_in_bounds]
          %4: i32 = load %3 [alignment=4, is_in_bounds]
          store %0, %4 [alignment=4]

    becomes

          store %0, %1 [alignment=4]
    """
    function = kernel.entry
    if not (function.locals and find_loops(function).is_reducible):
        return
    while places := _promotable(function):  # One may have pointed to another.
        _Promotion(function, places).run()
        fold_constants(kernel)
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


def _promotable(function: Function) -> dict[Instruction, list[_Element]]:
    """For each access, its elements. These are all as small as its local's smallest access."""
    places: dict[Instruction, list[_Element]] = {}
    for region, accesses in plain_accesses(function).items():
        size, found = min((access.type.size for access in accesses), default=1), {}
        for access in accesses:
            if not (place := fixed_place(access)) or (start := place[1]) % size:
                break
            found[access] = [(region, at) for at in range(start, start + access.type.size, size)]
        else:
            places.update(found.items())
    return places


class _Promotion:
    def __init__(self, function: Function, places: dict[Instruction, list[_Element]]) -> None:
        self._function, self._places = function, places
        self._types: dict[_Element, Scalar] = {}  # A copy moves floats as integers.
        for access, elements in places.items():
            piece = (
                access.type if len(elements) == 1 else integer(access.type.bits // len(elements))
            )
            for element in elements:
                if piece.is_float or element not in self._types:
                    self._types[element] = piece
        self._builder = Builder(function)
        function.blocks.remove(self._builder.block)
        self._at_ends: dict[Block, _State] = {}
        self._phis: list[tuple[Phi, _Element]] = []

    def run(self) -> None:
        blocks, before = self._function.blocks, graph.predecessors(self._function.blocks)
        changing = self._stored_in_loops()
        loaded: dict[Instruction, Value] = {}
        for block in blocks:
            state = self._at_ends[block] = self._at_start(block, before[block], changing[block])
            self._builder.block, body, block.body = block, block.body, []
            for value in body:
                self._builder.line = value.line
                if value not in self._places:
                    block.body.append(value)
                elif isinstance(value, ops.Load):
                    loaded[value] = self._joined(
                        [state[x] for x in self._places[value]], value.type
                    )
                else:
                    self._store(value.operands[1], self._places[value], state)
        for phi, element in self._phis:
            phi.operands = [self._at_ends[source][element] for source in phi.sources]
        self._function.replace(loaded)

    def _joined(self, pieces: list[Value], type: Scalar) -> Value:
        if len(pieces) == 1:
            return self._as(type, pieces[0])
        builder, bits = self._builder, pieces[0].type.bits
        whole: Value = Constant(integer(type.bits), 0)
        for number, piece in enumerate(pieces):
            wide = builder.resize(self._as(integer(bits), piece), whole.type)
            whole = builder.binary("or", whole, builder.binary("shl", wide, number * bits))
        return self._as(type, whole)

    def _store(self, value: Value, elements: list[_Element], state: _State) -> None:
        for number, element in enumerate(elements):
            piece, type = value, self._types[element]
            if len(elements) > 1:
                whole = self._as(integer(value.type.bits), value)
                shifted = self._builder.binary("lshr", whole, number * type.bits)
                piece = self._builder.resize(shifted, integer(type.bits))
            state[element] = self._as(type, piece)

    def _as(self, type: Scalar, value: Value) -> Value:
        return value if value.type == type else self._builder.add(ops.Cast("bitcast"), type, value)

    def _stored_in_loops(self) -> dict[Block, set[_Element]]:
        """By the loops' headers."""
        loops = find_loops(self._function)
        found: dict[Block, set[_Element]] = collections.defaultdict(set)
        for block in self._function.blocks:
            stores = (v for v in block.body if isinstance(v, ops.Store) and v in self._places)
            elements = {element for store in stores for element in self._places[store]}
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
