"""What `import cupy`, `cupyx` and `pycuda` give under emulation.

`imports.py` loads these folders under those names. They only list public names: the work is done
in `for_cupy`, `for_pycuda` and `runtime`, which never import them.
"""
