"""The workloads as users of gpu_notebook write them. Each gives a tape, and its result."""

from collections.abc import Callable
from functools import partial

import gpu_notebook as gn
from benchmarks.models import inputs
from benchmarks.models.inputs import Array, Layer

Recorded = tuple[gn.Tape, gn.Tensor]


def fill() -> Recorded:
    x = gn.zeros(1)
    return _record(lambda: x.fill(1))


def xor(x: Array, y: Array, layers: list[Layer]) -> Recorded:
    loss = gn.nn.binary_cross_entropy_with_logits
    return _training(x, y, layers, gn.nn.Sigmoid(), loss, inputs.XOR_RATE)


def mlp(x: Array, y: Array, layers: list[Layer]) -> Recorded:
    return _training(x, y, layers, gn.nn.GELU("tanh"), gn.nn.mse_loss, inputs.MLP_RATE)


def encoder(x: Array, layers: list[Layer]) -> Recorded:
    width, resident = x.shape[1], gn.tensor(x)
    model = gn.nn.TransformerEncoderLayer(width, inputs.HEADS, 4 * width).eval()
    _load(model, layers)
    with gn.no_grad():
        return _record(lambda: model(resident))


def matmul(a: Array, b: Array) -> Recorded:
    return of(gn.matmul, a, b)


def chain(a: Array, b: Array) -> Recorded:
    return of(partial(inputs.chain_of, gn), a, b)


def of(operation: Callable[..., gn.Tensor], *arrays: Array) -> Recorded:
    tensors = [gn.tensor(array) for array in arrays]
    return _record(lambda: operation(*tensors))


def _record(work: Callable[[], gn.Tensor]) -> Recorded:
    with gn.Tape() as tape:
        return tape, work()


def _load(model: gn.nn.Module, layers: list[Layer]) -> None:
    arrays = (array.T for layer in layers for array in layer)
    model.load_state_dict(dict(zip(model.state_dict(), arrays, strict=True)))


def _training(
    x: Array,
    y: Array,
    layers: list[Layer],
    activation: gn.nn.Module,
    measure: Callable[[gn.Tensor, gn.Tensor], gn.Tensor],
    rate: float,
) -> Recorded:
    modules = [m for weight, _ in layers for m in (gn.nn.Linear(*weight.shape), activation)]
    model = gn.nn.Sequential(*modules[:-1])
    _load(model, layers)
    optimizer = gn.optim.Adam(model.parameters(), rate)
    given, wanted = gn.tensor(x), gn.tensor(y)
    with gn.Tape() as tape:
        optimizer.zero_grad()
        loss = measure(model(given), wanted)
        loss.backward()
        optimizer.step()
    return tape, loss
