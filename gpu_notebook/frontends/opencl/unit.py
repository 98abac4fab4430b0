"""A user's OpenCL C on one adapter: building it, and learning its kernels' signatures."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pyopencl as cl

from gpu_notebook.backends import streams
from gpu_notebook.backends.opencl.device import OpenClDevice
from gpu_notebook.backends.opencl.program import OpenClProgram
from gpu_notebook.backends.signature import Kind, Parameter, Signature, ValueType
from gpu_notebook.errors import CompileError
from gpu_notebook.frontends.opencl import types
from gpu_notebook.frontends.opencl.structs import Structs
from gpu_notebook.kernels.inputs import Settings
from gpu_notebook.toolchain.diagnostics import Diagnostic, compile_error
from gpu_notebook.toolchain.source import Source

_SPACES = {
    cl.kernel_arg_address_qualifier.GLOBAL: "__global",
    cl.kernel_arg_address_qualifier.CONSTANT: "__constant",
    cl.kernel_arg_address_qualifier.LOCAL: "__local",
}
_OPAQUE = re.compile(r"(image\w*|sampler|queue|clk_event)_t|pipe .*")
_ROWS = re.compile(r"^(?:(?:const|volatile|__global|__constant|__local) )*(.*?) ?((?:\[\d+\])+)\*$")
_POINTER = re.compile(r" ?(\*|\(\*\).*)$")


class _Declared(NamedTuple):
    """A parameter as the driver tells of it: after macros, but with typedefs left as names."""

    name: str
    spelled: str
    space: str | None  # None unless it is a pointer.
    is_const: bool

    @property
    def element(self) -> str:
        return _POINTER.sub("", self.spelled)


class OpenClUnit:
    """It takes one build, and a second if a parameter's type is a typedef or a struct."""

    def __init__(self, device: OpenClDevice, settings: Settings) -> None:
        self.device, self.shown = device, settings.shown
        self.source = Source(settings.text, before=settings.defines, options=settings.options)

    def compile(self) -> tuple[OpenClProgram, dict[str, Signature], dict[str, CompileError]]:
        """The signatures by symbol, in the order of the source, and by name what stops the rest."""
        try:
            program = self._compile("")
        except CompileError as error:
            if "__global__" not in self.source.text:
                raise
            hint = "`__global__` is CUDA C++; in OpenCL C a kernel starts with `__kernel void`."
            raise CompileError(f"{error}\n{hint}", error.line) from None
        symbols = sorted(program.kernels, key=lambda symbol: self.line_of(self._name(symbol)) or 0)
        declared, refusals = {}, {}
        for symbol in symbols:
            try:
                with self.device.queue.translated():
                    declared[symbol] = self._declared(program, symbol)
            except CompileError as error:
                refusals[self._name(symbol)] = error
        if refusals and not declared:
            raise next(iter(refusals.values()))
        known = types.BUILT_IN | self._learn([p for found in declared.values() for p in found])
        signatures = {
            symbol: Signature(self._name(symbol), tuple(_parameter(p, known) for p in found))
            for symbol, found in declared.items()
        }
        return program, signatures, refusals

    def line_of(self, name: str) -> int | None:
        word, text = re.escape(name), self.source.text
        found = re.search(rf"\bvoid\s+({word})\s*\(", text) or re.search(rf"\b({word})\b", text)
        return text.count("\n", 0, found.start(1)) + 1 if found else None

    def _compile(self, after: str) -> OpenClProgram:
        options = (*self.source.options, "-w" if after else "-cl-kernel-arg-info")
        source = dataclasses.replace(self.source, after=after, options=options)
        with streams.captured(bytearray(), (2,)):  # Clang counts its messages there.
            # With `after`, only our own kernel is run.
            return OpenClProgram(self.device.queue, source, None if after else self.device.worker)

    def _name(self, symbol: str) -> str:
        """PoCL renames a kernel that shares its name with a built-in function."""
        return symbol if symbol in self.shown else symbol.removeprefix("_cl_")

    def _declared(self, program: OpenClProgram, symbol: str) -> list[_Declared]:
        kernel, title = program.kernel(symbol), self._name(symbol)
        asked, found = cl.kernel_arg_info, []
        for index in range(kernel.num_args):
            name = self._name(kernel.get_arg_info(index, asked.NAME))
            spelled = kernel.get_arg_info(index, asked.TYPE_NAME).strip()
            spelled = _ROWS.sub(r"\1(*)\2", spelled)
            access = kernel.get_arg_info(index, asked.ACCESS_QUALIFIER)
            if _OPAQUE.fullmatch(spelled) or access != cl.kernel_arg_access_qualifier.NONE:
                problem = (
                    f"{title}: `{name}` is `{spelled}`, but images, samplers and pipes cannot be "
                    "passed from Python here. Take a `__global` pointer and the sizes instead"
                )
                raise compile_error([Diagnostic(problem, self.line_of(title))], self.source)
            space = _SPACES.get(kernel.get_arg_info(index, asked.ADDRESS_QUALIFIER))
            qualifiers = kernel.get_arg_info(index, asked.TYPE_QUALIFIER)
            is_const = bool(qualifiers & cl.kernel_arg_type_qualifier.CONST)
            found.append(_Declared(name, spelled, space, is_const))
        return found

    def _learn(self, parameters: Sequence[_Declared]) -> dict[str, ValueType]:
        names = sorted({p.element for p in parameters} - types.BUILT_IN.keys())
        if not names:
            return {}
        try:
            structs = Structs(self.shown, self.source.options)
            return types.learn(self.device, self._compile, {x: structs.outline(x) for x in names})
        except CompileError as error:
            listed = " or ".join(f"`{name}`" for name in names)
            raise CompileError(
                f"cannot tell what the parameter type {listed} is. Give it a name with "
                f"`typedef` and define it in full, or take a `__global void*`.\n{error}"
            ) from None


def _parameter(declared: _Declared, known: Mapping[str, ValueType]) -> Parameter:
    name, spelled, space, is_const = declared
    found = known[declared.element]
    if space is None:
        return Parameter(name, spelled, found)
    if space == "__local":
        local = ValueType(found.size, found.alignment, None, Kind.LOCAL)
        return Parameter(name, f"__local {spelled}", local)
    shown = f"{space} const {spelled}" if is_const and space == "__global" else f"{space} {spelled}"
    found = dataclasses.replace(found, is_const=is_const or space == "__constant")
    return Parameter(name, shown, found, True, space == "__constant")
