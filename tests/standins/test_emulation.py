"""`%gpuemulate` and its command: the stand-ins for NVIDIA's tools and for nvcc4jupyter."""

import csv
import importlib.util
import os
import shutil
import subprocess
import sys

import pytest

import gpu_notebook as gn
from gpu_notebook.standins import emulation, home, imports, smi
from gpu_notebook.toolchain import toolkit
from tests.programs.cells import Notebook

HELLO = """#include <stdio.h>
__global__ void hello() { printf("thread %d\\n", threadIdx.x + FIRST); }
int main() { hello<<<1, 2>>>(); cudaDeviceSynchronize(); }
"""
GROUP = [
    "%%cuda_group_save -g shared -n common.h\n#define VALUE 20\nint twice(int);",
    '%%cuda_group_save --group shared --name "twice.cu"\nint twice(int x) { return 2 * x; }',
    '%%cuda_group_save -g g -n main.cu\n#include <stdio.h>\n#include "common.h"\n'
    'int main() { printf("%d\\n", twice(VALUE) + MORE); }',
]
needs_sh = pytest.mark.skipif(sys.platform == "win32", reason="it is for a POSIX shell")


@pytest.fixture
def environment(monkeypatch):
    """What `gn.emulate` changes is put back."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(imports, "install", bool)  # Adapting PyTorch could not be undone.
    monkeypatch.setattr("gpu_notebook.backends.selection.opened", list)  # A GPU may be in use.
    before = dict(os.environ)
    yield os.environ
    os.environ.clear()
    os.environ.update(before)


def emulated(*words, **keywords):
    command = [sys.executable, "-P", "-m", "gpu_notebook", "emulate", "--force", *words]
    return subprocess.run(command, capture_output=True, text=True, **keywords)


def test_commands_come_first_once_and_are_not_taken_for_real_ones(environment, capsys):
    real, path = toolkit.find("nvcc"), os.get_exec_path()
    gn.emulate(force=True)
    gn.emulate(gpu="sm_80", gpus=2)
    assert capsys.readouterr().out.splitlines()[1].startswith("Emulating 2 GPUs (NVIDIA A100")
    first, *rest = os.get_exec_path()
    assert rest == path
    assert all(shutil.which(name).startswith(first) for name in home.COMMANDS)
    assert toolkit.find("nvcc") in (real, None)  # The real one may have been only in CUDA_HOME.
    assert subprocess.check_output(["__nvcc_device_query"]) == b"80"


def test_it_does_so_unforced_only_where_no_gpu_works(environment):
    gn.emulate()
    has_gpu = bool(toolkit.find("nvidia-smi")) and not subprocess.call([toolkit.find("nvidia-smi")])
    assert emulation.is_on() != has_gpu
    assert has_gpu or shutil.which("nvcc", path=f"{environment['CUDA_HOME']}/bin")


@pytest.mark.parametrize("keywords", [{"gpus": 0}, {"gpus": "2"}, {"gpu": "K80"}, {"gpu": 2}])
def test_a_bad_choice_changes_nothing(environment, keywords):
    before = dict(environment)
    with pytest.raises((ValueError, TypeError), match=r"gpus|the GPUs are"):
        gn.emulate(True, **keywords)
    assert environment == before


@needs_sh
def test_the_command_hands_on_arguments_and_status_and_ignores_the_users_modules(tmp_path):
    for name in "argparse", "runpy", "gpu_notebook":
        (tmp_path / f"{name}.py").write_text("raise SystemExit('hidden')")
    script = "PYTHONPATH=. nvidia-smi -L && nvprof -o ls --print-gpu-trace echo 'a  b'; exit 5"
    done = emulated("--gpus", "2", "sh", "-c", script, cwd=tmp_path)
    *gpus, echoed = done.stdout.splitlines()
    assert ([line[:6] for line in gpus], echoed, done.returncode) == (
        ["GPU 0:", "GPU 1:"],
        "a  b",
        5,
    )
    assert "echo runs with no profile" in done.stderr
    assert emulated("no-such-command").returncode == 127


def test_a_cache_that_cannot_be_written_is_not_needed(environment, tmp_path):
    (tmp_path / "file").touch()
    environment["GPU_NOTEBOOK_CACHE"] = str(tmp_path / "file" / "cache")
    gn.emulate(force=True)
    assert subprocess.check_output(["__nvcc_device_query"]) == b"75"


def test_nvidia_smi_says_what_a_program_sees_and_that_it_is_emulated(environment, capsys):
    def shown(line):
        smi.main(line.split())
        return capsys.readouterr().out

    environment.update(GPU_NOTEBOOK_GPUS="2", GPU_NOTEBOOK_GPU="H100")
    seen = gn.run_program(
        """int main() { cudaDeviceProp p; cudaGetDeviceProperties(&p, 1);
        printf("%s, %d.%d, %zu MiB\\n", p.name, p.major, p.minor, p.totalGlobalMem >> 20); }""",
        device="cpu",
    ).stdout
    capsys.readouterr()
    assert shown("-i 1 --query-gpu=gpu_name,compute_cap,memory.total --format=csv,noheader") == seen
    for line in "", "-L", "-q", "-q -d memory", "--version":
        assert "emulated" in shown(line)
    assert len({len(line) for line in shown("").splitlines()[1:]}) == 1
    fields = ",".join(shown("--help-query-gpu").split())
    text = shown(f"--query-gpu={fields} --format=csv,nounits")
    _, second = csv.DictReader(text.splitlines(), skipinitialspace=True)
    assert (second["index"], second["power.draw [W]"]) == ("1", "[N/A]")
    assert 0 < int(second["memory.free [MiB]"]) <= int(second["memory.total [MiB]"])


@pytest.mark.parametrize(
    ("line", "status"),
    [
        *[(x, 2) for x in ("topo -m", "-r", "--query-gpu=nothing", "-q -d ECC", "--format=csv")],
        ("--query-gpu=name --format=json", 2),
        ("-i 1", 6),
    ],
)
def test_nvidia_smi_refuses_what_it_does_not_know(line, status):
    with pytest.raises(SystemExit) as caught:
        smi.main(line.split())
    assert caught.value.code == status


@needs_sh
def test_without_it_each_first_line_gets_a_hint(tmp_path):
    if emulation.has_gpu():
        pytest.skip("the hints are for a computer with no GPU")
    hinted = ["%load_ext nvcc_plugin", f"%%cu\n{HELLO}", "%cuda_group_run -g g", "!nvcc --version"]
    hinted += ["!nvidia-smi", "x = !cd . && nvcc x.cu", "import nvcc_plugin"]
    hinted += ["import pycuda.autoinit", "import cupy; cupy.ones(1)"]
    hinted += ["import torch; torch.ones(1).cuda()", "from numba import cuda; cuda.stream()"]
    with Notebook(tmp_path, PATH=str(tmp_path), SHELL="/bin/sh") as notebook:
        for cell in hinted:
            assert "run `%gpuemulate` first" in notebook.run(cell)[1], cell
        for cell in "!echo nvcc", "# !nvcc x.cu", "import nothing_at_all", "%%cute\n1":
            assert "Hint" not in notebook.run(cell)[1], cell
        notebook.run("%gpuemulate")
        if importlib.util.find_spec("cupy"):
            assert "run your imports again" in notebook.run("cupy.ones(1)")[1]
        assert notebook.run("import cupy; print(cupy.ones(1))") == (None, "[1.]\n")


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook")
    with Notebook(folder, cwd=folder) as notebook:
        assert notebook.run("%gpuemulate --force\n%load_ext nvcc_plugin")[0] is None
        yield notebook


def test_a_missing_numba_gets_the_name_of_its_extra(notebook):
    cell = (
        "import sys, unittest.mock as m\nwith m.patch.dict(sys.modules, numba=None): import numba"
    )
    assert 'Hint: install this package with its "numba" extra' in notebook.run(cell)[1]


def test_a_class_of_pytorchs_that_needs_its_cuda_build_gets_a_hint(notebook):
    cell = "raise RuntimeError('PyTorch is not linked with support for cuda devices')"
    assert "use the classes of `torch.cuda`" in notebook.run(cell)[1]


@needs_sh
def test_colabs_ways_to_call_nvcc(notebook):
    notebook.run(f"%%cuda --name hello.cu\n{HELLO}")
    build = "/usr/local/cuda-12.2/bin/nvcc -DFIRST=3 src/hello.cu -o hello"
    assert notebook.run(f"name = 'hello'\n!{build} && ./$name") == (
        None,
        "thread 3\r\nthread 4\r\n",
    )
    cell = "%%shell\n/usr/local/cuda/bin/nvidia-smi -L >/dev/null\n/usr/local/cuda/bin/ncu ./hello"
    assert "thread 4" in notebook.run(cell)[1]
    assert (
        notebook.run("!exit 3\nprint(_exit_code, '/usr/local/cuda/bin/nvcc'[:4])")[1] == "3 /usr\n"
    )
    assert notebook.run('%%cuda_run -c "-DFIRST=3"\n//') == (None, "thread 3\nthread 4\n")


@needs_sh
def test_shell_commands_are_otherwise_as_they_were(notebook):
    cell = "def f(local):\n  !echo {local} é; test -t 1; exit 137\nf(5)\nprint(_exit_code)"
    assert notebook.run(cell) == (None, "5 é\r\n-9\n")
    assert notebook.run("!seq 20000")[1].split() == [str(n) for n in range(1, 20001)]
    cell = "!echo started; sleep 100\nprint('went on')"
    assert notebook.run(cell, interrupt_at="started")[1].endswith("went on\n")
    assert notebook.run("!sleep 1 &")[0] == "OSError"
    assert "`%%cu` must be the cell's first line" in notebook.run(f"// Lab 1\n%%cu\n{HELLO}")[1]


def test_cells_take_options_and_report_failures_without_stopping(notebook):
    assert notebook.run(f'%%cuda -c "-DFIRST=3"\n{HELLO}') == (None, "thread 3\nthread 4\n")
    error, said = notebook.run(f"%%cu\n{HELLO}")
    assert (error, "CompileError" in said, "line 3" in said) == (None, True, True)
    notebook.run("from nvcc_plugin import set_defaults\nset_defaults(compiler_args='-DFIRST=3')")
    assert notebook.run(f"%%cu\n{HELLO}") == (None, "thread 3\nthread 4\n")
    assert notebook.run(f"%%cu --timeit\n{HELLO}")[1].endswith("per run on the CPU (3 runs)\n")
    for line in "--what", '-c "-o x"', "--name x.txt":
        assert notebook.run(f"%%cuda {line}\n{HELLO}")[0] == "UsageError"


def test_groups(notebook):
    for cell in GROUP:
        assert notebook.run(cell) == (None, "")
    assert notebook.run('%cuda_group_run -g "g" -c "--optimize 0 -DMORE=2"') == (None, "42\n")
    for group in "g", "shared":
        notebook.run(f"%cuda_group_delete -g {group}")
    for line in "run -g g", "delete -g ..", "delete -g /", 'delete -g ""':
        assert notebook.run(f"%cuda_group_{line}")[0] == "UsageError"


def test_nvcc4jupyter_is_ours_only_where_it_is_not_installed(environment):
    gn.emulate(force=True)
    script = """if True:
        import sys, pathlib
        from gpu_notebook.standins import plugin
        sys.path[:] = [x for x in sys.path if not pathlib.Path(x, "nvcc4jupyter").exists()]
        from nvcc4jupyter import Profiler, set_defaults
        assert set_defaults is plugin.set_defaults"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.skipif(not importlib.util.find_spec("nvcc4jupyter"), reason="it is not installed")
def test_the_real_nvcc4jupyter_works_over_it(tmp_path):
    with Notebook(tmp_path, NVCC4JUPYTER_NO_SETUP="1") as notebook:
        said = notebook.run("%gpuemulate --force\n%load_ext nvcc4jupyter\n%gpuemulate")[1]
        assert "Source files will be saved" in said
        for cell in GROUP:
            notebook.run(cell)
        assert notebook.run('%cuda_group_run -g g -c "-O0 -DMORE=2"') == (None, "42\n\n")
        said = notebook.run(f'%%cuda --profile -c "-O0 -DFIRST=3"\n{HELLO}')[1]
        assert "no profile" in said
        assert said.endswith("thread 3\nthread 4\n\n")
