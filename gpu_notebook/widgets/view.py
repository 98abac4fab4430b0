"""What all views share: the runtime that carries their code, and outputs that outlive them.

An output holds a picture, a text and the view's key. Our JupyterLab extension shows the live view
of that key if there is one, and everything else shows the picture.
"""

from __future__ import annotations

import collections
import functools
import threading
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import anywidget
import ipywidgets
import traitlets
from ipywidgets.widgets import widget as base

from gpu_notebook.errors import Error
from gpu_notebook.widgets import pump

MIME_TYPE = "application/vnd.gpu-notebook.view+json"
WIDGET_TYPE = "application/vnd.jupyter.widget-view+json"
POLL_SECONDS = 0.02  # The longest wait in `serve`: a message that another thread gets ends none.

_WIDGET_PROTOCOL = {"version_major": 2, "version_minor": 0}
_STATIC = Path(__file__).with_name("static")
_MAX_KEPT = 50
_kept: collections.deque[View] = collections.deque()
_deferred: collections.deque[Callable[[], None]] = collections.deque()
also_served: set[str] = set()  # The ids of ordinary widgets that `serve` updates too.


def is_live() -> bool:
    """Whether a person may be watching. nbclient and its like do not allow input."""
    kernel = pump.kernel()
    is_watched = kernel is not None and getattr(kernel, "_allow_stdin", pump.IS_IN_BROWSER)
    return bool(is_watched) and _STATIC.is_dir()


def serve(seconds: float = 0) -> None:
    pump.serve(_is_served, seconds)
    run_deferred()


def _is_served(key: str) -> bool:
    return key in also_served or isinstance(_widgets().get(key), Listener)


def in_main_thread(work: Callable[[], None]) -> None:
    """For work that must not overlap with a cell's: ipykernel 7 may deliver a message in another
    thread. From there, it is done once the cell ends or calls `serve`."""
    if threading.current_thread() is threading.main_thread():
        work()
    else:
        _deferred.append(work)
        pump.kernel().io_loop.add_callback(run_deferred)


def run_deferred() -> None:
    while _deferred and threading.current_thread() is threading.main_thread():
        _deferred.popleft()()


def keep_for_a_while(made: View) -> None:
    """For views that nobody else can close. Old ones end, and leave their pictures."""
    _kept.append(made)
    if len(_kept) > _MAX_KEPT:
        _kept.popleft().close()


def request() -> Any:
    """The header of the message that the kernel is acting on."""
    return pump.kernel().get_parent().get("header", {})


def is_captured() -> bool:
    """Whether an `ipywidgets.Output` takes what is displayed now, as in `interact`."""
    current, widgets = request().get("msg_id"), list(_widgets().values())
    return any(isinstance(x, ipywidgets.Output) and x.msg_id == current for x in widgets)


def _widgets() -> Any:
    """All that are open, by their ids. Colab has ipywidgets 7, which keeps them elsewhere."""
    return base._instances if hasattr(base, "_instances") else base.Widget.widgets


def as_float(value: Any) -> float | None:
    """Of a number, or of any library's array with one element. None for anything else."""
    if isinstance(value, str | bytes):
        return None
    try:
        return float(value.item() if hasattr(value, "item") else value)
    except Error:  # It says why a tensor has no value yet.
        raise
    except (TypeError, ValueError, RuntimeError, OverflowError):
        return None


@functools.cache
def built(name: str) -> str:
    return (_STATIC / name).read_text(encoding="utf-8")


class _Runtime(anywidget.AnyWidget):
    """It is never shown. A widget's code is sent once for each instance, so only this has much."""

    current: ClassVar[_Runtime | None] = None

    _esm = traitlets.Unicode().tag(sync=True)
    _css = traitlets.Unicode().tag(sync=True)
    _key = traitlets.Unicode().tag(sync=True)

    @classmethod
    def key(cls) -> str:
        if cls.current is None or cls.current.comm is None:
            code, style = built("runtime.js"), built("runtime.css")
            cls.current = cls(_esm=code, _css=style, _key=uuid.uuid4().hex)
        return cls.current._key


class Listener(anywidget.AnyWidget):
    """A widget that gets its messages whether ipykernel reads them or `serve` does."""

    _esm = traitlets.Unicode("export default {};").tag(sync=True)


class View(Listener):
    """A live view with a static picture, which its outputs keep after `close`.

    `kind` names its code in `js/src/runtime.ts`.
    """

    _kind = traitlets.Unicode().tag(sync=True)
    _key = traitlets.Unicode().tag(sync=True)
    _runtime = traitlets.Unicode().tag(sync=True)
    _channel = traitlets.Unicode().tag(sync=True)
    _run = traitlets.Dict().tag(sync=True)  # Of the cell that shows it: see `Run` in registry.ts.

    def __init__(self, kind: str, **traits: Any) -> None:
        self._is_live = is_live()
        self._sent_picture: dict[str, Any] | None = None
        if self._is_live:
            traits.update(_esm=built("stub.js"), _runtime=_Runtime.key(), _channel=pump.channel())
        key = uuid.uuid4().hex
        super().__init__(model_id=key, _kind=kind, _key=key, **traits)
        if self._is_live:
            self.on_msg(self._on_message)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return self._bundle(as_widget=True), {}

    def __repr__(self) -> str:
        return str(self._picture()["text/plain"])

    def _bundle(self, as_widget: bool, picture: dict[str, Any] | None = None) -> dict[str, Any]:
        """As a widget it is live in other front ends too, but is an error there once reopened."""
        bundle = dict(picture or self._picture())
        if self._is_live and self.comm is not None:
            bundle[MIME_TYPE] = {"key": self._key, "run": request().get("msg_id")}
            if as_widget:
                bundle[WIDGET_TYPE] = _WIDGET_PROTOCOL | {"model_id": self.model_id}
        return bundle

    def _send_picture(self, picture: dict[str, Any] | None = None) -> None:
        """The picture has changed. The lab extension puts it in this view's outputs."""
        if self._is_live and self.comm is not None:
            self._sent_picture = picture or self._picture()
            self.send({"_picture": self._sent_picture})

    def _on_message(self, _: View, content: Any, buffers: Sequence[memoryview]) -> None:
        if "_hello" not in content:
            self._receive(content)
        elif self._sent_picture:  # A page has loaded, or is back, and may have missed it.
            self._send_picture(self._sent_picture)

    def _is_in_a_layout(self) -> bool:
        return any(self in getattr(widget, "children", ()) for widget in list(_widgets().values()))

    def _picture(self) -> dict[str, Any]:
        """Static forms, by MIME type."""
        return {"text/plain": f"<{type(self).__name__}>"}

    def _receive(self, message: Any) -> None:
        """A message from the browser."""
