"""Options as they are typed for nvcc, among the words of a command line or of a magic."""

from __future__ import annotations

import re
from collections.abc import Iterable

_GLUED = ("-D", "-U", "-I", "-L", "-l", "-O")  # `-I folder` is `-Ifolder`.
_WITH_VALUE = re.compile(
    r"--?(arch|gpu-architecture|code|gpu-code|gencode|generate-code|std|optimize|x|ftz|fmad"
    r"|prec-div|prec-sqrt|maxrregcount|rdc|default-stream|ccbin|include|Werror|Xcompiler"
    r"|compiler-options|Xptxas|ptxas-options|Xlinker|include-path|define-macro|undefine-macro)"
)
_SHORTER = {
    "--include-path=": "-I",
    "--define-macro=": "-D",
    "--undefine-macro=": "-U",
    "--optimize=": "-O",
    "--compiler-options=": "-Xcompiler=",
    "--ptxas-options=": "-Xptxas=",
    "--std=": "-std=",
}
_UNMISTAKABLE = re.compile(
    r"-O[0-3]|-D[A-Za-z_]\w*(=.*)?|--?(use_fast_math|lineinfo|extended-lambda|expt-[-a-z]+|std=c\+\+\d+"
    r"|(arch|gpu-architecture)=((sm|compute)_\w+|native)"
    r"|(gencode|default-stream|Xcompiler|Xptxas|fmad|ftz|prec-div|prec-sqrt)=.+)",
    re.DOTALL,
)


def takes_value(word: str) -> bool:
    """Whether the next word belongs to it, as in `-arch sm_80`."""
    return word in _GLUED or _WITH_VALUE.fullmatch(word) is not None


def joined(words: Iterable[str]) -> list[str]:
    """One word for each option, in its short spelling. Raises ValueError if a value is missing."""
    options, rest = [], iter(words)
    for word in rest:
        option = word
        if takes_value(word):
            if (value := next(rest, None)) is None:
                raise ValueError(f"the option {word} needs a value")
            option += value if word in _GLUED else f"={value}"
        for long, short in _SHORTER.items():
            if option.startswith(long):
                option = short + option.removeprefix(long)
        options.append(option)
    return options


def is_unmistakable(words: Iterable[str]) -> bool:
    """Whether they are surely for the compiler, where a program's own arguments could stand."""
    return all(map(_UNMISTAKABLE.fullmatch, joined(words)))
