"""What all views share: the runtime that carries their code, and outputs that outlive them.

An output holds a picture, a text and the view's key. Our JupyterLab extension shows the live view
of that key if there is one, and everything else shows the picture.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import anywidget
import ipywidgets
import traitlets
from ipywidgets.widgets import widget as base

from gpu_notebook.widgets import main_thread, pump

MIME_TYPE = "application/vnd.gpu-notebook.view+json"
WIDGET_TYPE = "application/vnd.jupyter.widget-view+json"
POLL_SECONDS = 0.02  # The longest wait in `serve`: a message that another thread gets ends none.

_WIDGET_PROTOCOL = {"version_major": 2, "version_minor": 0}
_STATIC = Path(__file__).with_name("static")
_MAX_KEPT = 50
_served: set[str] = set()  # The ids of the widgets whose messages do not wait for a cell to end.
_kept: collections.deque[View] = collections.deque()


def is_live() -> bool:
    """Whether a person may be watching. nbclient and its like do not allow input."""
    kernel = pump.kernel()
    is_watched = kernel is not None and getattr(kernel, "_allow_stdin", pump.IS_IN_BROWSER)
    return bool(is_watched) and _STATIC.is_dir()


def serve(seconds: float = 0) -> None:
    pump.serve(_served, seconds)
    main_thread.run_waiting()


@contextlib.contextmanager
def serving(widget: Any) -> Iterator[None]:
    """Lets `serve` update an ordinary widget too."""
    key = widget.model_id
    _served.add(key)
    try:
        yield
    finally:
        _served.discard(key)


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
    current = request().get("msg_id")
    return any(isinstance(x, ipywidgets.Output) and x.msg_id == current for x in _all_widgets())


def _all_widgets() -> list[Any]:
    """Colab has ipywidgets 7, which lists them elsewhere."""
    return list((base._instances if hasattr(base, "_instances") else base.Widget.widgets).values())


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

    def close(self) -> None:
        """End the live view. Its outputs keep their pictures."""
        if getattr(self, "comm", None) is not None:
            _served.discard(self.model_id)
        super().close()

    def _listen(self, receive: Callable[[Any, Sequence[memoryview]], None]) -> None:
        _served.add(self.model_id)
        self.on_msg(lambda _, content, buffers: receive(content, buffers))


class View(Listener):
    """A live view with a static picture. `kind` names its code in `js/src/runtime.ts`."""

    _esm = traitlets.Unicode("export default {};").tag(sync=True)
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
            self._listen(self._on_message)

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

    def _on_message(self, content: Any, buffers: Sequence[memoryview]) -> None:
        if "_hello" not in content:
            self._receive(content)
        elif self._sent_picture:  # A page has loaded, or is back, and may have missed it.
            self._send_picture(self._sent_picture)

    def _is_in_a_layout(self) -> bool:
        return any(self in getattr(widget, "children", ()) for widget in _all_widgets())

    def _picture(self) -> dict[str, Any]:
        """Static forms, by MIME type."""
        return {"text/plain": f"<{type(self).__name__}>"}

    def _receive(self, message: Any) -> None:
        """A message from the browser."""
