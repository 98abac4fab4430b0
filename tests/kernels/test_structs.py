"""Structs and vector types as arguments."""

import numpy as np
import pytest

import gpu_notebook as gn

PARTICLES = """
struct Particle { char kind; double mass; float at[2]; };
__global__ void copy(Particle one, Particle* all) { all[threadIdx.x].mass += one.mass * one.at[1]; }
"""
FIELDS = [("kind", "i1"), ("mass", "f8"), ("at", "f4", 2)]
PARTICLE = np.dtype(FIELDS, align=True)

MATRICES = """
struct Matrix { int width, height, stride; float* elements; };
struct Input { const float* rows[2]; };
__global__ void add(const Input in, Matrix out) {
  out.elements[threadIdx.x * out.stride] = in.rows[0][threadIdx.x] + in.rows[1][threadIdx.x];
}
"""
MATRIX = np.dtype([("width", "i4"), ("height", "i4"), ("stride", "i4"), ("elements", "O")], True)


def matrix(elements):
    return np.array((2, 3, 2, elements), MATRIX)[()]


def rows(first, second):
    record = np.zeros((), [("rows", "O", 2)])
    record["rows"][0], record["rows"][1] = first, second
    return record


def test_by_value_and_by_pointer(build):
    launch = build(PARTICLES)["copy"][1, 3]
    one = np.array((1, 2.5, (0, 4)), PARTICLE)[()]
    particles = np.zeros(6, PARTICLE)
    launch(one, particles[::2])
    assert particles["mass"].tolist() == [10, 0] * 3
    resident = gn.tensor(particles)
    launch(one, resident)
    assert resident.numpy()["mass"].tolist() == [20, 10, 20, 0, 10, 0]


@pytest.mark.parametrize(
    ("dtype", "told"),
    [
        (
            np.dtype(FIELDS),
            "has 17 bytes.*24 bytes .int8 at 0, float64 at 8, 2 x float32 at 16.*align",
        ),
        (np.dtype("i1,i8,2f4", align=True), "byte 8 the dtype has int64, not float64"),
        (np.dtype([*FIELDS, ("padding", "V7")]), "byte 8 the dtype has no field"),
        (PARTICLE.newbyteorder(), "byte order"),
        (np.dtype("f8"), "structured array"),
    ],
)
def test_a_dtype_with_another_layout_is_refused(build, dtype, told):
    launch = build(PARTICLES)["copy"][1, 1]
    with pytest.raises(TypeError, match=f"`one` is `Particle`.*{told}"):
        launch(np.zeros((), dtype)[()], np.zeros(1, PARTICLE))
    with pytest.raises(TypeError, match=rf"`all` is `Particle\*`.*{told}"):
        launch(np.zeros((), PARTICLE), np.zeros(3, dtype))


def test_padding_that_numpy_would_not_guess(build):
    source = "struct S { float a; float4 v; }; __global__ void k(S s, float* o) { *o = s.v.x; }"
    launch, out = build(source)["k"][1, 1], np.zeros(1, np.float32)
    fields = {"names": ["a", "v"], "formats": ["f4", "4f4"], "itemsize": 32}
    launch(np.array((1, (2, 3, 4, 5)), {**fields, "offsets": [0, 16]}), out)
    assert out[0] == 2
    with pytest.raises(TypeError, match="4 x float32 at 16"):
        launch(np.zeros((), {**fields, "offsets": [0, 4]}), out)


@pytest.mark.parametrize(
    "struct",
    [
        "struct S { int a; int b; __device__ S(int) {} };",
        "struct S { int a; int b : 3, c : 5; };",
        "union S { int a; double b; };",
        "struct T { int t; __device__ T() {} }; struct S { int a; T b; };",
    ],
)
def test_only_the_size_is_checked_where_members_are_hidden(build, struct):
    launch = build(struct + "__global__ void k(S s, int* o) { *o = s.a; }")["k"][1, 1]
    out = np.zeros(1, np.int32)
    launch(np.array((7, 0), "i4,i4"), out)
    assert out[0] == 7
    with pytest.raises(TypeError, match="The struct has 8 bytes"):
        launch(np.zeros((), "i4,i4,i4"), out)


def test_a_struct_with_a_long_array(build):
    source = (
        "struct S { int n; float w[500]; }; __global__ void k(S s, float* o) { *o = s.w[s.n]; }"
    )
    out = np.zeros(1, np.float32)
    build(source)["k"][1, 1](np.array((499, np.arange(500)), "i4,500f4"), out)
    assert out[0] == 499


def test_object_fields_fill_pointer_members(build):
    launch = build(MATRICES)["add"][1, 3]
    first, out = np.float32([1, 2, 3]), np.zeros((3, 2), np.float32)
    first.flags.writeable = False
    launch(rows(first, gn.tensor([10.0, 20.0, 30.0])), matrix(out))
    assert out.tolist() == [[11, 0], [22, 0], [33, 0]]


def test_pointer_members_follow_the_rules_for_pointers(build):
    launch = build(MATRICES)["add"][1, 3]
    x = np.zeros(6, np.float32)
    with pytest.raises(TypeError, match=r"`in.rows\[1\]` is const float32\*, but .* float64"):
        launch(rows(x, np.zeros(3)), matrix(x))
    with pytest.raises(ValueError, match=r"`in.rows\[0\]` and `out.elements` overlap"):
        launch(rows(x[:3], x[:3]), matrix(x))


def test_vector_types_take_arrays_of_their_elements(build):
    source = "__global__ void k(float4 by, float4* v) { v[threadIdx.x].w += by.y; }"
    launch = build(source)["k"][1, 2]
    flat, resident = np.zeros(9, np.float32), gn.zeros((2, 4))
    launch(np.float32([1, 2, 3, 4]), flat[1:])
    launch((1, 2.5, 3, 4), resident)
    assert flat.tolist() == [0, 0, 0, 0, 2, 0, 0, 0, 2]
    assert resident.numpy()[:, 3].tolist() == [2.5, 2.5]
    for by, v, told in [
        ((1, 2, 3), resident, "3 numbers, not 4"),
        (np.zeros(8, np.float32), resident, "8 elements of float32, not 4"),
        (np.zeros(4), resident, "float64"),
        (1.0, resident, "the float 1.0"),
        ((1, 2, 3, 4), flat, "not a multiple of 4"),
    ]:
        with pytest.raises(TypeError, match=told):
            launch(by, v)


def test_a_ragged_tensor_is_refused_after_a_good_one(build):
    launch = build("__global__ void k(int2* v) { v->y = 1; }")["k"][1, 1]
    launch(gn.zeros(4, np.int32))
    with pytest.raises(TypeError, match="not a multiple of 2"):
        launch(gn.zeros(3, np.int32))


def test_half2_and_complex_numbers(build):
    source = """#include <cuda_fp16.h>
    __global__ void k(const half2* h, float2* z) { *z = __half22float2(*h); }"""
    z = np.zeros(1, np.complex64)
    build(source)["k"][1, 1](np.float16([1, 2]), z)
    assert z[0] == 1 + 2j


def test_a_padded_struct_after_forty_parameters(build):
    names = [f"a{number}" for number in range(40)]
    source = f"""struct P {{ char kind; double mass; }};
    __global__ void k(int {", int ".join(names)}, P p, double* sum) {{
      *sum = {" + ".join(names)} + p.kind * p.mass;
    }}"""
    p, total = np.array((3, 0.5), np.dtype("i1, f8", align=True))[()], np.zeros(1)
    build(source)["k"][1, 1](*range(40), p, total)
    assert total[0] == sum(range(40)) + 1.5
