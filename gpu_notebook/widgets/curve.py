"""`gn.LossCurve`."""

from __future__ import annotations

import math
import time
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import traitlets
from numpy.typing import NDArray

from gpu_notebook.support.tracebacks import drop_frames, public
from gpu_notebook.support.weak import WeakKeys
from gpu_notebook.tape.history import History
from gpu_notebook.widgets import curve_picture, pump, view
from gpu_notebook.widgets.live_output import UpdatingView
from gpu_notebook.widgets.series import MAX_MESSAGE_BYTES, MAX_POINTS, Chunk, Series

_UPDATE_SECONDS = 0.1  # A message for each point would trip the server's rate limit.
_BURST = 4  # So many updates may come at once, as when a slow loop logs a few series in turn.
_FIRST_PICTURE_SECONDS = 2.0
_MAX_SERIES = 32


class LossCurve(UpdatingView):
    """A live plot of numbers against the step. It shows itself when it gets its first.

    Feed it with `log`, or give it to `tape.run(..., watch=[...], callback=curve)`. `steps` is the
    expected number, for the progress bar. An `optimizer`, ours or PyTorch's, gets a slider for its
    learning rate.
    """

    __module__ = "gpu_notebook"

    _log_scale = traitlets.Bool().tag(sync=True)
    _has_points = traitlets.Bool().tag(sync=True)
    _status = traitlets.Dict().tag(sync=True)

    @public
    def __init__(
        self, steps: int | None = None, *, optimizer: Any = None, log_scale: bool = False
    ) -> None:
        if not (steps is None or (hasattr(steps, "__index__") and steps >= 0)):
            raise TypeError(f"LossCurve: steps is how many are expected, not {steps!r}")
        if not (optimizer is None or hasattr(optimizer, "param_groups")):
            raise TypeError(f"LossCurve: a {type(optimizer).__name__} is not an optimiser")
        self._total = None if steps is None else int(steps)
        # A view lasts, and must not keep a model alive.
        self._optimizer = None if optimizer is None else weakref.ref(optimizer)
        self._series: dict[str, Series] = {}
        self._sent: dict[str, int] = {}  # How many chunks of each.
        self._taken: WeakKeys[History, int] = WeakKeys()
        self._step: float = 0
        self._state, self._is_stopped = "waiting", False
        self._due = self._speed = 0.0
        self._start: tuple[float, float] | None = None  # A time and its step.
        self._rate: float | None = None
        self._asked_rate: float | None = None  # A page's slider waits to see its own here.
        self._picture_due = _FIRST_PICTURE_SECONDS
        super().__init__("curve", _log_scale=bool(log_scale), _status=self._report())

    @property
    def stopped(self) -> bool:
        """Whether Stop has been pressed. A loop that goes on feeding it is interrupted."""
        return self._is_stopped

    def log(self, values: Any = None, /, *, step: float | None = None, **named: Any) -> None:
        """Add a point to each named series: `log(loss=0.3)`, or `log({"test loss": 0.4})`.

        Unless `step` is given, it goes up by one whenever a series gets its next point.
        """
        try:
            if values is not None:
                given = values if isinstance(values, Mapping) else {"loss": values}
                named = {**given, **named}
            self._log(named, step)
        except (Exception, KeyboardInterrupt) as error:
            drop_frames(error)
            raise

    def __call__(self, history: History) -> bool:
        """As a callback: draw the history's new rows, and end the run if Stop has been pressed."""
        if not len(history):
            raise ValueError("the curve has nothing to draw: give `run` a `watch=[loss]`")
        taken = self._taken.get(history, 0)
        if not taken or self._state != "running":
            self._resume()
        if not taken:
            self._total = max(self._total or 0, int(self._step) + history._planned)
        self._taken[history] = history.steps
        rows = {name: series[taken:] for name, series in history.items()}
        if history.keys() == ["0"]:  # Its tensor has no name.
            rows = {"loss": rows["0"]}
        for name, series in rows.items():
            if math.prod(series.shape[1:]) != 1:
                raise ValueError(
                    f"a curve draws single numbers, but `{name}` is {series.shape[1:]}"
                )
        self._extend({name: series.reshape(-1) for name, series in rows.items()})
        # A short run may be one of very many, so its end is not announced.
        if self._is_stopped or (taken and history.steps == history._planned):
            self._pause()
        return self._is_stopped

    @public
    def __getitem__(self, name: str) -> tuple[NDArray[Any], NDArray[Any]]:
        """All steps and values of a series."""
        if name not in self._series:
            raise KeyError(f"the curve has no series {name!r}; it has {list(self._series)}")
        return self._series[name].points()

    def _log(self, named: Mapping[str, Any], step: float | None) -> None:
        if self._is_stopped or self._state != "running":  # A call would slow each step.
            self._resume()
        points, latest = [], -math.inf
        for name, value in named.items():
            number = value if type(value) is float else _checked_number(name, value)
            series = self._series.get(name) or self._new_series(name)
            points.append((series, number))
            latest = max(latest, series.last_step)
        if step is None:
            is_next = latest >= self._step or not self._step
            step = self._step + 1 if is_next else self._step
        else:
            step = _checked_number("step", step)
            if not latest <= step < math.inf:
                raise ValueError(f"log: steps cannot go back, from {latest:g} to {step:g}")
        for series, number in points:
            series.add(step, number)
        self._step = max(step, self._step)
        if time.perf_counter() > self._due:
            self._update()

    def _extend(self, rows: Mapping[str, NDArray[Any]]) -> None:
        first = int(self._step) + 1
        for name, values in rows.items():
            (self._series.get(name) or self._new_series(name)).extend(first, values)
            self._step = first + len(values) - 1
        if time.perf_counter() > self._due:
            self._update()

    def _new_series(self, name: str) -> Series:
        if not isinstance(name, str):
            raise TypeError(f"log: a series is named by a string, not {name!r}")
        if len(self._series) == _MAX_SERIES:
            raise ValueError(f"a curve has at most {_MAX_SERIES} series, so not {name!r} too")
        return self._series.setdefault(name, Series())

    def _resume(self) -> None:
        """More points are coming. Stop holds until the cell ends."""
        if self._is_stopped and self._is_in_this_cell:
            raise KeyboardInterrupt("stopped by the loss curve's button")
        if self._state != "running":
            self._begin()

    def _begin(self) -> None:
        self._state, self._is_stopped = "running", False
        self._start, self._due = None, 0.0
        super()._begin()

    def _pause(self) -> None:
        """The work is over, though the cell may go on."""
        if self._state == "running":
            view.run_deferred()  # Stop acts at once, and so can overtake the slider's last moves.
            self._measure()
            self._state = "stopped" if self._is_stopped else "finished"
            self._flush()

    def _cell_ended(self) -> None:
        self._pause()
        self._post([])

    def _is_empty(self) -> bool:
        return not self._series

    def _update(self) -> None:
        self._measure()
        self._flush()
        if self._is_live:
            self._renew_picture()
            view.serve()
        earliest = time.perf_counter() - (_BURST - 1) * _UPDATE_SECONDS
        self._due = max(self._due, earliest) + _UPDATE_SECONDS

    def _renew_picture(self) -> None:
        """For a save during the run, in front ends that lack the lab extension.

        Those draw the widget anew each time, so it is done only when the run's age has doubled.
        """
        age = time.perf_counter() - self._start[0] if self._start else 0
        if age > self._picture_due:
            self._picture_due = 2 * age
            self._update_outputs(self._bundle(as_widget=True))

    def _measure(self) -> None:
        """From the first points on, which leaves out any compiling."""
        self._start = self._start or (time.perf_counter(), self._step)
        seconds, steps = time.perf_counter() - self._start[0], self._step - self._start[1]
        self._speed = steps / seconds if seconds > _UPDATE_SECONDS / 2 else self._speed

    def _flush(self) -> None:
        unsent = []
        for name, series in self._series.items():
            series.flush()
            unsent += [(name, chunk) for chunk in series.chunks[self._sent.get(name, 0) :]]
            self._sent[name] = len(series.chunks)
        self._post(unsent)

    def _post(self, chunks: Sequence[tuple[str, Chunk]]) -> None:
        """In as few messages as their size allows."""
        if not self._is_live or self.comm is None:
            return
        self._has_points = True
        heads, buffers, status = list[Any](), list[Any](), self._report()
        for name, (start, steps, values) in chunks:
            if start >= MAX_POINTS:
                continue
            if heads and sum(x.nbytes for x in buffers) + 2 * values.nbytes > MAX_MESSAGE_BYTES:
                self.send({"chunks": heads, "status": status}, buffers)
                heads, buffers = [], []
            first = steps if isinstance(steps, int) else None
            heads.append(
                {"name": name, "start": start, "bits": 8 * values.itemsize, "first": first}
            )
            buffers += [values.data] if isinstance(steps, int) else [values.data, steps.data]
        self.send({"chunks": heads, "status": status}, buffers)

    def _report(self) -> dict[str, Any]:
        self._note_rate()
        problem = pump.problem()
        return {
            "state": self._state,
            "step": self._step,
            "total": self._total,
            "speed": self._speed,
            "rate": self._rate,
            "asked_rate": self._asked_rate,
            "has_optimizer": bool(self._groups()),
            "is_in_cell": self._is_in_this_cell,
            "is_full": any(series.count > MAX_POINTS for series in self._series.values()),
            "problem": problem and f"Controls are off: {problem}",
        }

    def _note_rate(self) -> None:
        """The slider goes on showing it once the optimiser has gone."""
        if groups := self._groups():
            self._rate = float(groups[0]["lr"])

    def _groups(self) -> Sequence[Any]:
        return getattr(self._optimizer and self._optimizer(), "param_groups", ())

    def _receive(self, message: Any) -> None:
        if message.get("stop") and self._state == "running":
            self._is_stopped = True
        view.in_main_thread(lambda: self._answer(message))

    def _answer(self, message: Any) -> None:
        """Between two steps, when no series or rate is in use."""
        if "rate" in message:
            self._asked_rate = float(message["rate"])
            if groups := self._groups():
                _set_rate(groups, self._asked_rate)
            self._post([])  # Other pages follow. The slider goes back if its optimiser has gone.
        if message.get("resend"):
            self._post([(name, c) for name, series in self._series.items() for c in series.chunks])

    def _picture(self) -> dict[str, Any]:
        lines = {
            name: series.downsampled(curve_picture.BUCKETS) for name, series in self._series.items()
        }
        lines = {name: points for name, points in lines.items() if len(points[0])}
        return {
            "text/plain": curve_picture.text(lines, self._step, self._is_stopped),
            "image/svg+xml": curve_picture.draw(lines, self._log_scale),
        }


def _checked_number(name: str, value: Any) -> float:
    if (number := view.as_float(value)) is None:
        raise TypeError(f"log: `{name}` must be one number, not {value!r:.80}")
    return number


def _set_rate(groups: Sequence[Any], rate: float) -> None:
    """The groups keep their proportions."""
    old = float(groups[0]["lr"])
    for group in groups:
        group["lr"] = rate * (float(group["lr"]) / old if old else 1)


class FitCurve:
    """Follows `gn.fit`: the loss of each batch, and the validation loss of each epoch."""

    def __init__(self, history: History, steps_per_epoch: int, optimizer: Any) -> None:
        self._history = history
        self._curve = LossCurve(history._planned * steps_per_epoch, optimizer=optimizer)
        view.keep_for_a_while(self._curve)
        self._curve._begin()

    def batches(self, losses: NDArray[Any]) -> bool:
        self._curve._extend({"loss": losses})
        return self._curve.stopped

    def epoch(self) -> None:
        if "val_loss" in self._history and not self._curve.stopped:
            self._curve.log(val_loss=self._history["val_loss"][-1], step=self._curve._step)

    def finish(self) -> None:
        view.run_deferred()  # The slider's last moves, while they still have an optimiser.
        self._curve._note_rate()
        self._curve._optimizer = None  # There is no more training for the slider to steer.
        self._curve._pause()
