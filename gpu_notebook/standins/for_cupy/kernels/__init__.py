"""CuPy's kernel classes, which compile for the `cpu` device and launch on arrays in place."""
