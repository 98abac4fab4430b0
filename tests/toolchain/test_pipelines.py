"""Compilers that are started ahead of need."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress

import psutil
import pytest

import gpu_notebook as gn
from gpu_notebook.toolchain import cache, pipelines

# It says what its working folder holds, and shouts its input.
SHOUT = "import os, sys; print(*os.listdir(), sys.stdin.read().upper())"
COMMANDS = [[sys.executable, "-S", "-c", SHOUT]]


@pytest.fixture
def spare(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    pipelines.start_spares()  # For earlier tests.
    shout("")
    pipelines.start_spares()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def waiting():
    children = psutil.Process().children()
    return [child for child in children if is_alive(child) and child.cmdline()[-1:] == [SHOUT]]


def shout(text):
    with closing(pipelines.start(COMMANDS, text, is_frequent=True)) as running:
        words = running.result().stdout.split()
    assert not running.folder.exists()
    return words


def test_a_pipeline_gives_the_first_failure_and_all_messages():
    first = "import sys; print(input()[::-1], flush=True); sys.exit(3)"
    second = "import sys; print(input() + '!'); sys.exit('second')"
    commands = [[sys.executable, "-S", "-c", code] for code in (first, second)]
    with closing(pipelines.start(commands, "abc\n")) as running:
        result = running.result()
    assert (result.returncode, result.stdout, result.stderr) == (3, "cba!\n", "second\n")


def test_a_spare_serves_once_and_few_wait(spare):
    started = set(psutil.Process().children())
    for _ in range(5):
        assert shout("a") == ["A"]
    assert len(started - set(psutil.Process().children())) == 1
    pipelines.start_spares()
    assert len(waiting()) == 4


def test_a_spare_that_has_been_killed_is_replaced(spare):
    for process in waiting():
        process.kill()
        process.wait()
    assert shout("a") == ["A"]


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be removed there")
def test_a_spare_whose_files_have_been_cleared_away_is_replaced(spare):
    for pipeline in pipelines._spares:
        for path in pipeline.folder.iterdir():
            path.unlink()
    assert shout("a") == ["A"]


@pytest.mark.skipif(sys.platform == "win32", reason="it has no process groups of this kind")
def test_ipykernel_would_not_wait_for_a_spare_as_it_exits(spare):
    groups = {os.getpgid(process.pid) for process in waiting()}
    assert groups
    assert os.getpgrp() not in groups


def test_work_is_done_outside_the_cache_and_old_work_is_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    old, recent = cache.work_directory(), cache.work_directory()
    os.utime(old, (0, 0))
    cache._remove_abandoned_work.cache_clear()  # As in a new process.
    new = cache.work_directory()
    assert set(tmp_path.iterdir()) == {recent, new}


@pytest.mark.skipif(sys.platform == "win32", reason="a working folder cannot be moved there")
def test_a_new_folder_of_the_same_name_gets_a_new_process(spare, tmp_path):
    here = tmp_path / "here"
    here.rename(tmp_path / "gone")
    here.mkdir()
    (here / "new").touch()
    os.chdir(here)
    assert shout("a") == ["new", "A"]


def test_a_header_is_read_as_it_is_when_its_cell_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = '#include "value.h"\n__global__ void k(int* x) { *x = VALUE; }'
    x = gn.zeros(1, dtype="int32", device="cpu")
    for value in 1, 2, 3:
        (tmp_path / "value.h").write_text(f"#define VALUE {value}", encoding="utf-8")
        gn.compile(source, device="cpu", check=False)["k"][1, 1](x)
        assert x.item() == value


@pytest.mark.skipif(sys.platform == "win32", reason="it has no fork")
@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_a_fork_holds_up_no_spare_and_none_outlives_its_parent(ending):
    script = """if True:
        import os, sys, gpu_notebook as gn
        def cell(name): gn.compile(f"__global__ void {name}_{os.getpid()}() {{}}", device="cpu")
        cell("first"), cell("second")
        if not os.fork():
            cell("forked"), print("fork", flush=True), sys.stdin.read(), os._exit(0)
        cell("third"), print("parent", flush=True), sys.stdin.read()
        """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        assert {process.stdout.readline() for _ in range(2)} == {"fork\n", "parent\n"}
        children = psutil.Process(process.pid).children()
        spares = [child for child in children if child.name().startswith("zig")]
        assert spares
        if ending == "kill":
            process.send_signal(signal.SIGKILL)
        else:
            process.stdin.close()
        process.wait()
        deadline = time.monotonic() + 60
        while any(map(is_alive, spares)):
            assert ending == "kill"
            assert time.monotonic() < deadline
            time.sleep(0.01)
