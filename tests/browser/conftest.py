"""Real JupyterLab, Notebook 7 and JupyterLite in headless Chromium and Firefox.

`lab` is JupyterLab in Chromium, unless the test names others of `lab.FRONT_ENDS`:

    @pytest.mark.parametrize("front_end", ["notebook", "no_extension", "firefox"])
    def test_something(lab): ...

The server and its kernels run in the Python that GPU_NOTEBOOK_LAB_PYTHON names, or in this one.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.browser.lab import FRONT_ENDS, Lab, serving

PYTHON = os.environ.get("GPU_NOTEBOOK_LAB_PYTHON", sys.executable)
OLD_KERNEL = Path(sys.prefix, "ipykernel6")
SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false"},
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"},
}
VIEWPORT = {"width": 1280, "height": 1500}
# Neither browser uses a proxy or looks up a name, so its own services reach nobody.
CHROMIUM_OPTIONS = [
    "--enable-unsafe-webgpu",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
FIREFOX_PREFERENCES = {
    "network.proxy.type": 0,
    "network.dns.disabled": True,
    "network.trr.mode": 5,  # No DNS over HTTPS.
    "network.captive-portal-service.enabled": False,
    "dom.push.connection.enabled": False,
    "webgl.force-enabled": True,
}
# With no display, Firefox on Linux has WebGL only by way of Mesa's EGL.
FIREFOX_ENVIRONMENT = {"MOZ_WEBGL_FORCE_EGL": "1", "EGL_PLATFORM": "surfaceless"}


def find_program(*names):
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip(f"these tests need {' or '.join(names)} on PATH")
    return program


def new_context(browser, **options):
    """One serves all tests, since its cache of compiled scripts halves the cost of a page."""
    context = browser.new_context(viewport=VIEWPORT, **options)
    context.set_default_timeout(120_000)
    return context


@pytest.fixture(scope="session")
def driver():
    api = pytest.importorskip("playwright.sync_api", reason="install the `browser` extra")
    with api.sync_playwright() as playwright:
        api.expect.set_options(timeout=120_000)
        yield playwright


@pytest.fixture(scope="session")
def chromium(driver):
    program = find_program("chromium", "google-chrome")
    return driver.chromium.launch(executable_path=program, args=CHROMIUM_OPTIONS)


@pytest.fixture(scope="session")
def context(chromium):
    return new_context(chromium, permissions=["clipboard-read", "clipboard-write"])


@pytest.fixture(scope="session")
def firefox_context(driver):
    """The system's own Firefox, which this channel drives through WebDriver BiDi."""
    program = find_program("firefox-esr", "firefox")
    firefox = driver.firefox.launch(
        channel="moz-firefox",
        executable_path=program,
        firefox_user_prefs=FIREFOX_PREFERENCES,
        env=os.environ | (FIREFOX_ENVIRONMENT if sys.platform == "linux" else {}),
    )
    try:
        return new_context(firefox)
    except Exception as error:
        if "unknown command" not in str(error):
            raise
        pytest.skip(f"install the `browser` extra: this Playwright is too new for Firefox. {error}")


@pytest.fixture(scope="session")
def server(driver, tmp_path_factory):
    """One server for JupyterLab and Notebook 7: its `url`, `token` and `root_dir`."""
    home = tmp_path_factory.mktemp("jupyter")
    files = {
        f"config/lab/user-settings/{name}.jupyterlab-settings": v for name, v in SETTINGS.items()
    }
    old_first = os.pathsep.join(filter(None, [str(OLD_KERNEL), os.environ.get("PYTHONPATH")]))
    for name, paths in ("ipykernel7", {}), ("ipykernel6", {"PYTHONPATH": old_first}):
        command = [PYTHON, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        spec = {"argv": command, "display_name": name, "language": "python", "env": paths}
        files[f"data/kernels/{name}/kernel.json"] = spec
    for name, content in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(json.dumps(content))
    folders = {
        f"JUPYTER_{kind.upper()}_DIR": str(home / kind) for kind in ("config", "data", "runtime")
    }
    options = [
        "--no-browser",
        "--allow-root",
        "--port=0",
        "--ip=127.0.0.1",
        "--expose-app-in-browser",
        "--JupyterNotebookApp.expose_app_in_browser=True",
        "--LabApp.extension_manager=readonly",
    ]
    environment = {
        **os.environ,
        **folders,
        "IPYTHONDIR": str(home / "ipython"),
        "GPU_NOTEBOOK_DEVICE": "cpu",
    }
    with (home / "log").open("w") as log:
        command = [PYTHON, "-m", "jupyterlab", *options]
        process = subprocess.Popen(command, cwd=home, env=environment, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 120
        while "is running at" not in (said := (home / "log").read_text()):
            assert process.poll() is None, said
            assert time.monotonic() < deadline, said
            time.sleep(0.2)
        facts = json.loads(next((home / "runtime").glob("jpserver-*.json")).read_text())
        yield facts | {"has_notebook": " notebook | extension was successfully loaded" in said}
    finally:
        process.terminate()
        process.wait(60)


@pytest.fixture(scope="session")
def site(chromium, tmp_path_factory):
    """A JupyterLite site, made with the documented command, on a plain file server."""
    folder = tmp_path_factory.mktemp("lite")
    command = [PYTHON, "-m", "gpu_notebook", "lite", "site"]
    built = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if "`lite` extra" in built.stderr:
        pytest.skip(built.stderr)
    assert built.returncode == 0, built.stderr
    settings = json.loads((path := folder / "site/jupyter-lite.json").read_text())
    settings["jupyter-config-data"]["exposeAppInBrowser"] = True
    path.write_text(json.dumps(settings))
    with serving(folder / "site") as url:
        yield {"url": url}


@pytest.fixture
def lite(context, site):
    with contextlib.closing(Lab(context, site)) as found:
        yield found


@pytest.fixture
def front_end():
    return "lab"


@pytest.fixture
def lab(request, front_end):
    assert front_end in FRONT_ENDS
    context = request.getfixturevalue("firefox_context" if front_end == "firefox" else "context")
    server = request.getfixturevalue("server")
    if front_end == "notebook" and not server["has_notebook"]:
        pytest.skip("install the `browser` extra, which has Notebook 7")
    with contextlib.closing(Lab(context, server, front_end)) as found:
        yield found
        found.stop_kernels()


@pytest.fixture(params=["ipykernel7", "ipykernel6"])
def kernel(request):
    if request.param == "ipykernel6" and not OLD_KERNEL.is_dir():
        pytest.skip(f"pip install --no-deps --target {OLD_KERNEL} -r tests/browser/old_kernel.txt")
    return request.param
