import pytest

import gpu_notebook as gn
from gpu_notebook.toolchain.source import Source
from tests.conftest import _has_nvrtc, _nvrtc


@pytest.fixture
def js(device):
    """Compiles for the device, and gives the last kernel. On `cpu`, NVRTC must accept its code."""
    modules = []

    def compile_js(source, **keywords):
        modules.append(module := gn.compile(source, "js", **keywords))
        return module[list(module)[-1]]

    yield compile_js
    if device == "cpu" and _has_nvrtc():
        for module in modules:
            _nvrtc(Source(module.source()))
