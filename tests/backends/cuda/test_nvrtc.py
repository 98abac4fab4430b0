"""All of the cuda device that needs no GPU: NVRTC, its headers, and signatures read from cubins."""

from types import SimpleNamespace

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.backends.cuda import nvrtc
from gpu_notebook.backends.cuda.headers import headers
from gpu_notebook.frontends.cuda.unit import Unit
from gpu_notebook.kernels.inputs import Settings
from gpu_notebook.kernels.layouts import type_name
from gpu_notebook.toolchain.source import Source

pytest.importorskip("cupy")


def compiled(text, **parts):
    return nvrtc.compile_source(Source(text, **parts), 90)


def signatures(text):
    """The real programs of the cuda device, which reach the GPU only when they are loaded."""
    from gpu_notebook.backends.cuda.program import CudaProgram

    def build(source):
        return CudaProgram(None, source, nvrtc.compile_source(source, 90), jit=False)

    settings = Settings(text, "#define T float\n#define N 4\n")
    built = Unit(SimpleNamespace(build=build), settings).build()
    return {signature.name: signature.parameters for signature in built.signatures.values()}


def test_every_supplied_header_compiles():
    includes = "".join(f"#include <{name}>\n" for name in headers())
    body = "*o = std::max(std::sqrt(*o), std::numeric_limits<float>::min()) + std::uint8_t(1);"
    assert compiled(f"{includes}__global__ void k(float* o) {{ {body} }}").cubin.kernels


@pytest.mark.parametrize("options", [(), ("--std=c++14",)])
def test_constants_need_no_include_and_have_the_right_values(options):
    text = """
    __device__ double reals[] = {INFINITY, NAN, FLT_MAX, FLT_MIN, FLT_EPSILON, DBL_MAX, M_PI, M_E};
    __device__ int64_t ints[] = {INT_MIN, UINT32_MAX, INT64_MIN, uint(-1), offsetof(int2, y)};
    """
    cubin = compiled(text, options=options).cubin
    single, double = np.finfo("f4"), np.finfo("f8")
    reals = [np.inf, np.nan, single.max, single.tiny, single.eps, double.max, np.pi, np.e]
    np.testing.assert_array_equal(np.frombuffer(cubin.initial_value("reals")), reals)
    integers = np.frombuffer(cubin.initial_value("ints"), np.int64)
    assert integers.tolist() == [-(2**31), 2**32 - 1, -(2**63), 2**32 - 1, 4]


def test_users_may_declare_what_the_prelude_does():
    text = "typedef unsigned long uint64_t;\nusing uint = size_t;\n#define FLT_MAX 3e38f\n"
    assert compiled(text + "__global__ void k(uint64_t, uint) {}").warnings == ()


def test_subnormals_are_not_flushed():
    assert "ftz" not in compiled("__global__ void k(float* x) { *x *= x[1]; }").ptx


def test_an_error_has_its_line_and_caret():
    with pytest.raises(gn.CompileError) as caught:
        compiled("__global__ void k() {\n\tint x = y;\n}")
    assert str(caught.value).splitlines() == [
        'line 2: identifier "y" is undefined',
        "    2 |     int x = y;",
        "      |             ^",
    ]


@pytest.mark.parametrize(
    ("text", "options", "told"),
    [
        ("__device__ int f(); __global__ void k() { f(); }", (), "Unresolved extern function"),
        ("", ("--nope",), "unrecognized option --nope"),
        ("__global__ void k() { größe = 1; }", (), '"größe" is undefined'),
    ],
)
def test_other_errors(text, options, told):
    with pytest.raises(gn.CompileError, match=told):
        compiled(text, options=options)


def test_a_users_header_is_never_stale(tmp_path):
    for value in 1, 2:
        (tmp_path / "own.h").write_text(f"__device__ char x = {value};\n")
        cubin = compiled('#include "own.h"', options=(f"-I{tmp_path}",)).cubin
        assert cubin.initial_value("x") == bytes([value])


def test_signatures():
    found = signatures("""
    struct Padded { char c; float4 v; const T* p; };
    enum Small : short {};
    namespace größe { static __global__ void k(const T* __restrict__ ä, Small, Padded s[][N]) {} }
    __global__ void max(bool b, void* v) {}
    """)
    assert [(p.name, type_name(p.type), p.is_pointer, p.is_const) for p in found["größe::k"]] == [
        ("ä", "float32", True, True),
        ("argument 2", "int16", False, False),
        ("s", "struct", True, False),
    ]
    members = found["größe::k"][2].type.members
    assert [offset for offset, _ in members] == [0, 16, 20, 24, 28, 32]
    assert type_name(members[-1].type) == "const float32*"
    assert [type_name(p.type) for p in found["max"]] == ["bool", "void"]


def test_debugging_shows_the_ptx_also_from_the_cache(capsys):
    compiled(text := "__global__ void shown() {}")
    with gn.debug():
        compiled(text)
    title, _, ptx = capsys.readouterr().out.partition("\n")
    assert title == "==== NVRTC's PTX for sm_90 ===="
    assert ".entry _Z5shownv" in ptx


@pytest.mark.parametrize(
    ("option", "gpu", "target"),
    [
        ("-arch=sm_90", 75, "sm_75"),
        ("-arch=sm_80", 90, "sm_90"),
        ("-arch=compute_80", 86, "sm_86"),
        ("-arch=native", 80, "sm_80"),
        ("-arch=sm_80", 86, "sm_80"),
        ("-arch=sm_90a", 90, "sm_90a"),
    ],
)
def test_an_architecture_is_followed_only_if_the_gpu_can_load_it(option, gpu, target):
    source = Source("__global__ void k() {}", options=(option,))
    assert f".target {target}\n" in nvrtc.compile_source(source, gpu).ptx
