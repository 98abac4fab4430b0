"""`%%gpukernel --ufunc`: which of a cell's functions are bound, and retiring stale ones."""

from __future__ import annotations

import sys
from typing import Any

from IPython.core.error import UsageError

from gpu_notebook.kernels.module import Kernel
from gpu_notebook.magics.binding import Kernels
from gpu_notebook.ufuncs.functions import NotScalar
from gpu_notebook.ufuncs.ufunc import Ufunc, UfuncModule


def with_ufuncs(module: UfuncModule) -> dict[str, Kernel]:
    """Its kernels, and a ufunc for each function that can be one."""
    made, reasons = dict[str, Kernel](), dict[str, NotScalar]()
    for name in module._scalar_names():
        try:
            made[name] = module.ufunc(name)
        except NotScalar as refusal:
            reasons[name] = refusal
    if not made and reasons:
        raise reasons.popitem()[1]
    if not made:
        raise UsageError(
            "--ufunc needs a scalar function, such as `__device__ float f(float x) { ... }`"
        )
    for name, reason in reasons.items():
        if name not in module:  # A JavaScript kernel is bound as that.
            print(f"Not bound: {reason}", file=sys.stderr)
    return made | {name: module[name] for name in module if name not in made}


def summary(bound: dict[str, Kernel]) -> str:
    return ", ".join(
        f"ufunc {x._spelled()}" if isinstance(x, Ufunc) else x._spelled() for x in bound.values()
    )


def retire_unbound(namespace: dict[str, Any], module: UfuncModule, bound: Kernels) -> None:
    """The cell defines these functions anew, but has no `--ufunc` or cannot bind them."""
    for name in module._scalar_names():
        old = namespace.get(name.split("::")[-1])
        if isinstance(old, Ufunc) and name not in bound:
            old._definition.retire(
                "is out of date: a later cell defined it again, but not as a ufunc. "
                "Run it as a scalar function in a `%%gpukernel --ufunc` cell."
            )
