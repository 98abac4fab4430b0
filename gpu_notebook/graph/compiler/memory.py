"""The memory pass: where each value lives.

A value that only its own group uses stays in registers. An output is computed straight into its
tensor, unless the tensor's old value is still needed, and then it is copied there at the end. All
other values get a part of the tape's one arena, which later values reuse after its last reader.

For `x.assign(x.T * 2 + 1)`, other positions still need the elements that one would overwrite, so

    group 0:
      v0 = multiply(t0[3:1, 3:3], 2.0)  float32[9]
      v1 = add(v0, 1.0)  float32[9]

gains a group that copies `v1`, and gets the plan

    arena: 256 bytes
    group 0: v0 in registers, v1 in the arena at 0
    group 1: v1' in t0
"""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gpu_notebook.graph.compiler.fusion import Group
from gpu_notebook.graph.compiler.index_maps import dense
from gpu_notebook.graph.compiler.statements import Statement, Value, View
from gpu_notebook.support.free_list import FreeList

_ALIGNMENT = 256  # That of `Device.allocate`.


def place_outputs(groups: list[Group], outputs: Mapping[int, Value]) -> None:
    """Give each output its tensor. This adds and removes groups that only copy."""
    group_of = {statement: group for group in groups for statement in group.statements}
    reads = (read.source for statement in group_of for read in statement.reads)
    inputs = {value.tensor: value for value in reads if isinstance(value, Value)}
    dropped: set[Group] = set()
    for tensor, value in outputs.items():
        old, writer = inputs.get(tensor), value.writers[0]
        if old and (copies := _needless_copies(old, value, group_of)):
            for copy in copies:
                copy.result.tensor = tensor
                copy.result.writers.remove(copy)
                copy.reads[0].value.readers.remove(copy)
                dropped.add(group_of[copy])
        elif not old or all(_reads_first(old, x, writer, group_of) for x in old.readers):
            value.tensor = tensor
        else:
            kept = Value(f"{value.name}'", value.size, value.dtype, tensor, is_output=True)
            copy = Statement("copy", [View(value, dense(value.size))], kept, kept.size, writer.node)
            value.readers.append(copy)
            groups.append(Group(copy, len(groups)))
    groups[:] = [group for group in groups if group not in dropped]


def _needless_copies(
    old: Value, new: Value, group_of: Mapping[Statement, Group]
) -> list[Statement]:
    """If `new` is `old` with pieces inserted, the copies that writing them in place would save.

    `m[1] = a; m[2] = b` is: copy m, write a, copy that, write b. Only the two writes are needed.
    """
    copies: list[Statement] = []
    while new is not old:
        if len(new.writers) != 2 or new.writers[0].node.op != "insert":
            return []
        copy, piece = new.writers
        if not copy.reads[0].is_full or copy.reads[0].value.is_output:
            return []
        new = copy.reads[0].value
        if not all(x is copy or _reads_first(new, x, piece, group_of) for x in new.readers):
            return []
        copies.append(copy)
    return copies


def _reads_first(
    old: Value, reader: Statement, writer: Statement, group_of: Mapping[Statement, Group]
) -> bool:
    """Whether a reader has what it needs of each element before a writer overwrites it."""
    group = group_of[writer]
    if group_of[reader] is not group:
        return group_of[reader].number < group.number
    maps = {n: read.map for n, read in enumerate(reader.reads) if read.source is old}
    if not all(map(reader.reads_directly, maps)):
        return False
    if writer.write and writer is not writer.result.writers[0]:  # It inserts a piece.
        start, end = writer.write.span()
        others = (x.span() for x in maps.values() if group.reduction or x != writer.write)
        return all(last <= start or end <= first for first, last in others)
    if writer.write or reader.size != old.size or set(maps.values()) != {dense(old.size)}:
        return False
    if reader.size < group.size:  # All threads of a row read it, and meet only at a reduction.
        return any(statement.reduction for statement in group.statements)
    passes = group.passes()
    return passes[reader] <= passes[writer]


class Arena(NamedTuple):
    nbytes: int
    offsets: dict[Value, int]

    def is_stored(self, value: Value) -> bool:
        """Whether a value has memory, here or in a tensor."""
        return value.tensor is not None or value in self.offsets


def allocate(groups: Sequence[Group]) -> Arena:
    """First fit, for each value that outlives its group and has no tensor."""
    number_of = {statement: group.number for group in groups for statement in group.statements}
    free, size = FreeList(sys.maxsize), 0
    offsets: dict[Value, int] = {}
    freed_after: dict[int, list[tuple[int, int]]] = {}
    for group in groups:
        for value in (statement.result for statement in group.statements):
            if value.tensor is not None or value in offsets:
                continue
            last = max(number_of[user] for user in (*value.readers, *value.writers))
            if last > group.number:
                # The spare room keeps large arrays from sharing the same cache sets.
                nbytes = (value.size * value.dtype.itemsize // _ALIGNMENT + 1) * _ALIGNMENT
                start = offsets[value] = free.take(nbytes) or 0
                size = max(size, start + nbytes)
                freed_after.setdefault(last, []).append((start, start + nbytes))
        for start, end in freed_after.pop(group.number, ()):
            free.give_back(start, end)
    return Arena(size, offsets)


def text(groups: Sequence[Group], arena: Arena) -> str:
    def place(value: Value) -> str:
        if value in arena.offsets:
            return f"{value.name} in the arena at {arena.offsets[value]}"
        return f"{value.name} in {'registers' if value.tensor is None else f't{value.tensor}'}"

    lines = (
        f"group {g.number}: {', '.join(place(s.result) for s in g.statements)}" for g in groups
    )
    return "\n".join([f"arena: {arena.nbytes} bytes", *lines])
