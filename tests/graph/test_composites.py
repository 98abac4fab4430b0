"""A new composite primitive needs only its definition, and a tuned kernel where one is wanted."""

import ctypes
import dataclasses
import math
from pathlib import Path

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.backends.selection import resolve
from gpu_notebook.cpu_kernels import composites as tuned
from gpu_notebook.cpu_kernels.stages import Code, Stage
from gpu_notebook.cpu_runtime.abi import fields
from gpu_notebook.graph import composites
from gpu_notebook.graph.inference import infer_step
from gpu_notebook.graph.primitives import FLOAT32, Composite
from gpu_notebook.tensors.ops.primitive import apply
from tests.saving.test_files import rewritten
from tests.tape import random_windows
from tests.tape.oracle import assert_close, data
from tests.tape.random_windows import run

EPSILON = 0.25


class RmsNorm(Composite):
    """`x / sqrt(mean(x * x) + epsilon) * weight`, along the last axis."""

    def infer(self, operands, attributes):
        (x, weight), (epsilon,) = operands, attributes
        fits = x.dtype == weight.dtype == FLOAT32 and x.shape[-1:] == weight.shape != ()
        if not (fits and type(epsilon) is float):
            raise ValueError("rms_norm cannot take these operands")
        return x.shape, x.dtype

    def expand(self, apply, operands, attributes):
        (x, weight), (epsilon,) = operands, attributes
        squares = apply("sum", [apply("multiply", [x, x])], (len(x.shape) - 1,), True)
        mean = apply("divide", [squares, np.float32(x.shape[-1])])
        size = apply("sqrt", [apply("add", [mean, np.float32(epsilon)])])
        return apply("multiply", [apply("divide", [x, size]), weight])

    def flops(self, operands, attributes):
        return 4 * math.prod(operands[0].shape)


class NormedColumns(RmsNorm):
    """One composite in the expansion of another."""

    def infer(self, operands, attributes):
        return operands[0].shape, operands[0].dtype

    def expand(self, apply, operands, attributes):
        x, weight = operands
        rows = apply("rms_norm", [apply("transpose", [x], (1, 0)), weight], *attributes)
        return apply("transpose", [rows], (1, 0))


class Job(ctypes.Structure):
    _fields_ = fields("length")


@pytest.fixture(autouse=True)
def new_composites(monkeypatch):
    monkeypatch.setitem(composites.TABLE, "rms_norm", RmsNorm())
    monkeypatch.setitem(composites.TABLE, "normed_columns", NormedColumns())


@pytest.fixture
def planned(monkeypatch, cpu):
    """Gives `rms_norm` a tuned kernel, and lists the shapes for which that is planned."""
    shapes = []

    def stages(call, dtypes, target):
        (shape, _), (epsilon,) = call.parameters
        shapes.append(shape)
        header = Path(__file__).with_name("rms_norm").as_posix()
        code = Code((Job,), f"constexpr float EPSILON = {epsilon};", (header,), target)
        return [Stage(code, "normalise", Job(shape[-1]), math.prod(shape[:-1]), math.prod(shape))]

    monkeypatch.setitem(tuned.KERNELS, "rms_norm", stages)
    tuned.stages.cache_clear()
    tuned._eager_calls.cache_clear()
    return shapes


def rms_norm(x, weight):
    return apply("rms_norm", [x, gn.tensor(weight)], EPSILON)


def expected(x, weight):
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + EPSILON) * weight


def kernel_names(tape):
    return [kernel["name"] for kernel in tape.graph()["kernels"]]


@pytest.mark.parametrize("mode", ["eager", "tape", "file"])
def test_a_new_composite_runs_by_its_expansion(engine, mode):
    x, weight = data(6, 5), data(6)
    (out,) = run(lambda: [rms_norm(gn.tensor(x).T, weight)], mode)
    assert_close(out, expected(x.T, weight))


def test_an_expansion_fuses_with_its_neighbours(cpu):
    with gn.Tape() as tape:
        rms_norm(gn.tensor(data(5, 6)).exp(), data(6)).tanh().name = "out"
    assert kernel_names(tape) == ["exp, rms_norm, tanh"]
    assert f", {EPSILON})  float32[5, 6]" in tape.listing()


def test_its_shape_rule_refuses_other_operands(cpu):
    with pytest.raises(ValueError, match="rms_norm cannot take"):
        rms_norm(gn.tensor(data(5, 6)), data(5))


@pytest.mark.parametrize("mode", ["eager", "tape"])
def test_a_tuned_kernel_takes_the_place_of_the_expansion(planned, mode):
    x, weight = data(300, 500), data(300)
    (out,) = run(lambda: [rms_norm(gn.tensor(x).T, weight)], mode)
    assert_close(out, expected(x.T, weight))
    assert planned == [(500, 300)]


def test_a_tuned_kernel_is_alone_and_has_its_cost(planned):
    with gn.Tape() as tape:
        rms_norm(gn.tensor(data(6, 5)).exp().T, data(6)).tanh().name = "out"
    assert kernel_names(tape) == ["exp", "copy for rms_norm", "rms_norm", "tanh"]
    assert [row.flops for row in tape.profile()] == [30, 0, 120, 30]


@pytest.mark.parametrize("mode", ["eager", "tape"])
def test_a_tuned_kernel_never_gets_an_empty_operand(planned, mode):
    (out,) = run(lambda: [rms_norm(gn.ones((0, 6)), data(6))], mode)
    assert (out.shape, planned) == ((0, 6), [])


@pytest.mark.parametrize("mode", ["eager", "tape"])
def test_an_expansion_may_use_another_composite(planned, mode):
    x, weight = data(6, 5), data(6)
    (out,) = run(
        lambda: [apply("normed_columns", [gn.tensor(x), gn.tensor(weight)], EPSILON)], mode
    )
    assert_close(out, expected(x.T, weight).T)
    assert planned == [(5, 6)]


def test_convolution_and_pooling_need_no_tuned_kernel_on_cpu(cpu, monkeypatch, seeds):
    for op in list(tuned.KERNELS):
        monkeypatch.delitem(tuned.KERNELS, op)
    for seed in seeds(range(12)):
        modes = ["eager", "tape"] if seed == 0 else ["eager"]
        random_windows.check_conv2d(seed, modes=modes)
        random_windows.check_quantized(seed, modes=modes)
        random_windows.check_pooling(seed, modes=modes)


@pytest.mark.grids
@pytest.mark.parametrize("mode", ["eager", "tape"])
def test_a_device_cannot_name_a_tuned_kernel_that_it_lacks(engine, mode, monkeypatch):
    device = resolve(engine)
    tuning = dataclasses.replace(device.tuning, composites={"rms_norm"})
    monkeypatch.setattr(device, "tuning", tuning)
    with pytest.raises(NotImplementedError, match=r"rms_norm is in Tuning\.composites"):
        run(lambda: [rms_norm(gn.ones((2, 7)).exp(), data(7))], mode)


def test_a_file_cannot_hold_the_windows_of_an_expansion(cpu):
    def as_windows(graph):
        (node,) = (node for node in graph["parts"][0]["nodes"] if node[0] == "reshape")
        node[0], node[2] = "windows", [0, 2, 2, 1]

    x = gn.ones(4)
    with gn.Tape() as tape:
        x.reshape(2, 2).exp().name = "out"
    assert infer_step("windows", [x], (0, 2, 2, 1)) == ((2, 2), FLOAT32)
    with pytest.raises(gn.FileError, match=r"not valid.*windows"):
        gn.Tape.from_bytes(rewritten(tape.to_bytes(), as_windows))
