"""CuPy's interface, computed on the CPU."""
