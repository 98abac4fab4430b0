"""The workloads in PyTorch, in its fastest ordinary spelling: fused Adam and fused attention."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from benchmarks.models import inputs
from benchmarks.models.inputs import Array, Layer, Step


class Models:
    """`transform` is applied to the function that computes a result, as `torch.compile` is."""

    def __init__(
        self, device: str, transform: Callable[[Any], Any] = lambda f: f, for_graph: bool = False
    ) -> None:
        self._device, self._transform, self._for_graph = device, transform, for_graph

    def fill(self) -> Step:
        x = torch.zeros(1, device=self._device)
        return lambda: x.fill_(1)

    def xor(self, x: Array, y: Array, layers: list[Layer]) -> Step:
        loss = functional.binary_cross_entropy_with_logits
        return self._training(x, y, layers, torch.sigmoid, loss, inputs.XOR_RATE)

    def mlp(self, x: Array, y: Array, layers: list[Layer]) -> Step:
        gelu = torch.nn.GELU("tanh")
        return self._training(x, y, layers, gelu, functional.mse_loss, inputs.MLP_RATE)

    def encoder(self, x: Array, layers: list[Layer]) -> Step:
        given = self._tensor(x)
        joint, output, up, down, *norms = ([self._tensor(a) for a in layer] for layer in layers)

        def forward() -> Any:
            heads = _dense(given, joint).view(len(x), 3, 1, inputs.HEADS, -1).permute(1, 2, 3, 0, 4)
            attended = functional.scaled_dot_product_attention(*heads)[0].transpose(0, 1)
            h = _dense(attended.reshape(x.shape), output).add_(given)
            h = functional.layer_norm(h, x.shape[1:], *norms[0])
            h = _dense(_dense(h, up).relu_(), down).add_(h)
            return functional.layer_norm(h, x.shape[1:], *norms[1])

        step: Step = self._transform(forward)
        return step

    def matmul(self, a: Array, b: Array) -> Step:
        left, right, out = self._tensor(a), self._tensor(b), self._tensor(a)
        return lambda: torch.mm(left, right, out=out)

    def chain(self, a: Array, b: Array) -> Step:
        left, right = self._tensor(a), self._tensor(b)
        return lambda: inputs.chain_of(torch, left, right)

    def _tensor(self, array: Array) -> Any:
        return torch.tensor(array, device=self._device)

    def _training(
        self, x: Array, y: Array, layers: list[Layer], activation: Any, measure: Any, rate: float
    ) -> Step:
        given, wanted = self._tensor(x), self._tensor(y)
        weights = [[self._tensor(array).requires_grad_() for array in layer] for layer in layers]
        flat = [tensor for layer in weights for tensor in layer]
        optimizer = torch.optim.Adam(flat, rate, fused=True, capturable=self._for_graph)

        @self._transform
        def forward() -> Any:
            h = given
            for layer in weights[:-1]:
                h = activation(_dense(h, layer))
            return measure(_dense(h, weights[-1]), wanted)

        def step() -> Any:
            optimizer.zero_grad()
            (loss := forward()).backward()
            optimizer.step()
            return loss.detach()

        return step


def captured(step: Step, warm_ups: int) -> Step:
    """`step` as a CUDA graph, after so many ordinary steps."""
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(warm_ups):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = step()

    def replay(keep: Step = step) -> Any:
        graph.replay()
        return result

    return replay


def _dense(x: Any, layer: list[Any]) -> Any:
    return torch.addmm(layer[1], x, layer[0])
