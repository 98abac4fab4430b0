"""Doing a primitive now, or recording it."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpu_notebook.backends.interface import Buffer, Device
from gpu_notebook.graph.compiler.plan import Memory, Plan, make_plan
from gpu_notebook.graph.evaluation import evaluate
from gpu_notebook.graph.inference import infer
from gpu_notebook.graph.layout import Layout
from gpu_notebook.graph.primitives import Node, Result
from gpu_notebook.support import debugging
from gpu_notebook.tensors.recording import Operand
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.storage import Elements, Storage, View


def apply(
    op: str, operands: Sequence[Operand], attributes: tuple[Any, ...], device: Device
) -> Storage:
    shape, dtype = inferred(op, attributes, *[(x.shape, x.dtype) for x in operands])
    out = Storage(device, shape, dtype, None)
    if state.recording is not None:
        state.recording.apply(op, operands, attributes, out)
        return out
    out.buffer = device.allocate(math.prod(shape) * dtype.itemsize)
    if device.uses_numpy:
        arrays = [x if isinstance(x, np.generic) else x.view() for x in operands]
        evaluate(op, arrays, attributes, out.view())
    else:
        _launch(op, operands, attributes, out)
    return out


def copy(source: Elements) -> Storage:
    return apply("reshape", [source], (source.shape,), source.device)


def as_storage(source: Elements, shape: tuple[int, ...] | None = None) -> Storage:
    """For a reader that needs all of a buffer in C order. It may share the memory or be a copy.

    Writes to one are not noted for the other, so do not keep both.
    """
    shape = source.shape if shape is None else shape
    if isinstance(source, Storage) and source.shape == shape:
        return source
    if state.recording is None and source.is_whole:
        return Storage(source.device, shape, source.dtype, source.base.memory())
    return apply("reshape", [source], (shape,), source.device)


def overwrite(target: Elements, source: Elements) -> None:
    """They have the same shape, dtype and device."""
    check_writable(target)
    if state.recording is not None:
        note_write(target)
        state.recording.overwrite(target, source)
        return
    base, device = target.base, target.device
    if source.base is base and source.layout == target.layout:
        return
    note_write(target)
    if isinstance(target, Storage) and isinstance(source, Storage):
        device.copy(target.memory(), source.memory())
    elif device.uses_numpy:
        target.view()[...] = source.view()
    else:
        source = copy(source) if source.base is base else source
        if target.layout.is_contiguous and source.layout.is_contiguous:
            device.copy(target.span(), source.span())
        else:
            _launch("insert", [base, source], (target.layout.strides, target.layout.offset), base)


def check_writable(target: Elements) -> None:
    if not target.base.writable:
        raise ValueError(f"cannot assign to {target.described()}, which is declared const")
    if isinstance(target, View) and target.layout.repeats_elements:
        raise ValueError(
            f"cannot write to {target.described()}, whose elements share memory as a broadcast "
            "leaves them. Write to its `.copy()`."
        )


def note_write(target: Elements) -> None:
    """Before a write, so that a backward pass that needs the old values can tell."""
    base, layout = target.base, target.layout if isinstance(target, View) else None
    if (copies := state.inputs.get(base)) is not None:  # Its custom operation compares them.
        if layout not in copies:
            copies[layout] = target, copy(target)
    elif state.recording is not None:
        state.recording.note_write(base, layout)
    else:
        base.note_write(base, layout)


@functools.lru_cache(maxsize=4096)
def inferred(op: str, attributes: tuple[Any, ...], *operands: Result) -> Result:
    """Checking shapes again would take longer than the arithmetic on small tensors."""
    return infer(op, [Node("input", (), (), operand) for operand in operands], attributes)


class _Input(NamedTuple):
    """An operand, as far as the code for it depends on it."""

    home: int  # The number of its storage. That of the result is 0.
    stored: Result
    layout: Layout | None


def _launch(
    op: str, operands: Sequence[Operand], attributes: tuple[Any, ...], out: Storage
) -> None:
    storages = [out]
    key: list[_Input | tuple[np.dtype[Any], bytes]] = []
    for x in operands:
        if isinstance(x, np.generic):
            key.append((x.dtype, x.tobytes()))
            continue
        home = 0 if x is out else len(storages)
        key.append(_Input(home, (x.base.shape, x.dtype), x.layout if isinstance(x, View) else None))
        storages.append(x.base)
    prepare = _prepared.__wrapped__ if debugging.is_on() else _prepared  # Which dumps each stage.
    plan, launchers = prepare(out.device, op, tuple(key), attributes, (out.shape, out.dtype))
    memory = Memory(out.device, plan, [storage.memory() for storage in storages])
    for step, launch in zip(plan.steps, launchers, strict=True):
        launch(memory.buffers(step))
    memory.raise_fault()


@functools.lru_cache(maxsize=4096)
def _prepared(
    device: Device,
    op: str,
    key: tuple[_Input | tuple[np.dtype[Any], bytes], ...],
    attributes: tuple[Any, ...],
    result: Result,
) -> tuple[Plan, list[Callable[[Sequence[Buffer]], None]]]:
    """A graph of one operation, whose kernels take their sizes as arguments."""
    nodes, homes, operands = list[Node](), dict[Node, int](), list[Node | np.generic]()
    for x in key:
        if not isinstance(x, _Input):
            operands.append(np.frombuffer(x[1], x[0])[0])
            continue
        nodes.append(Node("input", (), (), x.stored))
        homes[nodes[-1]] = x.home
        if x.layout is not None:
            shape, *place = x.layout
            nodes.append(Node("strided", nodes[-1:], tuple(place), (shape, x.stored[1])))
        operands.append(nodes[-1])
    nodes.append(Node(op, operands, attributes, result))
    plan = make_plan(nodes, homes, {0: nodes[-1]}, device.tuning)
    return plan, [device.launcher(step.kernel) for step in plan.steps]
