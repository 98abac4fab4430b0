"""The files that our nvcc writes: object files, and what an executable carries.

Each holds a record, which is found wherever it lies in a file, so `ar` can make libraries of them.
Another version of the package refuses it, since it is made of that version's headers.
"""

from __future__ import annotations

import base64
import json
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from gpu_notebook.errors import CompileError
from gpu_notebook.programs.building import flags
from gpu_notebook.programs.building.units import Unit

UNITS = "units"
_RECORD = re.compile(rb"^#gpu_notebook (\w+) (\w+) (\S+)", re.MULTILINE)
# The GNU linker and lld read a file that they do not know as a script, and so show this.
_FOR_OTHER_LINKERS = (
    'ASSERT(0, "The nvcc of gpu_notebook made one of these objects, so only it can link them. '
    "Link with nvcc: for make, try CXX='nvcc -forward-unknown-opts'.\")\n"
)


def record(kind: str, contents: Any) -> str:
    """Of anything that JSON can hold. To a shell and to Python it is a comment."""
    data = base64.b64encode(zlib.compress(json.dumps(contents).encode(), 1)).decode()
    return f"\n#gpu_notebook {kind} {flags.version()} {data}\n"


def object_file(units: Sequence[Unit]) -> bytes:
    return f"{_FOR_OTHER_LINKERS}/*{record(UNITS, units)}*/\n".encode()


def units_in(path: Path) -> list[Unit] | None:
    """Of an object file or a library; None if another compiler made it."""
    records = records_in(path, UNITS)
    units = [Unit(*fields) for units in records for fields in units]
    return [unit._replace(options=tuple(unit.options)) for unit in units] if records else None


def has_record(path: Path) -> bool:
    with suppress(OSError):
        return _RECORD.search(path.read_bytes()) is not None
    return False


def records_in(path: Path, kind: str) -> list[Any]:
    """Raises CompileError."""
    try:
        found = _RECORD.findall(path.read_bytes())
    except OSError as error:
        raise CompileError(f"cannot read {path}: {error.strerror}") from None
    if any(version.decode() != flags.version() for _, version, _ in found):
        raise CompileError(
            f"another version of gpu_notebook built {path.name}: compile it again, after "
            "`make clean` if you use make"
        )
    try:
        packed = [base64.b64decode(data) for name, _, data in found if name.decode() == kind]
        return [json.loads(zlib.decompress(data)) for data in packed]
    except (ValueError, zlib.error):
        raise CompileError(f"{path.name} is damaged: compile it again") from None
