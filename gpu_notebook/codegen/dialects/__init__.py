"""The languages that devices compile. Each is one class of spellings, with a library."""

from gpu_notebook.codegen.dialects.cuda import CUDA
from gpu_notebook.codegen.dialects.dialect import Dialect
from gpu_notebook.codegen.dialects.opencl import OPENCL
from gpu_notebook.codegen.dialects.wgsl import WGSL

__all__ = ["CUDA", "OPENCL", "WGSL", "Dialect"]
