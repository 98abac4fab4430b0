"""Opens the pickles of tensors that version 0.1 wrote, which name this module's `_unpickle`."""

from gpu_notebook.tensors.tensor import _unpickle as _unpickle
