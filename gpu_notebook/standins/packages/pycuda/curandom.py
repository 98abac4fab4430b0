"""Random arrays."""

# ruff: noqa: F401

from gpu_notebook.standins.for_pycuda.curandom import (
    MRG32k3aRandomNumberGenerator,
    XORWOWRandomNumberGenerator,
    get_curand_version,
    rand,
    seed_getter_uniform,
    seed_getter_unique,
)
from gpu_notebook.standins.for_pycuda.errors import refusing as _refusing

__getattr__ = _refusing(
    __name__,
    "ScrambledSobol32RandomNumberGenerator ScrambledSobol64RandomNumberGenerator "
    "Sobol32RandomNumberGenerator Sobol64RandomNumberGenerator direction_vector_set "
    "generate_direction_vectors generate_scramble_constants32 generate_scramble_constants64",
)
