"""One seed's kernel, its arguments and the results that the model expects."""

import math

import numpy as np

from tests.emulator.random_kernels.generator import generate
from tests.emulator.random_kernels.model import run_model
from tests.emulator.random_kernels.printer import print_kernel
from tests.emulator.random_kernels.tree import BINS, INPUT_SIZE, OWN


class Case:
    def __init__(self, seed):
        self.kernel = kernel = generate(seed)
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
