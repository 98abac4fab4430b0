"""`gn.fit`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from gpu_notebook.nn.layers import size
from gpu_notebook.nn.losses import mse_loss
from gpu_notebook.nn.module import Module
from gpu_notebook.optim import Adam, Optimizer
from gpu_notebook.support.tracebacks import public
from gpu_notebook.tape.history import Callback, History, asks_to_stop
from gpu_notebook.tensors import ops
from gpu_notebook.tensors.ops.operands import integer
from gpu_notebook.tensors.state import changed
from gpu_notebook.tensors.tensor import Tensor
from gpu_notebook.training import progress as monitors
from gpu_notebook.training.batches import Batches, resident


@public
def fit(
    model: Module,
    x: Any,
    y: Any,
    loss: Callable[[Tensor, Tensor], Tensor] = mse_loss,
    optimizer: Optimizer | None = None,
    epochs: int = 1,
    batch_size: int | None = 32,
    *,
    validation_data: Sequence[Any] | None = None,
    shuffle: bool = True,
    callbacks: Callback | Iterable[Callback] = (),
    progress: bool = True,
) -> History:
    """Train a model on minibatches, and return the mean "loss" and "val_loss" of each epoch.

    `loss(prediction, target)` gives a batch's mean. The optimiser is Adam unless given, and a
    `batch_size` of None takes all rows. Each callback gets the history after each epoch, and stops
    the training by returning True. The model ends in `eval` mode, even after an interrupt.
    """
    optimizer, like = _checked_optimizer(model, optimizer)
    if not callable(loss):
        raise TypeError(f"fit: loss is a function such as gn.nn.cross_entropy, not {loss!r:.80}")
    if integer("fit", epochs, "epochs") < 0:
        raise ValueError(f"fit: epochs cannot be {epochs}")
    is_pair = isinstance(validation_data, tuple | list) and len(validation_data) == 2
    if not (is_pair or validation_data is None):
        raise TypeError("fit: validation_data is a pair (x, y)")
    rows = sys.maxsize if batch_size is None else size("fit", "batch_size", batch_size)
    listeners = [callbacks] if callable(callbacks) else list(callbacks)

    def evaluate(inputs: Tensor, targets: Tensor) -> Tensor:
        value = loss(model(inputs), targets)
        if not isinstance(value, Tensor) or value.size != 1:
            raise TypeError("fit: the loss must give a tensor of one number for a batch")
        return value

    def train(inputs: Tensor, targets: Tensor) -> Tensor:
        optimizer.zero_grad()
        value = evaluate(inputs, targets)
        value.backward()
        optimizer.step()
        return value

    passes = {"loss": Batches(resident("x", x, like), resident("y", y, like), rows, train)}
    if validation_data is not None:
        other_x = resident("the validation data's x", validation_data[0], like)
        other_y = resident("the validation data's y", validation_data[1], like)
        passes["val_loss"] = Batches(other_x, other_y, rows, evaluate)

    with ExitStack() as stack:
        stack.callback(model.eval)
        for batches in passes.values():
            stack.callback(batches.close)
        _record(model, passes)
        for batches in passes.values() if epochs else ():
            batches.compile()  # Now, so that the speed that is shown leaves it out.
        history = History(list(passes), [np.float64(0)] * len(passes), epochs)
        steps = passes["loss"].steps
        monitor = monitors.monitor(history, steps, optimizer) if progress else monitors.Silence()
        stack.callback(monitor.finish)
        rng = _shuffler(like) if shuffle else None
        for _ in range(epochs):
            _record(model, passes)
            if (mean := passes["loss"].run(rng, monitor.batches)) is None:
                break
            means = [mean]
            if "val_loss" in passes:
                means.append(passes["val_loss"].run(None, lambda losses: False) or 0.0)
            for series, value in zip(history._extend(1), means, strict=True):
                series[0] = value
            history._commit(1)
            monitor.epoch()
            answers = [callback(history) for callback in listeners]
            if any(map(asks_to_stop, answers)):
                break
        return history


def _record(model: Module, passes: dict[str, Batches]) -> None:
    for name, batches in passes.items():
        if batches.needs_recording():
            model.train(name == "loss")
            with changed(tracks_gradients=name == "loss"):
                batches.record()
            model.eval()  # For callbacks. The tapes keep their modes.


def _checked_optimizer(model: Module, optimizer: Optimizer | None) -> tuple[Optimizer, Tensor]:
    """The optimiser, and a parameter whose device and dtype the data takes."""
    if not isinstance(model, Module):
        raise TypeError(f"fit trains a gn.nn.Module, not {type(model).__name__}")
    optimizer = Adam(model.parameters()) if optimizer is None else optimizer
    if not isinstance(optimizer, Optimizer):
        raise TypeError(
            f"fit needs an optimiser such as gn.optim.Adam(model.parameters()), not {optimizer!r}"
        )
    shared = [parameter for parameter in model.parameters() if parameter in optimizer.state]
    if not shared:
        raise ValueError("fit: the optimiser holds none of this model's parameters; make a new one")
    return optimizer, shared[0]


def _shuffler(like: Tensor) -> np.random.Generator:
    """Seeded from the device's numbers, so that `manual_seed` governs it."""
    fractions = ops.uniform(4, device=like.device).numpy()
    return np.random.default_rng((fractions * 2**24).astype(int))  # All 24 bits of each float32.
