"""What the cpu device says when a kernel goes wrong, and what kernels print."""

import re

import numpy as np
import pytest

import gpu_notebook as gn

SAXPY = """
__global__ void saxpy(float a, const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = a * x[i] + y[i];
}"""
DECLARATIONS = (
    "__constant__ int table[3]; __device__ int counts[3]; extern __shared__ int dynamic[]; "
    "__device__ int walk(int* q, int n) { return n ? walk(q + 1, n - 1) + 1 : *q; } "
    "__device__ int endless(int n) { return endless(n + 1) + 1; }"
)


def kernel(statements):
    """The statements are on line 3."""
    source = f"""{DECLARATIONS}
        __global__ void k(int* p) {{ int t = threadIdx.x;
          {statements}
        }}"""
    return gn.compile(source, device="cpu", check=False)["k"]  # Many of them race too.


def fault(launch, *arguments):
    with pytest.raises(gn.KernelError) as caught:
        launch(*arguments)
    return caught.value


def test_the_whole_message():
    launch = gn.compile(SAXPY, device="cpu")["saxpy"][4, 256]
    x, y = np.ones(1024, np.float32), np.ones(1000, np.float32)
    error = fault(launch, 2.0, x, y, 1000)
    assert (error.kind, error.line) == ("out-of-bounds", 4)
    assert str(error) == (
        "out-of-bounds read in saxpy, line 4\n"
        "    4 |   y[i] = a * x[i] + y[i];\n"
        "  thread (232, 0, 0) of block (3, 0, 0) read y[1000], but y has 1000 elements.\n"
        "  4 blocks of 256 are 1024 threads: guard the access with `if (i < n)`."
    )
    assert (y == 1).all()
    launch = gn.compile(SAXPY.replace(" + y[i]", ""), device="cpu")["saxpy"][4, 256]
    assert str(fault(launch, 2.0, x, y, 1000)) == (
        str(error)
        .replace("read in", "write in")
        .replace("read y", "wrote y")
        .replace(" + y[i]", "")
    )


@pytest.mark.parametrize(
    ("statements", "thread", "deed"),
    [
        ("p[t - 1] = 1;", 0, "wrote p[-1], but p has 40 elements."),
        ("p[t - 1u] = 1;", 0, "wrote p[4294967295], but"),
        ("p[t] = p[2 * t];", 20, "read p[40], but"),
        ("p[t * t] = 1;", 7, "wrote p[49], but"),
        ("if (t == 33) p[40] = 1;", 33, "wrote p[40], but"),
        ("atomicAdd(p + t + 1, 1);", 39, "updated p[40], but"),
        ("*(long long*)(p + 39) = 1;", 0, "wrote 8 bytes from p[39], but"),
        ("memcpy(p, p + 1, 160);", 0, "read p[40], but"),
        ("memset(p, 1, 160 + (t == 5));", 5, "wrote p[40], but"),
        ("__shared__ int s[40]; s[t + 1] = 1;", 39, "wrote s[40], but s has 40 elements."),
        ("__shared__ int s[4][8]; s[t][1] = 1;", 4, "wrote s[4][1], but s has 4 x 8 elements."),
        ("dynamic[t] = 1;", 16, "dynamic has 16 elements.\n  The launch gave it 64 bytes"),
        ("int a[3] = {t, 2, 3}; p[t] = a[t];", 3, "read a[3], but a has 3 elements."),
        ("int a[3]; a[t - 1] = 1; p[t] = a[t];", 0, "wrote a[-1], but"),
        ("p[t] = table[t];", 3, "read table[3], but table has 3 elements."),
        ("counts[t] = 1;", 3, "wrote counts[3], but"),
        ("int* q = nullptr; q[t] = 1;", 0, "wrote through a null pointer."),
        ("*(int*)0x123456789000 = 1;", 0, "wrote at address 0x123456789000, which is in no array"),
        ("__shared__ int s[64]; (t % 2 ? p : s)[t + 1] = 1;", 39, "wrote p[40], but"),
        ("int* rows[] = {counts, p}; rows[t < 3][-1] = 1;", 0, "wrote p[-1], but"),
        ('printf("%s", (char*)(p + 40));', 0, "read p[40], but"),
    ],
)
def test_every_kind_of_memory_is_checked(statements, thread, deed):
    before, p, after = (gn.tensor(np.zeros(40, np.int32), device="cpu") for _ in range(3))
    error = fault(kernel(statements)[1, 40, 64], p)
    assert (error.kind, error.line) == ("out-of-bounds", 3)
    assert f"thread ({thread}, 0, 0) of block (0, 0, 0)" in str(error)
    assert deed in str(error)
    assert not before.numpy().any()
    assert not after.numpy().any()


def test_the_guard_suits_the_kernel():
    def advice(launch):
        return str(fault(launch, np.zeros(40, np.int32))).partition("elements.\n  ")[2]

    assert advice(kernel("p[t] = 1; __syncthreads();")[1, 64]) == (
        "The block has 64 threads: guard the access with `if (t < n)`.\n"
        "  Do not return early: every thread must still reach each barrier and warp operation."
    )
    image = kernel("p[threadIdx.y * blockDim.x + t] = 1;")
    assert advice(image[1, (7, 8)]) == (
        "The launch has 7 x 8 threads: guard the access with an `if` on each axis. "
        "If there is one, check the index."
    )
    assert advice(kernel("p[40 + t] = 1;")[1, (7, 8)]) == ""
    assert advice(image[1, 64]) == "The block has 64 threads: guard the access with an `if`."


def test_a_guard_whose_limit_is_too_large_is_not_asked_for_again():
    launch = gn.compile(SAXPY.replace("y[i] =", "if (i < n) y[i] ="), device="cpu")["saxpy"][4, 256]
    x, y = np.ones((2, 1000), np.float32)
    told = str(fault(launch, 2.0, x, y, 1024))
    assert told.endswith("x has 1000 elements.\n  `n` is 1024: is that more than x holds?")


def test_none_is_named():
    assert "wrote p[0], but p is None" in str(fault(kernel("p[t] = 1;")[1, 4], None))


def test_a_pointer_in_a_struct_is_named():
    source = "struct V { float* data; }; __global__ void k(V v) { v.data[threadIdx.x] = 1; }"
    view = np.array((np.zeros(3, np.float32),), [("data", "O")])
    error = fault(gn.compile(source, device="cpu")["k"][1, 4], view)
    assert "wrote v.data[3], but v.data has 3 elements" in str(error)


def test_the_lowest_faulty_block_is_reported_in_three_dimensions():
    launch = kernel("p[blockIdx.z * blockIdx.y * threadIdx.y * threadIdx.z] = 1;")
    error = fault(launch[(50, 3, 3), (2, 3, 3)], np.zeros(4, np.int32))
    assert "thread (0, 2, 2) of block (0, 1, 1) wrote p[4]" in str(error)


@pytest.mark.parametrize(
    ("statements", "kind", "line", "told"),
    [
        ("assert(t < 35);", "assert", 3, r"thread \(35, 0, 0\).*`t < 35` is false"),
        ("p[t] = 5 / (t - 20);", "crash", 3, r"thread \(20, 0, 0\).*divided an integer by zero"),
        ("p[t] = 5ull % p[0];", "crash", 3, "division by zero"),
        ("if (t == 7) __trap();", "crash", 3, r"thread \(7, 0, 0\).*__trap"),
        ("p[t] = endless(t);", "crash", 1, "stack overflow"),
        ("p[t] = walk(p, t + 1);", "out-of-bounds", 1, r"read p\[40\]"),
    ],
)
def test_other_faults_leave_the_kernel_usable(statements, kind, line, told):
    launch, p = kernel(f"if (blockIdx.x) {{ {statements} }} else p[t] = t;"), np.zeros(40, np.int32)
    launch[1, 40](p)
    assert p.tolist() == list(range(40))
    error = fault(launch[2, 40], p)
    assert (error.kind, error.line) == (kind, line)
    assert re.search(told, str(error))
    launch[1, 40](p)


def test_a_fault_ends_blocks_that_wait_for_the_faulty_one():
    launch = kernel("if (blockIdx.x == 0) p[t + 1] = 1; else while (!atomicAdd(p, 0)) {}")
    assert fault(launch[8, 1], np.zeros(1, np.int32)).kind == "out-of-bounds"


def test_printf_formats_as_c_does(capsys):
    kernel(
        r'printf("%d|%5s|%-6.2f|%lld|%c|%u|%#x|%e|%*d|100%%\n",'
        r' -3, "hi", 1.5f, 1ll << 40, 65, -1, 255, 1e10, 3, 7);'
    )[1, 1](None)
    expected = "-3|   hi|1.50  |1099511627776|A|4294967295|0xff|1.000000e+10|  7|100%\n"
    assert capsys.readouterr().out == expected


def test_blocks_print_in_order(capsys):
    kernel(r'printf("%d\n", blockIdx.x * 40 + t);')[100, 40](None)
    assert capsys.readouterr().out.split() == list(map(str, range(4000)))


def test_what_was_printed_before_a_fault_is_shown(capsys):
    fault(kernel(r'printf("so far\n"); *p = 1;')[1, 1], None)
    assert capsys.readouterr().out == "so far\n"


def test_too_long_a_printf_is_cut_and_says_so(capsys):
    kernel(r'printf("%8191d\n", 1); printf("%8192d\n", 2);')[1, 1](None)
    whole, cut = capsys.readouterr().out.splitlines()
    assert whole == f"{1:8191}"
    assert cut == f"{2:8192}[The rest is lost: one printf may print 8 KB.]"


def test_too_much_output_is_cut_and_says_so(capsys):
    kernel(r'printf("%1000d\n", t);')[100, 100](None)
    *lines, last = capsys.readouterr().out.splitlines()
    assert {len(line) for line in lines} == {1000}
    assert last == "[The rest is lost: one launch may print 8 MB.]"
