"""A program's work is asynchronous, in CUDA's order. Kernels that wait for a flag hold it up."""

import threading
import warnings
from pathlib import Path

import pytest

import gpu_notebook as gn
from gpu_notebook.programs import driver

SOURCE = Path(__file__).with_name("streams.cu").read_text(encoding="utf-8")


def run(case, options=()):
    result = gn.run_program(SOURCE, args=[case], device="cpu", options=options)
    assert result.returncode == 0
    return result.stdout.replace("Error", "").strip()


def line_of(text):
    return SOURCE[: SOURCE.index(text)].count("\n") + 1


@pytest.mark.filterwarnings("error::gpu_notebook.KernelWarning")
@pytest.mark.parametrize(
    ("case", "said"),
    [
        ("queries", "Success NotReady NotReady Success Success Success"),
        ("rules", "NotReady " * 3 + "Success " * 5 + "NotReady"),
        ("calls that do not wait", "NotReady 1 7 1010101"),
        ("flags", "Success"),
        ("variables", "6 8"),
        ("host functions", "queued Success 123"),
        ("threads", "600 Success"),
        ("output", "host 0 1 2 3"),
        ("polled time", "1"),
    ],
)
def test_right_programs(case, said):
    assert run(case) == said


@pytest.mark.slow
def test_each_thread_may_have_its_own_default_stream():
    assert run("per thread", ["--default-stream", "per-thread"]) == "Success NotReady"


def test_timing_an_event_that_nothing_has_waited_for():
    lines = f"lines {line_of('The end.')} and {line_of('Too early.')}"
    with pytest.warns(gn.KernelWarning, match=f"(?s){lines}.*Call cudaEventSynchronize"):
        assert run("early time") == "NotReady"


def test_a_host_function_may_not_call_cuda():
    with pytest.warns(gn.KernelWarning, match="must not make CUDA calls"):
        assert run("call in a host function") == "NotPermitted"


def test_dead_handles_fail_and_name_both_lines():
    with pytest.warns(gn.KernelWarning) as caught:
        assert run("dead handles").split() == ["InvalidResourceHandle"] * 8
    assert {warning.filename for warning in caught} == {__file__}
    said, death, use = [str(w.message) for w in caught], line_of("Destroyed."), line_of("Used.")
    assert said[0].startswith("the launch of add failed")
    for text, later in zip(said, (0, 1, 2, 3, 5), strict=False):
        assert f"lines {death} and {use + later}" in text
        assert f"Destroy on line {death}" in text
    assert "the stream was never created" in said[5]
    assert "a default stream cannot be destroyed" in said[6]


def test_calls_that_need_managed_or_registered_memory():
    with pytest.warns(gn.KernelWarning) as caught:
        assert run("other memory").split() == [
            *["InvalidValue"] * 3,
            *["InvalidDevice", "Success", "HostMemoryAlreadyRegistered", "HostMemoryNotRegistered"],
        ]
    assert "takes only managed memory, and was given a host pointer" in str(caught[1].message)


def test_a_warning_that_is_an_error_ends_the_run():
    before = set(threading.enumerate())
    with warnings.catch_warnings():
        warnings.simplefilter("error", gn.KernelWarning)
        with pytest.raises(gn.KernelWarning, match="the launch of add failed"):
            run("dead handles")
    assert not [each for each in set(threading.enumerate()) - before if "_main" in each.name]


@pytest.mark.parametrize(
    ("case", "kernel", "said"),
    [("never waits", "wait_for", ""), ("a long kernel", "linger", "Success NotReady")],
)
def test_an_endless_kernel_holds_up_neither_the_exit_nor_other_streams(
    monkeypatch, case, kernel, said
):
    monkeypatch.setattr(driver, "_EXIT_PATIENCE", 10**8)
    with pytest.warns(gn.KernelWarning, match=f"the program ended while {kernel} was running"):
        assert run(case) == said
