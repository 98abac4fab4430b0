"""Statements to groups, each of which becomes one kernel.

Going backwards, a statement joins the first group that reads its result, if that group needs each
element only at the position, or in the row, where it is computed. All other readers come later,
so the order of the groups stays valid.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from gpu_notebook.codegen.tuning import Tuning
from gpu_notebook.graph.compiler.index_maps import dense, layout, nest
from gpu_notebook.graph.compiler.statements import Folding, Statement, Value

_MAX_STATEMENTS = 64  # Compilers slow down on longer functions.
_SPARE_BUFFERS = 2  # For the record of faults, and for a product's terms, which always join.
_LONGEST_KEPT_ROW = 4096  # A row that is passed over twice stays in registers or L1.


@dataclass(eq=False)
class Group:
    """Statements over `size` positions. With a folding, some have one for each fold."""

    size: int
    cuts: set[int]
    folding: Folding | None
    product: Statement | None
    number: int
    statements: list[Statement] = field(default_factory=list)


def fuse(statements: Sequence[Statement], tuning: Tuning, fuses: bool) -> list[Group]:
    groups: list[Group] = []
    group_of: dict[Statement, Group] = {}
    for statement in reversed(statements):
        readers = [group_of[reader] for reader in statement.result.readers]
        group = max(readers, key=lambda found: found.number, default=None)
        # The terms of a product are too many to store, so they always join their sum.
        may_join = fuses or (statement.node.op == "matmul" and statement.op == "multiply")
        if not (group and may_join and _join(group, statement, tuning)):
            group = _start(statement, len(groups))
            groups.append(group)
        group.statements.append(statement)
        group_of[statement] = group
    for number, group in enumerate(reversed(groups)):
        group.number = number
        group.statements.reverse()
    return groups[::-1]


def _start(statement: Statement, number: int) -> Group:
    product = statement if statement.product else None
    return Group(statement.size, _cuts(statement), statement.folding, product, number)


def _cuts(statement: Statement) -> set[int]:
    cuts = {1, statement.size}
    if statement.product:
        return cuts | {statement.product.columns}
    if statement.folding:
        cuts |= {statement.folding.inner, statement.folding.inner * statement.folding.length}
    if statement.write:
        cuts |= statement.write.cuts()
    return cuts.union(*(read.layout.cuts() for read in statement.reads))


def _join(group: Group, statement: Statement, tuning: Tuning) -> bool:
    """Widen the group to take the statement, if it can."""
    is_terms = group.statements[-1].folding and statement.node is group.statements[-1].node
    if not is_terms and _is_full(group, statement, tuning):
        return False
    if statement.write or statement.check or group.statements[0].check:
        return False
    if statement.folding and statement.folding.parts > 1:
        return False
    folding = group.folding or statement.folding or _rows(group, statement)
    product = group.product or (statement if statement.product else None)
    if statement.folding not in (None, folding) or not _reads_in_step(group, statement, folding):
        return False
    if folding and group.statements[0].op == "scatter":
        return False
    size = folding.outer * folding.length * folding.inner if folding else group.size
    cuts = _widened(group.cuts, group.size, folding) | _widened(
        _cuts(statement), statement.size, folding
    )
    if product is not None and product.product:
        is_second = group.product is not None and statement.product is not None
        splits_columns = any(1 < cut < product.product.columns for cut in cuts)
        if folding or is_second or splits_columns or not tuning.fuses_matmuls:
            return False
    if not nest(cuts):
        return False
    group.size, group.cuts, group.folding, group.product = size, cuts, folding, product
    return True


def _is_full(group: Group, statement: Statement, tuning: Tuning) -> bool:
    limit = min(tuning.most_buffers, tuning.max_buffers)
    if len(group.statements) >= _MAX_STATEMENTS or limit == math.inf:
        return len(group.statements) >= _MAX_STATEMENTS
    inside = {*group.statements, statement}
    results = {one.result for one in inside}
    reads = {read for one in inside for read in one.reads if isinstance(read.source, Value)}
    loaded = sum(read.source not in results for read in reads)
    stored = sum(value.is_output or not inside.issuperset(value.readers) for value in results)
    return loaded + stored + _SPARE_BUFFERS > limit


def _rows(group: Group, statement: Statement) -> Folding | None:
    """The folding at which a smaller statement would have one position for each row."""
    if 1 < statement.size < group.size and group.size % statement.size == 0:
        return Folding(statement.size, group.size // statement.size, 1)
    return None


def _reads_in_step(group: Group, statement: Statement, folding: Folding | None) -> bool:
    result = statement.result
    for reader in group.statements:
        for position, read in enumerate(reader.reads):
            if read.source is not result:
                continue
            if not reader.reads_directly(position):
                return False
            if reader.size == result.size and read.layout == dense(result.size):
                continue
            if not (folding and folding.inner == folding.parts == 1):
                return False
            by_row = layout(0, [(folding.outer, 1), (folding.length, 0)])
            if folding.length > _LONGEST_KEPT_ROW or (read.layout, result.size) != (
                by_row,
                folding.outer,
            ):
                return False
    return True


def _widened(cuts: set[int], size: int, folding: Folding | None) -> set[int]:
    """Cuts as positions of the whole group, given those of a statement of some size."""
    if folding is None:
        return cuts
    inner, length = folding.inner, folding.length
    if size < folding.outer * length * inner:
        if not nest(cuts | {inner}):
            return {2, 3}  # Which do not nest either.
        cuts = {cut if cut <= inner else cut * length for cut in cuts}
    return cuts | {inner, inner * length}
