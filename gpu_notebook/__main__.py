"""The command line: `python -m gpu_notebook info`, `run`, `emulate`, `course` and `lite`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any

from gpu_notebook._course import hand_out
from gpu_notebook.backends.report import capabilities
from gpu_notebook.errors import Error
from gpu_notebook.lite import site
from gpu_notebook.programs import running, shell
from gpu_notebook.programs.options import FILES
from gpu_notebook.programs.process import Command, ProgramResult
from gpu_notebook.standins import emulation, processes
from gpu_notebook.support.debugging import debug
from gpu_notebook.toolchain import nvcc_options
from gpu_notebook.toolchain.files import read_source

_RUN_OPTIONS = ("--check", "--no-check", "--device")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m gpu_notebook")
    parser.add_argument("--debug", action="store_true", help="show all frames and compiler stages")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show which devices work here, and how to get the others")
    run = commands.add_parser(
        "run",
        help="compile and run a CUDA C++ file that has a main()",
        epilog="nvcc's options may stand before the file: -O3, -DNAME=VALUE, -IFOLDER, "
        "-arch=sm_80, --use_fast_math, -Xcompiler -O2 and so on.",
    )
    _add_run_options(run)
    run.add_argument("file", help="the .cu file; other .cu, .cpp, .c and .o files may follow")
    run.add_argument("rest", nargs=argparse.REMAINDER, metavar="ARGS", help="for the program")
    emulate = commands.add_parser(
        "emulate", help="run a command, such as make, with stand-ins for nvcc and an NVIDIA GPU"
    )
    emulation.add_options(emulate)
    emulate.add_argument("words", nargs=argparse.REMAINDER, metavar="COMMAND...")
    course = commands.add_parser("course", help="copy the teaching notebooks into a folder")
    course.add_argument("folder", type=Path, help="where they go; no file there is overwritten")
    course.add_argument("--solutions", action="store_true", help="copy the solutions too")
    lite = commands.add_parser("lite", help="build a JupyterLite site that runs JavaScript kernels")
    lite.add_argument("folder", type=Path, help="where the site goes")
    lite.add_argument("contents", type=Path, nargs="*", help="your own notebooks, or folders")
    words, for_compiler = _without_compiler_options(sys.argv[1:])
    options = parser.parse_args(words)
    debug(options.debug)
    try:
        if options.command == "info":
            print(capabilities())
        elif options.command == "run":
            sys.exit(_run(options, for_compiler))
        elif options.command == "emulate":
            sys.exit(_emulate(options))
        elif options.command == "course":
            print(hand_out(options.folder.expanduser(), solutions=options.solutions))
        else:
            site.build(options.folder, options.contents)
            serve = f'python -m http.server --bind 127.0.0.1 --directory "{options.folder}"'
            print(f"Built. To try it: {serve}")
    except Error as error:
        if options.debug:
            raise
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(shell.INTERRUPTED)


def _add_run_options(parser: argparse.ArgumentParser) -> None:
    check: dict[str, Any] = {"action": "store_const", "dest": "check"}
    parser.add_argument("--check", const=True, help="check everything, and stop at a race", **check)
    parser.add_argument("--no-check", const=False, help="do not check even a sample", **check)
    parser.add_argument("--device", metavar="D", help="cuda or cpu, instead of the default")


def _without_compiler_options(words: list[str]) -> tuple[list[str], list[str]]:
    """The other words, and the options between `run` and its file that are not ours."""
    at = next((n for n, word in enumerate(words) if not word.startswith("-")), len(words))
    if words[at : at + 1] != ["run"]:
        return words, []
    ours, rest = words[: at + 1], words[at + 1 :]
    theirs: list[str] = []
    while rest and rest[0].startswith("-") and rest[0] != "--":
        name, count = rest[0].partition("=")[0], _words_of_option(rest[0])
        is_ours = any(option.startswith(name) for option in (*_RUN_OPTIONS, "-h", "--help"))
        (ours if is_ours else theirs).extend(rest[:count])
        rest = rest[count:]
    return ours + rest, theirs


def _words_of_option(word: str) -> int:
    is_device = word != "--" and word.startswith("--") and "--device".startswith(word)
    return 2 if is_device or nvcc_options.takes_value(word) else 1


def _run(options: argparse.Namespace, for_compiler: list[str]) -> int:
    arguments = _take_options(options, for_compiler)

    def run() -> ProgramResult:
        try:
            text = read_source(path := Path(options.file))
            source = running.program_source(
                text, options.check, path.parent, options=for_compiler, file=options.file
            )
        except OSError as error:
            sys.exit(f"cannot read {options.file}: {error.strerror}")
        except ValueError as error:
            sys.exit(str(error))
        device = running.device_for(options.device, options.check)
        return running.run(source, device, Command(arguments, shares_streams=True))

    return shell.status_of(run)


def _emulate(options: argparse.Namespace) -> int:
    words = options.words[1:] if options.words[:1] == ["--"] else options.words
    if not words or not words[0]:
        sys.exit("name a command to run, as in: python -m gpu_notebook emulate make")
    try:
        line = emulation.start(options.force, options.gpu, options.gpus, options.check)
    except ValueError as error:
        sys.exit(str(error))
    print(line, file=sys.stderr, flush=True)
    return processes.replace_process(words)


def _take_options(options: argparse.Namespace, for_compiler: list[str]) -> list[str]:
    """Ours, those that are surely nvcc's, and other files to build may also follow the file.

    The rest, and all after `--`, is the program's.
    """
    rest: list[str] = options.rest
    if sys.argv[-len(rest) - 1] == "--":  # Argparse drops one that follows the file.
        return rest
    parser = argparse.ArgumentParser(prog="python -m gpu_notebook run FILE")
    _add_run_options(parser)
    while rest:
        count = _words_of_option(rest[0])
        if rest[0].partition("=")[0] in _RUN_OPTIONS:
            parser.parse_args(rest[:count], options)
        elif len(rest) >= count and nvcc_options.is_unmistakable(rest[:count]):
            for_compiler += rest[:count]
        elif rest[0].endswith(FILES) and not rest[0].startswith("-"):
            for_compiler.append(rest[0])
        else:
            break
        rest = rest[count:]
    return rest[1:] if rest[:1] == ["--"] else rest


if __name__ == "__main__":
    main()
