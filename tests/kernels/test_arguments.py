"""The rules about arguments, which are the same on every device."""

import ctypes
import enum
import traceback
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import gpu_notebook as gn

SAXPY = """
__global__ void saxpy(float a, const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}
"""
C_TYPES = {
    "bool": np.bool_,
    "signed char": np.int8,
    "unsigned char": np.uint8,
    "short": np.int16,
    "unsigned short": np.uint16,
    "int": np.int32,
    "uint": np.uint32,
    "long long": np.int64,
    "size_t": np.uint64,
    "float": np.float32,
    "double": np.float64,
}


@pytest.fixture
def saxpy(build):
    return build(SAXPY)["saxpy"]


@pytest.fixture
def store(build):
    def for_type(c_type, header=""):
        source = (
            f"{header}\n__global__ void store({c_type} value, {c_type}* out) {{ *out = value; }}"
        )
        return build(source)["store"][1, 1]

    return for_type


def floats(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


@pytest.mark.parametrize(
    "a", [2.0, 2, np.int32(2), np.float64(2), np.float16(2), np.array(2.0), Fraction(2)]
)
def test_scalars_are_converted_to_the_declared_type(saxpy, a):
    y = gn.zeros(4)
    for _ in range(2):  # The second launch takes the short cut.
        saxpy[1, 4](a, gn.tensor(floats(4)), y, np.int64(4))
    assert y.numpy().tolist() == [0, 4, 8, 12]


@pytest.mark.parametrize(("c_type", "dtype"), C_TYPES.items())
def test_every_scalar_type_keeps_its_extremes_and_refuses_more(store, c_type, dtype):
    launch, out = store(c_type), gn.zeros(1, dtype)
    if dtype is np.bool_:
        fits, too_large = [False, True], [2, -1]
    elif np.issubdtype(dtype, np.integer):
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        fits, too_large = [low, high], [low - 1, high + 1, 10**5000]
    else:
        tiny, high = float(np.finfo(dtype).smallest_subnormal), float(np.finfo(dtype).max)
        fits, too_large = [-high, tiny, np.inf], [10**400] + [1e39] * (dtype is np.float32)
    for value in fits:
        launch(value, out)
        assert out.item() == value
    for value in too_large:
        with pytest.raises(OverflowError, match="store: `value` is"):
            launch(value, out)


@pytest.mark.parametrize("n", [4.0, 2.5, "4", None, 4j, [4], np.zeros(1, np.int32)])
def test_an_int_parameter_takes_only_integers(saxpy, n):
    with pytest.raises(TypeError, match=r"saxpy: `n` is `int` \(int32\), but got"):
        saxpy[1, 4](1.0, floats(4), floats(4), n)


def test_half(store):
    launch, out = store("half", "#include <cuda_fp16.h>"), np.zeros(1, np.float16)
    launch(0.1, out)
    assert out[0] == np.float16(0.1)
    with pytest.raises(OverflowError):
        launch(70000.0, out)


def test_bfloat16_by_value_and_as_bits(store):
    launch = store("__nv_bfloat16", "#include <cuda_bf16.h>")
    out, bits = np.zeros(1, ml_dtypes.bfloat16), np.zeros(1, np.uint16)
    for value in [0.1, -3, 1.00390625, 1.01171875, 1e-40, np.inf, ml_dtypes.bfloat16(7)]:
        launch(value, out)
        assert out[0] == ml_dtypes.bfloat16(value)
    launch(np.uint16(0x3F80), bits)
    assert bits[0] == 0x3F80
    with pytest.raises(TypeError, match=r"ml_dtypes\.bfloat16"):
        launch(1.0, np.zeros(1, np.float16))


def test_enums_are_their_underlying_integers(store):
    out = np.zeros(1, np.uint8)
    store("Mode", "enum class Mode : unsigned char { a, b };")(enum.IntEnum("Mode", "a b").b, out)
    assert out[0] == 2


@pytest.mark.parametrize("dtype", ["f8", "i4", ">f4", "f2", "c8", "O", "U1", "f4,f4"])
def test_a_wrong_dtype_is_refused(saxpy, dtype):
    with pytest.raises(TypeError, match=r"saxpy: `x` is `const float\*` \(float32\), but got an"):
        saxpy[1, 4](1.0, np.zeros(4, dtype), floats(4), 4)


def test_the_dtype_message_has_the_cure_and_none_of_our_frames(saxpy):
    with pytest.raises(TypeError) as caught:
        saxpy[1, 4](1.0, np.zeros(4), floats(4), 4)
    assert str(caught.value) == (
        "saxpy: `x` is `const float*` (float32), but got an array of float64. "
        "Convert it with `.astype(np.float32)`, or change the parameter's type."
    )
    assert [frame.filename for frame in traceback.extract_tb(caught.tb)] == [__file__]


def test_earlier_good_launches_excuse_nothing(saxpy):
    x, y = gn.tensor(floats(4)), gn.zeros(4)
    saxpy[1, 4](1.0, x, y, 4)
    with pytest.raises(TypeError, match="a tensor of float64"):
        saxpy[1, 4](1.0, x, gn.zeros(4, np.float64), 4)
    with pytest.raises(TypeError, match="takes 4 arguments, but got 3"):
        saxpy[1, 4](1.0, x, y)
    with pytest.raises(TypeError, match=r"`a` is `float`.*arguments' order"):
        saxpy[1, 4](x, 1.0, y, 4)


@pytest.mark.parametrize(
    ("x", "told"),
    [
        ([1.0, 2.0], "type list"),
        ("abc", "the str 'abc'"),
        (0, "the int 0"),
        (np.float32(1), "the float32 1.0"),
        (ctypes.c_void_p(8), "type c_void_p"),
        (np.ma.zeros(4, np.float32), "mask"),
    ],
)
def test_a_pointer_takes_only_arrays(saxpy, x, told):
    with pytest.raises(TypeError, match=rf"`x` is `const float\*`.*{told}"):
        saxpy[1, 4](1.0, x, floats(4), 4)


@pytest.mark.parametrize(
    "view",
    [
        np.transpose,
        lambda a: a[::2],
        lambda a: a[::-1, 1::3],
        lambda a: a[2:, 1],
        np.asfortranarray,
    ],
)
def test_strides_make_no_difference(saxpy, view):
    x, whole = view(floats(4, 6)), floats(4, 6) * 10
    expected = whole.copy()
    y = view(whole)
    result = 2 * x + y
    saxpy[1, 32](2.0, x, y, x.size)
    np.testing.assert_array_equal(y, result)
    if np.shares_memory(y, whole):
        view(expected)[...] = result
        np.testing.assert_array_equal(whole, expected)


def test_the_same_array_twice_is_one_buffer(build):
    source = "__global__ void k(float* a, const float* b, float* c) { a[0] = 5; c[1] = b[0]; }"
    launch = build(source)["k"][1, 1]
    for array in floats(3), floats(6)[::2], gn.zeros(3):
        launch(array, array, array)
        assert np.asarray(array)[:2].tolist() == [5, 5]


@pytest.mark.parametrize(
    "views", [lambda a: (a[1:], a[:-1]), lambda a: (a, a[::-1]), lambda a: (a[::2], a[:4])]
)
def test_other_overlaps_with_a_written_array_are_refused(saxpy, views):
    whole = floats(8)
    with pytest.raises(ValueError, match="`x` and `y` overlap in memory"):
        saxpy[1, 4](1.0, *views(whole), 4)
    np.testing.assert_array_equal(whole, floats(8))


def test_interleaved_views_and_overlapping_inputs_are_fine(build, saxpy):
    a = floats(8)
    saxpy[1, 4](1.0, a[::2], a[1::2], 4)
    assert a.tolist() == [0, 1, 2, 5, 4, 9, 6, 13]
    add = build("__global__ void add(const float* a, const float* b, float* c) { *c = *a + *b; }")
    add["add"][1, 1](a[1:5], a[2:6], a[7:])
    assert a[7] == 3


def test_read_only_arrays_are_only_for_const_pointers(saxpy):
    ones, y = np.broadcast_to(np.float32(1), 4), floats(4)
    saxpy[1, 4](1.0, ones, y, 4)
    assert y.tolist() == [1, 2, 3, 4]
    with pytest.raises(ValueError, match=r"`y` .* read-only array. Declare the parameter `const`"):
        saxpy[1, 4](1.0, y, ones, 4)
    with pytest.raises(ValueError, match="elements share memory"):
        saxpy[1, 4](1.0, ones, np.lib.stride_tricks.as_strided(y, (2, 2), (4, 4)), 4)


def test_none_is_a_null_pointer_and_an_empty_array_is_not(build):
    launch = build("__global__ void k(const float* p, int* out) { *out = p == nullptr; }")["k"][
        1, 1
    ]
    out = gn.zeros(1, np.int32)
    for pointer, is_null in (None, 1), (floats(0), 0), (None, 1), (gn.zeros(0), 0):
        launch(pointer, out)
        assert out.item() == is_null


def test_void_and_char_pointers(build):
    source = "__global__ void k(const void* v, char* s) { s[0] = *(const char*)v; }"
    text = np.array(b"xyz")
    build(source)["k"][1, 1](np.array([65], np.int64), text)
    assert text == b"Ayz"


def test_threads_can_launch_one_kernel_at_once(saxpy):
    def work(a):
        x, y = gn.tensor(np.ones(8, np.float32)), gn.zeros(8)
        for _ in range(50):
            saxpy[1, 8](float(a), x, y, 8)
        return y.numpy().tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [[50 * a] * 8 for a in range(4)]


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
def test_a_failed_launch_leaves_numpy_arrays_alone(build):
    out = floats(4)
    with pytest.raises(gn.KernelError):
        build("__global__ void k(float* out) { out[threadIdx.x] = -1; }")["k"][1, 8](out)
    np.testing.assert_array_equal(out, floats(4))


class TestPyTorchOnTheHost:
    @pytest.fixture
    def torch(self):
        return pytest.importorskip("torch")

    def test_strided_tensors_are_written_back(self, saxpy, torch):
        x, y = torch.arange(6.0).reshape(2, 3), torch.zeros(3, 2)
        saxpy[1, 6](2.0, x, y.T, 6)
        assert torch.equal(y.T, 2 * x)

    def test_bfloat16(self, store, torch):
        out = torch.zeros(1, dtype=torch.bfloat16)
        store("__nv_bfloat16", "#include <cuda_bf16.h>")(1.5, out)
        assert out.item() == 1.5

    def test_refusals(self, saxpy, torch):
        with pytest.raises(TypeError, match=r"`x` .*float64"):
            saxpy[1, 4](1.0, torch.zeros(4).double(), floats(4), 4)
        with pytest.raises(TypeError, match=r"`x` .*detach"):
            saxpy[1, 4](1.0, torch.zeros(4, requires_grad=True), floats(4), 4)
        with pytest.raises(ValueError, match="elements share memory"):
            saxpy[1, 4](1.0, floats(4), torch.zeros(1).expand(4), 4)
