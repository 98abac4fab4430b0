"""The recipe for a new language, followed for a tiny one: a Module, and a row in the table.

Each line of "formula" is a kernel, `name(x, y) = x * y + 1`, over arrays of float32. It becomes
CUDA C++, and is launched as `name[grid, block](out, x, y, n)`.
"""

import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.backends.signature import Parameter, Signature, ValueType
from gpu_notebook.frontends import languages
from gpu_notebook.kernels.launch import GridKernel
from gpu_notebook.toolchain.source import Source

pytestmark = pytest.mark.cuda_cpp

FLOAT, INT = ValueType(4, 4, np.dtype("float32")), ValueType(4, 4, np.dtype("int32"))
CONST_FLOAT = ValueType(4, 4, np.dtype("float32"), is_const=True)
LINE = re.compile(r"(\w+)\((.+)\) = (.+)")
SOURCE = "mix(x, y) = x * y + 1\ntwice(x) = 2 * x"


def translated(text):
    """CUDA C++ with a line for each of the source's, and the kernels' signatures by symbol."""
    lines, signatures = [], {}
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            lines.append("")
            continue
        if not (match := LINE.fullmatch(line)):
            raise gn.CompileError(f"line {number}: expected `name(x) = expression`", number)
        name, names = match[1], match[2].split(", ")
        parameters = (
            Parameter("out", "float*", FLOAT, is_pointer=True),
            *(Parameter(x, "const float*", CONST_FLOAT, is_pointer=True) for x in names),
            Parameter("n", "int", INT),
        )
        declared = ", ".join(f"{p.declared} {p.name}" for p in parameters)
        value = re.sub(rf"\b({'|'.join(names)})\b", r"\1[i]", match[3])
        lines.append(
            f'extern "C" __global__ void {name}({declared}) {{ '
            f"int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) out[i] = {value}; }}"
        )
        signatures[name] = Signature(name, parameters)
    return "\n".join(lines), signatures


class FormulaModule(gn.Module):
    def _compile(self, values):
        _, device, _, settings, memo = self._build
        text, signatures = translated(settings.text)
        source = Source(text, check=settings.check)
        functions = memo.get("kernels", lambda: device.build(source).functions(signatures))
        return {name: GridKernel(self, functions[name], signatures[name]) for name in signatures}


FORMULA = languages.Language(
    name="formula",
    title="Formula",
    module=FormulaModule,
    target="cuda",
    devices="cuda or cpu",
    source_key="formula",
    file_keys=("formula", "check", "options"),
    guess_kernels=lambda text: re.findall(r"^(\w+)\(", text, re.M),
    marker=r"^\w+\([\w, ]+\) = ",
    has_ptx=False,
)


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(languages.TABLE, FORMULA.name, FORMULA)


@pytest.fixture
def mix(device):
    return gn.compile(SOURCE, "formula")["mix"]


def arrays(make=np.float32):
    return make([0.0, 0.0, 0.0]), make([1.0, 2.0, 3.0]), make([4.0, 5.0, 6.0])


def test_it_launches_with_its_arguments_and_shape_checked(mix):
    assert list(mix.module) == ["mix", "twice"]
    for make in np.float32, gn.tensor, gn.tensor:  # The last takes the fast path.
        out, x, y = arrays(make)
        mix[1, 32](out, x, y, 3)
        assert out.tolist() == [5, 11, 19]
    with pytest.raises(TypeError, match=r"`y` is `const float\*`.*float64"):
        mix[1, 32](out, x, np.ones(3), 3)
    with pytest.raises(ValueError, match="2048 threads"):
        mix[1, 2048]


def test_it_is_timed(mix):
    out, x, y = arrays(gn.tensor)
    assert mix[1, 32].time(out, x, y, 3).best > 0
    assert out.tolist() == [0, 0, 0]


def test_it_is_profiled_and_checked_on_cpu(cpu):
    twice = gn.compile(SOURCE, "formula", check=True)["twice"]
    out, x, _ = arrays()
    assert twice[1, 32].profile(out, x, 3).lines[2].flops == 3
    with pytest.raises(gn.KernelError, match=r"read x\[3\]") as caught:
        twice[1, 32](np.zeros(4, np.float32), x, 4)
    assert caught.value.line == 2


def test_it_pickles(mix):
    launch = pickle.loads(pickle.dumps(mix[1, 32]))
    out, x, y = arrays()
    launch(out, x, y, 3)
    assert out.tolist() == [5, 11, 19]


def test_it_is_recorded_and_saved(mix, monkeypatch):
    out, x, y = arrays(gn.tensor)
    x.name = "x"
    with gn.Tape() as tape:
        mix[1, 32](out, x, y, 3)
        x.assign(out - 4)
    tape.run()
    data = tape.to_bytes()
    for each in tape, gn.Tape.from_bytes(data, trust=True):
        each.run()
        assert each["x"].tolist() == [1, 32, 87]
    monkeypatch.delitem(languages.TABLE, FORMULA.name)
    with pytest.raises(gn.FileError, match="a module does not fit"):
        gn.Tape.from_bytes(data, trust=True)


def test_refusals_name_it(cpu):
    with pytest.raises(ValueError, match="'opencl' and 'formula'"):
        gn.compile("", "fortran")
    with pytest.raises(gn.DeviceError, match="Formula has no PTX"):
        gn.compile(SOURCE, "formula").ptx()
    with pytest.raises(gn.DeviceError, match="Formula runs on cuda or cpu, not on opencl"):
        gn.compile(SOURCE, "formula", device="opencl")


NOTEBOOK = f"""
from IPython import InteractiveShell
from {__name__} import FORMULA, languages

languages.TABLE[FORMULA.name] = FORMULA
for cell in [
    "%load_ext gpu_notebook",
    "%%gpukernel formula --device cpu\\ntwice(x) = 2 * x",
    "import numpy as np; x = np.float32([4]); twice[1, 1](x, x, 1); print(x)",
    "%%gpukernel\\ntwice(x) = 2 * x",
    "twice[1, 1](x, x, 1)",
]:
    InteractiveShell.instance().run_cell(cell)
"""


def test_the_magic_compiles_recognises_and_retires_it(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    command, root = [sys.executable, "-X", "utf8", "-c", NOTEBOOK], Path(__file__).parents[2]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", cwd=root, check=True)
    assert "Compiled for cpu: twice(float* out, const float* x, int n)\n[8.]\n" in done.stdout
    assert "this looks like Formula: start the cell with `%%gpukernel formula`" in done.stderr
    assert "twice is out of date" in done.stdout
