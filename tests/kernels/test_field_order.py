"""A field that has a member's name must be in that member's place."""

import collections
from types import SimpleNamespace

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.frontends.cuda.unit import Unit
from gpu_notebook.kernels.inputs import Settings
from gpu_notebook.kernels.layouts import mismatch
from tests.conftest import _has_nvrtc, using

XY, YX = [("x", "f4"), ("y", "f4")], [("y", "f4"), ("x", "f4")]
POINT = "typedef struct { float x, y; } Point;"

# The definition of S, its member that is read, fields in its order, and fields in another.
IN_BOTH = {
    "plain": ("typedef struct { float x, y; } S;", "y", XY, YX),
    "a vector": ("typedef float2 S;", "y", XY, YX),
    "one name": (f"{POINT} typedef Point S;", "y", [("u", "f4"), XY[1]], [XY[1], ("v", "f4")]),
    "other case": (f"{POINT} typedef Point S;", "y", XY, [("Y", "f4"), ("X", "f4")]),
    "nested": (f"{POINT} typedef struct {{ Point at; }} S;", "at.y", [("at", XY)], [("at", YX)]),
    "renamed": (f"{POINT} typedef struct {{ Point at; }} S;", "at.y", [("p", XY)], [("p", YX)]),
    "flattened": ("typedef struct { float2 at; } S;", "at.y", XY, YX),
    "structs": (
        "typedef struct { float u; } U; typedef struct { U from, to; } S;",
        "to.u",
        [("from", [("u", "f4")]), ("to", [("u", "f4")])],
        [("to", [("u", "f4")]), ("from", [("u", "f4")])],
    ),
    "an array": (
        f"{POINT} typedef struct {{ Point ends[2]; }} S;",
        "ends[0].y",
        [("ends", XY, 2)],
        [("first", XY), ("last", YX)],
    ),
    "macros": (
        "#define TWO(a, b) float a##_0, b##_0;\n#define N 2\ntypedef struct { TWO(x, y) } S;",
        "y_0",
        [("x_0", "f4"), ("y_0", "f4")],
        [("y_0", "f4"), ("x_0", "f4")],
    ),
    "conditional": (
        "typedef struct {\n#if 0\nfloat y, x;\n#else\nfloat x, y;\n#endif\n} S;",
        *("y", XY, YX),
    ),
    "a union": ("typedef union { struct { float x, y; }; float all[2]; } S;", "y", XY, YX),
}
IN_CUDA = {
    **IN_BOTH,
    "a template": ("template <class T> struct V { T x, y; }; using S = V<float>;", "y", XY, YX),
    "a base": ("struct B { float x; }; struct S : B { float y; };", "y", XY, YX),
    "a class": (
        """struct S { float x; const float y; static constexpr int n = 1; using type = int;
             __device__ S() : y(0) {} __device__ float u() const { return x; } };""",
        "y",
        [("u", "f4"), ("class", "f4")],
        YX,
    ),
}


def check(kernel, right, wrong):
    """The kernel adds up the second number of a struct by value, and that of one by pointer."""
    good, bad = np.zeros(1, right), np.zeros(1, wrong)
    good.view("f4")[1], out = 3, np.zeros(1, "f4")
    kernel[1, 1](good[0], good, out)
    assert out[0] == 6
    for arguments, name in ((bad[0], good), "one"), ((good[0], bad), "all"):
        with pytest.raises(TypeError, match=f"`{name}` is .*Its fields are in the order"):
            kernel[1, 1](*arguments, out)


def in_cuda(definition, member):
    body = f"*o = one.{member} + all->{member};"
    return f"{definition}\n__global__ void k(S one, const S* all, float* o) {{ {body} }}"


@pytest.mark.parametrize("name", IN_CUDA)
def test_cuda(build, name):
    definition, member, right, wrong = IN_CUDA[name]
    check(build(in_cuda(definition, member))["k"], right, wrong)


@pytest.mark.parametrize("name", IN_CUDA)
def test_nvrtc_finds_the_names_too(name):
    if not _has_nvrtc():
        pytest.skip("this test needs NVRTC")
    from gpu_notebook.backends.cuda import nvrtc
    from gpu_notebook.backends.cuda.program import CudaProgram

    def build(source):
        return CudaProgram(None, source, nvrtc.compile_source(source, 90), jit=False)

    definition, member, right, wrong = IN_CUDA[name]
    built = Unit(SimpleNamespace(build=build), Settings(in_cuda(definition, member))).build()
    [signature] = built.signatures.values()
    assert mismatch(signature.parameters[1].type, np.dtype(right)) is None
    assert "in the order" in mismatch(signature.parameters[1].type, np.dtype(wrong))


@pytest.mark.parametrize("name", IN_BOTH)
def test_opencl(name):
    definition, member, right, wrong = IN_BOTH[name]
    body = f"*o = one.{member} + all[0].{member};"
    source = f"{definition}\nkernel void k(S one, global const S* all, global float* o) {{{body}}}"
    with using("opencl"):
        check(gn.compile(source, "opencl")["k"], right, wrong)


def test_opencl_with_an_included_struct_and_a_define(tmp_path):
    (tmp_path / "point.h").write_text("typedef struct { REAL x, y; } S;")
    source = """#include "point.h"
    kernel void k(S one, global S* all, global float* o) { *o = one.y + all->y; }"""
    with using("opencl"):
        module = gn.compile(source, "opencl", defines={"REAL": "float"}, options=[f"-I{tmp_path}"])
        check(module["k"], XY, YX)


def test_variables_and_tensors(build):
    module = build(f"""{POINT} struct Body {{ int id; Point at; }};
    __constant__ Point points[2]; __device__ float2 pair; __device__ Body body;""")
    for variable, fields in [
        (module["points"], lambda inner: inner),
        (module["points"][1], lambda inner: inner),
        (module["pair"], lambda inner: inner),
        (module["body"], lambda inner: [("id", "i4"), ("at", inner)]),
        (gn.tensor(np.zeros(2, XY)), lambda inner: inner),
    ]:
        shape = variable.shape if variable.dtype.names else variable.shape[:-1]
        variable.assign(np.ones(shape, fields(XY)))
        with pytest.raises(TypeError, match=r"order .*\(y, x\).* order .*\(x, y\)"):
            variable.assign(np.zeros(shape, fields(YX)))
        assert variable.numpy().tobytes().endswith(np.float32(1).tobytes())


def test_the_message_names_both_orders_and_its_cure_works(build):
    from numpy.lib.recfunctions import require_fields

    source = f"{POINT} template <class T> __global__ void k(T* p) {{ p->x += 1; }}"
    launch, points = build(source)["k"].specialize("Point")[1, 1], np.array([(1, 2)], YX)
    launch(gn.tensor(np.zeros(1, XY)))  # The short cut now knows that dtype.
    for given in points, gn.tensor(points):
        with pytest.raises(TypeError, match=r"order \(y, x\).*order \(x, y\): `y` is at byte 0"):
            launch(given)
    launch(points := require_fields(points, XY))
    assert points.tolist() == [(3, 1)]


def test_an_array_that_a_member_points_at(build):
    source = """struct Node { float x, y; }; struct List { Node* nodes; List* next; };
    __global__ void k(List list) { list.nodes->y = 1; }"""
    launch, record = build(source)["k"][1, 1], np.zeros((), [("nodes", "O"), ("next", "u8")])
    record["nodes"][()] = nodes = np.zeros(2, XY)
    launch(record)
    assert nodes.tolist() == [(0, 1), (0, 0)]
    record["nodes"][()] = np.zeros(2, YX)
    with pytest.raises(TypeError, match=r"`list.nodes` is .*order \(y, x\)"):
        launch(record)


def test_align_is_advised_only_where_it_helps():
    source = """typedef struct { int tag; float4 v; } Item; typedef struct { char c; int n; } Pair;
    kernel void k(global Item* items, global Pair* pairs) { items->tag = 1; }"""
    with using("opencl"):
        launch, fields = gn.compile(source, "opencl")["k"][1, 1], [("tag", "i4"), ("v", "f4", 4)]
        with pytest.raises(TypeError, match=r'float32 at 16.*`offsets`.*"itemsize": 32') as caught:
            launch(np.zeros(2, np.dtype(fields, align=True)), None)
        assert "align=" not in str(caught.value)
        with pytest.raises(TypeError, match="align=True"):
            launch(None, np.zeros(2, "i1,i4"))


@pytest.mark.parametrize(("name", "language"), [("cpu", "cuda"), ("opencl", "opencl")])
@pytest.mark.parametrize("kind", ["float2", "P"])
def test_a_named_tuple(name, language, kind):
    head, space = ("__global__", "") if language == "cuda" else ("kernel", "global")
    source = f"""typedef struct {{ float x, y; }} P;
    {head} void k({kind} p, {space} float* out) {{ *out = p.x; }}"""
    with using(name):
        launch, out = gn.compile(source, language)["k"][1, 1], np.zeros(1, np.float32)
    launch(collections.namedtuple("Point", "x y")(x=2, y=1), out)
    with pytest.raises(TypeError, match=r"got a Point.*\(y, x\).*\(x, y\)"):
        launch(collections.namedtuple("Point", "y x")(x=2, y=1), out)
    assert out[0] == 2
