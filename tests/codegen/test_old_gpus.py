"""What generated CUDA does without the instructions of newer GPUs."""

import numpy as np

from gpu_notebook.codegen.dialects import CUDA


def test_doubles_are_added_without_their_atomic_add(build):
    kernel = "__global__ void k(double* x) { add_to_f64(x + threadIdx.x % 2, threadIdx.x + 0.5); }"
    source = f"""#undef __CUDA_ARCH__
    #define __CUDA_ARCH__ 520
    #undef atomicAdd
    #define atomicAdd(total, x) static_assert(sizeof(x) == 4)
    {CUDA.unit([kernel])}"""
    totals = np.array([1, np.nan])
    build(source)["k"][3, 64](totals)
    np.testing.assert_array_equal(totals, [1 + 3 * (np.arange(0, 64, 2) + 0.5).sum(), np.nan])
