"""Registers what an extension's TORCH_LIBRARY blocks define, so that it is in `torch.ops`."""

from __future__ import annotations

import functools
from typing import Any

import torch

from gpu_notebook.standins.for_torch import private, signatures
from gpu_notebook.standins.for_torch.modules import Function, Overload
from gpu_notebook.standins.for_torch.replacing import refusal
from gpu_notebook.standins.for_torch.running import Process

_KEYS = ("CPU", "CUDA", "CompositeExplicitAutograd", "CompositeImplicitAutograd")

_libraries: dict[str, dict[str, Any]] = {}  # By extension, and then by namespace.


def register(extension: str, process: Process, text: str) -> None:
    """They replace those of an earlier build of that name."""
    for earlier in _libraries.pop(extension, {}).values():
        private.destroy(earlier)
    libraries = _libraries[extension] = {}

    def library(namespace: str) -> Any:
        if namespace not in libraries:
            libraries[namespace] = torch.library.Library(namespace, "FRAGMENT")
        return libraries[namespace]

    kernels: list[Any] = []
    for what, arguments in process.definitions:
        if what == "schema":
            library(arguments[0]).define(arguments[1])
        elif what == "operator":
            index, types, (namespace, given) = arguments
            library(namespace).define(given if "(" in given else signatures.schema(given, types))
            name = given.partition("(")[0].strip()
            kernels.append((index, types, (namespace, name, "CompositeImplicitAutograd")))
        elif what == "implementation":
            kernels.append(arguments)
    for index, types, (namespace, given, key) in kernels:
        name = given.rpartition("::")[2]
        function = Function(process, [Overload(name, index, types, (), text)])
        kernel = functools.partial(_call, function, f"{namespace}::{name}")
        library(namespace).impl(name, kernel if key in _KEYS else refusal(f"{key} kernels"), key)


def _call(function: Function, name: str, /, *args: Any, **kwargs: Any) -> Any:
    """The dispatcher leaves out arguments that have their defaults."""
    rest = private.parameters_of(name)[len(args) :]
    return function(*args, *(kwargs.get(each.name, each.default_value) for each in rest))
