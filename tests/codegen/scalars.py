"""Runs scalar expressions of `a` and `b` on a device. Every number travels in 64 bits."""

import numpy as np

from gpu_notebook.backends.interface import LaunchShape
from gpu_notebook.backends.selection import resolve
from gpu_notebook.backends.signature import Parameter, Signature, ValueType
from gpu_notebook.codegen.dialects import OPENCL, WGSL
from gpu_notebook.support.integers import round_up
from gpu_notebook.toolchain.source import Source
from tests.conftest import using

GROUP = 64
_FROM_BITS = {"bool": "{}.x != 0", "f32": "bitcast<f32>({}.x)", "u32": "{}.x", "i32": "i32({}.x)"}
_TO_BITS = {"float32": "vec2(bitcast<u32>({}), 0)", "int64": "{}", "float64": "{}"}


def _wgsl(expressions, dtype, count):
    lines = [
        WGSL.let(
            name, dtype, _FROM_BITS.get(WGSL.type(dtype), "{}").format(f"data[2 * id.x + {n}]")
        )
        for n, name in enumerate("ab")
    ]
    for n, (result, text) in enumerate(expressions, 2):
        bits = _TO_BITS.get(result, "vec2(u32({}), 0)").format(f"v{n}")
        lines += [WGSL.let(f"v{n}", result, text), f"data[{n * count} + id.x] = {bits};"]
    return (
        "@group(0) @binding(0) var<storage, read_write> data: array<vec2<u32>>;\n"
        f"@compute @workgroup_size({GROUP})\n"
        "fn entry(@builtin(global_invocation_id) id: vec3<u32>) {\n" + "\n".join(lines) + "\n}\n"
    )


def _opencl(expressions, dtype, count):
    def place(dtype, at):
        return f"*(__global {OPENCL.type(dtype).replace('bool', 'uchar')}*)&data[{at}]"

    lines = [OPENCL.let(name, dtype, place(dtype, f"2 * i + {n}")) for n, name in enumerate("ab")]
    for n, (result, text) in enumerate(expressions, 2):
        lines += [OPENCL.let(f"v{n}", result, text), f"{place(result, f'{n * count} + i')} = v{n};"]
    body = "\n".join(lines)
    return f"__kernel void entry(__global long* data) {{\nint i = get_global_id(0);\n{body}\n}}\n"


def run(name, expressions, a, b):
    """An array for each pair of a dtype and an expression."""
    count = round_up(len(a), GROUP)
    data = np.zeros((2 + len(expressions), count), np.int64)
    pairs = np.stack([a, b], axis=1).ravel()
    data.ravel()[: len(pairs)] = pairs.view(f"i{a.itemsize}") if a.dtype.kind == "f" else pairs
    language, printer = (OPENCL, _opencl) if name == "opencl" else (WGSL, _wgsl)
    _launch(name, language.unit([printer(expressions, a.dtype.name, count)]), data)
    return [
        row[: len(a)].astype(f"u{np.dtype(dtype).itemsize}").view(dtype)
        for row, (dtype, _) in zip(data[2:], expressions, strict=True)
    ]


def _launch(name, text, data):
    with using(name):
        device = resolve()
    signature = Signature("entry", (Parameter("data", "", ValueType(8, 8, data.dtype), True),))
    function = device.build(Source(text)).functions({"entry": signature})["entry"]
    device.upload(buffer := device.allocate(data.nbytes), data)
    function.launcher(LaunchShape((data.shape[1] // GROUP, 1, 1), (GROUP, 1, 1), 0))([buffer])
    device.download(buffer, data)
