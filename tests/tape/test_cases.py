"""Small values that can be checked by hand, eagerly and in a tape."""

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook import nn


def gradients(function, *data):
    leaves = [gn.tensor(np.float32(x), requires_grad=True) for x in data]
    function(*leaves).sum().backward()
    return [leaf.grad for leaf in leaves]


def cases():
    t, a, b = gn.tensor, gn.arange(1.0, 11), gn.arange(10.0, 0, -1)
    square, guess, truth = t([[1.0, 2], [3, 4]]), t([0.8, 0.2]), t([1.0, 0])
    yield [(t([1.1, 2.2, 3.3]) + t([4.4, 5.5, 6.6])) * t([1, 0.1, -1])], [[5.5, 0.77, -9.9]]
    yield [a.dot(b), a.norm(), a.distance(b)], [220, 19.6214, 18.1659]
    yield [a.cosine_similarity(b), nn.l1_loss(a, b)], [0.571429, 5]
    yield [square @ [[2, 0], [1, 2]], square @ [10, 20]], [[[4, 4], [10, 8]], [50, 110]]
    losses = nn.binary_cross_entropy, nn.mse_loss, nn.l1_loss
    yield [loss(guess, truth) for loss in losses], [0.223144, 0.04, 0.2]
    yield gradients(lambda p: nn.mse_loss(p, truth), [0.8, 0.2]), [[-0.2, 0.2]]
    yield gradients(gn.divide, [2, 3], [4, 5]), [[0.25, 0.2], [-0.125, -0.12]]
    yield gradients(lambda x: x**2, [2, 4]) + gradients(gn.log, [2, 4]), [[4, 8], [0.5, 0.25]]
    yield gradients(nn.relu, [2, -1]), [[1, 0]]
    yield gradients(gn.matmul, [[1, 2]], [[3], [4]]), [[[3, 4]], [[1], [2]]]


def test_values(engine):
    with gn.Tape() as tape:
        recorded = list(cases())
    tape.run()
    for results, expected in [*cases(), *recorded]:
        for result, value in zip(results, expected, strict=True):
            np.testing.assert_allclose(result, np.float32(value), rtol=1e-5, strict=True)


@pytest.mark.parametrize(("activation", "steps"), [(nn.ReLU, 300), (nn.Sigmoid, 2000)])
def test_xor_is_learnt(engine, activation, steps):
    gn.manual_seed(0)
    x, y = gn.tensor([[0.0, 0], [0, 1], [1, 0], [1, 1]]), gn.tensor([[0.0], [1], [1], [0]])
    model = nn.Sequential(nn.Linear(2, 16), activation(), nn.Linear(16, 1), nn.Sigmoid())
    optimizer = gn.optim.Adam(model.parameters(), lr=0.05)
    with gn.Tape() as step:
        optimizer.zero_grad()
        nn.binary_cross_entropy(model(x), y).backward()
        optimizer.step()
    step.run(steps)
    np.testing.assert_allclose(model(x), y, atol=0.02)


def test_one_sgd_step_at_rate_one_subtracts_the_gradient(device):
    model = nn.Linear(2, 2)
    before = model.weight.numpy()
    with gn.Tape() as step:
        nn.mse_loss(model([[1, 2]]), [[3, 4]]).backward()
        gn.optim.SGD(model.parameters(), lr=1).step()
    step.run()
    assert abs(model.weight.grad.numpy()).min() > 0
    np.testing.assert_allclose(before - model.weight.numpy(), model.weight.grad, atol=1e-6)
