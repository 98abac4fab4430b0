"""The shell in WGSL, where every binding is an array of 32-bit words."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gpu_notebook.codegen import ir
from gpu_notebook.codegen.languages import WGSL
from gpu_notebook.codegen.shells.base import ENTRY, FullShell
from gpu_notebook.codegen.teams import THREADS
from gpu_notebook.errors import DeviceError
from gpu_notebook.support.integers import ceil_divide

_FROM_WORDS = {
    "bool": "({0} != 0u)",
    "int8": "bitcast<i32>({0})",
    "uint8": "{0}",
    "int32": "bitcast<i32>({0})",
    "int64": "vec2<u32>({0}, {1})",
    "float32": "bitcast<f32>({0})",
}
# Another thread may be storing another byte of the word.
_STORE_BYTE = """{{
  let at = {at};
  let shift = u32(at & 3) * 8u;
  let change = (atomicLoad(&{array}[at >> 2u]) ^ ({word} << shift)) & (255u << shift);
  atomicXor(&{array}[at >> 2u], change);
}}"""
_ADD = """{{
  let place = &{array}[{at}];
  loop {{
    let old = atomicLoad(place);
    let sum = bitcast<u32>(bitcast<f32>(old) + {value});
    if (atomicCompareExchangeWeak(place, old, sum).exchanged) {{ break; }}
  }}
}}"""
_REPORT = """if (atomicLoad(&{0}) == 0u && atomicExchange(&{0}, u32({site})) == 0u) {{
  atomicStore(&{2}, {index}.x);
  atomicStore(&{3}, {index}.y);
}}"""


class WgslShell(FullShell):
    """Blocks are numbered through two axes of workgroups, so a few may be spare."""

    language = WGSL
    barrier = "storageBarrier(); workgroupBarrier();"

    def __init__(self, kernel: ir.Kernel, bindings: Sequence[int], lifts: bool) -> None:
        super().__init__(kernel, bindings, lifts)
        self._atomic = {
            bindings[s.buffer]
            for s in kernel.statements()
            if isinstance(s, ir.Check)
            or (isinstance(s, ir.Store) and (s.adds or self._size(s.buffer) == 1))
        }
        if kernel.matmul:
            self.barrier = "workgroupBarrier();"

    def reach(self, farthest: int) -> None:
        if farthest >= 2**31:
            raise DeviceError(
                f"an operation reaches over {farthest:,} elements, but webgpu counts only to "
                f"{2**31 - 1:,}. Work on smaller pieces, or on another device."
            )

    def compute(self, op: str, dtype: str, operands: Sequence[str], dtypes: Sequence[str]) -> str:
        """A driver may fuse and reorder arithmetic, unless it cannot see what the operands are."""
        if (op, dtype) == ("subtract", "float32"):  # Or `x - x` would always be 0.
            op, operands = "add", [operands[0], f"-{operands[1]}"]
        if dtypes[0] == "float32" and op in ("add", "multiply", "astype"):
            operands = [f"bitcast<f32>(bitcast<u32>({x}) ^ zero)" for x in operands]
        return WGSL.compute(op, dtype, operands, dtypes)

    def let(self, name: str, type: str, expression: str) -> str:
        return f"let {name}: {type} = {expression};"

    def var(self, name: str, type: str, expression: str) -> str:
        return f"var {name}: {type} = {expression};"

    def array(self, name: str, type: str, count: int) -> str:
        return f"var {name}: array<{type}, {count}>;"

    def counting(self, name: str, count: object) -> str:
        return f"for (var {name} = 0; {name} < {count}; {name}++)"

    def load(self, buffer: int, element: str) -> str:
        dtype, at = self.kernel.buffers[buffer], f"(s{buffer} + {element})"
        if self._size(buffer) == 8:
            words = [self._read(buffer, f"2 * {at}{high}") for high in ("", " + 1")]
        elif self._size(buffer) == 4:
            words = [self._read(buffer, at[1:-1])]
        else:
            top = f"({self._read(buffer, f'{at} >> 2u')} << (24u - u32({at} & 3) * 8u))"
            if dtype == "int8":
                return f"(bitcast<i32>{top} >> 24u)"
            words = [f"({top} >> 24u)"]
        return _FROM_WORDS[dtype].format(*words)

    def store(self, buffer: int, element: str, value: str) -> str:
        dtype, at = self.kernel.buffers[buffer], f"s{buffer} + {element}"
        if self._size(buffer) == 8:
            low, high = f"2 * ({at})", f"2 * ({at}) + 1"
            return self._write(buffer, low, f"{value}.x") + self._write(buffer, high, f"{value}.y")
        word = f"u32({value})" if dtype in ("bool", "uint8") else f"bitcast<u32>({value})"
        if self._size(buffer) == 4:
            return self._write(buffer, at, word)
        return _STORE_BYTE.format(array=self._array(buffer), at=at, word=word)

    def four(self, dtype: str) -> str:
        return f"vec4<{self.type(dtype)}>"

    def vector(self, dtype: str, values: Sequence[str]) -> str:
        return f"{self.four(dtype)}({', '.join(values)})"

    def multiply_add(self, total: str, number: str, vector: str) -> str:
        return f"{total} += {number} * {vector};"

    def add(self, buffer: int, element: str, value: str) -> str:
        return _ADD.format(array=self._array(buffer), at=f"s{buffer} + {element}", value=value)

    def offset(self, index: str) -> str:
        return f"i32({index}.x)"

    def is_clear(self, fault: int) -> str:
        return f"{self._read(fault, f'2 * s{fault}')} == 0u"

    def report(self, fault: int, site: str, index: str) -> str:
        words = (f"{self._array(fault)}[2 * s{fault} + {word}]" for word in range(4))
        return _REPORT.format(*words, site=site, index=index)

    def _size(self, buffer: int) -> int:
        return np.dtype(self.kernel.buffers[buffer]).itemsize

    def _array(self, buffer: int) -> str:
        return f"b{self.bindings[buffer]}"

    def _read(self, buffer: int, word: str) -> str:
        place = f"{self._array(buffer)}[{word}]"
        return f"atomicLoad(&{place})" if self.bindings[buffer] in self._atomic else place

    def _write(self, buffer: int, word: str, value: str) -> str:
        place, is_atomic = f"{self._array(buffer)}[{word}]", self.bindings[buffer] in self._atomic
        return f"atomicStore(&{place}, {value});" if is_atomic else f"{place} = {value};"

    def _from_words(self, dtype: str, words: range) -> str:
        return _FROM_WORDS[dtype].format(*(f"n[{word // 4}][{word % 4}]" for word in words))

    def _entry(self, body: str, words: int) -> str:
        count = max(self.bindings) + 1
        kinds = ["atomic<u32>" if n in self._atomic else "u32" for n in range(count)]
        declared = [f"<storage, read_write> b{n}: array<{kind}>" for n, kind in enumerate(kinds)]
        declared.append(f"<uniform> n: array<vec4<u32>, {ceil_divide(words, 4)}>")
        lines = [f"@group(0) @binding({n}) var{text};" for n, text in enumerate(declared)]
        lines += [f"var<workgroup> {n}: array<{t}, {c}>;" for n, (t, c) in self._shared.items()]
        lines += [
            f"@compute @workgroup_size({THREADS}) fn {ENTRY}(",
            "  @builtin(workgroup_id) group: vec3<u32>,",
            "  @builtin(num_workgroups) groups: vec3<u32>,",
            "  @builtin(local_invocation_index) local: u32,",
            ") {",
            "  let block = i32(group.y * groups.x + group.x);",
            "  let thread = i32(local);",
            "  let zero = (groups.z - 1u) | n[0][1];",  # The high word of a start.
        ]
        for n in range(len(self.bindings)):
            start = self._from_words("uint8", range(2 * n, 2 * n + 1))
            lines.append(f"  let s{n} = i32({start} / {self._size(n)}u);")
        return "\n".join([*lines, f"{body}}}\n"])
