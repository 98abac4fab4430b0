"""The guard pages of OpenCL's worker, which need no driver and differ on each system."""

import subprocess
import sys

TOUCHING = """
import ctypes, mmap, sys
from gpu_notebook.backends.opencl import guards
from gpu_notebook.cpu_runtime.segments import Segment

PAGE, segment, faults = mmap.PAGESIZE, Segment(1 << 20), []

def on_fault(address):
    faults.append(address - guarded.address)
    guards.protect(address - address % PAGE, PAGE, guards.Access.WRITE)

catch = guards.catcher(on_fault)
for access in guards.Access.WRITE, guards.Access.READ:
    memory = segment.name if sys.platform == "win32" else segment.descriptor
    guarded = guards.Guarded(memory, segment.size)
    guarded.allow(3 * PAGE, guards.Access.WRITE)
    guarded.allow(PAGE, access)
    catch()
    for offset in 5, PAGE, -1, 1 << 30, -(1 << 30):
        ctypes.memset(guarded.address + offset, access, 1)
    inside = [5] if access is guards.Access.READ else []
    assert faults == [*inside, PAGE, -1, 1 << 30, -(1 << 30)], faults
    assert segment.memory[5] == access
    faults.clear()
    guarded.close()
"""


def test_each_access_outside_the_allowed_pages_is_caught():
    done = subprocess.run([sys.executable, "-c", TOUCHING], capture_output=True, timeout=100)
    assert (done.returncode, done.stderr) == (0, b"")
