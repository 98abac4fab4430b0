"""A user's CUDA C++ on one device: building it, and learning what kernels it really has.

`declarations` guesses the kernels' names from the text. For each, a question is appended that the
device's own compiler answers in the initial value of a variable, which `traits` reads. So macros,
typedefs and templates need no parser of ours. Launching is left to `kernels`.

    typedef float real;
    __global__ void scale(real a, real* x) { ... }

gives the signature `a: float32, x: float32*`, with `real` and `real*` kept for messages.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from gpu_notebook.backends.interface import Device, Program
from gpu_notebook.backends.signature import Parameter, Signature, ValueType
from gpu_notebook.errors import CompileError
from gpu_notebook.frontends.cuda import declarations, fields, traits
from gpu_notebook.frontends.cuda.declarations import Declaration, DeclaredParameter
from gpu_notebook.kernels.inputs import Settings
from gpu_notebook.kernels.layouts import type_name
from gpu_notebook.kernels.symbols import demangle
from gpu_notebook.toolchain.diagnostics import Diagnostic, compile_error
from gpu_notebook.toolchain.source import Source

UFUNC_SCOPE = "__gn_ufunc"  # The namespace of loops.h, which is added where it is named.


class Built(NamedTuple):
    program: Program
    signatures: dict[str, Signature]  # By symbol.


class Unit:
    """Each build is the user's text with questions about its types appended."""

    def __init__(self, device: Device, settings: Settings) -> None:
        self.device, self.settings, self._defines = device, settings, settings.defines
        self.source = Source(
            settings.text,
            settings.defines,
            options=settings.options,
            check=settings.check,
            parts=settings.parts,
            header=traits.header("traits.h"),
        )
        self._declarations = self._compiled(declarations.find(settings.text))

    def build(self) -> Built:
        """Compile the kernels that are not templates. It takes one pass unless macros hide some."""
        names = [d.name for d in self._declarations if d.is_kernel and d.template is None]
        questions = [traits.parameters_of(f"::{name}") for name in names]
        try:
            program = self._build(questions)
        except CompileError:
            program, names = self._build_alone(), []
        symbols = self._kernel_symbols(program)
        if not symbols.keys() <= set(names):
            names = list(symbols)
            program, questions = self._build_with_care(names)
            symbols = self._kernel_symbols(program)
        signatures = {}
        for index, name in enumerate(names):
            if name in symbols:
                types = self._answer(program, index, questions[index])
                signatures[symbols[name]] = signature_of(name, self._declaration(name), types)
        return Built(program, signatures)

    def functions(self) -> list[Declaration]:
        """Those that are not kernels."""
        return [d for d in self._declarations if not d.is_kernel]

    def templates(self, program: Program) -> dict[str, Declaration | None]:
        """The template kernels by name. Those that macros made have no declaration."""
        found: dict[str, Declaration | None] = {}
        for name in filter(None, map(demangle, program.kernels)):
            if name.is_instance:
                found[name.qualified] = None
        for declaration in self._declarations:
            if declaration.template and (declaration.is_kernel or declaration.name in found):
                found[declaration.name] = declaration
        return found

    def instantiate(self, instance: str) -> Built:
        """Compile one instance of a template kernel, such as `sum<float, 256>`."""
        name, question = instance.partition("<")[0], traits.parameters_of(instance)
        found = [d for d in self._declarations if d.name == name and d.template]
        try:
            program = self._build_or_sizes([question], (instance,))
        except CompileError as error:
            declared = f", declared as {name}{found[0].template}" if found else ""
            raise CompileError(f"cannot make {instance}{declared}:\n{error}", error.line) from None
        types = self._answer(program, 0, question)
        signature = signature_of(instance, found[0] if len(found) == 1 else None, types)
        return Built(program, {program.symbols[instance]: signature})

    def ask(self, questions: Sequence[str]) -> list[list[traits.Shaped]]:
        """The types that each question asks about. Raises CompileError."""
        program = self._build_or_sizes(questions)
        return [self._answer(program, index, asked) for index, asked in enumerate(questions)]

    def ptx(self, instances: Sequence[str]) -> str:
        """The user's text alone as PTX, with some instances of its templates."""
        source = dataclasses.replace(self._source_for(instances), expressions=tuple(instances))
        return self.device.build(source).ptx()

    def line_of(self, name: str) -> int | None:
        return next((d.line for d in self._declarations if d.name == name), None)

    def _build(
        self, questions: Sequence[str], expressions: tuple[str, ...] = (), sizes_only: bool = False
    ) -> Program:
        after = traits.ask(questions, sizes_only=sizes_only)
        source = self._source_for([*questions, *expressions])
        return self.device.build(dataclasses.replace(source, after=after, expressions=expressions))

    def _answer(self, program: Program, index: int, question: str) -> list[traits.Shaped]:
        """The types that a program's question asked about, with a way to their members' names."""
        ask = partial(fields.ask, self.device, self._source_for([question]), question)
        return [
            shaped._replace(type=fields.named(shaped.type, partial(ask, position)))
            for position, shaped in enumerate(traits.answer(program, index))
        ]

    def _build_or_sizes(self, questions: Sequence[str], instances: tuple[str, ...] = ()) -> Program:
        """Without structs' members, if it must."""
        try:
            return self._build(questions, instances)
        except CompileError:
            if instances:
                self._build([], instances)  # Raises the user's own error, with none of our names.
            return self._build(questions, instances, sizes_only=True)

    def _source_for(self, expressions: Sequence[str]) -> Source:
        if any(UFUNC_SCOPE in expression for expression in expressions):
            return dataclasses.replace(self.source, before=traits.header("loops.h") + self._defines)
        return self.source

    def _build_alone(self) -> Program:
        """With nothing appended, so that any error is the user's own."""
        try:
            return self.device.build(self.source)
        except CompileError as error:
            if error.line is not None or "expected" not in str(error):
                raise
            last = self.source.text.rstrip().count("\n") + 1
            diagnostic = Diagnostic(f"{error}, at the end of the source", last)
            raise compile_error([diagnostic], self.source) from None

    def _build_with_care(self, names: Sequence[str]) -> tuple[Program, list[str]]:
        """Ask about kernels that exist for certain, though their names may not be unique."""
        for spelling in 0, -1:
            questions = [self._questions(name)[spelling] for name in names]
            with suppress(CompileError):
                return self._build(questions), questions
        questions = [self._working_question(name) for name in names]
        return self._build_or_sizes(questions), questions

    def _questions(self, name: str) -> list[str]:
        """By name, and by a cast, which tells a kernel called `max` from the function."""
        spellings = [f"::{name}"]
        if declaration := self._declaration(name):
            types = ", ".join(parameter.type for parameter in declaration.parameters)
            spellings.append(f"static_cast<void (*)({types})>(::{name})")
        return [traits.parameters_of(spelling) for spelling in spellings]

    def _working_question(self, name: str) -> str:
        for question in self._questions(name):
            with suppress(CompileError):
                self._build([question], sizes_only=True)
                return question
        raise self._error(name, f"the kernel `{name}` shares its name with a function or a macro")

    def _kernel_symbols(self, program: Program) -> dict[str, str]:
        """The symbol of each kernel that is not an instance of a template."""
        symbols: dict[str, str] = {}
        templates = self.templates(program)
        for symbol in program.kernels:
            name = demangle(symbol)
            if name is None or name.is_instance:
                continue
            qualified = self._scoped(symbol) if name.qualified == symbol else name.qualified
            if qualified in symbols or qualified in templates:
                raise self._error(qualified, f"the kernel `{qualified}` is overloaded")
            symbols[qualified] = symbol
        return symbols

    def _scoped(self, symbol: str) -> str:
        """The full name of an `extern "C"` kernel, whose symbol leaves out its namespaces."""
        names = [d.name for d in self._declarations if d.name.split("::")[-1] == symbol]
        return min(names, key=len, default=symbol)

    def _error(self, name: str, problem: str) -> CompileError:
        line = max((d.line for d in self._declarations if d.name == name), default=None)
        cure = "Python finds a kernel by its name, so give each its own, or write one template."
        return CompileError(f"{Diagnostic(problem, line).render(self.source)}\n{cure}", line)

    def _compiled(self, found: list[Declaration]) -> list[Declaration]:
        """Without the declarations that `#if` leaves out, which a build with markers reveals."""
        if not any(d.is_conditional and d.is_kernel for d in found):
            return found
        data = bytearray(self.source.text.encode())
        for d in reversed(found):
            if d.is_conditional:
                data[d.start : d.start] = (
                    b'extern "C" { __device__ int __gn_at_%d = 1; } ' % d.start
                )
        try:
            marked = self.device.build(dataclasses.replace(self.source, text=data.decode()))
        except CompileError:
            return found  # The real build reports the error, in the user's own text.
        seen = {name.qualified.split("::")[-1] for name in map(demangle, marked.variables) if name}
        return [d for d in found if not d.is_conditional or f"__gn_at_{d.start}" in seen]

    def _declaration(self, name: str) -> Declaration | None:
        # Any function may be the one, since a macro may stand for `__global__`.
        found = [d for d in self._declarations if d.name == name and d.template is None]
        found = [d for d in found if d.is_kernel] or found
        return found[0] if len({d.parameters for d in found}) == 1 else None


def signature_of(
    name: str, declaration: Declaration | None, answer: Sequence[traits.Shaped]
) -> Signature:
    types = [shaped.type for shaped in answer]
    declared = declaration.parameters if declaration else ()
    if len(declared) != len(types) or any("..." in parameter.type for parameter in declared):
        declared = tuple(DeclaredParameter("", type_name(found)) for found in types)
    return Signature(name, tuple(map(_parameter, range(len(types)), declared, types)))


def _parameter(index: int, declared: DeclaredParameter, found: ValueType) -> Parameter:
    name = declared.name or f"argument {index + 1}"
    return Parameter(name, declared.type, found.target or found, found.target is not None)
