"""`gn.compile`: finding kernels and their signatures, macros, errors and warnings."""

import pickle

import numpy as np
import pytest

import gpu_notebook as gn

K = "__global__ void k(int* out) { *out = 7; }"
SPELLINGS = {
    "extern C": f'extern "C" {K}',
    "extern C block": f'namespace n {{ extern "C" {{ {K} }} }}',
    "static": f"static {K}",
    "namespaces": f"namespace a::b {{ namespace {{ {K} }} }}",
    "qualified": "namespace n { __global__ void k(int*); }" + K.replace("k(", "n::k("),
    "prototypes": f"__global__ void k(int*); __global__ void never(float); {K}",
    "array": "__global__ void k(int out[][1]) { out[0][0] = 7; }",
    "launch bounds": K.replace("void ", "void __launch_bounds__(64, 2)\n"),
    "restrict": K.replace("int*", "int* __restrict__ const"),
    "void first": K.replace("__global__ void", "void __global__"),
    "typedef": "typedef int* ints;" + K.replace("int*", "ints"),
    "own typedefs": f"typedef unsigned int uint;\n#define FLT_MAX 1\n{K}",
    "comments": "// __global__ void old(int x) {}\n" + K.replace("int*", "int* /* a, b */"),
    "CRLF and BOM": f"\ufeff#define A \\\r\n 1\r\n{K}\r\n// end \\",
    "default template": "template <class T = int>" + K.replace("int*", "T*"),
    "macro for global": "#define KERNEL __global__ void\n" + K.replace("__global__ void", "KERNEL"),
    "after a macro call": f"#define CALL(x)\nCALL(+)\n{K}",
    "keyword macros": f"{K}\n#define int long\n#define void 1\n#define T",
    "if": f"#if 0\n__global__ void k(float a) {{}}\n#else\n{K}\n#endif",
    "dead": f"#ifdef NO\ntemplate <class T> __global__ void t(T) {{}}\n#endif\n{K}",
    "device overload": f"__device__ void k() {{}}\n{K}",
}


def result(kernel):
    out = np.zeros(1, np.int32)
    kernel[1, 1](out)
    return out[0]


@pytest.mark.cuda_cpp
@pytest.mark.parametrize("source", SPELLINGS.values(), ids=SPELLINGS)
def test_ways_to_write_a_kernel(device, source):
    module = gn.compile(source)
    assert [name.split("::")[-1] for name in module] == ["k"]
    assert result(module["k"]) == 7
    with pytest.raises(TypeError, match="`out` is"):
        module["k"][1, 1](np.zeros(1))


@pytest.mark.parametrize("name", ["norm", "max", "größe", "核"])
def test_awkward_names(build, name):
    module = build(f"__global__ void {name}(int* ä) {{ *ä = 7; }}")
    assert result(module[name]) == 7
    assert f"{name}(int* ä)" in repr(module)


def test_a_kernel_with_many_parameters(cpu):
    names = [f"n{number}" for number in range(60)]
    parameters = ", ".join(f"int {name}" for name in names)
    module = gn.compile(
        f"__global__ void k(int* out, {parameters}) {{ *out = {'+'.join(names)}; }}"
    )
    out = np.zeros(1, np.int32)
    module["k"][1, 1](out, *range(60))
    assert out[0] == sum(range(60))


def test_kernels_made_by_macros(build):
    module = build("""
#define MAKE(name, op) __global__ void name(int* out) { *out = 6 op 2; }
MAKE(add, +)
MAKE(divide, /)
""")
    assert (result(module["add"]), result(module["divide"])) == (8, 3)
    with pytest.raises(TypeError, match=r"`argument 1` is `int32\*`"):
        module["add"][1, 1](1)


def test_a_module_lists_its_kernels_in_order(build, device):
    module = build("""
    __global__ void z(const float *x, int, float m[][2]) {}
    template <class T, int N> __global__ void t(T *x) {}
    namespace a { __global__ void k(void) {} }
    namespace b { __global__ void k() {} }""")
    assert repr(module) == (
        f"<module on {device}: z(const float* x, int, float m[][2]), t<class T, int N>(T* x), "
        "a::k(), b::k()>"
    )
    assert module["b::k"].module is module
    assert "z" in module
    assert 3 not in module
    with pytest.raises(KeyError, match="a::k or b::k"):
        module["k"]
    with pytest.raises(KeyError, match="no kernel or variable `y`; the module has z, t"):
        module["y"]


@pytest.mark.cuda_cpp
def test_defines_and_options(device):
    source = "__global__ void k(int* out) { T x = TWICE(N); if (ON && FLAG) *out = x - MINUS; }"
    defines = {"T": np.float32, "N": 4, "TWICE(x)": "2 * (x)", "ON": True, "FLAG": None}
    module = gn.compile(source, defines=defines, options=["-DMINUS=-1", "--std=c++14"])
    assert result(module["k"]) == 9
    assert module.source().startswith("#define T float\n")


def test_ptx_has_only_the_users_code(build):
    module = build("template <int N> __global__ void k(int* out) { *out = N; }")
    module["k"].specialize(12345)
    assert ".entry" in module.ptx()
    assert "12345" in module.ptx()
    assert "__gn_report" not in module.ptx()


@pytest.mark.cuda_cpp
@pytest.mark.parametrize(
    ("source", "line", "told"),
    [
        (
            "\n__global__ void k(int* out) {\n  *out = nope;\n}",
            3,
            r"nope.*\n    3 \|   \*out.*\n.*\^",
        ),
        ("__global__ void k(int* out) {\n  *out = 1;\n\n", 2, "expected"),
        ("__global__ void k(int) {}\n__global__ void k(float) {}", 2, "`k` is overloaded"),
        ("#if 1\n__global__ void k() { nope; }\n#endif", 2, r"\| __global__ void k"),
        ("\n#include <nope.h>", 2, "nope.h"),
        ("\n\n\0", 3, "U.0000"),
        ("// \ud800", 1, "U.D800"),
    ],
)
def test_errors_are_in_the_users_lines_and_names(device, source, line, told):
    with pytest.raises(gn.CompileError, match=told) as caught:
        gn.compile(source)
    assert caught.value.line == line
    assert "__gn" not in str(caught.value)


@pytest.mark.cuda_cpp
def test_warnings_point_at_the_caller(device):
    with pytest.warns(gn.CompileWarning, match="line 2: .*careful") as caught:
        gn.compile('\n#warning "careful"\n__global__ void k() {}')
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("arguments", "error", "told"),
    [
        ({"source": b"code"}, TypeError, "must be a string"),
        ({"source": " " * 5_000_000}, gn.CompileError, "the limit is 4,000,000"),
        ({"language": "opencl", "device": "cpu"}, gn.DeviceError, "only on opencl"),
        ({"language": "opencl", "check": True}, gn.DeviceError, "cannot run OpenCL C"),
        ({"language": "fortran"}, ValueError, "no language 'fortran'"),
        ({"check": True, "device": "cuda"}, gn.DeviceError, "only on cpu"),
        ({"output": [3]}, ValueError, "only for JavaScript"),
        ({"device": "tpu"}, gn.DeviceError, "no device 'tpu'"),
        ({"options": "-O3"}, TypeError, "list of strings"),
        ({"defines": ["N=1"]}, TypeError, "must be a dict"),
        ({"defines": {"1N": 1}}, ValueError, "not a name"),
        ({"defines": {"N": "1\n#error"}}, ValueError, "one line"),
        ({"defines": {"N": "1 /*"}}, ValueError, "past its own line"),
        ({"defines": {"N": "1 \\"}}, ValueError, "past its own line"),
        ({"defines": {"N": [1]}}, TypeError, "the macro N"),
        ({"defines": {"N": np.inf}}, ValueError, "INFINITY"),
    ],
)
def test_bad_input(arguments, error, told):
    with pytest.raises(error, match=told):
        gn.compile(**{"source": "", **arguments})


class TestTemplates:
    SOURCE = """
    template <class T, int N> __global__ void fill(T* out) {
      static_assert(N > 0, "N must be positive");
      out[threadIdx.x] = N;
    }
    template <> __global__ void fill<double, 1>(double* out) { *out = -1; }
    """

    @pytest.fixture
    def fill(self, build):
        return build(self.SOURCE)["fill"]

    def test_instances(self, fill):
        single, double = np.zeros(2, np.float32), np.zeros(1)
        fill.specialize("float", 3)[1, 2](single)
        fill.specialize(np.float64, 1)[1, 1](double)
        assert (single.tolist(), double[0]) == ([3, 3], -1)
        assert fill.specialize(single.dtype, np.int64(3)) is fill.specialize("float", 3)
        with pytest.raises(TypeError, match=r"fill<float, 3>: `out` is `T\*` \(float32\)"):
            fill.specialize("float", 3)[1, 1](double)

    def test_mistakes(self, fill):
        with pytest.raises(TypeError, match="fill is a template: give its <class T, int N>"):
            fill[1, 1]
        with pytest.raises(TypeError, match="not a template"):
            fill.specialize("int", 1).specialize(2)
        with pytest.raises(gn.CompileError, match="N must be positive") as caught:
            fill.specialize("int", 0)
        assert caught.value.line == 3
        with pytest.raises(gn.CompileError, match="fill<3>, declared as fill<class T, int N>"):
            fill.specialize(3)
        with pytest.raises(ValueError, match="template argument 1 of fill"):
            fill.specialize("int>); int x = (0", 1)


def test_the_debug_switch_shows_signatures_of_copies_too(cpu, capsys):
    source = "typedef float real; __global__ void scale(real a, const real* x) {}"
    data = pickle.dumps(gn.compile(source))
    assert list(pickle.loads(data)) == ["scale"]
    with gn.debug():
        assert list(pickle.loads(data)) == ["scale"]
    shown = capsys.readouterr().out
    assert "==== signature of scale ====\na: float32\nx: const float32*\n" in shown
    assert shown.count("\n==== ") > 1  # The stages of the device's compiler.
