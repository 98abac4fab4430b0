"""Single passes over the loop IR, its text form, and the dumps of `gn.debug()`."""

import dataclasses
import textwrap

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.codegen import ir, pipeline
from gpu_notebook.codegen.dialects import CUDA, OPENCL, WGSL
from gpu_notebook.codegen.passes import breaks, chaining, demotion, rounding, spreading, teams
from gpu_notebook.codegen.passes.writing import Grid
from gpu_notebook.errors import DeviceError

DIALECTS = pytest.mark.parametrize("dialect", [CUDA, OPENCL, WGSL], ids=lambda x: x.name)


def row_sums(rows, columns):
    loop = ir.Loop(
        (ir.Load(0, "float32", 0, ir.Access(0, (columns, 1))), ir.Reduce(1, "float32", "add", 0))
    )
    body = loop, ir.Store(1, ir.Access(0, (1, 0)), 1)
    return ir.Kernel(("float32",) * 2, (rows, columns), body, range(1, 2))


def scaled(length, factor=2):
    each = ir.Access(0, (1,))
    product = ir.Compute(1, "float32", "multiply", (0, ir.constant(np.float32(factor))))
    body = ir.Load(0, "float32", 0, each), product, ir.Store(1, each, 1)
    return ir.Kernel(("float32",) * 2, (length,), body)


def spread(dialect, kernel):
    code = Grid(dialect, kernel.buffers, lifts=False)
    spreading.spread(code, kernel)
    return list(ir.walk(code.body))


def count(instructions, op):
    return sum(getattr(each, "op", None) == op for each in instructions)


def routine(*body):
    """Its number 0 is a float32, and 1 a bool."""
    return ir.Routine({}, {0: "float32", 1: "bool"}, (), {}, body, {9: "end"})


def check(found, wanted):
    assert ir.body_text(found.body, {}) == textwrap.dedent(wanted).strip()


def test_a_kernel_as_text():
    assert ir.kernel_text(row_sums(1000, 3)).splitlines() == [
        "kernel(b0: float32, b1: float32) over (1000, 3), reducing axes [1]",
        "  loop",
        "    %0: float32 = load b0 [i0 * 3 + i1 * 1]",
        "    %1: float32 = reduce add %0",
        "  store b1 [i0 * 1] %1",
    ]


@pytest.mark.parametrize(
    ("dialect", "columns", "shuffles", "barriers"),
    [(CUDA, 4, 0, 0), (CUDA, 64, 4, 0), (CUDA, 1024, 5, 2), (OPENCL, 16, 0, 2), (WGSL, 1024, 0, 3)],
)
def test_a_team_shuffles_where_it_can(dialect, columns, shuffles, barriers):
    found = spread(dialect, row_sums(4096, columns))
    assert (count(found, "shuffle"), count(found, "barrier")) == (shuffles, barriers)


def test_only_aligned_elements_are_loaded_as_vectors():
    def loaded(dialect, kernel):
        return [each.dtype for each in spread(dialect, kernel) if isinstance(each, ir.Load)]

    kernel = scaled(1 << 16)
    assert loaded(CUDA, kernel) == ["float32x4"]
    assert loaded(CUDA, dataclasses.replace(kernel, is_aligned=False)) == ["float32"]
    assert loaded(CUDA, scaled((1 << 16) + 1)) == loaded(OPENCL, kernel) == ["float32"]


def test_small_kernels_in_a_row_share_a_launch():
    small, large = scaled(2 * teams.THREADS), scaled(1 << 20)
    found = list(chaining.chains([small, small, large, None, small]))
    assert [(list(numbers), len(chain)) for numbers, chain in found] == [
        ([0, 1], 2),
        ([2], 1),
        ([3], 0),
        ([4], 1),
    ]
    printed = pipeline.print_kernels(CUDA, found[0][1], False, 1)
    assert (printed.blocks, printed.code.text.count("__syncthreads")) == (1, 3)


@DIALECTS
def test_lifted_kernels_differ_only_in_their_numbers(dialect):
    first, second, other = (
        pipeline.print_kernels(dialect, [kernel], True, 1)
        for kernel in (scaled(999, 2), scaled(5001, 0.5), row_sums(9, 9))
    )
    assert first.code == second.code != other.code
    assert second.numbers == np.int32(5001).tobytes() + np.float32(0.5).tobytes()


def test_positions_widen_where_the_dialect_can():
    kernel = scaled(3 << 30)
    assert "const long item" in pipeline.print_kernels(OPENCL, [kernel], False, 1).code.text
    with pytest.raises(DeviceError, match="counts only to 2,147,483,647"):
        pipeline.print_kernels(WGSL, [kernel], False, 1)


def test_rounding_hides_what_a_driver_could_simplify():
    half = ir.constant(np.float32(0.5))
    given = routine(
        ir.Compute(2, "float32", "multiply", (0, half)),
        ir.Compute(3, "float32", "subtract", (2, 2)),
    )
    wanted = """
        %10: float32 = opaque (%0)
        %2: float32 = multiply (%10, 0.5)
        %11: float32 = negative (%2)
        %12: float32 = opaque (%2)
        %13: float32 = opaque (%11)
        %3: float32 = add (%12, %13)"""
    check(rounding.rounded_apart(given), wanted)


def test_demotion_keeps_the_float64_that_is_needed():
    given = routine(
        ir.Compute(2, "float64", "cast", (0,)),
        ir.Compute(3, "float64", "floor", (2,)),
        ir.Compute(4, "float64", "add", (3, ir.constant(np.float64(0.1)))),
    )
    wanted = """
        %2: float32 = cast (%0)
        %3: float32 = floor (%2)
        %10: float64 = cast (%3)
        %4: float64 = add (%10, 0.1)"""
    check(demotion.demoted(given), wanted)


def test_leaving_two_levels_sets_a_flag():
    given = routine(ir.Block(9, [ir.Repeat([ir.If(1, [ir.Leave(9)])]), ir.Effect("return")]))
    wanted = """
        %9: bool = declare False
        block %9
          block %11
            repeat
              if %1
                assign %9 True
                leave %11
          if %9
            leave %9
          return"""
    check(breaks.with_breaks(given), wanted)


def stages(capsys):
    lines = capsys.readouterr().out.splitlines()
    return [line.strip("= ") for line in lines if line.startswith("==== ")]


def has_all_stages(found):
    after = found.index("loop IR after its passes")
    return found[after - 1] == "loop IR" and found[after + 1] in ("CUDA C++", "OpenCL C", "WGSL")


@pytest.mark.grids
def test_debugging_dumps_a_tape_and_an_operation_that_was_compiled_before(engine, capsys):
    x = gn.ones(77)
    x * 3
    assert not stages(capsys)
    with gn.debug():
        x * 3
        assert has_all_stages(stages(capsys))
        with gn.Tape() as tape:
            y = x * 3
        tape.run()
        assert has_all_stages(stages(capsys))
    np.testing.assert_array_equal(y, 3)


def test_debugging_dumps_javascript_that_was_compiled_before(device, capsys):
    kernel = gn.compile("function k(a) { return a[0] + 1; }", "js")["k"]
    kernel([1.5], output=[1])
    with gn.debug():
        assert kernel([1.5], output=[1])[0] == 2.5
    assert has_all_stages(stages(capsys))


def test_a_lane_times_a_long_stride_does_not_overflow():
    length = 1 << 30
    body = ir.Load(0, "uint8", 0, ir.Access(0, (1, length))), ir.Store(1, ir.Access(0, (4, 1)), 0)
    kernel = ir.Kernel(("uint8",) * 2, (length, 4), body)
    assert f"lane * {length}LL" in pipeline.print_kernels(CUDA, [kernel], False, 1).code.text


def test_a_chain_fits_the_parameters_of_a_launch():
    def lengths(kernel, count):
        return [len(chain) for _, chain in chaining.chains([kernel] * count)]

    assert lengths(scaled(9), 70) == [32, 32, 6]
    assert lengths(dataclasses.replace(scaled(9), buffers=("float32",) * 150), 5) == [2, 2, 1]
