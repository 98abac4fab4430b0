"""Running clang on a user's CUDA C++."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import closing, suppress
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
from gpu_notebook.emulator.options import SETTING, device_options
from gpu_notebook.errors import CompileError, DeviceError
from gpu_notebook.toolchain import cache, cc1, clang, files, pipelines
from gpu_notebook.toolchain.diagnostics import Diagnostic, compile_error
from gpu_notebook.toolchain.hints import with_hints
from gpu_notebook.toolchain.source import Source

INCLUDE = Path(__file__).parent.with_name("include")
_PRELUDE = INCLUDE / "prelude.h"
_DEVICE_RUNTIME = "-include", str(INCLUDE / "device_runtime.h")
_RUNTIME_NAME = re.compile(r"['`]cuda[A-Z]")
_FOLDER = re.compile("-I")
# One that means nothing to the prelude, and so may follow it.
_OWN_MACRO = re.compile(rf"-D(?!_|{SETTING})")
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
            return _output_of([*command, *flags, *linked], source.python_ir)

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
    return cache.cached(key, lambda: _output_of(command, raw)).decode()


def _output_of(command: Sequence[str], code: str) -> bytes:
    with closing(clang.start([command], code, is_frequent=True)) as running:
        clang.check(result := running.result())
    return result.stdout.encode()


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
    # Clang looks for the folders of `-I` as it starts, and they may be made later.
    is_frequent = not any(map(_FOLDER.match, command))
    with cache.scratch_directory() as folder:
        overlaid = ["-ivfsoverlay", str(_overlay_file(folder))]
        prelude = _prelude(command[2:], source, overlaid, folder)
        command += [*prelude, *last, *overlaid, *cc1.reporting_to(pipelines.FOLDER)]
        text = with_percents_doubled(dataclasses.replace(source, header="").joined())
        with closing(clang.start([command], text, is_frequent)) as running:
            pipelines.start_spares()
            result = running.result()
            headers, dumps = cc1.reports_in(running.folder)
    files.check_headers(headers)
    if result.returncode:
        warnings_of(result.stderr, result.returncode, source)
    return result.stdout, result.stderr + dumps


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


def _overlay_file(folder: str) -> Path:
    def write(path: Path) -> None:
        path.write_bytes(overlay(_PRELUDE, "cuda_headers.txt", "standard_headers.txt"))

    return cache.cached_file(["overlay", str(INCLUDE), _digest("*.txt")], write, folder)


def _prelude(
    flags: Sequence[str], source: Source, overlaid: Sequence[str], folder: str
) -> list[str]:
    """Flags that include it, the source's `header` and the libraries that it starts with.

    They are precompiled, since parsing them anew takes most of a small kernel's time.
    """

    names, version = [_PRELUDE.name], _digest("**/*.h")
    rest = folder, overlaid, f"#define __GN_PRECOMPILED\n{source.header}"
    libraries = cccl.leading_includes(source.before, source.text)
    if libraries and not any(map(_FOLDER.match, flags)):
        with suppress(DeviceError):  # The error is wanted with the user's line.
            return cc1.precompiled(flags, names + libraries, version + cccl.version(), *rest)
    common = [flag for flag in flags if not (_FOLDER.match(flag) or _OWN_MACRO.match(flag))]
    return cc1.precompiled(common, names, version, *rest)


@functools.cache
def _digest(*patterns: str) -> str:
    """Of our headers."""
    headers = sorted(path for pattern in patterns for path in INCLUDE.glob(pattern))
    return hashlib.sha256(b"".join(map(Path.read_bytes, headers))).hexdigest()
