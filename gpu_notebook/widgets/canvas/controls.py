"""The controls of `gn.animate`, spelled as for `ipywidgets.interact`.

ipywidgets reads each abbreviation and checks each value. Its widgets are never shown, since they
would not answer while the cell is busy: the canvas draws what `describe` says of them.
"""

from __future__ import annotations

import contextlib
import enum
import inspect
import itertools
import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import ipywidgets as widgets
import traitlets

from gpu_notebook.widgets import view

POINTER = "pointer"

_MAX_CONTROLS = 32
_MAX_OPTIONS = 1000
_EMPTY = inspect.Parameter.empty
_ABBREVIATIONS = (numbers.Real, str, tuple, list, dict, widgets.Widget, widgets.fixed)
_KINDS = {
    "slider": (widgets.IntSlider, widgets.FloatSlider, widgets.FloatLogSlider),
    "number": (
        widgets.IntText,
        widgets.FloatText,
        widgets.BoundedIntText,
        widgets.BoundedFloatText,
    ),
    "checkbox": (widgets.Checkbox, widgets.ToggleButton),
    "text": (widgets.Text,),
    "choice": (
        widgets.Dropdown,
        widgets.RadioButtons,
        widgets.Select,
        widgets.SelectionSlider,
        widgets.ToggleButtons,
    ),
}


class Signature:
    """What `frame` takes."""

    def __init__(self, frame: Callable[..., Any]) -> None:
        self.name = getattr(frame, "__name__", "frame")
        try:
            parameters = list(inspect.signature(frame).parameters.values())
        except ValueError:  # Some built-in functions do not say.
            parameters = []
        for p in parameters:
            if p.kind is p.POSITIONAL_ONLY and p.default is _EMPTY:
                raise TypeError(f"animate: {self.name}() must take `{p.name}` by its name")
        by_name = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY
        self.named = {p.name: p for p in parameters if p.kind in by_name}
        self._takes_all = any(p.kind is p.VAR_KEYWORD for p in parameters)

    def takes(self, name: str) -> bool:
        return self._takes_all or name in self.named


class Controls:
    """`stack` closes the widgets that are made here."""

    def __init__(
        self, signature: Signature, given: Mapping[str, Any], stack: contextlib.ExitStack
    ) -> None:
        self.takes_pointer = POINTER in signature.named and POINTER not in given
        self._widgets: dict[str, Any] = {}
        self._wanted: dict[str, Any] = {}
        abbreviations = _abbreviations(signature, given)
        if len(abbreviations) > _MAX_CONTROLS:
            raise ValueError(f"animate: there may be at most {_MAX_CONTROLS} controls")
        for name, (abbreviation, default) in abbreviations.items():
            widget = _widget(name, abbreviation, default)
            if widget is None and name not in given:  # Such as `history=[]`, which it keeps.
                continue
            if widget is None:
                raise ValueError(
                    f"animate: `{name}={abbreviation!r:.60}` is no control. Give (min, max), "
                    f"(min, max, step), a list of 1 to {_MAX_OPTIONS:,} options, a number, a bool "
                    "or a string; or `ipywidgets.fixed(value)` to pass a value as it is"
                )
            self._widgets[name] = widget
            if widget is not abbreviation:
                for part in widget.layout, widget.style, widget:
                    stack.callback(part.close)
            elif _kind(widget):  # The user may have displayed it too.
                view.also_served.add(widget.model_id)
                stack.callback(view.also_served.discard, widget.model_id)

    def ask(self, name: str, value: Any) -> None:
        """Any thread may call it. For a choice, `value` is the option's index."""
        self._wanted[name] = value

    def apply(self) -> None:
        while self._wanted:
            name, value = self._wanted.popitem()
            if widget := self._widgets.get(name):
                with contextlib.suppress(traitlets.TraitError):  # It was meant for the last run.
                    setattr(widget, "index" if _kind(widget) == "choice" else "value", value)

    def values(self) -> dict[str, Any]:
        self.apply()
        return {name: widget.get_interact_value() for name, widget in self._widgets.items()}

    def describe(self) -> list[dict[str, Any]]:
        return [_described(name, widget) for name, widget in self._widgets.items() if _kind(widget)]


def _abbreviations(signature: Signature, given: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    """Each control's abbreviation, and its parameter's default."""
    for name in given:
        if not signature.takes(name):
            raise TypeError(f"animate: {signature.name}() has no parameter `{name}` to control")
    found = {}
    for name, parameter in signature.named.items():
        default, annotation = parameter.default, parameter.annotation
        if name in given:
            found[name] = given[name], default
        elif name == POINTER:
            continue
        elif isinstance(default, _ABBREVIATIONS):
            found[name] = default, default
        elif default is not _EMPTY:  # Such as None or an array, which the parameter keeps.
            continue
        elif annotation in (bool, int, float, str) or isinstance(annotation, enum.EnumType):
            found[name] = annotation, default
        else:
            raise TypeError(
                f"animate: nothing gives {signature.name}() its `{name}`: "
                f"add a control such as `{name}=(0.0, 1.0)`"
            )
    return found | {name: (given[name], _EMPTY) for name in given if name not in found}


def _widget(name: str, abbreviation: Any, default: Any) -> Any:
    """None if it stands for no control."""
    if isinstance(abbreviation, widgets.fixed) or _kind(abbreviation):
        return abbreviation
    if isinstance(abbreviation, widgets.Widget):
        raise TypeError(
            f"animate: `{name}` is a {type(abbreviation).__name__}, which a canvas cannot draw. "
            "It has sliders, boxes for a number or a line of text, checkboxes and single choices"
        )
    try:
        widget = widgets.interactive.widget_from_abbrev(_checked(abbreviation, default), default)
    except (ValueError, TypeError, AttributeError):
        return None
    has_step = isinstance(abbreviation, tuple) and len(abbreviation) == 3
    if isinstance(widget, widgets.FloatSlider) and not has_step and widget.max > widget.min:
        # At least a hundred steps. Ipywidgets would make them 0.1 for any span.
        widget.step = 10.0 ** math.floor(math.log10((widget.max - widget.min) / 100))
    return widget


def _checked(abbreviation: Any, default: Any) -> Any:
    """ipywidgets would list all of an endless iterator, take NaN for a bound, and round a default
    of 0.2 to 0 for the bounds `(0, 1)`."""
    if isinstance(abbreviation, numbers.Real):
        if not math.isfinite(abbreviation):
            raise ValueError
    elif isinstance(abbreviation, tuple):
        if not all(map(math.isfinite, abbreviation)):
            raise ValueError
        if isinstance(default, numbers.Real) and not isinstance(default, numbers.Integral):
            return tuple(map(float, abbreviation))
    elif isinstance(abbreviation, Iterable) and not isinstance(abbreviation, str | type):
        items = abbreviation.items() if isinstance(abbreviation, Mapping) else abbreviation
        options = list(itertools.islice(items, _MAX_OPTIONS + 1))
        if not 0 < len(options) <= _MAX_OPTIONS or getattr(abbreviation, "ndim", 1) > 1:
            raise ValueError
        return options
    return abbreviation


def _kind(widget: Any) -> str | None:
    return next((kind for kind, classes in _KINDS.items() if isinstance(widget, classes)), None)


def _described(name: str, widget: Any) -> dict[str, Any]:
    kind = _kind(widget)
    found = {"name": name, "kind": kind, "label": widget.description or name}
    found["is_disabled"] = widget.disabled
    if kind == "choice":
        return found | {"value": widget.index, "options": widget._options_labels}
    found["is_integer"] = isinstance(widget.value, int)
    traits = "value", "min", "max", "step", "base"
    return found | {trait: getattr(widget, trait, None) for trait in traits}
