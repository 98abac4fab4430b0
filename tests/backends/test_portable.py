"""The limits of opencl and webgpu, and tapes that move between devices."""

import dataclasses
import os
import subprocess
import sys
import time
from signal import SIGINT, raise_signal

import numpy as np
import psutil
import pytest

import gpu_notebook as gn
from gpu_notebook.backends import stepping
from gpu_notebook.backends.interface import LaunchShape
from gpu_notebook.backends.portable import PortableDevice
from gpu_notebook.backends.selection import resolve
from gpu_notebook.backends.signature import Signature
from gpu_notebook.toolchain.source import Source
from tests.conftest import PORTABLE, using


@pytest.fixture(params=PORTABLE)
def portable(request):
    with using(request.param):
        yield resolve()


@pytest.fixture
def webgpu():
    with using("webgpu"):
        yield resolve()


def test_a_tape_file_goes_on_where_it_was_on_another_device(device):
    with gn.use("cpu"):
        model, labels = gn.nn.Linear(3, 4), gn.tensor([3, 0, 2, 2, 1])
        optimizer = gn.optim.Adam(model.parameters(), lr=0.1)
        with gn.Tape() as tape:
            optimizer.zero_grad()
            loss = gn.nn.cross_entropy(model(gn.uniform((5, 3))), labels)
            loss.name = "loss"
            loss.backward()
            optimizer.step()
    there = gn.Tape.from_bytes(tape.to_bytes(), device=device)
    losses = [*there.run(3, "loss")[0]]
    losses += [*gn.Tape.from_bytes(there.to_bytes(), device="cpu").run(3, "loss")[0]]
    assert there["loss"].device == device
    np.testing.assert_allclose(losses, tape.run(6, loss)[0], rtol=1e-4)


def test_a_fusion_of_more_arrays_than_a_kernel_takes_is_split(portable):
    terms = [gn.tensor([n, 1.0]) for n in range(50)]
    with gn.Tape() as tape:
        total = sum(terms)
    tape.run()
    counts = [len(step.kernel.buffers) for step in tape._program().steps]
    assert 1 < len(counts) < 10
    assert max(counts) <= portable.tuning.max_buffers
    assert total.tolist() == [1225, 50]


def test_slices_of_one_tensor_and_single_bytes(portable):
    x, count = gn.tensor(np.arange(700, dtype=np.int8)), gn.tensor(0)
    with gn.Tape() as tape:
        x[1:-2:2] = x[2:-1:2] + x[3::2]
        count += 1
        is_odd, some = (count & 1) == 1, x[297:300]
    history, expected = tape.run(5, [is_odd, some]), np.arange(700, dtype=np.int8)
    for step in range(5):
        expected[1:-2:2] = expected[2:-1:2] + expected[3::2]
        assert (history[0][step], *history[1][step]) == (step % 2 == 0, *expected[297:300])
    np.testing.assert_array_equal(x, expected)


def test_a_column_is_not_overwritten_while_other_threads_of_its_row_read_it(engine):
    scale, x = gn.zeros((4, 1)), gn.ones((4, 1000))
    with gn.Tape() as tape:
        scale += 1
        scaled = x * scale
    tape.run(2)
    np.testing.assert_array_equal(scaled, 2)


def test_a_product_after_a_bad_index_is_not_stored(portable):
    table, index = gn.tensor([[1.0] * 64, [2.0] * 64]), gn.tensor([0] * 64)
    ones, product = gn.ones((64, 64)), gn.zeros((64, 64))
    with gn.Tape() as tape:
        product.assign(table[index] @ ones)
        index += 1
    with pytest.raises(IndexError, match="2 is out of range"):
        tape.run(5)
    np.testing.assert_array_equal(product, 128)


def test_an_interrupt_waits_for_a_slow_step_of_generated_kernels(webgpu, monkeypatch):
    x, y = gn.zeros(2), gn.zeros(3)
    with gn.Tape() as tape:
        x += 1
        y += 1
    tape.run()

    def slow():  # As when the queue is full.
        raise_signal(SIGINT)
        monkeypatch.undo()
        time.sleep(0.05)

    monkeypatch.setattr(stepping, "_PATIENCE_SECONDS", 0.001)
    monkeypatch.setattr(sys.modules[webgpu.queue.__module__], "_MAX_AHEAD", 0)
    monkeypatch.setattr(webgpu.queue, "wait", slow)
    with pytest.raises(KeyboardInterrupt):
        tape.run(3)
    assert [*x.tolist(), *y.tolist()] == [2] * 5


def test_python_does_not_run_far_ahead_of_heavy_operations(portable, monkeypatch):
    x, waits, wait = gn.ones(1000), [], portable.synchronize
    monkeypatch.setattr(portable, "_max_work", 1_000_000)
    monkeypatch.setattr(portable, "synchronize", lambda: waits.append(wait()))
    for _ in range(20):
        x = x + 1
    assert len(waits) in (4, 5)
    np.testing.assert_array_equal(x, 21)


def test_a_tape_is_paced_within_a_step_and_across_steps(portable, monkeypatch):
    x, y, calls = gn.ones((64, 64)), gn.ones((64, 64)) / 64, []
    with gn.Tape() as tape:
        x.assign(x @ y @ y @ y @ y @ y @ y)
    monkeypatch.setattr(sys.modules[PortableDevice.__module__], "_MAX_SUBMITTED_WORK", 2 * 64**3)
    tape.run()
    monkeypatch.setattr(portable, "_max_work", 12 * 64**3)
    for name in "start", "synchronize":
        method = getattr(portable, name)
        monkeypatch.setattr(portable, name, lambda n=name, m=method: calls.append(n) or m())
    tape._runner.replay.run(10, ())
    assert len(calls) >= 30
    assert calls.count("synchronize") >= 4
    np.testing.assert_array_equal(x, 1)


@pytest.mark.parametrize(
    ("body", "groups", "pending"), [("", 1, 1), ("loop { break; }", 1, 0), ("", 256, 0)]
)
def test_a_kernel_that_may_be_long_is_submitted_at_once(webgpu, body, groups, pending):
    program = webgpu.build(Source(f"@compute @workgroup_size(1) fn f() {{ {body} }}"))
    function = program.functions({"f": Signature("f", ())})["f"]
    gn.synchronize()
    function.launcher(LaunchShape((groups, groups, 1), (1, 1, 1), 0))([])
    assert len(webgpu.queue._pending) == pending


def test_work_that_the_driver_dropped_loses_the_device(webgpu, monkeypatch):
    device = type(webgpu)("webgpu", webgpu.adapter)
    buffer, found = device.allocate(2 << 16), np.repeat(np.uint8([1, 7]), 1 << 16)
    halves = device.part(buffer, 0, 1 << 16), device.part(buffer, 1 << 16, 2 << 16)
    device.upload(buffer, found)
    device.copy(*halves)  # By a kernel, since they share a buffer.
    device.download(buffer, found)
    assert (found == 7).all()
    device.copy(*halves)
    with monkeypatch.context() as patch:  # As when Metal's watchdog stops a command buffer.
        patch.setattr(device.queue.device.queue, "submit", lambda buffers: None)
        device.start()
    with pytest.raises(gn.DeviceError, match="webgpu is lost"):
        device.download(buffer, found)


FORKING = """
import os, sys, gpu_notebook as gn
x = gn.ones(3, device=sys.argv[1]) + 1
if not os.fork():
    try:
        x += 1
        print(x.numpy(), flush=True)
    except gn.DeviceError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
print(x.tolist())
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
def test_a_forked_child_is_refused(portable):
    command = [sys.executable, "-c", FORKING, portable.name]
    child, parent = subprocess.check_output(command, text=True, timeout=100).splitlines()
    assert "do not work in a forked process" in child
    assert parent == "[2.0, 2.0, 2.0]"


def test_an_interrupt_during_a_submission_loses_no_result(webgpu, monkeypatch):
    x, encode = gn.ones(3) + 1, webgpu.queue._encoded
    with monkeypatch.context() as patch:
        patch.setattr(webgpu.queue, "_encoded", lambda c: raise_signal(SIGINT) or encode(c))
        with pytest.raises(KeyboardInterrupt):
            gn.synchronize()
    assert x.tolist() == [2, 2, 2]


def test_uploads_alone_do_not_pile_up(webgpu, monkeypatch):
    monkeypatch.setattr(sys.modules[webgpu.queue.__module__], "_MAX_HELD_BYTES", 4 << 20)
    x = gn.tensor(data := np.ones(1 << 20, np.uint8))
    before = psutil.Process().memory_info().rss
    for _ in range(400):
        x.assign(data)
    assert psutil.Process().memory_info().rss - before < 200 << 20


def test_more_workgroups_than_one_axis_holds(webgpu, monkeypatch):
    x = np.arange(65_537 * 256 + 5).astype(np.uint8)
    np.testing.assert_array_equal(gn.tensor(x) + 1, x + 1)
    # Spare workgroups of folds and products must touch nothing.
    monkeypatch.setattr(webgpu, "limits", dataclasses.replace(webgpu.limits, grid=(4, 99, 1)))
    a = (np.arange(9 * 64 * 64) % 7).astype(np.float32).reshape(9, 64, 64)
    np.testing.assert_array_equal((gn.tensor(a) @ gn.tensor(a)).sum(2), (a @ a).sum(2))


def test_the_largest_buffer_can_be_read(webgpu, monkeypatch):
    x = gn.tensor(np.arange(16, dtype=np.float32))
    monkeypatch.setitem(webgpu.queue.device.limits, "max-buffer-size", 64)
    assert x.tolist() == list(range(16))


def test_what_webgpu_cannot_hold_is_refused(webgpu):
    with gn.use("cpu"), gn.Tape() as tape:
        gn.tensor(np.ones(2)).sum().name = "total"
    for do in (
        lambda: gn.tensor(np.ones(2)),
        lambda: gn.ones(2).astype(np.float64),
        lambda: gn.nn.Linear(2, 2).to(np.float64),
        lambda: gn.Tape.from_bytes(tape.to_bytes()),
    ):
        with pytest.raises(gn.DeviceError, match="webgpu has no float64"):
            do()
    limits = webgpu.queue.device.limits
    with pytest.raises(MemoryError, match="one buffer holds at most"):
        gn.zeros(limits["max-buffer-size"] + 1, np.uint8)
    if (most := limits["max-storage-buffer-binding-size"]) < 2**29:
        with pytest.raises(gn.DeviceError, match="too large for a kernel"):
            gn.zeros(most // 4 + 1).sum()
    with gn.Tape() as tape:
        last = gn.arange(2**31 + 1)[-2:] + 1
    with pytest.raises(gn.DeviceError, match="counts only to"):
        tape.run()
    assert (last.shape, (gn.ones(2) * np.float64([1, 2])).tolist()) == ((2,), [1, 2])


LOSING = """
import gpu_notebook as gn
from wgpu.backends.wgpu_native._ffi import lib

gn.use("webgpu")
x = gn.ones(3)
with gn.Tape() as tape:
    x += 1
tape.run()
gn.synchronize()
lib.wgpuDeviceDestroy(x._storage.device.queue.device._internal)
for do in tape.run, gn.synchronize, x.numpy, lambda: x + 1:
    try:
        do()
    except gn.DeviceError as error:
        print(error)
print(gn.tensor([7], device="cpu").item())
"""


def test_a_lost_device_raises_and_python_goes_on(webgpu):
    done = subprocess.run([sys.executable, "-c", LOSING], capture_output=True, text=True)
    *errors, last = done.stdout.splitlines()
    assert [error.startswith("webgpu is lost") for error in errors] == [True] * 4
    assert (last, done.returncode) == ("7", 0)
