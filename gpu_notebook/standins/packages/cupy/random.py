"""Random numbers on the device. For a seed, they differ from a GPU's."""

# ruff: noqa: F401

from gpu_notebook.standins.for_cupy.random_functions import FUNCTIONS as _FUNCTIONS
from gpu_notebook.standins.for_cupy.random_generator import (
    XORWOW,
    BitGenerator,
    Generator,
    MRG32k3a,
    Philox4x3210,
    default_rng,
)
from gpu_notebook.standins.for_cupy.random_state import RandomState

globals().update(_FUNCTIONS)
