"""The browser device's transport over widget messages. `js/src/link.ts` is the other end.

Every page that shows the notebook gets every message. Each says `hello`, and then we address the
first. It gets gpu.js once, as a message: a widget's state could be saved with the notebook.
Data go both ways in `part`s, since the server drops a large message. We `ping` while we wait; the
page answers `busy`, or `idle` if it has no such call, and ends with `reply`.
"""

from __future__ import annotations

import collections
import contextlib
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gpu_notebook.backends.browser import transport
from gpu_notebook.errors import DeviceError
from gpu_notebook.widgets import pump, view

_CHUNK_BYTES = 2**20
_PING_SECONDS = 1.0
_SHORT_TIMEOUT = 5.0  # In seconds. After it we look for another page.
_LONG_TIMEOUT = 15.0  # After it we give up.

_Message = tuple[dict[str, Any], Sequence[memoryview]]


class _PageLost(Exception):
    """The page has closed, has fallen silent or has missed a message."""


class _Link(view.Listener):
    """It is never shown."""

    def __init__(self) -> None:
        self._inbox: collections.deque[_Message] = collections.deque()
        self._page: str | None = None
        self._call = 0
        super().__init__(_esm=view.built("link.js"))
        self.on_msg(self._receive)

    def exchange(
        self, request: Mapping[str, Any], data: memoryview, timeout: float
    ) -> transport.Exchanged:
        if self._page is None:
            page = next(self._messages(timeout))[0]["page"]
            self.send({"type": "engine", "page": page}, [transport.engine().encode()])
            self._page = page
        self._call += 1
        try:
            self._send_parts(request, data)
            return self._reply(timeout)
        except BaseException:
            self._post("cancel")
            raise
        finally:
            self._call += 1  # So that `_receive` drops what is still on its way.

    def _send_parts(self, request: Mapping[str, Any], data: memoryview) -> None:
        for start in range(0, max(len(data), 1), _CHUNK_BYTES):
            is_last = start + _CHUNK_BYTES >= len(data)
            chunk = data[start : start + _CHUNK_BYTES]
            self._post("part", [chunk], size=len(data), request=request if is_last else None)

    def _reply(self, timeout: float) -> transport.Exchanged:
        results = bytearray()
        for content, buffers in self._messages(timeout):
            if content["type"] == "part":
                results += buffers[0]
            elif content["type"] == "reply" and content["size"] == len(results):
                return content["reply"], results
            elif content["type"] not in ("hello", "busy"):
                break
        raise _PageLost

    def _messages(self, timeout: float) -> Iterator[_Message]:
        """Those of our page about this call, as they come."""
        heard = pinged = time.monotonic()
        while True:
            while self._inbox:
                content, buffers = self._inbox.popleft()
                if self._is_wanted(content):
                    yield content, buffers
                    heard = pinged = time.monotonic()
            if time.monotonic() > heard + timeout:
                raise _PageLost
            if time.monotonic() > pinged + _PING_SECONDS:
                self._post("ping")
                pinged = time.monotonic()
            view.serve(view.POLL_SECONDS)

    def _is_wanted(self, content: Mapping[str, Any]) -> bool:
        if self._page is None:
            return bool(content["type"] == "hello")
        return bool(content["page"] == self._page and content.get("call", self._call) == self._call)

    def _receive(self, _: _Link, content: Any, buffers: Sequence[memoryview]) -> None:
        if self._is_wanted(content):
            self._inbox.append((content, buffers))

    def _post(self, kind: str, buffers: Sequence[memoryview] = (), **more: Any) -> None:
        self.send({"type": kind, "page": self._page, "call": self._call, **more}, list(buffers))


class _WidgetTransport(transport.Transport):
    def __init__(self) -> None:
        self._link: _Link | None = None

    def check(self) -> None:
        if not view.is_live():
            raise DeviceError("the browser device needs a page, and none shows this notebook")
        if problem := pump.problem():
            raise DeviceError(f"the browser device cannot wait for the page, because {problem}")

    def exchange(self, request: Mapping[str, Any], data: memoryview) -> transport.Exchanged:
        """A kernel changes nothing, so a call can start again on another page."""
        for timeout in _SHORT_TIMEOUT, _LONG_TIMEOUT:
            if self._link is None or self._link.comm is None:
                self._link = _Link()
            with contextlib.suppress(_PageLost):
                return self._link.exchange(request, data, timeout)
            self._link.close()
        raise DeviceError(
            "the page does not answer: it was closed or reloaded, or it cannot show widgets. "
            "Run the cell again from an open page."
        )


WIDGET_TRANSPORT = _WidgetTransport()
