"""`gn.compile`, and the Module that it returns."""

from __future__ import annotations

import functools
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from gpu_notebook.backends.interface import Device, Function, Program
from gpu_notebook.backends.selection import family_of, for_kernels
from gpu_notebook.backends.signature import Signature
from gpu_notebook.errors import CompileWarning, DeviceError
from gpu_notebook.frontends.cuda import ufuncs
from gpu_notebook.frontends.cuda.unit import Built, Unit
from gpu_notebook.frontends.cuda.variables import Variables
from gpu_notebook.kernels import inputs, pickling, symbols
from gpu_notebook.kernels.kernel import Definition, Kernel
from gpu_notebook.kernels.launch import Compiled
from gpu_notebook.support.tracebacks import level_of_user, public
from gpu_notebook.tensors.tensor import Tensor
from gpu_notebook.toolchain.source import Source
from gpu_notebook.ufuncs.functions import ScalarFunction
from gpu_notebook.ufuncs.ufunc import Ufunc

_LANGUAGES = {"cuda": "cuda", "js": "js", "javascript": "js", "opencl": "opencl"}
_MAX_WARNINGS = 10


@public
def compile(
    source: str,
    language: str = "cuda",
    *,
    device: str | None = None,
    check: bool = False,
    defines: Mapping[str, Any] | None = None,
    options: Iterable[str] = (),
    output: Sequence[int] | None = None,
    constants: Mapping[str, Any] | None = None,
) -> Module:
    """Compile "cuda" (C++), "js" (as for GPU.js) or "opencl" (OpenCL C) for a device.

    That is by default the current one, or `opencl` for OpenCL C. `defines` are macros for C and
    C++, as `{"N": 4}`; `options` are spelled as for NVRTC, or for the OpenCL driver. JavaScript
    takes `output`, the usual size of results, and `constants` for `this.constants`. With `check`,
    launches run on `cpu` under the checker. Raises CompileError, whose lines count from 1 in
    `source`, and shows the compiler's doubts as CompileWarning.
    """
    language = _language(language)
    if language == "js":
        if defines:
            raise ValueError("JavaScript has no macros: use constants, as in `--constant N=4`")
        from gpu_notebook.frontends.javascript.kernel import compile_js

        return compile_js(source, device, check, options, output, constants)
    if output is not None or constants is not None:
        raise ValueError("`output` and `constants` are only for JavaScript, the language 'js'")
    text = inputs.source_text(source)
    macros, flags = inputs.define_lines(defines), inputs.compiler_options(options)
    if language == "opencl":
        from gpu_notebook.frontends.opencl.module import compile_opencl

        return compile_opencl(text, macros, flags, device, bool(check))
    return Module(Unit(_device(device, check), text, macros, flags, bool(check)), device)


def _device(name: str | None, check: bool) -> Device:
    if (found := for_kernels(name, check)).name == "browser":
        found.build(Source(""))  # It refuses. A Unit would first need tree-sitter.
    if family_of(found.name) in ("opencl", "webgpu"):
        raise DeviceError(
            f"CUDA C++ runs on cuda or cpu, not on {found.name}: name one of those as its device, "
            "or write the kernel in JavaScript (`js`) or OpenCL C (`opencl`)"
        )
    return found


def _rebuild(
    device: str | None,
    text: str,
    macros: str,
    flags: tuple[str, ...],
    check: bool,
    values: Mapping[str, bytes],
) -> Module:
    settings = _device(device, check), text, macros, flags, check
    return Module(pickling.received.get(settings, lambda: Unit(*settings)), device, values)


def _finished(
    built: Built, shown: str | None = None
) -> tuple[Program, list[tuple[Signature, Function]]]:
    program, signatures = built
    named = {symbol: Signature(shown or x.name, x.parameters) for symbol, x in signatures.items()}
    functions = program.functions(named) if named else {}
    return program, [(signatures[symbol], function) for symbol, function in functions.items()]


def _language(given: object) -> str:
    spelled = given.strip().lower() if isinstance(given, str) else None
    if spelled not in _LANGUAGES:
        listed = "'cuda', 'js' and 'opencl'"
        raise ValueError(f"there is no language {given!r}; the languages are {listed}")
    return _LANGUAGES[spelled]


class Module:
    """Compiled source. `module["name"]` is a Kernel, or a Tensor over a device variable.

    Iterating gives the names of its kernels. Make one with `gn.compile`.
    """

    __module__ = "gpu_notebook"
    _outdated: str | None = None  # Why its ufuncs may no longer run.
    _loops: tuple[str, ...] = ()  # The instances that its ufuncs have made.

    def __init__(
        self, unit: Unit, named: str | None = None, values: Mapping[str, bytes] | None = None
    ) -> None:
        program, built = unit.memo.get("kernels", lambda: _finished(unit.build()))
        self._unit, self._named_device = unit, named
        self._variables = Variables(unit, program, values)
        self._warned: set[str] = unit.memo.get("warnings", set)
        kernels = [
            Kernel(self, name, None, found) for name, found in unit.templates(program).items()
        ]
        for signature, function in built:
            shared = self._variables.share(program, function)
            compiled = Compiled(unit.device, shared, signature, self._variables)
            kernels.append(Kernel(self, signature.name, compiled))
        kernels.sort(key=lambda kernel: unit.line_of(kernel.name) or sys.maxsize)
        self._kernels = {kernel.name: kernel for kernel in kernels}
        self._warn(program)

    @property
    def device(self) -> str:
        """The name of the device that it was compiled for."""
        return self._unit.device.name

    @public
    def __getitem__(self, name: str) -> Any:
        if not (isinstance(name, str) and name in self._kernels):
            name = symbols.full_name(name, self._names(), "kernel or variable")
        return self._kernels.get(name) or self._variables.tensor(name)

    def __contains__(self, name: object) -> bool:
        return len(symbols.meanings(name, self._names())) == 1

    def __iter__(self) -> Iterator[str]:
        return iter(self._kernels)

    @public
    def ufunc(self, name: str, *, keep_nan: bool = True) -> Ufunc:
        """A scalar `__device__` or JavaScript function of the source, as a function of arrays.

        Where any argument is NaN the result is NaN, so an integer result becomes floating point.
        With `keep_nan=False` the function is called there too, and its result keeps its type.
        """
        if not isinstance(name, str):
            raise TypeError(f"ufunc takes the name of a function, not {type(name).__name__}")
        made = Ufunc(self, name, bool(keep_nan))
        made._check()
        return made

    @public
    def ptx(self) -> str:
        """The PTX of its kernels, and of what its templates and ufuncs have compiled so far."""
        made = [list(kernel._instances.values()) for kernel in self._kernels.values()]
        names = [instance.name for instances in made for instance in instances]
        return self._unit.ptx(list(dict.fromkeys([*names, *self._loops])))

    def source(self) -> str:
        """The source, after the `#define` lines of its `defines`."""
        return self._unit.shown

    def __repr__(self) -> str:
        return f"<module on {self._place()}: {self._summary()}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return pickling.later, (type(self), pickling.Recipe.follow, self._recipe())

    def _recipe(self) -> pickling.Recipe:
        unit, source = self._unit, self._unit.source
        settings = source.text, unit.defines, source.options, source.check, self._variables.values()
        device = pickling.destination(self._named_device, self.device, source.check)
        return pickling.Recipe(_rebuild, device, settings)

    @functools.cached_property
    def _definition(self) -> Definition:
        return Definition()

    def _is_same(self, other: Module) -> bool:
        """Whether a tape would run the same with either."""
        if type(self) is not type(other) or self._can_change() or other._can_change():
            return False
        return (self.device, self._recipe().settings) == (other.device, other._recipe().settings)

    def _copy(self, device: str) -> Module:
        """With the values that its variables have now."""
        copy = self._recipe()._replace(device=device).follow()
        copy._named_device = self._named_device
        return copy

    def _live_constants(self) -> list[Tensor]:
        """The user's tensors that its kernels read at each call."""
        return []

    def _can_change(self) -> bool:
        """Whether its functions read anything that Python can set."""
        return bool(self._variables.writable())

    def _scalar_names(self) -> list[str]:
        """The functions that might be ufuncs."""
        return list(dict.fromkeys(found.name for found in self._unit.functions()))

    def _scalar_function(self, name: str, keeps_nan: bool) -> ScalarFunction:
        return ufuncs.CppFunction(self, name, keeps_nan)

    def _place(self) -> str:
        return self.device

    def _names(self) -> list[str]:
        return [*self._kernels, *self._variables.names()]

    def _summary(self) -> str:
        return ", ".join(kernel._spelled() for kernel in self._kernels.values()) or "no kernels"

    def _instantiate(self, name: str, arguments: str, shown: str | None = None) -> Compiled:
        """Its faults name it as `shown`, if given."""
        unit = self._unit
        program, ((signature, function),) = unit.memo.get(
            name + arguments, lambda: _finished(unit.instantiate(name, arguments), shown)
        )
        function = self._variables.share(program, function)
        self._warn(program)
        return Compiled(self._unit.device, function, signature, self._variables)

    def _warn(self, program: Program) -> None:
        """Show each warning about the user's own lines once."""
        texts = [w.render(self._unit.source) for w in program.warnings if w.line is not None]
        new = [text for text in dict.fromkeys(texts) if text not in self._warned]
        self._warned.update(new)
        if len(new) > _MAX_WARNINGS:
            new[_MAX_WARNINGS:] = [f"{len(new) - _MAX_WARNINGS} more warnings are not shown"]
        for text in new:
            warnings.warn(text, CompileWarning, stacklevel=level_of_user())
