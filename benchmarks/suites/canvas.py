"""How many frames a page really draws, and whether a long animation needs more and more memory."""

import statistics
from collections.abc import Iterator

import psutil

from benchmarks.notebook import Notebook, open_notebook
from benchmarks.report import AtMost, Faster, MissingPeer, Row

_SECONDS = 4
_ROUNDS = 3
_WARM_UP_FRAMES = 1000
_FRAMES = 10_000
_MAIN = "512x512 float32"
_ARRAYS = {
    _MAIN: "waves(512)",
    "512x512 bool": "random.random((512, 512)) < 0.3",
    "512x512 RGB bytes": "(255 * np.dstack([waves(512)] * 3)).astype('u1')",
    "512x512 gn.Image": "gn.Image(np.dstack([waves(512)] * 4))",
    "128x128 float64": "waves(128).astype('f8')",
    "1024x1024 tensor": "gn.tensor(waves(1024))",
}
_START = """
import itertools, os, time
import matplotlib.pyplot as plt, numpy as np, gpu_notebook as gn
from IPython.display import clear_output

gn.use("cpu")
random = np.random.default_rng(0)

def waves(side):
    x = np.linspace(0, 20, side, dtype="f4") + random.uniform(0, 6)
    return (np.sin(x)[:, None] * np.cos(x) + 1) / 2

def repeat(show, seconds):
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        show(next(arrays))

def imshow(array):
    clear_output(wait=True)
    plt.imshow(np.asarray(array))
    plt.show()

print(os.getpid())
"""
# Notes each refresh of the screen that has a new picture. It takes nothing from the canvas's word.
_WATCH = """{
    window.drawn = {count: 0};
    let [isPainted, last] = [false, null];
    const {putImageData} = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.putImageData = function (...given) {
        isPainted ||= this.canvas.matches(".jp-OutputArea .gn-stage canvas");
        putImageData.apply(this, given);
    };
    const look = (now) => {
        const image = document.querySelector(".jp-RenderedImage img");
        const isNew = image?.complete && image.src !== last;
        if (isNew) last = image.src;
        if (isNew || isPainted) {
            Object.assign(drawn, {count: drawn.count + 1, first: drawn.first ?? now, last: now});
        }
        isPainted = false;
        requestAnimationFrame(look);
    };
    requestAnimationFrame(look);
}"""


def against_imshow() -> Iterator[Row | str]:
    try:
        with open_notebook() as notebook:
            _prepare(notebook)
            yield from _speeds(notebook)
    except MissingPeer as reason:
        yield Row("a frame drawn", reason, "imshow", reason, Faster(10))


def memory() -> Iterator[Row]:
    """Both samples are taken while the animation runs."""
    try:
        with open_notebook() as notebook:
            kernel_id = _prepare(notebook)
            notebook.start("gn.animate(lambda rate=0.5: next(arrays), fps=60)")
            early, late = (
                _memory_at(notebook, kernel_id, count)
                for count in (_WARM_UP_FRAMES, _WARM_UP_FRAMES + _FRAMES)
            )
    except MissingPeer as reason:
        yield Row("memory of an animation", reason, "its start", reason, AtMost(1.05), "bytes")
        return
    for part, size in late.items():
        work = f"{part}, {_FRAMES:,} frames on"
        yield Row(work, size, f"after {_WARM_UP_FRAMES:,}", early[part], AtMost(1.05), "bytes")


def _prepare(notebook: Notebook) -> int:
    """Gives the kernel's process id."""
    kernel_id = int(notebook.run(_START))
    _choose(notebook, _MAIN)
    notebook.run("repeat(imshow, 1); repeat(gn.Canvas().show, 1)")
    notebook.evaluate(_WATCH)
    return kernel_id


def _choose(notebook: Notebook, work: str) -> None:
    notebook.run(f"arrays = itertools.cycle([{_ARRAYS[work]} for _ in range(7)])")


def _speeds(notebook: Notebook) -> Iterator[Row | str]:
    paced = f"gn.animate(lambda: next(arrays), {60 * _SECONDS}, fps=60)"
    seconds = statistics.median(_seconds_a_frame(notebook, paced) for _ in range(_ROUNDS))
    yield Row(f"animate, fps=60, {_MAIN}", seconds, "1/60 s", 1 / 60, AtMost(1.01))
    loops = f"repeat(gn.Canvas().show, {_SECONDS})", f"repeat(imshow, {_SECONDS})"
    rows = []
    for work in _ARRAYS:
        _choose(notebook, work)
        rounds = [[_seconds_a_frame(notebook, loop) for loop in loops] for _ in range(_ROUNDS)]
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        rows.append((ours, theirs))
        yield Row(f"a frame drawn, {work}", ours, "imshow", theirs, Faster(10))
    ours, theirs = map(statistics.geometric_mean, zip(*rows, strict=True))
    yield Row("geometric mean", ours, "imshow", theirs, Faster(10))
    ours, theirs = min(rows, key=lambda row: row[1] / row[0])
    yield Row("worst case", ours, "imshow", theirs, Faster(10))
    _choose(notebook, _MAIN)
    counting = (
        "made = itertools.count()\nrepeat(lambda a: ({}(a), next(made)), {})\nprint(next(made))"
    )
    ours, theirs = (
        _SECONDS / int(notebook.run("canvas = gn.Canvas()\n" + counting.format(show, _SECONDS)))
        for show in ("canvas.show", "imshow")
    )
    yield Row(f"a call in a loop, {_MAIN}", ours, "imshow", theirs, Faster(10))
    yield "The browser refreshes 60 times a second, so no frame drawn can take less than 16.7 ms."


def _seconds_a_frame(notebook: Notebook, code: str) -> float:
    notebook.run("pass")
    notebook.evaluate("drawn = {count: 0}")
    notebook.run(code)
    drawn = notebook.evaluate("drawn")
    return float(drawn["last"] - drawn["first"]) / 1000 / int(drawn["count"] - 1)


def _memory_at(notebook: Notebook, kernel_id: int, frames: int) -> dict[str, int]:
    notebook.wait_for(f"drawn.count >= {frames}", seconds=frames / 10)
    notebook.call("HeapProfiler.collectGarbage")
    browser = notebook.browser.children(recursive=True)
    renderers = [process for process in browser if "--type=renderer" in " ".join(process.cmdline())]
    return {
        "the kernel": psutil.Process(kernel_id).memory_info().rss,
        "the server": notebook.server.memory_info().rss,
        "the page's heap": notebook.call("Runtime.getHeapUsage")["usedSize"],
        "the page's process": max(process.memory_info().rss for process in renderers),
    }
