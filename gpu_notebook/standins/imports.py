"""The import hook that replaces CuPy, PyCUDA and cuda.core, and adapts Numba and PyTorch.

A copy of this file is the `sitecustomize` of every Python that is started under emulation. That
may be another Python than ours, so it imports nothing of this package until it is needed.
"""

from __future__ import annotations

import importlib
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False  # Importing `typing` would slow each start.
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType
    from typing import Any

REPLACED = ("cupy", "cupyx", "pycuda")  # By the folders of these names in `packages`.
# NVIDIA's packages share the namespace `cuda`. Only this one is replaced, and ours needs no other.
_SHARED, _CORE = "cuda", "cuda.core"
# The submodules that the real packages have and ours lack, by their parents.
ABSENT = {
    "cupy": "cublas",
    "cupy.cuda": "cub cublas cufft curand cusolver cusparse function graph jitify "
    "memory_hook memory_hooks nccl nvrtc thrust",
    "cupyx": "cusolver cusparse cutensor distributed lapack optimizing signal tools",
    "pycuda": "debug gl sparse",
    _CORE: "checkpoint graph texture typing utils",
}
# Real modules, and the module of ours whose `adapt` is called when each has loaded.
ADAPTED = {
    "numba.cuda": "gpu_notebook.standins.for_numba.adapting",
    "torch": "gpu_notebook.standins.for_torch.adapting",
    "torch.utils.cpp_extension": "gpu_notebook.standins.for_torch.extensions",
}
# The numba-cuda package's hook. It hides Numba's own CUDA target, which is the one that we adapt.
_NUMBA_CUDA = "_numba_cuda_redirector"
_HOLDERS = ("cupy_xarray",)  # Once loaded, they keep the real CuPy.


class Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if (problem := absence(name)) and _packages_folder():
            try:
                raise ModuleNotFoundError(problem)  # With a `name`, `from` would drop the message.
            except ModuleNotFoundError as error:
                error.__traceback__ = None  # So that it ends at the user's line.
                raise
        if name not in (*REPLACED, *ADAPTED, _SHARED, _CORE) or not (folder := _packages_folder()):
            return None
        if name == _SHARED:
            return None if PathFinder.find_spec(name) else PathFinder.find_spec(name, [folder])
        if name == _CORE:
            return PathFinder.find_spec(name, [os.path.join(folder, _SHARED)])  # noqa: PTH118
        if name in REPLACED:
            found = PathFinder.find_spec(name)
            is_users = found is not None and found.submodule_search_locations is None
            return None if is_users else PathFinder.find_spec(name, [folder])  # As `cupy.py`.
        if name == "numba.cuda":
            sys.meta_path = [
                finder for finder in sys.meta_path if type(finder).__module__ != _NUMBA_CUDA
            ]
        for finder in sys.meta_path:
            can_find = finder is not self and hasattr(finder, "find_spec")  # Old ones lack it.
            if can_find and (spec := finder.find_spec(name, path, target)):
                if spec.loader is not None:
                    spec.loader = _AdaptingLoader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


class _AdaptingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _adapt(module.__name__)


def install() -> bool:
    """False if it has been done already, by this module or by its copy."""
    if hasattr(sys, "gpu_notebook_emulates"):
        return False
    vars(sys)["gpu_notebook_emulates"] = True  # `support/emulated.py` reads it at each copy.
    sys.meta_path.insert(0, Finder())
    for name in list(sys.modules):
        if name.partition(".")[0] in REPLACED + _HOLDERS or f"{name}.".startswith(f"{_CORE}."):
            del sys.modules[name]
    if _SHARED in sys.modules:
        vars(sys.modules[_SHARED]).pop("core", None)
    for name in ADAPTED:
        if name in sys.modules:
            _adapt(name)
    return True


def absence(name: str) -> str | None:
    """What to say of a submodule that only the real package has."""
    parent, _, last = name.rpartition(".")
    if last in ABSENT.get(parent, "").split():
        return f"{name} is not available under emulation. It needs a GPU."
    return None


def _adapt(name: str) -> None:
    importlib.import_module(ADAPTED[name]).adapt(sys.modules[name])


def _packages_folder() -> str | None:
    """None in a Python that does not have this package."""
    from importlib.util import find_spec

    spec = find_spec("gpu_notebook")
    if spec is None or spec.origin is None:
        return None
    return os.path.join(os.path.dirname(spec.origin), "standins", "packages")  # noqa: PTH118, PTH120


def _run_hidden_sitecustomize() -> None:
    """The one that Python would have run, if not for this copy."""
    here = os.path.dirname(__file__)  # noqa: PTH120
    later = sys.path[sys.path.index(here) + 1 :] if here in sys.path else []
    spec = PathFinder.find_spec(__name__, later)
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        sys.modules[__name__] = hidden = module_from_spec(spec)
        spec.loader.exec_module(hidden)


if __name__ == "sitecustomize":
    install()
    _run_hidden_sitecustomize()
