"""Module: what finds, names, saves and loads a model's parameters."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Self

from gpu_notebook.support.tracebacks import drop_frames, public, user_error
from gpu_notebook.tensors import assumptions, gradients, ops, pickling
from gpu_notebook.tensors.assumptions import Setting
from gpu_notebook.tensors.ops import views, writing
from gpu_notebook.tensors.recording import Recording
from gpu_notebook.tensors.state import changed, state
from gpu_notebook.tensors.storage import Storage, tick
from gpu_notebook.tensors.tensor import Tensor, over

_Members = dict[str, tuple[int, Any]]  # Each with its id, since tensors do not compare by identity.


class Parameter(Tensor):
    """A copy of `data` that a Module counts among its parameters, even while it is frozen."""

    __module__ = "gpu_notebook.nn"
    __slots__ = ()

    @public
    def __init__(self, data: Any, requires_grad: bool = True) -> None:
        if isinstance(data, Tensor) and state.recording is not None:
            data._storage.base.memory()  # A leaf's value can be copied now, unlike a result's.
        with changed(recording=None):
            over(ops.tensor(data, name=getattr(data, "name", None))._storage, self)
        self.requires_grad = requires_grad

    def __copy__(self) -> Parameter:
        return Parameter(self, self.requires_grad)

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        return pickling.deep_copy(self, memo, Parameter)

    def __reduce__(self) -> tuple[Any, ...]:
        return pickling.reduce(self, Parameter)


def _as_parameter(data: Tensor, requires_grad: bool) -> Any:
    """Pickles of earlier versions call it by this name."""
    return Parameter._unpickle(data._storage, [], data.name, requires_grad)


class UnmatchedKeys(NamedTuple):
    """The keys that only the module has, and those that only the loaded dict has."""

    missing_keys: list[str]
    unexpected_keys: list[str]


class Module:
    """The base of layers and models. Set layers as attributes, and define `forward`.

    Its parameters are the attributes that are a `Parameter` or a leaf that requires a gradient, and
    those of its modules. Lists, tuples and dicts of either are searched too.
    """

    training = True
    _label = ""  # Its name in its parent.
    _buffers: frozenset[str] = frozenset()

    def forward(self, *inputs: Any, **keywords: Any) -> Any:
        """What calling the module computes."""
        raise user_error(NotImplementedError(f"{type(self).__name__} needs a `forward` method"))

    def __call__(self, *inputs: Any, **keywords: Any) -> Any:
        outer, kind = state.scope, type(self).__name__
        if state.recording is not None:
            _note_call(self, state.recording)
        state.scope = (*outer, f"{self._label} ({kind})" if self._label else kind)
        try:
            return self.forward(*inputs, **keywords)
        except Exception as error:
            if _is_ours(type(self).forward):
                drop_frames(error)
            raise
        finally:
            state.scope = outer

    @public
    def __setattr__(self, name: str, value: Any) -> None:
        """A parameter's name is its path from the outermost module, unless the user gave it one."""
        is_trainable = isinstance(value, Tensor) and _is_parameter(value)
        if isinstance(vars(self).get(name), Parameter) and not (is_trainable or value is None):
            raise TypeError(
                f"`{name}` is a parameter, and this {type(value).__name__} would not be trained or "
                f"saved. Write `{name}.assign(...)`, or wrap the value in `gn.nn.Parameter`."
            )
        if name == "requires_grad" and _is_ours(type(self)):
            raise AttributeError(
                "a layer has no `requires_grad`. To freeze it, write "
                "`for p in layer.parameters(): p.requires_grad = False`."
            )
        super().__setattr__(name, value)
        if name != "training":
            assumptions.note_change()
        for path, member in _members(name, value):
            if isinstance(member, Module):
                member._label = path
                for inner, tensor in member._tensors():
                    if tensor.name in (None, inner):
                        tensor.name = f"{path}.{inner}"
            elif member.name is None and _is_parameter(member):
                member.name = path

    def register_buffer(self, name: str, tensor: Any) -> None:
        """Set an attribute that `state_dict` holds, but that is not trained."""
        self._buffers |= {name}
        setattr(self, name, tensor if isinstance(tensor, Tensor) else ops.tensor(tensor))

    def named_children(self) -> Iterator[tuple[str, Module]]:
        """The modules directly inside it."""
        return ((path, member) for path, member in self._members() if isinstance(member, Module))

    def children(self) -> Iterator[Module]:
        """The modules directly inside it."""
        return (child for _, child in self.named_children())

    def modules(self) -> Iterator[Module]:
        """Itself and all modules inside it."""
        return iter({id(module): module for _, module in self._walk("", ())}.values())

    def named_parameters(self) -> list[tuple[str, Tensor]]:
        """Each parameter once, with its key in `state_dict`."""
        found: dict[Tensor, str] = {}
        for path, tensor in self._tensors():
            if _is_parameter(tensor):
                found.setdefault(tensor, path)
        return [(path, tensor) for tensor, path in found.items()]

    def parameters(self) -> Iterator[Tensor]:
        """Each parameter once."""
        return (tensor for _, tensor in self.named_parameters())

    def state_dict(self) -> dict[str, Tensor]:
        """Its parameters and buffers under PyTorch's keys. They share its memory."""
        return {path: tensor.detach() for path, tensor in self._tensors()}

    @public
    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True) -> UnmatchedKeys:
        """Overwrite its tensors in place, from ours, PyTorch's or NumPy's: all or none."""
        own = self.state_dict()
        missing = [key for key in own if key not in state_dict]
        keys = UnmatchedKeys(missing, [key for key in state_dict if key not in own])
        if strict and any(keys):
            raise ValueError(
                f"load_state_dict: the keys do not match. Missing: {keys.missing_keys}. "
                f"Unexpected: {keys.unexpected_keys}."
            )
        writes = {key: (x, state_dict[key]) for key, x in own.items() if key in state_dict}
        writing.assign_all("load_state_dict", writes)
        return keys

    def train(self, mode: bool = True) -> Self:
        """Turn dropout on or off. A tape keeps the mode that it was recorded in."""
        for module in self.modules():
            module.training = bool(mode)
        return self

    def eval(self) -> Self:
        """`train(False)`."""
        return self.train(False)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Set its parameters' gradients to None, or else fill them with zeros."""
        for parameter in self.parameters():
            gradients.clear(parameter, set_to_none)

    @public
    def to(self, target: Any) -> Self:
        """Move its tensors to a device, or its floats to a dtype.

        Gradients and optimisers follow. A tape that uses them must be recorded again.
        """
        is_dtype = not isinstance(target, str) or "float" in target.lower()
        device, moved = None if is_dtype else target, {}
        for _, x in self._tensors():
            dtype = target if is_dtype and x.dtype.kind == "f" else None
            new = ops.tensor(x.detach(), dtype, device, x.requires_grad, x.name)
            if (new.dtype, new.device) != (x.dtype, x.device):
                moved[x] = new._storage
        members = (x for m in self.modules() for _, x in m._members() if isinstance(x, Tensor))
        taken = {x for x in members if isinstance(x._root()._storage, Storage)}
        for tensor, storage in moved.items():
            tensor._storage.base.moved = tick()
            assumptions.note_change()
            tensor._storage, tensor._base = storage, None
            gradients.move(tensor)
        for view in taken:
            if view._base in moved and view not in moved:
                views.take_again(view)
        return self

    def __repr__(self) -> str:
        lines = "".join(f"\n({name}): {child!r}" for name, child in self.named_children())
        inside = lines.replace("\n", "\n  ") + "\n" if lines else self.extra_repr()
        return f"{type(self).__name__}({inside})"

    def extra_repr(self) -> str:
        """What `repr` shows of a module with no children."""
        return ", ".join(f"{k}={v!r}" for k, v in self._options().items())

    def _options(self) -> dict[str, object]:
        plain = {k: v for k, v in vars(self).items() if isinstance(v, int | float | str | tuple)}
        return {k: v for k, v in plain.items() if k[0] != "_" and k != "training"}

    def _members(self) -> Iterator[tuple[str, Module | Tensor]]:
        for name, value in vars(self).items():
            yield from _members(name, value)

    def _walk(self, prefix: str, above: tuple[Module, ...]) -> Iterator[tuple[str, Module]]:
        yield prefix, self
        for name, child in self.named_children():
            if child is not self and child not in above:
                yield from child._walk(f"{prefix}{name}.", (*above, self))

    def _tensors(self) -> Iterator[tuple[str, Tensor]]:
        for prefix, module in self._walk("", ()):
            for name, member in module._members():
                is_buffer = name in module._buffers
                if isinstance(member, Tensor) and (is_buffer or _is_parameter(member)):
                    yield prefix + name, member


class ModuleList(Module):
    """Modules, numbered from 0."""

    @public
    def __init__(self, modules: Iterable[Module] = ()) -> None:
        for module in modules:
            self.append(module)

    @public
    def append(self, module: Module) -> Self:
        """Add a module at the end."""
        # A slice keeps the numbers that its modules had.
        number = next(n for n in itertools.count(len(self)) if str(n) not in vars(self))
        self._add(str(number), module)
        return self

    def __len__(self) -> int:
        return len(list(self.children()))

    def __iter__(self) -> Iterator[Any]:
        return self.children()

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return list(self)[index]
        part = type(self)()
        vars(part).update(list(self.named_children())[index])
        return part

    def _add(self, name: str, module: Module) -> None:
        if isinstance(module, type) and issubclass(module, Module):
            raise TypeError(
                f"{module.__name__} is a class; make a layer with `{module.__name__}(...)`"
            )
        if not isinstance(module, Module):
            raise TypeError(
                f"{type(self).__name__} holds modules such as `gn.nn.ReLU()`, not {module!r}"
            )
        setattr(self, name, module)


class Sequential(ModuleList):
    """Modules, or one dict of them by name, that are applied one after another."""

    @public
    def __init__(self, *modules: Any) -> None:
        is_named = len(modules) == 1 and isinstance(modules[0], Mapping)
        for name, module in modules[0].items() if is_named else enumerate(modules):
            self._add(str(name), module)

    def forward(self, input: Any) -> Any:
        for module in self:
            input = module(input)
        return input


def _is_parameter(tensor: Tensor) -> bool:
    return isinstance(tensor, Parameter) or tensor._is_variable()


def _members(name: str, value: Any) -> Iterator[tuple[str, Module | Tensor]]:
    if isinstance(value, Module | Tensor):
        yield name, value
    elif isinstance(value, list | tuple | dict):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _members(f"{name}.{key}", item)


def _is_ours(definition: Any) -> bool:
    """Whether a class or function is this package's, and not a user's."""
    return bool(definition.__module__.startswith("gpu_notebook."))


def _note_call(module: Module, recording: Recording) -> None:
    """A tape takes the members and options of the modules that it calls to be fixed."""
    settings = recording.assumptions.settings
    if ("members", id(module)) not in settings:
        for inner in module.modules():  # Their tensors may be used with no call.
            settings["members", id(inner)] = _same_members(inner, weakref.ref(recording))
    settings["options", id(module)] = _same_options(module)


def _same_options(module: Module) -> Setting:
    """Only of our own layers. Users' modules keep all sorts of numbers."""

    def explain(old: dict[str, object], new: dict[str, object]) -> str | None:
        return next((_was_set(key, module) for key in old if old[key] != new.get(key)), None)

    has_options = _is_ours(type(module)) and not isinstance(module, ModuleList)
    return Setting(module._options if has_options else lambda: {}, explain)


def _same_members(module: Module, weak: weakref.ref[Recording]) -> Setting:
    def read() -> _Members:
        """Without the results that `forward` keeps."""
        found = (item for item in module._members() if not getattr(item[1], "_is_recorded", False))
        return {path: (id(x), x) for path, x in found}

    def explain(old: _Members, new: _Members) -> str | None:
        if (recording := weak()) is None:
            return None
        used, settings = set(recording.storages()), recording.assumptions.settings

        def is_used(x: Any) -> bool:
            if isinstance(x, Tensor):
                return x._storage.base in used
            is_called = any(("options", id(inner)) in settings for inner in x.modules())
            return is_called or any(is_used(tensor) for _, tensor in x._tensors())

        for path, (identity, member) in old.items():
            if (path not in new or new[path][0] != identity) and is_used(member):
                return _was_set(path, module)
        for path in new.keys() - old.keys():  # As the next of a list, or a bias that was None.
            siblings = [x for key, (_, x) in old.items() if _list_of(key) == _list_of(path)]
            if (_is_ours(type(module)) or "." in path) and any(map(is_used, siblings)):
                return _was_set(path, module)
        return None

    return Setting(read, explain)


def _list_of(path: str) -> str:
    return path.rpartition(".")[0]


def _was_set(name: str, module: Module) -> str:
    owner = f"`{module._label}`" if module._label else type(module).__name__
    return f"`{name}` of {owner} has been set"
