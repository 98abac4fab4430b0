"""Where each value lives: in a tensor, in the tape's one arena, or only in registers."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence

from gpu_notebook.graph.compiler.building import passes
from gpu_notebook.graph.compiler.fusion import Group
from gpu_notebook.graph.compiler.index_maps import dense
from gpu_notebook.graph.compiler.statements import Statement, Value, View
from gpu_notebook.support.free_list import FreeList

_ALIGNMENT = 256


def settle_outputs(groups: list[Group], outputs: Mapping[int, Value]) -> None:
    """Compute each output straight into its tensor, unless the old value is needed after that.

    The others get a copy at the end.
    """
    group_of = {statement: group for group in groups for statement in group.statements}
    reads = (read.source for statement in group_of for read in statement.reads)
    old = {value.home: value for value in reads if isinstance(value, Value)}
    dropped: set[Group] = set()
    for home, value in outputs.items():
        if home in old and (copies := _needless_copies(old[home], value, group_of)):
            for copy in copies:
                copy.result.home = home
                copy.result.writers.remove(copy)
                _source(copy).readers.remove(copy)
                dropped.add(group_of[copy])
            continue
        writer = value.writers[0]
        if home not in old or all(
            _is_done(old[home], r, writer, group_of) for r in old[home].readers
        ):
            value.home = home
            continue
        kept = Value(value.size, value.dtype, home, is_output=True)
        copy = Statement("copy", [View(value, dense(value.size))], kept, value.size, writer.node)
        value.readers.append(copy)
        groups.append(Group(value.size, {1, value.size}, None, None, len(groups), [copy]))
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
        source, layout = copy.reads[0]
        if not isinstance(source, Value) or source.is_output or layout != dense(source.size):
            return []
        if not all(r is copy or _precedes(source, r, piece, group_of) for r in source.readers):
            return []
        copies.append(copy)
        new = source
    return copies


def _precedes(
    old: Value, reader: Statement, piece: Statement, group_of: Mapping[Statement, Group]
) -> bool:
    """Whether a reader has its elements before a piece overwrites them."""
    group = group_of[piece]
    if group_of[reader] is not group:
        return group_of[reader].number < group.number
    assert piece.write is not None
    start, end = piece.write.span()
    for position, read in enumerate(reader.reads):
        if read.source is old:
            first, last = read.layout.span()
            is_same = read.layout == piece.write and not group.folding
            if not (reader.reads_directly(position) and (is_same or last <= start or end <= first)):
                return False
    return True


def _source(copy: Statement) -> Value:
    source = copy.reads[0].source
    assert isinstance(source, Value)
    return source


def _is_done(
    old: Value, reader: Statement, writer: Statement, group_of: Mapping[Statement, Group]
) -> bool:
    """Whether a reader has what it needs of each element by the time that is overwritten."""
    group = group_of[writer]
    if group_of[reader] is not group:
        return group_of[reader].number < group.number
    if writer.write or reader.size != old.size:
        return False
    in_step = all(
        reader.reads_directly(position) and read.layout == dense(old.size)
        for position, read in enumerate(reader.reads)
        if read.source is old
    )
    if reader.size < group.size:  # All threads of a row read it, and only a fold makes them meet.
        return in_step and any(statement.folding for statement in group.statements)
    order = passes(group)
    return in_step and order[reader] <= order[writer]


def lay_out(groups: Sequence[Group]) -> tuple[dict[Value, int | None], int]:
    """The values that are stored, each with its offset in the arena or None; the arena's size."""
    number_of = {statement: group.number for group in groups for statement in group.statements}
    gaps, size = FreeList(sys.maxsize), 0
    stored: dict[Value, int | None] = {}
    freed_after: dict[int, list[tuple[int, int]]] = {}
    for group in groups:
        for statement in group.statements:
            value = statement.result
            if value in stored:
                continue
            last = max((number_of[user] for user in (*value.readers, *value.writers)), default=0)
            if value.home is not None:
                stored[value] = None
            elif last > group.number:
                # The spare room keeps large arrays from sharing the same cache sets.
                nbytes = (value.size * value.dtype.itemsize // _ALIGNMENT + 1) * _ALIGNMENT
                start = stored[value] = gaps.take(nbytes) or 0
                size = max(size, start + nbytes)
                freed_after.setdefault(last, []).append((start, start + nbytes))
        for start, end in freed_after.pop(group.number, ()):
            gaps.give_back(start, end)
    return stored, size
