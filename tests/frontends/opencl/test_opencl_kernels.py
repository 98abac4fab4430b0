"""OpenCL C through `gn.compile`. Few modules and few group sizes, since each is a build."""

import pickle
import threading

import numpy as np
import pytest

import gpu_notebook as gn

SOURCE = """
__kernel void saxpy(REAL a, __global const REAL* x, __global REAL* y) {
  int i = get_global_id(0);  // No printf here.
  y[i] += a * x[i];
}
__kernel __attribute__((reqd_work_group_size(4, 2, 1)))
void flip(__global long* out, __constant long* table, __local long* tile) {
  int i = get_local_id(1) * 4 + get_local_id(0);
  tile[i] = table[i] + get_group_id(1);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_group_id(1) * 8 + i] = tile[7 - i];
}
__kernel void cross(__global float3* v, float3 by, uchar more, __global int* none) {
  v[get_global_id(0)] += by + (float)(more + !none);
}
"""
TYPES = """
typedef double real;
typedef float pair[2];
typedef struct { int id; pair xy; } Point;
struct Body { float3 at; real mass; Point near[2]; union { int i; float f; } u; };
#define OPAQUE(NAME) typedef struct { short a, b; } NAME
OPAQUE(Hidden);
kernel void read(global const struct Body* b, Point p, Hidden h, global real (*out)[2]) {
  out[0][0] = b[1].at.z; out[0][1] = b[1].mass; out[1][0] = b[1].near[1].xy[1];
  out[1][1] = p.id + p.xy[0] + h.b;
}
"""
POINT = np.dtype([("id", "i4"), ("xy", "f4", 2)])
BODY = {
    "names": ["at", "mass", "near"],
    "formats": [("f4", 3), "f8", (POINT, 2)],
    "offsets": [0, 16, 24],
    "itemsize": 64,
}


@pytest.fixture(scope="module")
def module():
    return gn.compile(SOURCE, "OpenCL", defines={"REAL": np.float32})


def ones(count=8):
    return np.ones(count, np.float32)


def test_arrays_of_any_strides_and_tensors(module):
    assert (list(module), module.device) == (["saxpy", "flip", "cross"], "opencl")
    x, y = np.arange(8, dtype=np.float32), ones(16)
    module["saxpy"][2, 4](2, x[::-1], y[::2])
    assert y[::2].tolist() == (1 + 2 * x[::-1]).tolist()
    assert (y[1::2] == 1).all()
    total = gn.tensor(x, device="opencl")
    for _ in range(3):
        module["saxpy"][2, 4](1.0, total, total)
    assert 0 < module["saxpy"][2, 4].time(1, total, total).best < 1
    assert np.asarray(total).tolist() == (8 * x).tolist()


def test_threads_share_a_kernel(module):
    x, totals = gn.tensor(ones(), device="opencl"), {}

    def add(step):
        totals[step] = y = gn.tensor(0 * ones(), device="opencl")
        for _ in range(700):
            module["saxpy"][2, 4](step, x, y)

    threads = [threading.Thread(target=add, args=(step,)) for step in (1.0, 2.0, 3.0)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert {step: set(y.tolist()) for step, y in totals.items()} == {
        n: {700 * n} for n in (1, 2, 3)
    }


def test_local_and_constant_memory(module):
    import pyopencl

    table = np.arange(8) << 40
    table.flags.writeable = False
    for local in gn.LocalMemory(64), pyopencl.LocalMemory(64):
        out = np.zeros((2, 8), np.int64)
        module["flip"][(1, 2), (4, 2)](out, table, local)
        assert (out == table[::-1] + np.arange(2)[:, None]).all()


def test_sizes_are_checked_on_the_short_cut_too(module):
    launch, out = module["flip"][1, (4, 2)], gn.tensor(np.arange(8), device="opencl")
    table = gn.tensor(out)
    launch(out, table, gn.LocalMemory(64))
    for local, error, told in [
        (64, TypeError, r"`tile` is `__local long\*`.*gn.LocalMemory"),
        (gn.LocalMemory(12), ValueError, "each element takes 8"),
        (gn.LocalMemory(1 << 30), ValueError, "1,073,741,824 bytes, and a group"),
    ]:
        with pytest.raises(error, match=told):
            launch(out, table, local)
    limit = module["flip"]._device.adapter.handle.max_constant_buffer_size
    with pytest.raises(ValueError, match="`table` is `__constant`"):
        launch(out, gn.empty(limit // 8 + 1, np.int64, device="opencl"), gn.LocalMemory(64))
    assert out.tolist() == list(range(8))[::-1]


def test_vectors_of_three_take_the_room_of_four(module):
    v = np.zeros((4, 4), np.float32)
    module["cross"][1, 4](v, (1, 2, 3), 255, None)
    assert (v[:, :3] == [257, 258, 259]).all()
    with pytest.raises(TypeError, match="the last axis must be 4"):
        module["cross"][1, 4](np.zeros((4, 3), np.float32), (1, 2, 3), 0, None)
    with pytest.raises(OverflowError, match="`more`"):
        module["cross"][1, 4](v, (1, 2, 3), 256, None)


def test_typedefs_and_structs():
    launch = gn.compile(TYPES, "opencl")["read"][1, 1]
    bodies, out = np.zeros(2, BODY), np.zeros((2, 2))
    bodies[1] = ((1, 2, 3), 0.1, [(0, (4, 5)), (0, (6, 7))])
    point, hidden = np.array((10, (0.5, 0)), POINT), np.array((1, 100), "i2,i2")
    launch(bodies, point, hidden, out)
    assert out.tolist() == [[3, 0.1], [7, 110.5]]
    wrong = np.zeros(2, BODY | {"formats": [("f4", 3), "i8", (POINT, 2)]})
    with pytest.raises(TypeError, match="At byte 16 the dtype has int64, not float64"):
        launch(wrong, point, hidden, out)
    with pytest.raises(TypeError, match=r"`out` is .*astype\(np.float64\)"):
        launch(bodies, point, hidden, ones(4))
    with pytest.raises(TypeError, match="`h` is `Hidden`"):
        launch(bodies, point, point, out)


@pytest.mark.parametrize(
    ("use", "error", "told"),
    [
        (lambda m: m["saxpy"][2, 4](2, np.ones(8), ones()), TypeError, "`x` is .*float64"),
        (lambda m: m["saxpy"][2, 4](2, ones()), TypeError, "takes 3 arguments"),
        (lambda m: m["saxpy"][2, 4](2, ones(), gn.zeros(8, device="cpu")), TypeError, "on cpu"),
        (lambda m: m["saxpy"][1, 1 << 20], ValueError, r"saxpy\[groups, group_size\]"),
        (lambda m: m["saxpy"][2, 4, 64], ValueError, r"gn.LocalMemory\(64\)"),
        (lambda m: m["flip"][1, 8], ValueError, r"reqd_work_group_size.*\(4, 2, 1\)"),
        (lambda m: m["saxpy"][2, 4].profile(2, ones(), ones()), gn.DeviceError, "only on cpu"),
        (lambda m: m.ptx(), gn.DeviceError, "no PTX"),
        (lambda m: gn.LocalMemory(0), ValueError, "at least one byte"),
        (lambda m: gn.compile("", device="opencl"), gn.DeviceError, "on cuda or cpu"),
        (lambda m: gn.compile("", "opencl", options=["-no"]), gn.CompileError, "options"),
    ],
)
def test_refusals(module, use, error, told):
    with pytest.raises(error, match=told):
        use(module)


@pytest.mark.parametrize(
    ("source", "line", "told"),
    [
        ("\ufeffkernel void f() {\r\n  /* é */ nope = N;\r\n}", 2, "'nope'.*\n.*\n +\\| {11}\\^"),
        ("kernel void f() {\n  int i = threadIdx.x;\n}", 2, "OpenCL C has `get_local_id"),
        ("kernel void f() {\n  int i;\n\n", 2, "at the end of the source"),
        ("\nkernel void f(read_only image2d_t picture) {}", 2, "`picture` is `image2d_t`"),
    ],
)
def test_errors_have_their_line(source, line, told, capfd):
    with pytest.raises(gn.CompileError, match=told) as caught:
        gn.compile(source, "opencl", defines={"N": 1})
    assert caught.value.line == line
    assert capfd.readouterr().err == ""


def test_a_kernel_with_an_image_stops_no_other():
    module = gn.compile(
        """kernel void twice(global int* x) { x[get_global_id(0)] *= 2; }
        kernel void peek(image2d_t picture, sampler_t s, global int* out) {
          *out = read_imagei(picture, s, (int2)0).x;
        }""",
        "opencl",
    )
    module["twice"][1, 2](x := np.int32([1, 2]))
    assert x.tolist() == [2, 4]
    with pytest.raises(gn.CompileError, match="`picture` is `image2d_t`") as caught:
        module["peek"][1, 1](x, 0, x)
    assert caught.value.line == 2


def test_a_software_adapter_finds_a_write_past_the_end():
    name = next(a.name for a in gn.adapters() if a.kind == "software" and "opencl" in a.name)
    saxpy = gn.compile(SOURCE, "opencl", device=name, defines={"REAL": np.float32})["saxpy"]
    y = ones(6)
    with pytest.raises(gn.KernelError, match=r"wrote y\[6\], but y has 6 elements") as caught:
        saxpy[2, 4](2, ones(6), y)
    assert caught.value.kind == "out-of-bounds"
    assert (y == 1).all()


def test_kernels_pickle_as_source(module):
    y = ones()
    pickle.loads(pickle.dumps(module["saxpy"]))[2, 4](2, y, y)
    assert (y == 3).all()


def test_tensors_leave_only_as_copies():
    x = gn.tensor([1.0, 2.0], device="opencl")
    assert repr(x) == "tensor([1., 2.], dtype=float32, device='opencl')"
    assert np.from_dlpack(x, device="cpu").tolist() == x.to("cpu").tolist() == [1, 2]
    with pytest.raises(BufferError, match="gives a copy"):
        np.from_dlpack(x)
