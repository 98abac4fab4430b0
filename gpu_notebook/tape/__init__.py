"""Tapes: compiling recorded work on tensors, replaying it, and looking inside."""

from gpu_notebook.tape import lineage
from gpu_notebook.tensors.tensor import table

table.graph = lineage.graph_of  # Where there are tapes, they know more than a history does.
