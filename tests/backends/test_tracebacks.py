"""The frames that a user's mistake shows, that a bug shows, and that `gn.debug` shows."""

import subprocess
import sys

import pytest

import gpu_notebook as gn
from gpu_notebook.support.tracebacks import public, user_error
from tests.programs.cells import Notebook

BROKEN = "__global__ void k() { nothing(); }"


def files_of(caught):
    return {entry.path.name for entry in caught.traceback}


def ours(statement):
    """A public function that is taken for one of the package's."""
    names = {"__name__": "gpu_notebook.example", "gn": gn, "user_error": user_error}
    exec(compile(f"def function():\n    {statement}", "example.py", "exec"), names)
    return public(names["function"])


def frames_of(function):
    with pytest.raises(Exception) as caught:  # noqa: PT011
        function()
    return [entry.name for entry in caught.traceback[1:]]


@pytest.mark.parametrize(
    "mistake", [lambda x: gn.sum(x, foo=1), lambda x: x.sum(foo=1), lambda x: gn.nn.Linear(2)]
)
def test_arguments_that_do_not_fit_show_none_of_our_frames(mistake):
    with pytest.raises(TypeError, match="argument") as caught:
        mistake(gn.zeros(1, device="cpu"))
    assert files_of(caught) == {"test_tracebacks.py"}


@pytest.mark.parametrize(
    "error",
    ["ValueError", "IndexError", "FileNotFoundError", "gn.TapeError", "user_error(RuntimeError())"],
)
def test_a_mistake_shows_our_frames_only_while_debugging(error):
    function = ours(f"raise {error}")
    assert frames_of(function) == []
    with gn.debug():
        assert frames_of(function) == ["call", "function"]


@pytest.mark.parametrize(
    "bug",
    ["assert False", "raise NotImplementedError", "raise RuntimeError", "{}[0]", "int('x')"],
)
def test_a_bug_keeps_its_frames(bug):
    assert frames_of(ours(bug)) == ["call", "function"]


def test_a_failed_comparison_is_the_users(cpu):
    with pytest.raises(AssertionError, match="disagrees") as caught:
        gn.compare({"one": lambda: 1, "two": lambda: 2}, devices="cpu")
    assert files_of(caught) == {"test_tracebacks.py"}


def test_debugging_shows_what_an_error_has_replaced(monkeypatch):
    monkeypatch.setenv("GPU_NOTEBOOK_DEVICE", "tpu")
    with pytest.raises(gn.DeviceError) as plain:
        gn.device()
    with pytest.raises(gn.DeviceError) as debugged, gn.debug():
        gn.device()
    assert (plain.value.__suppress_context__, debugged.value.__suppress_context__) == (True, False)


def test_in_a_notebook(tmp_path):
    cells = {
        "gn.use('tpu')": "selection.py",
        f"%%gpukernel\n{BROKEN}": "extension.py",
        "%%gpukernel -D 1=2\n__global__ void k() {}": "extension.py",
        "%%gputape step\ngn.ones(2) + gn.ones(3)": "magics",
    }
    with Notebook(tmp_path) as notebook:
        for switch in True, False:
            notebook.run(f"gn.debug({switch})")
            for cell, file in cells.items():
                error, shown = notebook.run(cell)
                assert error
                assert (file in shown, ".py" in shown) == (switch, switch), shown
        assert "selection.py" in notebook.run("with gn.debug():\n    gn.use('tpu')")[1]
        assert notebook.run("gn.use('tpu')")[1].startswith("DeviceError: there is no device")


@pytest.mark.parametrize("switch", [[], ["--debug"]])
def test_on_the_command_line(tmp_path, switch):
    (file := tmp_path / "broken.cu").write_text(f"{BROKEN}\nint main() {{}}")
    command = [sys.executable, "-m", "gpu_notebook", *switch, "run", "--device", "cpu", str(file)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "CompileError: line 1: " in done.stderr
    assert ("on_cpu.py" in done.stderr) == bool(switch)
