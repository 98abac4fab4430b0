"""What differs in the advice for a kernel in Python, beyond its spelling."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from gpu_notebook.backends.cpu.advice.statements import Statements
from gpu_notebook.backends.cpu.advice.words import Advice, Cure, Fact, say
from gpu_notebook.support import python_text

_LEAVING = (ast.Return, ast.Continue, ast.Break)


class PythonStatements(Statements):
    def __init__(self, text: str) -> None:
        nodes, self._rows = python_text.statements(text), text.split("\n")
        self.has_continue = any(isinstance(node, ast.Continue) for node in nodes)
        self._starts = {line: node.lineno for node in nodes for line in python_text.lines_of(node)}
        self._nodes = {node.lineno: node for node in reversed(nodes)}  # The outermost of a line.

    def is_loop(self, start: int) -> bool:
        return isinstance(self._nodes.get(start), ast.For | ast.While)

    def leaves(self, line: int | None) -> bool:
        node = self._nodes.get(self.start(line or 0))
        return any(isinstance(each, _LEAVING) for each in [node, *getattr(node, "body", [])[-1:]])

    def has_room_before(self, start: int) -> bool:
        node = self._nodes.get(start)
        if node is None or isinstance(node, ast.FunctionDef):
            return False
        return not self._rows[start - 1].lstrip().startswith(("elif", "else"))


def for_numba(rows: Sequence[Advice]) -> list[Advice]:
    """Numba has atomics for more types than CUDA C++ has."""
    kept = []
    for row in rows:
        if row.kind is Cure.SWAP_LOOP and row.name in ("atomicMax", "atomicMin"):
            kept.append(say(Cure.ATOMIC, row.line, name=row.name, if_shared=row.if_shared))
        elif not (row.kind is Fact.NO_SUCH_TYPE and "long long" in row.name):
            kept.append(row)
    return kept
