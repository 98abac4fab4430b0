"""A pytest plugin that gives the fuzzers new seeds for each commit, beside their fixed ones."""

import math
import subprocess
import zlib
from pathlib import Path

import pytest

SEED = pytest.StashKey[str]()
SEED_WITHOUT_GIT = "0"  # So that the tests of an unpacked release always do the same.
FIXED_PER_FRESH = 4  # By default, fresh seeds make a fuzzer a quarter longer.


def pytest_addoption(parser):
    group = parser.getgroup("fuzzers")
    group.addoption(
        "--fuzz-seed",
        metavar="TEXT",
        help="what the fuzzers' fresh seeds are made from (default: the commit's hash)",
    )
    group.addoption(
        "--fuzz-scale",
        type=int,
        default=1,
        metavar="N",
        help="try N times as many fresh seeds; 0 leaves only the fixed ones (default: 1)",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "fuzz: uses the `seeds` fixture, which adds this marker")
    if config.getoption("fuzz_scale") < 0:
        raise pytest.UsageError("--fuzz-scale must be 0 or more")
    if hasattr(config, "workerinput"):
        config.stash[SEED] = config.workerinput["fuzz_seed"]
    else:
        config.stash[SEED] = config.getoption("fuzz_seed") or commit(config.rootpath)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    """Hand the seed to an xdist worker: HEAD can move while they start."""
    node.workerinput["fuzz_seed"] = node.config.stash[SEED]


def commit(folder: Path) -> str:
    try:
        git = subprocess.run(["git", "rev-parse", "HEAD"], cwd=folder, capture_output=True)
    except OSError:
        return SEED_WITHOUT_GIT
    return git.stdout.decode()[:12] if git.returncode == 0 else SEED_WITHOUT_GIT


def _options(config):
    return f"--fuzz-seed={config.stash[SEED]} --fuzz-scale={config.getoption('fuzz_scale')}"


def pytest_report_header(config):
    return f"fuzzers: {_options(config)}"


def pytest_itemcollected(item):
    if "seeds" not in item.fixturenames:
        return
    item.add_marker("fuzz")
    scale = item.config.getoption("fuzz_scale")
    if scale > 1:
        item.add_marker(pytest.mark.timeout(scale * float(item.config.getini("timeout") or 0)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and "seeds" in item.fixturenames:
        command = f'pytest "{item.nodeid}" {_options(item.config)}'
        report.sections.append(("To repeat this fuzzer's run", command))
    return report


@pytest.fixture
def seeds(request):
    """`seeds(fixed)` lists the fixed seeds, and then fresh ones that depend on the commit and test.

    There is one fresh seed for every four fixed ones, rounded up, unless `fresh` gives their
    number. `--fuzz-scale` multiplies it. They are consecutive, as the fuzzers' own commands take.
    """
    config = request.config
    first = zlib.crc32(f"{config.stash[SEED]} {request.node.nodeid}".encode())

    def fixed_and_fresh(fixed, fresh=None):
        if fresh is None:
            fresh = math.ceil(len(fixed) / FIXED_PER_FRESH)
        return [*fixed, *range(first, first + fresh * config.getoption("fuzz_scale"))]

    return fixed_and_fresh
