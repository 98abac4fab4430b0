"""Running clang on a user's CUDA C++."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from gpu_notebook.emulator import cccl
from gpu_notebook.emulator.llvm import (
    casts,
    child_launches,
    index_checks,
    kept_arrays,
    unoptimised,
    warp_size,
)
from gpu_notebook.emulator.llvm.messages import read_messages
from gpu_notebook.emulator.llvm.percents import with_percents_doubled
from gpu_notebook.emulator.options import device_options
from gpu_notebook.errors import CompileError, DeviceError
from gpu_notebook.toolchain import cache, clang, files
from gpu_notebook.toolchain.diagnostics import Diagnostic, compile_error
from gpu_notebook.toolchain.hints import with_hints
from gpu_notebook.toolchain.source import Source

INCLUDE = Path(__file__).parent.with_name("include")
_PRELUDE = INCLUDE / "prelude.h"
_DEVICE_RUNTIME = "-include", str(INCLUDE / "device_runtime.h")
_RUNTIME_NAME = re.compile(r"['`]cuda[A-Z]")
_TRIPLE = "nvptx64-nvidia-cuda"

# Every pass of -O1 but forceattrs, always-inline and sroa. The others would delete or merge the
# faulty accesses and endless loops that users must hear of, and move code across barriers.
DISABLED_PASSES = (
    "adce,alignment-from-assumptions,alloc-token,annotation-remarks,annotation2metadata,bdce,"
    "called-value-propagation,cg-profile,constmerge,coro-annotation-elide,coro-cleanup,coro-early,"
    "coro-elide,coro-split,deadargelim,declare-to-assign,div-rem-pairs,drop-unnecessary-assumes,"
    "early-cse,ee-instrument,elim-avail-extern,float2int,function-attrs,globaldce,globalopt,"
    "indvars,infer-alignment,inferattrs,inject-tli-mappings,inline,instcombine,instsimplify,"
    "ipsccp,libcalls-shrinkwrap,licm,loop-deletion,loop-distribute,loop-idiom,loop-instsimplify,"
    "loop-load-elim,loop-rotate,loop-simplifycfg,loop-sink,loop-unroll,loop-unroll-full,"
    "loop-vectorize,lower-constant-intrinsics,lower-expect,mem2reg,memcpyopt,"
    "memprof-remove-attributes,nvvm-intr-range,nvvm-reflect,openmp-opt,reassociate,"
    "recompute-globalsaa,rel-lookup-table-converter,rpo-function-attrs,sccp,simple-loop-unswitch,"
    "simplifycfg,tailcallelim,transform-warning,vector-combine"
)
IR_FLAGS = clang.flags(f"""
    -O1 -emit-llvm -debug-info-kind=line-tables-only -fno-finite-loops -disable-lifetime-markers
    -disable-llvm-verifier -mllvm -force-remove-attribute=noinline
    -mllvm -force-attribute=alwaysinline -mllvm -opt-disable={DISABLED_PASSES}
""")
LANGUAGE_FLAGS = clang.flags("""
    -x cuda -std=c++17 -fgnuc-version=4.2.1 -relaxed-aliasing -fno-caret-diagnostics
    -ferror-limit 20 -Wno-c++11-narrowing -Wno-register -Wno-pass-failed  # nvcc accepts these,
    -Wuninitialized  # and warns of this.
    # Clang makes these errors, and nvcc at most warnings.
    -Wno-error=parentheses -Wno-error=increment-bool
    -Wno-error=elaborated-enum-class -Wno-reserved-user-defined-literal -Wno-static-float-init
    -Wno-missing-template-arg-list-after-template-kw
""")
_LIBRARY_FLAGS = clang.flags("-O1 -emit-llvm -disable-llvm-passes -disable-lifetime-markers")
_TIDYING = re.compile(r"\b(adce|instsimplify),")
_KERNELS_ONLY_FLAGS = ("-nostdsysteminc", "-nobuiltininc", "-Werror=vla-cxx-extension")


def emit_ir(source: Source) -> tuple[str, list[Diagnostic]]:
    """LLVM IR with every call inlined that can be, and clang's warnings."""
    if source.python_ir:
        # Numba moves whole arrays' fields about, so dead and redundant instructions go too.
        return from_python(source, [_TIDYING.sub("", flag) for flag in IR_FLAGS]), []
    output, log = _run(source, ir_flags(source.check))
    return completed(output, log, source), warnings_of(log, 0, source)


def from_python(source: Source, flags: Sequence[str]) -> str:
    """Clang's output for its `python_ir`, joined with what that calls of the C++ `before`."""
    library = Source("", after=source.before, options=source.options)
    command = ["clang", "-cc1", "-triple", _TRIPLE, "-x", "ir", "-o", "-", "-"]
    target = device_options(source.options).flags
    headers = _digest("*.h", "prelude/*.h", "float16/*.h", "numba/*.h")
    lines = [flag for flag in flags if flag.startswith("-debug-info-kind")]
    key = [clang.identity(), headers, *target, *lines, source.before]

    def build_library(path: Path) -> None:
        text, _ = run_clang(library, [*_LIBRARY_FLAGS, *lines])
        clang.checked([*command, "-disable-llvm-passes", "-emit-llvm-bc", "-o", str(path)], text)

    def build() -> bytes:
        with cache.scratch_directory() as folder:
            linked = "-mlink-builtin-bitcode", str(cache.cached_file(key, build_library, folder))
            return clang.checked([*command, *flags, *linked], source.python_ir).stdout.encode()

    return cache.cached([*key, *flags, source.python_ir], build).decode()


def completed(output: str, log: str, source: Source) -> str:
    """The IR for a Unit, from what clang gave with `ir_flags`. Other output stays as it is."""
    raw, _ = unoptimised.from_log(log)
    return from_raw(raw, source, output)


def from_raw(raw: str, source: Source, output: str | None = None) -> str:
    """The same from IR that has had no pass yet. `output` is what they make of it, if known."""
    aligned = casts.with_cast_alignments(raw, source)
    if output is None or aligned != raw:
        output = run_passes(aligned)
    return unoptimised.attach(*kept_arrays.keep_faulty(output, aligned, run_passes))


def run_passes(raw: str) -> str:
    """Inlines calls and promotes variables in IR that has had no pass yet."""
    command = ["clang", "-cc1", "-triple", _TRIPLE, *IR_FLAGS]
    command += ["-x", "ir", "-o", "-", "-"]
    key = [clang.identity(), *command, raw]
    return cache.cached(key, lambda: clang.checked(command, raw).stdout.encode()).decode()


def emit_ptx(source: Source) -> str:
    return run_clang(source, ("-O2", "-S"))[0]


def ir_flags(check: bool | None) -> tuple[str, ...]:
    flags = IR_FLAGS + unoptimised.FLAGS
    return flags + index_checks.FLAGS if check is not False else flags


def device_flags(host: clang.Target) -> tuple[str, ...]:
    return clang.flags(
        f"-triple {_TRIPLE} -aux-triple {host.triple} -fcuda-is-device "
        "-target-cpu sm_75 -target-feature +ptx88 -ffp-contract=fast-honor-pragmas"
    )


def run_clang(source: Source, flags: Sequence[str]) -> tuple[str, list[Diagnostic]]:
    output, log = _run(source, flags)
    return output, warnings_of(log, 0, source)


def _run(source: Source, flags: Sequence[str]) -> tuple[str, str]:
    """Clang's output and log. Raises CompileError.

    Few kernels call the CUDA runtime, so it is read only for a source that fails without it.
    """
    try:
        return _run_once(source, flags)
    except CompileError as error:
        if not (child_launches.are_the_cause(error) or _RUNTIME_NAME.search(str(error))):
            raise
        first = error
    try:
        output, log = _run_once(source, [*flags, *child_launches.FLAGS], _DEVICE_RUNTIME)
    except CompileError as error:
        raise error if child_launches.are_the_cause(first) else first from None
    return child_launches.as_without_flag(output), child_launches.as_without_flag(log)


def _run_once(source: Source, flags: Sequence[str], last: Sequence[str] = ()) -> tuple[str, str]:
    """The flags `last` follow the prelude's."""
    command = ["clang", "-cc1", *device_flags(clang.host_target()), *LANGUAGE_FLAGS]
    command += [*_KERNELS_ONLY_FLAGS, *cccl.header_flags()]
    command += ["-internal-isystem", str(INCLUDE), *flags]
    command += device_options(source.options).flags
    covered = overlay(_PRELUDE, "cuda_headers.txt", "standard_headers.txt")
    with (
        cache.temporary_file(covered) as headers,
        cache.temporary_file(b"") as listing,
        _prelude(command, source, headers) as prelude,
    ):
        command = [*command, *prelude, *last, "-ivfsoverlay", str(headers)]
        command += ["-header-include-file", str(listing), "-o", "-", "-"]
        result = clang.run(command, with_percents_doubled(source.joined()))
        files.check_headers(files.listed_headers(listing))
    if result.returncode:
        warnings_of(result.stderr, result.returncode, source)
    return result.stdout, result.stderr


def warnings_of(log: str, status: int, source: Source) -> list[Diagnostic]:
    """Raises CompileError if clang failed."""
    messages = list(read_messages(unoptimised.from_log(log)[1], source))
    if status:
        errors = with_hints((message for level, message in messages if level != "warning"), source)
        raise compile_error(errors or [Diagnostic(f"clang stopped with status {status}")], source)
    located = [message for _, message in messages if message.line is not None]
    return located if "-w" in source.options else located + warp_size.warnings_for(source.text)


def overlay(header: Path, *listings: str) -> bytes:
    """For `-ivfsoverlay`: shows one header under each name that the listings hold, beside it."""
    rows = "".join((INCLUDE / name).read_text(encoding="utf-8") for name in listings).splitlines()
    names = [row for row in rows if row and not row.startswith("#")]
    roots = [
        {"type": "file", "name": str(header.parent / name), "external-contents": str(header)}
        for name in names
    ]
    return json.dumps({"version": 0, "roots": roots}, ensure_ascii=False).encode()


@contextmanager
def _prelude(command: Sequence[str], source: Source, overlay: Path) -> Iterator[list[str]]:
    """Flags that include it. Parsing it anew takes most of a small kernel's time."""
    libraries = cccl.leading_includes(source.before, source.text)
    if libraries and not any(option.startswith(("-I", "--include")) for option in source.options):
        with cache.scratch_directory() as folder:
            if flags := _with_libraries(command, libraries, overlay, folder):
                yield flags
                return
    if source.options:  # They may change what it means, or which headers it finds.
        yield ["-include", str(_PRELUDE)]
        return
    with cache.temporary_file(_precompiled(command)) as file:
        yield ["-include-pch", str(file), "-fno-validate-pch"]  # Its key does the validating.


def _with_libraries(
    command: Sequence[str], names: Sequence[str], overlay: Path, folder: str
) -> list[str]:
    """Flags for the prelude and those headers. Empty if they fail, as the source then will."""
    flags = [flag for flag in command if flag not in ("clang", "-cc1")]
    version, more = _digest("**/*.h") + cccl.version(), ["-ivfsoverlay", str(overlay)]
    with suppress(DeviceError):
        return clang.precompiled(flags, [_PRELUDE.name, *names], version, folder, more)
    return []


def _digest(*patterns: str) -> str:
    """Of our headers."""
    headers = sorted(path for pattern in patterns for path in INCLUDE.glob(pattern))
    return hashlib.sha256(b"".join(map(Path.read_bytes, headers))).hexdigest()


def _precompiled(command: Sequence[str]) -> bytes:
    """Clang reads a precompiled header only with the flags that it was made with."""
    flags = [flag for flag in command if flag not in ("-emit-llvm", "-S")]

    def build() -> bytes:
        with cache.scratch_directory() as folder:
            output = ["-emit-pch", "-fno-pch-timestamp", "-o", "prelude.pch"]
            clang.checked([*flags, *output, str(_PRELUDE)], folder=folder)
            return Path(folder, "prelude.pch").read_bytes()

    digest = _digest("*.h", "prelude/*.h")
    return cache.cached([clang.identity(), *flags, digest], build)
