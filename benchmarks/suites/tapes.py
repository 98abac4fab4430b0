"""Tapes against the fastest of NumPy, PyTorch and JAX."""

import importlib
import itertools
import os
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

import gpu_notebook as gn
from benchmarks.models import in_tapes, inputs
from benchmarks.models.inputs import Step
from benchmarks.report import Faster, MissingPeer, Row, with_summary
from benchmarks.timing import Contender, medians

CHECKED_STEPS = 3
_SETTLE_SECONDS = 0.15  # The threads of BLAS and OpenMP spin for long.
_PEERS = {"NumPy": "in_numpy", "PyTorch": "in_torch", "JAX": "in_jax"}


def against_the_fastest() -> Iterator[Row]:
    return with_summary(_races())


def _races() -> Iterator[Row]:
    yield from _race("dispatch: fill one element", "fill", (), None)
    yield from _race("XOR step, one run() each", "xor", inputs.xor(), 20)
    yield from _race("MLP step", "mlp", inputs.mlp(), 1.1)
    yield from _race("encoder 32x32", "encoder", inputs.encoder(32, 32), 2.5)
    yield from _race("encoder 512x256", "encoder", inputs.encoder(512, 256), 1)
    for n in 1024, 2048:
        yield from _race(f"matmul {n}", "matmul", (inputs.signed(n, n), inputs.signed(n, n)), 0.9)
    pair = inputs.signed(1 << 24), inputs.signed(1 << 24)
    yield from _race("eight operations and a sum, 2^24", "chain", pair, 1.6)


def encoders() -> Iterator[str]:
    """Bytes and operations are the sums of those that `profile` gives for each kernel."""
    yield "\n| Encoder: sequence x width | Compile | Latency | GB/s | TFLOP/s |"
    yield "|---|---|---|---|---|"
    os.environ["GPU_NOTEBOOK_CACHE"] += f"{os.sep}encoders"  # Some have been compiled already.
    for sequence, width in itertools.product((32, 64, 128, 512), (32, 64, 128, 256)):
        data = inputs.encoder(sequence, width)
        tape, result = in_tapes.encoder(*data)
        start = time.perf_counter()
        tape.run()
        compiling = time.perf_counter() - start
        check(result, inputs.encoder_of(np, *data), "NumPy")
        (seconds,), rows = medians([Contender(tape.run, gn.synchronize)], 5), tape.profile()
        moved, flops = sum(row.bytes for row in rows), sum(row.flops for row in rows)
        yield (
            f"| {sequence} x {width} | {compiling:.2f} s | {seconds * 1e6:,.0f} us "
            f"| {moved / seconds / 1e9:.0f} | {flops / seconds / 1e12:.3f} |"
        )


def library(peer: str) -> Any:
    try:
        return importlib.import_module(f"benchmarks.models.{_PEERS[peer]}")
    except ImportError as error:
        raise MissingPeer(f"pip install {error.name}") from None


def check(ours: gn.Tensor, theirs: Any, peer: str) -> None:
    theirs = theirs.cpu() if hasattr(theirs, "cpu") else theirs
    np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=3e-4, err_msg=f"against {peer}")


def checked(result: gn.Tensor, step: Step, peer: str, steps: int = CHECKED_STEPS) -> Step:
    theirs = [step() for _ in range(steps)][-1]
    if theirs is not None:
        check(result, theirs, peer)
    return step


def _race(title: str, work: str, data: tuple[Any, ...], target: float | None) -> Iterator[Row]:
    tape, result = getattr(in_tapes, work)(*data)
    tape.run(CHECKED_STEPS)
    steps, missing = {}, {}
    for peer in _PEERS:
        try:
            models = library(peer).Models("cpu") if peer == "PyTorch" else library(peer)
            steps[peer] = checked(result, getattr(models, work)(*data), peer)
        except MissingPeer as reason:
            missing[peer] = reason
    ours, *theirs = medians(
        [Contender(run) for run in (tape.run, *steps.values())], 9, _SETTLE_SECONDS
    )
    best, peer = min(zip(theirs, steps, strict=True))
    yield Row(title, ours, f"{peer}, the fastest", best, Faster(target) if target else None)
    for peer, why in missing.items():
        yield Row(title, ours, peer, why)
