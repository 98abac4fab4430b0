"""Random numbers. Each GPU has a generator of its own, with the CPU's algorithm."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from gpu_notebook.standins.for_torch import tensors
from gpu_notebook.standins.for_torch.replacing import names, provide
from gpu_notebook.standins.runtime import devices

_CpuGenerator = torch.Generator
# The functions that may draw.
RANDOM = names("""
    rand randn randint randperm rand_like randn_like randint_like normal normal_ uniform_ random_
    bernoulli bernoulli_ multinomial poisson binomial exponential_ cauchy_ geometric_ log_normal_
    kaiming_uniform_ dropout dropout_ dropout1d dropout2d dropout3d alpha_dropout native_dropout
    feature_alpha_dropout rrelu gumbel_softmax scaled_dot_product_attention _standard_gamma
    multi_head_attention_forward _sample_dirichlet lstm gru rnn_tanh rnn_relu
""")


class _AnyGenerator(type(_CpuGenerator)):  # type: ignore[misc]
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, _CpuGenerator)

    def __call__(cls, device: Any = "cpu") -> Any:
        if (gpu := tensors.gpu_named(device)) is None:
            return _CpuGenerator(device)
        made = super().__call__("cpu")
        made.gpu = gpu
        return made


class Generator(torch.Generator, metaclass=_AnyGenerator):  # type: ignore[misc]
    """In place of `torch.Generator`. For the CPU it makes one of PyTorch's own."""

    gpu: int

    @property
    def device(self) -> torch.device:
        return tensors.device_for(self.gpu)


@functools.cache
def _default(gpu: int) -> torch.Generator:
    made = Generator(tensors.device_for(gpu))
    _seed(made, torch.initial_seed())
    return made


def _seed(generator: torch.Generator, seed: int) -> None:
    """As on a GPU, a seed gives other numbers than it does on the CPU."""
    generator.manual_seed(int(seed))
    torch.empty(1, dtype=torch.int32, device="cpu").random_(generator=generator)


def drawing(gpu: int | None, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Call one of `RANDOM`. Not all of them take a generator, so the CPU's is given its state."""
    if (given := kwargs.get("generator")) is not None:
        wanted = tensors.device_for(gpu).type
        if given.device.type != wanted:
            found = given.device.type
            raise RuntimeError(
                f"Expected a '{wanted}' device type for generator but found '{found}'"
            )
    if given is not None or gpu is None:
        return function(*args, **kwargs)
    own, lent = _default(gpu), torch.default_generator
    before = lent.get_state()
    try:
        lent.set_state(own.get_state())
        return function(*args, **kwargs)
    finally:
        own.set_state(lent.get_state())
        lent.set_state(before)


def manual_seed(seed: int) -> None:
    _seed(_default(devices.current()), seed)


def manual_seed_all(seed: int) -> None:
    for gpu in range(devices.count()):
        _seed(_default(gpu), seed)


def get_rng_state(device: Any = "cuda") -> torch.Tensor:
    return _default(tensors.required_gpu(device)).get_state()


def set_rng_state(new_state: torch.Tensor, device: Any = "cuda") -> None:
    _default(tensors.required_gpu(device)).set_state(new_state)


def set_rng_state_all(new_states: Any) -> None:
    for gpu, state in enumerate(new_states):
        set_rng_state(state, gpu)


def install() -> None:
    provide(torch, Generator=Generator)
    every = range(devices.count())
    for module in torch.cuda.random, torch.cuda:
        provide(
            module,
            manual_seed=manual_seed,
            manual_seed_all=manual_seed_all,
            seed=lambda: manual_seed(_CpuGenerator().seed()),
            seed_all=lambda: manual_seed_all(_CpuGenerator().seed()),
            initial_seed=lambda: _default(devices.current()).initial_seed(),
            get_rng_state=get_rng_state,
            get_rng_state_all=lambda: [*map(get_rng_state, every)],
            set_rng_state=set_rng_state,
            set_rng_state_all=set_rng_state_all,
        )
    torch.cuda.default_generators = tuple(map(_default, every))
