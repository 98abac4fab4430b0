"""Running a program on the cpu device."""

from __future__ import annotations

import dataclasses
from contextlib import closing

from gpu_notebook.programs import building, process, text
from gpu_notebook.programs.driver import Driver
from gpu_notebook.programs.link import Link
from gpu_notebook.programs.process import Command, ProgramResult
from gpu_notebook.toolchain import cache, clang
from gpu_notebook.toolchain.source import Source


def run(source: Source, command: Command) -> ProgramResult:
    source = dataclasses.replace(source, text=text.with_brackets_joined(source.text))
    target = clang.host_target()
    with cache.program_directory() as folder, closing(Link()) as link:
        built = building.build(source, folder, target)
        socket = link.far_end.fileno()
        environment = {"GPU_NOTEBOOK_LINK": str(socket)}
        with (
            closing(Driver(link, built.device_code, source, target)) as driver,
            process.started(
                built.executable, command, environment, socket, driver.take_printed
            ) as program,
        ):
            link.far_end.close()
            driver.serve(program.is_running)
            program.wait()
        return program.result()
