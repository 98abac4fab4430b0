"""WGSL, which has only 32-bit numbers. int64 and float64 are their bits, the low word first.

Every buffer is an array of 32-bit words, so that buffers of several dtypes can share a binding.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from gpu_notebook.codegen import ir
from gpu_notebook.codegen.dialects.dialect import Dialect, Memory, bare, call
from gpu_notebook.support import dtypes
from gpu_notebook.support.dtypes import DType
from gpu_notebook.support.integers import round_up

_INT32 = dtypes.of("int32")
_NAME = re.compile(r"(?<![\w.])(?!(?:vec2|[uif]32|true|false)\b)[A-Za-z_]")
# Mesa takes exponential time over conditions that it sees to depend only on uniform buffers.
_HIDDEN = {"bool": "{} != zero", "i32": "{} ^ i32(zero)", "f32": "opaque({})"}
_BUILTINS = """
    @builtin(global_invocation_id) id: vec3<u32>,
    @builtin(local_invocation_index) local: u32,
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>"""
_STORE_NARROW = """{{  // Another thread may be storing another part of the word.
  let place = &{word};
  let old = atomicLoad(place);
  atomicXor(place, old ^ insertBits(old, u32({value}), {bits}));
}}"""
_ADD = """loop {{
  let place = &{word};
  let old = atomicLoad(place);
  let sum = bitcast<u32>(bitcast<f32>(old) + {value});
  if (atomicCompareExchangeWeak(place, old, sum).exchanged) {{ break; }}
}}"""
_ATOMICS = {
    "minimum": "atomicMin(&{0}, u32({1}))",
    "claim": "(atomicLoad(&{0}) == 0u && atomicExchange(&{0}, u32({1})) == 0u)",
}
_CHECK_LOOPS = """// Once a driver has cut one loop short, it cuts all later ones.
fn check_loops() {{
  var turns = 0u;
  while (turns < 4 + zero) {{ turns++; }}
  if (turns < 4) {{ {} }}
}}"""


class _Wgsl(Dialect):
    name = "WGSL"
    has_int64_positions = has_goto = False
    states_block = reorders_floats = forbids_aliases = True
    files = ("scalars.wgsl", "float32.wgsl", "float32_more.wgsl", "float64.wgsl")
    spellings: ClassVar[Mapping[str, str]] = {
        **Dialect.spellings,
        "repeat": "loop {",
        "begin": "switch 0 { default {",
        "end": "}}",
        "label": "",
        "leave": "break;",
        "check_loops": "check_loops();",
        "thread": "i32(local)",
        "block": "i32(group.y * groups.x + group.x)",
        "x": "i32(id.x)",
        "y": "i32(id.y)",
        "z": "i32(id.z)",
        "line": f"i32(id.y * groups.x * {Dialect.threads} + id.x)",
        "barrier": "storageBarrier(); workgroupBarrier();",
        "shared_barrier": "workgroupBarrier();",
        "vector": "{type}({}, {}, {}, {})",
        "opaque": "opaque({})",
    }

    def type(self, dtype: str) -> str:
        scalar = dtypes.of(dtype.removesuffix(ir.VECTOR)).wgsl
        return f"vec4<{scalar}>" if dtype.endswith(ir.VECTOR) else scalar

    def literal(self, constant: ir.Constant) -> str:
        dtype, number = dtypes.of(constant.dtype), constant.number()
        if dtype.kind == "b":
            return "true" if number else "false"
        if dtype.size == 8:
            return "vec2({:#x}u, {:#x}u)".format(*np.array([number]).view(np.uint32))
        if dtype.is_float and not ir.is_normal_float32(float(number)):
            bits = number.view(np.uint32)
            return f"float_of({bits:#x}u)" if bits else "0.0f"
        if dtype.is_integer and int(number) == -(2**31):
            return f"i32({number})"
        text = constant.text + dtype.wgsl[0]
        return f"({text})" if text.startswith("-") else text

    def let(self, name: str, dtype: str, expression: str) -> str:
        return f"let {name}: {self.type(dtype)} = {bare(expression)};"

    def declare(self, name: str, dtype: str, expression: str = "", length: int = 0) -> str:
        type = f"array<{self.type(dtype)}, {length}>" if length else self.type(dtype)
        return f"var {name}: {type} = {bare(expression)};" if expression else f"var {name}: {type};"

    def loop(self, counter: str, count: str, unroll: ir.Unroll) -> str:
        return f"for (var {counter} = 0; {counter} < {count}; {counter}++)"

    def compute(
        self, op: str, dtype: str, operands: Sequence[str], types: Sequence[str], wraps: bool = True
    ) -> str:
        # A constant expression may not overflow, so one operand must not be constant.
        if not any(map(_NAME.search, operands)):
            operands = [*operands[:-1], call(f"same_{dtypes.of(types[-1]).short}", operands[-1])]
        if op == "copy":
            return operands[0]
        if op == "where":
            return call("select", *reversed(operands))
        if op == "not":
            return f"(!{operands[0]})"
        result, work = dtypes.of(dtype), dtypes.of(dtype if op == "random" else types[0])
        if op in ("astype", "cast"):
            return _converted(result, operands[0], work)
        if work.is_narrow and op not in ir.COMPARISONS and op not in ir.BITWISE:
            wide = [_converted(_INT32, x, work) for x in operands]
            return _converted(result, self._apply(op, _INT32, wide), _INT32)
        return self._apply(op, work, operands)

    def _apply(self, op: str, dtype: DType, operands: Sequence[str]) -> str:
        is_wide = dtype.size == 8
        if dtype.is_float and not is_wide and op == "subtract" and operands[0] == operands[1]:
            return call("less_itself", operands[0])
        sign = "!=" if (op, dtype.kind) == ("xor", "b") else ir.OPERATORS.get(op)
        needs_care = is_wide or op == "divide" or (dtype.is_float and op in ir.COMPARISONS)
        if sign and (op in ir.BITWISE or not needs_care):
            return f"({operands[0]} {sign} {operands[1]})"
        if op == "negative" and not is_wide:
            return f"(-{operands[0]})"
        # The language's own function would take the two words for two numbers.
        own = f"op_{op}_{dtype.short}" if is_wide else op
        return call(self.library.function(op, dtype) or own, *operands)

    def load(self, memory: Memory, index: str, dtype: str) -> str:
        found, words = dtypes.of(dtype), _words(memory, index)
        if memory.is_atomic:
            words = [f"atomicLoad(&{word})" for word in words]
        if found.size == 8:
            return call(found.wgsl, *words)
        if not found.is_narrow:
            return f"bitcast<{found.wgsl}>({words[0]})"
        word = f"bitcast<i32>({words[0]})" if found.kind == "i" else words[0]
        value = f"extractBits({word}, {_bits(memory, index)})"
        return f"({value} != 0u)" if found.kind == "b" else value

    def load_if(self, condition: str, memory: Memory, index: str, otherwise: str) -> str:
        element = self.load(memory, f"select(0, {index}, {condition})", memory.dtype)
        return call("select", otherwise, element, condition)

    def store(self, memory: Memory, index: str, dtype: str, value: str) -> str:
        found, words = dtypes.of(dtype), _words(memory, index)
        if found.is_narrow:
            return _STORE_NARROW.format(word=words[0], value=value, bits=_bits(memory, index))
        parts = [f"{value}.x", f"{value}.y"] if found.size == 8 else [call("bitcast<u32>", value)]
        form = "atomicStore(&{}, {});" if memory.is_atomic else "{} = {};"
        return " ".join(map(form.format, words, parts))

    def add(self, memory: Memory, index: str, dtype: str, value: str) -> str:
        return _ADD.format(word=_words(memory, index)[0], value=value)

    def atomic(self, op: str, memory: Memory, value: str) -> str:
        return _ATOMICS[op].format(_words(memory, "0")[0], value)

    def opening(self, name: str, routine: ir.Routine, memories: Mapping[int, Memory]) -> str:
        words = {x.name: "atomic<u32>" if x.is_atomic else "u32" for x in memories.values()}
        bound = [f"<storage, read_write> {array}: array<{word}>" for array, word in words.items()]
        bound.append("<uniform> n: Numbers")
        lines = [f"@group(0) @binding({n}) var{text};" for n, text in enumerate(bound)]
        members = (
            f"{routine.names[n]}: {'u32' if dtypes.of(t).kind == 'b' else self.type(t)}"
            for n, t in routine.numbers.items()
        )
        lines.append(f"struct Numbers {{ {', '.join(members)} }}")
        for n, (dtype, length) in routine.shared.items():
            lines.append(f"var<workgroup> {routine.names[n]}: array<{self.type(dtype)}, {length}>;")
        lines.append("var<private> zero: u32;  // No compiler can tell that it is 0.")
        if routine.checks_loops and routine.fault is not None:
            site = self.literal(ir.Constant("int64", str(ir.LOOP_ABORTED)))
            report = self.store(memories[routine.fault], "2", "int64", site)
            lines.append(_CHECK_LOOPS.format(report))
        lines.append(f"@compute @workgroup_size{routine.block}")
        return "\n".join([*lines, f"fn {name}({_BUILTINS}) {{"])

    def preamble(self, routine: ir.Routine, memories: Mapping[int, Memory]) -> list[str]:
        first, dtype = next(iter(routine.numbers.items()))  # A size or a start, so not negative.
        high_word = f"n.{routine.names[first]}" + (".y" if dtypes.of(dtype).size == 8 else "")
        lines = [f"zero = (groups.x | u32({high_word})) >> 31;"]
        for each in memories.values():
            if each.start:
                size = dtypes.of(each.dtype).size
                lines.append(f"let {each.start} = i32(n.{each.start}.x / {size}u);")
        if not routine.packs_numbers:
            for n, dtype in routine.numbers.items():
                hidden, name = _HIDDEN.get(self.type(dtype), "{} ^ vec2(zero)"), routine.names[n]
                lines.append(self.let(name, dtype, hidden.format(f"n.{name}")))
        return lines

    def unit(self, functions: Sequence[str]) -> str:
        """Each has bindings of its own, so each is a whole shader."""
        return "\n// Another shader.\n\n".join(map(self.library.link, functions))


def in_words(nbytes: int) -> int:
    """The size of a buffer that holds so many bytes. An empty one needs room for one int64."""
    return round_up(nbytes, 4) if nbytes else 8


def _place(memory: Memory, index: str) -> str:
    return f"{memory.start} + {index}" if memory.start else index


def _words(memory: Memory, index: str) -> list[str]:
    """Those that hold an element."""
    size, at = dtypes.of(memory.dtype).size, _place(memory, index)
    if size == 8:
        return [f"{memory.name}[2 * ({at})]", f"{memory.name}[2 * ({at}) + 1]"]
    return [f"{memory.name}[{at}]" if size == 4 else f"{memory.name}[u32({at}) / {4 // size}u]"]


def _bits(memory: Memory, index: str) -> str:
    """Where a narrow element starts in its word, and how long it is."""
    size = dtypes.of(memory.dtype).size
    return f"u32({_place(memory, index)}) % {4 // size}u * {8 * size}u, {8 * size}u"


def _converted(dtype: DType, x: str, source: DType) -> str:
    if dtype is source:
        return x
    if source.is_narrow:
        return _converted(dtype, x if source.kind == "i" else call("i32", x), _INT32)
    if dtype.is_narrow and dtype.is_integer:
        wide = call(dtype.wgsl, _converted(_INT32, x, source))
        return f"extractBits({wide}, 0u, {8 * dtype.size}u)"
    return call(f"{dtype.short}_from_{source.short}", x)


WGSL: Dialect = _Wgsl()
