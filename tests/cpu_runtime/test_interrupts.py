"""No interrupt is lost, leaves a lock held or a mode on, or spoils a later result."""

import os
import random
import subprocess
import sys
import time
from pathlib import Path

import pytest

from gpu_notebook.support.interrupts import Cleanup

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")

ROOT = Path(__file__).parents[2]
ON_EVERY_DEVICE = "allocating training replay profiling launches javascript saving"
SETUP = """
get_ipython().InteractiveTB.set_mode("Minimal")
import sys, gpu_notebook as gn
from tests.cpu_runtime import interrupting
gn.use("cpu")
sys.stdout.flush_interval = 0.001
works = [interrupting.KINDS[name][0]() for name in ("training", "switching", "replay")]
def work():
    assert (gn.ones(1, requires_grad=True) * 2).requires_grad
    for one in works:
        one()
work()
"""


def test_interrupts_at_random_moments(device):
    arguments = ["1"] if device == "cpu" else ["0.1", *ON_EVERY_DEVICE.split()]
    command = [sys.executable, "-m", "tests.cpu_runtime.interrupting", device, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert (done.returncode, done.stderr) == (0, "")


def test_each_interrupt_stops_a_cell_of_a_real_kernel(tmp_path):
    manager = pytest.importorskip("jupyter_client.manager")
    environment = {**os.environ, "IPYTHONDIR": str(tmp_path)}
    kernel, client = manager.start_new_kernel(env=environment, cwd=ROOT)

    def interrupt_once_started(message):
        if message["msg_type"] == "stream":
            assert message["content"]["name"] == "stdout", message["content"]["text"]
            time.sleep(random.uniform(0.005, 0.02))
            kernel.interrupt_kernel()

    def error_of(code):
        options = {"output_hook": interrupt_once_started, "timeout": 60, "stop_on_error": False}
        return client.execute_interactive(code, **options)["content"].get("ename")

    try:
        assert error_of(SETUP) is None
        for _ in range(100):
            cell = "print(end='.')\nwhile True: work()"
            assert error_of(cell) == "KeyboardInterrupt"
        assert error_of("work()") is None
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)


def test_a_cleanup_that_is_interrupted_is_done_again_at_once():
    steps = []

    def clean():
        steps.append("begun")
        if len(steps) == 1:
            raise KeyboardInterrupt
        steps.append("done")

    with pytest.raises(KeyboardInterrupt), Cleanup(clean, None):
        pass
    assert steps == ["begun", "begun", "done"]
    with Cleanup(clean, None):
        pass
    assert steps[3:] == ["begun", "done"]
