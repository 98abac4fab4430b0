"""What the analyses find in small kernels."""

import pytest

from gpu_notebook.emulator.analysis import lockstep, loops
from gpu_notebook.emulator.analysis.divergence import Divergence
from gpu_notebook.emulator.analysis.gang import Gang
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.lowering.simplify import simplify
from tests.emulator.passes.kernels import FOR_LOCKSTEP, analysed, every, lowered


def stored_shape(body, gang=None):
    facts = analysed(body, gang)
    return str(facts.shape(every(facts.function, ops.Store)[-1].operands[1]))


@pytest.mark.parametrize(
    ("expression", "shape"),
    [
        ("n * blockIdx.x + threadIdx.y", "uniform"),
        ("a[n]", "uniform"),
        ("3 * t + n", "linear, stride 3"),
        ("n - t", "linear, stride -1"),
        ("t % 32", "linear, stride 1"),
        ("t >> 4", "uniform"),
        ("t < 32", "uniform"),
        ("t >> 3", "varying"),  # A gang of 16 has two such values.
        ("t <= 32", "varying"),
        ("t * n", "varying"),
        ("a[t]", "varying"),
        ("atomicAdd(a, 1)", "varying"),
    ],
)
def test_shapes(expression, shape):
    assert stored_shape(f"*a = {expression};") == shape


def test_a_warp_that_spans_rows_knows_nothing_of_its_indices():
    assert stored_shape("*a = threadIdx.y;", Gang(32, in_rows=False)) == "varying"


def test_a_counter_varies_only_after_a_loop_that_lanes_leave_apart():
    assert stored_shape("int i = 0; for (; i < t; i++) *a = i;") == "uniform"
    assert stored_shape("int i = 0; while (i < t) i++; *a = i;") == "varying"
    assert stored_shape("int i = 0; while (i < n) i++; *a = i;") == "uniform"


def test_an_index_from_a_counter_times_a_variable_steps_evenly():
    facts = analysed("for (int k = 0; k < n; k++) a[k * n + t] = k;")
    address = every(facts.function, ops.Store)[-1].operands[0]
    assert str(facts.shape(address)) == "widened, stride 4"


def test_only_a_divergent_branch_parks_lanes():
    facts = analysed("if (t < n) *a = 1; else *x = 1; a[1] = 2;")
    _, first, second, after = facts.function.blocks
    assert (facts.schedule.parked[first], facts.schedule.parked[second]) == ({second}, {after})
    assert facts.schedule.guarded == {first, second, after}
    assert not analysed("if (n < 9) *a = 1; else *x = 1; a[1] = 2;").schedule.guarded


@pytest.mark.parametrize(
    ("body", "region"),
    [
        ("int* p = a; while (*p) p++; *p = 1;", "a"),
        ("int* p = n ? a + t : nullptr; *p = 1;", "a"),
        ("__shared__ int tile[4]; tile[t] = 1;", "tile"),
        ("**(int**)a = 1;", None),
    ],
)
def test_regions(body, region):
    facts = analysed(body)
    found = facts.pointers.region(every(facts.function, ops.Store)[-1])
    assert (found and found.name) == region


@pytest.mark.parametrize(
    ("use", "widths"), [("", [4]), ("((char*)own)[n] = 1;", []), ("*(int**)a = own;", [])]
)
def test_a_local_array_is_interleaved_if_all_its_uses_are_seen_and_alike(use, widths):
    facts = analysed(f"int own[8]; own[t] = 1; {use} *a = own[n];")
    assert list(facts.pointers.interleaved.values()) == widths


@pytest.mark.parametrize(
    ("body", "obstacle"),
    [
        ("while (a[t]) t++;", None),
        ("int old = *a, seen; do old = atomicCAS(a, seen = old, t); while (old != seen);", None),
        ("while (atomicAdd(a, 1) < n) {}", None),
        ("while (atomicCAS(a, 0, 1)) {}", None),
        ("while (*(volatile int*)a) *x = 1;", "the loop on line 1 may wait for another thread"),
        ("*a = fibonacci(n);", None),
        ("take(a);", "a function that cannot be inlined may wait for another thread"),
        (
            "int own[2]; fill(own, n); *a = *own;",
            "a function that cannot be inlined may use the kernel's local variables",
        ),
        (
            "if (t) goto in; while (a[n]) { *x = 1; in: a[n++] = 0; }",
            "a `goto` or a `case` enters a loop in the middle",
        ),
    ],
)
def test_obstacles_to_lockstep(body, obstacle):
    before = (
        "__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n-1) + fibonacci(n-2); }"
        "__device__ void take(int* p) { if (atomicExch(p, 1)) take(p); }"
        "__device__ void fill(int* p, int n) { if (n) fill(p + 1, n - 1); *p = n; }"
    )
    kernel = lowered(body, simplify, before=before)
    assert lockstep.obstacle(kernel, loops.find_loops(kernel.entry)) == obstacle


@pytest.mark.parametrize(
    ("body", "where"),
    [
        ("if (t >= n) return; __syncthreads();", None),
        ("if (n) __syncthreads(); a[t] = 1;", None),
        ("if (t < n) __syncthreads(); a[t] = 1;", None),
        (
            "if (t < n) __syncthreads(); a[t] = __any_sync(~0u, t);",
            "only some lanes may reach the barrier on line 1",
        ),
        ("if (t == 0) { while (atomicExch(a, 1)) {} *(volatile float*)x = 1; } a[t] = 1;", None),
        (
            "while (atomicExch(a, 1)) {} ((volatile float*)x)[t] = 1;",
            "the loop on line 1 may wait for another thread",
        ),
        (
            "if (t & 1) *a = __any_sync(~0u, n); else *x = __any_sync(~0u, t);",
            "lanes may wait at different warp operations near line 1",
        ),
    ],
)
def test_lanes_that_wait_apart(body, where):
    kernel = lowered(body, *FOR_LOCKSTEP)
    facts = Divergence(kernel.entry, loops.find_loops(kernel.entry), Gang(32))
    assert lockstep.waits_apart(kernel, facts) == where
