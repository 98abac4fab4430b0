"""Sends real interrupts at random moments of each kind of work, and checks what they leave.

python -m tests.cpu_runtime.interrupting cpu 1 training replay  # device, share of the counts, kinds
"""

import faulthandler
import random
import select
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import gpu_notebook as gn
from gpu_notebook import nn
from gpu_notebook.support import locks
from gpu_notebook.tensors.state import state

PATIENCE = 60
SENDER = """
import os, signal, sys, time
for line in sys.stdin:
    time.sleep(float(line))
    os.kill(os.getppid(), signal.SIGINT)
    os.write(1, b".")
"""
SOURCES = {
    "cpu": (
        "__global__ void k(const float* x, float* y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }",
    ),
    "opencl": (
        "kernel void k(global const float* x, global float* y) {"
        "  y[get_global_id(0)] = 2 * x[get_global_id(0)]; }",
        "opencl",
    ),
}
X = np.arange(32, dtype=np.float32)
KINDS = {}


def kind(count):
    """Each gives a function that does some work, and asserts that the result is right."""
    return lambda make: KINDS.setdefault(make.__name__, (make, count))


def equal(found, expected):
    np.testing.assert_allclose(np.asarray(found), expected, rtol=1e-4, atol=1e-6)


def network():
    model = nn.Sequential(nn.Linear(4, 16), nn.ReLU(), nn.Linear(16, 1))
    return model, gn.normal((8, 4)), gn.normal((8, 1))


@kind(1500)
def allocating():
    live, choices = {}, random.Random(0)

    def work():
        mark = choices.randrange(40)
        assert mark not in live or (live.pop(mark).numpy() == mark).all()
        live[mark] = gn.full(choices.randrange(1, 3000), float(mark))

    return work


@kind(1000)
def training():
    model, x, y = network()
    optimizer, w = gn.optim.Adam(model.parameters()), gn.tensor(X, requires_grad=True)

    def work():
        optimizer.zero_grad()
        nn.mse_loss(model(x), y).backward()
        optimizer.step()
        w.grad = None
        (w * w).sum().backward()
        assert w.grad.tolist() == (2 * X).tolist()

    return work


@kind(1000)
def switching():
    x = gn.tensor(X, requires_grad=True)

    @gn.no_grad()
    def decorated():
        return x.requires_grad

    def work():
        with gn.no_grad():
            assert not state.tracks_gradients
        with gn.Tape():
            decorated()
        assert state.tracks_gradients

    return work


@kind(500)
def recording():
    model, x, y = network()

    def work():
        with gn.Tape() as tape:
            nn.mse_loss(model(x), y).backward()
        assert tape.graph()["kernels"]

    return work


@kind(500)
def replay():
    a, b = gn.zeros(3), gn.zeros(500)
    with gn.Tape() as tape:
        a += 1
        b += 1

    def work():
        start = a[0].item()
        assert b[0].item() == start, "it stopped inside a step"
        tape.run()
        assert tape.run(3, watch=a)[0][-1, 0] == start + 4

    return work


@kind(200)
def profiling():
    a = gn.zeros(100_000)
    with gn.Tape() as tape:
        a += 1

    def work():
        assert not a.numpy().any()
        tape.profile()

    return work


@kind(100)
def convolution():
    x, w = gn.ones((2, 3, 8, 8)), gn.ones((4, 3, 3, 3))
    return lambda: equal(gn.conv2d(x, w).numpy(), 27)


@kind(100)
def launches():
    if gn.device() not in SOURCES:
        return None
    kernel, x, y = gn.compile(*SOURCES[gn.device()])["k"], gn.tensor(X), gn.zeros(32)
    with gn.Tape() as tape:
        kernel[1, 32](x + 1, y)

    def work():
        kernel[1, 32](X, out := np.zeros_like(X))
        assert out.tolist() == (2 * X).tolist()
        kernel[1, 32](x, y)
        assert y.tolist() == (2 * X).tolist()
        tape.run()
        assert y.tolist() == (2 * X + 2).tolist()

    return work


@kind(50)
def timing():
    if gn.device() not in SOURCES:
        return None
    kernel, x, y = gn.compile(*SOURCES[gn.device()])["k"], gn.tensor(X), gn.zeros(32)

    def work():
        assert not y.numpy().any()
        kernel[1, 32].time(x, y)

    return work


@kind(30)
def compiling():
    if gn.device() not in SOURCES:
        return None
    source, *language = SOURCES[gn.device()]

    def work():
        gn.compile(f"{source} // {random.random()}", *language)["k"][1, 32](X, y := gn.zeros(32))
        equal(y.numpy(), 2 * X)

    return work


@kind(100)
def javascript():
    kernel = gn.compile("function k(a) { return a[this.thread.x] * 3; }", "js")["k"]
    return lambda: equal(kernel(X, output=32), 3 * X)


@kind(300)
def views():
    m, w = gn.zeros((3, 4)), gn.ones(4, requires_grad=True)
    with gn.Tape() as tape:
        w.grad = None
        (w * m[1]).sum().backward()

    def work():
        m.T[:, 1] = gn.tensor([x + 2 for x in gn.zeros(4)])
        tape.run()
        kept, w.grad = w.grad, None
        (w[::-1] * 3).sum().backward()
        assert (kept.tolist(), w.grad.tolist()) == ([2] * 4, [3] * 4)

    return work


@kind(30)
def ufuncs():
    twice = gn.compile("function twice(x) { return 2 * x; }", "js").ufunc("twice")
    several_blocks = np.ones(5 << 20 if gn.device() == "cpu" else 32, np.float32)
    return lambda: equal(twice(several_blocks)[::4099], 2)


@kind(100)
def fitting():
    model, x, y = network()
    start = {name: value.copy() for name, value in model.state_dict().items()}
    losses = []

    def work():
        model.load_state_dict(start)
        history = gn.fit(model, x, y, loss=nn.mse_loss, epochs=3, shuffle=False, progress=False)
        losses.append(history["loss"])
        equal(losses[-1], losses[0])

    return work


@kind(300)
def saving():
    folder = tempfile.TemporaryDirectory()
    x = gn.tensor(X)
    gn.save_weights({"x": x}, Path(folder.name, "weights"))
    with gn.Tape() as tape:
        y = x + 1
    y.name = "y"

    def work():
        equal(gn.load_weights(path := Path(folder.name, "weights"))["x"].tolist(), X)
        gn.save_weights({"x": x}, path)
        assert gn.Tape.from_bytes(tape.to_bytes()).names() == tape.names()

    return work


@kind(200)
def others_finalizers():
    class Slow:
        def __del__(self):
            sum(range(1000))

    return Slow


class Interrupter:
    def __init__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        self._sender = subprocess.Popen([sys.executable, "-S", "-c", SENDER], **pipes)
        self.last = None  # IPython keeps the last traceback too, with all that it refers to.

    def interrupt(self, work, delay):
        try:
            self._sender.stdin.write(f"{delay}\n".encode())
            while not select.select([self._sender.stdout], [], [], 0)[0]:
                work()
            for _ in range(500):
                time.sleep(0.01)
            raise AssertionError("an interrupt was lost")
        except KeyboardInterrupt as interrupt:
            self.last = interrupt
        self._sender.stdout.read(1)


def refuse_our_finalizers(previous):
    """Sending an interrupt again is for other libraries' finalisers. Ours must not need it."""

    def hook(unraisable):
        module = unraisable.exc_traceback.tb_frame.f_globals["__name__"]
        if module.startswith("gpu_notebook"):
            print(f"{unraisable.exc_type} in {unraisable.object}", file=sys.stderr)
        return previous(unraisable)

    return hook


def seconds_of(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def check(name, work, count, interrupter):
    span, usual = max(min(seconds_of(work) for _ in range(3)), 3e-4), dict(vars(state))
    for number in range(count):
        faulthandler.dump_traceback_later(PATIENCE, exit=True)
        interrupter.interrupt(work, random.uniform(0, 2 * min(span, 0.1)))
        assert vars(state) == usual, vars(state)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
        assert not any(lock._is_owned() for lock in locks._locks)
        if name in ("launches", "timing", "javascript") and number % 4:
            work()  # Or nearly all would land in the start of a worker.
    with ThreadPoolExecutor(1) as pool:  # Which would wait for any lock that this thread holds.
        pool.submit(work).result()


def main(device, share, *names):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    gn.use(device)
    sys.unraisablehook = refuse_our_finalizers(sys.unraisablehook)
    interrupter, kept = Interrupter(), gn.tensor(X)
    for name in names or KINDS:
        (make, count), start = KINDS[name], time.perf_counter()
        if (work := make()) is None:  # Not for this device.
            continue
        check(name, work, count := round(count * float(share)), interrupter)
        equal(kept.numpy(), X)
        print(f"{name}: {count} interrupts in {time.perf_counter() - start:.1f} s", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
