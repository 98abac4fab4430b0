"""What decides whether a thread comes to a block, and what each value is computed from.

In `if (t < n) { a[t] = 1; __syncthreads(); }` the store and the barrier have one condition, and the
indices of that condition are {"tid.x"}. So threads of one block may part there.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property

from gpu_notebook.cpu_runtime.abi import Wait
from gpu_notebook.emulator.analysis.loops import Loops, find_loops
from gpu_notebook.emulator.analysis.pointers import Pointers
from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Function, Instruction, Region, Space, Value

THREAD_INDICES = ("tid.x", "tid.y", "tid.z")
BLOCK_INDICES = ("ctaid.x", "ctaid.y", "ctaid.z")
INDICES = THREAD_INDICES + BLOCK_INDICES


class Flow:
    """Each fact is worked out when it is first asked for. A condition is a block that branches."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.homes = function.homes()
        self.accesses = [value for value in self.homes if isinstance(value, ops.Access)]
        self.pauses = [block for block in function.blocks if block.pauses]  # By their numbers.

    @cached_property
    def loops(self) -> Loops:
        return find_loops(self.function)

    @cached_property
    def barriers(self) -> list[Instruction]:
        return [block.end for block in self.pauses if is_barrier(block.end)]

    @cached_property
    def users(self) -> dict[Instruction, list[Instruction]]:
        found: dict[Instruction, list[Instruction]] = {value: [] for value in self.homes}
        for user in self.homes:
            for value in _instructions(user.operands):
                found[value].append(user)
        return found

    def region(self, access: ops.Access) -> Region | None:
        return self.pointers.region(access)

    def space(self, access: ops.Access) -> Space | None:
        region = self.region(access)
        return region.space if region else None

    def formula(self, value: Value) -> object:
        """The same for values that are computed alike."""
        return self._formulas.get(value, value)

    def are_alike(self, one: ops.Access, other: ops.Access) -> bool:
        """Whether their addresses are computed alike, as in `a[i] = a[i] + 1`."""
        return self.formula(one.operands[0]) == self.formula(other.operands[0])

    @cached_property
    def joins(self) -> dict[Block, Block | None]:
        """For each block, the first that all ways from it come to: its immediate post-dominator."""
        blocks = self.function.blocks
        before: dict[Block | None, list[Block]] = {**graph.predecessors(blocks), None: []}  # type: ignore[dict-item]
        before[None] = [block for block in blocks if isinstance(block.end, nodes.Return)]
        order = graph.reverse_postorder(None, before.__getitem__)
        rank = {block: number for number, block in enumerate(order)}
        nearest = {0: 0}
        changed = True
        while changed:
            changed = False
            for number, block in enumerate(order):
                if block is None:
                    continue
                ways = {rank[b] for b in block.successors or [None] if rank.get(b) in nearest}  # type: ignore[list-item]
                while len(ways) > 1:
                    ways.remove(last := max(ways))
                    ways.add(nearest[last])
                changed |= ways != {nearest.get(number)}
                nearest[number] = ways.pop()
        return {block: order[nearest.get(rank.get(block, 0), 0)] for block in blocks}

    @cached_property
    def decided(self) -> dict[Block, set[Block]]:
        """For each condition, the blocks that lie between it and its join."""
        conditions = (b for b in self.function.blocks if isinstance(b.end, nodes.Branch))
        return {block: self.side(block, block.successors) for block in conditions}

    def side(self, condition: Block, starts: Iterable[Block]) -> set[Block]:
        """The blocks from some of a condition's successors up to its join."""
        join = self.joins[condition]
        found = graph.reachable(starts, lambda block: () if block is join else block.successors)
        return {block for block in found if block is not join}

    def conditions(self, value: Instruction) -> list[Block]:
        """Those that decide whether, or how often, a thread comes to it. Outermost first."""
        home = self.homes[value]
        found = [condition for condition, blocks in self.decided.items() if home in blocks]
        return sorted(found, key=lambda condition: -len(self.decided[condition]))

    def is_past(self, value: Instruction | None, pause: Block) -> bool:
        """Whether a thread that comes to it has either passed the pause or gone round it."""
        after = graph.reachable(pause.successors, graph.successors)
        if value is None or (home := self.homes.get(value)) not in after:
            return False
        return pause not in graph.reachable([home], graph.successors)

    def ends_loop(self, condition: Block) -> bool:
        loop = self.loops.innermost.get(condition)
        return loop is not None and not loop.blocks.issuperset(condition.successors)

    def picks_one_thread(self, condition: Block) -> bool:
        """Whether it is like `if (t == 0)`."""
        test = condition.end.operands[0]
        if not isinstance(test, ops.Compare) or test.predicate not in ("eq", "ne"):
            return False
        is_plain = not any(
            isinstance(v, (ops.Access, ops.Arithmetic)) for v in self.ingredients(test)
        )
        return is_plain and not self.indices(test).isdisjoint(THREAD_INDICES)

    def choosers(self, phi: nodes.Phi) -> list[Block]:
        """The conditions that decide which value it has."""
        home, found = self.homes[phi], []
        for condition, blocks in self.decided.items():
            if self.joins[condition] is home or (condition in blocks and home in blocks):
                ways = [s for s in phi.sources if s is condition or s in blocks]
                if home in blocks or len(set(map(phi.incoming, ways))) > 1:
                    found.append(condition)
        return found

    def ingredients(self, *values: Value) -> set[Instruction]:
        """The values, and all that they are computed from."""
        return graph.reachable(_instructions(values), lambda value: _instructions(value.operands))

    def sources(self, *values: Value) -> set[Instruction]:
        """Their ingredients, and the branches and warp operations that choose among those."""
        return graph.reachable(_instructions(values), self._inputs)

    def depends(self, access: ops.Access, load: ops.Access) -> bool:
        """Whether it is a write whose value, or whose condition, is computed from the load."""
        tests = (block.end for block in self.conditions(access))
        made_of = self.ingredients(*access.operands[1:], *tests)
        return not isinstance(access, ops.Load) and load in made_of

    def indices(self, *values: Value) -> set[str]:
        """Those of the INDICES with which the values may vary."""
        return {index for value in self.sources(*values) for index in self._own_indices(value)}

    def direct_indices(self, *values: Value) -> set[str]:
        """The same, leaving out what may have passed through shared or local memory."""
        tellers = [v for v in self.sources(*values) if not isinstance(v, (ops.Address, ops.Load))]
        return {index for value in tellers for index in self._own_indices(value)}

    def _own_indices(self, value: Instruction) -> Iterable[str]:
        match value:
            case ops.Special(register) if register in INDICES:
                return [register]
            case ops.Special("laneid") | ops.Answer():
                return THREAD_INDICES
            case ops.Atomic() | ops.Call() | ops.Clock():
                return INDICES
            case ops.Parameter() if self.function.parameters:  # Of a function that is called.
                return INDICES
            case ops.Address(region) if region.space is Space.LOCAL:
                return INDICES
            case ops.Load() if self.space(value) in (*nodes.SHARED_SPACES, None):
                return BLOCK_INDICES
        return ()

    @cached_property
    def _inputs(self) -> Callable[[Instruction], list[Instruction]]:
        known: dict[Instruction, list[Instruction]] = {}
        offers: list[Instruction] = []
        for value in self.homes:
            if isinstance(value, ops.Offer):
                offers = [value]
            elif isinstance(value, ops.Answer):
                known[value] = offers

        def inputs(value: Instruction) -> list[Instruction]:
            if value not in known:
                choosers = self.choosers(value) if isinstance(value, nodes.Phi) else []
                known[value] = _instructions(value.operands) + [block.end for block in choosers]
            return known[value]

        return inputs

    @cached_property
    def pointers(self) -> Pointers:
        return Pointers(self.function)

    @cached_property
    def _formulas(self) -> dict[Value, int]:
        numbers: dict[Value, int] = {}
        known: dict[object, int] = {}
        for value in self.homes:
            inputs: Iterable[object] = (numbers.get(operand, operand) for operand in value.operands)
            if isinstance(value, nodes.Invariant):
                inputs = value.attributes().values()
            is_own = not isinstance(value, (ops.Pure, ops.Load))
            formula = value if is_own else (value.mnemonic, value.type, *inputs)
            numbers[value] = known.setdefault(formula, len(known))
        return numbers


def is_barrier(value: Instruction) -> bool:
    return isinstance(value, nodes.Pause) and value.wait is Wait.BLOCK


def _instructions(values: Iterable[Value]) -> list[Instruction]:
    return [value for value in values if isinstance(value, Instruction)]
