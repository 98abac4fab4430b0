"""The fuzzers' seeds, in small projects that use the plugin."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import seeding

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="these tests need git")

FUZZER = """
import pytest

@pytest.mark.parametrize("batch", range(2))
def test_fuzzer(seeds, batch):
    pytest.fail(f"tried {batch} {seeds(range(5))}", pytrace=False)

def test_other():
    pytest.fail("not a fuzzer")
"""


@pytest.fixture
def project(tmp_path):
    shutil.copy(seeding.__file__, tmp_path / "conftest.py")
    (tmp_path / "pytest.ini").write_text("[pytest]\ntimeout = 60\n")
    (tmp_path / "test_it.py").write_text(FUZZER)
    return tmp_path


def run(project, *arguments):
    """The output, and the seeds that each batch tried."""
    plugins = {
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTEST_PLUGINS": "pytest_timeout,xdist.plugin",
    }
    command = [sys.executable, "-m", "pytest", "-m", "fuzz", *arguments]
    done = subprocess.run(
        command, cwd=project, env=os.environ | plugins, capture_output=True, text=True
    )
    assert "not a fuzzer" not in done.stdout
    found = re.findall(r"^tried (\d) \[(.*)\]$", done.stdout, re.MULTILINE)
    return done.stdout, {batch: [int(seed) for seed in tried.split(",")] for batch, tried in found}


def commit_in(folder: Path):
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=no"]
    for command in ["init"], ["commit", "--allow-empty", "--message=a"]:
        subprocess.run([*git, *command], cwd=folder, check=True, capture_output=True)
    return seeding.commit(folder)


def test_a_commit_has_its_own_seeds_and_a_failure_tells_how_to_repeat_them(project):
    first_commit = commit_in(project)
    output, first = run(project, "--numprocesses=2")
    assert f"fuzzers: --fuzz-seed={first_commit} " in output
    assert first["0"][:5] == first["1"][:5] == [0, 1, 2, 3, 4]
    assert len({*first["0"], *first["1"]}) == 5 + 2 + 2

    assert commit_in(project) != first_commit
    assert run(project)[1]["1"] != first["1"]
    [command] = re.findall(r"^pytest (.*\[1\].*)$", output, re.MULTILINE)
    assert run(project, *shlex.split(command))[1] == {"1": first["1"]}


@pytest.mark.parametrize("scale", [0, 10])
def test_the_scale_multiplies_the_fresh_seeds(project, scale):
    assert len(set(run(project, f"--fuzz-scale={scale}")[1]["0"])) == 5 + 2 * scale


def test_without_a_checkout_or_git_the_seed_is_fixed(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    assert seeding.commit(tmp_path) == seeding.SEED_WITHOUT_GIT
    commit_in(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert seeding.commit(tmp_path) == seeding.SEED_WITHOUT_GIT
