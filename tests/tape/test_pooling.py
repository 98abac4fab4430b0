"""Max and average pooling against PyTorch."""

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook import nn
from tests.tape import random_windows
from tests.tape.oracle import assert_close, data
from tests.tape.random_windows import F, laid_out, torch


def test_known_values(engine):
    assert nn.max_pool2d(gn.ones((3, 3)), 2, stride=1).tolist() == [[1, 1], [1, 1]]


@pytest.mark.parametrize(
    ("name", "window", "layout"),
    [
        ("max_pool2d", ((3, 2), (2, 1), (1, 0)), "NHWC"),
        ("max_pool2d", ((2, 3),), "NCHW"),
        ("avg_pool2d", ((2, 3), (1, 2)), "NCHW"),
    ],
)
def test_ties_nans_and_infinities_in_a_tape_from_cpu(engine, name, window, layout):
    x = data(2, 5, 6, 9).round()
    x[0, 0, :3], x[1, 2, 2, 3:5], x[1, 3, 0, 0] = -np.inf, np.nan, np.inf
    random_windows.compare(
        lambda x: getattr(nn, name)(x, *window, layout=layout),
        lambda x: getattr(F, name)(x, *window),
        [x],
        [layout],
        modes=["file"],
    )


def test_random_geometry(cpu, seeds):
    for seed in seeds(range(120)):
        random_windows.check_pooling(seed, modes=["eager"])


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_indices_of_images_that_are_split_into_rows(cpu, layout):
    x = data(2, 9, 70, 131).round()
    expected = F.max_pool2d(torch.tensor(x), (3, 4), (2, 3), 1, 1, True, True)
    found = nn.max_pool2d(laid_out(x, layout), (3, 4), (2, 3), 1, 1, True, True, layout=layout)
    for ours, theirs in zip(found, expected, strict=True):
        assert_close(ours, laid_out(theirs, layout))


def test_integers(cpu):
    x = data(1, 5, 6, 7, low=-128, high=-120, dtype=np.int8)
    assert_close(nn.max_pool2d(x, 3, 2, 1), F.max_pool2d(torch.tensor(x), 3, 2, 1))
    expected = F.avg_pool2d(torch.tensor(x).float(), 2, divisor_override=3)
    assert_close(nn.avg_pool2d(x, 2, divisor_override=3), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (((2, 8),), r"\(2, 8\) spans 2 x 8.*\(1, 2, 5, 7\)"),
        ((2, 0), r"stride must be.*\(1, 2, 5, 7\)"),
        ((0,), "kernel_size must be at least 1"),
        ((2, 1, 2), "over half"),
        ((2, 1, "same"), "padding is an int"),
    ],
)
@pytest.mark.parametrize("pool", [nn.max_pool2d, nn.avg_pool2d])
def test_bad_windows_are_refused(cpu, pool, arguments, message):
    with pytest.raises(ValueError, match=f"^{pool.__name__}: .*{message}"):
        pool(data(1, 2, 5, 7), *arguments)
