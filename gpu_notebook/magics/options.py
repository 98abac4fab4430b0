"""The line of a magic, split as a shell would and parsed."""

from __future__ import annotations

import argparse
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from IPython.core.error import UsageError

from gpu_notebook.frontends import languages
from gpu_notebook.standins import emulation
from gpu_notebook.support.tracebacks import hides_frames
from gpu_notebook.toolchain import nvcc_options

# Everything up to a `#` that starts a word outside quotes.
_BEFORE_COMMENT = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|(?<=\S)#|[^#])*""")
_TAKES_VALUE = ("-D", "--device", "--show", "--name", "--output", "--constant", "--plot", "--steps")
_SWITCHES = ("--check", "--no-check", "--ufunc", "--graph")


class _Parser(argparse.ArgumentParser):
    def __init__(self, magic: str, usage: str) -> None:
        super().__init__(prog=magic, usage=usage, add_help=False, allow_abbrev=False)

    def parse(self, line: str, for_compiler: bool = False) -> argparse.Namespace:
        """`--name -x` is passed on as `--name=-x`, since argparse would take `-x` for an option."""
        joined, words = [], iter(split(line))
        for word in words:
            if for_compiler and word == "-o":
                self.error("-o is not needed: the cell is built and run, and leaves no file")
            if f"-{word}" in (*_TAKES_VALUE, *_SWITCHES) and word.startswith("-"):
                self.error(f"{word} needs two dashes: -{word}")
            has_value = word in _TAKES_VALUE or nvcc_options.takes_value(word)
            value = next(words, None) if has_value else None
            if value is None:
                joined.append(word)
            else:
                is_ours = word in _TAKES_VALUE
                joined += [f"{word}={value}"] if is_ours else nvcc_options.joined([word, value])
        theirs = [word for word in joined if for_compiler and _is_for_compiler(word)]
        options = self.parse_args([word for word in joined if word not in theirs])
        with usage_errors():
            options.for_compiler = nvcc_options.joined(theirs)
        return options

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\nusage: {self.prog} {self.usage}")


def _is_for_compiler(word: str) -> bool:
    """Ours have two dashes, but for `-D`."""
    if word.startswith("--"):
        return not nvcc_options.takes_value(word) and nvcc_options.is_unmistakable([word])
    return word.startswith("-") and not word.startswith(("-D", "-h"))


@contextmanager
def usage_errors() -> Iterator[None]:
    """A ValueError from the user's options becomes IPython's one line. A bug keeps its frames."""
    try:
        yield
    except ValueError as error:
        if not hides_frames(error):
            raise
        raise UsageError(str(error)) from None


def split(line: str) -> list[str]:
    kept = _BEFORE_COMMENT.match(line)
    try:
        return shlex.split(kept[0] if kept else line)
    except ValueError as error:
        raise UsageError(f"cannot read the options: {str(error).lower()}") from None


def guesses(line: str) -> tuple[languages.Language, str | None]:
    """The language and the value of `--name`, as far as a line that may be wrong tells them."""
    found = re.search(r"""--name[=\s]+["']?(\w+)""", line.partition(" #")[0])
    language = languages.find(languages.DEFAULT)
    with suppress(IndexError, ValueError):
        language = languages.find(line.split()[0])
    return language, found[1] if found else None


def kernel_options(line: str) -> argparse.Namespace:
    """Those of `%%gpukernel`: `language` is a row, `defines` a dict and `constants` pairs."""
    parser = _Parser(
        "%%gpukernel",
        f"[{'|'.join(languages.TABLE)}] [--device D] [--check|--no-check] [-D NAME=VALUE] "
        "[-arch=sm_NN] [--use_fast_math] [-O3] [--output X,Y,Z] [--constant NAME=EXPR] [--ufunc] "
        "[--show ptx|source] [--name MODULE]",
    )
    parser.add_argument("language", nargs="?", default=languages.DEFAULT, type=str.lower)
    parser.add_argument("--device")
    parser.add_argument("-D", action="append", default=[], dest="defines")
    parser.add_argument("--show", choices=["ptx", "source"])
    parser.add_argument("--name")
    checks = parser.add_mutually_exclusive_group()
    checks.add_argument("--check", action="store_const", const=True)
    checks.add_argument("--no-check", action="store_const", const=False, dest="check")
    parser.add_argument("--output")
    parser.add_argument("--constant", action="append", default=[], dest="constants")
    parser.add_argument("--ufunc", action="store_true")
    options = parser.parse(line, for_compiler=True)
    with usage_errors():
        options.language = languages.find(options.language)
    if options.for_compiler and not options.language.has_programs:
        parser.error(f"unrecognized arguments: {' '.join(options.for_compiler)}")
    # A bare name stands for the Python variable of that name.
    named = (constant.partition("=") for constant in options.constants)
    options.constants = [(name.strip(), text if equals else name) for name, equals, text in named]
    pairs = (define.partition("=") for define in options.defines)
    options.defines = {name: value if equals else None for name, equals, value in pairs}
    return options


def tape_options(line: str) -> argparse.Namespace:
    """The options of `%%gputape`."""
    parser = _Parser("%%gputape", "NAME [--steps N] [--plot EXPR] [--graph]")
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--steps", type=int, default=1)
    parser.add_argument("--plot")
    parser.add_argument("--graph", action="store_true")
    options = parser.parse(line)
    if options.steps < 0:
        parser.error(f"--steps cannot be {options.steps}")
    return options


def emulate_options(line: str) -> argparse.Namespace:
    """The options of `%gpuemulate`."""
    parser = _Parser("%gpuemulate", "[--force] [--gpu MODEL] [--gpus N] [--check|--no-check]")
    emulation.add_options(parser)
    return parser.parse(line)
