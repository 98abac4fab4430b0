"""The printer, the verifier, and what `gn.debug()` shows with them."""

import re

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.emulator import compiler
from gpu_notebook.emulator.ir import nodes, ops, verifier
from gpu_notebook.emulator.ir.printer import print_function
from gpu_notebook.emulator.lowering.simplify import simplify
from gpu_notebook.emulator.types import I64
from tests.emulator.passes.kernels import every, lowered

BODY = "if (t < n) n = *a + 1; *x = n;"
SOURCE = "__global__ void twice(float* x) { x[threadIdx.x] *= 2; }"


def test_the_printed_form():
    assert print_function(lowered(BODY, simplify).entry).splitlines() == [
        "function k",
        "b0:",
        "  %0: i64 = address a                                 ; line 1",
        "  %1: i64 = address x                                 ; line 1",
        "  %2: i32 = parameter 16                              ; line 1",
        "  %3: i32 = special tid.x                             ; line 1",
        "  %4: i1 = compare slt %3, %2                         ; line 1",
        "  branch %4, b1, b2                                   ; line 1",
        "b1:",
        "  %5: i32 = load %0 [alignment=4]                     ; line 1",
        "  %6: i32 = add %5, 1                                 ; line 1",
        "  jump b2                                             ; line 1",
        "b2:",
        "  %7: i32 = phi %6 from b1, %2 from b0                ; line 1",
        "  %8: float = sitofp %7                               ; line 1",
        "  store %1, %8 [alignment=4]                          ; line 1",
        "  return                                              ; line 1",
    ]


def lose_a_block(function):
    del function.blocks[1]


def lose_a_source(function):
    every(function, nodes.Phi)[0].remove_incoming(function.blocks[0])


def repeat_a_load(function):
    function.blocks[2].body += every(function, ops.Load)


def widen_a_sum(function):
    every(function, ops.Arithmetic)[0].type = I64


def reverse_a_block(function):
    function.blocks[1].body.reverse()


def bypass_the_phi(function):
    function.replace({every(function, nodes.Phi)[0]: every(function, ops.Load)[0]})


@pytest.mark.parametrize(
    ("damage", "problem", "marked"),
    [
        (lose_a_block, "targets", "branch"),
        (lose_a_source, "predecessors", "phi"),
        (repeat_a_load, "defined twice", "load"),
        (widen_a_sum, "types", "add"),
        (reverse_a_block, "not defined before", "add"),
        (bypass_the_phi, "goes round", "load"),
    ],
)
def test_the_verifier_marks_what_is_wrong(damage, problem, marked):
    function = lowered(BODY, simplify).entry
    damage(function)
    with pytest.raises(AssertionError, match=f"invalid IR after harm: .*{problem}") as caught:
        verifier.verify(function, "after harm")
    assert re.search(f"{marked} .*<- here", str(caught.value))


def test_only_debugging_verifies_outside_the_tests(monkeypatch):
    def faulty(kernel):
        simplify(kernel)
        body = kernel.entry.blocks[0].body
        body.append(body[0])  # An address, which emission does not mind.

    monkeypatch.setattr(compiler, "simplify", faulty)
    monkeypatch.setattr(verifier, "in_all_compiles", False)
    gn.compile(f"{SOURCE} // Not verified.", device="cpu")
    with gn.debug(), pytest.raises(AssertionError, match="invalid IR after faulty"):
        gn.compile(SOURCE, device="cpu")


def stages(printed):
    parts = re.split(r"^==== (.*) ====\n", printed, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def test_debugging_shows_each_stage_though_the_build_is_cached(capsys):
    gn.compile(SOURCE, device="cpu")
    assert not capsys.readouterr().out
    with gn.debug():
        gn.compile(SOURCE, device="cpu")
    printed, start = stages(capsys.readouterr().out), "twice (run): "
    shown = {title.removeprefix(start): x for title, x in printed.items() if start in title}
    passes = ["lowering", "simplify", "trace_shared_addresses", "number_delays"]
    passes += ["hold_structs", "regularise", "order_blocks", "keep_results"]
    shown.pop("after fuse_multiply_adds", None)  # Not every CPU has those.
    middle = [f"after {name}" for name in passes]
    assert list(shown) == ["clang's LLVM IR", *middle, "analyses", "vector LLVM IR"]
    assert "ptx_kernel" in shown["clang's LLVM IR"]
    assert all("fmul" in text for text in shown.values())
    for found in "16 lanes in lockstep", "linear, stride 4", "; in x":
        assert found in shown["analyses"]
    assert "<16 x float>" in shown["vector LLVM IR"]


def test_debugging_shows_each_modes_own_passes(capsys):
    with gn.debug():
        kernel = gn.compile(SOURCE, device="cpu", check=True)["twice"]
        kernel[1, 32].profile(np.ones(32, np.float32))
        with pytest.raises(gn.KernelError):  # Only a doubt has the checker's own build made.
            kernel[1, 32](np.ones(1, np.float32))
    shown = stages(capsys.readouterr().out)
    assert "screenaccess x" in shown["twice (screen): after add_screens"]
    assert "role=write" in shown["twice (check): after assign_roles"]
    assert shown["twice (check): analyses"].startswith("One thread at a time: the checker")
    assert "probe load" in shown["twice (profile): after add_probes"]
    assert shown["twice (profile): analyses"].startswith("32 lanes in lockstep")
