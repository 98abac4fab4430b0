"""Driving JupyterLab and Notebook 7 as a user would."""

import base64
import contextlib
import functools
import io
import json
import threading
import uuid
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
from PIL import Image

START = "%load_ext gpu_notebook\nimport time, numpy as np, gpu_notebook as gn\ngn.manual_seed(0)"
FRONT_ENDS = (
    "lab",  # JupyterLab in Chromium.
    "notebook",  # Notebook 7 in Chromium.
    "no_extension",  # JupyterLab without our extension, as VS Code and Colab see the views.
    "firefox",  # JupyterLab in Firefox.
)
# This event comes after the page has been read, and before JupyterLab's script runs.
REMOVE_EXTENSION = """document.addEventListener("readystatechange", () => {
    const element = document.getElementById("jupyter-config-data");
    if (!element) return;
    const config = JSON.parse(element.textContent);
    config.federated_extensions = config.federated_extensions.filter(
        ({name}) => name !== "gpu-notebook");
    element.textContent = JSON.stringify(config);
}, {once: true})"""


@contextlib.contextmanager
def serving(folder):
    """The URL of a plain file server."""
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as files:
        threading.Thread(target=files.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{files.server_port}/"
        finally:
            files.shutdown()


def button(output, name):
    return output.get_by_role("button", name=name, exact=True)


def press(output, name):
    button(output, name).click()


def pixels(view):
    """Of a saved view's picture."""
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(view["image/png"]))), int)


class Lab:
    def __init__(self, context, server, front_end="lab"):
        self.context, self.server, self.front_end = context, server, front_end
        self.outside_requests, self.errors = [], []
        context.on("request", self._note_request)
        context.on("weberror", self._note_error)

    def new(self, *cells, kernel="ipykernel7"):
        """Open a notebook whose cell 0 loads the extension."""
        import nbformat

        notebook = nbformat.v4.new_notebook(
            cells=list(map(nbformat.v4.new_code_cell, [START, *cells]))
        )
        notebook.metadata.kernelspec = {"name": kernel, "display_name": kernel}
        path = Path(self.server["root_dir"], f"{uuid.uuid4().hex}.ipynb")
        nbformat.write(notebook, path)
        return self.open(path)

    def open(self, path):
        page = self.context.new_page()
        if self.front_end == "no_extension":
            page.add_init_script(REMOVE_EXTENSION)
        workspace = f"lab/workspaces/{uuid.uuid4().hex}/tree"
        place = "notebooks" if self.front_end == "notebook" else workspace
        page.goto(f"{self.server['url']}{place}/{path.name}?token={self.server['token']}")
        return Tab(page, path)

    def stop_kernels(self):
        url, headers = (
            f"{self.server['url']}api/sessions",
            {"Authorization": f"token {self.server['token']}"},
        )
        for session in self.context.request.get(url, headers=headers).json():
            self.context.request.delete(f"{url}/{session['id']}", headers=headers)

    def close(self):
        for page in self.context.pages:
            page.close()
        self.context.remove_listener("request", self._note_request)
        self.context.remove_listener("weberror", self._note_error)
        assert (self.outside_requests, self.errors) == ([], [])

    def _note_request(self, request):
        if not request.url.startswith((self.server["url"], "blob:", "data:")):
            self.outside_requests.append(request.url)

    def _note_error(self, event):
        stack = event.error.stack or ""
        if "blob:" in stack or "gpu-notebook" in stack:  # Ours, not JupyterLab's.
            self.errors.append(stack)


class Tab:
    _KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"

    def __init__(self, page, path):
        self.page, self.path = page, path
        self.wait_for_kernel()

    def wait_for_kernel(self):
        self.page.wait_for_function(f"{self._KERNEL}?.connectionStatus === 'connected'")
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def command(self, name, **arguments):
        self.page.evaluate(
            "([name, args]) => { jupyterapp.commands.execute(name, args); }", [name, arguments]
        )

    def run_all(self):
        self.command("notebook:run-all-cells")

    def cell(self, number):
        return self.page.locator(".jp-Notebook .jp-Cell").nth(number)

    def output(self, number):
        return self.cell(number).locator(".jp-OutputArea")

    def evaluate(self, expression):
        """The value of a Python expression that JSON can hold, once all cells have run."""
        script = f"""async (code) => {{
            const request = {{code: "", user_expressions: {{value: code}}, allow_stdin: true}};
            return (await {self._KERNEL}.requestExecute(request).done).content;
        }}"""
        reply = self.page.evaluate(script, f"__import__('json').dumps({expression}).encode().hex()")
        if reply["status"] == "aborted":  # It was queued behind a cell that failed.
            return self.evaluate(expression)
        value = reply["user_expressions"]["value"]
        assert value["status"] == "ok", value
        return json.loads(bytes.fromhex(value["data"]["text/plain"].strip("'")))

    def save(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
        return json.loads(self.path.read_text(encoding="utf-8"))

    def saved_view(self, number, alone=False):
        """The data of a cell's one view, each as one string. `alone` forbids other outputs."""
        outputs = [output.get("data", {}) for output in self.save()["cells"][number]["outputs"]]
        assert len(outputs) == 1 or not alone, outputs
        [data] = [data for data in outputs if any(name.startswith("image/") for name in data)]
        return {name: "".join(content) for name, content in data.items()}
