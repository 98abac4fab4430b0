"""After a kernel's fault, a program that looks at errors gets CUDA's code. The report is shown."""

import subprocess
import sys
from pathlib import Path

import pytest

import gpu_notebook as gn
from gpu_notebook.programs import failures

FILE = Path(__file__).with_name("sticky.cu")
SOURCE = FILE.read_text(encoding="utf-8")
ASSERTION = "failed assertion in insist"


def run(case, check=None):
    return gn.run_program(SOURCE, args=[case], device="cpu", check=check)


def test_each_fault_has_its_code_until_a_reset():
    with pytest.warns(gn.KernelWarning) as caught:
        first, second = run("each kind").stdout.replace("Error", "").splitlines()
    assert first.split() == ["Success", *["Assert"] * 5, "Success", "Success"]
    assert second == "IllegalAddress MisalignedAddress LaunchFailure Success 6"
    titles = [ASSERTION, "out-of-bounds write in store", "misaligned", "trap in trap"]
    for warning, title in zip(caught, titles, strict=True):
        assert str(warning.message).startswith(title)
        assert "It was launched on line" in str(warning.message)


@pytest.mark.parametrize(("case", "count"), [("asks later", 1), ("beside a waiting kernel", 2)])
def test_a_program_that_looks_carries_on(case, count):
    with pytest.warns(gn.KernelWarning, match=ASSERTION):
        result = run(case)
    assert (result.stdout, result.returncode) == ("ErrorAssert " * count, 0)


def test_a_program_that_gives_up_has_its_say_and_its_status(capsys):
    with pytest.raises(gn.KernelError, match=ASSERTION):
        run("gives up")
    assert capsys.readouterr().out == "gave up: cudaErrorAssert"
    command = [sys.executable, "-m", "gpu_notebook", "run", "--device=cpu", FILE, "gives up"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (3, "gave up: cudaErrorAssert")
    assert f"KernelError: {ASSERTION}" in done.stderr


@pytest.mark.parametrize("case", ["drops it", "stores it", "polls", "resets", "never waits"])
def test_a_program_that_will_not_look_is_stopped(case, capsys):
    with pytest.raises(gn.KernelError, match=ASSERTION):
        run(case)
    assert capsys.readouterr().out == "launched"


@pytest.mark.parametrize("case", ["waits for success", "waits for a flag", "loops"])
def test_a_loop_that_the_fault_makes_endless_is_stopped(case, monkeypatch):
    monkeypatch.setattr(failures, "_MAX_REFUSALS", 100)
    monkeypatch.setattr(failures, "_GRACE_SECONDS", 0.1)
    with pytest.raises(gn.KernelError, match=ASSERTION):
        run(case)


def test_a_finding_of_the_checker_has_no_code(capsys):
    with pytest.raises(gn.KernelError) as caught:
        run("race", check=True)
    assert (caught.value.kind, capsys.readouterr().out) == ("race", "")
