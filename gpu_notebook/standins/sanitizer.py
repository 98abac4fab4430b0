"""`compute-sanitizer` and `cuda-memcheck`, which run a program under the whole checker."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from gpu_notebook.errors import Error, KernelError, KernelWarning
from gpu_notebook.programs import on_cpu, shell
from gpu_notebook.programs.building import objects
from gpu_notebook.programs.process import Command, ProgramResult
from gpu_notebook.standins import executable
from gpu_notebook.standins.processes import replace_process
from gpu_notebook.support import emulated
from gpu_notebook.toolchain import cache

_MARK = "========="  # Scripts look for the rows that start so.
_TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")
# These choose how much to say, and the checker's first report always says all.
_IGNORED = (
    "--racecheck-report --print-level --print-limit --show-backtrace --demangle --language "
    "--report-api-errors --check-api-memory-access --check-device-heap --target-processes "
    "--launch-timeout --padding"
)


def main(name: str, words: Sequence[str]) -> int:
    options = _parser(name).parse_args(words)
    command = options.command[1:] if options.command[:1] == ["--"] else options.command
    if not command:
        print(f"{name}: name the program to check, as in `{name} ./a.out`", file=sys.stderr)
        return 2
    path = shutil.which(command[0]) or shutil.which(command[0], path=os.curdir)
    print(f"{_MARK} {name.upper()} (gpu_notebook's checker, with the GPU emulated)", flush=True)
    if path is None or not objects.has_record(Path(path)):
        print(f"{_MARK} It checks this nvcc's programs and Python's emulated kernels.", flush=True)
        os.environ[emulated.CHECK_VARIABLE] = "all"
        return replace_process(command)
    reports: list[str] = []
    given = Command(command[1:], shares_streams=True, name=command[0])
    status = shell.status_of(lambda: _checked(Path(path), given, options, reports))
    return options.error_exitcode if reports and options.error_exitcode else status


def _checked(
    path: Path, command: Command, options: argparse.Namespace, reports: list[str]
) -> ProgramResult:
    """Each error goes to `reports`, and is shown once the program has ended."""
    status = 1
    with cache.program_directory() as folder, warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always", KernelWarning)
        built = executable.opened(path, folder, check=True)
        try:
            status = on_cpu.execute(built, command, options.leak_check == "full").returncode
        except KernelError as error:
            reports.append(str(error))
            status = error._status or 1
    reports[:0] = [str(warning.message) for warning in warned]
    summary = f"ERROR SUMMARY: {len(reports)} {'error' if len(reports) == 1 else 'errors'}"
    rows = "\n\n".join([*reports, summary]).splitlines()
    text = "".join(f"{_MARK} {row}".rstrip() + "\n" for row in rows)
    if options.log_file is None:
        print(text, end="")
    else:
        try:
            options.log_file.write_text(text, encoding="utf-8")
        except OSError as error:
            raise Error(f"cannot write {options.log_file}: {error.strerror}\n{text}") from None
    return ProgramResult("", "", status)


def _parser(name: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        name,
        description="gpu_notebook's stand-in. Every tool runs all of the checker, which stops the "
        "program at the first fault in a kernel.",
    )
    parser.add_argument(
        "--version", "-V", action="version", version=f"{name}: {parser.description}"
    )
    parser.add_argument("--tool", choices=_TOOLS)
    parser.add_argument("--leak-check", choices=("full", "no"), help="list what is never freed")
    parser.add_argument("--error-exitcode", type=int, help="the exit status if there is an error")
    parser.add_argument("--log-file", type=Path, help="where the reports go")
    for option in _IGNORED.split():
        parser.add_argument(option, help=argparse.SUPPRESS)
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="PROGRAM [ARGS]")
    return parser


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[0]).stem, sys.argv[1:]))
