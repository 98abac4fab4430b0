"""What the stand-in's compilers make and accept, against the real CuPy's, which need no GPU."""

import itertools
import re
import warnings
from pathlib import Path

import numpy as np
import pytest

from gpu_notebook.backends.cuda import headers, nvrtc
from gpu_notebook.standins.for_cupy.array import hold
from gpu_notebook.standins.for_cupy.conversion import empty
from gpu_notebook.standins.for_cupy.jit import ufuncs
from gpu_notebook.standins.for_cupy.jit.values import Data
from gpu_notebook.standins.for_cupy.kernels import compiling
from gpu_notebook.standins.for_cupy.kernels import nvrtc as rules
from gpu_notebook.standins.for_cupy.kernels.elementwise import ElementwiseKernel
from gpu_notebook.standins.for_cupy.kernels.reduction import ReductionKernel
from gpu_notebook.standins.for_cupy.ufuncs import BY_NAME
from gpu_notebook.toolchain.source import Source

cupy = pytest.importorskip("cupy")


def result_type(apply, *args):
    try:
        return apply(*args)
    except TypeError:
        return None


@pytest.mark.parametrize("mode", ["cuda", "numpy"])
def test_a_ufunc_of_numbers_has_cupys_type(mode):
    from cupyx.jit import _compile, _cuda_types

    def theirs(name, types):
        scope = _compile.Environment(mode, {}, {}, None, _compile.Generated())
        given = [_compile.Data("x", _cuda_types.Scalar(x)) for x in types]
        return str(_compile._call_ufunc(getattr(cupy, name), given, None, scope).ctype.dtype)

    def ours(name, types):
        return str(ufuncs.apply(BY_NAME[name], [Data("x", x) for x in types], mode).type)

    wrong = []
    for name in sorted(ufuncs._EXPRESSIONS.keys() & BY_NAME.keys()):
        for types in itertools.product(map(np.dtype, "?bBiIlLefdF"), repeat=BY_NAME[name].nin):
            with warnings.catch_warnings(action="ignore"):
                try:
                    expected = result_type(theirs, name, types)
                except NotImplementedError:  # CuPy cannot inline a few of its own.
                    continue
                if (found := result_type(ours, name, types)) != expected:
                    wrong.append((name, "".join(x.char for x in types), found, expected))
    assert not wrong


def test_nvrtc_takes_generated_kernels_with_our_headers_and_with_cupys(monkeypatch):
    operation = "z = conj(x) * y[i] + C(abs(x), _ind.size()); h = max(h, float16(1)) + y.size()"
    each = ElementwiseKernel("C x, raw C y", "C z, float16 h", operation)
    total = ReductionKernel("T x", "T y", "x * x", "max(a, b)", "y = a / _in_ind.size()", "0")
    x, halves = empty((20, 20), "F"), empty((20, 20), "e")
    for array in x, halves:
        array._array[...] = 1
    each(hold(x._array.T), hold(x._array[::-1]), empty(x.shape, "F"), halves)
    total(halves, axis=0)
    texts = [compiling.HEADERS + kernel.cached_code for kernel in (each, total)]
    assert all(nvrtc.compile_source(Source(text), 75).ptx for text in texts)
    others = {name: text for name, text in headers.headers().items() if "cupy/" not in name}
    monkeypatch.setattr(headers, "headers", lambda: others)
    options = (f"-I{Path(cupy.__file__).parent / '_core' / 'include'}",)
    assert all(nvrtc.compile_source(Source(text, options=options), 75).ptx for text in texts)


@pytest.mark.parametrize("header", rules.KNOWN_HEADERS)
def test_what_is_taken_away_is_what_nvrtc_lacks(header):
    from cupy.cuda.compiler import CompileException, _NVRTCProgram

    uses = [f"sizeof({name})" for name in (*rules.MACROS.split(), *rules.TYPES)]
    has = {f"sizeof({name})" for name in rules.KNOWN_HEADERS[header].split()}
    if header == "cuda_runtime.h":  # Else there would be more errors than NVRTC lists.
        uses = [f"{name}(1)" for name in rules.UNARY.split()]
        uses += [f"{name}({x})" for name in rules.BINARY.split() for x in ("1, 1", "1.f, 1.")]
    text = f"#include <{header}>\n" + "".join(
        f"__device__ float f{at}() {{ return {use}; }}\n" for at, use in enumerate(uses)
    )
    folders = Path(cupy.__file__).parent / "_core" / "include", *nvrtc._include_folders()
    with pytest.raises(CompileException) as caught:
        _NVRTCProgram(text, "k.cu").compile(("--std=c++17", *(f"-I{x}" for x in folders)))
    refused = {uses[int(n) - 2] for n in re.findall(r"k\.cu\((\d+)\): error", str(caught.value))}
    assert refused == set(uses) - has
