"""A recording from a file. Each node passes the checks that it passed when it was recorded."""

from __future__ import annotations

import json
import math
from typing import Any

import numpy as np

from gpu_notebook.backends.arrays import HostArray
from gpu_notebook.backends.interface import Device, PointerField, Struct
from gpu_notebook.backends.selection import resolve
from gpu_notebook.backends.structured import bfloat16
from gpu_notebook.codegen.ir import Constant
from gpu_notebook.errors import DeviceError, Error, FileError
from gpu_notebook.frontends import languages
from gpu_notebook.graph.inference import infer
from gpu_notebook.graph.layout import VIEWS
from gpu_notebook.graph.primitives import BOOL, DTYPES, MAX_ELEMENTS, Node
from gpu_notebook.kernels.inputs import Settings
from gpu_notebook.kernels.module import Module
from gpu_notebook.saving import container
from gpu_notebook.saving.encoding import FORMAT, VERSION
from gpu_notebook.tensors.arrays import copy_of
from gpu_notebook.tensors.conversion import storage_dtype
from gpu_notebook.tensors.recording import MAX_NODES, Launch, Mask, Recording, Section, Use
from gpu_notebook.tensors.storage import Elements, Gradient, Storage, view_through
from gpu_notebook.tensors.tensor import over

_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


def decode(data: bytes, what: str, named: str | None, trust: bool) -> tuple[Recording, bool]:
    """The recording, and whether it allows TF32."""
    device = resolve(named)
    arrays, metadata = container.decode(data, what)
    if metadata.get("format") != FORMAT:
        raise FileError(f"{what} is not a tape. If it holds weights, use `gn.load_weights`.")
    if metadata.get("version") not in [str(known) for known in range(1, VERSION + 1)]:
        raise FileError(
            f"{what} has format version {metadata.get('version')}, and this gpu_notebook reads "
            f"up to version {VERSION}. It was written by a newer release: upgrade to open it."
        )
    try:
        graph = json.loads(metadata["graph"])
        if graph["modules"] and not trust:
            raise FileError(
                f"{what} holds the source of kernels, which would run as native code on this "
                "computer. If you trust where it came from, load it with `trust=True`."
            )
        for language in map(_language, graph["modules"]):
            if named is None and language.target not in device.user_languages:
                device = language.choose_device(None)
        return _Decoder(graph, arrays, device).recording, graph["tf32"] is True
    except Error:
        raise
    except _MALFORMED as error:
        raise FileError(f"{what} is damaged: its graph is not valid ({error!r})") from None


class _Decoder:
    def __init__(self, graph: dict[str, Any], arrays: container.Arrays, device: Device) -> None:
        self._device = device
        entries = list(enumerate(graph["tensors"]))
        self._storages = {n: self._storage(entry, arrays.get(str(n))) for n, entry in entries}
        self._modules = {
            n: self._module(entry, [part for part in graph["parts"] if part.get("module") == n])
            for n, entry in enumerate(graph["modules"])
        }
        held = [(self._storages[number], entry) for number, entry in entries]
        views = [(self._view(entry), entry) for entry in graph.get("views", ())]
        gradients = {number: Gradient(storage) for number, storage in self._storages.items()}
        for elements, entry in (*held, *views):
            if entry["grad"] is not None:
                grad = self._storages[entry["grad"]]
                _need((grad.shape, grad.dtype) == (elements.shape, elements.dtype), "a gradient")
                elements.grad = gradients[entry["grad"]]
        self.recording = Recording()
        self.recording.device = device
        self.recording.held = {elements: None for elements, _ in (*held, *views)}
        self._link_gradients(graph, gradients)
        self.recording.parts = [
            self._launch(part) if "module" in part else self._section(part)
            for part in graph["parts"]
        ]

    def _link_gradients(self, graph: dict[str, Any], gradients: dict[int, Gradient]) -> None:
        recorded = self.recording.gradients
        for number, is_set, leaves_set, is_renewed in graph.get("gradients", ()):
            gradients[number].mark(is_set is True)
            gradients[number].is_awaited = leaves_set is True and is_set is not True
            use = Use(None if leaves_set is None else leaves_set is True, is_renewed is True)
            recorded.uses[gradients[number]] = use
        for number, given, is_written in graph.get("masks", ()):
            entries = [x if isinstance(x, bool) else gradients[x] for x in given]
            tensor = over(self._storages[number])
            _need((tensor.shape, tensor.dtype) == ((len(entries),), BOOL), "a mask")
            recorded.masks.append(Mask(tensor, entries, is_written=is_written is True))

    def _storage(self, entry: dict[str, Any], array: Any) -> Storage:
        shape, described = tuple(entry["shape"]), _tuples(entry["dtype"], keeps_lists=True)
        dtype = storage_dtype(
            bfloat16() if described == "bfloat16" else np.lib.format.descr_to_dtype(described)
        )
        _need(all(type(n) is int and n >= 0 for n in shape), "a shape")
        _need(math.prod(shape) <= MAX_ELEMENTS, "a tensor")
        _need(isinstance(entry["name"], str | None), "a tensor")
        if array is None:
            storage = Storage(self._device, shape, dtype, None)
        else:
            array = array if container.can_hold(dtype) else array.view(dtype).reshape(shape)
            _need((array.shape, array.dtype) == (shape, dtype), "a tensor's data")
            storage = copy_of(HostArray(array != 0 if dtype == BOOL else array), self._device)
        storage.name = entry["name"]
        return storage

    def _view(self, entry: dict[str, Any]) -> Elements:
        view: Elements = self._storages[entry["tensor"]]
        _need(entry["steps"] and view.dtype in DTYPES and isinstance(entry["name"], str), "a view")
        for op, attributes in _tuples(entry["steps"]):
            _need(op in VIEWS and infer(op, [view], attributes), "a view")
            view = view_through(view, [(op, attributes)])
        view.name = entry["name"]
        return view

    def _section(self, part: dict[str, Any]) -> Section:
        section, nodes = Section(), dict[int, Node]()
        _need(len(part["nodes"]) <= MAX_NODES, "the number of operations")
        for op, given, attributes, phase, scope in part["nodes"]:
            operands = [nodes[x] if type(x) is int else _number(*x) for x in given]
            labels = str(phase), tuple(map(str, scope))
            if op == "input":
                storage = self._storages[attributes[0]]
                _need(storage.dtype in DTYPES and storage not in section.values, "an input")
                node = Node(op, (), (), (storage.shape, storage.dtype), *labels)
                section.values[storage], section.inputs[node] = node, storage
            else:
                attributes = _tuples(attributes)
                node = Node(op, operands, attributes, infer(op, operands, attributes), *labels)
            nodes[len(nodes)] = node
        section.nodes = list(nodes.values())
        for number, source in part["stores"]:
            storage, node = self._storages[number], nodes[source]
            _need((storage.shape, storage.dtype) == (node.shape, node.dtype), "a store")
            section.values[storage] = node
        return section

    def _module(self, entry: dict[str, Any], launches: list[dict[str, Any]]) -> Module:
        language = _language(entry)
        if language.target not in self._device.user_languages:
            raise DeviceError(
                f"this tape launches {language.title}, which runs on {language.devices}, "
                f"not on {self._device.name}"
            )
        # Constants are kept with each launch.
        given = self._saved(launches[0]).get("constants", {}) if launches else {}
        constants = {name: over(x) if isinstance(x, Storage) else x for name, x in given.items()}
        text, options = entry[language.source_key], tuple(entry["options"])
        saved = entry.get("check")  # `false` is the default.
        check = False if saved == "off" else (saved is True or None)
        settings = Settings(text, entry.get("defines", ""), options, check, None, constants or None)
        module = language.module(language.build(self._device, None, settings))
        for name, number in entry.get("variables", {}).items():
            if name in module:  # Another device's compiler may drop one that is not used.
                module[name].assign(over(self._storages[number]))
                self._storages[number] = module[name]._storage
        return module

    def _launch(self, part: dict[str, Any]) -> Launch:
        kernel = self._modules[part["module"]]._find(part["kernel"])
        launch = kernel._rebind(self._saved(part), [self._storages[n] for n in part["written"]])
        launch.phase, launch.scope = str(part["phase"]), tuple(map(str, part["scope"]))
        return launch

    def _saved(self, part: dict[str, Any]) -> dict[str, Any]:
        """A launch, with the keys that hold arguments decoded."""
        saved = part | {"arguments": [self._argument(x) for x in part["arguments"]]}
        if "constants" in part:
            saved["constants"] = {name: self._argument(x) for name, x in part["constants"].items()}
        if "key" in part:
            saved["key"] = self._argument(part["key"])
        return saved

    def _argument(self, given: Any) -> Any:
        if not isinstance(given, dict):
            _need(isinstance(given, int | None), "an argument")
            return given
        if "float" in given:
            return float(given["float"])
        if "tensor" in given:
            return self._storages[given["tensor"]]
        storages: Any = self._storages
        pointers = (
            PointerField(at, name, storages[n], size) for at, name, n, size in given["pointers"]
        )
        return Struct(bytes.fromhex(given["bytes"]), tuple(pointers))


def _language(entry: dict[str, Any]) -> languages.Language:
    found = [language for language in languages.TABLE.values() if language.source_key in entry]
    _need(len(found) == 1, "a module")
    return found[0]


def _number(dtype: str, text: str) -> np.generic:
    """Parsed, so that only digits reach generated code."""
    _need(dtype in [known.name for known in DTYPES] and isinstance(text, str), "a number")
    return Constant(dtype, text).number()


def _tuples(value: Any, keeps_lists: bool = False) -> Any:
    """JSON's lists as tuples. NumPy describes a struct by a list of tuples."""
    if not isinstance(value, list):
        return value
    items = [_tuples(item, keeps_lists) for item in value]
    return items if keeps_lists and all(isinstance(item, tuple) for item in items) else tuple(items)


def _need(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"{what} does not fit")
