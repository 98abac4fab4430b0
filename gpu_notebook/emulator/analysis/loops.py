"""Finding loops, giving them a regular form, and ordering blocks around them."""

from __future__ import annotations

import heapq
from dataclasses import dataclass, field

from gpu_notebook.emulator.errors import CannotCompile
from gpu_notebook.emulator.ir import graph, ops
from gpu_notebook.emulator.ir.nodes import Block, Function, Instruction, Jump, Kernel, Phi, Value

MAX_NESTED_LOOPS = 64  # The time of the analyses grows faster than the depth.


@dataclass(eq=False, repr=False)
class Loop:
    header: Block
    latches: list[Block]  # The blocks that go back to the header.
    blocks: set[Block]
    parent: Loop | None = None

    def exits(self) -> set[Block]:
        """Where threads go on after the loop. Those that only return need not be waited for."""
        targets = {after for block in self.blocks for after in block.successors}
        return {block for block in targets - self.blocks if not block.only_returns}

    def always_passes(self, block: Block) -> bool:
        """Whether each whole round goes through that block."""
        others = self.blocks - {block}
        reached = graph.reachable(
            others & {self.header}, lambda b: others.intersection(b.successors)
        )
        return reached.isdisjoint(self.latches)


@dataclass
class Loops:
    all: list[Loop] = field(default_factory=list)  # Outer ones first.
    innermost: dict[Block, Loop] = field(default_factory=dict)
    is_reducible: bool = True  # False if a `goto` enters a loop in the middle.

    def around(self, block: Block) -> list[Loop]:
        """The loops that hold a block, innermost first."""
        found = []
        loop = self.innermost.get(block)
        while loop is not None:
            found.append(loop)
            loop = loop.parent
        return found


def find_loops(function: Function) -> Loops:
    """The natural loops: each is a header, and the blocks that lead back to it. It changes nothing.

    In `while (a[n]) n++;` the test is the header, and the block that counts is the latch.
    """
    entry = function.blocks[0]
    order = graph.reverse_postorder(entry, graph.successors)
    position = {block: index for index, block in enumerate(order)}
    before = graph.predecessors(order)
    loops = Loops()
    for header in order:
        latches = [block for block in before[header] if position[block] >= position[header]]
        if not latches:
            continue
        blocks = _body(header, latches, before)
        loops.is_reducible &= entry not in blocks
        loops.all.append(Loop(header, latches, blocks, loops.innermost.get(header)))
        loops.innermost.update(dict.fromkeys(blocks, loops.all[-1]))
        if loops.is_reducible and len(loops.around(header)) > MAX_NESTED_LOOPS:
            raise CannotCompile(f"loops may nest only {MAX_NESTED_LOOPS} deep", header.end.line)
    return loops


def _body(header: Block, latches: list[Block], before: dict[Block, list[Block]]) -> set[Block]:
    return graph.reachable([header, *latches], lambda b: () if b is header else before[b])


def invariant_steps(value: Value, inside: set[Instruction]) -> set[Instruction] | None:
    """Those of a loop's instructions that give it, unless it may change from round to round."""
    steps = graph.reachable(inside.intersection([value]), lambda v: inside.intersection(v.operands))
    return steps if all(isinstance(step, ops.Pure) for step in steps) else None


def regularise(kernel: Kernel) -> None:
    """Give each loop one block before it, one that only goes back, and exits of its own.

    Lanes that took different ways through a round then all meet at the one latch, before any starts
    the next. This pass and the two below need a reducible graph.

    For `while (a[n]) n++; *a = n;`

        b1:
          %2: i32 = phi %1 from b0, %8 from b2
          ...
        b2:
          %8: i32 = add %2, 1
          jump b1

    becomes

        b1:
          jump b2
        b2:
          %2: i32 = phi %1 from b1, %8 from b4
          ...
        b3:
          %8: i32 = add %2, 1
          jump b4
        b4:
          jump b2
    """
    function, loops = kernel.entry, find_loops(kernel.entry)
    before = graph.predecessors(function.blocks)
    for loop in reversed(loops.all):
        outer = loops.around(loop.header)[1:]
        entries = [block for block in before[loop.header] if block not in loop.blocks]
        _interpose(entries, loop.header, before, outer)
        _interpose(loop.latches, loop.header, before, [loop, *outer])
        for target in sorted(loop.exits(), key=list(before).index):
            inside = [block for block in before[target] if block in loop.blocks]
            if len(inside) < len(before[target]):
                holders = [other for other in outer if target in other.blocks]
                between = _interpose(inside, target, before, holders)
                for other in holders:
                    if other.header is target:
                        other.latches = [b for b in other.latches if b not in inside] + [between]
    function.blocks = graph.reverse_postorder(function.blocks[0], graph.successors)


def _interpose(
    sources: list[Block], target: Block, before: dict[Block, list[Block]], loops: list[Loop]
) -> Block:
    """Lead the edges from `sources` to `target` through one new block, which lies in `loops`."""
    between = Block(end=Jump(targets=[target], line=sources[0].end.line))
    for phi in target.phis:
        values = [phi.incoming(source) for source in sources]
        if len(set(values)) > 1:
            between.phis.append(Phi(list(sources), type=phi.type, operands=values, line=phi.line))
            values = [between.phis[-1]]
        for source in sources:
            phi.remove_incoming(source)
        phi.set_incoming(between, values[0])
    for source in sources:
        source.end.targets = [between if old is target else old for old in source.successors]
    before[between] = list(sources)
    before[target] = [block for block in before[target] if block not in sources] + [between]
    for loop in loops:
        loop.blocks.add(between)
    return between


def order_blocks(kernel: Kernel) -> None:
    """Put blocks after their predecessors, and each loop's together, ending in its latch.

    Lanes that have parted run in this order. Where there is a choice, blocks that lead to no
    barrier go first: threads that take such a way have then finished when the others wait.

    For `if (t < n) __syncthreads(); else *a = 1;`

        b1:
          pause block b2
          ...
        b3:
          store %0, 1 [alignment=4]

    becomes

        b1:
          store %0, 1 [alignment=4]
          ...
        b2:
          pause block b3
    """
    function, loops = kernel.entry, find_loops(kernel.entry)
    before = graph.predecessors(function.blocks)
    pauses = [block for block in function.blocks if block.pauses]
    leads_to_barrier = graph.reachable(pauses, before.__getitem__)
    position = {block: index for index, block in enumerate(function.blocks)}
    missing = {
        block: sum(position[source] < position[block] for source in sources)
        for block, sources in before.items()
    }
    ready: dict[Loop | None, list[tuple[bool, int]]] = {loop: [] for loop in loops.all}
    ready[None] = [(False, 0)]
    order = []
    loop = None
    while ready[loop] or loop is not None:
        if loop is not None and not ready[loop]:
            loop = loop.parent
            continue
        block = function.blocks[heapq.heappop(ready[loop])[1]]
        order.append(block)
        loop = loops.innermost.get(block)
        for after in block.successors:
            missing[after] -= 1
            if missing[after] == 0:
                home = loops.innermost.get(after)
                home = home.parent if home is not None and home.header is after else home
                heapq.heappush(ready[home], (after in leads_to_barrier, position[after]))
    function.blocks = order


def keep_results(kernel: Kernel) -> None:
    """Make each use of a value after its loop a use of a `keep` beside the value.

    Threads may leave a loop at different times, and each needs the value from its own last round.
    So only the `keep` varies between lanes, and a counter can stay uniform inside the loop.

    For `while (a[t]) t++; *a = t;`

          branch %7, b3, b5
          ...
        b5:
          store %0, %2 [alignment=4]

    becomes

          %8: i32 = keep %2, b2
          branch %7, b3, b5
          ...
        b5:
          store %0, %8 [alignment=4]
    """
    loops = find_loops(kernel.entry)
    keeps: dict[tuple[Instruction, Block], ops.Keep] = {}
    for user, position, value, place, home in kernel.entry.distant_uses():
        if left := [loop.header for loop in loops.around(home) if place not in loop.blocks]:
            if (value, left[-1]) not in keeps:
                keep = ops.Keep(left, type=value.type, operands=[value], line=value.line)
                home.body.append(keep)
                keeps[value, left[-1]] = keep
            user.operands[position] = keeps[value, left[-1]]
