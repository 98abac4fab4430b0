"""Single passes, beyond the examples in their docstrings."""

import pytest

from gpu_notebook.cpu_runtime.abi import Role, Wait
from gpu_notebook.emulator.analysis import loops
from gpu_notebook.emulator.analysis.pauses import add_pauses, states_at_pauses
from gpu_notebook.emulator.checker.accesses import assign_roles
from gpu_notebook.emulator.ir import nodes, ops
from gpu_notebook.emulator.lowering.simplify import simplify
from gpu_notebook.emulator.profiler.requests import add_probes
from tests.emulator.passes.kernels import FOR_LOCKSTEP, every, lowered, text


@pytest.mark.parametrize(
    ("body", "branches"),
    [
        ("*a = t < n ? t + 1 : n * 2;", 0),
        ("*a = t < n ? a[1] : 0;", 1),  # The load may be out of bounds for the others.
        ("*a = t < n ? 100 / t : 0;", 1),
        ("if (t < n && t > 2) *a = 1;", 1),
        ("if (t < n || t > 2) *a = 1;", 1),
        ("if (t < n && a[t]) *a = 1;", 2),
        ("assert(t < n); *a = 1;", 0),
        ("int no = 0; if (no) *a = 1;", 0),
        ("if (t < n) {" + "n = n * n + t;" * 17 + "} *a = n;", 1),  # Too long to speculate.
    ],
)
def test_simplify_leaves_only_the_branches_that_guard_something(body, branches):
    assert len(every(lowered(body, simplify).entry, nodes.Branch)) == branches


def test_simplify_makes_an_assertion_a_requirement():
    assert 'require "failed assertion"' in text("assert(t < n);", simplify)


def test_simplify_keeps_an_unused_load_and_an_endless_loop():
    function = lowered("int unused = a[-1]; while (true) {}", simplify).entry
    assert len(every(function, ops.Load)) == 1
    assert len(loops.find_loops(function).all) == 1


def test_only_a_division_that_could_trap_is_guarded():
    assert 'require "division by zero"' in text("*a = t / n;")
    assert "require" not in text("*a = t / 3;")


def test_a_language_fence_orders_memory_for_other_blocks():
    assert "fence [is_global]" in text("__atomic_thread_fence(__ATOMIC_SEQ_CST);")
    assert "fence\n" in text("__threadfence_block();")


def test_regularise_gives_a_loop_with_two_ways_back_one_latch():
    body = "while (*a) { if (*x) *a = 0; else *x = 1; }"
    (before,) = loops.find_loops(lowered(body, simplify).entry).all
    (after,) = loops.find_loops(lowered(body, simplify, loops.regularise).entry).all
    assert (len(before.latches), len(after.latches)) == (2, 1)


def test_order_blocks_keeps_a_loop_together_and_its_latch_last():
    body = "for (; n; n--) { if (a[n]) { *x = 1; break; } a[n] = t; } a[1] = 2;"
    function = lowered(body, *FOR_LOCKSTEP[:3]).entry
    (loop,) = loops.find_loops(function).all
    start = function.blocks.index(loop.header)
    together = function.blocks[start : start + len(loop.blocks)]
    assert set(together) == loop.blocks
    assert together[-1:] == loop.latches


def test_a_value_that_leaves_two_loops_is_kept_for_both():
    body = "int v; do { do { v = a[t++]; } while (v & 1); } while (x[t]); *a = v;"
    function = lowered(body, *FOR_LOCKSTEP).entry
    outer, inner = loops.find_loops(function).all
    (store,) = every(function, ops.Store)
    assert store.operands[1].headers == [inner.header, outer.header]


@pytest.mark.parametrize(
    ("body", "waits"),
    [
        ("a[t] = n;", []),
        ("*(volatile int*)a = 1;", [Wait.STEP]),
        ("*a = __activemask();", [Wait.STEP]),
        ("__syncwarp(); __syncthreads();", [Wait.COLLECTIVE, Wait.BLOCK]),
        ("while (atomicCAS(a, 0, 1)) {}", [Wait.POLL]),
    ],
)
def test_a_thread_that_runs_alone_pauses(body, waits):
    function = lowered(body, simplify, add_pauses).entry
    assert [pause.wait for pause in every(function, nodes.Pause)] == waits


def test_a_value_is_saved_once_and_restored_at_each_pause():
    function = lowered("int v = a[t]; __syncthreads(); __syncthreads(); a[t] = v;", simplify).entry
    loads = every(function, ops.Load)
    assert list(states_at_pauses(function).values()) == [(loads, loads), (loads, [])]


@pytest.mark.parametrize(
    ("body", "roles"),
    [
        ("a[1] = *(volatile int*)a;", [Role.VOLATILE_READ, Role.WRITE]),
        ("atomicAdd(a, 1);", [Role.ATOMIC]),
        ("a[1] = atomicAdd(a, 1);", [Role.TICKET, Role.WRITE]),
        ("atomicCAS(a, *a, a[1]);", [Role.POLL, Role.READ, Role.TICKET]),
    ],
)
def test_roles(body, roles):
    function = lowered(body, simplify, assign_roles).entry
    assert [access.role for access in every(function, ops.Access)] == roles


@pytest.mark.parametrize(
    ("body", "widths"),
    [
        ("((float4*)x)[t] = make_float4(1, 2, 3, 4);", [16]),
        ("((float3*)x)[t] = make_float3(1, 2, 3);", [4, 4, 4]),  # It is aligned only to 4.
        ("int own[8] = {}; own[t] = 1; *a = own[n];", [4]),  # Local memory is not counted.
    ],
)
def test_requests(body, widths):
    function = lowered(body, simplify, add_probes).entry
    assert [probe.amount for probe in every(function, ops.Probe)] == widths
