"""The project's contracts for `lint-imports` find circles, also those that Python would bear."""

import shutil
import subprocess
import sys

import pytest

from tests.manual import ROOT

pytest.importorskip("importlinter", reason="install the `dev` extra")

LATE = "def late():\n    from gpu_notebook.{} import name"
FOR_TYPES = (
    "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from gpu_notebook.{} import name"
)
CIRCLES = {
    "modules": {"a/b/x": "a.b.y", "a/b/y": "a.b.x"},
    "folders": {"a/b/x": "a.c.x", "a/c/y": "a.b.y"},
    "through a package": {"a/b/__init__": "a.b.x", "a/b/x": "a.b"},
}


def lint(folder, imports, statement):
    """Run the contracts about circles on a small package, whose files import those modules."""
    for package in "", "a", "a/b", "a/c":
        (folder / "gpu_notebook" / package).mkdir()
        for module in "__init__", "x", "y":
            (folder / "gpu_notebook" / package / f"{module}.py").touch()
    for file, imported in imports.items():
        (folder / "gpu_notebook" / f"{file}.py").write_text(statement.format(imported))
    shutil.copy(ROOT / "pyproject.toml", folder)
    (folder / "tests").mkdir()
    for file in "__init__.py", "import_contracts.py":
        shutil.copy(ROOT / "tests" / file, folder / "tests")
    script = "from importlinter.cli import lint_imports_command as main; main()"
    command = [
        sys.executable,
        "-X",
        "utf8",
        "-c",
        script,
        "--contract=siblings",
        "--contract=modules",
    ]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8").stdout


@pytest.mark.parametrize("statement", [LATE, FOR_TYPES], ids=["late", "for types"])
@pytest.mark.parametrize("circle", CIRCLES)
def test_a_hidden_circle_is_found(tmp_path, circle, statement):
    assert "BROKEN" in lint(tmp_path, CIRCLES[circle], statement)


def test_imports_with_no_circle_pass(tmp_path):
    assert "2 kept, 0 broken" in lint(tmp_path, {"a/b/x": "a.b.y", "a/b/y": "a.c.x"}, LATE)
