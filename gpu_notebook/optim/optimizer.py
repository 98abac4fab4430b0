"""What all optimisers share: groups of parameters, and state that lives on the device."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from gpu_notebook.errors import TapeError
from gpu_notebook.support.tracebacks import public
from gpu_notebook.tensors import assumptions, gradients, ops
from gpu_notebook.tensors.ops import writing
from gpu_notebook.tensors.recording import Recording
from gpu_notebook.tensors.state import changed, state
from gpu_notebook.tensors.tensor import Tensor

_OPTIONS = ("momentum", "dampening", "nesterov", "betas", "eps", "weight_decay")  # And "lr".
_MISTAKEN = ("lr", "learning_rate", "rate", "amsgrad", "maximize")  # Other keys are users' notes.


class Group(dict[str, Any]):
    """Parameters and their options. Setting "lr" also writes it where tapes read it."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        first = self["params"][0]
        self._rate = ops.tensor(_checked_rate(self["lr"]), first.dtype, first.device, name="lr")
        self._counts = ops.tensor(np.zeros(len(self["params"]), np.int64), device=first.device)

    @public
    def __setitem__(self, key: str, value: Any) -> None:
        if key == "params":
            raise KeyError("an optimiser keeps its parameters: freeze some, or make another")
        if key not in self and str(key).lower() in (*_OPTIONS, *_MISTAKEN):
            raise KeyError(f"this optimiser has no option {key!r}; it has {self._option_names()}")
        if key == "lr":
            if state.recording is not None:
                raise TapeError(
                    "set the learning rate between runs: a tape's Python runs only once"
                )
            value = _checked_rate(value)
            self._rate.assign(value)
        else:
            _check_options({key: value})
            assumptions.note_change()
        super().__setitem__(key, value)

    def update(self, *others: Any, **options: Any) -> None:
        """Set several options."""
        for key, value in dict(*others, **options).items():
            self[key] = value

    def __ior__(self, other: Any) -> Self:  # type: ignore[override, misc]
        self.update(other)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Group, (dict(self),), vars(self)

    def _option_names(self) -> str:
        return ", ".join(f"`{key}`" for key in self if key != "params")

    def _note_use(self, recording: Recording) -> None:
        """Only the learning rate lives on the device."""

        def read() -> dict[str, object]:
            options = {k: v for k, v in self.items() if k in _OPTIONS}
            return {k: tuple(v) if np.iterable(v) else v for k, v in options.items()}

        def explain(old: dict[str, object], new: dict[str, object]) -> str:
            key = next(key for key in old if old[key] != new[key])
            return f"the optimiser's `{key}` was {old[key]}, and is now {new[key]}"

        recording.assumptions.settings[id(self)] = assumptions.Setting(read, explain)
        for parameter in self["params"]:
            recording.assume_frozen_or_not(parameter)


class Optimizer:
    """The base of optimisers. `params` are tensors, or dicts of "params" and their options.

    As in PyTorch, `param_groups` lists those dicts, and `state` maps each parameter to its tensors.
    """

    def __init__(self, params: Iterable[Any], defaults: Mapping[str, Any]) -> None:
        name = type(self).__name__
        if isinstance(params, Tensor) or not isinstance(params, Iterable):
            raise TypeError(f"{name} takes a list of tensors, such as `model.parameters()`")
        given = list(params)
        groups = given if given and isinstance(given[0], Mapping) else [{"params": given}]
        self.param_groups: list[Group] = []
        self.state: dict[Tensor, dict[str, Tensor]] = {}
        for group in groups:
            if unknown := group.keys() - {"params", *defaults}:
                raise TypeError(f"{name} has no option {min(unknown)!r}")
            options, members = {**defaults, **group}, group["params"]
            options["params"] = [members] if isinstance(members, Tensor) else list(members)
            self._add_parameters(options["params"])
            _check_options(options)
            self.param_groups.append(Group(options))

    @property
    def lr(self) -> float:
        """The learning rate. Setting it changes all groups, and tapes follow with no recompile."""
        return float(self.param_groups[0]["lr"])

    @lr.setter
    def lr(self, value: float) -> None:
        for group in self.param_groups:
            group["lr"] = value

    @public
    def __setattr__(self, name: str, value: Any) -> None:
        """An attribute that nothing reads would leave the training as it was."""
        groups, kind = vars(self).get("param_groups"), type(self).__name__
        is_ours = type(self).__module__.startswith("gpu_notebook.")
        if groups and not hasattr(self, name) and (is_ours or name == "learning_rate"):
            raise AttributeError(
                f"{kind} has no `{name}`. Set `optimizer.lr`, or one of "
                f"{groups[0]._option_names()} in `optimizer.param_groups[0]`."
            )
        super().__setattr__(name, value)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Set the gradients to None, or else fill them with zeros."""
        for parameter in self.state:
            gradients.clear(parameter, set_to_none)

    @public
    def step(self) -> None:
        """Update the parameters in place. Those whose gradient is None are left alone."""
        with changed(tracks_gradients=False, phase="update", scope=(type(self).__name__,)):
            for group in self.param_groups:
                self._follow_parameters(group)
                if state.recording is not None:
                    group._note_use(state.recording)
                moves = [gradients.is_set(parameter) for parameter in group["params"]]
                if None in moves:
                    self._step_where_set(group, moves)
                elif any(moves):
                    device = group._rate.device
                    group._counts += 1 if all(moves) else ops.tensor(moves, device=device)
                    self._update(group, [number for number, does in enumerate(moves) if does])

    def _step_where_set(self, group: Group, moves: Sequence[bool | None]) -> None:
        """For a tape that finds gradients as other work leaves them. It undoes needless steps."""
        parameters, mask = group["params"], gradients.mask_of(group["params"])
        old = [
            (number, x, x.copy())
            for number, parameter in enumerate(parameters)
            if moves[number] is None
            for x in (parameter, *self._slots(group, parameter).values())
        ]
        group._counts += mask
        self._update(group, [number for number, does in enumerate(moves) if does is not False])
        for number, x, before in old:
            x.assign(ops.where(mask[number], x, before))

    def _follow_parameters(self, group: Group) -> None:
        """After `model.to`. The state of each parameter follows in `_slots`."""
        first, *others = group["params"]
        for other in others:
            if other._storage.device is not first._storage.device:
                raise ValueError(
                    f"the optimiser has {first._storage.described()} on {first.device} and "
                    f"{other._storage.described()} on {other.device}. Give each a group of its own."
                )
        if (rate := _moved(group._rate, first)) is not group._rate:
            with changed(recording=None):
                rate.assign(group["lr"])  # A wider dtype holds more of its digits.
            group._rate, group._counts = rate, _moved(group._counts, first)

    def state_dict(self) -> dict[str, Any]:
        """Its state and options in PyTorch's layout."""
        groups, entries = [], list[dict[str, Any]]()
        for group in self.param_groups:
            first = len(entries)
            for parameter, count in zip(group["params"], group._counts.tolist(), strict=True):
                entries.append({"step": count, **self._slots(group, parameter)})
            groups.append({**group, "params": list(range(first, len(entries)))})
        return {"state": dict(enumerate(entries)), "param_groups": groups}

    @public
    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Overwrite its state in place, from ours or PyTorch's."""
        saved_groups = state_dict["param_groups"]
        sizes = [len(group["params"]) for group in saved_groups]
        wanted = [len(group["params"]) for group in self.param_groups]
        if sizes != wanted:
            raise ValueError(f"load_state_dict: groups of {sizes} parameters, not {wanted}")
        options = list(map(self._loaded_options, self.param_groups, saved_groups))
        writes: dict[str, tuple[Tensor, Any]] = {}
        for place, (group, saved) in enumerate(zip(self.param_groups, saved_groups, strict=True)):
            entries = [state_dict["state"].get(number, {}) for number in saved["params"]]
            steps = [int(entry.get("step", 1 if entry else 0)) for entry in entries]
            writes[f"steps of group {place}"] = group._counts, steps
            for number, parameter in zip(saved["params"], group["params"], strict=True):
                entry = state_dict["state"].get(number, {})
                for key, slot in self._slots(options[place], parameter).items():
                    label = f"{key} of parameter {number}"
                    if entry and key not in entry:
                        raise ValueError(
                            f"load_state_dict: `{label}` is missing. "
                            f"Was this state saved by {type(self).__name__}?"
                        )
                    writes[label] = slot, entry[key] if entry else ops.zeros_like(slot)
        writing.assign_all("load_state_dict", writes)
        for group, loaded in zip(self.param_groups, options, strict=True):
            group.update(loaded)

    def __repr__(self) -> str:
        options = (f"{k}={v}" for k, v in self.param_groups[0].items() if k != "params")
        return f"{type(self).__name__}({', '.join(options)})"

    def _is_stepped_in(self, recording: Recording) -> bool:
        return id(self.param_groups[0]) in recording.assumptions.settings

    def _slot_names(self, options: Mapping[str, Any]) -> Sequence[str]:
        raise NotImplementedError

    def _update(self, group: Group, numbers: Sequence[int]) -> None:
        raise NotImplementedError

    def _loaded_options(self, group: Group, saved: Mapping[str, Any]) -> dict[str, Any]:
        for option in "amsgrad", "maximize":
            if saved.get(option):
                raise ValueError(f"load_state_dict: {type(self).__name__} has no option {option!r}")
        options = {key: saved.get(key, value) for key, value in group.items() if key != "params"}
        _checked_rate(options["lr"])
        _check_options(options)
        return options

    def _slots(self, options: Mapping[str, Any], parameter: Tensor) -> dict[str, Tensor]:
        """A parameter's state, made at once even in a tape."""
        slots = self.state[parameter]
        for name in self._slot_names(options):
            if name not in slots:
                label = parameter.name and f"{parameter.name}.{name}"
                with changed(recording=None):
                    slots[name] = ops.zeros_like(parameter, name=label)
            slots[name] = _moved(slots[name], parameter)
        return slots

    def _add_parameters(self, parameters: Sequence[Any]) -> None:
        name = type(self).__name__
        if not parameters:
            raise ValueError(f"{name} got no parameters")
        for parameter in parameters:
            if not isinstance(parameter, Tensor) or parameter.dtype.kind != "f":
                raise TypeError(f"{name} optimises float tensors, not {parameter!r:.80}")
            if parameter._origin is not None:
                raise ValueError(
                    f"{name} optimises leaves, but one tensor was computed from others"
                )
            if parameter in self.state:
                raise ValueError(f"{name} got {parameter._storage.described()} twice")
            self.state[parameter] = {}


def _check_options(options: Mapping[str, Any]) -> None:
    for key in options.keys() & {"momentum", "weight_decay", "eps"}:
        if not options[key] >= 0:
            raise ValueError(f"an optimiser's {key} cannot be {options[key]}")
    betas = options.get("betas", (0, 0))
    if len(betas) != 2 or not all(0 <= beta < 1 for beta in betas):
        raise ValueError(f"betas are two numbers in [0, 1), not {betas}")


def _moved(x: Tensor, like: Tensor) -> Tensor:
    """State on a parameter's device, and with floats in its dtype."""
    dtype = like.dtype if x.dtype.kind == "f" else x.dtype
    if x._storage.device is like._storage.device and x.dtype == dtype:
        return x
    with changed(recording=None):
        return ops.tensor(x, dtype, like.device, name=x.name)


def _checked_rate(value: Any) -> float:
    if not isinstance(value, int | float | np.number | Tensor) or not 0 <= float(value) < math.inf:
        raise ValueError(f"a learning rate is a number that is not negative, not {value!r}")
    return float(value)
