"""The calls of JavaScript kernels in a tape file."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from gpu_notebook.backends.interface import Device
from gpu_notebook.frontends.javascript import values
from gpu_notebook.frontends.javascript.script import Settings
from gpu_notebook.graph.primitives import FLOAT32, INT64
from gpu_notebook.tape.recording import Launch
from gpu_notebook.tensors.storage import Storage
from gpu_notebook.tensors.tensor import over


class SavedScript:
    def __init__(self, entry: dict[str, Any]) -> None:
        self._entry = entry
        self._script: Any = None

    def launch(
        self,
        device: Device,
        part: dict[str, Any],
        decoded: Callable[[Any], Any],
        results: Sequence[Storage],
    ) -> Launch:
        """Raises ValueError unless all that it touches has the shape and dtype that it needs."""
        from gpu_notebook.frontends.javascript.launch import JsLaunch
        from gpu_notebook.frontends.javascript.native import NativeScript

        arguments, key = list(map(decoded, part["arguments"])), decoded(part["key"])
        constants = {name: decoded(x) for name, x in part["constants"].items()}
        if self._script is None:
            given = {
                name: over(x) if isinstance(x, Storage) else x for name, x in constants.items()
            }
            text, check, options = (self._entry[k] for k in ("javascript", "check", "options"))
            self._script = NativeScript(
                device, Settings(text, values.constants(given), check, (*options,))
            )
        kernel = self._script.translation(part["kernel"], tuple(part["maps"]))
        arrays = [x for x in (*arguments, *constants.values()) if isinstance(x, Storage)]
        if not all(array.dtype in values.ELEMENTS for array in arrays):
            raise ValueError(f"a call of {kernel.name} does not fit")
        launch = JsLaunch(self._script, kernel, values.output(part["output"]), arguments, constants)
        fits = (
            len(arguments) == len(self._script.kernels[kernel.name])
            and [result.shape for result in results] == launch.result_shapes
            and all(result.dtype == FLOAT32 for result in results)
            and (not launch.variant.is_random or (key.shape, key.dtype) == ((), INT64))
        )
        if not fits:
            raise ValueError(f"a call of {kernel.name} does not fit")
        launch.complete(results, key)
        return launch
