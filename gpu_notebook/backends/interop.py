"""Taking other libraries' arrays."""

from gpu_notebook.backends.arrays import as_array as as_array
