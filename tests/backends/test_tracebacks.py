"""The frames that a user's mistake shows."""

import pytest

import gpu_notebook as gn


@pytest.mark.parametrize(
    "mistake", [lambda x: gn.sum(x, foo=1), lambda x: x.sum(foo=1), lambda x: gn.nn.Linear(2)]
)
def test_arguments_that_do_not_fit_show_none_of_our_frames(mistake):
    with pytest.raises(TypeError, match="argument") as caught:
        mistake(gn.zeros(1, device="cpu"))
    assert {entry.path.name for entry in caught.traceback} == {"test_tracebacks.py"}
