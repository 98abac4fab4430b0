"""Animated files. Each frame goes to the disk at once, so a long run needs no more memory."""

from __future__ import annotations

import importlib.util
import mmap
import os
import struct
import tempfile
from abc import abstractmethod
from contextlib import AbstractContextManager
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.frontends.javascript import png
from gpu_notebook.saving.replacing import replace
from gpu_notebook.widgets.canvas.frames import Frame, resized


class Movie(AbstractContextManager["Movie"]):
    """Use it in `with`. The file is written at the end, unless that comes by an error."""

    _max_fps: int  # Browsers play a faster one at 10 frames a second.

    def __init__(self, path: Path, fps: float) -> None:
        self._path, self._fps = path, min(fps, self._max_fps)
        self._shape: tuple[int, int] | None = None  # The first frame's, which all get.
        self._count = self._length = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        with self._file:
            if kind is None and not self._count:
                raise ValueError(f"no frame was shown, so {self._path} has not been written")
            if self._count and kind in (None, KeyboardInterrupt):
                self._file.truncate(self._length)  # An interrupt may have cut a frame short.
                self._file.seek(self._length)
                self._finish()
                self._file.flush()
                with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
                    contents: Any = mapped
                    replace(self._path, contents)

    def add(self, frame: Frame) -> None:
        self._shape = self._shape or frame.shown_shape
        data = self._encoded(resized(frame.pixels.rgba(), self._shape))
        self._file.write(data)
        self._count, self._length = self._count + 1, self._length + len(data)

    @abstractmethod
    def _encoded(self, pixels: NDArray[np.uint8]) -> bytes:
        """The next frame. The first comes with the file's header."""

    @abstractmethod
    def _finish(self) -> None: ...


class _Png(Movie):
    _max_fps = 90

    def _encoded(self, pixels: NDArray[np.uint8]) -> bytes:
        height, width, _ = pixels.shape
        delay = Fraction(1 / self._fps).limit_denominator(1000).as_integer_ratio()
        order = max(0, 2 * self._count - 1)  # The chunks that follow the first image are numbered.
        control = struct.pack(">5I2H2B", order, width, height, 0, 0, *delay, 0, 0)
        data = png.compressed(pixels)
        if self._count:
            numbered = struct.pack(">I", order + 1) + data
            return png.chunk(b"fcTL", control) + png.chunk(b"fdAT", numbered)
        start = png.start(pixels)
        self._count_at = len(start)
        return start + self._count_chunk() + png.chunk(b"fcTL", control) + png.chunk(b"IDAT", data)

    def _finish(self) -> None:
        self._file.write(png.chunk(b"IEND"))
        self._file.seek(self._count_at)
        self._file.write(self._count_chunk())

    def _count_chunk(self) -> bytes:
        return png.chunk(b"acTL", struct.pack(">II", self._count, 0))


class _Gif(Movie):
    """Pillow's `save` would hold all frames, and merge equal ones."""

    _max_fps = 50

    def _encoded(self, pixels: NDArray[np.uint8]) -> bytes:
        from PIL import GifImagePlugin, Image

        image = Image.fromarray(pixels)
        on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
        image = on_white.convert("RGB").quantize()
        # A delay is in hundredths of a second. Rounding the times keeps the mean rate right.
        start, end = (round(100 * count / self._fps) for count in (self._count, self._count + 1))
        head = [] if self._count else GifImagePlugin.getheader(image, info={"loop": 0})[0]
        data = GifImagePlugin.getdata(image, duration=10 * (end - start), include_color_table=True)
        encoded = b"".join([*head, *data])
        data.clear()  # Or Pillow would hold it until the garbage collector runs.
        return encoded

    def _finish(self) -> None:
        self._file.write(b";")


def open_movie(given: Any, fps: float) -> Movie:
    """It refuses now what would fail at the end of a long run."""
    if not isinstance(given, str | os.PathLike):
        raise TypeError(f"the file to save needs a name such as 'run.gif', not {given!r:.80}")
    path = Path(given).expanduser().absolute()
    suffix = path.suffix.lower()
    if suffix not in (".gif", ".png", ".apng"):
        raise ValueError(f"cannot save {given}: its name must end in .gif, .png or .apng")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot save {given}: there is no folder {path.parent}")
    if path.is_dir():
        raise IsADirectoryError(f"cannot save {given}: it is a folder")
    if not all(os.access(place, os.W_OK) for place in (path.parent, path) if place.exists()):
        raise PermissionError(f"cannot save {given}: it or its folder is read-only")
    if suffix == ".gif" and not importlib.util.find_spec("PIL"):
        raise ValueError(f"cannot save {given}: a GIF needs Pillow, but an animated .png does not")
    return _Gif(path, fps) if suffix == ".gif" else _Png(path, fps)
