"""Choosing a device, the report on them all, and what importing the package costs."""

import dataclasses
import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import gpu_notebook as gn
from gpu_notebook.backends.report import Capabilities, DeviceReport


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    env = {**os.environ, **environment}
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout


def test_importing_loads_nothing_heavy():
    loaded = python("-c", "import sys, gpu_notebook; print(*sys.modules)").split()
    assert not {"IPython", "cupy", "numpy", "pyopencl", "tree_sitter", "ziglang"} & set(loaded)


def test_every_public_name_loads_and_is_documented():
    assert all(getattr(gn, name).__doc__ for name in gn.__all__)
    assert "cpu" in gn.devices()  # Still the function, with its namesake's modules loaded.


def test_use_overrides_the_environment_until_its_block_ends(monkeypatch):
    monkeypatch.setenv("GPU_NOTEBOOK_DEVICE", "tpu")
    with gn.use("CPU") as name:
        assert (name, gn.device(), gn.zeros(1).device) == ("cpu", "cpu", "cpu")
        with pytest.raises(gn.DeviceError, match="'gpu'; the devices are cuda, cpu, opencl"):
            gn.use("gpu")
        assert gn.device() == "cpu"
    with pytest.raises(gn.DeviceError, match="GPU_NOTEBOOK_DEVICE is 'tpu'"):
        gn.device()
    assert "GPU_NOTEBOOK_DEVICE is 'tpu'" in str(gn.capabilities())
    monkeypatch.setenv("GPU_NOTEBOOK_DEVICE", "Cpu")
    assert gn.device() == "cpu"


def test_without_a_gpu_the_default_is_cpu_and_cuda_is_refused():
    script = """
import gpu_notebook as gn
print(gn.device(), gn.devices()[:1])
try:
    gn.compile("", device="cuda")
except gn.DeviceError as error:
    print(error)
"""
    chosen, refusal = python("-c", script, CUDA_VISIBLE_DEVICES="-1").splitlines()
    assert chosen == "cpu ['cpu']"
    assert "NVIDIA" in refusal


def test_cpu_is_not_listed_without_its_compiler():
    script = """
import sys
sys.modules["ziglang"] = sys.modules["pyopencl"] = sys.modules["wgpu"] = None
import gpu_notebook as gn
print("cpu" in gn.devices(), gn.ones(2, device="cpu").sum().item())
"""
    assert python("-c", script).split() == ["False", "2.0"]


def test_info_says_why_a_device_is_missing():
    text = python("-m", "gpu_notebook", "info", CUDA_VISIBLE_DEVICES="-1")
    assert "cuda (not available): " in text
    assert "cpu (current): " in text
    assert "browser (not available): the browser device needs a notebook" in text


def test_capabilities_are_plain_data(device):
    data = json.loads(json.dumps(dataclasses.asdict(gn.capabilities())))
    assert data["current"] == device
    assert data["devices"][device]["available"]


@pytest.mark.parametrize(
    "name",
    ["<b>*x*</b>", "[c](d) ![e](f)", "__half_ _a_", "a ~~b~~ &amp; a|b", "C:\\*\\", "``a`", "# a"],
)
def test_markdown_shows_text_as_text(name):
    from markdown_it import MarkdownIt

    render = MarkdownIt().enable(["strikethrough", "table"]).render
    report = Capabilities({}, {"cpu": DeviceReport(True, name, {name: name})}, "cpu")
    page = ElementTree.fromstring(f"<div>{render(report._repr_markdown_())}</div>")
    assert [element.tag for element in page.iter()] == ["div", "p", "strong", "ul", "li"]
    assert (page[0][0].tail, page[1][0].text) == (f" (current): {name}", f"{name}: {name}")


def test_markdown_leaves_ordinary_text_alone():
    advice = "x86_64 [2] needs `pip install 'gpu-notebook[cuda]'` & driver >= 12 (#1)"
    report = Capabilities({"gpu_notebook": "1"}, {"cpu": DeviceReport(True, advice)}, "cpu")
    assert report._repr_markdown_() == f"gpu_notebook 1\n\n**cpu** (current): {advice}"
