"""The manual's examples run in a real kernel, print what it quotes, and its links lead somewhere.

A `text` block quotes the output or the error of the example before it.
"""

import re

import pytest

from tests import manual
from tests.conftest import CUDA, using

START = "%reset -f\n%reload_ext gpu_notebook\nimport gpu_notebook as gn\ngn.manual_seed(0)"
# What holds after a page's examples.
HOLDS = {
    "README": "y[:3].tolist() == [1, 3, 5] and y[-1] == 1999",
    "architecture": "values.tolist() == [0, 2, 0] and np.allclose(on_cpu, on_opencl)",
    "canvas": "repr(canvas) == '<canvas of 64 x 64 pixels, at frame 100>'",
    "checker": "run(np.ones(3, np.float32)).tolist() == [2, 2, 2]",
    "convolution": "edges[0, 1] == 4 and small[0, 1, 1, 0] == 6 and scores.shape == (5, 10)",
    "cpu": "not y.any()",
    "thrust": "sums.tolist() == x.reshape(2, 128).sum(axis=1).tolist()",
    "cupy": "cp.ndarray is not np.ndarray",
    "cupy_kernels": "x[4] == 16",
    "curand": "states.tobytes() != bytes(states.nbytes)",
    "devices": "all(adapter.hardware for adapter in gn.adapters())",
    "emulate": "'hello' not in globals()",
    "existing": "np.array_equal(c, a + b)",
    "host_functions": "total == 14",
    "graphs": "'square' not in globals()",
    "grids": "x[0] == 1023",
    "javascript": "product[2, 2] == 150 and parts['square'][2] == 9 and image.shape[0] == 64",
    "kernels": "y[0] == 8 and timing.best > 0 and a[1, 2] == 3",
    "libraries": "'handle' not in globals()",
    "magics": "loss.item() < 1e-6 and step.names()",
    "numba": "values[3] == 6",
    "opencl": "out.tolist() == [64] * 4",
    "profiler": "profile.lines[6].shared_loads.conflicts_per_request == 31",
    "programs": "result.returncode == 0",
    "ptx": "(c == 64).all()",
    "pycuda": "values[3] == 6",
    "pytorch": "squares.is_cuda and squares[3] == 9",
    "streams": "'square' not in globals()",
    "tapes": "history[loss][-1] == loss.item() < 0.01",
    "tensors": "x.grad.shape == (2, 2) and cube(gn.tensor(2.0)).item() == 8",
    "textures": "out[3, 3] == 12",
    "training": "history['val_loss'][-1] < 0.2",
    "ufuncs": "degrees[2].tolist() == [15, 5] and np.isnan(degrees[1]).all() and exact[0] > 1",
    "widgets": "(steps[-1], losses[-1]) == (1000, 0.001)",
}
ELSEWHERE = {"browser": "browser/test_device.py", "xarray": "xarray_dask/test_cluster.py"}
ON_ONE_DEVICE = {
    "architecture": "opencl",
    "checker": "cpu",
    "cpu": "cpu",
    "cupy": "cpu",
    "cupy_kernels": "cpu",
    "curand": "cpu",
    "graphs": "cpu",
    "grids": "cpu",
    "emulate": "cpu",
    "libraries": "cpu",
    "numba": "cpu",
    "opencl": "opencl",
    "programs": "cpu",
    "ptx": "cpu",
    "pycuda": "cpu",
    "pytorch": "cpu",
    "streams": "cpu",
    "thrust": "cpu",
}


@pytest.fixture(scope="module")
def run():
    """Gives what a cell showed, and whether it failed."""
    import nbclient
    import nbformat

    notebook = nbformat.v4.new_notebook()
    client = nbclient.NotebookClient(notebook, kernel_name="python3", allow_errors=True)
    replies = []
    client.on_cell_executed = lambda execute_reply, **_: replies.append(execute_reply["content"])

    def run_cell(code):
        notebook.cells = [nbformat.v4.new_code_cell(code)]
        outputs = client.execute_cell(notebook.cells[0], 0).outputs
        shown = "".join(out.get("text") or "\n".join(out.get("traceback", [])) for out in outputs)
        return re.sub(r"\x1b\[[\d;]*m", "", shown), replies[-1]["status"] != "ok"

    with client.setup_kernel():
        yield run_cell


@pytest.mark.parametrize("page", HOLDS)
@pytest.mark.parametrize("default", ["cpu", CUDA])
def test_examples(run, default, page):
    if page in ON_ONE_DEVICE and default != "cpu":
        pytest.skip(f"this page is about {ON_ONE_DEVICE[page]}")
    with using(ON_ONE_DEVICE.get(page, default)):
        shown, failed = run(f"{START}\n%gpudevice {default}")
    for language, content in [*manual.blocks(page), ("python", f"assert {HOLDS[page]}")]:
        if language == "text":
            assert content.strip().replace("Compiled for cpu", f"Compiled for {default}") in shown
            failed = False
        elif language in manual.CELLS:
            assert not failed, shown
            shown, failed = run(content)
    assert not failed, shown


def test_no_example_is_left_out():
    assert {page for page in manual.PAGES if manual.examples(page)} == {*HOLDS, *ELSEWHERE}
    for page, file in ELSEWHERE.items():
        assert f'manual.examples("{page}")' in (manual.ROOT / "tests" / file).read_text("utf-8")
    others = {(page, kind) for page in manual.PAGES for kind, _ in manual.blocks(page)}
    unrun = {pair for pair in others if pair[1] not in (*manual.CELLS, "text", "sh")}
    unrun.remove(("extending", "py"))  # test_recipes.py runs those.
    # These need Colab, Slurm and JupyterLite.
    assert unrun == {("installing", "ipython"), ("xarray", "py"), ("browser", "ipython")}


@pytest.mark.parametrize("page", manual.PAGES)
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", manual.text(page), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = manual.PAGES[page].parent / file if file else manual.PAGES[page]
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
