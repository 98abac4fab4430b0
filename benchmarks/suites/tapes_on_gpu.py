"""Tapes against PyTorch on a GPU, with TF32 off in both."""

from collections.abc import Iterator
from typing import Any

import gpu_notebook as gn
from benchmarks.models import in_tapes, inputs
from benchmarks.report import Faster, MissingPeer, Row
from benchmarks.suites.tapes import CHECKED_STEPS, checked, library
from benchmarks.timing import Contender, medians


def against_pytorch() -> Iterator[Row]:
    try:
        if not library("PyTorch").torch.cuda.is_available():
            raise MissingPeer("install a build of PyTorch for CUDA")
    except MissingPeer as reason:
        yield Row("tapes", reason, "PyTorch", reason)
        return
    yield from _race("dispatch: fill one element", "fill", (), None)
    yield from _race("XOR step, one run() each", "xor", inputs.xor(), 10, in_graph=1)
    yield from _race("MLP step", "mlp", inputs.mlp(), 2, in_graph=1)
    for size in (32, 32), (512, 256):
        title = "encoder {}x{}".format(*size)
        yield from _race(title, "encoder", inputs.encoder(*size), None, in_graph=0)
    for n in 1024, 2048:
        pair = inputs.signed(n, n), inputs.signed(n, n)
        yield from _race(f"matmul {n}", "matmul", pair, 0.95, peer="cuBLAS in PyTorch")
    yield _chain()


def _race(
    title: str,
    work: str,
    data: tuple[Any, ...],
    target: float | None,
    in_graph: float | None = None,
    peer: str = "eager PyTorch",
) -> Iterator[Row]:
    torch_models = library("PyTorch")
    tape, result = getattr(in_tapes, work)(*data)
    tape.run(CHECKED_STEPS)
    steps = {peer: checked(result, getattr(torch_models.Models("cuda"), work)(*data), peer)}
    if in_graph is not None:
        step = getattr(torch_models.Models("cuda", for_graph=True), work)(*data)
        graph = torch_models.captured(step, CHECKED_STEPS - 1)
        steps["PyTorch in a graph"] = checked(result, graph, "a graph", steps=1)
    ours, *theirs = medians(
        [Contender(run, gn.synchronize) for run in (tape.run, *steps.values())], 11
    )
    for name, seconds, wanted in zip(steps, theirs, (target, in_graph), strict=False):
        yield Row(title, ours, name, seconds, Faster(wanted) if wanted else None)


def _chain() -> Row:
    """The chain reads two arrays. A copy reads one and writes one: the same bytes."""
    torch_models, pair = library("PyTorch"), (inputs.signed(1 << 24), inputs.signed(1 << 24))
    tape, result = in_tapes.chain(*pair)
    tape.run()
    checked(result, torch_models.Models("cuda").chain(*pair), "PyTorch")
    source, target = (torch_models.torch.tensor(array, device="cuda") for array in pair)
    runs = tape.run, lambda: target.copy_(source)
    ours, theirs = medians([Contender(run, gn.synchronize) for run in runs], 11)
    return Row(
        "eight operations and a sum, 2^24", ours, "a copy of those bytes", theirs, Faster(0.85)
    )
