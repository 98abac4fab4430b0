"""The model beside a GPU's own counters, as Nsight Compute reads them."""

import csv
import shutil
import subprocess
import sys

import pytest

from tests.conftest import using
from tests.profiler.kernels import STRIDED, TRANSPOSES

START = f"""
import numpy as np, gpu_notebook as gn
module = gn.compile({STRIDED + TRANSPOSES!r}, device=DEVICE)
x, y = np.ones(4096, np.float32), np.ones(4096, np.float32)
launches = [(module["strided"][2, 64], (x, y, *how)) for how in ((1, 0), (1, 1), (2, 0), (8, 0))]
launches += [(module["naive"][(2, 2), (16, 16)], (x, y, 32))]
launches += [(module["tiled"].specialize(pad)[1, (32, 32)], (x, y, 32)) for pad in (0, 1)]
"""
METRICS = {
    **{
        f"l1tex__t_{count}_pipe_lsu_mem_global_op_{op}.sum": (f"global_{kind}", count)
        for op, kind in (("ld", "loads"), ("st", "stores"))
        for count in ("requests", "sectors")
    },
    **{
        f"l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_{op}.sum": (kind, "bank_conflicts")
        for op, kind in (("ld", "shared_loads"), ("st", "shared_stores"))
    },
}


def measured(ncu):
    """For each launch, the value of each metric."""
    script = f"DEVICE = 'cuda'\n{START}\nfor launch, args in launches: launch(*args)"
    command = [ncu, "--csv", "--print-units", "base", "--metrics", ",".join(METRICS)]
    command += ["--kernel-name", "regex:strided|naive|tiled", sys.executable, "-c", script]
    result = subprocess.run(command, capture_output=True, text=True)
    if "ERR_NVGPUCTRPERM" in result.stdout + result.stderr:
        pytest.skip("this user may not read the GPU's performance counters")
    assert result.returncode == 0, result.stdout + result.stderr
    launches = {}
    for row in csv.DictReader(row for row in result.stdout.splitlines() if row.startswith('"')):
        value = float(row["Metric Value"].replace(",", ""))
        launches.setdefault(row["ID"], {})[row["Metric Name"]] = value
    return list(launches.values())


@pytest.mark.cuda
def test_sectors_and_bank_conflicts_equal_nsight_computes():
    ncu = shutil.which("ncu")
    if ncu is None:
        pytest.skip("this test needs Nsight Compute's `ncu` on PATH")
    names = {"DEVICE": "cuda"}
    with using("cuda"):
        exec(START, names)
    for (launch, args), found in zip(names["launches"], measured(ncu), strict=True):
        profile = launch.profile(*args)
        for metric, (part, count) in METRICS.items():
            counts = getattr(profile.total, part)
            # The hardware's counter also rises when other traffic takes a bank.
            slack = counts.requests if count == "bank_conflicts" else 0
            assert 0 <= found[metric] - getattr(counts, count) <= slack, (launch, metric)
