"""JavaScript source on the `browser` device, where gpu.js parses, builds and runs it."""

from __future__ import annotations

import hashlib
import math
import statistics
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.arrays import Array, HostArray
from gpu_notebook.backends.browser import transport
from gpu_notebook.backends.browser.device import place_of
from gpu_notebook.backends.faults import FaultReport
from gpu_notebook.backends.interface import Device
from gpu_notebook.errors import CompileError, DeviceError
from gpu_notebook.frontends.javascript import values
from gpu_notebook.frontends.javascript.script import RESULT, Request, Results, Script, Value
from gpu_notebook.kernels.inputs import Settings
from gpu_notebook.kernels.module import Kernel
from gpu_notebook.kernels.timing import Timing
from gpu_notebook.tensors.state import state
from gpu_notebook.toolchain.diagnostics import Diagnostic
from gpu_notebook.toolchain.source import Source

_EXCEPTIONS = {"type": TypeError, "value": ValueError, "device": DeviceError}
_SAMPLE_SIZE = 8  # Of each axis, for the code of a kernel that has not been called.


class BrowserScript(Script):
    def __init__(self, device: Device, settings: Settings) -> None:
        super().__init__(device, settings)
        request = {"action": "parse", "text": settings.text, "constants": list(settings.constants)}
        reply, _ = self._exchange(request, memoryview(b""))
        self.kernels = {name: parameters for name, parameters, _ in reply["kernels"]}
        self._ranks = {name: ranks for name, _, ranks in reply["kernels"]}
        self._place = place_of(reply)
        self._sources: dict[str, str] = {}  # Of each kernel's last call.

    def place(self) -> str:
        return f"{self.device.name} ({self._place})"

    def run(self, owner: Kernel, request: Request) -> Results:
        if state.recording is not None:
            raise DeviceError("a tape cannot record a kernel of the browser device")
        reply, data = self._call("run", request)
        numbers, arrays = np.frombuffer(data, np.float32), {}
        for name, width in zip([RESULT, *request.maps], reply["widths"], strict=True):
            shape = (*request.output[::-1], width) if width > 1 else request.output[::-1]
            part, numbers = np.split(numbers, [math.prod(shape)])
            arrays[name] = part.reshape(shape)
        return arrays, reply["isImage"]

    def time(self, owner: Kernel, request: Request) -> Timing:
        seconds = self._call("time", request)[0]["seconds"]
        return Timing(min(seconds), statistics.median(seconds))

    def source(self) -> str:
        for name in self.kernels.keys() - self._sources.keys():
            shapes = [(_SAMPLE_SIZE,) * rank for rank in self._ranks[name]]
            samples: list[Value] = [HostArray(np.zeros(x)) if x else 0.0 for x in shapes]
            self._call("translate", Request(name, samples, (_SAMPLE_SIZE,) * 2))
        return "\n".join(f"// {name}\n{self._sources[name]}\n" for name in self.kernels)

    def ptx(self) -> NoReturn:
        raise DeviceError("the browser device makes no PTX; `--show source` gives gpu.js's code")

    def _call(self, action: str, request: Request) -> transport.Exchanged:
        name, constants = request.kernel, self.settings.constants
        fixed = [_numbers(f"the constant `{key}`", x) for key, x in constants.items()]
        pairs = zip(self.kernels[name], request.arguments, strict=True)
        given = [_numbers(f"{name}: `{parameter}`", x) for parameter, x in pairs]
        call = {
            "action": action,
            "text": self.settings.text,
            "kernel": name,
            "constants": [{"name": key, **_slot(x)} for key, x in constants.items()],
            "constantsDigest": hashlib.sha256(_joined(fixed)).hexdigest(),
            "arguments": list(map(_slot, request.arguments)),
            "output": request.output,
            "maps": request.maps,
        }
        reply, data = self._exchange(call, _joined(fixed + given))
        self._sources[name] = reply["source"]
        if (place := place_of(reply)) != self._place:
            print(f"{name} now runs in {place}. Before, it was {self._place}.", file=sys.stderr)
            self._place = place
        return reply, data

    def _exchange(self, request: Mapping[str, Any], data: memoryview) -> transport.Exchanged:
        reply, results = transport.current().exchange(request, data)
        if "failure" in reply:
            raise self._exception(**reply["failure"])
        return reply, results

    def _exception(
        self, kind: str, message: str, line: int | None = None, column: int | None = None
    ) -> Exception:
        diagnostic = Diagnostic(message, line, None if column is None else column + 1)
        text = diagnostic.render(Source(self.settings.text))
        if kind == "compile":
            return CompileError(text, line)
        if kind in _EXCEPTIONS:
            return _EXCEPTIONS[kind](text)
        return FaultReport(kind, message, lines=(line,)).error()


def _slot(value: Value) -> dict[str, Any]:
    shape = value.shape if isinstance(value, Array) else ()
    is_integer = value.dtype.kind in "biu" if isinstance(value, Array) else isinstance(value, int)
    return {"shape": shape, "isBoolean": isinstance(value, bool), "isInteger": is_integer}


def _numbers(what: str, value: Value) -> NDArray[np.float32]:
    array = value if isinstance(value, Array) else HostArray(np.array([value]))
    given = values.elements(what, array).ravel()
    found = given.astype(np.float32, copy=False)
    if given.dtype.kind == "i" and (lost := given[found != given]).size:
        raise OverflowError(
            f"{what} holds {lost[0]}, which the browser device would round to float32: "
            "use another device, or if it may be rounded, pass floats"
        )
    return found


def _joined(parts: Sequence[NDArray[np.float32]]) -> memoryview:
    return np.concatenate([np.empty(0, np.float32), *parts]).view(np.uint8).data
