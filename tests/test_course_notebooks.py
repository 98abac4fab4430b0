"""Each notebook of the course runs, and its graders tell each starter from its solution."""

import re
from pathlib import Path

import pytest

from gpu_notebook.backends.cuda.nvrtc import compile_source
from gpu_notebook.toolchain.source import Source
from tests.conftest import CUDA, NVRTC_ARCHITECTURE, using

HOME = Path(__file__).parents[1] / "notebooks"
PATHS = sorted(HOME.glob("[0-9][0-9]_*.ipynb"))
each_notebook = pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)


def numbered(cell, kind):
    """The N of the cell's tag `kind-N`, if it has one."""
    tags = [tag for tag in cell.metadata.get("tags", []) if tag.startswith(f"{kind}-")]
    return tags[0].removeprefix(f"{kind}-") if tags else None


def solution_files(path):
    return sorted((HOME / "solutions" / path.stem).glob("*.*"))


def slips(solution):
    """Wrong answers that are nearly right: no result, another kind, or outputs taken as zeros."""
    if solution.startswith("%%gpukernel"):
        changes = [(r"\b((?:c|out|next)\[[^=;]*\]) =", r"\1 +=")]
    else:
        changes = [(r"(?m)^    return ", "    "), (r"(?m)^    return .*", "    return 'done'")]
        changes.append((r"hottest = xp\.", "hottest = np."))  # It is on the wrong side.
    changed = [re.sub(*change, solution) for change in changes]
    return [text for text in changed if text != solution]


def with_answers(path):
    """The notebook with each grading cell run again after each slip, and after the solution."""
    import nbformat

    solutions = {file.stem: file.read_text(encoding="utf-8") for file in solution_files(path)}
    notebook, cells, grades = nbformat.read(path, as_version=4), [], {}
    for cell in notebook.cells:
        cells.append(cell)
        if number := numbered(cell, "grade"):
            grades[number] = [cell]
            for answer in *slips(solutions[number]), solutions[number]:
                again = nbformat.v4.new_code_cell(cell.source)
                cells += [nbformat.v4.new_code_cell(answer), again]
                grades[number].append(again)
    notebook.cells = cells
    return notebook, grades


def printed(cell):
    return "".join(output.text for output in cell.outputs if output.get("name") == "stdout")


@each_notebook
def test_a_notebook_keeps_to_the_conventions(path):
    import nbformat

    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert notebook.cells[0].cell_type == "markdown"
    assert notebook.cells[0].source.startswith("# ")
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert "%load_ext gpu_notebook" in code[0].source
    assert not any(cell.outputs or cell.execution_count for cell in code)
    numbers = [file.stem for file in solution_files(path)]
    assert len(numbers) >= 2
    tagged = [(kind, n) for c in code for kind in ("exercise", "grade") if (n := numbered(c, kind))]
    assert tagged == [(kind, n) for n in numbers for kind in ("exercise", "grade")]


def test_nvrtc_accepts_the_cells_that_a_gpu_would_run():
    import nbformat

    pytest.importorskip("cupy")
    cells = [cell for path in PATHS for cell in nbformat.read(path, as_version=4).cells]
    parts = []
    for number, cell in enumerate(cells):
        magic, _, body = cell.source.partition("\n")
        if magic.startswith("%%gpukernel") and not re.search("js|--check|--device", magic):
            parts += [f"#define {k} {v}" for k, v in re.findall(r"-D (\w+)=(\w+)", magic)]
            parts.append(f"namespace cell{number} {{\n{body}\n}}")
    text = "\n".join(parts)
    kernels = compile_source(Source(text), NVRTC_ARCHITECTURE).cubin.kernels
    assert len(kernels) == text.count("__global__") > 0


@each_notebook
@pytest.mark.parametrize("default", ["cpu", CUDA])
def test_a_notebook_runs_and_passes_only_its_solutions(path, default, tmp_path, monkeypatch):
    import nbclient

    with using(default):
        monkeypatch.setenv("GPU_NOTEBOOK_DEVICE", default)
    notebook, grades = with_answers(path)
    nbclient.execute(notebook, cwd=tmp_path, timeout=240, kernel_name="python3")
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output for output in outputs if output.output_type == "error"] == []
    wrong = [cell for cells in grades.values() for cell in cells[:-1]]
    for cell in notebook.cells:
        if "KernelWarning" in str(cell.get("outputs")):
            assert cell in wrong or "add_up(racy_sum" in cell.source, cell.outputs
    for number, (*of_wrong_answers, of_solution) in grades.items():
        for grade in map(printed, of_wrong_answers):
            assert grade.startswith("Not yet"), f"a wrong answer to {number} is told: {grade}"
        assert printed(of_solution).startswith("Passed"), f"{number}: {printed(of_solution)}"
