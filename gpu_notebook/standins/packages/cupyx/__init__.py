"""CuPy's extensions, computed on the CPU."""
