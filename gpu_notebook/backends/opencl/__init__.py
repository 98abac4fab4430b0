"""The `opencl` device, through PyOpenCL."""
