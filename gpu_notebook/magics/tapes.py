"""What `%%gputape` does."""

from __future__ import annotations

import argparse
import ast
import keyword
import sys
from collections.abc import Mapping
from typing import Any

from IPython.core.error import UsageError
from IPython.display import display

from gpu_notebook.optim import Optimizer
from gpu_notebook.saving.tapes import Tape
from gpu_notebook.support import debugging
from gpu_notebook.support.tracebacks import public
from gpu_notebook.support.wording import counted
from gpu_notebook.tape.variables import lost_updates, tensors_among, tensors_near
from gpu_notebook.tensors.recording import Section
from gpu_notebook.tensors.tensor import Tensor
from gpu_notebook.widgets.curve import LossCurve
from gpu_notebook.widgets.view import keep_for_a_while


def record(shell: Any, options: argparse.Namespace, source: str) -> tuple[Tape, list[Tensor]]:
    """The tape, and what to plot. It is bound first, so a cell that fails leaves no stale one."""
    namespace, name = shell.user_ns, options.name
    _check_name(namespace, name)
    before, tape = tensors_near(namespace), Tape()
    tape._namespace = namespace
    with tape:
        namespace[name] = tape
        run_python(shell, source)
        watched = [] if options.plot is None else _plotted(shell, options.plot)
    _name_tensors(tape, tensors_among(namespace))
    for words in lost_updates(tape._recording, before, tensors_near(namespace)):
        _warn(f"the cell {words}")
    for variable, optimizer in _optimizers(namespace, tape).items():
        _check_learning(tape, variable, optimizer)
    return tape, watched


@public
def run(shell: Any, tape: Tape, watched: list[Tensor], options: argparse.Namespace) -> None:
    optimizers = set(_optimizers(shell.user_ns, tape).values())
    optimizer = optimizers.pop() if len(optimizers) == 1 else None
    curve = LossCurve(optimizer=optimizer) if watched else None
    if curve is not None:
        keep_for_a_while(curve)
    history = tape.run(options.steps, watched, curve)
    print(f"{options.name}: {repr(tape)[1:-1]}, ran {counted(history.steps, 'step')}")
    if options.graph:
        display(tape.graph())  # type: ignore[no-untyped-call]


def run_python(shell: Any, source: str) -> None:
    code, file = _cached(shell, source)
    exec(compile(code, file, "exec"), shell.user_ns)


def start_in_cell(error: BaseException) -> None:
    """Forget the magic's frames, above the cell's own. Follow it with a bare `raise`."""
    if debugging.is_on():
        return
    entry = error.__traceback__
    while entry and entry.tb_frame.f_globals.get("__package__") == __package__:
        entry = entry.tb_next
    error.__traceback__ = entry or error.__traceback__


def _check_name(namespace: Mapping[str, Any], name: str) -> None:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise UsageError(f"{name!r} cannot be the name of a variable")
    if not isinstance(namespace.get(name), Tape | None):
        kind = type(namespace[name]).__name__
        raise UsageError(
            f"`{name}` is taken, by a value of type {kind}; give the tape another name, "
            f"or `del {name}`"
        )


def _cached(shell: Any, source: str) -> tuple[str, str]:
    """The cell as Python, and the name by which tracebacks find it."""
    # Blank lines stand for the magic, so that a traceback's numbers are the editor's.
    blank = source[: len(source) - len(source.lstrip("\n"))]
    code = blank + shell.transform_cell(source)
    # Some versions of IPython have counted this cell already.
    number = len(shell.history_manager.input_hist_raw) - 1
    return code, shell.compile.cache(code, number)


def _optimizers(namespace: Mapping[str, Any], tape: Tape) -> dict[str, Optimizer]:
    """Those that the tape steps, by their variables."""
    return {
        name: x
        for name, x in namespace.items()
        if isinstance(x, Optimizer) and name[0] != "_" and x._is_stepped_in(tape._recording)
    }


def _check_learning(tape: Tape, name: str, optimizer: Optimizer) -> None:
    """Slips that spoil the learning and give no error."""
    parts = tape._recording.parts
    sections = [part for part in parts if isinstance(part, Section)]
    nodes = [node for section in sections for node in section.nodes if node.op != "input"]
    phases = {node.phase for node in nodes if "zero_grad" not in node.scope}
    read = {x for part in sections for node, x in part.inputs.items() if node.phase != "update"}
    read.update(x for part in parts if not isinstance(part, Section) for x in part.storages)
    is_used = any(parameter._storage.base in read for parameter in optimizer.state)
    if is_used and "backward" not in phases:
        _warn(f"the cell steps `{name}`, but computes no gradients. Is `backward()` missing?")
    elif is_used and not any("zero_grad" in node.scope for node in nodes):
        _warn(
            f"the cell steps `{name}`, but never zeroes its gradients, so they pile up from step "
            f"to step. Is `{name}.zero_grad()` missing?"
        )
    elif not is_used and phases >= {"forward", "backward"}:
        _warn(
            f"`{name}` holds none of the parameters that the cell uses, so they will not learn. "
            "A new model needs a new optimiser."
        )


def _warn(words: str) -> None:
    print(f"Warning: {words}", file=sys.stderr)


def _plotted(shell: Any, expression: str) -> list[Tensor]:
    try:
        value = eval(expression, shell.user_ns)
    except Exception as error:
        raise UsageError(f"--plot {expression}: {error}") from None
    tensors = list(value) if isinstance(value, tuple | list) else [value]
    if not all(isinstance(tensor, Tensor) and tensor.size == 1 for tensor in tensors):
        raise UsageError(f"--plot {expression}: only tensors of one element can be plotted")
    tree = ast.parse(expression.strip(), mode="eval").body
    parts = getattr(tree, "elts", [tree])
    for tensor, part in zip(tensors, parts, strict=True) if len(parts) == len(tensors) else ():
        if not isinstance(part, ast.Name):  # Variables give their names later.
            tensor.name = tensor.name or ast.unparse(part)
    return tensors


def _name_tensors(tape: Tape, tensors: Mapping[str, Tensor]) -> None:
    used = set(tape._recording.storages())
    for name, tensor in tensors.items():
        elements = tensor._named()
        if elements.base in used and elements.name is None:
            elements.name = name
            tape._recording.note_views(elements)
