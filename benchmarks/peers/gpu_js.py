"""A kernel in gpu.js under Node, in each mode that needs no GPU."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.report import MissingPeer
from benchmarks.timing import Contender

MODES = {"cpu": ("cpu", False), "webasm": ("webasm", False), "threads": ("webasm", True)}

_SERVER = Path(__file__).with_suffix(".cjs")


@contextmanager
def running(
    mode: str, source: str, arrays: Sequence[NDArray[Any]], is_new: bool = False, **settings: Any
) -> Iterator[tuple[Contender, NDArray[np.float32]]]:
    """With its flat result. The arrays are given as flat typed arrays, which is fastest.

    If it `is_new`, each run makes the kernel again from its text.
    """
    if not (shutil.which("node") and (_SERVER.parents[2] / "js/node_modules/gpu.js").is_dir()):
        raise MissingPeer("install Node.js, and run `npm ci --ignore-scripts` in js/")
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(["node", _SERVER], stdin=pipe, stdout=pipe, text=True) as node,
    ):

        def ask(line: str = "") -> None:
            print(line, file=node.stdin, flush=True)
            if not (node.stdout and node.stdout.readline() == "done\n"):
                raise RuntimeError(f"gpu.js failed in its mode {mode}")

        inputs = [(f"{folder}/{n}", array.shape[::-1]) for n, array in enumerate(arrays)]
        for (path, _), array in zip(inputs, arrays, strict=True):
            array.tofile(path)
        name, settings["asyncMode"] = MODES[mode]
        job = {"source": source, "mode": name, "settings": settings, "inputs": inputs}
        ask(json.dumps({**job, "isNew": is_new, "result": f"{folder}/result"}))
        yield Contender(ask), np.fromfile(f"{folder}/result", np.float32)
