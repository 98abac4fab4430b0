"""The structure of a text of Python, by its lines."""

from __future__ import annotations

import ast
import warnings


def statements(text: str) -> list[ast.stmt]:
    """All of them, each before those inside it. None if the text is not Python."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Python has given them already.
            tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return []
    return [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]


def lines_of(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)
