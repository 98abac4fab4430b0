"""Races between a program's operations, and between its host code and an operation."""

import _thread
import collections
import contextlib
import itertools
import re
import warnings
from pathlib import Path

import pytest

import gpu_notebook as gn
from gpu_notebook.programs.hazards import verdicts
from gpu_notebook.programs.hazards.detector import Hazards

RACING = Path(__file__).with_name("racing.cu").read_text(encoding="utf-8")
ORDERED = Path(__file__).with_name("ordered.cu").read_text(encoding="utf-8")
EARLY_READ = r"""
__global__ void fill(int* x) { x[threadIdx.x] = 7; }
int main() {
  int* x;
  cudaMallocManaged(&x, 128);
  fill<<<1, 32>>>(x);
  printf("%d\n", x[3] * 0);
  cudaDeviceSynchronize();
  puts("after");
}
"""
REPORT = """\
race between fill and host code, lines 6 and 7
    6 |   fill<<<1, 32>>>(x);
    7 |   printf("%d\\n", x[3] * 0);
  Host code on line 7 reads bytes 12 to 15 of the 128 bytes that cudaMallocManaged gave for `x` on line 5.
  fill on line 2, launched on line 6 in the default stream, writes them, and the host has not waited for that.
  Call cudaDeviceSynchronize() before line 7."""  # noqa: E501


def reports_of(source, **options):
    with warnings.catch_warnings(record=True) as seen, pytest.MonkeyPatch.context() as patch:
        warnings.simplefilter("always")
        patch.setattr(verdicts, "_MAX_WARNINGS", 100)
        result = gn.run_program(source, device="cpu", **options)
    assert result.returncode == 0, result.stderr
    return [str(each.message) for each in seen]


@pytest.fixture(scope="module")
def names():
    """Of the races in racing.cu, by their lines as a report has them."""
    lines = collections.defaultdict(list)
    for number, row in enumerate(RACING.splitlines(), 1):
        if name := re.search(r";  // (\w+)$", row):
            lines[name[1]].append(number)
    return {f"lines {one} and {other}": name for name, (one, other) in lines.items()}


def followed(source, report):
    """With a report's advice, on the lines that are there."""
    rows = source.split("\n")
    if wait := re.search(r"Call (cudaDeviceSynchronize\(\)) before line (\d+)", report):
        before, call = int(wait[2]), wait[1]
    else:
        first, after, second, before = re.search(
            r"cudaEventRecord in (.*) after line (\d+)\s+and cudaStreamWaitEvent for that event "
            r"in (.*) before line (\d+)",
            report,
        ).groups()
        first, second = (name.split("`")[1] if "`" in name else "0" for name in (first, second))
        rows[int(after) - 1] = rows[int(after) - 1].replace(
            ";  //", f"; cudaEventRecord(advised, {first});  //"
        )
        call = f"cudaStreamWaitEvent({second}, advised)"
    rows[int(before) - 1] = f"{call}; {rows[int(before) - 1]}"
    return "\n".join(rows)


def test_each_race_is_reported_once_and_its_advice_mends_it(names):
    reports = reports_of(RACING)
    places = [report.partition("\n")[0].partition(", ")[2] for report in reports]
    assert sorted(names.get(place, place) for place in places) == sorted(names.values())
    by_name = {names[place]: report for place, report in zip(places, reports, strict=True)}
    for name, words in {
        "stream": "waits for another stream",
        "event": "waits only for what came before the event's record",
        "query": "does not wait",
        "apart": "a non-blocking one do not wait for each other",
        "wait": "which is too early",
        "rows": "bytes 32 to 35 of the 4,096 bytes that cudaMalloc gave",
        "variable": "of the 4 bytes of `total`",
        "callback": "A host function on line",
        "search": "may write them",
        "registered": "that cudaHostRegister pinned on line",
        "free": "frees bytes 0 to 4,095",
    }.items():
        assert words in by_name[name]
    mended = RACING
    for report in reports:
        mended = followed(mended, report)
    assert reports_of(mended) == []


@pytest.mark.parametrize("check", [None, True])
def test_right_programs_get_no_report(check, capsys):
    assert reports_of(ORDERED, check=check) == []
    assert capsys.readouterr().out == "all right\n"


@pytest.mark.parametrize(
    "end", ["abort();", "*(volatile int*)0 = 1;", "exit(1);", "fill<<<1, 64>>>(x);"]
)
def test_a_race_is_reported_however_the_program_ends(end):
    source = EARLY_READ.replace("* 0);", f"* 0);\n{end}")
    with pytest.warns(gn.KernelWarning) as seen, contextlib.suppress(gn.KernelError):
        gn.run_program(source, device="cpu")
    assert REPORT in [str(each.message) for each in seen]


def test_a_race_is_reported_when_a_program_that_hangs_of_it_is_stopped(monkeypatch):
    listen, calls = Hazards.on_touches, itertools.count()

    def listen_and_stop(hazards, request):
        outcome = listen(hazards, request)
        if next(calls) == 0:
            _thread.interrupt_main()
        return outcome

    monkeypatch.setattr(Hazards, "on_touches", listen_and_stop)
    source = EARLY_READ.replace('printf("%d\\n", x[3] * 0);', "while (x[3] != 8) {}")
    report = "race between fill and host code, lines 6 and 7"
    with pytest.warns(gn.KernelWarning, match=report), pytest.raises(KeyboardInterrupt):
        gn.run_program(source, device="cpu")


def test_streams_that_one_variable_has_made_are_told_apart():
    source = """
    struct Lane { cudaStream_t stream; Lane() { cudaStreamCreate(&stream); } };
    int main() {
      Lane lanes[3];
      char* x;
      cudaMalloc(&x, 4);
      cudaMemsetAsync(x, 0, 4, lanes[0].stream);
      cudaMemsetAsync(x, 1, 4, lanes[2].stream);
    }"""
    (report,) = reports_of(source)
    assert "line 7 in the 1st stream" in report
    assert "line 8 in the 3rd stream" in report


def test_optimised_host_code_is_watched():
    assert reports_of(EARLY_READ, options=["-O2"]) == [REPORT]


def test_a_race_warns_raises_or_is_left_alone(capsys):
    assert reports_of(EARLY_READ) == [REPORT]
    assert reports_of(EARLY_READ, check=False) == []
    assert capsys.readouterr().out == "0\nafter\n" * 2
    with pytest.raises(gn.KernelError) as raised:
        gn.run_program(EARLY_READ, device="cpu", check=True)
    assert (str(raised.value), raised.value.kind, raised.value.line) == (REPORT, "race", 7)
    assert "after" not in capsys.readouterr().out


@pytest.mark.parametrize("options", [[], ["-O2"]])
def test_watching_changes_no_result(options, capsys):
    source = Path(__file__).with_name("odd_host_code.cu").read_text(encoding="utf-8")
    assert reports_of(source, options=options) == []
    assert capsys.readouterr().out == "363 363\n"


def test_a_copy_of_a_variable_itself_names_the_cure():
    source = r"""
    __device__ int table[4];
    __global__ void use() { table[0] = 1; }
    int main() {
      int own[4] = {};
      assert(cudaMemcpy(own, table, 16, cudaMemcpyDefault) == cudaErrorInvalidValue);
      assert(cudaMemcpy(table, own, 16, cudaMemcpyHostToDevice) == cudaErrorInvalidValue);
    }"""
    said = "\n".join(reports_of(source))
    assert "the source is the host's stand-in for `table`: use cudaMemcpyFromSymbol" in said
    assert "the destination is the host's stand-in for `table`: use cudaMemcpyToSymbol" in said
