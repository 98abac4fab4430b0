"""One seed's kernel, its arguments and the results that the model expects."""

import math
from random import Random

import numpy as np

from tests.emulator.random_kernels.generator import generate
from tests.emulator.random_kernels.model import run_model
from tests.emulator.random_kernels.printer import print_kernel
from tests.emulator.random_kernels.tree import BINS, INPUT_SIZE, OWN

# The kernel's own grid and block are then made from each thread's place in the whole launch.
_FROM_PLACES = """\
__device__ uint3 place() {{
  return {{blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y,
          blockIdx.z * blockDim.z + threadIdx.z}};
}}
#define gridDim dim3{grid}
#define blockDim dim3{block}
#define blockIdx dim3(place().x / blockDim.x, place().y / blockDim.y, place().z / blockDim.z)
#define threadIdx dim3(place().x % blockDim.x, place().y % blockDim.y, place().z % blockDim.z)
#undef __shared__
#define __shared__
"""
_GUARD = (
    "  if (blockIdx.x >= gridDim.x || blockIdx.y >= gridDim.y || blockIdx.z >= gridDim.z) return;\n"
)
_MEETINGS = "barriers", "warps", "split warps", "gotos into loops", "recursion"


class Case:
    without = ()

    def __init__(self, seed):
        self.kernel = kernel = generate(seed, self.without)
        self.arrays = _arrays(kernel, np.random.default_rng(seed))
        self.expected, guarded = run_model(kernel, self.arrays)
        self.shape = kernel.grid, kernel.block, 16 * math.prod(kernel.block) * kernel.dynamic_shared
        header = f"// Seed {seed}: kernel[{self.shape}] with n = {kernel.n}\n"
        self.source = header + print_kernel(kernel, guarded)

    def differences(self, module):
        """Launch the compiled source, and describe each array that is not as the model says."""
        arrays = {name: array.copy() for name, array in self.arrays.items()}
        module["kernel"][self.shape](self.kernel.n, *arrays.values())
        found = []
        for name, array in arrays.items():
            wrong = np.flatnonzero(array != np.array(self.expected[name], array.dtype))
            if len(wrong):
                found.append(f"{name} differs in {len(wrong)} of {len(array)}: {wrong[:16]}")
        return found


class FreeCase(Case):
    """One whose threads never meet, launched in blocks of another shape. It can run in tiles."""

    without = _MEETINGS

    def __init__(self, seed):
        super().__init__(seed)
        grid, block, random = self.kernel.grid, self.kernel.block, Random(seed)
        real = tuple(random.choice((1, 1, 2, 3, 8)) for _ in range(3))
        self.shape = (
            tuple(math.ceil(a * b / c) for a, b, c in zip(grid, block, real, strict=True)),
            real,
        )
        body = self.source.split("\n", 1)[1].replace(
            "  const int tid =", _GUARD + "  const int tid ="
        )
        body = body.replace("stashes[THREADS]", "stashes[1]").replace("stashes[tid]", "stashes[0]")
        body = body.replace("extern __shared__ u64 arena[]", "u64 arena[2 * THREADS]")
        header = f"// Seed {seed}: kernel[{self.shape}] with n = {self.kernel.n}\n"
        self.source = header + _FROM_PLACES.format(grid=grid, block=block) + body


def _arrays(kernel, rng):
    """The kernel's array arguments, in order."""
    total = math.prod(kernel.grid) * math.prod(kernel.block)
    given, own = (kernel.memory[name].type.dtype for name in ("p", "left"))
    return {
        "first": rng.integers(-20, 100, INPUT_SIZE).astype(given),
        "second": rng.integers(-(2**63), 2**63, INPUT_SIZE).astype(given),
        "traces": np.ones(total, np.uint64),
        "rows": rng.integers(0, 100, total * OWN).astype(own),
        "columns": rng.integers(0, 100, total * OWN).astype(np.uint32),
        "sums": np.zeros(BINS, np.uint64),
        "peaks": np.full(BINS, -(2**31), np.int32),
    }
