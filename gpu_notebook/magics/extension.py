"""The magics, and what `%load_ext gpu_notebook` runs."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, cast

import traitlets
from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, line_magic, magics_class, no_var_expand

from gpu_notebook.backends import selection
from gpu_notebook.backends.report import Capabilities, capabilities
from gpu_notebook.errors import Error
from gpu_notebook.frontends import languages
from gpu_notebook.frontends.cuda.host_functions import HostFunction
from gpu_notebook.kernels.module import Kernel, Module
from gpu_notebook.magics import binding, hints, tapes
from gpu_notebook.magics.options import (
    emulate_options,
    guesses,
    kernel_options,
    split,
    tape_options,
    usage_errors,
)
from gpu_notebook.programs import running
from gpu_notebook.programs.process import Command, describe_end
from gpu_notebook.programs.text import has_main
from gpu_notebook.standins import emulation
from gpu_notebook.support import reruns
from gpu_notebook.support.tracebacks import public
from gpu_notebook.tutor import observing
from gpu_notebook.ufuncs.ufunc import UfuncModule
from gpu_notebook.widgets import displays
from gpu_notebook.xarray_dask import interrupts

_MAX_SUMMARY = 400
_FOR_KERNELS = ("name", "show", "output", "constants", "ufunc")  # And not for programs.


@magics_class
class GpuMagics(Magics):
    check = traitlets.Bool(
        None,
        allow_none=True,
        help="True is --check for each kernel cell that names no device, and False is --no-check.",
    ).tag(config=True)

    def __init__(self, shell: Any) -> None:
        super().__init__(shell, parent=shell)
        self._namespace: dict[str, Any] = shell.user_ns
        self._raw_cell = ""

    def _note_cell(self, info: Any) -> None:
        """Keep the cell as typed, since IPython drops the blank lines above a magic."""
        self._raw_cell = info.raw_cell or ""
        reruns.start_cell(info.cell_id)

    @no_var_expand
    @cell_magic
    def gpukernel(self, line: str, cell: str) -> None:
        """Compile CUDA C++, GPU.js's JavaScript or OpenCL C, and bind each kernel under its name.

        %%gpukernel [cuda|js|opencl] [--device D] [--show ptx|source] [--name MODULE] ...

        --device D         compile for that device instead of the current one
        --show ptx         print the PTX, or with `source` what was compiled
        --name MODULE      bind only the module; its kernels are MODULE["kernel"]
        -D NAME=VALUE      cuda, opencl: define a macro; may be repeated
        -arch=sm_80        cuda: as for nvcc, like --use_fast_math and, with a main(), -O3
        --output X,Y,Z     js: the size of results, unless a call gives one
        --constant N=EXPR  js: this.constants.N, from a Python expression; may be repeated
        --check            run on cpu, check all of every launch, and raise for a race
        --no-check         do not check a sample of the first launches on cpu
        --ufunc            cuda, js: bind each scalar function as one that broadcasts over arrays

        Launch C++ as kernel[grid, block](arguments), OpenCL C as kernel[groups, group_size](...),
        and call js as result = kernel(arguments).
        C++ with a main() is a whole program: the cell runs it, and binds nothing.
        Without one, its host functions are bound too: call them as function(arguments).
        """
        language, name = guesses(line)  # In case the line cannot be parsed.
        is_program = has_main(cell) and language.has_programs
        try:
            options = kernel_options(line)
            language = options.language
            name, is_program = options.name, is_program and language.has_programs
            options.check = self._check_for(options)
            if is_program:
                return _run_program(self._as_in_editor(cell), options)
            if name is not None:
                binding.check_module_name(self._namespace, name)
            module = self._compile(cell, options)
            kernels = module._kernels
            has_kernels = any(not isinstance(x, HostFunction) for x in kernels.values())
            bound = binding.with_ufuncs(cast(UfuncModule, module)) if options.ufunc else kernels
            if name is None:
                bound = binding.without_clashes(self._namespace, bound)
                binding.bind_kernels(self._namespace, bound)
            else:
                binding.bind(self._namespace, {name: module})
        except BaseException:
            if not is_program:
                binding.retire(self._namespace, cell, name, "--ufunc" in line)
            raise
        if name is None and isinstance(module, UfuncModule) and (options.ufunc or not has_kernels):
            binding.retire_unbound(self._namespace, module, bound)
        print(_summary(module, bound, name, bool(options.check)))
        if language.kernel_hint and name is None and not (has_kernels or options.ufunc):
            print(language.kernel_hint)
        if options.show:
            print(module.ptx() if options.show == "ptx" else module.source().lstrip("\n"))

    @no_var_expand
    @cell_magic
    def gputape(self, line: str, cell: str) -> None:
        """Record the cell's tensor work on a tape, bind that to NAME, and run it.

        %%gputape NAME [--steps N] [--plot EXPR] [--graph]

        --steps N    run so many steps instead of one; 0 only records
        --plot EXPR  draw the value of a tensor, or of several, after each step
        --graph      show the recorded operations

        Run it again with NAME.run(steps).
        """
        options = tape_options(line)
        try:
            tape, watched = tapes.record(self.shell, options, self._as_in_editor(cell))
        except BaseException as error:
            tapes.start_in_cell(error)
            raise
        with running.plain_warnings():
            tapes.run(self.shell, tape, watched, options)

    @no_var_expand
    @line_magic
    def gpudevice(self, line: str) -> None:
        """Show the current device, or with a name such as cpu or opencl:1 make that one current."""
        words = split(line)
        if len(words) > 1 or any(word.startswith("-") for word in words):
            raise UsageError(f"usage: %gpudevice [{'|'.join(selection.FAMILIES)}]")
        if words:
            selection.use(words[0])
        device = selection.resolve()
        print(f"{device.name}: {device.describe().hardware}")

    @no_var_expand
    @line_magic
    def gpuinfo(self, line: str) -> Capabilities:
        """Show which devices work here, and how to get the others."""
        if split(line):
            raise UsageError("%gpuinfo takes no arguments")
        return capabilities()

    @no_var_expand
    @line_magic
    def gpuemulate(self, line: str) -> None:
        """Stand in for an NVIDIA GPU, so that `!nvcc`, `!nvidia-smi` and `%%cuda` use the CPU.

        %gpuemulate [--force] [--gpu MODEL] [--gpus N] [--check|--no-check|--sample-check]

        --force         do so even if a real GPU works here
        --gpu MODEL     such as A100, instead of a T4
        --gpus N        how many a program sees
        --check         check all of every launch, in any library, and raise for a race
        --no-check      check no launch
        --sample-check  check a sample of the first launches, as at first
        """
        options = emulate_options(line)
        with usage_errors():
            emulation.emulate(
                options.force, gpu=options.gpu, gpus=options.gpus, check=options.check
            )

    @no_var_expand
    @cell_magic
    def gpuprofile(self, line: str, cell: str) -> None:
        """Run the cell, and show the profile of each kernel that it launches on cpu.

        They may be ours, or under %gpuemulate those of CuPy, Numba or PyCUDA.
        """
        if split(line):
            raise UsageError("%%gpuprofile takes no arguments")
        with observing.profile():
            try:
                tapes.run_python(self.shell, self._as_in_editor(cell))
            except BaseException as error:
                tapes.start_in_cell(error)
                raise

    def _check_for(self, options: Any) -> bool | None:
        """The cell's own choice, else the configured one as far as it can be had."""
        if options.check is not None:
            return bool(options.check)
        if self.check and (options.device is not None or not options.language.has_checker):
            return None
        return self.check

    def _as_in_editor(self, cell: str) -> str:
        """With blank lines for the magic and those above it, so that line numbers agree."""
        above = re.match(r"\s*(?=%%gpu)", self._raw_cell)
        return "\n" * (1 + (above[0].count("\n") if above else 0)) + cell

    def _value(self, option: str, expression: str) -> Any:
        try:
            return eval(expression, self._namespace)
        except Exception as error:
            raise UsageError(f"{option}: cannot evaluate `{expression}`: {error}") from None

    def _compile(self, cell: str, options: Any) -> Module:
        language = options.language
        if language.name == languages.DEFAULT and not language.is_shown_by(cell):
            for other in languages.TABLE.values():
                if other.is_shown_by(cell):
                    cure = f"start the cell with `%%gpukernel {other.name}`"
                    raise UsageError(f"this looks like {other.title}: {cure}")
        if options.show == "ptx" and not language.has_ptx:
            cure = "`--show source` prints what was compiled"
            raise UsageError(f"{language.title} has no PTX; {cure}")
        if options.ufunc and not issubclass(language.module, UfuncModule):
            raise UsageError("--ufunc takes CUDA C++, or JavaScript, which also runs on opencl")
        constants = {name: self._value("--constant", text) for name, text in options.constants}
        # Python would show warnings at a line of IPython's own.
        with (
            running.plain_warnings(),
            running.brief_interrupts("compiling was stopped"),
            usage_errors(),
        ):
            return languages.compile(
                self._as_in_editor(cell),
                language.name,
                device=options.device,
                check=options.check,
                defines=options.defines,
                options=options.for_compiler,
                output=options.output and self._value("--output", options.output),
                constants=constants or None,
            )


@public
def _run_program(text: str, options: Any) -> None:
    """The cell fails if the program does, so that Run All stops there."""
    for key in _FOR_KERNELS:
        if getattr(options, key):
            option = f"--{key.removesuffix('s')}"
            raise UsageError(f"{option} is not for a cell with main(), which runs as a program")
    with usage_errors():
        source = running.program_source(
            text, options.check, Path.cwd(), options.defines, options.for_compiler
        )
    device = running.device_for(options.device, options.check)
    checker = " with the checker" if options.check else ""
    print(f"Running on {device}{checker}", flush=True)
    with running.plain_warnings():
        result = running.run(source, device, Command())
    if result.returncode:
        raise Error(f"the program {describe_end(result.returncode)}")


def _summary(module: Module, bound: dict[str, Kernel], name: str | None, check: bool) -> str:
    found = bound.values()
    spelled = (x._spelled() if x._noun == "kernel" else f"{x._noun} {x._spelled()}" for x in found)
    kernels = ", ".join(spelled) or "no kernels"
    if len(kernels) > _MAX_SUMMARY:
        kernels = ", ".join(bound)
    place = f"{module._place()} with the checker" if check else module._place()
    return f"Compiled for {place}{f' as {name}' if name else ''}: {kernels}"


def load_ipython_extension(shell: Any) -> None:
    """Register the magics."""
    unload_ipython_extension(shell)
    magics = GpuMagics(shell)
    shell.register_magics(magics)
    shell.events.register("pre_run_cell", magics._note_cell)
    shell.events.register("post_run_cell", interrupts.after_cell)
    shell.events.register("post_run_cell", hints.after_cell)
    displays.register(shell)
    emulation.adapt(shell)  # For `python -m gpu_notebook emulate jupyter lab`.


def unload_ipython_extension(shell: Any) -> None:
    """Remove the magics. Kernels and tensors go on working."""
    magics = shell.magics_manager.registry.pop(GpuMagics.__name__, None)
    if magics is not None:
        displays.unregister(shell)
        shell.events.unregister("pre_run_cell", magics._note_cell)
        reruns.start_cell(None)
        shell.events.unregister("post_run_cell", interrupts.after_cell)
        shell.events.unregister("post_run_cell", hints.after_cell)
        shell.configurables.remove(magics)
        for kind, names in magics.magics.items():
            for name in names:
                shell.magics_manager.magics[kind].pop(name, None)
