"""The gradients of a tape's next step, for looking at a tape whose own have been zeroed.

The tape's work up to its backward pass is compiled again, with new tensors for the gradients, and
runs once. Whatever else that work writes is put back, as it is after `Tape.profile`.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

from gpu_notebook.tape.program import Program
from gpu_notebook.tape.running import Runner
from gpu_notebook.tape.tape import BaseTape
from gpu_notebook.tensors.recording import Recording, Section
from gpu_notebook.tensors.storage import Storage
from gpu_notebook.tensors.tensor import over


def is_overwritten(tape: BaseTape, gradient: Storage) -> bool:
    """Whether the tape or later work has written to a gradient since the tape's backward pass."""
    recording = tape._recording
    if gradient not in recording.backward_results:
        return False
    section, node = recording.backward_results[gradient]
    later = recording.parts[recording.parts.index(section) :]
    return gradient.last_write() > recording.clock.time or any(
        part.outputs().get(gradient, node) is not node
        if isinstance(part, Section)
        else gradient in part.written
        for part in later
    )


def next_gradients(tape: BaseTape, gradients: Iterable[Storage]) -> dict[Storage, NDArray[Any]]:
    """What the next backward pass will leave in each of some gradients that the tape computes."""
    with tape._running:
        tape._check_usable()
        tape._recording.assumptions.check()
        tape._recording.check_needs(1)
        copies = {x: Storage(x.device, x.shape, x.dtype, None) for x in gradients}
        program = Program(_up_to_backward(tape._recording, copies))
        with Runner.on_trial(program, tape._tf32) as runner, runner.restoring():
            runner.step()
            return {gradient: over(made).numpy() for gradient, made in copies.items()}


def _up_to_backward(recording: Recording, copies: dict[Storage, Storage]) -> Recording:
    """Its last section stores nothing but copies, so the update is left out."""
    results = {made: recording.backward_results[x] for x, made in copies.items()}
    end = max(recording.parts.index(section) for section, _ in results.values())
    shortened = copy.copy(recording)
    shortened.parts = []
    for number, part in enumerate(recording.parts[: end + 1]):
        if isinstance(part, Section):
            original, part = part, Section()
            part.nodes, part.inputs = original.nodes, original.inputs
            part.values.update(original.outputs() if number < end else {})
            part.values.update({x: node for x, (s, node) in results.items() if s is original})
        shortened.parts.append(part)
    return shortened
