"""JavaScript kernels against gpu.js, and against the same kernels in CUDA C."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import gpu_notebook as gn
from benchmarks.models.inputs import Array, signed
from benchmarks.peers import gpu_js
from benchmarks.report import AtMost, Faster, MissingPeer, Row, with_summary
from benchmarks.timing import Contender, medians

_SOURCES = Path(__file__).parents[1] / "kernels" / "js"


class Work(NamedTuple):
    title: str
    name: str
    n: int
    output: list[int]
    arrays: list[Array]

    @property
    def source(self) -> str:
        return (_SOURCES / f"{self.name}.js").read_text("utf-8")

    @property
    def settings(self) -> dict[str, Any]:
        return {"output": self.output, "constants": {"n": self.n}}

    def kernel(self) -> Any:
        return gn.compile(self.source, "js", **self.settings)[self.name]

    def check(self, ours: Any, theirs: Any) -> None:
        """In float64, a few points at the edge of the Mandelbrot set escape at another step."""
        close = np.isclose(np.ravel(ours), np.ravel(theirs), rtol=1e-3, atol=1e-3)
        assert close.mean() >= (0.99 if self.name == "mandelbrot" else 1), self.title


def works() -> list[Work]:
    return [
        Work("matmul 512", "matmul", 512, [512, 512], [signed(512, 512), signed(512, 512)]),
        Work("Mandelbrot 1024x1024", "mandelbrot", 1024, [1024, 1024], []),
        Work("5x5 blur of 1024x1024", "blur", 1024, [1024, 1024], [signed(1024, 1024)]),
        Work("4096 bodies", "bodies", 4096, [4096], [signed(4, 4096, size=0.5)]),
    ]


def against_gpu_js() -> Iterator[Row]:
    """Both take and give host arrays, so copies count."""
    try:
        yield from with_summary(map(_race, works()), Faster(3))
    except MissingPeer as reason:
        yield Row("JS kernels", reason, "gpu.js", reason)


def _race(work: Work) -> Row:
    run = partial(work.kernel(), *work.arrays)
    contenders = [Contender(run)]
    with ExitStack() as stack:
        for mode in gpu_js.MODES:
            peer, result = stack.enter_context(
                gpu_js.running(mode, work.source, work.arrays, **work.settings)
            )
            work.check(run(), result)
            contenders.append(peer)
        ours, *theirs = medians(contenders, 9)
    best, mode = min(zip(theirs, gpu_js.MODES, strict=True))
    return Row(f"JS {work.title}", ours, f"gpu.js {mode}", best, Faster(1))


def against_cuda_c() -> Iterator[Row]:
    """Both are replayed on tapes, which leaves Python out. Neither has fused multiply-adds."""
    source = (_SOURCES / "in_cuda.cu").read_text("utf-8")
    for work in works():
        arrays, kernel, n = list(map(gn.tensor, work.arrays)), work.kernel(), work.n
        peer = gn.compile(source, defines={"N": n}, options=["--fmad=false"])[work.name]
        shape = ((n // 32, n // 8), (32, 8)) if len(work.output) == 2 else (n // 256, 256)
        with gn.Tape() as ours:
            result = kernel(*arrays)
        wanted = gn.empty_like(result)
        with gn.Tape() as theirs:
            peer[shape](*arrays, wanted)
        times = medians([Contender(tape.run, gn.synchronize) for tape in (ours, theirs)], 9)
        work.check(result.numpy(), wanted.numpy())
        yield Row(f"JS {work.title}", times[0], "the same in CUDA C", times[1], AtMost(1.2))
