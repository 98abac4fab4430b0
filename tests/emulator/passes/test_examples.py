"""The examples in the passes' docstrings are what the passes do."""

import inspect
import re

import pytest

from gpu_notebook.emulator.analysis import addresses, divergence, pauses, pointers, shapes
from gpu_notebook.emulator.checker.accesses import assign_roles
from gpu_notebook.emulator.checker.budget import spend_steps
from gpu_notebook.emulator.checker.origins import note_origins
from gpu_notebook.emulator.lowering import kernel, numbers
from gpu_notebook.emulator.lowering import simplify as simplify_module
from gpu_notebook.emulator.lowering.fusion import fuse_multiply_adds
from gpu_notebook.emulator.lowering.simplify import simplify
from gpu_notebook.emulator.modes import CHECK, PROFILE, SCREEN
from gpu_notebook.emulator.optimising import pipeline
from gpu_notebook.emulator.optimising.folding import fold_constants
from gpu_notebook.emulator.profiler import branches, flops, requests
from gpu_notebook.emulator.screen.locals import mark_locals
from gpu_notebook.emulator.screen.padding import excuse_padding
from gpu_notebook.emulator.screen.probes import add_screens, cut_spin_loops
from gpu_notebook.emulator.screen.unset import require_set
from gpu_notebook.emulator.threads.block_size import fix_block_size
from gpu_notebook.emulator.threads.hoisting import hoist_checks
from gpu_notebook.emulator.unset.tracking import track_unset
from tests.emulator.passes.kernels import FOR_LOCKSTEP, analysed, rows, text, unit_of

OPTIMISING = pipeline.PASSES[pipeline.PASSES.index(fold_constants) : -1]
# Each pass, with those that come before it.
PIPELINES = [
    FOR_LOCKSTEP[:1],
    FOR_LOCKSTEP[:2],
    FOR_LOCKSTEP[:3],
    FOR_LOCKSTEP,
    (simplify, addresses.localise_addresses),
    (simplify, numbers.use_libm),
    (simplify, fuse_multiply_adds),
    (simplify, pauses.add_pauses),
    (*FOR_LOCKSTEP, pauses.add_polls),
    (*FOR_LOCKSTEP, hoist_checks),
    (simplify, assign_roles),
    (simplify, note_origins),
    (simplify, spend_steps),
    (simplify, requests.add_probes),
    (simplify, requests.add_probes, requests.add_steps),
    *((simplify, fix_block_size, *OPTIMISING[:end]) for end in range(1, len(OPTIMISING) + 1)),
]


def example(documented):
    """The kernel's body, and then each listing."""
    body, listings = re.search(r"For `(.*?)`(.*)", inspect.getdoc(documented), re.DOTALL).groups()
    return body, *re.findall(r"(?:^    .*\n?)+", listings, re.MULTILINE)


def assert_shown(listing, printed):
    """The listing's rows stand together in the printed text, except where it has dots."""
    wanted = (" ".join(row.split()) for row in listing.splitlines())
    pattern = r"\n".join("(?s:.*)" if row == "..." else re.escape(row) for row in wanted)
    assert re.search(f"^{pattern}$", printed, re.MULTILINE), f"{listing}\nis not in\n{printed}"


@pytest.mark.parametrize("passes", PIPELINES, ids=lambda passes: passes[-1].__name__)
def test_a_pass(passes):
    body, before, after = example(simplify_module if passes[-1] is simplify else passes[-1])
    assert_shown(before, text(body, *passes[:-1]))
    assert_shown(after, text(body, *passes))


def test_tracking_unset_values():
    body, before, after = example(track_unset)
    assert_shown(before, text(body, simplify, assign_roles, mode=CHECK))
    assert_shown(after, text(body, simplify, assign_roles, track_unset, mode=CHECK))


@pytest.mark.parametrize(
    "run_pass",
    [cut_spin_loops, excuse_padding, require_set, mark_locals, add_screens],
    ids=lambda each: each.__name__,
)
def test_a_pass_of_the_screen(run_pass):
    body, before, after = example(run_pass)
    earlier = simplify, *SCREEN.passes[: SCREEN.passes.index(run_pass)]
    assert_shown(before, text(body, *earlier, mode=SCREEN))
    assert_shown(after, text(body, *earlier, run_pass, mode=SCREEN))


def test_lowering():
    body, before, after = example(kernel)
    llvm = re.sub(r"^ +|, !.*", "", unit_of(body).text_of("k"), flags=re.MULTILINE)
    assert_shown(before, llvm)
    assert_shown(after, text(body))


@pytest.mark.parametrize("module", [divergence, pointers, shapes], ids=lambda m: m.__name__)
def test_an_analysis(module):
    body, found = example(module)
    facts = analysed(body)
    assert_shown(found, "\n".join(rows(facts.function, facts.describe)))


@pytest.mark.parametrize("module", [branches, flops], ids=lambda m: m.__name__)
def test_probes_in_clangs_ir(module):
    body, probed = example(module)
    assert_shown(probed, text(body, simplify, mode=PROFILE))
