"""Work through each of the package's interfaces, for comparing two of its versions.

It uses only public names. Run as a program, it serves the requests of `commits.py`.
"""

import os
import pickle
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import gpu_notebook as gn
from benchmarks import assorted, ours, workloads
from benchmarks.models import in_tapes, inputs
from benchmarks.suites import compiling, javascript
from benchmarks.timing import Contender

# What to time, and a result that both versions must agree on. None if it has been checked.
Prepared = tuple[Contender, Any]
_VAPOUR = "__device__ float vapour(float t) { return 6.112f * expf(17.67f * t / (t + 243.5f)); }"
_FIVE = """
__global__ void blend(double* a, double* b, double* c, double* d, double* e, float w, int n) {
  int i = blockIdx.x * 32 + threadIdx.y * 8 + threadIdx.x;
  if (i < n) e[i] = w * (a[i] + b[i]) + c[i] * d[i];
}
"""
_PAIRS = 100_000  # So many that the program's build and start are a small part of the time.
_LAUNCHING = """
__global__ void count(int* x, int step) { x[blockIdx.x * 64 + threadIdx.x] += step; }
int main(int, char** argv) {
  int blocks = atoi(argv[1]), pairs = atoi(argv[2]), waits = atoi(argv[3]), total, *x;
  cudaMalloc(&x, blocks * 256), cudaMemset(x, 0, blocks * 256);
  for (int i = 0; i < pairs; i++) {
    count<<<blocks, 64>>>(x, i % 2);
    if (waits) cudaDeviceSynchronize();
  }
  cudaMemcpy(&total, x, sizeof total, cudaMemcpyDeviceToHost);
  return total != pairs / 2;
}
"""
_FIRST_CELL = """
import numpy as np
import gpu_notebook as gn
module = gn.compile("__global__ void k(float* x) { x[threadIdx.x] += 1; }", device="cpu")
module["k"][1, 256](x := np.zeros(256, np.float32))
print(x.sum())
"""
_STREAMS = """
#include <iostream>
__global__ void nothing() {}
int main() { nothing<<<1, 1>>>(), std::cout << cudaDeviceSynchronize() << std::endl; }
"""


def works(device: str) -> Iterator[tuple[str, Callable[[], Prepared]]]:
    if device in ("cpu", "cuda"):
        yield from _cuda_cpp()
    if device == "cpu":
        for blocks in 1, 16:
            title = f"program: {_PAIRS:,} launches and waits, of {blocks} x 64 threads"
            yield title, partial(_launching_program, blocks, True)
        yield f"program: {_PAIRS:,} launches with no wait", partial(_launching_program, 1, False)
        yield "first cell, with an empty cache", _first_cell
        yield "program: the first in C++, with an empty cache", _first_program
    if device == "opencl":
        yield "OpenCL C launch", _opencl_launch
    yield from _tensors()
    for work in javascript.works():
        yield f"JS {work.title}", partial(_call, work.kernel, *work.arrays)
    tiny = partial(gn.compile, "function twice(x) { return 2 * x[this.thread.x]; }", "js")
    yield "JS call, 8 elements", partial(_call, lambda: tiny(output=[8])["twice"], inputs.signed(8))
    yield "new JS cell", _new_script


def _cuda_cpp() -> Iterator[tuple[str, Callable[[], Prepared]]]:
    small, tiled = workloads.saxpy(8), workloads.matmul("tiled", 96)
    for work in [*workloads.full_size(), *assorted.kernels(1024)[::3]]:
        yield work.name, partial(_checked, ours.contender, work)
    yield "launch on small tensors", partial(_checked, ours.contender, small)
    yield "launch on small NumPy arrays", partial(_checked, ours.contender, small, np.copy)
    yield "launch on five small NumPy views", _five_views
    yield "new cell: tiled matmul", partial(_checked, compiling.contender, tiled)
    if gn.device() == "cpu":
        yield "checked tiled matmul", partial(_checked, ours.contender, tiled, check=True)
    for count in 16, 1 << 22:
        values = inputs.signed(count)
        yield (
            f"ufunc of {count:,}",
            partial(_call, lambda: gn.compile(_VAPOUR).ufunc("vapour"), values),
        )


def _tensors() -> Iterator[tuple[str, Callable[[], Prepared]]]:
    matrices = inputs.signed(500, 300), inputs.signed(300, 700)
    images = inputs.signed(4, 16, 30, 30), inputs.signed(24, 16, 3, 3)
    long = inputs.signed(1 << 22), inputs.signed(1 << 22)
    yield "tape: XOR step", partial(_tape, in_tapes.xor, *inputs.xor())
    yield "tape: MLP step", partial(_tape, in_tapes.mlp, *inputs.mlp())
    yield "tape: encoder 100x64", partial(_tape, in_tapes.encoder, *inputs.encoder(100, 64))
    yield "tape: matmul", partial(_tape, in_tapes.matmul, *matrices)
    yield "tape: eight operations and a sum", partial(_tape, in_tapes.chain, *long)
    yield "tape: convolution", partial(_tape, partial(in_tapes.of, gn.conv2d), *images)
    yield "recording and planning an encoder", _planning
    yield "eager: add, 8 elements", partial(_eager, gn.add, inputs.signed(8), inputs.signed(8))
    yield "eager: convolution", partial(_eager, gn.conv2d, *images)
    yield "eager: XOR step", _eager_training


def _checked(make: Callable[..., Contender], *args: Any, **options: Any) -> Prepared:
    return make(*args, **options), None


def _call(make: Callable[[], Any], *args: Any) -> Prepared:
    run = partial(make(), *args)
    return Contender(run, gn.synchronize), np.asarray(run())


def _five_views() -> Prepared:
    kernel, tables = gn.compile(_FIVE)["blend"], inputs.signed(5, 8, 8).astype(float)

    def run() -> Any:
        kernel[(2, 1), (8, 4)](*tables, np.float32(0.5), np.int64(64))
        return tables

    return _call(lambda: run)


def _eager(operation: Callable[..., gn.Tensor], *arrays: inputs.Array) -> Prepared:
    return _call(lambda: operation, *map(gn.tensor, arrays))


def _tape(record: Callable[..., in_tapes.Recorded], *data: Any) -> Prepared:
    tape, result = record(*data)
    tape.run()
    return Contender(tape.run, gn.synchronize), result.numpy()


def _planning() -> Prepared:
    """After the first time, the build cache has its machine code."""
    data = inputs.encoder(20, 32)
    return _call(lambda: lambda: _tape(in_tapes.encoder, *data)[1])


def _eager_training() -> Prepared:
    x, y, _ = inputs.xor()
    given, wanted = gn.tensor(x), gn.tensor(y)
    gn.manual_seed(0)
    model = gn.nn.Sequential(gn.nn.Linear(2, 16), gn.nn.Sigmoid(), gn.nn.Linear(16, 1))
    optimizer = gn.optim.Adam(model.parameters())

    def step() -> gn.Tensor:
        optimizer.zero_grad()
        loss = gn.nn.mse_loss(model(given), wanted)
        loss.backward()
        optimizer.step()
        return loss.detach()

    return _call(lambda: step)


def _new_script() -> Prepared:
    work = next(work for work in javascript.works() if work.name == "blur")
    x = inputs.signed(16, 16)

    def run() -> Any:
        guard = f"if (image[0][0] > 2) return {secrets.randbits(20)};"
        source = work.source.replace("{", "{ " + guard, 1)
        return gn.compile(source, "js", output=[16, 16], constants={"n": 16})[work.name](x)

    return _call(lambda: run)


def _launching_program(blocks: int, waits: bool) -> Prepared:
    args = blocks, _PAIRS, int(waits)
    return _call(lambda: lambda: gn.run_program(_LAUNCHING, args=args).returncode)


def _first_cell() -> Prepared:
    """With the default check, from the start of Python to its end."""
    return _with_empty_cache("cell.py", _FIRST_CELL, [], b"256.0")


def _first_program() -> Prepared:
    command = ["-m", "gpu_notebook", "run", "--device=cpu"]
    return _with_empty_cache("program.cu", _STREAMS, command, b"0")


def _with_empty_cache(name: str, text: str, arguments: list[str], expected: bytes) -> Prepared:
    def run() -> None:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            (file := Path(folder, name)).write_text(text, encoding="utf-8")
            command = [sys.executable, "-P", *arguments, str(file)]
            environment = os.environ | {"GPU_NOTEBOOK_CACHE": str(Path(folder, "cache"))}
            done = subprocess.run(command, env=environment, check=True, capture_output=True)
        assert done.stdout.strip() == expected

    return Contender(run), None


def _opencl_launch() -> Prepared:
    source = "kernel void count(global float* x) { x[get_global_id(0)] += 1; }"
    kernel, x = gn.compile(source, "opencl")["count"], gn.zeros(256)
    kernel[1, 256](x)
    return Contender(lambda: kernel[1, 256](x), gn.synchronize), x.numpy()


def _serve(device: str, *words: str) -> None:
    """For each work: send its title and result, and run batches until one has the size 0."""

    def send(message: object) -> None:
        pickle.dump(message, sys.stdout.buffer)
        sys.stdout.buffer.flush()

    gn.use(device)
    for title, prepare in works(device):
        if words and not any(word in title for word in words):
            continue
        pickle.load(sys.stdin.buffer)
        contender, result = prepare()
        send((title, result))
        while size := pickle.load(sys.stdin.buffer):
            for _ in range(size):
                contender.run()
            contender.wait()
            send(None)
    pickle.load(sys.stdin.buffer)
    send((None, None))


if __name__ == "__main__":
    _serve(*sys.argv[1:])
