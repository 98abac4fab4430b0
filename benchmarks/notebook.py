"""A notebook in real JupyterLab, in headless Chromium.

Playwright would have the browser copy each of the kernel's messages to it, which takes longer than
drawing them. So this speaks the browser's DevTools protocol itself.
"""

import contextlib
import importlib
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from benchmarks.report import MissingPeer

_PANEL = "window.jupyterapp?.shell.currentWidget"
_CELL = f"{_PANEL}.model.cells.get(0)"
_NOTEBOOK = {
    "cells": [],
    "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
    "nbformat": 4,
    "nbformat_minor": 5,
}
_SERVER_OPTIONS = (
    "--no-browser --allow-root --port=0 --ip=127.0.0.1 --expose-app-in-browser "
    "--LabApp.news_url=None --LabApp.extension_manager=readonly"
)
_BROWSER_OPTIONS = [
    "--headless",
    "--no-sandbox",
    "--remote-debugging-port=0",
    "--window-size=1280,1100",
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Notebook:
    """It has one cell."""

    def __init__(self, socket: Any, server: psutil.Process, browser: psutil.Process) -> None:
        self._socket, self.server, self.browser = socket, server, browser

    def call(self, method: str, **parameters: Any) -> Any:
        self._socket.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        while "id" not in (reply := json.loads(self._socket.recv())):
            pass
        if "error" in reply or "exceptionDetails" in reply["result"]:
            raise RuntimeError(reply)
        return reply["result"]

    def evaluate(self, script: str) -> Any:
        reply = self.call(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        return reply["result"].get("value")

    def wait_for(self, condition: str, seconds: float = 60) -> None:
        deadline = time.monotonic() + seconds
        while not self.evaluate(condition):
            if time.monotonic() > deadline:
                raise TimeoutError(condition)
            time.sleep(0.5)

    def start(self, code: str) -> None:
        self.evaluate(
            f"{_CELL}.sharedModel.setSource({json.dumps(code)});"
            "void (window.cellRun = jupyterapp.commands.execute('notebook:run-cell'))"
        )

    def finish(self) -> str:
        """Wait for the cell, and give what it printed."""
        outputs = self.evaluate(f"cellRun.then(() => {_CELL}.outputs.toJSON())")
        for output in outputs:
            if "traceback" in output:
                raise RuntimeError("\n".join(output["traceback"]))
        return "".join(output["text"] for output in outputs if output.get("name") == "stdout")

    def run(self, code: str) -> str:
        self.start(code)
        return self.finish()


@contextlib.contextmanager
def open_notebook() -> Iterator[Notebook]:
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not (program and importlib.util.find_spec("jupyterlab")):
        raise MissingPeer("install Chromium and JupyterLab")
    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        (home / "benchmark.ipynb").write_text(json.dumps(_NOTEBOOK))
        command = [sys.executable, "-m", "jupyterlab", *_SERVER_OPTIONS.split()]
        server = stack.enter_context(_running(command, home, "is running at"))
        facts = json.loads(next(home.glob("jpserver-*.json")).read_text())
        command = [program, *_BROWSER_OPTIONS, f"--user-data-dir={home / 'browser'}", "about:blank"]
        browser = stack.enter_context(_running(command, home, "DevTools listening on"))
        socket = stack.enter_context(contextlib.closing(_connect(home / "browser")))
        notebook = Notebook(socket, server, browser)
        url = f"{facts['url']}lab/tree/benchmark.ipynb?token={facts['token']}"
        notebook.call("Emulation.setFocusEmulationEnabled", enabled=True)
        notebook.call("Page.navigate", url=url)
        notebook.wait_for(f"{_PANEL}?.sessionContext?.session?.kernel?.status === 'idle'")
        notebook.wait_for("!document.getElementById('jupyterlab-splash')")
        yield notebook


@contextlib.contextmanager
def _running(command: list[str], home: Path, when_ready: str) -> Iterator[psutil.Process]:
    folders = {f"JUPYTER_{kind}_DIR": str(home) for kind in ("CONFIG", "RUNTIME")}
    path = home / f"{Path(command[0]).name}.log"
    with path.open("w") as log:
        process = subprocess.Popen(command, cwd=home, env=os.environ | folders, stderr=log)
    try:
        while when_ready not in (said := path.read_text(errors="replace")):
            if process.poll() is not None:
                raise RuntimeError(said)
            time.sleep(0.2)
        yield psutil.Process(process.pid)
    finally:
        process.terminate()
        process.wait()


def _connect(profile: Path) -> Any:
    """To the browser's one page. The client library comes with Jupyter's server."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    time.sleep(1)  # The browser names its port before it opens the page.
    port = (profile / "DevToolsActivePort").read_text().split()[0]
    with direct.open(f"http://127.0.0.1:{port}/json") as reply:
        page = next(target for target in json.load(reply) if target["type"] == "page")
    return importlib.import_module("websocket").create_connection(
        page["webSocketDebuggerUrl"], suppress_origin=True, http_no_proxy=["127.0.0.1"]
    )
