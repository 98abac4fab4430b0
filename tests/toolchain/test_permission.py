"""The system's refusal to load or start a file is a DeviceError."""

import ctypes
import subprocess

import pytest

from gpu_notebook.cpu_runtime import library
from gpu_notebook.cpu_runtime.heap import Heap
from gpu_notebook.cpu_runtime.worker import Worker
from gpu_notebook.emulator.runtime import library as runtime
from gpu_notebook.errors import DeviceError
from gpu_notebook.toolchain import clang


def test_a_library_that_does_not_load_here_or_in_the_worker():
    with pytest.raises(DeviceError, match="cannot load compiled code: "):
        library.open_library(b"no library")
    worker = Worker(Heap(), runtime.build(clang.host_target()))
    try:
        with pytest.raises(DeviceError, match="cannot load compiled code: "):
            worker.load(b"no library", [])
    finally:
        worker.close()


def test_smart_app_control_is_named_with_its_cure(monkeypatch):
    def refuse(*arguments, **keywords):
        raise OSError("[WinError 4551] An Application Control policy has blocked this file")

    monkeypatch.setattr(ctypes, "CDLL", refuse)
    monkeypatch.setattr(subprocess, "run", refuse)
    with pytest.raises(DeviceError, match=r"(?s)cannot load .*4551.*Smart App Control"):
        library.open_library(b"")
    with pytest.raises(DeviceError, match=r"(?s)cannot run the compiler.*Smart App Control"):
        clang.run(["version"])
