"""Write a GPU kernel in a notebook cell and run it on an NVIDIA GPU or on any CPU."""

import importlib as _importlib
import typing as _typing

from gpu_notebook.backends.selection import adapters as adapters
from gpu_notebook.backends.selection import device as device
from gpu_notebook.backends.selection import devices as devices
from gpu_notebook.backends.selection import synchronize as synchronize
from gpu_notebook.backends.selection import use as use
from gpu_notebook.errors import CompileError as CompileError
from gpu_notebook.errors import CompileWarning as CompileWarning
from gpu_notebook.errors import DeviceError as DeviceError
from gpu_notebook.errors import Error as Error
from gpu_notebook.errors import FileError as FileError
from gpu_notebook.errors import KernelError as KernelError
from gpu_notebook.errors import KernelWarning as KernelWarning
from gpu_notebook.errors import TapeError as TapeError
from gpu_notebook.support.debugging import debug as debug

_EAGER = [name for name, value in globals().items() if name[0] != "_" and callable(value)]
_HOOKS = ("load_ipython_extension", "unload_ipython_extension")
# Apart from the rest, because they load IPython.
_WIDGETS = {
    "Canvas": "canvas.view",
    "Checklist": "checklist",
    "GraphView": "graph",
    "LossCurve": "curve",
    "ProfileView": "profile",
    "animate": "canvas.animation",
}

if _typing.TYPE_CHECKING:
    from gpu_notebook._api import *  # noqa: F403
    from gpu_notebook.widgets.canvas.animation import animate as animate
    from gpu_notebook.widgets.canvas.view import Canvas as Canvas
    from gpu_notebook.widgets.checklist import Checklist as Checklist
    from gpu_notebook.widgets.curve import LossCurve as LossCurve
    from gpu_notebook.widgets.graph import GraphView as GraphView
    from gpu_notebook.widgets.profile import ProfileView as ProfileView
else:  # A type checker would let any misspelt name pass.

    def __getattr__(name: str) -> object:
        if name in _HOOKS:
            return getattr(_importlib.import_module(f"{__name__}.magics.extension"), name)
        if name in _WIDGETS:
            return getattr(_importlib.import_module(f"{__name__}.widgets.{_WIDGETS[name]}"), name)
        if name == "__all__":
            return __dir__()
        if name in ("nn", "optim"):
            return _importlib.import_module(f"{__name__}.{name}")
        if name == "compile":  # A first kernel does not wait for tapes, layers and the rest.
            home = "frontends.languages"
        elif not name.startswith("_") and name in __dir__():
            home = "_api"
        else:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(_importlib.import_module(f"{__name__}.{home}"), name)
        return value


def __dir__() -> list[str]:
    api = vars(_importlib.import_module(f"{__name__}._api"))
    return sorted([*_EAGER, *_WIDGETS, *(name for name in api if not name.startswith("_"))])
