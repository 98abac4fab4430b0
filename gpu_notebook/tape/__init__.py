"""Tapes: compiling recorded work on tensors, replaying it, and looking inside."""

import sys

from gpu_notebook.tape import lineage, old_pickles
from gpu_notebook.tensors.tensor import table

table.graph_in_tape = lineage.graph_in_tape

for _name in "tensor", "storage", "pickling":
    sys.modules[f"{__name__}.{_name}"] = old_pickles
