"""The parts of the stand-in for CuPy."""
