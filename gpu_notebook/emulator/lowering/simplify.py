"""Fewer blocks and branches, so that lanes part less often.

It joins blocks that follow each other, and drops empty ones and phis of one value. A condition with
only arithmetic inside becomes a select, `&&` and `||` one branch, and a side that only fails a
`require`. No memory access moves, appears or goes. All other optimisation is left to LLVM, which
runs once the bounds checks are in.

For `if (t < n) n = 2 * n; *a = n;`

      branch %3, b2, b3
    b2:
      %4: i32 = mul %1, 2
      jump b3
    b3:
      %5: i32 = phi %4 from b2, %1 from b1

becomes

      %4: i32 = mul %1, 2
      %5: i32 = select %3, %4, %1
"""

from __future__ import annotations

import dataclasses

from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Branch, Constant, Instruction, Jump, Value
from gpu_notebook.emulator.types import BOOL

# The instructions that every thread may be made to run so that a branch goes. A branch that lanes
# disagree on costs masks and blends, and makes its results varying.
_MAX_SPECULATED = 32


def simplify(kernel: nodes.Kernel) -> None:
    for function in kernel.functions:
        while _Sweep(function).run():
            pass


class _Sweep:
    """One pass over the blocks, last first."""

    def __init__(self, function: nodes.Function) -> None:
        self._function = function
        function.blocks = graph.reverse_postorder(function.blocks[0], graph.successors)
        self._before = graph.predecessors(function.blocks)
        self._replaced: dict[Instruction, Value] = {}

    def run(self) -> bool:
        for block in self._function.blocks:
            block.phis = [phi for phi in block.phis if self._is_needed(phi, block)]
        changed = bool(self._replaced)
        for block in reversed(self._function.blocks):
            while block in self._before and self._improve(block):
                changed = True
        self._function.blocks = [block for block in self._function.blocks if block in self._before]
        self._function.replace(self._replaced)
        return changed

    def _is_needed(self, phi: nodes.Phi, block: Block) -> bool:
        for source in [source for source in phi.sources if source not in self._before[block]]:
            phi.remove_incoming(source)
        phi.operands = [self._current(operand) for operand in phi.operands]
        values = set(phi.operands) - {phi}
        if len(values) != 1:
            return True
        self._replaced[phi] = values.pop()
        return False

    def _current(self, value: Value) -> Value:
        while isinstance(value, Instruction) and value in self._replaced:
            value = self._replaced[value]
        return value

    def _improve(self, block: Block) -> bool:
        if isinstance(block.end, Jump):
            return self._merge(block) or self._bypass(block, 0)
        return isinstance(block.end, Branch) and any(
            rule(block, side)
            for rule in (self._settle, self._bypass, self._select, self._join_conditions)
            for side in (0, 1)
        )

    def _set_end(self, block: Block, end: nodes.Terminator) -> None:
        """Successors that are lost forget the block. The caller sees to new ones' phis."""
        for lost in set(block.successors) - set(end.targets):
            self._before[lost].remove(block)
            for phi in lost.phis:
                phi.remove_incoming(block)
        for gained in set(end.targets) - set(block.successors):
            self._before[gained].append(block)
        block.end = end

    def _jump(self, block: Block, target: Block) -> None:
        self._set_end(block, Jump(targets=[target], line=block.end.line))

    def _absorb(self, block: Block, arm: Block) -> None:
        """Take over the instructions of a block that nothing leads to any more."""
        block.body += arm.body
        self._set_end(arm, nodes.Return())
        del self._before[arm]

    def _merge(self, block: Block) -> bool:
        (after,) = block.successors
        if after is block or len(self._before[after]) > 1:
            return False
        self._replaced.update((phi, phi.operands[0]) for phi in after.phis)
        for successor in after.successors:
            successor.rename_predecessor(after, block)
            self._before[successor][self._before[successor].index(after)] = block
        block.body += after.body
        block.end = after.end
        del self._before[after]
        return True

    def _settle(self, block: Block, side: int) -> bool:
        """Drop a side that is never taken, or that only fails, as an assertion's does."""
        condition, dropped = block.end.operands[0], block.successors[side]
        never_taken = 1 if condition == nodes.TRUE else 0
        if isinstance(dropped.end, nodes.Fail) and not dropped.body:
            holds = _takes(block, condition, 1 - side)
            require = ops.Require(dropped.end.failure, operands=[holds], line=dropped.end.line)
            block.body.append(require)
        elif not isinstance(condition, Constant) or side != never_taken:
            return False
        self._jump(block, block.successors[1 - side])
        return True

    def _bypass(self, block: Block, side: int) -> bool:
        empty = block.successors[side]
        if not _only_jumps(empty):
            return False
        (target,) = empty.successors
        # An endless loop may consist of nothing but empty blocks.
        if _only_jumps(target) or target in block.successors:
            return False
        _set_incoming(target, block, [phi.incoming(empty) for phi in target.phis])
        targets = [target if other is empty else other for other in block.successors]
        self._set_end(block, dataclasses.replace(block.end, targets=targets))
        return True

    def _is_arm(self, block: Block, end: type[nodes.Terminator]) -> bool:
        return (
            isinstance(block.end, end)
            and len(self._before[block]) == 1
            and not block.phis
            and len(block.body) <= _MAX_SPECULATED
            and all(isinstance(instruction, ops.Pure) for instruction in block.body)
        )

    def _select(self, block: Block, side: int) -> bool:
        """`if` and `?:` with only arithmetic inside become selects."""
        arm, other = block.successors[side], block.successors[1 - side]
        if not self._is_arm(arm, Jump):
            return False
        (join,) = arm.successors
        if other is not join and not (self._is_arm(other, Jump) and other.successors == [join]):
            return False
        arms = [arm] if other is join else [arm, other]
        otherwise = block if other is join else other
        pairs = [(phi.incoming(arm), phi.incoming(otherwise)) for phi in join.phis]
        condition = block.end.operands[0]
        self._jump(block, join)
        for absorbed in arms:
            self._absorb(block, absorbed)
        _set_incoming(join, block, _choose(block, condition, side, pairs))
        return True

    def _join_conditions(self, block: Block, side: int) -> bool:
        """`&&` and `||` with only arithmetic on the right become one branch."""
        arm, shared = block.successors[side], block.successors[1 - side]
        if not self._is_arm(arm, Branch) or shared not in arm.successors:
            return False
        onward_side = 1 - arm.successors.index(shared)
        onward = arm.successors[onward_side]
        first, second = block.end.operands[0], arm.end.operands[0]
        pairs = [(phi.incoming(arm), phi.incoming(block)) for phi in shared.phis]
        _set_incoming(onward, block, [phi.incoming(arm) for phi in onward.phis])
        both = ops.Arithmetic("and", type=BOOL, line=block.end.line)
        self._set_end(block, Branch(operands=[both], targets=[onward, shared], line=both.line))
        self._absorb(block, arm)
        both.operands = [_takes(block, first, side), _takes(block, second, onward_side)]
        block.body.append(both)
        _set_incoming(shared, block, _choose(block, first, side, pairs))
        return True


def _only_jumps(block: Block) -> bool:
    return isinstance(block.end, Jump) and not block.phis and not block.body


def _set_incoming(target: Block, source: Block, values: list[Value]) -> None:
    for phi, value in zip(target.phis, values, strict=True):
        phi.set_incoming(source, value)


def _append(block: Block, operation: Instruction, *operands: Value) -> Value:
    """For an operation that has the type of its last operand."""
    operation.type, operation.operands = operands[-1].type, list(operands)
    operation.line = block.end.line
    block.body.append(operation)
    return operation


def _takes(block: Block, condition: Value, side: int) -> Value:
    """Whether a branch on `condition` goes to its successor number `side`."""
    return condition if side == 0 else _append(block, ops.Arithmetic("xor"), condition, nodes.TRUE)


def _choose(block: Block, flag: Value, side: int, pairs: list[tuple[Value, Value]]) -> list[Value]:
    """The first of each pair if a branch on `flag` goes to `side`, else the second."""
    ordered = pairs if side == 0 else [(second, first) for first, second in pairs]
    return [
        yes if yes == no else _append(block, ops.Select(), flag, yes, no) for yes, no in ordered
    ]
