"""Listing and choosing adapters, and the OpenCL driver's memory and failures."""

import dataclasses
import json
import subprocess
import sys

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.backends.adapters import Adapter, choose, ranked
from gpu_notebook.backends.interface import LaunchShape
from gpu_notebook.backends.selection import resolve
from tests.conftest import using


@pytest.fixture
def opencl():
    with using("opencl"):
        yield resolve()


def test_gpus_come_first_and_names_choose():
    found = ranked(
        [
            Adapter("llvmpipe (LLVM 15)", "software", "Mesa", None),
            Adapter("Intel Iris Xe", "integrated", "Mesa", None),
            Adapter("GeForce RTX 4090", "discrete", "NVIDIA CUDA", None),
        ]
    )
    assert [adapter.kind for adapter in found] == ["discrete", "integrated", "software"]
    wanted = {"2": 2, "4090": 0, "iris": 1, "nvidia": 0, "mesa": 1}
    assert {name: choose("opencl", found, name) for name in wanted} == wanted
    for name in "15", "radeon", "":
        with pytest.raises(gn.DeviceError, match=r"opencl:2  llvmpipe .*software adapter"):
            choose("opencl", found, name)
    with pytest.raises(gn.DeviceError, match="no device 'cpu:1'"):
        gn.use("cpu:1")


def test_every_spelling_is_one_device(opencl):
    first = next(adapter for adapter in gn.adapters() if adapter.name == "opencl")
    assert json.dumps(dataclasses.asdict(first))
    assert resolve(" OpenCL:0") is resolve(f"opencl:{first.hardware.upper()}") is opencl


def test_two_adapters_are_two_devices(opencl, monkeypatch):
    script = """
import gpu_notebook as gn
x = gn.tensor([1.0], device="opencl:basic").to("opencl:pthread")
with gn.use("opencl:1"):
    k = gn.compile("kernel void k(global float* x) { x[0] += 1; }", "opencl")["k"]
y = x.to(k.device)
k[1, 1](y)
print(k.device, y.item(), gn.capabilities().devices[x.device].summary)
print([a.name for a in gn.adapters()])
"""
    monkeypatch.setenv("POCL_DEVICES", "basic pthread")
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert said.stdout.startswith("opencl:1 2.0 "), said.stderr
    assert "software adapter, not a GPU" in said.stdout
    assert "'opencl', 'opencl:1'" in said.stdout


@pytest.mark.parametrize(
    ("setup", "told"),
    [
        ("sys.modules['pyopencl'] = None", '"opencl" extra'),
        pytest.param(
            "os.environ['OCL_ICD_VENDORS'] = 'none.icd'",
            "no OpenCL driver",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="it needs the ICD loader"),
        ),
    ],
)
def test_what_is_missing_is_named(opencl, setup, told):
    script = f"import os, sys, gpu_notebook as gn; {setup}; gn.compile('', 'opencl')"
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "DeviceError: " in said
    assert told in said


def test_parts_start_at_any_byte(opencl):
    rng = np.random.default_rng(0)
    model = rng.integers(256, size=512, dtype=np.uint8)
    buffer = opencl.allocate(512)
    opencl.upload(buffer, model)
    for _ in range(60):
        step = rng.choice([1, 64])
        size, start, other = (rng.integers(129, size=3) // step * step).tolist()
        other += 256
        part = opencl.part(opencl.part(buffer, start, 512), 0, size)
        far = opencl.part(buffer, other, other + size)
        opencl.copy(far, part)
        model[other : other + size] = model[start : start + size]
        model[start : start + size] = rng.integers(256, size=size) * (is_new := rng.integers(2))
        opencl.upload(part, model[start : start + size]) if is_new else opencl.zero(part)
        found = np.empty(512 - start, np.uint8)[::-1]
        opencl.download(opencl.part(buffer, start, 512), found)
        assert (found == model[start:]).all()


def test_a_large_buffer_is_zeroed_in_pieces(opencl, monkeypatch):
    monkeypatch.setattr(sys.modules[type(opencl).__module__], "_MAX_FILL_BYTES", 128)
    buffer, found = opencl.allocate(512), np.ones(512, np.uint8)
    opencl.upload(buffer, found)
    opencl.zero(opencl.part(buffer, 64, 384))
    opencl.download(buffer, found)
    assert found.tolist() == [1] * 64 + [0] * 320 + [1] * 128


@pytest.mark.parametrize("times_events", [True, False])
def test_users_kernels_as_on_a_gpu(opencl, times_events, capsys):
    """With no worker. Apple's driver is timed by the host's clock."""
    from gpu_notebook.frontends.opencl.unit import OpenClUnit
    from gpu_notebook.kernels.inputs import Settings

    device = type(opencl)("opencl", opencl.adapter._replace(kind="integrated"))
    device.queue.times_events = times_events
    source = 'kernel void k(global int* x) { printf("%d\\n", x[0] += 2); }'
    program, signatures, _ = OpenClUnit(device, Settings(source)).compile()
    buffer, found = device.allocate(2048), np.arange(512, dtype=np.int32)
    device.upload(buffer, found)
    shape, part = LaunchShape((1, 1, 1), (1, 1, 1), 0), device.part(buffer, 1024, 1028)
    assert program.functions(signatures)["k"].time(shape, [part]) > 0
    device.download(buffer, found)
    assert (found[255:258].tolist(), capsys.readouterr().out) == ([255, 258, 257], "258\n")


def test_too_large_a_buffer_is_refused(opencl):
    with pytest.raises(MemoryError, match="one buffer holds at most"):
        opencl.allocate(opencl.largest_buffer + 1)


def test_a_failed_command_loses_the_device(opencl):
    import pyopencl as cl

    device = type(opencl)("opencl", opencl.adapter)
    failed = cl.UserEvent(device.queue.context)
    failed.set_status(cl.status_code.OUT_OF_RESOURCES)
    device.queue.note(failed)
    with pytest.raises(gn.DeviceError, match=r"OUT_OF_RESOURCES.*restart"):
        device.synchronize()
    buffer = device.allocate(4)
    with pytest.raises(gn.DeviceError, match="OUT_OF_RESOURCES"):
        device.zero(buffer)
    with pytest.raises(gn.DeviceError, match="OUT_OF_RESOURCES"):
        device.download(buffer, np.empty(1, np.int32))
