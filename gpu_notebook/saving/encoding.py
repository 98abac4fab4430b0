"""A recording as arrays and JSON. docs/files.md describes the format."""

from __future__ import annotations

import json
from dataclasses import astuple
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.interface import Struct
from gpu_notebook.backends.structured import is_bfloat16
from gpu_notebook.codegen.ir import constant
from gpu_notebook.frontends import languages
from gpu_notebook.graph.primitives import Node
from gpu_notebook.kernels.arguments import replace_arrays
from gpu_notebook.kernels.bound import BoundLaunch
from gpu_notebook.kernels.module import Module
from gpu_notebook.saving import container
from gpu_notebook.tensors.recording import Launch, RecordedGradients, Recording, Section
from gpu_notebook.tensors.storage import Elements, Storage, View
from gpu_notebook.tensors.tensor import over

FORMAT = "gpu_notebook.tape"
VERSION = 2


def encode(recording: Recording, tf32: bool) -> bytes:
    encoder = _Encoder(recording)
    parts = [encoder.part(part) for part in recording.parts]
    views = [encoder.view(view) for view in recording.named_views()]
    gradients = encoder.gradients(recording.gradients)
    tensors, arrays = encoder.tensors()
    graph = {"tf32": tf32, "tensors": tensors, "views": views, **gradients}
    graph |= {"modules": encoder.modules, "parts": parts}
    text = json.dumps(graph, separators=(",", ":"))
    return container.encode(arrays, {"format": FORMAT, "version": str(VERSION), "graph": text})


class _Encoder:
    def __init__(self, recording: Recording) -> None:
        self.modules: list[dict[str, Any]] = []
        self._module_numbers: dict[object, int] = {}
        self._numbers = {storage: number for number, storage in enumerate(recording.storages())}

    def part(self, part: Section | Launch) -> dict[str, Any]:
        if isinstance(part, Section):
            return self._section(part)
        assert isinstance(part, BoundLaunch)
        written = [self._numbers[storage] for storage in part.written]
        common = {"kernel": part.name, "written": written, "phase": part.phase, "scope": part.scope}
        return {**common, "module": self._module(part.kernel.module), **self._value(part.saved)}

    def _section(self, section: Section) -> dict[str, Any]:
        ids = {node: number for number, node in enumerate(section.nodes)}
        nodes = []
        for node in section.nodes:
            given = [ids[x] if isinstance(x, Node) else astuple(constant(x)) for x in node.operands]
            source = section.inputs.get(node)
            attributes = node.attributes if source is None else [self._numbers[source]]
            nodes.append([node.op, given, attributes, node.phase, node.scope])
        stores = [[self._numbers[x], ids[node]] for x, node in section.outputs().items()]
        return {"nodes": nodes, "stores": stores}

    def view(self, view: View) -> dict[str, Any]:
        steps = [[step.op, step.attributes] for step in view.steps()]
        tensor, grad = self._numbers[view.base], self._gradient(view)
        return {"name": view.name, "tensor": tensor, "steps": steps, "grad": grad}

    def gradients(self, recorded: RecordedGradients) -> dict[str, Any]:
        numbers = {x: self._number(x.storage) for x in recorded.uses if x.storage is not None}
        uses, masks = [], []
        for gradient, number in numbers.items():
            use = recorded.uses[gradient]
            uses.append([number, gradient.is_set, use.is_set, use.is_renewed])
        for mask in recorded.masks:
            entries = [x if isinstance(x, bool) else numbers[x] for x in mask.entries]
            masks.append([self._number(mask.tensor._storage.base), entries, mask.is_written])
        return {"gradients": uses, "masks": masks}

    def tensors(self) -> tuple[list[dict[str, Any]], dict[str, NDArray[Any]]]:
        grads = {storage: self._gradient(storage) for storage in list(self._numbers)}
        entries, arrays = [], {}
        for storage, number in self._numbers.items():
            dtype, grad = storage.dtype, grads.get(storage)
            text = "bfloat16" if is_bfloat16(dtype) else np.lib.format.dtype_to_descr(dtype)
            entry = {"name": storage.name, "shape": storage.shape, "dtype": text, "grad": grad}
            entries.append(entry)
            if storage.buffer is not None:
                array = over(storage).numpy()
                is_plain = container.can_hold(array.dtype)
                arrays[str(number)] = array if is_plain else array.reshape(-1).view(np.uint8)
        return entries, arrays

    def _gradient(self, elements: Elements) -> int | None:
        storage = None if elements.grad is None else elements.grad.storage
        return None if storage is None else self._number(storage)

    def _number(self, storage: Storage) -> int:
        return self._numbers.setdefault(storage, len(self._numbers))

    def _value(self, value: Any) -> Any:
        """Part of a launch's `saved`."""
        if isinstance(value, Storage):
            return {"tensor": self._numbers[value]}
        if isinstance(value, Struct):
            pointers = replace_arrays([value], Storage, self._numbers.__getitem__)[0].pointers
            return {"bytes": value.data.hex(), "pointers": pointers}
        if isinstance(value, dict):
            return {key: self._value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._value(item) for item in value]
        return {"float": repr(value)} if isinstance(value, float) else value

    def _module(self, module: Module) -> int:
        # An unpickled module has two objects, which share this.
        variables = module._variables
        if variables not in self._module_numbers:
            self._module_numbers[variables] = len(self.modules)
            language, settings = languages.find(module._build.language.name), module._build.settings
            tensors = variables.assignable()
            known = settings._asdict() | {language.source_key: settings.text}
            known["check"] = "off" if settings.check is False else bool(settings.check)
            known["variables"] = {n: self._number(x._storage.base) for n, x in tensors.items()}
            self.modules.append({key: known[key] for key in language.file_keys})
        return self._module_numbers[variables]
