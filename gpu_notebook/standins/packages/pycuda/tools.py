"""Contexts, pools, occupancy and the names of types."""

# ruff: noqa: F401

from gpu_notebook.standins.for_pycuda.c_types import (
    ScalarArg,
    VectorArg,
    dtype_to_ctype,
    get_or_register_dtype,
    parse_c_arg,
    register_dtype,
)
from gpu_notebook.standins.for_pycuda.contexts import make_default_context
from gpu_notebook.standins.for_pycuda.errors import refusing as _refusing
from gpu_notebook.standins.for_pycuda.tools import (
    DeviceData,
    DeviceMemoryPool,
    OccupancyRecord,
    PageLockedMemoryPool,
    bitlog2,
    clear_context_caches,
    context_dependent_memoize,
    init_cuda_context_fixture,
    mark_cuda_test,
)

__getattr__ = _refusing(
    __name__,
    "PageLockedAllocator get_arg_type",
)
