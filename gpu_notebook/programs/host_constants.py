"""Finding a kernel's use of a `const` array of the host's, which nvcc rejects.

Clang gives the device a copy, as NVRTC does. Its IR shows which arrays kernels use, but only the
text tells whether one was declared for the device.
"""

from __future__ import annotations

import re

from gpu_notebook.programs.text import code_of
from gpu_notebook.toolchain.diagnostics import Diagnostic

_USED_ARRAY = re.compile(r"^@_ZL\d+(\w+)(?:\.const)? = [^@\n]*? constant \[", re.MULTILINE)
# Any other word might be a macro for `__device__`.
_WORDS = (
    r"(?:(?:static|const|constexpr|unsigned|signed|bool|size_t|u?int\d+_t"
    r"|(?:u?char|u?short|u?int|u?long|float|double)[2-4]?)\s+)+"
)
_CONSTEXPR_FUNCTION = re.compile(r"\bconstexpr\b[^;={]*\)[\w\s]*\{")


def warnings_for(device_code: str, text: str) -> list[Diagnostic]:
    names = dict.fromkeys(_USED_ARRAY.findall(device_code))
    code = re.sub(r"(?m)^[ \t]*#.*", ";", code_of(text)) if names else ""
    found = []
    for name in names:
        for match in re.finditer(rf"(?:\A|[;{{}}])\s*({_WORDS})({name})\s*\[", code):
            before = code[: match.start(1)]
            is_global = before.count("{") == before.count("}")
            # A `constexpr` function may read a `constexpr` array, even for a kernel.
            may_be_right = "constexpr" in match[1] and _CONSTEXPR_FUNCTION.search(code)
            if is_global and not may_be_right and not _is_declared_for_device(name, code):
                message = (
                    f"device code uses `{name}`, which is the host's, and nvcc rejects that: "
                    "declare it `__constant__` or `__device__`"
                )
                found.append(Diagnostic(message, code.count("\n", 0, match.start(2)) + 1))
    return found


def _is_declared_for_device(name: str, code: str) -> bool:
    """As it may be in another branch of an `#if`."""
    return bool(re.search(rf"\b__(?:device|constant)__[\w\s;]*\b{name}\s*\[", code))
