"""SGD, Adam and AdamW, written in ordinary operations."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from gpu_notebook.optim.optimizer import Group, Optimizer
from gpu_notebook.support.tracebacks import public
from gpu_notebook.tensors import gradients, ops
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.tensor import Tensor


class SGD(Optimizer):
    """Stochastic gradient descent."""

    @public
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
    ) -> None:
        options = {"lr": lr, "momentum": momentum, "dampening": dampening}
        super().__init__(params, options | {"weight_decay": weight_decay, "nesterov": nesterov})

    def _slot_names(self, options: Mapping[str, Any]) -> Sequence[str]:
        return ["momentum_buffer"] if options["momentum"] else []

    def _update(self, group: Group, numbers: Sequence[int]) -> None:
        momentum, dampening = group["momentum"], group["dampening"]
        for number, parameter in _each(group, numbers):
            direction = _decayed(parameter, group["weight_decay"])
            if momentum:
                velocity = self._slots(group, parameter)["momentum_buffer"]
                push = direction
                if dampening:  # The first step is not damped.
                    push = ops.where(group._counts[number] == 1, push, push * (1 - dampening))
                velocity.assign(momentum * velocity + push)
                direction = direction + momentum * velocity if group["nesterov"] else velocity
            parameter -= group._rate * direction


class Adam(Optimizer):
    """Adam. Its weight decay is added to the gradient."""

    _decouples_decay = False

    @public
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
    ) -> None:
        options = {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay}
        super().__init__(params, options)

    def _slot_names(self, options: Mapping[str, Any]) -> Sequence[str]:
        return ["exp_avg", "exp_avg_sq"]

    def _update(self, group: Group, numbers: Sequence[int]) -> None:
        (beta1, beta2), decay = group["betas"], group["weight_decay"]
        counts = group._counts.astype(group._rate.dtype)
        rates = group._rate / _one_minus_power(beta1, counts)
        scales = _one_minus_power(beta2, counts) ** -0.5
        for number, parameter in _each(group, numbers):
            g = _decayed(parameter, 0 if self._decouples_decay else decay)
            mean, square = self._slots(group, parameter).values()
            mean.assign(beta1 * mean + (1 - beta1) * g)
            square.assign(beta2 * square + (1 - beta2) * g * g)
            start = parameter
            if decay and self._decouples_decay:
                start = parameter * (1 - group._rate * decay)
            step = rates[number] * mean / (ops.sqrt(square) * scales[number] + group["eps"])
            parameter.assign(start - step)


class AdamW(Adam):
    """Adam whose weight decay shrinks the parameters directly."""

    _decouples_decay = True

    @public
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay)


def _each(group: Group, numbers: Sequence[int]) -> Iterator[tuple[int, Tensor]]:
    """Parameters, each in a scope of its own in listings and graphs. `step` restores the scope."""
    outer = state.scope
    for number in numbers:
        state.scope = (*outer, group["params"][number].name or f"parameter {number}")
        yield number, group["params"][number]
    state.scope = outer


def _decayed(parameter: Tensor, decay: float) -> Tensor:
    gradient = gradients.total(parameter)
    return gradient + decay * parameter if decay else gradient


def _one_minus_power(beta: float, counts: Tensor) -> Tensor:
    """`1 - beta**counts`, by a form that does not cancel in float32."""
    half = ops.tanh(counts * (-math.log(beta) / 2 if beta else math.inf))
    return 2 * half / (1 + half)
