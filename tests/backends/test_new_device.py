"""The recipe for a new device: a folder (`toy`), and one row of `selection.FAMILIES`."""

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.backends import selection

ROW = selection.Family("tests.backends.toy.device", "ToyDevice", survives_fork=True)


@pytest.fixture(scope="module", autouse=True)
def toy():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(selection.FAMILIES, "toy", ROW)
        with gn.use("toy"):
            yield
    del selection._opened["toy"]


def test_it_is_listed_and_described():
    assert "toy" in gn.devices()
    found = gn.capabilities()
    report = found.devices["toy"]
    assert (found.current, report.available, report.summary) == ("toy", True, "a toy")
    assert (report.facts["threads per block"], report.facts["float64"]) == ("512", "yes")
    with pytest.raises(gn.DeviceError, match="browser and toy"):
        gn.use("tpu")


def test_it_computes_on_tensors():
    x = gn.tensor([1.0, 2.0, 3.0], requires_grad=True)
    (x * x).sum().backward()
    assert (x.grad.device, x.grad.to("cpu").numpy().tolist()) == ("toy", [2, 4, 6])


def test_it_replays_a_tape():
    x = gn.ones(4)
    with gn.Tape() as tape:
        x += x * 2
    tape.run(2)
    assert x.numpy().tolist() == [9] * 4


def test_it_runs_javascript_and_cuda():
    twice = gn.compile("function twice(a) { return 2 * a[this.thread.x]; }", "js")["twice"]
    result = twice([1, 2], output=2)
    assert (twice.device, result.tolist()) == ("toy", [2, 4])
    fill = gn.compile("__global__ void fill(int* x) { x[threadIdx.x] = 7; }")["fill"]
    fill[1, 2](x := np.zeros(2, np.int32))
    assert (fill.device, x.tolist()) == ("toy", [7, 7])


def test_it_can_be_compared_with_another():
    found = gn.compare(lambda x: x * x, gn.tensor([1.0, 2.0, 3.0]), devices=["cpu", "toy"])
    assert list(found.timings) == ["cpu", "toy"]


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (lambda: gn.compile("", device="toy", check=True), "the checker runs only on cpu"),
        (lambda: gn.compile("", "opencl", device="toy"), "OpenCL C runs only on opencl"),
        (lambda: gn.run_program("int main() {}"), "runs on cuda or cpu, not on toy"),
        (gn.array_module, "toy has none"),
    ],
)
def test_what_it_does_not_claim_is_refused(call, told):
    with pytest.raises(gn.DeviceError, match=told):
        call()
