"""Tape files and weight files."""

import functools
import importlib.util
import json
import pickle
import random
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import gpu_notebook as gn
from gpu_notebook import nn
from gpu_notebook.saving import container
from tests.conftest import PORTABLE, using

FIXTURES = Path(__file__).with_name("fixtures")


def training_tape():
    """It uses every primitive that moves elements, and random numbers."""
    gn.manual_seed(0)
    model = nn.Sequential(nn.Embedding(5, 4), nn.Dropout(0.2), nn.Linear(4, 5))
    optimizer, tokens = (
        gn.optim.Adam(model.parameters(), 0.1),
        gn.tensor([0, 3, 3, 1], name="wörter"),
    )
    with gn.Tape() as tape:
        optimizer.zero_grad()
        logits = model(tokens).pad([(1, 0), (0, 0)])[:0:-1].T.reshape(5, 4).T
        logits[1:, ::2] *= 2
        logits[0].name = "first"
        loss = nn.cross_entropy(logits, tokens[::-1])
        loss.name = "loss"
        loss.backward()
        optimizer.step()
    return tape


def test_a_loaded_tape_goes_on_as_the_original_does(engine, tmp_path):
    tape, path = training_tape(), tmp_path / "my tape.safetensors"
    tape.run(3)
    tape.save(path)
    assert [file.name for file in tmp_path.iterdir()] == [path.name]
    assert safetensors.numpy.load_file(path)
    copies = [
        gn.load_tape(path),
        gn.load_tape(str(path), device="cpu" if importlib.util.find_spec("ziglang") else None),
        pickle.loads(pickle.dumps(tape)),
    ]
    last, expected = tape["loss"].item(), tape.run(5, watch="loss")["loss"]
    for loaded in copies:
        assert (loaded.names(), loaded["loss"].item()) == (tape.names(), last)
        np.testing.assert_allclose(loaded.run(5, watch="loss")["loss"], expected, rtol=1e-4)
        np.testing.assert_allclose(loaded["2.bias"].grad, tape["2.bias.grad"], atol=1e-5)


def test_a_tape_can_be_saved_before_it_runs_and_fed_after_loading(device):
    x = gn.zeros(2, name="x")
    with gn.Tape() as tape:
        gn.where(x > 0, x * 0.1, -np.inf).name = "y"
    loaded = gn.Tape.from_bytes(tape.to_bytes())
    with pytest.raises(gn.TapeError, match="no value yet"):
        loaded["y"].numpy()
    loaded["x"].assign([-1, 3])
    loaded.run()
    assert loaded["y"].tolist() == [-np.inf, np.float32(3) * np.float32(0.1)]
    assert x.tolist() == [0, 0]


def test_files_of_format_1_still_open(device):
    tape = gn.load_tape(FIXTURES / "tape-1.safetensors")
    assert tape["wörter"].tolist() == [0, 3, 3, 1]
    assert tape.run(3, watch="loss")["loss"] == pytest.approx(
        [1.071993, 0.791223, 0.522703], rel=1e-4
    )
    place = "cpu" if device in PORTABLE else device  # It launches CUDA C++.
    tape = gn.load_tape(FIXTURES / "kernel-tape-1.safetensors", trust=True, device=place)
    tape.run()
    assert tape["y"].tolist() == [4, 7]
    assert gn.load_weights(FIXTURES / "weights-1.safetensors")["weight"].tolist() == [[1, 2]]


def test_files_of_format_2_still_open(device):
    tape = gn.load_tape(FIXTURES / "tape-2.safetensors")
    tape.run()
    tape["column"][0] = 7
    assert tape["m"].tolist() == [[0, 12, 0], [0, 7, 0]]
    assert (tape["a"].item(), tape["b"].item(), tape["b"].grad) == (0, 1, None)


@pytest.mark.parametrize(
    ("language", "place", "expected"),
    [("cuda", "cpu", [711, 1133]), ("js", "cpu", [291, 727]), ("opencl", "opencl", [10, 10])],
)
def test_launches_of_format_2_open_and_are_written_back_unchanged(language, place, expected):
    """With structs, variables, templates, ufuncs, constants, maps, random keys and local memory."""
    with using(place):
        data = (FIXTURES / f"launches-{language}-2.safetensors").read_bytes()
        tape = gn.Tape.from_bytes(data, trust=True)
        assert tape.to_bytes() == data
        tape.run()
        assert tape["y"].tolist() == expected


def test_javascript_is_not_compiled_until_its_tape_runs(cpu, capsys):
    """Dask's scheduler unpickles tapes, and runs none."""
    kernel = gn.compile("function inc(a) { return a[this.thread.x] + 1; }", "js")["inc"]
    y = gn.zeros(2, name="y")
    with gn.debug():
        with gn.Tape() as tape:
            y.assign(kernel(y, output=2))
        loaded = pickle.loads(pickle.dumps(tape))
        assert "__global__" not in "".join(capsys.readouterr())
        loaded.run(2)
        assert "__global__" in "".join(capsys.readouterr())
    assert loaded["y"].tolist() == [2, 2]


def test_pickles_that_hold_plain_arrays_still_open(cpu):
    model, optimizer, x = pickle.loads((FIXTURES / "training-1.pickle").read_bytes())
    model(gn.ones((1, 2))).sum().backward()
    optimizer.step()
    assert model.weight.tolist() == [pytest.approx([0.75, 1.75])]
    assert (x.name, x.tolist()) == ("x", [1, 2])


def rewritten(data, change=lambda graph: None, **notes):
    arrays, metadata = container.decode(data, "")
    change(graph := json.loads(metadata["graph"]))
    return container.encode(arrays, {**metadata, "graph": json.dumps(graph), **notes})


def test_bad_files_are_refused_with_the_cause(device, tmp_path):
    data = training_tape().to_bytes()
    for bad, told in [
        (b"", "truncated"),
        (data[:-1], "truncated"),
        (pickle.dumps(1), "not a safetensors file"),
        (data[:-1] + bytes([data[-1] ^ 1]), "checksum"),
        (data.replace(b"multiply", b"subtract", 1), "checksum"),
        (rewritten(data, version="3"), "version 3.*newer"),
        (safetensors.numpy.save({"a": np.zeros(1)}), "load_weights"),
    ]:
        (tmp_path / "bad").write_bytes(bad)
        with pytest.raises(gn.FileError, match=f"bad .*{told}"):
            gn.load_tape(tmp_path / "bad")


def test_a_mutated_graph_is_refused_or_generates_sound_code(seeds):
    """No text of the file may reach the code, and no access may leave its array."""
    with gn.use("cpu"):
        data, tried, accepted = training_tape().to_bytes(), seeds(range(400)), 0
        strange = [
            -1,
            0,
            1,
            2,
            7,
            10**30,
            0.5,
            None,
            True,
            "evil();",
            "exp",
            "int8",
            [],
            [0],
            [[1]],
            {},
        ]

        def mutate(choices, graph):
            holder, key = graph, choices.choice(["parts", "parts", "parts", "tensors", "views"])
            while isinstance(holder[key], list | dict) and holder[key] and choices.random() < 0.93:
                holder = holder[key]
                key = choices.choice(
                    list(holder) if isinstance(holder, dict) else range(len(holder))
                )
            holder[key] = choices.choice(strange)

        for seed in tried:
            try:
                mutated = rewritten(data, functools.partial(mutate, random.Random(seed)))
                tape = gn.Tape.from_bytes(mutated)
                accepted += 1
                assert "evil" not in tape.source()
                assert_in_bounds(tape._program())
            except gn.FileError:
                continue
            except Exception as error:
                error.add_note(f"seed {seed}")
                raise
    assert 0.05 < accepted / len(tried) < 0.75


def assert_in_bounds(program):
    for step in program.steps:
        kernel = step.kernel
        for statement in kernel.statements():
            if hasattr(statement, "access") and hasattr(statement, "buffer"):
                access, place = statement.access, step.places[statement.buffer]
                reaches = [(n - 1) * s for n, s in zip(kernel.shape, access.strides, strict=True)]
                count = (place.end - place.start) // np.dtype(
                    kernel.buffers[statement.buffer]
                ).itemsize
                assert access.offset + sum(r for r in reaches if r < 0) >= 0
                assert access.offset + sum(r for r in reaches if r > 0) < count


def test_a_failed_save_leaves_the_old_file(device, tmp_path):
    path = tmp_path / "weights"
    gn.save_weights({"w": gn.ones(2)}, path)
    with pytest.raises(TypeError, match="'w'"):
        gn.save_weights({"w": "text"}, path)
    with pytest.raises(FileNotFoundError, match="nowhere"):
        gn.save_weights({}, tmp_path / "nowhere" / "weights")
    assert gn.load_weights(path)["w"].tolist() == [1, 1]


def test_weights_travel_to_and_from_pytorch(device, tmp_path):
    torch = pytest.importorskip("torch")
    from safetensors.torch import load_file, save_file

    ours, theirs, path = nn.Linear(3, 2), torch.nn.Linear(3, 2), tmp_path / "w.safetensors"
    gn.save_weights(ours, path)
    theirs.load_state_dict(load_file(path))
    assert theirs.weight.tolist() == ours.weight.tolist()
    save_file(theirs.to(torch.bfloat16).state_dict(), path)
    ours.load_state_dict(gn.load_weights(path))
    assert theirs.weight.tolist() == ours.weight.tolist()


def test_weights_are_saved_only_so_that_they_open_again(cpu, tmp_path):
    gn.save_weights({"w": np.array([1, 2], ">f4")}, path := tmp_path / "weights")
    with pytest.raises(ValueError, match="reserve the name"):
        gn.save_weights({"__metadata__": gn.ones(2)}, path)
    assert gn.load_weights(path)["w"].tolist() == [1, 2]
