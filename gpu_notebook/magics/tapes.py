"""What `%%gputape` does."""

from __future__ import annotations

import argparse
import keyword
import sys
from collections.abc import Mapping
from typing import Any

from IPython.core.error import UsageError
from IPython.display import display

from gpu_notebook.optim import Optimizer
from gpu_notebook.saving.tapes import Tape
from gpu_notebook.tape.tensor import Tensor
from gpu_notebook.widgets.curve import LossCurve
from gpu_notebook.widgets.view import keep_for_a_while


def record(shell: Any, options: argparse.Namespace, source: str) -> tuple[Tape, list[Tensor]]:
    """The tape, and what to plot. It is bound first, so a cell that fails leaves no stale one."""
    namespace, name = shell.user_ns, options.name
    if not name.isidentifier() or keyword.iskeyword(name):
        raise UsageError(f"{name!r} cannot be the name of a variable")
    if not isinstance(namespace.get(name), Tape | None):
        kind = type(namespace[name]).__name__
        raise UsageError(
            f"`{name}` is already a {kind}; give the tape another name, or `del {name}`"
        )
    before = _tensors(namespace)
    with Tape() as tape:
        namespace[name] = tape
        # Blank lines stand for the magic, so that a traceback's numbers are the editor's.
        blank = source[: len(source) - len(source.lstrip("\n"))]
        code = blank + shell.transform_cell(source)
        exec(compile(code, shell.compile.cache(code, shell.execution_count), "exec"), namespace)
        watched = [] if options.plot is None else _plotted(shell, options.plot)
    _name_tensors(tape, before, _tensors(namespace))
    return tape, watched


def run(shell: Any, tape: Tape, watched: list[Tensor], options: argparse.Namespace) -> None:
    curve = LossCurve(optimizer=_optimizer(shell.user_ns, tape)) if watched else None
    if curve is not None:
        keep_for_a_while(curve)
    history = tape.run(options.steps, watched, curve)
    steps = f"{history.steps:,} step{'s' * (history.steps != 1)}"
    print(f"{options.name}: {repr(tape)[1:-1]}, ran {steps}")
    if options.graph:
        display(tape.graph())  # type: ignore[no-untyped-call]


def _optimizer(namespace: Mapping[str, Any], tape: Tape) -> Optimizer | None:
    """The one that the tape steps, if there is just one."""
    used = set(tape._recording.storages())
    found = {x for x in namespace.values() if isinstance(x, Optimizer)}
    found = {x for x in found if x.param_groups[0].rate._storage in used}
    return found.pop() if len(found) == 1 else None


def _plotted(shell: Any, expression: str) -> list[Tensor]:
    try:
        value = eval(expression, shell.user_ns)
    except Exception as error:
        raise UsageError(f"--plot {expression}: {error}") from None
    tensors = list(value) if isinstance(value, tuple | list) else [value]
    if not all(isinstance(tensor, Tensor) and tensor.size == 1 for tensor in tensors):
        raise UsageError(f"--plot {expression}: only tensors of one element can be plotted")
    if len(tensors) == 1 and not expression.isidentifier():
        tensors[0].name = tensors[0].name or expression
    return tensors


def _tensors(namespace: Mapping[str, Any]) -> dict[str, Tensor]:
    return {name: x for name, x in namespace.items() if isinstance(x, Tensor) and name[0] != "_"}


def _name_tensors(tape: Tape, before: dict[str, Tensor], after: dict[str, Tensor]) -> None:
    used = set(tape._recording.storages())
    for name, tensor in after.items():
        storage, old = tensor._storage, before.get(name, tensor)._storage
        if storage in used and storage.name is None:
            storage.name = name
        if old is not storage and old in used and old not in tape._recording.overwrites:
            print(
                f"Warning: the cell gives the name `{name}` to a new tensor, so every step starts "
                f"from the old one. To carry a value on, write `{name}.assign(...)` "
                f"or `{name} += ...`.",
                file=sys.stderr,
            )
