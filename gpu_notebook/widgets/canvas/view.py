"""`gn.Canvas`."""

from __future__ import annotations

import base64
import contextlib
import numbers
import os
import threading
import time
from collections.abc import Iterator
from typing import Any, Protocol

from gpu_notebook.frontends.javascript import png
from gpu_notebook.support.locks import new_lock
from gpu_notebook.support.tracebacks import public
from gpu_notebook.widgets import pump, view
from gpu_notebook.widgets.canvas.controls import Controls
from gpu_notebook.widgets.canvas.frames import MAX_SIDE, Frame, Style, resized
from gpu_notebook.widgets.canvas.movies import Movie, open_movie
from gpu_notebook.widgets.canvas.playback import Playback, checked_fps
from gpu_notebook.widgets.canvas.pointer import Pointer, PointerEvents
from gpu_notebook.widgets.canvas.stream import Stream
from gpu_notebook.widgets.live_output import UpdatingView

SIZE = 512

_MIN_SIZE = 16
_SERVE_GAP_SECONDS = 0.002  # A loop that shows faster pays only for its copies.
_MIN_WAIT_SECONDS = 0.001
_POINTER_HOLD_SECONDS = 0.1


class Driver(Protocol):
    """What calls for frames and paces them, in place of `show`."""

    count: int

    def shows(self, canvas: Canvas) -> None: ...


class _Driving(threading.local):
    driver: Driver | None = None


driving = _Driving()


class Canvas(UpdatingView):
    """A picture that `show` replaces, as often as you like. It shows itself when it gets its first.

    A 2D array goes through the matplotlib colour map `cmap`, from `vmin` to `vmax`. Those default
    to viridis and each frame's lowest and highest finite value. `size` is the longer side.
    """

    __module__ = "gpu_notebook"

    @public
    def __init__(
        self,
        *,
        cmap: Any = None,
        vmin: float | None = None,
        vmax: float | None = None,
        size: int = SIZE,
    ) -> None:
        Style(cmap, vmin, vmax)
        self.cmap, self.vmin, self.vmax, self.size = cmap, vmin, vmax, checked_size(size)
        self._stream, self._playback = Stream(self.send), Playback()
        self._events, self._lock = PointerEvents(), new_lock()
        self._movies: list[Movie] = []
        self._controls: Controls | None = None
        self._animation: dict[str, Any] | None = None  # What the page shows of the latest.
        self._sent_status: dict[str, Any] | None = None
        self._count, self._served_at = 0, 0.0
        self._request: str | None = None  # The id of the message that last led to a frame.
        self._is_fed = self._has_seen_stop = self._must_interrupt = False
        super().__init__("canvas")

    @public
    def show(
        self, array: Any, *, cmap: Any = None, vmin: float | None = None, vmax: float | None = None
    ) -> None:
        """Show a copy of a 2D, RGB or RGBA array, or of a `gn.Image`.

        The keywords replace the canvas's own for this frame. It does not wait for the page, which
        may skip frames; it does wait while Pause is pressed.
        """
        self._show_array("show", array, {"cmap": cmap, "vmin": vmin, "vmax": vmax})

    @property
    def stopped(self) -> bool:
        """Whether Stop has been pressed in this cell. A loop that does not ask is interrupted."""
        self._serve()
        self._has_seen_stop = self._is_fed and self._playback.state == "stopped"
        return self._has_seen_stop

    @property
    def pointer(self) -> Pointer:
        """Where the pointer is, as `x` and `y` in the array's indices, and its `buttons`."""
        if driving.driver is None:
            self._serve()
            self._events.release(_POINTER_HOLD_SECONDS)
        pointer, frame = self._events.read(), self._stream.frame
        return pointer._within(frame.height, frame.width) if frame else pointer

    @public
    def recording(
        self, path: str | os.PathLike[str], fps: float = 30
    ) -> contextlib.AbstractContextManager[None]:
        """`with canvas.recording("run.gif"):` saves each frame that is shown in the block."""
        return self._recording(open_movie(path, checked_fps(fps)))

    def __repr__(self) -> str:
        return str(self._stream.frame or "<empty canvas>")

    @contextlib.contextmanager
    def _recording(self, movie: Movie) -> Iterator[None]:
        with movie:
            self._movies.append(movie)
            try:
                yield
            finally:
                self._movies.remove(movie)

    def _show_array(self, caller: str, array: Any, options: dict[str, Any]) -> None:
        driver = driving.driver
        if self.comm is None:
            raise ValueError(f"{caller}: this canvas has been closed")
        if self._must_interrupt and not self._has_seen_stop and driver is None:
            raise KeyboardInterrupt("stopped by the canvas's button")
        given = {name: value for name, value in options.items() if value is not None}
        chosen = {"cmap": self.cmap, "vmin": self.vmin, "vmax": self.vmax} | given
        style = Style(**chosen)
        self._follow_interact()
        count = (driver.count if driver else self._count) + 1
        frame = Frame(caller, array, style, checked_size(self.size), count)
        if given and frame.values.ndim == 3:
            raise ValueError(f"{caller}: {min(given)} is for a 2D array, and this one has colours")
        self._count = count
        self._stream.offer(frame)
        for movie in self._movies:
            movie.add(frame)
        # Stop holds for the rest of the cell, unless it has only ended an animation.
        is_stopped = self._is_fed and self._playback.state == "stopped" and not self._animation
        self._feed()
        if driver:
            driver.shows(self)
            self._serve()
            return
        if self._is_live and not (self._playback.is_on or is_stopped) and _is_a_cell():
            self._animation = None
            self._playback.start()
        self._events.release()
        self._wait()
        self._must_interrupt = self._is_live and self._playback.state == "stopped" and _is_a_cell()

    def _follow_interact(self) -> None:
        """Each call from `interact` is like a new cell: it has cleared what the last one showed."""
        if not self._is_live or (request := view.request().get("msg_id")) == self._request:
            return
        self._request = request
        if not self._playback.is_on and view.is_captured():
            self._is_fed, self._count = False, 0
            if not self._is_placed:
                self._outputs.clear()

    def _feed(self) -> None:
        if not self._is_fed:
            self._is_fed = True
            self._events.forget()
            self._begin()

    def _start_animation(self, controls: Controls, total: int | None) -> None:
        self._follow_interact()
        self._feed()
        self._controls, self._animation = controls, {"total": total}
        self._must_interrupt = False
        self._playback.start()

    def _end_animation(self) -> None:
        self._playback.finish()
        self._flush()
        self._controls, self._count = None, 0

    def _wait(self, due: float = 0) -> None:
        """Serve the pages until the next frame may be made."""
        if not self._is_live:
            return
        self._serve()
        while self.comm and (left := self._playback.seconds_left(due)) > _MIN_WAIT_SECONDS:
            self._serve(min(left, view.POLL_SECONDS))

    def _serve(self, seconds: float = 0) -> None:
        if not self._is_live:
            return
        if not seconds and time.perf_counter() - self._served_at < _SERVE_GAP_SECONDS:
            self._stream.send_if_room()
            return
        if is_blind := pump.problem() is not None:
            time.sleep(seconds)
        else:
            view.serve(seconds)
        if self._controls:
            self._controls.apply()
        self._send_status()
        self._stream.send_if_room(is_blind)
        self._served_at = time.perf_counter()

    def _cell_ended(self) -> None:
        self._playback.finish()
        self._is_fed = self._has_seen_stop = self._must_interrupt = False
        self._count = 0
        self._flush()

    def _flush(self) -> None:
        """The last frame goes out however slow the pages are."""
        if self._is_live:
            self._stream.send_now()
            self._send_status()

    def _send_status(self) -> None:
        with self._lock:
            if self._controls and self._animation:
                self._animation = self._animation | {"controls": self._controls.describe()}
            status: dict[str, Any] = {"state": self._playback.state, "animation": self._animation}
            status["is_empty"] = self._is_empty()
            if status != self._sent_status:
                self._sent_status = status
                self.send({"status": status | {"problem": self._playback.problem}})

    def _receive(self, message: Any) -> None:
        page = message["page"]
        match message:
            case {"drawn": number}:
                self._stream.acknowledge(page, number)
                self._stream.send_if_room()
            case {"is_watching": True}:
                self._sent_status = None
                self._send_status()
                self._stream.join(page)
            case {"is_watching": False}:
                self._stream.leave(page)
            case {"pointer": state}:
                pointer = Pointer(**state)
                self._events.note(pointer)
                self._stream.hover(page, (pointer.x, pointer.y) if pointer.inside else None)
            case {"command": name}:
                self._playback.command(name)
            case {"control": name, "value": value} if self._controls:
                self._controls.ask(name, value)

    def _is_empty(self) -> bool:
        return self._stream.frame is None

    def _picture(self) -> dict[str, Any]:
        picture = {"text/plain": repr(self)}
        if frame := self._stream.frame:
            data = png.encode(resized(frame.pixels.rgba(), frame.shown_shape))
            picture["image/png"] = base64.b64encode(data).decode()
        return picture


def checked_size(size: Any) -> int:
    if not (isinstance(size, numbers.Integral) and _MIN_SIZE <= int(size) <= MAX_SIDE):
        raise ValueError(
            f"size is the longer side, from {_MIN_SIZE} to {MAX_SIDE}, not {size!r:.80}"
        )
    return int(size)


def _is_a_cell() -> bool:
    """And not a thread or a widget's callback, of whose end we would not hear."""
    is_callback = view.request().get("msg_type") == "comm_msg"
    return not is_callback and threading.current_thread() is threading.main_thread()
