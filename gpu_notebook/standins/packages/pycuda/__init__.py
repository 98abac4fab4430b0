"""PyCUDA's interface, computed on the CPU."""
