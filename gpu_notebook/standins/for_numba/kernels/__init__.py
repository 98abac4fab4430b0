"""Numba's kernels on `cpu`: its own front end gives LLVM IR, and the emulator does the rest."""
