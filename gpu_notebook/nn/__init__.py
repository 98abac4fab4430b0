"""Layers, activations and losses, with PyTorch's names."""

# mypy: implicit-reexport
# ruff: noqa: F401

import typing as _typing

from gpu_notebook.nn.activations import gelu, leaky_relu, log_softmax, relu, sigmoid, softmax
from gpu_notebook.nn.attention import MultiheadAttention, TransformerEncoderLayer
from gpu_notebook.nn.convolution import AvgPool2d, Conv2d, MaxPool2d
from gpu_notebook.nn.layers import (
    GELU,
    Dropout,
    Embedding,
    Flatten,
    Identity,
    LayerNorm,
    LeakyReLU,
    Linear,
    LogSoftmax,
    ReLU,
    Sigmoid,
    Softmax,
    Tanh,
    dropout,
    layer_norm,
    linear,
)
from gpu_notebook.nn.losses import (
    binary_cross_entropy,
    binary_cross_entropy_with_logits,
    cross_entropy,
    l1_loss,
    mse_loss,
)
from gpu_notebook.nn.module import Module, ModuleList, Parameter, Sequential
from gpu_notebook.tensors.ops import tanh
from gpu_notebook.tensors.ops.pooling import avg_pool2d, max_pool2d

if not _typing.TYPE_CHECKING:  # A type checker reads the imports.
    __all__ = [name for name, value in globals().items() if callable(value)]

    def __dir__() -> list[str]:
        return sorted(__all__)
