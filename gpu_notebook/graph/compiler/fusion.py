"""Fusion: from statements to groups, each of which becomes one kernel.

Going backwards, a statement joins the first group that reads its result, if that group needs each
element only at the position, or in the row, where it is computed. All other readers come later,
so the order of the groups stays valid. A group has one loop nest, with at most one way of reducing
or one matmul. Nothing is computed twice. Whether a value is stored is left to the memory pass.

Dividing rows by their sums, and then adding up the columns,

    v0 = add(t0) reducing 3 x 4 x 1  float32[3]
    v1 = divide(t0, v0[3:1, 4:0])  float32[12]
    v2 = add(v1) reducing 1 x 3 x 4  float32[4]

becomes this, since the two sums cannot share a loop nest:

    group 0:
      v0 = add(t0) reducing 3 x 4 x 1  float32[3]
    group 1:
      v1 = divide(t0, v0[3:1, 4:0])  float32[12]
      v2 = add(v1) reducing 1 x 3 x 4  float32[4]
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from gpu_notebook.codegen.tuning import Tuning
from gpu_notebook.graph.compiler.index_maps import are_nested, index_map
from gpu_notebook.graph.compiler.statements import Reduction, Statement, Value

_MAX_STATEMENTS = 64  # Compilers slow down on longer functions.
_SPARE_BUFFERS = 2  # For the record of faults, and for a matmul's terms, which always join.
_LONGEST_KEPT_ROW = 4096  # A row that is passed over twice stays in registers or L1.


class Group:
    """Statements over `size` positions. With a reduction, some have one for each of its results."""

    def __init__(self, statement: Statement, number: int) -> None:
        self.statements, self.number = [statement], number
        self.size, self.splits = statement.size, _splits(statement)
        self.reduction, self.matmul = statement.reduction, statement.matmul

    def passes(self) -> dict[Statement, int]:
        """How many passes over the reduced axes must end before each statement can run."""
        found: dict[Statement, int] = {}
        ready: dict[object, int] = {}
        for statement in self.statements:
            sources = [read.source for read in statement.reads if isinstance(read.source, Value)]
            number = found[statement] = max((ready.get(x, 0) for x in sources), default=0)
            ready[statement.result] = number + 1 if statement.reduction else number
        return found

    def __str__(self) -> str:
        return "\n  ".join([f"group {self.number}:", *map(str, self.statements)])


def fuse(statements: Sequence[Statement], tuning: Tuning) -> list[Group]:
    groups: list[Group] = []  # The last to run comes first, and so do their statements.
    group_of: dict[Statement, Group] = {}
    for statement in reversed(statements):
        readers = [group_of[reader] for reader in statement.result.readers]
        group = max(readers, key=lambda found: found.number, default=None)
        if not (group and _join(group, statement, tuning)):
            group = Group(statement, len(groups))
            groups.append(group)
        group_of[statement] = group
    groups.reverse()
    for number, group in enumerate(groups):
        group.number = number
        group.statements.reverse()
    return groups


def _splits(statement: Statement) -> set[int]:
    reads = () if statement.matmul or statement.composite else statement.reads
    return {1, statement.size}.union(statement.splits(), *(read.map.splits() for read in reads))


def _join(group: Group, statement: Statement, tuning: Tuning) -> bool:
    """Add the statement to the group, if it can take it."""
    last, first = group.statements[0], group.statements[-1]
    # The terms of a matmul or an expansion are too many to store, so they join even a full group.
    is_terms = first.reduction and statement.node is first.node
    if not is_terms and _is_full(group, statement, tuning):
        return False
    if statement.write or statement.composite or statement.check or last.check:
        return False
    if statement.reduction and statement.reduction.parts > 1:
        return False
    reduction = group.reduction or statement.reduction or _rows(group, statement)
    if statement.reduction not in (None, reduction) or (reduction and last.op == "scatter"):
        return False
    if not _reads_in_step(group, statement.result, reduction):
        return False
    splits = _shared_splits(group, statement, reduction)
    if splits is None:
        return False
    if matmul := group.matmul or statement.matmul:
        is_second = group.matmul and statement.matmul
        splits_columns = any(1 < split < matmul.columns for split in splits)
        if reduction or is_second or splits_columns or not tuning.fuses_matmuls:
            return False
    if reduction:
        group.size = reduction.outer * reduction.length * reduction.inner
    group.splits, group.reduction, group.matmul = splits, reduction, matmul
    group.statements.append(statement)
    return True


def _is_full(group: Group, statement: Statement, tuning: Tuning) -> bool:
    if len(group.statements) >= _MAX_STATEMENTS:
        return True
    if tuning.max_buffers == math.inf:
        return False
    inside = {*group.statements, statement}
    results = {one.result for one in inside}
    reads = {read for one in inside for read in one.reads if isinstance(read.source, Value)}
    loaded = sum(read.source not in results for read in reads)
    stored = sum(value.is_output or not inside.issuperset(value.readers) for value in results)
    return loaded + stored + _SPARE_BUFFERS > tuning.max_buffers


def _rows(group: Group, statement: Statement) -> Reduction | None:
    """The reduction for which a smaller statement would have one position for each row."""
    if 1 < statement.size < group.size and group.size % statement.size == 0:
        return Reduction(statement.size, group.size // statement.size, 1)
    return None


def _reads_in_step(group: Group, value: Value, reduction: Reduction | None) -> bool:
    """Whether the group reads each element only at its own position, or all along its own row."""
    by_row = None
    if reduction and reduction.inner == reduction.parts == 1 and reduction.outer == value.size:
        outer, length, *_ = reduction
        by_row = index_map(0, [(outer, 1), (length, 0)]) if length <= _LONGEST_KEPT_ROW else None
    return all(
        reader.reads_directly(position)
        and (read.map == by_row or (reader.size == value.size and read.is_full))
        for reader in group.statements
        for position, read in enumerate(reader.reads)
        if read.source is value
    )


def _shared_splits(
    group: Group, statement: Statement, reduction: Reduction | None
) -> set[int] | None:
    """Those of a loop nest for both. None if there is no such nest."""
    shared = set()
    for splits, size in (group.splits, group.size), (_splits(statement), statement.size):
        if reduction:
            outer, length, inner, _ = reduction
            if size < outer * length * inner:  # Its positions lack the reduced axis.
                if not are_nested(splits | {inner}):
                    return None
                splits = {split if split <= inner else split * length for split in splits}
            shared |= {inner, inner * length}
        shared |= splits
    return shared if are_nested(shared) else None
