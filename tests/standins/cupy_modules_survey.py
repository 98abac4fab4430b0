"""Prints the names, signatures and ufunc loops of CuPy's numerical submodules as JSON.

The same script surveys the real CuPy and the stand-in. Some of the real modules import cuBLAS and
its kin, which are not installed without a GPU. Nothing is called, so empty modules do for those.
"""

import importlib
import inspect
import json
import sys
import warnings
from unittest.mock import MagicMock

import cupy

OF_SCIPY = """fft fftpack interpolate linalg ndimage signal signal.windows sparse sparse.csgraph
    sparse.linalg spatial spatial.distance special stats"""
MODULES = [
    *("cupy.fft", "cupy.linalg", "cupy.random", "cupyx.linalg"),
    *("cupy.polynomial.polynomial", "cupy.polynomial.polyutils"),
    *(f"cupyx.scipy.{name}" for name in OF_SCIPY.split()),
]


def facts(value):
    if isinstance(value, cupy.ufunc):
        return [each for each in value.types if "E" not in each]  # Without bfloat16.
    if not inspect.isfunction(value) and not inspect.isclass(value):
        return None
    try:
        parameters = inspect.signature(value).parameters.values()
    except ValueError:
        return None
    return [f"{each.name} {each.kind} {each.default is each.empty}" for each in parameters]


def survey():
    found = {}
    for title in MODULES:
        module = importlib.import_module(title)
        for name, value in vars(module).items():
            if name[0] != "_" and name != "annotations" and not inspect.ismodule(value):
                found[f"{title}.{name}"] = facts(value)
    for name, value in vars(cupy.random.RandomState).items():
        if name[0] != "_":
            found[f"RandomState.{name}"] = facts(value)
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if "standins" not in cupy.__file__:
        import cupy_backends.cuda.libs as libraries

        for library in "cublas", "cusolver", "cusparse":
            sys.modules[f"{libraries.__name__}.{library}"] = vars(libraries)[library] = MagicMock()
        sys.modules["cupy.cuda.cufft"] = sys.modules["cupyx.cusolver"] = MagicMock()
    print(json.dumps(survey()))
