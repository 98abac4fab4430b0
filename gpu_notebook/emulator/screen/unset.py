"""The screen's rough account of the values that nothing has set."""

from __future__ import annotations

from collections import defaultdict
from functools import partial, reduce

from gpu_notebook.cpu_runtime.abi import Warp
from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import TRUE, Failure, Instruction, Kernel, Value
from gpu_notebook.emulator.lowering.builder import Builder
from gpu_notebook.emulator.types import BOOL, I32, NO_VALUE

# Nobody is told of it: the checker runs the launch again.
DOUBT = Failure("crash", "doubt", "did what the screen cannot judge")
_SHUFFLES = (Warp.IDX, Warp.UP, Warp.DOWN, Warp.BFLY)
_COMPUTING = (ops.Pure, ops.Libm, nodes.Phi)


def require_set(kernel: Kernel) -> None:
    """Keep a flag beside each value that may be unset, and require it wherever that is used.

    Such a value comes from a local or a shuffle. Anything but computing and shuffling is a use
    here, so a launch that passes has none that `unset/tracking.py` would report. Loads need no
    flag, since the screen lets none read what is unset.

    For `int v; if (t < n) v = n; *a = v;`

        %3: i32 = unset v 0
        ...
        %5: i32 = select %4, %1, %3
        store %0, %5 [alignment=4, role=write]

    becomes

        %4: i32 = select %3, %1, 0
        %5: i1 = select %3, true, false
        require "doubt" %5
        store %0, %4 [alignment=4, role=write]
    """
    for function in kernel.functions:
        _require_set(function)


def _require_set(function: nodes.Function) -> None:
    users: dict[Value, list[Instruction]] = defaultdict(list)
    unset = [value for value in function.instructions() if isinstance(value, ops.Unset)]
    shuffles = set(filter(_is_shuffle, function.instructions()))
    for value in function.instructions() if unset or shuffles else ():
        for operand in value.operands if isinstance(value, _COMPUTING) else ():
            users[operand].append(value)
    doubtful = graph.reachable([*unset, *shuffles], users.__getitem__)
    flags: dict[Value, Value] = dict.fromkeys(unset, nodes.constant(BOOL, 0))
    builder = Builder(function)
    function.blocks.remove(builder.block)

    def all_set(values: list[Value]) -> Value:
        known = [flag for value in values if (flag := flags.get(value, TRUE)) != TRUE]
        return reduce(partial(builder.binary, "and"), known) if known else TRUE

    def use(values: list[Value]) -> None:
        if (flag := all_set(values)) != TRUE:
            builder.add(ops.Require(DOUBT), NO_VALUE, flag)

    def shuffled_flag(shuffle: ops.Warp) -> Value:
        """A lane whose value is set offers its mask. One that takes no part gives another, or 0."""
        mask, offered, *source = shuffle.operands
        token = builder.select(all_set([offered]), mask, 0)
        answer = builder.add(ops.Warp(shuffle.operation), I32, mask, token, *source)
        return builder.compare("eq", answer, mask)

    joins: list[tuple[nodes.Phi, nodes.Phi]] = []
    for block in graph.reverse_postorder(function.blocks[0], graph.successors):
        body, block.body, builder.block = block.body, [], block
        for phi in [phi for phi in block.phis if phi in doubtful]:
            flags[phi] = flag = builder.phi(BOOL)
            joins.append((phi, flag))
        for value in (value for value in body if not isinstance(value, ops.Unset)):
            builder.line = value.line
            if value in shuffles:
                use([value.operands[0], *value.operands[2:]])
            elif value not in doubtful:
                use(value.operands)
            block.body.append(value)
            if isinstance(value, ops.Warp) and value in shuffles:
                flags[value] = shuffled_flag(value)
            elif isinstance(value, ops.Select) and value in doubtful:
                test, yes, no = value.operands
                flags[value] = builder.select(test, all_set([test, yes]), all_set([test, no]))
            elif value in doubtful:
                flags[value] = all_set(value.operands)
        use(block.end.operands)
    for phi, flag in joins:
        for source, operand in zip(phi.sources, phi.operands, strict=True):
            flag.set_incoming(source, flags.get(operand, TRUE))
    function.replace({value: nodes.Constant(value.type, 0) for value in unset})


def _is_shuffle(value: Instruction) -> bool:
    return isinstance(value, ops.Warp) and value.operation in _SHUFFLES
