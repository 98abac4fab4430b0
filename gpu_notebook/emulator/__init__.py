"""A compiler from CUDA C++ to vectorised code for this CPU."""
