"""The table of languages, and `gn.compile`. The magics, pickles and tape files consult it too."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gpu_notebook.backends.interface import Device
from gpu_notebook.backends.selection import for_kernels, for_opencl, resolve
from gpu_notebook.errors import DeviceError
from gpu_notebook.frontends.cuda import declarations
from gpu_notebook.frontends.cuda.module import CudaModule
from gpu_notebook.frontends.javascript import kernel as javascript
from gpu_notebook.frontends.opencl.module import OpenClModule
from gpu_notebook.kernels import inputs
from gpu_notebook.kernels.inputs import Settings
from gpu_notebook.kernels.module import Build, Module, Values
from gpu_notebook.kernels.pickling import Current, received
from gpu_notebook.support import debugging
from gpu_notebook.support.memo import Memo
from gpu_notebook.support.tracebacks import public
from gpu_notebook.support.wording import listed
from gpu_notebook.toolchain.source import Source


@dataclass(eq=False)
class Language:
    """A row of the table."""

    name: str  # For `gn.compile` and `%%gpukernel`.
    title: str  # For messages.
    module: type[Module]
    target: str  # What a device must have among its `user_languages` to run it.
    devices: str  # Those devices, for messages.
    source_key: str  # The key of its text in a tape file's module, which tells the language.
    file_keys: tuple[str, ...]  # All the keys there, in order.
    guess_kernels: Callable[[str], Iterable[str]]  # Their names, in text that does not compile.
    marker: str  # A regular expression for a line that shows text to be in this language.
    aliases: tuple[str, ...] = ()
    choose_device: Callable[[str | None], Device] = resolve
    has_checker: bool = True
    has_ptx: bool = True  # If so, its Module overrides `ptx`.
    has_programs: bool = False  # Whether a cell with a `main()` is run as a program.
    has_output: bool = False  # Whether it takes `output` and `constants`.
    kernel_hint: str | None = None  # For a cell that defines no kernel.

    def build(self, device: Device, named: str | None, settings: Settings) -> Build:
        return Build(self, device, named, self.module._prepared(settings), Memo())

    def copy(
        self, device: str | Current | None, named: str | None, settings: Settings, values: Values
    ) -> Module:
        """A module with variables of its own, which shares its code with other copies."""
        name = device.name if isinstance(device, Current) else device
        found = self.device_for(name, settings.check)
        builds = Memo() if debugging.is_on() else received  # Which shows each stage.
        shared = builds.get((self, found, settings), lambda: self.build(found, None, settings))
        return self.module(shared._replace(named=named), values)

    def device_for(self, name: str | None, check: bool | None) -> Device:
        if check and not self.has_checker:
            raise DeviceError(f"the checker runs only on cpu, which cannot run {self.title}")
        device = for_kernels(name, check) if check else self.choose_device(name)
        if self.target in device.user_languages:
            return device
        if device.runs_in_page:
            device.build(Source(""))  # It refuses, in its own words.
        others = (f"{x.title} (`{x.name}`)" for x in TABLE.values() if x.target != self.target)
        raise DeviceError(
            f"{self.title} runs on {self.devices}, not on {device.name}: name one of those as its "
            f"device, or write the kernel in {' or '.join(others)}"
        )

    def is_shown_by(self, text: str) -> bool:
        return re.search(self.marker, text, re.M) is not None

    def __reduce__(self) -> tuple[Any, ...]:
        return find, (self.name,)


_ROWS = (
    Language(
        name="cuda",
        title="CUDA C++",
        module=CudaModule,
        target="cuda",
        devices="cuda or cpu",
        source_key="source",
        file_keys=("defines", "options", "source", "check", "variables"),
        guess_kernels=declarations.guess_kernels,
        marker=r"__global__",
        has_programs=True,
        kernel_hint="A kernel starts with `__global__`. "
        "For a `__device__` function, add `--ufunc`.",
    ),
    Language(
        name="js",
        title="JavaScript",
        module=javascript.JsModule,
        target="js",
        devices="any device",
        source_key="javascript",
        file_keys=("javascript", "check", "options"),
        guess_kernels=javascript.guess_kernels,
        marker=r"^function\b",
        aliases=("javascript",),
        has_output=True,
    ),
    Language(
        name="opencl",
        title="OpenCL C",
        module=OpenClModule,
        target="opencl",
        devices="opencl",
        source_key="opencl",
        file_keys=("defines", "options", "opencl"),
        guess_kernels=declarations.guess_kernels,
        marker=r"^[ \t]*(__)?kernel\s+void\b",
        choose_device=for_opencl,
        has_checker=False,
        has_ptx=False,
    ),
)
TABLE = {language.name: language for language in _ROWS}
DEFAULT = "cuda"


def find(name: object) -> Language:
    """Raises ValueError if there is none."""
    spelled = name.strip().lower() if isinstance(name, str) else None
    for language in TABLE.values():
        if spelled == language.name or spelled in language.aliases:
            return language
    raise ValueError(f"there is no language {name!r}; the languages are {listed(map(repr, TABLE))}")


@public
def compile(
    source: str,
    language: str = DEFAULT,
    *,
    device: str | None = None,
    check: bool | None = None,
    defines: Mapping[str, Any] | None = None,
    options: Iterable[str] = (),
    output: Sequence[int] | None = None,
    constants: Mapping[str, Any] | None = None,
) -> Module:
    """Compile "cuda" (C++), "js" (as for GPU.js) or "opencl" (OpenCL C) for a device.

    That is by default the current one, or `opencl` for OpenCL C. `defines` are macros for C and
    C++, as `{"N": 4}`; `options` are spelled as for NVRTC, or for the OpenCL driver. JavaScript
    takes `output`, the usual size of results, and `constants` for `this.constants`. On `cpu`, the
    checker tries a sample of a kernel's first launches and warns of what it finds. With
    `check=True` all launches run on `cpu` under the checker, which raises; with `check=False` none
    is checked. Raises CompileError, whose lines count from 1 in `source`, and shows the compiler's
    doubts as CompileWarning.
    """
    row = find(language)
    if not row.has_output and (output is not None or constants is not None):
        raise ValueError("`output` and `constants` are only for JavaScript, the language 'js'")
    text, macros = inputs.source_text(source), inputs.define_lines(defines)
    flags = inputs.compiler_options(options)
    settings = Settings(text, macros, flags, inputs.check_level(check), output, constants)
    return row.module(row.build(row.device_for(device, settings.check), device, settings))
