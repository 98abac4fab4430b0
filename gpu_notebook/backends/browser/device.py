"""The `browser` device. It runs JavaScript kernels, and keeps no memory between calls."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NoReturn

from gpu_notebook.backends import report
from gpu_notebook.backends.browser import transport
from gpu_notebook.backends.interface import Description, Device
from gpu_notebook.errors import DeviceError

_FACTS = {"runs": "JavaScript kernels, with gpu.js 2.24.1"}


class BrowserDevice(Device):
    name = "browser"
    runs_in_page = True

    def __init__(self) -> None:
        transport.current()

    def describe(self) -> Description:
        """Without sending gpu.js to a page, since most people who ask never use it."""
        if (found := transport.current()).is_direct:
            reply, _ = found.exchange({"action": "describe"}, memoryview(b""))
            return Description(place_of(reply), _FACTS)
        page = report.ask_browser()
        if page is None:
            raise DeviceError("no page has answered. The browser device needs one with widgets.")
        if not all(page.checks[name].available for name in ("WebGL 2", "Single precision")):
            return Description("no WebGL 2, so gpu.js will use its cpu mode", _FACTS)
        return Description(page.checks["GPU"].detail, _FACTS)

    def synchronize(self) -> None:
        """A call has finished when it returns."""

    def build(self, *given: Any) -> NoReturn:
        raise DeviceError(
            "the browser device runs only JavaScript kernels (`%%gpukernel js`). "
            "CUDA C++ needs the cpu or the cuda device."
        )

    def allocate(self, *given: Any, **named: Any) -> NoReturn:
        raise DeviceError(
            "the browser device has no tensors and no tapes: its kernels take and return NumPy "
            "arrays. Tensors need one of the other devices."
        )

    upload = download = copy = source = replay = launcher = allocate


def place_of(reply: Mapping[str, Any]) -> str:
    """Where gpu.js made that reply, for people."""
    place = reply["place"]
    if place["mode"] == "cpu":
        return f"gpu.js cpu mode, with no GPU: {place.get('why', 'this browser gives no WebGL 2')}"
    hardware = "in software, with no GPU:" if place["isSoftware"] else "on"
    return f"gpu.js {place['mode']} mode {hardware} {place['renderer']}"
