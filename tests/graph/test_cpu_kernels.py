"""The tuned kernels of `cpu` on machines other than this one."""

import re

import pytest

import gpu_notebook as gn
from gpu_notebook.cpu_kernels import composites, convolution, matmul, pooling, stages
from gpu_notebook.toolchain import clang
from gpu_notebook.toolchain.clang import Target
from tests.tape import random_windows
from tests.toolchain.test_targets import is_library


def test_matmuls_use_whole_vectors_on_intel():
    target = Target("x86_64", "linux", "icelake-server", ("+avx512f", "+fma"))
    fused_512_bits = rb"(?s)\x62..[\x40\x48]\xb8"  # vfmadd231ps on zmm registers.
    assert len(re.findall(fused_512_bits, stages.build(matmul.code("float32", target)))) > 100


@pytest.mark.parametrize(
    ("target", "parts"),
    [
        (Target("aarch64", "darwin", "apple-m1", ("+neon", "+dotprod")), (1, 4)),
        (Target("aarch64", "linux", "generic", ("+neon",)), (2,)),
        (Target("x86_64", "win32", "alderlake", ("+avx2", "+fma", "+avxvnni")), (1, 4)),
    ],
    ids=["dotprod", "neon", "avxvnni"],
)
def test_convolution_links(target, parts):
    codes = [convolution.code("int8" if n > 1 else "float32", n, target) for n in parts]
    if target.system == "win32":
        codes.append(pooling.code("float32", False, target))
    assert all(is_library(stages.build(code), target.system) for code in codes)


def test_convolution_without_the_newest_instructions(monkeypatch):
    host = clang.host_target()
    older = ("haswell", ("+avx2", "+fma")) if host.has("avx2") else ("generic", ())
    target = Target(host.architecture, host.system, *older)
    monkeypatch.setattr(clang, "host_target", lambda: target)
    monkeypatch.setattr(composites, "_eager_calls", composites._eager_calls.__wrapped__)
    with gn.use("cpu"):
        for seed in range(1000, 1015):
            random_windows.check_conv2d(seed, modes=["eager"])
            random_windows.check_quantized(seed, modes=["eager"])
