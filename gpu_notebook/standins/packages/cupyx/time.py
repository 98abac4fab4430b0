"""The older name of `cupyx.profiler.benchmark`, which courses still use."""

from gpu_notebook.standins.for_cupy.cuda.timing import benchmark as repeat  # noqa: F401
