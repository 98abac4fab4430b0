"""Probes for what only the source's own form shows, put in before anything is simplified."""

from __future__ import annotations

import dataclasses
import re

from gpu_notebook.emulator.llvm import frontend
from gpu_notebook.emulator.llvm.model import Definition, LibraryCall, Statement
from gpu_notebook.emulator.llvm.unit import LOCATION, Unit
from gpu_notebook.emulator.profiler import branches, flops
from gpu_notebook.toolchain.source import Source

# The library's functions get debug information once their attribute is another, which does nothing.
OPTION = "-D__nodebug__=__unused__"
_HEADER = re.compile(r"emulator/(?:include|cccl)/(.+)")


class ProfiledUnit(Unit):
    """Its statements have their `calls`, which tell our library's instructions from the user's."""

    def __init__(self, source: Source, text: str | None = None) -> None:
        """`text` is the source's IR, if that has been made with `OPTION` already."""
        if text is None:
            options = (*source.options, OPTION)
            text, _ = frontend.emit_ir(dataclasses.replace(source, options=options, check=False))
        super().__init__(text)
        self._calls: dict[str, tuple[LibraryCall, ...]] = {}

    def definition(self, symbol: str) -> Definition:
        definition = super().definition(symbol)
        blocks = definition.in_order()
        flops.add_probes(list(blocks.values()))
        branches.add_probes(blocks)
        return definition

    def _statement(self, row: str, line: int | None) -> Statement:
        statement = super()._statement(row, line)
        if match := LOCATION.search(row):
            statement.calls = self._calls_at(match[1])
        return statement

    def _calls_at(self, location: str) -> tuple[LibraryCall, ...]:
        if location not in self._calls:
            node = self._metadata(location)
            function = self._metadata(node["scope"])
            while "name" not in function and "scope" in function:
                function = self._metadata(function["scope"])
            header, caller = self._header(function), node.get("inlinedAt")
            self._calls[location] = ()
            if header and caller:
                call = LibraryCall(caller, function.get("name", "").strip('"'), header)
                self._calls[location] = (*self._calls_at(caller), call)
        return self._calls[location]

    def _header(self, function: dict[str, str]) -> str | None:
        file = self._metadata(function["file"])
        path = re.sub(r"[\\/]+", "/", f"{file['directory'][1:-1]}/{file['filename'][1:-1]}")
        match = _HEADER.search(path)
        return match[1] if match else None
