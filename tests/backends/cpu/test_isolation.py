"""Nothing that a kernel does costs the notebook its data, and no worker outlives it."""

import _thread
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pytest

import gpu_notebook as gn

SOURCE = """
__device__ int launches;
__device__ int* counter = &launches;
__global__ void count(int* out) { *out = ++*counter; }
__global__ void endless(volatile int* started) { *started = 1; while (true) {} }
__global__ void add(int* x, int amount) { x[blockIdx.x * blockDim.x + threadIdx.x] += amount; }
"""
PATIENCE = 60


@pytest.fixture
def module():
    return gn.compile(SOURCE, device="cpu")


def workers(parent):
    found = []
    for child in parent.children(recursive=True):
        with suppress(psutil.Error):
            if child.cmdline()[-1].endswith("worker_main.py"):
                found.append(child)
    return found


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def own_workers():
    return [worker for worker in workers(psutil.Process()) if worker.ppid() == psutil.Process().pid]


def kill_own_workers():
    for worker in own_workers():
        worker.kill()


@contextmanager
def once_started(action):
    """Gives a flag for `endless`, and runs `action` on another thread when that is set."""
    started = gn.tensor(np.zeros(1, np.int32), device="cpu")
    thread = threading.Thread(target=lambda: (wait_for(started.item), action()))
    thread.start()
    try:
        yield started
    finally:
        thread.join()


@pytest.mark.parametrize(
    ("action", "error"),
    [(_thread.interrupt_main, KeyboardInterrupt), (kill_own_workers, gn.KernelError)],
)
def test_tensors_and_variables_survive_a_kernel_that_is_stopped(module, action, error):
    kept, out = gn.tensor(np.arange(64, dtype=np.int32), device="cpu"), np.zeros(1, np.int32)
    module["count"][1, 1](out)
    stopped = own_workers()
    with once_started(action) as started, pytest.raises(error):
        module["endless"][4, 32](started)
    assert any(map(has_ended, stopped))
    module["count"][1, 1](out)
    module["add"][2, 32](kept, 1)
    assert out[0] == module["launches"].item() == 2
    assert kept.numpy().tolist() == list(range(1, 65))


def test_stored_pointers_outlive_their_worker():
    module = gn.compile(
        """
        __device__ int first = 1, second = 2;
        __device__ int* chosen = &first;
        __device__ int* kept;
        __global__ void store(int* x, int** table) { chosen = &second; kept = x + 1; *table = x; }
        __global__ void follow(int* x, int** table) { x[2] = *chosen + second + *kept + **table; }
        """,
        device="cpu",
    )
    x, table = gn.tensor([100, 10, 0], np.int32, "cpu"), gn.zeros(1, np.int64, device="cpu")
    module["store"][1, 1](x, table)
    killed = own_workers()
    kill_own_workers()
    psutil.wait_procs(killed, PATIENCE)
    module["follow"][1, 1](x, table)
    assert x.tolist() == [100, 10, 114]


def test_a_worker_that_died_while_idle_is_replaced(module):
    out = np.zeros(1, np.int32)
    module["count"][1, 1](out)
    killed = own_workers()
    kill_own_workers()
    psutil.wait_procs(killed, PATIENCE)
    module["count"][1, 1](out)
    assert out[0] == 2


def test_a_busy_worker_ends_when_its_notebook_is_killed():
    script = f"""if True:
        import threading, time, numpy as np, gpu_notebook as gn
        started = gn.tensor(np.zeros(1, np.int32), device="cpu")
        launch = gn.compile({SOURCE!r}, device="cpu")["endless"][4, 32]
        threading.Thread(target=launch, args=(started,)).start()
        while not started.item():
            time.sleep(0.01)
        print("started", flush=True)
        """
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as notebook:
        try:
            assert notebook.stdout.readline().strip() == b"started"
            [worker] = workers(psutil.Process(notebook.pid))
            worker.parent().kill()
        finally:
            notebook.kill()
    try:
        wait_for(lambda: has_ended(worker))
    finally:
        with suppress(psutil.NoSuchProcess):
            worker.kill()


def test_threads_launch_at_once(module):
    def work(amount):
        array = np.zeros(32 * amount, np.int32)
        tensor = gn.tensor(array, device="cpu")
        for _ in range(100):
            module["add"][amount, 32](array, amount)
            module["add"][amount, 32](tensor, amount)
            with pytest.raises(gn.KernelError, match=f"x has {array.size} elements"):
                module["add"][amount + 1, 32](array, 0)
        return {*array.tolist(), *tensor.numpy().tolist()}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(1, 5))) == [{100}, {200}, {300}, {400}]
