"""How a request reaches gpu.js. `js/src/browser/protocol.ts` defines requests and replies."""

from __future__ import annotations

import functools
import json
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gpu_notebook.errors import DeviceError

Exchanged = tuple[dict[str, Any], bytearray]  # A reply, and its data.

_ENGINE = Path(__file__).parents[2] / "widgets" / "static" / "engine.js"


class Transport(ABC):
    is_direct = False  # Whether gpu.js runs in Python's own thread, so that asking it is free.

    def check(self) -> None:  # noqa: B027
        """Raises DeviceError if no page can be there. It does not wait."""

    @abstractmethod
    def exchange(self, request: Mapping[str, Any], data: memoryview) -> Exchanged:
        """Waits for the reply."""


registered: Transport | None = None  # In a notebook, the extension's.


def current() -> Transport:
    found = _PYODIDE if sys.platform == "emscripten" else registered
    if found is None:
        raise DeviceError(
            "the browser device needs a notebook that is open in a browser, "
            "and `%load_ext gpu_notebook` in that notebook"
        )
    found.check()
    return found


def engine() -> str:
    """The script that holds gpu.js. It defines the variable `engine`."""
    return _ENGINE.read_text(encoding="utf-8")


class _Pyodide(Transport):
    """Python is in the browser itself. No widget's message would arrive during a cell there."""

    is_direct = True

    def exchange(self, request: Mapping[str, Any], data: memoryview) -> Exchanged:
        def fill(array: Any) -> None:
            array.assign(data)

        reply, made = self._engine.answerNow(json.dumps(request), len(data), fill)
        results = bytearray(made.length)
        made.assign_to(results)
        return json.loads(reply), results

    @functools.cached_property
    def _engine(self) -> Any:
        from pyodide.code import run_js

        return run_js(f"(() => {{ {engine()}\nreturn engine; }})()")


_PYODIDE = _Pyodide()
