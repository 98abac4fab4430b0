"""The first notebook and the README's cells, in a real kernel."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def execute(cells):
    """The outputs of all the cells, none of which may fail."""
    import nbclient
    import nbformat

    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.execute(notebook, timeout=120, kernel_name="python3")
    return [output for cell in notebook.cells for output in cell.outputs]


def text_of(outputs):
    """One print may arrive in several parts."""
    return "".join(out.get("text") or out["data"].get("text/plain", "") + "\n" for out in outputs)


def test_first_notebook():
    import nbformat

    notebook = nbformat.read(ROOT / "notebooks" / "first_kernel.ipynb", as_version=4)
    cells = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    outputs = execute([*cells, "print('steps:', steps[320, 560], steps[0, 0])"])
    text = text_of(outputs)
    assert "[1., 3., 5., 7., 9.]" in text
    assert "sum: 4500000" in text
    assert "steps: 100 1" in text
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert [output for output in outputs if output.get("name") == "stderr"] == []


def test_readme_example():
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    cells = re.findall(r"```(?!sh)\w+\n(.*?)```", text, re.DOTALL)
    cells[3:3] = ["print(y[:3], y[-1])"]
    said = text_of(execute(cells))
    assert "[1. 3. 5.] 1999.0" in said
    assert "ran 5,000 steps" in said
