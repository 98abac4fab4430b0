"""A recording as arrays and JSON. docs/files.md describes the format."""

from __future__ import annotations

import json
from dataclasses import astuple
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.codegen.ir import constant
from gpu_notebook.devices.dtypes import is_bfloat16
from gpu_notebook.kernels.recorded import Packed, Recorded, RecordedLaunch
from gpu_notebook.kernels.variables import Variables
from gpu_notebook.saving import container
from gpu_notebook.tape.primitives import Node
from gpu_notebook.tape.recording import Recording, Section
from gpu_notebook.tape.storage import Storage
from gpu_notebook.tape.tensor import over

FORMAT = "gpu_notebook.tape"
VERSION = 1


def encode(recording: Recording, tf32: bool) -> bytes:
    encoder = _Encoder(recording)
    parts = [
        encoder.section(part) if isinstance(part, Section) else encoder.launch(part)
        for part in recording.parts
        if isinstance(part, Section | RecordedLaunch)
    ]
    tensors, arrays = encoder.tensors()
    graph = {"tf32": tf32, "tensors": tensors, "modules": encoder.modules, "parts": parts}
    text = json.dumps(graph, separators=(",", ":"))
    return container.encode(arrays, {"format": FORMAT, "version": str(VERSION), "graph": text})


class _Encoder:
    def __init__(self, recording: Recording) -> None:
        self.modules: list[dict[str, Any]] = []
        self._module_numbers: dict[Variables, int] = {}
        self._numbers = {storage: number for number, storage in enumerate(recording.storages())}

    def section(self, section: Section) -> dict[str, Any]:
        ids = {node: number for number, node in enumerate(section.nodes)}
        nodes = [
            [
                node.op,
                [ids[x] if isinstance(x, Node) else astuple(constant(x)) for x in node.operands],
                [self._numbers[section.inputs[node]]]
                if node in section.inputs
                else node.attributes,
                node.phase,
                node.scope,
            ]
            for node in section.nodes
        ]
        stores = [
            [self._numbers[storage], ids[node]] for storage, node in section.outputs().items()
        ]
        return {"nodes": nodes, "stores": stores}

    def launch(self, launch: RecordedLaunch) -> dict[str, Any]:
        return {
            "module": self._module(launch.compiled.variables),
            "kernel": launch.name,
            "shape": launch.shape,
            "arguments": [self._argument(argument) for argument in launch.arguments],
            "written": [self._numbers[storage] for storage in launch.written],
            "phase": launch.phase,
            "scope": launch.scope,
        }

    def tensors(self) -> tuple[list[dict[str, Any]], dict[str, NDArray[Any]]]:
        for storage in list(self._numbers):
            if storage.grad is not None:
                self._number(storage.grad._storage)
        entries, arrays = [], {}
        for storage, number in self._numbers.items():
            grad = self._numbers.get(storage.grad._storage) if storage.grad is not None else None
            dtype = (
                "bfloat16"
                if is_bfloat16(storage.dtype)
                else np.lib.format.dtype_to_descr(storage.dtype)
            )
            entries.append(
                {"name": storage.name, "shape": storage.shape, "dtype": dtype, "grad": grad}
            )
            if storage.buffer is not None:
                array = over(storage).numpy()
                is_plain = container.can_hold(array.dtype)
                arrays[str(number)] = array if is_plain else array.reshape(-1).view(np.uint8)
        return entries, arrays

    def _number(self, storage: Storage) -> int:
        return self._numbers.setdefault(storage, len(self._numbers))

    def _argument(self, argument: Recorded) -> Any:
        if isinstance(argument, Storage):
            return {"tensor": self._numbers[argument]}
        if isinstance(argument, Packed):
            pointers = [
                [at, name, self._numbers[s], size] for at, name, s, size in argument.pointers
            ]
            return {"bytes": argument.data.hex(), "pointers": pointers}
        return {"float": repr(argument)} if isinstance(argument, float) else argument

    def _module(self, variables: Variables) -> int:
        if variables not in self._module_numbers:
            self._module_numbers[variables] = len(self.modules)
            source, values = variables.unit.source, variables.assignable()
            self.modules.append(
                {
                    "source": source.text,
                    "defines": variables.unit.defines,
                    "options": source.options,
                    "variables": {name: self._number(x._storage) for name, x in values.items()},
                }
            )
        return self._module_numbers[variables]
