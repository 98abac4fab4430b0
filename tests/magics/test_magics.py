"""The magics, in a real ipykernel."""

import os
import re
from dataclasses import dataclass, field

import pytest

KERNEL = "__global__ void fill(int* out) { *out = VALUE; }"
LAUNCH = "out = np.zeros(1, np.int32); fill[1, 1](out); print(out[0])"

pytestmark = pytest.mark.cuda_cpp


@dataclass
class Output:
    stdout: str = ""
    stderr: str = ""
    error: str | None = None
    traceback: str = ""
    data: dict = field(default_factory=dict)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    manager = pytest.importorskip("jupyter_client.manager")
    environment = {**os.environ, "IPYTHONDIR": str(tmp_path_factory.mktemp("ipython"))}
    kernel, client = manager.start_new_kernel(env=environment)
    yield client
    client.stop_channels()
    kernel.shutdown_kernel(now=True)


@pytest.fixture
def run(client, device):
    def run_cell(code):
        output = Output()

        def collect(message):
            kind, content = message["msg_type"], message["content"]
            if kind == "stream":
                setattr(output, content["name"], getattr(output, content["name"]) + content["text"])
            elif kind == "error":
                output.traceback = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(content["traceback"]))
            elif kind in ("execute_result", "display_data"):
                output.data = content["data"]

        reply = client.execute_interactive(
            code, output_hook=collect, timeout=120, stop_on_error=False, allow_stdin=False
        )
        output.error = reply["content"].get("ename")
        return output

    setup = run_cell(
        f"%reset -f\n%reload_ext gpu_notebook\n%gpudevice {device}\nimport numpy as np"
    )
    assert setup.error is None, setup.traceback
    return run_cell


def test_a_cell_binds_its_kernels_and_says_where_they_run(run, device):
    output = run(f"%%gpukernel -D VALUE=3\n{KERNEL}")
    assert (output.stdout, output.stderr) == (f"Compiled for {device}: fill(int* out)\n", "")
    assert run(LAUNCH).stdout == "3\n"


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("cuda -DVALUE=-4  # it's a comment", -4),
        ("-D 'VALUE=-1 - 1'", -2),
        ("-D VALUE", 1),
        ("""-D "VALUE='#'" """, 35),
        ("-D VALUE=int{np} -D np=6", 6),
    ],
)
def test_the_line_is_split_as_a_shell_would(run, line, value):
    assert run(f"%%gpukernel {line}\n{KERNEL}").error is None
    assert run(LAUNCH).stdout == f"{value}\n"


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("--nope", "unrecognized arguments: --nope"),
        ("--fast-math", "--use_fast_math"),
        ("-check", "-check needs two dashes: --check"),
        ("-o hello", "-o is not needed"),
        ("--device", "expected one argument"),
        ("--show sass", "invalid choice"),
        ("-D 'open", "no closing quotation"),
        ("-D '-x'", "'-x' is not a name"),
        ("--name 1a", "Python does not allow"),
        ("--name np", "would replace"),
        ("fortran", "no language"),
    ],
)
def test_misuse_is_a_usage_error(run, line, told):
    output = run(f"%%gpukernel {line}\n{KERNEL}")
    assert output.error == "UsageError"
    assert told in output.stderr


@pytest.mark.parametrize("above", [0, 2])
def test_a_failed_cell_reports_the_editors_line_and_retires_its_kernel(run, above):
    run(f"%%gpukernel -D VALUE=3\n{KERNEL}\n__global__ void other() {{}}")
    run("import gpu_notebook as gn; kept = fill[1, 1]; t = gn.zeros(1, 'i4'); kept(t); kept(t)")
    output = run(
        "\n" * above + "%%gpukernel\n__global__ void fill(int* out) {\n  *out = other2;\n}"
    )
    assert output.traceback.startswith(f"CompileError: line {3 + above}: ")
    assert "fill is out of date" in run(LAUNCH).traceback
    assert "fill is out of date" in run("kept(t)").traceback
    assert run("other[1, 1]()").error is None
    run(f"%%gpukernel -D VALUE=4\n{KERNEL}")
    assert run(LAUNCH).stdout == "4\n"


def test_a_failed_cell_stops_the_tapes_but_not_the_kernels_of_an_earlier_run(run):
    cell = f"%%gpukernel -D VALUE=3\n{KERNEL}"
    run(cell)
    run("import gpu_notebook as gn; kept = fill; t = gn.zeros(1, 'i4')")
    run("%%gputape step\nfill[1, 1](t)")
    run(cell)
    run(cell)
    assert run("step.run()").error is None
    assert run(cell + "!").error == "CompileError"
    assert "out of date" in run("step.run()").traceback
    assert run("kept[1, 1](t)").error is None


@pytest.mark.parametrize(
    "cell",
    [
        "%%gpukernel\n__global_ void fill int* out) {",
        "%%gpukernel\n__global__ __launch_bounds__(32) viod fill(int* out) {}",
        f"%%gpukernel --nope\n{KERNEL}",
    ],
)
def test_any_failure_retires_the_old_kernel(run, cell):
    run(f"%%gpukernel -D VALUE=3\n{KERNEL}")
    assert run(cell).error is not None
    assert "out of date" in run(LAUNCH).traceback


@pytest.mark.parametrize("line", ["js", "JS --nope", "--device cpu javascript"])
def test_only_cuda_has_programs(run, line):
    run("%%gpukernel js --device cpu\nfunction one() { return 1; }")
    assert run(f"%%gpukernel {line}\nfunction one() {{ return 2; }}\nmain()").error is not None
    assert "one is out of date" in run("one(output=1)").traceback


@pytest.mark.parametrize(("option", "value"), [("--ufunc", ""), ("--constant", "n=1")])
def test_a_program_refuses_the_options_of_kernels(run, option, value):
    output = run(f"%%gpukernel {option} {value}\nint main() {{}}")
    assert f"{option} is not for a cell with main()" in output.stderr


def test_a_kernel_never_replaces_another_variable(run):
    source = "__global__ void fine() {}\n__global__ void np() {}"
    output = run(f"%%gpukernel\n{source}")
    assert output.error == "UsageError"
    assert "--name" in output.stderr
    assert run(f"%%gpukernel --name m\n{source}").error is None
    assert run("m['np'][1, 1](); print(np.__name__, 'fine' in dir())").stdout == "numpy False\n"
    run("%%gpukernel --name m --nope\n.")
    assert "out of date" in run("m['np'][1, 1]()").traceback


def test_show(run):
    assert ".entry" in run(f"%%gpukernel -D VALUE=3 --show ptx\n{KERNEL}").stdout
    assert "#define VALUE 3" in run(f"%%gpukernel -D VALUE=3 --show source\n{KERNEL}").stdout


def test_warnings_and_printf_reach_their_cells(run):
    cell = '%%gpukernel\n#warning "careful"\n__global__ void hello() { printf("hi\\n"); }'
    for _ in range(2):
        assert re.match("CompileWarning: line 2: .*careful", run(cell).stderr)
    assert run("hello[1, 2]()").stdout == "hi\nhi\n"


def test_javascript_in_a_cuda_cell_is_recognised(run):
    assert "start the cell with `%%gpukernel js`" in run("%%gpukernel\nfunction k() {}").stderr


def test_a_cell_that_python_cannot_read_gets_a_hint(run):
    for cell, hint in {
        f"# mine\n%%gpukernel\n{KERNEL}": "`%%gpukernel` must be the cell's first line",
        f"// mine\n%%gpukernel\n{KERNEL}": "`%%gpukernel` must be the cell's first line",
        "# mine\n%%gputape step\nx = 1": "`%%gputape` must be the cell's first line",
        f"%gpukernel\n{KERNEL}": "with two `%`",
        KERNEL: "start the cell with `%%gpukernel`",
        "fill<<<4, 256>>>(out)": "launch with `fill[4, 256](...)`",
    }.items():
        assert hint in run(cell).stderr
    for cell in "x = = 1", f'source = """\n{KERNEL}"""\nx = = 1', "1 / 0  # fill<<<1, 1>>>()":
        assert "Hint" not in run(cell).stderr


def test_a_cell_with_no_kernel_says_how_one_starts(run):
    assert "starts with `__global__`" in run("%%gpukernel\n__device__ void f() {}").stdout


def test_mistakes_show_none_of_our_frames(run):
    run(f"%%gpukernel -D VALUE=3\n{KERNEL}")
    for code in "fill[1, 1](np.zeros(1))", "fill[1, 2048]", "fill(1)", "fill.module['x']":
        traceback = run(code).traceback
        assert code in traceback
        assert ".py" not in traceback


def test_gpudevice_and_gpuinfo(run, device):
    assert run("%gpudevice  # which one?").stdout.startswith(f"{device}: ")
    assert run("%gpudevice tpu").error == "DeviceError"
    assert run("%gpudevice cpu cuda").error == "UsageError"
    data = run("%gpuinfo").data
    assert f"{device} (current)" in data["text/plain"]
    assert f"**{device}** (current)" in data["text/markdown"]


def test_unloading_removes_the_magics_and_keeps_the_kernels(run):
    run(f"%%gpukernel -D VALUE=3\n{KERNEL}")
    assert run("%unload_ext gpu_notebook").error is None
    assert run("%gpuinfo").error == "UsageError"
    assert run(LAUNCH).stdout == "3\n"


TAPE_SETUP = "import gpu_notebook as gn\nw = gn.tensor([4.0], requires_grad=True)"
TAPE = "w.grad = None\nloss = (w * w).sum()\nloss.backward()\nw.assign(w - 0.25 * w.grad)"


def test_a_tape_cell_records_names_and_runs(run, device):
    run(TAPE_SETUP)
    output = run(f"%%gputape step --steps 2 --graph --plot 'loss * 2'  # halves w\n{TAPE}")
    assert output.stdout.startswith("step: tape of ")
    assert f"on {device}, ran 2 steps" in output.stdout
    assert "-> loss" in output.data["text/plain"]
    assert (output.error, output.stderr) == (None, "")
    assert run("step.run(); print(w.item(), step['loss'].item())").stdout == "0.5 1.0\n"


def test_a_failed_tape_cell_shows_its_line_and_leaves_no_stale_tape(run):
    run(TAPE_SETUP)
    run(f"%%gputape step\n{TAPE}")
    output = run("%%gputape step\nv = w + 1\nprint(v.item())")
    assert output.error == "TapeError"
    assert "-> 3 print(v.item())" in output.traceback
    assert ".py" not in output.traceback
    assert "ended in an error" in run("step.run()").traceback


@pytest.mark.parametrize(
    "line", ["", "np", "2x", "t --steps many", "t --steps -1", "t --plot nope"]
)
def test_a_tape_cell_refuses_a_wrong_line(run, line):
    assert run(f"%%gputape {line}\npass").error == "UsageError"


def test_a_tape_cell_warns_of_a_variable_that_would_not_advance(run):
    run(TAPE_SETUP)
    assert "w.assign(...)" in run("%%gputape step --steps 5\nw = w * 2").stderr


def test_a_step_that_cannot_learn_gets_a_warning(run):
    model = "model = gn.nn.Linear(2, 1)\n"
    run(f"import gpu_notebook as gn\n{model}sgd = gn.optim.SGD(model.parameters(), lr=0.1)")
    step = "%%gputape step\nsgd.zero_grad()\nloss = model(gn.ones(2)).sum()\n{}\nsgd.step()"
    assert not run(step.format("loss.backward()")).stderr
    assert "Is `backward()` missing?" in run(step.format("")).stderr
    piling = step.format("loss.backward()").replace("sgd.zero_grad()", "")
    assert "Is `sgd.zero_grad()` missing?" in run(piling).stderr
    assert not run(f"{piling}\nmodel.zero_grad()").stderr
    run(model)
    assert "needs a new optimiser" in run(step.format("loss.backward()")).stderr


def test_a_javascript_cell(run, device):
    cell = "%%gpukernel js --output n,1 --constant n --constant 'by=n / 4'\n"
    cell += "const scale = (a) => a[this.thread.x] * this.constants.by + this.constants.n;"
    assert (
        run(f"n = 2\nget_ipython().run_cell({cell!r})").stdout
        == f"Compiled for {device}: scale(a)\n"
    )
    assert run("print(scale([2, 4]))").stdout == "[[3. 4.]]\n"
    assert "line 2: `b` is not defined" in run(cell.replace("a[", "b[")).traceback
    assert "out of date" in run("scale([2, 4])").traceback
    assert "cannot evaluate `nope`" in run(cell.replace("n,1", "nope")).stderr
    shown = run("%%gpukernel js --show source\nfunction() { this.color(1, 0, 0); }").stdout
    assert "__global__" in shown
    assert "image/png" in run("kernel(output=[2, 2])").data


def test_ufunc_binds_scalar_functions_and_a_failed_cell_retires_them(run):
    cell = "%%gpukernel --ufunc\n__device__ float at(float* x) { return *x; }\n"
    cell += "__device__ float half_of(float x) { return x / 2; }"
    output = run(cell)
    assert output.stdout.endswith(": ufunc half_of(float x)\n")
    assert "Not bound: line 2: at cannot be a ufunc" in output.stderr
    assert run("print(half_of([3, 4]))").stdout == "[1.5 2. ]\n"
    assert run(cell.replace("/ 2", "/")).error == "CompileError"
    assert "half_of is out of date" in run("half_of(1)").traceback
    output = run(
        "%%gpukernel js --ufunc\nconst half_of = x => x / 2\nconst k = () => this.thread.x"
    )
    assert output.stdout.endswith(": ufunc half_of(x), k()\n")
    assert run("print(half_of(5))").stdout == "2.5\n"
    assert run(f"%%gpukernel --ufunc -D VALUE=1\n{KERNEL}").error == "UsageError"


def test_which_cells_retire_a_ufunc(run):
    pytest.importorskip("dask.array")
    function = "__device__ float half_of(float x) { return x / 2; }"
    run(f"%%gpukernel --ufunc\n{function}")
    run("import dask.array as da; lazy = half_of(da.ones(1))")
    assert run(f"%%gpukernel\n{function}\n{KERNEL}").error == "CompileError"
    assert run("print(half_of(3))").stdout == "1.5\n"
    assert run(f"%%gpukernel\n{function.replace('2', '3')}").error is None
    assert "not as a ufunc" in run("half_of(3)").traceback
    assert run("print(lazy.compute())").stdout == "[0.5]\n"


@pytest.mark.skipif(os.name == "nt", reason="the cell interrupts itself with a signal")
def test_an_interrupt_stops_the_kernels_of_dasks_threads(run):
    pytest.importorskip("dask.array")
    run("%%gpukernel js --ufunc --device cpu\nfunction spin(x) { while (x > 0) {} return x; }")
    run("import dask.array as da, os, threading; spin([0.0, 0.0]); x = spin(da.ones(4, chunks=2))")
    cell = "threading.Timer(1, os.kill, (os.getpid(), 2)).start(); x.compute()"
    assert run(cell).error == "KeyboardInterrupt"
    assert run("print(spin([-1.0, 0.0]))").stdout == "[-1.  0.]\n"


@pytest.mark.parametrize(
    ("head", "source", "call"),
    [
        ("", KERNEL, "fill[1, 1](out)"),
        ("--name m", f"template <int N> {KERNEL}", "m['fill'].specialize(1)[1, 1](out)"),
        ("js", "function one() { return VALUE; }", "one(output=1)"),
        ("--ufunc", "__device__ int one(int x) { return VALUE; }", "one(out)"),
    ],
)
def test_a_tape_stops_when_its_kernels_cell_changes(run, head, source, call):
    def define(value):
        return run(f"%%gpukernel {head}\n{source.replace('VALUE', value)}")

    for edited in "2", "1 +":
        define("1")
        assert run("import gpu_notebook as gn; out = gn.zeros(1, 'int32')").error is None
        assert run(f"%%gputape step\n{call}").error is None
        define("1")
        assert run("step.run()").error is None
        define(edited)
        assert "out of date" in run("step.run()").traceback


def test_a_failed_cell_retires_its_modules_ufuncs_and_instances_but_not_lazy_work(run):
    pytest.importorskip("dask.array")
    cell = "%%gpukernel --name m -D VALUE=3\n__device__ float half_of(float x) { return x / 2; }\n"
    cell += f"template <int N> {KERNEL}"
    run(cell)
    run("import dask.array as da; f = m.ufunc('half_of'); f(1); lazy = f(da.ones(1))")
    run("import gpu_notebook as gn; kept = m['fill'].specialize(1)[1, 1]; t = gn.zeros(1, 'i4')")
    assert run("kept(t); kept(t)").error is None
    assert run(cell + "!").error == "CompileError"
    for call in "kept(t)", "f(1)", "m.ufunc('half_of')(1)", "m['fill'].specialize(2)":
        assert "is out of date" in run(call).traceback
    assert run("print(lazy.compute())").stdout == "[0.5]\n"
    run(cell)
    assert run("print(m.ufunc('half_of')(1))").stdout == "0.5\n"
