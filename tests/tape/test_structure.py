"""What keeps tensors easy to extend: one table of methods, one of dtypes, and plain pickles."""

import inspect
import itertools
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.support import dtypes
from gpu_notebook.tensors import ops, tensor
from tests.tape.oracle import torch


def test_the_method_table_is_full():
    assert vars(tensor.table).keys() == tensor.MethodTable.__annotations__.keys()


def test_every_operation_is_public_and_every_method_is_documented():
    assert all(getattr(gn, name) is getattr(ops, name) for name in tensor.table.operations)
    for name, method in vars(gn.Tensor).items():
        if not name.startswith("_"):
            assert inspect.getdoc(method), name
            for operation in re.findall(r"`gn\.(\w+)` of this tensor", method.__doc__):
                assert operation in tensor.table.operations


def test_numpys_ufuncs_find_the_operations_of_their_names(cpu):
    ufuncs = [getattr(np, name, None) for name in tensor.table.operations]
    unary = [f for f in ufuncs if isinstance(f, np.ufunc) and "f->f" in f.types]
    assert np.exp in unary
    for ufunc in unary:
        result = ufunc(gn.tensor([0.5], requires_grad=True))
        assert result.requires_grad
        assert result.item() == pytest.approx(ufunc(0.5))


def test_promotion_is_pytorchs_for_every_dtype_in_the_table(cpu):
    for a, b in itertools.product(dtypes.IN_TENSORS, repeat=2):
        theirs = torch.promote_types(getattr(torch, a.name), getattr(torch, b.name))
        expected = str(theirs).removeprefix("torch.")
        if not dtypes.of(expected).in_tensors:
            expected = "int32"  # Of uint8 with int8.
        assert (gn.ones(2, a) + gn.ones(2, b)).dtype == expected


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_pickles_of_tensors_name_only_public_modules(cpu, protocol):
    m = gn.arange(6).reshape(2, 3)
    data = pickle.dumps([m, m.T[1], m[1].detach(), gn.nn.Parameter([1.0])], protocol)
    assert set(re.findall(rb"gpu_notebook[\w.]*", data)) == {b"gpu_notebook", b"gpu_notebook.nn"}
    assert [x.tolist() for x in pickle.loads(data)] == [m.tolist(), [1, 4], [3, 4, 5], [1]]


def test_layers_and_their_graphs_need_no_tapes():
    code = """
import sys
from gpu_notebook import nn
graph = nn.Linear(2, 1, device="cpu")([1.0, 2.0]).graph()
assert "matmul" in repr(graph) and "gpu_notebook.tape" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_debugging_dumps_an_eager_operation_that_is_cached(engine, capsys):
    x = gn.ones(3)
    x + x
    with gn.debug():
        x + x
    is_compiled = not x._storage.device.uses_numpy
    assert ("==== graph ====" in capsys.readouterr().out) == is_compiled


def test_tensors_and_their_elements_have_no_dicts(cpu):
    x = gn.ones(2)
    for made in x, x._storage, x[1:]._storage:
        assert not hasattr(made, "__dict__")


def test_pickles_that_name_the_modules_of_tape_still_open():
    """In a new process, where nothing has imported those modules' package."""
    code = """
import pickle, sys
model, optimizer, m, column, untracked, row = pickle.load(sys.stdin.buffer)
model([[1.0, 1.0]]).sum().backward()
optimizer.step()
assert model.weight.tolist() == [[0.375, 1.375]] and model.weight.name == "weight"
column.sum().backward()
assert m.grad.tolist() == [[0, 1, 0], [0, 1, 0]]
assert (m.name, column.name) == ("m", "column")
assert not (untracked.requires_grad or row.requires_grad)
row.assign(0)
untracked.assign(7)
assert m.tolist() == [[7, 7, 7], [0, 0, 0]]
"""
    data = (Path(__file__).parents[1] / "saving/fixtures/training-2.pickle").read_bytes()
    subprocess.run([sys.executable, "-c", code], input=data, check=True)
