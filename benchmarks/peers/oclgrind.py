"""The same kernels in OpenCL, on Oclgrind with race detection, in a process of its own."""

import os
import pickle
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from benchmarks.peers import pocl
from benchmarks.report import MissingPeer
from benchmarks.timing import Contender
from benchmarks.workloads import Workload

NAME = "Oclgrind --data-races"


def contender(stack: ExitStack, work: Workload) -> Contender:
    """Its process lasts as long as `stack`."""
    command = shutil.which("oclgrind")
    if command is None:
        raise MissingPeer("install Oclgrind (Debian's oclgrind) and pyopencl")
    driver = Path(command).parents[1] / "lib" / "oclgrind" / "liboclgrind-rt-icd.so"
    settings = {
        "OCL_ICD_VENDORS": str(driver),
        "OCLGRIND_DATA_RACES": "1",
        "PYOPENCL_NO_CACHE": "1",
    }
    server = stack.enter_context(
        subprocess.Popen(
            [sys.executable, "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | settings,
        )
    )

    def ask(request: bytes = b"\n") -> None:
        assert server.stdin
        assert server.stdout
        server.stdin.write(request)
        server.stdin.flush()
        if not server.stdout.readline():
            raise RuntimeError(f"Oclgrind failed on {work.name}")

    ask(pickle.dumps(work))
    return Contender(ask)


def _serve() -> None:
    peer = pocl.contender(pickle.load(sys.stdin.buffer), "Oclgrind")
    print(flush=True)
    for _ in sys.stdin.buffer:
        peer.run()
        print(flush=True)


if __name__ == "__main__":
    _serve()
