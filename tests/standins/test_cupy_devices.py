"""CuPy's arrays on two emulated GPUs."""

import subprocess
import sys

from tests.manual import ROOT

SCRIPT = """
import sys, warnings
import cupy as cp

a = cp.ones((2, 2))
-a + a  # Later calls with these dtypes take a shorter way.
with cp.cuda.Device(1):
    places = cp.arange(2)
    for text in sys.argv[1:]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            exec(text)
        print(any("different from the current device" in str(x.message) for x in caught))
"""
KERNELS = [
    *("a + a", "-a", "cp.sin(a)", "a.sum()", "a.argmax()", "a.astype(int)", "a[places]"),
    *("a[0] = 1", "a += a", "a.clip(0, 1)", "cp.where(places, a, 0)"),
]
OTHERS = ["a[0]", "a.T", "a.get()", "cp.asarray(a) + 1", "cp.split(a, 2)", "a.diagonal()"]


def test_a_kernel_warns_of_an_operand_on_another_gpu():
    emulate = [sys.executable, "-m", "gpu_notebook", "emulate", "--force", "--gpus", "2"]
    command = [*emulate, sys.executable, "-c", SCRIPT, *KERNELS, *OTHERS]
    output = subprocess.run(command, check=True, cwd=ROOT, stdout=subprocess.PIPE, text=True).stdout
    warned = dict(zip(KERNELS + OTHERS, output.split(), strict=True))
    assert [text for text, answer in warned.items() if answer == "True"] == KERNELS
