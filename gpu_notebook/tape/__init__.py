"""Tapes: compiling recorded work on tensors, replaying it, and looking inside."""

import sys

from gpu_notebook.tape import lineage, old_pickles
from gpu_notebook.tensors.tensor import table

table.graph = lineage.graph_of  # Where there are tapes, they know more than a history does.

for _name in "tensor", "storage", "pickling":
    sys.modules[f"{__name__}.{_name}"] = old_pickles
