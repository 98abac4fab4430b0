"""The view of a kernel's profile."""

from __future__ import annotations

from typing import Any

import traitlets

from gpu_notebook.backends.counts import Choice, Step
from gpu_notebook.support.tracebacks import public
from gpu_notebook.tutor import profile_text
from gpu_notebook.tutor.profile import Profile
from gpu_notebook.widgets import profile_picture, view


class ProfileView(view.View):
    """A kernel's profile as a widget, for a layout or another front end."""

    __module__ = "gpu_notebook"

    _profile = traitlets.Dict().tag(sync=True)

    @public
    def __init__(self, profile: Profile) -> None:
        if not isinstance(profile, Profile):
            raise TypeError(
                "ProfileView takes what `kernel[grid, block].profile(...)` gives, "
                f"not {type(profile).__name__}"
            )
        self._found = profile
        super().__init__("profile", _profile=_described(profile) if view.is_live() else {})

    def _picture(self) -> dict[str, Any]:
        return {"text/plain": repr(self._found), "image/svg+xml": profile_picture.draw(self._found)}

    def _receive(self, message: Any) -> None:
        answer = _trace(self._found, Choice(message["block"], message["warp"]))
        self.send({"ticket": message["ticket"], "answer": answer})


def _described(profile: Profile) -> dict[str, Any]:
    counted = profile._counted
    return {
        "title": profile_text.title(profile),
        "place": profile_text.place(profile),
        "model": profile_text.MODEL,
        "totals": profile_text.totals(profile),
        "code": list(profile_text.listing(profile).items()),
        "columns": [
            {**column._asdict(), "cells": {str(n): c._asdict() for n, c in column.cells.items()}}
            for column in profile_text.columns(profile)
        ],
        "grid": profile._shape.grid,
        "block": profile._shape.block,
        "traced": sorted({warp.block for warp in counted.traces}),
        "arrays": {str(number): layout._asdict() for number, layout in counted.layouts.items()},
        "chosen": profile._chosen._asdict(),
        "trace": _trace(profile, profile._chosen),
    }


def _trace(profile: Profile, warp: Choice) -> dict[str, Any]:
    trace = profile._counted.traces.get(warp)
    steps = trace.steps(profile._counted.sites) if trace else ()
    return {"steps": list(map(_step, steps)), "is_complete": not trace or trace.is_whole}


def _step(step: Step) -> dict[str, Any]:
    """`mask` has the active lanes. `arrays` has only one number if they all touch the same."""
    arrays = [array for _, array, _ in step.places]
    return {
        **step.site._asdict(),
        "cost": step.cost,
        "excess": step.excess,
        "mask": sum(1 << lane for lane, _, _ in step.places),
        "arrays": arrays[:1] if len(set(arrays)) == 1 else arrays,
        "offsets": [offset for _, _, offset in step.places],
    }
