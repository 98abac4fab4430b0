"""`%%gpukernel opencl`, in a real ipykernel of its own, since it ends with an endless loop."""

import os
import re

import pytest

CELL = """%%gpukernel opencl -D VALUE=3 --show source
#warning careful
__kernel void __attribute__((work_group_size_hint(1, 1, 1))) show(__global volatile int* x) {
  printf("%d\\n", VALUE);
  while (x[0]);
}"""


@pytest.fixture
def run(tmp_path):
    manager = pytest.importorskip("jupyter_client.manager")
    kernel, client = manager.start_new_kernel(env={**os.environ, "IPYTHONDIR": str(tmp_path)})

    def run_cell(code):
        said = []

        def collect(message):
            content = message["content"]
            said.append(content.get("text", "") + "\n".join(content.get("traceback", [])))

        client.execute_interactive(code, output_hook=collect, timeout=120, stop_on_error=False)
        return re.sub(r"\x1b\[[\d;]*m", "", "".join(said))

    yield run_cell
    client.stop_channels()
    kernel.shutdown_kernel(now=True)


def test_a_lesson(run):
    run("%load_ext gpu_notebook\n%config GpuMagics.check = True\nimport numpy as np")
    said = run(CELL)
    assert re.search(r"Compiled for opencl \(.+\): show\(__global int\* x\)\n", said)
    assert "CompileWarning: line 2: careful" in said
    assert "#define VALUE 3" in said
    assert "generated" not in said
    assert run("show[1, 2](np.int32([0])); print('done')") == "3\n3\ndone\n"

    assert "line 5: use of undeclared identifier 'y'" in run(CELL.replace("x[0]", "y"))
    assert "show is out of date" in run("show[1, 2](np.int32([0]))")
    assert "%%gpukernel opencl" in run(CELL.replace(" opencl", ""))
    assert run("%%gpukernel opencl\nfloat f(float x) { return x; }").endswith(": no kernels\n")
    assert "no PTX" in run(CELL.replace("source", "ptx"))

    run(CELL.replace("opencl", "opencl --name m --device opencl:0"))
    run("import _thread, threading; kept = 5; m['show'][1, 2](np.int32([0]))")
    said = run(
        "threading.Timer(1.3, _thread.interrupt_main).start(); m['show'][1, 2](np.int32([1]))"
    )
    assert "KeyboardInterrupt" in said
    assert run("m['show'][1, 2](np.int32([0])); print(kept)") == "3\n3\n5\n"
