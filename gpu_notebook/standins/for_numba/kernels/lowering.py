"""Numba's lowering to LLVM IR, with what reports need: the user's lines and names.

Lines are always kept, whatever `lineinfo` says. Variables are not described, but Numba tells
`LineTable.mark_variable` of each, and every assignment passes through `Lower.storevar` by name.
"""

from __future__ import annotations

import functools
import re
from typing import Any

from llvmlite import ir
from numba.core import cgutils, debuginfo, lowering
from numba.core import ir as numba_ir

from gpu_notebook.emulator.lowering import python_hooks
from gpu_notebook.standins.for_numba.kernels import lines, private
from gpu_notebook.toolchain.source import USER_FILE

_MAX_NAME_DEPTH = 8
_INLINED = re.compile(r"^closure__.*?_v\d+_")  # How Numba renames an inner function's variables.


class LineTable(debuginfo.DummyDIBuilder):  # type: ignore[misc]
    """Debug information for one function, as clang's `-gline-tables-only` would give."""

    def __init__(self, lower: Lower) -> None:
        self._lower, self._module = lower, lower.module
        self._start_of = functools.cache(lines.start_of)
        self._locations: dict[int, Any] = {}
        loc = lower.func_ir.loc
        self.first_line = self._number(loc.filename, loc.line)
        name = USER_FILE if self.first_line else "numba"
        self._file = self._module.add_debug_info("DIFile", {"filename": name, "directory": ""})
        kind = "FullDebug" if lower.flags.debuginfo else "LineTablesOnly"
        self._unit = self._add(
            "DICompileUnit",
            language=ir.DIToken("DW_LANG_Python"),
            emissionKind=ir.DIToken(
                "DebugDirectivesOnly" if lower.flags.dbg_directives_only else kind
            ),
        )
        self._module.add_named_metadata("llvm.dbg.cu", self._unit)
        flag = [ir.IntType(32)(2), "Debug Info Version", ir.IntType(32)(3)]
        self._module.add_named_metadata("llvm.module.flags", flag)

    def mark_subprogram(self, function: Any, qualname: str, **_: Any) -> None:
        type = self._module.add_debug_info("DISubroutineType", {"types": None})
        facts = {"type": type, "unit": self._unit, "line": self.first_line, "isDefinition": True}
        self._scope = self._add("DISubprogram", name=qualname, **facts)
        function.set_metadata("dbg", self._scope)
        self._go_to(self._lower.builder, self.first_line)

    def mark_location(self, builder: Any, line: int) -> None:
        """Code that Numba has inlined from its own files stays at the line of the call."""
        if number := self._number(self._lower.loc.filename, line):
            self._go_to(builder, number)

    def _go_to(self, builder: Any, line: int) -> None:
        if line not in self._locations:
            place = {"line": line, "scope": self._scope}
            self._locations[line] = self._module.add_debug_info("DILocation", place)
        builder.debug_metadata = self._locations[line]

    def _number(self, filename: str, line: int | None) -> int:
        start = self._start_of(filename)
        return start + line if start and line and line > 0 else 0

    def _add(self, kind: str, **fields: Any) -> Any:
        return self._module.add_debug_info(kind, {"file": self._file, **fields}, is_distinct=True)


class Lower(lowering.Lower):  # type: ignore[misc]
    def init(self) -> None:
        super().init()
        self.debuginfo = LineTable(self)
        self.module.first_line = self.debuginfo.first_line
        self.module.exceptions, self.module.local_bytes = {}, 0

    def emit_environment_object(self) -> None:
        """A kernel has no Python objects."""

    def pre_block(self, block: Any) -> None:
        """Numba declares variables in the order of a set, which the build cache would notice."""
        if block == self.firstblk:
            ends = (end for each in self.blocks.values() for end in each.find_insts(numba_ir.Del))
            for name in dict.fromkeys(end.value for end in ends):
                private.declare_variable(self, name)
        super().pre_block(block)

    def lower_inst(self, inst: Any) -> None:
        """`operations.py` finds the statement's names on the builder."""
        self.builder.array_name = functools.partial(self._array_name, inst)
        self.builder.target_name = functools.partial(self._target_name, inst)
        super().lower_inst(inst)
        if isinstance(inst, numba_ir.Branch):
            self._label_branch()

    def post_lower(self) -> None:
        super().post_lower()
        self._announce_exceptions()

    def _label_branch(self) -> None:
        """The profiler knows the user's own conditions by clang's name for their first side."""
        if self.debuginfo.first_line:
            branch, side = self.builder.block.terminator, self.builder.append_basic_block("if.then")
            condition, target, other = branch.operands
            if not any(isinstance(first, ir.PhiInstr) for first in target.instructions[:1]):
                branch.operands = [condition, side, other]
            with self.builder.goto_block(side):
                self.builder.branch(target)

    def _announce_exceptions(self) -> None:
        """A status does not say which function it is from, so a hook comes before each."""
        for block in self.function.blocks:
            end = block.terminator
            status = end.return_value if isinstance(end, ir.Ret) else None
            raised = self.call_helper.exceptions.get(getattr(status, "constant", 0))
            if raised:
                key = len(self.module.exceptions)
                self.module.exceptions[key] = raised
                name = f"{python_hooks.RAISE}{self.function.name}.{key}"
                type = ir.FunctionType(ir.VoidType(), [])
                self.builder.position_before(end)
                self.builder.debug_metadata = end.metadata.get("dbg")
                self.builder.call(cgutils.get_or_insert_function(self.module, type, name), [])

    def _target_name(self, inst: Any) -> str:
        name = inst.target.name if isinstance(inst, numba_ir.Assign) else "$"
        return "array" if name.startswith("$") else _INLINED.sub("", name.split(".")[0])

    def _array_name(self, inst: Any) -> str:
        """Of what a statement indexes, or passes to an atomic."""
        value = getattr(inst, "value", None)
        if isinstance(inst, numba_ir.Assign) and isinstance(value, numba_ir.Expr):
            variables = value.args if value.op == "call" else value.list_vars()
            subject = value.value if value.op.endswith("getitem") else next(iter(variables), None)
        else:
            subject = getattr(inst, "target", None)
        return self._spelled(subject) or "an array"

    def _spelled(self, variable: Any, depth: int = 0) -> str:
        """As the source has it, or empty."""
        if not isinstance(variable, numba_ir.Var) or depth > _MAX_NAME_DEPTH:
            return ""
        code, name = self.func_ir.func_id.code, str(variable.name.split(".")[0])
        if name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
            return name
        found = next(iter(private.definitions(self.func_ir, variable)), None)
        if isinstance(found, numba_ir.Var):
            return self._spelled(found, depth + 1)
        if isinstance(found, numba_ir.Global | numba_ir.FreeVar):
            return str(found.name)
        if isinstance(found, numba_ir.Const):
            return repr(found.value)
        if not isinstance(found, numba_ir.Expr):
            return ""
        if found.op == "getattr" and (whole := self._spelled(found.value, depth + 1)):
            return f"{whole}.{found.attr}"
        if found.op.endswith("getitem") and (whole := self._spelled(found.value, depth + 1)):
            index = found.index if found.op == "getitem" else found.index_var
            return f"{whole}[{self._spelled(index, depth + 1) or '...'}]"
        return ""
