"""Reading clang's errors and warnings, and rewording those that would puzzle a CUDA programmer."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from gpu_notebook.emulator import cccl
from gpu_notebook.emulator.llvm import child_launches, warnings
from gpu_notebook.toolchain import clang
from gpu_notebook.toolchain.diagnostics import Diagnostic
from gpu_notebook.toolchain.source import USER_FILE, Source

_MESSAGE = re.compile(
    r"(?:(?P<file>.*?):(?P<line>\d+):(?P<column>\d+): )?"
    r"(?P<level>fatal error|error|warning|note): (?P<text>.*?)(?: \[-W(?P<group>\S+)\])?$"
)
# For an undeclared `y`, clang offers the member of any struct that has one.
_MEMBER_GUESS = re.compile(
    r"(?<=^use of undeclared identifier ')(\w+)'; did you mean '(?!std::|thrust::)\w+::\1'\?"
)
_REWORDINGS = {
    _MEMBER_GUESS.pattern: r"\1'",
    r"^kernel launch from __device__ or __global__ function.*": child_launches.NEEDS_FLAG,
    r"^use of undeclared identifier 'cudaStream(TailLaunch|FireAnd).*": child_launches.NEEDS_FLAG,
    r"^reference to __host__ variable ('\w+').*": (
        r"\1 is a host variable: declare it `__device__` or `__constant__`"
    ),
    r"^variable length arrays in C\+\+ are a Clang extension": (
        "an array's length must be a constant, unless it is declared `extern __shared__`"
    ),
    r"^(UTF-\d+) .*?byte order mark detected in '(?:.*[/\\])?(.*)', but encoding.*": (
        r"\2 is in the \1 encoding. Save it as UTF-8."
    ),
    r"^cannot compile this non-scalar arg to printf yet": (
        "printf takes only numbers and pointers: pass a struct's members, as in `threadIdx.x`, "
        "and convert a `half` to `float`"
    ),
    # These are right for nvcc, so clang's words alone would not say what to change.
    r"^cannot jump from switch statement to this case label": (
        r"\g<0>: put braces around the earlier case that declares a variable"
    ),
    r"^cast from pointer to smaller type .* loses information": r"\g<0>: cast it to `size_t`",
    r"^arithmetic on (?:a pointer|pointers) to void": r"\g<0>: cast to `char*` first",
    r"^__shared__ variable '\w+' cannot be 'extern'": (
        r"\g<0> unless it is an array with no length, as in `extern __shared__ float s[];`"
    ),
    r"^initialization is not supported for __shared__ variables": (
        r"\g<0>: assign to it in the kernel. Its type's constructor must do nothing"
    ),
    r"^__constant__, __device__, and __managed__ are not allowed on non-static local.*": (
        r"\g<0>: declare it outside the function, or as `__shared__` alone"
    ),
    r"^'.*?' is deprecated: gn: (.*)": r"\1",
    r"__gn_(?:threadIdx|blockIdx)\b": "uint3",
    r"__gn_(?:blockDim|gridDim)\b": "dim3",
}
_WITHOUT_MAIN = {
    r"^no template named 'texture'.*": (
        "only a program with a main() can bind a texture reference, and CUDA 12 has removed them: "
        "give the kernel a cudaTextureObject_t parameter, and pass it a gn.Texture"
    ),
    r"^'(iostream|vector|string|chrono|random|fstream|iomanip)' file not found": (
        r"<\1> is for host code: leave it out. A kernel can print with printf"
    ),
    r"^use of undeclared identifier cudaConfigureCall": (
        "`<<<...>>>` is host code: launch from Python, as kernel[grid, block](arguments)"
    ),
    r"^use of undeclared identifier '(cuda(?:Malloc|Memcpy|Memset|Free|Device)\w*)'.*": (
        r"`\1` is host code: leave it out, and pass NumPy arrays or tensors from Python"
    ),
}
# With how the names of their functions, types and constants start.
_LIBRARIES = {
    "cuBLAS": "cublas[A-Z]|CUBLAS(?:LT|XT)?_",
    "cuFFT": "cufft[A-Z]|CUFFT_|fftwf?_",
    "cuRAND": "curand[A-Z]|CURAND_",
    "cuSPARSE": "cusparse[A-Z]|CUSPARSE_",
    "cuSOLVER": "cusolver[A-Z]|CUSOLVER_",
    "cuDNN": "cudnn[A-Z]|CUDNN_",
    "cuTENSOR": "cutensor[A-Z]|CUTENSOR_",
    "cuFile": "cuFile[A-Z]|CUfile|CU_FILE_",
    "CUPTI": "cupti[A-Z]|CUpti_|CUPTI_",
    "NCCL": "nccl[A-Z]|NCCL_",
    "NPP": "npp[isA-Z]|Npp[isA-Z\\d]|NPP_",
    "NVML": "nvml[A-Z]|NVML_",
    "NVRTC": "nvrtc[A-Z]|NVRTC_",
    "nvJitLink": "nvJitLink[A-Z]|NVJITLINK_",
    "nvJPEG": "nvjpeg[A-Z]|NVJPEG_",
}
_UNDECLARED = "^(?:use of undeclared identifier|unknown type name)"
_IN_PROGRAMS = {
    rf"{_UNDECLARED} '((?:{start})\w*)'.*": (
        rf"`\1` is not supported on cpu: if {name} has it, use the cuda device"
    )
    for name, start in _LIBRARIES.items()
} | {
    rf"{_UNDECLARED} '(cu(?:da)?[A-Z]\w*|CU[a-z]\w*)'$": (
        r"the cpu device's CUDA runtime has no `\1`: if CUDA has, use the cuda device"
    ),
    r"^(no matching .*|reference to __host__ .*) 'cudaDeviceSynchronize'(: decl| in).*": (
        "since CUDA 12 a kernel cannot call cudaDeviceSynchronize. To go on after its children, "
        "launch a kernel as kernel<<<grid, block, 0, cudaStreamTailLaunch>>>, with -rdc=true"
    ),
    r"^no matching function for call to '(cuda[A-Z]\w*)': declare it `__device__`": (
        r"`\1` is for host code here. With -rdc=true, kernels can launch, make streams and "
        "events, allocate, copy and fill asynchronously, and ask for errors"
    ),
    r"^no (?:member|type|template) named '(\w+)' in [a-z ]*'((?:at|torch|c10|pybind11)\b.*?)'.*": (
        r"`\2::\1` is not in the emulated GPU's part of PyTorch's C++ API. If PyTorch has it, do "
        "that step in Python"
    ),
    r"^static assertion failed .*: gn: (.*)": r"\1",
    r"^'((?:torch|ATen|c10|pybind11|THC)/.+)' file not found": (
        r"<\1> is not in the emulated GPU's part of PyTorch's C++ API"
    ),
    r"^'(helper_\w+\.h)' file not found": (
        r"\1 is part of NVIDIA's cuda-samples, not of CUDA: copy it beside the program"
    ),
}
_NOT_VIABLE = re.compile(r"candidate .*?(?:not viable|ignored): (.*)")


def read_messages(log: str, source: Source) -> Iterator[tuple[str, Diagnostic]]:
    """Each with its level. One inside a header moves to the user's line that led to it."""
    guessed = set()
    for includer, (first, *notes) in _groups(log):
        if (place := first.group("file", "line", "column")) in guessed:
            continue  # It follows from clang's guess.
        if _MEMBER_GUESS.search(first["text"]):
            guessed.add(place)
        said = cccl.explanation(first["text"], first["file"] or "", source.is_program)
        level, text = first["level"], said or _reworded(first["text"], notes, source)
        if level == "warning" and not _is_shown(first, source):
            continue
        if in_header := _is_users_header(first["file"] or "", source):
            text = f"in {Path(first['file']).name}, line {first['line']}: {text}"
        own = next((match for match in (first, *notes) if match["file"] == USER_FILE), None)
        if own is None or (level == "warning" and own is not first):
            is_included = in_header or (level != "warning" and first["file"])
            yield level, Diagnostic(text, includer if is_included else None)
            continue
        # A missing brace may be found just past the user's text.
        line = min(int(own["line"]), source.text.count("\n") + 1)
        yield level, Diagnostic(text, line, source.column(line, int(own["column"])))


def _is_shown(warning: re.Match[str], source: Source) -> bool:
    code = ""
    if warning["file"] == USER_FILE:
        line = int(warning["line"])
        code = source.line(line)[source.column(line, int(warning["column"])) - 1 :]
    return warnings.is_shown(warning["group"], warning["text"], code)


def _is_users_header(file: str, source: Source) -> bool:
    """In a folder that `-I` names, which may hold this package too."""
    folders = tuple(x.removeprefix("-I") for x in source.options if x.startswith("-I"))
    ours = str(Path(__file__).parents[2]), str(clang.executable().parent)
    return file.startswith(folders) and not file.startswith(ours)


def _groups(log: str) -> list[tuple[int | None, list[re.Match[str]]]]:
    """Each message with its notes, and the user's `#include` line that clang last named."""
    groups: list[tuple[int | None, list[re.Match[str]]]] = []
    includer = None
    for row in log.splitlines():
        if included := re.match(rf"In file included from {USER_FILE}:(\d+):", row):
            includer = int(included[1])
        elif (match := _MESSAGE.match(row)) and match["level"] != "note":
            groups.append((includer, [match]))
        elif match and groups and not match["text"].startswith("to match this"):
            groups[-1][1].append(match)
    return groups


def _reworded(text: str, notes: Sequence[re.Match[str]], source: Source) -> str:
    reasons = [found[1] for note in notes if (found := _NOT_VIABLE.match(note["text"]))]
    if any(reason.startswith("call to __host__ function") for reason in reasons):
        text += ": declare it `__device__`"
    elif any(reason.startswith("call to __device__ function") for reason in reasons):
        text += ": declare the function that calls it `__device__`"
    elif len(reasons) == 1:
        text += f": {reasons[0]}"
    rewordings = _REWORDINGS | (_IN_PROGRAMS if source.is_program else _WITHOUT_MAIN)
    for pattern, replacement in rewordings.items():
        text = re.sub(pattern, replacement, text)
    return text
