"""What `%%gputape` does."""

from __future__ import annotations

import argparse
import keyword
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from IPython.core.error import UsageError

from gpu_notebook.saving.tapes import Tape
from gpu_notebook.tape.tensor import Tensor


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


def run(tape: Tape, watched: list[Tensor], options: argparse.Namespace) -> None:
    history = tape.run(options.steps, watched)
    steps = f"{options.steps:,} step{'s' * (options.steps != 1)}"
    print(f"{options.name}: {repr(tape)[1:-1]}, ran {steps}")
    if options.graph:
        print(tape.graph())
    if watched:
        from matplotlib import pyplot

        axes = pyplot.figure(figsize=(6, 3), layout="constrained").subplots()
        for tensor, series in zip(watched, history, strict=True):
            axes.plot(
                np.arange(1, history.steps + 1), series.ravel(), label=tensor.name or options.plot
            )
        axes.set_xlabel("step")
        axes.legend()
        pyplot.show()


def _plotted(shell: Any, expression: str) -> list[Tensor]:
    try:
        value = eval(expression, shell.user_ns)
    except Exception as error:
        raise UsageError(f"--plot {expression}: {error}") from None
    tensors = list(value) if isinstance(value, tuple | list) else [value]
    if not all(isinstance(tensor, Tensor) and tensor.size == 1 for tensor in tensors):
        raise UsageError(f"--plot {expression}: only tensors of one element can be plotted")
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
