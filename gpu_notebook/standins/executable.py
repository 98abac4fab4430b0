"""What our nvcc makes of a program: a launcher of this module, with the program inside it.

Python is the cpu device's driver, so it starts first and then runs the host code.
"""

from __future__ import annotations

import base64
import dataclasses
import sys
from collections.abc import Sequence
from pathlib import Path

from gpu_notebook.errors import CompileError
from gpu_notebook.programs import on_cpu, shell
from gpu_notebook.programs.building import objects
from gpu_notebook.programs.built import Built
from gpu_notebook.programs.process import Command
from gpu_notebook.standins import launchers
from gpu_notebook.support import emulated
from gpu_notebook.toolchain import cache
from gpu_notebook.toolchain.source import Part, Source

_PROGRAM = "program"


def contents(built: Built) -> bytes:
    code = base64.b64encode(built.executable.read_bytes()).decode()
    fields = built.executable.name, code, built.device_code, dataclasses.asdict(built.source)
    return launchers.launcher("gpu_notebook.standins.executable", objects.record(_PROGRAM, fields))


def opened(path: Path, folder: str, check: bool | None) -> Built:
    """Its host code is put in `folder`. Raises CompileError."""
    if not (records := objects.records_in(path, _PROGRAM)):
        raise CompileError(f"{path.name} is damaged: compile it again")
    name, code, device_code, fields = records[0]
    program = Path(folder, Path(name).name)
    program.touch(0o700)
    program.write_bytes(base64.b64decode(code))
    fields |= {name: tuple(fields[name]) for name in ("expressions", "options")}
    fields |= {"parts": tuple(Part(*part) for part in fields["parts"]), "check": check}
    return Built(program, device_code, Source(**fields))


def run(built: Built, name: str, arguments: Sequence[str]) -> int:
    """The exit status."""
    command = Command(arguments, shares_streams=True, name=name)
    return shell.status_of(lambda: on_cpu.execute(built, command))


def main(name: str, arguments: Sequence[str]) -> int:
    with cache.program_directory() as folder:
        command = Command(arguments, shares_streams=True, name=name)
        path, check = Path(name), emulated.check()
        return shell.status_of(lambda: on_cpu.execute(opened(path, folder, check), command))


if __name__ == "__main__":
    sys.exit(main(sys.argv[0], sys.argv[1:]))
