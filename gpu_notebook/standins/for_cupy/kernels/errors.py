"""What `cupy.cuda.compiler` has. It is imported with `cupy`, and the compiler is not."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TextIO


class CompileException(Exception):
    """A kernel's source does not compile."""

    __module__ = "cupy.cuda.compiler"

    def __init__(
        self, msg: str, source: str, name: str, options: Sequence[str], backend: str = "nvrtc"
    ) -> None:
        super().__init__(msg, source, name, options, backend)
        self.source, self.name, self.options, self.backend = source, name, options, backend

    def __str__(self) -> str:
        return str(self.args[0])

    __repr__ = get_message = __str__

    def dump(self, f: TextIO) -> None:
        """Write the message, the options and the numbered source."""
        print(f"{self.backend.upper()} compilation error: {self}", file=f)
        print(f"Name: {self.name}\nOptions: {' '.join(self.options)}", file=f)
        for number, line in enumerate(self.source.split("\n"), 1):
            print(f"{number:5} | {line}", file=f)


class JitifyException(Exception):
    """A source does not compile with `jitify=True`."""

    __module__ = "cupy.cuda.compiler"


def is_valid_kernel_name(name: str) -> bool:
    return re.fullmatch(r"[^\W\d]\w*", name, re.ASCII) is not None
