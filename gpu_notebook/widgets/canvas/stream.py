"""Sending frames no faster than the pages draw them.

Each frame that is sent has a number, which a page sends back once it has drawn it. Only a few may
be on their way. Until there is room, the newest frame waits and replaces any older one.

Jupyter gives every message to every page, so the slowest page sets the pace. One that has fallen
silent, as when it was closed, no longer holds back the others.
"""

from __future__ import annotations

import math
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from gpu_notebook.support.locks import new_lock
from gpu_notebook.widgets.canvas.frames import Frame

_MAX_IN_FLIGHT = 4  # One more frame is allowed if it may be the last.
_BLIND_GAP_SECONDS = 0.1
_IDLE_SECONDS = 0.1
_SILENCE_SECONDS = 2


class Stream:
    """Any thread may call it."""

    def __init__(self, send: Callable[[dict[str, Any], list[Any]], None]) -> None:
        self.frame: Frame | None = None  # The newest.
        self._send, self._lock = send, new_lock()
        self._pages: dict[str, tuple[int, float]] = {}  # The frame that each last drew, and when.
        self._hovered: dict[str, tuple[int, int] | None] = {}  # It outlasts leaving and joining.
        self._sent = self._drawn = 0
        self._offered_at = self._sent_at = self._probed_at = -math.inf
        self._is_waiting = self._is_watched = False

    def offer(self, frame: Frame) -> None:
        with self._lock:
            self.frame, self._is_waiting = frame, True
            self._offered_at = time.perf_counter()

    def send_if_room(self, is_blind: bool = False) -> None:
        """`is_blind` says that the pages' answers may not be getting through."""
        with self._lock:
            if not self._is_waiting:
                return
            now = time.perf_counter()
            gap = now - self._sent_at
            if self._in_flight() < _MAX_IN_FLIGHT or (is_blind and gap > _BLIND_GAP_SECONDS):
                self.send_now()
                return
            if min(gap, now - self._probed_at) > _SILENCE_SECONDS:
                # The server drops messages when a cell prints too fast, and those get no answer.
                self._probed_at = now
                self._send({"probe": self._sent}, [])
            if not self._is_watched and sys.platform != "emscripten":
                self._is_watched = True
                threading.Thread(target=self._send_when_idle, daemon=True).start()

    def send_now(self) -> None:
        """The newest frame, if it has not been sent."""
        with self._lock:
            if self.frame is None or not self._is_waiting:
                return
            head, buffers = _message(self.frame)
            head |= {"number": self._sent + 1, "values": self._values()}
            self._sent_at = time.perf_counter()
            self._send({"frame": head}, buffers)
            self._sent, self._is_waiting = self._sent + 1, False

    def join(self, page: str) -> None:
        """A page has appeared, and needs the newest frame."""
        with self._lock:
            self._pages[page] = self._sent, time.perf_counter()
            self._drawn, self._is_waiting = self._sent, True
            self.send_now()

    def leave(self, page: str) -> None:
        with self._lock:
            self._pages.pop(page, None)

    def acknowledge(self, page: str, number: int) -> None:
        with self._lock:
            self._pages[page] = number, time.perf_counter()
            self._drawn = max(self._drawn, number)

    def hover(self, page: str, place: tuple[int, int] | None) -> None:
        """Tell the page the value there, now and with each frame."""
        with self._lock:
            self._hovered[page] = place
            self._send({"values": self._values()}, [])

    def _in_flight(self) -> int:
        since = time.perf_counter() - _SILENCE_SECONDS
        drawn = (number for number, heard_at in self._pages.values() if heard_at > since)
        return self._sent - min(drawn, default=self._drawn)

    def _values(self) -> dict[str, Any]:
        return {
            page: [*place, self.frame.text_at(*place)]
            for page, place in self._hovered.items()
            if place and self.frame
        }

    def _send_when_idle(self) -> None:
        """The cell may go on with other work, and then nobody else would send its last frame."""
        while True:
            time.sleep(_IDLE_SECONDS)
            with self._lock:
                if time.perf_counter() - self._offered_at >= _IDLE_SECONDS:
                    self._is_watched = False
                    if self._in_flight() <= _MAX_IN_FLIGHT:
                        self.send_now()
                    return


def _message(frame: Frame) -> tuple[dict[str, Any], list[Any]]:
    pixels = frame.pixels
    head = {
        "text": str(frame),
        "count": frame.count,
        "shape": (frame.height, frame.width),
        "sent_shape": pixels.data.shape[:2],
        "shown_shape": frame.shown_shape,
        "is_y_up": frame.is_image,
        "limits": pixels.limits,
        "nans": pixels.nans,
        "infinities": pixels.infinities,
        "clipped_at": pixels.clipped_at,
    }
    arrays = [pixels.data, pixels.palette.colors] if pixels.palette else [pixels.data]
    return head, [array.data.cast("B") for array in arrays]
