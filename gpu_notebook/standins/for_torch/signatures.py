"""The C++ types of an extension's functions, and the Python values that pybind11 takes for each.

A type is a list, as converters.h describes it: `["Tensor"]`, `["list", ["int", 0, 255]]`.
"""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

import torch

Type = list[Any]

_CLASSES: dict[str, Any] = {
    "Tensor": torch.Tensor,
    "str": str | bytes,
    "Scalar": bool | int | float,
    "ScalarType": torch.dtype,
    "Device": torch.device,
}
_IN_PYTHON = {"Tensor": "torch.Tensor", "ScalarType": "torch.dtype", "Device": "torch.device"}


class Mismatch(Exception):
    """A value does not fit a type, though it may fit another overload's."""


def converted(value: Any, type: Type, is_strict: bool) -> Any:
    """As pybind11 does, overloads are first tried strictly: an int is then no float."""
    kind, *parts = type
    if kind == "optional":
        return None if value is None else converted(value, parts[0], is_strict)
    if kind in ("list", "tuple"):
        if isinstance(value, str | bytes | dict) or not hasattr(value, "__getitem__"):
            raise Mismatch
        types = parts * len(value) if kind == "list" else parts
        if len(types) != len(value):
            raise Mismatch
        return [converted(x, each, is_strict) for x, each in zip(value, types, strict=True)]
    if kind in _CLASSES:
        if not isinstance(value, _CLASSES[kind]):
            raise Mismatch
        return value
    try:
        return _number(value, type, is_strict)
    except (TypeError, ValueError, RuntimeError, OverflowError):  # Such as for a whole tensor.
        raise Mismatch from None


def _number(value: Any, type: Type, is_strict: bool) -> Any:
    kind, *limits = type
    if kind == "bool" and (
        isinstance(value, bool) or (not is_strict and hasattr(value, "__bool__"))
    ):
        return bool(value)
    if kind == "float" and (
        isinstance(value, float) or (not is_strict and hasattr(value, "__float__"))
    ):
        return float(value)
    if kind == "int" and not isinstance(value, float):
        fits = isinstance(value, numbers.Integral) or (not is_strict and hasattr(value, "__int__"))
        if fits and limits[0] <= int(value) <= limits[1]:
            return int(value)
    raise Mismatch


def spelled(type: Type) -> str:
    """As an annotation."""
    kind, *parts = type
    if kind == "optional":
        return f"{spelled(parts[0])} | None"
    if kind in ("list", "tuple"):
        return f"{kind}[{', '.join(map(spelled, parts))}]" if parts else "None"
    return _IN_PYTHON.get(kind, str(kind))


def schema(name: str, types: Sequence[Type]) -> str:
    """Of an operator, whose result's type is the first."""
    result, *parameters = map(_in_schema, types)
    return f"{name}({', '.join(f'{x} _{n}' for n, x in enumerate(parameters))}) -> {result}"


def _in_schema(type: Type) -> str:
    kind, *parts = type
    if kind in ("optional", "list"):
        return _in_schema(parts[0]) + ("?" if kind == "optional" else "[]")
    return f"({', '.join(map(_in_schema, parts))})" if kind == "tuple" else str(kind)
