"""The composite primitives, each of which is a `primitives.Composite` in `TABLE`.

A new one needs its class and its entry here, and then runs on every device by its expansion. To
give it a tuned kernel on `cpu`, see `cpu_kernels/composites.py`.
"""

from gpu_notebook.graph.composites import windows
from gpu_notebook.graph.primitives import Composite

TABLE: dict[str, Composite] = {op: windows.WindowOp(op) for op in windows.ROLES}
