"""The variables of the Python that a tape records, and a mistake that they reveal."""

from __future__ import annotations

import inspect
import itertools
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import FrameType, ModuleType
from typing import Any

from gpu_notebook.graph.primitives import Node
from gpu_notebook.tensors.recording import Recording, Section
from gpu_notebook.tensors.storage import Storage
from gpu_notebook.tensors.tensor import Tensor

_MAX_MEMBERS = 1000  # That are looked at in one list, dict or object.


def variables_of(frame: FrameType) -> dict[str, Any]:
    found = {**frame.f_globals, **frame.f_locals}
    if sys.version_info < (3, 13) and frame.f_code.co_flags & inspect.CO_OPTIMIZED:
        frame.f_locals.clear()  # It is a copy, which would keep deleted results alive.
    return found


def tensors_among(variables: Mapping[str, Any]) -> dict[str, Tensor]:
    return {name: x for name, x in variables.items() if isinstance(x, Tensor) and name[0] != "_"}


def tensors_near(variables: Mapping[str, Any]) -> dict[str, Tensor]:
    """With those that are one step away, as `weights[0]` and `self.w` are."""
    found = tensors_among(variables)
    for name, value in variables.items():
        if name[0] != "_":
            for spelling, key, x in _members(value):
                if issubclass(type(x), Tensor):
                    found[name + spelling.format(key)] = x
    return found


def _members(value: Any) -> list[tuple[str, object, Any]]:
    spelling = ".{}"
    items: Iterator[tuple[object, object]] = iter(())
    if type(value) in (list, tuple):
        spelling, items = "[{}]", enumerate(value)
    elif type(value) is dict:
        spelling, items = "[{!r}]", iter(value.items())
    elif not (issubclass(type(value), ModuleType | type) or _is_ours(value)):
        with suppress(AttributeError):  # This runs none of the object's own code.
            items = iter(object.__getattribute__(value, "__dict__").items())
    first = list(itertools.islice(items, _MAX_MEMBERS))  # At once, as threads may change it.
    return [(spelling, key, x) for key, x in first]


def _is_ours(value: object) -> bool:
    """Asking for an object's dict slows its attributes down, which a tape's `run` would show."""
    return type(value).__module__ == "gpu_notebook"


def lost_updates(
    recording: Recording, before: Mapping[str, Tensor], after: Mapping[str, Tensor]
) -> list[str]:
    """Warnings for each `w = w - 0.1 * w.grad`, which renames a result and never changes `w`."""
    used, found = set(recording.storages()), []
    for name, new in after.items():
        old = before.get(name, new)
        storage, result = old._storage.base, new._storage.base
        is_renamed = result is not storage and result.buffer is None
        if is_renamed and storage in used and not recording.overwrites(old._storage):
            found.append(
                f"gives the name `{name}` to a new tensor, so every step starts from the old one. "
                f"To carry a value on, make `{name}` again, and write `{name}.assign(...)`."
            )
    if not found and (leaf := _updated_in_vain(recording)):
        found.append(
            f"computes an update of {leaf.described()} and drops it, as `p = p - ...` in a loop "
            "does. Write `p.assign(...)`."
        )
    return found


def _updated_in_vain(recording: Recording) -> Storage | None:
    """A leaf that is never written, though a sum with it goes unused."""
    for section in recording.parts:
        if isinstance(section, Section):
            used = {x for node in section.nodes for x in node.operands if isinstance(x, Node)}
            used.update(section.values.values())
            for node in section.nodes:
                first = node.operands[0] if node.op in ("add", "subtract") else None
                leaf = section.inputs.get(first) if isinstance(first, Node) else None
                is_trained = leaf is not None and leaf.grad in recording.gradients.uses
                if is_trained and node not in used and leaf not in recording.writes:
                    return leaf
    return None
