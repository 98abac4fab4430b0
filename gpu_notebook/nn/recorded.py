"""What a tape takes to be fixed in the modules that it calls."""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING, Any

from gpu_notebook.tensors.assumptions import Setting
from gpu_notebook.tensors.recording import Recording
from gpu_notebook.tensors.tensor import Tensor

if TYPE_CHECKING:
    from gpu_notebook.nn.module import Module

Members = dict[str, tuple[int, Any]]  # Each with its id, since tensors do not compare by identity.


def note_call(module: Module, recording: Recording) -> None:
    settings = recording.assumptions.settings
    if ("members", id(module)) not in settings:
        for inner in module.modules():  # Their tensors may be used with no call.
            settings["members", id(inner)] = _members(inner, weakref.ref(recording))
    settings["options", id(module)] = _options(module)


def _options(module: Module) -> Setting:
    """Only of our own layers. Users' modules keep all sorts of numbers."""
    is_ours = type(module).__module__.startswith("gpu_notebook.")

    def explain(old: dict[str, object], new: dict[str, object]) -> str | None:
        return next((_set(key, module) for key in old if old[key] != new.get(key)), None)

    is_container = hasattr(module, "__len__")
    return Setting(module._options if is_ours and not is_container else dict, explain)


def _members(module: Module, weak: weakref.ref[Recording]) -> Setting:
    def read() -> Members:
        """Without the results that `forward` keeps."""
        found = (item for item in module._members() if not getattr(item[1], "_is_recorded", False))
        return {path: (id(x), x) for path, x in found}

    def explain(old: Members, new: Members) -> str | None:
        if (recording := weak()) is None:
            return None
        used, settings = set(recording.storages()), recording.assumptions.settings

        def is_used(x: Any) -> bool:
            if isinstance(x, Tensor):
                return x._storage.base in used
            return any(("options", id(inner)) in settings for inner in x.modules()) or any(
                is_used(tensor) for _, tensor in x._tensors()
            )

        for path, (identity, member) in old.items():
            if new.get(path, (0,))[0] != identity and is_used(member):
                return _set(path, module)
        for path in new.keys() - old.keys():  # As the next of a list, or a bias that was None.
            siblings = [x for key, (_, x) in old.items() if _list_of(key) == _list_of(path)]
            is_ours = type(module).__module__.startswith("gpu_notebook.")
            if (is_ours or "." in path) and any(map(is_used, siblings)):
                return _set(path, module)
        return None

    return Setting(read, explain)


def _list_of(path: str) -> str:
    return path.rpartition(".")[0]


def _set(name: str, module: Module) -> str:
    owner = f"`{module._label}`" if module._label else type(module).__name__
    return f"`{name}` of {owner} has been set"
