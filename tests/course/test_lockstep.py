"""A kernel that falls out of lockstep is still right, but many times slower."""

from pathlib import Path

import pytest

from gpu_notebook.emulator.compiler import compile_kernel
from gpu_notebook.emulator.llvm import frontend
from gpu_notebook.emulator.modes import RUN, Units
from gpu_notebook.toolchain import clang
from gpu_notebook.toolchain.source import Source

LESSONS = sorted(Path(__file__).with_name("kernels").glob("*.cu"))
# Templates are compiled only for given arguments.
INSTANCES = {
    "flash_attention": "attention<16, 32, true>",
    "matmul_1d_registers": "matmul<32, 32, 4, 8>",
    "reduce_6_unrolled": "reduce<256>",
    "reduce_7_cascading": "reduce<float, 256>",
    "reverse_in_place": "reverse<int>",
}


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_lessons_run_in_lockstep(path):
    name = INSTANCES.get(path.stem)
    instance = f"__device__ auto instance = &{name};" if name else ""
    source = Source(path.read_text(encoding="utf-8"), after=instance)
    unit = Units(source, frontend.emit_ir(source)[0]).of(RUN)
    builds = [compile_kernel(unit, symbol, clang.host_target(), RUN) for symbol in unit.kernels]
    assert builds
    assert [build.obstacle for build in builds if build.gang.lanes == 1] == []
