"""Follows the recipes of docs/extending.md that edit the package, on a copy of it.

Run as a program, this file tries what they added.
"""

import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import gpu_notebook as gn


def insert(path, before, text):
    source = path.read_text("utf-8")
    assert source.count(before) == 1
    path.write_text(source.replace(before, text + before), "utf-8")


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """A folder with this file, and with a package that has `log2` and int16."""
    from tests import manual

    folder = tmp_path_factory.mktemp("extended")
    package = Path(shutil.copytree(Path(gn.__file__).parent, folder / "gpu_notebook"))
    shutil.copy(__file__, folder / "try_it.py")

    row, function = manual.examples("extending", ["py"])
    insert(package / "graph/elementwise.py", '    "exp":', textwrap.indent(row, "    "))
    insert(package / "tensors/ops/elementwise.py", "@operation\ndef exp(", function + "\n\n")
    insert(package / "codegen/host.py", '"log1p", ', '"log2", ')

    table = package / "support/dtypes.py"
    (int16,) = [line for line in table.read_text("utf-8").splitlines() if '("int16"' in line]
    changed = int16.removesuffix("),") + ", in_tensors=True),"
    table.write_text(table.read_text("utf-8").replace(int16, changed), "utf-8")
    return folder


def test_a_new_primitive_and_a_new_dtype(extended, device):
    subprocess.run([sys.executable, extended / "try_it.py", device], check=True)


def try_log2(dtype):
    values = np.array([0.25, 1, 2.75, 1000], dtype)
    x = gn.tensor(values, requires_grad=True)
    (result := np.log2(x)).sum().backward()
    np.testing.assert_allclose(result.numpy(), np.log2(values), atol=1e-5)
    np.testing.assert_allclose(x.grad, 1 / (values * np.log(2)), rtol=1e-5)
    with gn.Tape() as tape:
        (gn.log2(x.detach() * 3) + 1).name = "y"
    np.testing.assert_allclose(reloaded_and_run(tape)["y"], np.log2(values * 3) + 1, atol=1e-5)


def try_int16():
    values = np.array([-32768, -3, 200, 32767, 5], np.int16)
    x = gn.tensor(values)
    assert (x + gn.tensor(values.astype(np.int8))).dtype == np.int16
    assert x.sum().item() == values.sum()
    with gn.Tape() as tape:
        (x * x + 1).name = "y"
    np.testing.assert_array_equal(reloaded_and_run(tape)["y"], values * values + 1, strict=True)


def reloaded_and_run(tape):
    loaded = gn.Tape.from_bytes(tape.to_bytes())
    loaded.run()
    return loaded


if __name__ == "__main__":
    gn.use(sys.argv[1])
    try_log2(np.float32)
    if gn.device() in ("cpu", "cuda"):
        try_log2(np.float64)
    try_int16()
