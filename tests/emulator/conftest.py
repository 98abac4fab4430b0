import pytest

from gpu_notebook.backends.selection import resolve
from gpu_notebook.emulator.ir import verifier
from gpu_notebook.toolchain import clang


@pytest.fixture(autouse=True, scope="module")
def verify_each_pass():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(verifier, "in_all_compiles", True)
        yield


@pytest.fixture(params=["first", "tuned", "older"])
def machine(request, cpu, monkeypatch):
    """Each build of a kernel, and the tuned one for a processor without AVX-512."""
    if request.param != "first":
        request.getfixturevalue("tuned")
    host = clang.host_target()
    if request.param == "older" and host.has("avx2"):
        target = clang.Target(host.architecture, host.system, "haswell", ("+avx2", "+fma", "+f16c"))
        monkeypatch.setattr(resolve("cpu"), "_target", target)
