"""One pass over a data set, as tapes that pick their own minibatches on the device."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gpu_notebook.tape.history import History
from gpu_notebook.tape.tape import BaseTape
from gpu_notebook.tensors import ops
from gpu_notebook.tensors.arrays import source_of
from gpu_notebook.tensors.tensor import Tensor

Report = Callable[[np.ndarray[Any, Any]], bool]


def resident(name: str, data: Any, like: Tensor) -> Tensor:
    """Data on the model's device, with floats in the model's dtype."""
    x = _copied(name, data.detach() if isinstance(data, Tensor) else data, like)
    # One such number would turn every weight into NaN.
    has_floats = x.dtype.kind == "f" and x.ndim and x.size
    if has_floats and not (math.isfinite(x.min()) and math.isfinite(x.max())):
        rows = x.numpy().reshape(len(x), -1)
        first, *others = np.flatnonzero(~np.isfinite(rows).all(1))
        found = "NaN" if np.isnan(rows[first]).any() else "infinity"
        more = f" (the first of {len(others) + 1:,} that are not finite)" if others else ""
        raise ValueError(f"fit: row {first} of {name} holds {found}{more}. Fill or drop such rows.")
    return x


def _copied(name: str, data: Any, like: Tensor) -> Tensor:
    data = data if source_of(data) else np.asarray(data)
    kind = getattr(source_of(data), "dtype", np.dtype(object)).kind
    if kind not in "biuf":
        raise TypeError(f"fit: {name} must hold numbers")
    dtype = {"f": like.dtype, "b": np.dtype(bool)}.get(kind, np.dtype(np.int64))
    is_there = isinstance(data, Tensor) and data.device == like.device
    is_ready = is_there and (kind != "f" or data.dtype == dtype)
    return data if is_ready else ops.tensor(data, dtype, like.device)


class Batches:
    """One tape serves the full batches, and another the shorter last one."""

    def __init__(
        self, x: Tensor, y: Tensor, batch_size: int, step: Callable[[Tensor, Tensor], Tensor]
    ) -> None:
        if not (x.ndim and y.ndim and len(x) == len(y) > 0):
            raise ValueError(
                f"fit: x and y need the same number of rows, at least one: {x.shape}, {y.shape}"
            )
        self._x, self._y, self._step = x, y, step
        self._order = ops.tensor(np.arange(len(x)), device=x.device)
        self._cursor = ops.tensor(0, device=x.device)
        self._is_one_batch = batch_size >= len(x)
        full, rest = divmod(len(x), batch_size)
        self._counts = {size: n for size, n in ((batch_size, full), (rest, 1)) if size and n}
        self._tapes: dict[int, tuple[BaseTape, Tensor]] = {}  # With their losses, by batch size.
        self.steps = sum(self._counts.values())

    def needs_recording(self) -> bool:
        """At the start, and after a callback has frozen a layer or set an option."""
        changes = (tape._recording.assumptions.change() for tape, _ in self._tapes.values())
        return not self._tapes or any(changes)

    def record(self) -> None:
        self.close()
        self._tapes = {size: self._record(size) for size in self._counts}

    def compile(self) -> None:
        for tape, _ in self._tapes.values():
            tape._started()

    def run(self, rng: np.random.Generator | None, report: Report) -> float | None:
        """The mean loss. `report` hears the steps' losses, and may end it early with None."""
        if not self._is_one_batch:
            self._cursor.assign(0)
            if rng is not None:
                self._order.assign(rng.permutation(len(self._x)))
        total, heard, has_stopped = 0.0, 0, False

        def listen(history: History) -> bool:
            nonlocal heard, has_stopped
            has_stopped, heard = report(history[0][heard:].reshape(-1)), history.steps
            return has_stopped

        for size, (tape, loss) in self._tapes.items():
            heard = 0
            (losses,) = tape.run(self._counts[size], [loss], listen)
            if has_stopped:
                return None
            total += float(losses.sum(dtype=float)) * size
        return total / len(self._x)

    def close(self) -> None:
        for tape, _ in self._tapes.values():
            tape.close()

    def _record(self, size: int) -> tuple[BaseTape, Tensor]:
        x, y = self._x, self._y
        with BaseTape() as tape:
            if not self._is_one_batch:
                rows = self._order[self._cursor + ops.arange(size, device=x.device)]
                self._cursor += size
                x, y = x[rows], y[rows]
            return tape, self._step(x, y).detach()
