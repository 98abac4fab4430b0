"""A program on the cpu device: it is built, and then served as it runs."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing

from gpu_notebook.backends.faults import FaultReport
from gpu_notebook.programs import options
from gpu_notebook.programs.building import flags, inputs, linking
from gpu_notebook.programs.building.units import compile_unit
from gpu_notebook.programs.built import Built
from gpu_notebook.programs.driver import Driver
from gpu_notebook.programs.link import Link
from gpu_notebook.programs.loans import Loans
from gpu_notebook.programs.process import Command, Process, ProgramResult
from gpu_notebook.support.clock import process_clock
from gpu_notebook.toolchain import cache, clang
from gpu_notebook.toolchain.source import Source


def run(source: Source, command: Command) -> ProgramResult:
    with cache.program_directory() as folder:
        return execute(build(source, folder), command)


def build(source: Source, folder: str) -> Built:
    """With the other files that its options name. Raises CompileError."""
    target = clang.host_target()
    flags.prepare(folder)
    first = compile_unit(source, flags.Language.CUDA, folder, target)
    others = inputs.gather(options.files_among(source.options), source, folder, target)
    return linking.link([first, *others.units], others.foreign, source.check, folder, target)


def compile_kernels(built: Built) -> None:
    """Raises CompileError if one cannot run. The others then wait in the build cache."""
    with closing(Link()) as link:
        Driver(link, built, clang.host_target()).close()


def execute(
    built: Built,
    command: Command,
    lists_leaks: bool = False,
    lender: Callable[[Loans], None] | None = None,
) -> ProgramResult:
    """With a `lender`, the program shares this process's GPU: its clock, and what that lends it."""
    target, clock = clang.host_target(), process_clock if lender else None
    with closing(Link()) as link:
        socket = link.far_end.fileno()
        environment = {"GPU_NOTEBOOK_LINK": str(socket)}
        if built.source.check:
            environment["GPU_NOTEBOOK_WATCH_ALL"] = "1"
        with (
            closing(Driver(link, built, target, clock)) as driver,
            Process(
                built.executable, command, environment, [socket], driver.take_printed
            ) as program,
        ):
            link.far_end.close()
            if lender:
                lender(driver.loans)
            driver.serve(program.is_running, program.attend)
            program.wait()
        result = program.result()
        for leak in driver.leaks() if lists_leaks else ():
            what = f"Nothing freed {leak}."
            FaultReport("crash", "leak", "", [leak.line], "", what, (), built.source).warn(set())
        driver.conclude(result.returncode)
        return result
