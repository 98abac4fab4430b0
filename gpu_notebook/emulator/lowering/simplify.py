"""Fewer blocks and branches. No memory access moves, appears or goes."""

from __future__ import annotations

from gpu_notebook.emulator.ir.graph import predecessors, reverse_postorder
from gpu_notebook.emulator.ir.nodes import (
    TRUE,
    Block,
    Constant,
    Function,
    Instruction,
    Value,
    terminator,
)
from gpu_notebook.emulator.llvm import statements
from gpu_notebook.emulator.types import BOOL

# Safe to run for a thread that would have branched around them.
PURE = frozenset(
    (
        *statements.INTEGER_OPCODES,
        *statements.SHIFTS,
        *statements.DIVISIONS,
        *statements.FLOAT_OPCODES,
        *statements.CASTS,
        *("fptosi", "fptoui", "icmp", "fcmp", "select", "math", "offset"),
        *("special", "parameter", "region"),
    )
)
_MAX_SPECULATED = 32


def simplify(function: Function) -> None:
    while _Sweep(function).run():
        pass


class _Sweep:
    """One pass over the blocks, last first."""

    def __init__(self, function: Function) -> None:
        self._function = function
        function.blocks = reverse_postorder(function.blocks[0], lambda block: block.successors)
        self._before = predecessors(function.blocks)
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

    def _is_needed(self, phi: Instruction, block: Block) -> bool:
        kept = [index for index, source in enumerate(phi.blocks) if source in self._before[block]]
        phi.blocks = [phi.blocks[index] for index in kept]
        phi.operands = [self._current(phi.operands[index]) for index in kept]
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
        if block.end.op == "jump":
            return self._merge(block) or self._bypass(block, 0)
        return block.end.op == "branch" and any(
            rule(block, side)
            for rule in (self._settle, self._bypass, self._select, self._join_conditions)
            for side in (0, 1)
        )

    def _set_end(self, block: Block, end: Instruction) -> None:
        """Successors that are lost forget the block. The caller sees to new ones' phis."""
        for lost in set(block.successors) - set(end.blocks):
            self._before[lost].remove(block)
            for phi in lost.phis:
                index = phi.blocks.index(block)
                del phi.blocks[index], phi.operands[index]
        for gained in set(end.blocks) - set(block.successors):
            self._before[gained].append(block)
        block.end = end

    def _jump(self, block: Block, target: Block) -> None:
        self._set_end(block, terminator("jump", [target], line=block.end.line))

    def _absorb(self, block: Block, arm: Block) -> None:
        """Take over the instructions of a block that nothing leads to any more."""
        block.body += arm.body
        self._set_end(arm, terminator("return"))
        del self._before[arm]

    @staticmethod
    def _set_incoming(target: Block, source: Block, values: list[Value]) -> None:
        for phi, value in zip(target.phis, values, strict=True):
            if source in phi.blocks:
                phi.operands[phi.blocks.index(source)] = value
            else:
                phi.blocks.append(source)
                phi.operands.append(value)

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
        if dropped.end.op == "fail" and not dropped.body:
            holds = self._takes(block, condition, 1 - side)
            block.body.append(
                Instruction("require", BOOL, [holds], dropped.end.detail, dropped.end.line)
            )
        elif not isinstance(condition, Constant) or condition.bits != side:
            return False
        self._jump(block, block.successors[1 - side])
        return True

    def _bypass(self, block: Block, side: int) -> bool:
        empty = block.successors[side]
        if empty.phis or empty.body or empty.end.op != "jump":
            return False
        (target,) = empty.successors
        # An endless loop may consist of nothing but empty blocks.
        is_loop = not target.body and target.end.op == "jump" and not target.phis
        if is_loop or target in block.successors:
            return False
        self._set_incoming(target, block, [phi.incoming(empty) for phi in target.phis])
        targets = [target if other is empty else other for other in block.successors]
        self._set_end(
            block, terminator(block.end.op, targets, block.end.operands, None, block.end.line)
        )
        return True

    def _is_arm(self, block: Block, end: str) -> bool:
        return (
            block.end.op == end
            and len(self._before[block]) == 1
            and not block.phis
            and len(block.body) <= _MAX_SPECULATED
            and all(instruction.op in PURE for instruction in block.body)
        )

    def _select(self, block: Block, side: int) -> bool:
        """`if` and `?:` with only arithmetic inside become selects."""
        arm, other = block.successors[side], block.successors[1 - side]
        if not self._is_arm(arm, "jump"):
            return False
        (join,) = arm.successors
        if other is not join and not (self._is_arm(other, "jump") and other.successors == [join]):
            return False
        arms = [arm] if other is join else [arm, other]
        pairs = [
            (p.incoming(arm), p.incoming(block if other is join else other)) for p in join.phis
        ]
        condition = block.end.operands[0]
        self._jump(block, join)
        for absorbed in arms:
            self._absorb(block, absorbed)
        self._set_incoming(join, block, self._choose(block, condition, side, pairs))
        return True

    def _join_conditions(self, block: Block, side: int) -> bool:
        """`&&` and `||` with only arithmetic on the right become one branch."""
        arm, shared = block.successors[side], block.successors[1 - side]
        if not self._is_arm(arm, "branch") or shared not in arm.successors:
            return False
        onward_side = 1 - arm.successors.index(shared)
        onward = arm.successors[onward_side]
        first, second = block.end.operands[0], arm.end.operands[0]
        pairs = [(phi.incoming(arm), phi.incoming(block)) for phi in shared.phis]
        self._set_incoming(onward, block, [phi.incoming(arm) for phi in onward.phis])
        both = Instruction("and", BOOL, line=block.end.line)
        self._set_end(block, terminator("branch", [onward, shared], [both], line=both.line))
        self._absorb(block, arm)
        both.operands = [self._takes(block, first, side), self._takes(block, second, onward_side)]
        block.body.append(both)
        self._set_incoming(shared, block, self._choose(block, first, side, pairs))
        return True

    @staticmethod
    def _takes(block: Block, condition: Value, side: int) -> Value:
        """Whether a branch on `condition` goes to its successor number `side`."""
        if side == 0:
            return condition
        block.body.append(Instruction("xor", BOOL, [condition, TRUE], line=block.end.line))
        return block.body[-1]

    @staticmethod
    def _choose(
        block: Block, condition: Value, side: int, pairs: list[tuple[Value, Value]]
    ) -> list[Value]:
        """The first of each pair if a branch on `condition` goes to `side`, else the second."""
        chosen = []
        for pair in pairs:
            value = pair[0]
            if pair[0] != pair[1]:
                operands = [condition, pair[side], pair[1 - side]]
                value = Instruction("select", value.type, operands, line=block.end.line)
                block.body.append(value)
            chosen.append(value)
        return chosen
