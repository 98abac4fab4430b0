"""What users give `gn.compile` and `specialize`, checked and turned into C++ text."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from gpu_notebook.errors import CompileError
from gpu_notebook.support import dtypes
from gpu_notebook.toolchain.source import Part

_MAX_CHARACTERS = 4_000_000
_OLD_STANDARD = re.compile(r"--?std=c\+\+(03|11|14)")
_LITERAL = re.compile(r"\"(\\.|[^\"\\])*\"|'(\\.|[^'\\])*'")


class Settings(NamedTuple):
    """The arguments of `gn.compile` that decide what a module does."""

    text: str
    defines: str = ""  # As `#define` lines.
    options: tuple[str, ...] = ()
    check: bool | None = None
    output: Any = None  # The front end that takes these two checks them.
    constants: Any = None
    parts: tuple[Part, ...] = ()  # Of a text that is put together from pieces of the user's.

    @property
    def shown(self) -> str:
        return self.defines + self.text


def check_level(check: object) -> bool | None:
    return None if check is None else bool(check)


def source_text(source: object) -> str:
    """The source with `\\n` line ends and no byte order mark."""
    if not isinstance(source, str):
        raise TypeError(f"the source must be a string of code, not {type(source).__name__}")
    if len(source) > _MAX_CHARACTERS:
        raise CompileError(
            f"the source has {len(source):,} characters and the limit is {_MAX_CHARACTERS:,}; "
            "pass large tables as arrays"
        )
    text = re.sub(r"\r\n?", "\n", re.sub(r"\A(\s*)\ufeff", r"\1", source))
    if bad := re.search("[\0\ud800-\udfff]", text):
        line = text.count("\n", 0, bad.start()) + 1
        raise CompileError(f"line {line}: U+{ord(bad[0]):04X} is not allowed in source", line)
    return text


def define_lines(defines: Mapping[str, Any] | None) -> str:
    """`#define` lines. A value of None defines the name as 1, as a bare `-D NAME` does."""
    if not isinstance(defines, Mapping | None):
        raise TypeError(f"defines must be a dict such as {{'N': 4}}, not {type(defines).__name__}")
    lines = []
    for name, value in (defines or {}).items():
        if not (isinstance(name, str) and re.fullmatch(r"[^\W\d]\w*(\([\w ,.]*\))?", name)):
            raise ValueError(f"{name!r} is not a name that a macro can have")
        text = _cpp_text(1 if value is None else value, f"the macro {name}")
        if text.rstrip().endswith("\\") or re.search(r"/\*|[\"]", _LITERAL.sub("", text)):
            raise ValueError(f"the macro {name} would run on past its own line: {text!r}")
        lines.append(f"#define {name} {text}\n")
    return "".join(lines)


def compiler_options(options: Iterable[str]) -> tuple[str, ...]:
    if isinstance(options, str) or not isinstance(options, Iterable):
        raise TypeError("options must be a list of strings, such as ['--use_fast_math']")
    given = tuple(options)
    for option in given:
        if not (isinstance(option, str) and option.isprintable()):
            raise TypeError(f"each option must be a string of one line, not {option!r}")
    # Reading signatures takes C++17, which compiles code written for the earlier standards.
    return tuple(option for option in given if not _OLD_STANDARD.fullmatch(option))


def template_arguments(arguments: Iterable[object], kernel: str) -> str:
    """`<float, 256>`."""
    texts = []
    for position, argument in enumerate(arguments, 1):
        what = f"template argument {position} of {kernel}"
        text = " ".join(_cpp_text(argument, what).split())
        balanced = text.count("(") == text.count(")")
        if not (text and balanced) or re.search(r"[;{}#\"\\]|/[/*]", text):
            raise ValueError(f"{what} is not a type or a constant: {argument!r}")
        texts.append(text)
    return f"<{', '.join(texts)}>"


def _cpp_text(value: object, what: str) -> str:
    if isinstance(value, str):
        if not value.replace("\t", " ").isprintable():
            raise ValueError(f"{what} must be one line of text, not {value!r}")
        return value
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, int | np.integer):
        return str(int(value))
    if isinstance(value, float | np.floating):
        if not math.isfinite(value):
            raise ValueError(f"{what} is {value}; write it as 'INFINITY' or 'NAN'")
        return repr(float(value)) + ("f" if isinstance(value, np.float32) else "")
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        name = value.name if isinstance(value, np.dtype) else value.__name__
        if name in dtypes.TABLE:
            return dtypes.of(name).cpp
    raise TypeError(
        f"{what} must be C++ text such as 'float', a number or a NumPy dtype, not {value!r}"
    )
