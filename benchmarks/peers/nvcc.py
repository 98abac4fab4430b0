"""Compiling a cell to an object file with nvcc, which neither links nor runs it."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.report import MissingPeer
from benchmarks.timing import Contender

NAME = "nvcc -c"


def contender(source: str) -> Contender:
    nvcc = shutil.which("nvcc")
    if nvcc is None:
        raise MissingPeer("put the CUDA toolkit's nvcc on PATH")

    def run() -> None:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "cell.cu").write_text(source, encoding="utf-8")
            subprocess.run([nvcc, "-c", "cell.cu"], cwd=folder, check=True)

    try:
        run()
    except subprocess.CalledProcessError:
        raise MissingPeer("it failed to compile the cell") from None
    return Contender(run)
