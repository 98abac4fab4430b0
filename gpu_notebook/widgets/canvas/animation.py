"""`gn.animate`."""

from __future__ import annotations

import contextlib
import functools
import numbers
import time
from collections.abc import Callable
from typing import Any

from gpu_notebook.support.interrupts import Cleanup
from gpu_notebook.support.tracebacks import drop_frames
from gpu_notebook.widgets import pump, view
from gpu_notebook.widgets.canvas.controls import POINTER, Controls, Signature
from gpu_notebook.widgets.canvas.frames import Style
from gpu_notebook.widgets.canvas.movies import open_movie
from gpu_notebook.widgets.canvas.playback import checked_fps
from gpu_notebook.widgets.canvas.pointer import Pointer
from gpu_notebook.widgets.canvas.view import SIZE, Canvas, checked_size, driving

_OPTIONS = ("cmap", "vmin", "vmax", "size", "save")
_FRAMES_WITHOUT_STOP = 100
_MAX_CATCH_UP_SECONDS = 0.05


def animate(
    frame: Callable[..., Any], frames: int | None = None, fps: float = 30, **controls: Any
) -> None:
    """Call `frame(**values)` `fps` times a second, for so many `frames` or until Stop is pressed.

    `frame` returns an array to show, or calls a canvas's `show`; it may raise StopIteration to end
    the run. Its parameters get controls, spelled as for `ipywidgets.interact`, and one named
    `pointer` gets the pointer. Unless `frame` takes them, `cmap`, `vmin`, `vmax` and `size` are as
    for `gn.Canvas`, and `save="run.gif"` writes every frame to an animated file.
    """
    __tracebackhide__ = True  # IPython then shows only the user's lines.
    stop_driving = functools.partial(setattr, driving, "driver", driving.driver)
    is_in_frame = False
    try:
        with Cleanup(stop_driving, None), contextlib.ExitStack() as stack:
            run = driving.driver = _Run(frame, frames, fps, controls, stack)
            while (values := run.next_values()) is not None:
                is_in_frame = True
                try:
                    result = frame(**values)
                except StopIteration:
                    break
                is_in_frame = False
                run.take(result)
    except (Exception, KeyboardInterrupt) as error:
        if not is_in_frame:  # There, the traceback must keep the user's line.
            drop_frames(error)
        raise


class _Run:
    """Its controls go on the first canvas that is shown. `stack` ends it."""

    def __init__(
        self, frame: Any, frames: Any, fps: Any, given: dict[str, Any], stack: contextlib.ExitStack
    ) -> None:
        if not callable(frame):
            raise TypeError(
                f"animate: give a function that makes one frame, not a {type(frame).__name__}"
            )
        if not (frames is None or (isinstance(frames, numbers.Integral) and int(frames) >= 0)):
            raise ValueError(f"animate: frames is how many to make, or None, not {frames!r:.80}")
        self.count, self._total = 0, None if frames is None else int(frames)
        self._fps, self._due, self._stack = checked_fps(fps), time.perf_counter(), stack
        self._problem = pump.problem() if view.is_live() else "nobody is watching"
        self._signature = Signature(frame)
        self._options = {
            name: given.pop(name)
            for name in _OPTIONS
            if name in given and not self._signature.takes(name)
        }
        path = self._options.pop("save", None)
        self._style = {name: x for name, x in self._options.items() if name != "size"}
        Style(**self._style)
        self._size = checked_size(self._options.get("size", SIZE))
        self._controls = Controls(self._signature, given, stack)
        self._movie = None if path is None else stack.enter_context(open_movie(path, self._fps))
        self._canvases: list[Canvas] = []
        self._own: Canvas | None = None

    def next_values(self) -> dict[str, Any] | None:
        """What `frame` gets once it is due, or None if the run is over."""
        if self.count == self._total:
            return None
        if self._total is None and self._problem and self.count == _FRAMES_WITHOUT_STOP:
            print(
                f"The animation ended after {self.count} frames. Stop cannot be pressed, since "
                f"{self._problem}: give `frames` for another length."
            )
            return None
        pointer = Pointer()
        if self._canvases:
            canvas = self._canvases[0]
            late = time.perf_counter() - _MAX_CATCH_UP_SECONDS
            self._due = max(self._due + 1 / self._fps, late)
            canvas._wait(self._due)
            if not canvas._playback.is_on or canvas.comm is None:
                return None
            self._due = min(self._due, time.perf_counter())  # Step does not wait for its turn.
            for shown in self._canvases:
                shown._events.release()
            pointer = canvas.pointer
        values = self._controls.values()
        return values | {POINTER: pointer} if self._controls.takes_pointer else values

    def take(self, result: Any) -> None:
        """What `frame` returned."""
        name = self._signature.name
        if result is not None:
            self._own_canvas()._show_array(f"what {name}() returned", result, self._style)
        elif not self._canvases:  # Stop must be there, even if the first picture comes later.
            self.shows(self._own_canvas())
        elif self._options and self._own is None:
            raise TypeError(
                f"animate: {min(self._options)} is for arrays that {name}() returns. "
                "It shows on a canvas of its own, so give that the option"
            )
        if self._movie:
            frames = (canvas._stream.frame for canvas in self._canvases)
            if frame := next(filter(None, frames), None):
                self._movie.add(frame)
        self.count += 1

    def shows(self, canvas: Canvas) -> None:
        if canvas in self._canvases:
            return
        if not self._canvases:
            self._stack.callback(canvas._end_animation)
            canvas._start_animation(self._controls, self._total)
        else:
            canvas._playback.finish()  # Its buttons would do nothing.
        self._canvases.append(canvas)

    def _own_canvas(self) -> Canvas:
        if self._own is None:
            self._own = Canvas(size=self._size)
            view.keep_for_a_while(self._own)
        return self._own
