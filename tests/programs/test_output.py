"""Programs that print much: a cell and a result are bounded, and a file gets everything."""

import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gpu_notebook as gn
from gpu_notebook.backends import cell_output
from gpu_notebook.programs import output
from tests.programs.cells import Notebook

FILE = Path(__file__).with_name("printing.cu")
SOURCE = FILE.read_text(encoding="utf-8")
CUT = "[Output is cut here"


def lines(count):
    return "".join(f"{i:099}\n" for i in range(count))


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    with Notebook(tmp_path_factory.mktemp("ipython")) as started:
        started.run(f"source = {SOURCE!r}")
        yield started


@pytest.mark.parametrize("way", ["lines", "errors", "one line", "launches"])
def test_a_program_that_never_stops_printing(notebook, way):
    code = f"gn.run_program(source, args=[{way!r}, -1])"
    error, said = notebook.run(code, interrupt_at=CUT)
    assert error == "KeyboardInterrupt"
    start = lines(5000).replace("\n", " ") if way == "one line" else lines(5000)
    assert start[:400_000] in said
    assert said.count(CUT) == 1
    assert len(said) < cell_output.MAX_CHARACTERS + 20_000


def test_a_cell_shows_the_end_too_and_the_result_has_it_all(notebook):
    _, said = notebook.run("result = gn.run_program(source, args=['lines', 6000])")
    assert said.endswith(f"{5999:099}\ndone\n")
    assert notebook.run("print(len(result.stdout), result.truncated)")[1] == "600004 False\n"


def test_text_with_no_newline_appears(notebook):
    code = "gn.run_program(source, args=['unfinished', -1])"
    assert notebook.run(code, interrupt_at="working...")[0] == "KeyboardInterrupt"


def test_what_a_kernel_printed_before_an_interrupt_appears(notebook):
    code = "gn.run_program(source, args=['endless', -1])"
    error, said = notebook.run(code, interrupt_at="waiting...")
    assert error == "KeyboardInterrupt"
    assert "waiting...said" in said


@pytest.mark.parametrize(("way", "count"), [("lines", 20_000), ("launches", 800)])
def test_the_command_loses_nothing(tmp_path, way, count):
    with (tmp_path / "out").open("wb") as file:
        command = [sys.executable, "-m", "gpu_notebook", "run", "--device=cpu", FILE, way]
        subprocess.run([*command, str(count)], stdout=file, check=True)
    assert (tmp_path / "out").read_text() == lines(count) + "done"


def test_a_result_keeps_both_ends_and_says_so(monkeypatch, capsys):
    monkeypatch.setattr(output, "MAX_KEPT", 1000)
    with pytest.warns(RuntimeWarning, match="the middle is left out"):
        result = gn.run_program(SOURCE, args=["lines", 6000], device="cpu")
    whole = lines(6000) + "done"
    assert (
        result.stdout == f"{whole[:500]}\n[599,004 characters are left out here.]\n{whole[-500:]}"
    )
    assert result.truncated
    assert capsys.readouterr().out == whole


def test_what_a_kernel_printed_before_its_fault_appears(capsys):
    with pytest.raises(gn.KernelError, match="null"):
        gn.run_program(SOURCE, args=["fault", 20_000], device="cpu")
    assert capsys.readouterr().out == lines(20_000)


def test_an_excerpt_does_not_depend_on_how_the_text_arrives(monkeypatch):
    monkeypatch.setattr(output, "MAX_KEPT", 20)
    monkeypatch.setattr(output, "_MIN_PIECE", 4)
    chance = random.Random(0)
    for _ in range(300):
        excerpt, whole = output.Excerpt(), ""
        for _ in range(chance.randrange(8)):
            excerpt.add(part := "".join(chance.choices("ab\r\né", k=chance.randrange(14))))
            whole += part
        gap = f"\n[{len(whole) - 20} characters are left out here.]\n"
        assert str(excerpt) == (whole if len(whole) <= 20 else whole[:10] + gap + whole[-10:])


@pytest.mark.cuda
@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")
@pytest.mark.parametrize(("way", "awaited"), [("one line", CUT), ("unfinished", "working...")])
def test_a_program_that_nvcc_built(notebook, way, awaited):
    """Its host code runs with no GPU too."""
    code = f"gn.run_program(source, args=[{way!r}, -1], device='cuda')"
    error, said = notebook.run(code, interrupt_at=awaited)
    assert error == "KeyboardInterrupt"
    assert len(said) < cell_output.MAX_CHARACTERS + 20_000
