"""The pointer over a canvas, as a frame sees it."""

from __future__ import annotations

import collections
import dataclasses
import time

_MAX_WAITING_CLICKS = 16


@dataclasses.dataclass(frozen=True)
class Pointer:
    """It is over `array[y, x]`, or was last, unless `inside`.

    `buttons` is the sum of 1 for left, 2 for right and 4 for middle. `clicked` is true for one
    frame each time that a button goes down. `dx` and `dy` are how far it has moved since the frame
    before.
    """

    x: int = 0
    y: int = 0
    buttons: int = 0
    inside: bool = False
    clicked: bool = False
    dx: int = 0
    dy: int = 0

    @property
    def left(self) -> bool:
        """Whether the left button is down."""
        return bool(self.buttons & 1)

    @property
    def right(self) -> bool:
        """Whether the right button is down."""
        return bool(self.buttons & 2)

    @property
    def middle(self) -> bool:
        """Whether the middle button is down."""
        return bool(self.buttons & 4)

    def _within(self, height: int, width: int) -> Pointer:
        """The picture may have shrunk since."""
        return dataclasses.replace(self, x=min(self.x, width - 1), y=min(self.y, height - 1))


class PointerEvents:
    """Gives each click to one frame, however short the click was."""

    def __init__(self) -> None:
        self._latest = self._previous = Pointer()  # The last that was noted, and that was read.
        self._clicks: collections.deque[Pointer] = collections.deque(maxlen=_MAX_WAITING_CLICKS)
        self._held: Pointer | None = None
        self._held_at = 0.0

    def note(self, pointer: Pointer) -> None:
        if pointer.buttons & ~self._latest.buttons:
            self._clicks.append(dataclasses.replace(pointer, clicked=True))
        self._latest = pointer

    def read(self) -> Pointer:
        """The same until `release`."""
        if self._held is None:
            now, before = self._clicks.popleft() if self._clicks else self._latest, self._previous
            if (before.inside or before.buttons) and not now.clicked:  # A drag starts at its click.
                now = dataclasses.replace(now, dx=now.x - before.x, dy=now.y - before.y)
            self._held = self._previous = now
            self._held_at = time.perf_counter()
        return self._held

    def release(self, after_seconds: float = 0) -> None:
        """Let `read` go on to the next state, if it has given this one for so long."""
        if time.perf_counter() - self._held_at >= after_seconds:
            self._held = None

    def forget(self) -> None:
        """Clicks and moves from before a run are not meant for it."""
        self._clicks.clear()
        self._held, self._previous = None, Pointer()
