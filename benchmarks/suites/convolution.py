"""Convolutions against PyTorch and ONNX Runtime. A peer gets the faster of its two layouts."""

import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import gpu_notebook as gn
from benchmarks.models import inputs
from benchmarks.models.inputs import Step
from benchmarks.report import Faster, MissingPeer, Row
from benchmarks.suites.tapes import CHECKED_STEPS, check
from benchmarks.timing import Contender, medians
from gpu_notebook.cpu_runtime.worker import core_count

_ORDERS = {"NHWC": (0, 2, 3, 1), "NCHW": (0, 1, 2, 3)}  # From channels first.
_SETTLE_SECONDS = 0.15  # The peers' threads spin for long.
_RATE = 1e-3
_SCALE, _SHIFT, _ZERO_POINT = 2**-11, 20, 3

Runs = dict[str, Step]


def on_cpu() -> Iterator[Row]:
    yield from _floats("3x3, 56x56x64", (1, 64, 56, 56), (64, 64, 3, 3), 0.9)
    yield from _floats("depthwise, 112x112x32", (1, 32, 112, 112), (32, 1, 3, 3), 2)
    yield from _int8("int8, 56x56x64", (1, 64, 56, 56), (64, 64, 3, 3), 0.7)
    yield from _training(1.5)


def on_gpu() -> Iterator[Row]:
    yield from _floats("3x3, 32x56x56x64", (32, 64, 56, 56), (64, 64, 3, 3), 0.7)
    yield from _floats("depthwise, 112x112x32", (1, 32, 112, 112), (32, 1, 3, 3), 1)
    yield from _floats("depthwise, 32x112x112x32", (32, 32, 112, 112), (32, 1, 3, 3), 1)


def _floats(
    title: str, signal: tuple[int, ...], filters: tuple[int, ...], target: float
) -> Iterator[Row]:
    x, w = inputs.signed(*signal), inputs.signed(*filters)
    keywords = {"padding": 1, "groups": signal[1] // filters[1]}
    ours, result = _ours(gn.conv2d, x, w, **keywords)

    def peers() -> Iterator[Step]:
        torch = _torch()
        for form in torch.channels_last, torch.contiguous_format:
            given = [torch.tensor(a, device=gn.device()).to(memory_format=form) for a in (x, w)]
            step = functools.partial(torch.nn.functional.conv2d, *given, **keywords)
            # cuDNN may choose Winograd's method or an FFT, which lose some digits.
            np.testing.assert_allclose(result, step().cpu(), atol=5e-3, err_msg="against PyTorch")
            yield step

    yield from _race(title, ours, "PyTorch", peers, target)


def _int8(
    title: str, signal: tuple[int, ...], filters: tuple[int, ...], target: float
) -> Iterator[Row]:
    x, w = (inputs.signed(*shape, size=127).astype(np.int8) for shape in (signal, filters))
    bias, scale = inputs.signed(len(w), size=9999).astype(np.int32), gn.fixed_point(_SCALE, _SHIFT)
    keywords = {"scale": scale, "bit_shift": _SHIFT, "signal_bias": -_ZERO_POINT, "padding": 1}
    ours, result = _ours(gn.quantized_conv2d, x, w, bias.astype(np.int64) * scale, **keywords)

    def peers() -> Iterator[Step]:
        """Its x86 kernels are quickest with an unsigned signal, and its Arm ones with a signed."""
        for layout, order in _ORDERS.items():
            for dtype, offset in (np.uint8, 128), (np.int8, 0):
                given = (x.transpose(order).astype(np.int32) + offset).astype(dtype, order="C")
                step = _qlinear_conv(given, w, bias, offset, layout)
                theirs = step()[0].astype(np.int32).transpose(np.argsort(order)) - offset
                # Without VNNI its sums of pairs saturate, so it is not exact.
                if np.abs(theirs - result.numpy()).mean() > 2:
                    raise AssertionError("int8 convolution differs from ONNX Runtime's")
                yield step

    yield from _race(title, ours, "ONNX Runtime", peers, target)


def _qlinear_conv(x: Any, w: Any, bias: Any, offset: int, layout: str) -> Step:
    onnx, runtime = _library("onnx"), _library("onnxruntime")
    one, make = np.float32(1), onnx.helper
    constants = [one, x.dtype.type(_ZERO_POINT + offset), w, np.float32(_SCALE), np.int8(0)]
    constants += [one, x.dtype.type(offset), bias]
    names = [f"constant{number}" for number in range(len(constants))]
    # This is the node that it makes for itself inside a network.
    more = {"domain": "com.microsoft", "channels_last": 1} if layout == "NHWC" else {}
    node = make.make_node("QLinearConv", ["x", *names], ["y"], pads=[1] * 4, **more)
    kind = make.np_dtype_to_tensor_dtype(x.dtype)
    ends = [[make.make_tensor_value_info(name, kind, x.shape)] for name in "xy"]
    held = list(map(onnx.numpy_helper.from_array, map(np.asarray, constants), names))
    versions = [make.make_opsetid("", 13), make.make_opsetid("com.microsoft", 1)]
    graph = make.make_graph([node], "convolution", *ends, held)
    model = make.make_model(graph, opset_imports=versions, ir_version=8)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = core_count()
    session = runtime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return lambda: session.run(None, {"x": x})


def digits_network(nn: Any) -> Any:
    """For 8 x 8 digits. `nn` is ours or PyTorch's."""
    return nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, 32, 3, padding=1), nn.ReLU()),
        *(nn.MaxPool2d(2), nn.Flatten(), nn.Linear(512, 10)),
    )


def _training(target: float) -> Iterator[Row]:
    x, labels = inputs.signed(64, 1, 8, 8), np.arange(64) % 10
    model, given, wanted = digits_network(gn.nn), gn.tensor(x), gn.tensor(labels)
    weights = {name: value.numpy() for name, value in model.state_dict().items()}
    optimizer = gn.optim.Adam(model.parameters(), _RATE)
    with gn.Tape() as tape:
        optimizer.zero_grad()
        (loss := gn.nn.cross_entropy(model(given), wanted)).backward()
        optimizer.step()
    tape.run(CHECKED_STEPS)
    result = loss.copy()

    def peers() -> Iterator[Step]:
        torch = _torch()
        for form in torch.channels_last, torch.contiguous_format:
            step = _their_training(torch, weights, x, labels, form)
            check(result, [step() for _ in range(CHECKED_STEPS)][-1], "PyTorch")
            yield step

    yield from _race("CNN step, 64 digits", {"NCHW, tape": tape.run}, "PyTorch", peers, target)


def _their_training(torch: Any, weights: dict[str, Any], x: Any, labels: Any, form: Any) -> Step:
    model = digits_network(torch.nn)
    model.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    optimizer = torch.optim.Adam(model.to(memory_format=form).parameters(), _RATE, fused=True)
    given, wanted = torch.tensor(x).to(memory_format=form), torch.tensor(labels)

    def step() -> Any:
        optimizer.zero_grad()
        (loss := torch.nn.functional.cross_entropy(model(given), wanted)).backward()
        optimizer.step()
        return loss.detach()

    return step


def _ours(convolve: Any, x: Any, w: Any, *bias: Any, **keywords: Any) -> tuple[Runs, gn.Tensor]:
    """In each layout, in a tape and eagerly; and their common result, with channels first."""
    runs: Runs = {}
    expected = convolve(gn.tensor(x), w, *bias, **keywords)
    for layout, order in _ORDERS.items():
        given = [gn.tensor(a) for a in (x.transpose(order), w.transpose(order), *bias)]

        def eager(given: Any = given, layout: str = layout) -> Any:
            return convolve(*given, layout=layout, **keywords)

        with gn.Tape() as tape:
            result = eager()
        result.name = "result"
        tape.run()
        for out in result, eager():
            check(out, expected.numpy().transpose(order), "channels first")
        runs |= {f"{layout}, tape": tape.run, f"{layout}, eager": eager}
    return runs, expected


def _race(
    title: str, ours: Runs, peer: str, peers: Callable[[], Iterator[Step]], target: float
) -> Iterator[Row]:
    """The target is for the first of ours."""
    theirs: list[Step] = []
    missing = None
    try:
        theirs += peers()
    except MissingPeer as reason:
        missing = reason
    contenders = [Contender(run, gn.synchronize) for run in (*ours.values(), *theirs)]
    times = medians(contenders, 9, _SETTLE_SECONDS if gn.device() == "cpu" else 0)
    for number, name in enumerate(ours):
        wanted = None if number else Faster(target)
        yield Row(
            f"{title}, {name}", times[number], peer, missing or min(times[len(ours) :]), wanted
        )


def _torch() -> Any:
    torch = _library("torch")
    if gn.device() == "cuda" and not torch.cuda.is_available():
        raise MissingPeer("install a build of PyTorch for CUDA")
    torch.backends.cudnn.allow_tf32, torch.backends.cudnn.benchmark = False, True
    return torch


def _library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise MissingPeer(f"pip install {name}") from None
