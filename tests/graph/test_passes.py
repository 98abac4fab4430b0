"""Each pass of the graph compiler alone, and the examples in their docstrings."""

import dataclasses
import textwrap

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.backends.cpu.replay import TUNING
from gpu_notebook.codegen import ir
from gpu_notebook.graph import composites, text
from gpu_notebook.graph.compiler import building, fusion, lowering, matmul, memory
from gpu_notebook.graph.compiler.index_maps import are_nested, dense, index_map
from gpu_notebook.graph.compiler.statements import Value, View
from gpu_notebook.graph.composites import window_expansion, windows
from gpu_notebook.graph.inference import infer_step
from gpu_notebook.graph.primitives import FLOAT32, INT64, Node

ONE, TWO = np.float32(1), np.float32(2)


class Graph:
    """Nodes, and what the passes make of them. Inputs are the tensors 0, 1 and so on."""

    def __init__(self, **tuning):
        self.nodes, self.inputs = [], {}
        self.tuning = dataclasses.replace(TUNING, **tuning)

    def input(self, *shape, dtype=FLOAT32):
        self.nodes.append(Node("input", (), (), (shape, dtype)))
        self.inputs[self.nodes[-1]] = len(self.inputs)
        return self.nodes[-1]

    def __call__(self, op, operands, *attributes):
        self.nodes.append(Node(op, operands, attributes, infer_step(op, operands, attributes)))
        return self.nodes[-1]

    def statements(self, tensor=9):
        """The last node is the only output."""
        outputs = {tensor: self.nodes[-1]}
        found, self.outputs = lowering.lower(self.nodes, self.inputs, outputs, self.tuning)
        return found

    def groups(self, tensor=9):
        return fusion.fuse(self.statements(tensor), self.tuning)

    def placed(self, tensor=9):
        groups = self.groups(tensor)
        memory.place_outputs(groups, self.outputs)
        return groups, memory.allocate(groups)

    def grouped_ops(self):
        return [[statement.op for statement in group.statements] for group in self.groups()]


def lines(items):
    return "\n".join(map(str, items))


def assert_shown(module, example):
    """It is a whole indented block of the module's docstring."""
    assert f"\n\n{textwrap.indent(example, '    ')}\n\n" in module.__doc__ + "\n", example


def test_equal_index_maps_have_one_form():
    assert index_map(0, [(2, 12), (1, 99), (3, 4), (4, 1)]) == dense(24)
    transposed = index_map(5, [(4, 1), (3, 4)])
    assert (str(transposed), transposed.splits()) == ("[4:1, 3:4]+5", {1, 3, 12})
    assert index_map(9, [(2, -8), (3, 1)]).span() == (1, 12)


def test_an_index_map_takes_only_shapes_that_nest_with_it():
    transposed = index_map(0, [(4, 1), (3, 4)])
    assert transposed.by_axis((2, 6)) == [[(2, 2)], [(2, 1), (3, 4)]]
    assert transposed.by_axis((3, 4)) is None
    assert not are_nested({1, 3, 4, 12})


def test_lowering_turns_views_into_index_maps():
    g = Graph()
    x, y = g.input(3, 4), g.input(3)
    out = g("sum", [g("multiply", [g("transpose", [x], (1, 0)), y])], (1,), False)
    assert_shown(lowering, text.graph(g.nodes, g.inputs, {2: out}))
    assert_shown(lowering, lines(g.statements()))


def test_lowering_copies_a_view_that_no_loop_nest_can_follow():
    g = Graph()
    g("sum", [g("reshape", [g("transpose", [g.input(3, 4)], (1, 0))], (3, 4))], (1,), False)
    assert [statement.op for statement in g.statements()] == ["copy", "add"]


def test_lowering_computes_constants_and_drops_unused_nodes():
    g = Graph()
    x = g.input(4)
    g("exp", [x])
    g("multiply", [x, g("add", [ONE, TWO])])
    assert lines(g.statements()) == "v0 = multiply(t0, 3.0)  float32[4]"


def test_lowering_splits_a_long_reduction():
    g = Graph(longest_row=100)
    g("max", [g.input(2, 250)], (1,), False)
    assert list(map(str, g.statements())) == [
        "v0 = maximum(t0) reducing 2 x 250 x 1 in 3 parts  float32[6]",
        "v1 = maximum(v0) reducing 2 x 3 x 1  float32[2]",
    ]


@pytest.mark.parametrize(("size", "ops"), [(4, ["multiply", "add"]), (32, ["matmul"])])
def test_lowering_makes_a_small_matmul_a_reduction(size, ops):
    g = Graph()
    g("matmul", [g.input(size, size), g.input(size, size)], False, False)
    assert [statement.op for statement in g.statements()] == ops


def test_fusion_joins_a_row_to_its_reduction():
    g = Graph()
    x = g.input(3, 4)
    g("sum", [g("divide", [x, g("sum", [x], (1,), True)])], (0,), False)
    assert_shown(fusion, lines(g.statements()))
    assert_shown(fusion, lines(g.groups()))


def test_fusion_stores_what_is_read_at_other_positions():
    g = Graph()
    g("sin", [g("transpose", [g("exp", [g.input(3, 3)])], (1, 0))])
    assert g.grouped_ops() == [["exp"], ["sin"]]


@pytest.mark.parametrize(
    ("fuses", "ops"),
    [(True, [["exp"], ["matmul", "tanh"]]), (False, [["exp"], ["matmul"], ["tanh"]])],
)
def test_fusion_gives_a_matmul_only_an_epilogue(fuses, ops):
    g = Graph(fuses_matmuls=fuses)
    x = g.input(32, 32)
    g("tanh", [g("matmul", [g("exp", [x]), x], False, False)])
    assert g.grouped_ops() == ops


def test_fusion_keeps_to_the_devices_buffers():
    g = Graph(max_buffers=6)
    total = g.input(4)
    for _ in range(4):
        total = g("add", [total, g.input(4)])
    assert g.grouped_ops() == [["add", "add"], ["add", "add"]]


def test_fusion_leaves_a_check_alone():
    g = Graph()
    x, index = g.input(5), g("abs", [g.input(3, dtype=INT64)])
    g("exp", [g("take", [x, index], 0)])
    assert g.grouped_ops() == [["abs"], ["index"], ["take", "exp"]]


def test_memory_copies_an_output_whose_old_value_is_needed():
    g = Graph()
    g("add", [g("multiply", [g("transpose", [g.input(3, 3)], (1, 0)), TWO]), ONE])
    assert_shown(memory, lines(g.groups()))
    assert_shown(memory, memory.text(*g.placed(tensor=0)))


def test_memory_updates_in_place_where_that_is_safe():
    g = Graph()
    g("add", [g.input(3, 3), ONE])
    assert memory.text(*g.placed(tensor=0)) == "arena: 0 bytes\ngroup 0: v0 in t0"


@pytest.mark.parametrize(("source", "groups"), [(0, 1), (3, 1), (2, 3)])
def test_memory_inserts_in_place_unless_the_piece_overlaps_its_source(source, groups):
    g = Graph()
    x = g.input(9)
    g("insert", [x, g("exp", [g("slice", [x], (source,), (1,), (3,))])], (1,), 3)
    assert len(g.placed(tensor=0)[0]) == groups


def test_memory_reuses_the_arena():
    g = Graph()
    x = g.input(3, 3)
    for _ in range(5):
        x = g("exp", [g("transpose", [x], (1, 0))])
    _, arena = g.placed()
    assert (arena.nbytes, list(arena.offsets.values())) == (512, [0, 256, 0, 256])


def built(g):
    (group,), arena = g.placed()
    return building.build(group, arena, site=1, is_guarded=False)


def loop_outline(kernel):
    return lines(f"Loop: {', '.join(type(s).__name__ for s in loop.body)}" for loop in kernel.body)


def test_building_starts_a_loop_after_a_reduction():
    g = Graph()
    x = g.input(3, 4)
    g("subtract", [x, g("max", [x], (1,), True)])
    assert_shown(building, lines(g.statements()))
    kernel, _ = built(g)
    assert (kernel.shape, kernel.reduced) == ((3, 4), range(1, 2))
    assert_shown(building, loop_outline(kernel))


def test_building_keeps_a_value_for_a_later_loop():
    g = Graph()
    x = g("exp", [g.input(3, 4)])
    g("divide", [x, g("sum", [x], (1,), True)])
    outline = "Loop: Load, Compute, Reduce, Keep\nLoop: Recall, Compute, Store"
    assert loop_outline(built(g)[0]) == outline


def test_building_gives_slices_of_one_array_the_same_kernel():
    kernels = set()
    for start in 1, 41:
        g = Graph()
        g("exp", [g("slice", [g.input(50)], (start,), (1,), (8,))])
        kernel, arguments = built(g)
        kernels.add(kernel)
        assert arguments[0].start == start - 1
    assert len(kernels) == 1


def operand(rows, columns):
    return matmul.Operand(View(Value("t0", 64, FLOAT32), dense(64)), [], rows, columns)


def test_blas_takes_a_transpose_and_a_copy_of_other_views():
    def described(x):
        return f"rows {x.rows}, columns {x.columns}"

    transposed, strided = operand([(8, 1)], [(8, 8)]), operand([(8, 8)], [(4, 2)])
    assert not transposed.needs_copy(is_tiled=False)
    assert transposed.located() == (transposed.view, ir.Matrices((), ((8, 1),), ((8, 8),)))
    assert_shown(matmul, described(transposed))
    assert (strided.needs_copy(is_tiled=False), strided.needs_copy(is_tiled=True)) == (True, False)
    copied = strided.in_copy(strided.view)
    assert_shown(matmul, f"{described(strided)}    becomes    {described(copied)}")


def test_windows_overlap_and_broadcasts_do_not():
    assert operand([(8, 1)], [(3, 1)]).overlaps()
    assert not operand([(8, 0)], [(3, 1)]).overlaps()


def test_a_convolution_expands_into_a_matmul_of_windows():
    def outline(nodes):
        shown = (node for node in nodes if node.op not in ("reshape", "transpose"))
        return lines(f"{node.op}  {list(node.shape)}" for node in shown)

    g = Graph()
    x, w = g.input(1, 2, 5, 5), g.input(4, 2, 3, 3)
    attributes = windows.Attributes((1, 1), (1,) * 4, (1, 1), 1, "NCHW", "OIHW", x.shape, w.shape)
    assert_shown(window_expansion, outline([g("conv2d", [x, w], *attributes)]))
    first = len(g.nodes)
    assert composites.TABLE["conv2d"].expand(g, [x, w], attributes).shape == (1, 4, 5, 5)
    assert_shown(window_expansion, outline(g.nodes[first:]))


@pytest.mark.parametrize(
    "attributes",
    [(2, 2, 1, 1), (-1, 2, 1, 1), (1, 0, 1, 1), (1, 2, 0, 1), (1, 3, 1, 3), (1, 2.0, 1, 1)],
)
def test_windows_that_do_not_fit_are_refused(attributes):
    g = Graph()
    with pytest.raises(ValueError, match="windows cannot take"):
        g("windows", [g.input(3, 6)], *attributes)


def test_the_debug_switch_dumps_each_stage_of_a_tape(cpu, capsys):
    def run():
        with gn.Tape() as tape:
            gn.tensor([[1.0, 2.0]]).exp().sum().name = "total"
        capsys.readouterr()
        tape.run()
        return capsys.readouterr().out

    assert run() == ""
    with gn.debug():
        out = run()
    stages = [line.strip("= ") for line in out.splitlines() if line.startswith("====")]
    assert stages == ["graph", "statements", "groups", "memory plan", "loop IR", "host C++"]
    assert "%1 = exp(%0)  float32[1, 2]" in out
    assert "group 0: v0 in registers, v1 in t1" in out


@pytest.mark.grids
def test_the_debug_switch_dumps_an_eager_operation_that_is_already_compiled(engine, capsys):
    x = gn.ones(3)
    x.exp()
    with gn.debug():
        x.exp()
    assert "==== statements ====\nv0 = exp(t1)  float32[3]\n" in capsys.readouterr().out
