"""`cupy.vectorize`: a Python function of numbers, compiled into an `ElementwiseKernel`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from gpu_notebook.standins.for_cupy.array import ndarray
from gpu_notebook.standins.for_cupy.errors import guarded, not_an_array
from gpu_notebook.standins.for_cupy.jit import values
from gpu_notebook.standins.for_cupy.jit.translation import Unit
from gpu_notebook.standins.for_cupy.kernels.elementwise import ElementwiseKernel


class vectorize:
    """Makes a function of numbers into one of arrays, which broadcasts."""

    __module__ = "cupy"

    @guarded
    def __init__(
        self,
        pyfunc: Callable[..., Any],
        otypes: Any = None,
        doc: str | None = None,
        excluded: Any = None,
        cache: bool = False,
        signature: Any = None,
    ) -> None:
        for name, given in ("excluded", excluded), ("signature", signature):
            if given is not None:
                raise NotImplementedError(f"cupy.vectorize does not support `{name}`")
        self.pyfunc, self.otypes, self.__doc__ = pyfunc, otypes, doc or pyfunc.__doc__
        self._kernels: dict[tuple[np.dtype[Any], ...], ElementwiseKernel] = {}

    @guarded
    def __call__(self, *args: Any) -> Any:
        if self.otypes is not None:
            raise NotImplementedError("cupy.vectorize does not support `otypes`")
        if (types := tuple(map(_dtype_of, args))) not in self._kernels:
            self._kernels[types] = self._compile(types)
        return self._kernels[types](*args)

    def _compile(self, types: tuple[np.dtype[Any], ...]) -> ElementwiseKernel:
        unit = Unit("numpy", has_lines=False)
        name, result = unit.add(self.pyfunc, types)
        whole = values.Data("result", result)
        results = [whole]
        if isinstance(result, tuple):
            results = [values.member(whole, at) for at in range(len(result))]
        if not all(isinstance(each.type, np.dtype) for each in results):
            raise TypeError(f"Invalid return type: {values.described(result)}")
        call = f"auto result = {name}({', '.join(f'in{at}' for at in range(len(types)))});"
        return ElementwiseKernel(
            ", ".join(f"{dtype} in{at}" for at, dtype in enumerate(types)),
            ", ".join(f"{each.type} out{at}" for at, each in enumerate(results)),
            call + "".join(f" out{at} = {each.code};" for at, each in enumerate(results)),
            "cupy_vectorize",
            preamble="\n".join(unit.code),
        )


def _dtype_of(value: Any) -> np.dtype[Any]:
    if isinstance(value, ndarray):
        found: np.dtype[Any] = value.dtype
        return found
    if not isinstance(value, int | float | complex | np.generic):
        raise not_an_array(value, "a vectorized function")
    return values.dtype_of(value, "numpy")
