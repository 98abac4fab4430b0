"""Reporting the use of a value that nothing has set.

A finding's site and thread are where the value came from, and the others where it was used.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from gpu_notebook.backends.cpu.faults import FinishedLaunch
from gpu_notebook.backends.faults import FaultReport
from gpu_notebook.cpu_runtime.abi import Finding, Trouble, Use
from gpu_notebook.emulator import types
from gpu_notebook.emulator.emission.tables import Site
from gpu_notebook.emulator.ir.nodes import LocalVariable
from gpu_notebook.support import emulated
from gpu_notebook.toolchain.source import Source

TROUBLES = (Trouble.UNINITIALIZED,)
_NO_REGION = 2**32 - 1
_IDENTIFIER = re.compile(r"[^\W\d]\w*")
_RESULTS = ("retval", "agg.result")  # What clang calls the variable that a function returns.
_STORED = "is stored in global memory"
_USES = {
    Use.CONDITION: "decides a condition",
    Use.ADDRESS: "is used as an index or a pointer",
    Use.ATOMIC: "goes into an atomic",
    Use.PRINT: "is printed",
    Use.DIVISOR: "is used as a divisor",
    Use.MASK: "is used as a mask of lanes",
    Use.STORE: _STORED,
    Use.COPY: _STORED,
    Use.WHOLE_COPY: _STORED,
}
_NOT_CLEARED = "cudaMalloc does not clear memory: fill it with cudaMemcpy or cudaMemset."
_SET_VARIABLE = "A local variable starts with an arbitrary value: set it before it is read."
_CLEAR_ARRAY = "A local array starts with arbitrary values. Declare it with `= {}` to clear it."
_UNSEEDED = "__gn_unseeded"  # The variable by which `curand_kernel.h` tells of a state of zeros.
_SEED_IT = "Seed each thread's state first, with `curand_init(seed, subsequence, offset, &state)`."
_ZERO_STATE = "drew a number from a state of zeros, which is not random."
_IDLE_LANE = (
    "A GPU gives an arbitrary value. Let all 32 lanes take part, with a neutral value such as 0",
    "where they have no data, or use the result only if it comes from a lane that does.",
)


class _Origin(NamedTuple):
    title: str
    what: str  # That the thread did.
    advice: tuple[str, ...]


def report(launch: FinishedLaunch, finding: Finding) -> FaultReport | None:
    """For a finding of one of the `TROUBLES`. None if it is a library's own business."""
    site, line = launch.tables.sites[finding.site], launch.tables.sites[finding.other_site].line
    if _is_librarys_own(launch, site, finding):
        return None
    place, use = divmod(finding.detail, 256)
    thread = finding.thread
    if site.region and site.region.name.startswith(_UNSEEDED):
        origin = _Origin("use of an unseeded cuRAND state", _ZERO_STATE, (_SEED_IT,))
    elif isinstance(site.region, LocalVariable):
        origin = _variable(launch.source, site, site.region, place)
    elif site.op:
        origin = _memory(launch, site, finding)
    else:
        what = f"read lane {place}, which takes no part."
        origin = _Origin("shuffle from an idle lane", what, _IDLE_LANE)
    if _is_random_state(launch, site, finding):
        origin = origin._replace(advice=(_SEED_IT,))
    what = origin.what
    if finding.site != finding.other_site:  # Else an atomic has found it in its own target.
        where = f"On line {line}" if line else "Later"
        if thread != finding.other_thread:
            where += f", in {launch.thread(finding.other_thread)},"
        what += f"\n{where} a value that depends on it {_USES[Use(use)]}."
    name, who = launch.signature.name, launch.thread(thread, finding.block)
    lines, advice = [site.line, line], list(origin.advice)
    return FaultReport("uninitialized", origin.title, name, lines, who, what, advice, launch.source)


def _is_random_state(launch: FinishedLaunch, site: Site, finding: Finding) -> bool:
    if isinstance(site.region, LocalVariable):  # Its line is that of its declaration.
        return "curandState" in launch.source.line(site.line)
    return launch.is_random_state(site, finding.region)


def _is_librarys_own(launch: FinishedLaunch, site: Site, finding: Finding) -> bool:
    """CUB's kernels compute with unset locals and shared memory, and drop the results."""
    is_own = isinstance(site.region, LocalVariable) or not site.op
    is_librarys = site.line is None and launch.signature.name.startswith(("cub::", "thrust::"))
    return is_librarys and (is_own or finding.region < launch.own_regions)


def _memory(launch: FinishedLaunch, site: Site, finding: Finding) -> _Origin:
    def element(shift: int = 0) -> str:
        return launch.element(site, finding.region, finding.offset + shift)

    read = "memory" if finding.region == _NO_REGION else element()
    if read.endswith("]") and read in (element(-1), element(site.bytes)):
        read = f"a part of {read}"  # As for a member of a struct.
    if finding.region < launch.own_regions:
        advice = "Shared memory starts with arbitrary values in each block."
    elif launch.is_heap(finding.region):
        advice = "malloc and new do not clear memory: `new float[n]()` does, and so does memset."
    elif launch.source.is_program:
        advice = _NOT_CLEARED
    elif emulated.replaces_libraries():
        advice = "A GPU does not clear new memory, as from `empty`: fill it, or make it with zeros."
    else:
        advice = "It was made by `gn.empty`; `gn.zeros` gives zeros."
    what = f"read {read}, which nothing has written."
    return _Origin("read of uninitialised memory", what, (advice,))


def _variable(source: Source, site: Site, variable: LocalVariable, offset: int) -> _Origin:
    assert variable.type is not None
    name = _declared_name(source, site.line, variable)
    parts, is_exact = _parts(source, variable, offset, site.bytes)
    if name is None:
        read = f"a variable of a function that line {site.line} calls"
    else:
        read = f"{name}{parts}" if is_exact else f"a part of {name}{parts}"
    lengths, element = types.dimensions(variable.type)
    advice = _CLEAR_ARRAY if lengths and isinstance(element, types.Scalar) else _SET_VARIABLE
    return _Origin("read of an unset variable", f"read {read}, which nothing has set.", (advice,))


def _spellings(name: str) -> Iterator[str]:
    """Clang adds digits to a name that is taken."""
    shortest = len(name.rstrip("0123456789"))
    return (name[:end] for end in range(len(name), shortest - 1, -1))


def _declared_name(source: Source, line: int | None, variable: LocalVariable) -> str | None:
    """For one that a macro or a header declares, the line is where that is used."""
    rest = source.line(line).encode()[max(variable.column - 1, 0) :].decode(errors="replace")
    word, spellings = _IDENTIFIER.match(rest), list(_spellings(variable.name))
    if word and (word[0] in spellings or (variable.name in _RESULTS and variable.column)):
        return word[0]
    if variable.name in _RESULTS or variable.name.startswith("__"):
        return None
    words = set(_IDENTIFIER.findall(source.text))
    return next((name for name in spellings if name in words), variable.name)


def _parts(source: Source, variable: LocalVariable, offset: int, size: int) -> tuple[str, bool]:
    """The indices and members that lead to some bytes, and whether they lead all the way."""
    text, path, type = "", [], variable.type
    assert type is not None
    words = set(_IDENTIFIER.findall(source.text))
    while not isinstance(type, types.Scalar):
        if isinstance(type, types.Array):
            index = offset // type.element.size
        else:
            index = sum(start <= offset for start in type.offsets) - 1
        start, inner = types.member(type, index)
        if offset + size > start + inner.size:
            return text, False
        if isinstance(type, types.Array):
            text += f"[{index}]"
        else:
            path.append(index)
            spellings = _spellings(variable.members.get(tuple(path), ""))
            name = next((name for name in spellings if name in words), None)
            if name is None and not isinstance(inner, types.Record):  # That may be a base class.
                return text, False
            text += f".{name}" if name else ""
        type, offset = inner, offset - start
    return text, True
