"""The stand-in's top-level names, signatures and refusals, against those of the real CuPy."""

import importlib.util
import json
import subprocess
import sys

import pytest

from tests.manual import ROOT

# CuPy takes these keywords as `**kwargs`, or has a private one.
OTHER_SIGNATURE = {"einsum", "meshgrid", "show_config"}
# For some dtypes and shapes, CuPy's code happens to work on NumPy arrays. We always refuse them.
STRICTER = {"nanmean", "nanstd", "nanvar", "put_along_axis", "real_if_close", "take_along_axis"}
# Both refuse the survey's arguments, but CuPy first trips over something else in them.
OTHER_CLASS = {
    *("copyto", "digitize", "dsplit", "fill_diagonal", "kron", "percentile", "polyfit", "quantile"),
    *("ravel_multi_index", "roots", "rot90", "shares_memory", "tensordot", "vsplit"),
}


def survey(*before):
    command = [*before, sys.executable, "-m", "tests.standins.cupy_survey"]
    return json.loads(subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout)


@pytest.fixture(scope="module")
def surveys():
    if importlib.util.find_spec("cupy") is None:
        pytest.skip("CuPy is not installed")
    return survey(), survey(sys.executable, "-m", "gpu_notebook", "emulate", "--force")


def pairs(surveys, fact):
    real, ours = surveys
    both = [name for name in real if fact in real[name] and fact in ours.get(name, ())]
    assert len(both) > 150
    return [(name, real[name][fact], ours[name][fact]) for name in both]


def test_the_names_are_cupys(surveys):
    real, ours = surveys
    assert ours.keys() == real.keys()
    assert [name for name, theirs, own in pairs(surveys, "is_numpys") if theirs != own] == []


def test_the_signatures_are_cupys(surveys):
    differing = {name for name, theirs, own in pairs(surveys, "signature") if theirs != own}
    assert differing <= OTHER_SIGNATURE


@pytest.mark.parametrize("given", ["list", "host"])
def test_host_values_are_taken_or_refused_as_in_cupy(surveys, given):
    def agree(name, theirs, own):
        if theirs == "accepted":
            return own == theirs or name in STRICTER
        return theirs in (own, "needs a GPU") or (name in OTHER_CLASS and own != "accepted")

    assert [each for each in pairs(surveys, given) if not agree(*each)] == []
