"""Python functions as CUDA C++, for `cupyx.jit` and `cupy.vectorize`, with CuPy's types."""
