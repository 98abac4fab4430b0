"""The controls of `gn.animate`, spelled as for `ipywidgets.interact`.

ipywidgets reads the spelling and checks each value. Its widgets are never shown, since they would
not answer while the cell is busy: the canvas draws what `describe` says of them.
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
_SPELLED = (numbers.Real, str, tuple, list, dict, widgets.Widget, widgets.fixed)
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
        spellings = _spellings(signature, given)
        if len(spellings) > _MAX_CONTROLS:
            raise ValueError(f"animate: there may be at most {_MAX_CONTROLS} controls")
        for name, (spelling, default) in spellings.items():
            made = _widget(name, spelling, default)
            if made is None and name not in given:  # Such as `history=[]`, which it keeps.
                continue
            if made is None:
                raise ValueError(
                    f"animate: `{name}={spelling!r:.60}` is no control. Give (min, max), "
                    f"(min, max, step), a list of 1 to {_MAX_OPTIONS:,} options, a number, a bool "
                    "or a string; or `ipywidgets.fixed(value)` to pass a value as it is"
                )
            self._widgets[name] = made
            if made is not spelling:
                for part in made.layout, made.style, made:
                    stack.callback(part.close)
            elif _kind(made):  # The user may have displayed it too.
                stack.enter_context(view.serving(made))

    def ask(self, name: str, value: Any) -> None:
        """Any thread may call it. For a choice, `value` is the option's index."""
        self._wanted[name] = value

    def apply(self) -> None:
        while self._wanted:
            name, value = self._wanted.popitem()
            if made := self._widgets.get(name):
                with contextlib.suppress(traitlets.TraitError):  # It was meant for the last run.
                    setattr(made, "index" if _kind(made) == "choice" else "value", value)

    def values(self) -> dict[str, Any]:
        self.apply()
        return {name: made.get_interact_value() for name, made in self._widgets.items()}

    def describe(self) -> list[dict[str, Any]]:
        return [_described(name, made) for name, made in self._widgets.items() if _kind(made)]


def _spellings(signature: Signature, given: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    """Each control's spelling, and its parameter's default."""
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
        elif isinstance(default, _SPELLED):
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


def _widget(name: str, spelling: Any, default: Any) -> Any:
    """None if it spells no control."""
    if isinstance(spelling, widgets.fixed) or _kind(spelling):
        return spelling
    if isinstance(spelling, widgets.Widget):
        raise TypeError(
            f"animate: `{name}` is a {type(spelling).__name__}, which a canvas cannot draw. It has "
            "sliders, boxes for a number or a line of text, checkboxes and single choices"
        )
    try:
        made = widgets.interactive.widget_from_abbrev(_checked(spelling, default), default)
    except (ValueError, TypeError, AttributeError):
        return None
    has_step = isinstance(spelling, tuple) and len(spelling) == 3
    if isinstance(made, widgets.FloatSlider) and not has_step and (span := made.max - made.min):
        made.step = 10.0 ** math.floor(math.log10(span / 100))  # It would be 0.1 for any span.
    return made


def _checked(spelling: Any, default: Any) -> Any:
    """ipywidgets would list all of an endless iterator, take NaN for a bound, and round a default
    of 0.2 to 0 for the bounds `(0, 1)`."""
    if isinstance(spelling, numbers.Real):
        if not math.isfinite(spelling):
            raise ValueError
    elif isinstance(spelling, tuple):
        if not all(map(math.isfinite, spelling)):
            raise ValueError
        if isinstance(default, numbers.Real) and not isinstance(default, numbers.Integral):
            return tuple(map(float, spelling))
    elif isinstance(spelling, Iterable) and not isinstance(spelling, str | type):
        items = spelling.items() if isinstance(spelling, Mapping) else spelling
        options = list(itertools.islice(items, _MAX_OPTIONS + 1))
        if not 0 < len(options) <= _MAX_OPTIONS or getattr(spelling, "ndim", 1) > 1:
            raise ValueError
        return options
    return spelling


def _kind(made: Any) -> str | None:
    return next((kind for kind, classes in _KINDS.items() if isinstance(made, classes)), None)


def _described(name: str, made: Any) -> dict[str, Any]:
    kind = _kind(made)
    found = {"name": name, "kind": kind, "label": made.description or name}
    found["is_disabled"] = made.disabled
    if kind == "choice":
        return found | {"value": made.index, "options": made._options_labels}
    found["is_integer"] = isinstance(made.value, int)
    return found | {
        key: getattr(made, key, None) for key in ("value", "min", "max", "step", "base")
    }
